"""A value is known, unset or unknown, and remembers where it came from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, final

from msgspec import Struct
from msgspec.structs import replace

from checker.graph.span import Span

HOLE = "\ufffd"
"""Marks an unknown piece in the text of a value."""
_NUMBERS = (int, float)
_SCALARS = frozenset({str, bool, type(None), *_NUMBERS})


class Ref(Struct, frozen=True, gc=False):
    """An attribute of a resource instance, or an output of a module that is not downloaded."""

    address: str
    attribute: str = ""


class Operands(tuple["Value", ...]):
    """The values that went into an unknown. They take no part when values are compared, hashed or printed."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operands)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "..."


@final
class Unknown(Struct, frozen=True):
    """Why a value is not known. Hot code tests for it with `type`, since `isinstance` is slow for a struct."""

    reason: str
    """Completes "it is unknown because ...". Never holds a value's text."""
    variables: frozenset[str] = frozenset()
    """Root variables without a value that it depends on."""
    present: bool = False
    """Sure to be neither null nor empty, as a resource's id is."""
    failed: bool = False
    """Terraform would raise an error here, so `try` moves on."""
    entries: tuple[tuple[Value, Value], ...] = ()
    """For a map whose keys are not all known: the keys and values that it is sure to hold."""
    operands: Operands = Operands()
    """They show whether an edit changes a value that is unknown both before and after it."""
    possible: tuple[tuple[Value, Value], ...] = ()
    """For a collection: all the further keys and values that it may hold. One unknown key may mean many entries."""
    other_than: frozenset[str] = frozenset()
    """Texts that the variable is assumed not to equal, when the "any other value" case is tried."""


class OtherThan(Struct, frozen=True):
    """A value that is not known, except that it is none of these."""

    texts: tuple[str, ...]


Assumed = str | int | bool | OtherThan
"""A value that an environment gives a root variable."""


class Value(Struct, frozen=True):
    data: bool | int | float | str | list[Value] | Mapping[str, Value] | Unknown | None
    span: Span | None = None
    """Where it is written."""
    default_of: str = ""
    """The module that supplied it, when the user did not."""
    refs: tuple[Ref, ...] = ()
    """The attributes that it was read or made from. Kept whether or not it is known."""
    sensitive: bool = False
    """Set on a collection and on everything in it."""
    parts: tuple[Value, ...] = ()
    """For a string made by a template, its pieces in order. Some may be unknown."""
    encodes: Value | None = None
    """For the result of `jsonencode`, `yamlencode` or `base64encode`, what was encoded."""
    shape: Literal["", "list", "set", "map"] = ""
    """Terraform's collection type. Tuples and objects have none."""
    key: Span | None = None
    """For an entry of a mapping in YAML or JSON text, where its key is written."""

    @property
    def is_unknown(self) -> bool:
        return type(self.data) is Unknown

    @property
    def unknown_reason(self) -> str:
        """Why it is unknown; empty if it is not."""
        return self.data.reason if type(self.data) is Unknown else ""

    @property
    def is_unset(self) -> bool:
        return self.data is None

    @property
    def is_given(self) -> bool:
        """False for null, and for 0, false and anything empty, which a state uses for "unset". True if unknown."""
        return bool(self.data)

    @property
    def is_surely_given(self) -> bool:
        """Like `is_given`, but false for an unknown value that may turn out to be null."""
        data = self.data
        return data.present or bool(data.entries) if type(data) is Unknown else self.is_given

    @property
    def own_span(self) -> Span | None:
        """Where the user wrote it; None for a module's default, and for what lies in somebody else's file."""
        return self.span if self.span and self.span.file.owned and not self.default_of else None

    @property
    def text(self) -> str | None:
        """A known string, number or boolean as Terraform would convert it to a string."""
        data = self.data
        if type(data) is str or data is None:
            return data
        if type(data) is bool:
            return "true" if data else "false"
        return str(data) if type(data) in _NUMBERS else None

    @property
    def integer(self) -> int | None:
        if type(self.data) is int:
            return self.data
        try:
            return int((self.text or "").removesuffix(".0"))
        except ValueError:
            return None

    @property
    def boolean(self) -> bool | None:
        if type(self.data) is bool:
            return self.data
        return {"true": True, "false": False}.get((self.text or "").lower())

    @property
    def elements(self) -> list[Value]:
        """The elements of a known list; none otherwise."""
        return self.data if type(self.data) is list else []

    @property
    def entries(self) -> Mapping[str, Value]:
        """The entries of a map whose keys are known; none otherwise."""
        data = self.data
        if type(data) is Lazy or type(data) is dict:
            return data
        if type(data) is Unknown:
            return {key.text: value for key, value in data.entries if key.text is not None}
        return {}

    @property
    def pairs(self) -> Sequence[tuple[Value, Value]]:
        """The keys and values of a map, also where a key is not known."""
        data = self.data
        return data.entries if type(data) is Unknown else [(Value(key), entry) for key, entry in self.entries.items()]

    @property
    def known_text(self) -> str:
        """The string, with `HOLE` in place of each unknown piece."""
        if (text := self.text) is not None:
            return text
        if self.parts:
            return "".join(part.known_text for part in self.parts)
        return HOLE if self.is_unknown else ""

    @property
    def display_text(self) -> str:
        """The string for a message or an address, with `?` in place of each unknown piece."""
        return self.known_text.replace(HOLE, "?")

    @property
    def known_prefix(self) -> str:
        """The string up to its first unknown piece."""
        return self.known_text.partition(HOLE)[0]

    @property
    def known_fragments(self) -> list[str]:
        """The stretches of the string before, between and after its unknown pieces."""
        return self.known_text.split(HOLE)

    def at(self, *path: str | int) -> Value:
        """What lies at `path`: unset where nothing does, unknown beneath an unknown."""
        value = self
        for step in path:
            data = value.data
            if type(step) is str and (type(data) is dict or type(data) is Lazy):  # by far the most common
                value = data.get(step, UNSET)
            elif data is None:
                return UNSET
            elif type(data) is Unknown:
                beneath = Value(Unknown(data.reason, data.variables), value.span, sensitive=value.sensitive)
                value = value.entries.get(str(step), beneath)
            elif isinstance(step, int):
                value = data[step] if isinstance(data, list) and step < len(data) else UNSET
            else:
                value = value.entries.get(step, UNSET)
        return value

    def block(self, *names: str) -> Value:
        """The first nested block of each name in turn. Terraform holds blocks as lists."""
        value = self
        for name in names:
            value = value.at(name)
            if isinstance(value.data, list):
                value = value.at(0)
        return value

    def walk(self) -> Iterator[Value]:
        """This value and everything in it."""
        yield self
        if type(self.data) not in _SCALARS:
            for child in self.elements or self.entries.values():
                yield from child.walk()

    def pieces(self) -> Iterator[Value]:
        """The smallest pieces of a string, through templates within templates."""
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.pieces()

    def plain(self) -> Any:
        """As JSON data, with None for what is unknown."""
        data = self.data
        if type(data) in _SCALARS:
            return data
        if isinstance(data, list):
            return [element.plain() for element in data]
        return None if self.is_unknown else {name: entry.plain() for name, entry in self.entries.items()}

    def marked(self, **marks: Any) -> Value:
        """A copy with fields such as `sensitive` set on it and on everything in it. A lazy map stays lazy."""
        data = self.data
        if isinstance(data, list):
            data = [element.marked(**marks) for element in data]
        elif type(data) is dict:
            data = {name: entry.marked(**marks) for name, entry in data.items()}
        elif type(data) is Lazy:
            data = data.mapped(lambda entry: entry.marked(**marks))
        elif type(data) is Unknown and data.entries:
            data = replace(data, entries=tuple((key.marked(**marks), v.marked(**marks)) for key, v in data.entries))
        return replace(self, data=data, **marks)


