"""Rewrites a MIME archive that the user wrote out."""

from __future__ import annotations

import re
import textwrap

from checker.common.patterns import regex
from checker.edits import NoPatchError
from checker.eks.bootstrap.mime import read_archive
from checker.eks.bootstrap.user_data import CLOUD_CONFIG, NODE_CONFIG, Part
from checker.fixes.bootstrap import documents
from checker.fixes.bootstrap.documents import INSERT
from checker.fixes.bootstrap.flags import NodeSettings
from checker.fixes.bootstrap.reading import is_mistyped_config, serves_bootstrap
from checker.fixes.bootstrap.translator import Translator, completed_config, refuse_encoded
from checker.fixes.bootstrap.written_text import WrittenText
from checker.graph import Value

_BOUNDARY = regex(r"""boundary=["']?([^"'\s;]+)""", re.IGNORECASE)


def _well_formed(string: str) -> str:
    """Repairs what nodeadm refuses: indentation, a missing blank line or closing boundary, and a wrong type."""
    string = textwrap.dedent(string).lstrip("\n")
    boundary = _BOUNDARY.search(string)
    if boundary is None or INSERT.search(boundary[1]):
        return string
    delimiter = re.escape(f"--{boundary[1]}")
    string = re.sub(rf"(?mi)^({delimiter}\n(?:(?:Content|MIME)-[\w-]+:.*\n)++)(?!\n)", r"\1\n", string)
    for each in reversed(read_archive(string).sections):
        if is_mistyped_config(Part(each.content_type, Value(string[each.start : each.end]))):
            opening = string.rfind(f"--{boundary[1]}", 0, each.start)
            string = f"{string[:opening]}--{boundary[1]}\nContent-Type: {NODE_CONFIG}\n\n{string[each.start :]}"
    if re.search(rf"(?m)^{delimiter}--", string):
        return string
    return re.sub(rf"\n(?:{delimiter}\s*)?\Z", "\n", string.rstrip() + "\n") + f"--{boundary[1]}--\n"


def in_archive(translator: Translator, text: WrittenText, missing: list[str]) -> str:
    string = _well_formed(text.string)
    sections = read_archive(string).sections
    if not sections or any(each.is_nested for each in sections):
        raise NoPatchError("its MIME archive cannot be read as it is written")
    delimiter = next(line for line in reversed(string[: sections[0].start].split("\n")) if line.startswith("--"))
    settings, own_config = NodeSettings(), None
    edits: list[tuple[int, int, str]] = []
    for each in sections:
        body = string[each.start : each.end]
        refuse_encoded(body)
        part = Part(each.content_type, Value(body))
        if part.is_node_config:
            own_config = own_config or each
        elif serves_bootstrap(part):
            if part.format == "cloud-config" or each.content_type == CLOUD_CONFIG:
                raise NoPatchError("the call of bootstrap.sh lies within a cloud-config")
            script = translator.script(text, body, is_merged=bool(translator.node.boot.merged_by))
            settings = script.settings
            opening, closing = string.rfind(delimiter, 0, each.start), string.find(delimiter, each.end)
            edits.append((each.start, each.end, script.rest) if script.rest else (opening, closing, ""))
    if own_config and not edits:
        body = string[own_config.start : own_config.end]
        edits.append((own_config.start, own_config.end, completed_config(translator, text, body, missing)))
    else:
        translator.add_cluster(text, settings, missing)
        if settings.fields or sum(not new for _, _, new in edits) == len(sections):
            first = string.rfind(delimiter, 0, sections[0].start)
            edits.append(
                (first, first, documents.section(delimiter, (NODE_CONFIG, documents.node_config(settings.fields))))
            )
    for start, end, new in sorted(edits, reverse=True):
        string = string[:start] + new + string[end:]
    return string
