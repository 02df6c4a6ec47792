"""YAML keeps the last of two equal keys, so a second `require` would silently replace the first."""

from __future__ import annotations

from contextlib import suppress

import yaml

from checker.graph import InputError, SourceFile, Span


def refuse_repeated_keys(source: SourceFile) -> None:
    """The text must have been parsed before, so that its depth and aliases are known to be within limits."""
    with suppress(yaml.YAMLError):  # this loader is stricter about stray characters
        for document in yaml.compose_all(source.text, yaml.SafeLoader):
            _check(document, source)


def _check(node: yaml.Node, source: SourceFile) -> None:
    if isinstance(node, yaml.SequenceNode):
        for element in node.value:
            _check(element, source)
    elif isinstance(node, yaml.MappingNode):
        names = set()
        for key, value in node.value:
            if (name := str(key.value)) in names:
                span = Span(source, key.start_mark.index, key.end_mark.index)
                raise InputError(span, f"`{name}` is given twice", hint="keep one, or put `---` between two rules")
            names.add(name)
            _check(value, source)
