"""Writes the scripts and flags of a module's group as the parts of `cloudinit_pre_nodeadm`."""

from __future__ import annotations

from msgspec.structs import replace

from checker.common import words
from checker.edits import NoPatchError
from checker.edits.changes import indentation
from checker.edits.operations import Put, Rename, Rewrite, entry_of
from checker.edits.values import Code, inline
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT
from checker.eks.bootstrap.user_data import NODE_CONFIG, SHELL_SCRIPT, Part
from checker.fixes.bootstrap import documents
from checker.fixes.bootstrap.documents import heredoc
from checker.fixes.bootstrap.flags import NodeSettings
from checker.fixes.bootstrap.group_slots import AFTER, BEFORE, FLAGS, LATER_PARTS, PARTS, GroupSlots, unless
from checker.fixes.bootstrap.reading import serves_bootstrap
from checker.fixes.bootstrap.sources import written_text
from checker.fixes.bootstrap.written_text import WrittenText
from checker.graph import Span
from checker.terraform.source.slots import Slot
from checker.terraform.syntax import nodes
from checker.terraform.syntax.nodes import Expression

_WITH_INTERPRETER = 'startswith(script, "#!") ? script : "#!/bin/bash\\n${script}"'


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
        translator.operations.append(Rewrite(Span(span.file, span.start, span.start), unless(condition), is_hcl=True))
    translator.costs.append(
        "Other environments still run AL2, so the user data is written for both families. "
        f"Once all have moved, drop {words.listed(written)}."
    )


def _with_their_neighbours(slots: GroupSlots, given: list[str]) -> dict[str, Slot]:
    """A computed script moves along also where it is empty, since other groups may share the text."""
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


def _appended(listed: nodes.Tuple, lines: str) -> Rewrite:
    end = listed.span.file.line_start(listed.span.end - 1)
    return Rewrite(Span(listed.span.file, end, end), lines)
