"""Commands in user data that are likely to fail. A script can do anything, so these are only warnings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.eks.bootstrap.al2023 import RemovedFeature, table
from checker.eks.bootstrap.model import boot_fault
from checker.eks.bootstrap.node_config import merged_field
from checker.eks.bootstrap.shell import Command, Script
from checker.eks.bootstrap.start import IMDS_ADDRESS, NodeStartup, is_modules_own
from checker.eks.bootstrap.user_data import SHELL_SCRIPT, Shell
from checker.eks.faults import Fault
from checker.eks.symptoms import symptom_text
from checker.graph import HOLE, Span, Unknown, Value

_CONTAINERD = "/var/lib/containerd"
_TESTS_THE_OS = r"/etc/(?:os|system)-release|\bVERSION_ID\b|%\{?amzn|nodeadm"
_MAY_SEND_TOKEN = regex(r"(?i:token)|^(?:-[a-zA-Z]*K|--config|@)")
_PAUSE_IMAGE = r"(?m)^[^#\n]*(?:pause|sandbox)"
_STARTUP_TAINT = "karpenter.sh/unregistered"
_hazard = partial(boot_fault, "user_data_hazard")


def hazards(startup: NodeStartup) -> Iterator[Fault]:
    for fault in _hazards(startup):
        likely = startup.is_family_doubtful and fault.kind != "no-token"  # every family needs the token
        yield replace(fault, span=fault.span or startup.user_data_place, likely=likely)


def _hazards(startup: NodeStartup) -> Iterator[Fault]:
    is_al2023 = startup.boot.family == "AL2023"
    for shell in startup.user_data.shells:
        if is_al2023:
            yield from _removed(startup, shell)
        if is_al2023 and startup.has_eks_image:
            yield from _containerd_folder(startup, shell)
            yield from _proxy(startup, shell)
            yield from _second_init(startup, shell)
        if startup.requires_token:
            yield from _without_token(startup, shell)
    if startup.has_eks_image and startup.boot.family in ("AL2023", None):
        yield from _vpc_range(startup)
    if startup.has_eks_image and is_al2023:
        yield from _no_interpreter(startup)
    yield from _no_startup_taint(startup)


def _program_span(startup: NodeStartup, shell: Shell, command: Command) -> Span | None:
    program = command.run_words[0]
    return startup.place(shell.text, program.start, program.end)


def _removed(startup: NodeStartup, shell: Shell) -> Iterator[Fault]:
    tests_the_os = re.search(_TESTS_THE_OS, shell.code)
    for feature in table().removed:
        if not (feature.is_of_os or startup.has_eks_image):
            continue
        for first, last in _uses(feature, shell):
            is_guarded = any(c.is_conditional and c.start <= first < c.end for c in shell.script.commands)
            is_tested = not feature.pattern and re.search(
                rf"(?:command -v|which|type|hash) +{feature.name}\b", shell.code
            )
            is_allowed_for = feature.unless and startup.user_data.holds(feature.unless)
            if is_allowed_for or (is_guarded and (tests_the_os or is_tested)) or is_modules_own(shell.text, first):
                break
            symptom = symptom_text("removed-file") if feature.pattern else symptom_text("removed-command", feature.name)
            summary = f"the user data relies on {feature.name}, which AL2023 lacks"
            yield _hazard(
                "removed", feature.name, startup.place(shell.text, first, last), summary, feature.advice, symptom
            )
            break


def _uses(feature: RemovedFeature, shell: Shell) -> Iterator[tuple[int, int]]:
    if feature.pattern:
        return (found.span(found.lastindex or 0) for found in re.finditer(feature.pattern, shell.code))
    return ((command.run_words[0].start, command.run_words[0].end) for command in shell.script.calls(feature.name))


def _operands(script: Script, command: Command) -> list[str]:
    texts = (script.literal(word) or word.text for word in command.arguments)
    return [text.rstrip("/*.") for text in texts if not text.startswith("-")]


def _containerd_folder(startup: NodeStartup, shell: Shell) -> Iterator[Fault]:
    """The image holds the pause image there, under a name that no registry serves."""
    script = shell.script
    for copy in script.calls("cp", "rsync", "mv", "tar"):
        if _CONTAINERD in _operands(script, copy)[:-1] or (
            copy.name == "tar" and _CONTAINERD in _operands(script, copy)
        ):
            return
    if startup.user_data.holds(_PAUSE_IMAGE):
        return
    in_fstab = re.search(rf"\s{_CONTAINERD}/?\s+(?:xfs|ext4|none|auto)\b", shell.code)
    for command in script.calls("mount", "rm", "ln"):
        operands = _operands(script, command)
        targets = operands if command.name == "rm" else operands[-1:]
        if _CONTAINERD in targets or (command.name == "mount" and in_fstab and not operands):
            action = "empties" if command.name == "rm" else "mounts over" if command.name == "mount" else "replaces"
            summary = f"the user data {action} {_CONTAINERD}, where AL2023 keeps the pause image"
            symptom = symptom_text("no-pause-image")
            span = _program_span(startup, shell, command)
            yield _hazard("containerd-folder", _CONTAINERD, span, summary, "copy its contents first", symptom)
            return


def _proxy(startup: NodeStartup, shell: Shell) -> Iterator[Fault]:
    found = re.search(r"(?i)\b(https_proxy)=", shell.code)
    if not found or not re.search(r"/etc/environment|(?:kubelet|containerd)\.service\.d", shell.code):
        return
    is_set = merged_field(startup.configs, "instance", "environment")[0] is not None
    if startup.user_data.is_whole and not is_set and not startup.user_data.mentions("nodeadm"):
        summary = "only a script sets the proxy, and nodeadm calls EC2 before any script runs"
        advice = "set instance.environment in a NodeConfig too"
        symptom = symptom_text("behind-proxy")
        yield _hazard("proxy", "HTTPS_PROXY", startup.place(shell.text, *found.span(1)), summary, advice, symptom)


def _second_init(startup: NodeStartup, shell: Shell) -> Iterator[Fault]:
    if not (startup.boot.merged_by or startup.configs):
        return
    for command in shell.script.calls("nodeadm"):
        if "init" in _operands(shell.script, command):
            summary = "the user data runs `nodeadm init` a second time, which AWS does not support"
            advice = "write the settings to /etc/eks/nodeadm.d/ instead"
            symptom = symptom_text("second-init")
            yield _hazard(
                "second-init", "nodeadm init", _program_span(startup, shell, command), summary, advice, symptom
            )
            return


def _without_token(startup: NodeStartup, shell: Shell) -> Iterator[Fault]:
    script = shell.script
    asks_for_token = "/api/token" in shell.code
    for command in script.calls("curl", "wget"):
        texts = [script.literal(word) or word.text for word in command.arguments]
        targets = (text for option, text in pairwise(["", *texts]) if option != "--noproxy")
        address = next(filter(IMDS_ADDRESS.search, targets), None)
        if address is None or any(map(_MAY_SEND_TOKEN.search, texts)):
            continue
        # An unknown word may be the header, and a guarded request may be the fallback.
        is_uncertain = any(text != address and re.match(rf"(?:-H|--header=)?[$`{HOLE}]", text) for text in texts)
        if is_uncertain or (asks_for_token and command.is_conditional) or is_modules_own(shell.text, command.start):
            continue
        summary = "the user data asks IMDS without a token, and these nodes require one"
        advice = "get a token first, and send it as X-aws-ec2-metadata-token"
        symptom = symptom_text("no-token")
        yield _hazard("no-token", command.name, _program_span(startup, shell, command), summary, advice, symptom)
        return


def _vpc_range(startup: NodeStartup) -> Iterator[Fault]:
    config, cidr = merged_field(startup.configs, "cluster", "cidr")
    if config and not startup.boot.merged_by and _is_vpc_range(startup, cidr):
        summary = "the NodeConfig's cidr is the range of the VPC, and not that of the cluster's services"
        advice = "use the cluster's kubernetes_network_config[0].service_ipv4_cidr"
        symptom = symptom_text("wrong-dns")
        passed = startup.group and startup.group.argument("cluster_service_cidr").is_given
        span = startup.argument_place("cluster_service_cidr") if passed else config.place("spec", "cluster", "cidr")
        yield _hazard("vpc-range", "cidr", span, summary, advice, symptom)


def _is_vpc_range(startup: NodeStartup, cidr: Value) -> bool:
    if cidr.refs:
        return all(
            re.search(r"(?:^|\.)aws_vpc\.", ref.address) or ref.attribute == "vpc_cidr_block" for ref in cidr.refs
        )
    if isinstance(cidr.data, Unknown):
        return bool(cidr.data.variables) and all("vpc_cidr" in name for name in cidr.data.variables)
    graph = startup.boot.graph
    vpcs = graph.of_type("aws_vpc") if graph else ()
    return len(vpcs) == 1 and vpcs[0].values.at("cidr_block").text == cidr.text


def _no_interpreter(startup: NodeStartup) -> Iterator[Fault]:
    if startup.boot.parts or startup.user_data.defect:  # eksctl adds the line
        return
    for part in startup.user_data.parts:
        if part.content_type == SHELL_SCRIPT and part.format == "other" and part.shell and part.shell.script.commands:
            first = part.shell.script.commands[0].start
            span = part.text.span(first, first + 1)
            start_only = span and Span(span.file, span.start, span.start)
            summary = "a script in the user data has no #! line, so cloud-init cannot run it"
            symptom = symptom_text("no-interpreter")
            yield _hazard("no-interpreter", "#!", start_only, summary, "start it with #!/bin/bash", symptom)
            return


def _no_startup_taint(startup: NodeStartup) -> Iterator[Fault]:
    node, user_data = startup.node, startup.user_data
    if not (node.traits.has_pools and node.manifest and node.manifest.version == "v1") or startup.boot.merged_by:
        return
    registers = startup.configs or startup.calls or user_data.format == "toml"
    texts = (user_data.text, *(part.text for part in user_data.parts))
    has_open_taints = re.search(rf"(?i)taints.{{0,3}}[${HOLE}]", user_data.text.string)
    is_computed = any(call.is_computed or call.has_holes for _, call in startup.calls)
    is_uncertain = has_open_taints or is_computed or startup.may_join_by_script or not user_data.is_whole
    if registers and not is_uncertain and not any(_STARTUP_TAINT in text.string for text in texts):
        summary = f"with amiFamily Custom, the user data must register the taint {_STARTUP_TAINT}"
        symptom = symptom_text("no-startup-taint")
        advice = f"add {_STARTUP_TAINT}:NoExecute to kubelet's taints"
        yield _hazard("no-startup-taint", _STARTUP_TAINT, None, summary, advice, symptom)
