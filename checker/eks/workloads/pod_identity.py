"""What keeps a workload from using Pod Identity, whatever its role."""

from __future__ import annotations

from collections.abc import Sequence

from checker.common.patterns import regex
from checker.common.versions import Version, newest_allowed
from checker.eks.workloads.discovery import Sighting
from checker.eks.workloads.placement import on_fargate
from checker.eks.workloads.schema import PodIdentitySupport
from checker.graph import Value
from checker.kubernetes.values import steps

_RELEASE_TAG = regex(r"v?\d{1,6}\.\d{1,6}(?:\.\d{1,6})?(?!\w)")


def obstacle(sighting: Sighting, fargate: Sequence[tuple[str, Value]]) -> str:
    """A clause that says why it cannot. Empty unless that is sure."""
    is_on_fargate, profile = on_fargate(sighting.pod, fargate)
    if is_on_fargate is True:
        return f"{profile}, where Pod Identity does not work; use IRSA"
    if sighting.pod.node_selector.at("kubernetes.io/os").text == "windows":
        return "it runs on Windows, where Pod Identity does not work; use IRSA"
    if (support := sighting.entry.pod_identity) and (age := _age(sighting, support)):
        return f"{age}; upgrade it, or use IRSA"
    return ""


def _age(sighting: Sighting, support: PodIdentitySupport) -> str:
    if not sighting.has_chart:
        return _image_age(sighting.version, support)
    if support.image_tag:
        *parent, tag = steps(support.image_tag)
        if sighting.values.at(*parent, "digest").is_given:
            return ""
        if (written := sighting.values.at(*parent, tag)).is_given:
            return "" if written.sensitive else _image_age(written.text or "", support)
    kind, least = ("add-on", support.addon) if sighting.form == "addon" else ("chart", support.chart)
    if not least or newest_allowed(sighting.version) >= Version.parse(least):
        return ""
    image = f" or image {support.image[-1]}" if support.image and kind == "chart" else ""
    return f"its {kind} {sighting.version} is too old for Pod Identity, which needs {kind} {least}{image}"


def _image_age(tag: str, support: PodIdentitySupport) -> str:
    if not (support.image and (release := _RELEASE_TAG.match(tag))):
        return ""
    version, firsts = newest_allowed(release[0]), [Version.parse(first) for first in support.image]
    least = next((first for first in firsts if first[:2] == version[:2]), firsts[-1])
    return f"its image {release[0]} is too old for Pod Identity, which needs {least}" if version < least else ""
