"""Puts the HCL parser's tables into the package, so that a fresh or read-only install starts fast."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "checker/terraform/syntax"


class ParserTablesHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The file is written into the source tree because an editable install reads it there.
        folder = Path(self.root, PACKAGE)
        grammar = runpy.run_path(str(folder / "grammar.py"))
        name = grammar["file_name"]()
        grammar["save"](grammar["build"](), folder / name)
        build_data["artifacts"].append(f"/{PACKAGE}/{name}")
