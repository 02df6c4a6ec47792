"""A call of bootstrap.sh, the script that joins AL2 nodes to their cluster."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from checker.eks.bootstrap.shell import Command, Script, Word
from checker.graph import HOLE

BOOTSTRAP_SCRIPT = "/etc/eks/bootstrap.sh"


class BootstrapCall(Struct, frozen=True):
    """Offsets are those of the script's text. `Text.span` and `Text.cut` turn them into places and values."""

    command: Command
    program: Word
    operands: tuple[Word, ...]
    """The positional arguments. The first is the cluster's name."""
    flags: tuple[tuple[str, Word | None], ...]
    """Each takes the next word as its value."""

    @property
    def is_computed(self) -> bool:
        """Whether the shell works out any of its words."""
        return any(word.is_computed for word in self.command.arguments)

    @property
    def has_holes(self) -> bool:
        return any(HOLE in word.text for word in self.command.arguments)


def bootstrap_calls(script: Script) -> Iterator[BootstrapCall]:
    for command in script.commands:
        words = command.run_words
        if words and (script.literal(words[0]) or "").endswith(BOOTSTRAP_SCRIPT):
            operands, flags, rest = [], [], iter(words[1:])
            for word in rest:
                if word.text.startswith("--"):
                    flags.append((word.text, next(rest, None)))
                else:
                    operands.append(word)
            yield BootstrapCall(command, words[0], tuple(operands), tuple(flags))
