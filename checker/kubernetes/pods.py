"""The settings of a pod that affect a verdict, read from an object or predicted from a chart's values."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import HOLE, UNSET, Unknown, Value, unknown
from checker.graph.logic import Answer
from checker.graph.merge import opened
from checker.kubernetes.values import first_given, switched_on

TEMPLATE_PATHS: dict[str, tuple[str, ...]] = {
    "Deployment": ("spec", "template"),
    "DaemonSet": ("spec", "template"),
    "StatefulSet": ("spec", "template"),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
    "Job": ("spec", "template"),
    "Rollout": ("spec", "template"),
    "Pod": (),
}
"""The kinds that run pods, and where each keeps its pod's metadata and spec."""


class Pod(Struct, frozen=True, kw_only=True):
    namespace: Value = UNSET
    """Unset if whoever applies the object chooses it."""
    service_account: Value = UNSET
    labels: Value = UNSET
    daemon: bool = False
    stopped: bool = False
    """It has no replicas."""
    host_network: Answer = False
    node_selector: Value = UNSET
    affinity: Value = UNSET
    tolerations: Value = UNSET
    env: Value = UNSET
    """By name, each variable's value or its `valueFrom`."""
    env_from: tuple[Value, ...] = ()
    config_maps: tuple[Value, ...] = ()
    """The names of the ConfigMaps that it mounts."""
    flags: Value = UNSET
    """By name with its dashes, each argument's value; true if it has none."""


class MountedFile(Struct, frozen=True):
    kind: str
    name: Value
    key: str


def template_of(body: Value) -> Value:
    return body.at(*TEMPLATE_PATHS[body.at("kind").text or "Pod"])


def is_running(body: Value) -> bool:
    return body.at("kind").text == "Pod" and body.at("status").is_given


def images_of(body: Value) -> list[str]:
    """The repositories of an object's containers, without tags and digests."""
    images = (container.at("image").known_text for container in template_of(body).at("spec", "containers").elements)
    return [repository(image) for image in images]


def all_containers(spec: Value) -> list[Value]:
    return [*spec.at("initContainers").elements, *spec.at("containers").elements]


def helm_hook(body: Value) -> str:
    """The Helm hook that runs an object, such as `test`; empty for an ordinary object."""
    return body.at("metadata", "annotations", "helm.sh/hook").text or ""


def repository(image: str) -> str:
    folder, slash, name = image.partition("@")[0].rpartition("/")
    return folder + slash + name.partition(":")[0]


def account_of(body: Value) -> Value:
    spec = template_of(body).at("spec")
    return first_given(spec.at("serviceAccountName"), spec.at("serviceAccount"), Value("default"))


def pod_of(body: Value) -> Pod:
    template = template_of(body)
    spec = template.at("spec")
    containers = spec.at("containers").elements
    owners = [owner.at("kind").text for owner in body.at("metadata", "ownerReferences").elements]
    mounted = (volume.at("configMap", "name") for volume in spec.at("volumes").elements)
    is_deleted = body.at("metadata", "deletionTimestamp").is_given
    has_ended = is_deleted or body.at("status", "phase").text in ("Succeeded", "Failed")
    return Pod(
        namespace=body.at("metadata", "namespace"),
        service_account=account_of(body),
        labels=template.at("metadata", "labels"),
        daemon="DaemonSet" in (body.at("kind").text, *owners),
        stopped=body.at("spec", "replicas").integer == 0 or has_ended,
        host_network=switched_on(spec.at("hostNetwork")),
        node_selector=spec.at("nodeSelector"),
        affinity=spec.at("affinity"),
        tolerations=spec.at("tolerations"),
        env=environment(container.at("env") for container in containers),
        env_from=tuple(source for container in containers for source in container.at("envFrom").elements),
        config_maps=tuple(name for name in mounted if name.is_given),
        flags=flags(container.at(field) for container in containers for field in ("command", "args")),
    )


def patched(pod: Pod, cause: Unknown) -> Pod:
    """The pod after a patch that may add anything to it."""
    return replace(
        pod,
        host_network=pod.host_network or cause,
        env=opened(pod.env, cause),
        flags=opened(pod.flags, cause),
    )


def environment(sources: Iterable[Value]) -> Value:
    """Variables by name, from lists as in a pod spec and from maps as some charts take them."""
    found: dict[str, Value] = {}
    cause = None
    for source in sources:
        found.update(source.entries)
        cause = cause or _cause(source)
        for variable in source.elements:
            name, reference = variable.at("name"), variable.at("valueFrom")
            cause = cause or _cause(name)
            found[name.text or ""] = reference if reference.is_given else variable.at("value")
    return opened(Value(found), cause) if cause else Value(found)


def flags(sources: Iterable[Value]) -> Value:
    """Arguments by name, from lists as in a pod spec and from maps as some charts take them."""
    found: dict[str, Value] = {}
    cause = None
    for source in sources:
        cause = cause or _cause(source)
        found.update({f"--{name}": entry for name, entry in source.entries.items()})
        words = [word for element in source.elements for word in element.known_text.split()]
        for previous, word, following in zip(["", *words], words, [*words[1:], "-"], strict=False):
            name, equals, text = word.partition("=")
            if word.startswith(HOLE) and ("=" in previous or not previous.startswith("-")):
                cause = cause or Unknown("one of its arguments is not known")
            if not equals:
                text = following if name.startswith("-") and not following.startswith("-") else "true"
            found[name] = unknown("one of its arguments is not known") if HOLE in text else Value(text)
    return opened(Value(found), cause) if cause else Value(found)


def mounted_at(spec: Value, container: Value, path: str) -> MountedFile | None:
    """The ConfigMap or Secret key that a container sees at a path. The deepest mount hides the others."""
    file = PurePosixPath(path)
    mounts = {mount.at("mountPath").text or "": mount for mount in container.at("volumeMounts").elements}
    folder = max((folder for folder in mounts if folder and file.is_relative_to(folder)), key=len, default=None)
    if folder is None:
        return None
    mount, volumes = mounts[folder], spec.at("volumes").elements
    volume = next((each for each in volumes if each.at("name").text == mount.at("name").text), UNSET)
    inner = str(PurePosixPath(mount.at("subPath").known_text) / file.relative_to(folder))
    for kind, field, name in (("Secret", "secret", "secretName"), ("ConfigMap", "configMap", "name")):
        if (source := volume.at(field)).entries:
            keys = {item.at("path").text: item.at("key").known_text for item in source.at("items").elements}
            return MountedFile(kind, source.at(name), keys.get(inner, inner))
    return None


def _cause(value: Value) -> Unknown | None:
    return value.data if isinstance(value.data, Unknown) else None
