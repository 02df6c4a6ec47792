"""Compiles one YAML document into a rule, and reports every mistake in it before it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from checker.common.patterns import regex
from checker.config.validation import convert, require_version, unknown_name
from checker.graph import InputError, Span, Unknown, Value
from checker.graph.logic import Answer
from checker.policy import query
from checker.policy.paths import parse_path, parse_select, parse_test
from checker.policy.query import Query, Scalar, Test, searcher
from checker.policy.rule import Assignment, Requirement, Rule
from checker.policy.schema import Condition, PolicyFile, SetArguments
from checker.policy.sections import FACTS

_PLACEHOLDER = regex(r"\{\{|\}\}|\{([^{}]+)\}|[{}]|[^{}]+")
_TYPE = Query((query.Names(("type",)),))
_Passes = Callable[[Value], Answer]


def compile_rule(document: Value, path: Path, *, built_in: bool) -> Rule:
    if not isinstance(document.data, dict):
        raise InputError(_at(document), "a rule must be a mapping", hint="separate rules with a line of `---`")
    require_version(document, "version: 1")
    written = convert(document, PolicyFile)
    sections, selects = parse_select(written.select, _at(document, "select"))
    for section in sections:
        if written.explain and written.explain not in FACTS[section]:
            raise unknown_name(_at(document, "explain"), f"fact of {section}", written.explain, FACTS[section])
    conditions = zip(written.require, document.at("require").elements, strict=True)
    requirements = tuple(found for pair in conditions for found in _requirements(*pair, sections))
    tested = [*(leaf.query for leaf in query.leaves(selects)), *(requirement.query for requirement in requirements)]
    escalate, title = written.escalate, " ".join(written.title.split())
    return Rule(
        id=written.id,
        severity=written.severity,
        title=title,
        description=written.description.strip(),
        enabled=written.enabled,
        built_in=built_in,
        path=path,
        span=document.at("id").span,
        sections=sections,
        selects=selects,
        facts=frozenset(fact for each in tested for fact in each.facts),
        resource_types=_resource_types(selects, _at(document, "select")) if "resources" in sections else frozenset(),
        requirements=requirements,
        unknown=written.unknown,
        message=tuple(_message(written.message, sections, _at(document, "message"))) if written.message else (title,),
        explain=written.explain,
        escalation=(parse_test(escalate.when, sections, _at(document, "escalate")), escalate.to) if escalate else None,
        affects=parse_path(written.affects, sections, _at(document, "affects")) if written.affects else None,
        strategies=_strategies(written, sections, _at(document, "fix")),
        assignments=tuple(_assignment(*entry, sections) for entry in document.at("fix", "set").entries.items()),
    )


def _at(value: Value, *path: str) -> Span | str:
    return value.at(*path).span or ""


def _resource_types(selects: Test, where: Span | str) -> frozenset[str]:
    """Only the resource types that some rule names are evaluated, so `select` must name them."""
    if types := _types(selects):
        return types
    hint = "write it as $.resources[?(@.type == 'aws_launch_template')], and join several types with ||"
    raise InputError(where, "`select` does not say which resource types it is about", hint=hint)


def _types(test: Test) -> frozenset[str] | None:
    """The types for which a test can hold; None for any."""
    match test:
        case query.Comparison(operator="==", other=str(name)) if test.query == _TYPE:
            return frozenset({name})
        case query.AllOf(tests):
            limits = [types for types in map(_types, tests) if types is not None]
            return frozenset.intersection(*limits) if limits else None
        case query.AnyOf(tests):
            limits = [types for types in map(_types, tests) if types is not None]
            return frozenset.union(*limits) if len(limits) == len(tests) else None
    return None


def _requirements(condition: Condition, place: Value, sections: tuple[str, ...]) -> Iterator[Requirement]:
    path = parse_path(condition.path, sections, _at(place, "path"))
    tests = list(_tests(condition, place))
    if not tests:
        hint = "add equals, one_of, none_of, at_least, at_most, matches or set"
        raise InputError(_at(place), "this condition tests nothing", hint=hint)
    for wanted, passes in tests:
        test = partial(_unset_or, passes) if condition.optional else passes
        yield Requirement(path=condition.path.strip().removeprefix("@."), query=path, passes=test, wanted=wanted)


def _tests(condition: Condition, place: Value) -> Iterator[tuple[str, _Passes]]:
    if condition.set is not None:
        yield "be set" if condition.set else "not be set", _comparing("!=" if condition.set else "==", None)
    for key, words, relation in (
        ("equals", "be", "=="),
        ("at_least", "be at least", ">="),
        ("at_most", "be at most", "<="),
    ):
        if not (operand := place.at(key)).is_unset:
            if relation != "==" and not query.compare(operand, relation, operand.plain()):
                raise InputError(_at(operand), f"`{key}` must be a number or a version")
            yield f"{words} {_literal(operand)}", _comparing(relation, operand.plain())
    for key, words in (("one_of", "be one of"), ("none_of", "be none of")):
        if choices := place.at(key).elements:
            passes = partial(_among, tuple(choice.plain() for choice in choices), key == "one_of")
            yield f"{words} {', '.join(map(_literal, choices))}", passes
    if condition.matches:
        yield f"match {condition.matches}", searcher(condition.matches, _at(place, "matches"))


def _literal(operand: Value) -> str:
    """A number is shown as it is written, since 1.30 is not 1.3 to the reader."""
    return operand.span.text if operand.span and isinstance(operand.data, float) else operand.text or '""'


def _comparing(relation: str, other: Scalar) -> _Passes:
    return lambda value: query.compare(value, relation, other)


def _among(choices: tuple[Scalar, ...], wanted: bool, value: Value) -> Answer:
    if isinstance(value.data, Unknown):
        return value.data
    return any(query.compare(value, "==", choice) for choice in choices) is wanted


def _unset_or(passes: _Passes, value: Value) -> Answer:
    return query.is_set(value) is False or passes(value)


def _message(text: str, sections: tuple[str, ...], where: Span | str) -> Iterator[str | Query]:
    for piece in _PLACEHOLDER.finditer(" ".join(text.split())):
        if piece[0] in ("{", "}"):
            hint = f"close the placeholder, or write `{piece[0] * 2}` for the character"
            raise InputError(where, f"the message has a stray `{piece[0]}`", hint=hint)
        yield parse_path(piece[1], sections, where) if piece[1] else {"{{": "{", "}}": "}"}.get(piece[0], piece[0])


def _strategies(written: PolicyFile, sections: tuple[str, ...], where: Span | str) -> tuple[str, ...]:
    if isinstance(written.fix, SetArguments):
        return ()
    if set(written.fix) - {"edit"} and set(sections) - {"nodes", "workloads", "modules"}:
        hint = "select from $.nodes, or give the arguments under `set`"
        raise InputError(where, "built-in fixes apply to nodes and workloads only", hint=hint)
    return written.fix


def _assignment(text: str, value: Value, sections: tuple[str, ...]) -> Assignment:
    where = value.key or value.span or ""
    if sections != ("resources",):
        hint = "select from $.resources, or name a built-in fix"
        raise InputError(where, "`set` applies to resources only", hint=hint)
    path: list[str | int] = []
    for step in parse_path(text, sections, where).steps:
        match step:
            case query.Names([name]):
                path.append(name)
            case query.Indices([index]) if index >= 0:
                path.append(index)
            case _:
                path.clear()
                break
    if len(path) < 2 or path[0] != "values" or not isinstance(path[1], str):
        hint = "write it as values.metadata_options[0].http_tokens"
        raise InputError(where, f"`{text}` is not the path of one argument", hint=hint)
    return tuple(path[1:]), value.plain()
