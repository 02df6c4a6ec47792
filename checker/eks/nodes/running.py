"""Evidence from running nodes. It replaces an assumption, but never a value that the change sets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from checker.account.observations import ClusterEvidence, Membership
from checker.account.snapshot import ObservedInstance, ObservedTemplate
from checker.common.patterns import regex
from checker.common.words import count
from checker.eks.model import Imds, Infrastructure, NodeSource, RunningNodes, Setting
from checker.eks.nodes import images
from checker.eks.nodes.options import TERRAFORM_NAMES, Option
from checker.graph import Graph, Resource, Value

GENERATED_SUFFIX = regex(r"[0-9a-f]{26}$")
"""What Terraform adds to a name's prefix."""
_NAME_ARGUMENTS: dict[Membership, str] = {"group": "node_group_name", "scaling_group": "name"}


def _running_as(evidence: ClusterEvidence, membership: Membership, names: Sequence[str]) -> RunningNodes:
    group = evidence.group(names[0]) if membership == "group" and len(names) == 1 else None
    instances = tuple(instance for name in names for instance in evidence.instances(membership, name))
    return RunningNodes(
        evidence=evidence, group=group, instances=instances, names=tuple((membership, n) for n in names)
    )


def running_group(evidence: ClusterEvidence, membership: Membership, graph: Graph, group: Resource) -> RunningNodes:
    """Found by the name that it has today, or by a prefix that no other group of its root has."""
    observed = evidence.names(membership)
    if not observed:
        return RunningNodes(evidence=evidence)
    argument = _NAME_ARGUMENTS[membership]
    today = group.before if group.before.is_given else group.values
    if (name := today.at(argument)).text:
        return _running_as(evidence, membership, [name.text])
    if _has_random_end(name) and (start := name.known_prefix):
        others = (each.values.at(argument).known_prefix for each in graph.of_type(group.type) if each is not group)
        is_shared = any(other.startswith(start) for other in others)
        return _running_as(
            evidence, membership, sorted(it for it in observed if it.startswith(start) and not is_shared)
        )
    prefix = _prefix(today, argument)
    names = sorted(each for each in observed if prefix and _has_prefix(each, prefix))
    if names and sum(_prefix(each.values, argument) == prefix for each in graph.of_type(group.type)) > 1:
        names = []
    return _running_as(evidence, membership, names)


def _has_random_end(name: Value) -> bool:
    """Whether only a resource of the random provider keeps the name from being known."""
    unknowns = [piece for piece in name.pieces() if piece.is_unknown]
    return len(unknowns) == 1 and any("random_" in ref.address for ref in unknowns[0].refs)


def _prefix(values: Value, argument: str) -> str | None:
    prefix = values.at(f"{argument}_prefix")
    return None if values.at(argument).is_given else prefix.text if prefix.is_given else "terraform-"


def _has_prefix(name: str, prefix: str) -> bool:
    return name.startswith(prefix) and bool(GENERATED_SUFFIX.fullmatch(name.removeprefix(prefix)))


def instance_kinds(running: RunningNodes) -> dict[ObservedInstance, list[ObservedInstance]]:
    """Groups the instances that differ only by id, keyed by the first of each. There may be thousands."""
    kinds = defaultdict(list)
    for each in running.instances:
        kinds[each.template, each.template_version, each.image, each.options].append(each)
    return {members[0]: members for members in kinds.values()}


def apply_observations(node: NodeSource, infrastructure: Infrastructure) -> None:
    """Replaces assumed defaults with the settings that were observed on the running nodes."""
    if node.manifest:
        evidence = infrastructure.evidence_of(node.cluster)
        membership: Membership = "node_class" if node.traits.has_pools else "group"
        name = node.address.rpartition("/")[2]
        # CloudFormation names the Auto Scaling group of an unmanaged eksctl group after its stack.
        stack = f"eksctl-{evidence.cluster}-nodegroup-{name}-NodeGroup-"
        own = sorted(it for it in evidence.names("scaling_group") if node.kind == "eksctl" and it.startswith(stack))
        node.running = _running_as(evidence, "scaling_group" if own else membership, own or [name])
    if not node.running.instances or node.traits.is_locked:
        return
    if node.before and node.change:
        node.before = _with_observations(node.before, node, is_confirmed=True)
    if (is_same := _launches_the_same(node, infrastructure)) is not False:
        node.imds = _with_observations(node.imds, node, is_confirmed=bool(is_same))


