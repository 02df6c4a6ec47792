"""Finds the code behind a module call: a folder, a download, or a stand-in."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from checker.common.versions import Constraint
from checker.community.sources import ModuleSource, parse_source
from checker.graph import Value
from checker.graph.resource import without_credentials
from checker.graph.span import display_path
from checker.inputs.checkout import Checkout, Checkouts
from checker.inputs.files import Files, absolute
from checker.inputs.scanner import terraform_files
from checker.terraform.addresses import is_local
from checker.terraform.source.module import Module
from checker.terraform.standins import StandIn, find_stand_in

_PUBLIC_REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")


class _Download(Struct, rename="pascal"):
    key: str
    dir: str
    source: str = ""
    version: str = ""


class _Downloads(Struct, rename="pascal"):
    modules: list[_Download] = []


class Callee(Struct, frozen=True):
    module: Module
    source: str = ""
    version: str = ""
    stand_in: StandIn | None = None
    is_remote: bool = False
    doubt: str = ""
    """Why this code may not be what Terraform would install."""
    is_own_copy: bool = False
    """Whether it is the checkout's copy of a module that is called by the repository's own address."""
    constraint: str = ""
    """The downloaded release, else the call's version constraint."""


class CallSource(Struct, frozen=True):
    """What a module call, or a Terragrunt unit, says of the module that it wants."""

    source: Value
    version: str
    arguments: Collection[str]
    """Their names."""


class ModuleContents(Struct, frozen=True):
    """The resource types in a module and beneath it."""

    types: frozenset[str]
    by_call: Mapping[str, frozenset[str]]


class Modules:
    """Reads each folder once, however many roots call it."""

    def __init__(self, files: Files, stand_ins: Mapping[str, Path]) -> None:
        self.files = files
        self._stand_ins = stand_ins
        self._read: dict[Path, Module] = {}
        self._checkouts = Checkouts()
        self.stand_in_contents: dict[Module, ModuleContents] = {}
        self.parsed_blocks: set[str] = set()
        """The text of each block that has parsed. An edited file, or a root that is a copy, repeats most of them."""

    def over(self, files: Files) -> Modules:
        """The same modules in edited files. Only those with an edited file are read again."""
        modules = copy.copy(self)
        modules.files = files
        modules._read = {
            directory: module
            for directory, module in self._read.items()
            if all(files.source(source.path) is source for source in module.sources)
        }
        return modules

    def at(self, directory: Path) -> Module | None:
        names = self.files.names(directory)  # also when it is read already, so that the request is recorded
        if (module := self._read.get(directory)) is None and terraform_files(names):
            module = self._read[directory] = Module.read(self.files, directory)
        return module

    def not_downloaded(self, call: CallSource, caller: Path, callers: Collection[Path] = ()) -> Callee | None:
        """A stand-in for a remote module, else the checkout's own copy of it, unless that is among `callers`."""
        source = call.source.text or ""
        stand_in = find_stand_in(source, call.version, self._stand_ins, call.arguments)
        if stand_in and (module := self.at(stand_in.directory)):
            return Callee(
                module,
                source,
                stand_in.version,
                stand_in,
                is_remote=True,
                doubt=stand_in.doubt,
                constraint=call.version,
            )
        own = self.own_folder(source, caller)
        if own is None:
            return None
        asked_for = self.at_revision(source, call.version, caller)
        folder = asked_for or own
        if folder in callers or not (module := self.at(folder)):
            return None
        if asked_for:
            return Callee(module, source, is_own_copy=folder == own)
        doubt = f"{without_credentials(source)} is this repository, so it is judged as it is in the checkout"
        doubt += "; the revision that the call asks for may differ"
        return Callee(module, source, doubt=doubt, is_own_copy=True)

    def at_revision(self, source: str, version: str, caller: Path) -> Path | None:
        """With `--base`, the repository's own module at the revision that a call asks for, if git holds that."""
        checkout, parsed = self._checkouts.around(caller), parse_source(source)
        refs = _release_tags(version or parsed.revision) if parsed.is_in_registry else [parsed.revision]
        return self.files.folder_at_ref(checkout.top, parsed.subfolder, refs) if checkout else None

    def is_edited(self, folder: Path) -> bool:
        """Whether `--base` is given and the change edits something under a folder."""
        checkout = self._checkouts.around(folder)
        return checkout is not None and self.files.is_edited(checkout.top, folder)

    def own_folder(self, source: str, caller: Path) -> Path | None:
        """The folder that a remote source names, if it names the repository that the caller is in."""
        checkout, parsed = self._checkouts.around(caller), parse_source(source)
        if checkout is None or not _is_published_from(parsed, checkout):
            return None
        # A wrapper is often named like the well-known module that it calls.
        if not checkout.remotes and find_stand_in(source, ""):
            return None
        return checkout.top / parsed.subfolder


