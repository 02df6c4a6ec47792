"""How a new role gets the policies that a node role has."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from checker.edits import NoPatchError
from checker.edits.expressions import is_per_instance, operand, parse_code
from checker.edits.operations import entry_of
from checker.edits.values import Code, NewValue
from checker.eks.model import Cluster, NodeSource
from checker.eks.workloads import NodeRole, RolePolicy
from checker.eks.workloads.iam_policies import bare_reference
from checker.fixes.context import FixContext
from checker.fixes.workloads.cluster_literals import region_of
from checker.fixes.workloads.cluster_references import InsertionPoint
from checker.fixes.workloads.new_resources import ATTACHMENT, INLINE, Permission, allowing, policy_document
from checker.fixes.workloads.permissions import WantedRights
from checker.graph import Graph, InputError, Ref, Resource, Span, Value
from checker.kubernetes.values import parsed
from checker.terraform.addresses import split_modules
from checker.terraform.syntax.nodes import (
    Block,
    Call,
    Conditional,
    Expression,
    For,
    Literal,
    Name,
    Parentheses,
    Tuple,
    calls,
    uses_name,
    walk,
)

EXCLUSIVE = (
    "an aws_iam_policy_attachment would detach its policy from the new role; "
    "replace it with aws_iam_role_policy_attachment first"
)
_NOTHING = ("0", "[]", "{}", "toset([])", "tomap({})")
_SCOPES = ("var", "local", "data", "module", "terraform", "path")
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}


def permissions_for(
    context: FixContext, node: NodeSource, wanted: WantedRights, point: InsertionPoint
) -> list[Permission]:
    found = [Permission(ATTACHMENT, {"policy_arn": in_partition(arn, node.cluster)}) for arn in wanted.arns]
    for policy in wanted.carried:
        found += _inline(context, policy, point) if policy.arn.is_unset else [_attached(context, policy, node, point)]
    if wanted.excerpts:
        statements = {f"From{re.sub(r'[^A-Za-z0-9]', '', name)}": some for name, some in wanted.excerpts.items()}
        found.append(Permission(INLINE, {"policy": allowing(statements)}))
    return found


def limits_for(context: FixContext, roles: Sequence[NodeRole], point: InsertionPoint) -> dict[str, NewValue]:
    """The `path` and `permissions_boundary` of the node roles, as arguments of the new role."""
    limits: dict[str, NewValue] = {}
    for argument in ("path", "permissions_boundary"):
        declared = [(graph, role) for each in roles for graph, role in each.declarations if _sets(role, argument)]
        values = [role.values.at(argument) for _, role in declared]
        if argument != "path" and len({(value.known_text, value.refs) for value in values}) > 1:
            raise NoPatchError("the node roles that it uses have different permissions boundaries")
        for graph, role in declared[:1]:
            if (written := _argument_at(context, point, graph, role, argument)) is None:
                raise NoPatchError(
                    f"a new role needs the cluster and the {argument} of {role.address}, and no module has both"
                )
            limits[argument] = written
    for boundary in (role.eksctl_boundary for role in roles if role.eksctl_boundary.is_given):
        if boundary.text is None or limits.setdefault("permissions_boundary", boundary.text) != boundary.text:
            raise NoPatchError("the permissions boundary of the eksctl group cannot be given to the new role")
    return limits


def _sets(role: Resource, argument: str) -> bool:
    value = role.values.at(argument)
    return value.is_given and value.text != "/"


def _argument_at(
    context: FixContext, point: InsertionPoint, graph: Graph | None, resource: Resource, argument: str
) -> NewValue:
    """An argument's value as code that is valid at `point`. The user's own expression holds in every environment."""
    value = resource.values.at(argument)
    if graph is point.graph:
        block = context.site(graph, resource).block if resource.module == point.instance.address else None
        if block:
            return _short_copy(block, argument) or Code(f"{resource.local_address}.{argument}")
        for slot in reversed(context.slots(graph, resource, (argument,))):
            is_at_point = slot.frame and slot.frame.owner is point.instance
            if is_at_point and slot.current and slot.span and (code := _portable(slot.span, point)):
                return code
    return _rebuilt(value, graph, point)


def _portable(span: Span, point: InsertionPoint) -> Code | None:
    """An expression of the module at `point`, if it is short and uses no loop variable."""
    if span.file not in point.instance.module.sources or span.file.is_json or "\n" in span.text:
        return None
    try:
        names = [each.name for each in walk(parse_code(span.text)) if isinstance(each, Name)]
    except InputError:  # text inside a heredoc
        return None
    return Code(span.text) if all(name in _SCOPES or name.startswith("aws_") for name in names) else None


def _referring(ref: Ref, point: InsertionPoint) -> Code | None:
    """A reference to the ARN of a resource in the module at `point`, or to an output of a module that it calls."""
    outer, inner = split_modules(point.instance.address)[0], split_modules(ref.address)[0]
    local = ref.address.removeprefix(f"{point.instance.address}.")
    is_own = inner == outer and ref.attribute == "arn"
    is_output = inner[:-1] == outer != inner and not split_modules(ref.address)[1] and bool(ref.attribute)
    return Code(f"{local}.{ref.attribute}") if is_own or is_output else None


def _rebuilt(value: Value, graph: Graph | None, point: InsertionPoint) -> NewValue:
    """A value as a literal, with the user's own templates and references in it. None if one is not valid there."""
    if value.sensitive:
        return None
    if ref := bare_reference(value):
        return _referring(ref, point) if graph is point.graph else None
    if value.span and value.parts and (template := _portable(value.span, point)):
        return template
    if value.is_unknown:
        return None
    if value.elements:
        elements = [_rebuilt(element, graph, point) for element in value.elements]
        return None if None in elements else elements
    if value.entries:
        entries = {name: _rebuilt(entry, graph, point) for name, entry in value.entries.items() if not entry.is_unset}
        return None if None in entries.values() else entries
    return value.text


