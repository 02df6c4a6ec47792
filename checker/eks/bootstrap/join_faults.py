"""Why nodes would never join their cluster."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from checker.common.words import listed
from checker.community.aws_eks import FIRST_WITH_CIDR, FIRST_WITH_NODE_CONFIG
from checker.community.groups import ModuleGroup
from checker.eks.bootstrap.model import boot_fault
from checker.eks.bootstrap.node_config import PLACEHOLDER, REQUIRED_FIELDS, merged_field
from checker.eks.bootstrap.shell import Word
from checker.eks.bootstrap.start import NodeStartup, is_modules_own
from checker.eks.bootstrap.text import PlacedText, name_span
from checker.eks.bootstrap.user_data import NODE_CONFIG
from checker.eks.faults import Fault
from checker.eks.symptoms import symptom_text
from checker.graph import InputError, Span
from checker.graph.span import if_owned
from checker.inputs.yaml_text import documents

_FORMAT_NAMES = {
    "mime": "MIME",
    "script": "a shell script",
    "cloud-config": "a cloud-config",
    "node-config": "a NodeConfig",
    "toml": "Bottlerocket's TOML",
    "powershell": "PowerShell",
}
_LINUX_FORMATS = ("mime", "script", "cloud-config", "node-config")
_FOREIGN_FORMATS = {
    "AL2": ("node-config", "toml", "powershell"),
    "AL2023": ("toml", "powershell"),
    "Bottlerocket": (*_LINUX_FORMATS, "powershell"),
    "Windows": ("script", "cloud-config", "node-config", "toml"),
}
_NEEDS = {
    "AL2": "a call of bootstrap.sh",
    "AL2023": "a NodeConfig",
    "Bottlerocket": "TOML with the cluster's details",
    "Windows": "a call of Start-EKSBootstrap.ps1",
}
_SIGNS_OF_BOOTSTRAP = {
    "AL2": r"(?i)bootstrap|kubelet",
    "Bottlerocket": r"api-server|bootstrap-co|standalone-mode",
    "Windows": r"(?i)bootstrap|kubelet|Invoke-",
}


def join_faults(startup: NodeStartup) -> Iterator[Fault]:
    """The first fault hides the others, so there is at most one."""
    if startup.has_eks_image and (fault := next(_user_data_faults(startup), None)):
        yield fault


def _fault(
    startup: NodeStartup, kind: str, word: str, cause: str, advice: str, span: Span | None, log: str = ""
) -> Fault:
    summary = f"these nodes cannot join the cluster: {cause}"
    symptom = f"{startup.join_symptom}, with {log} in their logs" if log else startup.join_symptom
    span = if_owned(span) or startup.user_data_place
    return boot_fault("cannot_join", kind, word, span, summary, advice, symptom, likely=startup.boot.is_family_assumed)


def _as_hazard(fault: Fault) -> Fault:
    """Lowers a fault to a warning, when code that hopcheck cannot read may still join the nodes."""
    summary = fault.summary.replace("cannot join", "may not join", 1)
    return replace(fault, fact="user_data_hazard", severity="warning", likely=True, summary=summary)


def _user_data_faults(startup: NodeStartup) -> Iterator[Fault]:
    boot = startup.boot
    if boot.merged_by:
        yield from _merged_faults(startup)
    elif boot.is_stock_image and boot.family in _NEEDS:
        yield from _own_image_faults(startup)
    elif boot.family in (None, "AL2023") and startup.configs and not startup.may_join_by_script:
        yield from map(_as_hazard, (*_undecodable(startup), *_missing_fields(startup)))
    elif _is_left_unbootstrapped(startup):
        cause = "ami_id is set, so neither EKS nor the module bootstraps them"
        advice = "set enable_bootstrap_user_data = true, unless the image joins by itself"
        yield _as_hazard(_fault(startup, "no-bootstrap", "ami_id", cause, advice, startup.image_place))


def _is_left_unbootstrapped(startup: NodeStartup) -> bool:
    """For an image that is not known, and so may have the cluster's details baked in."""
    group, user_data = startup.group, startup.user_data
    if not (group and group.argument("ami_id").is_surely_given and startup.node.traits.is_managed_group):
        return False
    is_off = group.argument("enable_bootstrap_user_data").data in (None, False)
    has_sign = any(re.search(sign, user_data.text.string) for sign in _SIGNS_OF_BOOTSTRAP.values())
    may_join = has_sign or startup.may_join_by_script or group.argument("user_data_template_path").is_given
    return is_off and user_data.is_whole and not may_join


