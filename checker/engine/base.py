"""`--base`: the same check at the merge base, which tells what runs today and which findings are old."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.model import NodeSource, Past
from checker.eks.nodes import NODE_TYPES
from checker.engine.base_inputs import BaseInputs
from checker.engine.configuration import named_paths
from checker.engine.graphs import OpenRoot
from checker.engine.inputs import Inputs
from checker.inputs.files import absolute, repository_of
from checker.inputs.git import Git, GitError
from checker.inputs.revision import Revision
from checker.policy import Judgement
from checker.result import SEVERITIES, Base, WithoutBefore
from checker.terraform.source.comparison import ComparedGraph
from checker.terraform.source.graph import SourceGraph

if TYPE_CHECKING:
    from checker.engine.analysis import Analysis

_SHORT_COMMIT = 10
_Key = tuple[str | None, str | None, str]
"""A root, an environment and an address. None stands for a folder of manifests that is gone, which may have moved."""


class BaseComparison(Struct, frozen=True, kw_only=True):
    """What the base revision had, under the names that things have now."""

    base: Base
    graphs: Mapping[int, SourceGraph]
    """By position among the targets."""
    past: Past
    findings: Mapping[_Key, list[Judgement]]
    without_before: list[WithoutBefore]
    has_plans: bool

    def marked(self, judgement: Judgement) -> Judgement:
        """With `introduced` settled. A plan's word that it brings a finding about stands."""
        subject = judgement.subject
        if self.has_plans and judgement.explanation.introduced:
            return judgement
        if (subject.root, subject.environment) in self.past.unknown:
            introduced = None
        else:
            keys = ((root, subject.environment, subject.address) for root in (subject.root, None))
            introduced = not any(_is_as_bad(old, judgement) for key in keys for old in self.findings.get(key, ()))
        return replace(judgement, explanation=replace(judgement.explanation, introduced=introduced))


def _is_as_bad(old: Judgement, new: Judgement) -> bool:
    is_as_severe = SEVERITIES.index(old.severity) <= SEVERITIES.index(new.severity)
    return old.rule is new.rule and is_as_severe and set(new.affected) <= set(old.affected)


def compare(
    ref: str, now: Analysis, types: Collection[str], judge: Callable[[Inputs, Mapping[int, OpenRoot]], Analysis]
) -> tuple[Analysis, BaseComparison]:
    """`judge` runs the stages over some inputs, and takes the given roots as they are.

    The analysis is `now`, with the environments that only the base tells of.
    """
    revision = _revision(ref, now, named_paths(now.request))
    base = BaseInputs(now.inputs, revision, now.request, now.config, types)
    reads = {position: root.reads for position, root in now.roots.items()}
    if not now.request.workspace and (more := list(base.unnamed_environments(reads))):
        now = judge(replace(now.inputs, targets=[*now.inputs.targets, *more]), now.roots)
        base = BaseInputs(now.inputs, revision, now.request, now.config, types)
    inputs = base.inputs()
    untouched = {
        position: root
        for position, root in now.roots.items()
        if now.inputs.targets[position].plan
        or (inputs.targets[position] == now.inputs.targets[position] and base.is_untouched(list(root.reads)))
    }
    is_same = len(untouched) == len(inputs.targets) and inputs.manifest_files == now.inputs.manifest_files
    then = now if is_same and not base.changed else judge(inputs, untouched)
    for problem in then.problems:
        if isinstance(problem, GitError):
            raise problem
    reasons = {position: reason for position in now.roots if (reason := _why_no_before(position, now, then, base))}
    graphs = {
        position: root.graph
        for position, root in then.roots.items()
        if position in now.roots and position not in reasons and isinstance(root.graph, SourceGraph)
    }
    names = _Names(now, graphs)
    unknown = {(now.graphs[position].root, now.graphs[position].environment): why for position, why in reasons.items()}
    nodes, findings = dict(_nodes(then, names, unknown)), _findings(then, names)
    for key, old_key in list(_moved_objects(nodes, now)):
        nodes[key], findings[key] = nodes[old_key], findings.get(old_key, [])
    return now, BaseComparison(
        base=Base(ref, revision.commit[:_SHORT_COMMIT]),
        graphs=graphs,
        past=Past(nodes=nodes, unknown=set(unknown)),
        findings=findings,
        without_before=_worth_saying(unknown, now),
        has_plans=any(target.plan for target in now.inputs.targets),
    )


