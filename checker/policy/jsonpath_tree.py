"""JSONPath text as plain data, parsed by jsonpath-ng.

The build hook stores the trees of the built-in rules, so that a usual run need not import the library. It runs this
file on its own, which is why nothing of `checker` is imported here.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import jsonpath_ng as ast
from jsonpath_ng.exceptions import JSONPathError
from jsonpath_ng.ext import filter as filters
from jsonpath_ng.ext.iterable import Len
from jsonpath_ng.ext.parser import ExtendedJsonPathParser

Tree = list[Any]
"""A path is a list of steps. A step or a test is its kind, then its parts."""


@cache
def _parser() -> ExtendedJsonPathParser:
    return ExtendedJsonPathParser()


def parse(text: str) -> Tree:
    """Raises ValueError with the cause."""
    try:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            path = _parser().parse(text)
    except DeprecationWarning as warning:
        # What the library is about to drop must not become part of the format.
        raise ValueError(str(warning).partition(": ")[2].partition(" See http")[0]) from None
    except (JSONPathError, ValueError, TypeError) as error:
        raise ValueError(str(error).strip()) from None
    except Exception:  # the library's named operators raise errors of their own
        raise ValueError("a named operator is malformed") from None
    return list(_steps(path))


def _steps(path: ast.JSONPath) -> Iterator[Tree]:
    pending = [path]
    while pending:
        match node := pending.pop():
            case ast.Child():
                pending += node.right, node.left
            case ast.Root():
                yield ["root"]
            case ast.Fields():
                yield ["names", *dict.fromkeys(node.fields)]
            case ast.Index():
                yield ["indices", *dict.fromkeys(node.indices)]
            case ast.Wildcard():
                yield ["every"]
            case filters.Filter():
                yield ["where", _test(node)]
            case Len():
                yield ["length"]
            case ast.This():
                pass
            case _:
                yield ["unsupported", str(node)]


def _test(node: ast.JSONPath) -> Tree:
    match node:
        case filters.Filter():
            return ["all", *map(_test, node.expressions)]
        case filters.And():
            return ["all", *map(_test, node.operands)]
        case filters.Or():
            return ["any", *map(_test, node.operands)]
        case filters.Expression():
            other = list(_steps(node.value)) if isinstance(node.value, ast.JSONPath) else node.value
            return ["check", list(_steps(node.target)), node.op, other]
    return ["unsupported", str(node)]
