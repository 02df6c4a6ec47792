"""What must be upgraded before a node source can name AL2023 at all."""

from __future__ import annotations

from checker.common.patterns import regex
from checker.common.versions import Constraint, Version
from checker.edits.changes import NoSoundEditError
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.nodes.images import minor_version
from checker.fixes.al2023.ami_type import has_eks_image
from checker.fixes.al2023.variants import instance_types
from checker.fixes.proposals import FixContext
from checker.terraform.source.lifecycle import Lifecycle

_FIRST_MINOR = 23
_FIRST_PROVIDER = Version(5, 40)
_LATER_PROVIDERS = (_FIRST_PROVIDER, Version(5, 100), Version(6, 99))
_FIRST_CLOUD_POSSE = Version(3)
_PROVIDER_CONSTRAINT = regex(
    r'required_providers\s*\{(?:[^{}]|\{[^{}]*\})*?\baws\s*=\s*\{[^{}]*\bversion\s*=\s*"(.*?)"'
)


def refuse_obstacles(context: FixContext, node: NodeSource) -> None:
    if not node.traits.has_pools and any(kind.startswith("a1.") for kind in instance_types(node)):
        raise NoSoundEditError("AL2023 does not run on A1 instances; choose a later Graviton type first")
    if (minor_version(node.version) or _FIRST_MINOR) < _FIRST_MINOR:
        raise NoSoundEditError(f"AL2023 starts at Kubernetes 1.{_FIRST_MINOR}")
    group = module_group(node)
    if group and "cloudposse" in group.call.source and group.release and group.release < _FIRST_CLOUD_POSSE:
        raise NoSoundEditError(f"the module supports AL2023 from {_FIRST_CLOUD_POSSE}; upgrade it first")
    if node.template and Lifecycle(context.site(node.graph, node.template).block).ignores("image_id"):
        raise NoSoundEditError(f"ignore_changes on {node.template.address} would keep the new image from the nodes")
    if node.resource and has_eks_image(node):
        if Lifecycle(context.site(node.graph, node.resource).block).ignores("ami_type"):
            raise NoSoundEditError("ignore_changes on the group would keep the new ami_type from it")
        _refuse_old_provider(context, node)


def _refuse_old_provider(context: FixContext, node: NodeSource) -> None:
    for source in context.tracer(node.graph).graph.top.module.sources:
        found = _PROVIDER_CONSTRAINT.search(source.text) if "required_providers" in source.text else None
        constraint = Constraint.parse(found[1]) if found else None
        if constraint and constraint.floor < _FIRST_PROVIDER and not any(map(constraint.allows, _LATER_PROVIDERS)):
            raise NoSoundEditError(
                f"the AWS provider knows AL2023 from {_FIRST_PROVIDER}, and {source.name} holds it below that"
            )
