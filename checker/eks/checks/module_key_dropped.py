"""A key of a group or an add-on that a module ignores, and an old input of a Terragrunt unit."""

from __future__ import annotations

from collections.abc import Iterator

from checker.community import aws_eks, aws_eks_keys
from checker.community.arguments import PassedArguments, passed_objects
from checker.community.calls import PublishedCall
from checker.eks.checks import module_check
from checker.eks.faults import Cure, Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment
from checker.graph import Note, Resource, Span

_JUDGED_PARTS = ("managed", "self-managed", "fargate", "addon", "statement")
_IN_PLACE = ("labels", "taints", "update_config", "timeouts")
_NOT_RENAMED = ("min_size", "max_size", "desired_size", "ami_id", "iam_role_arn", "addon_version")
"""These keys must agree with other keys or with running nodes, so renaming them may not be enough."""
_GENTLE_EFFECTS = ("NO_SCHEDULE", "PREFER_NO_SCHEDULE")
"""A taint with another effect is refused by EKS, or evicts running pods."""
_TAKES_EFFECT = "The setting has had no effect so far, and takes effect with the next apply."
_REPLACING = ("name", "ami_type", "instance_types", "capacity_type", "subnet_ids")
_CHANGED_TYPES = ("aws_eks_node_group", "aws_autoscaling_group", "aws_launch_template", "aws_eks_addon", "*aws_iam_*")
_ALWAYS_HARMFUL = {
    "conditions": symptom_text("conditions-dropped"),
    "cluster_name": symptom_text("name-dropped"),
}


@module_check("setting_dropped", "The module ignores a key of a group or an add-on, or an old name in a unit's inputs.")
def module_key_dropped(call: PublishedCall, assessment: Assessment) -> Iterator[Fault]:
    switched_off: list[tuple[str | int, ...]] = []
    for passed in passed_objects(call):
        if passed.value.at("create").boolean is False:
            switched_off.append(passed.path)
        is_judged = passed.part in _JUDGED_PARTS and _has_users(passed) if passed.path else call.is_unit
        if is_judged and not any(passed.path[: len(path)] == path for path in switched_off):
            unknown_keys = (key for key in passed.value.entries if not passed.inputs.taken(passed.holder, key))
            yield from filter(None, (_fault(passed, key, assessment) for key in unknown_keys))


def _has_users(passed: PassedArguments) -> bool:
    """Shared defaults mean nothing without a group."""
    groups = aws_eks.SHARED_DEFAULTS.get(str(passed.path[0]))
    return groups is None or passed.call.call.arguments.at(groups).is_given


def _fault(passed: PassedArguments, key: str, assessment: Assessment) -> Fault | None:
    cure = _cure(passed, key)
    if cure is None or _is_harmless(passed, key, cure[0]):
        return None
    (meant, advice), span = cure, passed.key_span(key)
    if _is_read_by_caller(passed, key, span):
        return None
    call, where = passed.call, ".".join(map(str, passed.path))
    is_lost_now = _took_effect(passed, key)
    harm = _ALWAYS_HARMFUL.get(key) if passed.change_of(key) else None
    notes = [Note("it took effect at the base revision")] if is_lost_now else []
    if not passed.path:
        notes.append(Note("Terragrunt passes inputs as TF_VAR_ variables, and Terraform ignores those that it lacks"))
    is_rename = passed.path and meant.isidentifier() and (passed.change_of(key) or _fits(passed, key, meant))
    return Fault(
        name=passed.name_of(key),
        severity="error" if (is_lost_now or harm) and call.is_pinned else "warning",
        summary=f"{call.title} ignores {key}" + (f" in {where}" if where else ""),
        caption=f"write {meant}" if meant else advice,
        span=span or passed.value.at(key).own_span,
        notes=tuple(notes),
        symptoms=(harm or symptom_text("key-dropped"),),
        likely=not call.is_pinned or (passed.inputs.may_be_newer and not (meant or passed.change_of(key))),
        words=(key,),
        cure=_renaming(passed, key, meant, span, assessment) if is_rename and span else None,
    )


def _cure(passed: PassedArguments, key: str) -> tuple[str, str] | None:
    """The key that is meant, or else what to do. None for a key that may be only the user's own note."""
    if change := passed.change_of(key):
        return change[1:]
    if not passed.path:
        return None  # units often share their inputs
    names = passed.inputs.names(passed.holder)
    if meant := next((name for name in aws_eks_keys.MEANT.get(key, ()) if name in names), ""):
        return meant, ""
    if first := passed.first_release_of(key):
        return "", f"it came with {first}"
    if meant := passed.nearest_to(key):
        return meant, ""
    if passed.part == "self-managed" and key in ("labels", "taints"):
        return "", f"give kubelet the {key} in the user data"
    return ("", "the module has no such key") if passed.part != "fargate" and aws_eks_keys.SETTING.search(key) else None


