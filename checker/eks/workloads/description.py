"""Turns an `ImdsUse` into a `Workload`, with notes that say why it does or does not rely on IMDS."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from checker.common.words import listed
from checker.eks.symptoms import symptom_text
from checker.eks.workloads import charts
from checker.eks.workloads.catalogue import policy_names
from checker.eks.workloads.identity import account_name
from checker.eks.workloads.metadata_calls import TokenlessCall
from checker.eks.workloads.model import Workload
from checker.eks.workloads.reliance import ImdsUse
from checker.eks.workloads.schema import Need
from checker.eks.workloads.unusable import pod_identity_obstacle
from checker.graph import Note, Unknown, Value
from checker.graph.span import if_owned
from checker.kubernetes.manifests import UNLISTED, UNUSED_BASE
from checker.kubernetes.values import steps

_SKIP_ANNOTATION = "eks.amazonaws.com/skip-containers"
_MOST_NEAR_MISSES = 3
_NO_CREDENTIALS = symptom_text("no-credentials")


def to_workload(use: ImdsUse, *, introduced: bool | None) -> Workload:
    sighting, needs = use.sighting, use.decisive
    entry, origin = sighting.entry, sighting.origin
    usual = _NO_CREDENTIALS if any(need.id == "credentials" for need in needs) else ""
    symptoms = [*(need.symptom for need in needs), entry.symptom, usual] if needs else []
    unconfirmed = entry.evidence == "unconfirmed" or (bool(needs) and all(need.likely for need in needs))
    return Workload(
        root=origin.root,
        environment=origin.environment,
        address=origin.address,
        id=entry.name,
        title=entry.title or entry.name,
        form=sighting.form,
        version=sighting.version,
        cluster=origin.cluster,
        span=origin.span,
        scopes=origin.scopes,
        reliance=use.reliance,
        needs=tuple(map(use.dependency, needs)),
        notes=tuple(_notes(use)),
        symptom=next(filter(None, symptoms), ""),
        likely=unconfirmed or bool(sighting.doubt),
        uses_node_role=use.uses_node_role,
        introduced=introduced,
        role_origin=use.grant.origin if use.grant else None,
        namespace=sighting.pod.namespace.text,
        service_account=sighting.pod.service_account.text,
        pod=sighting.pod,
        resource=origin.resource,
        graph=origin.graph,
        manifest=origin.manifest,
        values=sighting.given.merged,
        values_prefix=sighting.given.prefix,
        layers=sighting.given.layers,
        policy_arn=next(iter(entry.policies), None),
        policy_names=policy_names(entry),
        actions=use.actions,
        pod_identity_obstacle=pod_identity_obstacle(sighting, use.identities.fargate(origin.cluster)) if needs else "",
        unusable_role=use.flaws[0].cause if use.flaws and use.role is not True else "",
        unbound_role=use.unbound_roles[0].note.text if usual and use.unbound_roles else "",
        must_be_replaced=use.pending_role is not None,
        granting=frozenset(use.policy for use in sighting.uses),
        tolerations_path=charts.pod_path(entry, "tolerations") if sighting.has_chart else "",
        host_network_path=entry.paths.host_network if sighting.has_chart else "",
    )


def _notes(use: ImdsUse) -> Iterator[Note]:
    sighting = use.sighting
    address, span = sighting.origin.address, sighting.origin.span
    subject = f"{address} runs {sighting.product}" if sighting.product else f"{address} runs"
    yield Note(f"{subject}{_predicate(use)}", span)
    if sighting.pod.host_network is True:
        yield from (note for note in sighting.notes if isinstance(note, TokenlessCall))
    if use.reliance != "none":
        yield from sighting.notes
        if source := use.pending_role:
            yield Note(f"{source.address} gives its service account a role, {_why_not_injected(use)}", source.span)
        elif any(need.id == "credentials" and need.sdk for need in use.decisive):
            misses = list(_near_misses(use))
            yield from misses or (role.note for role in use.unbound_roles[:1])
        if sighting.doubt not in ("", UNUSED_BASE):  # that one is already the reason for the verdict
            yield Note(f"{address} may differ from what the catalogue says: {sighting.doubt}", span)


def _why_not_injected(use: ImdsUse) -> str:
    manifest = use.sighting.origin.manifest
    if manifest and manifest.body.at("metadata", "annotations", _SKIP_ANNOTATION).is_given:
        return f"but {_SKIP_ANNOTATION} keeps it from the pod; remove that, and replace the pod"
    return "but only new pods get it: this one must be replaced, as with `kubectl rollout restart`"


def _predicate(use: ImdsUse) -> str:
    pod = use.sighting.pod
    if pod.stopped:
        return " with no replicas"
    if pod.host_network is True:
        return " on the host network, which reaches IMDS at any hop limit"
    if use.reliance == "undetermined":
        causes = (answer.reason for _, answer in use.missing if isinstance(answer, Unknown))
        return f", which may take its {_need_names(use, use.decisive)} from IMDS: {next(causes)}"
    if use.reliance != "none":
        return _why_it_relies(use)
    if not use.applicable:
        conditional = any(isinstance(need, Need) and need.when for need in use.sighting.entry.needs)
        return ", which takes nothing from IMDS" + (" as far as the checked files show" if conditional else "")
    if use.grant:
        return f" with a role from {use.grant.origin.address} ({use.grant.method}), and needs no IMDS"
    if use.role is True:
        return " with a role of its own (IRSA), and needs no IMDS"
    return f" with its {_need_names(use, [need for need, _ in use.applicable])} set, and needs no IMDS"


def _why_it_relies(use: ImdsUse) -> str:
    if use.pending_role:
        return " and started without a role, so it uses the node's"
    others = [need for need in use.decisive if need.id != "credentials" or not need.sdk]
    if not others and use.reliance == "relies":
        return " with a role that it cannot use" if use.flaws else " with no role of its own, so it uses the node's"
    absent = [name for need in others if (name := _setting(use, need))]
    if len(others) < len(use.decisive):
        absent.insert(0, "usable role" if use.flaws else "role of its own")
    needed = _need_names(use, use.decisive)
    if use.reliance == "degrades":
        return f", where {use.sighting.entry.title or 'it'} survives without IMDS but must guess its {needed}"
    role = "a role but " if use.role is True else ""
    opening = f" with {role}no {listed(absent, 'or')}, so it" if absent else " on the pod network, and"
    return f"{opening} asks IMDS for its {needed}"


def _setting(use: ImdsUse, need: Need) -> str:
    """The Helm value, flag or variable that would meet a need."""
    dependency = use.dependency(need)
    return next(iter(dependency.cure), "") if use.sighting.has_chart else dependency.flag or dependency.variable


def _need_names(use: ImdsUse, needs: Iterable[Need]) -> str:
    return listed(use.dependency(need).what for need in needs)


def lost_annotations(use: ImdsUse) -> Iterator[Note]:
    """Why a role annotation among a chart's values never reaches its service account."""
    sighting = use.sighting
    origin = sighting.origin
    if not sighting.declares_account and charts.annotated(sighting.entry, sighting.values) is True:
        switch = f"{charts.account_path(sighting.entry)}.create"
        yield Note(f"{origin.address} sets {switch} to false, so its role annotation is never applied", origin.span)
    for path, value in _role_annotations(sighting.given.merged, ()):
        if path != steps(wanted := charts.role_path(sighting.entry)):
            written = ".".join(step.replace(".", "\\.") for step in path)
            text = f"{origin.address} sets {written}, but {sighting.entry.title} takes its role from {wanted}"
            yield Note(text, if_owned(value.key) or origin.span)
    if sighting.given.merged.at(*steps(charts.role_path(sighting.entry))).text == "":
        yield Note(f"{origin.address} writes the role annotation, but its value is empty", origin.span)


