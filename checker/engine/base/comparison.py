"""What the base revision had, under the names that things have now."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from checker.common.caching import grouped
from checker.eks.model import BaseNodes, NodeSource
from checker.eks.nodes import NODE_TYPES
from checker.engine.accounting.branches import untaken_branches
from checker.engine.accounting.callers import other_callers
from checker.engine.accounting.departures import Departures
from checker.engine.accounting.deployments import appliers_of, moved_pins, newly_deployed, undeployed_roles
from checker.engine.accounting.doubts import changed_outputs, new_doubtful_workloads
from checker.engine.accounting.files import unread_changes
from checker.engine.accounting.modules import unread_module_changes
from checker.engine.accounting.touched import ChangeReach
from checker.engine.analysis import Analysis
from checker.engine.base.changed_files import ChangedFiles
from checker.engine.base.inputs import BaseInputs, Pairing
from checker.engine.base.settings import BaseSettings, base_settings
from checker.engine.loading.configuration import named_paths
from checker.engine.loading.graphs import OpenRoot, expanded
from checker.engine.places import RootKey, address_key, root_key
from checker.graph import Unchecked
from checker.inputs.files import absolute, repository_of
from checker.inputs.git import Git, GitError
from checker.inputs.revision import Revision
from checker.kubernetes.manifests import Manifest
from checker.policy import Judgement
from checker.result import SEVERITIES, Base, WithoutBefore
from checker.terraform.source.comparison import ComparedGraph
from checker.terraform.source.graph import SourceGraph

_SHORT_COMMIT = 10
_Key = tuple[str | None, str | None, str]
"""A root, an environment and an address. The root is None if a folder of manifests is gone and may have moved."""


class _OldFinding(Struct, frozen=True):
    judgement: Judgement
    causes: set[str]
    """What it affects and what decides it. Each address is there in both its old and its new form."""

    def is_as_bad_as(self, new: Judgement) -> bool:
        """The same finding on the same cluster's nodes, no more severe, and with no new cause."""
        old = self.judgement
        clusters = {each.subject.facts.at("cluster").text for each in (old, new)}
        return (
            old.kind == new.kind
            and SEVERITIES.index(old.severity) <= SEVERITIES.index(new.severity)
            and len(clusters - {None}) < 2
            and self.causes.issuperset((*new.affected, *new.explanation.grounds))
        )


class BaseComparison(Struct, kw_only=True):
    base: Base
    change: ChangedFiles
    then: Analysis
    graphs: Mapping[int, SourceGraph]
    """By position among the targets."""
    past: BaseNodes
    findings: Mapping[_Key, list[_OldFinding]]
    without_before: list[WithoutBefore]
    unchecked: list[Unchecked]
    """What the change alters or removes from the check, without anything judging it."""
    touched: ChangeReach
    has_plans: bool

    def with_before(self, position: int, root: OpenRoot) -> OpenRoot:
        source = root.graph.source
        if position not in self.graphs or root.graph.plan or source is None or isinstance(source, ComparedGraph):
            return root
        return expanded(ComparedGraph(self.graphs[position], source), root.reads)

    def marked(self, judgement: Judgement) -> Judgement:
        """If a plan shows that it introduces a finding, that overrules the base."""
        subject = judgement.subject
        if self.has_plans and judgement.explanation.introduced:
            return judgement
        if "drifted" in judgement.rule.facts:  # drift is in the account, so it is the same for both revisions
            return judgement
        is_unknown = root_key(subject) in self.past.unknown
        introduced = None if is_unknown else self.old_finding(judgement) is None
        # What the change adds to an old finding is the evidence that its reviewer needs first.
        olds = (old.judgement for old in self._olds(judgement) if old.judgement.kind == judgement.kind)
        old_notes = {note.text for old in olds for note in old.explanation.notes} if introduced else set()
        notes = tuple(sorted(judgement.explanation.notes, key=lambda note: note.text in old_notes))
        return replace(judgement, explanation=replace(judgement.explanation, introduced=introduced, notes=notes))

    def old_finding(self, judgement: Judgement) -> Judgement | None:
        return next((old.judgement for old in self._olds(judgement) if old.is_as_bad_as(judgement)), None)

    def _olds(self, judgement: Judgement) -> Iterator[_OldFinding]:
        subject = judgement.subject
        keys = ((root, subject.environment, subject.address) for root in (subject.root, None))
        return (old for key in keys for old in self.findings.get(key, ()))

    def accounted(self, entries: Collection[Unchecked]) -> list[Unchecked]:
        # Where both name a thing, the change's entry says more.
        named = {address_key(each) for each in self.unchecked}
        own = (each for each in entries if address_key(each) not in named)
        return [*map(self.touched.marked, own), *(replace(entry, touched=True) for entry in self.unchecked)]


