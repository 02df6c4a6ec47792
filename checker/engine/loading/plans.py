"""Finds the source that each plan was made from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from checker.engine.loading import NAME_PLAN_FOLDER, UNIT_PLAN
from checker.engine.loading.roots import RootFinder
from checker.graph import InputError
from checker.inputs.files import absolute
from checker.inputs.scanner import GENERATED_STACK, TERRAGRUNT_FILE
from checker.terraform.plan.graph import PlanGraph
from checker.terraform.roots import Root
from checker.topology.targets import Target


def joined_targets(
    plans: Sequence[PlanGraph],
    roots: Sequence[Root],
    finder: RootFinder,
    source: Path | None,
    offered: Sequence[Root],
    plan_folders: Sequence[Path],
) -> list[Target]:
    """`offered` are the roots under `--source`. A root without a plan is checked alone."""
    here = source or absolute(".")
    units = _UnitsOfPlans(finder, here, offered or roots, plan_folders)
    pairs = []
    for plan in plans:
        root = units.unit_of(plan)
        if root is None and not units.is_in_plan_folder(plan):
            root = _source_of(plan, roots, finder, here, offered)
        pairs.append((plan, root))
    uses = Counter(root.directory for _, root in pairs if root)
    targets = []
    for plan, root in pairs:
        if root and uses[root.directory] > 1:
            root = replace(root, name=plan.name)
        targets.append(Target(root, plan))
    return targets + [Target(root) for root in roots if root.directory not in uses]


class _UnitsOfPlans:
    """Terragrunt writes each plan at its unit's path beneath the folder of plans.

    Many units run one module, so only that path shows which unit a plan belongs to.
    """

    def __init__(self, finder: RootFinder, here: Path, named: Sequence[Root], plan_folders: Sequence[Path]) -> None:
        self._finder = finder
        self._here = here
        self._named = [root for root in named if root.is_unit]
        self._plan_folders = plan_folders

    def is_in_plan_folder(self, plan: PlanGraph) -> bool:
        return any(folder in plan.directory.parents for folder in self._plan_folders)

    def unit_of(self, plan: PlanGraph) -> Root | None:
        if Path(plan.name).name != UNIT_PLAN:
            return None
        fitting = [unit for unit in self._at_path_of(plan) if self._may_be_source(plan, unit)]
        return fitting[0] if len(fitting) == 1 else None

    def _at_path_of(self, plan: PlanGraph) -> list[Root]:
        folder = next((folder for folder in self._plan_folders if folder in plan.directory.parents), None)
        if folder is None:
            # The plans were named one by one, so it is not known where their folder begins.
            for above in reversed(plan.directory.parents):
                directory = self._here / plan.directory.relative_to(above)
                is_unit = self._finder.modules.files.exists(directory / TERRAGRUNT_FILE)
                if not (is_unit or GENERATED_STACK in directory.parts):
                    continue
                if found := [unit for unit in self._units if unit.directory == directory]:
                    return found
            return []
        steps = plan.directory.relative_to(folder).parts
        ending = [unit for unit in self._units if unit.directory.parts[-len(steps) :] == steps]
        for start in (self._here, folder.parent):
            if found := [unit for unit in ending if unit.directory == start.joinpath(*steps)]:
                return found
        return ending

    @cached_property
    def _units(self) -> list[Root]:
        return self._named or self._finder.units_in(self._finder.scan(self._here)).roots

    def _may_be_source(self, plan: PlanGraph, unit: Root) -> bool:
        """A stand-in, or a module that could not be read, does not declare what the plan has."""
        try:
            callee = unit.code(self._finder.modules)[0]
        except InputError:
            return False
        return bool(callee.stand_in) or not callee.source or _matches(plan.declarations, callee.module.declarations())


def _root_in(folder: Path, finder: RootFinder) -> Root:
    return finder.root(folder, is_unit=finder.modules.files.exists(folder / TERRAGRUNT_FILE))


def _source_of(
    plan: PlanGraph, named: Sequence[Root], finder: RootFinder, source: Path, offered: Sequence[Root]
) -> Root | None:
    candidates = offered
    if not offered:
        known = {root.directory: root for root in named}
        nearby = (known.get(folder) or _root_in(folder, finder) for folder in (plan.directory, absolute(".")))
        candidates = [*nearby, *named]
    fitting = [root for root in candidates if _is_source_of(plan, root, finder)]
    for folder in (plan.directory, source):
        if found := next((root for root in fitting if root.directory == folder), None):
            return found
    if len(fitting) == 1:
        return fitting[0]
    if len(offered) > 1 and offered[0].directory != source:
        raise InputError(plan.name, "it is not clear which root under --source is its source", hint=NAME_PLAN_FOLDER)
    return offered[0] if offered else None


def _is_source_of(plan: PlanGraph, root: Root, finder: RootFinder) -> bool:
    try:
        declared = root.code(finder.modules)[0].module.declarations()
    except InputError:
        return False
    return _matches(plan.declarations, declared)


def _matches(planned: Collection[str], declared: Collection[str]) -> bool:
    """Whether a folder is the source of a plan. A few blocks may have come or gone since."""
    shared = sum(address in declared for address in planned)
    return shared > 0 and shared * 2 > len(planned) + len(declared) - shared
