"""Which repository a checkout is of, so that a URL that leads back to it can be followed on disk."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from checker.common.caching import cached_method
from checker.common.patterns import regex
from checker.graph import InputError
from checker.inputs.disk import read_bytes
from checker.inputs.files import absolute, repository_of

_CONFIG_BYTES = 1 << 20
_SECTION = regex(r"^[ \t]*\[", re.MULTILINE)
_URL = regex(r'^[ \t]*url[ \t]*=[ \t]*"?([^\s"]+)', re.MULTILINE | re.IGNORECASE)
_PATH_FILLERS = ("", "_git", "scm")
"""Steps that Azure DevOps and Bitbucket put in an HTTPS address and leave out of the SSH one."""


class RepositoryName(Struct, frozen=True):
    """In lower case. The host is left out, since SSH aliases and mirrors give one repository several."""

    owner: str
    name: str

    @classmethod
    @lru_cache(maxsize=1024)
    def of(cls, url: str) -> RepositoryName:
        steps = [step for step in re.split("[/:]", url.partition("?")[0].lower()) if step not in _PATH_FILLERS]
        owner, name = ["", "", *steps][-2:]
        return cls(owner, name.removesuffix(".git"))


class Checkout(Struct, frozen=True):
    top: Path
    remotes: tuple[RepositoryName, ...]

    @property
    def names(self) -> list[str]:
        """What its remotes call it. Without a remote, the name of its folder."""
        return [remote.name for remote in self.remotes] or [self.top.name.lower()]

    def is_at(self, url: str) -> bool:
        """Whether a Git URL, without a subfolder, names this repository."""
        named = RepositoryName.of(url)
        return named in self.remotes if self.remotes else named.name in self.names


class Checkouts:
    """Reads each repository's remotes once. No program is started."""

    @cached_method
    def around(self, folder: Path) -> Checkout | None:
        """None outside a git checkout."""
        if (top := repository_of(folder)) == folder:
            return Checkout(folder, tuple(map(RepositoryName.of, _remote_urls(folder))))
        return self.around(top) if top else None


def _remote_urls(top: Path) -> list[str]:
    folder = top / ".git"
    # In a worktree or a submodule, `.git` is a file that names the real folder.
    if (pointer := _text(folder)).startswith("gitdir:"):
        folder = absolute(top / pointer.removeprefix("gitdir:").strip())
        folder = absolute(folder / _text(folder / "commondir").strip())
    sections = _SECTION.split(_text(folder / "config"))
    return [url for section in sections if section.lower().startswith("remote") for url in _URL.findall(section)]


def _text(path: Path) -> str:
    try:
        return read_bytes(path, _CONFIG_BYTES).decode(errors="replace")
    except InputError:
        return ""
