"""The `identity` strategy: gives workloads a role and the values that they lack, and leaves the nodes closed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from checker.eks.model import Cluster, NodeSource
from checker.eks.reasons import listing
from checker.eks.workloads import Lack, RolePolicy, Workload
from checker.fixes.cluster_references import ClusterReference, refer_to
from checker.fixes.edits import NoSoundEditError
from checker.fixes.helm_values import Values, ways_to_set
from checker.fixes.operations import Declare, Operation
from checker.fixes.proposals import Candidate, Case, Proposal, Workshop, hcl_snippet
from checker.fixes.values import Body, Code, New
from checker.graph import Graph, Resource
from checker.graph.resource import instance_address
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax.nodes import Block

_AGENT = "eks-pod-identity-agent"
_TRUST = Code("""jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "pods.eks.amazonaws.com" }
    }]
  })""")
_RESTART = "Running pods get a new identity only when they restart: `kubectl rollout restart` them, with no downtime."
_KEEPS_POLICIES = "The node role keeps its policies. Detach those that no other pod uses once this is applied."
_PLACEHOLDERS = {"vpc-id": "VPC_ID", "region": "REGION", "account-id": "ACCOUNT_ID", "cluster-name": "CLUSTER_NAME"}
_MOST_WAYS = 4


class _Host(Struct, frozen=True):
    """Where new resources go."""

    graph: Graph | None
    instance: ModuleInstance
    after: Block
    cluster: ClusterReference


def identity(shop: Workshop, case: Case) -> Proposal | None:
    if case.workload:
        return _agent(shop, case.workload)
    if case.verdict is None or not case.verdict.relying:
        return None
    node, workloads = case.verdict.node, case.verdict.relying
    without_role = [workload for workload in workloads if _needs_role(workload)]
    lacking = listing([lack.cure[0] for workload in workloads for lack in _other_lacks(workload) if lack.cure])
    gifts = [*["a role with Pod Identity"] * bool(without_role), *filter(None, [lacking])]
    costs = [_RESTART, _KEEPS_POLICIES] if without_role else ["The release's pods restart with the new values."]
    costs += (note for workload in without_role for note in _left_to_do(shop, node, workload))
    if node.before and node.before.pods_reach and not node.imds.hop_limit.chosen:
        costs.append("Other pods still lose IMDS, so imds-access-lost remains until you state that none needs it.")
    return Proposal(
        title=f"give {listing([workload.title for workload in workloads])} {' and '.join(gifts) or 'what it lacks'}",
        impact="changes no node",
        costs=costs,
        snippet="\n".join(_snippet(workload) for workload in workloads),
        candidates=_candidates(shop, node, workloads),
    )


def _needs_role(workload: Workload) -> bool:
    return any(lack.id == "credentials" for lack in workload.needs)


def _other_lacks(workload: Workload) -> list[Lack]:
    gets_role = _needs_role(workload)
    return [lack for lack in workload.needs if not lack.degrades and not (lack.role_cures and gets_role)]


def _label(workload: Workload) -> str:
    return re.sub(r"\W", "_", workload.id, flags=re.ASCII)


def _role_resources(workload: Workload, names: Sequence[str], cluster: New, policies: Sequence[New]) -> Iterator[Body]:
    """`names` are those of the role, the association and each attachment."""
    role = f"aws_iam_role.{names[0]}"
    prefix = re.sub(r"[^\w+=,.@-]", "-", workload.id, flags=re.ASCII)[:37]
    yield Body({"name_prefix": f"{prefix}-", "assume_role_policy": _TRUST}, ("aws_iam_role", names[0]))
    for name, policy in zip(names[2:], policies, strict=True):
        yield Body({"role": Code(f"{role}.name"), "policy_arn": policy}, ("aws_iam_role_policy_attachment", name))
    association: dict[str, New] = {
        "cluster_name": cluster,
        "namespace": workload.namespace or "NAMESPACE",
        "service_account": workload.service_account or "SERVICE_ACCOUNT",
        "role_arn": Code(f"{role}.arn"),
    }
    yield Body(association, ("aws_eks_pod_identity_association", names[1]))


def _agent_resource(name: str, cluster: New) -> Body:
    return Body({"cluster_name": cluster, "addon_name": _AGENT}, ("aws_eks_addon", name))


def _snippet(workload: Workload) -> str:
    cluster = workload.cluster.name if workload.cluster and workload.cluster.name else "CLUSTER_NAME"
    parts: list[str] = []
    if _needs_role(workload):
        bodies = _role_resources(workload, [_label(workload)] * 3, cluster, [workload.policy_arn or "POLICY_ARN"])
        parts += (hcl_snippet({"resource": body}) for body in bodies)
    settings = [
        {"name": lack.cure[0], "value": _PLACEHOLDERS.get(lack.id, True)}
        for lack in _other_lacks(workload)
        if lack.cure
    ]
    if settings:
        parts.append(hcl_snippet({"set": settings}, f"Among the values of {workload.address}:"))
    return "\n".join(parts)


def _spare_policies(shop: Workshop, node: NodeSource) -> list[RolePolicy]:
    """The node role's extra policies, but for those that plainly serve another workload."""
    survey = shop.assessment.survey
    claimed = {(presence.workload.policy_arn or "").rpartition("/")[2] for presence in survey.on(node)}
    return [policy for policy in survey.role_policies(node) if policy.name not in claimed]


