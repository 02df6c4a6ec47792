"""Chooses the values to try for root variables that have none."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import Unknown
from checker.graph.value import Assumed, OtherThan
from checker.terraform.language import evaluate
from checker.terraform.roots import Root
from checker.terraform.source.finder import Modules
from checker.terraform.source.graph import SourceGraph
from checker.terraform.syntax import nodes
from checker.topology.environments.comparisons import comparisons_of
from checker.topology.environments.outlines import (
    NODE_SETTING_TYPES,
    WORKLOAD_TYPES,
    declares_for_kubernetes,
    normalized,
    outline,
)

MOST_CASES = 16
_MOST_LITERALS = 64
_TYPES = (*NODE_SETTING_TYPES, *WORKLOAD_TYPES)
_BOOLEANS = ("false", "true")
_PROBE = "valuethatnocodenames"
_SETTINGS = (
    "ami_type|amiFamily|alias|image_id|version|http_endpoint|httpEndpoint|http_tokens|httpTokens"
    "|http_put_response_hop_limit|httpPutResponseHopLimit"
)
_PROBE_AS_SETTING = rf"""(?i)\b(?:{_SETTINGS})["']?: *["']?{_PROBE}"""


class VariableChoice(Struct, frozen=True):
    """A variable that has no value, and that decides which nodes or workloads exist."""

    variable: str
    literals: Sequence[str]
    """The values that each get an environment."""
    other: OtherThan | None
    """Any other value. None if the code takes no other."""

    @property
    def values(self) -> list[Assumed]:
        return [self.other, *self.literals] if self.other else list(self.literals)


def choices_of(root: Root, modules: Modules) -> list[VariableChoice]:
    if root.deployment is not None:
        return []  # a Stack states its inputs
    graph = root.source_graph(modules)
    if not declares_for_kubernetes(graph, _TYPES):
        return []
    valueless = [name for name in graph.top.module.variables if _is_valueless(graph, name)]
    return [choice for name in valueless if (choice := _Trial(root, modules, name).choice(graph))]


def cases_of(choices: Sequence[VariableChoice]) -> list[dict[str, Assumed]]:
    """Every combination of values or, if there are too many, enough to try each value once."""
    names, columns = [choice.variable for choice in choices], [choice.values for choice in choices]
    if math.prod(map(len, columns)) <= MOST_CASES:
        return [dict(zip(names, row, strict=True)) for row in itertools.product(*columns)]
    first = {name: column[0] for name, column in zip(names, columns, strict=True)}
    alone = [first | {name: value} for name, column in zip(names, columns, strict=True) for value in column[1:]]
    return [first, *alone]


def name_of_case(case: Mapping[str, Assumed]) -> str:
    """A lone variable usually names the environment, as a workspace does. Empty if no variable has a literal."""
    literals = {name: value for name, value in case.items() if isinstance(value, str)}
    is_lone = len(case) == 1 and not any(value in _BOOLEANS for value in literals.values())
    return "+".join(value if is_lone else f"{name}={value}" for name, value in literals.items())


def reason_for_case(case: Mapping[str, Assumed]) -> str:
    def described(value: Assumed) -> str:
        return f'"{value}", which the code names' if isinstance(value, str) else "a value that the code does not name"

    return " ".join(f"var.{name} has no value, so it is tried as {described(value)}." for name, value in case.items())


def with_assumed(root: Root, values: Mapping[str, Assumed]) -> Root:
    return replace(root, given=replace(root.given, assumed={**root.given.assumed, **values}))


def _is_valueless(graph: SourceGraph, name: str) -> bool:
    data = graph.own_variable(name).data
    is_missing = type(data) is Unknown and data.variables == {name} and not data.other_than
    return is_missing and not graph.top.is_sensitive(name)


class _Trial:
    """Evaluates a root with one value after another for one variable."""

    def __init__(self, root: Root, modules: Modules, variable: str) -> None:
        self._root = root
        self._modules = modules
        self._variable = variable

    def choice(self, graph: SourceGraph) -> VariableChoice | None:
        declared = graph.top.module.variables[self._variable].body.attributes.get("type")
        if declared and nodes.dotted_name(declared.expression) == "bool":
            return self._both_ways()
        found = comparisons_of(graph.top, {f"var.{self._variable}"})
        if not found.literals:
            return None
        probed = self._with(_PROBE)
        usual = outline(probed, _TYPES)
        if any(re.search(_PROBE_AS_SETTING, line) for _, line in usual):
            return None  # the variable is itself a setting, and allowing a value does not mean that anyone passes it
        graphs = {literal: self._with(literal) for literal in found.literals[:_MOST_LITERALS]}
        allowed = [literal for literal, each in graphs.items() if self._is_allowed(each)]
        # A value that is only copied, for example into a name, decides nothing.
        outlines = {each: outline(graphs[each], _TYPES) for each in allowed}
        deciding = [it for it in allowed if normalized(outlines[it], (_PROBE, it)) != normalized(usual, (_PROBE, it))]
        if not deciding:
            return None
        if found.required_keys or not (self._is_allowed(probed) or self._allows_unnamed_values(graph)):
            return VariableChoice(self._variable, allowed, None)
        return VariableChoice(self._variable, deciding, OtherThan(tuple(graphs)))

    def _both_ways(self) -> VariableChoice | None:
        """A switch that only adds or removes nodes is not tried, since placeholders stand for those."""
        off, on = (outline(self._with(value), NODE_SETTING_TYPES) for value in _BOOLEANS)
        addresses, other_addresses = ([line for name, line in each if name == "address"] for each in (off, on))
        return VariableChoice(self._variable, _BOOLEANS, None) if off != on and addresses == other_addresses else None

    def _with(self, value: str) -> SourceGraph:
        return with_assumed(self._root, {self._variable: value}).source_graph(self._modules)

    def _is_allowed(self, graph: SourceGraph) -> bool:
        return all(evaluate(each, graph.top.scope).boolean is not False for each in self._validations(graph))

    def _allows_unnamed_values(self, graph: SourceGraph) -> bool:
        """A check of length or format also rejects the probe, but does not limit the variable to listed values."""
        return not any(_lists_values(part) for each in self._validations(graph) for part in nodes.walk(each))

    def _validations(self, graph: SourceGraph) -> list[nodes.Expression]:
        checks = graph.top.module.variables[self._variable].body.blocks_of("validation")
        return [each.expression for check in checks if (each := check.body.attributes.get("condition"))]


def _lists_values(expression: nodes.Expression) -> bool:
    """As `contains`, `==` and a pattern such as `"dev|prod"` do."""
    if isinstance(expression, nodes.Literal):
        return bool(re.search(r"\w\|\w", str(expression.value)))
    return nodes.calls(expression, "contains") or (isinstance(expression, nodes.Binary) and expression.operator == "==")
