"""The configuration files of some applications, each read as a tree of settings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal

from checker.common.patterns import regex
from checker.graph import UNSET, Value, wrap
from checker.graph.merge import is_map
from checker.graph.value import HOLE
from checker.kubernetes.values import parsed

Format = Literal["yaml", "fluent-bit", "opentelemetry", "vault"]

_SECTION = regex(r"^[ \t]*\[(\w+)\][ \t]*$", re.MULTILINE)
_SETTING = regex(r"^[ \t]*([\w.]+)[ \t]+(\S+)", re.MULTILINE)
_STRING_OR_COMMENT = regex(r'("[^"\n]*")|#.*|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_BLOCK = regex(r'\b(seal|storage|backend)\s+"?(\w+)"?\s*(?:=\s*)?\{((?:"[^"\n]*"|\{\{[^{}]*\}\}|[^}"])*)')
_ARGUMENT = regex(r'\b(\w+)\s*=\s*"?([^"\s]*)')
_COMPONENTS = ("receivers", "processors", "exporters", "extensions")


def read_config(format_name: Format, content: Value) -> Value:
    """`content` is a file's text, or a map as a chart takes it. The result is unknown if it cannot be read."""
    if content.is_unknown and not (content.parts or content.entries or content.encodes):
        return content
    return _READERS[format_name](content)


def _yaml(content: Value) -> Value:
    return content if is_map(content) else parsed(content)


def _fluent_bit(content: Value) -> Value:
    """`filters` and `outputs`, each a list of plugins. Fluent Bit ignores case, so all is in lower case."""
    plugins: dict[str, list[dict[str, str]]] = defaultdict(list)
    _, *sections = _SECTION.split(content.known_text.lower())
    for name, body in zip(sections[::2], sections[1::2], strict=True):
        plugins[f"{name}s"].append(dict(_SETTING.findall(body)))
    if not sections:
        tree = _yaml(content)
        pipeline = tree.entries.get("pipeline", tree)
        for kind in ("filters", "outputs"):
            plugins[kind] = [_in_lower_case(plugin) for plugin in pipeline.at(kind).elements]
        # A filter can also run as a processor of an input or an output.
        owners = (*pipeline.at("inputs").elements, *pipeline.at("outputs").elements)
        plugins["filters"] += [_in_lower_case(step) for one in owners for step in one.at("processors", "logs").elements]
    return wrap({kind: found for kind, found in plugins.items() if found}, content.span)


def _in_lower_case(plugin: Value) -> dict[str, str]:
    return {name.lower(): value.known_text.lower() for name, value in plugin.entries.items()}


def _opentelemetry(content: Value) -> Value:
    """The components that the service uses, as lists by their type, such as `processors.resourcedetection`."""
    tree = _yaml(content)
    if not is_map(tree):
        return tree
    service = tree.at("service")
    users = [service, *service.at("pipelines").entries.values()]
    found: dict[str, dict[str, list[Value]]] = defaultdict(dict)
    for section in _COMPONENTS:
        lists = [user.at(section) for user in users]
        used = [name.known_text for names in lists for name in names.elements]
        if not service.is_given or any(names.is_unknown for names in lists) or HOLE in used:
            used += tree.at(section).entries  # the pipelines are elsewhere, or not known
        for name in dict.fromkeys(used):
            # Types are being renamed, as `resourcedetection` to `resource_detection`.
            component_type = name.partition("/")[0].replace("_", "").removesuffix("receiver")
            found[section].setdefault(component_type, []).append(tree.at(section).entries.get(name, UNSET))
    return wrap(dict(found), content.span)


def _vault(content: Value) -> Value:
    """The `seal` and `storage` blocks, as in `seal.awskms.access_key`. Helm's template syntax may be among them."""
    text = content.known_text
    if is_map(content) or content.encodes or text.lstrip().startswith("{"):
        return _yaml(content)
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for kind, name, body in _BLOCK.findall(_STRING_OR_COMMENT.sub(r"\1", text)):
        found["seal" if kind == "seal" else "storage"][name] = dict(_ARGUMENT.findall(body))
    return wrap(dict(found), content.span)


_READERS: dict[Format, Callable[[Value], Value]] = {
    "yaml": _yaml,
    "fluent-bit": _fluent_bit,
    "opentelemetry": _opentelemetry,
    "vault": _vault,
}
