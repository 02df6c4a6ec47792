"""Settings that never reach the nodes, although the nodes still join."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from checker.common.versions import Version
from checker.community.cloud_posse import FIRST_WITH_AL2023
from checker.community.groups import ModuleGroup
from checker.eks.bootstrap.al2023 import table
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT
from checker.eks.bootstrap.model import boot_fault
from checker.eks.bootstrap.node_config import merged_field
from checker.eks.bootstrap.start import NodeStartup, is_modules_own
from checker.eks.bootstrap.text import PlacedText
from checker.eks.bootstrap.user_data import NODE_CONFIG, UserData
from checker.eks.faults import Fault
from checker.eks.nodes.images import family_of
from checker.eks.symptoms import symptom_text
from checker.graph import Span

_VALUE = r"""(?>"[^"\n]*"|'[^'\n]*'|[^\s;]*)"""
_MODULES_COMMANDS = ("", "set", "export", "bootstrap.sh")
_DEFAULT_DISK_SIZE = 20
_SET_BY_KARPENTER = {"maxPods": "spec.kubelet.maxPods", "registerWithTaints": "the NodePool's taints"}


def dropped_settings(startup: NodeStartup, earlier: Sequence[NodeStartup]) -> Iterator[Fault]:
    """`earlier` is how these nodes, or the nodes that they replace, started before the change."""
    if startup.group:
        yield from _ignored_user_data(startup, startup.group, earlier)
        yield from _ignored_disk_size(startup, startup.group, earlier)
        yield from _ignored_release(startup, startup.group)
    if startup.has_eks_image and startup.boot.family == "AL2023":
        yield from _bootstrap_script(startup, earlier)
    if startup.has_eks_image and (startup.boot.merged_by or startup.configs or startup.calls):
        yield from _unread_parts(startup)
    manifest = startup.node.manifest
    if startup.node.traits.has_pools and startup.boot.merged_by and manifest and manifest.version == "v1":
        yield from _overridden_by_karpenter(startup)


def _fault(
    kind: str, word: str, summary: str, advice: str, span: Span | None, symptom: str = "", **flags: bool
) -> Fault:
    symptom = symptom or symptom_text("settings-dropped")
    return boot_fault("setting_dropped", kind, word, span, summary, advice, symptom, **flags)


def reaches(texts: Sequence[PlacedText], user_data: UserData) -> bool | None:
    """Whether user data holds a module's argument; None if the argument has no known word to look for.

    Looking for the words themselves works alike for a stand-in, a downloaded module, a plan and a prior state.
    """
    code = (re.sub(r"(?m)^[ \t]*#.*", "", text.string) for text in texts)
    words = {word for text in code for word in re.findall(r"\w+", text)}
    whole = "\n".join(text.string for text in (user_data.text, *(part.text for part in user_data.parts)))
    # A template may run the argument's last word into its own next one.
    return all(word in whole for word in words.difference(re.findall(r"\w+", whole))) if words else None


def _ignored_user_data(startup: NodeStartup, group: ModuleGroup, earlier: Sequence[NodeStartup]) -> Iterator[Fault]:
    user_data = startup.user_data
    if (template := group.argument("user_data_template_path")).is_given and startup.node.template:
        is_beside_parts = user_data.config is not None and group.argument("cloudinit_pre_nodeadm").is_surely_given
        if template.text and is_beside_parts and startup.node.traits.is_managed_group and not group.is_bootstrap_on:
            summary = "the module ignores user_data_template_path beside cloudinit_pre_nodeadm"
            advice = "make the template one of those parts"
            span = startup.argument_place("user_data_template_path")
            yield _fault("ignored-argument", "user_data_template_path", summary, advice, span)
        return  # the user's own template decides what it uses
    if _may_hide_arguments(startup):
        return
    for name in group.user_data_names:
        texts = startup.texts_of(name)
        is_delivered = reaches(texts, user_data)
        is_hidden = any(text.whole.is_unknown and text.whole.is_surely_given for text in texts)
        if not (is_delivered is False or (is_hidden and user_data.format == "empty")):
            continue
        is_lost_now = any(_took_effect(name, startup, before) for before in earlier)
        about = table().arguments[name]
        if about.since and group.release and group.release < Version.parse(about.since):
            continue  # module_key_dropped reports it
        if group.is_shared(name) and startup.boot.family not in about.families and not is_lost_now:
            continue  # a default that is meant for the call's other groups
        when, advice = _why_ignored(startup, group, name)
        is_refused = about.is_refused and startup.boot.family == "AL2023" and not group.is_before(FIRST_WITH_AL2023)
        summary = f"the module {'refuses' if is_refused else 'ignores'} {name} {when}"
        symptom = symptom_text("input-not-for-al2023", name) if is_refused else ""
        span = startup.argument_place(name)
        yield _fault("ignored-argument", name, summary, advice, span, symptom, is_lost_now=is_lost_now)


