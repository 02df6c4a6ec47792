"""Follows overlays, Applications and charts from the checked files to the objects that would be applied."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.common.caching import grouped
from checker.graph import UNSET, InputError, Span, Unchecked, Value, unknown
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.files import with_parents
from checker.kubernetes import argo, flux, kustomize
from checker.kubernetes.application_sets import generated
from checker.kubernetes.applied_folders import AppliedFolder, applied_folders
from checker.kubernetes.chart_objects import Renderer, objects_of
from checker.kubernetes.charts import CHART_FILE, LocalChart, is_chart
from checker.kubernetes.file_reader import FileReader
from checker.kubernetes.installs import declared_releases
from checker.kubernetes.interest import Interest
from checker.kubernetes.kustomize_names import in_namespace
from checker.kubernetes.manifest_files import DATA_SUFFIXES
from checker.kubernetes.manifests import INSTALLER_KINDS, UNINSTALLED_CHART, Manifest, Overlay, release_manifest
from checker.kubernetes.pods import TEMPLATE_PATHS
from checker.kubernetes.releases import Release
from checker.kubernetes.repository import KUSTOMIZATION_NAMES, Repository, kustomization_in
from checker.kubernetes.unlisted import mark_unlisted
from checker.kubernetes.values import may_share

_FOLLOWED_KINDS = frozenset({*INSTALLER_KINDS, "Kustomization"})


class DeployedObjects(Struct, frozen=True):
    manifests: list[Manifest]
    """The objects that files and releases add to those that Terraform applies."""
    unchecked: list[Unchecked]
    problems: dict[Path, InputError]
    """By the file or folder that has the fault."""


class GitOpsReader:
    """Following an object can find more objects, so this repeats until nothing is new."""

    def __init__(
        self, repository: Repository, interest: Interest, excludes: Callable[[Path], bool], render: Renderer | None
    ) -> None:
        self._repository = repository
        self._interest = interest
        self._excludes = excludes
        self._render = render
        self._reader = FileReader(repository, interest, excludes)
        self._kustomizer = kustomize.Kustomizer(repository, interest, self._reader.objects)
        self._files: dict[Path, None] = {}
        self._overlays: dict[Path, tuple[Overlay, list[Manifest]]] = {}
        self._charts: dict[Path, Manifest] = {}
        self._installed: set[Path] = set()
        self._value_files: set[Path] = set()
        self._customised: set[Path] = set()
        """Files and folders that an Application or a Flux Kustomization patches. Only the patched objects count."""
        self._applied_remotely: set[tuple[Path, Span | None, str]] = set()
        """Each folder outside the checked paths, with the Application that applies it to another cluster."""
        self._shared_overlays: dict[object, Overlay] = {}
        self._expansions: dict[Manifest, _Expansion] = {}
        self._problems: dict[Path, InputError] = {}

    def read(self, paths: Mapping[Path, bool], applied: Sequence[Manifest]) -> DeployedObjects:
        """`paths` says of each file whether the user named it. `applied` is what Terraform applies and installs."""
        self._reader.skip_templates_of(applied)
        self._reader.named = {path for path, is_named in paths.items() if is_named}
        self._add_paths(paths)
        # A chart is judged by itself only after everything that could install it has been followed.
        for with_charts in (False, True):
            for _ in range(limits.MODULE_DEPTH):
                present = self._present(applied, with_charts)
                new = [each for each in present if each not in self._expansions and _is_followed(each)]
                if not new:
                    break
                find = _Finder(present)
                self._expansions |= {each: self._follow(each, partial(find, each)) for each in new}
        return self._result(self._present(applied, True), set(applied))

    def _add_paths(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.name in KUSTOMIZATION_NAMES:
                self._add_overlay(path.parent)
            elif path.name == CHART_FILE:
                if path.parent not in self._charts and is_chart(self._repository, path.parent):
                    self._charts[path.parent] = _uninstalled(LocalChart(self._repository, path.parent))
            else:
                self._files[path] = None

    def _add_overlay(self, folder: Path) -> None:
        if folder not in self._overlays and kustomization_in(self._repository, folder):
            overlay = Overlay(folder)
            try:
                self._overlays[folder] = overlay, _in_overlay(self._kustomizer.build(folder), overlay)
            except InputError as error:
                # Once a limit is exceeded every later overlay fails too, so report only the first.
                self._problems = self._problems or {folder: error}

    def _present(self, applied: Sequence[Manifest], with_charts: bool) -> list[Manifest]:
        """Every object found so far, except those that another object includes."""
        included = self._kustomizer.included | self._kustomizer.patch_files | self._customised
        found = list(applied)
        found += (each for path in self._files if path not in included for each in self._reader.objects(path))
        for folder, (overlay, manifests) in self._overlays.items():
            if overlay.appliers or folder not in included:
                found += manifests
        if with_charts:
            found += (chart for folder, chart in self._charts.items() if not self._is_installed(folder))
        for manifest in found:  # the list grows during the loop
            if expansion := self._expansions.get(manifest):
                found += expansion.manifests
        return found

    def _is_installed(self, folder: Path) -> bool:
        is_subchart = folder.parent.name == "charts" and folder.parent.parent in self._charts
        return is_subchart or folder in self._installed

    def _follow(self, manifest: Manifest, find: flux.ObjectFinder) -> _Expansion:
        expansion = _Expansion()
        try:
            if _is_unexpanded_set(manifest):
                made = generated(manifest, self._repository)
                return _Expansion([replace(each, installer=manifest) for each in made], replaces=True)
            for release in declared_releases(manifest, find, self._repository):
                self._install(manifest, release, expansion)
            for folder in applied_folders(manifest, find, self._repository):
                expansion.manifests += self._apply(manifest, folder)
                expansion.replaces = (
                    manifest.kind == "Kustomization"
                )  # its patches are now applied, so they leave no doubt
        except InputError as error:
            # An error in a Terraform resource is raised again when its root is judged, if the release matters.
            if manifest.resource is None:
                self._problems[error.span.file.path if error.span else manifest.directory] = error
        return expansion

    def _install(self, installer: Manifest, release: Release, expansion: _Expansion) -> None:
        if release.folder and is_chart(self._repository, release.folder):
            if _installs_itself(installer, release.folder):
                return
            if installer.kind != UNINSTALLED_CHART:
                self._installed.add(release.folder)
            chart = LocalChart(self._repository, release.folder)
            self._installed.update(filter(None, map(chart.folder_of, chart.dependencies)))
            self._add_paths(path for path in chart.templates if path.name.endswith(DATA_SUFFIXES))
        made = objects_of(installer, release, self._repository, self._interest, self._render)
        expansion.manifests += made.manifests
        expansion.unchecked += made.unchecked
        expansion.rendered += made.rendered
        self._value_files |= made.value_files

    def _apply(self, applier: Manifest, folder: AppliedFolder) -> list[Manifest]:
        """Adds a folder to those read. Returns the applier's own copies of the objects that it changes or moves."""
        paths = list(folder.files(self._repository, self._excludes))
        parts = [path.parent if path.name in KUSTOMIZATION_NAMES else path for path in paths]
        if folder.is_remote and not any(part in self._files or part in self._overlays for part in parts):
            # Only its Application says which cluster it is for, so it must not be judged by itself.
            if (key := (folder.path, applier.span, applier.name)) in self._applied_remotely:
                return []
            self._applied_remotely.add(key)
            return [replace(each, installer=applier) for each in self._customise(parts, folder)]
        self._add_paths(paths)
        objects = list(self._objects_at(parts))
        moves_pods = folder.namespace.is_given and any(
            _lacks_namespace(each) for each in objects if _affects_identity(each)
        )
        if (folder.settings.is_given or moves_pods) and not any(each.span == applier.span for each in objects):
            self._customised.update(parts)
            return _in_overlay(self._customise(parts, folder), self._overlay_for(applier, folder, objects))
        for part in parts:
            if part in self._overlays:
                self._overlays[part][0].appliers.append(applier)
            elif part in self._files:
                for each in self._reader.objects(part):
                    each.appliers += (applier,)
        return []

    def _overlay_for(self, applier: Manifest, folder: AppliedFolder, objects: list[Manifest]) -> Overlay:
        """Applications that deploy one folder to several namespaces of a cluster all run, so they share an overlay."""
        if folder.settings.is_given or not all(map(_lacks_namespace, filter(_affects_identity, objects))):
            return Overlay(folder.path, [applier])
        key = folder.path, folder.cluster, applier.directory, applier.overlay
        overlay = self._shared_overlays.setdefault(key, Overlay(folder.path))
        overlay.appliers.append(applier)
        return overlay

    def _customise(self, parts: list[Path], folder: AppliedFolder) -> list[Manifest]:
        if parts == [folder.path] and folder.settings.is_given:
            found = self._kustomizer.edited(folder.path, folder.settings)
        else:
            found = self._kustomizer.customised(self._objects_at(parts), folder.settings, folder.path)
        if not folder.namespace.is_given:
            return found
        return [in_namespace(each, folder.namespace) if _lacks_namespace(each) else each for each in found]

    def _objects_at(self, parts: list[Path]) -> Iterator[Manifest]:
        for part in parts:
            yield from self._kustomizer.build(part) if self._repository.has_folder(part) else self._reader.objects(part)

    def _result(self, present: list[Manifest], applied: set[Manifest]) -> DeployedObjects:
        expansions = {each: self._expansions[each] for each in present if each in self._expansions}
        rendered = {path for expansion in expansions.values() for path in expansion.rendered}
        installed = {
            each.span for each in present if each.installer and not each.chart and each.kind not in _FOLLOWED_KINDS
        }

        def is_replaced(manifest: Manifest) -> bool:
            """A chart's plain templates, and the objects in its values, were also read as files."""
            if manifest in expansions and expansions[manifest].replaces:
                return True
            if manifest.installer or manifest.release:
                return False
            return manifest.span in installed or (bool(rendered) and not rendered.isdisjoint(_paths_to(manifest.span)))

        unchecked, problems = self._reader.faults(self._kustomizer.patch_files | self._value_files)
        unchecked += self._kustomizer.unchecked
        unchecked += (gap for expansion in expansions.values() for gap in expansion.unchecked)
        built = {
            folder: found for folder, (_, found) in self._overlays.items() if folder not in self._kustomizer.unreadable
        }
        kept = mark_unlisted(present, built, {*self._reader.named, *self._charts})
        manifests = [each for each in kept if each not in applied and not is_replaced(each)]
        return DeployedObjects(manifests, list(dict.fromkeys(unchecked)), problems | self._problems)


