"""Changes to code that cannot be read: a module's source, version or ref, or a submodule's commit."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from checker.common.patterns import regex
from checker.community.sources import parse_source
from checker.eks.nodes import NODE_TYPES
from checker.engine.accounting.feeds import OutputTracer, contents_of, has_to_do_with_kubernetes, may_decide
from checker.engine.analysis import Analysis
from checker.engine.loading.inputs import Inputs
from checker.graph import InputError, Unchecked
from checker.graph.resource import without_credentials
from checker.graph.span import display_path
from checker.inputs.revision import Revision
from checker.inputs.scanner import TERRAGRUNT_FILE
from checker.terraform.addresses import within
from checker.terraform.source.bodies import arguments
from checker.terraform.source.finder import Callee, CallSource, local_folder
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.terragrunt import Unit
from checker.terraform.standins import likely_contents, mentions_kubernetes
from checker.terraform.standins.suspects import Contents
from checker.terraform.syntax.nodes import GetAttribute, references_to, walk_body

_KUBERNETES_SETTINGS = regex(
    r"serviceAccount|\bcontainers\b|\.k8s\.aws|karpenter|eksctl|amazonaws\.com|\bchart\b\W{0,2}:"
)
_HOLDS = "it may hold nodes or their workloads"
_UNKNOWN_CONTENTS = "hopcheck cannot tell what it holds"
_FETCH_REFS = "This clone does not hold both revisions; run `git fetch --tags`"
_DOWNLOAD = "It is not downloaded; check a plan, or run `terraform init`"
_PLAN_UNIT = "It is not downloaded; check the unit's plan"


class _ChangedCall(Struct, frozen=True):
    """A call whose code may differ from the base's, and cannot be compared with it."""

    instance: ModuleInstance
    name: str
    what: str
    advice: str

    @property
    def key(self) -> str:
        return within(self.instance.key, self.name)


def unread_module_changes(now: Analysis, at_base: Mapping[int, SourceGraph], revision: Revision) -> list[Unchecked]:
    """`at_base` holds the source of each root at the base, by its position among the targets."""
    sources = {position: graph.source for position, graph in now.graphs.items() if graph.source and not graph.plan}
    submodules = revision.unread_submodules
    found: list[Unchecked] = []
    for position, graph in sources.items():
        with suppress(InputError, RecursionError):  # such a root is already reported as having no base
            if (earlier := at_base.get(position)) and graph.unit:
                found += _changed_unit(graph, earlier, sources.values(), now.inputs)
            if earlier and (changes := list(_changed_calls(graph.top, earlier.top, submodules))):
                found += _entries(changes, graph, position, now.inputs)
    for folder, reason in submodules.items():
        if _matters_beyond_calls(folder, now):
            reason = f"the change moves this submodule, and {reason}"
            found.append(Unchecked(display_path(folder.parent), folder.name, reason, touched=True))
    return found


def _changed_calls(now: ModuleInstance, then: ModuleInstance, submodules: Mapping[Path, str]) -> Iterator[_ChangedCall]:
    for name in now.module.calls:
        if name not in then.module.calls:
            continue  # a new call is judged, or listed as unchecked, like any other
        call, old_call = now.call_source(name), then.call_source(name)
        callee, old_callee = now.callee_of(name), then.callee_of(name)
        folder = local_folder(call.source.text or "", now.module.directory)
        moved = [each for each in submodules if folder and folder.is_relative_to(each)]
        if moved and not now.module.directory.is_relative_to(moved[0]):
            what = f"the change moves its submodule {display_path(moved[0])}"
            yield _ChangedCall(now, name, what, f"It cannot be compared: {submodules[moved[0]]}")
        elif (what := _difference(old_call, call)) and (_is_unseen(callee) or _is_guess(callee, old_callee)):
            yield _ChangedCall(now, name, what, _DOWNLOAD if _is_unseen(callee) else _FETCH_REFS)
        elif callee and old_callee and not callee.module.is_built_in:
            child, old_child = now.unexpanded_child(name), then.unexpanded_child(name)
            if child and old_child:
                yield from _changed_calls(child, old_child, submodules)


def _is_unseen(callee: Callee | None) -> bool:
    return callee is None or (callee.stand_in is not None and not callee.stand_in.is_known_major)


def _is_guess(*callees: Callee | None) -> bool:
    """Whether the checkout's copy of a module is used in place of a revision that git does not hold."""
    return any(callee and callee.is_own_copy and callee.doubt for callee in callees)


def _difference(old: CallSource, new: CallSource) -> str:
    before, after = parse_source(old.source.display_text), parse_source(new.source.display_text)
    if (before.package, before.subfolder) != (after.package, after.subfolder):
        return f"its source changes to {without_credentials(new.source.display_text)}"
    was, now = old.version or before.revision or "none", new.version or after.revision or "none"
    return "" if was == now else f"its {'version' if after.is_in_registry else 'ref'} changes from {was} to {now}"


