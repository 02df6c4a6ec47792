"""What a plan does to a node source, and the way down to it through modules."""

from __future__ import annotations

from collections.abc import Iterator

from checker.eks.model import Change, NodeSource
from checker.graph import Note, Resource


def change_of(resource: Resource | None, node: NodeSource) -> Change | None:
    if resource is None or resource.action is None:
        return None
    if node.before is None:
        return "new"
    unchanged = resource.action in ("keep", "forget") and node.before.values == node.imds.values
    return "existing" if unchanged else "changed"


def module_notes(resource: Resource) -> Iterator[Note]:
    """Each call that the user wrote, down to the first module that is somebody else's."""
    for call in resource.calls:
        source = call.source.rpartition("@")[2].partition("?")[0]  # a URL may carry a token
        yield Note(f"through {call.address or 'the Terragrunt unit'}, {source} {call.version}".rstrip(", "), call.span)
        if call.doubt and resource.action is None:
            yield Note(call.doubt)
        if not source.startswith("."):
            return
