"""Terraform's built-in functions, one module for each family."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from checker.graph import Value, unknown
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.functions.signature import Function
from checker.terraform.language.values import is_failed, taken_from

FAMILIES = (
    "mappings",
    "sequences",
    "casts",
    "text",
    "format_strings",
    "documents",
    "filesystem",
    "encodings",
    "numbers",
    "patterns",
    "network",
    "dates",
    "deep_merge",
)
"""Common and small families come first: each is imported only when those before it lack a function."""


def family(name: str) -> dict[str, Function]:
    functions: dict[str, Function] = import_module(f"{__name__}.{name}").FUNCTIONS
    return functions


@cache
def _find(name: str) -> Function | None:
    return next((functions[name] for functions in map(family, FAMILIES) if name in functions), None)


def call(site: CallSite, name: str, arguments: list[Value]) -> Value:
    if failed := next(filter(is_failed, arguments), None):
        return failed
    if added := site.scope.context.functions.get(name):
        return taken_from(added(arguments), *arguments)
    if function := _find(name):
        return function.call(site, name, arguments)
    called = "a function that it calls" if site.scope.is_constant else f"the function {name}()"
    return site.unknown(unknown(f"hopcheck does not evaluate {called}"), *arguments)