def _entries(changes: list[_ChangedCall], graph: SourceGraph, position: int, inputs: Inputs) -> Iterator[Unchecked]:
    feeding = _feeding_outputs([change.key for change in changes], position, inputs)
    for change in changes:
        instance, name = change.instance, change.name
        block, callee, contents = instance.module.calls[name], instance.callee_of(name), contents_of(instance, name)
        expansion = instance.expansion(f"module.{name}", block)
        if not (expansion.scopes or expansion.gap):
            continue
        may_hold_nodes = True
        if inputs.broken.may_hold_nodes(callee.module.directory) if callee else contents in ("nodes", "workloads"):
            effect = _HOLDS
        elif change.key in feeding:
            effect = f"nodes or their workloads depend on {_named(feeding[change.key])}"
        elif callee is None and contents == "unclear":
            effect = _UNKNOWN_CONTENTS
            may_hold_nodes = mentions_kubernetes(block.span.text) or "cluster" in block.span.text
        else:
            continue
        address = within(instance.address, f"module.{name}")
        reason = f"{change.what}, and {effect}. {change.advice}"
        yield Unchecked(graph.root, address, reason, graph.environment, may_hold_nodes, touched=True)


def _named(output: str) -> str:
    return f"its output {output}" if output else "its outputs"


def _feeding_outputs(keys: Collection[str], position: int, inputs: Inputs) -> Mapping[str, str]:
    """The root is evaluated again without those modules' code, so that each value keeps a reference to its call."""
    root = inputs.targets[position].root
    assert root is not None
    try:
        graph = root.source_graph(inputs.modules)
        graph.evaluation.finder.found.update(dict.fromkeys(keys))
        return OutputTracer(graph).outputs
    except (InputError, RecursionError):
        return dict.fromkeys(keys, "")


def _changed_unit(
    graph: SourceGraph, earlier: SourceGraph, graphs: Collection[SourceGraph], inputs: Inputs
) -> Iterator[Unchecked]:
    unit, callee = graph.unit, graph.top.callee
    if not (unit and earlier.unit and unit.source.is_given):
        return
    what = _difference(CallSource(earlier.unit.source, "", ()), CallSource(unit.source, "", ()))
    is_seen = bool(callee.source) and not _is_unseen(callee)
    if not what or (is_seen and not _is_guess(callee, earlier.top.callee)):
        return
    text = "\n".join(expression.span.text for expression, _ in unit.input_expressions())
    contents = likely_contents(unit.source.display_text, unit.inputs.entries, unit.directory.name, text)
    may_hold_nodes = True
    if inputs.broken.may_hold_nodes(callee.module.directory) if is_seen else contents in ("nodes", "workloads"):
        effect = _HOLDS
    elif use := next((use for other in graphs for use in _uses(other, unit, contents)), None):
        effect = use
    elif not is_seen and contents == "unclear":
        effect, may_hold_nodes = _UNKNOWN_CONTENTS, mentions_kubernetes(text) or "cluster" in text
    else:
        return
    reason = f"{what}, and {effect}. {_FETCH_REFS if is_seen else _PLAN_UNIT}"
    yield Unchecked(graph.root, TERRAGRUNT_FILE, reason, graph.environment, may_hold_nodes, touched=True)


def _uses(graph: SourceGraph, dependency: Unit, contents: Contents) -> Iterator[str]:
    """How a Terragrunt unit with nodes or workloads reads the outputs of another."""
    if graph.unit is None or not has_to_do_with_kubernetes(graph):
        return
    module = f"{dependency.directory.name} {dependency.source.display_text}"
    is_for_nodes = graph.declares(NODE_TYPES) or any(entry.may_hold_nodes for entry in graph.unchecked(()))
    for layer in graph.unit.layers:
        for block in layer.body.blocks_of("dependency"):
            path = layer.other_path(arguments(block, layer.scope).at("config_path"))
            if isinstance(path, Path) and path.parent == dependency.directory:
                for output in _outputs_read(graph.unit, "".join(block.labels)):
                    if may_decide(output, module, contents, is_for_nodes=is_for_nodes):
                        yield f"{graph.root} depends on {_named(output)}"


def _outputs_read(unit: Unit, dependency: str) -> Iterator[str]:
    """The names of the outputs. An empty name means all of them, such as `merge(dependency.eks.outputs)`."""
    outputs = f"dependency.{dependency}.outputs"
    for layer in unit.layers:
        named = {each.target: each.name for each in walk_body(layer.body, outputs) if isinstance(each, GetAttribute)}
        yield from (named.get(use, "") for use in references_to(layer.body, outputs))


def _matters_beyond_calls(submodule: Path, now: Analysis) -> bool:
    """Whether a git submodule matters beyond the Terraform modules in it, which are reported at their calls."""
    files, is_read = now.inputs.files, False
    for root in now.roots.values():
        inside = [path for path in root.reads if path.is_relative_to(submodule)]
        is_read = is_read or bool(inside)
        if inside and (source := root.graph.source) and has_to_do_with_kubernetes(source):
            called = [folder for folder in _called_folders(source) if folder.is_relative_to(submodule)]
            if not all(any(map(path.is_relative_to, called)) for path in inside):
                return True
    if not (files.names(submodule) or files.folders(submodule) or is_read):
        return likely_contents(f"./{submodule.name}", ()) in ("nodes", "workloads")
    data = (each for each in files.sources() if each.path in now.inputs.manifest_files)
    return any(each.path.is_relative_to(submodule) and _KUBERNETES_SETTINGS.search(each.text) for each in data)


def _called_folders(graph: SourceGraph) -> Iterator[Path]:
    for module in (callee.module for callee in graph.callees()):
        sources = (block.literal("source") or "" for block in module.calls.values())
        yield from filter(None, (local_folder(source, module.directory) for source in sources))
