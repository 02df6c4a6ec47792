"""What must be upgraded before a node source can name AL2023 at all."""

from __future__ import annotations

from checker.common.versions import newest_allowed
from checker.community.cloud_posse import FIRST_WITH_AL2023
from checker.edits.changes import NoSoundEditError
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.nodes.images import minor_version
from checker.eks.versions import since
from checker.fixes.al2023.ami_type import has_eks_image
from checker.fixes.al2023.variants import instance_types
from checker.fixes.proposals import FixContext
from checker.fixes.providers import provider_held_below
from checker.terraform.source.lifecycle import Lifecycle


def refuse_obstacles(context: FixContext, node: NodeSource) -> None:
    if not node.traits.has_pools and any(kind.startswith("a1.") for kind in instance_types(node)):
        raise NoSoundEditError("AL2023 does not run on A1 instances; choose a later Graviton type first")
    first_minor, first_provider = since("kubernetes-with-al2023").minor, since("provider-with-al2023")
    if (minor_version(node.version) or first_minor) < first_minor:
        raise NoSoundEditError(f"AL2023 starts at Kubernetes 1.{first_minor}")
    group = module_group(node)
    if group and group.is_cloud_posse and group.is_before(FIRST_WITH_AL2023):
        raise NoSoundEditError(f"the module supports AL2023 from {FIRST_WITH_AL2023}; upgrade it first")
    if node.template and Lifecycle(context.site(node.graph, node.template).block).ignores("image_id"):
        raise NoSoundEditError(
            f"ignore_changes on {node.template.address} would stop the new image from reaching the nodes"
        )
    if node.resource and has_eks_image(node):
        if Lifecycle(context.site(node.graph, node.resource).block).ignores("ami_type"):
            raise NoSoundEditError("ignore_changes on the group would stop the new ami_type from being applied")
        if held := provider_held_below(context.tracer(node.graph).graph, first_provider):
            raise NoSoundEditError(f"AL2023 needs AWS provider {first_provider} or later, and {held}")
    if node.traits.has_pools:
        _refuse_old_karpenter(context, node)


def _refuse_old_karpenter(context: FixContext, node: NodeSource) -> None:
    first = since("karpenter-with-al2023")
    for workload in (presence.workload for presence in context.assessment.survey.on(node)):
        if workload.id == "karpenter" and newest_allowed(workload.version) < first:
            raise NoSoundEditError(
                f"AL2023 needs Karpenter {first} or later, and {workload.address} installs {workload.version}; "
                "upgrade it first"
            )
