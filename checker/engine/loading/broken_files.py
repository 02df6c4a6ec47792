"""Whether a folder that cannot be parsed fails the run."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from checker.common.patterns import regex
from checker.config import Config
from checker.engine.loading.log import with_exclude_advice
from checker.graph import InputError
from checker.inputs.files import Files, absolute, with_parents
from checker.inputs.scanner import STACK_FILE, TERRAGRUNT_FILES, component_files, terraform_files
from checker.terraform.source.finder import local_folder
from checker.terraform.standins import likely_contents, mentions_kubernetes

_GENERAL_TYPE = regex(r"(data\.)?(aws_(autoscaling_group|launch_template|efs_\w+|iam_policy(_document)?)|local_\w+)")
"""These types are common outside Kubernetes, so they matter only in a file that mentions it."""
_COMMENT_LINE = regex(r"^[ \t]*(?:#|//).*", re.MULTILINE)
_CALL = regex(r'^[ \t]*(?:module|unit|stack|component)[ \t]+"?([\w-]*)|"module"\s*:', re.MULTILINE)
_SOURCE = regex(r'\bsource"?\s*[=:]\s*"([^\n]*?)"[ \t]*(?:[,}#\r]|//|$)', re.MULTILINE)
_COMPUTED_START = regex(r"^.*\}/*")
_SOURCE_KEY = regex(r'\bsource"?\s*[=:]')
_ARGUMENT = regex(r"^[ \t]*([\w-]+)[ \t]*=", re.MULTILINE)


class BrokenFolders:
    """Judges by words alone, since the text cannot be parsed."""

    def __init__(self, files: Files, config: Config, types: Collection[str], named: Collection[Path] = ()) -> None:
        """`types` are the resource types that can affect a verdict. A fault in a `named` folder always counts."""
        self._named = named
        self._files = files
        self._config = config
        self._types = types

    def problems(self, error: InputError, folder: Path) -> list[InputError]:
        """Empty if the fault is in a root that cannot affect a verdict."""
        if folder in self._named:
            return [error]
        return [with_exclude_advice(error, folder, self._config)] if self._folder_matters(folder, set()) else []

    def may_hold_nodes(self, folder: Path) -> bool:
        """Whether a folder may hold nodes or workloads. IAM roles and policies alone do not count."""
        types = [name for name in self._types if "aws_iam_" not in name]
        return BrokenFolders(self._files, self._config, types)._folder_matters(folder, set())

    def _folder_matters(self, folder: Path, seen: set[Path]) -> bool:
        if folder in seen:
            return False
        seen.add(folder)
        try:
            names = self._files.names(folder)
        except InputError:
            return True
        code = [*terraform_files(names), *component_files(names)]
        names = [*code, *(name for name in names if name in (*TERRAGRUNT_FILES, STACK_FILE))]
        return not names or any(self._file_matters(folder / name, seen) for name in names)

    def _file_matters(self, path: Path, seen: set[Path]) -> bool:
        try:
            text = _COMMENT_LINE.sub("", self._files.source(path).text)
        except InputError:
            # A broken link is ignored unless its name suggests nodes. Any other unreadable file may hold anything.
            return self._files.is_file(path) or likely_contents(f"./{path.parent.name}/{path.stem}", ()) == "nodes"
        named = {type_name for type_name in self._types if type_name.removeprefix("data.") in text}
        if any(not _GENERAL_TYPE.fullmatch(type_name) or mentions_kubernetes(text) for type_name in named):
            return True
        if path.name in TERRAGRUNT_FILES:
            # With neither a source nor Terraform files, it runs whatever an included file names.
            has_no_code = not (_SOURCE_KEY.search(text) or terraform_files(self._files.names(path.parent)))
            if has_no_code and likely_contents("", (), path.parent.name, text) != "neither":
                return True
            return self._call_matters(path.parent.name, text, path.parent, seen)
        calls = list(_CALL.finditer(text))
        ends = [*(call.start() for call in calls[1:]), len(text)]
        bodies = ((call[1] or "", text[call.end() : end]) for call, end in zip(calls, ends, strict=False))
        return any(self._call_matters(label, body, path.parent, seen) for label, body in bodies)

    def _call_matters(self, label: str, text: str, caller: Path, seen: set[Path]) -> bool:
        written = _SOURCE.search(text)
        source = written[1] if written else ""
        if folder := self._folder_named_by(source, caller):
            return self._folder_matters(folder, seen)
        contents = likely_contents(source, _ARGUMENT.findall(text), label, text)
        if contents == "unclear":
            is_computed = source.endswith("}") if written else bool(_SOURCE_KEY.search(text))
            return is_computed or mentions_kubernetes(text)
        return contents != "neither"

    def _folder_named_by(self, source: str, caller: Path) -> Path | None:
        """A computed start, as in `${get_repo_root()}/modules/app`, usually means a parent folder."""
        if "${" not in source:
            folders = [local_folder(source.replace("//", "/"), caller)]
        elif rest := _COMPUTED_START.sub("", source):
            folders = [absolute(parent / rest) for parent in with_parents(caller) if self._files.contains(parent)]
        else:
            return None
        return next((each for each in folders if each and terraform_files(self._files.names(each))), None)
