"""The adapter of terraform-aws-modules/eks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.common.versions import Version
from checker.community.groups import ModuleGroup
from checker.community.inputs import newest_release
from checker.community.sources import parse_source
from checker.graph import UNSET, ModuleCall, Value
from checker.graph.changes import ChangedSetting, changed_settings
from checker.inputs import package_data

NAME = "terraform-aws-modules/eks"
FIRST_WITH_NODE_CONFIG = Version(20, 5, 3)
"""It can write a NodeConfig, and passes the cluster's service range to its groups."""
FIRST_WITH_CIDR = Version(20, 8, 3)
"""It has the service range as an output, and its groups require it."""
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
_FIRST_TO_REFRESH = 19
"""From this major version, a self-managed group has an instance refresh unless it is given none."""
_CNI_SWITCHES = ("iam_role_attach_cni_policy", "node_iam_role_attach_cni_policy")
_LATEST = "use_latest_ami_release_version"
_TEMPLATE_INPUTS = (
    *("attach_cluster_primary_security_group", "block_device_mappings", "capacity_reservation_specification"),
    *("cpu_options", "credit_specification", "disable_api_termination", "ebs_optimized", "enable_efa_support"),
    *("enable_monitoring", "enclave_options", "instance_market_options", "kernel_id", "launch_template_tags"),
    *("license_specifications", "maintenance_options", "network_interfaces", "placement"),
    *("private_dns_name_options", "ram_disk_id", "tags", "vpc_security_group_ids"),
)
"""The inputs that go into a group's launch template, and that the stand-ins do not model in full."""
_INPUT_BEHIND = {
    "monitoring": "enable_monitoring",
    "release_version": "ami_release_version",
    "node_group_name": "name",
    "node_group_name_prefix": "name",
    "name_prefix": "name",
    "node_role_arn": "iam_role_arn",
    "tag_specifications": "tags",
}
"""The input that sets an argument of the group or its template, where the two have different names."""
_GROUP_INSTANCE = regex(r'module\.((?:eks|self)_managed_node_group)\["(.*)"\]\Z')


class AwsEksGroup(ModuleGroup, frozen=True):
    part: Part = "managed"

    script_names = ("pre_bootstrap_user_data", "bootstrap_extra_args", "post_bootstrap_user_data")
    user_data_names = (*script_names, "cloudinit_pre_nodeadm", "cloudinit_post_nodeadm")

    @property
    def follows_ami_type(self) -> bool:
        return not self.is_before(FIRST_BY_AMI_TYPE)

    @property
    def major(self) -> int:
        wanted = parse_source(self.call.source).constraint(self.call.version)
        return (self.release or (wanted.floor if wanted else newest_release(NAME))).major

    @property
    def refreshes_instances(self) -> bool:
        written = self.argument("instance_refresh")
        return written.is_given or (written.is_unset and self.major >= _FIRST_TO_REFRESH)

    def changes_since(self, old: ModuleGroup) -> tuple[list[ChangedSetting], list[ChangedSetting]]:
        if not isinstance(old, AwsEksGroup):
            return [], []

        def changed(*names: str) -> list[ChangedSetting]:
            pairs = ((name, old._in_effect(name), self._in_effect(name)) for name in names)
            return [each for name, before, after in pairs for each in changed_settings(before, after, (name,))]

        efa = ("enable_efa_only", "efa_indices") if self.argument("enable_efa_support").boolean else ()
        image = ("ami_type",) if self.part == "self-managed" and not self.argument("ami_id").is_given else ()
        return changed("subnet_ids"), changed(*_TEMPLATE_INPUTS, *efa, *image)

    def in_own_words(self, change: ChangedSetting) -> ChangedSetting:
        name, *inner = change.path
        if name == "release_version" and self._in_effect(_LATEST).boolean:
            change, name = replace(change, before=UNSET, after=Value(True)), _LATEST
        elif name == "image_id" and self.argument("ami_id").is_given:
            name = "ami_id"
        elif name == "version":
            name = "kubernetes_version" if self.major >= 21 else "cluster_version"
        path = (name, *inner) if name not in _INPUT_BEHIND else (_INPUT_BEHIND[name],)
        written = self.argument(path[0]).at(*path[1:])
        if written.own_span:
            change = replace(change, after=replace(change.after, span=written.span, default_of=""))
        is_default = written.is_unset and ".".join(path) in changes(self.major, self.part).defaults
        return replace(change, path=path, default_of=(self.call.address or "the module") if is_default else "")

    def _in_effect(self, name: str) -> Value:
        """An input's effective value: the group's own, else its call's, else the default of this major version."""
        value, default = self.argument(name), changes(21, self.part).defaults.get(name)
        if name == "tags":
            return Value({**self.call.arguments.at(name).entries, **value.entries}, value.span)
        if name == "subnet_ids" and value.is_unset:
            return self.call.arguments.at(name)
        if name == "block_device_mappings" and value.entries:
            return replace(value, data=list(value.entries.values()))  # its keys mean nothing
        return Value(default.new if self.major >= 21 else default.old) if default and value.is_unset else value


def group_made_by(calls: Sequence[ModuleCall]) -> ModuleGroup | None:
    """For module version 18 and later. Groups are recognised by their addresses, so forks and local copies count."""
    if not calls:
        return None
    last = calls[-1]
    if len(calls) > 1 and (instance := _GROUP_INSTANCE.search(last.address)):
        kind, key = instance.groups()
        passed = calls[-2].arguments
        if not passed.at(f"{kind}s").is_unset:
            return AwsEksGroup(
                calls[-2], passed.at(f"{kind}s", key), passed.at(f"{kind}_defaults"), COLLECTIONS[f"{kind}s"]
            )
    part = submodule_of(last)
    return AwsEksGroup(last, last.arguments, part=part) if part in ("managed", "self-managed") else None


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
    reshaped: dict[str, str] = {}
    empty_is_present: list[str] = []
    first_read: dict[str, str] = {}
    no_longer_read: list[str] = []
    defaults: dict[str, ChangedDefault] = {}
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


def former_name(call: ModuleCall, name: str, given: Collection[str]) -> str:
    """The name under which a call gives an input. It may still be the one from before an upgrade."""
    source, release = parse_source(call.source), Version.leading(call.version)
    if name in given or source.name != NAME or release is None:
        return name
    renamed = changes(release.major, SUBMODULES.get(source.subfolder)).renamed
    return next((old for old, new in renamed.items() if new == name and old in given), name)


def former_places(path: tuple[str | int, ...], holder: str) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Where an object's keys may have been before: in the same place, under an old name, or in the shared defaults."""
    yield path, holder
    for old, new in changes(21, "cluster").renamed.items():
        if path[:1] == (new,):
            yield (old, *path[1:]), holder.replace(new, old, 1)
    for defaults, groups in SHARED_DEFAULTS.items():
        if path[:1] == (groups,):
            yield (defaults, *path[2:]), holder.replace(f"{groups}.*", defaults, 1)


def attaches_cni_policy(call: ModuleCall) -> bool:
    """Whether the node role that a call makes gets the CNI's policy."""
    if any(call.arguments.at(name).boolean is False for name in _CNI_SWITCHES):
        return False
    source, release = parse_source(call.source), Version.leading(call.version)
    if source.name != NAME or SUBMODULES.get(source.subfolder) != "self-managed" or release is None:
        return True
    # From 21, this submodule has no default IP family, and attaches the policy only for one that it is given.
    return release < FIRST_ON_AL2023 or not call.arguments.at("cluster_ip_family").is_unset
