"""The folders of manifests that an Argo CD Application or a Flux Kustomization applies."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from checker.graph import UNSET, Value
from checker.kubernetes import argo, flux
from checker.kubernetes.charts import is_chart
from checker.kubernetes.kustomize_images import image_entry
from checker.kubernetes.kustomize_patches import PATCH_LISTS, unknown_changes
from checker.kubernetes.manifest_files import DATA_SUFFIXES
from checker.kubernetes.manifests import Manifest, is_for_own_cluster
from checker.kubernetes.repository import Repository, kustomization_in
from checker.kubernetes.values import first_given

_KUSTOMIZE_FIELDS = (
    *PATCH_LISTS,
    "components",
    "namespace",
    "namePrefix",
    "nameSuffix",
    "commonAnnotations",
    "commonLabels",
    "replicas",
    "images",
)


class AppliedFolder(Struct, frozen=True, kw_only=True):
    path: Path
    settings: Value
    """What the applier changes, as the fields of a kustomization."""
    namespace: Value = UNSET
    """The namespace for objects that set none."""
    cluster: str = ""
    """The name or the address of its destination, as written."""
    recurses: bool = True
    include: str = ""
    exclude: str = ""
    is_remote: bool = False
    """It is applied to a different cluster from the one that runs the applier."""

    def files(self, repository: Repository, excludes: Callable[[Path], bool]) -> Iterator[Path]:
        """If the folder has a kustomization, only that is applied."""

        def enters(inner: Path) -> bool:
            is_left_out = inner.name.startswith(".") or excludes(inner) or is_chart(repository, inner)
            return self.recurses and not is_left_out and kustomization_in(repository, inner.parent) is None

        if excludes(self.path):
            return
        for folder, names in repository.files.walk(self.path, enters):
            if own := kustomization_in(repository, folder):
                yield own
                continue
            for path in (folder / name for name in names if name.endswith(DATA_SUFFIXES) and not name.startswith(".")):
                if self._selects(path) and repository.has_file(path) and not excludes(path):
                    yield path

    def _selects(self, path: Path) -> bool:
        name = path.relative_to(self.path).as_posix()
        return _matches(name, self.include or "*") and not _matches(name, self.exclude)


def applied_folders(manifest: Manifest, find: flux.ObjectFinder, repository: Repository) -> Iterator[AppliedFolder]:
    spec, near = manifest.body.at("spec"), manifest.directory
    if manifest.group == flux.KUSTOMIZE_GROUP and not spec.at("path").is_unknown:
        place = flux.location_in(spec.at("sourceRef"), spec.at("path").known_text, find, repository, near)
        if place and repository.has_folder(place.path):
            renamed = {
                "namespace": spec.at("targetNamespace"),
                "commonAnnotations": spec.at("commonMetadata", "annotations"),
            }
            yield AppliedFolder(path=place.path, settings=_settings(Value({**spec.entries, **renamed})))
    elif manifest.group == argo.GROUP:
        application = spec.at("template") if manifest.kind == "ApplicationSet" else manifest.body
        destination = application.at("spec", "destination")
        for source in argo.sources_of(application):
            place, directory = argo.location_of(source, repository, near), source.at("directory")
            if place and repository.has_folder(place.path) and not is_chart(repository, place.path):
                fields = argo.effective_source(source, application, place.path, repository).at("kustomize")
                if images := fields.at("images").elements:
                    fields = Value({**fields.entries, "images": Value(list(map(image_entry, images)))})
                yield AppliedFolder(
                    path=place.path,
                    settings=_settings(fields),
                    namespace=destination.at("namespace"),
                    cluster=first_given(destination.at("name"), destination.at("server")).known_text,
                    recurses=bool(directory.at("recurse").boolean),
                    include=directory.at("include").text or "",
                    exclude=directory.at("exclude").text or "",
                    is_remote=not is_for_own_cluster(application),
                )


def _settings(fields: Value) -> Value:
    if fields.is_unknown and not fields.entries:
        return unknown_changes(fields)
    return Value({name: fields.at(name) for name in _KUSTOMIZE_FIELDS if fields.at(name).is_given})


def _matches(name: str, patterns: str) -> bool:
    """Argo CD takes one pattern, or several as `{a,b}`."""
    return any(fnmatchcase(name, pattern.strip()) for pattern in patterns.strip("{}").split(","))