def _merged_faults(startup: NodeStartup) -> Iterator[Fault]:
    boot = startup.boot
    if boot.is_stock_image and boot.family and boot.named_family != boot.family:
        cause = f"{boot.merged_by} writes user data for {boot.family}, and the selected image is {boot.named_family}"
        fault = _fault(startup, "wrong-family", "amiFamily", cause, "make amiFamily name the image's family", None)
        yield replace(fault, span=startup.node.image_span, shows_only_span=False)
    if startup.node.traits.has_pools:
        yield from _karpenter_faults(startup)
    if boot.family != "AL2023":
        return
    if not startup.may_join_by_script:
        yield from _undecodable(startup)
        yield from _reserved_cpus(startup)
    defect = startup.user_data.defect
    if defect and startup.user_data.is_whole and not is_modules_own(startup.user_data.text, defect.offset):
        yield from map(_as_hazard, _broken_mime(startup))


def _own_image_faults(startup: NodeStartup) -> Iterator[Fault]:
    user_data, family = startup.user_data, startup.boot.family or ""
    if user_data.format in _FOREIGN_FORMATS[family] and (family == "Bottlerocket" or user_data.is_whole):
        yield _wrong_format(startup, _FORMAT_NAMES[user_data.format or ""])
    if startup.may_join_by_script:
        return
    if family == "AL2023":
        yield from _undecodable(startup)
        yield from _reserved_cpus(startup)
    if not user_data.is_whole:
        return
    if family == "AL2023":
        if startup.configs or "NodeConfig" in user_data.text.string:
            yield from _broken_mime(startup)
        yield from _missing_fields(startup) if startup.configs else _no_node_config(startup)
    elif not re.search(_SIGNS_OF_BOOTSTRAP[family], _without_node_configs(startup)):
        if startup.configs:
            yield _wrong_format(startup, "a NodeConfig")
        yield from _no_bootstrap(startup)


def _without_node_configs(startup: NodeStartup) -> str:
    parts = [part for part in startup.user_data.parts if not part.is_node_config]
    return "\n".join(part.text.string for part in parts) if startup.user_data.parts else startup.user_data.text.string


def _wrong_format(startup: NodeStartup, found: str) -> Fault:
    family = startup.boot.family or ""
    advice = f"{family} needs {_NEEDS[family]}"
    if startup.group:
        advice = f"tell the module that the image is {family}, with {startup.group.format_argument}"
    cause = f"their image is {family}, and their user data is {found}"
    return _fault(startup, "wrong-family", "user_data", cause, advice, None)


def _may_be_set_up_elsewhere(startup: NodeStartup) -> bool:
    """Whether nodes that seem to have no user data may still be set up."""
    traits, template = startup.node.traits, startup.node.template
    if not (traits.is_managed_group or traits.has_pools):
        return True  # Systems Manager or a lifecycle hook may set up the instances of an Auto Scaling group
    if startup.group:  # the module hides a template that cannot be rendered here behind `try`
        return startup.group.argument("user_data_template_path").is_given
    # A stand-in of the user's own need not model user data.
    return bool(template and template.span and not template.span.file.owned)


