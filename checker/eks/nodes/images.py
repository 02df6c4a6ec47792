"""The image of a node source: the names that choose it, its family, and the IMDS defaults that come with it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from checker.account.observations import ClusterEvidence
from checker.common.patterns import regex
from checker.common.versions import Version
from checker.eks.model import NodeSource
from checker.eks.nodes import options
from checker.eks.nodes.options import Layer
from checker.eks.versions import since
from checker.graph import HOLE, UNSET, Graph, Resource, Span, Unknown, Value
from checker.graph.span import if_owned

_FAMILIES = (
    ("AL2023", regex(r"al2023|amazon-?linux-?2023")),
    ("Bottlerocket", regex(r"bottlerocket")),
    ("Windows", regex(r"windows")),
    ("Ubuntu", regex(r"ubuntu")),
    ("AL2", regex(rf"^al2(?![0-9])|amazon-?linux-?2(?![0-9])|amazon-eks-(?:gpu-|arm64-)?node-(?:1\.|{HOLE})")),
)
_STOCK_NAME = regex(
    r"(?:resolve:ssm:)?/aws/service/(?:eks/optimized-ami/|bottlerocket/aws-k8s-|ami-windows-latest/.*EKS_Optimized)"
    r"|\^?(?:amazon-eks-|bottlerocket-aws-k8s-|Windows_Server-.*EKS_Optimized)"
)
_UNKNOWN_FAMILY = regex(rf"(?:linux-2|node-){HOLE}")
"""The unknown rest of such a name may make it AL2023."""
_KUBERNETES_IN_NAME = regex(
    r"(?:optimized-ami/|k8s[-_]|eks[-_]|EKS_Optimized-|/eks(?:-pro)?/[\w.]+/|(?:node|standard|nvidia|neuron|\*)-)"
    r"(1\.\d\d)(?!\d)"
)
_STOCK_OWNERS = ("amazon", "602401143452", "801119661308", None)
_LOOKUPS = ("data.aws_ssm_parameter", "data.aws_ami")


class Image(Struct, frozen=True, kw_only=True):
    family: str | None = None
    version: str | None = None
    """The Kubernetes version in its name."""
    architecture: str | None = None
    support: str | None = None
    """Its `imds-support`, when a plan has looked it up or it was observed; empty if it has none."""
    is_stock: bool = False
    """It is surely one of AWS's EKS images."""
    is_observed: bool = False
    span: Span | None = None


def family_of(name: str) -> str | None:
    """From an `ami_type`, a Karpenter alias, an SSM path or an AMI name."""
    return next((family for family, pattern in _FAMILIES if pattern.search(name.lower())), None)


def architecture_of(name: str) -> str | None:
    if re.search(r"arm_?64|aarch64", name.lower()):
        return "arm64"
    is_plain_x86 = re.search(r"amazon-linux-2(?:-gpu)?/|amazon-eks-(?:gpu-)?node-1\.|WINDOWS_|Windows_Server-", name)
    return "amd64" if is_plain_x86 or re.search(r"x86_64|amd64", name) else None


def architectures_of(types: Iterable[str | None]) -> frozenset[str] | None:
    """The architectures of instance types or families; None if one is unknown.

    A `g` after the generation is Graviton.
    """
    names = list(types)
    if not (names and all(names)):
        return None
    return frozenset("arm64" if re.match(r"a1\b|[a-z]+\d+g|\w+-gb\d", name or "") else "amd64" for name in names)


def minor_version(version: str | None) -> int | None:
    found = Version.leading(version or "")
    if found is None or found.major != 1 or not found.minor:
        return None
    return 30 if found.minor == 3 else found.minor  # an unquoted 1.30 reads as 1.3


def default_name(family: str | None, version: str | None) -> str:
    """The name of a family in defaults.yaml."""
    is_old = (minor_version(version) or 99) < since("kubernetes-where-bottlerocket-requires-tokens").minor
    return "Bottlerocket-1.32" if family == "Bottlerocket" and is_old else str(family)


