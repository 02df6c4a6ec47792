"""Which permissions of a node role a workload uses. Both the check and the `identity` patch rely on this."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.workloads.iam_policies import (
    Statement,
    actions_in,
    beyond_node_needs,
    covers,
    is_node_policy,
    not_covered,
    shared_actions,
    statements_of,
)
from checker.eks.workloads.model import NodeRole, RolePolicy, Workload
from checker.eks.workloads.schema import Actions
from checker.graph import Graph

AGENT_ACTION = "eks-auth:AssumeRoleForPodIdentity"
"""With it, the Pod Identity agent fetches the credentials of pods."""

RESOURCE_POLICIES = {
    "aws_iam_role": "assume_role_policy",
    "aws_ecr_repository_policy": "policy",
    "aws_kms_key": "policy",
    "aws_kms_key_policy": "policy",
    "aws_s3_bucket_policy": "policy",
    "aws_secretsmanager_secret_policy": "policy",
    "aws_sqs_queue_policy": "policy",
}
"""The arguments in which a resource may grant rights to a role."""

_LOOKUPS = ("ec2:Describe*",)
"""These cannot be scoped to resources, so one policy that allows them is as good as another."""
_INCIDENTAL = (*_LOOKUPS, "ec2:CreateTags", "ec2:DeleteTags")
"""These actions are in so many policies that they say nothing about a policy's purpose."""
_CNI_WRITES = ("ec2:AssignPrivateIpAddresses", "ec2:AssignIpv6Addresses")
_HOST_POLICIES = ("AmazonEKS*", "Amazon*ContainerRegistry*", "CloudWatchAgent*")
"""AWS's policies for the cluster and the host. They are never given to a workload on a guess."""


class Rights(Struct, frozen=True, kw_only=True):
    """The permissions that a workload's own role needs to replace the node role."""

    policies: list[RolePolicy]
    """The node role's policies that it takes whole."""
    excerpts: dict[str, list[str]]
    """The actions that it takes from other policies, by the policy's name."""
    default_arn: str | None
    """The catalogue's policy, where the node role has none for it."""
    is_enough: bool
    """Whether these may let it do its work."""


def rights_of(workload: Workload, role: NodeRole, neighbours: Iterable[Workload] = ()) -> Rights:
    """`neighbours` are the other workloads on the nodes."""
    extra = [policy for policy in role.policies if not is_standard(policy)]
    if workload.granting:
        # A policy that only denies is a limit that the new role must keep.
        taken = [each for each in extra if each in workload.granting or (each.denied and not each.actions)]
        return Rights(policies=taken, excerpts={}, default_arn=None, is_enough=not workload.granting.isdisjoint(taken))
    if (actions := workload.actions) is None:
        return _guessed_rights(workload, extra, neighbours)
    taken = [policy for policy in extra if _is_for(policy, actions)]
    # A team's unreadable policy may be narrowly scoped, and adding the catalogue's policy would widen it.
    has_own = any(_allows(each, actions.core) or (each.actions is None and not each.is_aws_managed) for each in taken)
    default_arn = None if has_own else workload.policy_arn
    granted = [*taken, *([RolePolicy.of_aws(default_arn.rpartition("/")[2])] if default_arn else [])]
    # A policy for something else is taken only for what no other allows, the narrowest first.
    for policy in sorted(extra, key=lambda each: len(unrelated_actions(each, actions.all))):
        missing = _missing(policy, actions, granted)
        if any(not (policy.is_aws_managed and covers(_LOOKUPS, action)) for action in missing):
            taken.append(policy)
            granted.append(policy)
    excerpts: dict[str, list[str]] = {}
    for policy in (*filter(is_standard, role.policies), *extra):
        # Only AWS's node policies are known to be unscoped, so copying some of their actions widens nothing.
        is_unscoped = policy.is_aws_managed and is_standard(policy) and not _is_for_cni(policy)
        missing = [each for each in _missing(policy, actions, granted) if is_unscoped or covers(_LOOKUPS, each)]
        if missing:
            excerpts[policy.name] = missing
            granted.append(RolePolicy(name=policy.name, actions=tuple(missing)))
    is_enough = bool(default_arn) or any(may_serve(policy, actions) for policy in granted)
    return Rights(policies=taken, excerpts=excerpts, default_arn=default_arn, is_enough=is_enough)


def may_serve(policy: RolePolicy, actions: Actions) -> bool:
    """Whether a policy may let a workload do its work, beyond calls that are incidental to it."""
    return policy.actions is None or _allows(policy, actions.core)