def _left_to_do(shop: Workshop, node: NodeSource, workload: Workload) -> Iterator[str]:
    if workload.policy_arn:
        return
    spare = _spare_policies(shop, node)
    if attached := listing([policy.name for policy in spare if policy.arn.is_given]):
        yield f"No AWS policy fits {workload.title}, so its role gets the node role's {attached}; review that."
    if inline := listing([policy.name for policy in spare if not policy.arn.is_given]):
        yield f"Left to do: copy what {workload.title} needs from the node role's inline {inline} to its new role."
    if not spare:
        yield f"Left to do: attach the policy that {workload.title} documents to its new role, which has none."


def _host(shop: Workshop, cluster: Cluster | None, *places: tuple[Graph | None, Resource | None]) -> _Host:
    """Beside the first of some resources, or of the calls that lead to it, where the cluster can be named."""
    refusal = NoSoundEditError("no Terraform of yours is in sight in which the cluster can be named")
    for graph, resource in places:
        if resource is None:
            continue
        try:
            site = shop.site(graph, resource)
        except NoSoundEditError as error:
            refusal = error
            continue
        instance, block = site.instance, site.block
        while True:
            reference = refer_to(cluster, graph, instance)
            named = block.body.attributes.get("cluster_name")
            if not isinstance(reference.name, Code) and named and not re.search(r"\b(?:each|count)\.", named.span.text):
                reference = ClusterReference(name=Code(named.expression.span.text), vpc_id=reference.vpc_id)
            if block.span.file.owned and reference.name is not None:
                return _Host(graph, instance, block, reference)
            if instance.caller is None:
                break
            block, instance = instance.caller.block, instance.caller.instance
    raise refusal


def _candidates(shop: Workshop, node: NodeSource, workloads: Sequence[Workload]) -> Iterator[Candidate]:
    common: list[Operation] = []
    ways: list[list[list[Operation]]] = []
    for workload in workloads:
        cluster = workload.cluster or node.cluster
        own = (workload.graph, workload.resource)
        places = (own, (cluster.graph, cluster.resource) if cluster else own, (node.graph, node.resource))
        if _needs_role(workload):
            common += _grant(shop, node, workload, _host(shop, cluster, *places))
        if lacks := _other_lacks(workload):
            values, lookups = _values(shop, workload, lacks, cluster)
            common += lookups
            ways.append(list(islice(ways_to_set(shop, workload, values), _MOST_WAYS)))
            if not ways[-1]:
                raise NoSoundEditError(f"no argument in sight leads to the values of {workload.address}")
    for attempt in range(max(map(len, ways), default=1)):
        yield Candidate([*(operation for own in ways for operation in own[min(attempt, len(own) - 1)]), *common])


def _grant(shop: Workshop, node: NodeSource, workload: Workload, host: _Host) -> Iterator[Operation]:
    if not (workload.namespace and workload.service_account):
        raise NoSoundEditError(f"the namespace or service account of {workload.address} is not known")
    module, policies = host.instance.module, _policies(shop, node, workload, host)
    purpose = (host.after, workload.id, workload.namespace, workload.service_account)
    kinds = ("aws_iam_role", "aws_eks_pod_identity_association", *["aws_iam_role_policy_attachment"] * len(policies))
    names = [shop.name(module, kind, _label(workload), (purpose, position)) for position, kind in enumerate(kinds)]
    yield from (
        Declare(host.after, "resource", body) for body in _role_resources(workload, names, host.cluster.name, policies)
    )
    if not shop.assessment.survey.has_agent(workload.cluster or node.cluster):
        yield _declare_agent(shop, workload.cluster or node.cluster, host)


