"""Instance types of another architecture than their image."""

from __future__ import annotations

from functools import cache

from checker.common.patterns import regex
from checker.common.words import listed
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.instance_types import architecture_of_family
from checker.eks.model import NodeSource
from checker.eks.nodes.images import architecture_of, architectures_of, image_id, image_names, image_of, instance_types
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import is_introduced
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Note, Value

_NAMES = {"arm64": "ARM", "amd64": "x86"}
_TYPE = regex(r"(?!mac)[a-z][a-z\d-]{1,20}\.[a-z\d-]{1,20}")
_HAS_GPU = regex(r"(?:p|gr?|inf|trn)\d")
_DEFAULT_TYPE = Value("t3.medium")
_HAS_BOTH = regex(r"(?:AL2_ARM_64|AL2_x86_64|AL2023_\w+_(?:STANDARD|NVIDIA)|BOTTLEROCKET_\w+)")
"""The AMI types that exist for both architectures."""
_OMITTED = {"AL2": "AL2_x86_64", "AL2023": "AL2023_x86_64_STANDARD"}


@node_check("image_mismatch", "An instance type is of another architecture than the image.")
def wrong_architecture(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    if (image := _image_architecture(node)) is None:
        return None
    if node.traits.has_pools:
        return _of_pools(node, image)
    types = instance_types(node) or _eksctl_types(node) or _default_types(node)
    wrong = [each for each in types if _architecture(each.known_text) not in (None, image)]
    if not wrong:
        return None
    other = _NAMES["arm64" if image == "amd64" else "amd64"]
    names = list(dict.fromkeys(each.known_text for each in wrong))
    is_omitted = _is_ami_type_omitted(node)
    if is_omitted:
        notes = [Note("ami_type is left out, and then EKS picks an x86 image", node.span)]
    else:
        notes = [Note(f"the image is for {_NAMES[image]}", node.image_span)]
    is_mixed = len(wrong) < len(types)
    caption = "one group takes one architecture" if is_mixed else f"this needs an {other} image"
    if wrong[0] is _DEFAULT_TYPE:
        caption = "name an ARM type in instance_types"
        notes.append(Note("no instance type is named, and then EKS gives a new group t3.medium"))
    return Fault(
        severity="error",
        summary=f"{listed(names, most=3)} {'is' if len(names) == 1 else 'are'} {other}, "
        f"and the image of these nodes is for {_NAMES[image]}",
        span=wrong[0].own_span or node.image_span,
        caption=caption,
        cause=(image, is_omitted, is_mixed),
        notes=tuple(notes),
        symptoms=(symptom_text("wrong-instance-type" if node.traits.is_managed_group else "cannot-launch"),),
        likely=_may_keep_other_type(node),
        grounds=(image, *names),
        introduced=is_introduced(None, node.resource, node.template),
        cure=None if is_mixed or wrong[0] is _DEFAULT_TYPE else _cure(node, image),
    )


@cache
def _architecture(name: str) -> str | None:
    """A Graviton name is always ARM. Other names must be of a known family, since a new ARM one may lack the `g`."""
    if not _TYPE.fullmatch(name):
        return None
    if "arm64" in (architectures_of([name]) or ()):
        return "arm64"
    return architecture_of_family(name.partition(".")[0])


def _is_ami_type_omitted(node: NodeSource) -> bool:
    if node.resource is None or not node.traits.is_managed_group or node.ami_type or node.launch.is_unread:
        return False
    is_left_out = node.resource.values.at("ami_type").is_unset
    return is_left_out or (node.resource.is_planned and node.boot.is_family_assumed)


def _may_keep_other_type(node: NodeSource) -> bool:
    """A group keeps the ami_type that it was created with, also after that is taken out of the code."""
    return _is_ami_type_omitted(node) and not (node.resource and node.resource.is_created)


def _eksctl_types(node: NodeSource) -> list[Value]:
    if node.kind != "eksctl":
        return []
    group = node.entry
    several = group.at("instanceTypes").elements or group.at("instancesDistribution", "instanceTypes").elements
    return several or [group.at("instanceType")]


def _eksctl_architecture(node: NodeSource) -> str | None:
    """Unless the group names an image, eksctl picks one for the first type with a GPU, or else the first type."""
    ami = node.entry.at("ami")
    if ami.is_unknown or ami.known_text.startswith("ami-"):
        seen = node.cluster.evidence.image(ami.text) if node.cluster else None
        return architecture_of(seen.name or "") if seen else None
    names = [each.known_text for each in _eksctl_types(node)]
    chosen = next(filter(_HAS_GPU.match, names), names[0])
    return None if node.entry.at("launchTemplate").is_given else _architecture(chosen)


def _image_architecture(node: NodeSource) -> str | None:
    if node.kind == "eksctl":
        return _eksctl_architecture(node)
    if node.traits.is_managed_group and not image_id(node).is_given and not node.launch.is_unread:
        return "amd64" if _is_ami_type_omitted(node) else architecture_of(node.ami_type or "")
    if node.graph and node.cluster and image_id(node).is_given:
        image = image_of(node.graph, image_id(node), node.cluster.evidence)
        if image.is_observed and image.architecture:
            return image.architecture
    found = {architecture_of(name.known_text) for name in image_names(node)}
    return found.pop() if len(found) == 1 else None


def _default_types(node: NodeSource) -> list[Value]:
    """A running group keeps the types that it has, so the default counts only for one that is new to ARM."""
    group = node.resource
    if group is None or not node.traits.is_managed_group:
        return []
    was_x86 = group.action == "replace" and architecture_of(group.before.at("ami_type").known_text) == "amd64"
    if not (group.action == "create" or was_x86):
        return []
    in_template = node.template.values.at("instance_type") if node.template else Value(None)
    return [_DEFAULT_TYPE] if group.values.at("instance_types").is_unset and in_template.is_unset else []


def _of_pools(node: NodeSource, image: str) -> Fault | None:
    """Karpenter leaves out the types that no image fits, so a pool fails only if none of its types fits."""
    allowed = (shape.labels.get("kubernetes.io/arch") for shape in node.shapes)
    pool = next((pool for pool, own in zip(node.pools, allowed, strict=False) if own and image not in own), None)
    if pool is None:
        return None
    name = f"{pool.manifest.kind}/{pool.manifest.name}"
    return Fault(
        severity="error",
        summary=f"{name} allows no {_NAMES[image]} instances, and the images of this class are all for {_NAMES[image]}",
        span=image_names(node)[0].own_span or node.span,
        caption="add a term for the other architecture, or use an alias",
        notes=(Note(f"{name} uses this class", pool.manifest.span),),
        symptoms=(symptom_text("no-instance-type"),),
        grounds=(image, name),
        introduced=is_introduced(None, node.resource, pool.manifest.resource),
    )


def _cure(node: NodeSource, image: str) -> Cure | None:
    present = node.ami_type or _OMITTED.get(node.imds.ami_family or "", "")
    if not (node.traits.is_managed_group and _HAS_BOTH.fullmatch(present)):
        return None
    wanted = present.replace("x86_64", "ARM_64") if image == "amd64" else present.replace("ARM_64", "x86_64")
    costs = ["Every container image that runs on these nodes must be built for their architecture."]
    if _may_keep_other_type(node):
        costs.append("If the group runs already, write the ami_type that it has, which `terraform show` prints.")
    return Cure(
        title=f'set ami_type = "{wanted}"',
        resource=node.resource,
        path=("ami_type",),
        value=wanted,
        replaces_group=True,
        costs=tuple(costs),
    )
