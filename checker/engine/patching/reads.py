"""Which references in an expression give another value after an edit."""

from __future__ import annotations

from collections.abc import Iterator, Set

from msgspec import Struct
from msgspec.structs import astuple

from checker.common.patterns import regex
from checker.graph import Unknown, Value
from checker.terraform.language import evaluate
from checker.terraform.language.scope import Scope
from checker.terraform.syntax import nodes
from checker.terraform.syntax.nodes import Expression

_NAME = regex(
    r"(?<![\w.])(?:(?:var|local|module)\.[\w-]+|data\.[\w-]+\.[\w-]+|each\.value"
    r"|(?:file|filebase64|templatefile)(?=\())"
)
_DATA_SOURCE = regex(r"(?<![\w-])data\.[\w-]+\.[\w-]+")
FILE_FUNCTIONS = frozenset({"file", "filebase64", "templatefile"})
"""They count as names, since an edit to a file changes what they give."""
_DIGESTS = ("md5", "sha1", "sha256", "sha512", "base64sha256", "base64sha512")
_SELECTING_FUNCTIONS = ("keys", "length", "lookup")


def names_in(text: str) -> set[str]:
    """The named values that some code may refer to, such as `var.size` or `module.settings`."""
    return set(_NAME.findall(text))


class Read(Struct, frozen=True):
    """A reference whose value the edit changes."""

    reference: Expression
    entry: Expression
    """The innermost argument, or value of an object, that holds it."""
    value: Value
    """Before the edit."""


class Scopes(Struct, frozen=True):
    """One place in the code, before and after an edit."""

    before: Scope
    after: Scope
    names: Set[str]
    """Those that the edit may change. No other reference is evaluated."""

    def reads(self, expression: Expression, entry: Expression | None = None) -> Iterator[Read]:
        """Reading a part of a map that stays the same, as `local.sizes.max` or `keys(local.sizes)` may, is no read."""
        mentioned = self.names & names_in(expression.span.text)
        if not mentioned:
            return
        entry = entry or expression
        if isinstance(expression, nodes.Call):
            if expression.name in _DIGESTS and mentioned <= FILE_FUNCTIONS:
                return  # a file's digest is there to change with the file
            if expression.name in self.names and (text := self._edited_file(expression)):
                yield Read(expression, entry, text)
                return
        is_reference = self._is_reference(expression)
        if is_reference or _selects(expression):
            before, after = evaluate(expression, self.before), evaluate(expression, self.after)
            is_same = same(before, after) and not self._is_looked_up(expression, before)
            if is_same and (is_reference or all(map(_is_settled, before.walk()))):
                return
            if is_reference:
                yield Read(expression, entry, before)
                return
        for child in _children(expression):
            yield from self.reads(child, None if isinstance(expression, nodes.Object) else entry)

    def _edited_file(self, call: nodes.Call) -> Value | None:
        """The text of the file that a call reads, if the edit changes it."""
        plain = nodes.Call(call.span, "file", call.arguments[:1])
        before, after = evaluate(plain, self.before), evaluate(plain, self.after)
        return None if same(before, after) else before

    def _is_looked_up(self, expression: Expression, value: Value) -> bool:
        """A data source's result is unknown, so a change to it cannot be seen."""
        sources = (name for ref in value.refs for name in _DATA_SOURCE.findall(ref.address))
        return value.is_unknown and (expression.span.text.startswith("data.") or not self.names.isdisjoint(sources))

    def _is_reference(self, expression: Expression) -> bool:
        """A name, and steps into it that are all known."""
        while isinstance(expression, nodes.GetAttribute | nodes.Index):
            if isinstance(expression, nodes.Index) and evaluate(expression.key, self.before).text is None:
                return False
            expression = expression.target
        return isinstance(expression, nodes.Name)


def _selects(expression: Expression) -> bool:
    if isinstance(expression, nodes.Call):
        return expression.name in _SELECTING_FUNCTIONS
    return isinstance(expression, nodes.For | nodes.Splat | nodes.GetAttribute | nodes.Index)


def _is_settled(value: Value) -> bool:
    """Known, or an attribute such as a resource's id, which no value of the code goes into."""
    return not isinstance(value.data, Unknown) or value.data.present


def _children(expression: Expression) -> Iterator[Expression]:
    pending = list(astuple(expression))
    while pending:
        field = pending.pop(0)
        if isinstance(field, Expression):
            yield field
        elif isinstance(field, tuple):
            pending += field


def same(first: Value, second: Value) -> bool:
    """As far as the two are known."""
    if first.is_unknown != second.is_unknown or first.known_text != second.known_text:
        return False
    if list(first.entries) != list(second.entries) or len(first.elements) != len(second.elements):
        return False
    if first.is_unknown and first.encodes and second.encodes:
        return same(first.encodes, second.encodes)
    inner = zip((*first.elements, *first.entries.values()), (*second.elements, *second.entries.values()), strict=True)
    return first.is_unset == second.is_unset and all(same(*pair) for pair in inner)
