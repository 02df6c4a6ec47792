"""Reads from user data the cluster that nodes join, and their labels and taints."""

from __future__ import annotations

import re

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.model import Boot, Taint
from checker.graph import HOLE, Graph, Value

_BOOTSTRAP = regex(r"/etc/eks/bootstrap\.sh|node\.eks\.aws/v1|nodeadm init|settings\.kubernetes|Start-EKSBootstrap")
_CLUSTER = regex(
    rf"""(?:bootstrap\.sh +|cluster-name"? *= *|-EKSClusterName +|cluster:\s+name: *)["']?(\w[\w-]*)(?![\w{HOLE}-])"""
)
_FLAG = r"""--{}[= ]+["']?([^\s"']+)"""
_TABLE = r"\[settings\.kubernetes\.{}\]([^\[]*(?:\[\"[^\[]*)*)"
_PAIR = regex(r'^\s*"?([^\s"=]+)"?\s*=\s*\[?"([^"]*)"', re.MULTILINE)


class Registration(Struct, frozen=True, kw_only=True):
    is_node: bool = False
    cluster_name: str | None = None
    labels: dict[str, str] = {}
    taints: tuple[Taint, ...] = ()
    is_hidden: bool = False
    """None of the user data is known."""


def registration_of(graph: Graph, written: Value) -> Registration:
    if not written.is_given:
        return Registration()
    user_data = Boot(user_data=written, graph=graph).content
    text = "\n".join(part.text.string for part in user_data.parts) or user_data.text.string
    cluster = _CLUSTER.search(text)
    return Registration(
        is_node=bool(_BOOTSTRAP.search(text)),
        cluster_name=cluster[1] if cluster else None,
        labels=dict(_pairs(text, "node-labels", "node-labels")),
        taints=tuple(_taints(text)),
        is_hidden=text.strip() == HOLE,
    )


def _taints(script: str) -> list[Taint]:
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
