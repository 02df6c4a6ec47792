"""From the paths that the user names to plans, roots and manifest files."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct, field

from checker.account.observations import Observations
from checker.account.reader import is_observation, read_observations
from checker.config import Config
from checker.engine.loading.broken_files import BrokenFolders
from checker.engine.loading.log import InputLog
from checker.engine.loading.observed import observed_content
from checker.engine.loading.plans import UNIT_PLAN, joined_targets
from checker.engine.loading.roots import RootFinder
from checker.engine.request import Request
from checker.graph import InputError, LimitError
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.disk import DISK, read_bytes, too_large
from checker.inputs.file_kinds import MAKE_PLAN, sniff
from checker.inputs.files import Files, absolute, repository_of
from checker.inputs.scanner import (
    COMPONENT_SUFFIXES,
    DEPLOYMENT_SUFFIX,
    STACK_FILE,
    TERRAFORM_SUFFIXES,
    TERRAGRUNT_FILE,
    Scan,
    component_files,
    terraform_files,
)
from checker.inputs.text import decode
from checker.terraform.plan.document import read_document
from checker.terraform.plan.graph import PlanGraph
from checker.terraform.roots import Root
from checker.terraform.source.finder import Modules
from checker.terraform.source.variables import VARIABLE_FILE_SUFFIXES
from checker.topology.targets import Target

STANDARD_INPUT = "<stdin>"
_PLAN = re.compile(rb'\s*\{\s*"format_version"')
_STACK_SUFFIXES = (*COMPONENT_SUFFIXES, DEPLOYMENT_SUFFIX)
_PLAN_FOLDER = "name the folder in which the plan was made"


class Inputs(Struct, kw_only=True):
    files: Files
    modules: Modules
    targets: list[Target] = []
    manifest_files: dict[Path, bool] = {}
    """For each, whether the user named it."""
    observations: Observations = field(default_factory=Observations)
    broken: BrokenFolders
    log: InputLog


def gather(request: Request, config: Config, types: Collection[str]) -> Inputs:
    """`types` are the resource types that bear on a verdict."""
    return _InputReader(request, config, types).read()


class _InputReader:
    def __init__(self, request: Request, config: Config, types: Collection[str]) -> None:
        self._request = request
        self._paths = [os.fspath(path) for path in request.paths] or ["."]
        named = [absolute(path) for path in (*self._paths, request.source) if path and path != "-"]
        folders = [path if DISK.is_folder(path) else path.parent for path in named] or [absolute(".")]
        self._files = _files([repository_of(folder) or folder for folder in folders], request.base)
        self._log = InputLog()
        modules, broken = Modules(self._files, config.stand_ins), BrokenFolders(self._files, config, types)
        self._inputs = Inputs(files=self._files, modules=modules, broken=broken, log=self._log)
        self._finder = RootFinder(request, config, modules, broken, self._log)
        self._plan_folders: list[Path] = []
        self._found = Scan()
        self._single_files: list[Root] = []
        self._plans: list[PlanGraph] = []
        self._observed = observed_content(request, config)

    def read(self) -> Inputs:
        for path in dict.fromkeys(self._paths):
            with self._log.collecting():
                self._take(path)
        roots = sorted([*self._finder.roots_in(self._found), *self._single_files], key=lambda root: root.directory)
        with self._log.collecting():
            self._finder.note_hidden(self._found.hidden, roots)
            source = absolute(self._request.source) if self._request.source is not None else None
            offered = self._roots_under_source(source) if source else []
            self._inputs.targets = joined_targets(self._plans, roots, self._finder, source, offered, self._plan_folders)
            self._finder.check_variables([target.root for target in self._inputs.targets if target.root])
        self._log.problems += self._found.errors
        # A damaged one ends the run, since verdicts and patches would differ without it.
        self._inputs.observations = Observations([read_observations(*each) for each in self._observed.items()])
        for observed in self._observed:
            self._inputs.manifest_files.pop(observed, None)
        return self._inputs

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
        self._inputs.broken.named.add(folder)
        if terraform_files(names):
            self._found.terraform.append(folder)
        if TERRAGRUNT_FILE in names:
            self._found.terragrunt.append(folder)
        if STACK_FILE in names:
            self._found.stacks.append(folder)
        if component_files(names):
            self._found.components.append(folder)

    def _take_folder(self, folder: Path) -> None:
        found = self._finder.scan(folder)
        self._inputs.broken.named.add(folder)
        if not (found.terraform or found.terragrunt or found.stacks):
            self._take_unit_plans(folder, found)
        self._found.hidden += found.hidden
        self._found.stacks += found.stacks
        self._found.components += found.components
        self._found.stack_json_files += found.stack_json_files
        self._found.terraform += found.terraform
        self._found.terragrunt += found.terragrunt
        self._found.errors += found.errors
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
        if is_observation(path, data):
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
            given = self._finder.given(path.parent)
            self._single_files.append(Root(name=name, directory=path.parent, given=given, file=path))
        for number, text in enumerate(content.plans, 1):
            with self._log.collecting():
                self._take_plan(f"{name}#{number}" if len(content.plans) > 1 else name, text, path.parent)

    def _take_plan(self, name: str, text: bytes, directory: Path) -> None:
        self._plans.append(PlanGraph(read_document(name, text), name=name, root=name, directory=directory))

    def _roots_under_source(self, folder: Path) -> list[Root]:
        name = display_path(folder)
        if not self._files.is_folder(folder):
            raise InputError(name, "--source names no folder", hint=_PLAN_FOLDER)
        if not self._plans and not self._log.problems:
            hint = f"to check the source alone, run `hopcheck check {name}`"
            raise InputError(name, "--source goes with a plan", hint=hint)
        found = self._finder.scan(folder)
        self._inputs.broken.named.add(folder)
        roots = self._finder.roots_in(found)
        if folder in found.terraform and all(root.directory != folder for root in roots):
            roots.insert(0, self._finder.root(folder))
        if not roots:
            raise InputError(name, "no Terraform files are in this folder", hint=_PLAN_FOLDER)
        others = {root.directory for root in roots if root.directory != folder}
        self._add_found_files([path for path in found.data_files if others.isdisjoint(path.parents)])
        return roots


def _files(tops: list[Path], base: str | None) -> Files:
    """Only `--base` may start git."""
    if not base:
        return Files(tops)
    from checker.inputs.history import FilesWithHistory, History  # its imports are slow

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
