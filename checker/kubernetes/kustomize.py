"""Which objects a Kustomization patches."""

from __future__ import annotations

import re

from checker.graph import Value
from checker.kubernetes.manifests import Manifest

PATCH_LISTS = ("patches", "patchesJson6902", "patchesStrategicMerge")


def patches(kustomization: Manifest, target: Manifest) -> bool:
    """Whether a Kustomization, of Kustomize or of Flux, selects `target` or names it in an inline patch."""
    homes = (kustomization.body, kustomization.body.at("spec"))
    return any(_aims_at(patch, target) for home in homes for name in PATCH_LISTS for patch in home.at(name).elements)


def selects(selector: Value, target: Manifest) -> bool:
    name = selector.at("name").text or ""
    is_pattern = not re.fullmatch(r"[\w.-]+", name)
    return selector.at("kind").text in (None, target.kind) and (is_pattern or name == target.name)


def _aims_at(patch: Value, target: Manifest) -> bool:
    if (selector := patch.at("target")).is_given:
        return selects(selector, target)
    words = (patch.text or patch.at("patch").text or "").split()
    return target.kind in words and target.name in words
