"""EC2 instance types: how many pods each has addresses for, and which ones a Karpenter pool allows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from checker.graph import Value
from checker.graph.value import HOLE

_ADDRESSES_PER_PREFIX = 16
_HOST_NETWORK_PODS = 2
_PREFIX = "karpenter.k8s.aws/instance-"


class InstanceType(Struct, frozen=True):
    name: str
    architecture: str
    vcpus: int
    memory_mib: int
    gpus: int
    hypervisor: str
    interfaces: int
    addresses_per_interface: int

    def pod_addresses(self, *, prefixes: bool, reserved_interfaces: int = 0) -> int:
        """The most pods that get an address. Only Nitro instances take prefixes."""
        slots = max(self.interfaces - reserved_interfaces, 0) * (self.addresses_per_interface - 1)
        return slots * (_ADDRESSES_PER_PREFIX if prefixes and self.takes_prefixes else 1) + _HOST_NETWORK_PODS

    @property
    def takes_prefixes(self) -> bool:
        return self.hypervisor == "nitro"

    @property
    def recommended_cap(self) -> int:
        return 250 if self.vcpus > 30 else 110

    def labels(self) -> dict[str, str | None]:
        family, _, size = self.name.partition(".")
        parts = re.match(r"([a-z]+)(?:-\d+tb)?(\d+)?", family)
        return {
            "node.kubernetes.io/instance-type": self.name,
            "kubernetes.io/arch": self.architecture,
            f"{_PREFIX}family": family,
            f"{_PREFIX}size": size,
            f"{_PREFIX}category": parts[1] if parts else None,
            f"{_PREFIX}generation": parts[2] if parts else None,
            f"{_PREFIX}cpu": str(self.vcpus),
            f"{_PREFIX}memory": str(self.memory_mib),
            f"{_PREFIX}gpu-count": str(self.gpus) if self.gpus else None,
            f"{_PREFIX}hypervisor": self.hypervisor,
        }


@cache
def _table() -> str:
    return Path(__file__).with_suffix(".csv").read_text(encoding="utf-8")


def architecture_of_family(family: str) -> str | None:
    """For a family such as `m5`. None if the table lacks it."""
    row = _table().partition(f"\n{family}.")[2]
    return row.split(",", 2)[1] if row else None


@cache
def instance_types() -> dict[str, InstanceType]:
    rows = (line.split(",") for line in _table().splitlines() if not line.startswith("#"))
    return {
        name: InstanceType(
            name, architecture, int(vcpus), int(memory), int(gpus), hypervisor, int(enis), int(addresses)
        )
        for name, architecture, vcpus, memory, gpus, hypervisor, enis, addresses in rows
    }


def allowed_by(requirements: Sequence[Value]) -> tuple[Sequence[InstanceType], bool]:
    """The types that meet some requirements, and whether every requirement on the type could be applied."""
    known_keys = next(iter(instance_types().values())).labels()
    conditions, complete = [], True
    for requirement in requirements:
        key, operator = requirement.at("key").known_text, requirement.at("operator").known_text
        values = tuple(value.known_text for value in requirement.at("values").elements)
        if key in known_keys and not any(value.is_unknown for value in requirement.walk()):
            conditions.append((key, operator, values))
        elif key in known_keys or key.startswith((_PREFIX, HOLE)):
            complete = False
    return _matching(tuple(conditions)), complete


@cache
def _matching(conditions: tuple[tuple[str, str, tuple[str, ...]], ...]) -> tuple[InstanceType, ...]:
    labelled = ((kind, kind.labels()) for kind in instance_types().values())
    return tuple(
        kind for kind, labels in labelled if all(_meets(labels[key], how, values) for key, how, values in conditions)
    )


def _meets(label: str | None, operator: str, values: tuple[str, ...]) -> bool:
    if operator in ("In", "NotIn"):
        return (label in values) == (operator == "In")
    if operator in ("Exists", "DoesNotExist"):
        return (label is not None) == (operator == "Exists")
    if not (label and label.isdecimal() and values and re.fullmatch(r"\d{1,18}", values[0])):
        return False
    difference = int(label) - int(values[0])
    return {"Gt": difference > 0, "Gte": difference >= 0, "Lt": difference < 0, "Lte": difference <= 0}.get(
        operator, True
    )
