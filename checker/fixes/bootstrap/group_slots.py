"""Where the arguments of one group of terraform-aws-modules/eks are written, or could be."""

from __future__ import annotations

from checker.edits import NoPatchError
from checker.edits.operations import Put, Remove, entry_of
from checker.edits.values import Code, NewValue
from checker.eks.module_groups import ModuleGroup, module_group
from checker.fixes.bootstrap.sources import gives
from checker.fixes.bootstrap.translator import Translator
from checker.terraform.source.slots import Slot
from checker.terraform.syntax.nodes import Block, Expression, Literal, Object

BEFORE, FLAGS, AFTER = "pre_bootstrap_user_data", "bootstrap_extra_args", "post_bootstrap_user_data"
PARTS, LATER_PARTS = "cloudinit_pre_nodeadm", "cloudinit_post_nodeadm"
_LEFT_OUT: dict[str, NewValue] = {"disk_size": Code("null"), LATER_PARTS: []}
"""What a group writes to opt out of a default. For the other arguments, it is the empty string."""


def unless(condition: str) -> str:
    """A prefix that makes a string empty where the condition holds."""
    return f'{condition} ? "" : '


class GroupSlots:
    def __init__(self, translator: Translator, group: ModuleGroup) -> None:
        node = translator.node
        assert node.resource is not None
        self.translator, self.group = translator, group
        self.tracer = translator.context.tracer(node.graph)
        self.instance = translator.context.site(node.graph, node.resource).instance

    def is_given(self, name: str) -> bool:
        return self.group.argument(name).is_given

    def _slots(self, name: str) -> list[Slot]:
        """The places where the module's argument of this name is or could be written, the nearest to it first."""
        if name not in self.instance.module.variables:
            return []
        slots = self.tracer.variable_slots(self.instance, name)
        named = [slot for slot in slots if slot.path == (name,) and isinstance(slot.holder, Block | Object)]
        return sorted(named, key=lambda slot: -slot.frame.depth if slot.frame else 0)

    def written(self, name: str) -> Slot:
        value = self.instance.variable(name)
        slot = next((slot for slot in self._slots(name) if gives(slot, value)), None)
        if slot is None or slot.span is None or slot.span.file.is_json:
            raise NoPatchError(f"{name} is not written out in the group, so it cannot be moved")
        return slot

    def place(self, name: str, beside: Slot | None = None) -> Slot:
        """Where only this group gets an argument."""
        slots = self._slots(name)
        own = self.group.own.span
        for wanted in (beside and beside.holder and beside.holder.span, own):
            if found := next((slot for slot in slots if slot.holder and slot.holder.span == wanted), None):
                return found
        if not slots:
            raise NoPatchError(f"the group is not written out in your files, so {name} cannot be added")
        return slots[0]

    def put(self, name: str, value: NewValue, beside: Slot | None = None) -> None:
        self.translator.operations.append(Put(self.place(name, beside), value))

    def is_kept_for_others(self, name: str) -> bool:
        """Whether a group that is not being fixed has the same argument, as from the defaults of all groups."""
        context, span = self.translator.context, self.group.argument(name).span
        others = (module_group(node) for node in context.index.nodes if node not in context.affected)
        return any(other and other.argument(name).span == span for other in others)

    def on_al2023(self, beside: Slot) -> str | None:
        """A condition that holds once the group has moved, from a computed `ami_type`.

        `ami_type` must be written beside the argument, or in the defaults of the same call.
        """
        entry = entry_of(beside.holder, "ami_type")
        written = entry.value if entry else self._shared_ami_type(beside)
        if written is None or isinstance(written, Literal) or "\n" in written.span.text:
            return None
        return f'startswith({written.span.text}, "AL2023")'

    def _shared_ami_type(self, beside: Slot) -> Expression | None:
        slot = self.computed("ami_type")
        if not (slot and slot.frame and beside.frame and isinstance(slot.current, Expression)):
            return None
        is_in_scope = slot.frame.owner is beside.frame.owner and slot.frame.loops.keys() <= beside.frame.loops.keys()
        return slot.current if is_in_scope else None

    def is_switched(self, name: str) -> bool:
        """Whether the move of another environment has already tied an argument to `ami_type`."""
        for slot in self._slots(name):
            condition = self.on_al2023(slot)
            if condition and slot.current and slot.span and slot.span.text.startswith(unless(condition)):
                return True
        return False

    def stays_in_another_environment(self) -> bool:
        context, node = self.translator.context, self.translator.node
        others = (other for other in context.index.nodes if other not in context.affected)
        return any(other.span == node.span and other.graph is not node.graph for other in others)

    def take_away(self, name: str, slot: Slot) -> None:
        entry = entry_of(slot.holder, name)
        if entry and not (self.group.is_shared(name) and self.is_kept_for_others(name)):
            self.translator.operations.append(Remove(entry.span))
        else:
            self.put(name, _LEFT_OUT.get(name, ""))

    def computed(self, name: str) -> Slot | None:
        """Where an argument is written as an expression. It may be empty here, and not for another group."""
        value = self.instance.variable(name)
        slots = (slot for slot in self._slots(name) if not slot.is_literal and gives(slot, value))
        return next(slots, None)
