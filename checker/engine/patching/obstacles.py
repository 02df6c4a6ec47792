"""What keeps a node source from being closed. `fix --strategy close` refuses because of it, and `nodes` lists it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from checker.common.words import count, listed
from checker.eks.model import Cluster, NodeSource
from checker.eks.reasons import service_notes
from checker.eks.service_uses import unmatched_uses
from checker.eks.startups import boot_faults
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import Workload
from checker.engine.analysis import Analysis
from checker.engine.reporting.filtering import filtered
from checker.fixes.workloads.choice import has_cure, speaks_imdsv1
from checker.fixes.workloads.permissions import needs_role, why_no_role
from checker.fleet import Obstacle, ObstacleKind
from checker.graph import Span, Unchecked
from checker.result import Location
from checker.topology.clusters.unjudged import Separations, clusters_of_gap

_IDENTITY = "run `hopcheck fix --strategy identity`"
_ACCEPT_GAP = 'make it readable, or accept it under [[ignores]] with rule = "unchecked"'
_MATCH_ROLE = (
    "pass a plan, or a snapshot of this cluster, which names the role; "
    "if no pod needs that role, list the nodes in no_imds_needed"
)
_NEEDS_NONE = (
    "find the caller and give it a role; if it is not a pod, or has a role by now, list the nodes in no_imds_needed"
)


class Obstacles:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._separations = Separations(analysis.assessment, analysis.clusters)
        self.gaps: dict[Cluster | None, list[Unchecked]] = defaultdict(list)
        """The unchecked entries, under each cluster that they may be in. None holds those with no likely cluster."""
        self._gaps = filtered(analysis).unchecked
        for gap in self._gaps:
            clusters: Sequence[Cluster | None] = clusters_of_gap(gap, analysis.clusters)
            for cluster in clusters or [None]:
                self.gaps[cluster].append(gap)

    def of(self, verdict: Verdict) -> list[Obstacle]:
        """Empty for nodes that are closed already."""
        if verdict.node.imds.pods_reach is False:
            return []
        found = (
            *_in_workloads(verdict),
            *_in_service_uses(verdict, self._analysis.assessment),
            *_in_tokenless_calls(verdict, self._analysis.assessment),
            *_in_settings(verdict.node),
            *self._unchecked(verdict),
        )
        return list(dict.fromkeys(found))

    def _unchecked(self, verdict: Verdict) -> Iterator[Obstacle]:
        node = verdict.node
        near = self.gaps.get(node.cluster, []) if node.cluster else self._gaps
        for gap in (*near, *self._separations.from_nodes(verdict)):
            if gap.may_hold_workloads:
                is_at_home = gap.address and gap.root == (node.cluster or node).root
                name = gap.address if is_at_home else " in ".join(filter(None, (gap.address, gap.root)))
                yield _obstacle("unchecked", f"{name} is unchecked", f"{name} is unchecked: {gap.reason}", _ACCEPT_GAP)
        if problems := self._analysis.problems:
            summary = f"{count(len(problems), 'input')} could not be read"
            yield _obstacle("unchecked", summary, f"{summary}, and may hold workloads", "fix the errors first")


def _obstacle(kind: ObstacleKind, summary: str, message: str, advice: str, span: Span | None = None) -> Obstacle:
    return Obstacle(kind=kind, summary=summary, message=message, advice=advice, location=Location.of(span))


def _in_workloads(verdict: Verdict) -> Iterator[Obstacle]:
    for workload in verdict.relying:
        if workload.must_be_replaced:
            message = f"{workload.address} started before its service account had a role, and still uses the node's"
            advice = "replace the pod, and take the kubectl dump again"
            yield _obstacle("running-pod", f"{workload.title} needs a restart", message, advice, workload.span)
        else:
            message = workload.notes[0].text
            yield _obstacle("workload", f"{workload.title} relies on IMDS", message, _cure(workload), workload.span)
    for presence in verdict.doubtful:
        workload = presence.workload
        message, advice = workload.notes[0].text, "add the file or value that is missing, or a plan, or a kubectl dump"
        if workload.reliance == "relies":
            message = f"{message}, and may run here: {presence.reason}"
            advice = f"show where it runs, or {_cure(workload)}"
        yield _obstacle("undetermined", f"{workload.title} may rely on IMDS", message, advice, workload.span)


def _cure(workload: Workload) -> str:
    if not has_cure(workload):
        return f"change it, or move it to the host network; `hopcheck explain {workload.address}` has the details"
    if needs_role(workload) and (refusal := why_no_role(workload)):
        return f"give it a usable role by hand, since {refusal}"
    if needs_role(workload) and workload.unbound_role:
        return f"bind the role that it has ({workload.unbound_role}), or {_IDENTITY} for a new one"
    return _IDENTITY


def _in_service_uses(verdict: Verdict, assessment: Assessment) -> Iterator[Obstacle]:
    if not verdict.needs_no_imds:
        for use, note in zip(verdict.service_uses, service_notes(verdict), strict=True):
            yield _obstacle("node-role-used", f"the node role called {use.service}", note.text, _NEEDS_NONE)
        for use in unmatched_uses(verdict.node, assessment.survey):
            message = f"{use.role} called {use.service} on {use.last_used}, and may be the role of these nodes"
            yield _obstacle("node-role-used", f"the node role may have called {use.service}", message, _MATCH_ROLE)


def _in_tokenless_calls(verdict: Verdict, assessment: Assessment) -> Iterator[Obstacle]:
    imds = verdict.node.imds
    if imds.tokens.value == "required":
        return
    strict = replace(verdict.node, imds=replace(imds, tokens=replace(imds.tokens, value="required")))
    message = "asks IMDS without a token, and closed nodes require one"
    for fault in boot_faults(strict, assessment):
        if fault.kind == "no-token":
            summary = "the user data speaks IMDSv1"
            yield _obstacle("imdsv1-call", summary, f"the user data {message}", fault.caption, fault.span)
    for workload in _on_host_network_without_token(verdict):
        summary = f"{workload.title} speaks IMDSv1"
        yield _obstacle("imdsv1-call", summary, f"{workload.address} {message}", "get a token first", workload.span)


def _on_host_network_without_token(verdict: Verdict) -> Sequence[Workload]:
    """The host network escapes the hop limit, but not the need for a token."""
    running = (presence.workload for presence in verdict.presences if presence.runs is not False)
    return [workload for workload in running if workload.pod.host_network is True and speaks_imdsv1(workload)]


def _in_settings(node: NodeSource) -> Iterator[Obstacle]:
    imds = node.imds
    unknown = [setting for setting in (imds.hop_limit, imds.tokens, imds.endpoint) if setting.value is None]
    if unknown and imds.pods_reach is None:
        advice = "pass the value that is missing, a plan, or a snapshot with --observed"
        yield _obstacle("settings", "the IMDS settings are unknown", unknown[0].reason, advice, unknown[0].span)
    # eksctl refuses a group that has both disablePodIMDS and any of these.
    policies = node.iam.at("withAddonPolicies")
    if names := [name for name, value in policies.entries.items() if value.boolean]:
        message = f"withAddonPolicies turns on {listed(names)}, and eksctl refuses that beside disablePodIMDS"
        advice = "give those add-ons roles of their own, and remove withAddonPolicies"
        yield _obstacle("settings", "withAddonPolicies is set", message, advice, policies.span)