def image_of(graph: Graph, image_id: Value, evidence: ClusterEvidence) -> Image:
    written, seen = _looked_up_image(graph, image_id), observed_image(evidence, image_id.text)
    if not seen.is_observed:
        return written
    if written.family:
        return replace(written, support=seen.support, is_observed=True)
    return replace(seen, span=image_id.own_span)


def observed_image(evidence: ClusterEvidence, image_id: str | None) -> Image:
    """Anyone can name an image of their own, so only the names of AWS's EKS images reveal a family."""
    seen = evidence.image(image_id)
    if seen is None:
        return Image()
    name = seen.name if seen.name and _STOCK_NAME.match(seen.name) else ""
    return Image(
        family=family_of(name),
        version=version_in(name),
        architecture=architecture_of(seen.architecture or name),
        support=seen.imds_support or "",
        is_stock=bool(name),
        is_observed=True,
    )


def version_in(name: str) -> str | None:
    """The Kubernetes version in an SSM path or an AMI name. Other numbers there are those of the image itself."""
    found = _KUBERNETES_IN_NAME.search(name)
    return found[1] if found else None


def _looked_up_image(graph: Graph, image_id: Value) -> Image:
    """The image, as far as the SSM path or the AMI filter behind its id describes it."""
    lookups = list(_lookups(graph, image_id))
    names = names_behind(graph, image_id)
    described = [(name, family) for name in names if (family := family_of(name.known_text))]
    support = next((lookup.values.at("imds_support").text for lookup in lookups), None)
    if len({family for _, family in described}) != 1:
        return Image(support=support)
    name, family = described[0]
    owners = [owner for lookup in lookups for owner in lookup.values.at("owners").elements]
    return Image(
        family=family,
        version=version_in(name.known_text),
        architecture=architecture_of(name.known_text),
        support=support,
        is_stock=_is_only_from(lookups, image_id)
        and all(is_stock(name, *owners) for name in names[1:] or names if name.is_given),
        span=if_owned(name.span),
    )


def is_stock(name: Value, *owners: Value) -> bool:
    """Whether an SSM path or an AMI name selects only AWS's EKS images."""
    text = "".join("1.0" if _is_unknown_version(piece) else piece.known_text for piece in name.pieces())
    is_named = bool(_STOCK_NAME.match(text)) and not _UNKNOWN_FAMILY.search(text)
    return is_named and all(owner.text in _STOCK_OWNERS for owner in owners)


def _is_unknown_version(piece: Value) -> bool:
    """Whether it is an unknown version, such as a cluster's. A version cannot change the family."""
    if not isinstance(piece.data, Unknown):
        return False
    origins = [*piece.data.variables, *(ref.attribute for ref in piece.refs)]
    return bool(origins) and all(origin.endswith("version") for origin in origins)


def why_not_stock(graph: Graph, image_id: Value) -> str:
    """For an image that is not surely one of AWS's, a clause that says why."""
    lookups = list(_lookups(graph, image_id))
    names = [name for name in names_behind(graph, image_id)[bool(lookups) :] if name.is_given]
    owners = [owner for lookup in lookups for owner in lookup.values.at("owners").elements]
    is_amazons = all(_STOCK_NAME.match(name.known_text) for name in names)
    if not (is_amazons and all(owner.text in _STOCK_OWNERS for owner in owners)):
        return "its image may be one of your own, which must be built again on AL2023"
    if not _is_only_from(lookups, image_id):
        return f"its image may not come from its lookup: {image_id.unknown_reason or 'it is given by id'}"
    reasons = (piece.unknown_reason for name in names for piece in name.pieces() if piece.is_unknown)
    return f"a part of its image's name is not known: {next(reasons, 'it is computed')}"


