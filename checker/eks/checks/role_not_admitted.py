"""A node role that its cluster does not let in as a node."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from checker.eks.admission import ENTRY, Admission, Admissions, authentication_mode
from checker.eks.checks import cluster_check, node_check
from checker.eks.faults import Cure, Fault
from checker.eks.model import Cluster, NodeSource
from checker.eks.startups import startup_of
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads.iam_policies import bare_reference
from checker.eks.workloads.model import Origin
from checker.graph import HOLE, Note

_LINUX, _WINDOWS = "EC2_LINUX", "EC2_WINDOWS"
_NAMED_BY_INSTANCE = r"InstanceIdNodeName|hostname-override"
"""A node that is named after its instance id can join with the other types of access entry too."""


@node_check("role_not_admitted", "Their role has an access entry of the wrong type, one too many, or none.")
def role_not_admitted(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    if node.kind not in ("managed", "self-managed", "karpenter") or not node.cluster or not node.role.is_given:
        return None
    admissions, mode = Admissions.of(assessment), authentication_mode(node.cluster)
    found = {
        each: is_sure for each, is_sure in admissions.matching(node) if mode != ("API" if each.is_row else "CONFIG_MAP")
    }
    sure = [each for each, is_sure in found.items() if is_sure]
    entries = [each for each in sure if not (each.is_row or each.is_for_profile)]
    if node.traits.is_managed_group and _wanted_type(node) == _LINUX:
        return _entry_after_group(node, entries)
    # An entry overrules a row of aws-auth for the same role. `second_entry` reports any extra entry.
    if entries and not any(_fits(each, node, assessment) for each in entries):
        return _wrong_type(entries[0], node, assessment)
    flaws = {each: _flaw_in_arn(each) for each in found if each.is_for_nodes}
    if node.traits.is_managed_group or not all(flaws.values()) or _is_admitted_by_eks(node, admissions):
        return None
    if flawed := next((each for each in sure if each in flaws), None):
        return _error(flawed, node, *flaws[flawed] or ())
    return _no_entry(node, admissions, mode)


def _wanted_type(node: NodeSource) -> str:
    return _WINDOWS if "Windows" in (node.boot.family, node.imds.ami_family) else _LINUX


def _fits(entry: Admission, node: NodeSource, assessment: Assessment) -> bool:
    """A Windows entry admits Linux nodes too."""
    if entry.type_name in (None, _WINDOWS, _wanted_type(node)):
        return True
    if entry.type_name in ("STANDARD", _LINUX):
        return False
    user_data = startup_of(node, assessment).user_data
    return not user_data.is_whole or user_data.holds(_NAMED_BY_INSTANCE)


def _is_admitted_by_eks(node: NodeSource, admissions: Admissions) -> bool:
    return any(
        _wanted_type(group) in (_WINDOWS, _wanted_type(node)) for group in admissions.managed_groups_sharing(node)
    )


def _flaw_in_arn(admission: Admission) -> tuple[str, str] | None:
    """What is wrong, and the advice."""
    what = "row in aws-auth" if admission.is_row else "access entry"
    if admission.is_for_profile:
        return f"their {what} names the instance profile", "give it the role's ARN"
    role, reference = admission.principal.resource, bare_reference(admission.arn)
    takes_path = role and reference and reference.attribute == "arn" and (role.values.at("path").text or "/") != "/"
    if admission.is_row and (takes_path or re.search(rf":role/[^/{HOLE}]+/", admission.arn.known_text)):
        return f"the ARN in their {what} has a path", "aws-auth needs the ARN without the role's path"
    return None


def _error(admission: Admission, node: NodeSource, cause: str, advice: str) -> Fault:
    origin = admission.origin
    resource = origin.resource
    return Fault(
        severity="error",
        summary=f"these nodes cannot join the cluster: {cause}",
        span=admission.type.own_span or admission.arn.own_span or origin.span,
        caption=advice,
        cause=(origin.identity,),
        notes=(Note(f"{node.address} has that role", node.span),),
        symptoms=(symptom_text("unauthorized"),),
        grounds=(cause,),
        introduced=node.change and (node.change == "new" or bool(resource and resource.action != "keep")),
    )


@cluster_check("role_not_admitted", "A node role has two access entries.")
def second_entry(cluster: Cluster, assessment: Assessment) -> Iterator[Fault]:
    """The apply fails even if the nodes themselves are declared elsewhere."""
    admissions = Admissions.of(assessment)
    entries = admissions.entries_of(cluster)
    nodes = assessment.survey.nodes_of(cluster) if entries else ()
    roles = [*(each.principal for each in entries if each.is_for_nodes), *map(admissions.role_of, nodes)]
    same = ([each for each in entries if each.principal.is_same(role)] for role in roles)
    for found in dict.fromkeys(tuple(each) for each in same if len(each) > 1):
        declared = {(each.origin.root, each.origin.address): each.origin for each in found}
        # Roots that each make the role, or that only name the cluster, may be for different accounts.
        is_one_account = cluster.resource and len({each.principal.resource for each in found} - {None}) < 2
        if len(declared) > 1 and (is_one_account or len({root for root, _ in declared}) == 1):
            # The user's own block is the easier one to remove.
            first, second, *_ = sorted(declared.values(), key=lambda origin: -len(origin.address))
            yield _twice(second, Note(f"{first.address} is an entry for it", first.span), first)


def _entry_after_group(node: NodeSource, entries: Sequence[Admission]) -> Fault | None:
    """The EKS module hands out a group's role only after the group is made, and by then EKS has added an entry."""
    if not entries:
        return None
    group, role, entry = node.resource, entries[0].principal.resource, entries[0].origin.resource
    if not (group and role and entry and node.module_group and group.module == role.module != entry.module):
        return None
    waits_for_group = len(role.calls) > 1 and any(ref.address == role.address for ref in entries[0].arn.refs)
    if not waits_for_group or entry.action not in ("create", None):
        return None
    fault = _twice(entries[0].origin, Note(f"EKS makes an entry for the role of {node.address}", node.span))
    # An entry that is not known to be new may have been imported.
    return fault if entry.action else replace(fault, severity="warning", likely=True)


