"""Finds the literals that a root's code compares with an input, which is the workspace or a variable."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from contextlib import suppress

from msgspec import Struct

from checker.graph import HOLE, InputError, Value
from checker.inputs.files import absolute
from checker.terraform.language import evaluate
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.module import Module
from checker.terraform.syntax import nodes, parse_file
from checker.terraform.syntax.nodes import Expression

WORKSPACE = frozenset({"terraform.workspace", "tofu.workspace"})
_DATA_FILES = ('.yaml"', '.yml"', '.json"', '.toml"', '.sh"', 'tpl"')
_GUARDS = ("try", "can", "contains", "fileexists")
_PASS_THROUGH = (
    *("coalesce", "element", "lower", "replace", "split", "tostring"),
    *("trimprefix", "trimspace", "trimsuffix"),
)


class Comparisons(Struct):
    literals: list[str] = []
    """The literals that the code compares the input with, and the keys of maps and the names of files that it picks."""
    required_keys: list[set[str]] = []
    """The keys of each map that the input indexes with no fallback. The code fails for any other value."""


def comparisons_of(top: ModuleInstance, spellings: Set[str]) -> Comparisons:
    """`spellings` are the references that give the input, such as `var.stage`."""
    found = Comparisons()
    with suppress(InputError, RecursionError):  # reported when the root is checked, if it matters
        _search_with_calls(top, set(spellings), found)
    found.literals = [literal for literal in dict.fromkeys(found.literals) if literal]
    return found


def _search_with_calls(instance: ModuleInstance, spellings: set[str], found: Comparisons) -> None:
    """Also searches one instance of each local module that is given the input or can read it."""
    while more := _locals_that_hold_it(instance.module, spellings) - spellings:
        spellings = spellings | more
    _search(instance, spellings, found)
    for name, call in instance.module.calls.items():
        given = set()
        if any(spelling in call.span.text for spelling in spellings):
            arguments = call.body.attributes.values()
            given = {f"var.{each.name}" for each in arguments if _is_input(each.expression, spellings)}
        given |= spellings & WORKSPACE  # every module can read it
        callee = instance.callee_of(name) if given else None
        if callee and any(source.owned for source in callee.module.sources):
            for child in list(instance.children(name).values())[:1]:
                _search_with_calls(child, given, found)


def _search(instance: ModuleInstance, spellings: set[str], found: Comparisons) -> None:
    def value_of(expression: Expression) -> Value:
        return evaluate(expression, instance.scope)

    for block in _blocks_with(instance.module, spellings):
        for expression in _expressions(block, spellings):
            match expression:
                case nodes.Binary(operator="==" | "!=", left=left, right=right):
                    for one, other in ((left, right), (right, left)):
                        if _is_input(one, spellings):
                            found.literals += _texts([value_of(other)])
                case nodes.Call(name="contains", arguments=(listed, sought)) if _is_input(sought, spellings):
                    found.literals += _texts(value_of(listed).elements)
                case nodes.Call(name="startswith" | "endswith" | "strcontains", arguments=(text, part)):
                    found.literals += _texts([value_of(part)]) if _is_input(text, spellings) else []
                case nodes.Call(name="regex" | "regexall", arguments=(pattern, text)) if _is_input(text, spellings):
                    found.literals += _plain_alternatives(value_of(pattern))
                case nodes.Call(name="lookup", arguments=(table, key, *_)) if _is_input(key, spellings):
                    found.literals += _keys(value_of(table))
                case nodes.Template(parts=parts) if len(parts) > 1:
                    pieces = [None if _is_input(part, spellings) else part for part in parts]
                    if pieces.count(None) == 1 and expression.span.text.endswith(_DATA_FILES):
                        path = "".join((value_of(part).text or HOLE) if part else "*" for part in pieces)
                        names = _file_names(instance, path)
                        found.literals += names
                        is_required = names and block.kind == "locals" and not _is_guarded(block)
                        found.required_keys += [set(names)] if is_required else []
                case nodes.Index(target=table, key=key) if _is_input(key, spellings):
                    keys = _keys(value_of(table))
                    found.literals += keys
                    found.required_keys += [set(keys)] if keys and not _is_guarded(block) else []


def _is_guarded(block: nodes.Block) -> bool:
    return any(nodes.calls(each, *_GUARDS) for each in nodes.walk_body(block.body, "("))


def _file_names(instance: ModuleInstance, pattern: str) -> list[str]:
    """What the star of `config/*.yaml` or `envs/*/eks.json` stands for in the files that exist."""
    context = instance.evaluation.context
    before, _, after = pattern.partition("*")
    parent, _, prefix = before.rpartition("/")
    suffix, files, folder = after.partition("/")[0], context.files, absolute(context.directory / parent)
    if not (files.contains(folder) and files.is_folder(folder)):
        return []
    names = sorted(files.folders(folder) if "/" in after else files.names(folder))
    stems = (name.removeprefix(prefix).removesuffix(suffix) for name in names)
    return [stem for stem in stems if files.is_file(absolute(context.directory / f"{before}{stem}{after}"))]


def _keys(table: Value) -> list[str]:
    return [] if table.sensitive else list(table.entries)


def _texts(values: list[Value]) -> list[str]:
    return [value.data for value in values if isinstance(value.data, str) and not value.sensitive]


def _plain_alternatives(pattern: Value) -> list[str]:
    """`^(prod|stage).*` gives `prod` and `stage`."""
    alternatives = [each for text in _texts([pattern]) for each in re.sub(r"[\^$()]|\.\*", "", text).split("|")]
    return [each for each in alternatives if re.fullmatch(r"[\w-]+", each)]


def _is_input(expression: Expression, spellings: set[str]) -> bool:
    match expression:
        case nodes.Parentheses(inner=inner) | nodes.Template(parts=(inner,)):
            return _is_input(inner, spellings)
        case nodes.Index(target=inner, key=nodes.Literal(value=0)):  # the first word of its name
            return _is_input(inner, spellings)
        case nodes.Call(name=name, arguments=given) if name in _PASS_THROUGH:
            return any(_is_input(inner, spellings) for inner in given)
        case nodes.Conditional(then=then, otherwise=otherwise):  # as when the `default` workspace is renamed
            return _is_input(then, spellings) or _is_input(otherwise, spellings)
        case nodes.GetAttribute(target=nodes.Name(name=prefix), name=name):
            return f"{prefix}.{name}" in spellings
    return False


def _blocks_with(module: Module, spellings: set[str]) -> Iterator[nodes.Block]:
    """The blocks that mention the input. No others are parsed."""
    for source in module.sources:
        if used := [spelling for spelling in spellings if spelling in source.text]:
            blocks = parse_file(source).blocks
            yield from (block for block in blocks if any(spelling in block.span.text for spelling in used))


def _locals_that_hold_it(module: Module, spellings: set[str]) -> set[str]:
    blocks = [block for block in _blocks_with(module, spellings) if block.kind == "locals"]
    attributes = (local for block in blocks for local in block.body.attributes.values())
    return {f"local.{local.name}" for local in attributes if _is_input(local.expression, spellings)}


def _expressions(block: nodes.Block, spellings: set[str]) -> Iterator[Expression]:
    """Every expression within the arguments that mention the input."""
    for attribute in block.body.attributes.values():
        if any(spelling in attribute.span.text for spelling in spellings):
            yield from nodes.walk(attribute.expression)
    for nested in block.body.blocks:
        yield from _expressions(nested, spellings)
