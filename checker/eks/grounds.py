"""The values that decide a verdict. If one changes, a finding counts as new even though the base had it too."""

from __future__ import annotations

from collections.abc import Iterator

from checker.eks.model import NodeSource
from checker.eks.verdicts import Verdict
from checker.graph import Span


def grounds_of(verdict: Verdict) -> tuple[str, ...]:
    node, imds = verdict.node, verdict.node.imds
    settings = {"hop limit": imds.hop_limit, "tokens": imds.tokens, "endpoint": imds.endpoint}
    grounds = [f"{name} {setting.value or _written(node, setting.span)}" for name, setting in settings.items()]
    # Karpenter has one default for all images.
    defaults = [setting for setting in (imds.hop_limit, imds.tokens) if not (setting.chosen or node.traits.has_pools)]
    if defaults:
        grounds.append(f"family {imds.ami_family}")
    if imds.ami_family is None and any(setting.value is None or setting.likely for setting in defaults):
        grounds += (f"image {each}" for each in _image(node))
    if verdict.outcome == "undetermined":
        grounds += (presence.workload.address for presence in verdict.doubtful)
    return tuple(grounds)


def _image(node: NodeSource) -> Iterator[str]:
    """Its id, or else the code that looks it up."""
    if node.template is None or node.graph is None:
        yield _written(node, node.image_span)
        return
    image = node.template.values.at("image_id")
    yield image.text or _written(node, image.span)
    for source in filter(None, (node.graph.get(ref.address) for ref in image.refs)):
        yield from (value.text for value in source.values.walk() if value.text)


def _written(node: NodeSource, span: Span | None) -> str:
    """The code of one value. A whole block holds much that decides nothing."""
    return " ".join(span.text.split()) if span and span not in node.scopes else ""
