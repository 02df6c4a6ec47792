"""Lists as unchecked the user data that could not be judged."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from checker.eks.model import Boot, NodeSource
from checker.eks.verdicts import Assessment
from checker.graph import HOLE, Unchecked, Unknown

_REASON = "the change gives these nodes user data that hopcheck cannot read, so they may not join; check a plan"


def unreadable_user_data(nodes: Iterable[NodeSource]) -> Iterator[Unchecked]:
    """User data whose text is known, but too long or too damaged."""
    for node in (node for node in nodes if node.boot.user_data.text):
        if (text := node.boot.content.text.whole).is_unknown and not node.boot.content.config:
            reason = f"its user data was not judged: {text.unknown_reason}"
            yield Unchecked(
                node.root, node.address, reason, node.environment, may_hold_nodes=False, may_hold_workloads=False
            )


def swapped_user_data(assessment: Assessment) -> Iterator[Unchecked]:
    """Unknown user data that comes from somewhere else than at the base."""
    for node in assessment.nodes:
        earlier = assessment.infrastructure.at_base(node)
        if earlier and (sources := _unread_sources(node.boot)) and sources != _unread_sources(earlier.boot):
            yield Unchecked(node.root, node.address, _REASON, node.environment, may_hold_workloads=False)


def _unread_sources(boot: Boot) -> set[tuple[str, str]]:
    """Where the wholly unknown parts come from: variables, outputs, and look-ups with their arguments."""
    contents = (part.content for part in boot.content.parts) if boot.has_user_data else ()
    pending = [each for each in contents if set(each.known_text.strip()) == {HOLE}]
    found: set[tuple[str, str]] = set()
    followed: set[str] = set()
    while pending:
        for value in pending.pop().walk():
            if isinstance(value.data, Unknown):
                found.update(("variable", name) for name in value.data.variables)
            for ref in value.refs:
                source = boot.graph.get(ref.address) if boot.graph else None
                found.add((source.type if source else ref.address, ref.attribute))
                if source and source.type.startswith("data.") and ref.address not in followed:
                    followed.add(ref.address)
                    for name, argument in source.values.entries.items():
                        found.add((name, " ".join(each.known_text for each in argument.walk())))
                        pending.append(argument)
    return found
