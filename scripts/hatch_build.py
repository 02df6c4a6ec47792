"""Does at build time what would slow every run of a fresh or read-only install."""

import compileall
import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PrecomputeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self._scratch = TemporaryDirectory()

        def place(name: str) -> Path:
            if version == "editable":
                return root / name
            path = Path(self._scratch.name, Path(name).name)
            build_data["force_include"][str(path)] = name
            return path

        grammar = runpy.run_path(str(root / "checker/terraform/syntax/grammar.py"))
        grammar["save"](grammar["build"](), place(f"checker/terraform/syntax/{grammar['file_name']()}"))
        data = runpy.run_path(str(root / "checker/inputs/package_data.py"))
        files = sorted(
            [*root.glob("checker/**/*.yaml"), *root.glob("checker/**/*.toml"), *root.glob("policies/*.yaml")]
        )
        place(f"checker/inputs/{data['STORE']}").write_bytes(data["store"](files))
        if version == "editable":  # pip compiles only what it copies
            compileall.compile_dir(root / "checker", quiet=1)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