def _no_bootstrap(startup: NodeStartup) -> Iterator[Fault]:
    family = startup.boot.family or ""
    if startup.user_data.format == "empty" and _may_be_set_up_elsewhere(startup):
        return
    advice = f"add user data with {_NEEDS[family]}"
    if startup.group and startup.group.is_cloud_posse:
        advice = f"pass {_NEEDS[family]} in userdata_override_base64, or leave the image to EKS"
    elif startup.group:
        advice = f"set enable_bootstrap_user_data = true, and {startup.group.format_argument} for {family}"
    cause = f"you chose their image, so nothing is added to their user data, and it lacks {_NEEDS[family]}"
    log = symptom_text("no-config") if family == "AL2023" else ""
    fault = _fault(startup, "no-bootstrap", "user_data", cause, advice, None, log)
    yield replace(fault, likely=True, span=startup.image_place, shows_only_span=False)


def _no_node_config(startup: NodeStartup) -> Iterator[Fault]:
    for part in startup.user_data.parts:
        if part.format == "node-config":
            cause = f"their NodeConfig is not a part of type {NODE_CONFIG}"
            span = startup.place_of_word(part.text, "apiVersion")
            advice = "nodeadm reads only that type"
            yield _fault(startup, "no-node-config", "NodeConfig", cause, advice, span, symptom_text("no-config"))
    for shell, call in startup.calls:
        yield _bootstrap_call(startup, shell.text, call.program)
    yield from _no_bootstrap(startup)


def _bootstrap_call(startup: NodeStartup, text: PlacedText, program: Word) -> Fault:
    group = startup.group
    is_users = text.span(program.start, program.end) or any(
        "bootstrap.sh" in own.string for own in startup.argument_texts
    )
    if group and not is_users:
        cause = "the module writes AL2's call of bootstrap.sh, and their image is AL2023"
        advice = _module_advice(group)
        span = startup.argument_place("ami_type") if group.argument("ami_type").is_given else None
    else:
        cause = "their user data calls bootstrap.sh, which AL2023 lacks, and holds no NodeConfig"
        advice, span = "write a NodeConfig instead", startup.place(text, program.start, program.end)
    return _fault(startup, "calls-bootstrap", "bootstrap.sh", cause, advice, span, symptom_text("no-config"))


def _module_advice(group: ModuleGroup) -> str:
    if group.is_cloud_posse:
        return "pass a NodeConfig in userdata_override_base64, or leave the image to EKS"
    if group.follows_ami_type:
        return "set ami_type to an AL2023 type that this release of the module knows"
    if group.is_before(FIRST_WITH_NODE_CONFIG):
        return "this release cannot write a NodeConfig; upgrade to 20.9 or later, and set an AL2023 ami_type"
    return 'set platform = "al2023"'


def _undecodable(startup: NodeStartup) -> Iterator[Fault]:
    for config in startup.configs:
        flaw = config.flaw
        if flaw and not (startup.user_data.defect and not config.part.text.string.strip()):
            cause = f"nodeadm cannot decode their NodeConfig, because {flaw.cause}"
            span = flaw.span or name_span(config.part.content.span)
            fault = _fault(startup, "undecodable", flaw.word, cause, flaw.advice, span, symptom_text("undecodable"))
            if startup.boot.parts:  # eksctl decodes it first
                fault = replace(fault, symptoms=(symptom_text("eksctl-unmarshal"),))
            # EKS may repair the archive when it merges, and this flaw may only follow from the archive's flaw.
            yield _as_hazard(fault) if startup.user_data.defect and startup.boot.merged_by else fault


def _broken_mime(startup: NodeStartup) -> Iterator[Fault]:
    defect, text = startup.user_data.defect, startup.user_data.text
    if defect and not PLACEHOLDER.search(text.string[:200]):
        found = re.compile(re.escape(defect.word), re.IGNORECASE).search(text.string, defect.offset)
        span = startup.place(text, *found.span()) if found else None
        cause = f"the MIME archive of their user data {defect.cause}"
        yield _fault(startup, "broken-mime", "MIME", cause, "nodeadm cannot read this archive", span, defect.error)


