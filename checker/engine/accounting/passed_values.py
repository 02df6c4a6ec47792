"""Values that reach nodes from outside the checked code: from a pipeline, a workspace's variables or a substitution."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from checker.common.caching import cached_method
from checker.common.patterns import regex
from checker.engine.analysis import Analysis
from checker.engine.base.changed_files import ChangedFiles
from checker.graph import InputError, Unknown
from checker.graph.span import display_path
from checker.graph.value import Assumed, OtherThan
from checker.inputs.files import Files, absolute, with_parents
from checker.terraform.source.graph import SourceGraph
from checker.topology.environments.outlines import NODE_SETTING_TYPES, node_settings
from checker.topology.environments.variable_cases import with_assumed

VARIABLE_FLAG = regex(r"""(?:TF_VAR_|-var(?:["'], *|[ =])["']?)(\w+) *[=:] *(\S*)""")
COMMENT = regex(r"\s*(?:#|//)")
_PIPELINE = regex(r"(?:\.gitlab-ci|atlantis|azure-pipelines|buildspec|Taskfile)\.ya?ml|Makefile|Jenkinsfile|.*\.sh")
_WORKSPACE_VARIABLES = regex(r'"(?:tfe|scalr|spacelift_environment|env0_configuration)_variable"|/tfe"')
_VARIABLE_FILE = regex(r"\w[\w./-]*\.tfvars(?:\.json)?\b")
_COMMAND = regex(r"\b(?:plan|apply|destroy|validate) ")
_PLAIN_VALUE = regex(r"""["']?([\w.-]+)["',\]]*""")
_NODE_PLACEHOLDER = regex(r"http(?:PutResponseHopLimit|Endpoint): *\W?(?:\$\{|\{\{[ .]*)(\w+)")
_ROLE_PLACEHOLDER = regex(r"role-arn\W?: *\W?\$\{(\w+)\}")
_UNKNOWN = OtherThan(())


class PassedValues:
    def __init__(self, now: Analysis, change: ChangedFiles, sources: Mapping[int, SourceGraph]) -> None:
        """`sources` are the roots that involve EKS, by their positions among the targets."""
        self._now = now
        self._change = change
        self._sources = sources

    def edit_in(self, text: str, old_text: str) -> str:
        """Why an edit of a file matters. Empty if it passes nothing else to nodes."""
        for name, place in self._node_placeholders.items():
            if _values(name, text) != _values(name, old_text):
                return f"this change edits `{name}` in it, which may fill in {place}; check the manifests made from it"
        for name, place in self._role_placeholders.items():
            if _values(name, old_text) and not any(_values(name, each) for each in self._edited_texts):
                return f"this change deletes `{name}` from it, which may fill in the role in {place}"
        return self._edited_variable(text, old_text) or self._switched_file(text, old_text)

    def _edited_variable(self, text: str, old_text: str) -> str:
        """A workflow may take a flag's value from its matrix, and a workspace's variables may come from a map."""
        passed = {name for each in (text, old_text) for name, _ in VARIABLE_FLAG.findall(each)}
        sets_any = _WORKSPACE_VARIABLES.search(text + old_text)
        for position, source in self._sources.items() if passed or sets_any else ():
            for name in (name for name in source.top.module.variables if sets_any or name in passed):
                if _values(name, text) != _values(name, old_text) and self._decides(position, name):
                    return f"this change edits `var.{name}` in it, on which nodes depend; check a plan"
        return ""

    def _switched_file(self, text: str, old_text: str) -> str:
        """Each variable file is judged at the base too, so to apply another one brings no new finding."""
        named, old_named = (set(_VARIABLE_FILE.findall(_without_comments(each))) for each in (text, old_text))
        added = set(text.splitlines()) - set(old_text.splitlines())
        if set(old_text.splitlines()) <= set(text.splitlines()):  # a new command leaves the others as they were
            named -= {
                name for line in added if _COMMAND.search(line) for name in _VARIABLE_FILE.findall(line)
            } - old_named
        for name in sorted(named ^ old_named) if text and old_text and "var-file" in text + old_text else ():
            for position, source in self._sources.items():
                for each in source.assignments.sets:
                    is_named = absolute(each.origin).match(name) and self._change.had_file(absolute(each.origin))
                    if is_named and any(self._decides(position, variable) for variable in each.attributes):
                        return f"this change alters where {each.origin} is used, on which nodes depend; check a plan"
        return ""

    @cached_method
    def _decides(self, position: int, name: str) -> bool:
        source = self._sources[position]
        if name not in source.top.module.variables:
            return False
        with suppress(InputError, RecursionError):
            without = source_with(self._now, position, name, _UNKNOWN)
            is_missed = any(f"var.{name} " in gap.reason for gap in without.unchecked(NODE_SETTING_TYPES))
            return is_missed or name in _missing_variables(without) or node_settings(without) != node_settings(source)
        return True

    @cached_property
    def _node_placeholders(self) -> dict[str, str]:
        """The names that Flux, `envsubst` or a template must fill in before it is known whether pods reach IMDS."""
        nodes = (verdict.node for verdict in self._now.assessment.verdicts if verdict.node.imds.pods_reach is None)
        manifests = (node.manifest for node in nodes if node.manifest and not node.manifest.resource)
        paths = [body.span.file.path for each in manifests for body in (each.body, *each.layers) if body.span]
        paths += (absolute(Path(each.root, each.address)) for each in self._now.unchecked if each.may_hold_nodes)
        return self._placeholders(_NODE_PLACEHOLDER, paths)

    @cached_property
    def _role_placeholders(self) -> dict[str, str]:
        if all(verdict.node.imds.pods_reach for verdict in self._now.assessment.verdicts):
            return {}
        return self._placeholders(
            _ROLE_PLACEHOLDER, [each.span.file.path for each in self._now.file_manifests if each.span]
        )

    def _placeholders(self, pattern: re.Pattern[str], paths: Collection[Path]) -> dict[str, str]:
        """A file that the change edits is judged or named for that edit."""
        texts = ((path, _text(self._change.now, path)) for path in sorted(set(paths) - self._change.edited))
        return {name: display_path(path) for path, text in texts for name in pattern.findall(text)}

    @cached_property
    def _edited_texts(self) -> list[str]:
        return [_text(self._change.now, path) for path in self._change.tracked]


def passed_by_pipelines(files: Files, root: Path) -> Iterator[tuple[str, Assumed]]:
    """The variables that the scripts and workflows in and above a root pass to Terraform, each with its value."""
    for folder in filter(files.contains, with_parents(root)):
        paths = [folder / name for name in files.names(folder) if _PIPELINE.fullmatch(name)]
        if files.is_folder(workflows := folder / ".github/workflows"):
            paths += (workflows / name for name in files.names(workflows))
        for path in paths:
            for name, value in VARIABLE_FLAG.findall(_without_comments(_text(files, path))):
                yield name, plain[1] if (plain := _PLAIN_VALUE.fullmatch(value)) else _UNKNOWN


def source_with(analysis: Analysis, position: int, name: str, value: Assumed) -> SourceGraph:
    root = analysis.inputs.targets[position].root
    assert root is not None
    return with_assumed(root, {name: value}).source_graph(analysis.inputs.modules)


def _missing_variables(graph: SourceGraph) -> set[str]:
    resources = (each for type_name in NODE_SETTING_TYPES for each in graph.of_type(type_name))
    settings = (each.values.at(name) for each in resources for name in ("ami_type", "metadata_options", "version"))
    unknowns = (value.data for setting in settings for value in setting.walk() if isinstance(value.data, Unknown))
    return {name for each in unknowns for name in each.variables}


def _values(name: str, text: str) -> list[str]:
    """What a text assigns to a name, directly or as `key = "name"` followed by a `value`."""
    if name not in text:
        return []
    word = rf"(?:TF_VAR_|(?<![\w.{{-])){re.escape(name)}"
    found = re.findall(rf"""{word}(?:["']? *[=:]|"\s[^{{}}]{{0,400}}?\bvalue *=) *(.*)""", _without_comments(text))
    return list(filter(None, (value.strip("\"', \r") for value in found)))


def _without_comments(text: str) -> str:
    return "\n".join(line for line in text.splitlines() if not COMMENT.match(line))


def _text(files: Files, path: Path) -> str:
    with suppress(InputError):
        return files.source(path).text
    return ""
