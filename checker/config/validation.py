"""Checks what a user wrote against a Struct, and blames the right line when it does not fit."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
from msgspec import inspect
from msgspec.inspect import AnyType, Metadata, NoneType, type_info

from checker.common.words import listed, nearest
from checker.graph import InputError, Span, Value

if TYPE_CHECKING:
    from msgspec.inspect import StructType, Type

T = TypeVar("T")
_TYPE_WORDS = {
    "object": "a mapping",
    "array": "a list",
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "date": "a date such as 2030-01-31",
}
Text = Annotated[str, msgspec.Meta(min_length=1)]


def unknown_name(where: Span | str | None, what: str, name: str, names: Iterable[str]) -> InputError:
    choices = sorted(names)
    guess = nearest(name, choices)
    if guess:
        return InputError(where or "", f"unknown {what} `{name}`; did you mean `{guess}`?")
    return InputError(where or "", f"unknown {what} `{name}`", hint=f"use one of: {', '.join(choices)}")


def require_version(document: Value, spelling: str, *, newest: int = 1) -> None:
    """Comes before any other check, since a later format may have keys that this release does not know."""
    version = document.at("version")
    if version.is_unset:
        raise InputError(document.span or "", "the format version is missing", hint=f"add `{spelling}` at the top")
    if type(version.data) is not int or not 1 <= version.data <= newest:
        cause = f"this release reads format version {listed(map(str, range(1, newest + 1)), 'or')} only"
        raise InputError(version.span or "", cause, hint=f"upgrade hopcheck, or write `{spelling}`")


def convert(value: Value, kind: type[T]) -> T:
    try:
        return msgspec.convert(value.plain(), kind)
    except msgspec.ValidationError as error:
        raise _fault(value, type_info(kind), "") or InputError(value.span or "", str(error)) from None
    except UnicodeError:
        raise InputError(value.span or "", "this is not UTF-8 text", hint="save the file as UTF-8") from None


def _fault(value: Value, info: Type, name: str) -> InputError | None:
    """msgspec names neither lines nor the keys of a dict, so look for the innermost part that does not fit."""
    choices = [_bare(member) for member in getattr(_bare(info), "types", (info,))]
    for choice in choices:
        if isinstance(choice, inspect.StructType) and isinstance(value.data, dict):
            return _struct_fault(value, choice)
        if isinstance(choice, inspect.DictType) and isinstance(value.data, dict):
            return _first(_fault(entry, choice.value_type, key) for key, entry in value.data.items())
        if isinstance(choice, inspect.CollectionType) and isinstance(value.data, list):
            if len(value.data) < (choice.min_length or 0):
                return InputError(value.span or "", f"`{name}` must not be empty")
            return _first(_fault(element, choice.item_type, name) for element in value.data)
    words = [word for choice in choices if isinstance(choice, inspect.LiteralType) for word in choice.values]
    if value.data in words or any(_accepts(choice, value.data) for choice in choices):
        return None
    if words:
        return unknown_name(value.span, f"`{name}` value", value.text or "", map(str, words))
    wanted = " or ".join(dict.fromkeys(filter(None, map(_wanted, choices))))
    return InputError(value.span or "", f"{f'`{name}`' if name else 'this'} must be {wanted}")


def _struct_fault(value: Value, info: StructType) -> InputError | None:
    fields = {field.encode_name: field for field in info.fields}
    for key, entry in value.entries.items():
        if key not in fields:
            return unknown_name(entry.key or entry.span, "key", key, fields)
        if fault := _fault(entry, fields[key].type, key):
            return fault
    missing = (key for key, field in fields.items() if field.required and key not in value.entries)
    return _first(InputError(value.span or "", f"`{key}` is missing") for key in missing)


def _first(faults: Iterable[InputError | None]) -> InputError | None:
    return next(filter(None, faults), None)


def _bare(info: Type) -> Type:
    return info.type if isinstance(info, Metadata) else info


def _scalar(info: Type) -> Any:
    """The annotation of a scalar type, with its constraints; None for any other type."""
    kinds = {"StrType": str, "IntType": int, "FloatType": float, "BoolType": bool, "DateType": date}
    kind: Any = kinds.get(type(info).__name__)
    limits = {key: limit for key in ("ge", "le", "min_length", "pattern") if (limit := getattr(info, key, None))}
    return Annotated[kind, msgspec.Meta(**limits)] if kind and limits else kind


def _accepts(info: Type, data: object) -> bool:
    if (scalar := _scalar(info)) is None:
        return isinstance(info, AnyType) or (isinstance(info, NoneType) and data is None)
    try:
        msgspec.convert(data, scalar)
    except msgspec.ValidationError:
        return False
    return True


def _wanted(info: Type) -> str:
    if isinstance(info, inspect.StructType | inspect.DictType):
        return _TYPE_WORDS["object"]
    if isinstance(info, inspect.CollectionType):
        return _TYPE_WORDS["array"]
    words = _TYPE_WORDS.get(type(info).__name__.removesuffix("Type").lower(), "")
    limits = (("ge", " from {}"), ("le", " up to {}"), ("pattern", " that matches {}"), ("min_length", ", not empty"))
    return words + "".join(text.format(limit) for key, text in limits if (limit := getattr(info, key, None)))
