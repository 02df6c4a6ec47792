"""JSONPath to queries. jsonpath-ng parses it; its evaluator is not used, since it knows nothing of unknown values."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache

import jsonpath_ng as ast
from jsonpath_ng.exceptions import JSONPathError
from jsonpath_ng.ext import filter as filters
from jsonpath_ng.ext.iterable import Len
from jsonpath_ng.ext.parser import ExtendedJsonPathParser

from checker.config.validation import unknown_name
from checker.eks.facts.declarations import Fact, parts_of
from checker.graph import InputError, LimitError, Span
from checker.policy import query
from checker.policy.query import Query, Step, Test
from checker.policy.regexes import searcher
from checker.policy.sections import FACTS

CHARACTERS = 10_000
DEPTH = 100
_SUPPORTED = "use names, [0], [*], [?(...)] and `len`"


def parse_select(text: str, where: Span | str) -> tuple[tuple[str, ...], Test]:
    """The sections of the model, and the test that picks their subjects."""
    match _parse(text, where):
        case [ast.Root(), ast.Fields(fields=sections), *rest]:
            for section in sections:
                if section not in FACTS:
                    raise unknown_name(where, "section", section, FACTS)
            if all(isinstance(step, ast.Wildcard | filters.Filter) for step in rest):
                steps = [step for step in rest if isinstance(step, filters.Filter)]
                # It is compiled for each section, since each must have the facts that it names.
                tests = [list(map(_PathCompiler(where, section).test, steps)) for section in sections]
                return tuple(sections), query.AllOf(tests[0])
    hint = "write it as $.nodes[*] or $.nodes[?(...)], and test what lies deeper in the filter or under `require`"
    raise InputError(where, "`select` must pick subjects from one section of the model", hint=hint)


def parse_path(text: str, section: str, where: Span | str) -> Query:
    """A path from a subject."""
    names = text.split(".")
    # The library would read a name such as `where` as a keyword.
    steps = [ast.Fields(name) for name in names] if all(map(str.isidentifier, names)) else _parse(text, where)
    return _PathCompiler(where, section).query(steps)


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


class _PathCompiler:
    def __init__(self, where: Span | str, section: str = "") -> None:
        self.where = where
        self.section = section
        """Whose facts a path starts from; empty inside a nested filter."""

    def query(self, path: Sequence[ast.JSONPath]) -> Query:
        compiled = Query(tuple(map(self._step, path)))
        if self.section:
            # A misspelt fact would read as unset, and the rule would never fire.
            facts = FACTS[self.section]
            self._check_names(compiled.facts, self.section, facts)
            if compiled.facts and (parts := parts_of(facts, compiled.facts[0])):
                self._check_names(Query(compiled.steps[1:]).facts, compiled.facts[0], parts)
        return compiled

    def test(self, node: ast.JSONPath) -> Test:
        match node:
            case filters.Filter():
                return query.AllOf(list(map(self.test, node.expressions)))
            case filters.And():
                return query.AllOf(list(map(self.test, node.operands)))
            case filters.Or():
                return query.AnyOf(list(map(self.test, node.operands)))
            case filters.Expression():
                return self._expression(node)
        raise InputError(self.where, f"`{node}` is not supported in a filter", hint=_SUPPORTED)

    def _expression(self, node: filters.Expression) -> Test:
        path = self.query(list(_steps(node.target)))
        if node.op is None:
            return query.Check(path, query.is_true)
        if node.op == "!":
            return query.Not(query.Check(path, query.is_true))
        if node.op == "=~":
            return query.Check(path, searcher(str(node.value), self.where))
        other = self.query(list(_steps(node.value))) if isinstance(node.value, ast.JSONPath) else node.value
        if self.section and len(path.steps) == 1 and path.facts and isinstance(other, str) and other:
            fact = FACTS[self.section][path.facts[0]]
            if isinstance(fact, Fact) and fact.choices and other not in fact.choices:
                raise unknown_name(self.where, f"`{path.facts[0]}` value", other, fact.choices)
        return query.Comparison(path, "==" if node.op == "=" else node.op, other)

    def _step(self, node: ast.JSONPath) -> Step:
        match node:
            case ast.Fields():
                return query.Names(tuple(dict.fromkeys(node.fields)))
            case ast.Index():
                return query.Indices(tuple(dict.fromkeys(node.indices)))
            case ast.Wildcard():
                return query.Every()
            case filters.Filter():
                return query.FilterStep(_PathCompiler(self.where).test(node))
            case Len():
                return query.Length()
            case ast.Root():
                raise InputError(self.where, "only `select` starts at `$`", hint="start from the subject, with `@`")
        raise InputError(self.where, f"`{node}` is not supported in a policy", hint=_SUPPORTED)

    def _check_names(self, names: Sequence[str], owner: str, known: Collection[str]) -> None:
        for name in names:
            if name not in known:
                raise unknown_name(self.where, f"fact of {owner}", name, known)
