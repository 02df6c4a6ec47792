"""Moves the arguments of terraform-aws-modules/eks to those that count on AL2023, and sets what makes them count."""

from __future__ import annotations

from checker.community.aws_eks import FIRST_BY_AMI_TYPE, FIRST_ON_AL2023
from checker.community.groups import ModuleGroup
from checker.edits import NoPatchError
from checker.edits.operations import Put
from checker.edits.values import Code
from checker.eks.bootstrap.user_data import NODE_CONFIG, Part, UserData
from checker.eks.nodes.images import family_of
from checker.fixes.bootstrap.advice import fact_for
from checker.fixes.bootstrap.flags import NodeSettings
from checker.fixes.bootstrap.module_parts import AFTER, BEFORE, FLAGS, LATER_PARTS, PARTS, GroupSlots, move_to_parts
from checker.fixes.bootstrap.reading import is_mistyped_config, missing_fields
from checker.fixes.bootstrap.translator import Translator, reference
from checker.fixes.nodes.snippets import module_disks
from checker.terraform.syntax.nodes import Expression

_SWITCH = "enable_bootstrap_user_data"
_CLUSTER_ARGUMENTS = {
    "cluster_endpoint": "cluster.apiServerEndpoint",
    "cluster_auth_base64": "cluster.certificateAuthority",
    "cluster_service_cidr": "cluster.cidr",
}
_AMI_TYPES = {
    ("AL2023", "amd64"): "AL2023_x86_64_STANDARD",
    ("AL2023", "arm64"): "AL2023_ARM_64_STANDARD",
    ("AL2", "amd64"): "AL2_x86_64",
    ("AL2", "arm64"): "AL2_ARM_64",
    ("Bottlerocket", "amd64"): "BOTTLEROCKET_x86_64",
    ("Bottlerocket", "arm64"): "BOTTLEROCKET_ARM_64",
}


class GroupArguments:
    """The edits to the arguments of one group."""

    def __init__(self, translator: Translator, group: ModuleGroup) -> None:
        self._translator, self._group, self._node = translator, group, translator.node
        self._slots = GroupSlots(translator, group)

    def to_nodeadm(self, user_data: UserData) -> None:
        scripts = [name for name in (BEFORE, FLAGS, AFTER) if self._slots.is_given(name)]
        scripts = [name for name in scripts if not self._slots.is_switched(name)]
        needs_bootstrap = not self._node.boot.merged_by and self._node.traits.is_managed_group
        if not (
            scripts or not self._node.boot.merged_by or self._slots.is_given(PARTS) or self._slots.is_given(LATER_PARTS)
        ):
            return
        if not self._group.follows_ami_type:
            raise NoPatchError(
                f"the module writes user data for AL2023 by ami_type only from {FIRST_BY_AMI_TYPE}; upgrade it"
            )
        if self._node.template is None:
            raise NoPatchError("the module writes user data only into its own launch template, which is turned off")
        if self._slots.is_given("user_data_template_path"):
            raise NoPatchError("on AL2023 the file at user_data_template_path must be one NodeConfig")
        is_on = self._group.is_bootstrap_on or not self._node.traits.is_managed_group
        if needs_bootstrap and not is_on and missing_fields(user_data):
            self._slots.put(_SWITCH, True)
            is_on = True
        if is_on:
            self._pass_cluster()
        for name in filter(self._slots.is_given, (PARTS, LATER_PARTS)):
            self._retype_configs(name)
        later = self._slots.written(LATER_PARTS) if self._slots.is_given(LATER_PARTS) and not is_on else None
        if scripts or later:
            move_to_parts(self._slots, scripts, later)

    def set_ami_type(self, family: str) -> None:
        """The module picks the format by `ami_type`, whatever the image is."""
        written = self._group.argument("ami_type")
        if family_of(written.text or "") == family or written.is_unknown or not self._group.follows_ami_type:
            return
        if family == "AL2" and not written.is_given and self._group.is_before(FIRST_ON_AL2023):
            return  # that is the module's default
        shapes = self._node.shapes
        architectures = (shapes[0].labels.get("kubernetes.io/arch") if shapes else None) or {"amd64"}
        if len(architectures) == 1 and (ami_type := _AMI_TYPES.get((family, min(architectures)))):
            self._slots.put("ami_type", ami_type)
            if self._node.boot.is_family_assumed and self._node.change != "new":
                self._translator.costs.append(f"A group that now runs a type other than {ami_type} is replaced.")

    def join_once(self) -> None:
        """For other families. The module must join the nodes when they have the user's image, and only then."""
        node, is_on = self._node, self._group.is_bootstrap_on
        if not (node.traits.is_managed_group and node.template):
            return
        if not node.boot.merged_by and not is_on:
            self._slots.put(_SWITCH, True)
        elif node.boot.merged_by and is_on and not (self._slots.is_given(FLAGS) or self._slots.is_given(AFTER)):
            self._slots.put(_SWITCH, False)

    def move_disk_size(self) -> None:
        if not (self._slots.is_given("disk_size") and self._node.template):
            return
        if self._slots.is_given("block_device_mappings"):
            raise NoPatchError(
                "both disk_size and block_device_mappings are set, so remove the one that you do not mean"
            )
        slot = self._slots.written("disk_size")
        assert isinstance(slot.current, Expression)
        disks = module_disks(self._node, Code(slot.current.span.text))
        self._slots.put("block_device_mappings", disks, beside=None if self._group.is_shared("disk_size") else slot)
        self._slots.take_away("disk_size", slot)
        self._translator.costs.append("The disks get the size that disk_size asks for, which they do not have today.")

    def keep_release(self) -> None:
        self._slots.put("use_latest_ami_release_version", False)
        self._translator.costs.append("The nodes move to the release that ami_release_version names.")

    def _retype_configs(self, name: str) -> None:
        """A part without a type is plain text, which nodeadm never reads."""
        for position, part in enumerate(self._group.argument(name).elements):
            if is_mistyped_config(Part(part.at("content_type").known_text, part.at("content"))):
                slot = self._slots.written(name)
                assert isinstance(slot.current, Expression) and slot.frame is not None
                places = self._slots.tracer.slots_behind(slot.current, slot.frame, (position, "content_type"))
                self._translator.operations += (Put(place, NODE_CONFIG) for place in places[:1])

    def _pass_cluster(self) -> None:
        """The root module passes these itself. A submodule that is called directly needs them."""
        for name, field in _CLUSTER_ARGUMENTS.items():
            is_direct = self._group.call.address == self._slots.instance.address
            if is_direct and not self._slots.instance.variable(name).is_given:
                slot, operations = self._slots.place(name), self._translator.operations
                fact = fact_for(field, self._node, NodeSettings())
                value = reference(self._translator.context, self._node, slot.frame, fact, operations)
                operations.append(Put(slot, value))
