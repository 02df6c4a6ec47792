"""Karpenter's objects as Kustomize overlays leave them. A patch file is no node class of its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from checker.graph import InputError, Value
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.files import Files, absolute
from checker.inputs.yaml_text import documents, file_text
from checker.kubernetes.kustomize import PATCH_LISTS, selects
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.values import merged

_FILE_NAMES = ("kustomization.yaml", "kustomization.yml")


def with_overlays(manifests: Sequence[Manifest], paths: Iterable[Path], files: Files) -> list[Manifest]:
    """`paths` are the files in sight. An object that overlays take in is replaced by what each makes of it."""
    own: dict[Path, list[Manifest]] = {}
    for manifest in manifests:
        if manifest.group.startswith("karpenter.") and manifest.body.span:
            own.setdefault(manifest.body.span.file.path, []).append(manifest)
    builder = _Builder(files, own, {path.parent: path for path in paths if own and path.name in _FILE_NAMES})
    built = {folder: builder.build(folder, 0) for folder in builder.kustomizations}
    results = (manifest for folder, found in built.items() if folder not in builder.taken for manifest in found)
    taken = {manifest for path in builder.taken for manifest in own.get(path, ())}
    return [*(manifest for manifest in manifests if manifest not in taken), *dict.fromkeys(results)]


class _Builder:
    def __init__(self, files: Files, own: dict[Path, list[Manifest]], kustomizations: dict[Path, Path]) -> None:
        self.kustomizations = kustomizations
        self.taken: set[Path] = set()
        """The files and folders that some kustomization includes or patches with."""
        self._files = files
        self._own = own
        self._built: dict[Path, list[Manifest]] = {}

    def build(self, folder: Path, depth: int) -> list[Manifest]:
        if folder not in self._built and depth <= limits.MODULE_DEPTH:
            self._built[folder] = found = []  # ends a cycle
            body = next(iter(self._read(self.kustomizations[folder])), Value({}))
            for entry in (*body.at("resources").elements, *body.at("bases").elements):
                path = absolute(folder / entry.known_text)
                if path in self._own or (path in self.kustomizations and self._built.get(path) != []):
                    self.taken.add(path)
                    found += self._own.get(path) or self.build(path, depth + 1)
            for patch in (patch for name in PATCH_LISTS for patch in body.at(name).elements) if found else ():
                for document in self._documents(folder, patch):
                    found[:] = (_patched(manifest, patch.at("target"), document, folder) for manifest in found)
            found[:] = dict.fromkeys(found)
        return self._built.get(folder, [])

    def _documents(self, folder: Path, patch: Value) -> list[Value]:
        inline = patch if "\n" in patch.known_text else patch.at("patch")
        if inline.text:
            return _parsed(inline)
        path = absolute(folder / (patch.text or patch.at("path").known_text))
        self.taken.add(path)
        return self._read(path)

    def _read(self, path: Path) -> list[Value]:
        return _parsed(file_text(self._files.source(path))) if self._files.contains(path) and path.is_file() else []


def _parsed(text: Value) -> list[Value]:
    try:
        return documents(text)
    except InputError:
        return []


def _patched(manifest: Manifest, target: Value, document: Value, folder: Path) -> Manifest:
    named = document.at("kind").text, document.at("metadata", "name").text
    if not (selects(target, manifest) if target.is_given else named == (manifest.kind, manifest.name)):
        return manifest
    specs = list(_operations(document)) if document.elements else [document.at("spec")]
    body = merged([manifest.body, *(Value({"spec": spec}, manifest.body.span) for spec in specs if spec.is_given)])
    layers = (*(manifest.layers or [manifest.body]), document)
    return replace(manifest, body=body, layers=layers, root=display_path(folder), directory=folder)


def _operations(patch: Value) -> Iterator[Value]:
    """What each step of a JSON patch makes of `spec`. Steps into a list are passed over."""
    for operation in patch.elements:
        steps, value = operation.at("path").known_text.split("/")[1:], operation.at("value")
        is_plain = steps[:1] == ["spec"] and not any(step == "-" or step.isdecimal() for step in steps)
        if is_plain and operation.at("op").text in ("add", "replace", "remove") and len(steps) <= limits.NESTING:
            for step in reversed(steps[1:]):
                value = Value({step: value}, operation.span)
            yield value
