"""Which module a `source` argument names."""

from __future__ import annotations

import posixpath
import re
from functools import cache, cached_property

from msgspec import Struct

from checker.common.versions import Constraint

_PROVIDERS = ("aws", "null")


class ModuleSource(Struct, frozen=True, dict=True):
    package: str
    """The address without its scheme, subfolder and query."""
    subfolder: str
    revision: str
    """A git `ref`, or the `version` of a Terragrunt registry address."""
    is_url: bool = False

    @property
    def is_in_registry(self) -> bool:
        """Whether it has the form `[host/]namespace/name/provider`."""
        steps = self.package.split("/")
        if len(steps) == 4:
            return not self.is_url and steps[-1].isalnum()
        return not self.is_url and len(steps) == 3 and "." not in steps[0] and steps[-1].isalnum()

    def constraint(self, version: str) -> Constraint | None:
        """The releases that a call with this `version` allows. A tag such as `v3` moves with its major version."""
        is_major_tag = re.fullmatch(r"v\d+", self.revision)
        return Constraint.parse(f"~> {self.revision[1:]}.0" if is_major_tag else self.revision or version.strip())

    @cached_property
    def name(self) -> str:
        """`namespace/name` as in a registry, whichever host serves it. Empty if the address has no such name."""
        if self.package.startswith((".", "/")):
            return ""
        steps = re.split("[/:]", self.package.lower())
        if len(steps) in (3, 4) and steps[-1] in _PROVIDERS:
            return "/".join(steps[-3:-1])
        if len(steps) >= 3 and (repository := re.fullmatch(f"terraform-(?:{'|'.join(_PROVIDERS)})-(.+)", steps[-1])):
            return f"{steps[-2]}/{repository[1]}"
        return ""


@cache
def parse_source(source: str) -> ModuleSource:
    address, _, query = source.strip().partition("?")
    is_url = bool(re.match(r"(?!tfr:)\w+:[:/]|[^/]+@|(github\.com|bitbucket\.org)/", address))
    address = re.sub(r"^(\w+::)?(tfr:///|\w+://)?", "", address)
    package, _, subfolder = address.partition("//")
    if not subfolder and source.startswith("github.com/"):  # this short form needs no double slash
        steps = package.split("/")
        package, subfolder = "/".join(steps[:3]), "/".join(steps[3:])
    query, _, trailing_subfolder = query.partition("//")
    revision = re.search(r"(?:^|&)(?:ref|version)=([^&]*)", query)
    return ModuleSource(
        package=package.rstrip("/").removesuffix(".git"),
        subfolder=posixpath.normpath(f"/{(subfolder or trailing_subfolder).lstrip('/')}").lstrip("/"),
        revision=revision[1].removeprefix("refs/").removeprefix("tags/") if revision else "",
        is_url=is_url,
    )
