"""The calls that are to move, each with its instances in every root and environment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from checker.common.versions import Constraint, Version
from checker.community import aws_eks
from checker.community.inputs import ModuleInputs, newest_release
from checker.community.sources import ModuleSource, parse_source
from checker.edits.changes import Edit
from checker.edits.operations import Entry, entry_of
from checker.eks.model import NodeSource
from checker.graph import UNSET, Span, Value
from checker.terraform.addresses import Key, within
from checker.terraform.language import evaluate
from checker.terraform.language.scope import Scope
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.terragrunt import Unit
from checker.terraform.syntax import nodes, parse_part
from checker.terraform.syntax.nodes import Block, Expression, Object

OLD, NEW = 20, 21


class InputObject(Struct, frozen=True):
    """An object among the inputs of version 21."""

    inputs: ModuleInputs
    part: aws_eks.Part
    holder: str = ""
    """As in the table of inputs."""
    within: str = ""
    """Its dotted path in the part, with a final dot."""

    @property
    def changes(self) -> aws_eks.Changes:
        return aws_eks.changes(NEW, self.part)

    def new_path(self, key: str) -> list[str]:
        """Where the value of an old key goes. Empty if nowhere."""
        name = self.within + key
        if name in self.changes.removed:
            return []
        return self.changes.renamed.get(name, name).removeprefix(self.within).split(".")

    def kind(self, key: str) -> str:
        return next((each.kind for each in self.inputs.taken(self.holder, key)), "")

    def inner(self, key: str) -> InputObject | None:
        """The object at a key, or each object of the collection there."""
        holder = f"{self.holder}.{key}".lstrip(".") + (".*" if self.kind(key) in ("map", "list") else "")
        if not self.inputs.lists(holder):
            return None
        part = aws_eks.COLLECTIONS.get(key)
        return replace(self, holder=holder, part=part or self.part, within="" if part else f"{self.within}{key}.")

    def needs_null(self, key: str) -> bool:
        return self.within + key in self.changes.empty_is_present

    @property
    def required_objects(self) -> list[str]:
        """The new objects that old keys move into, and that must be there even when nothing moves."""
        moved = (new.removeprefix(self.within) for new in self.changes.renamed.values() if new.startswith(self.within))
        names = (new.partition(".")[0] for new in moved if "." in new)
        return [name for name in names if any(each.is_required for each in self.inputs.taken(self.holder, name))]


class CallUse(Struct, frozen=True, eq=False):
    """One instance of a call, in one root and environment."""

    graph: SourceGraph
    address: str
    """Empty for a Terragrunt unit."""
    written_at: Span
    """The `module` block, or the unit's file."""
    source: Value
    version: Value
    release: Version | None
    arguments: Value
    scope: Scope
    caller: ModuleInstance | None = None
    block: Block | None = None
    key: Key = None
    exists: bool = True
    """False for a call whose `count` or `for_each` makes no instance here."""
    nodes: Mapping[str, NodeSource] = {}
    """The node sources of its root, by the address of their module."""

    @property
    def module(self) -> ModuleSource:
        return parse_source(self.source.known_text)

    @property
    def major(self) -> int | None:
        return self.release.major if self.release else None

    def is_before(self, release: Version) -> bool:
        return self.release is not None and self.release < release

    def inputs(self, major: int) -> ModuleInputs:
        """The inputs of its present release, or of the release that it moves to."""
        release = self.release if major == self.major else newest_release(aws_eks.NAME)
        allowed = Constraint.parse(str(release))
        assert allowed is not None
        return ModuleInputs(aws_eks.NAME, self.module.subfolder, allowed)


def uses_in(graph: SourceGraph, found: Iterable[NodeSource] = ()) -> list[CallUse]:
    """Calls of any release and submodule, even switched-off ones, since `init` installs those too."""
    by_module = {node.resource.module: node for node in found if node.resource}
    unit, callee = graph.unit, graph.top.callee
    if unit and parse_source(callee.source).name == aws_eks.NAME:
        release = Version.leading(callee.version or parse_source(callee.source).revision)
        passed = graph.top.calls[-1].arguments
        return [CallUse(graph, "", unit.file.whole, unit.source, UNSET, release, passed, unit.scope, nodes=by_module)]
    return list(_uses_beneath(graph, graph.top, by_module, exists=True))


