"""Looks up the ConfigMaps and Secrets that a workload reads."""

from __future__ import annotations

from binascii import a2b_base64
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.workloads.discovery import Sighting
from checker.eks.workloads.objects import Objects
from checker.graph import UNSET, Graph, Unknown, Value
from checker.kubernetes.manifests import Manifest, counts_for
from checker.kubernetes.pods import TEMPLATE_PATHS, mounted_at, template_of

_REFERENCES = {"secretKeyRef": "Secret", "configMapKeyRef": "ConfigMap"}


class ConfigStore(Struct, frozen=True):
    """A ConfigMap or a Secret that a pod names."""

    kind: str
    name: Value

    @property
    def not_found(self) -> Unknown:
        name = self.name.text or "of unknown name"
        return Unknown(f"it reads the {self.kind} {name}, which is not in the checked files")


class PodFiles:
    def __init__(self, sighting: Sighting, objects: Objects) -> None:
        self._sighting = sighting
        self._objects = objects

    def contents(self, store: ConfigStore) -> list[Value] | None:
        """The maps that hold a store's data, or None if the store is not in the checked files."""
        found = self._manifests(store)
        return [data for manifest in found for data in _data(manifest)] if found else None

    def graph_of(self, store: ConfigStore) -> Graph | None:
        """The root that the references in its data point into."""
        return next((manifest.graph for manifest in self._manifests(store)), None)

    def _manifests(self, store: ConfigStore) -> list[Manifest]:
        origin, clusters = self._sighting.origin, self._objects.clusters
        return [
            manifest
            for manifest in self._objects.named(store.kind, store.name, self._sighting.pod.namespace, origin.cluster)
            if not origin.is_apart_from(self._objects.origin_of(manifest), clusters)
            and counts_for(manifest, origin.manifest)
        ]

    def mounted(self) -> list[ConfigStore]:
        stores = [ConfigStore("ConfigMap", name) for name in self._sighting.pod.config_maps]
        names = (volume.at("secret", "secretName") for volume in self._spec.at("volumes").elements)
        return stores + [ConfigStore("Secret", name) for name in names if name.is_given]

    def resolved(self, variable: Value) -> Value:
        """An environment variable's value, also where it refers to a key of a store."""
        for field, kind in _REFERENCES.items():
            if (reference := variable.at(field)).entries:
                store, key = ConfigStore(kind, reference.at("name")), reference.at("key").known_text
                contents = self.contents(store)
                found = [data.at(key) for data in contents or () if not data.at(key).is_unset]
                if found:
                    return found[0]
                # The pod does not start without a key that it requires, so something else must add it.
                is_absent = contents is not None and reference.at("optional").boolean
                return UNSET if is_absent else Value(replace(store.not_found, present=True))
        return variable

    def is_missing(self, path: str) -> bool:
        """Whether a file is sure to be absent or empty, because the store that is mounted there has no such key."""
        for container in self._spec.at("containers").elements:
            if file := mounted_at(self._spec, container, path):
                contents = self.contents(ConfigStore(file.kind, file.name))
                return contents is not None and not any(data.at(file.key).is_given for data in contents)
        return False

    @property
    def _spec(self) -> Value:
        manifest = self._sighting.origin.manifest
        return template_of(manifest.body).at("spec") if manifest and manifest.kind in TEMPLATE_PATHS else UNSET


def _data(manifest: Manifest) -> Iterator[Value]:
    data = manifest.body.at("data")
    # Terraform's own Secret resource takes plain text.
    is_typed = manifest.resource is not None and manifest.resource.type.startswith("kubernetes_secret")
    if manifest.kind == "Secret" and not is_typed and data.entries and not data.is_unknown:
        data = replace(data, data={name: _decoded(value) for name, value in data.entries.items()})
    for part in (data, manifest.body.at("stringData"), manifest.body.at("binaryData"), manifest.body.at("dataWo")):
        if part.is_given:
            yield part


def _decoded(value: Value) -> Value:
    if value.encodes is not None:
        return value.encodes
    if not value.text:
        return value
    try:
        return Value(a2b_base64(value.text, strict_mode=True).decode(), value.span, sensitive=True)
    except ValueError:
        return Value(Unknown("its Secret is encrypted, or holds no text", present=True), value.span)
