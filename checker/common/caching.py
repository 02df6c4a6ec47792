"""Caches and indexes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from types import MethodType
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Key = TypeVar("_Key")


def cached_method(
    method: Callable[Concatenate[Any, _Arguments], _Result],
) -> cached_property[Callable[_Arguments, _Result]]:
    """Like `functools.cache`, but each instance has its own cache, which is freed with it."""
    return cached_property(lambda self: cast("Callable[_Arguments, _Result]", cache(MethodType(method, self))))


def grouped(pairs: Iterable[tuple[_Key, _Result]]) -> dict[_Key, list[_Result]]:
    """The values under each key, in order. A key that has none gives an empty list."""
    groups: dict[_Key, list[_Result]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
