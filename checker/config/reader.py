"""The text of `hopcheck.toml` to a Config."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict, replace

from checker.common.words import nearest
from checker.config.patterns import PathPattern, has_wildcard
from checker.config.schema import ConfigFile, OtherThanEntry
from checker.config.settings import ClosedRoot, ClusterSetting, Config, Ignore, RootSetting, RuleSetting
from checker.config.toml_text import read_toml
from checker.config.validation import convert, require_version
from checker.eks.model import AccountDefaults, Assumptions
from checker.eks.workloads.schema import WorkloadEntry
from checker.graph import InputError, SourceFile, Value
from checker.graph.value import OtherThan
from checker.inputs.disk import DISK, Tree, exists
from checker.inputs.files import absolute

FLAG_SPELLINGS = {"fail-on": "fail_on", "fail-on-unchecked": "fail_on_unchecked", "min-confidence": "min_confidence"}
_PLAIN_KEYS = {
    *FLAG_SPELLINGS,
    *FLAG_SPELLINGS.values(),
    "baseline",
    "exclude",
    "no_imds_needed",
    "observed",
    "policies",
}
_ALSO_IN_TABLES = {("workloads", "policies"), ("clusters", "no_imds_needed"), ("roots", "no_imds_needed")}


def read_config(source: SourceFile, tree: Tree = DISK) -> Config:
    document = _respelled(read_toml(source))
    require_version(document, "version = 1")
    _refuse_stray_keys(document)
    written = convert(document, ConfigFile)
    paths = _Paths(source.path.parent, tree)
    return Config(
        path=source.path,
        fail_on=written.fail_on,
        fail_on_unchecked=written.fail_on_unchecked,
        min_confidence=written.min_confidence,
        baseline=absolute(paths.folder / written.baseline) if written.baseline else None,
        policies=tuple(paths.existing(path) for path in document.at("policies").elements),
        observed=tuple(absolute(paths.folder / path) for path in written.observed),
        rules=tuple(_rule_settings(written, document)),
        exclude=tuple(paths.pattern(pattern) for pattern in document.at("exclude").elements),
        roots=tuple(_root_settings(written, document, paths)),
        clusters=_cluster_settings(written, document, paths),
        no_imds_needed=written.no_imds_needed,
        closed_roots=tuple(_closed_roots(written, document, paths)),
        stand_ins={
            entry.at("source").known_text: paths.existing(entry.at("path"))
            for entry in document.at("stand_ins").elements
        },
        ignores=tuple(_ignores(written, document, paths)),
        assumptions=Assumptions(
            account=AccountDefaults(**asdict(written.account)),
            workloads=tuple(map(_workload, document.at("workloads").elements)),
        ),
    )


def _respelled(document: Value) -> Value:
    """A key that is also a flag may be spelled as the flag is."""
    entries = dict(document.entries)
    for flag, key in FLAG_SPELLINGS.items():
        if flag in entries and key in entries:
            raise InputError(entries[flag].span or "", f"`{flag}` and `{key}` are one setting", hint="keep one")
        if flag in entries:
            entries[key] = entries.pop(flag)
    return replace(document, data=entries)


def _refuse_stray_keys(document: Value) -> None:
    """In TOML, a key that is added at the end of a file lands in the last table."""
    for name, table in document.entries.items():
        for entry in table.elements or [table]:
            for key, value in entry.entries.items():
                if key in _PLAIN_KEYS and (name, key) not in _ALSO_IN_TABLES:
                    cause = f"`{key}` belongs at the top of the file"
                    raise InputError(value.key or "", cause, hint="move it above the first [table]")


class _Paths:
    """Reads the paths and patterns of one file, which are relative to its folder."""

    def __init__(self, folder: Path, tree: Tree) -> None:
        self.folder = folder
        self._tree = tree

    def existing(self, written: Value) -> Path:
        path = absolute(self.folder / written.known_text)
        if exists(path, self._tree):
            return path
        beside = self._tree.listing(path.parent)
        guess = nearest(path.name, [*beside.files, *beside.folders])
        cause = f"`{written.text}` does not exist"
        if guess:
            cause += f"; did you mean `{guess}`?"
        raise InputError(written.span or "", cause, hint="paths are relative to the folder of this file")

    def pattern(self, written: Value) -> PathPattern:
        if written.known_text.startswith(("/", "!")):
            cause = f"a pattern cannot start with `{written.known_text[0]}`"
            raise InputError(written.span or "", cause, hint="write a path relative to the folder of this file")
        return PathPattern(self.folder, written.known_text)

    def literal_or_pattern(self, written: Value) -> PathPattern:
        """A path that exists is no pattern, even if it is absolute or has a bracket in its name."""
        if has_wildcard(written.known_text) and not exists(absolute(self.folder / written.known_text), self._tree):
            return self.pattern(written)
        return PathPattern(self.existing(written), ".")

    def existing_or_pattern(self, written: Value) -> PathPattern:
        pattern = self.pattern(written)
        if not has_wildcard(pattern.text):
            self.existing(written)
        return pattern


def _root_settings(written: ConfigFile, document: Value, paths: _Paths) -> Iterator[RootSetting]:
    # An entry that only says where no IMDS is needed must not replace the environments that are guessed.
    entries = [
        (entry, place)
        for entry, place in zip(written.roots, document.at("roots").elements, strict=True)
        if not (entry.no_imds_needed and place.entries.keys() <= {"path", "environment", "no_imds_needed"})
    ]
    for entry, place in entries:
        if entry.environment is None and entry.workspace:
            raise InputError(place.at("workspace").key or "", "`workspace` needs `environment`", hint="add one")
        if entry.environment is None and {"var_files", "variables"}.isdisjoint(place.entries):
            raise InputError(place.span or "", "`var_files` is missing", hint="add it, or name an `environment`")
    for entry, place in entries:
        yield RootSetting(
            roots=paths.existing_or_pattern(place.at("path")),
            var_files=entry.var_files,
            environment=entry.environment,
            workspace=entry.workspace,
            variables={
                name: OtherThan(value.other_than) if isinstance(value, OtherThanEntry) else value
                for name, value in entry.variables.items()
            },
        )


def _rule_settings(written: ConfigFile, document: Value) -> Iterator[RuleSetting]:
    for rule, word in written.rules.items():
        severity = None if word == "on" or word == "off" else word
        yield RuleSetting(rule=rule, enabled=word != "off", severity=severity, span=document.at("rules", rule).key)


def _ignores(written: ConfigFile, document: Value, paths: _Paths) -> Iterator[Ignore]:
    for entry, place in zip(written.ignores, document.at("ignores").elements, strict=True):
        yield Ignore(
            rule=entry.rule,
            address=entry.address,
            reason=entry.reason,
            root=paths.pattern(place.at("root")) if entry.root else None,
            expires=entry.expires,
            span=place.at("rule").span,
        )


def _closed_roots(written: ConfigFile, document: Value, paths: _Paths) -> Iterator[ClosedRoot]:
    for entry, place in zip(written.roots, document.at("roots").elements, strict=True):
        if entry.no_imds_needed:
            roots = paths.existing_or_pattern(place.at("path"))
            yield ClosedRoot(roots=roots, environment=entry.environment, addresses=entry.no_imds_needed)


def _cluster_settings(written: ConfigFile, document: Value, paths: _Paths) -> tuple[ClusterSetting, ...]:
    found: dict[tuple[str, str | None], ClusterSetting] = {}
    for entry, place in zip(written.clusters, document.at("clusters").elements, strict=True):
        key = entry.name, entry.environment
        earlier = found.get(key) or ClusterSetting(name=entry.name, environment=entry.environment)
        found[key] = replace(
            earlier,
            paths=(*earlier.paths, *map(paths.literal_or_pattern, place.at("paths").elements)),
            no_imds_needed=(*earlier.no_imds_needed, *entry.no_imds_needed),
        )
    return tuple(found.values())


def _workload(entry: Value) -> Value:
    convert(entry, WorkloadEntry)
    return entry
