"""The words by which teams name their environments."""

import re
from collections.abc import Iterable

from checker.common.patterns import regex

_STAGES = {
    **dict.fromkeys(("dev", "develop", "development"), "dev"),
    **dict.fromkeys(("stage", "staging", "stg"), "staging"),
    **dict.fromkeys(("prod", "production", "prd"), "prod"),
    **{word: word for word in ("test", "qa", "uat", "sandbox", "preprod", "nonprod")},
}
STAGE_WORD = regex(rf"(?<![^/_.+-])(?:{'|'.join(_STAGES)})(?![^/_.+-])")


def words_in(name: str) -> list[str]:
    return [word for word in re.split(r"[-_./+]", name.lower()) if word]


def stages_in(names: Iterable[str | None]) -> set[str]:
    """The stages that some names mention, each in one spelling: `eks-production` gives `prod`."""
    return {_STAGES[word] for name in names for word in STAGE_WORD.findall((name or "").lower())}
