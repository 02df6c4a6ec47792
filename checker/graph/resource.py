"""Resource instances, the same from a plan, from source or from both."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct, json

from checker.common.patterns import regex
from checker.graph.span import SourceFile, Span
from checker.graph.value import UNSET, Value

Action = Literal["create", "update", "replace", "keep", "delete", "forget"]
_INSTANCE_KEY = regex(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]')


class ModuleCall(Struct, frozen=True):
    """One step on the way down from a root to a resource."""

    address: str
    source: str
    version: str = ""
    span: Span | None = None
    """The whole `module` block."""
    entry: Span | None = None
    """With `for_each`, where this instance's element is written."""
    arguments: Value = UNSET
    """What the caller passes."""
    doubt: str = ""
    """Why findings in this module are only likely."""
    is_own_copy: bool = False
    """The checkout's copy is read in place of another revision, so even the user's own text may differ there."""
    constraint: str = ""
    """The downloaded release, else the call's version constraint."""


class CallInstance(Struct, frozen=True):
    """One instance of a module call."""

    calls: tuple[ModuleCall, ...]
    """From the root down to the call itself."""
    files: Collection[SourceFile] = ()
    """The user's code in the root and its modules, which may read the values that the call is given."""
    before: ModuleCall | None = None
    """The call at the base revision."""


class Resource(Struct, eq=False, kw_only=True):
    address: str
    type: str
    """A data source's type starts with `data.`."""
    name: str
    key: int | str | None = None
    module: str = ""
    """The address of its module instance; empty in the root."""
    values: Value
    """Its arguments after the change. One that the configuration leaves out is unset, unless a plan knows it."""
    before: Value = UNSET
    action: Action | None = None
    """None without a plan or a base revision."""
    is_planned: bool = False
    """Whether its values come from a plan or a state, and are not worked out from source."""
    creates_first: bool = False
    """A replacement makes the new one before it destroys the old: by the plan's order, else by `lifecycle`."""
    ignores: Callable[[str], bool] = lambda argument: False
    """Whether `ignore_changes` names an argument. It is known only without a plan, which has the true values."""
    configured: Container[str] = ()
    """The arguments and blocks that the configuration is sure to set. The provider may fill in others."""
    depends_on: Sequence[str] = ()
    """For a plan without source, the addresses in its `depends_on` and in that of the calls that lead to it."""
    provider: str = ""
    """The key of its provider configuration in `Graph.providers`, such as `helm.blue`."""
    span: Span | None = None
    """Its whole block, which may lie in a file that the user does not own."""
    entry: Span | None = None
    """With `for_each`, where this instance's element is written."""
    calls: tuple[ModuleCall, ...] = ()
    placeholder_for: str = ""
    """Set on a placeholder for zero or more unknown instances. The reason, such as "its count is unknown: ..."."""
    contradiction: str = ""
    """How the source disagrees with the plan, in the arguments read so far."""

    @property
    def remains(self) -> bool:
        return self.action != "delete"

    @property
    def is_created(self) -> bool:
        """Whether the change creates it, also as a replacement."""
        return self.action in ("create", "replace")

    @property
    def is_changed(self) -> bool | None:
        """None without a plan or a base revision."""
        return self.action and self.action != "keep"

    @property
    def local_address(self) -> str:
        """How its own module refers to it."""
        return instance_address(f"{self.type}.{self.name}", self.key)

    @property
    def blame(self) -> Span | None:
        """The nearest place that the user owns: the block, else the entry or the call that leads to it."""
        return self.span if self.span and self.span.file.owned else next(own_spans((*self.calls, self)), None)

    @property
    def scopes(self) -> tuple[Span, ...]:
        """Its entry and block, then the entries and calls above it."""
        return tuple(own_spans((*self.calls, self)))

    def place(self, *values: Value) -> Span | None:
        """The span of the first of `values` that the user wrote, else `blame`."""
        return next(filter(None, (value.own_span for value in values)), self.blame)


def own_spans(steps: Sequence[ModuleCall | Resource]) -> Iterator[Span]:
    """The entries and blocks that the user wrote on a way down from a root, the innermost first."""
    return (span for step in reversed(steps) for span in (step.entry, step.span) if span and span.file.owned)


def instance_address(address: str, key: int | str | None) -> str:
    """As Terraform writes it."""
    if isinstance(key, str):
        key = json.encode(key.encode(errors="replace").decode()).decode().replace("${", "$${").replace("%{", "%%{")
    return address if key is None else f"{address}[{key}]"


def without_keys(text: str, replacement: str = "") -> str:
    """Removes the instance keys from an address, or from the addresses in a sentence."""
    return _INSTANCE_KEY.sub(replacement, text)


def without_credentials(source: str) -> str:
    """A module's URL may carry a token before the host or in its query."""
    return source.rpartition("@")[2].partition("?")[0]


def address_matches(pattern: str, address: str) -> bool:
    """`*` matches any text. A resource's address also matches its instances, and a module's everything in it."""
    if "*" not in pattern:
        return address == pattern or address.startswith((f"{pattern}.", f"{pattern}["))
    literal = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(address, literal) or fnmatchcase(address, literal + "[.[]*")


class Unchecked(Struct, frozen=True):
    """Something that may hold nodes or workloads and could not be looked at."""

    root: str
    address: str
    reason: str
    environment: str | None = None
    may_hold_nodes: bool = True
    """False when it can hide only workloads, or nothing at all."""
    touched: bool | None = None
    """Whether the change can bear on it; None without a base revision."""
    may_hold_workloads: bool = True
    """False when it surely hides no workloads, so it does not keep nodes from being closed."""
    may_break_workloads: bool = False
    """The change adds it, and a workload in it may run on nodes that block IMDS."""


class Graph(Protocol):
    """The resources of one root. Nothing is evaluated until it is asked for."""

    root: str
    """Its name in reports: the folder, or the plan file when no source goes with it."""
    directory: Path
    environment: str | None

    def __hash__(self) -> int:
        """By identity."""

    def unchecked(self, types: Collection[str]) -> list[Unchecked]:
        """The missing modules, and then the unknown counts that may hide instances of these types."""

    def of_type(self, type_name: str) -> Sequence[Resource]:
        """Every instance of a type, those that the plan deletes included."""

    def get(self, address: str) -> Resource | None: ...

    def calls_of(self, modules: Collection[str]) -> Sequence[CallInstance]:
        """The calls of some published modules, by their names in a registry. No other call is expanded."""

    def unread_call_arguments(self) -> Mapping[str, Value]:
        """The arguments of each call whose module is not read, by its address."""

    def providers(self) -> Mapping[str, Value]:
        """The arguments of each provider configuration."""


def unknown_counts(graph: Graph, types: Collection[str]) -> list[Unchecked]:
    """The blocks whose unknown `count` or `for_each` may hide instances of these types."""
    missing_code = set(graph.unchecked(()))
    return [gap for gap in graph.unchecked(types) if gap not in missing_code]
