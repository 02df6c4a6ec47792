"""Karpenter objects that say v1, and are still written as in v1beta1. The facts are from its v1 definitions."""

from __future__ import annotations

from collections.abc import Iterator

from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import is_introduced
from checker.eks.verdicts import Assessment, Verdict
from checker.kubernetes.manifests import Manifest

_REFERENCE = "spec.template.spec.nodeClassRef"
_REFUSED_VALUES = (
    ("spec.amiFamily", "Ubuntu", ""),
    ("spec.disruption.consolidationPolicy", "WhenUnderutilized", "WhenEmptyOrUnderutilized"),
)
"""A field, its old value, and the value that means the same now."""
_NEWLY_REQUIRED = (
    ("spec.disruption.consolidateAfter", "spec.disruption", "0s"),
    (f"{_REFERENCE}.group", f"{_REFERENCE}.apiVersion", ""),
)
"""A field, the field that shows that it was forgotten, and the value that keeps the old behaviour."""
_MOVED = {"spec.disruption.expireAfter": "spec.template.spec", "spec.template.spec.kubelet": "the EC2NodeClass"}
_ADVICE = {
    "spec.amiFamily": "use Custom or AL2, with amiSelectorTerms for the Ubuntu image",
    f"{_REFERENCE}.group": "write group: karpenter.k8s.aws in place of apiVersion",
}


@node_check("version_incompatible", "Their class or a pool says v1, and is written as in v1beta1.")
def karpenter_fields(verdict: Verdict, assessment: Assessment) -> Iterator[Fault]:
    node = verdict.node
    for manifest in (node.manifest, *(pool.manifest for pool in node.pools)) if node.traits.has_pools else ():
        if manifest and manifest.version == "v1" and not manifest.is_unlisted:
            yield from _old_fields(manifest)


def _old_fields(manifest: Manifest) -> Iterator[Fault]:
    body, name = manifest.body, f"{manifest.kind}/{manifest.name}"
    for field, old, new in _REFUSED_VALUES:
        if body.at(*field.split(".")).text == old:
            yield _fault(manifest, field, f"Karpenter's v1 API refuses {name}: it no longer has {old}", value=new)
    for field, sign, value in _NEWLY_REQUIRED:
        # An unknown line of a template may hold the field, whatever its own indentation.
        if body.at(*sign.split(".")).is_given and body.at(*field.split(".")).is_unset and not body.is_unknown:
            yield _fault(manifest, field, f"Karpenter's v1 API refuses {name}: it lacks {field}", value=value, at=sign)
    for field, home in _MOVED.items():
        if body.at(*field.split(".")).is_surely_given:
            yield _fault(manifest, field, f"Karpenter's v1 API refuses or drops {field} of {name}", moved_to=home)


def _fault(manifest: Manifest, field: str, summary: str, *, value: str = "", at: str = "", moved_to: str = "") -> Fault:
    path, written = tuple(field.split(".")), manifest.body.at(*(at or field).split("."))
    edit = f"set {path[-1]} to {value}"
    return Fault(
        name=f"{manifest.name} {field}",
        # Whether an unknown field is refused depends on the client that applies it.
        severity="warning" if moved_to else "error",
        summary=summary,
        span=(written.key if written.entries else None) or manifest.place(written),
        caption=f"move it to {moved_to}" if moved_to else _ADVICE.get(field, edit),
        cause=(field,),
        symptoms=(symptom_text("old-fields"),),
        likely=bool(manifest.doubt),
        introduced=is_introduced(None, manifest.resource),
        cure=Cure(title=edit, manifest=manifest, path=path, value=value) if value else None,
    )
