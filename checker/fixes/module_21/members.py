"""The old defaults that each group, add-on or Fargate profile must state to stay as it is, and what blocks its move."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from checker.common.patterns import regex
from checker.common.versions import Version
from checker.common.words import listed
from checker.community import aws_eks
from checker.community.aws_eks_keys import happens_anyway
from checker.edits.values import Code, inline
from checker.eks.model import NodeSource
from checker.eks.nodes.images import family_of
from checker.fixes.module_21.calls import NEW, OLD, CallUse, InputObject, WrittenCall
from checker.fixes.module_21.shapes import members_of
from checker.fixes.module_21.text import keeping, object_text
from checker.graph import UNSET, Value
from checker.graph.resource import instance_address
from checker.terraform.addresses import within

NOT_INHERITED = ("name", "create")
"""Version 20 never read these from the shared defaults."""
OPTIONS = "metadata_options"
SCRIPT, SCRIPT_PARTS = "pre_bootstrap_user_data", "cloudinit_pre_nodeadm"
_HOP_LIMIT = "http_put_response_hop_limit"
_FIXED_OPTIONS = {"http_endpoint": "enabled", "http_tokens": "required"}
"""Both versions have these defaults, but 20 applies them only where no option at all is given."""
_TYPE_BY_PLATFORM = {
    "linux": "AL2_x86_64",
    "al2023": "AL2023_x86_64_STANDARD",
    "bottlerocket": "BOTTLEROCKET_x86_64",
    "windows": "WINDOWS_CORE_2019_x86_64",
}
_FIRST_TO_FOLLOW_BOOTSTRAP = Version(20, 30)
"""With `bootstrap_self_managed_addons = false`, add-ons already have the conflict handling of 21."""
_CARRIED_OVER = frozenset(
    {*aws_eks.SHARED_DEFAULTS, "platform", "create_schedule", "cluster_service_ipv4_cidr"}
    | {"bootstrap_self_managed_addons", "enable_efa_support", "enable_security_groups_for_pods"}
)
"""The removed inputs whose effect the patch keeps by other means."""
_IDLE_WITHOUT_RULES = regex(r"create_security_group|security_group_(name|use_name_prefix|description|tags)")
"""Leftovers of version 18. Version 21 takes them again, but only a group with rules of its own uses them."""


class Member(Struct, eq=False):
    """One entry of a map such as `eks_managed_node_groups` in one use of a call, or the call's own arguments."""

    use: CallUse
    position: InputObject
    name: str
    own: Value
    shared: Value = UNSET
    exists: bool = True
    kept: dict[str, Any] = {}
    """The values to write down. Those under `metadata_options` are added to the user's."""
    moves_script: bool = False

    @property
    def value(self) -> Value:
        """With the shared defaults."""
        inherited = {key: value for key, value in self.shared.entries.items() if key not in NOT_INHERITED}
        return Value({**inherited, **self.own.entries}, self.own.span)

    @property
    def title(self) -> str:
        return (
            f"the {'add-on' if self.position.part == 'addon' else 'group'} {self.name}" if self.is_entry else self.name
        )

    @property
    def is_entry(self) -> bool:
        return bool(self.position.holder)

    @property
    def node(self) -> NodeSource | None:
        call = f"module.{self.position.holder.removesuffix('s.*')}"
        address = within(self.use.address, instance_address(call, self.name)) if self.is_entry else self.use.address
        return self.use.nodes.get(address)

    def at(self, key: str) -> Value:
        return self.value.at(key)


def old_defaults(position: InputObject) -> dict[str, Any]:
    """The values that version 20 used where nothing was given."""
    found = {
        name: default.old
        for name, default in position.changes.defaults.items()
        if default.old is not None and not (default.only_direct and position.holder)
    }
    if hops := found.pop(f"{OPTIONS}.{_HOP_LIMIT}", None):
        found[OPTIONS] = _FIXED_OPTIONS | {_HOP_LIMIT: hops}
    return found


def kept_code(position: InputObject, name: str, value: Any) -> Code:
    """An old default as code, with a comment that says why it is there."""
    defaults = position.changes.defaults
    if name != OPTIONS:
        return keeping(inline(value), defaults[name].consequence)
    text = object_text({key: Code(inline(option)) for key, option in value.items()})
    return keeping(text, defaults[f"{OPTIONS}.{_HOP_LIMIT}"].consequence)


def kept_options(options: dict[str, Any]) -> dict[str, Code]:
    """The options to add to the user's own `metadata_options`."""
    return {key: keeping(inline(value), "changes what the nodes have now") for key, value in options.items()}


