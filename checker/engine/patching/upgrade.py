"""The strategy that moves roots to version 21 of the EKS module. No finding asks for it, and a root moves whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from checker.common.strategies import MODULE_UPGRADE
from checker.common.words import listed
from checker.community import aws_eks
from checker.edits import NoPatchError
from checker.edits.alignment import indented
from checker.edits.changes import Changes, Edit, applied, changes_of, difference
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import SubjectKey, key_of, place_of
from checker.engine.patching.differences import Difference, differences
from checker.engine.patching.edit_scope import overlapping
from checker.engine.patching.editable import EditableFiles
from checker.engine.patching.left_out import SkippedSubject, not_checked
from checker.engine.patching.other_roots import OtherRoots
from checker.engine.patching.repair import FixOutcome, Repair, Selection
from checker.engine.patching.trials import after
from checker.fixes.module_21.calls import NEW, OLD, CallUse, UpgradeDraft, WrittenCall, uses_in
from checker.fixes.module_21.meaning import unintended
from checker.fixes.module_21.members import Member
from checker.fixes.module_21.rewrite import rewrite_calls
from checker.fixes.module_21.versions import constraint_spans, least_provider, move_provider, target, version_span
from checker.graph import InputError, Span
from checker.graph.resource import address_matches
from checker.inputs.scanner import TERRAFORM_SUFFIXES
from checker.result import Fix
from checker.terraform.source.graph import SourceGraph

_BARRED_RULES = ("module-argument-refused", "node-setting-dropped")
"""The patch may bring none of their findings, of any severity."""
_OWN_BLOCKS = ("terraform", "moved")


class _Root(Struct, frozen=True, eq=False):
    """A root in one environment."""

    analysis: Analysis
    position: int
    graph: SourceGraph
    uses: list[CallUse]

    @property
    def old_uses(self) -> list[CallUse]:
        return [use for use in self.uses if use.major is None or use.major < NEW]

    @property
    def ties(self) -> set[object]:
        """Roots that share a folder, a call or the text of a version can only move together."""
        spans = (span for use in self.old_uses for span in (use.written_at, version_span(use)) if span)
        return {self.graph.directory, *spans}

    def place(self, use: CallUse) -> SubjectKey:
        return SubjectKey(self.graph.root, self.graph.environment, use.address or "inputs")


class _RootGroup(Struct, eq=False):
    """Roots that move together or not at all."""

    roots: list[_Root]
    draft: UpgradeDraft
    calls: list[tuple[WrittenCall, list[Member]]] = []
    provider_edits: list[Edit] = []


def upgrade(analysis: Analysis, selection: Selection) -> Repair:
    if selection.rules:
        raise InputError("--rule", f"{MODULE_UPGRADE} cannot be limited to a rule", hint="--address picks a root")
    checked = list(_roots_of(analysis))
    chosen = _chosen(analysis, checked, selection)
    outside = _outside(analysis, chosen)
    roots = [*checked, *(_roots_of(outside) if outside else ())]
    moves = [_planned(group) for group in _groups(roots) if any(root in chosen for root in group)]
    changes = _checked_changes(moves, roots)
    handled = [each for move in moves if not move.draft.obstacles for each in _outcomes(move)]
    left = [
        SkippedSubject(root.place(use), "\n".join([_refusal(move), *dict.fromkeys(move.draft.obstacles)]))
        for move in moves
        if move.draft.obstacles
        for root in move.roots
        for use in root.old_uses
    ]
    return Repair(analysis, changes, handled, [*left, *_unchecked(analysis, checked, selection)])


def _roots_of(analysis: Analysis) -> Iterator[_Root]:
    for position, graph in analysis.graphs.items():
        if graph.source:
            found = (node for node in analysis.assessment.nodes if node.graph is graph)
            yield _Root(analysis, position, graph.source, uses_in(graph.source, found))


def _chosen(analysis: Analysis, roots: Sequence[_Root], selection: Selection) -> list[_Root]:
    def holds(root: _Root, pattern: str) -> bool:
        addresses = (root.place(use).address for use in root.uses)
        return any(address_matches(pattern, each) or address_matches(each, pattern) for each in addresses)

    for pattern in selection.addresses:
        if not any(holds(root, pattern) for root in roots):
            known = listed((root.place(use).address for root in roots for use in root.uses), most=6)
            hint = f"the calls are {known}" if known else "no call of it was found"
            raise InputError("--address", f"no call of {aws_eks.NAME} has the address {pattern}", hint=hint)
    return [
        root
        for root in roots
        if root.old_uses and analysis.selection.covers(root.graph)
        if not selection.addresses or any(holds(root, pattern) for pattern in selection.addresses)
    ]


def _outside(analysis: Analysis, chosen: Sequence[_Root]) -> Analysis | None:
    """The roots beyond the named paths that share code with the chosen ones, or with those that move with them."""
    others, paths, found = OtherRoots(analysis), set[Path](), None
    pending = list(chosen)
    while fresh := {path for root in pending for path in _own_files(root.graph)} - paths:
        paths |= fresh
        found = others.reading(analysis, paths)
        roots = [*_roots_of(analysis), *(_roots_of(found) if found else ())]
        graphs = {root.graph for root in chosen}
        pending = [each for group in _groups(roots) if any(root.graph in graphs for root in group) for each in group]
    return found


def _own_files(graph: SourceGraph) -> Iterator[Path]:
    yield from (source.path for callee in graph.callees() for source in callee.module.sources if source.owned)
    yield from (layer.file.path for layer in (graph.unit.layers if graph.unit else ()))


def _groups(roots: Sequence[_Root]) -> list[list[_Root]]:
    groups = overlapping((root for root in roots if root.old_uses), lambda root: root.ties)
    return [sorted(group, key=roots.index) for group in groups.values()]


def _planned(roots: list[_Root]) -> _RootGroup:
    move = _RootGroup(roots, UpgradeDraft())
    try:
        move.calls = rewrite_calls((use for root in roots for use in root.uses), move.draft)
    except InputError as error:
        move.draft.refuse(None, str(error))
    for root in roots:
        for verdict in root.analysis.assessment.verdicts:
            node = verdict.node
            if node.graph and node.graph.root == root.graph.root and node.resource and node.resource.contradiction:
                move.draft.refuse(None, f"The plan is out of date: {node.resource.contradiction}")
    return move


def _checked_changes(moves: Sequence[_RootGroup], roots: Sequence[_Root]) -> Changes:
    """The edits of the moves that pass. When one fails, the rest are worked out again without it."""
    while live := [move for move in moves if not move.draft.obstacles]:
        moving = {root for move in live for root in move.roots}
        shared = {span for root in roots if root not in moving for span in constraint_spans(root.graph)}
        for move in live:
            move.provider_edits = [
                edit for root in move.roots for edit in move_provider(root.graph, shared, move.draft)
            ]
            _check_editable(move, roots)
        if any(move.draft.obstacles for move in live):
            continue
        try:
            changes = _reindented(changes_of(edit for move in live for edit in _edits(move)))
            _Comparison(live, roots, changes).run()
        except (NoPatchError, InputError) as error:
            live[-1].draft.refuse(None, f"The edits could not be made: {error}")
        if not any(move.draft.obstacles for move in live):
            return changes
    return {}


def _reindented(changes: Changes) -> Changes:
    """A loop around the user's text changes how `terraform fmt` indents it. Files in another style stay so."""
    for source, hunks in changes.items():
        text = applied(source, hunks)
        is_hcl = source.path.suffix in (".tf", ".tofu", ".hcl")
        if is_hcl and (tidy := indented(text)) != text and indented(source.text) == source.text:
            changes[source] = list(difference(source.text, tidy))
    return changes


