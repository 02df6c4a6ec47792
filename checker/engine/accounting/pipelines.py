"""What workflows and scripts pass to Terraform. They come in many languages, so their text is searched."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from checker.common.patterns import regex
from checker.graph import InputError
from checker.graph.value import Assumed, OtherThan
from checker.inputs.files import Files, with_parents

_VARIABLE_FLAG = regex(r"""(?:TF_VAR_|-var(?:["'], *|[ =])["']?)(\w+) *[=:] *(\S*)""")
_COMMENT = regex(r"\s*(?:#|//)")
_PIPELINE = regex(r"(?:\.gitlab-ci|atlantis|azure-pipelines|buildspec|Taskfile)\.ya?ml|Makefile|Jenkinsfile|.*\.sh")
_VARIABLE_FILE = regex(r"\w[\w./-]*\.tfvars(?:\.json)?\b")
_COMPUTED_FILE = regex(r"(?<![\w./-])([\w./-]*)(?:\$\{\{.*?\}\}|\$[{(]?\w+[})]?)([\w./-]*\.tfvars(?:\.json)?)\b")
_WORD = regex(r"[\w-]+")
_PLAIN_VALUE = regex(r"""["']?([\w.-]+)["',\]]*""")
UNKNOWN_VALUE = OtherThan(())


def passed_by_pipelines(files: Files, root: Path) -> Iterator[tuple[str, Assumed]]:
    """The variables that the scripts and workflows in and above a root pass to Terraform, each with its value."""
    for folder in filter(files.contains, with_parents(root)):
        paths = [folder / name for name in files.names(folder) if _PIPELINE.fullmatch(name)]
        if files.is_folder(workflows := folder / ".github/workflows"):
            paths += (workflows / name for name in files.names(workflows))
        for path in paths:
            yield from variable_flags(without_comments(text_of(files, path)))


def variable_flags(text: str) -> Iterator[tuple[str, Assumed]]:
    for name, value in _VARIABLE_FLAG.findall(text):
        yield name, plain[1] if (plain := _PLAIN_VALUE.fullmatch(value)) else UNKNOWN_VALUE


def variable_files_in(text: str) -> set[str]:
    """In `${{ matrix.env }}.tfvars`, any word of the text may fill in the name."""
    computed = set(_COMPUTED_FILE.findall(text))
    words = set(_WORD.findall(text)) if computed else ()
    filled = " ".join(f"{start}{word}{end}" for start, end in computed for word in words)
    return set(_VARIABLE_FILE.findall(f"{_COMPUTED_FILE.sub('', text)} {filled}"))


def values_of(name: str, text: str) -> list[str]:
    """What a text assigns to a name, directly or as `key = "name"` followed by a `value`."""
    if name not in text:
        return []
    word = rf"(?:TF_VAR_|(?<![\w.{{-])){re.escape(name)}"
    assignment = rf"""{word}(?:["']? *[=:]|"\s[^{{}}]{{0,400}}?\bvalue *=) *(.*?)(?= -[\w-]|$)"""
    found = re.findall(assignment, without_comments(text), re.MULTILINE)
    return list(filter(None, (value.strip("\"', \r\\") for value in found)))


def without_comments(text: str) -> str:
    return "\n".join(line for line in text.splitlines() if not _COMMENT.match(line))


def text_of(files: Files, path: Path) -> str:
    with suppress(InputError):
        return files.source(path).text
    return ""
