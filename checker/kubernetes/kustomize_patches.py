"""Selects the targets of a Kustomize patch, and applies it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from checker.graph import UNSET, Unknown, Value, wrap
from checker.graph.merge import is_map, merge_maps, opened, with_entries
from checker.graph.paths import put
from checker.inputs import limits
from checker.kubernetes.manifests import Manifest

PATCH_LISTS = ("patchesStrategicMerge", "patches", "patchesJson6902")

_MERGE_KEYS = dict.fromkeys(("containers", "initContainers", "env", "volumes"), "name") | {"volumeMounts": "mountPath"}
"""The lists of a pod that are merged by an entry's key. Any other list is replaced, as is each of a custom resource."""
_REQUIREMENT = r"(!?)([\w./-]+)(?:\s*(==?|!=)\s*([\w./-]*)|\s+(in|notin)\s*\(([^)]*)\))?"
_PATTERN_SECONDS = 0.1


def may_patch(kustomization: Manifest, target: Manifest) -> bool:
    """Whether a Kustomization that could not be built selects `target`, or names it in an inline patch."""
    homes = (kustomization.body, kustomization.body.at("spec"))
    for patch in (patch for home in homes for name in PATCH_LISTS for patch in home.at(name).elements):
        words = (patch.text or patch.at("patch").text or "").split()
        selector = patch.at("target")
        if selects(selector, target) if selector.is_given else target.kind in words and target.name in words:
            return True
    return False


def selects(selector: Value, target: Manifest) -> bool:
    """A selector matches any name that the object has had."""
    metadata = target.body.at("metadata")
    spaces = [body.at("metadata", "namespace").text for body in (target.body, *target.layers[:1])]
    return (
        fits(selector.at("kind"), [target.kind])
        and fits(selector.at("group"), [target.group])
        and fits(selector.at("version"), [target.version])
        and fits(selector.at("name"), target.all_names)
        and (None in spaces or fits(selector.at("namespace"), [space or "" for space in spaces]))
        and _has_labels(selector.at("labelSelector"), metadata.at("labels"))
        and _has_labels(selector.at("annotationSelector"), metadata.at("annotations"))
    )


def fits(wanted: Value, texts: Sequence[str]) -> bool:
    pattern = wanted.text
    if not pattern or pattern in texts:
        return True
    if re.fullmatch(r"[\w.-]+", pattern):
        return "." in pattern and any(re.fullmatch(pattern, text) for text in texts)
    import regex  # type: ignore[import-untyped]  # slow to import, and needed for its time limit

    try:
        return any(regex.fullmatch(pattern, text, timeout=_PATTERN_SECONDS) for text in texts)
    except (regex.error, TimeoutError):
        return False


def _has_labels(selector: Value, labels: Value) -> bool:
    for negation, key, sign, one, word, several in re.findall(_REQUIREMENT, selector.text or ""):
        own = labels.at(key).text
        wanted = [one] if sign else re.split(r"\s*,\s*", several.strip())
        holds = own in wanted if sign or word else own is not None
        if holds == bool(negation or sign == "!=" or word == "notin"):
            return False
    return True


def with_patch(manifest: Manifest, patch: Value) -> Manifest:
    """After a strategic merge patch, or a list of JSON patch operations."""
    body, layers = manifest.body, list(manifest.layers or [manifest.body])
    if isinstance(patch.data, Unknown):
        body = with_unknown_changes(body, patch.data)
    if isinstance(patch.data, list):
        for operation in patch.data:
            body, layer = _operate(body, operation)
            layers.append(layer)
    else:
        # A patch never changes the kind, name or namespace of its target.
        metadata = {name: v for name, v in patch.at("metadata").entries.items() if name not in ("name", "namespace")}
        fields = {name: v for name, v in patch.entries.items() if name not in ("apiVersion", "kind")}
        keys = {} if "." in manifest.group else _MERGE_KEYS
        body = _merge(body, Value(fields | {"metadata": Value(metadata)}), keys)
        layers.append(patch)
    return replace(manifest, body=body, layers=tuple(layers))


