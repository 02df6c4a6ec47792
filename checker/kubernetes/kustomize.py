"""The objects that `kustomize build` gives for a folder, with the places where they are written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from checker.graph import UNSET, InputError, LimitError, Unchecked, Unknown, Value, unknown
from checker.graph.paths import put
from checker.graph.resource import without_credentials
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.files import absolute
from checker.inputs.yaml_text import documents
from checker.kubernetes import kustomize_fields, kustomize_names, pods, releases
from checker.kubernetes.interest import NODES_NAME, Interest
from checker.kubernetes.kustomize_build import Build
from checker.kubernetes.kustomize_patches import is_deletion, with_patch
from checker.kubernetes.kustomize_transformers import transformer_fields
from checker.kubernetes.manifest_files import file_gap
from checker.kubernetes.manifests import DEFINITIONS, Manifest
from checker.kubernetes.repository import Repository, kustomization_in

_READ_STEPS = 500
"""The cost of reading a kustomization again, where storing or testing one object costs 1."""


class Kustomizer:
    def __init__(self, repository: Repository, interest: Interest, read: Callable[[Path], list[Manifest]]) -> None:
        """`read` gives the objects of one file."""
        self.included: set[Path] = set()
        """The files and folders that some kustomization includes."""
        self.patch_files: set[Path] = set()
        self.unreadable: set[Path] = set()
        """The folders whose kustomization could not be read."""
        self.unchecked: list[Unchecked] = []
        self._repository = repository
        self._interest = interest
        self._read = read
        self._built: dict[Path, list[Manifest]] = {}
        self._stack: list[Path] = []
        self._entered: set[Path] = set()
        self._with_remote_bases: set[Path] = set()
        self._steps = 0

    def build(self, folder: Path) -> list[Manifest]:
        if folder not in self._built:
            self._built[folder] = self.edited(folder, UNSET)
        return self._built[folder]

    def edited(self, folder: Path, settings: Value) -> list[Manifest]:
        """The build after Argo CD or Flux has written its settings into the folder's kustomization."""
        build = Build()
        self._enter(build, folder, settings)
        kustomize_names.follow_accounts(build)
        return build.manifests

    def customised(self, found: Iterable[Manifest], body: Value, folder: Path) -> list[Manifest]:
        """Applies the fields of a kustomization to some objects. Its paths are relative to `folder`."""
        build = Build(found)
        self._apply(build, body, folder)
        kustomize_names.follow_accounts(build)
        return build.manifests

    def _apply(self, build: Build, body: Value, folder: Path) -> None:
        """Applies the fields in the same order as Kustomize."""
        kustomize_fields.generate(build, body, folder, self._repository)
        for chart in kustomize_fields.helm_charts(body, folder, self._repository):
            build.add(chart)
        for entry in body.at("components").elements:
            self._add_component(build, entry, folder)
        for patch in (*body.at("patchesStrategicMerge").elements, *body.at("patches").elements):
            self._patch(build, patch, folder)
        if body.at("namespace").is_given:
            kustomize_names.set_namespace(build, body.at("namespace"))
        if any(affixes := (body.at("namePrefix").known_text, body.at("nameSuffix").known_text)):
            kustomize_names.add_affixes(build, *affixes)
        kustomize_fields.add_metadata(build, body)
        if any("role-arn" in name for name in body.at("commonAnnotations").entries):
            _mark_charts_patched(build, UNSET, body.at("commonAnnotations"))
        for patch in body.at("patchesJson6902").elements:
            self._patch(build, patch, folder)
        for entry in body.at("replicas").elements:
            if not kustomize_fields.set_replicas(build, entry) and entry.at("count").integer == 0:
                _mark_charts_patched(build, Value({"name": entry.at("name")}), entry)
        if images := body.at("images").elements:
            kustomize_fields.set_images(build, images)
        for replacement in self._replacements(body, folder):
            kustomize_fields.copy_field(build, replacement)
            for target in replacement.at("targets").elements:
                _mark_charts_patched(build, target.at("select"), replacement)
            self._count(build, folder)
        for entry in body.at("transformers").elements:
            for fields in transformer_fields(entry, folder, self._repository):
                self._apply(build, fields, folder)
        self._count(build, folder)

    def _add_component(self, build: Build, entry: Value, folder: Path) -> None:
        if self._may_enter(path := absolute(folder / entry.known_text)):
            self.included.add(path)
            self._enter(build, path)
        elif kustomization_in(self._repository, path) is None:
            patch = unknown("a Kustomize component that is not in the checkout may patch it", entry.span)
            self._patch_with(build, UNSET, patch, folder)

    def _may_enter(self, folder: Path) -> bool:
        is_blocked = folder in self._stack or len(self._stack) > limits.MODULE_DEPTH
        return not is_blocked and kustomization_in(self._repository, folder) is not None

    def _enter(self, build: Build, folder: Path, settings: Value = UNSET) -> None:
        """Adds a kustomization to a build. A component is given the build of its parent."""
        path = kustomization_in(self._repository, folder)
        assert path is not None
        body = self._repository.document(path)
        if body.is_unknown:
            self._note_unreadable(path, body)
            return
        if folder in self._entered:
            build.steps += _READ_STEPS
        self._entered.add(folder)
        self._stack.append(folder)
        try:
            entries = (*body.at("resources").elements, *body.at("bases").elements)
            for manifest in dict.fromkeys(each for entry in entries for each in self._resource(entry, path)):
                build.add(manifest)
            self._apply(build, _with_settings(body, settings), folder)
        finally:
            self._stack.pop()

    def _count(self, build: Build, folder: Path) -> None:
        self._steps += build.steps
        build.steps = 0
        if self._steps > limits.KUSTOMIZE_STEPS:
            cause = f"the overlays patch and copy objects more often than the limit of {limits.KUSTOMIZE_STEPS:,} times"
            raise LimitError(display_path(folder), cause, hint="check fewer folders at once, or `exclude` some")

    def _note_unreadable(self, path: Path, body: Value) -> None:
        self.unreadable.add(path.parent)
        text = self._repository.text(path).known_text
        if self._interest.is_named_in(text) or re.search("patches|components|helmCharts", text):
            reason = f"its overlay cannot be built, because {body.unknown_reason}"
            self.unchecked.append(file_gap(path, reason, may_hold_nodes=True))

    def _resource(self, entry: Value, kustomization: Path) -> list[Manifest]:
        path = absolute(kustomization.parent / entry.known_text)
        if self._repository.has_file(path):
            self.included.add(path)
            return self._read(path)
        if self._may_enter(path):
            self.included.add(path)
            found = self.build(path)
            if path in self._with_remote_bases:
                self._with_remote_bases.update(self._stack)
            return found
        self._with_remote_bases.update(self._stack)
        # Each step of a URL or a path may be the name of a workload.
        steps = " ".join(f"/{step}" for step in re.split(r"[/?]|\.git|\.ya?ml", entry.known_text))
        is_definitions = DEFINITIONS.search(entry.known_text)
        has_nodes = bool(NODES_NAME.search(steps))
        content = "node classes" if has_nodes else self._interest.workload_in(steps)
        if content and path not in self._stack and not is_definitions:
            name = without_credentials(entry.known_text.partition("?")[0])
            reason = f"its resource {name} may install {content}, and is not in the checkout"
            self.unchecked.append(file_gap(kustomization, reason, may_hold_nodes=has_nodes))
        return []

    def _patch_documents(self, patch: Value, folder: Path) -> list[Value]:
        is_inline = "\n" in patch.known_text or patch.known_text.startswith("{")
        if (inline := patch if is_inline else patch.at("patch")).is_given:
            try:
                return documents(inline) if inline.text is not None or inline.is_unknown else [inline]
            except InputError as error:
                return [unknown(f"the patch at {inline.span} is {error.cause}", inline.span)]
        path = absolute(folder / (patch.text or patch.at("path").known_text))
        self.patch_files.add(path)
        return self._repository.documents(path)

    def _replacements(self, body: Value, folder: Path) -> Iterator[Value]:
        for entry in body.at("replacements").elements:
            if name := entry.at("path").text:
                for document in self._repository.documents(absolute(folder / name)):
                    yield from document.elements or [document]
            else:
                yield entry

    def _patch(self, build: Build, entry: Value, folder: Path) -> None:
        for document in self._patch_documents(entry, folder):
            self._patch_with(build, entry, document, folder)

    def _patch_with(self, build: Build, entry: Value, patch: Value, folder: Path) -> None:
        """`entry` lists the patch, and may give it a target and options."""
        selector, metadata = entry.at("target"), patch.at("metadata")
        has_target = selector.is_given
        if not has_target:
            selector = Value({"kind": patch.at("kind"), "name": metadata.at("name")})
            if not patch.is_unknown and not (patch.at("kind").is_given and metadata.at("name").is_given):
                return
        chosen = build.selected(selector)
        if not has_target and (space := metadata.at("namespace").text):
            chosen = [pair for pair in chosen if pair[1].body.at("metadata", "namespace").text == space] or chosen
        for slot, manifest in chosen:
            if is_deletion(patch):
                del build.objects[slot]
                continue
            manifest = replace(with_patch(manifest, patch), root=display_path(folder))
            if entry.at("options", "allowNameChange").boolean and metadata.at("name").is_given:
                manifest = manifest.with_body(put(manifest.body, ("metadata", "name"), metadata.at("name")))
            build.store(slot, manifest)
        has_unknown_objects = build.charts or not self._with_remote_bases.isdisjoint((folder, *self._stack))
        if has_unknown_objects and not (chosen and selector.at("name").text):
            _patch_unknown_objects(build, selector, patch, folder)
        self._count(build, folder)