def admitting_resources(role: NodeRole) -> Iterator[RolePolicy]:
    """What resource and trust policies in the same root allow or deny by a node role's name, under their addresses."""
    for graph, declared in role.declarations:
        index, naming = _by_principal(graph), defaultdict[str, list[Statement]](list)
        name = declared.values.at("name").text
        for principal in (declared.address, *([f"/{name}"] if name else [])):
            for address, statement in index.get(principal, ()):
                naming[address].append(statement)
        for address, statements in naming.items():
            actions = actions_in([replace(each, denies=False) for each in statements])
            yield RolePolicy(name=address, actions=actions)


@lru_cache(maxsize=4)  # every node role of a root asks, one after another
def _by_principal(graph: Graph) -> dict[str, list[tuple[str, Statement]]]:
    """Each statement with its resource's address, by a principal's address and by the `/name` that ends its ARN."""
    index = defaultdict(list)
    for type_name, argument in RESOURCE_POLICIES.items():
        for resource in (each for each in graph.of_type(type_name) if each.remains):
            for statement in statements_of(graph, resource.values.at(argument)) or ():
                # A condition such as aws:PrincipalArn names a role too, often as the exception to a Deny.
                named = [*statement.principals, *(value for each in statement.conditions for value in each.values)]
                keys = {ref.address for principal in named for ref in principal.refs}
                keys |= {"".join(principal.known_text.rpartition("/")[1:]) for principal in named}
                for key in keys:
                    index[key].append((resource.address, statement))
    return index


def is_used_by(policy: RolePolicy, workload: Workload) -> bool:
    """If the policy's actions or the workload's calls are unknown, assume that it may use the policy."""
    if workload.granting:
        return any(policy.name == each.name for each in workload.granting)
    if policy.name in workload.policy_names:
        return True
    if workload.actions is None or policy.actions is None:
        return not workload.policy_names
    return _is_for(policy, workload.actions)


def is_standard(policy: RolePolicy) -> bool:
    """Whether the node itself needs the policy."""
    return is_node_policy(policy.name) or _is_for_cni(policy)


def unrelated_actions(policy: RolePolicy, wanted: Sequence[str]) -> list[str]:
    """What a policy allows beyond what a workload calls, and beyond look-ups."""
    return not_covered(policy.actions or (), by=(*wanted, *_LOOKUPS))


def lacks_agent_action(role: NodeRole) -> bool:
    """Whether the role is sure to lack what the Pod Identity agent needs."""
    may_allow = (policy.actions is None or covers(policy.actions, AGENT_ACTION) for policy in role.policies)
    return not any(may_allow) and role.is_fully_known()


def _guessed_rights(workload: Workload, extra: list[RolePolicy], neighbours: Iterable[Workload]) -> Rights:
    """A workload whose calls are not known gets every policy that is not plainly for something else."""
    of_others = {name for other in neighbours for name in other.policy_names}
    taken = [
        policy
        for policy in extra
        if policy.name in workload.policy_names
        or not (policy.name in of_others or (policy.is_aws_managed and covers(_HOST_POLICIES, policy.name)))
    ]
    has_own = any(policy.name in workload.policy_names for policy in taken)
    default_arn = None if has_own else workload.policy_arn
    return Rights(policies=taken, excerpts={}, default_arn=default_arn, is_enough=bool(taken or default_arn))


def _is_for(policy: RolePolicy, actions: Actions) -> bool:
    # A policy that denies one of its calls is a limit that the new role must keep.
    if policy.actions is None or shared_actions(policy.denied, actions.all):
        return True
    shared = shared_actions(policy.actions, actions.all)
    # AWS's policies allow extra reads for the console: the Route 53 one lists buckets and load balancers.
    incidental = (*_INCIDENTAL, "*:Describe*", "*:List*") if policy.is_aws_managed else _INCIDENTAL
    if _allows(policy, actions.core) or not_covered(shared, by=incidental):
        return True
    return bool(shared) and not unrelated_actions(policy, actions.all)


def _is_for_cni(policy: RolePolicy) -> bool:
    actions = policy.actions or ()
    return any(covers(actions, write) for write in _CNI_WRITES) and not beyond_node_needs(actions)


def _allows(policy: RolePolicy, wanted: Sequence[str]) -> bool:
    return bool(shared_actions(policy.actions or (), wanted))


def _missing(policy: RolePolicy, actions: Actions, granted: Sequence[RolePolicy]) -> list[str]:
    """The workload's actions that a policy allows, and none of the `granted` ones does."""
    allowed = [action for each in granted for action in each.actions or ()]
    return not_covered(shared_actions(policy.actions or (), actions.all), by=allowed)
