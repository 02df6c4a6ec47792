"""Tries a strategy's candidates, and adds the patch that passes to a fix. A run on a plan alone never imports this."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from checker.common.words import listed
from checker.edits.changes import Changes, key_of_changes
from checker.engine.analysis import Analysis
from checker.engine.patching.diffs import Diff, diff_of
from checker.engine.patching.edit_scope import EditScope
from checker.engine.patching.other_roots import OtherRoots
from checker.engine.patching.trials import Attempt, attempts
from checker.engine.reporting.secrets import Secrets
from checker.engine.request import StrPath
from checker.fixes.proposals import FixCase
from checker.graph import Resource
from checker.graph.span import display_path
from checker.inputs.files import absolute
from checker.result import Fix


class PatchWriter:
    def __init__(self, analysis: Analysis, secrets: Secrets, others: OtherRoots | None = None) -> None:
        self._secrets = secrets
        self._scope = EditScope(analysis, others or OtherRoots(analysis))
        self._command = FixCommand(analysis, secrets)
        self._diffs: dict[object, Diff] = {}

    def attempts(self, strategy: str, cases: Sequence[FixCase]) -> list[Attempt]:
        return attempts(self._scope, strategy, cases)

    def with_patch(self, fix: Fix, attempt: Attempt) -> Fix:
        proposal, candidate = attempt.proposal, attempt.candidate
        if candidate is None:
            return fix
        diff = self._diff_of(attempt.changes)
        reason = diff.why_not_in_reports
        root, title = attempt.case.judgement.subject.root, candidate.title or fix.title
        return replace(
            fix,
            title=f"{title}, as a partial fix" if candidate.left else title,
            patch=None if reason else diff.patch,
            masked_patch=diff.masked if reason else None,
            no_patch_reason=reason or None,
            impact=candidate.impact or fix.impact,
            costs=(
                *(f"This patch is partial, and leaves {entry.removesuffix('.')}." for entry in candidate.left),
                *(candidate.costs or proposal.costs),
                *proposal.more_costs,
                *candidate.more_costs,
                *_spread(attempt),
                *_unreleased(attempt),
                *self._command.reminders,
            ),
            command=self._command.text(
                root, fix.strategy, is_preferred=fix.preferred, must_write=bool(diff.why_not_printable)
            ),
            replacements=diff.replacements,
        )

    def _diff_of(self, changes: Changes) -> Diff:
        """Many findings may share one fix."""
        key = key_of_changes(changes)
        if key not in self._diffs:
            self._diffs[key] = diff_of(changes, self._secrets)
        return self._diffs[key]


def _spread(attempt: Attempt) -> list[str]:
    return [
        f"{argument} cannot be conditional, so it is also set on {listed(places, most=4)}. That replaces nothing."
        for argument, places in attempt.spread.items()
    ]


def _unreleased(attempt: Attempt) -> list[str]:
    """A module that is called by this repository's own URL is judged, and edited, as it is in the checkout."""
    case = attempt.case
    resources = [case.resource, case.workload and case.workload.resource]
    if case.verdict:
        resources += [case.verdict.node.resource, *(workload.resource for workload in case.verdict.relying)]
    edited = {source.path.parent for source in attempt.changes}
    if not any(edited.intersection(_folders_in_own_copy(each)) for each in resources if each):
        return []
    return ["The module is called by its URL, so this takes effect once the call names a revision that has it."]


def _folders_in_own_copy(resource: Resource) -> list[Path]:
    """The folders of the code that a resource reaches through a call by this repository's own URL."""
    spans = [*(call.span for call in resource.calls), resource.span]
    first = next((depth for depth, call in enumerate(resource.calls) if call.is_own_copy), len(spans))
    return [span.file.path.parent for span in spans[first + 1 :] if span]


class FixCommand:
    """The `hopcheck fix` command that repeats a check's inputs."""

    def __init__(self, analysis: Analysis, secrets: Secrets) -> None:
        self._request = request = analysis.request
        self._secrets = secrets
        self._paths = [_typed(path) for path in request.paths]
        # A plan that was piped in, or lies outside the working directory, is gone when the command is pasted.
        is_here = all(str(path) != "-" and not _typed(path).startswith("..") for path in request.paths)
        self._has_same_inputs = is_here or all(analysis.inputs.files.is_folder(absolute(p)) for p in request.paths)
        self._shown = {name: text for name, text in request.variables.items() if secrets.may_show_variable(name, text)}

    def text(self, root: str, strategy: str, *, is_preferred: bool, must_write: bool) -> str:
        paths = self._paths if self._has_same_inputs else [_typed(root)]
        words = ["hopcheck", "fix", *(paths if paths != ["."] else ()), *self._flags()]
        if not (is_preferred and self._has_same_inputs):
            words += ["--strategy", strategy]
        if must_write:
            words.append("--write")
        return " ".join([shlex.join(words), *self._terragrunt_variables()])

    def _terragrunt_variables(self) -> Iterator[str]:
        """A value that may be secret is left for the shell to fill in from the environment."""
        for name, text in self._request.terragrunt_env.items():
            if self._secrets.may_show_variable(name, text):
                yield shlex.join(("--terragrunt-env", f"{name}={text}"))
            elif name.isascii() and name.isidentifier():
                yield f'--terragrunt-env "{name}=${{{name}:?}}"'

    @property
    def reminders(self) -> list[str]:
        """What the command leaves out, since it may be secret."""
        flags = [f"--var {name}" for name in self._request.variables if name not in self._shown]
        if not flags:
            return []
        return [f"The command leaves out {listed(flags)}, which may be secret. Add that as you gave it to the check."]

    def _flags(self) -> Iterator[str]:
        request = self._request
        paths = {
            "--source": [request.source if self._has_same_inputs else None],
            "--var-file": request.var_files,
            "--config": [request.config],
            "--policies": request.policies,
            "--baseline": [request.baseline],
            "--observed": request.observed,
        }
        for flag, given in paths.items():
            for path in filter(None, given):
                yield from (flag, _typed(path))
        for name, text in self._shown.items():
            yield from ("--var", f"{name}={text}")
        values = {
            "--workspace": request.workspace,
            "--environment": request.environment,
            "--base": request.base,
            "--min-confidence": request.min_confidence,
        }
        for flag, value in values.items():
            if value:
                yield from (flag, value)
        if request.render:
            yield "--render"
        if request.changed_only and (self._has_same_inputs or request.base):
            yield "--changed-only"


def _typed(path: StrPath) -> str:
    """As it is typed in the working directory, and so that it cannot be taken for a flag."""
    shown = display_path(absolute(path))
    return f"./{shown}" if shown.startswith("-") else shown
