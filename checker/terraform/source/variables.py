"""Where the variables of a root get their values, in Terraform's order of precedence."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import InputError, LimitError, SourceFile, Span, Unknown, Value, unknown
from checker.graph.span import display_path
from checker.graph.value import Assumed, OtherThan
from checker.inputs.files import Files
from checker.inputs.scanner import VARIABLE_FILE_SUFFIXES
from checker.inputs.stored_forms import stored_form
from checker.terraform.syntax import parse_expression, parse_part
from checker.terraform.syntax.nodes import Attribute, Block, Expression, Literal, Name

_EXPORTED = "TF_VAR_"
_PRIMITIVES = ("string", "number", "bool")
_CONTROL_CHARACTER = regex(r"[\0-\x08]")


class RootInputs(Struct, frozen=True):
    """What the command line and its environment give a root."""

    files: Sequence[Path] = ()
    variables: Mapping[str, str] = {}
    assumed: Mapping[str, Assumed] = {}
    """The values that its environment gives variables. They win over files, and lose to `variables`."""
    workspace: str = "default"
    environment: str | None = None
    terragrunt_env: Mapping[str, str] = {}


class VariableSet(Struct, frozen=True, eq=False):
    """What one variable file, or one group of flags or environment variables, assigns."""

    origin: str
    """A file's name, or the prefix of a variable's name, such as `TF_VAR_`."""
    attributes: Mapping[str, Attribute] = {}
    texts: Mapping[str, Value] = {}
    """Values that are given as text, as on a command line."""
    unreadable: str = ""
    """Why it is not known what it assigns."""
    is_typed: bool = False
    """Whether a number or a boolean among `texts` stays one."""


class Assignments:
    def __init__(self, files: Files, directory: Path, given: RootInputs, unit: list[VariableSet] | None = None) -> None:
        """`unit` has what Terragrunt passes beside its inputs, with the variable files of its working folder."""
        self._files = files
        self._directory = directory
        self._given = given
        self._unit = unit
        self.hiding: set[VariableSet] = set()
        """The unreadable sets that a variable was looked up in."""

    def find(self, name: str, declaration: Block) -> Expression | None:
        """The expression that is assigned to a variable, if it can be read."""
        found = self.assigned(name, declaration)
        return found if isinstance(found, Expression) else None

    def assigned(self, name: str, declaration: Block) -> Expression | Value | None:
        """The strongest assignment. An unknown value if that may be one that cannot be read."""
        for each in reversed(self.sets):
            if each.unreadable:
                self.hiding.add(each)
                return unknown(f"{each.origin} may set var.{name}, and {each.unreadable}", declaration.span)
            if name in each.attributes:
                return each.attributes[name].expression
            if name in each.texts:
                value = each.texts[name]
                if value.text is None:
                    return value
                origin = each.origin + name
                if each.is_typed and not isinstance(value.data, str):
                    return Literal(SourceFile(Path(origin), value.text, owned=False).whole, value.plain())
                return _from_text(origin, value.text, declaration)
        return None

    def setters(self, name: str) -> list[str]:
        """The variable files near the root that set a variable, whether or not they are in use."""
        return [each.origin for each in self._nearby_files if name in each.attributes]

    @cached_property
    def sets(self) -> list[VariableSet]:
        """The sets in use, the weakest first."""
        exported = (name for name in os.environ if name.startswith(_EXPORTED))
        sets = [environment_variables({name: Value(os.environ[name]) for name in exported})]
        if self._unit is not None:
            sets += self._unit
        else:
            names = automatic_files(self._files.names(self._directory))
            sets += (read_variable_file(self._files, self._directory / name) for name in names)
        sets += (read_variable_file(self._files, path) for path in self._given.files)
        flags = {name: Value(text) for name, text in self._given.variables.items()}
        assumed = {name: _assumed_value(name, value) for name, value in self._given.assumed.items()}
        return [*sets, VariableSet("var.", texts=assumed, is_typed=True), VariableSet("--var ", texts=flags)]

    @cached_property
    def _nearby_files(self) -> list[VariableSet]:
        found = []
        for path in variable_files(self._files, self._directory):
            try:
                found.append(read_variable_file(self._files, path))
            except InputError:
                continue  # it is not in use, so its errors do not matter
        return found


def _assumed_value(name: str, value: Assumed) -> Value:
    if not isinstance(value, OtherThan):
        return Value(value)
    return Value(Unknown(f"var.{name} has no value", frozenset({name}), other_than=frozenset(value.texts)))


def automatic_files(names: Iterable[str]) -> list[str]:
    """The variable files among a folder's names that Terraform loads automatically, the weakest first."""
    names = sorted(names)
    plain = [name for name in names if name in ("terraform.tfvars", "terraform.tfvars.json")]
    return plain + [name for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json"))]


def variable_files(files: Files, directory: Path) -> Iterator[Path]:
    """The variable files in the root and up to two folders beneath it, as in `env/prod/terraform.tfvars`."""

    def enters(folder: Path) -> bool:
        return len(folder.parts) <= len(directory.parts) + 2 and not folder.name.startswith(".")

    for folder, names in files.walk(directory, enters):
        yield from filter(files.contains, (folder / name for name in names if name.endswith(VARIABLE_FILE_SUFFIXES)))


def environment_variables(environment: Mapping[str, Value]) -> VariableSet:
    texts = {name.removeprefix(_EXPORTED): value for name, value in environment.items() if name.startswith(_EXPORTED)}
    return VariableSet(_EXPORTED, texts=texts)


def read_variable_file(files: Files, path: Path) -> VariableSet:
    """A file that is there but is no text, as an encrypted one, is unreadable. A syntax error is raised."""
    name = display_path(path)
    if form := stored_form(files, path):
        return VariableSet(name, unreadable=f"it is {form}")
    try:
        source = files.source(path)
    except InputError as error:
        if isinstance(error, LimitError) or not files.exists(path):
            raise
        return VariableSet(name, unreadable="it is not text" if files.is_file(path) else "it is a link to nothing")
    if _CONTROL_CHARACTER.search(source.text):
        return VariableSet(name, unreadable="it is not text")
    return variables_in(name, source.whole)


def variables_in(name: str, text: Span) -> VariableSet:
    body = parse_part(text)
    for block in body.blocks:
        raise InputError(block.span, "a variable file holds `name = value` lines, not blocks")
    return VariableSet(name, body.attributes)


def _from_text(origin: str, text: str, declaration: Block) -> Expression:
    """The text is the value, unless the variable is declared as a collection."""
    source = SourceFile(Path(origin), text, owned=False)
    declared = declaration.body.attributes.get("type")
    if declared is None or (isinstance(declared.expression, Name) and declared.expression.name in _PRIMITIVES):
        return Literal(source.whole, text)
    try:
        return parse_expression(source)
    except InputError as error:
        raise InputError(origin, f"the value is not valid HCL: {error.cause}") from None
