"""The names by which a node source chooses its image, and the instance types that start from that image."""

from __future__ import annotations

from checker.eks.model import NodeSource
from checker.eks.nodes.images import names_behind
from checker.graph import UNSET, Unknown, Value


def image_id(node: NodeSource) -> Value:
    """The image id in its launch template; unset where EKS, Karpenter or eksctl picks the image."""
    return node.template.values.at("image_id") if node.template else UNSET


def selector_terms(node: NodeSource) -> list[Value]:
    return node.entry.at("amiSelectorTerms").elements if node.traits.has_pools else []


def image_names(node: NodeSource) -> list[Value]:
    """The SSM paths and AMI names. Empty unless they are sure to decide the image."""
    if terms := selector_terms(node):
        names = [term.at("name") if term.at("name").is_given else term.at("ssmParameter") for term in terms]
        return names if all(name.is_given for name in names) else []
    written = image_id(node)
    if node.graph is None or not written.is_given or (isinstance(written.data, Unknown) and written.data.variables):
        return []
    own, *looked_up = names_behind(node.graph, written)
    # Beside a filter, a plan also holds the name of the image that was found.
    names = [name for name in looked_up if name.is_given and (name.known_prefix or not name.is_unknown)]
    return names if looked_up else [own]


def instance_types(node: NodeSource) -> list[Value]:
    """For a group. Types that have a launch template of their own are left out."""
    if node.resource is None or node.manifest:
        return []
    values = node.resource.values
    if overrides := values.block("mixed_instances_policy", "launch_template").at("override").elements:
        return [each.at("instance_type") for each in overrides if not each.at("launch_template_specification").is_given]
    if values.block("mixed_instances_policy", "launch_template").at("override").is_unknown:
        return []
    in_template = node.template.values.at("instance_type") if node.template else UNSET
    return [in_template] if in_template.text else values.at("instance_types").elements
