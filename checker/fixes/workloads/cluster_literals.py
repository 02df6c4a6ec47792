"""A cluster's details as plain text, for the files that cannot refer to Terraform."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.common.versions import Constraint
from checker.edits import NoPatchError
from checker.eks.model import Cluster
from checker.eks.versions import since
from checker.eks.workloads import ImdsDependency, Workload
from checker.fixes.context import FixContext
from checker.graph import UNSET, Resource, Value
from checker.kubernetes.values import first_given
from checker.terraform.addresses import within
from checker.terraform.source.bodies import arguments

_VPC_TAGS = "vpcTags"
_VPC_MODULE = "terraform-aws-modules/vpc/"


def as_literal(
    context: FixContext, workload: Workload, cluster: Cluster | None, lack: ImdsDependency
) -> tuple[ImdsDependency, str]:
    """The setting to write and its text. A VPC with no id yet is named by its tag, if the workload takes tags."""
    served = _clusters_served(context, workload, cluster)
    ways = [(lack, {_text(each, lack.id) for each in served})]
    if _VPC_TAGS in lack.cure and _takes_tags(workload):
        names = {_vpc_name(context, each) for each in served}
        if workload.form == "object":
            names = {name and f"Name={name}" for name in names}
        ways.append((replace(lack, cure=(f"{_VPC_TAGS}.Name",), flag="--aws-vpc-tags"), names))
    for setting, texts in ways:
        if len(texts) == 1 and (text := next(iter(texts))):
            return setting, text
    if any(len(texts) > 1 for _, texts in ways):
        raise NoPatchError(f"{workload.address} serves several clusters, and each has its own {lack.what}")
    raise NoPatchError(
        f"{workload.address} cannot refer to Terraform, and the {lack.what} is not known; pass a plan or a state"
    )


def region_of(cluster: Cluster | None) -> str | None:
    if cluster is None:
        return None
    if cluster.resource is None or cluster.graph is None:
        return cluster.manifest.body.at("metadata", "region").text if cluster.manifest else None
    provider = cluster.graph.providers().get(cluster.resource.provider or "aws", UNSET)
    return _plain(cluster.resource.values.at("region")) or _in_arn(cluster, 3) or _plain(provider.at("region"))


def _clusters_served(context: FixContext, workload: Workload, cluster: Cluster | None) -> list[Cluster]:
    """Every cluster that would get the text: through the same object, or as another environment of the same block."""
    assessment = context.assessment
    found = [each.cluster for each in assessment.survey.workloads if each.span and each.span == workload.span]
    if cluster and cluster.resource and workload.resource is None:
        found += (each for each in assessment.clusters.all if _is_other_environment(each, cluster))
    return [each for each in dict.fromkeys([cluster, *found]) if each]


def _is_other_environment(one: Cluster, other: Cluster) -> bool:
    is_same_address = one.resource and other.resource and one.resource.address == other.resource.address
    return bool(is_same_address) and one.directory == other.directory


def _takes_tags(workload: Workload) -> bool:
    constraint = Constraint.parse(workload.version)
    first = since("balancer-with-vpc-tags" if workload.form == "object" else "balancer-chart-with-vpc-tags")
    if constraint is None:
        return workload.version in ("", "*", "latest")
    return constraint.floor >= first or constraint.allows(first)


def _plain(value: Value) -> str | None:
    return None if value.sensitive else value.text or None


def _in_arn(cluster: Cluster, position: int) -> str | None:
    fields = (_plain(cluster.resource.values.at("arn")) or "").split(":") if cluster.resource else []
    return fields[position] if len(fields) > position else None


def _text(cluster: Cluster, fact: str) -> str | None:
    if fact == "vpc-id":
        ids = (_plain(value) or "" for value in _vpc_ids(cluster))
        return next((text for text in ids if text.startswith("vpc-")), None)
    return {"cluster-name": cluster.name, "region": region_of(cluster), "account-id": _in_arn(cluster, 4)}.get(fact)


def _referred(cluster: Cluster, value: Value, kind: str) -> Iterator[Resource]:
    for ref in (ref for inner in value.walk() for ref in inner.refs):
        resource = cluster.graph.get(ref.address) if cluster.graph else None
        if resource and resource.type.removeprefix("data.") == kind:
            yield resource


def _vpc_ids(cluster: Cluster) -> Iterator[Value]:
    """The values that hold the VPC's id, known or not."""
    if cluster.resource is None:
        if cluster.manifest:
            yield cluster.manifest.body.at("vpc", "id")
        return
    network = cluster.resource.values.block("vpc_config")
    yield network.at("vpc_id")
    yield from (call.arguments.at("vpc_id") for call in cluster.resource.calls)
    yield from (subnet.values.at("vpc_id") for subnet in _referred(cluster, network.at("subnet_ids"), "aws_subnet"))


def _vpc_name(context: FixContext, cluster: Cluster) -> str | None:
    if cluster.resource is None:
        return None
    for value in (*_vpc_ids(cluster), cluster.resource.values.block("vpc_config").at("subnet_ids")):
        tags = (vpc.values.at("tags", "Name") for vpc in _referred(cluster, value, "aws_vpc"))
        name = _plain(next(tags, None) or _name_in_module(context, cluster, cluster.resource, value))
        if name and not set(name) & set(",="):
            return name
    return None


def _name_in_module(context: FixContext, cluster: Cluster, resource: Resource, value: Value) -> Value:
    """The community's VPC module tags the VPC with its `name`, unless its tags say otherwise."""
    modules = {ref.address for inner in value.walk() for ref in inner.refs if "module." in ref.address}
    instance = context.site(cluster.graph, resource).instance if modules else None
    while instance:
        for name, block in instance.module.calls.items():
            is_referred_to = within(instance.address, f"module.{name}") in modules
            if is_referred_to and _VPC_MODULE in (block.literal("source") or ""):
                given = arguments(block, instance.scope)
                return first_given(given.at("vpc_tags", "Name"), given.at("tags", "Name"), given.at("name"))
        instance = instance.caller.instance if instance.caller else None
    return UNSET
