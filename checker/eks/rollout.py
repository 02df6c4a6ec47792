"""Whether a change replaces or rolls the running nodes of a node source, and which settings cause that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from checker.common.patterns import regex
from checker.community.groups import ModuleGroup
from checker.eks.model import NodeSource
from checker.eks.nodes.images import selector_terms
from checker.eks.nodes.options import TERRAFORM_NAMES
from checker.eks.nodes.past import REPLACING_ARGUMENTS
from checker.graph import UNSET, Graph, Resource, Value, unknown
from checker.graph.changes import ChangedSetting, changed_settings

_NAMES_OF_SCALING_GROUP = ("name", "name_prefix")
_UNVERSIONED = frozenset(
    {"id", "arn", "name", "name_prefix", "region", "tags", "tags_all"}
    | {"latest_version", "default_version", "update_default_version"}
)
"""The arguments of a launch template that change without a new version."""
_PLAIN_SETTING = regex(r"(?i)(version|types?|family|image_id|alias|tokens|endpoint|hop_?limit)\Z")
_SELECTORS = frozenset({"subnetSelectorTerms", "securityGroupSelectorTerms", "subnetSelector", "securityGroupSelector"})
"""Karpenter replaces nodes for these only if they no longer select what the nodes use, which the code does not show."""


class Rollout(Struct, frozen=True):
    effect: Literal["replaced", "rolled"] | None = None
    causes: tuple[ChangedSetting, ...] = ()


def rollout_of(node: NodeSource, earlier: NodeSource | None) -> Rollout:
    """`earlier` is the node source at the base revision. What cannot be compared counts as unchanged."""
    if node.change in (None, "new"):
        return Rollout()
    if node.traits.has_pools:
        causes = tuple(_drift(node, earlier))
        return Rollout("rolled" if causes else None, causes)
    if node.resource and node.graph and node.kind in ("managed", "self-managed"):
        return _GroupChange(node, node.graph, node.resource, earlier, node.module_group).rollout()
    return Rollout()


def shown_value(change: ChangedSetting, value: Value) -> str | None:
    """Only switches, numbers, and the settings whose text can be no secret."""
    parts = value.elements or [value]
    is_plain = _PLAIN_SETTING.search(change.path[-1]) or isinstance(value.data, bool | int)
    if not is_plain or any(part.sensitive or not part.text for part in parts):
        return None
    return ", ".join(part.known_text for part in parts)


def _drift(node: NodeSource, earlier: NodeSource | None) -> Iterator[ChangedSetting]:
    if earlier:
        found = changed_settings(earlier.entry, node.entry)
        yield from (each for each in found if each.path[0] not in _SELECTORS)
    elif node.before:
        values = zip(("httpPutResponseHopLimit", "httpTokens"), node.before.values, node.imds.values, strict=False)
        for name, old, new in values:
            if old and new and old != new:
                yield ChangedSetting(("metadataOptions", name), Value(old), Value(new))
    cluster = node.cluster_resource
    follows_cluster = any(term.at("alias").is_given for term in selector_terms(node))
    if follows_cluster and cluster and cluster.action == "update" and cluster.values.at("version").text:
        yield from changed_settings(cluster.before.at("version"), cluster.values.at("version"), ("kubernetes_version",))


def _summarised(changes: list[ChangedSetting]) -> list[ChangedSetting]:
    """Several changes within one argument are given as that argument, unless they are IMDS options."""
    first = changes[0]
    if len(changes) == 1 or first.path[0] == "metadata_options":
        return changes
    return [ChangedSetting(first.path[:1], UNSET, Value(None, first.after.own_span))]


def _is_comparable(change: ChangedSetting) -> bool:
    """Two releases of one module may differ in what they leave unknown, and in the layout of user data."""
    is_known = not (change.before.is_unknown or change.after.is_unknown)
    return change.path[0] != "user_data" and (is_known or change.path == ("release_version",))


class _GroupChange(Struct, frozen=True):
    node: NodeSource
    graph: Graph
    resource: Resource
    earlier: NodeSource | None
    group: ModuleGroup | None

    def rollout(self) -> Rollout:
        old_group = self.earlier.module_group if self.earlier and not self.resource.is_planned else None
        replacing, in_template = self.group.changes_since(old_group) if self.group and old_group else ([], [])
        is_managed = self.node.traits.is_managed_group
        if self.resource.action == "replace" or (is_managed and replacing):
            return self._rollout("replaced", [*self._replacing(), *replacing])
        if not self.resource.is_planned and not is_managed and (renamed := self._replacing()):
            return self._rollout("replaced", renamed)
        causes = self._new_release() if is_managed else []
        if is_managed or self._refreshes_instances():
            causes += self._new_template_version(in_template)
        return self._rollout("rolled", causes) if causes else Rollout()

    def _rollout(self, effect: Literal["replaced", "rolled"], causes: Iterable[ChangedSetting]) -> Rollout:
        named = map(self.group.in_own_words, causes) if self.group else causes
        by_argument: dict[str, dict[tuple[str, ...], ChangedSetting]] = defaultdict(dict)
        for each in named:
            by_argument[each.path[0]][each.path] = each
        return Rollout(effect, tuple(each for own in by_argument.values() for each in _summarised(list(own.values()))))

    def _changes(self, resource: Resource, names: Iterable[str]) -> Iterator[ChangedSetting]:
        # Without a plan, "keep" means only that the text is the same. A look-up in it may still give another value.
        if resource.before.is_unset or (resource.is_planned and resource.action == "keep"):
            return
        # A stand-in models only some arguments, and the other revision may have the real module.
        is_partial = not (resource.is_planned or (resource.span and resource.span.file.owned))
        for name in names:
            if not is_partial or name in resource.before.entries:
                before, after = resource.before.at(name), resource.values.at(name)
                found = changed_settings(before, after, (name,), self._is_read_anew, shared_only=is_partial)
                yield from filter(_is_comparable, found) if is_partial and self._has_other_code() else found

    def _has_other_code(self) -> bool:
        """Whether one revision has the downloaded module, and the other its stand-in."""
        spans = (self.resource.span, self.earlier.resource.span if self.earlier and self.earlier.resource else None)
        return len({span.file.path for span in spans if span}) > 1

    def _is_read_anew(self, value: Value) -> bool:
        """Whether an unknown value comes from a look-up that changes, or from a new resource of the user's."""
        for source in filter(None, (self.graph.get(ref.address) for ref in value.refs)):
            if source.is_created and source.span and source.span.file.owned:
                return True
            if source.type.startswith("data.") and any(self._changes(source, source.values.entries)):
                return True
        return False

    def _own_changes(self, *names: str) -> list[ChangedSetting]:
        """An argument that is left out keeps its value. A plan shows it as unknown, with no references."""
        changes = self._changes(self.resource, names)
        return [each for each in changes if each.after.refs or not (each.after.is_unknown or each.after.is_unset)]

    def _replacing(self) -> list[ChangedSetting]:
        if not self.node.traits.is_managed_group:
            return self._own_changes(*_NAMES_OF_SCALING_GROUP)
        causes = [
            each
            for each in self._own_changes(*REPLACING_ARGUMENTS)
            if each.before.is_given or each.after.is_unknown or each.after.plain() != REPLACING_ARGUMENTS[each.path[0]]
        ]
        had_one, has_one = (
            each.at("launch_template").is_given for each in (self.resource.before, self.resource.values)
        )
        template = self.node.template
        if had_one != has_one or (template and template.is_created):
            causes.append(ChangedSetting(("launch_template",), UNSET, unknown("it is another template")))
        return causes

    def _new_release(self) -> list[ChangedSetting]:
        """A new Kubernetes version brings a new AMI release with it."""
        running = self.earlier.version if self.earlier else None
        versions = [each for each in self._own_changes("version") if each.after.text != running or not running]
        return versions or self._own_changes("release_version")

    def _refreshes_instances(self) -> bool:
        """Without an instance refresh, only the instances that Auto Scaling starts later get new settings."""
        if self.group and not self.resource.is_planned:
            return self.group.refreshes_instances
        return self.resource.values.at("instance_refresh").is_given

    def _new_template_version(self, in_template: list[ChangedSetting]) -> list[ChangedSetting]:
        template, blocks = self.node.template, self.node.template_blocks
        before, after = (each.block(*blocks).at("version") for each in (self.resource.before, self.resource.values))
        causes = []
        if template and template.action in ("update", "keep") and not template.type.startswith("data."):
            names = dict.fromkeys((*template.values.entries, *template.before.entries))
            changes = self._changes(template, (name for name in names if name not in _UNVERSIONED))
            causes = [*map(self._behind_image, filter(self._is_real_change, changes)), *in_template]
        if before.text and after.text and before.text != after.text:
            return causes or [ChangedSetting((*blocks, "version"), before, after)]
        return causes if template and self._follows(template, after) else []

    def _behind_image(self, change: ChangedSetting) -> ChangedSetting:
        """An image that is looked up changes with the Kubernetes version."""
        old, new = self.earlier.version if self.earlier else None, self.node.version
        if change.path == ("image_id",) and change.after.is_unknown and old and new and old != new:
            return ChangedSetting(("version",), Value(old), Value(new))
        return change

    def _is_real_change(self, change: ChangedSetting) -> bool:
        """A plan also shows the provider's computed arguments as unknown, so only the usual inputs count."""
        return not (self.resource.is_planned and change.after.is_unknown and not change.after.refs) or (
            change.path[0] in ("user_data", "image_id") or change.path[-1] in TERRAFORM_NAMES.values()
        )

    def _follows(self, template: Resource, version: Value) -> bool:
        """Whether the group moves to the template's new version by itself."""
        if version.text == "$Latest":
            return self.node.traits.is_managed_group  # for Auto Scaling, the group then does not change
        if self.resource.is_planned:
            return version.is_unknown
        attributes = {ref.attribute for ref in version.refs if ref.address == template.address}
        moves_default = bool(template.values.at("update_default_version").boolean)
        return "latest_version" in attributes or ("default_version" in attributes and moves_default)
