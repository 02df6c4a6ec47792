"""What each kind of fix means to change. The guard refuses an edit that changes anything else."""

from __future__ import annotations

from msgspec import Struct


class Intent(Struct, frozen=True, kw_only=True):
    """Every entry is a pattern in which `*` stands for any text. Join two intents with `|`."""

    changes: tuple[str, ...] = ()
    """As `type.argument`, what may change on the finding's own resources."""
    inputs: tuple[str, ...] = ()
    """The names, at any depth, that may change in the call of a published module that makes those resources."""
    adds: tuple[str, ...] = ()
    """The types of the resources that may be added to the finding's root."""
    removes: tuple[str, ...] = ()
    """The types of the resources that may go from the finding's own module calls."""

    def __or__(self, other: Intent) -> Intent:
        return Intent(
            changes=self.changes + other.changes,
            inputs=self.inputs + other.inputs,
            adds=self.adds + other.adds,
            removes=self.removes + other.removes,
        )


MANIFEST = Intent(changes=("kubernetes_manifest.manifest", "kubectl_manifest.yaml_body"))
"""A Kubernetes object that Terraform applies."""
TEMPLATE_VERSION = Intent(
    changes=(
        "aws_eks_node_group.launch_template",
        "aws_autoscaling_group.launch_template",
        "aws_autoscaling_group.mixed_instances_policy",
    ),
    inputs=("*launch_template*",),
)
"""Which template a group uses, and which version of it."""
IMDS_OPTIONS = TEMPLATE_VERSION | MANIFEST | Intent(changes=("aws_launch_*.metadata_options",), inputs=("*metadata*",))
NEW_TEMPLATE = TEMPLATE_VERSION | Intent(
    changes=("aws_eks_node_group.disk_size", "aws_eks_node_group.remote_access"),
    inputs=("disk_size", "block_device_mappings", "remote_access", "key_name"),
    adds=("aws_launch_template",),
)
"""A group's disk size and SSH key move into the template that it gets."""
SUCCESSION = Intent(
    changes=(
        "aws_eks_node_group.node_group_name*",
        "aws_eks_node_group.lifecycle",
        "aws_autoscaling_group.name*",
        "aws_autoscaling_group.lifecycle",
    ),
    inputs=("name", "*name_prefix"),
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
        changes=("aws_eks_node_group.ami_type", "aws_eks_node_group.release_version", "aws_launch_*.image_id"),
        inputs=("ami_*", "platform"),
    )
)
WORKLOAD_SETTINGS = MANIFEST | Intent(
    changes=(
        "helm_release.values",
        "helm_release.set",
        "aws_eks_addon.configuration_values",
        "kubernetes_*.spec",
    ),
    inputs=("values", "set", "configuration_values"),
)
POD_IDENTITY = Intent(
    adds=(
        "aws_iam_role",
        "aws_iam_role_policy",
        "aws_iam_role_policy_attachment",
        "aws_eks_pod_identity_association",
        "aws_eks_addon",
    )
)
