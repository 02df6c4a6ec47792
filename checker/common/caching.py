"""Caching for methods."""

from collections.abc import Callable
from functools import cache, cached_property
from types import MethodType
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def cached_method(
    method: Callable[Concatenate[Any, _Arguments], _Result],
) -> cached_property[Callable[_Arguments, _Result]]:
    """Like `functools.cache`, but each instance has its own cache, which is freed with it."""
    return cached_property(lambda self: cast("Callable[_Arguments, _Result]", cache(MethodType(method, self))))
