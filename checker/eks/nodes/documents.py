"""Checks on the fields of a manifest that declares nodes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from checker.eks.model import Infrastructure
from checker.eks.nodes import options
from checker.eks.nodes.options import KUBERNETES_NAMES, WORDS
from checker.graph import InputError, Unchecked, Value
from checker.kubernetes.manifests import Manifest


def malformed(manifest: Manifest, field: str, value: Value, wanted: str) -> InputError:
    where = manifest.place(value) or f"{manifest.root}: {manifest.resource.address if manifest.resource else ''}"
    return InputError(where, f"{field} of {manifest.kind} {manifest.name} must be {wanted}")


def of_known_versions(
    manifests: Iterable[Manifest], versions: Mapping[str, tuple[str, ...]], infrastructure: Infrastructure
) -> Iterator[Manifest]:
    """`versions` has the API versions of each kind. An object of another version is listed as unchecked."""
    for manifest in manifests:
        known = versions.get(manifest.kind, ())
        if manifest.api_version in known:
            yield manifest
        elif known and manifest.group.partition(".")[0] == known[0].partition(".")[0]:  # such as `karpenter`
            reason = f"this release of hopcheck does not know its API version, {manifest.api_version}"
            infrastructure.unchecked.append(Unchecked(manifest.root, f"{manifest.kind}/{manifest.name}", reason))


def field(manifest: Manifest, *path: str, kind: type[list[Value]] | type[dict[str, Value]] = dict) -> Value:
    """A mapping or a list, after checking its type and the types of its parents."""
    value = manifest.body
    for depth, name in enumerate(path, 1):
        value = value.at(name)
        if value.is_unset or value.is_unknown:
            continue
        is_list = kind is list and depth == len(path)
        if value.text is not None or isinstance(value.data, list) != is_list:
            raise malformed(manifest, ".".join(path[:depth]), value, "a list" if is_list else "a mapping")
    return value


def metadata_options(manifest: Manifest, *path: str) -> Value:
    found = field(manifest, *path)
    for option, name in KUBERNETES_NAMES.items():
        value = found.at(name)
        if not (value.is_unset or value.is_unknown) and options.parse(option, value) is None:
            wanted = " or ".join(WORDS[option]) if option in WORDS else "a whole number from 1 to 64"
            raise malformed(manifest, ".".join((*path, name)), value, wanted)
    return found
