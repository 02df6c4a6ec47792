"""A disk size on Bottlerocket's root volume. Images and pods use a second one."""

from __future__ import annotations

from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import UNSET, Value

# From the README of bottlerocket-os/bottlerocket, "Default Volumes".
_ROOT, _DATA, _DATA_GIB = "/dev/xvda", "/dev/xvdb", 20


@node_check("setting_dropped", "A Bottlerocket disk size is on the root volume.")
def bottlerocket_volume(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, template = verdict.node, verdict.node.template
    if node.boot.family != "Bottlerocket":
        return None
    path: tuple[str, ...]
    if template:
        path, name, size = ("block_device_mappings",), "device_name", "volume_size"
        mappings = template.values.at(*path)
    else:
        path, name, size = ("spec", "blockDeviceMappings"), "deviceName", "volumeSize"
        mappings = node.manifest.body.at(*path) if node.manifest else UNSET
    # Any other volume may be the one for data.
    if len(mappings.elements) != 1 or (root := mappings.at(0)).at(name).text != _ROOT:
        return None
    written = root.block("ebs").at(size)
    if (gib := _gibibytes(written)) <= _DATA_GIB:
        return None
    cure = Cure(
        title=f"give the size to {_DATA}",
        graph=node.graph,
        resource=template,
        manifest=None if template else node.manifest,
        path=(*path, 0, name),
        value=_DATA,
        inputs=("block_device_mappings",),
        rolls_nodes=True,
    )
    return Fault(
        severity="warning",
        words=(size,),
        summary=f"the {gib} GiB go to Bottlerocket's root volume, so images and pods still have {_DATA_GIB} GiB",
        span=root.at(name).own_span or written.own_span or node.span,
        caption=f"put the size on {_DATA}, the data volume",
        symptoms=(symptom_text("wrong-volume"),),
        introduced=node.introduced,
        # Moving the whole mapping would leave the root volume without its encryption.
        cure=None if root.block("ebs").at("encrypted").is_given else cure,
    )


def _gibibytes(size: Value) -> int:
    """Karpenter takes a quantity, such as 100Gi."""
    number = size.known_text.rstrip("iGT")
    return int(number) * (1024 if "T" in size.known_text else 1) if number.isdecimal() and len(number) < 9 else 0