def _launches_the_same(node: NodeSource, infrastructure: Infrastructure) -> bool | None:
    """Whether new nodes would start as the running ones did; None if there is no evidence either way."""
    running, resource = node.running, node.resource
    family = node.imds.ami_family
    families = {running_family(running, each) for each in instance_kinds(running)} - {None}
    if running.group and running.group.ami_type and node.ami_type not in (None, running.group.ami_type):
        return False
    if (family and families - {family}) or _has_other_template(node):
        return False
    if node.launch.image and any(each.image not in (None, node.launch.image) for each in running.instances):
        return False
    if node.manifest:
        if resource and resource.action:
            return resource.action == "keep"
        earlier = infrastructure.at_base(node)
        return bool(earlier.entry.plain() == node.entry.plain()) if earlier else None
    if resource and resource.action:
        return not _is_relaunched(resource, node.template)
    if node.launch.is_unread:
        return any(version == node.launch.template_version for _, version in _named_templates(node)) or None
    return bool(families or node.launch.image) or None


def _is_relaunched(group: Resource, template: Resource | None) -> bool:
    """Whether the change edits anything from which the IMDS settings follow."""
    names = ["ami_type", *(() if template else ("launch_template", "launch_configuration", "mixed_instances_policy"))]
    compared = [(group, names), *([(template, ["image_id", "metadata_options"])] if template else [])]
    gains_template = group.before.at("launch_template").is_given != group.values.at("launch_template").is_given
    return gains_template or any(
        resource.is_created or (resource.action == "update" and any(_is_edited(resource, name) for name in arguments))
        for resource, arguments in compared
    )


def _is_edited(resource: Resource, name: str) -> bool:
    sides = resource.before.at(name), resource.values.at(name)
    before, after = ([(each.text, each.refs) for each in side.walk() if each.is_given] for side in sides)
    return before != after


def _named_templates(node: NodeSource) -> set[tuple[str | None, str | None]]:
    """The templates that the group itself was seen to use. A managed group's nodes name EKS's copy instead."""
    running = node.running
    if node.traits.is_managed_group:
        return {(running.group.template, running.group.template_version)} if running.group else set()
    return {(each.template, each.template_version) for each in running.instances if each.template}


def _has_other_template(node: NodeSource) -> bool:
    launch, evidence = node.launch, node.running.evidence
    if node.manifest:
        return False
    for template, version in _named_templates(node):
        if bool(template) != launch.has_template:
            return True
        if launch.template_id not in (None, template) or launch.template_version not in (None, version):
            return True
        seen = evidence.template(template, version) if template else None
        if seen and not launch.is_unread:
            options: tuple[Option, ...] = "hop_limit", "tokens"
            if any(getattr(seen.options, each) and getattr(node.imds, each).is_assumed for each in options):
                return True  # the source leaves out what the running template sets
    return False


def running_family(running: RunningNodes, instance: ObservedInstance) -> str | None:
    if running.group and (family := images.family_of(running.group.ami_type or "")):
        return family
    return images.observed_image(running.evidence, instance.image).family


def kept_image(node: NodeSource) -> str:
    """The observed AMI type or image name of a managed group that leaves `ami_type` out; otherwise empty."""
    running, group = node.running, node.resource
    if not (node.traits.is_managed_group and group) or "ami_type" in group.configured or node.ami_type == "CUSTOM":
        return ""
    seen = (running.evidence.image(each.image) for each in instance_kinds(running))
    return (running.group and running.group.ami_type) or next((each.name for each in seen if each and each.name), "")


def template_of(running: RunningNodes, instance: ObservedInstance) -> ObservedTemplate | None:
    """The version from which it was launched."""
    if instance.template and instance.template_version:
        return running.evidence.template(instance.template, instance.template_version)
    return None


