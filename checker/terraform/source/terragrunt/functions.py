"""The functions that Terragrunt adds to Terraform's. Those that run a program or ask AWS stay unknown."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from checker.graph import UNSET, Value, unknown, wrap
from checker.inputs.files import absolute, repository_of
from checker.inputs.scanner import TERRAGRUNT_FILE
from checker.terraform.language import evaluate, unknown_from
from checker.terraform.language.functions.signature import call
from checker.terraform.language.scope import Scope
from checker.terraform.language.values import failure
from checker.terraform.source.terragrunt.unit import Unit
from checker.terraform.source.variables import read_variable_file

_CONFIGURATION_SUFFIXES = (".hcl", ".yaml", ".yml", ".tfvars")


def functions_of(unit: Unit) -> dict[str, Callable[[list[Value]], Value]]:
    return {name: partial(function, unit) for name, function in _FUNCTIONS.items()}


def _first(given: list[Value]) -> Value:
    return given[0] if given else UNSET


def _path(path: Path | str) -> Value:
    return Value(Path(path).as_posix())


def _include_folder(unit: Unit, given: list[Value]) -> Path:
    """The folder of the included file: this one, or the one that this includes under the given label."""
    if unit.path.parent != unit.directory:
        return unit.path.parent
    label = _first(given).text
    chosen = (included for name, (included, _) in unit.includes.items() if label in (None, name))
    return next((included.path.parent for included in chosen if not isinstance(included, Value)), unit.directory)


def _in_repository(path_from: Callable[[Path, Path], Path | str]) -> Callable[[Unit, list[Value]], Value]:
    def function(unit: Unit, _: list[Value]) -> Value:
        top = repository_of(unit.directory)
        return _path(path_from(top, unit.directory)) if top else unknown("this is no git checkout")

    return function


def _get_env(unit: Unit, given: list[Value]) -> Value:
    name = _first(given).text
    if name is None:
        return unknown_from(_first(given))
    if name in unit.run.environment:
        return Value(unit.run.environment[name])
    if given[1:]:
        return given[1]
    return unknown(f"the environment variable {name} has no value (pass --terragrunt-env {name}=…)")


def _find_in_parent_folders(unit: Unit, given: list[Value]) -> Value:
    name = given[0].text if given else TERRAGRUNT_FILE
    if name is None:
        return unknown_from(given[0])
    run, repository = unit.run, repository_of(unit.directory)
    for folder in unit.directory.parents:
        if repository and not folder.is_relative_to(repository):
            break
        path = absolute(folder / name)
        if run.has_file(path) or run.files.is_folder(run.locate(path)):
            # Without a checkout only the named folders may be read, and the files above them that configure them.
            if repository is None and name.endswith(_CONFIGURATION_SUFFIXES) and "/" not in name:
                run.files.admit(path)
            return _path(path)
    return given[1] if given[1:] else failure("find_in_parent_folders finds no such file")


def _read_terragrunt_config(unit: Unit, given: list[Value]) -> Value:
    path = unit.other_path(_first(given))
    if isinstance(path, Path):
        return unit.read(path).exposed
    if path is None:
        return given[1] if given[1:] else failure("read_terragrunt_config finds no such file")
    return path


def _read_tfvars_file(unit: Unit, given: list[Value]) -> Value:
    path = unit.other_path(_first(given))
    if not isinstance(path, Path):
        return path or failure("read_tfvars_file finds no such file")
    variables = read_variable_file(unit.run.files, unit.run.locate(path))
    if variables.unreadable:
        return unknown(f"it comes from {variables.origin}, and {variables.unreadable}")
    scope = Scope(unit.scope.context)
    content = Value({name: evaluate(entry.expression, scope) for name, entry in variables.attributes.items()})
    return call(unit.site, "jsonencode", [content])


def _abspath(unit: Unit, given: list[Value]) -> Value:
    """Unlike `file`, it starts at the folder in which Terragrunt runs."""
    path = _first(given)
    if path.text is None:
        return unknown_from(path)
    return replace(path, data=absolute(unit.run.directory / path.text).as_posix(), parts=())


_FUNCTIONS: dict[str, Callable[[Unit, list[Value]], Value]] = {
    "get_terragrunt_dir": lambda unit, _: _path(unit.directory),
    "get_original_terragrunt_dir": lambda unit, _: _path(unit.run.directory),
    "get_parent_terragrunt_dir": lambda unit, given: _path(_include_folder(unit, given)),
    "path_relative_to_include": lambda unit, given: _path(
        os.path.relpath(unit.directory, _include_folder(unit, given))
    ),
    "path_relative_from_include": lambda unit, given: _path(
        os.path.relpath(_include_folder(unit, given), unit.directory)
    ),
    "get_repo_root": _in_repository(lambda top, _: top),
    "get_path_to_repo_root": _in_repository(os.path.relpath),
    "get_path_from_repo_root": _in_repository(lambda top, here: os.path.relpath(here, top)),
    "get_env": _get_env,
    "find_in_parent_folders": _find_in_parent_folders,
    "read_terragrunt_config": _read_terragrunt_config,
    "read_tfvars_file": _read_tfvars_file,
    "abspath": _abspath,
    "mark_as_read": lambda _, given: _first(given),
    "get_terraform_command": lambda *_: Value("plan"),
    "get_terraform_commands_that_need_vars": lambda *_: wrap(
        ["apply", "console", "destroy", "import", "plan", "push", "refresh"]
    ),
}