def _revision(ref: str, now: Analysis, named: list[Path]) -> Revision:
    folders = [*(target.root.directory for target in now.inputs.targets if target.root), *named, absolute(".")]
    repository = next(filter(None, map(repository_of, folders)), None)
    if repository is None:
        raise GitError("--base", "these files are in no git repository", hint="run it in a clone, or leave --base out")
    git = Git(repository)
    return Revision(git, git.merge_base(ref), map(absolute, now.request.var_files))


def _why_no_before(position: int, now: Analysis, then: Analysis, base: BaseInputs) -> str:
    if position in base.new:
        return base.new[position]
    if position not in then.roots:
        return "it cannot be read there"
    if then.roots[position] is now.roots[position]:
        return ""
    hidden_now = {gap.address for gap in now.graphs[position].unchecked(NODE_TYPES)}
    for gap in then.graphs[position].unchecked(NODE_TYPES):
        if gap.may_hold_nodes and gap.address not in hidden_now:
            return f"{gap.address} cannot be read there: {gap.reason}"
    return ""


class _Names:
    """From a name at the base to the name of the same thing now."""

    def __init__(self, now: Analysis, graphs: Mapping[int, SourceGraph]) -> None:
        self._compared = {}
        for position, earlier in graphs.items():
            if isinstance(source := now.graphs[position], SourceGraph):
                self._compared[source.root, source.environment] = ComparedGraph(earlier, source)
        self._roots = {graph.root for graph in now.graphs.values()} | {each.root for each in now.file_manifests}

    def address(self, root: str, environment: str | None, address: str) -> str:
        graph = self._compared.get((root, environment)) or self._compared.get((root, None))
        return graph.new_address(address) if graph else address

    def key(self, root: str, environment: str | None, address: str) -> _Key:
        moved = self.address(root, environment, address)
        is_object = "/" in address.partition("[")[0]
        return root if root in self._roots or not is_object else None, environment, moved


def _nodes(then: Analysis, names: _Names, unknown: Collection[object]) -> Iterator[tuple[_Key, NodeSource]]:
    for node in (verdict.node for verdict in then.assessment.verdicts):
        if (node.root, node.environment) not in unknown and not (node.resource and node.resource.is_planned):
            yield names.key(node.root, node.environment, node.address), node


def _moved_objects(old: Mapping[_Key, NodeSource], now: Analysis) -> Iterator[tuple[_Key, _Key]]:
    """The new and the old key of each object that another folder holds now, or that an overlay starts to patch."""
    current = {
        (each.node.root, each.node.environment, each.node.address): each.node for each in now.assessment.verdicts
    }
    namesakes: dict[tuple[str | None, str], list[_Key]] = {}
    for old_key in old:
        namesakes.setdefault(old_key[1:], []).append(old_key)
    for key, node in current.items():
        if node.manifest is None or key in old:
            continue
        others = namesakes.get(key[1:], [])
        unpatched = [other for other in others if _is_patched_copy(node, old[other])]
        if len(fitting := unpatched or [other for other in others if other not in current]) == 1:
            yield key, fitting[0]


def _is_patched_copy(node: NodeSource, earlier: NodeSource) -> bool:
    if not (node.manifest and node.manifest.layers and earlier.manifest) or earlier.manifest.layers:
        return False
    original = node.manifest.layers[0].span
    return bool(original and earlier.span and original.file.path == earlier.span.file.path)


def _findings(then: Analysis, names: _Names) -> dict[_Key, list[Judgement]]:
    found: dict[_Key, list[Judgement]] = {}
    for judgement in then.judgements:
        root, environment = judgement.subject.root, judgement.subject.environment
        affected = tuple(names.address(root, environment, each) for each in judgement.affected)
        key = names.key(root, environment, judgement.subject.address)
        found.setdefault(key, []).append(replace(judgement, affected=(*judgement.affected, *affected)))
    return found


def _worth_saying(unknown: Mapping[tuple[str, str | None], str], now: Analysis) -> list[WithoutBefore]:
    """Nobody misses the past of a root that holds no node and no workload."""
    judged = {subject.root for subjects in now.model.values() for subject in subjects}
    return [
        WithoutBefore(root=root, environment=environment, reason=reason)
        for (root, environment), reason in unknown.items()
        if root in judged
    ]
