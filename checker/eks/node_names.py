"""What the owners of a node source call it."""

from __future__ import annotations

from checker.common.patterns import regex
from checker.eks.model import NodeSource
from checker.graph import Resource

_NAMING_ARGUMENTS = ("node_group_name_prefix", "name_prefix", "node_group_name", "name")
"""Prefixes come first, since a plan also holds the long name that Terraform made from one."""
_GENERATED_PREFIX = "terraform-"
_LABELS_OF_ANY_GROUP = ("this", "default", "main")
_LAST_CALL = regex(r'module\.([\w-]+)(?:\["(.*)"\]|\[\d+\])?\Z')


def own_name(node: NodeSource) -> str:
    """The group's name, its key in a map, or the name of its class."""
    if node.traits.is_locked:
        return "auto-mode"
    resource = node.resource
    if node.manifest or resource is None:
        return node.address.rpartition("/")[2]
    return _written_name(resource) or _name_in_address(resource)


def _written_name(resource: Resource) -> str:
    values = (resource.values if resource.remains else resource.before).at
    names = (values(name).text for name in _NAMING_ARGUMENTS if not values(name).sensitive)
    name = next(filter(None, names), "")
    return "" if name.startswith(_GENERATED_PREFIX) else name.rstrip("-_")


def _name_in_address(resource: Resource) -> str:
    """A module that makes one group calls it `this`, and then the call has the name."""
    if isinstance(resource.key, str):
        return resource.key
    if resource.name in _LABELS_OF_ANY_GROUP and resource.calls:
        own_call = resource.module.removeprefix(resource.calls[-2].address) if resource.calls[1:] else resource.module
        if call := _LAST_CALL.search(own_call):
            return call[2] or call[1]
    return f"{resource.name}[{resource.key}]" if resource.key else resource.name