def partition_of(region: str) -> str:
    return next((name for prefix, name in _PARTITIONS.items() if region.startswith(prefix)), "aws")


def in_partition(arn: str, cluster: Cluster | None) -> str:
    return f"arn:{partition_of(region_of(cluster) or '')}:iam:{arn.partition(':iam:')[2]}"


def _not_referable(policy: RolePolicy) -> NoPatchError:
    return NoPatchError(
        f"a new role needs the cluster and the node role's policy {policy.name}, and no module has both"
    )


def _block_in(
    context: FixContext, point: InsertionPoint, policy: RolePolicy, resource: Resource | None
) -> Block | None:
    """The block of a resource, if it is in the insertion point's module."""
    if resource and policy.origin.graph is point.graph and resource.module == point.instance.address:
        return context.site(point.graph, resource).block
    return None


def _short_copy(block: Block | None, argument: str) -> Code | None:
    """An argument's expression, if it is short and means the same in another block."""
    attribute = block.body.attributes.get(argument) if block else None
    if attribute is None or attribute.span.file.is_json:
        return None
    text = attribute.expression.span.text
    return Code(text) if "\n" not in text and not is_per_instance(attribute.expression) else None


def _switch(block: Block | None) -> str:
    """The condition in a block's `count` or `for_each` that turns it on and off. Empty if there is none.

    A mere list of policies is no switch: the new role must keep a policy that is later taken off that list.
    """
    attributes = block.body.attributes if block and not block.span.file.is_json else {}
    if (repetition := attributes.get("count") or attributes.get("for_each")) is None:
        return ""
    written = repetition.expression
    while isinstance(written, Parentheses) or (isinstance(written, Call) and calls(written, "toset", "tomap")):
        written = written.inner if isinstance(written, Parentheses) else written.arguments[0]
    if isinstance(written, Conditional) and written.otherwise.span.text in _NOTHING:
        return _condition(written.condition)
    if isinstance(written, Conditional) and written.then.span.text in _NOTHING:
        return f"!({written.condition.span.text})"
    if isinstance(written, For) and written.condition:
        is_per_entry = uses_name(written.condition, written.key_name or "", written.value_name)
        return "" if is_per_entry else _condition(written.condition)
    is_listed = any(is_per_instance(each.expression) for name, each in attributes.items() if name == "policy_arn")
    if "count" not in attributes or isinstance(written, Literal) or is_listed:
        return ""
    return f"{_condition(written)} > 0"


def _condition(written: Expression) -> str:
    """Outside brackets, a line break would end the argument."""
    return f"({written.span.text})" if "\n" in written.span.text else operand(written)


def _attached(context: FixContext, policy: RolePolicy, node: NodeSource, point: InsertionPoint) -> Permission:
    block = _block_in(context, point, policy, policy.resource)
    written, switch = _short_copy(block, "policy_arn"), _switch(block)
    if policy.resource and policy.resource.type == "aws_iam_policy_attachment":
        roles = entry_of(block, "roles")
        # If its instances attach different policies, a role in the list would get them all.
        if not (roles and isinstance(roles.value, Tuple) and (written or policy.resource.key is None)):
            raise NoPatchError(EXCLUSIVE)
        return Permission(ATTACHMENT, {"policy_arn": policy.name}, exclusive_roles=roles.value)
    if written:
        return Permission(ATTACHMENT, {"policy_arn": written}, switch)
    for ref in policy.arn.refs:
        owner = policy.origin.graph.get(ref.address) if policy.origin.graph else None
        if owner and owner.type.endswith("aws_iam_policy") and (block := _block_in(context, point, policy, owner)):
            return Permission(ATTACHMENT, {"policy_arn": Code(f"{owner.local_address}.arn")}, switch or _switch(block))
    if rebuilt := _rebuilt(policy.arn, policy.origin.graph, point):
        return Permission(ATTACHMENT, {"policy_arn": rebuilt}, switch)
    if policy.is_aws_managed and policy.arn.known_text.endswith(f"/{policy.name}"):
        return Permission(ATTACHMENT, {"policy_arn": in_partition(policy.arn.known_text, node.cluster)}, switch)
    raise _not_referable(policy)


def _inline(context: FixContext, policy: RolePolicy, point: InsertionPoint) -> Iterator[Permission]:
    resource = policy.resource
    block = _block_in(context, point, policy, resource)
    if resource and block and resource.type == INLINE:
        document = _short_copy(block, "policy") or Code(f"{resource.local_address}.policy")
        yield Permission(INLINE, {"policy": document}, _switch(block))
        return
    if resource is None:
        yield Permission(INLINE, {"policy": _literal_policy(policy, policy.document, point)})
        return
    documents = [each.at("policy") for each in resource.values.at("inline_policy").elements or [resource.values]]
    nested = block.body.blocks_of("inline_policy") if block else []
    for position, value in enumerate(documents):
        written = _short_copy(nested[position], "policy") if len(nested) == len(documents) else None
        yield Permission(INLINE, {"policy": written or _literal_policy(policy, value, point)})


def _literal_policy(policy: RolePolicy, document: Value, point: InsertionPoint) -> NewValue:
    content = (document if document.entries else document.encodes) or (parsed(document) if document.text else None)
    if content is None or document.sensitive or (rebuilt := _rebuilt(content, policy.origin.graph, point)) is None:
        raise _not_referable(policy)
    return policy_document(rebuilt)
