"""From the paths that the user names to plans, roots and manifest files."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from checker.account.observations import Observations
from checker.config import Config
from checker.engine.loading import NAME_PLAN_FOLDER, UNIT_PLAN
from checker.engine.loading.log import InputLog
from checker.engine.loading.observed import observed_content
from checker.engine.request import Request
from checker.graph import InputError, LimitError
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.disk import DISK, read_bytes, too_large
from checker.inputs.file_kinds import MAKE_PLAN, sniff
from checker.inputs.files import Files, absolute, decode, repository_of
from checker.inputs.scanner import (
    COMPONENT_SUFFIXES,
    DEPLOYMENT_SUFFIX,
    STACK_FILE,
    TERRAFORM_SUFFIXES,
    TERRAGRUNT_FILE,
    VARIABLE_FILE_SUFFIXES,
    Scan,
    component_files,
    scan,
    terraform_files,
)
from checker.terraform.plan.document import read_document
from checker.terraform.plan.graph import PlanGraph
from checker.topology.targets import Target

if TYPE_CHECKING:
    from checker.engine.loading.broken_files import BrokenFolders
    from checker.engine.loading.roots import RootFinder
    from checker.terraform.roots import Root
    from checker.terraform.source.finder import Modules

STANDARD_INPUT = "<stdin>"
_PLAN = re.compile(rb'\s*\{\s*"format_version"')
_STACK_SUFFIXES = (*COMPONENT_SUFFIXES, DEPLOYMENT_SUFFIX)


class Inputs(Struct, kw_only=True):
    files: Files
    finder: Callable[[], RootFinder]
    """The code that reads Terraform source is imported at the first call, which a plan alone never makes."""
    targets: list[Target] = []
    manifest_files: dict[Path, bool] = {}
    """Each file, with whether the user named it."""
    observations: Observations = field(default_factory=Observations)
    log: InputLog

    @property
    def modules(self) -> Modules:
        return self.finder().modules

    @property
    def broken(self) -> BrokenFolders:
        return self.finder().broken

    def as_requested(self, paths: Collection[Path]) -> set[Path]:
        """The paths by which a root that reads these files may have asked for them."""
        found = self.files.with_links(paths)
        # A module is read once for all roots, so most of them have only asked for its folder.
        return found | {path.parent for path in found if path.name.endswith(TERRAFORM_SUFFIXES)}

    def with_edits(self, texts: Mapping[Path, str]) -> Inputs:
        files = self.files.with_edits(texts)
        finder = self.finder().over(files)
        return replace(self, files=files, finder=lambda: finder)


def gather(request: Request, config: Config, types: Collection[str]) -> Inputs:
    """`types` are the resource types that can affect a verdict."""
    return _InputReader(request, config, types).read()


class _InputReader:
    def __init__(self, request: Request, config: Config, types: Collection[str]) -> None:
        self._request = request
        self._paths = [os.fspath(path) for path in request.paths] or ["."]
        named = [absolute(path) for path in (*self._paths, request.source) if path and path != "-"]
        folders = [path if DISK.is_folder(path) else path.parent for path in named] or [absolute(".")]
        self._files = _files([repository_of(folder) or folder for folder in folders], request.base)
        self._log = InputLog()
        self._config = config
        self._types = types
        self._inputs = Inputs(files=self._files, finder=cache(self._new_finder), log=self._log)
        self._named_folders: set[Path] = set()
        self._plan_folders: list[Path] = []
        self._found = Scan()
        self._single_files: dict[Path, str] = {}
        """Terraform files with other names, each with its name in reports."""
        self._plans: list[PlanGraph] = []
        self._observed = observed_content(request, config)

    def _new_finder(self) -> RootFinder:
        from checker.engine.loading.roots import RootFinder

        return RootFinder(self._request, self._config, self._files, self._types, self._log, self._named_folders)

    def read(self) -> Inputs:
        for path in dict.fromkeys(self._paths):
            with self._log.collecting():
                self._take(path)
        if self._may_have_source():
            self._join_source()
        else:
            self._inputs.targets = [Target(None, plan) for plan in self._plans]
        self._log.problems += self._found.errors
        if self._observed:
            from checker.account.reader import read_observations  # most runs have none

            # A damaged file ends the run, since verdicts and patches would differ without it.
            self._inputs.observations = Observations([read_observations(*each) for each in self._observed.items()])
        for observed in self._observed:
            self._inputs.manifest_files.pop(observed, None)
        return self._inputs

    def _may_have_source(self) -> bool:
        """A plan's source is also looked for beside it and in the working directory."""
        if self._named_folders or self._single_files or self._request.source is not None:
            return True
        folders = {folder for plan in self._plans for folder in (plan.directory, absolute("."))}
        try:
            names = [name for folder in folders for name in self._files.names(folder)]
        except InputError:
            return True
        is_of_unit = any(Path(plan.name).name == UNIT_PLAN for plan in self._plans)
        return is_of_unit or TERRAGRUNT_FILE in names or bool(terraform_files(names))

    def _join_source(self) -> None:
        from checker.engine.loading.plans import joined_targets

        finder = self._inputs.finder()
        single = (replace(finder.root(path.parent), name=name, file=path) for path, name in self._single_files.items())
        roots = sorted([*finder.roots_in(self._found), *single], key=lambda root: root.directory)
        with self._log.collecting():
            finder.note_hidden(self._found.hidden, roots)
            source = absolute(self._request.source) if self._request.source is not None else None
            offered = self._roots_under_source(source) if source else []
            self._inputs.targets = joined_targets(self._plans, roots, finder, source, offered, self._plan_folders)
            finder.check_variables([target.root for target in self._inputs.targets if target.root])

    def _take(self, written: str) -> None:
        path = absolute(STANDARD_INPUT if written == "-" else written)
        if written == "-":
            self._take_content(path, STANDARD_INPUT, _standard_input())
        elif self._files.is_folder(path):
            self._take_folder(path)
        elif path.name.endswith(VARIABLE_FILE_SUFFIXES):
            hint = f"name the root's folder, and pass this with --var-file {written}"
            raise InputError(display_path(path), "this is a variable file", hint=hint)
        else:
            data = read_bytes(path, limits.PLAN_BYTES, pipes=True)
            is_source = path.name.endswith(TERRAFORM_SUFFIXES) and not path.name.startswith(".")
            is_other_code = path.name.endswith(_STACK_SUFFIXES) or path.name in (TERRAGRUNT_FILE, STACK_FILE)
            has_siblings = is_source and len(terraform_files(self._files.names(path.parent))) > 1
            if (is_source or is_other_code) and (data.strip() or has_siblings) and not _PLAN.match(data):
                self._take_root_folder(path.parent)
            else:
                self._take_content(path, display_path(path), data)

    def _take_root_folder(self, folder: Path) -> None:
        """One file means its whole folder, as it does to Terraform."""
        names = self._files.names(folder)
        self._named_folders.add(folder)
        if terraform_files(names):
            self._found.terraform.append(folder)
        if TERRAGRUNT_FILE in names:
            self._found.terragrunt.append(folder)
        if STACK_FILE in names:
            self._found.stacks.append(folder)
        if component_files(names):
            self._found.components.append(folder)

    def _take_folder(self, folder: Path) -> None:
        found = scan(self._files, folder, self._config.excludes)
        self._named_folders.add(folder)
        if not (found.terraform or found.terragrunt or found.stacks):
            self._take_unit_plans(folder, found)
        for total, more in zip(astuple(self._found), astuple(found), strict=True):
            total.extend(more)
        self._add_found_files(found.data_files)

    def _take_unit_plans(self, folder: Path, found: Scan) -> None:
        """`terragrunt --json-out-dir` leaves a folder with a plan for each unit, and no source."""
        self._plan_folders.append(folder)
        for path in found.data_files:
            if path.name == UNIT_PLAN:
                with self._log.collecting():
                    self._take_content(path, display_path(path), read_bytes(path, limits.PLAN_BYTES))
        found.data_files = [path for path in found.data_files if path.name != UNIT_PLAN]

    def _add_found_files(self, paths: Collection[Path]) -> None:
        self._inputs.manifest_files = dict.fromkeys(paths, False) | self._inputs.manifest_files

    def _take_content(self, path: Path, name: str, data: bytes) -> None:
        if _PLAN.match(data):
            # `sniff` would scan a large plan a second time. It is still needed to name the fault in a damaged one.
            with suppress(InputError):
                if (document := read_document(name, data)).planned_values:
                    self._plans.append(PlanGraph(document, name=name, root=name, directory=path.parent))
                    return
        elif _is_observation(path, data):
            self._observed[path] = data
            return
        content = sniff(name, data)
        if content.kind != "plans":
            limit = limits.HCL_BYTES if content.kind == "terraform" else limits.SOURCE_BYTES
            if len(data) > limit:
                raise too_large(name, limit)
            self._files.keep(decode(path, data))
        if content.kind == "manifests":
            self._inputs.manifest_files[path] = True
        elif content.kind == "terraform":
            self._single_files[path] = name
        for number, text in enumerate(content.plans, 1):
            own = f"{name}#{number}" if len(content.plans) > 1 else name
            with self._log.collecting():
                self._plans.append(PlanGraph(read_document(own, text), name=own, root=own, directory=path.parent))

    def _roots_under_source(self, folder: Path) -> list[Root]:
        name, finder = display_path(folder), self._inputs.finder()
        if not self._files.is_folder(folder):
            raise InputError(name, "--source names no folder", hint=NAME_PLAN_FOLDER)
        if not self._plans and not self._log.problems:
            hint = f"to check the source alone, run `hopcheck check {name}`"
            raise InputError(name, "--source goes with a plan", hint=hint)
        found = finder.scan(folder)
        self._named_folders.add(folder)
        roots = finder.roots_in(found)
        if folder in found.terraform and all(root.directory != folder for root in roots):
            roots.insert(0, finder.root(folder))
        if not roots:
            raise InputError(name, "no Terraform files are in this folder", hint=NAME_PLAN_FOLDER)
        others = {root.directory for root in roots if root.directory != folder}
        self._add_found_files([path for path in found.data_files if others.isdisjoint(path.parents)])
        return roots


