"""The adapter of cloudposse/eks-node-group and cloudposse/eks-cluster."""

from __future__ import annotations

from collections.abc import Sequence

from checker.common.versions import Version
from checker.community.groups import ModuleGroup
from checker.community.sources import parse_source
from checker.graph import ModuleCall

NODE_GROUP = "cloudposse/eks-node-group"
CLUSTER = "cloudposse/eks-cluster"
FIRST_WITH_AL2023 = Version(3)


class CloudPosseGroup(ModuleGroup, frozen=True):
    is_cloud_posse = True
    script_names = ("before_cluster_joining_userdata", "bootstrap_additional_options", "after_cluster_joining_userdata")
    user_data_names = (script_names[0], "kubelet_additional_options", *script_names[1:])


def group_made_by(calls: Sequence[ModuleCall]) -> ModuleGroup | None:
    if calls and parse_source(calls[-1].source).name == NODE_GROUP:
        return CloudPosseGroup(calls[-1], calls[-1].arguments)
    return None


def attaches_cni_policy(call: ModuleCall) -> bool:
    """Whether the node role that a call makes gets the CNI's policy."""
    return call.arguments.at("node_role_cni_policy_enabled").boolean is not False