def examine(call: WrittenCall, member: Member) -> None:
    """Fills in what it keeps, and notes its obstacles and whether it rolls."""
    for value, reason in _lost_or_new(member):
        call.draft.refuse(call.place(value, member.own), reason)
    member.kept = {
        name: old
        for name, old in old_defaults(member.position).items()
        if member.at(name).is_unset and _matters(member, name)
    }
    if member.position.part in ("managed", "self-managed"):
        _Group(call, member).examine()


def _lost_or_new(member: Member) -> Iterator[tuple[Value, str]]:
    position = member.position
    ignored = f"{member.use.release} ignores and {NEW} would apply. Delete it, and add it after the upgrade"
    old = member.use.inputs(OLD)
    old_holder = position.holder if old.lists(position.holder) else f"cluster_{position.holder}"
    for key, value in member.value.entries.items():
        was_read = bool(old.taken(old_holder, key))
        if was_read and key in position.changes.removed and position.part != "karpenter":
            is_off = key == "schedules" and member.at("create_schedule").boolean is False
            if value.is_given and not (is_off or key in _CARRIED_OVER or happens_anyway(key, value)):
                advice = position.changes.removed[key]
                yield value, f"{member.title} sets {key}, which version {NEW} does not take: {advice}"
        is_new = not was_read and position.inputs.taken(position.holder, key)
        if is_new and member.is_entry and not (value.is_unset or _IDLE_WITHOUT_RULES.fullmatch(key)):
            yield value, f"{member.title} sets {key}, which version {ignored}"
    nested = {
        path: ignored
        for path, first in position.changes.first_read.items()
        if member.use.is_before(Version.parse(first))
    }
    nested |= dict.fromkeys(position.changes.no_longer_read, f"{NEW} no longer uses")
    for path, reason in nested.items():
        for value in _given_at(member.value, path):
            yield value, f"{member.title} sets {path.replace('.*', '')}, which version {reason}"


def _given_at(value: Value, path: str) -> list[Value]:
    """`*` in the dotted path is each entry of a collection."""
    found = [value]
    for step in path.split("."):
        found = [inner for each in found for key, inner in members_of(each) if step in ("*", key)]
    return [each for each in found if not each.is_unset and each.data not in ({}, [])]


def _matters(member: Member, name: str) -> bool:
    if name in (OPTIONS, "enable_monitoring"):
        return _has_template(member)
    if name == "enable_efa_only":
        return member.at("enable_efa_support").is_given
    if name == "most_recent":
        pinned = member.at("addon_version")
        # A variable may be null for a caller that was not checked.
        return not (pinned.text and pinned.span and member.own.span and member.own.span.covers(pinned.span))
    if name == "resolve_conflicts_on_create":
        is_off = member.use.arguments.at("bootstrap_self_managed_addons").boolean is False
        return not is_off or member.use.is_before(_FIRST_TO_FOLLOW_BOOTSTRAP)
    return name != "ami_type"


def _has_template(member: Member) -> bool:
    return all(
        member.at(name).boolean is not False for name in ("create_launch_template", "use_custom_launch_template")
    )


