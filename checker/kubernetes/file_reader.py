"""Reads each manifest file once, and records its problems."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from msgspec.structs import replace

from checker.graph import InputError, SourceFile, Unchecked
from checker.kubernetes.charts import is_chart
from checker.kubernetes.helmfile import helmfile_releases, is_helmfile
from checker.kubernetes.interest import Interest
from checker.kubernetes.manifest_files import (
    DATA_SUFFIXES,
    FileObjects,
    file_gap,
    read_found,
    read_named,
    report_unreadable,
)
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.repository import Repository


class FileReader:
    def __init__(self, repository: Repository, interest: Interest, excludes: Callable[[Path], bool]) -> None:
        self.named: Collection[Path] = ()
        """The files that the user named, which must be valid."""
        self._repository = repository
        self._interest = interest
        self._excludes = excludes
        self._read: dict[Path, FileObjects] = {}
        self._applied: list[Manifest] = []

    def skip_templates_of(self, applied: Iterable[Manifest]) -> None:
        """Terraform has already rendered these templates, so their files are not judged again."""
        self._applied = [manifest for manifest in applied if manifest.release is None]
        spans = (manifest.body.at("kind").span for manifest in self._applied)
        self._read |= {span.file.path: FileObjects() for span in spans if span}

    def objects(self, path: Path) -> list[Manifest]:
        if path not in self._read:
            try:
                found = self._read_file(path)
                # Copied, because parsed objects are shared between runs and each run records its own appliers on them.
                self._read[path] = replace(found, manifests=[replace(each) for each in found.manifests])
            except InputError as error:
                self._read[path] = FileObjects(problems=[error])
        return self._read[path].manifests

    def faults(self, used: Collection[Path]) -> tuple[list[Unchecked], dict[Path, InputError]]:
        """The gaps and errors of the files read so far. A file that is `used` as a patch or as values has no gaps."""
        unchecked = [gap for path, found in self._read.items() if path not in used for gap in found.unchecked]
        return unchecked, {path: found.problems[0] for path, found in self._read.items() if found.problems}

    def _read_file(self, path: Path) -> FileObjects:
        files = self._repository.files
        if path in self.named:
            source = files.source(path)
            if is_helmfile(source):
                return FileObjects(helmfile_releases(source, self._repository))
            return FileObjects(read_named(source, self._interest))
        if self._excludes(path) or not files.is_file(path):
            return FileObjects()
        try:
            source = files.source(path)
        except InputError as error:
            return report_unreadable(files, path, error, self._interest)
        if "{{" in source.text and self._is_chart_template(path):
            return FileObjects()  # its chart is rendered, or listed as unchecked
        if is_helmfile(source):
            return self._read_helmfile(source)
        if not path.name.endswith(DATA_SUFFIXES) and self._is_applied(source.text):
            return FileObjects()
        found = read_found(source, self._interest)
        if not (found.manifests or found.unchecked or found.problems) and self._has_loose_node_values(source):
            reason = "its values describe a node class, and no checked release uses them; check what its chart renders"
            found.unchecked.append(file_gap(path, reason, may_hold_nodes=True))
        return found

    def _has_loose_node_values(self, source: SourceFile) -> bool:
        if source.is_json or "\nkind:" in source.text or not self._interest.nodes.have_value_key_in(source.text):
            return False
        return not any(is_chart(self._repository, folder) for folder in source.path.parents)

    def _read_helmfile(self, source: SourceFile) -> FileObjects:
        try:
            return FileObjects(helmfile_releases(source, self._repository))
        except InputError as error:
            if not (workload := self._interest.workload_in(source.text)):
                return FileObjects()
            reason = f"it names {workload}, but {error.cause}; check the output of `helmfile template`"
            return FileObjects(unchecked=[file_gap(source.path, reason, may_hold_nodes=True)])

    def _is_chart_template(self, path: Path) -> bool:
        return any(folder.name == "templates" and is_chart(self._repository, folder.parent) for folder in path.parents)

    def _is_applied(self, text: str) -> bool:
        """A plan does not say which file a manifest was rendered from, so match by the object's kind and name."""
        kind, name = self._interest.nodes.kind_in(text), re.search(r"^  name: *[\"']?([\w.-]*)", text, re.MULTILINE)
        namesakes = (each for each in self._applied if each.kind == kind and each.body.at("kind").span is None)
        return name is not None and any(each.name.startswith(name[1]) for each in namesakes)
