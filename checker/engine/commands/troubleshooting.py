"""From a pasted error to its likely causes. The pasted text may hold secrets, so no result holds any of it."""

from __future__ import annotations

import html
import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from checker.config import Config
from checker.eks.symptoms import ANY_WORDS, KnownProblem, known_problems
from checker.eks.workloads.catalogue import Catalogue, needs_of

_COLOUR = r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e)|#033|\^\[)\[[\d;?]*[A-Za-z]|\[\d[\d;]{0,20}m"
_ESCAPE = re.compile(rf"{_COLOUR}|\\+u[\da-fA-F]{{4}}|\\+[nrt]|#01[125]")
"""Also as JSON, Python and syslog write control characters, and as a colour is left when its escape is lost."""
_MARGIN = re.compile(r"\n(?:[^\n│]{0,200}│|\d{4}-\d\d-\d\dT[\d:.]+Z(?: std(?:out|err) [FP])?)")
"""What stands before each line of a wrapped error: Terraform's box with any prefix, or a CI log's timestamp."""
_GAP = "(?: .{1,200}?)? "
_FEWEST_TELLING_WORDS = 4
"""A shorter quotation, such as "Access Denied", has many causes that hopcheck knows nothing of."""
_MOST_CAUSES_OF_A_DESCRIPTION = 4


class KnownSymptom(Struct, frozen=True):
    """One symptom or error, and the workloads that show it."""

    text: str
    problem: KnownProblem
    workloads: tuple[str, ...] = ()


class Diagnosis(Struct, frozen=True):
    problem: KnownProblem
    phrase: str
    """The known words that matched."""
    is_likely: bool
    """If not, it is only possible."""
    workloads: tuple[str, ...]


def known_symptoms(config: Config) -> Iterator[KnownSymptom]:
    workloads = defaultdict(list)
    for entry in Catalogue(config.assumptions.workloads).entries:
        for text in filter(None, (entry.symptom, *(need.symptom for need in needs_of(entry)))):
            workloads[text].append(entry.title or entry.name)
    for problem in known_problems():
        yield from (KnownSymptom(text, problem) for text in problem.symptoms.values())
        yield from (KnownSymptom(f'"{error}"', problem) for error in (*problem.errors, *problem.vague))
        if problem.has_catalogue_symptoms:
            yield from (KnownSymptom(text, problem, tuple(dict.fromkeys(titles))) for text, titles in workloads.items())


def diagnose(pasted: str, config: Config) -> list[Diagnosis]:
    """One for each cause, the closest match first. Possible causes are given only if none is likely."""
    joined = _MARGIN.sub(lambda margin: " " if "│" in margin[0] else "\n", html.unescape(pasted))
    lines, known = [_words(line) for line in joined.splitlines()], list(known_symptoms(config))
    text, by_line = f" {' '.join(filter(None, lines))} ", " \n ".join(("", *lines, ""))
    words = set(text.split())
    found = [diagnosis for symptom in known for diagnosis in _quoted(symptom, text, by_line, words)]
    found = [each for each in found if each.is_likely] or found or _described(known, words)
    # "NodeCreationFailure: Unhealthy nodes" has another cause than "NodeCreationFailure" alone.
    found = [each for each in found if not any(_is_part(each, other) for other in found)]
    # The sort is stable, so an error that every SDK logs is not blamed on one workload.
    closest: dict[str, Diagnosis] = {}
    for each in sorted(found, key=lambda each: -len(each.phrase)):
        closest.setdefault(each.problem.title, each)
    return list(closest.values())


def _quoted(symptom: KnownSymptom, text: str, by_line: str, words: set[str]) -> Iterator[Diagnosis]:
    """The text holds one of the symptom's quotations, or all of the symptom."""
    problem = symptom.problem
    for phrase in (*re.findall('"(.+?)"', symptom.text), symptom.text):
        wanted = _words(phrase).split()
        pattern = _GAP.join(filter(None, map(_words, phrase.split(ANY_WORDS))))
        if wanted and words.issuperset(wanted) and re.search(f" {pattern} ", text):
            is_vague = len(wanted) < _FEWEST_TELLING_WORDS or _words(phrase) in map(_words, problem.vague)
            shown = phrase if phrase == symptom.text else f'"{phrase}"'
            # Pieces that lie in different lines may be of different messages.
            is_scattered = ANY_WORDS in phrase and not re.search(f" {pattern} ", by_line)
            is_likely = (phrase in problem.errors or not is_vague) and not is_scattered
            yield Diagnosis(problem, shown, is_likely, symptom.workloads)


def _described(known: list[KnownSymptom], words: set[str]) -> list[Diagnosis]:
    """The symptoms that have all the words of a description, such as "pods Pending"."""
    found = [
        symptom for symptom in known if ANY_WORDS not in symptom.text and words <= set(_words(symptom.text).split())
    ]
    if len({symptom.problem.title for symptom in found}) > _MOST_CAUSES_OF_A_DESCRIPTION:
        return []
    return [Diagnosis(symptom.problem, symptom.text, False, symptom.workloads) for symptom in found]


def _is_part(one: Diagnosis, other: Diagnosis) -> bool:
    words, others = _words(one.phrase), _words(other.phrase)
    return one.is_likely and words != others and words in others


def _words(text: str) -> str:
    """Without case, colours, JSON escapes, punctuation and line breaks, which all vary with the way of logging."""
    return " ".join(re.findall(r"[^\W_]+", _ESCAPE.sub(" ", text).lower()))
