"""Asks git what a revision holds. No command here touches the working tree, or runs a hook or a filter."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from msgspec import Struct

from checker.graph import InputError
from checker.graph.span import display_path

_SECONDS = 120
# The file system monitor is a hook. With no protocol allowed, a partial clone cannot fetch what it lacks.
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE")


class GitError(InputError):
    """git cannot give the base revision. Unlike an error in one of the base's files, this stops the run."""


class GitEntry(Struct, frozen=True, gc=False):
    mode: str
    object_id: str

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


class Git:
    def __init__(self, repository: Path) -> None:
        self.repository = repository
        program = shutil.which("git")
        if program is None:
            raise GitError("--base", "git is not on PATH", hint="install git, or leave --base out")
        self._program = program

    def merge_base(self, ref: str) -> str:
        is_shallow = self._output("rev-parse", "--is-shallow-repository").strip() == b"true"
        commit = self.commit(ref)
        if commit is None:
            raise GitError(
                "--base",
                f"this clone has no branch, tag or commit named {ref}",
                hint=self._fetch_advice(ref, is_shallow),
            )
        found = self._run("merge-base", commit, "HEAD").stdout.decode().strip()
        if found:
            return found
        if is_shallow:
            cause = f"this clone is too shallow to find where HEAD branched from {ref}"
            raise GitError("--base", cause, hint="run `git fetch --unshallow`, or check out with `fetch-depth: 0`")
        raise GitError(
            "--base", f"HEAD and {ref} have no commit in common", hint="name the branch that HEAD was created from"
        )

    def commit(self, ref: str) -> str | None:
        """None if the clone does not hold it."""
        if ref.startswith("-") or "\0" in ref:
            return None
        return self._run("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").stdout.decode().strip() or None

    def entries(self, commit: str) -> dict[str, GitEntry]:
        """Every file, link and submodule of a commit, by its path."""
        rows = (row.partition("\t") for row in self._rows("ls-tree", "-r", "-z", "--full-tree", commit))
        return {path: GitEntry(details[:6], details.rpartition(" ")[2]) for details, _, path in rows}

    def staged(self) -> dict[str, GitEntry]:
        """The same for the index."""
        rows = (row.partition("\t") for row in self._rows("ls-files", "-z", "--stage"))
        return {path: GitEntry(*details.split()[:2]) for details, _, path in rows}

    def ignored(self) -> set[str]:
        """The untracked files and folders that git ignores."""
        rows = self._rows("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return {row.removesuffix("/") for row in rows}

    def size(self, object_id: str, name: str) -> int:
        return int(self._object("-s", object_id, name))

    def blob(self, object_id: str, name: str) -> bytes:
        return self._object("blob", object_id, name)

    def _object(self, asked: str, object_id: str, name: str) -> bytes:
        done = self._run("cat-file", asked, object_id)
        if done.returncode:
            hint = "a partial clone lacks old files; run `git fetch --refetch --no-filter`, or clone without a filter"
            raise GitError("--base", f"this clone does not hold {name} as it was at the base", hint=hint)
        return done.stdout

    def _fetch_advice(self, ref: str, is_shallow: bool) -> str:
        """Advice on how to get a ref that the clone lacks."""
        if self.commit(f"origin/{ref}"):
            return f"pass --base {shlex.quote(f'origin/{ref}')}"
        branch = ref.removeprefix("origin/")
        is_commit = len(ref) >= 40 and ref.isalnum()
        target = f"refs/remotes/origin/{branch}" if ref != branch else branch
        options = ["--unshallow"] if is_shallow else []
        return f"run `{shlex.join(['git', 'fetch', *options, 'origin', ref if is_commit else f'{branch}:{target}'])}`"

    def _rows(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._output(*arguments)).split("\0")[:-1]

    def _output(self, *arguments: str) -> bytes:
        done = self._run(*arguments)
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split()).removeprefix("fatal: ")
            raise GitError("--base", f"git cannot read the repository in {display_path(self.repository)}: {said}")
        return done.stdout

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        variables = {name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY}
        try:
            return subprocess.run(
                [self._program, *_OPTIONS, *arguments],
                cwd=self.repository,
                env=variables | _VARIABLES,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GitError("--base", f"`git {arguments[0]}` gave no answer in {_SECONDS} s") from None
