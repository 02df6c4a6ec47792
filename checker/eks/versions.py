"""The table of versions, `versions.yaml`."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from checker.common.versions import Version
from checker.inputs import package_data


class _Row(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class KubernetesRelease(_Row, frozen=True):
    minor: int
    released: str
    """The date of upstream's release, written as the dates of images are."""
    karpenter: str
    """The oldest Karpenter that supports it."""
    autoscaler_chart: str = ""
    """The first chart whose default image is of this minor version."""
    amazon_linux: str = ""
    """The date of the first image that the changelog lists. There may be earlier ones."""
    bottlerocket: str = ""
    """The first release with an image for it."""


class _Threshold(_Row, frozen=True):
    version: str
    source: str


class _Lag(_Row, frozen=True):
    minors: int
    source: str


class _Removal(_Row, frozen=True):
    minor: int
    names: tuple[str, ...]
    source: str


class VersionTable(_Row, frozen=True):
    known_until: str
    kubernetes: tuple[KubernetesRelease, ...]
    sources: dict[str, str]
    """The source of each column of `kubernetes`."""
    since: dict[str, _Threshold]
    most_lag: _Lag
    kubelet_removals: tuple[_Removal, ...]

    @property
    def newest_minor(self) -> int:
        return self.kubernetes[-1].minor

    def release(self, minor: int | None) -> KubernetesRelease | None:
        return next((row for row in self.kubernetes if row.minor == minor), None)


@cache
def version_table() -> VersionTable:
    return msgspec.convert(package_data.load(Path(__file__).with_name("versions.yaml")), VersionTable)


def since(name: str) -> Version:
    """The first version of which something is true. An image's date is its major number."""
    return Version.parse(version_table().since[name].version)
