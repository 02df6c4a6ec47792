"""Where a group of terraform-aws-modules/eks has its arguments, and how its scripts become `cloudinit_pre_nodeadm`."""

from __future__ import annotations

from msgspec.structs import replace

from checker.common import words
from checker.community.groups import ModuleGroup
from checker.edits import NoPatchError
from checker.edits.changes import Edit, indentation
from checker.edits.operations import Put, Remove, Rename, entry_of
from checker.edits.values import Code, NewValue, inline
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT
from checker.eks.bootstrap.user_data import NODE_CONFIG, SHELL_SCRIPT, Part
from checker.fixes.bootstrap import documents
from checker.fixes.bootstrap.documents import heredoc
from checker.fixes.bootstrap.flags import NodeSettings
from checker.fixes.bootstrap.reading import serves_bootstrap
from checker.fixes.bootstrap.sources import gives, written_text
from checker.fixes.bootstrap.translator import Translator
from checker.fixes.bootstrap.written_text import WrittenText
from checker.graph import Span
from checker.terraform.source.slots import Slot
from checker.terraform.syntax import nodes
from checker.terraform.syntax.nodes import Block, Expression, Literal, Object

BEFORE, FLAGS, AFTER = "pre_bootstrap_user_data", "bootstrap_extra_args", "post_bootstrap_user_data"
PARTS, LATER_PARTS = "cloudinit_pre_nodeadm", "cloudinit_post_nodeadm"
_LEFT_OUT: dict[str, NewValue] = {"disk_size": Code("null"), LATER_PARTS: []}
"""What a group writes to opt out of a default. For the other arguments, it is the empty string."""
_WITH_INTERPRETER = 'startswith(script, "#!") ? script : "#!/bin/bash\\n${script}"'


def _unless(condition: str) -> str:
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
        others = (node.module_group for node in context.index.nodes if node not in context.affected)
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
            if condition and slot.current and slot.span and slot.span.text.startswith(_unless(condition)):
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


def move_to_parts(slots: GroupSlots, given: list[str], later: Slot | None) -> None:
    """`given` are the arguments for bootstrap.sh. `later` are parts that count only if the module joins the nodes."""
    written = _with_their_neighbours(slots, given)
    if not (later or slots.is_given(PARTS)) and slots.stays_in_another_environment():
        conditions = {slots.on_al2023(slot) for slot in written.values()}
        if len(conditions) == 1 and (condition := conditions.pop()):
            _write_for_both_families(slots, written, condition)
            return
    moved = {**written, LATER_PARTS: later} if later else dict(written)
    own = [slot for name, slot in moved.items() if not (slots.group.is_shared(name) and slots.is_kept_for_others(name))]
    is_together = len(own) == len(moved) and len({slot.holder and slot.holder.span for slot in own}) == 1
    earlier = slots.written(PARTS) if slots.is_given(PARTS) else None
    has_own_parts = earlier is not None and not slots.group.is_shared(PARTS)
    place = earlier if earlier and has_own_parts else slots.place(PARTS, own[0] if is_together else None)
    if any(slot.frame and place.frame and slot.frame.owner is not place.frame.owner for slot in moved.values()):
        raise NoPatchError(f"its user data is written in several modules, and cannot all move to {PARTS}")
    lists = _lists(slots, written, place)
    if later:
        lists.append(_expression(later).span.text)
    if lists and is_together and place.current is None:
        # The first argument gives its place and its comments to the new one.
        name = min(moved, key=lambda name: _expression(moved[name]).span.start)
        place = moved.pop(name)
        entry = entry_of(place.holder, name)
        assert entry is not None
        slots.translator.operations.append(Rename(entry.span, PARTS))
    if lists:
        _write(slots, place, lists, earlier)
    for name, slot in moved.items():
        slots.take_away(name, slot)


def _write_for_both_families(slots: GroupSlots, written: dict[str, Slot], condition: str) -> None:
    translator, place = slots.translator, slots.place(PARTS, next(iter(written.values())))
    if lists := _lists(slots, written, place):
        translator.operations.append(Put(place, Code(f"{condition} ? {_concatenated(lists)} : []")))
    for span in (_expression(slot).span for slot in written.values()):
        translator.operations.append(Edit(Span(span.file, span.start, span.start), _unless(condition), is_hcl=True))
    translator.costs.append(
        "Other environments still run AL2, so the user data is written for both families. "
        f"Once all have moved, drop {words.listed(written)}."
    )


def _with_their_neighbours(slots: GroupSlots, given: list[str]) -> dict[str, Slot]:
    """A computed script is moved even if it is empty for this group, since other groups may share its text."""
    found = {name: slots.written(name) for name in given}
    holders = [slot.holder for slot in found.values()]
    for name in (BEFORE, AFTER):
        if name not in found and (slot := slots.computed(name)) and any(slot.holder is each for each in holders):
            found[name] = slot
    return {name: found[name] for name in (BEFORE, FLAGS, AFTER) if name in found}


def _write(slots: GroupSlots, place: Slot, lists: list[str], earlier: Slot | None) -> None:
    translator, listed = slots.translator, _expression(earlier) if earlier else None
    if translator.context.once((_write, place.identity), lambda: lists) != lists:
        raise NoPatchError("other groups share this code, and need different user data")
    is_plain = len(lists) == 1 and lists[0].startswith("[\n") and " for script in " not in lists[0]
    if place is earlier and isinstance(listed, nodes.Tuple) and is_plain and _is_open_list(listed):
        translator.operations.append(_appended(listed, lists[0][2 : lists[0].rindex("\n") + 1]))
        return
    if listed:
        lists = [listed.span.text, *lists]
    elif is_plain and not place.takes_expressions:
        # The parts come from a variable file, so they hold no reference and may be written there too.
        place = replace(place, frame=slots.tracer.frame(slots.instance))
    translator.operations.append(Put(place, Code(_concatenated(lists))))