def _edits(move: _RootGroup) -> list[Edit]:
    return [*move.draft.edits, *move.provider_edits]


def _check_editable(move: _RootGroup, roots: Sequence[_Root]) -> None:
    for analysis in dict.fromkeys(root.analysis for root in roots):
        editable = EditableFiles(analysis)
        for source in dict.fromkeys(edit.span.file for edit in _edits(move)):
            if reason := editable.why_not(source):
                move.draft.refuse(None, reason)
    try:
        changes_of(_edits(move))
    except NoPatchError:
        move.draft.refuse(None, "The roots share code, and each needs a different change to it")


class _Comparison:
    """Checks the edited text again, and notes on each move what it would change without meaning to."""

    def __init__(self, moves: Sequence[_RootGroup], roots: Sequence[_Root], changes: Changes) -> None:
        self._moves = moves
        self._roots = roots
        self._later = {each: after(each, changes) for each in dict.fromkeys(root.analysis for root in roots)}
        self._edits_data = any(not source.path.name.endswith(TERRAFORM_SUFFIXES) for source in changes)

    def run(self) -> None:
        for root in self._roots:
            own = next((move for move in self._moves if root in move.roots), None)
            for place, side_effect in self._side_effects(root, own):
                read = set(_own_files(root.graph))
                readers = [move for move in self._moves if any(edit.span.file.path in read for edit in _edits(move))]
                for move in [own] if own else readers or self._moves:
                    move.draft.refuse(place, f"{'the' if place else 'The'} edit would {side_effect}")

    def _side_effects(self, root: _Root, move: _RootGroup | None) -> Iterator[tuple[Span | None, str]]:
        later = self._later[root.analysis]
        graph = later.graphs[root.position].source if root.position in later.graphs else None
        if graph is None:
            problem = next((each for each in later.problems if each not in root.analysis.problems), "")
            yield None, f"keep {root.graph.root} from being checked: {problem}"
            return
        if graph is root.graph:
            return
        if move:
            yield from self._in_calls(root, move, graph)
        if not (move and any(not use.address for use in root.uses)):
            for found in differences(root.graph, graph, edits_data=self._edits_data):
                if not _is_meant(found, root.uses if move else ()):
                    what = ".".join(map(str, (found.address or "inputs", *found.path[:1])))
                    where = "" if root.graph.root == "." else f" in {root.graph.root}"
                    yield None, f"also {found.action} {what}{where}"
                    break
        yield from self._in_verdicts(root, later, move)

    def _in_calls(self, root: _Root, move: _RootGroup, graph: SourceGraph) -> Iterator[tuple[Span | None, str]]:
        later = {use.address: use for use in uses_in(graph)}
        for call, members in move.calls:
            for use in (use for use in call.uses if use.graph is root.graph):
                new = later.get(use.address)
                if new is None or new.major != NEW:
                    yield use.written_at, f"not bring this call to version {NEW}"
                elif paths := list(unintended(call, members, use, new)):
                    yield use.written_at, f"not keep {listed(paths, most=4)}. Write that out in the call, and try again"

    def _in_verdicts(self, root: _Root, later: Analysis, move: _RootGroup | None) -> Iterator[tuple[Span | None, str]]:
        here = root.graph.root, root.graph.environment
        before, now = (
            {
                place_of(subject): verdict.node
                for subject, verdict in each.verdict_of.items()
                if (subject.root, subject.environment) == here
            }
            for each in (root.analysis, later)
        )
        if before.keys() != now.keys():
            yield None, f"add or remove nodes in {root.graph.root}"
            return
        for place, node in before.items():
            pairs = zip(node.imds.values, now[place].imds.values, strict=True)
            if any(old is not None and old != new for old, new in pairs):
                yield None, f"change the metadata options of {place.address}"
        known = {key_of(judgement) for judgement in root.analysis.judgements}
        for judgement in later.judgements:
            rule, place = key_of(judgement)
            if (place.root, place.environment) != here or (rule, place) in known or judgement.severity == "note":
                continue
            if judgement.severity == "error" or rule in _BARRED_RULES or move is None:
                yield None, f"bring a new {judgement.severity}, {rule} on {place.address}: {judgement.message}"
            else:
                move.draft.costs.append(f"The check will warn of {rule} on {place.address}: {judgement.message}.")