def _is_harmless(passed: PassedArguments, key: str, meant: str) -> bool:
    """The key asks for nothing, or for what happens anyway."""
    value = passed.value.at(key)
    if not (value.is_surely_given or (meant and value.text)):
        return not (value.is_unknown and value.own_span)
    successor = meant or aws_eks_keys.SUCCESSORS.get(key, "")
    if successor and not passed.value.at(*successor.split(".")).is_unset:
        return True
    if meant == "kubernetes_version" and passed.path:
        return passed.call.call.arguments.at(meant).known_text == value.known_text
    return aws_eks_keys.happens_anyway(key, value)


def _is_read_by_caller(passed: PassedArguments, key: str, span: Span | None) -> bool:
    """An object that is written in a `module` block can be read only there. Any other may be read anywhere."""
    block, written = passed.call.call.span, passed.value.span
    literal = written if written and written.text.startswith("{") else None
    is_private = block and literal and block.covers(literal)
    files = passed.call.instance.files
    if not passed.path:
        return any(file.syntax.declares_variable(key) for file in files)
    texts = [block] if block and is_private and not passed.call.is_unit else [file.whole for file in files]
    # `taint = group.taint` only hands the key on.
    own_entries = [each.entry for each in literal.file.syntax.keys(literal) if each.span == span] if literal else []
    reads = (read for text in texts for read in text.file.syntax.reads(text, key))
    return any(not any(entry.covers(read) for entry in own_entries) for read in reads)


def _took_effect(passed: PassedArguments, key: str) -> bool:
    before, inputs = passed.call.instance.before, passed.call.inputs_before
    if before is None or inputs is None:
        return False
    return any(
        not before.arguments.at(*path, key).is_unset and (inputs.taken(holder, key) or not inputs.lists(holder))
        for path, holder in aws_eks.former_places(passed.path, passed.holder)
        if inputs.lists(holder) or passed.change_of(key)
    )


def _fits(passed: PassedArguments, key: str, meant: str) -> bool:
    """Whether the value can stay as it is under the other name."""
    value = passed.value.at(key)
    kind = passed.inputs.history(passed.holder, meant)[-1].kind  # only the newest releases declare types
    if meant in _NOT_RENAMED:
        return False
    if meant == "taints":
        taints = value.elements or value.entries.values()
        return all(taint.at("effect").text in _GENTLE_EFFECTS for taint in taints)
    return bool(value.elements) if kind == "list" else bool(value.entries) if kind else value.text is not None


def _renaming(passed: PassedArguments, key: str, meant: str, span: Span, assessment: Assessment) -> Cure | None:
    """None where the key serves several groups, or a group that was not read."""
    graph, resources = passed.call.graph, _made_from(passed, assessment)
    if len(resources) != 1:
        return None
    is_kept = _took_effect(passed, key)
    rolls = passed.part in ("managed", "self-managed") and passed.within.partition(".")[0] not in _IN_PLACE
    return Cure(
        title=f"rename {key} to {meant}",
        graph=graph,
        resource=resources[0],
        key=span,
        new_name=meant,
        changes=_CHANGED_TYPES,
        inputs=(key, meant, *map(str, passed.path[:1] if passed.inputs.subfolder else passed.path[2:3])),
        rolls_nodes=rolls and meant not in _IN_PLACE and not is_kept,
        replaces_group=passed.part == "managed" and meant in _REPLACING and not passed.within,
        costs=() if is_kept else (_TAKES_EFFECT,),
    )


def _made_from(passed: PassedArguments, assessment: Assessment) -> list[Resource]:
    """The groups, add-ons or roles that an object's keys go into."""
    graph, call, path = passed.call.graph, passed.call.call, passed.path
    if passed.part == "addon":
        return [each for each in graph.of_type("aws_eks_addon") if (each.module, each.key) == (call.address, path[1])]
    nodes = (node for node in assessment.nodes if node.graph is graph)
    own = call.arguments if passed.inputs.subfolder else call.arguments.at(*path[:2])
    groups = [node.resource for node in nodes if node.resource and (group := node.module_group) and group.own is own]
    if passed.part != "statement":
        return groups
    modules = [group.module for group in groups] or [call.address]
    holders = (each for kind in ("aws_iam_role_policy", "aws_iam_role") for each in graph.of_type(kind))
    return [each for each in holders if [each.module] == modules][:1]
