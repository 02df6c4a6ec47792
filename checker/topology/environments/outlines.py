"""A short summary of a root's nodes and workloads. Values that give the same outline get the same verdict."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from checker.eks.nodes import NODE_TYPES
from checker.graph import Value
from checker.terraform.source.graph import SourceGraph
from checker.terraform.standins import mentions_kubernetes

NODE_SETTING_TYPES = (*sorted(NODE_TYPES), "aws_launch_template", "aws_launch_configuration")
WORKLOAD_TYPES = (
    "aws_eks_addon",
    "aws_eks_pod_identity_association",
    "helm_release",
    "kubectl_manifest",
    "kubernetes_manifest",
)
_DECIDING_ARGUMENTS = (
    *("version", "compute_config", "ami_type", "image_id", "launch_template", "mixed_instances_policy"),
    *("launch_configuration", "metadata_options", "user_data", "user_data_base64", "disk_size", "remote_access"),
    *("taint", "addon_name", "service_account_role_arn", "pod_identity_association", "configuration_values"),
    *("chart", "values", "set", "service_account", "yaml_body", "manifest"),
)
"""Leaves out names, tags, sizes and subnets, which differ between most environments and affect no verdict."""
_WITH_SIZES = ("user_data", "user_data_base64", "disk_size", "values", "set", "configuration_values")
_WITH_NAMES = ("user_data", "user_data_base64", "launch_template", "mixed_instances_policy", "compute_config")

Outline = list[tuple[str, str]]
"""Lines of text, each with the argument that it comes from."""


def declares_for_kubernetes(graph: SourceGraph, types: Collection[str]) -> bool:
    """Most launch templates and Auto Scaling groups hold no nodes."""
    texts = (text.text for callee in graph.callees() for text in callee.module.texts.values())
    return graph.declares(types) and (graph.declares(WORKLOAD_TYPES) or any(map(mentions_kubernetes, texts)))


def outline(graph: SourceGraph, types: Collection[str]) -> Outline:
    """Which instances of some types exist, and each value that may decide a verdict."""
    found = [("unchecked", gap.address) for gap in graph.unchecked(types)]
    for type_name in types:
        for resource in graph.of_type(type_name):
            found.append(("address", resource.address))
            for name in _DECIDING_ARGUMENTS:
                found += ((name, line) for line in _lines(name, resource.values.at(name)))
    return found


def normalized(whole: Outline, copied: Collection[str]) -> list[str]:
    """An outline without the `copied` texts, which may appear in names, and without sizes such as replicas."""
    pattern = re.compile("|".join(map(re.escape, sorted(copied, key=len, reverse=True))), re.IGNORECASE)
    lines = ((name, pattern.sub("?", line)) for name, line in whole)
    return [re.sub(r"\d+", "0", line) if name in _WITH_SIZES else line for name, line in lines]


def node_outline(graph: SourceGraph) -> Outline | None:
    """Lists the workloads but not their values, which vary by Region. None if the root has no nodes or workloads."""
    if not declares_for_kubernetes(graph, (*NODE_SETTING_TYPES, *WORKLOAD_TYPES)):
        return None
    workloads = (resource.address for type_name in WORKLOAD_TYPES for resource in graph.of_type(type_name))
    return [*outline(graph, NODE_SETTING_TYPES), *(("address", address) for address in workloads)]


def node_settings(graph: SourceGraph) -> Outline:
    """Without the arguments that often hold the name of an environment or a cluster."""
    return [line for line in outline(graph, NODE_SETTING_TYPES) if line[0] not in _WITH_NAMES]


def _lines(name: str, value: Value) -> Iterator[str]:
    if value.encodes is not None:
        yield from _lines(name, value.encodes)
    elif value.entries or value.elements:
        for inner_name, inner in (*value.entries.items(), *((name, element) for element in value.elements)):
            yield from _lines(inner_name, inner)
    elif text := value.known_text:
        yield f"{name}: {text}"
