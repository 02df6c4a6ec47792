"""One adapter for each community module. Nothing else knows the modules' names, inputs and releases."""

from collections.abc import Sequence

from checker.community import aws_eks, cloud_posse
from checker.community.groups import ModuleGroup
from checker.graph import ModuleCall

MODULE_NAMES = (aws_eks.NAME, cloud_posse.NODE_GROUP, cloud_posse.CLUSTER)
"""As a registry names them."""


def group_made_by(calls: Sequence[ModuleCall]) -> ModuleGroup | None:
    """What the user passes for the node group that some calls lead to."""
    return aws_eks.group_made_by(calls) or cloud_posse.group_made_by(calls)
