"""A Terragrunt file, with those that it includes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import UNSET, InputError, Lazy, LimitError, Ref, Span, Value, unknown
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.files import Files, absolute
from checker.inputs.scanner import TERRAGRUNT_FILE
from checker.inputs.stored_forms import stored_form
from checker.terraform.addresses import Step
from checker.terraform.language import evaluate_declared, unknown_from
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.functions.deep_merge import MergeMode, deep_merge
from checker.terraform.language.scope import Context, Functions, Scope
from checker.terraform.language.values import is_known_map
from checker.terraform.source.bodies import arguments, local_values, locals_in
from checker.terraform.syntax import parse_file
from checker.terraform.syntax.nodes import Block, Expression

_VALUES_FILE = "terragrunt.values.hcl"
_SHALLOW, _DEEP = MergeMode(deep=False), MergeMode(lists="append")


class Run(Struct, frozen=True, eq=False, kw_only=True):
    files: Files
    directory: Path
    """The folder of the unit or stack. A folder that a stack generates need not exist."""
    environment: Mapping[str, str]
    """What `get_env` may see. The real environment holds secrets, and a pull request is not trusted."""
    functions_of: Callable[[Unit], Functions]
    copies: tuple[tuple[Path, Path], ...] = ()
    """Each folder that a stack generates with the folder that it is a copy of, the innermost first."""
    declaration: tuple[Block, Unit] | None = None
    """The `unit` or `stack` block that generates it, and the file of that block."""
    read: dict[Path, Unit] = {}
    """The files that `read_terragrunt_config` has read."""

    def locate(self, path: Path) -> Path:
        """Maps a path in a generated stack to the file or folder that it is copied from."""
        for generated, original in self.copies:
            if path.is_relative_to(generated):
                kept = original / path.relative_to(generated)
                if self.files.exists(kept) or self.files.is_folder(kept):
                    return kept
        return path

    def has_file(self, path: Path) -> bool:
        return self.files.is_file(self.locate(path))


class Unit:
    """One Terragrunt file. For an included file, `directory` is the including file's folder."""

    def __init__(self, run: Run, path: Path, directory: Path | None = None, above: tuple[Path, ...] = ()) -> None:
        self.file = run.files.source(run.locate(path))
        if path in above:
            raise InputError(self.file.name, "Terragrunt files include each other in a cycle")
        if len(above) > limits.MODULE_DEPTH:
            raise LimitError(self.file.name, f"files are nested deeper than the limit of {limits.MODULE_DEPTH}")
        self.run: Run = run
        self.path = path
        self.directory: Path = directory or path.parent
        self.body = parse_file(self.file)
        self.locals = locals_in(self.body.blocks)
        self._above = (*above, path)
        self.scope: Scope = Scope(Context(run.files, path.parent, run.functions_of(self), run.locate), self._resolve)
        self._local_values = local_values(self.locals, self.scope)
        self.site = CallSite(self.scope, Span(self.file, 0, 0))

    @cached_property
    def includes(self) -> dict[str, tuple[Unit | Value, str]]:
        """By label: each included file (an unknown value if it cannot be read) and its merge strategy."""
        found: dict[str, tuple[Unit | Value, str]] = {}
        for block in self.body.blocks_of("include"):
            # An included file looks for its own parent from its own folder. From the unit's, it would find itself.
            own = self if self.directory == self.path.parent else Unit(self.run, self.path, above=self._above[:-1])
            scope = replace(own.scope, resolve=lambda name: self._values if name == "values" else None)
            settings = arguments(block, scope)
            path = own.other_path(settings.at("path"))
            if isinstance(path, Path):
                included: Unit | Value = Unit(self.run, path, self.directory, self._above)
            else:
                cause = path.unknown_reason if path else "there is no such file"
                included = unknown(f"the file that {block.span} includes cannot be read: {cause}", block.span)
            found["".join(block.labels)] = included, settings.at("merge_strategy").text or "shallow"
        return found

    @property
    def included_files(self) -> list[Unit]:
        return [unit for unit, _ in self.includes.values() if isinstance(unit, Unit)]

    @cached_property
    def layers(self) -> list[Unit]:
        """This file and those that are merged into it, the weakest first."""
        return [*(layer for unit, _ in self._merged() if isinstance(unit, Unit) for layer in unit.layers), self]

    @cached_property
    def source(self) -> Value:
        for block in self.body.blocks_of("terraform"):
            if "source" in block.body.attributes:
                return evaluate_declared(block.body.attributes["source"].expression, self.scope)
        inherited = (unit.source if isinstance(unit, Unit) else unit for unit, _ in reversed(self._merged()))
        return next((source for source in inherited if source.is_given), UNSET)

    @cached_property
    def inputs(self) -> Value:
        """With those of the included files."""
        merged = self._map_argument("inputs")
        for unit, strategy in reversed(self._merged()):
            inherited = unit.inputs if isinstance(unit, Unit) else unit
            merged = deep_merge(self.site, inherited, merged, _DEEP if strategy == "deep" else _SHALLOW)
        return merged

    def input(self, name: str) -> Value | None:
        """None if it is surely not given. A null input is given, and overrides the variable's default."""
        return self.inputs.at(name) if name in self.inputs.entries or self.inputs.is_unknown else None

    def input_expressions(self) -> Iterator[tuple[Expression, Unit]]:
        """The `inputs` of this file and of those that it includes, the strongest first."""
        for unit in reversed(self.layers):
            if "inputs" in unit.body.attributes:
                yield unit.body.attributes["inputs"].expression, unit

    def definitions(self, name: str, path: Sequence[Step]) -> Iterator[tuple[Expression, Unit, int]]:
        """The expressions behind a reference, each with its file and the number of steps of `path` that lead to it."""
        if name in ("local", "locals") and path and path[0] in self.locals:
            yield self.locals[str(path[0])].expression, self, 1
        elif name == "inputs":
            yield from ((expression, unit, 0) for expression, unit in self.input_expressions())
        elif name == "values" and self.run.declaration:
            block, stack = self.run.declaration
            if "values" in block.body.attributes:
                yield block.body.attributes["values"].expression, stack, 0
        elif name == "include" and len(path) > 1 and path[0] in self.includes:
            included = self.includes[str(path[0])][0]
            if isinstance(included, Unit):
                for expression, unit, taken in included.definitions(str(path[1]), path[2:]):
                    yield expression, unit, taken + 2

    @cached_property
    def generate(self) -> Value:
        """The settings of each `generate` block by its label, with those of the included files."""
        merged = Value({})
        for unit in self.layers:
            blocks = {"".join(block.labels): arguments(block, unit.scope) for block in unit.body.blocks_of("generate")}
            for own in (unit._map_argument("generate"), Value(blocks)):
                merged = deep_merge(self.site, merged, own, _SHALLOW)
        return merged

    @property
    def exposed(self) -> Value:
        """What another file sees of this one."""
        parts = {
            "locals": lambda: self._local_values,
            "inputs": lambda: self.inputs,
            "generate": lambda: self.generate,
            "terraform": lambda: Value(Lazy(["source"], lambda _: self.source, _not_read)),
            "dependency": lambda: _DEPENDENCY,
            "feature": lambda: self._features,
        }
        return Value(Lazy(parts, lambda name: parts[name](), _not_read))

    def other_path(self, written: Value) -> Path | Value | None:
        """The Terragrunt file that a path names. None if there is none, and an unknown if that cannot be told."""
        if written.text is None:
            return unknown_from(written) if written.is_unknown else None
        path = absolute(self.directory / written.text)
        if self.run.files.is_folder(self.run.locate(path)):
            path /= TERRAGRUNT_FILE
        kept = self.run.locate(path)
        if not self.run.files.contains(kept):
            return unknown("it is read from outside the repository being checked")
        if form := stored_form(self.run.files, kept):
            return unknown(f"{display_path(kept)} is {form}")
        return path if self.run.has_file(path) else None

    def read(self, path: Path) -> Unit:
        """Another file, as `read_terragrunt_config` evaluates it."""
        if path in self._above or path not in self.run.read:
            self.run.read[path] = Unit(self.run, path, above=self._above)
        return self.run.read[path]

    def _merged(self) -> list[tuple[Unit | Value, str]]:
        return [(unit, strategy) for unit, strategy in self.includes.values() if strategy != "no_merge"]

    def _map_argument(self, name: str) -> Value:
        attribute = self.body.attributes.get(name)
        value = evaluate_declared(attribute.expression, self.scope) if attribute else UNSET
        if value.is_unset:
            return Value({})
        return value if is_known_map(value) or value.is_unknown else unknown(f"{name} is not a map", value.span)

    def _resolve(self, name: str) -> Value | None:
        match name:
            case "local":
                return self._local_values
            case "include":
                return self._included("") if "" in self.includes else Value(Lazy(self.includes, self._included))
            case "values":
                return self._values
            case "feature":
                return self._features
            case "dependency":
                return _DEPENDENCY
        return _not_read(name)

    def _included(self, label: str) -> Value:
        included = self.includes[label][0]
        return included.exposed if isinstance(included, Unit) else included

    @cached_property
    def _features(self) -> Value:
        """Feature flags have their defaults."""
        flags: dict[str, tuple[Block, Unit]] = {
            "".join(block.labels): (block, unit) for unit in self.layers for block in unit.body.blocks_of("feature")
        }

        def flag(name: str) -> Value:
            block, unit = flags[name]
            return Value({"value": arguments(block, unit.scope).at("default")})

        return Value(Lazy(flags, flag, lambda name: _not_read(f"feature.{name}")))

    @cached_property
    def _values(self) -> Value:
        """What the stack gives, else what the file beside the unit holds."""
        run = self.run
        if run.declaration:
            block, stack = run.declaration
            if "values" in block.body.attributes:
                return evaluate_declared(block.body.attributes["values"].expression, stack.scope)
        path = self.other_path(Value((run.directory / _VALUES_FILE).as_posix()))
        if isinstance(path, Path):
            written = parse_file(run.files.source(run.locate(path))).attributes
            scope = Scope(self.scope.context)
            return Value({name: evaluate_declared(entry.expression, scope) for name, entry in written.items()})
        if path is None and run.declaration:
            return Value({})
        return path or unknown("its values come from a Terragrunt stack that is not among the files being checked")


_DEPENDENCY = unknown("it comes from a Terragrunt dependency, whose outputs only a plan has", refs=(Ref("dependency"),))
"""`mock_outputs` are made up so that a plan can run, and say nothing of what will be applied."""


def _not_read(name: str) -> Value:
    return unknown(f"it comes from Terragrunt's {name}, which hopcheck does not read")
