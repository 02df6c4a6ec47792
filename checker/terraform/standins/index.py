"""From a module call's source and version to the folder of its stand-in."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from types import MappingProxyType

import msgspec
from msgspec import Struct

from checker.common.versions import Constraint, Version
from checker.community.inputs import count_refused
from checker.community.sources import ModuleSource, parse_source
from checker.inputs import package_data

_HERE = Path(__file__).parent


class StandIn(Struct, frozen=True):
    directory: Path
    version: str
    """The release that it models. Empty for a user's stand-in when the call names none."""
    name: str
    doubt: str = ""
    """Why that release may not be the one that Terraform would install."""
    is_known_major: bool = True
    """False when the call allows a commit, a branch or a newer major version than this, whose defaults may be any."""

    def since(self, version: str) -> bool:
        """Whether it models that release or a later one. False for text that is no version."""
        wanted = Constraint.parse(f">= {version}")
        return wanted is not None and (not self.version or wanted.allows(Version.parse(self.version)))


class _Folder(Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    since: str
    subfolder: str = ""


class _Module(Struct, frozen=True, forbid_unknown_fields=True):
    repository: str
    releases: list[str]
    folders: list[_Folder]


def find_stand_in(
    source: str, version: str, extra: Mapping[str, Path] = MappingProxyType({}), arguments: Collection[str] = ()
) -> StandIn | None:
    """`version` and the names of `arguments` are the call's. `extra` maps the user's source patterns to folders."""
    parsed = parse_source(source)
    asked = parsed.revision or version.strip()
    constraint = parsed.constraint(version)
    address = source.partition("?")[0]
    for pattern, directory in extra.items():
        if fnmatchcase(source, pattern) or fnmatchcase(address, pattern):
            return StandIn(directory, str(constraint.floor) if constraint else "", pattern)
    if parsed.name not in _modules() or not (resolved := _resolve(parsed.name, asked, constraint)):
        return None
    release, doubt = resolved
    is_known_major = constraint is not None and constraint.floor.major <= release.major
    if arguments and (fitting := _fitting_release(parsed, constraint, release, arguments)) != release:
        release, is_known_major = fitting, False
        wanted = f"{asked} allows several major versions" if constraint else "is not pinned to a release"
        doubt = f"{parsed.name} {wanted}, so it is judged as {release}, the newest that takes the call's arguments"
    folder = _folder_of(parsed, release)
    return StandIn(folder, str(release), parsed.name, doubt, is_known_major) if folder else None


@cache
def _folder_of(source: ModuleSource, release: Version) -> Path | None:
    for folder in reversed(_modules()[source.name].folders):
        if folder.subfolder == source.subfolder and Version.parse(folder.since) <= release:
            return _HERE / folder.path
    return None


@cache
def _resolve(name: str, asked: str, constraint: Constraint | None) -> tuple[Version, str] | None:
    """The release to judge by, and the doubt about it."""
    releases = _releases(name)
    newest = releases[0]
    judged = f"so it is judged as {newest}, the newest release that hopcheck knows"
    if constraint is None:
        return newest, f"{name} is not pinned to a release, {judged}"
    if fitting := next(filter(constraint.allows, releases), None):
        open_ended = constraint.allows(Version(newest.major + 1))
        return fitting, f"{name} {asked} allows later major versions, {judged}" if open_ended else ""
    if nearest := next((release for release in releases if release <= constraint.floor), None):
        return nearest, f"hopcheck does not know {name} {asked}, so it is judged as {nearest}, the nearest release"
    return None


def _fitting_release(
    source: ModuleSource, constraint: Constraint | None, newest: Version, arguments: Collection[str]
) -> Version:
    """The newest allowed major version among those that refuse the fewest arguments."""
    if constraint and constraint.floor.major >= newest.major:
        return newest
    allowed = [release for release in _releases(source.name) if constraint is None or constraint.allows(release)]
    refused = {
        major: count_refused(source.name, source.subfolder, major, arguments)
        for major in {release.major for release in allowed}
    }
    return min(allowed, key=lambda release: refused[release.major], default=newest)


@cache
def _releases(name: str) -> list[Version]:
    """Newest first."""
    last_patches = map(Version.parse, _modules()[name].releases)
    releases = (Version(last.major, last.minor, patch) for last in last_patches for patch in range(last.patch + 1))
    return sorted(releases, reverse=True)


@cache
def _modules() -> dict[str, _Module]:
    return msgspec.convert(package_data.load(_HERE / "index.toml"), dict[str, _Module])
