"""Whether a condition of the catalogue holds for one workload."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from checker.eks.workloads.catalogue import needs_of
from checker.eks.workloads.discovery import Sighting
from checker.eks.workloads.objects import Objects
from checker.eks.workloads.pod_files import ConfigStore, PodFiles
from checker.eks.workloads.schema import ConfigPart, WorkloadCondition
from checker.graph import UNSET, Unknown, Value, unknown, wrap
from checker.graph.logic import Answer, all_of, any_of, negated
from checker.graph.merge import is_map
from checker.graph.paths import select
from checker.kubernetes.config_formats import read_config
from checker.kubernetes.manifests import UNLISTED, counts_for
from checker.kubernetes.values import gives, steps

_Settings = Iterator[Value | Unknown]
"""The settings that were found, and an `Unknown` for each place that may hold more."""


class Conditions:
    def __init__(self, sighting: Sighting, objects: Objects) -> None:
        self._sighting = sighting
        self._objects = objects
        self._files = PodFiles(sighting, objects)

    def hold(self, condition: WorkloadCondition | None, *, default: bool) -> Answer:
        if condition is None:
            return default
        answer = any_of(self._answers(condition))
        if condition.in_sight:
            answer = answer is True
        return negated(answer) if condition.negate else answer

    def _answers(self, condition: WorkloadCondition) -> Iterator[Answer]:
        sighting = self._sighting
        for path in condition.values:
            yield _one_fits(select(sighting.values, steps(path)), condition)
        for flag in condition.flags:
            yield _one_fits(select(sighting.pod.flags, (flag,)), condition)
        for name in condition.env:
            yield _one_fits(self._variable(name), condition)
        for name in condition.env_files:
            yield any_of(path if isinstance(path, Unknown) else self._has_file(path) for path in self._variable(name))
        for path in condition.settings:
            yield any_of(_one_fits(select(tree, steps(path)), condition) for tree in self._configuration)
        if condition.secret:
            yield self._files.contents(ConfigStore("Secret", Value(condition.secret))) is not None
        for path in condition.secret_names:
            yield any_of(map(self._has_keys, select(sighting.values, steps(path))))
        if condition.config:
            stores = (ConfigStore("ConfigMap", name) for name in sighting.pod.config_maps)
            texts = (text for store in stores for text in self._read(store, "*"))
            yield _one_fits(texts, WorkloadCondition(equals=condition.config))
        for kind in condition.kinds:
            yield from self._in_objects(kind, condition)
        for type_name in condition.resources:
            yield self._has_resource(type_name)
        for part in condition.any:
            yield self.hold(part, default=False)
        if condition.all:
            yield all_of(self.hold(part, default=True) for part in condition.all)

    def _variable(self, name: str) -> _Settings:
        pod, cluster = self._sighting.pod, self._sighting.origin.cluster
        # Some charts always render an optional reference to a Secret, so only the Secret itself is evidence.
        customary = [need.unless.secret for need in needs_of(self._sighting.entry) if need.unless]
        for found in select(pod.env, (name,)):
            if isinstance(found, Unknown):
                yield found
                continue
            secret = found.at("secretKeyRef")
            if cluster and cluster.auto_mode and found.at("fieldRef", "fieldPath").text == "spec.nodeName":
                yield unknown("only Auto Mode names its nodes by their instance ids")
            elif not (secret.at("optional").boolean and secret.at("name").text in customary):
                yield self._files.resolved(found)
        for source in pod.env_from:
            kind, field = ("Secret", "secretRef") if source.at("secretRef").is_given else ("ConfigMap", "configMapRef")
            yield from self._read(ConfigStore(kind, source.at(field, "name")), name)

    def _has_file(self, path: Value) -> bool:
        return path.is_given and not (path.text and self._files.is_missing(path.text))

    def _has_keys(self, secret_name: Value | Unknown) -> Answer:
        if isinstance(secret_name, Unknown):
            return secret_name
        return secret_name.is_given and self._files.contents(ConfigStore("Secret", secret_name)) != []

    def _read(self, store: ConfigStore, key: str) -> _Settings:
        contents = self._files.contents(store)
        if contents is None:
            yield store.not_found
        else:
            yield from (found for data in contents for found in select(data, (key,)))

    @cached_property
    def _configuration(self) -> list[Value]:
        """Each document of the workload's own configuration. A document that was not found is unknown."""
        config = self._sighting.entry.config
        if config is None:
            return []
        trees = [tree for part in config.values for tree in self._in_values(part)]
        trees += [self._tree(found) for name in config.env for found in self._variable(name)]
        stores = self._files.mounted()
        for kind, paths in (("ConfigMap", config.config_maps), ("Secret", config.secrets)):
            names = (found for path in paths for found in select(self._sighting.values, steps(path)))
            stores += [ConfigStore(kind, name) for name in names if isinstance(name, Value) and name.is_given]
        missing = []
        for store in stores:
            if (contents := self._files.contents(store)) is None:
                missing.append(store)
            trees += [tree for data in contents or () for tree in self._in_store(data)]
        # Most Secrets hold certificates or keys, so a missing one matters only if no configuration was found.
        if any(tree.entries for tree in trees):
            missing = [store for store in missing if store.kind == "ConfigMap"]
        return trees + [Value(store.not_found) for store in missing]

    def _in_values(self, written: str | ConfigPart) -> Iterator[Value]:
        part = ConfigPart(written) if isinstance(written, str) else written
        if self.hold(part.when, default=True) is not False:
            for found in select(self._sighting.values, steps(part.path)):
                content = Value(found) if isinstance(found, Unknown) else found
                if content.is_given:
                    tree = self._tree(wrap({part.under: content}) if part.under else content)
                    yield wrap({part.only: tree}) if part.only and tree.is_unknown else tree

    def _in_store(self, data: Value) -> Iterator[Value]:
        if data.is_unknown:
            yield Value(data.data)
        for name, content in data.entries.items():
            tree = self._tree(content)
            # Skip files that do not parse, such as scripts and certificates.
            if not tree.is_unknown or tree is content or name.endswith((".yaml", ".yml")):
                yield tree

    def _tree(self, content: Value | Unknown) -> Value:
        config = self._sighting.entry.config
        if isinstance(content, Unknown):
            return Value(content)
        return read_config(config.format, content) if config and content.is_given else UNSET

    def _in_objects(self, kind: str, condition: WorkloadCondition) -> Iterator[Answer]:
        placed, cluster = self._objects.of_kind(kind), self._sighting.origin.cluster
        for manifest in placed.within(cluster):
            is_sure = counts_for(manifest, self._sighting.origin.manifest)
            doubt = Unknown(f"it depends on {kind}/{manifest.name}, but {UNLISTED}")
            yield all_of((_one_fits(select(manifest.body, steps(condition.field)), condition), is_sure or doubt))
        for manifest in placed.around(cluster):
            if self._sighting.origin.is_apart_from(self._objects.origin_of(manifest), self._objects.clusters):
                continue
            elsewhere = Unknown(f"nothing says which cluster {kind}/{manifest.name} belongs to")
            yield _one_fits(select(manifest.body, steps(condition.field)), condition) and elsewhere

    def _has_resource(self, type_name: str) -> bool:
        origin, clusters = self._sighting.origin, self._objects.clusters
        return any(
            graph is origin.graph or (origin.cluster and clusters.of_resource(graph, resource) is origin.cluster)
            for graph, resource, _ in self._objects.resources(type_name)
        )


def _one_fits(found: Iterable[Value | Unknown], condition: WorkloadCondition) -> Answer:
    return any_of(value if isinstance(value, Unknown) else _fits(value, condition) for value in found)


def _fits(value: Value, condition: WorkloadCondition) -> Answer:
    if condition.lacking or condition.having:
        lacks = (negated(gives(value, *steps(path))) for path in condition.lacking)
        has = (
            _one_fits(select(value, steps(path)), WorkloadCondition(equals=patterns))
            for path, patterns in condition.having.items()
        )
        return all_of((*lacks, *has))
    if not condition.equals:
        return value.is_given and value.boolean is not False
    text = " ".join(value.known_text.split())
    if any(fnmatchcase(text, pattern) for pattern in condition.equals):
        return True
    return value.data if isinstance(value.data, Unknown) and not is_map(value) else False
