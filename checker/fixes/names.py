"""Names for the resources that fixes declare."""

from __future__ import annotations

import re
from itertools import count

from checker.terraform.source.module import Module


class NewNames:
    def __init__(self) -> None:
        self._by_purpose: dict[tuple[Module, str, object], str] = {}
        self._taken: set[tuple[Module, str, str]] = set()

    def free(self, module: Module, type_name: str, wanted: str, purpose: object) -> str:
        """A name that the module does not have yet. The same purpose always gets the same name."""
        if (module, type_name, purpose) not in self._by_purpose:
            stem = re.sub(r"[^\w-]|^(?=[\d-])", "_", wanted, flags=re.ASCII)
            options = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            declared = module.resources.get(type_name, {})
            name = next(n for n in options if n not in declared and (module, type_name, n) not in self._taken)
            self._taken.add((module, type_name, name))
            self._by_purpose[module, type_name, purpose] = name
        return self._by_purpose[module, type_name, purpose]
