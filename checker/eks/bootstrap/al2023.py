"""The facts in al2023.yaml."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from checker.inputs import package_data


class RemovedFeature(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    advice: str
    pattern: str = ""
    """Finds a use in a script; its first group, if it has one, is the word to point at. Empty for a command."""
    unless: str = ""
    """Finds a sign that the user data allows for it."""
    is_of_os: bool = False
    """Every AL2023 image lacks it, and not just those of EKS."""


class Argument(Struct, frozen=True, forbid_unknown_fields=True):
    families: tuple[str, ...]
    instead: str = ""
    """What to do on AL2023, if it has no effect there."""
    since: str = ""
    needs_bootstrap: bool = False
    while_off: str = ""
    is_refused: bool = False
    """A precondition of the module refuses it on AL2023."""


class Al2023Facts(Struct, frozen=True, forbid_unknown_fields=True):
    removed: list[RemovedFeature]
    bootstrap_variables: frozenset[str]
    arguments: dict[str, Argument]


@cache
def table() -> Al2023Facts:
    return msgspec.convert(package_data.load(Path(__file__).with_name("al2023.yaml")), Al2023Facts)