class _Group(Struct, frozen=True):
    call: WrittenCall
    member: Member

    def examine(self) -> None:
        member = self.member
        if member.own.is_unknown:
            self._refuse(member.own, f"is unknown: {member.own.unknown_reason}")
            return
        self._keep_ami_type()
        if self._is_managed and (updates := member.at("update_config")).data == {}:
            self._refuse(updates, f"has an empty update_config, which version {NEW} refuses. Set max_unavailable in it")
        if not self._runs:
            return
        if _has_template(member):
            self._keep_options()
            self._keep_user_data()
        self._keep_network()

    @property
    def _runs(self) -> bool:
        member = self.member
        switches = (member.at("create"), member.use.arguments.at("create"))
        is_new = member.node is not None and member.node.change == "new"
        return member.exists and not is_new and all(switch.boolean is not False for switch in switches)

    @property
    def _is_managed(self) -> bool:
        return self.member.position.part == "managed"

    def _refuse(self, value: Value, clause: str) -> None:
        self.call.draft.refuse(self.call.place(value, self.member.own), f"{self.member.title} {clause}")

    def _rolls(self, cause: str) -> None:
        self.call.draft.rolls.setdefault(cause, []).append(self.member.name)

    @property
    def _type_of_platform(self) -> str | None:
        platform = self.member.at("platform")
        return _TYPE_BY_PLATFORM.get("linux" if platform.is_unset else platform.text or "")

    def _keep_ami_type(self) -> None:
        member = self.member
        written, image = member.at("ami_type"), member.at("ami_id")
        # Version 20 takes a null ami_id for an image, and so never sends the type.
        is_ignored = self._is_managed and "ami_id" in member.value.entries and image.is_unset
        if written.is_given and written.text != "CUSTOM" and not is_ignored:
            return
        if not self._is_managed or image.is_surely_given or image.refs:
            if self._type_of_platform is None:
                self._refuse(member.at("platform"), "has no ami_type, and its platform is not a known one")
            member.kept["ami_type"] = self._type_of_platform
        elif self._runs and (running := self._running_type()) is None:
            lack = "has a null ami_id, with which EKS never got its ami_type" if written.is_given else "has no ami_type"
            sent = written.text or member.position.changes.defaults["ami_type"].new
            self._refuse(
                UNSET,
                f"{lack}, and version {NEW} would replace it unless it runs {sent}. "
                "Pass a plan or a state (`terraform show -json`) or --observed, or write down the type that it runs",
            )
        elif self._runs and running != written.text:
            member.kept["ami_type"] = running

    def _running_type(self) -> str | None:
        node = self.member.node
        if node is None or node.resource is None:
            return None
        stated = (node.resource.before, node.resource.values) if node.resource.is_planned else ()
        types = [*(each.at("ami_type").text for each in stated), node.running.group and node.running.group.ami_type]
        return next((each for each in types if each and each != "CUSTOM"), None)

    def _keep_options(self) -> None:
        member, options = self.member, self.member.at(OPTIONS)
        if options.is_unknown:
            self._refuse(options, f"has unknown {OPTIONS}: {options.unknown_reason}")
        lacking = [name for name in (_HOP_LIMIT, "http_tokens", "http_endpoint") if options.at(name).is_unset]
        if options.is_unset or not lacking:
            return
        self._rolls(f"{OPTIONS} lacks {listed(lacking)}, which version {NEW} fills in")
        values = member.node.imds.values if member.node else (None, None, None)
        in_effect = dict(zip((_HOP_LIMIT, "http_tokens", "http_endpoint"), values, strict=True))
        if unknown := [name for name in lacking if in_effect[name] is None]:
            self._refuse(
                options, f"leaves out {listed(unknown)}, and what its nodes have is not known. Write that down"
            )
        member.kept[OPTIONS] = {name: in_effect[name] for name in lacking}

    def _keep_user_data(self) -> None:
        """The type that is written down also picks the format of the user data, which `platform` used to do."""
        member, written = self.member, self.member.at("ami_type")
        names = (*aws_eks.AwsEksGroup.user_data_names, "enable_bootstrap_user_data", "user_data_template_path")
        given = [name for name in names if member.at(name).is_given]
        by_platform = member.use.is_before(aws_eks.FIRST_BY_AMI_TYPE)
        if by_platform and not self._is_managed and not member.at("ami_id").is_given:
            self._rolls(f"releases after {member.use.release} look its image up in another way")
        elif by_platform and (not self._is_managed or "enable_bootstrap_user_data" in given):
            self._rolls(f"releases after {member.use.release} write its user data in another way")
        old_type = self._type_of_platform if by_platform or not family_of(written.known_text) else written.known_text
        old, new = family_of(old_type or ""), family_of(member.kept.get("ami_type") or written.known_text)
        if old == new or new is None or not (given or not self._is_managed):
            return
        if (old, new, given, self._is_managed) == ("AL2", "AL2023", [SCRIPT], True):
            member.moves_script = True
            self._rolls(f"{SCRIPT} moves to {SCRIPT_PARTS}, since version {NEW} would drop it on AL2023")
        else:
            self._refuse(
                member.at(given[0]) if given else written,
                f"has user data in the format of {old}, and version {NEW} would write that of {new}. "
                "Make ami_type and platform agree, and apply that first",
            )

    def _keep_network(self) -> None:
        member = self.member
        has_efa = member.at("enable_efa_support").is_given
        if has_efa:
            self._rolls(f"version {NEW} gives EFA groups other interfaces and a security group of their own")
        elif not self._is_managed and member.at("create_placement_group").is_given:
            self._rolls(f"version {NEW} names their placement group in the launch template")
        if not (has_efa and self._is_managed):
            return
        subnets = (
            member.at("subnet_ids") if "subnet_ids" in member.value.entries else member.use.arguments.at("subnet_ids")
        )
        group = member.node.resource if member.node else None
        running = group.values.at("subnet_ids").elements if group and group.is_planned else []
        if len(subnets.elements) != 1 and not (running and len(running) == len(subnets.elements)):
            self._refuse(
                subnets,
                f"uses EFA. Version {OLD} keeps only the subnets whose zone offers its instance type, and {NEW} takes "
                "them all, which may replace it. List only the subnets that it runs in, and pass a plan or a state",
            )


def members_in(use: CallUse, position: InputObject, collection: Value, shared: Value) -> list[Member]:
    return [Member(use, position, name, own, shared, use.exists) for name, own in members_of(collection)]
