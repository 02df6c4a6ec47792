"""User data that a change swaps for other text, which is not in sight."""

from __future__ import annotations

from collections.abc import Iterator

from checker.eks.bootstrap.user_data import read_user_data
from checker.eks.model import BaseNodes, Boot
from checker.eks.verdicts import Assessment
from checker.graph import Unchecked, Unknown
from checker.graph.value import HOLE

_REASON = "the change gives these nodes user data that is not in sight, so they may not join; check a plan"


def swapped_user_data(assessment: Assessment, past: BaseNodes) -> Iterator[Unchecked]:
    for node in (verdict.node for verdict in assessment.verdicts):
        earlier = past.node(node.root, node.environment, node.address)
        if earlier and (sources := _unread_sources(node.boot)) and sources != _unread_sources(earlier.boot):
            yield Unchecked(node.root, node.address, _REASON, node.environment, may_hold_workloads=False)


def _unread_sources(boot: Boot) -> set[tuple[str, str]]:
    """Where the wholly unknown parts come from: variables, outputs, and look-ups with their arguments."""
    contents = (part.content for part in read_user_data(boot).parts) if boot.has_user_data else ()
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
