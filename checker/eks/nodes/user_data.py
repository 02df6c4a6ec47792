"""What a launch template's user data tells about its nodes."""

from __future__ import annotations

import base64
import re

from checker.eks.model import Taint
from checker.graph import Graph, Value

_BOOTSTRAP = re.compile(
    r"/etc/eks/bootstrap\.sh|node\.eks\.aws/v1|nodeadm init|settings\.kubernetes|Start-EKSBootstrap"
)
_CLUSTER = re.compile(
    r"""(?:bootstrap\.sh +|cluster-name"? *= *|-EKSClusterName +|cluster:\s+name: *)["']?(\w[\w-]*)(?![\w\ufffd-])"""
)
_FLAG = r"""--{}[= ]+["']?([^\s"']+)"""
_TABLE = r"\[settings\.kubernetes\.{}\]([^\[]*(?:\[\"[^\[]*)*)"
_PAIR = re.compile(r'^\s*"?([^\s"=]+)"?\s*=\s*\[?"([^"]*)"', re.MULTILINE)


def decoded(user_data: Value) -> str:
    """Its text, with U+FFFD for what is not known."""
    if user_data.encodes is not None:
        return user_data.encodes.known_text
    try:
        return base64.b64decode(user_data.known_text, validate=True).decode()
    except ValueError:
        return user_data.known_text


def script_of(graph: Graph, template: Value) -> str:
    """The user data of a template or launch configuration, with the parts of a cloudinit_config."""
    value = next((v for name in ("user_data", "user_data_base64") if (v := template.at(name)).is_given), Value(""))
    configs = (found for ref in value.refs if (found := graph.get(ref.address)) and "cloudinit_config" in found.type)
    parts = (part.at("content").known_text for config in configs for part in config.values.at("part").elements)
    return "\n".join(parts) or decoded(value)


def joins_cluster(script: str) -> bool:
    return bool(_BOOTSTRAP.search(script))


def cluster_name(script: str) -> str | None:
    found = _CLUSTER.search(script)
    return found[1] if found else None


def labels(script: str) -> dict[str, str]:
    return dict(_pairs(script, "node-labels", "node-labels"))


def taints(script: str) -> list[Taint]:
    found = []
    for key, rest in _pairs(script, "register-with-taints", "node-taints"):
        value, _, effect = rest.rpartition(":")
        key, _, bare_effect = key.partition(":")
        found.append(Taint(key, value, effect or bare_effect))
    return found


def _pairs(script: str, flag: str, table: str) -> list[tuple[str, str]]:
    """From a kubelet flag, or from a table of Bottlerocket's settings."""
    items = (item.partition("=") for listed in re.findall(_FLAG.format(flag), script) for item in listed.split(","))
    entries = (pair for body in re.findall(_TABLE.format(table), script) for pair in _PAIR.findall(body))
    return [*((key, value) for key, _, value in items if key), *entries]