class _Expansion(Struct):
    """What one installer or applier produces."""

    manifests: list[Manifest] = []
    unchecked: list[Unchecked] = []
    rendered: list[Path] = []
    replaces: bool = False
    """Whether its objects replace it."""


class _Finder:
    """Finds what a Flux object refers to: in its own overlay or folder, or else the only one of that name."""

    def __init__(self, manifests: Iterable[Manifest]) -> None:
        self._named = grouped(((manifest.kind, manifest.name), manifest) for manifest in manifests)

    def __call__(self, asker: Manifest, kind: str, name: str, namespace: Value = UNSET) -> Value:
        namesakes = self._named.get((kind, name), [])
        found = [each for each in namesakes if may_share(each.body.at("metadata", "namespace"), namespace)]
        for folder in with_parents(asker.directory):
            if near := [each for each in found if each.directory.is_relative_to(folder)]:
                return near[0].body if len({each.span for each in near}) == 1 else UNSET
        return UNSET


def _is_followed(manifest: Manifest) -> bool:
    return manifest.release is not None or manifest.kind in _FOLLOWED_KINDS


def _lacks_namespace(manifest: Manifest) -> bool:
    """Never true of a `helmCharts` entry: most charts write `default` into their objects, but some write nothing."""
    return manifest.release is None and not manifest.body.at("metadata", "namespace").is_given


