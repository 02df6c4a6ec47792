"""GPU or Neuron instances on one of AWS's images that has no driver for them."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from checker.common.patterns import regex
from checker.common.words import listed
from checker.eks.checks import node_check
from checker.eks.checks.wrong_architecture import wrong_architecture
from checker.eks.faults import Cure, Fault
from checker.eks.model import NodeSource
from checker.eks.nodes.images import image_id, image_names, instance_types
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import is_introduced
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Note


class _Accelerator(Struct, frozen=True):
    name: str
    types: str
    """A pattern for the start of an instance type."""
    families: tuple[str, ...]
    """The families whose standard image lacks the driver. Plain Bottlerocket includes the Neuron driver."""
    operators: tuple[str, ...]
    """The ends of the names of the charts that install the driver."""
    ami_types: dict[str, str]
    """For each standard type, the one with the driver."""


_ACCELERATORS = (
    _Accelerator(
        "NVIDIA",
        r"(?!g4ad)(?:p|gr?)\d",
        ("AL2", "AL2023", "Bottlerocket"),
        ("gpu-operator",),
        {
            "AL2_x86_64": "AL2_x86_64_GPU",
            "AL2023_x86_64_STANDARD": "AL2023_x86_64_NVIDIA",
            "AL2023_ARM_64_STANDARD": "AL2023_ARM_64_NVIDIA",
            "BOTTLEROCKET_x86_64": "BOTTLEROCKET_x86_64_NVIDIA",
            "BOTTLEROCKET_ARM_64": "BOTTLEROCKET_ARM_64_NVIDIA",
        },
    ),
    _Accelerator(
        "Neuron",
        r"(?:inf|trn)\d",
        ("AL2", "AL2023"),
        ("neuron-operator",),
        {"AL2_x86_64": "AL2_x86_64_GPU", "AL2023_x86_64_STANDARD": "AL2023_x86_64_NEURON"},
    ),
)
_INSTALLS_DRIVER = regex(r"(?i)nvidia|cuda|neuron")


@node_check("image_mismatch", "GPU or Neuron instances run an image without the driver.")
def missing_driver(verdict: Verdict, assessment: Assessment) -> Iterator[Fault]:
    node = verdict.node
    types = instance_types(node)
    for accelerator in _ACCELERATORS:
        found = [each for each in types if regex(accelerator.types).match(each.text or "")]
        if not found or not _lacks_driver(node, accelerator) or _may_be_installed(node, accelerator, assessment):
            continue
        names = list(dict.fromkeys(each.known_text for each in found))
        # The right variant depends on the architecture, so a wrong architecture must be fixed first.
        wanted = (
            None if wrong_architecture.find(verdict, assessment) else accelerator.ami_types.get(node.ami_type or "")
        )
        cure = Cure(
            title=f'set ami_type = "{wanted}"',
            resource=node.resource,
            path=("ami_type",),
            value=wanted,
            rolls_nodes=True,
            replaces_group=True,
        )
        yield Fault(
            name=accelerator.name,
            severity="warning",
            summary=f"the image of these nodes has no {accelerator.name} driver for {listed(names, most=3)}",
            span=node.image_span,
            caption=f"use {wanted}" if wanted else f"use the {accelerator.name} variant of the image",
            cause=(accelerator.name, wanted),
            notes=(Note("no operator was found that would install the driver", found[0].own_span),),
            symptoms=(symptom_text("no-accelerators"),),
            likely=node.boot.is_family_assumed,
            grounds=tuple(names),
            introduced=is_introduced(None, node.resource, node.template),
            cure=cure if wanted and len(found) == len(types) else None,
        )


def _lacks_driver(node: NodeSource, accelerator: _Accelerator) -> bool:
    if node.imds.ami_family not in accelerator.families or node.launch.is_unread:
        return False
    if node.traits.is_managed_group and not image_id(node).is_given:
        names = [node.ami_type or ""] if node.ami_type or node.boot.is_family_assumed else []
    else:
        # An unknown piece may be the variant, and a wildcard may match it.
        names = [name.text or "gpu" for name in image_names(node)] if node.boot.is_stock_image else []
        names = [name for name in names if node.imds.ami_family == "AL2" or _names_variant(name)]
    return bool(names) and not any(word in name.lower() for name in names for word in ("gpu", accelerator.name.lower()))


def _names_variant(name: str) -> bool:
    return name.startswith(("/", "resolve:")) or any(word in name for word in ("standard", "nvidia", "neuron", "-v"))


def _may_be_installed(node: NodeSource, accelerator: _Accelerator, assessment: Assessment) -> bool:
    for release in assessment.survey.releases_around(node.cluster):
        is_operator = release.chart_name.endswith(accelerator.operators)
        if is_operator and release.read_values().merged.at("driver", "enabled").boolean is not False:
            return True
    if not node.boot.has_user_data:
        return False
    user_data = node.boot.content
    # A label such as nvidia.com/gpu installs nothing.
    texts = (text.string.replace("nvidia.com/", "") for text in (user_data.text, *(p.text for p in user_data.parts)))
    return any(_INSTALLS_DRIVER.search(text.replace("aws.amazon.com/neuron", "")) for text in texts)
