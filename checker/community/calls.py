"""A call of a community module, as checks and fixes see it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from checker.common.versions import Constraint, Version
from checker.community import MODULE_NAMES
from checker.community.inputs import ModuleInputs
from checker.community.sources import ModuleSource, parse_source
from checker.graph import CallInstance, Graph, ModuleCall, Span
from checker.graph.resource import own_spans


class PublishedCall(Struct, frozen=True, eq=False, dict=True):
    """One instance of a `module` block, or a Terragrunt unit."""

    graph: Graph
    instance: CallInstance

    @property
    def call(self) -> ModuleCall:
        return self.instance.calls[-1]

    @property
    def source(self) -> ModuleSource:
        return parse_source(self.call.source)

    @property
    def is_unit(self) -> bool:
        """Terragrunt passes inputs in the environment, where Terraform ignores those that the module lacks."""
        return not self.call.address

    @property
    def address(self) -> str:
        return self.call.address or "inputs"

    @property
    def scopes(self) -> tuple[Span, ...]:
        """The user's entries and calls that lead to it, the nearest first."""
        return tuple(own_spans(self.instance.calls))

    @property
    def release(self) -> Version | None:
        """The installed release, else the one that the stand-in models. None when a plan shows only a range."""
        return _release_of(self.call)

    @property
    def title(self) -> str:
        """For messages."""
        return f"version {self.release} of the module" if self.release else "this version of the module"

    @property
    def is_pinned(self) -> bool:
        """Whether its major version is sure."""
        return _pin(self.call) is not None

    @cached_property
    def inputs(self) -> ModuleInputs | None:
        """None when not even the major version is known."""
        return _inputs_of(self.call)

    @cached_property
    def inputs_before(self) -> ModuleInputs | None:
        """The module's inputs at the base revision."""
        before = self.instance.before
        return _inputs_of(before) if before and parse_source(before.source).name == self.source.name else None


def published_calls(graphs: Iterable[Graph]) -> Iterator[PublishedCall]:
    return (PublishedCall(graph, each) for graph in graphs for each in graph.calls_of(MODULE_NAMES))


def _release_of(call: ModuleCall) -> Version | None:
    texts = (call.version.lstrip("= "), parse_source(call.source).revision)
    return next((Version.leading(text) for text in texts if text.count(".") == 2), None)


def _pin(call: ModuleCall) -> Constraint | None:
    """The call's version constraint, if the call is judged as the oldest major version that it allows."""
    wanted, release = parse_source(call.source).constraint(call.constraint), _release_of(call)
    return wanted if wanted and (release is None or release.major == wanted.floor.major) else None


def _inputs_of(call: ModuleCall) -> ModuleInputs | None:
    source, release = parse_source(call.source), _release_of(call)
    allowed = _pin(call) or (Constraint.parse(f"~> {release.major}.0") if release else None)
    return ModuleInputs(source.name, source.subfolder, allowed) if allowed else None
