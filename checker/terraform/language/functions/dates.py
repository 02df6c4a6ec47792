"""Functions of timestamps."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from fractions import Fraction

from checker.terraform.language.functions.signature import on_data
from checker.terraform.language.types import STRING
from checker.terraform.language.values import Invalid

_TIMESTAMP = r"(?a)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)"
_AMOUNT = r"([0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(ns|us|\u00b5s|\u03bcs|ms|s|m|h)"
_NANOSECONDS = {"ns": 1, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_NANOSECONDS |= dict.fromkeys(("us", "\u00b5s", "\u03bcs"), 1000)


def _moment(text: str) -> datetime:
    try:
        if re.fullmatch(_TIMESTAMP, text):
            return datetime.fromisoformat(text)
    except ValueError:
        pass
    raise Invalid("the timestamp is not in RFC 3339 form")


@on_data("timeadd", STRING, STRING, keeps_present=True)
def _timeadd(timestamp: str, duration: str) -> str:
    if not re.fullmatch(rf"[-+]?(?:0|(?:{_AMOUNT})++)", duration):
        raise Invalid("the duration is not valid")
    total = sum(Fraction(amount) * _NANOSECONDS[unit] for amount, unit in re.findall(_AMOUNT, duration))
    try:
        moment = _moment(timestamp) + timedelta(microseconds=(-total if duration[0] == "-" else total) // 1000)
    except OverflowError:
        raise Invalid("the result is out of range") from None
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


@on_data("timecmp", STRING, STRING)
def _timecmp(first: str, second: str) -> int:
    left, right = _moment(first), _moment(second)
    return (left > right) - (left < right)


def _fields(moment: datetime) -> dict[str, str]:
    """Python's names of months and days are English, as long as nothing calls `setlocale`."""
    offset, noon = moment.isoformat()[-6:], "PM" if moment.hour >= 12 else "AM"
    fields = {"YYYY": f"{moment.year:04}", "YY": f"{moment.year % 100:02}", "AA": noon, "aa": noon.lower()}
    fields |= {"MMMM": f"{moment:%B}", "MMM": f"{moment:%b}", "EEEE": f"{moment:%A}", "EEE": f"{moment:%a}"}
    numbers = (moment.month, moment.day, moment.hour, moment.hour % 12 or 12, moment.minute, moment.second)
    for letter, number in zip("MDhHms", numbers, strict=True):
        fields |= {letter: str(number), letter * 2: f"{number:02}"}
    compact, is_utc = offset.replace(":", ""), offset == "+00:00"
    return fields | {
        "ZZZZZ": offset,
        "ZZZZ": compact,
        "ZZZ": "UTC" if is_utc else compact,
        "Z": "Z" if is_utc else offset,
    }


@on_data("formatdate", STRING, STRING, keeps_present=True)
def _formatdate(layout: str, timestamp: str) -> str:
    fields = _fields(_moment(timestamp)) | {"''": "'"}

    def fill(match: re.Match[str]) -> str:
        if match[0] in fields:
            return fields[match[0]]
        if match["quoted"] is None:
            raise Invalid("the format is not valid")
        return match["quoted"].replace("''", "'")

    return re.sub(r"''|'(?P<quoted>(?:''|[^'])*+)'|'|([A-Za-z])\2*", fill, layout)