UNSET = Value(None)


@final
class Lazy(Mapping[str, Value]):
    """A map whose entries are worked out when first read.

    With `missing`, it answers for every other name too, as a resource does for its computed attributes.
    """

    __slots__ = ("_cache", "_compute", "_names", "missing")

    def __init__(
        self,
        names: Collection[str],
        compute: Callable[[str], Value],
        missing: Callable[[str], Value] | None = None,
    ) -> None:
        self._names = names
        self._compute = compute
        self._cache: dict[str, Value] = {}
        self.missing = missing

    def __getitem__(self, name: str) -> Value:
        value: Value | None = self.get(name)
        if value is None:
            raise KeyError(name)
        return value

    def get(self, name: str, default: Any = None) -> Any:
        """Every reference comes through here, so it avoids the exception that Mapping's own would catch."""
        if (value := self._cache.get(name)) is None:
            source = self._compute if name in self._names else self.missing
            if source is None:
                return default
            value = self._cache[name] = source(name)
        return value

    def mapped(self, change: Callable[[Value], Value]) -> Lazy:
        def changed(name: str) -> Value:
            return change(self[name])

        return Lazy(self._names, changed, changed if self.missing else None)

    def __contains__(self, name: object) -> bool:
        return self.missing is not None or name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def unknown(reason: str, span: Span | None = None, *, refs: tuple[Ref, ...] = (), present: bool = False) -> Value:
    return Value(Unknown(reason, present=present), span, refs=refs)


def wrap(data: Any, span: Span | None = None) -> Value:
    """Plain data as a value. Values inside it are kept as they are."""
    if type(data) is Value:
        return data
    if isinstance(data, (list, tuple)):
        return Value([wrap(element, span) for element in data], span)
    if isinstance(data, dict):
        return Value({str(name): wrap(entry, span) for name, entry in data.items()}, span)
    return Value(data, span)
