"""An argument, or a shape of one, that Terraform refuses for this version of a module."""

from __future__ import annotations

from collections.abc import Iterator

from checker.community import aws_eks
from checker.community.arguments import PassedArguments, passed_objects
from checker.community.calls import PublishedCall
from checker.community.inputs import newest_release
from checker.eks.checks import module_check
from checker.eks.faults import Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment
from checker.graph import Note, Span

_UPGRADE_ADVICE = (
    "`hopcheck fix --strategy eks-module-21` writes the whole upgrade, from a call that is still on version 20"
)


@module_check("argument_refused", "This version refuses one of its arguments, or the type of its value.")
def module_argument_refused(call: PublishedCall, _: Assessment) -> Iterator[Fault]:
    # If the call is known only from a plan, Terraform has already accepted its arguments.
    for passed in passed_objects(call) if call.is_pinned and call.call.span else ():
        if not (passed.path or call.is_unit):
            yield from _unknown_names(passed)
        yield from _wrong_shapes(passed)
        yield from _missing_attributes(passed)


def _unknown_names(passed: PassedArguments) -> Iterator[Fault]:
    inputs, module = passed.inputs, passed.call.title
    advice_on_21 = [Note(_UPGRADE_ADVICE)]
    for name in passed.value.entries:
        if inputs.taken("", name):
            continue
        notes: tuple[Note, ...] = ()
        if change := passed.change_of(name):
            major, new_name, advice = change
            summary = f"version {major} of the module " + (
                f"renamed `{name}` to `{new_name}`" if new_name else f"removed `{name}`"
            )
            caption = f"write `{new_name}`" if new_name else advice
            notes = (advice_on_21.pop(),) if major == 21 and advice_on_21 else ()
        elif first := passed.first_release_of(name):
            summary, caption = f"{module} has no argument {name}", f"it came with {first}"
        elif history := inputs.history("", name):
            summary, caption = f"{module} has no argument {name}", f"the last release with it is {history[-1].last}"
        elif inputs.may_be_newer:
            continue
        else:
            meant = passed.nearest_to(name)
            summary, caption = f"{module} has no argument {name}", f"did you mean {meant}?" if meant else ""
        yield _fault(passed, name, summary, caption, passed.key_span(name), symptom_text("unsupported-argument"), notes)


def _wrong_shapes(passed: PassedArguments) -> Iterator[Fault]:
    inputs = passed.inputs
    for key in passed.value.entries:
        kinds = {each.kind for each in inputs.taken(passed.holder, key)}
        holder = f"{passed.holder}.{key}".lstrip(".")
        if len(kinds) != 1 or not (kind := kinds.pop()) or not (inputs.lists(holder) or inputs.lists(f"{holder}.*")):
            continue
        value = passed.value.at(key)
        is_list = isinstance(value.data, list)
        is_collection = value.text is None and not (value.is_unset or value.is_unknown)
        if is_collection and is_list != (kind == "list") and value.own_span:
            wanted = "an object" if kind == "object" else f"a {kind}"
            summary = (
                f"{passed.call.title} takes {wanted} for {passed.name_of(key)}, not a {'list' if is_list else 'map'}"
            )
            caption = _advice(passed, key) or f"write {wanted}" if value.is_given else "write null"
            yield _fault(
                passed, key, summary, caption, passed.key_span(key) or value.span, symptom_text("invalid-value")
            )


def _missing_attributes(passed: PassedArguments) -> Iterator[Fault]:
    inputs, value = passed.inputs, passed.value
    for key in inputs.required(passed.holder) if value.own_span and not value.is_unknown else ():
        if key not in value.entries:
            where = ".".join(map(str, passed.path))
            advice = _advice(passed, key) or _advice(passed, "") or f"add {key}"
            caption = advice if value.entries else "for none, write null"
            summary = f"{passed.call.title} requires {key} in {where}"
            yield _fault(passed, key, summary, caption, value.span, symptom_text("invalid-value"))


def _advice(passed: PassedArguments, key: str) -> str:
    changes = aws_eks.changes(passed.inputs.allowed.floor.major, passed.part)
    return changes.reshaped.get((passed.within + key).rstrip("."), "")


def _fault(
    passed: PassedArguments,
    key: str,
    summary: str,
    caption: str,
    span: Span | None,
    symptom: str,
    notes: tuple[Note, ...] = (),
) -> Fault:
    return Fault(
        name=passed.name_of(key),
        severity="error",
        summary=summary,
        caption=caption,
        cause=(passed.call.title,),  # the calls of one version are upgraded together
        span=span,
        notes=notes,
        symptoms=(symptom,),
        likely=passed.inputs.allowed.floor > newest_release(passed.inputs.module),
    )
