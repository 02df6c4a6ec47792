"""NodeConfig documents, as nodeadm decodes and merges them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.bootstrap.text import name_span
from checker.eks.bootstrap.user_data import Part
from checker.graph import UNSET, InputError, LimitError, Span, Value, unknown
from checker.inputs.yaml_text import documents

API_VERSION = "node.eks.aws/v1alpha1"
# From awslabs/amazon-eks-ami, nodeadm/internal/api and nodeadm/api/v1alpha1.
REQUIRED_FIELDS = {
    "name": "Name",
    "apiServerEndpoint": "Apiserver endpoint",
    "certificateAuthority": "Certificate authority",
    "cidr": "CIDR",
}
"""The fields of `spec.cluster`, and what nodeadm's errors call them."""
_TYPES: dict[str, Literal["a mapping", "a list of strings", "a string"]] = {
    "spec": "a mapping",
    "spec.cluster": "a mapping",
    **{f"spec.cluster.{name}": "a string" for name in REQUIRED_FIELDS},
    "spec.kubelet": "a mapping",
    "spec.kubelet.config": "a mapping",
    "spec.kubelet.flags": "a list of strings",
    "spec.containerd": "a mapping",
    "spec.containerd.config": "a string",
    "spec.containerd.baseRuntimeSpec": "a mapping",
    "spec.instance": "a mapping",
    "spec.instance.localStorage": "a mapping",
    "spec.featureGates": "a mapping",
}
PLACEHOLDER = regex(r"[$%{]\{")
"""A placeholder of envsubst, Helm or another tool that renders the text before nodeadm sees it."""


class Flaw(Struct, frozen=True):
    """Why nodeadm cannot decode a document."""

    word: str
    cause: str
    advice: str
    span: Span | None


class NodeConfig(Struct, frozen=True):
    part: Part
    body: Value
    """Unknown when the text cannot be parsed because parts of it are unknown."""
    flaw: Flaw | None = None

    def place(self, *path: str) -> Span | None:
        """The key of a field, else of the nearest one above it."""
        for depth in range(len(path), 0, -1):
            value = self.body.at(*path[:depth])
            span = value.key or name_span(value.span)
            if span and span.file.owned and span.text.strip("\"'") == path[depth - 1]:
                return span
            found = value.is_given and re.search(rf"\b({path[depth - 1]})[\"']?:", self.part.text.string)
            if found and (span := self.part.text.span(*found.span(1))):
                return span
        return None


def read_node_config(part: Part) -> NodeConfig:
    text = part.text
    if part.format == "script" and not (text.open_holes or "apiVersion" in text.string):
        advice = "write a NodeConfig here, and scripts in parts of their own"
        return NodeConfig(part, UNSET, Flaw("NodeConfig", "it is a shell script", advice, None))
    has_unknowns = bool(PLACEHOLDER.search(text.string) or text.open_holes)
    try:
        # nodeadm ignores every document but the first.
        body = next(iter(documents(text.cut(0, _end_of_first_document(text.string)))), UNSET)
    except InputError as error:
        if has_unknowns or isinstance(error, LimitError):
            return NodeConfig(part, unknown("it cannot be read"))
        start = error.span and Span(error.span.file, error.span.start, error.span.start)
        return NodeConfig(part, UNSET, Flaw("NodeConfig", "it is not valid YAML", "correct the YAML", start))
    if body.is_unknown:
        return NodeConfig(part, body)
    if has_unknowns and not body.entries:
        return NodeConfig(part, unknown("it cannot be read"))
    return NodeConfig(part, body, next(_flaws(NodeConfig(part, body), has_unknowns=has_unknowns), None))


def merged_field(configs: Sequence[NodeConfig], *path: str) -> tuple[NodeConfig | None, Value]:
    """A field of `spec` and the document that decides it: the last that sets it."""
    for config in reversed(configs):
        if (value := config.body.at("spec", *path)).is_given:
            return config, value
    return None, UNSET


def _end_of_first_document(text: str) -> int:
    content = re.search(r"(?m)^[ \t]*+(?!---|#)\S", text)
    separator = content and re.compile(r"(?m)^---").search(text, content.start())
    return separator.start() if separator else len(text)


def _flaws(config: NodeConfig, *, has_unknowns: bool) -> Iterator[Flaw]:
    body = config.body
    if not body.entries:
        yield Flaw("NodeConfig", "it is not a YAML mapping", "write a NodeConfig here", None)
        return
    for name, wanted in (("apiVersion", API_VERSION), ("kind", "NodeConfig")):
        value = body.at(name)
        if value.is_unset and not has_unknowns:
            yield Flaw(name, f"it has no {name}", f"add {name}: {wanted}", config.place("spec"))
        elif not (value.is_unset or _is_unknown(value)) and value.text != wanted:
            yield Flaw(name, f"its {name} is not {wanted}", f"must be {wanted}", config.place(name))
    for field, kind in _TYPES.items():
        if not _fits(body.at(*field.split(".")), kind):
            yield Flaw(field, f"{field} is not {kind}", f"must be {kind}", config.place(*field.split(".")))
    path = ("spec", "cluster", "certificateAuthority")
    if "-----BEGIN" in body.at(*path).known_text:
        advice = "must stay in base64, as EKS gives it"
        yield Flaw(path[-1], "its certificateAuthority is PEM text", advice, config.place(*path))


def _is_unknown(value: Value) -> bool:
    return value.is_unknown or bool(PLACEHOLDER.search(value.text or ""))


def _fits(value: Value, kind: str) -> bool:
    if value.is_unset or _is_unknown(value):
        return True
    if kind == "a string":
        return isinstance(value.data, str)
    if kind == "a mapping":
        return value.text is None and not isinstance(value.data, list)
    return isinstance(value.data, list) and all(_fits(element, "a string") for element in value.elements)
