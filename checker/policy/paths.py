"""Parses the paths in a rule, and checks the names in them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from checker.common.patterns import regex
from checker.config.validation import unknown_name
from checker.eks.facts.declarations import Fact, parts_of
from checker.graph import Span
from checker.policy import query
from checker.policy.query import Query, Test
from checker.policy.sections import FACTS

_SIMPLE_SELECT = regex(
    r"\$(?P<sections>\.\w+|\['\w+'(?:,'\w+')*\])\[\?\(@\.(?P<path>\w+(?:\.\w+)?)(?: == '(?P<text>[\w-]+)')?\)\]"
)
"""Such as `$.nodes[?(@.verdict == 'disabled')]`.

Every built-in rule has this form, so a usual run skips the JSONPath library, whose import would add a tenth to it.
"""
_NAME = regex(r"\w+")


def parse_select(text: str, where: Span | str) -> tuple[tuple[str, ...], Test]:
    """The sections of the model, and the test that picks their subjects."""
    if simple := _SIMPLE_SELECT.fullmatch(text):
        sections, path, wanted = tuple(_NAME.findall(simple["sections"])), _dotted(simple["path"]), simple["text"]
        test: Test = query.Comparison(path, "==", wanted) if wanted else query.Check(path, query.is_true)
    else:
        from checker.policy import jsonpath

        sections, test = jsonpath.parse_select(text, where)
    for section in sections:
        _require_known([section], FACTS, "section", where)
        for leaf in query.leaves(test):
            _check_facts(leaf.query, section, where)
            if isinstance(leaf, query.Comparison):
                _check_operand(leaf, section, where)
    return sections, test


def parse_test(text: str, sections: Sequence[str], where: Span | str) -> Test:
    """The expression inside a filter's brackets."""
    names = ",".join(f"'{section}'" for section in sections)
    return parse_select(f"$[{names}][?({text})]", where)[1]


def parse_path(text: str, sections: Sequence[str], where: Span | str) -> Query:
    """A path from a subject."""
    if all(map(str.isidentifier, text.split("."))):  # the library would also read a name such as `where` as a keyword
        path = _dotted(text)
    else:
        from checker.policy import jsonpath

        path = jsonpath.parse_path(text, where)
    for section in sections:
        _check_facts(path, section, where)
    return path


def _dotted(text: str) -> Query:
    return Query(tuple(query.Names((name,)) for name in text.split(".")))


def _check_facts(path: Query, section: str, where: Span | str) -> None:
    """A misspelt fact would read as unset, and the rule would never fire."""
    _require_known(path.facts, FACTS[section], f"fact of {section}", where)
    if path.facts and (parts := parts_of(FACTS[section], path.facts[0])):
        _require_known(Query(path.steps[1:]).facts, parts, f"fact of {path.facts[0]}", where)


def _check_operand(comparison: query.Comparison, section: str, where: Span | str) -> None:
    path, operand = comparison.query, comparison.other
    if isinstance(operand, Query):
        _check_facts(operand, section, where)
    elif operand and isinstance(operand, str) and path.facts and len(path.steps) == 1:
        fact = FACTS[section][path.facts[0]]
        if isinstance(fact, Fact) and fact.choices:
            _require_known([operand], fact.choices, f"`{path.facts[0]}` value", where)


def _require_known(names: Sequence[str], known: Collection[str], what: str, where: Span | str) -> None:
    for name in names:
        if name not in known:
            raise unknown_name(where, what, name, known)
