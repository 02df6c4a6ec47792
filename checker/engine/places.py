"""Keys that tell apart the roots, environments and addresses of a run."""

from __future__ import annotations

from typing import Protocol

from checker.topology.targets import Target

RootKey = tuple[str, str | None]
"""A root and an environment."""
AddressKey = tuple[str, str | None, str]


class InRoot(Protocol):
    @property
    def root(self) -> str: ...

    @property
    def environment(self) -> str | None: ...


class AtAddress(InRoot, Protocol):
    @property
    def address(self) -> str: ...


def root_key(item: InRoot | Target) -> RootKey:
    return item.name if isinstance(item, Target) else item.root, item.environment


def address_key(item: AtAddress) -> AddressKey:
    return item.root, item.environment, item.address
