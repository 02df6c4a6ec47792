"""A role of its own for a workload, bound with Pod Identity."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct

from checker.edits import NoPatchError
from checker.edits.expressions import parse_code
from checker.edits.operations import Append, Declare, Operation
from checker.edits.values import Code, NewValue, inline
from checker.eks.checks import faults_of
from checker.eks.model import Cluster, NodeSource
from checker.eks.versions import since
from checker.eks.workloads import Workload
from checker.eks.workloads.identity import ASSOCIATION
from checker.fixes.context import FixContext, once_per_context
from checker.fixes.providers import provider_held_below
from checker.fixes.workloads.agent_rights import agent_rights
from checker.fixes.workloads.cluster_references import InsertionPoint, insertion_points, no_insertion_point
from checker.fixes.workloads.meta_arguments import (
    environment_condition,
    meta_arguments,
    reaches_cluster,
    unintended_clusters,
)
from checker.fixes.workloads.new_resources import (
    MetaArguments,
    Permission,
    agent_resource,
    label_of,
    role_resources,
)
from checker.fixes.workloads.permissions import (
    RoleUser,
    WantedRights,
    needs_role,
    roles_under,
    wanted_rights,
    why_no_role,
)
from checker.fixes.workloads.policy_references import EXCLUSIVE, limits_for, permissions_for
from checker.graph import Graph, Resource
from checker.terraform.syntax.nodes import Block, Index, Literal, Tuple, walk

ServiceAccount = tuple[Cluster | None, str, str]
_ResourceInGraph = tuple[Graph | None, Resource | None]


class _DeclaredResources(Struct):
    """What the fixes that are made together have declared so far."""

    agents: dict[Cluster | None, Declare] = {}
    grants: dict[ServiceAccount, list[Operation]] = {}


def _declared(context: FixContext) -> _DeclaredResources:
    return context.once(_DeclaredResources, _DeclaredResources)


def grant(context: FixContext, node: NodeSource, workload: Workload) -> list[Operation]:
    """A service account can have one association, so it gets one role, however many findings ask for it."""
    if refusal := why_no_role(workload):
        raise NoPatchError(refusal)
    if not (workload.namespace and workload.service_account):
        raise NoPatchError(f"the namespace or service account of {workload.address} is not known")
    account = workload.cluster or node.cluster, workload.namespace, workload.service_account
    if account not in _declared(context).grants:
        context.once((grant, account), lambda: _grant(context, account, _users(context)[account][0][1]))
    return _declared(context).grants[account]


@once_per_context
def _users(context: FixContext) -> Mapping[ServiceAccount, Sequence[RoleUser]]:
    """For each service account, the workloads that need a role, each with a node source that is being fixed."""
    found: dict[ServiceAccount, list[RoleUser]] = defaultdict(list)
    for verdict in (verdict for verdict in context.assessment.verdicts if verdict.node in context.affected):
        for each in (each for each in verdict.relying if needs_role(each) and not why_no_role(each)):
            account = each.cluster or verdict.node.cluster, each.namespace or "", each.service_account or ""
            found[account].append((verdict.node, each))
    return found


class _RoleDraft(Struct, frozen=True):
    """Where a service account's role is written, and what it gets."""

    wanted: WantedRights
    point: InsertionPoint
    permissions: Sequence[Permission]
    limits: Mapping[str, NewValue]

    @property
    def text(self) -> str:
        """Equal for roles that one block can serve."""
        return inline([self.limits, *([each.condition, each.arguments] for each in self.permissions)])


def _draft(context: FixContext, account: ServiceAccount) -> _RoleDraft:
    return context.once((_draft, account), lambda: _first_draft(context, account[0], _users(context)[account]))


def _first_draft(context: FixContext, cluster: Cluster | None, users: Sequence[RoleUser]) -> _RoleDraft:
    """At the first place where the cluster and all of the policies can be referred to."""
    node, workload = users[0]
    wanted = wanted_rights(context.assessment, users)
    if not wanted.is_enough:
        raise NoPatchError(f"no policy for {workload.title} was found, so a new role would have no rights")
    places = [*_places(workload, cluster), (node.graph, node.resource)]
    places += [(policy.origin.graph, policy.resource) for policy in wanted.carried]
    places += [declared for role in wanted.roles for declared in role.declarations]
    refusals = []
    for point in _insertion_points(context, workload, cluster, places):
        try:
            _check_provider(context, point)
            permissions = permissions_for(context, node, wanted, point)
            return _RoleDraft(wanted, point, permissions, limits_for(context, wanted.roles, point))
        except NoPatchError as error:
            refusals.append(error)
    raise refusals[0]


