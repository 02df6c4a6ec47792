"""What must be upgraded before a node source can name AL2023 at all."""

from __future__ import annotations

from checker.common.versions import Version, newest_allowed
from checker.community.cloud_posse import FIRST_WITH_AL2023
from checker.edits.changes import NoSoundEditError
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.nodes.images import minor_version
from checker.fixes.al2023.ami_type import has_eks_image
from checker.fixes.al2023.variants import instance_types
from checker.fixes.proposals import FixContext
from checker.fixes.providers import provider_held_below
from checker.terraform.source.lifecycle import Lifecycle

_FIRST_MINOR = 23
_FIRST_PROVIDER = Version(5, 40)
_FIRST_KARPENTER = Version(0, 35)
"""The first tag of aws/karpenter-provider-aws whose EC2NodeClass takes AL2023 as its amiFamily."""


def refuse_obstacles(context: FixContext, node: NodeSource) -> None:
    if not node.traits.has_pools and any(kind.startswith("a1.") for kind in instance_types(node)):
        raise NoSoundEditError("AL2023 does not run on A1 instances; choose a later Graviton type first")
    if (minor_version(node.version) or _FIRST_MINOR) < _FIRST_MINOR:
        raise NoSoundEditError(f"AL2023 starts at Kubernetes 1.{_FIRST_MINOR}")
    group = module_group(node)
    if group and group.is_cloud_posse and group.is_before(FIRST_WITH_AL2023):
        raise NoSoundEditError(f"the module supports AL2023 from {FIRST_WITH_AL2023}; upgrade it first")
    if node.template and Lifecycle(context.site(node.graph, node.template).block).ignores("image_id"):
        raise NoSoundEditError(f"ignore_changes on {node.template.address} would keep the new image from the nodes")
    if node.resource and has_eks_image(node):
        if Lifecycle(context.site(node.graph, node.resource).block).ignores("ami_type"):
            raise NoSoundEditError("ignore_changes on the group would keep the new ami_type from it")
        if held := provider_held_below(context.tracer(node.graph).graph, _FIRST_PROVIDER):
            raise NoSoundEditError(f"the AWS provider knows AL2023 from {_FIRST_PROVIDER}, and {held}")
    if node.traits.has_pools:
        _refuse_old_karpenter(context, node)


def _refuse_old_karpenter(context: FixContext, node: NodeSource) -> None:
    for workload in (presence.workload for presence in context.assessment.survey.on(node)):
        if workload.id == "karpenter" and newest_allowed(workload.version) < _FIRST_KARPENTER:
            raise NoSoundEditError(
                f"Karpenter knows AL2023 from {_FIRST_KARPENTER}, and {workload.address} installs {workload.version}; "
                "upgrade it first"
            )
