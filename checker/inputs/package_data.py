"""The package's own YAML and TOML files: rules, the catalogue, the defaults and the list of stand-ins.

Importing the parsers and running them would be a fifth of a usual run, so the build hook stores the results as JSON.
It runs this file on its own, which is why nothing of `checker` is imported here.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

STORE = "package-data.json"


def load(path: Path) -> Any:
    """A file that was edited after the build is parsed anew."""
    return _stored().get(_key(path.read_bytes())) or _parse(path)


def store(paths: Iterable[Path]) -> bytes:
    return msgspec.json.encode({_key(path.read_bytes()): _parse(path) for path in paths})


@cache
def _stored() -> dict[str, Any]:
    try:
        return msgspec.json.decode(Path(__file__).with_name(STORE).read_bytes(), type=dict)
    except (OSError, msgspec.DecodeError):
        return {}


def _key(text: bytes) -> str:
    return f"{len(text)}-{zlib.crc32(text):08x}"


def _parse(path: Path) -> Any:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".toml":
        import tomllib

        return tomllib.loads(text)
    import yaml

    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