@once_per_context
def _variants(context: FixContext) -> Mapping[tuple[Block, str, str], Mapping[str, Mapping[NodeSource, _RoleDraft]]]:
    """By place and service account, the different roles that its environments need, each with its node sources."""
    found: dict[tuple[Block, str, str], dict[str, dict[NodeSource, _RoleDraft]]] = defaultdict(dict)
    for account, users in _users(context).items():
        with suppress(NoPatchError):
            draft = _draft(context, account)
            found[draft.point.after, *account[1:]].setdefault(draft.text, {}).update((node, draft) for node, _ in users)
    return found


def _grant(context: FixContext, account: ServiceAccount, workload: Workload) -> None:
    draft, cluster = _draft(context, account), account[0]
    point, variants = draft.point, _variants(context)[draft.point.after, *account[1:]]
    values = (*draft.limits.values(), *(value for each in draft.permissions for value in each.arguments.values()))
    peers = [] if any(map(_may_suit_one_cluster, values)) else _clusters_with_same_need(context, account, draft.wanted)
    condition = environment_condition(context, point.graph, point.instance, cluster, variants[draft.text].__contains__)
    unlike = (other for text, alike in variants.items() if text != draft.text for other in alike.values())
    if not condition and any(other.point.instance is not point.instance for other in unlike):
        raise NoPatchError(
            f"{workload.title} needs different policies in different environments, and no variable names those"
        )
    meant = {node.cluster for node in variants[draft.text]}
    others = () if condition else unintended_clusters(context, point.instance, meant)
    alike = (each for each in context.assessment.survey.workloads if each.cluster in others and each.id == workload.id)
    if others and any(_need_of(each) != _need_of(workload) for each in alike):
        raise NoPatchError(
            f"{workload.title} has another service account or role in other environments, and no variable names those"
        )
    arguments = meta_arguments(point, cluster, peers, follows_neighbour=not workload.implied).only_if(condition)
    operations = _declare_role(context, workload, point, arguments, draft.permissions, draft.limits)
    for served in (cluster, *arguments.peers):
        rights = agent_rights(
            context, served, wanted_rights(context.assessment, _users(context)[served, *account[1:]]).roles
        )
        agent = [] if context.assessment.survey.may_have_agent(served) else [_declare_agent(context, served, point)]
        _declared(context).grants[served, *account[1:]] = [*operations, *agent, *rights]


def _may_suit_one_cluster(value: NewValue) -> bool:
    """Whether it refers to one instance of a resource, or is a policy that was written out for one cluster."""
    return isinstance(value, Code) and any(
        isinstance(each, Tuple) or (isinstance(each, Index) and isinstance(each.key, Literal))
        for each in walk(parse_code(value.text))
    )


def add_agent(context: FixContext, workload: Workload) -> list[Operation]:
    point = next(_insertion_points(context, workload, workload.cluster, _places(workload, workload.cluster)))
    return [
        _declare_agent(context, workload.cluster, point),
        *agent_rights(context, workload.cluster, roles_under(context.assessment, workload)),
    ]


def _places(workload: Workload, cluster: Cluster | None) -> list[_ResourceInGraph]:
    own: _ResourceInGraph = workload.graph, workload.resource
    return [own, (cluster.graph, cluster.resource)] if cluster else [own]


def _insertion_points(
    context: FixContext, workload: Workload, cluster: Cluster | None, places: Sequence[_ResourceInGraph]
) -> Iterator[InsertionPoint]:
    """Beside each place and each call that leads to it. It raises NoPatchError if there is none."""
    refusal, is_found = no_insertion_point(cluster), False
    for graph, resource in places:
        try:
            found = list(insertion_points(context, cluster, graph, resource)) if resource else []
        except NoPatchError as error:
            refusal, found = error, []
        for point in found:
            if reaches_cluster(point, cluster) and not _serves_others(context, workload, point):
                is_found = True
                yield point
    if not is_found:
        raise refusal


