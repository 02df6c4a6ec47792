"""`format` and `formatlist`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.functions.emitters import json_pieces, json_string
from checker.terraform.language.functions.signature import on_values, regrouped
from checker.terraform.language.scalars import Number, boolean_of, integer_of, number_of, string_of
from checker.terraform.language.strings import concatenate, graphemes, rope_of
from checker.terraform.language.types import ANY, STRING
from checker.terraform.language.values import Invalid, is_present, unknown_from

_VERB = regex(
    r"%(?:%|(?P<flags>[-+# 0]*+)(?P<width>[0-9]{0,9})(?:\.(?P<precision>[0-9]{0,9}))?"
    r"(?:\[(?P<position>[1-9][0-9]{0,8})\])?(?P<verb>.?))"
)


@on_values("format", STRING, rest=ANY, nulls=True, unknowns=True)
def _format(site: CallSite, specification: Value, *arguments: Value) -> Value:
    if specification.is_unknown:
        return site.unknown(specification, *arguments)
    text, rope = string_of(specification), rope_of(site, specification)
    pieces: list[Value] = []
    offset = position = used = 0
    for match in _VERB.finditer(text):
        site.spend(1)
        pieces += rope.pieces_in(offset, match.start() + (match[0] == "%%"))
        offset = match.end()
        if match[0] != "%%":
            position = int(match["position"] or position + 1)
            if position > len(arguments):
                raise Invalid("there are too few arguments")
            used = max(used, position)
            pieces.append(_formatted(site, match, arguments[position - 1]))
    if used < len(arguments):
        raise Invalid("there are too many arguments")
    return concatenate(site, pieces + rope.pieces_in(offset, len(text)), (specification, *site.contents(arguments)))


def _formatted(site: CallSite, match: re.Match[str], value: Value) -> Value:
    verb, flags, width = match["verb"], match["flags"], int(match["width"] or 0)
    precision = None if match["precision"] is None else int(match["precision"] or 0)
    site.reserve(max(width, precision or 0))
    if verb == "v" and ("#" in flags or not (value.is_unknown or value.text is not None)):
        value = concatenate(site, json_pieces(site, site.forced(value)))
    if verb in ("s", "v") and not width and precision is None and not isinstance(value.data, int | float):
        return value
    if value.is_unknown:
        return site.unknown(value, present=is_present(value)) if match[0] != "%d" else unknown_from(value)
    if verb and verb in "bdoxXeEfgG":
        text = _numeral(verb, flags, width, precision, value)
    else:
        text = _word(verb, precision, value)
        padding = ("0" if "0" in flags else " ") * (0 if verb == "t" else width - len(graphemes(text)))
        text = text + padding if "-" in flags else padding + text
    return replace(value, data=text, parts=(), encodes=None)


def _word(verb: str, precision: int | None, value: Value) -> str:
    if verb == "t":
        return "true" if boolean_of(value) else "false"
    if verb == "v":
        if isinstance(value.data, int | float) and not isinstance(value.data, bool):
            return ("-" if value.data < 0 else "") + _shortest(abs(value.data))
        return string_of(value)
    if verb not in ("s", "q"):
        raise Invalid("the format has a verb that is not supported")
    text = "".join(graphemes(string_of(value))[: precision or None])
    return json_string(text) if verb == "q" else text


def _numeral(verb: str, flags: str, width: int, precision: int | None, value: Value) -> str:
    number = integer_of(value) if verb in "bdoxX" else number_of(value)
    sign = "-" if number < 0 else "+" if "+" in flags else " " if " " in flags else ""
    if verb in "bdoxX":
        sign += {"b": "0b", "o": "0", "x": "0x", "X": "0X"}.get(verb, "") if "#" in flags else ""
        digits = format(abs(number), verb).zfill(precision or 0)
    elif verb in "gG" and precision is None:
        digits = _shortest(abs(number)).replace("e", "E" if verb == "G" else "e")
    else:
        digits = format(abs(number), f".{6 if precision is None else precision}{verb}")
    if "-" in flags:
        return (sign + digits).ljust(width)
    return sign + digits.zfill(width - len(sign)) if "0" in flags else (sign + digits).rjust(width)


def _shortest(number: Number) -> str:
    """Go's `%g`: all the digits, with an exponent from a million up."""
    decimal = Decimal(repr(number))
    if not number or -4 <= (exponent := decimal.adjusted()) < 6:
        return format(decimal, "f")
    digits = "".join(map(str, decimal.as_tuple().digits)).rstrip("0")
    return f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent:+03d}"


@on_values("formatlist", STRING, rest=ANY, nulls=True, unknowns=True)
def _formatlist(site: CallSite, specification: Value, *arguments: Value) -> Value:
    lengths = {len(argument.data) for argument in arguments if isinstance(argument.data, list)}
    if len(lengths) > 1:
        raise Invalid("the lists differ in length")
    vague = [argument for argument in arguments if argument.is_unknown and not is_present(argument)]
    if vague and not lengths:
        return site.unknown(specification, *arguments)
    rows = [_format(site, specification, *_row(arguments, position)) for position in range(min(lengths, default=1))]
    return regrouped(site, rows, arguments, "list")


def _row(arguments: Sequence[Value], position: int) -> list[Value]:
    return [argument.data[position] if isinstance(argument.data, list) else argument for argument in arguments]
