"""The resources that give a workload a role, as they are written in a patch and in a snippet."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from checker.edits.values import Code, NewBlock, NewValue, hcl_key, inline
from checker.eks.model import Cluster
from checker.eks.workloads import Workload
from checker.eks.workloads.identity import ASSOCIATION
from checker.eks.workloads.metadata_calls import ENTRY_NAME
from checker.eks.workloads.survey import AGENT
from checker.fixes.proposals import hcl_snippet

if TYPE_CHECKING:
    from checker.terraform.syntax.nodes import Tuple

ATTACHMENT, INLINE = "aws_iam_role_policy_attachment", "aws_iam_role_policy"
_LONGEST_PREFIX = 37
_LONGEST_VALUE = 80
_TRUST = Code("""jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "pods.eks.amazonaws.com" }
    }]
  })""")


class Permission(Struct, frozen=True):
    """A resource that gives a role one policy, without the argument that names the role."""

    type: str
    arguments: Mapping[str, NewValue]
    condition: str = ""
    """When the node role has the policy. Empty if always."""
    exclusive_roles: Tuple | None = None
    """The `roles` of an `aws_iam_policy_attachment`. It detaches its policy from every role that it does not list."""


class MetaArguments(Struct, frozen=True):
    repetition: Mapping[str, NewValue]
    """`count` or `for_each`, if there is one."""
    provider: Mapping[str, NewValue]
    region: Mapping[str, NewValue]
    cluster_name: NewValue
    peers: Sequence[Cluster] = ()
    """The other clusters that get an instance of it."""

    @property
    def for_iam(self) -> dict[str, NewValue]:
        """IAM is global, and its resources take no region."""
        return {**self.repetition, **self.provider}

    @property
    def for_eks(self) -> dict[str, NewValue]:
        return {**self.for_iam, **self.region}

    @property
    def text(self) -> str:
        """Equal for blocks that would be written alike."""
        return inline({**self.for_eks, "name": self.cluster_name})

    def only_if(self, condition: str) -> MetaArguments:
        repetition = {"count": Code(f"{condition} ? 1 : 0")}
        if not condition or inline(repetition) == inline(self.repetition):
            return self
        if count := self.repetition.get("count"):
            repetition = {"count": Code(f"{condition} ? ({inline(count)}) : 0")}
        elif each := self.repetition.get("for_each"):
            repetition = {"for_each": Code(f"{{ for key, value in {inline(each)} : key => value if {condition} }}")}
        return replace(self, repetition=repetition)

    @property
    def index(self) -> str:
        """What follows the name of another new resource in a reference to it."""
        return {"count": "[count.index]", "for_each": "[each.key]"}.get(next(iter(self.repetition), ""), "")


def allowing(actions: Mapping[str, Sequence[str]]) -> NewValue:
    """A policy with one statement for each id."""
    statements = [
        {"Sid": sid, "Effect": "Allow", "Action": list(some), "Resource": "*"} for sid, some in actions.items()
    ]
    return policy_document({"Version": "2012-10-17", "Statement": statements})


def policy_document(content: NewValue) -> Code:
    """A call of `jsonencode` that is laid out for review, as the argument of a resource."""
    return Code(f"jsonencode({_laid_out(content, '  ')})")


def _laid_out(value: NewValue, indent: str) -> str:
    inner = f"{indent}  "
    if len(indent + inline(value)) > _LONGEST_VALUE:
        if isinstance(value, Mapping):
            lines = "".join(f"{inner}{hcl_key(name)} = {_laid_out(entry, inner)}\n" for name, entry in value.items())
            return f"{{\n{lines}{indent}}}"
        if isinstance(value, list):
            return "[\n" + "".join(f"{inner}{_laid_out(element, inner)},\n" for element in value) + f"{indent}]"
    return inline(value)


def role_snippet(workload: Workload, arns: Sequence[str]) -> str:
    permissions = [Permission(ATTACHMENT, {"policy_arn": arn}) for arn in arns or ["POLICY_ARN"]]
    label = label_of(workload)
    names = [label] * 3 + [f"{label}_{number}" for number in range(2, len(permissions) + 1)]
    blocks = role_resources(workload, names, _placeholders(workload.cluster), permissions, {})
    return "\n".join(hcl_snippet({"resource": block}) for block in blocks)


def agent_snippet(cluster: Cluster | None) -> str:
    return hcl_snippet({"resource": agent_resource("pod_identity_agent", _placeholders(cluster))})


def _placeholders(cluster: Cluster | None) -> MetaArguments:
    return MetaArguments({}, {}, {}, (cluster and cluster.name) or "CLUSTER_NAME")


def label_of(workload: Workload) -> str:
    return re.sub(r"\W|^(?=\d)", "_", _name_of(workload), flags=re.ASCII)


def _name_of(workload: Workload) -> str:
    """The applications that no catalogue knows share one id."""
    return workload.title if workload.id == ENTRY_NAME else workload.id


def role_resources(
    workload: Workload,
    names: Sequence[str],
    arguments: MetaArguments,
    permissions: Sequence[Permission],
    limits: Mapping[str, NewValue],
) -> Iterator[NewBlock]:
    """`names` are those of the role, the association and each permission. `limits` are arguments of the role."""
    role = f"aws_iam_role.{names[0]}{arguments.index}"
    prefix = re.sub(r"[^\w+=,.@-]", "-", _name_of(workload), flags=re.ASCII)[:_LONGEST_PREFIX]
    entries = {**arguments.for_iam, "name_prefix": f"{prefix}-", **limits, "assume_role_policy": _TRUST}
    yield NewBlock(entries, ("aws_iam_role", names[0]))
    for name, permission in zip(names[2:], permissions, strict=True):
        meta = arguments.only_if(permission.condition).for_iam
        yield NewBlock({**meta, "role": Code(f"{role}.name"), **permission.arguments}, (permission.type, name))
    association: Mapping[str, NewValue] = {
        **arguments.for_eks,
        "cluster_name": arguments.cluster_name,
        "namespace": workload.namespace or "NAMESPACE",
        "service_account": workload.service_account or "SERVICE_ACCOUNT",
        "role_arn": Code(f"{role}.arn"),
    }
    yield NewBlock(association, (ASSOCIATION, names[1]))


def agent_resource(name: str, arguments: MetaArguments) -> NewBlock:
    entries = {**arguments.for_eks, "cluster_name": arguments.cluster_name, "addon_name": AGENT}
    return NewBlock(entries, ("aws_eks_addon", name))
