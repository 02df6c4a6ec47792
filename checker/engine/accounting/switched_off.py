"""The declarations of nodes that have no instance in any environment of their root."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from checker.common.patterns import regex
from checker.common.words import listed
from checker.eks.nodes import NODE_TYPES
from checker.graph import Span, Unchecked
from checker.graph.resource import without_keys
from checker.terraform.addresses import within
from checker.terraform.source.comparison import ComparedGraph
from checker.terraform.source.entries import conditional_entries
from checker.terraform.source.finder import Callee
from checker.terraform.source.graph import RepeatedBlock, SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.switches import Switch, switches
from checker.terraform.standins import mentions_kubernetes

MANIFEST_TYPES = ("kubectl_manifest", "kubernetes_manifest")
SCALING_GROUP = "aws_autoscaling_group"
_REFERRER_FIRST = regex(r'(?s)(?:(?!\bkind\b).)*kind"?\s*[:=]\s*"?(?:NodePool|(?:Cluster)?Role)\b')
_CLUSTER = "aws_eks_cluster"
_NODE_CLASS_KIND = regex(r"(?i)node.?class|AWSNodeTemplate")


class _SwitchedOff(Struct, frozen=True):
    """A block, or an entry of the map that repeats one, which an environment leaves out."""

    address: str
    """The address of the nearest block that the user wrote."""
    span: Span
    switches: Sequence[Switch]
    key: str | None = None

    @property
    def switch_names(self) -> tuple[str, ...]:
        """Prefer the root's variables, since those are what a user can pass."""
        passable = [each for each in self.switches if each.is_root_variable]
        return tuple(each.name for each in passable or self.switches)


class _JudgedBlocks:
    """The blocks that have an instance in some environment."""

    def __init__(self, graphs: Sequence[SourceGraph]) -> None:
        self.roots_with: dict[Span | None, set[Path]] = defaultdict(set)
        """By the place of a block or a call."""
        self.addresses: dict[Path, set[str]] = defaultdict(set)
        """For each root, the addresses of blocks and calls, without instance keys."""
        self.graphs_with_nodes: dict[tuple[Path, str], set[SourceGraph]] = defaultdict(set)
        """By root and module instance. A cluster counts too."""
        for graph in graphs:
            self._add(graph)

    def _add(self, graph: SourceGraph) -> None:
        root = graph.directory
        for resource in (each for name in (*NODE_TYPES, *MANIFEST_TYPES) for each in graph.of_type(name)):
            self.addresses[root].add(within(resource.module, f"{resource.type}.{resource.name}"))
            self.roots_with[resource.span].add(root)
            for call in resource.calls:
                self.roots_with[call.span].add(root)
                self.graphs_with_nodes[root, call.address].add(graph)
        blocks = _repeated_blocks(graph, has_groups=False)
        self.addresses[root].update(_address_of(each) for each in blocks if each.expansion.scopes)


def switched_off(graphs: Sequence[SourceGraph]) -> Iterator[Unchecked]:
    """One entry for each root and switch. A literal switch gets none, since only an edit can change it."""
    groups: dict[object, list[tuple[SourceGraph, _SwitchedOff]]] = defaultdict(list)
    for graph, declaration in _in_no_environment(graphs):
        if declaration.switches:
            groups[graph.directory, declaration.switch_names].append((graph, declaration))
    for group in groups.values():
        graph, first = group[0]
        reason = _reason([declaration for _, declaration in group])
        # Switched-off nodes do not weaken a pass, unless the change edits them: that edit is then unchecked.
        is_edited = any(isinstance(own, ComparedGraph) and own.is_edited(each.span) for own, each in group)
        yield Unchecked(graph.root, first.address, reason, may_hold_nodes=is_edited, may_hold_workloads=False)


def _reason(declarations: Sequence[_SwitchedOff]) -> str:
    names, address = declarations[0].switch_names, declarations[0].address
    parts = listed(each.key or each.address for each in declarations if each.key or each.address != address)
    reason = f"{listed(names, most=3)} {'switches' if len(names) == 1 else 'switch'} off nodes here"
    return f"{reason}{f' ({parts})' if parts else ''}; with another value they would be judged"


def _in_no_environment(graphs: Sequence[SourceGraph]) -> Iterator[tuple[SourceGraph, _SwitchedOff]]:
    judged = _JudgedBlocks(graphs)
    entries: dict[tuple[Path, Span], tuple[SourceGraph, _SwitchedOff]] = {}
    taken: set[tuple[Path, Span]] = set()
    for graph in graphs:
        has_groups = _has_groups(graph)
        for repeated in _repeated_blocks(graph, has_groups):
            left_out, kept = _entries(repeated)
            taken.update((graph.directory, span) for span in kept)
            for entry in left_out:
                entries.setdefault((graph.directory, entry.span), (graph, entry))
            if not (repeated.expansion.scopes or left_out) and (block := _block(repeated, graph, judged, has_groups)):
                yield graph, block
    yield from (found for place, found in entries.items() if place not in taken)