def _with_observations(imds: Imds, node: NodeSource, *, is_confirmed: bool) -> Imds:
    running = node.running
    tokens = {each.options.tokens for each in running.instances}
    may_be_other_family = not (is_confirmed or node.boot.is_family_assumed)
    if may_be_other_family and imds.tokens.value and tokens != {imds.tokens.value}:
        return imds
    settings = {
        option: _observed_setting(getattr(imds, option), option, node, is_confirmed=is_confirmed)
        for option in ("hop_limit", "tokens")
    }
    return replace(imds, **settings)


def _observed_setting(setting: Setting, option: Option, node: NodeSource, *, is_confirmed: bool) -> Setting:
    running = node.running
    templates = {each: template_of(running, each) for each in instance_kinds(running)}
    values = {_at_launch(each, template, option) for each, template in templates.items()}
    if setting.chosen or setting.observed or len(values) > 1 or (value := values.pop()) is None:
        return setting
    seen = f"{running.evidence.label} on {count(len(running.instances), 'running node')}"
    if value == setting.value:
        return replace(setting, reason=f"{setting.reason}, {seen}", likely=False, observed=True, source="")
    if not setting.is_assumed or (setting.value is None and node.launch.is_image_unknown):
        return setting
    if setting.value is None:
        return replace(setting, value=value, reason=seen, likely=not is_confirmed, observed=True)
    # An unobserved account default may override an image's default. Other confirmed defaults cannot be wrong.
    if not (setting.likely or (setting.set_by == "EC2" and running.evidence.defaults() is None)):
        return setting
    if not all(templates.values()) and _is_more_open(value, setting.value):
        reason = f"{TERRAFORM_NAMES[option]} {value} was {seen}, which differs from {setting.reason}"
        reason += "; their launch template version was not observed, so this may be a hand edit"
        return replace(setting, value=None, reason=reason, source="")
    is_likely = not is_confirmed and _is_more_open(value, setting.value)
    reason = f"{seen}, in place of {setting.reason}"
    return replace(setting, value=value, reason=reason, likely=is_likely, observed=True, source="")


def _at_launch(instance: ObservedInstance, template: ObservedTemplate | None, option: Option) -> int | str | None:
    """The template's value wins, since a hand edit ends with the instance."""
    value: int | str | None = getattr(template.options, option) if template else None
    return value or getattr(instance.options, option)


def _is_more_open(value: int | str, than: int | str) -> bool:
    return value > than if isinstance(value, int) and isinstance(than, int) else value == "optional"


def imds_of(running: RunningNodes, instance: ObservedInstance, *, at_launch: bool) -> Imds:
    """The settings that an instance has, or those that it had before any hand edit."""
    template = template_of(running, instance) if at_launch else None

    def setting(option: Option) -> Setting:
        value = _at_launch(instance, template, option) or ("enabled" if option == "endpoint" else None)
        reason = f"{running.evidence.label} on {instance.id}" if value else "it was not observed"
        return Setting(value=value, set_by="EC2", reason=reason, observed=True)

    family = running_family(running, instance)
    return Imds(
        hop_limit=setting("hop_limit"), tokens=setting("tokens"), endpoint=setting("endpoint"), ami_family=family
    )


def launch_key(instance: ObservedInstance) -> object:
    """The same for instances that started alike."""
    return (instance.template, instance.template_version, instance.image) if instance.template else instance.id


def _openness(imds: Imds) -> tuple[bool, bool]:
    return bool(imds.pods_reach), imds.tokens.value == "optional"


def set_observed_before(node: NodeSource) -> None:
    """Without a plan or a base, what runs is the "before". Pods may be on any node, so the most open one counts."""
    running = node.running
    if node.change is None and running.instances and not node.traits.is_locked:
        launches = defaultdict(list)
        for each in instance_kinds(running):
            launches[launch_key(each)].append(imds_of(running, each, at_launch=True))
        # Among nodes that started alike, the more open ones were edited by hand.
        before = max((min(states, key=_openness) for states in launches.values()), key=_openness)
        node.before = replace(before, ami_family=before.ami_family or (node.before and node.before.ami_family))