def _release_tags(constraint: str) -> list[str]:
    """A registry publishes the tag `v1.2.0` or `1.2.0`. A range of versions names no tag."""
    release = constraint.lstrip("=v ").rstrip()
    return [f"v{release}", release] if release[:1].isdigit() else []


def _is_published_from(source: ModuleSource, checkout: Checkout) -> bool:
    if not source.is_in_registry:
        return checkout.is_at(source.package)
    *host, namespace, name, provider = source.package.lower().split("/")
    repository = f"terraform-{provider}-{name}"
    # Only in the public registries is the namespace sure to be the repository's owner.
    if host and host[0] not in _PUBLIC_REGISTRIES:
        return repository in checkout.names or name in checkout.names
    return checkout.is_at(f"{namespace}/{repository}")


@lru_cache(maxsize=4096)
def local_folder(source: str, caller: Path) -> Path | None:
    """None for a source that is no path."""
    if is_local(source) or Path(source).is_absolute():
        return absolute(caller / source.replace("\\", "/"))
    return None


class Finder:
    """The module calls of one root."""

    def __init__(self, modules: Modules, root: Path, locate: Callable[[Path], Path]) -> None:
        self._modules = modules
        self._root = root
        self._locate = locate
        self.found: dict[str, Callee | None] = {}
        """By the dotted names of the calls from the root down."""

    def find(self, key: str, call: CallSource, callers: Sequence[Callee]) -> Callee | None:
        """`callers` are the modules above the call, the nearest first."""
        source, caller = call.source.text, callers[0]
        if source is None:
            return self._downloaded(key, call)
        if folder := local_folder(source, caller.module.directory):
            module = self._modules.at(self._locate(folder))
            return Callee(module, source, stand_in=caller.stand_in) if module else None
        above = [each.module.directory for each in callers]
        return self._downloaded(key, call) or self._modules.not_downloaded(call, self._root, above)

    def _downloaded(self, key: str, call: CallSource) -> Callee | None:
        download, source = self._downloads.get(key), call.source.text
        if download is None:
            return None
        # After a change of version, what was downloaded before is no longer what will be applied.
        if (source and not _same_source(download.source, source)) or not _allows(call.version, download.version):
            return None
        module = self._modules.at(absolute(self._root / download.dir))
        if module is None:
            return None
        return Callee(module, source or download.source, download.version, is_remote=True, constraint=download.version)

    @cached_property
    def _downloads(self) -> dict[str, _Download]:
        path = self._root / ".terraform/modules/modules.json"
        if not self._modules.files.exists(path):
            return {}
        try:
            listed = msgspec.json.decode(self._modules.files.source(path).text, type=_Downloads)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return {}  # as if never initialised: each module has a stand-in or is listed as unchecked
        return {download.key: download for download in listed.modules}


def _same_source(recorded: str, written: str) -> bool:
    """Terraform records a source in its long form, with host, scheme and `.git`."""

    def ending(source: str) -> tuple[list[str], str]:
        address, _, query = source.partition("?")
        return [part.removesuffix(".git") for part in address.replace(":", "/").split("/") if part][-2:], query

    return ending(recorded) == ending(written)


def _allows(constraint: str, release: str) -> bool:
    wanted, found = Constraint.parse(constraint), Constraint.parse(release)
    return wanted is None or found is None or wanted.allows(found.floor)


def missing_module_reason(
    source: Value, next_step: str = "run `terraform init`, or check a plan", *, may_hold_nodes: bool = True
) -> str:
    if source.text is None:
        return f"its source is unknown: {source.unknown_reason or 'it is not a string'}"
    if folder := local_folder(source.text, Path()):
        shown = source.text if is_local(source.text) else display_path(folder)
        return f"its source, {shown}, has no Terraform files; if that is a git submodule, fetch it"
    contents = "nodes or add-ons" if may_hold_nodes else "add-ons"
    return f"{without_credentials(source.text)} is not downloaded and may hold {contents}; {next_step}"