def _took_effect(name: str, startup: NodeStartup, before: NodeStartup) -> bool:
    """Whether an argument reached the nodes before the change, which may also edit it."""
    if any(reaches(side.texts_of(name), before.user_data) for side in (startup, before)):
        return True
    # A plan lacks the earlier arguments. If the old user data ran a script and the new runs none, this one held it.
    group, resource = startup.group, startup.node.resource
    if not (group and resource and resource.is_planned) or name == group.script_names[1]:
        return False
    could_run = not table().arguments[name].needs_bootstrap or bool(before.calls or before.configs)
    return could_run and _runs_own_commands(before) and not _runs_own_commands(startup)


def _runs_own_commands(startup: NodeStartup) -> bool:
    commands = (command for shell in startup.user_data.shells for command in shell.script.commands)
    return any(command.name not in _MODULES_COMMANDS for command in commands)


def _may_hide_arguments(startup: NodeStartup) -> bool:
    """An unknown stretch of user data may hold any argument, unless it is itself one."""
    text = startup.user_data.text
    if text.whole.is_unknown and not text.whole.parts:
        return True
    own_pieces = [piece for argument in startup.argument_texts for piece in argument.pieces]
    return any(hole not in own_pieces for hole in text.open_holes)


def _why_ignored(startup: NodeStartup, group: ModuleGroup, name: str) -> tuple[str, str]:
    """The end of the sentence that reports it, and the advice."""
    node, about = startup.node, table().arguments[name]
    family = startup.boot.family or family_of(group.argument("ami_type").known_text)
    if node.template is None:
        return "because the group has no launch template", "let the module create its launch template"
    if node.resource and node.template.module != node.resource.module:
        return "because the group uses a launch template of your own", "move it into that template's user data"
    if group.argument("userdata_override_base64").is_given:
        return "beside userdata_override_base64", "move it into that user data"
    if family is not None and family not in about.families:
        return f"on {family}", about.instead if family == "AL2023" else f"{family} does not use it"
    named_by = group.format_argument
    is_off = node.traits.is_managed_group and not group.is_bootstrap_on
    if family == "AL2023" and about.instead and not about.since:
        return "on AL2023", about.instead
    if about.needs_bootstrap and is_off and family != "Bottlerocket":
        return "unless enable_bootstrap_user_data is true", about.while_off
    if family is None and not about.since:
        return "for this ami_type", about.instead
    wanted = family or "AL2023"
    return f"unless {named_by} names {wanted}", f"set {named_by} to a value for {wanted} that this release knows"


def _ignored_disk_size(startup: NodeStartup, group: ModuleGroup, earlier: Sequence[NodeStartup]) -> Iterator[Fault]:
    size, node = group.argument("disk_size"), startup.node
    if not size.is_surely_given or size.integer == _DEFAULT_DISK_SIZE or node.template is None or node.resource is None:
        return
    if node.template.type.startswith("data.") or node.template.values.at("block_device_mappings").is_given:
        return
    if group.is_cloud_posse or "disk_size" in node.resource.configured:
        return
    # Without a template, EKS gave the earlier nodes the size.
    sizes = (before.node.resource.before.at("disk_size").integer for before in earlier if before.node.resource)
    yield _fault(
        "ignored-argument",
        "disk_size",
        "the module ignores disk_size while the group uses a launch template",
        "set volume_size in block_device_mappings instead",
        size.own_span or node.span,
        symptom=symptom_text("default-disk"),
        is_in_user_data=False,
        is_lost_now=size.integer is not None and size.integer in sizes,
    )


def _ignored_release(startup: NodeStartup, group: ModuleGroup) -> Iterator[Fault]:
    pinned, resource = group.argument("ami_release_version"), startup.node.resource
    if not (pinned.text and resource and startup.boot.merged_by):
        return
    used = resource.values.at("release_version")
    if used.text != pinned.text and (used.text or used.refs):
        yield _fault(
            "ignored-argument",
            "ami_release_version",
            "the module ignores ami_release_version, and takes the latest release",
            "set use_latest_ami_release_version = false",
            pinned.own_span or startup.node.span,
            symptom=symptom_text("follows-latest"),
            is_in_user_data=False,
            is_lost_now=resource.before.at("release_version").text == pinned.text,
        )


