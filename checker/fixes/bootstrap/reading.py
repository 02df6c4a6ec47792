"""A node source's scripts as its nodes run them, and the lines that keep them from being translated.

They are read with Terraform's values filled in, so that no line can hide in an interpolation or a module's argument.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from checker.community.groups import ModuleGroup
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT, bootstrap_calls
from checker.eks.bootstrap.node_config import merged_field, read_node_config
from checker.eks.bootstrap.shell import variable_of
from checker.eks.bootstrap.text import PlacedText, joined
from checker.eks.bootstrap.user_data import Part, Shell, UserData
from checker.eks.model import NodeSource
from checker.fixes.bootstrap.documents import CLUSTER_FIELDS
from checker.fixes.bootstrap.flags import NodeSettings
from checker.fixes.bootstrap.forms import Unrecognised, unrecognised_after, unrecognised_around
from checker.fixes.bootstrap.scripts import other_use, translate_script
from checker.graph import Span, Value


def writing_group(node: NodeSource) -> ModuleGroup | None:
    """A module's group, unless the user gives it a launch template, and with that its user data."""
    is_given_one = node.template and node.resource and node.template.module != node.resource.module
    return None if is_given_one else node.module_group


def scripts_of(node: NodeSource) -> list[Shell]:
    """In the order in which they run."""
    group = writing_group(node)
    if group and not group.argument("userdata_override_base64").is_given:
        return _module_scripts(node, group)
    return [part.shell for part in sorted(node.boot.content.parts, key=_stage) if part.shell]


def obstacles(node: NodeSource) -> list[str]:
    """Each as a clause that ends with its file and line."""
    clauses = []
    for shell, each in _unrecognised(node):
        place = _place(shell, each.start, each.end)
        clauses.append(f"{each.reason} ({place})" if place else each.reason)
    return list(dict.fromkeys(clauses))


def settings_of(shell: Shell) -> NodeSettings:
    """What a script asks of bootstrap.sh, apart from the cluster's details."""
    text = shell.text.string.replace("\r\n", "\n")
    return translate_script(text, is_merged=True, trusts_variables=_has_plain_start(shell)).settings


def _has_plain_start(shell: Shell) -> bool:
    """Whether the script's variables are sure to hold, at the call, what they are set to."""
    call = next(bootstrap_calls(shell.script), None)
    return call is None or all(each.start >= call.command.start for each in unrecognised_around(shell, call))


def place_of_call(node: NodeSource) -> Span | None:
    for shell in scripts_of(node):
        for call in bootstrap_calls(shell.script):
            return _place(shell, call.program.start, call.command.end)
        if use := other_use(shell):
            return _place(shell, *use.span())
    return None


def _unrecognised(node: NodeSource) -> Iterator[tuple[Shell, Unrecognised]]:
    has_joined = False
    for shell in scripts_of(node):
        call = next(bootstrap_calls(shell.script), None)
        if has_joined:
            found = list(unrecognised_after(shell))
        elif call:
            found = [*unrecognised_around(shell, call), *_read_across_parts(node, shell, call.command.end)]
        else:
            continue
        found = _first_of_each_line(shell, found)
        if call and not found:
            left = settings_of(shell).left
            use = other_use(shell)
            start, end = use.span() if use else (call.program.start, call.command.end)
            found = [Unrecognised(start, end, clause) for clause in left]
        has_joined = True
        yield from ((shell, each) for each in found)


def _first_of_each_line(shell: Shell, found: list[Unrecognised]) -> list[Unrecognised]:
    lines: dict[int, Unrecognised] = {}
    for each in sorted(found, key=lambda each: each.start):
        lines.setdefault(shell.text.string.rfind("\n", 0, each.start), each)
    return list(lines.values())


def _read_across_parts(node: NodeSource, shell: Shell, call_end: int) -> Iterator[Unrecognised]:
    """The EKS module ran its two scripts in one shell, and on AL2023 each is a part with a shell of its own."""
    group = writing_group(node)
    if group is None or group.is_cloud_posse:
        return
    for command in (each for each in shell.script.commands if each.start < call_end):
        for name in map(variable_of, command.lasting_assignments):
            if use := re.compile(rf"\$\{{?{name}\b").search(shell.text.string, call_end):
                yield Unrecognised(
                    *use.span(),
                    f"a line reads a variable of {group.script_names[0]}, which now runs as a separate script",
                )


def _module_scripts(node: NodeSource, group: ModuleGroup) -> list[Shell]:
    """Put together from the arguments, since a module leaves out those that it ignores on the present family."""
    before, flags, after = map(group.argument, group.script_names)
    first = _pieces(before, "\n")
    second = [Value(f"{BOOTSTRAP_SCRIPT} name "), *_pieces(flags, " "), Value("\n"), *_pieces(after, "\n")]
    is_in_one_shell = not node.boot.merged_by and BOOTSTRAP_SCRIPT not in "".join(each.known_text for each in first)
    if is_in_one_shell:
        scripts = [[*first, *second]]
    else:
        scripts = [first, second] if flags.is_given or after.is_given else [first]
    like = Value("", sensitive=before.sensitive or flags.sensitive or after.sensitive)
    return [Shell(PlacedText(joined(pieces, like))) for pieces in scripts]


def _pieces(argument: Value, separator: str) -> list[Value]:
    texts = argument.elements or ([argument] if argument.is_given else [])
    return [piece for text in texts for piece in (*text.pieces(), Value(separator))]


def _stage(part: Part) -> int:
    """cloud-init runs boothooks, then a cloud-config's other modules, then scripts, and `runcmd` last."""
    if part.content_type == "text/cloud-boothook" or part.text.string.lstrip().startswith("#cloud-boothook"):
        return 0
    if part.shell and part.shell.text is not part.text:
        return 3 if "runcmd" in part.text.string else 1
    return 2


def _place(shell: Shell, start: int, end: int) -> Span | None:
    """The span of the first word in a stretch that the user wrote.

    In a module's call, only the flags are the user's.
    """
    words = re.compile(r"\S+").finditer(shell.text.string, start, end)
    return next(filter(None, (shell.text.span(*word.span()) for word in words)), None)


def is_mistyped_config(part: Part) -> bool:
    return part.format == "node-config" and not (part.is_node_config or part.is_nested)


def missing_fields(user_data: UserData) -> list[str]:
    """The cluster's details that no NodeConfig in it gives."""
    configs = [read_node_config(part) for part in user_data.parts if part.is_node_config or is_mistyped_config(part)]
    return [field for field in CLUSTER_FIELDS if not merged_field(configs, *field.split("."))[1].is_given]


def serves_bootstrap(part: Part) -> bool:
    """Whether it calls, edits or configures bootstrap.sh."""
    if part.shell is None:
        return False
    found = translate_script(part.shell.text.string, is_merged=True)
    return found.is_changed or bool(found.settings.left)
