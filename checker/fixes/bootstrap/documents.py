"""The text of a NodeConfig, and of the MIME archive that holds it beside scripts."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import count

from checker.common.patterns import regex
from checker.edits.values import NewValue, merge_all, nest, quoted, yaml, yaml_lines
from checker.eks.bootstrap.node_config import API_VERSION, REQUIRED_FIELDS
from checker.graph import HOLE

INSERT = regex(f"[\U000f0000-\U000ffffd{HOLE}]")
"""In a WrittenText, each interpolation or directive is replaced by one private-use character: an insert."""
CLUSTER_FIELDS = tuple(f"cluster.{name}" for name in REQUIRED_FIELDS)
MimePart = tuple[str, str]
"""A content type and a body."""


def node_config(fields: Mapping[str, NewValue]) -> str:
    """`fields` are by their paths under `spec`."""
    ordered = {name: fields[name] for name in (*CLUSTER_FIELDS, *sorted(fields)) if name in fields}
    spec = merge_all(nest(name.split("."), value) for name, value in ordered.items())
    text = f"apiVersion: {API_VERSION}\nkind: NodeConfig\n" + yaml({"spec": spec})
    for name, value in ordered.items():
        if isinstance(value, str) and "\n" in value:
            margin = "  " * (name.count(".") + 2)
            text = text.replace(f"{quoted(value)}\n", "|\n" + indented(value, margin))
    return text


def archive(parts: Sequence[MimePart]) -> str:
    names = ("BOUNDARY" if number == 1 else f"BOUNDARY{number}" for number in count(1))
    boundary = next(name for name in names if not any(f"--{name}" in body for _, body in parts))
    head = f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="{boundary}"\n\n'
    return head + "".join(section(f"--{boundary}", part) for part in parts) + f"--{boundary}--\n"


def section(delimiter: str, part: MimePart) -> str:
    content_type, body = part
    return f"{delimiter}\nContent-Type: {content_type}\n\n{body.strip(chr(10))}\n\n"


def with_interpreter(script: str) -> str:
    """cloud-init runs a part as a program, which takes a `#!` at its very start."""
    return script.lstrip() if script.lstrip().startswith(("#!", "#cloud-boothook")) else f"#!/bin/bash\n{script}"


def with_cluster_fields(document: str, fields: Mapping[str, NewValue]) -> str | None:
    """A NodeConfig in block style with more fields under `spec.cluster`. None for any other layout."""
    entries = {name.removeprefix("cluster."): value for name, value in fields.items()}
    for key, added in (("cluster", entries), ("spec", {"cluster": entries})):
        block = re.search(rf"(?m)^( *){key}:[ \t]*\n(\1 +)\S.*\n(?:\2.*\n)*", document.rstrip("\n") + "\n")
        if block:
            lines = "".join(yaml_lines(added, block[2]))
            return block.string[: block.end()] + lines + document[block.end() :]
        if re.search(rf"\b{key}\W*:", document):
            break
    return None


def indented(text: str, margin: str) -> str:
    return "\n".join(margin + line if line.strip() else line for line in text.split("\n"))


def heredoc(body: str, margin: str) -> str:
    """For a line with this margin. A script's own heredocs must not end it."""
    lines = {line.strip() for line in body.split("\n")}
    marker = next(name for number in count(1) if (name := "EOT" if number == 1 else f"EOT{number}") not in lines)
    return f"<<-{marker}\n{indented(body.rstrip(chr(10)), margin + '  ')}\n{margin}{marker}"