def _is_only_from(lookups: list[Resource], image_id: Value) -> bool:
    """Whether the id surely comes from the lookups. A conditional may refer to one and yield something else."""
    if isinstance(image_id.data, Unknown):
        addresses = {lookup.address for lookup in lookups}
        return not lookups or (not image_id.data.variables and all(ref.address in addresses for ref in image_id.refs))
    results = (lookup.values.at(name).text for lookup in lookups for name in ("value", "insecure_value", "id"))
    return not lookups or any(image_id.known_text in result for result in results if result)


def _lookups(graph: Graph, image_id: Value) -> Iterator[Resource]:
    referred = [found for ref in image_id.refs if (found := graph.get(ref.address)) and found.type in _LOOKUPS]
    yield from referred
    if referred or not image_id.text:
        return
    for type_name in _LOOKUPS:
        for lookup in graph.of_type(type_name):
            if lookup.is_planned and image_id.text in (lookup.values.at("value").text, lookup.values.at("id").text):
                yield lookup


def names_behind(graph: Graph, image_id: Value) -> list[Value]:
    """The value itself, and the SSM paths and AMI names by which it is looked up."""
    return [image_id, *(name for lookup in _lookups(graph, image_id) for name in _names(lookup))]


def _names(lookup: Resource) -> Iterator[Value]:
    yield lookup.values.at("name")
    yield lookup.values.at("name_regex")
    for condition in lookup.values.at("filter").elements:
        if condition.at("name").text == "name":
            yield from condition.at("values").elements


def image_layer(image: Image, version: str | None, place: Span | None) -> Layer:
    version = image.version or version
    if image.support is not None:
        layer = options.default("image/v2.0" if image.support == "v2.0" else "image/plain", by="EC2", place=place)
        return options.marked_observed(layer) if image.is_observed else layer
    name = f"image/{default_name(image.family, version)}"
    if name not in options.defaults():
        reason = "the launch template leaves it to the image, whose defaults are not known"
        return options.undetermined(reason, by="image", place=place)
    if image.family == "Bottlerocket" and version is None:
        reason = "Bottlerocket's defaults changed in Kubernetes 1.33, and the version is not known"
        return options.undetermined(reason, by="image", place=place)
    return options.default(name, by="EC2", place=place)


def image_id(node: NodeSource) -> Value:
    """The image id in its launch template; unset where EKS, Karpenter or eksctl picks the image."""
    return node.template.values.at("image_id") if node.template else UNSET


def selector_terms(node: NodeSource) -> list[Value]:
    return node.entry.at("amiSelectorTerms").elements if node.traits.has_pools else []


def image_names(node: NodeSource) -> list[Value]:
    """The SSM paths and AMI names. Empty unless they are sure to decide the image."""
    if terms := selector_terms(node):
        names = [term.at("name") if term.at("name").is_given else term.at("ssmParameter") for term in terms]
        return names if all(name.is_given for name in names) else []
    written = image_id(node)
    if node.graph is None or not written.is_given or (isinstance(written.data, Unknown) and written.data.variables):
        return []
    own, *looked_up = names_behind(node.graph, written)
    # Beside a filter, a plan also holds the name of the image that was found.
    names = [name for name in looked_up if name.is_given and (name.known_prefix or not name.is_unknown)]
    return names if looked_up else [own]


def instance_types(node: NodeSource) -> list[Value]:
    """For a group. Types that have a launch template of their own are left out."""
    if node.resource is None or node.manifest:
        return []
    values = node.resource.values
    if overrides := values.block("mixed_instances_policy", "launch_template").at("override").elements:
        return [each.at("instance_type") for each in overrides if not each.at("launch_template_specification").is_given]
    if values.block("mixed_instances_policy", "launch_template").at("override").is_unknown:
        return []
    in_template = node.template.values.at("instance_type") if node.template else UNSET
    return [in_template] if in_template.text else values.at("instance_types").elements
