"""The flags that choose an environment."""

from pathlib import Path

from msgspec import Struct


class EnvironmentFlags(Struct, frozen=True, kw_only=True):
    name: str | None = None
    files: tuple[Path, ...] = ()
    workspace: str | None = None
