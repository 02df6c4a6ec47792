"""What the files that Terragrunt evaluates for one unit or stack have in common."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from checker.inputs.files import Files

if TYPE_CHECKING:
    from checker.terraform.source.terragrunt.unit import Unit
    from checker.terraform.syntax.nodes import Block


class Run(Struct, frozen=True, eq=False, kw_only=True):
    files: Files
    directory: Path
    """The folder of the unit or stack. A folder that a stack generates need not exist."""
    environment: Mapping[str, str]
    """What `get_env` may see. The real environment holds secrets, and a pull request is not trusted."""
    copies: tuple[tuple[Path, Path], ...] = ()
    """Each folder that a stack generates with the folder that it is a copy of, the innermost first."""
    declaration: tuple[Block, Unit] | None = None
    """The `unit` or `stack` block that generates it, and the file of that block."""
    read: dict[Path, Unit] = {}
    """The files that `read_terragrunt_config` has read."""

    def locate(self, path: Path) -> Path:
        """Maps a path in a generated stack to the file or folder that it is copied from."""
        for generated, original in self.copies:
            if path.is_relative_to(generated):
                kept = original / path.relative_to(generated)
                if self.files.exists(kept) or self.files.is_folder(kept):
                    return kept
        return path

    def has_file(self, path: Path) -> bool:
        return self.files.is_file(self.locate(path))
