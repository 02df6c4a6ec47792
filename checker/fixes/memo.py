"""Work that the fixes of many findings share."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from checker.edits.changes import NoSoundEditError

_Result = TypeVar("_Result")


class Memo:
    """Computes each key once. A refusal is remembered too."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        if key not in self._results:
            try:
                self._results[key] = compute()
            except NoSoundEditError as error:
                self._results[key] = error
        if isinstance(self._results[key], NoSoundEditError):
            raise NoSoundEditError(*self._results[key].args)
        result: _Result = self._results[key]
        return result