def _entries(repeated: RepeatedBlock) -> tuple[list[_SwitchedOff], set[Span]]:
    """The entries that a condition leaves out of the block's map, and the spans of the entries that it always has."""
    expression = repeated.expansion.expression
    entries = conditional_entries(expression, repeated.instance) if expression else []
    left_out: dict[Span, _SwitchedOff] = {}
    for entry in entries:
        if (code := entry.left_out_by) and not (entry.span in left_out and left_out[entry.span].switches):
            deciding = switches(code.expression, code.instance, code.scope)
            left_out[entry.span] = _SwitchedOff(_own_block(repeated)[0], entry.span, deciding, entry.key)
    return list(left_out.values()), {entry.span for entry in entries} - left_out.keys()


def _block(empty: RepeatedBlock, graph: SourceGraph, judged: _JudgedBlocks, has_groups: bool) -> _SwitchedOff | None:
    """None if the block is judged in another environment, or is only one of the kinds of nodes that a module offers."""
    is_owned, expression = empty.block.span.file.owned, empty.expansion.expression
    if expression is None or _address_of(empty) in judged.addresses[graph.directory]:
        return None
    # Somebody else's module offers several kinds of nodes. Listing none of one kind switches nothing off.
    deciding = switches(expression, empty.instance, empty.instance.scope, with_empty=is_owned or not has_groups)
    (address, span), (module, entry) = _own_block(empty), _own_call(empty)
    users = judged.roots_with[empty.block.span] if is_owned else set()
    if users and not module:
        return None  # this root is also a module, and a root that calls it has these nodes
    if module and (with_nodes := judged.graphs_with_nodes[graph.directory, module.address]):
        if graph not in with_nodes:
            return None  # the whole module is off here; an environment that turns it on reports the block
        if graph.directory in users:
            return None  # another call of the module uses this kind of nodes
        if not any(each.is_root_variable for each in deciding) and (has_groups or users):
            return None
    key = module.caller.key if module and module.caller and entry else None
    return _SwitchedOff(address, entry or span, deciding, key if isinstance(key, str) else None)


def _own_block(repeated: RepeatedBlock) -> tuple[str, Span]:
    """The address and place of the block if the user wrote it, else of the call that leads to it."""
    instance, address, block = repeated.instance, repeated.address, repeated.block
    while (caller := instance.caller) and not block.span.file.owned:
        instance, block = caller.instance, caller.block
        address = f"module.{block.labels[0]}"
    return without_keys(within(instance.address, address)), block.span


def _own_call(repeated: RepeatedBlock) -> tuple[ModuleInstance | None, Span | None]:
    """The nearest module instance around a block for which the user wrote a call or an entry, and that entry."""
    instance = repeated.instance
    while caller := instance.caller:
        entry = instance.calls[-1].entry
        if entry and entry.file.owned:
            return instance, entry
        if caller.block.span.file.owned:
            return instance, None
        instance = caller.instance
    return None if repeated.block.span.file.owned else instance, None  # a Terragrunt unit calls the top


def _address_of(repeated: RepeatedBlock) -> str:
    return within(repeated.instance.address, repeated.address)


def _has_groups(graph: SourceGraph) -> bool:
    return any(map(graph.of_type, NODE_TYPES - {_CLUSTER}))


def _repeated_blocks(graph: SourceGraph, has_groups: bool) -> Iterator[RepeatedBlock]:
    """The blocks with `count` or `for_each` that may make nodes."""
    for type_name in sorted(NODE_TYPES, key=lambda name: (name == _CLUSTER, name)):
        if type_name == _CLUSTER and has_groups:
            continue  # they join a cluster that is made elsewhere
        for repeated in graph.repeated_blocks(type_name):
            if type_name != SCALING_GROUP or is_about_kubernetes(_module_of(repeated)):
                yield repeated
    yield from graph.repeated_missing_calls()
    for type_name in MANIFEST_TYPES:
        yield from filter(_names_a_node_class, graph.repeated_blocks(type_name))


def is_about_kubernetes(callee: Callee) -> bool:
    """Most Auto Scaling groups hold no nodes."""
    return any(mentions_kubernetes(text.text) for text in callee.module.texts.values())


def _names_a_node_class(repeated: RepeatedBlock) -> bool:
    texts = [repeated.block.span]
    if repeated.block.kind == "module":
        texts += _module_of(repeated).module.texts.values()
    elif _REFERRER_FIRST.match(repeated.block.span.text):
        return False  # it only refers to a class
    return any(_NODE_CLASS_KIND.search(text.text) for text in texts)


def _module_of(repeated: RepeatedBlock) -> Callee:
    """The module that a block is in, or the one that it calls."""
    called = repeated.instance.callee_of(repeated.block.labels[0]) if repeated.block.kind == "module" else None
    return called or repeated.instance.callee