def _bootstrap_script(startup: NodeStartup, earlier: Sequence[NodeStartup]) -> Iterator[Fault]:
    """Calls and edits of bootstrap.sh, and its variables, beside a NodeConfig."""
    user_data, boot = startup.user_data, startup.boot
    has_config = bool(boot.merged_by or startup.configs)
    serves_both_families = user_data.mentions("nodeadm")
    for shell, call in startup.calls:
        if (call.command.is_conditional and serves_both_families) or is_modules_own(shell.text, call.program.start):
            continue
        span = startup.place(shell.text, call.program.start, call.program.end)
        kind, word, symptom = "calls-bootstrap", "bootstrap.sh", symptom_text("bootstrap-removed")
        advice = "put its settings in a NodeConfig"
        if not has_config:
            summary = "the user data calls bootstrap.sh, which AL2023 lacks"
            yield boot_fault("user_data_hazard", kind, word, span, summary, advice, symptom, likely=True)
            return
        ran = any(before.boot.family == "AL2" and before.calls for before in earlier)
        is_sure = not (call.command.is_conditional or startup.is_family_doubtful)
        summary = "the settings that the user data gives bootstrap.sh are lost, since AL2023 has no such script"
        yield _fault(kind, word, summary, advice, span, symptom, likely=not is_sure, is_lost_now=ran and is_sure)
        return
    if has_config and not serves_both_families and not startup.calls:
        yield from _bootstrap_configuration(startup)


def _bootstrap_configuration(startup: NodeStartup) -> Iterator[Fault]:
    advice, likely = "put the setting in a NodeConfig", startup.is_family_doubtful
    exports = rf"\bexport(?: +\w+={_VALUE}){{0,20}}? +({'|'.join(table().bootstrap_variables)})={_VALUE}"
    for shell in startup.user_data.shells:
        found = shell.code.find(BOOTSTRAP_SCRIPT)
        if found >= 0 and not is_modules_own(shell.text, found):
            summary = "the user data configures bootstrap.sh, which AL2023 does not run"
            span = startup.place(shell.text, found, found + len(BOOTSTRAP_SCRIPT))
            yield _fault("configures-bootstrap", "bootstrap.sh", summary, advice, span, likely=likely)
            return
        # The line is often written to a file that bootstrap.sh reads, and so is no command of this script.
        for export in re.finditer(exports, shell.code):
            name = export[1]
            is_own = re.search(rf"\$\{{?{name}\b", shell.code[export.end() :])
            if not (is_own or is_modules_own(shell.text, export.start(1))):
                summary = f"the user data exports {name} for bootstrap.sh, which AL2023 does not run"
                span = startup.place(shell.text, *export.span(1))
                yield _fault("configures-bootstrap", name, summary, advice, span, likely=likely)


def _unread_parts(startup: NodeStartup) -> Iterator[Fault]:
    family, likely = startup.boot.family, startup.boot.is_family_assumed
    if family not in ("AL2", "AL2023") or startup.user_data.mentions("nodeadm"):
        return
    for part in startup.user_data.parts:
        word = "[settings" if part.format == "toml" else "NodeConfig"
        span = startup.place_of_word(part.text, word)
        if part.format == "toml" and startup.node.traits.has_pools:
            yield _fault(
                "unread-part", "TOML", f"{family} does not read Bottlerocket's settings", "translate them", span
            )
        elif part.format != "node-config" or not (startup.boot.merged_by or startup.boot.is_stock_image):
            continue
        elif family == "AL2" and (startup.user_data.format == "mime" or startup.node.traits.has_pools):
            advice = "set an AL2023 ami_type; without one, EKS picks AL2 here" if likely else "only AL2023 has nodeadm"
            yield _fault("unread-part", word, "AL2 does not read a NodeConfig", advice, span, likely=likely)
        elif family == "AL2023" and not part.is_node_config and "/" in part.content_type:
            summary = f"nodeadm ignores a NodeConfig unless it is a part of type {NODE_CONFIG}"
            yield _fault("unread-part", word, summary, "give it a part of that type", span, likely=likely)


def _overridden_by_karpenter(startup: NodeStartup) -> Iterator[Fault]:
    """From 1.0, Karpenter's own NodeConfig comes last, and always sets these."""
    if startup.boot.family != "AL2023":
        return
    for name, instead in _SET_BY_KARPENTER.items():
        config, value = merged_field(startup.configs, "kubelet", "config", name)
        own = startup.node.entry.at("kubelet", name)
        if config and value.is_surely_given and not (own.is_unknown or (own.is_given and own.text == value.text)):
            summary = f"Karpenter overrides the {name} of this NodeConfig with its own"
            span = config.place("spec", "kubelet", "config", name) or startup.user_data_place
            yield _fault("overridden", name, summary, f"use {instead}", span)