def _declare_agent(shop: Workshop, cluster: Cluster | None, host: _Host) -> Declare:
    """One for each cluster, however many fixes ask for it."""
    purpose = cluster if host.instance.caller is None else None
    name = shop.name(host.instance.module, "aws_eks_addon", "pod_identity_agent", purpose)
    return shop.agents.setdefault(cluster, Declare(host.after, "resource", _agent_resource(name, host.cluster.name)))


def _policies(shop: Workshop, node: NodeSource, workload: Workload, host: _Host) -> list[New]:
    if workload.policy_arn:
        # The node role's own attachment has the right partition.
        attached = (policy.arn.text or "" for policy in shop.assessment.survey.role_policies(node))
        suffix = workload.policy_arn.partition(":iam:")[2]
        return [next((arn for arn in attached if arn.endswith(suffix)), workload.policy_arn)]
    found: list[New] = []
    for policy in (policy for policy in _spare_policies(shop, node) if policy.arn.is_given):
        owners = (policy.origin.graph.get(ref.address) for ref in policy.arn.refs[:1] if policy.origin.graph)
        owner = next(
            (r for r in owners if r and r.module == host.instance.address and policy.origin.graph is host.graph), None
        )
        if owner:
            found.append(Code(f"{instance_address(f'{owner.type}.{owner.name}', owner.key)}.arn"))
        elif policy.arn.text and not policy.arn.sensitive:
            found.append(policy.arn.text)
        else:
            raise NoSoundEditError(f"the node role's policy {policy.name} cannot be referred to from here")
    return found


def _values(
    shop: Workshop, workload: Workload, lacks: Sequence[Lack], cluster: Cluster | None
) -> tuple[Values, list[Operation]]:
    """The values that cure some lacks, and the data source that they need if the cluster is out of reach."""
    values: dict[str, New] = {}
    lookups: list[Operation] = []
    for lack in lacks:
        if not lack.cure:
            raise NoSoundEditError(f"no value of {workload.address} gives it its {lack.what}")
        if lack.cure[0] == workload.host_network_path:
            values[lack.cure[0]] = True
            continue
        if lack.id not in _PLACEHOLDERS or workload.resource is None:
            raise NoSoundEditError(f"only you know the {lack.what} that {workload.address} should get")
        host = _host(shop, cluster, (workload.graph, workload.resource))
        reference = host.cluster
        if (lack.id == "vpc-id" and reference.vpc_id is None) or (
            lack.id in ("region", "account-id") and not reference.arn
        ):
            name = shop.name(host.instance.module, "data.aws_eks_cluster", "this", repr(reference.name))
            lookups.append(Declare(host.after, "data", Body({"name": reference.name}, ("aws_eks_cluster", name))))
            found = f"data.aws_eks_cluster.{name}"
            reference = ClusterReference(
                name=reference.name, arn=f"{found}.arn", vpc_id=Code(f"{found}.vpc_config[0].vpc_id")
            )
        values[lack.cure[0]] = {
            "vpc-id": reference.vpc_id,
            "region": Code(f'split(":", {reference.arn})[3]'),
            "account-id": Code(f'split(":", {reference.arn})[4]'),
            "cluster-name": reference.name,
        }[lack.id]
    return values, lookups


def _agent(shop: Workshop, workload: Workload) -> Proposal:
    cluster = workload.cluster

    def candidates() -> Iterator[Candidate]:
        places = [(workload.graph, workload.resource), *([(cluster.graph, cluster.resource)] if cluster else [])]
        yield Candidate([_declare_agent(shop, cluster, _host(shop, cluster, *places))])

    name = cluster.name if cluster and cluster.name else "CLUSTER_NAME"
    return Proposal(
        title=f"add the {_AGENT} add-on",
        impact="changes no node",
        costs=["If the agent is installed some other way, the add-on conflicts with it; suppress the finding instead."],
        snippet=hcl_snippet({"resource": _agent_resource("pod_identity_agent", name)}),
        candidates=candidates(),
    )
