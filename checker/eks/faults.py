"""What a check reports. The checks themselves are in `eks/checks`."""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from checker.graph import Explanation, Graph, Resource, Span
from checker.graph.subject import Severity
from checker.kubernetes.manifests import Manifest


class Cure(Struct, frozen=True, kw_only=True):
    """A single edit, which the `edit` strategy writes. The guard refuses it if anything else would change."""

    title: str
    """Such as `set ami_type = "AL2023_ARM_64_STANDARD"`."""
    graph: Graph | None = None
    """The graph of `resource`, if it is not the subject's graph."""
    resource: Resource | None = None
    manifest: Manifest | None = None
    path: tuple[str | int, ...] = ()
    """Within the arguments of `resource`, or the body of `manifest`."""
    value: Any = None
    """What to set there. It is written where the value comes from: a variable, a local or a module's input."""
    code: str = ""
    """In place of a value: an expression, which is written in the block of `resource` itself."""
    module_input: tuple[str, ...] = ()
    """In place of a path: within the inputs of the module that makes `resource`, which may then get another address."""
    chart_value: str = ""
    """In place of a path: one of the workload's Helm values, such as `image.tag`."""
    is_in_user_data: bool = False
    """`text` is a piece of the nodes' user data."""
    text: Span | None = None
    """In place of a path: a piece of a string, which `value` replaces."""
    key: Span | None = None
    """In place of a path and a value: a key as it is written, which is renamed to `new_name`."""
    new_name: str = ""
    changes: tuple[str, ...] = ()
    """What else changes with it on the finding's own resources, such as `aws_eks_node_group.taint`."""
    inputs: tuple[str, ...] = ()
    """The inputs of a published module that change, beyond those that lead to `path`."""
    adds: tuple[str, ...] = ()
    """The types of the resources that it declares."""
    rolls_nodes: bool = False
    replaces_group: bool = False
    """With `rolls_nodes`, the patch creates the new group first. A group that never ran needs no such care."""
    costs: tuple[str, ...] = ()


class Fault(Explanation, frozen=True, kw_only=True):
    """What a check has found. Each one is a finding of its own, with `summary` as its message."""

    severity: Severity
    words: tuple[str, ...] = ()
    """The settings at fault, for facts such as `dropped_settings`."""
    cure: Cure | None = None
    fact: str = ""
    """Set only for faults in user data, where one reader serves several checks."""
    kind: str = ""
    """For a fault in user data, its sort, such as `no-token`. It decides which fix applies."""

    @classmethod
    def of(cls, explanation: Explanation, severity: Severity) -> Fault:
        return cls(**asdict(explanation), severity=severity)