def unknown_changes(cause: Value) -> Value:
    """Kustomization fields that may change any object. `cause` is an unknown value with the reason."""
    return wrap({"patches": [{"patch": cause}]}, cause.span)


def with_unknown_changes(body: Value, cause: Unknown) -> Value:
    """Marks an object's spec and annotations as possibly incomplete."""
    for path in (("spec",), ("metadata", "annotations")):
        body = put(body, path, opened(body.at(*path), cause))
    return body


def _merge(base: Value, patch: Value, keys: Mapping[str, str], name: str = "") -> Value:
    if name in keys and base.elements and patch.elements:
        return replace(base, data=list(_merge_lists(base.elements, patch.elements, keys, keys[name])))
    if not (is_map(base) and is_map(patch)) or patch.at("$patch").text == "replace":
        return patch

    def merge_entry(key: str, entry: Value, change: Value) -> Value | None:
        return None if change.is_unset or is_deletion(change) else _merge(entry, change, keys, key)

    return merge_maps(base, patch, merge_entry)


def _merge_lists(base: list[Value], patch: list[Value], keys: Mapping[str, str], key: str) -> Iterator[Value]:
    changes = {element.at(key).known_text: element for element in patch if element.at(key).is_given}
    if any(element.at("$patch").text == "replace" and not element.at(key).is_given for element in patch):
        base = []
    for element in base:
        change = changes.pop(element.at(key).known_text, None)
        if change is None:
            yield element
        elif not is_deletion(change):
            yield _merge(element, change, keys)
    yield from (change for change in changes.values() if not is_deletion(change))


def is_deletion(patch: Value) -> bool:
    return patch.at("$patch").text == "delete"


def _operate(body: Value, operation: Value) -> tuple[Value, Value]:
    """The body after one JSON patch operation, and the operation as a partial object that a fix can edit."""
    path, verb, value = _pointer(operation.at("path")), operation.at("op").text, operation.at("value")
    if verb in ("copy", "move"):
        origin = _pointer(operation.at("from"))
        value = field_at(body, origin)
        body = with_field(body, origin, UNSET) if verb == "move" else body
    if verb not in ("add", "replace", "remove", "copy", "move") or not path:
        return body, Value({})
    changed = with_field(body, path, UNSET if verb == "remove" else value, inserts=verb not in ("replace", "remove"))
    return changed, with_field(Value({}), path, value)


def _pointer(path: Value) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in path.known_text.split("/")[1:]]


def field_at(body: Value, path: Sequence[str]) -> Value:
    return body.at(*_steps(body, path))


def with_field(body: Value, path: Sequence[str], value: Value, *, inserts: bool = False) -> Value:
    """Sets the field at a Kustomize path. An unset value removes it."""
    if not 0 < len(path) <= limits.NESTING:
        return body
    *above, last = _steps(body, path)
    for depth, step in enumerate(above):
        key, is_search, wanted = path[depth].partition("=")
        if is_search and isinstance(step, int) and body.at(*above[: depth + 1]).is_unset:
            body = put(body, (*above[: depth + 1], key), Value(wanted))
    holder = body.at(*above)
    if isinstance(last, int):
        elements = list(holder.elements)
        elements[last : last if inserts else last + 1] = [] if value.is_unset else [value]
        return put(body, tuple(above), replace(holder, data=elements))
    entries = {**holder.entries, last: value}
    if value.is_unset:
        del entries[last]
    return put(body, tuple(above), with_entries(holder, entries))


def _steps(value: Value, path: Sequence[str]) -> Iterator[str | int]:
    for written in path:
        step = _index(value.elements, written) if isinstance(value.data, list) or written == "-" else written
        yield step
        value = value.at(step)


def _index(elements: list[Value], step: str) -> int:
    """A step into a list is a position, `-` for its end, or `key=value`."""
    if step.isdecimal() and len(step) < 10:
        return min(int(step), len(elements))
    key, _, wanted = step.partition("=")
    return next((index for index, each in enumerate(elements) if each.at(key).text == wanted), len(elements))
