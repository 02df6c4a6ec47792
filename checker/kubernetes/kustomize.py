"""Which objects a Kustomization patches. The patches themselves are not applied."""

from __future__ import annotations

import re

from checker.graph import Value
from checker.kubernetes.manifests import Manifest

_PATCH_LISTS = ("patches", "patchesJson6902", "patchesStrategicMerge")


def patches(kustomization: Manifest, target: Manifest) -> bool:
    """Whether a Kustomization, of Kustomize or of Flux, selects `target` or names it in an inline patch."""
    homes = (kustomization.body, kustomization.body.at("spec"))
    return any(_aims_at(patch, target) for home in homes for name in _PATCH_LISTS for patch in home.at(name).elements)


def _aims_at(patch: Value, target: Manifest) -> bool:
    if (selector := patch.at("target")).is_given:
        name = selector.at("name").text or ""
        is_pattern = not re.fullmatch(r"[\w.-]+", name)
        return selector.at("kind").text in (None, target.kind) and (is_pattern or name == target.name)
    words = (patch.text or patch.at("patch").text or "").split()
    return target.kind in words and target.name in words