def _near_misses(use: ImdsUse) -> Iterator[Note]:
    sighting = use.sighting
    origin, pod = sighting.origin, sighting.pod
    own = account_name(pod.namespace, pod.service_account)
    yield from lost_annotations(use)
    for grant, _ in use.grants:
        if grant.passed is False and pod.service_account.text:
            yield Note(f"{grant.origin.address} gives {own} no {charts.ROLE_ANNOTATION} annotation", grant.origin.span)
    identities = use.identities
    for grant in identities.candidates(origin, pod):
        if grant.passed is True and grant.is_for(pod, origin) and grant.reaches(pod, origin) is False:
            yield Note(f"{grant.origin.address} would give it a role, but {UNLISTED}", grant.origin.span)
    declared = identities.declared_by(origin) if sighting.form == "addon" else []
    similar = (
        each
        for each in identities.similar(origin.cluster, pod.service_account)
        if each.origin.identity != origin.identity
    )
    missed = (each for each in chain(declared, similar) if each.account.is_given and each.is_for(pod, origin) is False)
    for grant in islice(missed, _MOST_NEAR_MISSES):
        theirs = account_name(grant.namespace, grant.account)
        span = if_owned(grant.account.span) or grant.origin.span
        yield Note(f"{grant.origin.address} gives a role to {theirs}, but {sighting.entry.title} uses {own}", span)


def _role_annotations(values: Value, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Value]]:
    """Each role annotation in some values, even if `--set` split it at its unescaped dots."""
    for name, entry in values.entries.items():
        if name.endswith("com/role-arn") and entry.is_given:
            yield (*path, name), entry
        yield from _role_annotations(entry, (*path, name))
