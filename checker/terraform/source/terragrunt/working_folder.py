"""The folder in which Terragrunt runs Terraform: the module, then the unit's own files, then generated ones."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import ModuleCall, SourceFile, Span, Unchecked, Value, unknown
from checker.graph.merge import with_entries
from checker.graph.span import display_path
from checker.inputs.files import absolute
from checker.inputs.scanner import TERRAFORM_SUFFIXES, TERRAGRUNT_FILE, terraform_files
from checker.terraform.language import evaluate
from checker.terraform.language.scope import Functions, Scope
from checker.terraform.source.finder import Callee, CallSource, Modules, local_folder, missing_module_reason
from checker.terraform.source.module import Module
from checker.terraform.source.terragrunt.extra_arguments import argument_sets, environment_set, extra_arguments
from checker.terraform.source.terragrunt.generated import UNKNOWN_PIECE, GeneratedFiles
from checker.terraform.source.terragrunt.unit import Unit
from checker.terraform.source.variables import VariableSet, automatic_files, read_variable_file, variables_in
from checker.terraform.standins import likely_contents

_SETTINGS_FILE = regex("provider|backend|version|terraform|state")
"""The name of a generated file that holds no resources."""
_AUTOINCLUDE_FILE = "terragrunt.autoinclude.hcl"


def source_folder(unit: Unit, source: str) -> Path | None:
    """The folder that a source names if it is a path. Terragrunt takes one without a leading `./` too."""
    path = source.partition("?")[0].replace("//", "/")
    folder = local_folder(path, unit.directory)
    if folder is None and ":" not in source and unit.run.files.is_folder(unit.run.locate(unit.directory / path)):
        folder = absolute(unit.directory / path)
    return folder and unit.run.locate(folder)


class WorkingFolder:
    def __init__(self, modules: Modules, unit: Unit) -> None:
        self.unit = unit
        self.own_folder = unit.file.path.parent
        """Where the unit's files are kept."""
        self._modules = modules
        self._files = modules.files

    @cached_property
    def module_folder(self) -> Path | None:
        """The folder of the checkout that the unit's source names."""
        source = self.unit.source
        if not source.is_given:
            return self.own_folder
        if source.text is None:
            return None
        return source_folder(self.unit, source.text) or self._modules.own_folder(source.text, self.own_folder)

    @property
    def folder_read(self) -> Path | None:
        """With `--base`, the module at the revision of this repository that the source asks for."""
        source = self.unit.source.text
        if source and self.module_folder and not source_folder(self.unit, source):
            return self._modules.at_revision(source, "", self.own_folder)
        return None

    @cached_property
    def callee(self) -> Callee:
        """The code that is run. If the module cannot be read, only the files that the unit adds."""
        found = self._source_module or Callee(Module(self.own_folder, {}))
        texts = {**found.module.texts, **self._added}
        if texts == found.module.texts:
            return found
        module = Module(found.module.directory, {name: texts[name] for name in terraform_files(sorted(texts))})
        return replace(found, module=module)

    @property
    def own_files(self) -> set[SourceFile]:
        return {text.file for text in self._added.values()}

    @property
    def functions(self) -> Functions:
        return {UNKNOWN_PIECE: self._generated.unknown_piece}

    def as_call(self, scope: Scope) -> ModuleCall:
        attributes, callee = self.unit.body.attributes, self.callee
        span = attributes["inputs"].span if "inputs" in attributes else self.unit.source.span
        if self.unit.run.declaration and not (span and span.file.owned):
            span = self.unit.run.declaration[0].span
        return ModuleCall(
            "",
            callee.source,
            callee.version,
            span=span,
            arguments=self._arguments(scope),
            doubt=callee.doubt,
            is_own_copy=callee.is_own_copy,
        )

    def _arguments(self, scope: Scope) -> Value:
        """The unit's inputs, and the variable files and flags that overrule them."""
        passed: dict[str, Value] = {}
        for each in self.variables:
            passed |= {name: evaluate(written.expression, scope) for name, written in each.attributes.items()}
            passed |= {name: unknown(f"{each.origin}{name} sets it", text.span) for name, text in each.texts.items()}
        return with_entries(self.unit.inputs, {**self.unit.inputs.entries, **passed}) if passed else self.unit.inputs

    def locate(self, path: Path) -> Path:
        """A file of the unit takes the place of the module's file of the same name."""
        top = self.callee.module.directory
        if path.is_relative_to(top):
            own = self.own_folder / path.relative_to(top)
            if self._files.is_file(own) or (self._files.is_folder(own) and not self._files.is_folder(path)):
                return own
        return self.unit.run.locate(path)

    @cached_property
    def variables(self) -> list[VariableSet]:
        """The weakest first."""
        blocks = extra_arguments(self.unit)
        names = automatic_files({*self._copied_names, *self._generated.texts, *self._generated.unreadable})
        return [
            *self._autoincluded(),
            *map(environment_set, blocks),
            *filter(None, map(self._variable_file, names)),
            *(found for block in blocks for found in argument_sets(block, self._variable_file)),
        ]

    def _autoincluded(self) -> Iterator[VariableSet]:
        """Terragrunt merges this into the unit only when an experiment is on."""
        declaration = self.unit.run.declaration
        if (declaration and declaration[0].body.blocks_of("autoinclude")) or _AUTOINCLUDE_FILE in self._copied_names:
            yield VariableSet("autoinclude", unreadable="hopcheck does not read it")

    def unchecked(self, root: str) -> Iterator[Unchecked]:
        for name, cause in self._generated.unreadable.items():
            if name.endswith(TERRAFORM_SUFFIXES) and not _SETTINGS_FILE.search(name):
                yield Unchecked(root, name, f"Terragrunt generates it, and {cause}")
        if self._source_module is None and (self.unit.source.is_given or not self._added):
            yield from self._missing_module(root)

    def _missing_module(self, root: str) -> Iterator[Unchecked]:
        unit, source = self.unit, self.unit.source
        values = " ".join(value.text or "" for value in unit.inputs.walk())
        values += "".join(f"\n{expression.span.text}" for expression, _ in unit.input_expressions())
        label = unit.directory.name if source.is_given else ""
        contents = likely_contents(source.display_text, unit.inputs.entries, label, values)
        if not source.is_given:
            # Without a source or Terraform files it is most often a file for others to include.
            if contents == "nodes":
                yield Unchecked(root, TERRAGRUNT_FILE, "it has no source, and no Terraform files are beside it")
        elif contents != "neither":
            may_be_anything = contents == "unclear" and (source.is_unknown or self.module_folder is not None)
            may_hold_nodes = contents == "nodes" or may_be_anything
            next_step = "check its plan, from `terragrunt run --all --json-out-dir DIR plan`"
            reason = missing_module_reason(source, next_step, may_hold_nodes=may_hold_nodes)
            yield Unchecked(root, TERRAGRUNT_FILE, reason, may_hold_nodes=may_hold_nodes)

    @cached_property
    def _source_module(self) -> Callee | None:
        source = self.unit.source
        if source.text and not source_folder(self.unit, source.text):
            return self._modules.not_downloaded(CallSource(source, "", self.unit.inputs.entries), self.own_folder)
        module = self._modules.at(self.module_folder) if self.module_folder else None
        if module is None:
            return None
        # Terragrunt's functions give absolute paths, which a report should not repeat.
        return Callee(module, display_path(module.directory) if source.text else "")

    @cached_property
    def _copied_names(self) -> set[str]:
        names = set(self._files.names(self.own_folder))
        if self._source_module:
            names.update(self._files.names(self._source_module.module.directory))
        return names

    @cached_property
    def _generated(self) -> GeneratedFiles:
        return GeneratedFiles(self.unit, self._copied_names)

    @cached_property
    def _added(self) -> dict[str, Span]:
        """The unit's own and generated Terraform files. They must not replace a stand-in's, whose names are made up."""
        names = terraform_files(self._files.names(self.own_folder))
        texts = {name: self._files.source(self.own_folder / name).whole for name in names}
        texts |= {name: self._generated.texts[name] for name in terraform_files(self._generated.texts)}
        if self._source_module and self._source_module.stand_in:
            return {f"unit-{name}" if "override" not in name else name: text for name, text in texts.items()}
        return texts

    def _variable_file(self, written: str) -> VariableSet | None:
        name, generated = written.removeprefix("./"), self._generated
        if name in generated.texts:
            return variables_in(name, generated.texts[name])
        if name in generated.unreadable:
            return VariableSet(name, unreadable=generated.unreadable[name])
        for folder in (self.unit.directory, self.callee.module.directory):
            path = self.unit.run.locate(absolute(folder / written))
            if self._files.contains(path) and self._files.exists(path):
                return read_variable_file(self._files, path)
        path = self.unit.run.locate(absolute(self.unit.directory / written))
        if not self._files.contains(path):
            return VariableSet(display_path(path), unreadable="it is outside the repository being checked")
        return None
