"""User data for AL2023 as text to paste. It quotes no line of a script, as those hold secrets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

from checker.common.words import listed
from checker.community.groups import ModuleGroup
from checker.edits.values import Code
from checker.eks.bootstrap.model import Effect
from checker.eks.bootstrap.user_data import NODE_CONFIG, SHELL_SCRIPT
from checker.eks.faults import Fault
from checker.eks.model import NodeSource
from checker.eks.startups import boot_faults
from checker.eks.verdicts import Assessment
from checker.fixes.bootstrap import documents
from checker.fixes.bootstrap.documents import heredoc, indented
from checker.fixes.bootstrap.flags import NodeSettings, keep_startup_taint, kubelet_flags_of
from checker.fixes.bootstrap.reading import missing_fields, obstacles, scripts_of, settings_of, writing_group
from checker.fixes.intents import IGNORED_INPUTS, USER_DATA
from checker.fixes.proposals import FixCase, Proposal, rolling
from checker.fixes.workloads.cluster_facts import NAME, VARIABLES, facts_of
from checker.graph import HOLE, UNSET, Value

_FACTS = {
    "cluster.name": NAME,
    "cluster.apiServerEndpoint": "endpoint",
    "cluster.certificateAuthority": "certificate-authority",
    "cluster.cidr": "service-cidr",
}
_MOST_OBSTACLES = 10
_AS_A_PART = f"As a MIME part of type {NODE_CONFIG}. Scripts are parts beside it, and run before kubelet."


def nodeadm(assessment: Assessment, case: FixCase) -> Proposal | None:
    node = case.node
    if node is None or not (faults := faults_to_repair(assessment, case, node)):
        return None
    comments = dict.fromkeys(f"# {fault.name}: {fault.caption}.\n" for fault in faults if fault.name)
    snippet = "".join(comments) + (node_config_advice(node) if node.boot.family == "AL2023" else "")
    intent = USER_DATA | IGNORED_INPUTS
    return rolling(node, Proposal(title=_title(node, faults), snippet=snippet, language="yaml", intent=intent))


def faults_to_repair(assessment: Assessment, case: FixCase, node: NodeSource) -> Sequence[Fault]:
    """Empty for a finding of another check that shares the rule."""
    effects = get_args(Effect)
    if case.judgement.explanation.name not in ("", *effects) and any(map(case.is_about, effects)):
        return []
    found = boot_faults(node, assessment)
    return [fault for fault in found if case.is_about(fault.fact)] or found


def _title(node: NodeSource, faults: Sequence[Fault]) -> str:
    if all(fault.kind == "ignored-argument" for fault in faults):
        return f"make {listed((fault.name for fault in faults), most=3)} take effect"
    if node.boot.family != "AL2023":
        return "make the user data fit the image"
    return "have the module write user data for nodeadm" if node.module_group else "write the user data for nodeadm"


def node_config_advice(node: NodeSource) -> str:
    """YAML: the settings that translate, under comments on what is left."""
    settings = _settings(node)
    if not (settings.fields or settings.left):
        return ""
    return _left_to_do(settings) + _comments(_AS_A_PART) + _node_config(settings)


def user_data_advice(node: NodeSource) -> str:
    """For nodes that leave AL2, in the language of the place where their user data is written."""
    settings, group = _settings(node), writing_group(node)
    if group:
        return _left_to_do(settings) + (_for_cloud_posse if group.is_cloud_posse else _for_eks_module)(
            node, group, settings
        )
    if not (settings.fields or settings.left):
        return ""
    head = _left_to_do(settings) + _comments(
        "In the user data, keep each script as a part, without its call of bootstrap.sh."
    )
    body = documents.archive([(NODE_CONFIG, _node_config(settings))])
    if node.manifest:
        return f"{head}userData: |\n{indented(body, '  ')}"
    return f"{head}user_data = base64encode({heredoc(body, '')}\n)\n"


def _for_eks_module(node: NodeSource, group: ModuleGroup, settings: NodeSettings) -> str:
    before, flags, after = group.script_names
    given = [name for name in (before, flags, after) if group.argument(name).is_given]
    needs_switch = node.traits.is_managed_group and not (node.boot.merged_by or group.is_bootstrap_on)
    switch = "enable_bootstrap_user_data = true\n" if needs_switch else ""
    parts = [(NODE_CONFIG, heredoc(_node_config(settings), "    "))] if settings.fields else []
    parts += ((SHELL_SCRIPT, f"local.{name}") for name in given if name != flags)
    if not given:
        return switch
    entries = (f'  {{\n    content_type = "{kind}"\n    content      = {content}\n  }},\n' for kind, content in parts)
    notes = [f"On AL2023 the module ignores {listed(given)}."]
    if given != [flags]:
        notes.append("Move each script to the local named here, and start it with an interpreter line.")
    return f"{switch}{_comments(*notes)}cloudinit_pre_nodeadm = [\n{''.join(entries)}]\n"


def _for_cloud_posse(_: NodeSource, group: ModuleGroup, settings: NodeSettings) -> str:
    before, flags, after = group.script_names
    notes = [f"Move the lines of {after} to the end of {before}."] if group.argument(after).is_given else []
    if group.argument(flags).is_given:
        notes.append(f"Remove {flags}, which the module refuses on AL2023.")
    if group.argument("ami_image_id").is_given:
        notes.append("With an image of your own, pass this in userdata_override_base64, in MIME beside your scripts:")
        return _comments(*notes, *_node_config(settings).splitlines())
    words = " ".join(kubelet_flags_of(settings)).replace(HOLE, "...")
    return _comments(*notes) + (f'kubelet_additional_options = ["{words}"] # before your own\n' if words else "")


def _settings(node: NodeSource) -> NodeSettings:
    settings, reasons = NodeSettings(), obstacles(node)
    for shell in scripts_of(node):
        found = settings_of(shell)
        settings.fields |= dict.fromkeys(found.fields, HOLE) if shell.text.whole.sensitive else found.fields
        settings.left += (clause for clause in found.left if not any(each.startswith(clause) for each in reasons))
        settings.is_ipv6 |= found.is_ipv6
    settings.left[:0] = reasons[:_MOST_OBSTACLES]
    if node.traits.has_pools:
        keep_startup_taint(settings)
    group, user_data = writing_group(node), node.boot.content
    if user_data.format is None and not group:
        settings.left.append("its user data is not known, so carry over what it passes to bootstrap.sh")
    if not (node.boot.merged_by or (group and not group.is_cloud_posse)):
        missing = missing_fields(user_data)
        settings.fields |= {field: _example(node, fact_for(field, node, settings)) for field in missing}
    return settings


def _node_config(settings: NodeSettings) -> str:
    return documents.node_config(settings.fields).replace(HOLE, "...")


def _left_to_do(settings: NodeSettings) -> str:
    return _comments(*(f"Left to do: {clause}." for clause in settings.left))


def _comments(*sentences: str) -> str:
    return "".join(f"# {sentence}\n" for sentence in dict.fromkeys(sentences))


def fact_for(field: str, node: NodeSource, settings: NodeSettings) -> str:
    is_ipv6 = settings.is_ipv6 or cluster_network(node).at("ip_family").text == "ipv6"
    return "service-ipv6-cidr" if field == "cluster.cidr" and is_ipv6 else _FACTS[field]


def cluster_network(node: NodeSource) -> Value:
    cluster = node.cluster_resource
    if cluster is None:
        return UNSET
    network = cluster.values.block("kubernetes_network_config")
    if network.is_given or not cluster.calls:
        return network
    passed = cluster.calls[-1].arguments
    family = passed.at("ip_family") if passed.at("ip_family").is_given else passed.at("cluster_ip_family")
    return Value({"ip_family": family})


def _example(node: NodeSource, fact: str) -> str:
    resource = node.cluster_resource
    expression = facts_of(resource.local_address)[fact] if resource and not resource.module else None
    return f"${{{expression.text}}}" if isinstance(expression, Code) else VARIABLES[fact][0].upper()
