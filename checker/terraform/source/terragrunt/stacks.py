"""Opens Terragrunt units: one that is written in a folder, or those that a `terragrunt.stack.hcl` would generate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import InputError, LimitError, Unchecked, Value
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.files import absolute
from checker.inputs.scanner import GENERATED_STACK, STACK_FILE, TERRAGRUNT_FILE, TERRAGRUNT_FILES
from checker.terraform.source.bodies import arguments
from checker.terraform.source.finder import Modules, missing_module_reason
from checker.terraform.source.terragrunt.functions import functions_of
from checker.terraform.source.terragrunt.unit import Run, Unit
from checker.terraform.source.terragrunt.working_folder import WorkingFolder, source_folder
from checker.terraform.standins import likely_contents
from checker.terraform.syntax.nodes import Block

_FILE_OF = {"unit": TERRAGRUNT_FILE, "stack": STACK_FILE}


class StackPlace(Struct, frozen=True):
    """Which unit of which stack."""

    folder: Path
    """The folder of the outermost stack file."""
    blocks: tuple[str, ...] = ()
    """Its block in each stack file on the way down, such as `unit.cluster`."""


class StackContents(Struct):
    units: dict[Path, StackPlace] = {}
    """By the folder in which each is generated."""
    originals: set[Path] = set()
    """The folders that its units and stacks are copies of."""
    generated: set[Path] = set()
    unchecked: list[Unchecked] = []
    problems: list[InputError] = []


def stack_contents(modules: Modules, folder: Path, environment: Mapping[str, str]) -> StackContents:
    contents = StackContents()
    try:
        _collect(modules, _first_file(modules, folder / STACK_FILE, environment), StackPlace(folder), contents)
    except InputError as error:
        contents.problems.append(error)
    return contents


def root_folder(
    modules: Modules, directory: Path, stack: StackPlace | None, environment: Mapping[str, str]
) -> WorkingFolder | None:
    """None if the stack has no such unit."""
    if stack:
        unit = stack_unit(modules, stack, environment)
        return WorkingFolder(modules, unit) if unit else None
    name = next((name for name in TERRAGRUNT_FILES if modules.files.is_file(directory / name)), TERRAGRUNT_FILE)
    return WorkingFolder(modules, _first_file(modules, directory / name, environment))


def stack_unit(modules: Modules, place: StackPlace, environment: Mapping[str, str]) -> Unit | None:
    """None if the stack has no such unit, as at another revision."""
    if not modules.files.is_file(place.folder / STACK_FILE):
        return None
    unit = _first_file(modules, place.folder / STACK_FILE, environment)
    for name in place.blocks:
        if (block := _blocks(unit).get(name)) is None:
            return None
        found = _generated(modules, unit, block)
        if isinstance(found, str):
            raise InputError(block.span, found)
        unit = found
    return unit


def _first_file(modules: Modules, path: Path, environment: Mapping[str, str]) -> Unit:
    run = Run(files=modules.files, directory=path.parent, environment=environment, functions_of=functions_of)
    return Unit(run, path)


def _blocks(stack: Unit) -> dict[str, Block]:
    found: dict[str, Block] = {}
    for block in stack.body.blocks:
        name = ".".join((block.kind, *block.labels))
        if block.kind in _FILE_OF and found.setdefault(name, block) is not block:
            raise InputError(block.span, f"{name} is already declared at {found[name].span}")
    return found


def _unread_blocks(stack: Unit) -> Iterator[str]:
    for block in stack.body.blocks:
        name = ".".join((block.kind, *block.labels))
        if block.kind == "include":
            yield name
        elif block.kind == "stack" and block.body.blocks_of("autoinclude"):
            yield f"{name}.autoinclude"


def _collect(modules: Modules, stack: Unit, place: StackPlace, contents: StackContents) -> None:
    for address in _unread_blocks(stack):
        reason = "it may add units to the stack, and hopcheck does not read it"
        contents.unchecked.append(Unchecked(display_path(stack.directory), address, reason))
    for name, block in _blocks(stack).items():
        if len(contents.generated) > limits.STACK_UNITS:
            raise LimitError(block.span, f"the stack has more than the limit of {limits.STACK_UNITS:,} units")
        try:
            found = _generated(modules, stack, block)
        except InputError as error:
            contents.problems.append(error)
            continue
        if isinstance(found, str):
            contents.unchecked += _unchecked(stack, block, found)
            continue
        inner = StackPlace(place.folder, (*place.blocks, name))
        contents.originals.add(found.file.path.parent)
        contents.generated.add(found.directory)
        if block.kind == "unit":
            contents.units[found.directory] = inner
        elif len(inner.blocks) > limits.MODULE_DEPTH:
            raise LimitError(block.span, f"stacks are nested deeper than the limit of {limits.MODULE_DEPTH}")
        else:
            _collect(modules, found, inner, contents)


def _generated(modules: Modules, stack: Unit, block: Block) -> Unit | str:
    """The file that a `unit` or `stack` block generates, or why it cannot be read."""
    settings = arguments(block, stack.scope)
    source, path = settings.at("source"), settings.at("path")
    if path.text is None:
        return f"its path is unknown: {path.unknown_reason or 'it is not a string'}"
    beneath = "" if settings.at("no_dot_terragrunt_stack").boolean else GENERATED_STACK
    directory = absolute(stack.directory / beneath / path.text)
    # A source in another repository can be read only after Terragrunt has generated it.
    original = _original(modules, stack, source) or directory
    name = _FILE_OF[block.kind]
    if not (modules.files.is_file(original / name) and modules.files.contains(original / name)):
        if original != directory:
            return f"its source has no {name}"
        return missing_module_reason(source, "run `terragrunt stack generate` first")
    copies = ((directory, original), *stack.run.copies)
    run = replace(stack.run, directory=directory, copies=copies, declaration=(block, stack), read={})
    return Unit(run, directory / name)


def _original(modules: Modules, stack: Unit, source: Value) -> Path | None:
    if source.text is None:
        return None
    if folder := source_folder(stack, source.text):
        return folder
    return modules.own_folder(source.text, stack.file.path.parent)


def _unchecked(stack: Unit, block: Block, reason: str) -> Iterator[Unchecked]:
    settings, label = arguments(block, stack.scope), "".join(block.labels)
    contents = likely_contents(
        settings.at("source").display_text, settings.at("values").entries, label, block.span.text
    )
    if contents != "neither":
        may_hold_nodes = contents != "workloads"
        yield Unchecked(display_path(stack.directory), f"{block.kind}.{label}", reason, may_hold_nodes=may_hold_nodes)