def settings_at(ref: str, now: Analysis) -> BaseSettings:
    request = now.request
    folders = [*(target.root.directory for target in now.inputs.targets if target.root), *named_paths(request)]
    repository = next(filter(None, map(repository_of, [*folders, absolute(".")])), None)
    if repository is None:
        raise GitError("--base", "these files are in no git repository", hint="run it in a clone, or leave --base out")
    git = Git(repository)
    flagged = [*request.var_files, *request.policies, *filter(None, (request.config, request.baseline))]
    flagged += (file.path for file in now.inputs.observations.files)
    revision = Revision(git, git.merge_base(ref), map(absolute, flagged))
    return base_settings(request, revision, now.config, now.rules, now.inputs.observations)


def compare(ref: str, now: Analysis, settings: BaseSettings) -> tuple[Analysis, BaseComparison]:
    """The same analysis with a "before", and with the environments that only the base reveals."""
    change = ChangedFiles(now.inputs.files, settings.revision)
    base = BaseInputs(now, settings, change)
    pairing = base.pair(now)
    if lost := list(pairing.lost_guesses()):
        now = now.again(replace(now.inputs, targets=[*now.inputs.targets, *lost]), now.roots)
        pairing = base.pair(now)
    then = _judged_at_base(now, base, pairing, settings, change)
    reasons = {position: reason for position in now.roots if (reason := _why_no_before(position, now, then, pairing))}
    graphs = {
        position: root.graph
        for position, root in then.roots.items()
        if position in now.roots and position not in reasons and isinstance(root.graph, SourceGraph)
    }
    names = _Renames(now, graphs)
    unknown = {root_key(now.graphs[position]): why for position, why in reasons.items()}
    old_nodes = list(_nodes(then, names, unknown))
    nodes, findings = dict(old_nodes), _findings(then, names, newly_deployed(now, then))
    for key, old_key in list(_moved_objects(nodes, now)):
        nodes[key], findings[key] = nodes[old_key], findings.get(old_key, [])
    touched = ChangeReach(now, then, change, names.address)
    departures = Departures(now, then, pairing, touched, BaseNodes(nodes=nodes, unknown=()))
    old_sources = {position: graph.source for position, graph in then.graphs.items() if graph.source}
    unchecked = [*departures.unchecked, *unread_module_changes(now, old_sources, settings.revision)]
    unchecked += untaken_branches(now, then, graphs, change.edited)
    unchecked += (*moved_pins(now, then), *undeployed_roles(now, then))
    unchecked += (*changed_outputs(now, graphs), *new_doubtful_workloads(now, then), *other_callers(now, change))
    comparison = BaseComparison(
        base=Base(ref, settings.revision.commit[:_SHORT_COMMIT]),
        change=change,
        then=then,
        graphs=graphs,
        past=BaseNodes(
            nodes={key: node for key, node in nodes.items() if node not in departures.unaccounted},
            unknown=set(unknown),
            namesakes={key: each for key, each in grouped(old_nodes).items() if len(each) > 1},
        ),
        findings=findings,
        without_before=_without_before(unknown, now),
        unchecked=[*unchecked, *unread_changes(now, then, change, unchecked)],
        touched=touched,
        has_plans=any(target.plan for target in now.inputs.targets),
    )
    return replace(now, comparison=comparison).again(now.inputs, now.roots), comparison