def _concatenated(lists: list[str]) -> str:
    """Laid out as `terraform fmt` does, which indents a line that closes one list and opens the next."""
    text = lists[0]
    for following in lists[1:]:
        above, line_break, last_line = text.rpartition("\n")
        if line_break and following.startswith("[\n"):
            text = f"{above}\n  {last_line}"
        text += f", {following}"
    return f"concat({text})" if lists[1:] else text


def _lists(slots: GroupSlots, written: dict[str, Slot], place: Slot) -> list[str]:
    """Lists of parts in HCL, in the order in which they run."""
    assert place.span is not None
    translator, margin = slots.translator, _margin(place)
    config, settings = WrittenText(place.span, place.frame), NodeSettings()
    parts: list[str] = []
    lists: list[str] = []
    for name, slot in written.items():
        expression = _expression(slot)
        if name != FLAGS and not isinstance(expression, nodes.Literal | nodes.Template):
            lists.append(_computed_script(slots, name, expression, margin))
            continue
        text = _text(slots, name, slot)
        string = f"{BOOTSTRAP_SCRIPT} name {text.string.strip()}" if name == FLAGS else text.string
        script = translator.script(text, string, is_merged=True)
        if name == FLAGS and script.rest:
            raise NoPatchError(f"{FLAGS} holds more than flags")
        settings.fields |= {field: config.adopt(text, value) for field, value in script.settings.fields.items()}
        if script.rest:
            has_interpreter = slots.instance.variable(name).known_prefix.startswith("#!")
            body = text.rendered(script.rest if has_interpreter else documents.with_interpreter(script.rest))
            part = _part(SHELL_SCRIPT, heredoc(body, f"{margin}    "), f"{margin}  ")
            if lists:
                lists.append(_list_of([part], margin))
            else:
                parts.append(part)
            translator.note_scripts(had_later_commands=name == AFTER)
    node = translator.node
    if node.imds.ami_family == "AL2" and node.boot.merged_by and (slots.is_given(FLAGS) or slots.is_given(AFTER)):
        translator.costs.append(f"On AL2 the module ignored {FLAGS} and {AFTER} here. Now they take effect.")
    if settings.fields:
        content = heredoc(config.rendered(documents.node_config(settings.fields)), f"{margin}    ")
        parts.insert(0, _part(NODE_CONFIG, content, f"{margin}  "))
    return [_list_of(parts, margin), *lists] if parts else lists


def _computed_script(slots: GroupSlots, name: str, expression: Expression, margin: str) -> str:
    """It gives no part while the script is empty, and holds for whatever the script is."""
    if serves_bootstrap(Part(SHELL_SCRIPT, slots.instance.variable(name))):
        raise NoPatchError(f"{name} configures bootstrap.sh in text that is written elsewhere")
    if slots.is_given(name):
        slots.translator.note_scripts(had_later_commands=name == AFTER)
    inner = expression.inner if isinstance(expression, nodes.Parentheses) else expression
    part = _part(SHELL_SCRIPT, _WITH_INTERPRETER, f"{margin}  ")
    return f"[\n{margin}  for script in compact([{inner.span.text}]) : {part}\n{margin}]"


def _text(slots: GroupSlots, name: str, slot: Slot) -> WrittenText:
    expression, frame = _expression(slot), slot.frame
    assert frame is not None
    if name == FLAGS:
        text = written_text(slots.tracer, expression, frame)
        if text.frame is None or text.frame.owner is not frame.owner:
            raise NoPatchError(f"the flags in {FLAGS} are computed by Terraform")
        return text
    text = WrittenText.of_expression(expression, frame)
    if any(serves_bootstrap(Part(SHELL_SCRIPT, value)) for value in text.inserts_in(text.string)):
        raise NoPatchError(f"{name} configures bootstrap.sh in text that is written elsewhere")
    return text


def _expression(slot: Slot) -> Expression:
    assert isinstance(slot.current, Expression)
    return slot.current


def _list_of(parts: list[str], margin: str) -> str:
    return "[\n" + "".join(f"{margin}  {part},\n" for part in parts) + f"{margin}]"


def _margin(slot: Slot) -> str:
    """The indentation of the line on which the slot's argument is, or will be, written."""
    assert slot.span is not None
    entry = entry_of(slot.holder, str(slot.path[0]))
    return indentation(entry.span) if entry else indentation(slot.span) + "  "


def _part(content_type: str, content: str, margin: str) -> str:
    return f"{{\n{margin}  content_type = {inline(content_type)}\n{margin}  content      = {content}\n{margin}}}"


def _is_open_list(listed: nodes.Tuple) -> bool:
    """Whether it ends with a comma, and its bracket on a line of its own."""
    inner = listed.span.text[:-1]
    return inner.rstrip().endswith(",") and inner.rstrip(" \t").endswith("\n")


def _appended(listed: nodes.Tuple, lines: str) -> Edit:
    end = listed.span.file.line_start(listed.span.end - 1)
    return Edit(Span(listed.span.file, end, end), lines)
