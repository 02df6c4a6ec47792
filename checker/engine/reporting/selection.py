"""Which environments a run reports, and how sure it is of them."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from checker.config.validation import unknown_name
from checker.engine.places import InRoot, root_key
from checker.graph import InputError
from checker.policy import Judgement
from checker.topology.targets import Target


def check_environment_exists(name: str | None, targets: Sequence[Target]) -> None:
    known = {target.environment for target in targets if target.environment}
    if name is None or _meant_by(name, targets) or not targets:
        return
    if known:
        raise unknown_name("--environment", "environment", name, known)
    hint = "pass its variable files with --var-file, or name it under [[roots]] in hopcheck.toml"
    raise InputError("--environment", f"no root has an environment, so none is named {name}", hint=hint)


def _meant_by(name: str, targets: Sequence[Target]) -> set[str]:
    """The environment of that name; if there is none, `prod` means `prod/eu-west-1` and `prod/us-east-1`."""
    known = {target.environment for target in targets if target.environment}
    cases = {
        target.environment for target in targets if target.environment and target.tried and target.split_from == name
    }
    return {name, *cases} if name in known else {each for each in known if name in each.split("/")}


class EnvironmentSelection:
    """The environments that `--environment` reports. The others are still judged, so that a patch leaves them alone."""

    def __init__(self, name: str | None, targets: Sequence[Target]) -> None:
        self._names = None if name is None else {name, *_meant_by(name, targets)}
        self._roots_with_environments = {target.name for target in targets if target.environment}

    def covers(self, item: InRoot) -> bool:
        """A root without environments is part of every environment."""
        if self._names is None:
            return True
        if item.environment is not None:
            return item.environment in self._names
        return item.root not in self._roots_with_environments


class Guesses:
    """The environments that nobody has stated. Findings in them are only `likely`."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self._names = {target.environment for target in targets if target.is_guessed} - {None}
        self._stated = {root_key(target) for target in targets if not target.is_guessed}

    def covers(self, item: InRoot) -> bool:
        return item.environment in self._names and root_key(item) not in self._stated

    def marked(self, judgement: Judgement) -> Judgement:
        if not self.covers(judgement.subject):
            return judgement
        return replace(judgement, explanation=replace(judgement.explanation, likely=True))