def _is_meant(difference: Difference, moved: Sequence[CallUse]) -> bool:
    """An unknown value may differ: with the new release, the module's outputs are unknown for other reasons."""
    if difference.type in _OWN_BLOCKS or (difference.type, *difference.path[:1]) == ("provider", "version"):
        return True
    if any(address_matches(use.address, difference.address) for use in moved):
        return True
    return bool(moved) and (difference.before.is_unknown or difference.after.is_unknown)


def _outcomes(move: _RootGroup) -> Iterator[FixOutcome]:
    rolls, provider = move.draft.rolls, least_provider().major
    rolling = listed(name for names in rolls.values() for name in names)
    costs = [f"The nodes of {listed(names)} roll, since {cause}." for cause, names in rolls.items()]
    if len(folders := dict.fromkeys(root.graph.root for root in move.roots)) > 1:
        costs.append(f"These roots share a call or its version, so they all move: {listed(folders)}.")
    costs.append(
        f"Run `terraform init -upgrade`, and read the plan. Provider {provider} also changes other "
        "resources, and the root's other modules must allow it: see the provider's upgrade guide."
    )
    fix = Fix(
        strategy=MODULE_UPGRADE,
        title=f"move the module to {target()} with the defaults of {OLD}, and the AWS provider to {provider}",
        impact=f"rolls {rolling}" if rolling else "replaces and rolls no node",
        costs=tuple(dict.fromkeys((*costs, *move.draft.costs))),
    )
    for root in move.roots:
        yield from (FixOutcome(MODULE_UPGRADE, root.place(use), fix, is_fixed=True) for use in root.old_uses)


def _refusal(move: _RootGroup) -> str:
    together = (
        "these roots share code, and move" if len({root.graph.root for root in move.roots}) > 1 else "a root moves"
    )
    return f"There is no patch: {together} whole or not at all, since the two versions cannot share a provider."


def _unchecked(analysis: Analysis, roots: Sequence[_Root], selection: Selection) -> Iterator[SkippedSubject]:
    """The roots and modules that may call the EKS module, and could not be read."""
    for graph in analysis.graphs.values():
        if graph.source is None:
            reason = "A patch needs the source of this plan or state. Pass its folder with --source."
            yield SkippedSubject(SubjectKey(graph.root, graph.environment, graph.root), reason)
    for gap in analysis.unchecked:
        calls = (use.address for root in roots if root.graph.root == gap.root for use in root.uses)
        is_in_a_call = any(not call or address_matches(call.partition("[")[0], gap.address) for call in calls)
        if gap.may_hold_nodes and selection.has_address(gap.address) and not is_in_a_call:
            yield not_checked(gap)
