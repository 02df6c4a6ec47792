"""JSONPath text to queries. jsonpath-ng parses it; its own evaluator knows nothing of unknown values."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from functools import cache

import jsonpath_ng as ast
from jsonpath_ng.exceptions import JSONPathError
from jsonpath_ng.ext import filter as filters
from jsonpath_ng.ext.iterable import Len
from jsonpath_ng.ext.parser import ExtendedJsonPathParser

from checker.config.validation import unknown_name
from checker.graph import InputError, LimitError, Span
from checker.policy import query
from checker.policy.facts import FACTS
from checker.policy.query import Query, Step, Test
from checker.policy.regexes import searcher

CHARACTERS = 10_000
DEPTH = 100
_DOTTED_NAMES = re.compile(r"[a-z_]\w*(?:\.[a-z_]\w*)*")
_SUPPORTED = "use names, [0], [*], [?(...)] and `len`"


@cache
def _parser() -> ExtendedJsonPathParser:
    return ExtendedJsonPathParser()


def parse_select(text: str, where: Span | str) -> tuple[str, Test]:
    """The section of the model, and the test that picks its subjects."""
    hint = "write it as $.nodes[*] or $.nodes[?(...)], and test what lies deeper in the filter or under `require`"
    reader = _Reader(where)
    match reader.chain(reader.parse(text)):
        case [ast.Root(), ast.Fields(fields=[section]), *rest]:
            if section not in FACTS:
                raise unknown_name(where, "section", section, FACTS)
            if all(isinstance(node, ast.Wildcard | filters.Filter) for node in rest):
                reader.section = section
                return section, query.AllOf([reader.test(node) for node in rest if isinstance(node, filters.Filter)])
    raise InputError(where, "`select` must pick subjects from one section of the model", hint=hint)


def parse_test(text: str, section: str, where: Span | str) -> Test:
    """What stands inside a filter's brackets."""
    return parse_select(f"$.{section}[?({text})]", where)[1]


def parse_path(text: str, section: str, where: Span | str) -> Query:
    """A path from a subject."""
    reader = _Reader(where, section)
    if _DOTTED_NAMES.fullmatch(text):  # the usual case, and the parser is slow to start
        return reader.checked(tuple(query.Names((name,)) for name in text.split(".")))
    return reader.query(reader.parse(text))


class _Reader:
    def __init__(self, where: Span | str, section: str = "") -> None:
        self.where = where
        self.section = section
        """Whose facts a path starts from; empty inside a nested filter."""

    def parse(self, text: str) -> ast.JSONPath:
        if len(text) > CHARACTERS or text.count("(") + text.count("?") > DEPTH:
            raise LimitError(self.where, "this JSONPath is too long", hint="list many values under `require`")
        try:
            with warnings.catch_warnings(action="error", category=DeprecationWarning):
                return _parser().parse(text.strip())
        except DeprecationWarning as warning:
            # What the library is about to drop must not become part of the format.
            cause = str(warning).partition(": ")[2].partition(" See http")[0]
        except (JSONPathError, ValueError, TypeError) as error:
            cause = str(error).strip()
        except Exception:  # the library's named operators raise errors of their own
            cause = "a named operator is malformed"
        raise InputError(self.where, f"not valid JSONPath: {cause}", hint="an example: $.nodes[?(@.kind == 'managed')]")

    def chain(self, node: ast.JSONPath) -> list[ast.JSONPath]:
        chain, pending = [], [node]
        while pending:
            if isinstance(node := pending.pop(), ast.Child):
                pending += node.right, node.left
            else:
                chain.append(node)
        return chain

    def query(self, node: ast.JSONPath) -> Query:
        return self.checked(tuple(self.steps(node)))

    def steps(self, path: ast.JSONPath) -> Iterator[Step]:
        for node in self.chain(path):
            match node:
                case ast.This():
                    continue
                case ast.Fields():
                    yield query.Names(tuple(dict.fromkeys(node.fields)))
                case ast.Index():
                    yield query.Indices(tuple(dict.fromkeys(node.indices)))
                case ast.Wildcard():
                    yield query.Every()
                case filters.Filter():
                    yield query.Where(_Reader(self.where).test(node))
                case Len():
                    yield query.Length()
                case ast.Root():
                    raise InputError(self.where, "only `select` starts at `$`", hint="start from the subject, with `@`")
                case _:
                    raise InputError(self.where, f"`{node}` is not supported in a policy", hint=_SUPPORTED)

    def checked(self, steps: tuple[Step, ...]) -> Query:
        """A misspelt fact would read as unset, and the rule would never fire."""
        if self.section and steps and isinstance(steps[0], query.Names):
            for name in steps[0].names:
                if name not in FACTS[self.section]:
                    raise unknown_name(self.where, f"fact of {self.section}", name, FACTS[self.section])
        return Query(steps)

    def test(self, node: ast.JSONPath) -> Test:
        match node:
            case filters.Filter():
                return query.AllOf([self.test(operand) for operand in node.expressions])
            case filters.And():
                return query.AllOf([self.test(operand) for operand in node.operands])
            case filters.Or():
                return query.AnyOf([self.test(operand) for operand in node.operands])
            case filters.Expression():
                return self.expression(node)
        raise InputError(self.where, f"`{node}` is not supported in a filter", hint=_SUPPORTED)

    def expression(self, node: filters.Expression) -> Test:
        path = self.query(node.target)
        if node.op is None:
            return query.Check(path, query.is_true)
        if node.op == "!":
            return query.Not(query.Check(path, query.is_true))
        if node.op == "=~":
            return query.Check(path, searcher(str(node.value), self.where))
        other = self.query(node.value) if isinstance(node.value, ast.JSONPath) else node.value
        return query.Comparison(path, "==" if node.op == "=" else node.op, other)
