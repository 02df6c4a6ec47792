"""Where the variables of a root get their values, in Terraform's order of precedence."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from checker.graph import InputError, SourceFile, Span
from checker.inputs.files import Files
from checker.terraform.syntax import parse_expression, parse_file
from checker.terraform.syntax.nodes import Attribute, Block, Expression, Literal, Name

VARIABLE_FILE_SUFFIXES = (".tfvars", ".tfvars.json")


class Given(Struct, frozen=True):
    """What the command line gives a root."""

    files: Sequence[Path] = ()
    variables: Mapping[str, str] = {}
    workspace: str = "default"


class Assignments:
    def __init__(self, files: Files, directory: Path, given: Given) -> None:
        self._files = files
        self._directory = directory
        self._given = given

    def find(self, name: str, declaration: Block) -> Expression | None:
        if name in self._given.variables:
            return _from_text(f"--var {name}", self._given.variables[name], declaration)
        if name in self._in_files:
            return self._in_files[name].expression
        if (text := os.environ.get(f"TF_VAR_{name}")) is not None:
            return _from_text(f"TF_VAR_{name}", text, declaration)
        return None

    def setters(self, name: str) -> list[str]:
        """The variable files in sight that set a variable."""
        return [source.name for source, attributes in self._in_sight if name in attributes]

    @cached_property
    def paths(self) -> list[Path]:
        """The variable files in use, the weakest first."""
        names = self._files.names(self._directory)
        automatic: list[str] = [name for name in ("terraform.tfvars", "terraform.tfvars.json") if name in names]
        automatic += [name for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json"))]
        return [*(self._directory / name for name in automatic), *self._given.files]

    @cached_property
    def _in_files(self) -> dict[str, Attribute]:
        return {name: entry for path in self.paths for name, entry in _attributes(self._files.source(path)).items()}

    @cached_property
    def _in_sight(self) -> list[tuple[SourceFile, dict[str, Attribute]]]:
        found = []
        for path in _variable_files(self._files, self._directory):
            try:
                source = self._files.source(path)
                found.append((source, _attributes(source)))
            except InputError:
                continue  # not in use, so its faults are not this run's
        return found


def _variable_files(files: Files, directory: Path) -> Iterator[Path]:
    """Those in the root and up to two folders beneath it, as in `env/prod/terraform.tfvars`."""
    for parent, folders, names in os.walk(directory):
        depth = len(Path(parent).relative_to(directory).parts)
        folders[:] = sorted(name for name in folders if depth < 2 and not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if name.endswith(VARIABLE_FILE_SUFFIXES))
        yield from filter(files.contains, paths)


def _attributes(source: SourceFile) -> dict[str, Attribute]:
    body = parse_file(source)
    for block in body.blocks:
        raise InputError(block.span, "a variable file holds `name = value` lines, not blocks")
    return body.attributes


def _from_text(origin: str, text: str, declaration: Block) -> Expression:
    """The text is the value, unless the variable is declared as a collection."""
    source = SourceFile(Path(origin), text, owned=False)
    declared = declaration.body.attributes.get("type")
    if declared is None or (isinstance(declared.expression, Name) and declared.expression.name in _PRIMITIVES):
        return Literal(Span(source, 0, len(text)), text)
    try:
        return parse_expression(source)
    except InputError as error:
        raise InputError(origin, f"the value is not valid HCL: {error.cause}") from None


_PRIMITIVES = ("string", "number", "bool")