def _affects_identity(manifest: Manifest) -> bool:
    return manifest.kind in (*TEMPLATE_PATHS, "ServiceAccount", "HelmRelease")


def _is_unexpanded_set(manifest: Manifest) -> bool:
    is_set = (manifest.group, manifest.kind) == (argo.GROUP, "ApplicationSet")
    return is_set and not (manifest.installer and manifest.installer.kind == "ApplicationSet" and not manifest.chart)


def _installs_itself(installer: Manifest, folder: Path) -> bool:
    """An app of apps often renders the Application that installs it."""
    above: Manifest | None = installer
    while above:
        if above.chart and folder in _paths_to(above.span):
            return True
        above = above.installer
    return False


def _paths_to(span: Span | None) -> Sequence[Path]:
    return (span.file.path, *span.file.path.parents) if span else ()


def _in_overlay(manifests: Iterable[Manifest], overlay: Overlay) -> list[Manifest]:
    return [replace(each, overlay=overlay, directory=overlay.directory) for each in manifests]


def _uninstalled(chart: LocalChart) -> Manifest:
    name = unknown("the name of the chart's release is not known")
    release = Release(chart=f"{display_path(chart.folder.parent)}/{chart.name}", name=name, folder=chart.folder)
    title = replace(chart.description.at("name"), data=chart.name)
    return release_manifest(UNINSTALLED_CHART, release, title, title, chart.folder)
