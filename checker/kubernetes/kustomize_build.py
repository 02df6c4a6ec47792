"""The objects of a kustomization during its build, indexed so that a patch is tested only against likely targets."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

from msgspec.structs import replace

from checker.graph import Value
from checker.kubernetes.kustomize_patches import selects
from checker.kubernetes.manifests import Manifest


class Build:
    """Each object has a slot, which it keeps when it is changed."""

    def __init__(self, manifests: Iterable[Manifest] = ()) -> None:
        self.objects: dict[int, Manifest] = {}
        self.charts: dict[int, Manifest] = {}
        """The entries of `helmCharts`. They are not rendered here, so no selector finds their objects."""
        self.patched_charts: set[int] = set()
        """The slots of the charts whose output a patch may change."""
        self.steps = 0
        """Counts each time that an object is stored or tested against a selector."""
        self._slots = count()
        self._index: dict[tuple[str, str], dict[int, None]] = defaultdict(dict)
        for manifest in dict.fromkeys(manifests):
            self.add(manifest)

    @property
    def manifests(self) -> list[Manifest]:
        return [*self.objects.values(), *self.charts.values()]

    def add(self, manifest: Manifest) -> None:
        if manifest.release:
            self.charts[next(self._slots)] = manifest
            self.steps += 1
        else:
            self.store(next(self._slots), manifest)

    def store(self, slot: int, manifest: Manifest) -> None:
        """Old keys stay in the index, since each candidate is checked against the selector anyway."""
        earlier = self.objects.get(slot)
        if earlier and manifest.name != earlier.name and manifest.names == earlier.names:
            manifest = replace(manifest, names=(*earlier.all_names, manifest.name))
        self.objects[slot] = manifest
        self.steps += 1
        labels = manifest.body.at("metadata", "labels").entries
        keys = [("kind", manifest.kind), *(("name", name) for name in manifest.all_names)]
        for key in (*keys, *(("label", f"{name}={value.text}") for name, value in labels.items())):
            self._index[key][slot] = None

    def of_kind(self, *kinds: str) -> list[tuple[int, Manifest]]:
        return self._present(slot for kind in kinds for slot in self._index.get(("kind", kind), ()))

    def selected(self, selector: Value) -> list[tuple[int, Manifest]]:
        # A dot is a wildcard, unless some object has exactly that name.
        keys = (key for key in _required_keys(selector) if key in self._index or "." not in key[1])
        slots = min((self._index.get(key, {}) for key in keys), key=len, default=self.objects)
        return [(slot, manifest) for slot, manifest in self._present(slots) if selects(selector, manifest)]

    def _present(self, slots: Iterable[int]) -> list[tuple[int, Manifest]]:
        found = [(slot, self.objects[slot]) for slot in slots if slot in self.objects]
        self.steps += len(found)
        return found


def _required_keys(selector: Value) -> Iterator[tuple[str, str]]:
    """The index keys that every selected object has. A pattern gives none."""
    for field in ("kind", "name"):
        if re.fullmatch(r"[\w.-]+", text := selector.at(field).text or ""):
            yield field, text
    for requirement in (selector.at("labelSelector").text or "").split(","):
        if equality := re.fullmatch(r"\s*([\w./-]+)\s*==?\s*([\w./-]+)\s*", requirement):
            yield "label", f"{equality[1]}={equality[2]}"
