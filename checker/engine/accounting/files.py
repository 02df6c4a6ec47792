"""Every changed file that can bear on nodes or their workloads was read by something that was judged, or is named."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from checker.account.reader import is_observation
from checker.common.patterns import regex
from checker.common.words import listed
from checker.engine.base.changed_files import ChangedFiles
from checker.engine.configuration import named_paths
from checker.graph import InputError, Unchecked
from checker.graph.span import display_path
from checker.inputs.files import absolute, with_parents
from checker.inputs.scanner import TERRAFORM_SUFFIXES
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.variables import VARIABLE_FILE_SUFFIXES, read_variable_file

if TYPE_CHECKING:
    from checker.engine.analysis import Analysis

_NODE_SETTING = regex(
    r"(?i:(?<![a-z])ami[_-]?(?:type|family|selector[_-]?terms)|put[_-]?response[_-]?hop[_-]?limit|disable[_-]?pod[_-]?imds)"
    r"|\bAL2(?:023)?_(?:x86|ARM)_64\w*|\bBOTTLEROCKET_(?:x86|ARM)_64\w*|\bal2(?:023)?@\w+"
    r"|eks\.amazonaws\.com/role-arn|/etc/eks/bootstrap\.sh|\bnodeadm init\b|AWS::EKS::Nodegroup"
)
"""What decides whether pods reach IMDS or need it, in the spellings of Terraform, Helm, CloudFormation and scripts."""
_COMMENT = regex(r"\s*(?:#|//)")
_PROSE = regex(r"\.(?:md|mdx|rst|txt|adoc|html|svg|example|sample|snap|golden)$|^(?:readme|changelog)", re.IGNORECASE)
_NEVER_APPLIED = frozenset({"docs", "test", "tests", "testdata", "fixtures", "node_modules"})


def unread_changes(now: Analysis, change: ChangedFiles, departures: Sequence[Unchecked]) -> Iterator[Unchecked]:
    readers = _Readers(now, change)
    named = [*now.unchecked, *departures]
    named_places = {absolute(Path(each.root, each.address)) for each in named} | {
        absolute(each.address or each.root) for each in named
    }
    for path in change.tracked:
        is_left_out = now.config.excludes(path) or not named_places.isdisjoint((path, path.parent))
        if is_left_out or not change.now.contains(path) or not change.now.is_file(path):
            continue
        if path.name.endswith(VARIABLE_FILE_SUFFIXES):
            yield from readers.untaken_variables(path)
        elif readers.is_in_scope(path) and (reason := readers.why_it_matters(path)):
            yield Unchecked(display_path(path.parent), path.name, reason)


class _Readers:
    """What the judged roots, releases and overlays have read."""

    def __init__(self, now: Analysis, change: ChangedFiles) -> None:
        self._now = now
        self._change = change
        self._files = change.now
        self._folders = set(filter(self._files.is_folder, named_paths(now.request)))

    def is_in_scope(self, path: Path) -> bool:
        return self._now.request.source is None and not self._folders.isdisjoint(with_parents(path))

    def why_it_matters(self, path: Path) -> str:
        """Empty for a file that was judged, or that cannot bear on a verdict."""
        if self._files.real(path) in self._used or _is_never_applied(path):
            return ""
        if path.name.endswith(TERRAFORM_SUFFIXES):
            if self._files.real(path.parent) in self._used or not self._now.inputs.broken.may_hold_nodes(path.parent):
                return ""
            return "this change edits it, and no root that was checked reads it; if it is applied, name its folder"
        if setting := self._edited_setting(path):
            advice = "check the plan or the manifests that it leads to"
            return f"this change edits `{setting}` in it, and nothing that was checked reads it; {advice}"
        return ""

    def _edited_setting(self, path: Path) -> str:
        try:
            text = self._files.source(path).text
        except InputError:
            return ""  # it is no text, or too large to be written by hand
        if is_observation(path, text.encode(errors="replace")):
            return ""  # it describes nodes, and makes none
        lines, old_lines = (set(map(str.strip, each.splitlines())) for each in (text, self._change.old_text(path)))
        edited = (line for line in sorted(lines ^ old_lines) if not _COMMENT.match(line))
        return next((found[0] for line in edited if (found := _NODE_SETTING.search(line))), "")

    @cached_property
    def _used(self) -> set[Path]:
        now = self._now
        paths = {path for root in now.roots.values() for path in root.reads}
        paths |= {manifest.span.file.path for manifest in now.file_manifests if manifest.span}
        paths |= now.assessment.infrastructure.repository.referenced
        paths |= {rule.path for rule in now.rules} | set(filter(None, (now.config.path, now.config.baseline)))
        paths |= {absolute(plan.name) for graph in now.graphs.values() if (plan := graph.plan)}
        return set(map(self._files.real, paths))

    def untaken_variables(self, path: Path) -> Iterator[Unchecked]:
        """A file that sets a variable of a root with nodes or workloads, and that no environment of that root takes."""
        request = self._now.request
        if _is_never_applied(path) or self._files.real(path) in self._taken:
            return
        edited = self._edited_variables(path)
        roots = {root: variables for root, variables in self._declared.items() if edited is None or edited & variables}
        if (owner := self._owner_of(path, edited)) is not None:
            roots = {root: variables for root, variables in roots.items() if root == owner}
        if roots and (self.is_in_scope(path) or owner or self._is_beside_taken(path)):
            names = listed((display_path(root) for root in roots), "or", most=3)
            reason = f"this change edits it, and no environment of {'the root' if names == '.' else names} takes it"
            reason += "; list it under [[roots]] in hopcheck.toml"
            # A run that is given its values is one of several, and another may take this file.
            is_one_of_several = bool(request.var_files or request.workspace)
            yield Unchecked(display_path(path.parent), path.name, reason, may_hold_nodes=not is_one_of_several)

    def _edited_variables(self, path: Path) -> set[str] | None:
        """None if the file cannot be read, now or at the base."""
        sides = [self._files, *([self._change.before] if self._change.had_file(path) else [])]
        edited: set[tuple[str, str]] = set()
        try:
            for files in sides:
                read = read_variable_file(files, path)
                if read.unreadable:
                    return None
                edited ^= {
                    (name, " ".join(each.expression.span.text.split())) for name, each in read.attributes.items()
                }
        except InputError:
            return None
        return {name for name, _ in edited}

    def _owner_of(self, path: Path, edited: set[str] | None) -> Path | None:
        """The nearest root above the file, if that declares all that the change sets in it."""
        for folder in filter(self._files.contains, with_parents(path.parent)):
            with suppress(InputError):  # reported when that root is checked
                if module := self._now.inputs.modules.at(folder):
                    declares = bool(module.variables) and (edited is None or edited <= module.variables.keys())
                    is_root = bool(module.calls or module.resources)
                    return folder if declares and is_root else None
        return None

    def _is_beside_taken(self, path: Path) -> bool:
        return any(path.parent.parent == taken.parent.parent for taken in self._taken)

    @cached_property
    def _sources(self) -> list[SourceGraph]:
        """Of the roots that have to do with EKS. A plan has its own values."""
        now = self._now
        bearing = {each.root for each in now.subjects_of_eks} | {entry.root for entry in now.unchecked}
        return [each.source for each in now.graphs.values() if each.source and not each.plan and each.root in bearing]

    @cached_property
    def _declared(self) -> dict[Path, set[str]]:
        return {source.directory: set(source.top.module.variables) for source in self._sources}

    @cached_property
    def _taken(self) -> set[Path]:
        origins = (each.origin for source in self._sources for each in source.assignments.sets)
        return {self._files.real(absolute(origin)) for origin in origins}


def _is_never_applied(path: Path) -> bool:
    return bool(_PROSE.search(path.name)) or not _NEVER_APPLIED.isdisjoint(Path(display_path(path)).parts[:-1])
