"""The paths in a rule, as queries.

Most are as plain as `$.nodes[?(@.verdict == 'disabled')]`. Those are read here, because loading the JSONPath library
would be a tenth of a usual run. All others go to `jsonpath`, as does every mistake.
"""

from __future__ import annotations

from checker.common.patterns import regex
from checker.eks.facts.declarations import Fact, Summary, parts_of
from checker.graph import Span
from checker.policy import query
from checker.policy.query import Query, Test
from checker.policy.sections import FACTS

_PLAIN_SELECT = regex(
    r"\$(?P<sections>\.\w+|\['\w+'(?:, ?'\w+')*\])\[\?\(@\.(?P<path>\w+(?:\.\w+)?)(?: == '(?P<word>[\w-]+)')?\)\]"
)
_NAME = regex(r"\w+")


def parse_select(text: str, where: Span | str) -> tuple[tuple[str, ...], Test]:
    """The sections of the model, and the test that picks their subjects."""
    if plain := _PLAIN_SELECT.fullmatch(text):
        sections = tuple(_NAME.findall(plain["sections"]))
        tests = [_plain_test(section, plain["path"], plain["word"]) for section in sections]
        if tests[0] and all(tests):
            return sections, tests[0]
    from checker.policy import jsonpath

    return jsonpath.parse_select(text, where)


def parse_test(text: str, section: str, where: Span | str) -> Test:
    """What stands inside a filter's brackets."""
    return parse_select(f"$.{section}[?({text})]", where)[1]


def parse_path(text: str, section: str, where: Span | str) -> Query:
    """A path from a subject."""
    fact, *inner = names = text.split(".")
    if fact in FACTS[section] and (not inner or (len(inner) == 1 and inner[0] in parts_of(FACTS[section], fact))):
        return _through(*names)
    from checker.policy import jsonpath

    return jsonpath.parse_path(text, section, where)


def _plain_test(section: str, path: str, word: str | None) -> Test | None:
    name, _, part = path.partition(".")
    fact = FACTS[section].get(name) if section in FACTS else None
    if part:
        is_plain = isinstance(fact, Summary) and word and part in parts_of(FACTS[section], name)
        return query.Comparison(_through(name, part), "==", word) if is_plain else None
    if fact and word is None:
        return query.Check(_through(name), query.is_true)
    if isinstance(fact, Fact) and word in fact.choices:
        return query.Comparison(_through(name), "==", word)
    return None


def _through(*names: str) -> Query:
    return Query(tuple(query.Names((name,)) for name in names))
