"""Values that reach nodes from outside the checked code: from a pipeline, a workspace's variables or a substitution."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.common.patterns import regex
from checker.common.words import listed
from checker.engine.accounting.pipelines import (
    UNKNOWN_VALUE,
    passed_by_pipelines,
    text_of,
    values_of,
    variable_files_in,
    variable_flags,
    without_comments,
)
from checker.engine.analysis import Analysis
from checker.engine.base.changed_files import ChangedFiles
from checker.engine.places import address_key
from checker.graph.span import display_path
from checker.graph.value import Assumed
from checker.inputs.files import absolute
from checker.terraform.roots import Root
from checker.terraform.source.graph import SourceGraph
from checker.topology.environments.outlines import NODE_SETTING_TYPES, outline
from checker.topology.environments.variable_cases import with_assumed

_WORKSPACE_VARIABLES = regex(r'"(?:tfe|scalr|spacelift_environment|env0_configuration)_variable"|/tfe"')
_GET_ENV = regex(r'get_env\(\s*"(\w+)"')
_ROUTINE = regex(r"(?i)password|secret|(?:token|api_key|image_tag|app_version|sha)$")
"""Variables that pipelines often edit, and that code which cannot be read is unlikely to use for its nodes."""
_COMMAND = regex(r"\b(?:plan|apply|destroy|validate) ")
_NODE_PLACEHOLDER = regex(r"http(?:PutResponseHopLimit|Endpoint): *\W?(?:\$\{|\{\{[ .]*)(\w+)")
_ROLE_PLACEHOLDER = regex(r"role-arn\W?: *\W?\$\{(\w+)\}")


class PassedValues:
    def __init__(self, now: Analysis, change: ChangedFiles, sources: Mapping[int, SourceGraph]) -> None:
        """`sources` are the roots that involve EKS, by their positions among the targets."""
        self._now = now
        self._change = change
        self._sources = sources

    def edit_in(self, text: str, old_text: str) -> str:
        """Why an edit of a file matters. Empty if it passes nothing else to nodes."""
        for name, place in self._node_placeholders.items():
            if values_of(name, text) != values_of(name, old_text):
                return f"this change edits `{name}` in it, which may fill in {place}; check the manifests made from it"
        for name, place in self._role_placeholders.items():
            if values_of(name, old_text) and not any(values_of(name, each) for each in self._edited_texts):
                return f"this change deletes `{name}` from it, which may fill in the role in {place}"
        text, old_text = without_comments(text), without_comments(old_text)
        lines, old_lines = text.splitlines(), set(old_text.splitlines())
        if old_lines.issubset(lines):
            text = "\n".join(line for line in lines if line in old_lines or not self._is_added_command(line))
        finders = (self._edited_variable, self._edited_environment, self._switched_file)
        return next(filter(None, (find(text, old_text) for find in finders)), "")

    def _is_added_command(self, line: str) -> bool:
        """A new command that passes no new value leaves the other commands as they were."""
        return bool(_COMMAND.search(line)) and self._passed_at_base.issuperset(variable_flags(line))

    @cached_property
    def _passed_at_base(self) -> set[tuple[str, Assumed]]:
        folders = {source.directory for source in self._sources.values()}
        return {flag for folder in folders for flag in passed_by_pipelines(self._change.before, folder)}

    def _edited_variable(self, text: str, old_text: str) -> str:
        """A workflow may take a flag's value from its matrix, and a workspace's variables may come from a map."""
        passed = {name for each in (text, old_text) for name, _ in variable_flags(each)}
        sets_any = _WORKSPACE_VARIABLES.search(text + old_text)
        for position, source in self._sources.items() if passed or sets_any else ():
            names = (name for name in source.top.module.variables if sets_any or name in passed)
            edited = tuple(name for name in names if values_of(name, text) != values_of(name, old_text))
            # A variable that has no value here is unknown already, so only a value can show its effect.
            given = ({name: ["", *values_of(name, each)][-1] for name in edited} for each in (text, old_text))
            if edited and (self._may_matter(position, edited) or any(self._alters(position, each) for each in given)):
                variables = listed((f"`var.{name}`" for name in edited), most=3)
                return f"this change edits {variables} in it, on which nodes or workloads may depend; check a plan"
        return ""

    def _edited_environment(self, text: str, old_text: str) -> str:
        """Terragrunt's `get_env` was judged by its default, or by `--terragrunt-env`."""
        for position, name in self._environment_names:
            new, old = values_of(name, text), values_of(name, old_text)
            root = _root(self._now, position)
            for value in dict.fromkeys((*new, *old)) if new != old else ():
                given = replace(root.given, terragrunt_env={**root.given.terragrunt_env, name: value})
                if self._is_judged_otherwise(position, replace(root, given=given)):
                    return f"this change edits `{name}` in it, which {root.name} reads; pass it with --terragrunt-env"
        return ""

    @cached_property
    def _environment_names(self) -> list[tuple[int, str]]:
        units = (position for position, source in self._sources.items() if source.unit)
        files = ((each, path) for each in units for path in self._now.roots[each].reads if path.suffix == ".hcl")
        return sorted(
            {(each, name) for each, path in files for name in _GET_ENV.findall(text_of(self._change.now, path))}
        )

    def _switched_file(self, text: str, old_text: str) -> str:
        """Each variable file is judged at the base too, so to apply another one brings no new finding."""
        if not (text and old_text and "var-file" in text + old_text):
            return ""
        named, old_named = variable_files_in(text), variable_files_in(old_text)
        for position, source in self._sources.items():
            for each in source.assignments.sets:
                path = absolute(each.origin)
                is_switched = any(map(path.match, named)) != any(map(path.match, old_named))
                if is_switched and self._change.had_file(path) and self._may_matter(position, tuple(each.attributes)):
                    return f"this change alters where {each.origin} is used, on which nodes may depend; check a plan"
        return ""

    @cached_method
    def _may_matter(self, position: int, names: tuple[str, ...]) -> bool:
        """Whether a verdict may depend on some variables. Where a root is not fully known, most variables may."""
        if self._sources[position].root in self._doubtful_roots and not all(map(_ROUTINE.search, names)):
            return True
        return self._alters(position, dict.fromkeys(names, UNKNOWN_VALUE))

    def _alters(self, position: int, values: Mapping[str, Assumed]) -> bool:
        return self._is_judged_otherwise(position, with_assumed(_root(self._now, position), values))

    def _is_judged_otherwise(self, position: int, root: Root) -> bool:
        alone = self._alone(position)
        targets = list(alone.inputs.targets)
        targets[position] = replace(targets[position], root=root)
        return _summary(alone.again(replace(alone.inputs, targets=targets), {})) != _summary(alone)

    @cached_method
    def _alone(self, position: int) -> Analysis:
        return self._now.restricted([position], [])

    @cached_property
    def _doubtful_roots(self) -> set[str]:
        assessment = self._now.assessment
        return {
            *(each.root for each in self._now.unchecked),
            *(each.root for each in assessment.nodes if each.imds.pods_reach is None),
            *(each.root for each in assessment.survey.workloads if each.reliance == "undetermined"),
        }

    @cached_property
    def _node_placeholders(self) -> dict[str, str]:
        """The names that Flux, `envsubst` or a template must fill in before it is known whether pods reach IMDS."""
        nodes = (node for node in self._now.assessment.nodes if node.imds.pods_reach is None)
        manifests = (node.manifest for node in nodes if node.manifest and not node.manifest.resource)
        paths = [body.span.file.path for each in manifests for body in (each.body, *each.layers) if body.span]
        paths += (absolute(Path(each.root, each.address)) for each in self._now.unchecked if each.may_hold_nodes)
        return self._placeholders(_NODE_PLACEHOLDER, paths)

    @cached_property
    def _role_placeholders(self) -> dict[str, str]:
        if all(node.imds.pods_reach for node in self._now.assessment.nodes):
            return {}
        return self._placeholders(
            _ROLE_PLACEHOLDER, [each.span.file.path for each in self._now.file_manifests if each.span]
        )

    def _placeholders(self, pattern: re.Pattern[str], paths: Collection[Path]) -> dict[str, str]:
        """A file that the change edits is judged or named for that edit."""
        texts = ((path, text_of(self._change.now, path)) for path in sorted(set(paths) - self._change.edited))
        return {name: display_path(path) for path, text in texts for name in pattern.findall(text)}

    @cached_property
    def _edited_texts(self) -> list[str]:
        return [text_of(self._change.now, path) for path in self._change.tracked]


def source_with(analysis: Analysis, position: int, name: str, value: Assumed) -> SourceGraph:
    return with_assumed(_root(analysis, position), {name: value}).source_graph(analysis.inputs.modules)


def _root(analysis: Analysis, position: int) -> Root:
    root = analysis.inputs.targets[position].root
    assert root is not None
    return root


def _summary(analysis: Analysis) -> object:
    """What is known of the nodes, the workloads and the clusters."""
    assessment = analysis.assessment
    return (
        [outline(graph.source, NODE_SETTING_TYPES) for graph in analysis.graphs.values() if graph.source],
        {(address_key(each), each.imds.values, each.boot.family) for each in assessment.nodes},
        {(address_key(each), each.reliance) for each in assessment.survey.workloads},
        {each.name for each in analysis.clusters.all},
        set(map(address_key, analysis.unchecked)),
    )
