"""Finds `hopcheck.toml`."""

from __future__ import annotations

import os
from pathlib import Path

from checker.config.settings import Config
from checker.graph import SourceFile
from checker.inputs import limits
from checker.inputs.disk import DISK, Tree, exists
from checker.inputs.files import absolute, decode, with_parents

FILE_NAME = "hopcheck.toml"


def load_config(start: Path, explicit: Path | None = None, tree: Tree = DISK) -> Config:
    """The configuration in `explicit`, else the nearest at or above `start` in its repository, else the defaults."""
    path = absolute(explicit) if explicit else find_config(absolute(start), tree)
    if path is None:
        return Config()
    from checker.config.reader import read_config

    return read_config(read_source(path, tree), tree)


def read_source(path: Path, tree: Tree = DISK) -> SourceFile:
    return decode(path, tree.read(path, limits.SOURCE_BYTES))


def find_config(start: Path, tree: Tree = DISK) -> Path | None:
    for folder in with_parents(start):
        if exists(folder / FILE_NAME, tree):
            return folder / FILE_NAME
        if os.path.lexists(f"{folder}/.git"):
            break
    return None
