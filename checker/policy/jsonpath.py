"""Parses JSONPath with jsonpath-ng. Its evaluator is not used, because it cannot handle unknown values."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

import jsonpath_ng as ast
from jsonpath_ng.exceptions import JSONPathError
from jsonpath_ng.ext import filter as filters
from jsonpath_ng.ext.iterable import Len
from jsonpath_ng.ext.parser import ExtendedJsonPathParser

from checker.graph import InputError, LimitError, Span
from checker.policy import query
from checker.policy.query import Query, Step, Test, searcher

CHARACTERS = 10_000
DEPTH = 100
_SUPPORTED = "use names, [0], [*], [?(...)] and `len`"


def parse_select(text: str, where: Span | str) -> tuple[tuple[str, ...], Test]:
    match _parse(text, where):
        case [ast.Root(), ast.Fields(fields=sections), *rest]:
            if all(isinstance(step, ast.Wildcard | filters.Filter) for step in rest):
                tests = [_test(step, where) for step in rest if isinstance(step, filters.Filter)]
                return tuple(sections), query.AllOf(tests)
    hint = "write it as $.nodes[*] or $.nodes[?(...)], and test nested values in the filter or under `require`"
    raise InputError(where, "`select` must pick subjects from one section of the model", hint=hint)


def parse_path(text: str, where: Span | str) -> Query:
    return _query(_parse(text, where), where)


@cache
def _parser() -> ExtendedJsonPathParser:
    return ExtendedJsonPathParser()


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Sequence[ast.JSONPath]:
    """A program that checks many times loads the same rules each time."""
    with warnings.catch_warnings(action="error", category=DeprecationWarning):
        return list(_steps(_parser().parse(text)))


def _parse(text: str, where: Span | str) -> Sequence[ast.JSONPath]:
    if len(text) > CHARACTERS or text.count("(") + text.count("?") > DEPTH:
        raise LimitError(where, "this JSONPath is too long", hint="list many values under `require`")
    try:
        return _parsed(text.strip())
    except DeprecationWarning as warning:
        # Syntax that the library is about to drop must not become part of the policy format.
        cause = str(warning).partition(": ")[2].partition(" See http")[0]
    except (JSONPathError, ValueError, TypeError) as error:
        cause = str(error).strip()
    except Exception:  # the library's named operators raise errors of their own
        cause = "a named operator is malformed"
    raise InputError(where, f"not valid JSONPath: {cause}", hint="an example: $.nodes[?(@.kind == 'managed')]")


def _steps(path: ast.JSONPath) -> Iterator[ast.JSONPath]:
    """The library nests the steps of a path as a binary tree."""
    pending = [path]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Child):
            pending += node.right, node.left
        elif not isinstance(node, ast.This):
            yield node


def _query(steps: Iterable[ast.JSONPath], where: Span | str) -> Query:
    return Query(tuple(_step(step, where) for step in steps))


def _step(node: ast.JSONPath, where: Span | str) -> Step:
    match node:
        case ast.Fields():
            return query.Names(tuple(dict.fromkeys(node.fields)))
        case ast.Index():
            return query.Indices(tuple(dict.fromkeys(node.indices)))
        case ast.Wildcard():
            return query.Every()
        case filters.Filter():
            return query.FilterStep(_test(node, where))
        case Len():
            return query.Length()
        case ast.Root():
            raise InputError(where, "only `select` starts at `$`", hint="start from the subject, with `@`")
    raise InputError(where, f"`{node}` is not supported in a policy", hint=_SUPPORTED)


def _test(node: ast.JSONPath, where: Span | str) -> Test:
    match node:
        case filters.Filter(expressions=operands) | filters.And(operands=operands):
            return query.AllOf([_test(operand, where) for operand in operands])
        case filters.Or(operands=operands):
            return query.AnyOf([_test(operand, where) for operand in operands])
        case filters.Expression():
            return _expression(node, where)
    raise InputError(where, f"`{node}` is not supported in a filter", hint=_SUPPORTED)


def _expression(node: filters.Expression, where: Span | str) -> Test:
    path = _query(_steps(node.target), where)
    if node.op is None:
        return query.Check(path, query.is_true)
    if node.op == "!":
        return query.Not(query.Check(path, query.is_true))
    if node.op == "=~":
        return query.Check(path, searcher(str(node.value), where))
    other = _query(_steps(node.value), where) if isinstance(node.value, ast.JSONPath) else node.value
    return query.Comparison(path, "==" if node.op == "=" else node.op, other)
