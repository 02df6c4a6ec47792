"""Flags, feature gates and labels with which kubelet refuses to start."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.model import NodeSource
from checker.eks.nodes.images import image_names, minor_version, version_in
from checker.eks.startups import faults_in_user_data
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import earlier_minor
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.versions import version_table
from checker.graph import Span

if TYPE_CHECKING:
    from checker.eks.bootstrap.start import NodeStartup
    from checker.eks.bootstrap.text import PlacedText

# From kubelet's reference for --node-labels.
_RESERVED = regex(r"(?:[a-z0-9-]+\.)*(?:kubernetes|k8s)\.io/[\w.-]+")
_ALLOWED = regex(
    r"(?:.*\.)?(?:kubelet|node)\.kubernetes\.io/.*"
    r"|kubernetes\.io/(?:arch|hostname|os)|beta\.kubernetes\.io/(?:arch|instance-type|os)"
    r"|(?:topology|failure-domain\.beta)\.kubernetes\.io/(?:region|zone)"
)
_FLAG = regex(r"""(?<![^\s"'])(--[a-z][a-z0-9-]*)(?![^\s="'])(?:(?:=|[ \t]+(?!-))["']?([^\s"']*))?""")
_OTHER_ARGUMENTS = regex(r"""(?m)^[^#\n]*?(?:\bexport +KUBELET_EXTRA_ARGS=|-KubeletExtraArgs +)(["'])(.*?)\1""")
"""A variable that bootstrap.sh reads, and the parameter of the script that joins Windows nodes."""
_LABEL_TABLE = regex(r"(?m)^[ \t]*\[settings\.kubernetes\.node-labels\].*((?:\n(?![ \t]*\[).*)*)")
_TOML_KEY = regex(r"""(?m)^[ \t]*["']([^"'\n]+)["'][ \t]*=""")


@node_check("cannot_join", "kubelet gets a flag or a feature gate that its version has removed.")
def removed_from_kubelet(verdict: Verdict, assessment: Assessment) -> list[Fault]:
    node = verdict.node

    def find(startup: NodeStartup) -> Iterator[Fault]:
        named = next(filter(None, (version_in(name.known_text) for name in image_names(node))), None)
        minor = minor_version(named or node.version)
        if startup.boot.is_before:
            own = minor_version(node.resource.before.at("version").text) if node.resource else None
            minor = own or (node.cluster and earlier_minor(node.cluster, assessment)) or minor
        # An image chosen by id may hold an older kubelet than the cluster's version says.
        is_sure = bool(named or startup.boot.merged_by or startup.boot.is_stock_image)
        return _removed_settings(startup, minor or 0, is_sure=is_sure)

    return [*faults_in_user_data(node, assessment, find), *_removed_eksctl_gates(node)]


def _removed_settings(startup: NodeStartup, minor: int, *, is_sure: bool) -> Iterator[Fault]:
    for setting in (*_flags(startup), *_feature_gates(startup)):
        if _is_removed(setting.name, minor):
            span = setting.place(startup)
            fault = _removal_fault(setting.name, minor, span, is_sure=is_sure and setting.is_sure)
            yield replace(fault, cure=_deletion(span, setting.value) if span and span.text == setting.name else None)


def _removed_eksctl_gates(node: NodeSource) -> Iterator[Fault]:
    minor, has_own_image = minor_version(node.version) or 0, node.entry.at("ami").known_text.startswith("ami-")
    for name, value in node.entry.at("kubeletExtraConfig", "featureGates").entries.items():
        if _is_removed(name, minor):
            yield replace(_removal_fault(name, minor, value.key or node.span, is_sure=not has_own_image), name=name)


def _is_removed(name: str, minor: int) -> bool:
    rows = (row for row in version_table().kubelet_removals if row.minor <= minor)
    return any(fnmatchcase(name, removed) for row in rows for removed in row.names)


def _removal_fault(name: str, minor: int, span: Span | None, *, is_sure: bool) -> Fault:
    is_flag = name.startswith("--")
    return Fault(
        severity="error" if is_sure else "warning",
        summary=f"these nodes cannot join the cluster: kubelet 1.{minor} no longer has {name}",
        span=span,
        caption="delete it",
        symptoms=(symptom_text("unknown-flag" if is_flag else "unknown-gate"),),
        likely=not is_sure,
        grounds=(name,),
    )


def _deletion(name: Span, value: str) -> Cure | None:
    """For a flag among other words, or for a flag or a gate that has a line of YAML to itself."""
    file = name.file
    line = Span(file, file.line_start(name.start), file.line_end(name.start))
    written = re.escape(f"{name.text}={value}" if value else name.text)
    if re.fullmatch(rf"""[ \t]*(?:- +(["']?){written}\1|{written}: *(?:true|false))\s*""", line.text):
        return Cure(title=f"delete {name.text}", text=_with_emptied_parents(line), value="", rolls_nodes=True)
    among = re.compile(rf"{written} +(?=--)|(?<=[\w] ){written}(?=')").match(file.text, name.start)
    return among and Cure(title=f"delete {name.text}", text=Span(file, *among.span()), value="", rolls_nodes=True)


def _with_emptied_parents(line: Span) -> Span:
    """A key that is left empty would be null, which may replace nodeadm's defaults."""
    file, start = line.file, line.start
    following = re.compile(r"(?:[ \t]*(?:#.*)?\r?\n)*( *)").match(file.text, line.end)
    while following and len(following[1]) < _indent(file.text[start : line.end]):
        above = file.line_start(start - 1)
        if file.text[above:start].strip() not in ("flags:", "featureGates:", "config:", "kubelet:"):
            break
        if _indent(file.text[above:start]) > _indent(file.text[start : line.end]):
            break
        start = above
    return Span(file, start, line.end)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


@node_check("cannot_join", "kubelet gets a label that is reserved for Kubernetes.")
def reserved_label(verdict: Verdict, assessment: Assessment) -> Iterator[Fault]:
    node = verdict.node
    yield from faults_in_user_data(node, assessment, _reserved_in_user_data)
    # EKS hands a group's labels to kubelet, unless the group has its own image.
    if (group := node.resource) and node.traits.is_managed_group and node.boot.merged_by:
        for name, value in group.values.at("labels").entries.items():
            if _is_reserved(name) and not value.is_unset:
                fault = _label_fault(name, group.place(value), is_sure=True)
                is_new = group.action and name not in group.before.at("labels").entries
                yield replace(fault, name=f"labels {name}", introduced=is_new)
    for name, value in node.entry.at("labels").entries.items() if node.kind == "eksctl" else ():
        if _is_reserved(name):
            yield replace(_label_fault(name, value.key or node.span, is_sure=True), name=f"labels {name}")


def _reserved_in_user_data(startup: NodeStartup) -> Iterator[Fault]:
    reserved = (label for label in _labels(startup) if _is_reserved(label.name))
    return (_label_fault(label.name, label.place(startup), is_sure=label.is_sure) for label in reserved)


def _is_reserved(label: str) -> bool:
    return bool(_RESERVED.fullmatch(label)) and not _ALLOWED.fullmatch(label)


def _label_fault(label: str, span: Span | None, *, is_sure: bool) -> Fault:
    prefix = label.partition("/")[0]
    return Fault(
        severity="error" if is_sure else "warning",
        summary=f"these nodes cannot join the cluster: kubelet refuses a label under {prefix}",
        span=span,
        caption="use a prefix of your own, or node.kubernetes.io",
        symptoms=(symptom_text("reserved-label"),),
        likely=not is_sure,
        grounds=(label,),
    )


class _Setting(Struct, frozen=True):
    name: str
    text: PlacedText
    """The part of the user data that holds it."""
    value: str = ""
    is_sure: bool = True
    """False if a script passes it only under some condition."""

    def place(self, startup: NodeStartup) -> Span | None:
        string = self.text.string
        found = re.search(rf"(?m)^[^#\n]*?(?<![\w-])({re.escape(self.name)})(?![\w-])", string)
        return startup.place(self.text, *found.span(1)) if found else startup.user_data_place


def _flags(startup: NodeStartup) -> Iterator[_Setting]:
    for text, arguments, is_sure in _arguments(startup):
        yield from (_Setting(name, text, value, is_sure) for name, value in _FLAG.findall(arguments))


def _labels(startup: NodeStartup) -> Iterator[_Setting]:
    yield from _keys_in(startup, "--node-labels")
    for part in startup.user_data.parts:
        if part.format == "toml" and startup.boot.family in ("Bottlerocket", None):
            keys = (key for table in _LABEL_TABLE.findall(part.text.string) for key in _TOML_KEY.findall(table))
            yield from (_Setting(key, part.text) for key in keys)


def _feature_gates(startup: NodeStartup) -> Iterator[_Setting]:
    yield from _keys_in(startup, "--feature-gates")
    for config in startup.configs if startup.boot.family in ("AL2023", None) else ():
        gates = config.body.at("spec", "kubelet", "config", "featureGates").entries
        yield from (_Setting(name, config.part.text) for name in gates)


def _keys_in(startup: NodeStartup, name: str) -> Iterator[_Setting]:
    for flag in _flags(startup):
        for pair in flag.value.split(",") if flag.name == name else ():
            yield _Setting(pair.partition("=")[0], flag.text, is_sure=flag.is_sure)


def _arguments(startup: NodeStartup) -> Iterator[tuple[PlacedText, str, bool]]:
    """Only the arguments that the image's own bootstrap program reads."""
    family = startup.boot.family
    if family in ("AL2023", None):
        yield from ((config.part.text, flag.known_text, True) for config, flag in startup.kubelet_flags)
    if family in ("AL2023", "Bottlerocket"):
        return
    for shell, call in startup.calls:
        given = [word for name, word in call.flags if word and name == "--kubelet-extra-args"]
        for word in given[-1:]:
            yield shell.text, shell.script.literal(word) or word.text, not call.command.is_conditional
    for part in startup.user_data.parts:
        # The variable counts only if it reaches the script, which is not traced.
        for found in _OTHER_ARGUMENTS.finditer(part.text.string):
            yield part.text, found[2], part.format == "powershell"
