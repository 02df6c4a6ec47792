"""The variables that a unit's `extra_arguments` blocks pass to Terraform."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from checker.graph import Value
from checker.terraform.language import unknown_from
from checker.terraform.source.bodies import arguments
from checker.terraform.source.terragrunt.unit import Unit
from checker.terraform.source.variables import VariableSet, environment_variables

ReadFile = Callable[[str], VariableSet | None]
"""From a path as it is written to what the file assigns. None if there is no such file."""


def extra_arguments(unit: Unit) -> list[Value]:
    """The blocks that apply to a plan or an apply, the weakest first. One replaces an included one of its label."""
    blocks = {
        "".join(block.labels): arguments(block, layer.scope)
        for layer in unit.layers
        for settings in layer.body.blocks_of("terraform")
        for block in settings.body.blocks_of("extra_arguments")
    }
    return [block for block in blocks.values() if _applies(block)]


def environment_set(block: Value) -> VariableSet:
    variables = block.at("env_vars")
    if variables.is_unknown:
        return VariableSet("env_vars", unreadable=f"what it holds is unknown: {variables.unknown_reason}")
    return environment_variables(variables.entries)


def argument_sets(block: Value, read: ReadFile) -> Iterator[VariableSet]:
    """In the order of Terraform's command line."""
    for flag, value in _variable_flags(_listed(block.at("arguments"))):
        if flag == "-var" and "=" in value.known_prefix:
            name, _, text = value.known_prefix.partition("=")
            yield VariableSet("-var ", texts={name: value if value.is_unknown else Value(text)})
        elif flag == "-var-file" or value.is_unknown:
            yield from _file_set(value, read, is_required=True)
    for path in _listed(block.at("required_var_files")):
        yield from _file_set(path, read, is_required=True)
    for path in _listed(block.at("optional_var_files")):
        yield from _file_set(path, read, is_required=False)


def _applies(block: Value) -> bool:
    passes_variables = any(
        name in block.entries for name in ("required_var_files", "optional_var_files", "env_vars")
    ) or any(_variable_flags(_listed(block.at("arguments"))))
    commands = _listed(block.at("commands"))
    return passes_variables and any(command.is_unknown or command.text in ("plan", "apply") for command in commands)


def _listed(value: Value) -> list[Value]:
    return [value] if value.is_unknown else value.elements


def _variable_flags(words: list[Value]) -> Iterator[tuple[str, Value]]:
    """Each `-var` and `-var-file` with its value. A word that is wholly unknown may be either."""
    remaining = iter(words)
    for word in remaining:
        flag, equals, rest = word.known_prefix.partition("=")
        flag = flag.replace("--", "-", 1)
        if word.is_unknown and not flag:
            yield "", word
        elif flag in ("-var", "-var-file") and not equals:
            yield flag, next(remaining, Value(""))
        elif flag in ("-var", "-var-file"):
            yield flag, replace(word, parts=(Value(rest), unknown_from(word))) if word.is_unknown else Value(rest)


def _file_set(path: Value, read: ReadFile, *, is_required: bool) -> Iterator[VariableSet]:
    if path.text is None:
        cause = path.unknown_reason or "it is not a string"
        yield VariableSet("extra_arguments", unreadable=f"what it passes is unknown: {cause}")
    elif found := read(path.text):
        yield found
    elif is_required:
        yield VariableSet(path.text.rpartition("/")[2], unreadable="it is required but not in the checkout")
