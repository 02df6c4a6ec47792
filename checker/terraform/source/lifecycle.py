"""The `lifecycle` block of a resource."""

from __future__ import annotations

from checker.terraform.addresses import steps
from checker.terraform.syntax.nodes import Block, Tuple


class Lifecycle:
    def __init__(self, resource: Block) -> None:
        blocks = resource.body.blocks_of("lifecycle")
        self._attributes = blocks[0].body.attributes if blocks else {}

    def is_set(self, flag: str) -> bool:
        return flag in self._attributes and self._attributes[flag].expression.span.text.strip('"') == "true"

    def ignores(self, argument: str) -> bool:
        """Whether `ignore_changes` names an argument or a part of it."""
        if "ignore_changes" not in self._attributes:
            return False
        listed = self._attributes["ignore_changes"].expression
        named = listed.elements if isinstance(listed, Tuple) else (listed,)
        return any(steps(element.span.text.strip('"'))[:1] in ([argument], ["all"], ["*"]) for element in named)
