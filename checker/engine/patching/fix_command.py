"""The `hopcheck fix` command that repeats a check's inputs."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from checker.common.words import listed
from checker.engine.analysis import Analysis
from checker.engine.reporting.secrets import Secrets
from checker.engine.request import StrPath
from checker.graph.span import display_path
from checker.inputs.files import absolute


class FixCommand:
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
