"""The typed resources of Terraform's Kubernetes provider, read as the objects that they create."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from checker.graph import UNSET, Graph, Lazy, Resource, Value
from checker.kubernetes.manifests import Manifest

TYPES = {
    "ConfigMap": ("kubernetes_config_map", "kubernetes_config_map_v1"),
    "CronJob": ("kubernetes_cron_job", "kubernetes_cron_job_v1"),
    "DaemonSet": ("kubernetes_daemonset", "kubernetes_daemon_set_v1"),
    "Deployment": ("kubernetes_deployment", "kubernetes_deployment_v1"),
    "Job": ("kubernetes_job", "kubernetes_job_v1"),
    "PersistentVolume": ("kubernetes_persistent_volume", "kubernetes_persistent_volume_v1"),
    "Pod": ("kubernetes_pod", "kubernetes_pod_v1"),
    "Secret": ("kubernetes_secret", "kubernetes_secret_v1"),
    "ServiceAccount": ("kubernetes_service_account", "kubernetes_service_account_v1"),
    "StatefulSet": ("kubernetes_stateful_set", "kubernetes_stateful_set_v1"),
    "StorageClass": ("kubernetes_storage_class", "kubernetes_storage_class_v1"),
}

_REPEATED_BLOCKS = {
    "container": "containers",
    "env": "env",
    "env_from": "envFrom",
    "init_container": "initContainers",
    "items": "items",
    "match_expressions": "matchExpressions",
    "node_selector_term": "nodeSelectorTerms",
    "toleration": "tolerations",
    "volume": "volumes",
    "volume_mount": "volumeMounts",
}
_PLAIN_LISTS = {"args", "command", "mount_options", "values"}


def typed_objects(graph: Graph, kind: str) -> Iterator[Manifest]:
    """Includes objects that the plan deletes, with only their prior state."""
    for type_name in TYPES.get(kind, ()):
        for resource in graph.of_type(type_name):
            yield Manifest(
                body=_object(kind, resource.values if resource.remains else UNSET, resource),
                before=UNSET if resource.before.is_unset else _object(kind, resource.before, resource),
                root=graph.root,
                directory=graph.directory,
                resource=resource,
                graph=graph,
            )


def _object(kind: str, values: Value, resource: Resource) -> Value:
    fields = _block(values)
    head = {"kind": Value(kind), "apiVersion": Value("v1")}
    return Value(Lazy({*head, *fields.entries}, lambda name: head.get(name) or fields.at(name)), resource.span)


def _block(block: Value) -> Value:
    if not isinstance(block.data, Mapping):
        return block
    # The provider wraps a volume's source in a block that the object does not have.
    homes = [block, *(block.block(name) for name in block.entries if name == "persistent_volume_source")]
    fields = {_REPEATED_BLOCKS.get(name) or _camel_case(name): (home, name) for home in homes for name in home.entries}
    return Value(Lazy(fields, lambda field: _field(*fields[field])), block.span)


def _field(block: Value, name: str) -> Value:
    value = block.at(name)
    if not isinstance(value.data, list) or name in _PLAIN_LISTS:
        return value
    if name in _REPEATED_BLOCKS:
        return Value([_block(element) for element in value.data], value.span)
    return _block(value.at(0))


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