def _twice(second: Origin, note: Note, *others: Origin) -> Fault:
    actions = {each.resource.action for each in (second, *others) if each.resource}
    return Fault(
        severity="error",
        name=second.address,
        summary="the node role has two access entries, and EKS refuses the second",
        span=second.span,
        caption="remove one, or set create_access_entry = false",
        notes=(note, Note(f"{second.address} is an entry for it", second.span)),
        symptoms=(symptom_text("entry-in-use"),),
        introduced=None if actions == {None} else bool(actions - {"keep", None}),
    )


def _wrong_type(entry: Admission, node: NodeSource, assessment: Assessment) -> Fault:
    wanted, origin = _wanted_type(node), entry.origin
    fault = _error(entry, node, f"the access entry of their role is {entry.type_name}", f'needs type = "{wanted}"')
    if entry.type_name == _LINUX:
        fault = replace(fault, symptoms=(symptom_text("windows-unauthorized"),))
    if not (origin.graph and origin.resource and origin.resource.type == ENTRY):
        return fault
    if _serves_others(entry, node, assessment):
        return replace(
            fault, caption=f"the entry has other uses; give the nodes a role of their own, with an {wanted} entry"
        )
    cure = Cure(
        title=f'set type = "{wanted}"',
        graph=origin.graph,
        resource=origin.resource,
        path=("type",),
        value=wanted,
        inputs=("access_entries.*.type",),
        costs=("Terraform replaces the access entry.",),
    )
    return replace(fault, cure=cure)


def _serves_others(entry: Admission, node: NodeSource, assessment: Assessment) -> bool:
    """Only a STANDARD entry takes groups and policies, and other nodes may depend on a Linux entry."""
    graph, resource = entry.origin.graph, entry.origin.resource
    assert graph and resource
    if entry.type_name != "STANDARD":
        return any(_wanted_type(other) != _wanted_type(node) for other in assessment.survey.sharing_role(node))
    arns = (each.values.at("principal_arn") for each in graph.of_type("aws_eks_access_policy_association"))
    own = {resource.address, *(ref.address for ref in entry.arn.refs)}
    has_policy = any(own & {ref.address for ref in arn.refs} or arn.text == (entry.arn.text or "") for arn in arns)
    return has_policy or any(resource.values.at(name).is_surely_given for name in ("kubernetes_groups", "user_name"))


def _no_entry(node: NodeSource, admissions: Admissions, mode: str | None) -> Fault | None:
    role = admissions.role_of(node)
    # A role that is made elsewhere is usually admitted there too, unless these files admit the cluster's other nodes.
    is_ours = role.resource or (role.name.strip(HOLE) and admissions.are_declared_for(node.cluster))
    if not is_ours or not (node.cluster and node.cluster.resource) or admissions.may_be_hidden(node):
        return None
    advice = f'add an aws_eks_access_entry with type = "{_wanted_type(node)}", unless one is made elsewhere'
    if mode == "CONFIG_MAP":
        advice = "add the role to aws-auth with the group system:nodes, unless that is done elsewhere"
    return Fault(
        severity="warning",
        name="none",
        summary="nothing in the checked files admits the role of these nodes to the cluster",
        span=node.span,
        caption=advice,
        notes=tuple(_uncounted(node, admissions, mode)),
        symptoms=(symptom_text("unauthorized"),),
        likely=True,
        introduced=node.change and node.change == "new",
    )


def _uncounted(node: NodeSource, admissions: Admissions, mode: str | None) -> Iterator[Note]:
    for each, is_sure in admissions.matching(node):
        if is_sure and each.is_for_nodes:
            yield Note(f"{each.origin.address} does not count while authentication_mode is {mode}", each.origin.span)
