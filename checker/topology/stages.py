"""Recognises stages, such as `dev` and `prod`, in the names of folders, files and environments."""

import re
from collections.abc import Iterable, Sequence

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


def matching_name(environment: str, names: Sequence[str]) -> str | None:
    """The same name, or else the only name of the same stage: `production` for `prod`."""
    if environment in names:
        return environment
    stages = stages_in([environment])
    fitting = [name for name in names if stages and stages_in([name]) == stages]
    return fitting[0] if len(fitting) == 1 else None
