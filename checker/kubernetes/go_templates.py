"""Text with `{{ }}` in it, as far as it can be read without a template engine."""

from __future__ import annotations

import re
from collections.abc import Mapping

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import Unknown, Value
from checker.inputs.yaml_text import substituted

ACTION = regex(r"\{\{(-? ?`[^`]{0,2000}+` ?-?|(?:[^{}]|\{(?!\{)|\}(?!\})){0,2000}+)\}\}")
CONTROL = regex(r"\{\{-?\s*(if|range|with|define|block|else|end)\b")


def code_of(action: re.Match[str]) -> str:
    return action[1].strip("-").strip()


def filled(text: Value, parameters: Mapping[str, Value], cause: Unknown) -> Value:
    """A string with each parameter filled in, and an unknown piece for every other action.

    If it has a condition or a loop, the whole string is unknown.
    """
    written = text.known_text
    if "{{" not in written:
        return text
    if CONTROL.search(written):
        return replace(text, data=cause, parts=())

    def filling(action: re.Match[str]) -> Value:
        # A default does not apply to a parameter that is set.
        name, has_default, rest = code_of(action).removeprefix(".").partition("| default ")
        value = parameters.get(name.strip())
        if has_default and ("|" in rest or not (value and value.text)):
            value = None
        return Value(cause) if value is None or value.text is None else Value(value.text)

    return substituted(text, ACTION, filling)
