"""Puts the HCL parser's tables into the package, so that a fresh or read-only install starts fast."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "checker/terraform/syntax"


class ParserTablesHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        grammar = runpy.run_path(str(Path(self.root, PACKAGE, "grammar.py")))
        name = grammar["file_name"]()
        self._scratch = TemporaryDirectory()
        if version == "editable":
            path = Path(self.root, PACKAGE, name)
        else:
            path = Path(self._scratch.name, name)
            build_data["force_include"][str(path)] = f"{PACKAGE}/{name}"
        grammar["save"](grammar["build"](), path)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