def _is_observation(path: Path, data: bytes) -> bool:
    from checker.account.reader import is_observation  # a plan is recognised without it

    return is_observation(path, data)


def _files(tops: list[Path], base: str | None) -> Files:
    """Only `--base` may start git."""
    if not base:
        return Files(tops)
    from checker.inputs.history import FilesWithHistory, History  # only --base needs it

    return FilesWithHistory(tops, History(base))


def _standard_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(
            STANDARD_INPUT, "nothing is piped in", hint="run `terraform show -json tfplan | hopcheck check -`"
        )
    data = b"".join(_chunks(limits.PLAN_BYTES))
    if len(data) > limits.PLAN_BYTES:
        raise LimitError(STANDARD_INPUT, f"the input is larger than the limit of {limits.PLAN_BYTES >> 20} MiB")
    return data


def _chunks(limit: int) -> Iterator[bytes]:
    while limit >= 0 and (chunk := sys.stdin.buffer.read(1 << 20)):
        limit -= len(chunk)
        yield chunk


def nothing_found(paths: Collection[object]) -> InputError:
    hint = f"a folder means its sources; to check a plan, name its file: {MAKE_PLAN}"
    return InputError(
        ", ".join(map(str, paths)) or ".", "no Terraform, Terragrunt or Kubernetes files are here", hint=hint
    )