def _serves_others(context: FixContext, workload: Workload, point: InsertionPoint) -> bool:
    """Whether the module is also called for something that needs no such role, as a wrapper of Helm releases is."""
    resource = workload.resource
    if resource is None or point.instance.caller is None or point.instance.address != resource.module:
        return False
    assessment, need = context.assessment, _need_of(workload)

    def find() -> bool:
        alike = (each for each in assessment.survey.workloads if _need_of(each) == need)
        modules = {(each.graph, each.resource.module) for each in alike if each.resource}
        return any(
            other.span == resource.span and (graph, other.module) not in modules
            for graph, other in assessment.infrastructure.resources(resource.type)
        )

    return context.once((_serves_others, resource.span, need), find)


def _need_of(workload: Workload) -> tuple[object, ...]:
    return workload.id, workload.namespace, workload.service_account, needs_role(workload)


def _declare_role(
    context: FixContext,
    workload: Workload,
    point: InsertionPoint,
    arguments: MetaArguments,
    permissions: Sequence[Permission],
    limits: Mapping[str, NewValue],
) -> list[Operation]:
    purpose = (point.after, workload.namespace, workload.service_account, arguments.text)
    lists = [each.exclusive_roles for each in permissions if each.exclusive_roles]
    if lists and arguments.index:
        raise NoPatchError(EXCLUSIVE)
    permissions = [each for each in permissions if not each.exclusive_roles]
    kinds = ("aws_iam_role", ASSOCIATION, *(permission.type for permission in permissions))
    module = point.instance.module
    names = [
        context.free_name(module, kind, label_of(workload), (purpose, position)) for position, kind in enumerate(kinds)
    ]
    blocks = role_resources(workload, names, arguments, permissions, limits)
    return [
        *(Declare(point.after, "resource", block) for block in blocks),
        *(Append(roles, Code(f"aws_iam_role.{names[0]}.name")) for roles in lists),
    ]


def _clusters_with_same_need(context: FixContext, account: ServiceAccount, wanted: WantedRights) -> Iterator[Cluster]:
    """The other clusters in which the same service account needs the same policies, and has no new role yet."""
    return (
        other[0]
        for other, users in _users(context).items()
        if other[0] and other != account and other[1:] == account[1:] and other not in _declared(context).grants
        if account[0] and other[0].graph is account[0].graph
        if wanted_rights(context.assessment, users).outline == wanted.outline
    )


def _check_provider(context: FixContext, point: InsertionPoint) -> None:
    graph = context.tracer(point.graph).graph
    first = since("provider-with-pod-identity")
    if held := context.once((_check_provider, graph), lambda: provider_held_below(graph, first)):
        raise NoPatchError(f"Pod Identity needs AWS provider {first.major}.{first.minor}, and {held}")


def _declare_agent(context: FixContext, cluster: Cluster | None, point: InsertionPoint) -> Declare:
    """One for each cluster, however many fixes ask for it."""
    if cluster not in _declared(context).agents:
        lacking = _without_agent(context)
        peers = (peer for peer in lacking if peer not in _declared(context).agents)
        # Every environment must arrive at the same condition, or each would declare an agent of its own.
        condition = environment_condition(
            context,
            point.graph,
            point.instance,
            cluster,
            lambda node: node.cluster is cluster or node.cluster in lacking,
        )
        others = () if condition else unintended_clusters(context, point.instance, {cluster, *lacking})
        if any(map(context.assessment.survey.may_have_agent, others)):
            raise NoPatchError(
                "only some environments lack the Pod Identity agent, and no variable names those; add it"
            )
        arguments = meta_arguments(point, cluster, peers, follows_neighbour=False).only_if(condition)
        name = context.free_name(point.instance.module, "aws_eks_addon", "pod_identity_agent", arguments.text)
        agent = Declare(point.after, "resource", agent_resource(name, arguments))
        _declared(context).agents |= dict.fromkeys((cluster, *arguments.peers), agent)
    return _declared(context).agents[cluster]


@once_per_context
def _without_agent(context: FixContext) -> dict[Cluster, None]:
    """The clusters that need the agent, now or after these fixes, and lack it."""
    survey = context.assessment.survey
    wanting = (
        each.cluster for each in survey.workloads if faults_of("workloads", "agent_missing", each, context.assessment)
    )
    served = (account[0] for account in _users(context))
    return dict.fromkeys(cluster for cluster in (*wanting, *served) if cluster and not survey.may_have_agent(cluster))
