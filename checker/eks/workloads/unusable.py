"""Finds why a workload cannot use a role that it is given."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from checker.common.patterns import regex
from checker.common.versions import Version, newest_allowed
from checker.common.words import listed
from checker.eks.symptoms import symptom_text
from checker.eks.workloads import charts
from checker.eks.workloads.discovery import Sighting
from checker.eks.workloads.identity import Grant, Identities
from checker.eks.workloads.placement import on_fargate
from checker.eks.workloads.schema import PodIdentitySupport
from checker.eks.workloads.trust import POD_SERVICE, admits_pod_identity, irsa_refusal
from checker.graph import UNSET, Span, Value
from checker.kubernetes.pods import template_of
from checker.kubernetes.values import steps

_RELEASE_TAG = regex(r"v?\d{1,6}\.\d{1,6}(?:\.\d{1,6})?(?!\w)")


class GrantFlaw(Struct, frozen=True, kw_only=True):
    """Why a grant gives a workload no credentials."""

    grant: Grant
    cause: str
    span: Span | None = None
    """Where the cause is written."""
    symptom: str
    fails_apply: bool = False
    """EKS refuses the grant, so the apply fails even if the workload has another role."""
    may_work: bool = False
    likely: bool = False


def flaw_of(grant: Grant, sighting: Sighting, identities: Identities) -> GrantFlaw | None:
    """For a grant that is sure to reach the workload's service account."""
    if grant.method == "IRSA":
        return _irsa_flaw(grant, sighting, identities)
    if flaw := _association_flaw(grant, identities):
        return flaw
    if cause := pod_identity_obstacle(sighting, () if grant.observed else identities.fargate(sighting.origin.cluster)):
        return GrantFlaw(
            grant=grant,
            cause=cause,
            span=sighting.origin.span,
            symptom=symptom_text("no-agent-credentials"),
            likely=not (grant.origin.cluster and sighting.origin.cluster),
        )
    return None


def foreign_account(sighting: Sighting, identities: Identities) -> GrantFlaw | None:
    """An add-on's own association for a service account that the add-on lacks."""
    support = sighting.entry.pod_identity
    if sighting.form != "addon" or not (support and support.addon_accounts):
        return None
    accounts = (*support.addon_accounts, sighting.pod.service_account.text)
    for grant in identities.declared_by(sighting.origin):
        if grant.account.text and grant.account.text not in accounts and not grant.account.sensitive:
            own = listed(support.addon_accounts)
            return GrantFlaw(
                grant=grant,
                cause=f"the association is for the service account {grant.account.text}, but the add-on has {own}",
                span=grant.account.own_span or grant.origin.span,
                symptom=symptom_text("association-refused"),
                fails_apply=True,
            )
    return None


def _association_flaw(grant: Grant, identities: Identities) -> GrantFlaw | None:
    if (trust := identities.trust(grant)) is None:
        return None
    is_trusted = admits_pod_identity(trust.statements, "sts:AssumeRole")
    if is_trusted and admits_pod_identity(trust.statements, "sts:TagSession"):
        return None
    may_work = is_trusted and not grant.tags_sessions
    lack = f"does not allow sts:TagSession to {POD_SERVICE}" if is_trusted else f"does not trust {POD_SERVICE}"
    return GrantFlaw(
        grant=grant,
        cause=f"{trust.role.address} {lack}, which Pod Identity needs",
        span=trust.span,
        symptom=symptom_text("invalid-trust"),
        fails_apply=not may_work,
        may_work=may_work,
        likely=may_work or trust.likely,
    )


def _irsa_flaw(grant: Grant, sighting: Sighting, identities: Identities) -> GrantFlaw | None:
    if (trust := identities.trust(grant)) is None:
        return None
    namespace, account = _subject(grant, sighting)
    if not (refusal := irsa_refusal(trust.statements, namespace, account)):
        return None
    return GrantFlaw(
        grant=grant,
        cause=f"{trust.role.address} {refusal}",
        span=trust.span,
        symptom=symptom_text("web-identity-denied"),
        likely=trust.likely,
    )


def _subject(grant: Grant, sighting: Sighting) -> tuple[Value, Value]:
    """The pod's namespace and service account. Each is unset where it is not sure, or must not be shown."""
    namespace, account = sighting.pod.namespace, sighting.pod.service_account
    if sighting.has_chart and not grant.account.is_given:
        # The catalogue's names hold only if no unknown value can override them.
        entry, values = sighting.entry, sighting.values
        name = values.at(*steps(charts.account_path(entry)), "name")
        may_differ = name.is_unknown or values.at("fullnameOverride").is_unknown or entry.service_account_varies
        if may_differ and not (name.text or name.parts):
            account = UNSET
        if entry.paths.namespace and values.at(*steps(entry.paths.namespace)).is_unknown:
            namespace = UNSET
    return UNSET if namespace.sensitive else namespace, UNSET if account.sensitive else account


def pod_identity_obstacle(sighting: Sighting, fargate: Sequence[tuple[str, Value]]) -> str:
    """A clause that says why it cannot use Pod Identity with any role. Empty unless that is certain."""
    is_on_fargate, profile = on_fargate(sighting.pod, fargate)
    if is_on_fargate is True:
        return f"{profile}, where Pod Identity does not work; use IRSA"
    if sighting.pod.node_selector.at("kubernetes.io/os").text == "windows":
        return "it runs on Windows, where Pod Identity does not work; use IRSA"
    support = sighting.entry.pod_identity
    if support and support.never:
        return "its AWS SDK is too old for Pod Identity in every release; use IRSA"
    if support and (age := _why_too_old(sighting, support)):
        return f"{age}; upgrade it, or use IRSA"
    return ""


def _why_too_old(sighting: Sighting, support: PodIdentitySupport) -> str:
    if support.init_container:
        return _why_image_too_old(_init_container_tag(sighting, support.init_container), support)
    if not sighting.has_chart:
        return _why_image_too_old(sighting.version, support)
    if support.image_tag:
        *parent, tag = steps(support.image_tag)
        if sighting.values.at(*parent, "digest").is_given:
            return ""
        if (written := sighting.values.at(*parent, tag)).is_given:
            return "" if written.sensitive else _why_image_too_old(written.text or "", support)
    kind, least = ("add-on", support.addon) if sighting.form == "addon" else ("chart", support.chart)
    if not least or newest_allowed(sighting.version) >= Version.parse(least):
        return ""
    image = f" or image {support.image[-1]}" if support.image and kind == "chart" else ""
    return f"its {kind} {sighting.version} is too old for Pod Identity, which needs {kind} {least}{image}"


def _init_container_tag(sighting: Sighting, image_name: str) -> str:
    """A chart takes `initContainers` in the same form as a pod spec."""
    manifest = sighting.origin.manifest
    spec = template_of(manifest.body).at("spec") if manifest and not sighting.has_chart else sighting.values
    images = (container.at("image") for container in spec.at("initContainers").elements)
    named = (image.known_text.rpartition("/")[2].partition(":") for image in images if not image.sensitive)
    return next((tag for name, _, tag in named if name == image_name), "")


def _why_image_too_old(tag: str, support: PodIdentitySupport) -> str:
    if not (support.image and (release := _RELEASE_TAG.match(tag))):
        return ""
    version, firsts = newest_allowed(release[0]), [Version.parse(first) for first in support.image]
    least = next((first for first in firsts if first[:2] == version[:2]), firsts[-1])
    what = support.init_container or "image"
    return f"its {what} {release[0]} is too old for Pod Identity, which needs {least}" if version < least else ""
