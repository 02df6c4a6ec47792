"""Version numbers, and constraints on them."""

from __future__ import annotations

import operator
import re
from functools import cache, cached_property
from typing import NamedTuple

from msgspec import Struct

from checker.common.patterns import regex

_TERM = r"\s*(~>|[<>!]=|[<>=]|)\s*v?(\d{1,6}(?:\.\d{1,6}){0,2})(?:[-+][\w.+-]+)?\s*"
_HELM_TERM = regex(r"(?:^|[\s,])(~>|[<>!]=?|[~^=]|)\s*v?(\d{1,9}(?:\.\d{1,9})*)", re.ASCII)
_HIGHEST = 1 << 30
_COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}


def numbers(text: str | None) -> tuple[int, ...]:
    """The numbers of a dotted version such as `v1.30`, by which 1.9 comes before 1.30. Other text has none."""
    parts = (text or "").removeprefix("v").split(".")
    return tuple(map(int, parts)) if all(part.isdecimal() and len(part) < 20 for part in parts) else ()


class Version(NamedTuple):
    major: int
    minor: int = 0
    patch: int = 0

    @classmethod
    @cache
    def parse(cls, text: str) -> Version:
        return cls(*numbers(text)[:3])

    @classmethod
    @cache
    def leading(cls, text: str | None) -> Version | None:
        """The version that a text such as `v1.31.2-eks-a737599` starts with."""
        found = re.match(r"v?\d{1,9}(\.\d{1,9}){0,2}(?!\d)", text or "", re.ASCII)
        return cls.parse(found[0]) if found else None

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


class _Term(Struct, frozen=True):
    sign: str
    version: Version
    fixed: int
    """How many leading numbers may not change: all but the last that `~>` writes."""

    def allows(self, version: Version) -> bool:
        compare = _COMPARISONS.get(self.sign, operator.ge)
        return compare(version, self.version) and version[: self.fixed] == self.version[: self.fixed]


class Constraint(Struct, frozen=True, dict=True):
    terms: tuple[_Term, ...]

    @classmethod
    @cache
    def parse(cls, text: str) -> Constraint | None:
        """None for what is no constraint, such as a branch, a commit or nothing at all."""
        terms = []
        for part in text.split(","):
            if not (match := re.fullmatch(_TERM, part, re.ASCII)):
                return None
            sign, digits = match.groups()
            terms.append(_Term(sign or "=", Version.parse(digits), digits.count(".") if sign == "~>" else 0))
        return cls(tuple(terms))

    @cached_property
    def floor(self) -> Version:
        """The oldest version that it may allow."""
        return max((term.version for term in self.terms if term.sign not in ("<", "<=", "!=")), default=Version(0))

    @cache  # noqa: B019  # equal constraints share it, and there are few
    def allows(self, version: Version) -> bool:
        return all(term.allows(version) for term in self.terms)


def newest_allowed(constraint: str) -> Version:
    """The upper end of a version or of a Helm range, such as `v1.2.3-eksbuild.1`, `2.x`, `^2.4` or `>=1 <2`."""
    last_alternative = constraint.rpartition("|")[2]
    ends = [_upper_end(sign, numbers(digits)) for sign, digits in _HELM_TERM.findall(last_alternative)]
    return min(Version(*(*end, _HIGHEST, _HIGHEST, _HIGHEST)[:3]) for end in ends or [()])


def _upper_end(sign: str, written: tuple[int, ...]) -> tuple[int, ...]:
    """The leading numbers of the newest version that one term allows. The rest may be anything."""
    if sign.startswith((">", "!")):
        return ()
    if sign == "<":
        while len(written) > 1 and written[-1] == 0:
            written = written[:-1]
        return (*written[:-1], written[-1] - 1)
    fixed = {"~>": max(1, len(written) - 1), "~": 2, "^": 1 if written[0] else 2}
    return written[: fixed.get(sign, 3)]
