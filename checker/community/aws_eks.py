"""The adapter of terraform-aws-modules/eks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from checker.common.patterns import regex
from checker.common.versions import Version
from checker.community.groups import ModuleGroup
from checker.community.sources import parse_source
from checker.graph import ModuleCall
from checker.inputs import package_data

NAME = "terraform-aws-modules/eks"
FIRST_WITH_NODE_CONFIG = Version(20, 5, 3)
"""It can write a NodeConfig, and passes its groups the range of the cluster's services."""
FIRST_WITH_CIDR = Version(20, 8, 3)
"""It has that range as an output, and its groups require it."""
FIRST_BY_AMI_TYPE = Version(20, 9)
"""`ami_type` picks the format of user data. Before, `platform` does."""
FIRST_ON_AL2023 = Version(21)
"""An omitted `ami_type` means AL2023."""

Part = Literal["cluster", "managed", "self-managed", "fargate", "karpenter", "addon", "identity-provider", "statement"]
"""A kind of object that the module takes. A group has the same keys in the root's map and in a submodule's call."""
SUBMODULES: Mapping[str, Part] = {
    "": "cluster",
    "modules/eks-managed-node-group": "managed",
    "modules/self-managed-node-group": "self-managed",
    "modules/fargate-profile": "fargate",
    "modules/karpenter": "karpenter",
}
COLLECTIONS: Mapping[str, Part] = {
    "eks_managed_node_groups": "managed",
    "self_managed_node_groups": "self-managed",
    "fargate_profiles": "fargate",
    "addons": "addon",
    "cluster_addons": "addon",
    "identity_providers": "identity-provider",
    "cluster_identity_providers": "identity-provider",
    "iam_role_policy_statements": "statement",
    "iam_policy_statements": "statement",
}
"""The inputs that hold a map or a list of such objects."""
SHARED_DEFAULTS: Mapping[str, str] = {
    "eks_managed_node_group_defaults": "eks_managed_node_groups",
    "self_managed_node_group_defaults": "self_managed_node_groups",
    "fargate_profile_defaults": "fargate_profiles",
}
"""Before 21, the inputs that hold the defaults of each entry of a map."""
_GROUP_INSTANCE = regex(r'module\.((?:eks|self)_managed_node_group)\["(.*)"\]\Z')


class AwsEksGroup(ModuleGroup, frozen=True):
    script_names = ("pre_bootstrap_user_data", "bootstrap_extra_args", "post_bootstrap_user_data")
    user_data_names = (*script_names, "cloudinit_pre_nodeadm", "cloudinit_post_nodeadm")

    @property
    def follows_ami_type(self) -> bool:
        return not self.is_before(FIRST_BY_AMI_TYPE)


def group_made_by(calls: Sequence[ModuleCall]) -> ModuleGroup | None:
    """From 18. A fork or a local copy counts too, since it is known by its layout."""
    if not calls:
        return None
    last = calls[-1]
    if len(calls) > 1 and (instance := _GROUP_INSTANCE.search(last.address)):
        kind, key = instance.groups()
        passed = calls[-2].arguments
        if not passed.at(f"{kind}s").is_unset:
            return AwsEksGroup(calls[-2], passed.at(f"{kind}s", key), passed.at(f"{kind}_defaults"))
    return AwsEksGroup(last, last.arguments) if submodule_of(last) in ("managed", "self-managed") else None


def submodule_of(call: ModuleCall) -> Part | None:
    path = call.source.partition("?")[0].rstrip("/")
    return next((part for folder, part in SUBMODULES.items() if folder and path.endswith(folder)), None)


def is_called_by(call: ModuleCall) -> bool:
    """Whether the call is of any release or submodule, also from a fork under the repository's name."""
    source = parse_source(call.source)
    return source.name == NAME or source.package.endswith("/terraform-aws-eks")


class ChangedDefault(Struct, frozen=True, forbid_unknown_fields=True):
    new: Any
    consequence: str
    """What the new value does to a running cluster. It completes "the new default ..."."""
    old: Any = None
    """The value that keeps things as they are. None where only the state knows it."""
    effect: Literal["replaced", "rolled"] | None = None
    """On the nodes of a running group."""
    only_direct: bool = False
    """It holds only for a call of the submodule itself."""


class Changes(Struct, frozen=True, forbid_unknown_fields=True):
    """What one major version changes in one part. `aws_eks.toml` explains each field."""

    renamed: dict[str, str] = {}
    removed: dict[str, str] = {}
    repurposed: dict[str, str] = {}
    reshaped: dict[str, str] = {}
    empty_is_present: list[str] = []
    defaults: dict[str, ChangedDefault] = {}
    renamed_outputs: dict[str, str] = {}
    removed_outputs: list[str] = []


class Upgrade(Struct, frozen=True, forbid_unknown_fields=True):
    terraform: str
    provider: str
    """The least versions of Terraform and of the AWS provider, for the last release that the stand-ins cover."""
    parts: dict[str, dict[str, Any]]
    removed_submodules: dict[str, str] = {}


@cache
def upgrades() -> Mapping[int, Upgrade]:
    """By the major version that they lead to."""
    table = package_data.load(Path(__file__).with_suffix(".toml"))
    return msgspec.convert(table, dict[int, Upgrade], str_keys=True)


@cache
def changes(major: int, part: Part | None) -> Changes:
    """What the step to a major version changes in one part."""
    parts = upgrades()[major].parts if major in upgrades() else {}
    own, shared = parts.get(part or "", {}), parts.get("group", {}) if part in ("managed", "self-managed") else {}
    joined = {field: _joined(shared[field], own[field]) for field in shared.keys() & own.keys()}
    return msgspec.convert(shared | own | joined, Changes)


def _joined(shared: Any, own: Any) -> Any:
    return shared + own if isinstance(shared, list) else shared | own
