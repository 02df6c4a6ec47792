"""Lists the changed files that could affect nodes or workloads, but that no verdict read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from checker.account.reader import is_observation
from checker.common.patterns import regex
from checker.common.words import listed
from checker.engine.accounting.passed_values import PassedValues
from checker.engine.accounting.pipelines import without_comments
from checker.engine.analysis import Analysis
from checker.engine.base.changed_files import ChangedFiles
from checker.engine.loading.configuration import named_paths
from checker.graph import InputError, Unchecked
from checker.graph.span import display_path
from checker.inputs.files import absolute, with_parents
from checker.inputs.scanner import TERRAFORM_SUFFIXES, VARIABLE_FILE_SUFFIXES
from checker.kubernetes.charts import CHART_FILE
from checker.kubernetes.manifest_files import DATA_SUFFIXES
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.variables import read_variable_file

_NODE_SETTING = regex(
    r"(?i:(?<![a-z])ami[_-]?(?:type|family|selector[_-]?terms)|put[_-]?response[_-]?hop[_-]?limit|disable[_-]?pod[_-]?imds)"
    r"|\bAL2(?:023)?_(?:x86|ARM)_64\w*|\bBOTTLEROCKET_(?:x86|ARM)_64\w*|\bal2(?:023)?@\w+"
    r"|/etc/eks/bootstrap\.sh|\bnodeadm init\b|AWS::EKS::Nodegroup"
)
"""What decides whether pods reach IMDS or need it, in the spellings of Terraform, Helm, CloudFormation and scripts."""
_AMI_TYPE = regex(r"\b(?:AL2(?:023)?|BOTTLEROCKET)_(?:x86|ARM)_64\w*")
_OTHER_VARIABLE_FILES = (".hcl", ".json", "vars", ".tfvar")
_ROLE = regex(r"""eks\.amazonaws\.com/role-arn["']? *[:=] *["']?(?!null)[^\s"'~]""")
_PROSE = regex(r"\.(?:md|mdx|rst|txt|adoc|html|svg|example|sample|snap|golden)$|^(?:readme|changelog)", re.IGNORECASE)
_ABOUT_SETTINGS = regex(
    r"(?:\.tftest\.hcl|_test\.go|\.rego|\.sentinel|\.schema\.json|\.pkr\.hcl|\b(?:example|sample)\.tfvars)$"
    r"|^\.?renovate"
)
"""Tests, policies, schemas and the like name the settings of nodes, and set none."""
_NEVER_APPLIED = frozenset({"crds", "dashboards", "docs", "test", "tests", "testdata", "fixtures", "node_modules"})


def unread_changes(
    now: Analysis, then: Analysis, change: ChangedFiles, named: Sequence[Unchecked]
) -> Iterator[Unchecked]:
    """`named` are the unchecked entries that the change already has."""
    entries = [*now.unchecked, *named]
    readers = _Readers(now, then, change, entries)
    named_places = {absolute(Path(each.root, each.address)) for each in entries}
    named_places |= {absolute(each.address or each.root) for each in entries}
    for path in (*change.tracked, *change.vanished):
        if now.config.excludes(path) or not named_places.isdisjoint((path, path.parent)) or _is_never_applied(path):
            continue
        is_there = change.now.contains(path) and change.now.is_file(path)
        if path.name.endswith(VARIABLE_FILE_SUFFIXES) or (is_there and readers.holds_only_variables(path)):
            yield from readers.unused_variable_file(path) if is_there else ()
        elif not readers.is_in_scope(path):
            continue
        elif reason := readers.why_it_matters(path, is_there=is_there) or readers.passed_value(path, is_there=is_there):
            yield Unchecked(display_path(path.parent), path.name, reason)
        elif readers.loses_role(path, is_there=is_there):
            reason = "this change takes a role annotation out of it, and nothing that was checked reads it"
            yield Unchecked(display_path(path.parent), path.name, reason, None, False, may_break_workloads=True)


class _Readers:
    """What the judged roots, releases and overlays have read."""

    def __init__(self, now: Analysis, then: Analysis, change: ChangedFiles, entries: Sequence[Unchecked]) -> None:
        self._entries = entries
        self._now = now
        self._then = then
        self._change = change
        self._files = change.now
        self._folders = set(filter(self._files.is_folder, named_paths(now.request)))

    def is_in_scope(self, path: Path) -> bool:
        return self._now.request.source is None and not self._folders.isdisjoint(with_parents(path))

    def why_it_matters(self, path: Path, *, is_there: bool) -> str:
        """Empty for a file that was judged, or that cannot affect a verdict."""
        used = self._used if is_there else self._used_at_base
        is_code = path.name.endswith(TERRAFORM_SUFFIXES)
        if self._files.real(path) in used or (is_code and self._files.real(path.parent) in used):
            return self._passed_on(path) if is_code and is_there else ""
        if is_code:
            if not is_there or not self._now.inputs.broken.may_hold_nodes(path.parent):
                return ""
            return "this change edits it, and no root that was checked reads it; if it is applied, name its folder"
        if setting := self._edited_setting(path, is_there=is_there):
            edit = f"edits `{setting}` in it" if is_there else f"deletes it with its `{setting}`"
            advice = "check the plan or the manifests that are made from it"
            return f"this change {edit}, and nothing that was checked reads it; {advice}"
        if is_there and (root := self._undetermined_reader(path)):
            return f"this change edits it, and it may hold what is unknown about the nodes of {root}; check a plan"
        return ""

    def passed_value(self, path: Path, *, is_there: bool) -> str:
        return self._passed.edit_in(*self._texts(path, is_there=is_there))

    def loses_role(self, path: Path, *, is_there: bool) -> bool:
        """A new role harms nothing, and nor does one that moves to another file or goes with its chart."""
        if self._files.real(path) in (self._used if is_there else self._used_at_base):
            return False
        roles, old_roles = map(_role_lines, self._texts(path, is_there=is_there))
        if roles.total() >= old_roles.total() or path.name.endswith(TERRAFORM_SUFFIXES):
            return False
        charts = (folder / CHART_FILE for folder in path.parents)
        is_chart_deleted = any(self._change.had_file(each) and not self._files.is_file(each) for each in charts)
        return not is_chart_deleted and bool(old_roles - roles - self._added_roles)

    @cached_property
    def _added_roles(self) -> Counter[str]:
        texts = (self._texts(path, is_there=True) for path in self._change.tracked)
        return Counter(line for text, old_text in texts for line in _role_lines(text) - _role_lines(old_text))

    def _undetermined_reader(self, path: Path) -> str:
        """A root with undetermined nodes that decodes files, and may pick this one by a value that is unknown."""
        for source in self._sources.values() if path.name.endswith(DATA_SUFFIXES) else ():
            if source.root in self._undetermined_roots and path.is_relative_to(source.directory):
                is_hidden = any(part.startswith(".") for part in path.relative_to(source.directory).parts)
                if not is_hidden and any("decode(file(" in each.text for each in source.top.module.sources):
                    return "the root" if source.root == "." else source.root
        return ""

    @cached_property
    def _undetermined_roots(self) -> set[str]:
        return {node.root for node in self._now.assessment.nodes if node.imds.pods_reach is None}

    def _passed_on(self, path: Path) -> str:
        """A root without nodes may hand a setting on, as a launch template, a parameter or a workspace's variable."""
        now = self._now
        relevant = {each.root for each in now.eks_subjects} | {entry.root for entry in self._entries}
        if any(now.graphs[position].root in relevant for position in now.readers_of([path])):
            return ""
        setting = self._edited_setting(
            path, is_there=True, pattern=_NODE_SETTING if self._undetermined_roots else _AMI_TYPE
        )
        return (
            setting and f"this change edits `{setting}` in it, and nodes in another root may use that; check their plan"
        )

    def holds_only_variables(self, path: Path) -> bool:
        """`-var-file` takes a file of any name, such as `prod.hcl` or `prod.json`."""
        if not path.name.endswith(_OTHER_VARIABLE_FILES) or self._files.real(path) in self._used:
            return False
        with suppress(InputError):
            names = read_variable_file(self._files, path).attributes.keys()
            return bool(names) and any(names <= declared for declared in self._declared.values())
        return False

    def _texts(self, path: Path, *, is_there: bool) -> tuple[str, str]:
        """Now and at the base."""
        try:
            texts = self._files.source(path).text if is_there else "", self._change.old_text(path)
        except InputError:
            return "", ""  # it is not text, or too large to be written by hand
        if any(is_observation(path, text.encode(errors="replace")) for text in texts):
            return "", ""  # it describes nodes, and makes none
        return texts

    def _edited_setting(self, path: Path, *, is_there: bool, pattern: re.Pattern[str] = _NODE_SETTING) -> str:
        texts = self._texts(path, is_there=is_there)
        lines, old_lines = ({line.strip() for line in without_comments(text).splitlines()} for text in texts)
        return next((found[0] for line in sorted(lines ^ old_lines) if (found := pattern.search(line))), "")

    @cached_property
    def _used(self) -> set[Path]:
        return set(map(self._files.real, _used_by(self._now)))

    @cached_property
    def _used_at_base(self) -> set[Path]:
        return set(map(self._files.real, _used_by(self._then)))

    def unused_variable_file(self, path: Path) -> Iterator[Unchecked]:
        """A file that sets a variable of a root with nodes or workloads, but that no environment uses."""
        request = self._now.request
        if self._files.real(path) in self._loaded_variable_files:
            return
        edited = self._edited_variables(path)
        roots = {root: variables for root, variables in self._declared.items() if edited is None or edited & variables}
        if (owner := self._owner_of(path, edited)) is not None:
            roots = {root: variables for root, variables in roots.items() if root == owner}
        if roots and (self.is_in_scope(path) or owner or self._is_beside_loaded(path)):
            names = listed((display_path(root) for root in roots), "or", most=3)
            reason = f"this change edits it, and no environment of {'the root' if names == '.' else names} uses it"
            reason += "; list it under [[roots]] in hopcheck.toml"
            # A pipeline that passes variable files runs hopcheck several times, and another run may use this file.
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

    def _is_beside_loaded(self, path: Path) -> bool:
        return any(path.parent.parent == loaded.parent.parent for loaded in self._loaded_variable_files)

    @cached_property
    def _sources(self) -> dict[int, SourceGraph]:
        """The source of each root that involves EKS. A plan has its own values."""
        now = self._now
        relevant = {each.root for each in now.eks_subjects} | {entry.root for entry in now.unchecked}
        return {
            position: each.source
            for position, each in now.graphs.items()
            if each.source and not each.plan and each.root in relevant
        }

    @cached_property
    def _passed(self) -> PassedValues:
        return PassedValues(self._now, self._change, self._sources)

    @cached_property
    def _declared(self) -> dict[Path, set[str]]:
        return {source.directory: set(source.top.module.variables) for source in self._sources.values()}

    @cached_property
    def _loaded_variable_files(self) -> set[Path]:
        origins = (each.origin for source in self._sources.values() for each in source.assignments.sets)
        return {self._files.real(absolute(origin)) for origin in origins}


def _used_by(analysis: Analysis) -> Iterator[Path]:
    yield from (path for root in analysis.roots.values() for path in root.reads)
    yield from (manifest.span.file.path for manifest in analysis.file_manifests if manifest.span)
    yield from analysis.assessment.infrastructure.repository.referenced
    yield from (rule.path for rule in analysis.rules)
    yield from filter(None, (analysis.config.path, analysis.config.baseline))
    yield from (absolute(graph.plan.name) for graph in analysis.graphs.values() if graph.plan)


def _role_lines(text: str) -> Counter[str]:
    return Counter(line.strip() for line in without_comments(text).splitlines() if _ROLE.search(line))


def _is_never_applied(path: Path) -> bool:
    is_no_input = _PROSE.search(path.name) or _ABOUT_SETTINGS.search(path.name)
    return bool(is_no_input) or not _NEVER_APPLIED.isdisjoint(Path(display_path(path)).parts[:-1])
