"""What instances start from, for the kinds of node source that use a launch template."""

from __future__ import annotations

from checker.account.observations import ClusterEvidence
from checker.eks.model import Boot
from checker.eks.nodes.images import image_of
from checker.eks.nodes.templates import TemplateInUse
from checker.graph import UNSET, Graph, Value, unknown


def user_data_of(template: Value) -> Value:
    """A launch configuration has a second argument for it."""
    encoded = template.at("user_data_base64")
    return encoded if encoded.is_given else template.at("user_data")


def template_boot(graph: Graph, in_use: TemplateInUse, evidence: ClusterEvidence, *, is_before: bool = False) -> Boot:
    """For nodes that get both their image and all their user data from the template."""
    image_id = in_use.values.at("image_id") if in_use.values else UNSET
    image = image_of(graph, image_id, evidence)
    return Boot(
        user_data=user_data_of(in_use.values) if in_use.values else unknown(in_use.gap),
        family=image.family,
        named_family=image.family,
        is_stock_image=image.is_stock,
        image_span=image_id.own_span or image.span,
        graph=graph,
        is_before=is_before,
    )