def _uses_beneath(
    graph: SourceGraph, caller: ModuleInstance, found: Mapping[str, NodeSource], *, exists: bool
) -> Iterator[CallUse]:
    for name, block in caller.module.calls.items():
        callee = caller.callee_of(name)
        is_wanted = parse_source(caller.call_source(name).source.known_text).name == aws_eks.NAME
        if not is_wanted and (callee is None or callee.module.is_built_in):
            continue
        children = caller.children(name)
        for child in children.values() or [caller.unexpanded_child(name)]:
            if not is_wanted:
                assert child is not None
                yield from _uses_beneath(graph, child, found, exists=exists and bool(children))
                continue
            scope = child.caller.scope if child and child.caller else caller.scope
            written = block.body.attributes
            source, version = (
                evaluate(written[each].expression, scope) if each in written else UNSET
                for each in ("source", "version")
            )
            wanted = parse_source(source.known_text).constraint(version.known_text)
            yield CallUse(
                graph,
                child.address if child else within(caller.address, f"module.{name}"),
                block.span,
                source,
                version,
                Version.leading(callee.version if callee else "") or (wanted.floor if wanted else None),
                child.calls[-1].arguments if child else UNSET,
                scope,
                caller,
                block,
                child.caller.key if child and child.caller else None,
                exists and bool(children),
                found,
            )


class UpgradeDraft(Struct, eq=False):
    """The edits and obstacles for some calls. If there is any obstacle, no edit is made."""

    edits: list[Edit] = []
    obstacles: list[str] = []
    costs: list[str] = []
    rolls: dict[str, list[str]] = {}
    """By cause, the groups whose nodes roll."""

    def refuse(self, place: Span | None, reason: str) -> None:
        self.obstacles.append(f"{place}: {reason}." if place else f"{reason}.")


class WrittenCall:
    """One `module` block or Terragrunt unit. Its text serves all its uses, so an edit must suit them all."""

    def __init__(self, uses: list[CallUse], draft: UpgradeDraft) -> None:
        self.uses = uses
        self.draft = draft
        first = uses[0]
        self.span = first.written_at
        self.block = first.block
        self.part = aws_eks.SUBMODULES[first.module.subfolder]
        self.position = InputObject(first.inputs(NEW), self.part)
        self.own_arguments: set[str] = set()
        """The arguments that the patch sets or extends on purpose."""
        self._module = first.caller.module if first.caller else None
        unit = first.graph.unit
        self._units: list[Unit] = unit.layers if unit and not first.block else []
        self.holders: list[Block | Object] = [first.block] if first.block else []
        """Where its arguments are written, the strongest first."""
        for layer in reversed(self._units):
            if inputs := layer.body.attributes.get("inputs"):
                pieces = self.pieces(inputs.expression, only_own=False)
                self.holders += (piece for piece in reversed(pieces) if isinstance(piece, Object))
        self.imported: Object | None = None
        """A unit's inputs that are written in none of its files, each as a reference. The object is in no file."""

    def entry(self, name: str) -> Entry | None:
        return next(filter(None, (entry_of(holder, name) for holder in (self.imported, *self.holders))), None)

    def values(self, name: str) -> list[Value]:
        return [use.arguments.at(name) for use in self.uses]

    def place(self, *values: Value) -> Span:
        return next(filter(None, (value.own_span for value in values)), self.span)

    def pieces(self, expression: Expression, *, only_own: bool) -> list[Expression]:
        """The maps that an expression merges, through locals. With `only_own`, only locals that nothing else reads."""
        match expression:
            case nodes.Parentheses(inner=inner):
                return self.pieces(inner, only_own=only_own)
            case nodes.Call(name="merge", arguments=arguments, expand_last=False):
                return [piece for argument in arguments for piece in self.pieces(argument, only_own=only_own)]
            case nodes.GetAttribute(target=nodes.Name(name="local"), name=name):
                definition, files = self._local(name, expression.span)
                if definition and not (only_own and sum(_local_reads(body, name) for body in files) > 1):
                    return self.pieces(definition, only_own=only_own)
        return [expression]

    def _local(self, name: str, read_at: Span) -> tuple[Expression | None, list[nodes.Body]]:
        """Its definition, and the files that may read it."""
        if self._module:
            found, files = self._module.local(name), [*map(parse_part, self._module.texts.values())]
        else:
            found = next((unit.locals.get(name) for unit in self._units if unit.file is read_at.file), None)
            files = [unit.body for unit in self._units]
        is_editable = found and found.span.file.owned and not found.span.file.is_json
        return found.expression if found and is_editable else None, files


def _local_reads(body: nodes.Body, name: str) -> int:
    """Counts `local.name`, Terragrunt's `include.root.locals.name`, and `local[...]`, which may be any."""
    targets = (
        each.target
        for each in nodes.walk_body(body, "local")
        if isinstance(each, nodes.Index) or (isinstance(each, nodes.GetAttribute) and each.name == name)
    )
    return sum(
        isinstance(each, nodes.Name | nodes.GetAttribute) and each.name in ("local", "locals") for each in targets
    )
