"""The AL2023 image that replaces an AL2 one, as an AMI type, an SSM path, an AMI name and an alias."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from checker.common.patterns import regex
from checker.edits import NoPatchError
from checker.eks.model import NodeSource
from checker.eks.nodes.images import architectures_of
from checker.eks.versions import since


class ImageVariant(Struct, frozen=True):
    ami_type: str
    architecture: str
    flavour: str

    @property
    def first_build(self) -> int:
        return since(f"build-of-al2023-{self.flavour}").major


STANDARD = ImageVariant("AL2023_x86_64_STANDARD", "x86_64", "standard")
ARM = ImageVariant("AL2023_ARM_64_STANDARD", "arm64", "standard")
NVIDIA = ImageVariant("AL2023_x86_64_NVIDIA", "x86_64", "nvidia")
NEURON = ImageVariant("AL2023_x86_64_NEURON", "x86_64", "neuron")

_PARAMETER = regex(r"amazon-linux-2(?P<variant>-gpu|-arm64)?(?=/)")
_AMI_NAME = regex(r"amazon-eks(?P<variant>-gpu|-arm64)?-node-(?!al2023)")
_ALIAS = regex(r"(?<![\w-])al2(?=@)")
_BUILD = regex(r"[-@]v?(20\d{6})(?!\d)")
_NEURON_FAMILIES = ("inf", "trn")


def variant_of(node: NodeSource, old_name: str) -> ImageVariant:
    """`old_name` is an AMI type or a part of a name. When it is empty, the instance types decide."""
    name, types = old_name.lower(), instance_types(node)
    if "gpu" in name:
        # AL2 had one image for both kinds of accelerator.
        has_neuron = {kind.startswith(_NEURON_FAMILIES) for kind in types}
        if len(has_neuron) > 1:
            raise NoPatchError("it mixes NVIDIA and Neuron instance types, which need different images on AL2023")
        return NEURON if has_neuron == {True} else NVIDIA
    is_arm = "arm" in name or (not name and architectures_of(types) == frozenset({"arm64"}))
    return ARM if is_arm else STANDARD


def instance_types(node: NodeSource) -> list[str]:
    labels = (shape.labels for shape in node.shapes)
    keys = ("node.kubernetes.io/instance-type", "karpenter.k8s.aws/instance-family")
    types = [kind for each in labels for key in keys for kind in each.get(key) or ()]
    if node.template and (own := node.template.values.at("instance_type").text):
        types.append(own)
    return types


def renamings(node: NodeSource, text: str) -> Iterator[tuple[re.Match[str], str, ImageVariant]]:
    """Each piece of an SSM path, an AMI name or an alias that names AL2, with what takes its place."""
    for found in _PARAMETER.finditer(text):
        new = variant_of(node, found["variant"] or "x86_64")
        yield found, f"amazon-linux-2023/{new.architecture}/{new.flavour}", new
    for found in _AMI_NAME.finditer(text):
        new = variant_of(node, found["variant"] or "x86_64")
        yield found, f"amazon-eks-node-al2023-{new.architecture}-{new.flavour}-", new
    for found in _ALIAS.finditer(text):
        yield found, "al2023", STANDARD


def renamed(node: NodeSource, text: str) -> str:
    for found, new, _ in sorted(renamings(node, text), key=lambda each: -each[0].start()):
        text = text[: found.start()] + new + text[found.end() :]
    return text


def check_build(pinned: str, variant: ImageVariant) -> None:
    """Both families are published under the same dates, so a pin stays valid unless it is too old."""
    if (build := _BUILD.search(pinned)) and int(build[1]) < variant.first_build:
        raise NoPatchError(
            f"it pins the image of {build[1]}, and AL2023 has none before {variant.first_build}; raise the pin first"
        )


def has_eks_image(node: NodeSource) -> bool:
    """Whether EKS picks the image by the group's `ami_type`, so that a new family replaces the group."""
    return node.traits.is_managed_group and node.ami_type != "CUSTOM"