def _missing_fields(startup: NodeStartup) -> Iterator[Fault]:
    configs = startup.configs
    if not startup.user_data.is_whole or any(config.body.is_unknown for config in configs):
        return
    missing = [name for name in REQUIRED_FIELDS if merged_field(configs, "cluster", name)[0] is None]
    if not missing:
        return
    advice = "add them; nodeadm does not look up the cluster's details"
    if missing == ["cidr"]:
        advice = "add cidr, the range of the cluster's services"
    span = next(filter(None, (config.place("spec", "cluster") for config in reversed(configs))), None)
    group = startup.group
    if group and group.is_cloud_posse:
        advice = "pass a whole NodeConfig in userdata_override_base64, or leave the image to EKS"
    elif group and startup.node.traits.is_managed_group and not group.is_bootstrap_on:
        advice = "set enable_bootstrap_user_data = true, so that the module adds the cluster's details"
    elif group and span is None:
        advice = "give the module cluster_endpoint, cluster_auth_base64 and cluster_service_cidr"
        if group.is_before(FIRST_WITH_NODE_CONFIG):
            advice = "upgrade the module, which passes the range of the cluster's services from 20.5.3"
    cause = f"their NodeConfig lacks {listed(missing)} in spec.cluster"
    log = symptom_text("missing-field", REQUIRED_FIELDS[missing[0]])
    fault = _fault(startup, "missing-field", missing[0], cause, advice, span, log)
    is_checked = group and not group.is_cloud_posse and group.release and group.release >= FIRST_WITH_CIDR
    if is_checked and span is None and "cidr" in missing:
        fault = replace(fault, symptoms=(symptom_text("no-service-cidr"),))
    yield fault


def _reserved_cpus(startup: NodeStartup) -> Iterator[Fault]:
    """With reserved CPUs, bootstrap.sh left the reserved cgroups unset. nodeadm always sets them."""
    texts = [config.part.text for config in startup.configs]
    if not startup.user_data.is_whole or any(re.search(r"(?i)reserved-?cgroup", text.string) for text in texts):
        return
    setters = [config for config, flag in startup.kubelet_flags if "--reserved-cpus" in flag.known_text]
    config, cpus = merged_field(startup.configs, "kubelet", "config", "reservedSystemCPUs")
    if config and cpus.is_surely_given:
        setters.append(config)
    for setter in setters:
        if found := re.search("--reserved-cpus|reservedSystemCPUs", setter.part.text.string):
            cause = f"kubelet refuses {found[0]} beside the reserved cgroups that nodeadm sets"
            advice = 'set systemReservedCgroup and kubeReservedCgroup to "" in kubelet.config'
            span = startup.place(setter.part.text, *found.span())
            yield _fault(startup, "reserved-cpus", found[0], cause, advice, span, symptom_text("reserved-cpus"))


def _karpenter_faults(startup: NodeStartup) -> Iterator[Fault]:
    user_data, family = startup.user_data, startup.boot.family
    if family == "Bottlerocket" and user_data.format in _FOREIGN_FORMATS[family]:
        fault = _wrong_format(startup, _FORMAT_NAMES[user_data.format or ""])
        yield replace(fault, symptoms=(symptom_text("karpenter-toml"),))
    whole = user_data.text.whole
    if family != "AL2023" or user_data.format not in ("script", "cloud-config", "other") or whole.is_unknown:
        return
    try:
        first = documents(user_data.text.cut(0, len(user_data.text.string)))[:1]
    except InputError:
        return  # Karpenter takes it for a script
    if not PLACEHOLDER.search(user_data.text.string) and (not first or first[0].entries):
        cause = "their userData parses as a YAML mapping, so Karpenter passes it on as a NodeConfig, which it is not"
        advice = "wrap it in a MIME archive, with its own content type"
        if first and {"apiVersion", "spec"} & set(first[0].entries):
            advice = "a NodeConfig needs apiVersion: node.eks.aws/v1alpha1 and kind: NodeConfig"
        yield _fault(startup, "undecodable", "userData", cause, advice, None, symptom_text("undecodable"))