def _with_settings(body: Value, settings: Value) -> Value:
    """Lists are joined and maps are merged. A prefix, a namespace or an image's entry replaces the existing one."""
    fields = dict(body.entries)
    for name, setting in settings.entries.items():
        own = body.at(name)
        if name == "images":
            by_name = {entry.at("name").text: entry for entry in own.elements}
            for entry in setting.elements:
                old = by_name.get(entry.at("name").text, UNSET)
                kept = {key: old.at(key) for key, value in entry.entries.items() if value.text == "*"}
                by_name[entry.at("name").text] = Value({**entry.entries, **kept}, entry.span)
            setting = Value(list(by_name.values()))
        elif setting.elements:
            setting = Value([*own.elements, *setting.elements])
        elif setting.entries:
            setting = Value({**own.entries, **setting.entries}, setting.span)
        fields[name] = setting
    return Value(fields, body.span)


def _patch_unknown_objects(build: Build, selector: Value, patch: Value, folder: Path) -> None:
    """A patch may be for an object that a chart renders, or that a remote base holds."""
    kind, name = selector.at("kind").text, selector.at("name").text or ""
    if kind != "ServiceAccount" or not re.fullmatch(r"[\w.-]+", name) or is_deletion(patch):
        _mark_charts_patched(build, selector, patch)
        return
    # Assume that the patched service account exists. Only what the patch gives it matters.
    metadata = Value({"name": selector.at("name"), "namespace": patch.at("metadata", "namespace")})
    body = Value({"apiVersion": Value("v1"), "kind": selector.at("kind"), "metadata": metadata}, patch.span)
    account = Manifest(body=body, root=display_path(folder), directory=folder, is_presumed=bool(build.charts))
    if release := next((chart.release for chart in _likely_charts(build, name).values()), None):
        # The patch may call it by the name that it had before a base added a prefix or a suffix.
        prefix, _, suffix = release.account_name(Value("*"), is_own=True).known_text.partition("*")
        if not (name.startswith(prefix) and name.endswith(suffix)):
            account = kustomize_names.renamed(account, f"{prefix}{name}{suffix}")
    build.add(with_patch(account, patch))


def _likely_charts(build: Build, name: str) -> dict[int, Manifest]:
    """The charts whose names appear in an object's name, or else all of them."""
    build.steps += len(build.charts)
    charts = build.charts.items()
    named = {slot: c for slot, c in charts if c.release and (c.name in name or c.release.chart_name in name)}
    return named or dict(charts)


def _mark_charts_patched(build: Build, selector: Value, patch: Value) -> None:
    if selector.at("kind").text not in (None, "ServiceAccount", *pods.TEMPLATE_PATHS):
        return
    cause = Unknown(patch.unknown_reason or f"{patch.span} may patch what its chart renders")
    for slot, chart in _likely_charts(build, selector.at("name").text or "").items():
        if chart.release and slot not in build.patched_charts:
            build.patched_charts.add(slot)
            build.charts[slot] = replace(chart, release=releases.patched(chart.release, cause))
