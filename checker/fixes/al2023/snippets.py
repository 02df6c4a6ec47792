"""A migration as text to paste: the image, the user data and the settings of IMDS."""

from __future__ import annotations

from checker.edits.changes import NoSoundEditError
from checker.edits.values import NewBlock
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.nodes.options import Wanted
from checker.fixes.al2023.ami_type import has_eks_image
from checker.fixes.al2023.variants import variant_of
from checker.fixes.bootstrap.advice import node_config_advice, user_data_advice
from checker.fixes.bootstrap.written_text import indented
from checker.fixes.nodes.snippets import lacks_template, metadata_options, module_snippet, template_snippet
from checker.fixes.proposals import hcl_snippet

_CLASS_OPTIONS = {"endpoint": "httpEndpoint", "tokens": "httpTokens", "hop_limit": "httpPutResponseHopLimit"}


def snippet(node: NodeSource, wanted: Wanted) -> str:
    """`wanted` are the settings that keep pods' access to IMDS as it is."""
    if node.traits.family_field:
        return f"{node.traits.family_field}: AmazonLinux2023\n{node_config_advice(node)}"
    if node.traits.has_pools:
        return f"spec:\n{indented(_class_image(node) + user_data_advice(node) + _class_options(wanted), '  ')}"
    if node.manifest:
        return node_config_advice(node)
    return "\n".join(filter(None, (_image(node), user_data_advice(node), _options(node, wanted))))


def _class_image(node: NodeSource) -> str:
    """Aliases came with v1 of the class."""
    family = "amiFamily: AL2023\n" if node.entry.at("amiFamily").is_given else ""
    is_v1 = node.manifest is not None and node.manifest.api_version.endswith("/v1")
    return f"{family}amiSelectorTerms:\n  - alias: al2023@latest\n" if is_v1 else "amiFamily: AL2023\n"


def _class_options(wanted: Wanted) -> str:
    lines = "".join(f"  {_CLASS_OPTIONS[option]}: {value}\n" for option, value in wanted.items())
    return f"metadataOptions:\n{lines}" if lines else ""


def _image(node: NodeSource) -> str:
    try:
        new = variant_of(node, node.ami_type if has_eks_image(node) and node.ami_type else "")
    except NoSoundEditError:
        return ""
    ami_type = hcl_snippet({"ami_type": new.ami_type})
    group = module_group(node)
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
