"""The places in a source where a value can be written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from checker.graph import UNSET, Span, Value
from checker.inputs.scanner import TERRAFORM_SUFFIXES, VARIABLE_FILE_SUFFIXES
from checker.terraform.addresses import Key, Step
from checker.terraform.syntax import nodes, parse_file
from checker.terraform.syntax.nodes import Block, Expression

if TYPE_CHECKING:
    from checker.terraform.language.scope import Scope
    from checker.terraform.source.instance import ModuleInstance
    from checker.terraform.source.terragrunt import Unit

Steps = tuple[Step, ...]


class Frame(Struct, frozen=True, eq=False):
    """The context in which an expression is evaluated."""

    scope: Scope
    owner: ModuleInstance | Unit | None = None
    """None where nothing can be referred to: in a variable file or a default."""
    depth: int = 0
    loops: Mapping[str, Loop] = {}
    selector: tuple[str, Key] | None = None
    """An expression that tells this instance from the others that share the text, and its value."""


class Loop(Struct, frozen=True):
    """Where the value of a loop variable comes from."""

    collection: Expression
    frame: Frame
    key: Step
    via: Steps = ()
    """From the variable to the element, as `value` in `each.value`."""


class Merge(Struct, frozen=True, eq=False):
    """A map that is defined elsewhere. A fix adds entries by wrapping its use in `merge`."""

    expression: Expression
    value: Value
    within: Steps
    """The path to the inner map that gets the entries."""

    @property
    def span(self) -> Span:
        return self.expression.span


class Slot(Struct, frozen=True, eq=False):
    """A place to write a value. It replaces `current` if there is one, and else is added to `holder` at `path`."""

    holder: Block | nodes.Object | Value | Merge | None
    """A Value is a mapping in YAML or JSON text."""
    path: Steps
    current: Expression | Value | None = None
    frame: Frame | None = None
    hidden: Value = UNSET
    """The map in effect now, which a new map in this slot would replace."""

    @property
    def span(self) -> Span | None:
        target = self.current or self.holder
        return target.span if target else None

    @property
    def is_literal(self) -> bool:
        return self.holder is not None and isinstance(self.current, nodes.Literal | Value)

    @property
    def takes_expressions(self) -> bool:
        return self.frame is not None and self.frame.owner is not None

    @property
    def identity(self) -> tuple[Span | None, Steps]:
        return self.span, (*self.holder.within, *self.path) if isinstance(self.holder, Merge) else self.path

    def lies_in(self, block: Block) -> bool:
        """Whether it is an argument of the block, or of one nested in it."""
        return isinstance(self.holder, Block) and block.span.covers(self.holder.span)


def data_slot(document: Value, path: Steps) -> Slot | None:
    """The slot at `path` in a value that was read from YAML or JSON text."""
    while len(path) > 1 and (document.at(path[0]).entries or document.at(path[0]).elements):
        document, path = document.at(path[0]), path[1:]
    if not any(entry.key for entry in document.entries.values()):
        return None
    return Slot(document, path, document.entries.get(str(path[0])))


class Site(Struct, frozen=True):
    """The block of one resource instance."""

    block: Block
    frame: Frame
    instance: ModuleInstance


def tuple_at(span: Span) -> nodes.Tuple | None:
    """The list that is written at a span, if it is written in HCL."""
    if not span.file.path.name.endswith((*TERRAFORM_SUFFIXES, *VARIABLE_FILE_SUFFIXES, ".hcl")):
        return None
    around = nodes.enclosing(parse_file(span.file), span)
    return next((node for node in around if isinstance(node, nodes.Tuple) and node.span == span), None)
