"""The configuration, policies, observations and baseline as the base revision had them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from checker.account.observations import Observations, ObservedFile
from checker.account.reader import read_observations
from checker.config import Config
from checker.config.finder import read_source
from checker.engine.loading.configuration import configuration
from checker.engine.request import Request
from checker.graph import InputError
from checker.inputs import limits
from checker.inputs.disk import exists
from checker.inputs.files import absolute
from checker.inputs.git import GitError
from checker.inputs.revision import Revision
from checker.policy import Rule, load_rules
from checker.policy.baseline import Baseline


class BaseSettings(Struct, frozen=True, kw_only=True):
    config: Config
    rules: Sequence[Rule]
    revision: Revision
    baseline_path: Path | None
    observations: Observations
    edited: list[Path]
    """The configuration, policy and observed files that the change adds, edits or stops using."""

    def baseline(self) -> Baseline | None:
        """A new one each time, since an entry accepts only one finding."""
        try:
            return Baseline(self.baseline_path, self.revision) if self.baseline_path else None
        except GitError:
            raise
        except InputError:
            return None  # the change adds or repairs it, so at the base it accepted nothing


def base_settings(
    request: Request, revision: Revision, config: Config, rules: Sequence[Rule], observations: Observations
) -> BaseSettings:
    """`config`, `rules` and `observations` are those of the working tree."""
    old_config, old_rules = _load(request, revision)
    old_files, files = _files_of(old_config, old_rules), _files_of(config, rules)
    old_observations, edited = _observed_at_base(observations, config, old_config, revision)
    edited += (old_files ^ files) | {path for path in old_files & files if _is_edited(path, revision)}
    return BaseSettings(
        config=old_config,
        rules=old_rules,
        revision=revision,
        baseline_path=absolute(request.baseline) if request.baseline else old_config.baseline,
        observations=old_observations,
        edited=sorted(edited),
    )


def _load(request: Request, revision: Revision) -> tuple[Config, list[Rule]]:
    """If the base's settings are missing or invalid, they suppressed nothing, so the defaults apply."""
    try:
        is_new = request.config and not exists(absolute(request.config), revision)
        config = Config() if is_new else configuration(request, revision)
        folders = [folder for folder in map(absolute, request.policies) if exists(folder, revision)]
        return config, load_rules(config, folders, revision)
    except GitError:
        raise
    except InputError:
        return Config(), load_rules(Config())


def _files_of(config: Config, rules: Sequence[Rule]) -> set[Path]:
    return {*filter(None, [config.path]), *(rule.path for rule in rules if not rule.built_in)}


def _is_edited(path: Path, revision: Revision) -> bool:
    return read_source(path).text.splitlines() != read_source(path, revision).text.splitlines()


def _observed_at_base(
    now: Observations, config: Config, old_config: Config, revision: Revision
) -> tuple[Observations, list[Path]]:
    """The observations at the base revision, and the observed files that the change adds, edits or stops using."""
    current = {file.path: file for file in now.files}
    old: dict[Path, ObservedFile] = {}
    for path in dict.fromkeys((*old_config.observed, *(path for path in current if path not in config.observed))):
        if path in current and not revision.is_tracked(path):
            old[path] = current[path]
            continue
        try:
            old[path] = read_observations(path, revision.read(path, limits.PLAN_BYTES))
        except GitError:
            raise
        except InputError:
            continue  # the change adds or repairs it, so the base had no such evidence
    edited = [path for path in {*old, *current} if _content(old.get(path)) != _content(current.get(path))]
    return Observations(list(old.values())), edited


def _content(file: ObservedFile | None) -> object:
    return file and file.snapshots