def _judged_at_base(
    now: Analysis, base: BaseInputs, pairing: Pairing, settings: BaseSettings, change: ChangedFiles
) -> Analysis:
    """A root that read only unchanged files is not evaluated again."""
    inputs = base.inputs(now.inputs, pairing)
    has_same_modules = settings.config.stand_ins == now.config.stand_ins
    untouched = {
        position: root
        for position, root in now.roots.items()
        if (target := now.inputs.targets[position]).plan
        or (has_same_modules and inputs.targets[position] == target and not change.touches(root.reads))
    }
    has_same_inputs = len(untouched) == len(inputs.targets) and inputs.manifest_files == now.inputs.manifest_files
    if has_same_inputs and not (change.edited or change.vanished or settings.edited):
        return now
    then = replace(now, config=settings.config, rules=settings.rules).again(inputs, untouched)
    for problem in then.problems:
        if isinstance(problem, GitError):
            raise problem
    return then


def _why_no_before(position: int, now: Analysis, then: Analysis, pairing: Pairing) -> str:
    if position in pairing.new:
        return pairing.new[position]
    if position not in then.roots:
        return "it cannot be read there"
    if then.roots[position] is now.roots[position]:
        return ""
    hidden_now = {gap.address for gap in now.graphs[position].unchecked(NODE_TYPES)}
    for gap in then.graphs[position].unchecked(NODE_TYPES):
        if gap.may_hold_nodes and gap.address not in hidden_now:
            return f"{gap.address} cannot be read there: {gap.reason}"
    return ""


class _Renames:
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


def _nodes(then: Analysis, names: _Renames, unknown: Collection[RootKey]) -> Iterator[tuple[_Key, NodeSource]]:
    for node in then.assessment.nodes:
        if root_key(node) not in unknown and not (node.resource and node.resource.is_planned):
            yield names.key(node.root, node.environment, node.address), node


def _moved_objects(old: Mapping[_Key, NodeSource], now: Analysis) -> Iterator[tuple[_Key, _Key]]:
    """The new and the old key of each object that another folder holds now, or that an overlay starts to patch.

    An Application or an overlay that takes the object from another folder replaces the one that it deployed before.
    """
    current: dict[_Key, NodeSource] = {address_key(node): node for node in now.assessment.nodes}
    namesakes = grouped((key[1:], key) for key in old)
    for key, node in current.items():
        if node.manifest is None:
            continue
        others = namesakes[key[1:]]
        if key in old:
            if gained := _deployers(node) - _deployers(old[key]):
                replaced = (each for each in others if gained & _deployers(old[each]) - _deployers(current.get(each)))
                yield from ((key, each) for each in islice(replaced, 1))
            continue
        unpatched = [other for other in others if _is_patched_copy(node, old[other])]
        if len(fitting := unpatched or [other for other in others if other not in current]) == 1:
            yield key, fitting[0]


def _deployers(node: NodeSource | None) -> set[object]:
    if node is None or (manifest := node.manifest) is None:
        return set()
    return {*appliers_of(manifest), *([manifest.overlay.directory] if manifest.overlay else [])}


def _is_patched_copy(node: NodeSource, earlier: NodeSource) -> bool:
    if not (node.manifest and node.manifest.layers and earlier.manifest) or earlier.manifest.layers:
        return False
    original = node.manifest.layers[0].span
    return bool(original and earlier.span and original.file.path == earlier.span.file.path)


def _findings(then: Analysis, names: _Renames, idle: Collection[Manifest]) -> dict[_Key, list[_OldFinding]]:
    """What the base found about `idle` objects is left out, since they were not running."""
    found: dict[_Key, list[_OldFinding]] = {}
    idle_workloads = {subject for subject, workload in then.workload_of.items() if workload.manifest in idle}
    idle_subjects = idle_workloads | {
        each for each, verdict in then.verdict_of.items() if verdict.node.manifest in idle
    }
    for judgement in (each for each in then.judgements if each.subject not in idle_subjects):
        root, environment = judgement.subject.root, judgement.subject.environment
        causes = {*judgement.affected, *judgement.explanation.grounds}
        causes -= {each.address for each in idle_workloads}
        causes |= {names.address(root, environment, each) for each in causes}
        key = names.key(root, environment, judgement.subject.address)
        found.setdefault(key, []).append(_OldFinding(judgement, causes))
    return found


def _without_before(unknown: Mapping[RootKey, str], now: Analysis) -> list[WithoutBefore]:
    """Roots without nodes or workloads are left out."""
    judged = {subject.root for subjects in now.model.values() for subject in subjects}
    return [
        WithoutBefore(root=root, environment=environment, reason=reason)
        for (root, environment), reason in unknown.items()
        if root in judged
    ]
