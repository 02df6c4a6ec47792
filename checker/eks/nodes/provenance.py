"""What a plan does to a node source, and the module calls that lead to it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from checker.common.patterns import regex
from checker.eks.model import Change, NodeSource
from checker.graph import Note, Resource, Value
from checker.graph.resource import ModuleCall, without_credentials

_HOP_LIMIT = regex(r'(?:^|[{,])[ \t]*"?(\w*hop_limit)"?[ \t]*[=:]', re.MULTILINE)
"""An entry may be written in HCL, JSON or YAML."""
_SHARED_OPTIONS = regex(r"metadata|(?:eks_managed_node_group|node_groups)_defaults")


def change_of(resource: Resource | None, node: NodeSource) -> Change | None:
    if resource is None or resource.action is None:
        return None
    if node.before is None:
        return "new"
    unchanged = resource.action in ("keep", "forget") and node.before.values == node.imds.values
    return "existing" if unchanged else "changed"


def unapplied_notes(group: Resource, node: NodeSource) -> Iterator[Note]:
    """A hop limit that the user gives a module under a name, or at a level, that does not reach the template."""
    hop_limit = node.imds.hop_limit
    if not node.template or not hop_limit.value or hop_limit.chosen:
        return
    for call in group.calls:
        entry = call.entry.text if call.entry and call.entry.file.owned else ""
        if "hop_limit" in entry and (written := _HOP_LIMIT.search(entry)):
            yield Note(f"the module does not apply {written[1]} as it is written here", call.entry)
        if not (call.span and call.span.file.owned):
            continue
        for name in filter(_SHARED_OPTIONS.match, call.arguments.entries):
            argument = call.arguments.at(name)
            if _holds_hop_limit(name, argument):
                text = f"{call.address or 'the module'} does not apply the hop limit in {name} to this group"
                yield Note(text, group.place(argument))


def _holds_hop_limit(name: str, argument: Value) -> bool:
    pairs = [(name, argument), *(pair for value in argument.walk() for pair in value.entries.items())]
    return any(key.endswith("hop_limit") and value.is_given and not value.default_of for key, value in pairs)


def module_notes(resource: Resource) -> Iterator[Note]:
    """The reasons why findings on a resource are only likely."""
    if resource.placeholder_for:
        yield Note(f"hopcheck checked one sample instance, since {resource.placeholder_for}")
    if not resource.is_planned:
        yield from (Note(call.doubt, call.span) for call in _own_calls(resource) if call.doubt)


def call_notes(node: NodeSource) -> list[Note]:
    """A note for each module call that leads to a node source."""
    notes = []
    for call in _own_calls(node.resource) if node.resource else ():
        module = f"{without_credentials(call.source)} {call.version}"
        notes.append(Note(f"through {call.address or 'the Terragrunt unit'}, {module}".rstrip(", "), call.span))
    return notes


def _own_calls(resource: Resource) -> Iterator[ModuleCall]:
    """Each call that the user wrote, down to the first module that is somebody else's."""
    for call in resource.calls:
        yield call
        if not call.source.startswith("."):
            return
