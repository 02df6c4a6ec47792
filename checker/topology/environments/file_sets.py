"""Sorts variable files into the sets that are passed to Terraform together, and names each set."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from checker.common.caching import grouped
from checker.graph.span import relative_path
from checker.topology.environments.candidates import VariableFile, stem_of
from checker.topology.stages import stages_in, words_in

FileSet = list[VariableFile]

_SHARED_NAMES = frozenset({"all", "base", "common", "defaults", "global", "globals", "shared"})
_ENVIRONMENT_NAMES = frozenset({"global", "shared"})
_GENERIC_NAMES = _SHARED_NAMES | {
    *("env", "envs", "environment", "environments", "workspaces", "config", "configs", "conf", "secrets"),
    *("var", "vars", "variables", "tfvars", "inputs", "values", "params", "terraform", "main", ""),
    *("clusters", "deploy", "deployments", "examples", "stages"),
}
_MOST_COMBINATIONS = 64


def file_sets(files: Sequence[VariableFile], root: Path) -> dict[str, list[Path]]:
    """By the name of the environment. In each set a later file wins."""
    within = grouped((folder, file) for file in files for folder in file.path.parents)
    shared = [file for file in files if _is_shared(file, files, within[file.folder])]
    by_folder = grouped((file.path.parent, file) for file in files if file not in shared)
    named: list[tuple[str, FileSet]] = []
    for folder_files in by_folder.values():
        combinations = _combinations(folder_files)
        for own in combinations:
            name = name_of([file.path for file in own], root, is_only_set_of_folder=len(combinations) == 1)
            _add(named, name, own)
    if not named and shared:
        return {name_of([file.path for file in shared], root): [file.path for file in shared]}
    uses = Counter(name for name, _ in named)
    return {
        name if uses[name] == 1 else _full_name(own, root): [file.path for file in (*_shared_layers(own, shared), *own)]
        for name, own in named
    }


def are_alternatives(one: VariableFile, other: VariableFile) -> bool:
    """Whether only one of two files would be passed. Repeating one value, such as the region, is not enough."""
    stages, other_stages = stages_in([one.stem]), stages_in([other.stem])
    if stages and other_stages and stages != other_stages:
        return True
    # A file that adds no variable to another would never be passed beside it.
    if one.settings.keys() <= other.settings.keys() or other.settings.keys() <= one.settings.keys():
        return True
    return any(other.settings.get(name, text) != text for name, text in one.settings.items())


def has_shared_name(file: VariableFile) -> bool:
    return file.stem in _SHARED_NAMES or file.path.parent.name in _SHARED_NAMES


def name_of(paths: Sequence[Path], root: Path, *, is_only_set_of_folder: bool = False) -> str:
    """Environment names from paths: `envs/prod.tfvars` and `env/prod/terraform.tfvars` both give `prod`."""
    own = [path for path in paths if stem_of(path) not in _SHARED_NAMES] or paths
    root_words = set(words_in(root.name))

    def is_distinctive(name: str) -> bool:
        repeats_root = root_words.issuperset(words_in(name)) and not stages_in([name])
        return name.lstrip(".") not in _GENERIC_NAMES and not repeats_root

    folders = list(filter(is_distinctive, Path(os.path.relpath(own[-1].parent, root)).parts))
    stems = list(dict.fromkeys(filter(is_distinctive, map(stem_of, own))))
    if len(stems) > 1:
        in_all = [word for word in words_in(stems[0]) if all(word in words_in(stem) for stem in stems)]
        stems = ["-".join(in_all)] if in_all else [stem for stem in stems if stages_in([stem])] or stems
    if folders and is_only_set_of_folder and not stages_in(stems):
        stems = []
    last = own[-1]
    fallback = last.parent.name if last.parent.name in _ENVIRONMENT_NAMES else stem_of(last)
    return "/".join(filter(None, (*folders, "+".join(stems)))) or fallback


def _is_shared(file: VariableFile, files: Sequence[VariableFile], in_its_folder: FileSet) -> bool:
    """Whether several environments share the file: by its name, or as the one file above their folders."""
    if has_shared_name(file):
        return not _is_own_environment(file, files)
    if stages_in([file.stem]) or all(other.folder == file.folder for other in in_its_folder):
        return False
    return not any(are_alternatives(file, other) for other in in_its_folder if other is not file)


def _is_own_environment(file: VariableFile, files: Sequence[VariableFile]) -> bool:
    """`shared` or `global` is an environment of its own if every other file would override all of it."""
    if _ENVIRONMENT_NAMES.isdisjoint((file.stem, file.folder.name)):
        return False
    others = [other for other in files if not has_shared_name(other)]
    return bool(others) and all(file.settings.keys() <= other.settings.keys() for other in others)


def _shared_layers(own: FileSet, shared: Sequence[VariableFile]) -> FileSet:
    """The shared files of the set's folder and of those above it, the furthest first."""
    above = set(own[0].path.parents)

    def reaches(file: VariableFile) -> bool:
        return (file.folder.parent if file.folder.name in _SHARED_NAMES else file.folder) in above

    return sorted(filter(reaches, shared), key=lambda file: len(file.path.parts))


def _combinations(files: FileSet) -> list[FileSet]:
    """One file of each group of alternatives. `dev-nodes` goes with `dev-addons`, and not with `prod-addons`."""
    combinations: list[FileSet] = [[]]
    for group in sorted(_groups_of_alternatives(files), key=len, reverse=True):
        extended: list[FileSet] = []
        for chosen in combinations:
            extended += [[*chosen, file] for file in _fitting(chosen, group)] or [chosen]
        used = {chosen[-1] for chosen in extended}
        combinations = extended[: max(_MOST_COMBINATIONS, len(files))] + [[file] for file in group if file not in used]
    return combinations


def _groups_of_alternatives(files: FileSet) -> list[FileSet]:
    groups: list[FileSet] = []
    for file in files:
        joined = [group for group in groups if any(_compete(file, other, files) for other in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(other for group in joined for other in group), file])
    return groups


def _compete(one: VariableFile, other: VariableFile, files: FileSet) -> bool:
    """Two stages' files with no variable in common are alternatives, unless each overlaps some other file."""
    if not one.settings.keys().isdisjoint(other.settings):
        return are_alternatives(one, other)

    def overlaps_some(file: VariableFile) -> bool:
        return any(rival is not file and not file.settings.keys().isdisjoint(rival.settings) for rival in files)

    return are_alternatives(one, other) and not (overlaps_some(one) and overlaps_some(other))


def _fitting(chosen: FileSet, group: FileSet) -> FileSet:
    """The files of a group that may go with those chosen so far."""
    stages = stages_in(file.stem for file in chosen)
    possible = [file for file in group if not stages or stages_in([file.stem]) <= stages]
    words = {word for file in chosen for word in words_in(file.stem)}
    in_all = set.intersection(*(set(words_in(file.stem)) for file in group))
    return [file for file in possible if words.intersection(words_in(file.stem)) - in_all] or possible


def _add(named: list[tuple[str, FileSet]], name: str, own: FileSet) -> None:
    """`secrets/prod.tfvars` completes `envs/prod.tfvars`."""
    for other_name, other in named:
        if other_name == name and not any(are_alternatives(mine, theirs) for mine in own for theirs in other):
            other.extend(own)
            return
    named.append((name, own))


def _full_name(own: FileSet, root: Path) -> str:
    return "+".join(relative_path(file.path, root) for file in own)
