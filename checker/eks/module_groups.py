"""Finds the community module's group behind a node source."""

from __future__ import annotations

from checker.community import group_made_by
from checker.community.groups import ModuleGroup
from checker.eks.model import NodeSource

__all__ = ["ModuleGroup", "module_group"]


def module_group(node: NodeSource) -> ModuleGroup | None:
    return group_made_by(node.resource.calls) if node.resource and not node.manifest else None
