"""One renderer for each format, over the same result."""

from __future__ import annotations

from importlib import import_module

from checker.result import Result

FORMATS = ("terminal", "json", "markdown", "sarif", "junit", "gitlab", "rdjson", "github", "atlantis")


def render(result: Result, format_name: str, *, color: bool = False, width: int = 80) -> str:
    """The report, ending in a line break. `color` and `width` apply to the terminal format alone."""
    if format_name not in FORMATS:
        raise ValueError(f"unknown format {format_name!r}; the formats are {', '.join(FORMATS)}")
    options = {"color": color, "width": width} if format_name == "terminal" else {}
    report: str = import_module(f"{__name__}.{format_name}").render(result, **options)
    return report
