"""A migration as text to paste, and what must be upgraded before it can start."""

from __future__ import annotations

from checker.common.versions import newest_allowed
from checker.community.cloud_posse import FIRST_WITH_AL2023
from checker.edits import NoPatchError
from checker.edits.values import NewBlock, yaml
from checker.eks.model import NodeSource
from checker.eks.nodes.images import minor_version
from checker.eks.nodes.options import KUBERNETES_NAMES, Wanted
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.versions import since
from checker.fixes.al2023.variants import has_eks_image, instance_types, variant_of
from checker.fixes.bootstrap.advice import node_config_advice, user_data_advice
from checker.fixes.bootstrap.documents import indented
from checker.fixes.intents import IMAGE, IMDS_OPTIONS, NEW_TEMPLATE, SUCCESSION, USER_DATA
from checker.fixes.nodes.snippets import REPLACES, lacks_template, metadata_options, module_snippet, template_snippet
from checker.fixes.proposals import FixCase, Proposal, hcl_snippet
from checker.fixes.workloads.choice import calling_without_token, needs_token


def al2023(assessment: Assessment, case: FixCase) -> Proposal | None:
    verdict = case.verdict
    if verdict is None or verdict.node.imds.ami_family != "AL2":
        return None
    node = verdict.node
    impact = REPLACES if replaces_group(node) else node.traits.roll_out_impact
    return Proposal(
        title="move these nodes to AL2023",
        impact="" if node.change == "new" else impact,
        snippet=_snippet(node, options_to_keep_access(verdict)),
        language="yaml" if node.manifest else "hcl",
        intent=IMAGE | USER_DATA | IMDS_OPTIONS | NEW_TEMPLATE | SUCCESSION,
        refusal=why_not_yet(verdict),
    )


def why_not_yet(verdict: Verdict) -> str:
    """Empty if nothing has to be upgraded or changed first."""
    node, first_minor = verdict.node, since("kubernetes-with-al2023").minor
    if not node.traits.has_pools and any(kind.startswith("a1.") for kind in instance_types(node)):
        return "AL2023 does not run on A1 instances; choose a later Graviton type first"
    if (minor_version(node.version) or first_minor) < first_minor:
        return f"AL2023 starts at Kubernetes 1.{first_minor}"
    group = node.module_group
    if group and group.is_cloud_posse and group.is_before(FIRST_WITH_AL2023):
        return f"the module supports AL2023 from {FIRST_WITH_AL2023}; upgrade it first"
    first = since("karpenter-with-al2023")
    for workload in (presence.workload for presence in verdict.survey.on(node) if node.traits.has_pools):
        if workload.id == "karpenter" and newest_allowed(workload.version) < first:
            installed = f"{workload.address} installs {workload.version}"
            return f"AL2023 needs Karpenter {first} or later, and {installed}; upgrade it first"
    if (tokenless := calling_without_token(verdict)) and starts_requiring_tokens(verdict):
        return f"{needs_token(tokenless)}, as they are on AL2023"
    return ""


def replaces_group(node: NodeSource) -> bool:
    """Cloud Posse names an image only to call bootstrap.sh. On AL2023 it lets EKS pick one, which takes a new group."""
    group = node.module_group
    return has_eks_image(node) or bool(group and group.is_cloud_posse and not group.argument("ami_image_id").is_given)


def options_to_keep_access(verdict: Verdict) -> Wanted:
    """What must be written for pods to reach IMDS exactly if they do today. The defaults differ in both directions."""
    today = verdict.node.imds
    future = verdict.node.on_al2023 or today
    if future.values == today.values or today.endpoint.value == "disabled":
        return {}
    if today.pods_reach is False:
        return {} if future.pods_reach is False else {"tokens": "required", "hop_limit": 1}
    hops = future.hop_limit.value
    if today.pods_reach is None or (future.pods_reach and isinstance(hops, int) and hops >= verdict.hops_needed):
        return {}
    if future.tokens.value == "optional" and future.tokens.chosen:
        return {}
    return {"endpoint": "enabled", "tokens": "required", "hop_limit": verdict.hops_needed}


def starts_requiring_tokens(verdict: Verdict) -> bool:
    node = verdict.node
    future = options_to_keep_access(verdict).get("tokens") or (node.on_al2023 or node.imds).tokens.value
    return node.imds.tokens.value == "optional" and future == "required"


def _snippet(node: NodeSource, wanted: Wanted) -> str:
    """`wanted` are the settings that keep pods' access to IMDS as it is."""
    if node.traits.family_field:
        return f"{node.traits.family_field}: AmazonLinux2023\n{node_config_advice(node)}"
    if node.traits.has_pools:
        options = {KUBERNETES_NAMES[option]: value for option, value in wanted.items()}
        spec = _class_image(node) + user_data_advice(node) + (yaml({"metadataOptions": options}) if options else "")
        return f"spec:\n{indented(spec, '  ')}"
    if node.manifest:
        return node_config_advice(node)
    return "\n".join(filter(None, (_image(node), user_data_advice(node), _options(node, wanted))))


def _class_image(node: NodeSource) -> str:
    """Aliases came with v1 of the class."""
    family = "amiFamily: AL2023\n" if node.entry.at("amiFamily").is_given else ""
    is_v1 = node.manifest is not None and node.manifest.version == "v1"
    return f"{family}amiSelectorTerms:\n  - alias: al2023@latest\n" if is_v1 else "amiFamily: AL2023\n"


def _image(node: NodeSource) -> str:
    try:
        new = variant_of(node, node.ami_type if has_eks_image(node) and node.ami_type else "")
    except NoPatchError:
        return ""
    ami_type = hcl_snippet({"ami_type": new.ami_type})
    group = node.module_group
    if has_eks_image(node) or (group and not any(group.argument(each).is_given for each in ("ami_id", "ami_image_id"))):
        return ami_type
    folder = f"{node.version or 'VERSION'}/amazon-linux-2023/{new.architecture}/{new.flavour}"
    name = f"/aws/service/eks/optimized-ami/{folder}/recommended/image_id"
    lookup = hcl_snippet({"name": name}, "In the image's lookup:")
    return f"{ami_type}\n{lookup}" if group else lookup


def _options(node: NodeSource, wanted: Wanted) -> str:
    if not wanted:
        return ""
    if for_module := module_snippet(node, wanted):
        return for_module
    if lacks_template(node):
        return template_snippet(node, wanted)
    return hcl_snippet({"metadata_options": NewBlock(metadata_options(wanted))}, "In the launch template:")
