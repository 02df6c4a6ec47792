"""What each kind of fix means to change. The guard refuses an edit that changes anything else."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import astuple

from checker.terraform.addresses import Step

_ENTRY_MAPS = ("*node_groups", "worker_groups*", "*addons", "helm_releases")
"""The inputs of published modules that hold the inputs of each group or add-on, under its key."""


class Intent(Struct, frozen=True):
    """Every entry is a dotted path, and covers all beneath it. `*` is any text within a step. Join two with `|`."""

    changes: tuple[str, ...] = ()
    """From the type on, the arguments that may change on the finding's own resources."""
    inputs: tuple[str, ...] = ()
    """What may change in the call of a stand-in that makes those resources, also for one group or in its defaults."""
    adds: tuple[str, ...] = ()
    """The types of the blocks that may be added beside them."""
    removes: tuple[str, ...] = ()
    """The types of the blocks that may go from their modules."""
    spreads: tuple[str, ...] = ()
    """The changes that may reach other instances too, since they cannot be conditional and replace nothing."""

    def __or__(self, other: Intent) -> Intent:
        return Intent(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def allows_change(self, type_name: str, path: Sequence[Step]) -> bool:
        if type_name != "module":
            return _covers(self.changes, (type_name, *path))
        inner = path[2:] if _covers(_ENTRY_MAPS, path) else path[1:] if _covers(["*_defaults"], path) else ()
        return _covers(self.inputs, path) or _covers(self.inputs, inner)

    def allows_new(self, type_name: str) -> bool:
        return _covers(self.adds, [type_name])

    def allows_removal(self, type_name: str) -> bool:
        return _covers(self.removes, [type_name])

    def lets_spread(self, type_name: str, path: Sequence[Step]) -> bool:
        return _covers(self.spreads, (type_name, *path))


def _covers(patterns: Sequence[str], path: Sequence[Step]) -> bool:
    names = list(map(str, path))
    return any(
        len(steps) <= len(names) and all(map(fnmatchcase, names, steps))
        for steps in (pattern.split(".") for pattern in patterns)
    )


MANIFEST = Intent(changes=("kubernetes_manifest.manifest", "kubectl_manifest.yaml_body"))
"""A Kubernetes object that Terraform applies."""
TEMPLATE_VERSION = Intent(
    changes=(
        "aws_eks_node_group.launch_template",
        "aws_autoscaling_group.launch_template",
        "aws_autoscaling_group.mixed_instances_policy",
        "aws_launch_configuration.name*",
        "aws_launch_configuration.lifecycle.create_before_destroy",
    ),
    inputs=("*launch_template*",),
)
"""Which template a group uses, and which version of it."""
IMDS_OPTIONS = TEMPLATE_VERSION | MANIFEST | Intent(changes=("aws_launch_*.metadata_options",), inputs=("*metadata*",))
NEW_TEMPLATE = TEMPLATE_VERSION | Intent(
    changes=tuple(
        f"aws_eks_node_group.{name}"
        for name in ("disk_size", "remote_access", "*metadata*", "*hop_limit*", "*http_tokens*", "*imds*")
    ),
    inputs=("disk_size", "block_device_mappings", "remote_access", "key_name"),
    adds=("aws_launch_template",),
)
"""A group's disk size and SSH key move into the template that it gets, and IMDS arguments that no group has go."""
SUCCESSION = Intent(
    changes=(
        "aws_eks_node_group.node_group_name*",
        "aws_autoscaling_group.name*",
        "*_group.lifecycle.create_before_destroy",
    ),
    inputs=("name", "*name_prefix"),
    spreads=("*_group.lifecycle.create_before_destroy",),
)
"""A group's successor is created first, under a name of its own."""
USER_DATA = (
    TEMPLATE_VERSION
    | MANIFEST
    | Intent(
        changes=("aws_launch_*.user_data*",),
        inputs=("*user_data*", "*userdata*", "*bootstrap*", "cloudinit_*", "kubelet_*", "cluster_*"),
    )
)
IMAGE = (
    TEMPLATE_VERSION
    | MANIFEST
    | Intent(
        changes=("aws_eks_node_group.ami_type", "aws_eks_node_group.*version", "aws_launch_*.image_id"),
        inputs=("ami_*", "platform"),
    )
)
"""A group may state its versions only while EKS picks its image, so a module sets or drops them with that."""
IGNORED_INPUTS = IMAGE | Intent(
    changes=("aws_launch_template.block_device_mappings",),
    inputs=("disk_size", "block_device_mappings", "use_latest_ami_release_version"),
)
"""An input that a module ignores is made to count."""
WORKLOAD_SETTINGS = MANIFEST | Intent(
    changes=(
        "helm_release.values",
        "helm_release.set",
        "aws_eks_addon.configuration_values",
        "kubernetes_*.spec",
    ),
    inputs=("values", "set", "*.values", "*.set", "configuration_values"),
)
POD_IDENTITY = Intent(
    changes=("aws_iam_policy_attachment.roles",),
    adds=(
        "aws_iam_role",
        "aws_iam_role_policy",
        "aws_iam_role_policy_attachment",
        "aws_eks_pod_identity_association",
        "aws_eks_addon",
    ),
)
