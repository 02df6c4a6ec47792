"""Splits a target into one for each value that is tried for its variables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from checker.eks.nodes import CLUSTER_TYPES
from checker.graph import InputError, Unchecked
from checker.graph.value import Assumed
from checker.terraform.roots import Root
from checker.terraform.source.finder import Modules
from checker.topology.environments.variable_cases import (
    MOST_CASES,
    VariableChoice,
    cases_of,
    choices_of,
    name_of_case,
    reason_for_case,
    with_assumed,
)
from checker.topology.stages import matching_name
from checker.topology.targets import Target


class Splitter:
    def __init__(self, modules: Modules, unchecked: list[Unchecked]) -> None:
        self._modules = modules
        self._unchecked = unchecked

    def split_clusters(self, targets: Sequence[Target]) -> list[Target]:
        return [each for cases in self._split_all(targets, with_clusters=True) for each in cases]

    def split_others(self, targets: Sequence[Target]) -> list[Target]:
        """The extra cases of a target come after all the targets, so that each target keeps its index."""
        split = self._split_all(targets, with_clusters=False)
        return [*(cases[0] for cases in split), *(each for cases in split for each in cases[1:])]

    def _split_all(self, targets: Sequence[Target], *, with_clusters: bool) -> list[list[Target]]:
        environments: dict[str, list[str]] = defaultdict(list)
        for target in targets:
            environments[target.name] += [target.environment] if target.environment else []
        split = []
        for target in targets:
            choices = self._choices(target.root, with_clusters) if target.root and not target.plan else []
            siblings = environments[target.name]
            # A root that follows its cluster's environments gets no extra ones, since they would have no cluster.
            split.append(self._split(target, choices, siblings, may_add=with_clusters or not siblings))
        return split

    def _choices(self, root: Root, with_clusters: bool) -> list[VariableChoice]:
        try:
            if root.source_graph(self._modules).declares(CLUSTER_TYPES) == with_clusters:
                return choices_of(root, self._modules)
        except (InputError, RecursionError):
            pass  # reported when the root is checked
        return []

    def _split(
        self, target: Target, choices: Sequence[VariableChoice], siblings: Sequence[str], *, may_add: bool
    ) -> list[Target]:
        if not choices:
            return [target]
        narrowed = [_narrowed(choice, target.environment, siblings) for choice in choices]
        fixed = {choice.variable: choice.values[0] for choice in narrowed if len(choice.values) == 1}
        open_choices = [choice for choice in narrowed if len(choice.values) > 1 and may_add]
        cases = cases_of(open_choices)
        if left := cases[MOST_CASES:]:
            reason = f"it has no value, and the code names too many to try ({len(left)} left); list them in [[roots]]"
            variables = dict.fromkeys(name for case in left for name in case if case[name] != cases[0][name])
            self._unchecked += (Unchecked(target.name, f"var.{name}", reason, target.environment) for name in variables)
        return [_in_case(target, fixed, case) for case in cases[:MOST_CASES]]


def _narrowed(choice: VariableChoice, environment: str | None, siblings: Sequence[str]) -> VariableChoice:
    """If the literals are environment names, as `prod` is beside `prod.tfvars`, each environment takes its own name."""
    literals = {name: _literal_for(name, choice) for name in siblings}
    if not any(literals.values()):
        return choice
    if environment is not None and (own := literals[environment]):
        return replace(choice, literals=[own], other=None)
    if environment is not None and choice.other:
        return replace(choice, literals=[])
    return replace(choice, literals=[each for each in choice.literals if each not in literals.values()])


def _literal_for(environment: str, choice: VariableChoice) -> str | None:
    parts = environment.replace("/", "+").split("+")
    stated = (literal for literal in choice.literals if f"{choice.variable}={literal}" in parts)
    return next(stated, None) or matching_name(environment, choice.literals)


def _in_case(target: Target, fixed: Mapping[str, Assumed], case: Mapping[str, Assumed]) -> Target:
    assert target.root is not None
    values = {**fixed, **case}
    if not values:
        return target
    root = with_assumed(target.root, values)
    name = "/".join(filter(None, (target.environment, name_of_case(case)))) or None
    return replace(
        target,
        root=replace(root, given=replace(root.given, environment=name)),
        is_guessed=target.is_guessed or name != target.environment,
        reason=f"{target.reason} {reason_for_case(values)}".lstrip(),
        tried=tuple(values),
        split_from=target.environment,
    )
