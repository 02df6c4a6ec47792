"""The keys that people give the groups and add-ons of terraform-aws-modules/eks, and that it does not take."""

from __future__ import annotations

from checker.common.patterns import regex
from checker.graph import Value

MEANT = {
    # Version 17's names.
    "additional_tags": ("tags",),
    "asg_desired_capacity": ("desired_size",),
    "asg_max_size": ("max_size",),
    "asg_min_size": ("min_size",),
    "desired_capacity": ("desired_size",),
    "k8s_labels": ("labels",),
    "max_capacity": ("max_size",),
    "min_capacity": ("min_size",),
    "pre_userdata": ("pre_bootstrap_user_data",),
    "subnets": ("subnet_ids",),
    **dict.fromkeys(
        ("disk_encrypted", "disk_iops", "disk_kms_key_id", "disk_size", "disk_throughput", "disk_type"),
        ("block_device_mappings",),
    ),
    **dict.fromkeys(
        ("root_volume_size", "root_volume_type", "volume_size", "volume_type"), ("block_device_mappings", "ebs")
    ),
    # The provider's names, and those of other modules.
    "image_id": ("ami_id",),
    "kubernetes_labels": ("labels",),
    "kubernetes_taints": ("taints",),
    "node_group_name": ("name",),
    "node_labels": ("labels",),
    "node_role_arn": ("iam_role_arn",),
    "node_taints": ("taints",),
    "release_version": ("ami_release_version",),
    "security_group_ids": ("vpc_security_group_ids",),
    "size": ("volume_size",),
    "version": ("addon_version", "kubernetes_version", "cluster_version"),
    "kubernetes_version": ("cluster_version",),
}
"""For each wrong key, the keys that may replace it. The first one that the object accepts is suggested."""
SUCCESSORS = {"platform": "ami_type", "resolve_conflicts": "resolve_conflicts_on_update"}
"""Each removed key with its successor. If both are set, the removed one is a harmless leftover."""
SETTING = regex(
    r"(?i)taint|label|disk|volume|instance_?type|^ami|subnet|capacity|_size|scaling_config|kubelet|user_?data|bootstrap"
    r"|max_?pods|metadata|hop_limit|spot|security_group_(ids|rules)|polic(y|ies)|role_arn|configuration|values"
)
"""A key that plainly asks for a setting. Any other may be the user's own note, such as `team` or `description`."""
_ANYWAY = {
    "create_schedule": "true",
    "placement_group_strategy": "cluster",
    "platform": "linux",
    "resolve_conflicts": "OVERWRITE",
    "disk_size": "20",
}


def happens_anyway(key: str, value: Value) -> bool:
    return key in _ANYWAY and value.text == _ANYWAY[key]
