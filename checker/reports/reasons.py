"""A tree of reasons, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from io import StringIO

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from checker.reports.text import printable
from checker.result import Reason


def render_reasons(reasons: Sequence[Reason], *, color: bool, width: int) -> str:
    output = StringIO()
    console = Console(file=output, width=width, color_system="standard" if color else None, force_terminal=color)
    for number, reason in enumerate(reasons):
        # The heading is printed apart, so that a long address is not folded.
        console.print(Text("\n" * bool(number) + printable(reason.text), style="bold"), soft_wrap=True)
        with console.capture() as tree:
            console.print(_with_children(Tree(""), reason.children))
        output.writelines(f"{line.rstrip()}\n" for line in tree.get().splitlines()[1:])
    return output.getvalue()


def _with_children(tree: Tree, reasons: Sequence[Reason]) -> Tree:
    for reason in reasons:
        label = Text(printable(reason.text), overflow="fold")
        if reason.location:
            label.append(f" ({printable(str(reason.location))})", style="cyan")
        _with_children(tree.add(label, guide_style="dim"), reason.children)
    return tree
