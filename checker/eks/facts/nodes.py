"""The facts of a node source. Its flags come from `eks/checks`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, get_args

from checker.common.patterns import regex
from checker.common.words import listed
from checker.eks import reasons
from checker.eks.checks.al2023 import is_al2_unsupported
from checker.eks.facts.clusters import cluster_name, cluster_version
from checker.eks.facts.declarations import (
    ADDRESS,
    ENVIRONMENT,
    ROOT,
    Fact,
    Facts,
    FactSheet,
    OfFaults,
    RelatedFact,
    flags_of,
)
from checker.eks.faults import Fault
from checker.eks.model import Change, Imds, NodeKind, Setting
from checker.eks.nodes.options import WORDS, Option
from checker.eks.startups import startup_of
from checker.eks.verdicts import Assessment, Outcome, Verdict
from checker.graph import HOLE, Explanation, Span, Subject, Value, unknown

_ORIGINS = ("chosen", "default", "observed")
_PROGRAM = regex(r"[A-Za-z_][\w.+-]{0,39}")
_FLAG = regex(r"(?<![\w-])--[a-z][a-z0-9-]{0,60}(?![\w-])")
_MEDIA_TYPE = regex(r"[\w.+-]{1,40}/[\w.+-]{1,40}")
_NO_USER_DATA = {
    "format": "empty",
    "content_types": [],
    "commands": [],
    "kubelet_flags": [],
    "has_node_config": False,
    "is_whole": True,
}


def _setting(setting: Setting) -> Value:
    return unknown(setting.reason, setting.span) if setting.value is None else Value(setting.value, setting.span)


def _origin(setting: Setting) -> Value:
    return _setting(setting) if setting.value is None else Value(setting.origin, setting.span)


def _family(imds: Imds, span: Span | None = None) -> Value:
    return Value(imds.ami_family, span) if imds.ami_family else unknown("the image is not a known one")


def _pods_reach(imds: Imds) -> Value:
    if imds.falls_short:
        return unknown("an overlay network is reported to need hop limit 3", imds.hop_limit.span)
    if imds.pods_reach is None:
        settings = (imds.hop_limit, imds.tokens, imds.endpoint)
        return unknown(next((setting.reason for setting in settings if setting.value is None), ""))
    return Value(imds.pods_reach, imds.hop_limit.span)


_BEFORE: dict[str, Callable[[Imds], Value]] = {
    "ami_family": _family,
    "hop_limit": lambda imds: _setting(imds.hop_limit),
    "http_tokens": lambda imds: _setting(imds.tokens),
    "http_endpoint": lambda imds: _setting(imds.endpoint),
    "pods_reach_imds": _pods_reach,
}


def _before(verdict: Verdict) -> dict[str, Value] | None:
    before = verdict.node.before
    return {name: value_of(before) for name, value_of in _BEFORE.items()} if before else None


def _ami_type(verdict: Verdict) -> Value:
    node = verdict.node
    if node.traits.is_managed_group and node.ami_type is None:
        return unknown("ami_type is left out or not known", node.image_span)
    return Value(node.ami_type, node.image_span)


def _user_data(verdict: Verdict, assessment: Assessment) -> dict[str, Any]:
    """It holds names from the user data, and never the text."""
    node = verdict.node
    if not node.boot.has_user_data:
        return _NO_USER_DATA
    startup = startup_of(node, assessment)
    user_data = startup.user_data
    gap = unknown(user_data.text.whole.unknown_reason or "part of the user data is unknown")

    def names(found: list[str]) -> Value:
        known = [Value(name, sensitive=user_data.text.whole.sensitive) for name in dict.fromkeys(found)]
        return Value(known if user_data.is_whole else [*known, gap])

    commands = [command.name for shell in user_data.shells for command in shell.script.commands]
    arguments = [flag.known_text for _, flag in startup.kubelet_flags]
    for shell, call in startup.calls:
        given = (word for name, word in call.flags if word and name == "--kubelet-extra-args")
        arguments += (shell.script.literal(word) or word.text for word in given)
    types = [part.content_type for part in user_data.parts if HOLE not in part.content_type]
    return {
        "format": Value(user_data.format) if user_data.format else gap,
        "content_types": names([name for name in types if _MEDIA_TYPE.fullmatch(name)]),
        "commands": names([name for name in commands if _PROGRAM.fullmatch(name)]),
        "kubelet_flags": names([flag for text in arguments for flag in _FLAG.findall(text)]),
        "has_node_config": Value(bool(startup.configs)) if startup.configs or user_data.is_whole else gap,
        "is_whole": Value(user_data.is_whole),
    }


def _words(faults: Sequence[Fault]) -> list[str]:
    return [word for fault in faults for word in fault.words]


def _explain(option: Option, verdict: Verdict) -> Explanation:
    return reasons.explain_setting(verdict.node, option)


_explain_hops = partial(_explain, "hop_limit")

NODE_FACTS: Facts[Verdict] = {
    "root": Fact(ROOT, lambda it: it.node.root),
    "environment": Fact(ENVIRONMENT, lambda it: it.node.environment),
    "address": Fact(ADDRESS, lambda it: it.node.address),
    "kind": Fact("What makes the nodes.", lambda it: it.node.kind, choices=get_args(NodeKind)),
    "cluster": Fact("The name of its cluster.", lambda it: cluster_name(it.node.cluster)),
    "change": Fact("Unset without a plan or a base revision.", lambda it: it.node.change, choices=get_args(Change)),
    "ami_family": Fact(
        "Such as `AL2`, `AL2023`, `Bottlerocket` or `Windows`.", lambda it: _family(it.node.imds, it.node.image_span)
    ),
    "ami_type": Fact("Of a managed group, such as `AL2023_x86_64_STANDARD`.", _ami_type),
    "kubernetes_version": Fact("Of the nodes.", lambda it: it.node.version or unknown("the version is not known")),
    "cluster_version": Fact("The Kubernetes version of its cluster.", lambda it: cluster_version(it.node.cluster)),
    "hop_limit": Fact("The effective hop limit.", lambda it: _setting(it.node.imds.hop_limit), _explain_hops),
    "http_tokens": Fact(
        "Whether IMDS asks for a token.",
        lambda it: _setting(it.node.imds.tokens),
        partial(_explain, "tokens"),
        choices=WORDS["tokens"],
    ),
    "http_endpoint": Fact("Whether IMDS is on.", lambda it: _setting(it.node.imds.endpoint), choices=WORDS["endpoint"]),
    "origin": Fact("Of the hop limit.", lambda it: _origin(it.node.imds.hop_limit), _explain_hops, choices=_ORIGINS),
    "tokens_origin": Fact("The same for `http_tokens`.", lambda it: _origin(it.node.imds.tokens)),
    "set_by": Fact(
        "Who sets the hop limit, such as `EKS` or `launch template`.", lambda it: it.node.imds.hop_limit.set_by
    ),
    "pods_reach_imds": Fact(
        "Whether a pod outside the host network reaches IMDS.", lambda it: _pods_reach(it.node.imds), _explain_hops
    ),
    "before": Fact("Its IMDS settings before the change, if it ran then.", _before, parts=tuple(_BEFORE)),
    "template": Fact("The address of its launch template.", lambda it: it.node.template and it.node.template.address),
    "workloads": Fact(
        "The addresses of the workloads that rely on IMDS and can run there.",
        lambda it: list(dict.fromkeys(workload.address for workload in it.relying)),
    ),
    "verdict": Fact("Always known.", lambda it: it.outcome, reasons.explain_verdict, choices=get_args(Outcome)),
    "victims": Fact(
        "For messages: a phrase that names the workloads.",
        lambda it: listed((workload.title for workload in it.relying), most=3),
    ),
    "loss": Fact(
        "For messages: what they lose, such as `its VPC id`.", lambda it: reasons.loss(it.relying) if it.relying else ""
    ),
    "harm": Fact(
        "For messages: a clause on what breaks. Where the change adds to an old fault, it names only what is new.",
        lambda it: reasons.harm(it) if it.relying else "",
    ),
    "why_lost": Fact(
        "For messages: why the loss of access is an error.",
        lambda it: reasons.why_access_is_lost(it) if it.outcome == "access-lost" else "",
    ),
    "open_question": Fact(
        "For messages: what the inputs leave open.",
        lambda it: reasons.open_question(it) if it.outcome == "undetermined" else "",
    ),
    **flags_of("nodes"),
    "user_data": RelatedFact(
        "What its user data holds, and never the text. `format` is `empty`, `mime`, `script`, `cloud-config`, "
        "`node-config`, `toml`, `powershell` or `other`. Unless `is_whole`, each list ends in an unknown.",
        _user_data,
        parts=tuple(_NO_USER_DATA),
    ),
    "dropped_settings": OfFaults("The names of the settings behind `setting_dropped`.", "setting_dropped", _words),
    "change_drops_setting": OfFaults(
        "Whether one of them took effect before this change.",
        "setting_dropped",
        lambda faults: any(fault.severity == "error" for fault in faults),
    ),
    "hazards": OfFaults("The paths, commands and fields behind `user_data_hazard`.", "user_data_hazard", _words),
    "al2_unsupported": Fact(
        "Whether the nodes run Amazon Linux 2 above Kubernetes 1.32.", lambda it: is_al2_unsupported(it.node)
    ),
}


def removed_subject(verdict: Verdict, assessment: Assessment) -> Subject:
    """Its own lines are gone, so a comment on its cluster suppresses a finding on it."""
    cluster = verdict.node.cluster_resource
    return FactSheet(NODE_FACTS, verdict, assessment).subject(scopes=cluster.scopes if cluster else (), introduced=True)


def node_subject(verdict: Verdict, assessment: Assessment) -> Subject:
    node = verdict.node
    return FactSheet(NODE_FACTS, verdict, assessment).subject(node.span, node.scopes, node.introduced)
