"""What a workload's new role needs, gathered over every node role that its pods use today."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from checker.eks.checks import faults_of
from checker.eks.model import NodeSource
from checker.eks.verdicts import Assessment
from checker.eks.workloads import NodeRole, RolePolicy, Survey, Workload
from checker.eks.workloads.rights import admitting_resources, may_serve, rights_of

RoleUser = tuple[NodeSource, Workload]
"""A workload, and a node source whose role it uses."""


class WantedRights(Struct, frozen=True, kw_only=True):
    roles: list[NodeRole]
    carried: list[RolePolicy]
    """The policies of those roles that it takes whole."""
    excerpts: dict[str, list[str]]
    """By the name of a policy, the actions that it takes from it."""
    arns: list[str]
    """Of the catalogue's policies that it gets."""
    is_enough: bool
    """Whether these rights may be enough for its work."""

    @property
    def outline(self) -> object:
        """Equal for roles that would be written alike."""
        declared = (role.values for each in self.roles for _, role in each.declarations)
        limits = {(each.at("path").known_text, each.at("permissions_boundary").known_text) for each in declared}
        return self.arns, [policy.name for policy in self.carried], self.excerpts, limits


def needs_role(workload: Workload) -> bool:
    return any(lack.id == "credentials" for lack in workload.needs)


def why_no_role(workload: Workload) -> str:
    """Why a new association would not help the workload. Empty if it would."""
    if workload.must_be_replaced:
        return f"{workload.title} has a role already, but {workload.address} started without it and must be replaced"
    if workload.unusable_role:
        return f"{workload.title} has a role already, which must be repaired: {workload.unusable_role}"
    if workload.pod_identity_obstacle:
        return f"{workload.title} cannot use Pod Identity: {workload.pod_identity_obstacle}"
    return ""


def granted_nothing(survey: Survey, node: NodeSource, workloads: Sequence[Workload]) -> list[Workload]:
    """The workloads that the node role grants nothing, if all its policies are known."""
    known = [(each, each.actions) for each in workloads if each.actions and needs_role(each)]
    if not known:
        return []
    role = survey.node_role(node)
    unserved = [(each, actions) for each, actions in known if not any(may_serve(it, actions) for it in role.policies)]
    if not (unserved and role.is_fully_known()):
        return []
    admitting = list(admitting_resources(role))
    return [workload for workload, actions in unserved if not any(may_serve(each, actions) for each in admitting)]


def roles_under(assessment: Assessment, workload: Workload) -> list[NodeRole]:
    """The roles of the nodes on which a workload may run."""
    return list(_placements(assessment).get(workload, {}))


def wanted_rights(assessment: Assessment, users: Iterable[RoleUser]) -> WantedRights:
    """An association also reaches the pods on open nodes, so the roles of those count too."""
    distinct = tuple(dict.fromkeys(users))
    return assessment.once((WantedRights, distinct), lambda: _wanted_rights(assessment, distinct))


def _wanted_rights(assessment: Assessment, users: Iterable[RoleUser]) -> WantedRights:
    survey = assessment.survey
    nodes: dict[tuple[Workload, NodeRole], NodeSource] = {}
    for node, workload in users:
        nodes.setdefault((workload, survey.node_role(node)), node)
    for workload in dict.fromkeys(workload for workload, _ in nodes):
        nodes |= {(workload, role): node for role, node in _placements(assessment).get(workload, {}).items()}
    carried: dict[object, RolePolicy] = {}
    excerpts: dict[str, list[str]] = defaultdict(list)
    defaults: dict[Workload, set[str | None]] = defaultdict(set)
    is_enough = False
    for (workload, role), node in nodes.items():
        rights = rights_of(workload, role, (presence.workload for presence in survey.on(node)))
        for policy in rights.policies:
            carried.setdefault(policy.name if policy.is_aws_managed else _identity(policy), policy)
        for name, actions in rights.excerpts.items():
            excerpts[name] += (action for action in actions if action not in excerpts[name])
        defaults[workload].add(rights.default_arn)
        is_enough = is_enough or rights.is_enough
    return WantedRights(
        roles=list(dict.fromkeys(role for _, role in nodes)),
        carried=list(carried.values()),
        excerpts=dict(excerpts),
        # One node role with a policy of its own for the workload is enough to leave the catalogue's out.
        arns=list(dict.fromkeys(arn for arns in defaults.values() if None not in arns for arn in arns if arn)),
        is_enough=is_enough,
    )


def _identity(policy: RolePolicy) -> object:
    """Inline policies of different roles may share a name."""
    if policy.arn.is_given or policy.resource is None:
        return policy.name, policy.arn.known_text, policy.arn.refs
    document = policy.resource.values.at("policy")
    return document.text or policy.resource


def _has_fault(assessment: Assessment, workload: Workload) -> bool:
    return any(faults_of("workloads", fact, workload, assessment) for fact in ("agent_missing", "identity_unusable"))


def _placements(assessment: Assessment) -> Mapping[Workload, Mapping[NodeRole, NodeSource]]:
    """For each workload that uses a node role, the roles under which it may run, each with one of its node sources."""

    def find() -> Mapping[Workload, Mapping[NodeRole, NodeSource]]:
        found: dict[Workload, dict[NodeRole, NodeSource]] = defaultdict(dict)
        for verdict in assessment.verdicts:
            node = verdict.node
            for presence in verdict.presences:
                workload = presence.workload
                is_there = presence.runs or (presence.runs is None and node.cluster and workload.cluster)
                if (
                    is_there
                    and not node.traits.is_locked
                    and (needs_role(workload) or _has_fault(assessment, workload))
                ):
                    found[workload].setdefault(assessment.survey.node_role(node), node)
        return found

    return assessment.once(_placements, find)
