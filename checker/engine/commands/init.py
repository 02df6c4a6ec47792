"""`hopcheck init`: a configuration that states what a run had to guess."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from checker.config import FILE_NAME, find_config
from checker.config.writer import Written, comment, commented_list, table
from checker.eks.model import Cluster
from checker.engine.analysis import Analysis
from checker.engine.request import Progress, Request
from checker.engine.run import analyse
from checker.graph import InputError
from checker.graph.span import display_path, relative_path
from checker.graph.value import Assumed, OtherThan
from checker.inputs.files import absolute
from checker.topology.clusters.roots import FOLLOWS_ITS_CLUSTER
from checker.topology.clusters.statement import StatedEntry, entries_for, is_writable
from checker.topology.targets import Target

_HEADING = "What `hopcheck init` found, and why. Correct what is wrong: from now on it counts as certain."
_AS_IT_IS = "The root is judged as it is, with the values that Terraform loads by itself."
_ALSO_AS_IT_IS = "The root can also be applied with only the values that Terraform loads by itself."


class Draft(Struct, frozen=True):
    text: str
    """Empty if nothing could be read."""
    problems: Sequence[InputError]
    existing: Path | None


def draft_for(folder: str, progress: Progress | None = None) -> Draft:
    top = absolute(folder)
    if not top.is_dir():
        raise InputError(display_path(top), "this is not a folder", hint="name the top of the repository")
    analysis = analyse(Request(paths=[folder], progress=progress))
    nodes = analysis.assessment.nodes
    entries = entries_for(analysis.clusters, nodes, analysis.config, top)
    parts = [
        f"{comment(_HEADING)}version = 1\n",
        *_roots(analysis, top),
        *(_cluster(entry, top) for entry in entries),
        _unassigned(analysis, top),
    ]
    return Draft("" if analysis.is_empty else "\n".join(filter(None, parts)), analysis.problems, analysis.config.path)


def refuse_existing(folder: str) -> None:
    """A file further up governs the folder too, and a new one would hide it."""
    if existing := find_config(absolute(folder)):
        hint = "run `hopcheck init` without --write, and copy the entries that you want"
        raise InputError(display_path(existing), "it already exists, and is left as it is", hint=hint)


def save(draft: Draft, folder: str) -> str:
    """Returns the file's name."""
    path = absolute(folder) / FILE_NAME
    try:
        with path.open("xb") as file:
            file.write(draft.text.encode())
    except OSError as error:
        raise InputError(display_path(path), f"cannot be written: {error.strerror}") from None
    return display_path(path)


def _roots(analysis: Analysis, top: Path) -> Iterator[str]:
    """A root is listed if it has environments, or anything in a cluster."""
    clusters, targets = analysis.clusters, analysis.inputs.targets
    in_clusters = {item.root for item in clusters.items} | {cluster.root for cluster in clusters.all}
    with_environments = {target.name for target in targets if target.environment or target.tried}
    for target in sorted(targets, key=lambda target: target.name):
        root = target.root
        if root is None or root.file or root.deployment is not None or target.reason.startswith(FOLLOWS_ITS_CLUSTER):
            continue
        if is_writable(root.directory) and (root.name in with_environments or root.name in in_clusters):
            yield _root(target, top, is_environment=root.name in with_environments)


def _root(target: Target, top: Path, *, is_environment: bool) -> str:
    assert target.root is not None
    given, folder = target.root.given, target.root.directory
    path = glob.escape(relative_path(folder, top))
    entries: dict[str, Written | None] = {
        "path": f"./{path}" if path.startswith("!") else path,
        "environment": given.environment or "" if is_environment else None,
        "var_files": [relative_path(file, folder) for file in given.files],
        "workspace": given.workspace if is_environment and given.workspace != "default" else None,
        "variables": {name: _variable(value) for name, value in given.assumed.items()} or None,
    }
    return table("roots", [target.reason or (_ALSO_AS_IT_IS if is_environment else _AS_IT_IS)], entries)


def _variable(value: Assumed) -> Written:
    return {"other_than": value.texts} if isinstance(value, OtherThan) else value


def _cluster(entry: StatedEntry, top: Path) -> str:
    reasons = [_origin(entry.cluster, top)]
    if entry.cluster.name != entry.name:
        why = "Another root uses the same name" if entry.cluster.name else "Its name is not known"
        reasons.append(f"{why}, so it is named after its folder here.")
    if not entry.paths and entry.cluster.name != entry.name:
        return comment(reasons[0], "It has no entry, since it has the same name and folder as another.")
    paths = {relative_path(path, top): reason for path, reason in entry.paths.items()}
    heading = table("clusters", reasons, {"name": entry.name, "environment": entry.environment})
    return heading + commented_list("paths", paths)


def _origin(cluster: Cluster, top: Path) -> str:
    folder = relative_path(cluster.directory, top)
    place = "the top folder" if folder == "." else folder
    place += f", in the environment {cluster.environment}" if cluster.environment else ""
    if cluster.resource:
        return f"Declared by {cluster.resource.address} in {place}."
    if cluster.manifest:
        return f"Declared by a {cluster.manifest.kind} in {place}."
    return f"Made elsewhere, and used in {place}."


def _unassigned(analysis: Analysis, top: Path) -> str:
    clusters, known = analysis.clusters, set(analysis.clusters.all)
    assigned = ((item, clusters.assigned(item)) for item in clusters.items)
    lines = {
        f"- {relative_path(item.directory if item.overlay else item.home, top)}: {found.reason}"
        for item, found in assigned
        if known.isdisjoint(found.clusters)
    }
    heading = "These belong to no cluster above. If one does, add it to that cluster's paths."
    return comment(heading, *sorted(lines)) if lines and known else ""
