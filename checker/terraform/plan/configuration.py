"""What a plan's `configuration` tells about a value: what it refers to, and whether it is a module's default.

It lists references but has no locals, functions or `dynamic` blocks, so both answers are partial.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from checker.common.caching import cached_method
from checker.graph import ModuleCall, Ref, Value, unknown, wrap
from checker.graph.resource import instance_address
from checker.graph.value import Lazy
from checker.terraform.addresses import Key, Step, is_local, steps, within
from checker.terraform.plan.document import ConfigCall, ConfigModule, ConfigResource

Expression = Mapping[str, Any]
_Setting = tuple[str, object]
_OPAQUE = Ref("")
"""A reference that cannot be followed, as through a local."""


class ModuleConfiguration:
    """One instance of a module in a plan."""

    def __init__(
        self,
        module: ConfigModule,
        variables: Mapping[str, Any],
        keys_of: Callable[[str], Sequence[Key]],
        caller: tuple[ModuleConfiguration, str, Key] | None = None,
    ) -> None:
        self.module = module
        self.variables = variables
        self.keys_of = keys_of
        self.parent: ModuleConfiguration | None = caller[0] if caller else None
        self.key: Key = caller[2] if caller else None
        name = caller[1] if caller else ""
        self.call = self.parent.module.module_calls.get(name, ConfigCall()) if self.parent else ConfigCall()
        self.address: str = (
            within(self.parent.address, instance_address(f"module.{name}", self.key)) if self.parent else ""
        )
        self.vendor: str = self.parent.vendor if self.parent else ""
        """The call to somebody else's module that this one is, or lies in."""
        if self.call.source and not self.vendor and not is_local(self.call.source):
            self.vendor = self.address
        self._children: dict[tuple[str, Key], ModuleConfiguration] = {}
        self._followed: dict[tuple[str, Step], tuple[Ref, ...]] = {}

    def child(self, name: str, key: Key) -> ModuleConfiguration:
        if (name, key) not in self._children:
            module = self.module.module_calls.get(name, ConfigCall()).module
            self._children[name, key] = ModuleConfiguration(module, self.variables, self.keys_of, (self, name, key))
        return self._children[name, key]

    @cached_property
    def resources(self) -> dict[str, ConfigResource]:
        return {resource.address: resource for resource in self.module.resources}

    @cached_property
    def calls(self) -> tuple[ModuleCall, ...]:
        if self.parent is None:
            return ()
        passed, vendor = self.call.expressions, self.parent.vendor
        arguments = Value(Lazy(passed, lambda name: _constant(passed[name]).marked(default_of=vendor)))
        wanted = self.call.version_constraint
        call = ModuleCall(self.address, self.call.source, wanted, arguments=arguments, constraint=wanted)
        return (*self.parent.calls, call)

    @cached_property
    def depends_on(self) -> tuple[str, ...]:
        """The addresses that the whole instance waits for."""
        if self.parent is None:
            return ()
        return (*self.parent.depends_on, *(within(self.parent.address, each) for each in self.call.depends_on))

    def follow(self, kind: str, name: Step) -> tuple[Ref, ...]:
        """The references behind a variable or an output."""
        if (kind, name) not in self._followed:
            self._followed[kind, name] = ()  # ends a cycle
            found: tuple[Ref, ...] = ()
            if kind == "output" and (output := self.module.outputs.get(str(name))):
                found = ExpressionSite(self).references(output.expression)
            elif kind == "variable" and self.parent:
                found = self.calling_place.references(self.call.expressions.get(str(name), {}))
            self._followed[kind, name] = found
        return self._followed[kind, name]

    @property
    def calling_place(self) -> ExpressionSite:
        return ExpressionSite(self.parent or self, self.key, self.call.for_each_expression)

    def chain(self) -> Iterator[ModuleConfiguration]:
        """This instance and those that call it, without the root."""
        instance = self
        while instance.parent:
            yield instance
            instance = instance.parent

    @cached_method
    def settings(self, key: Key) -> tuple[list[_Setting], list[_Setting]]:
        """The scalars that the user passes to this module and its callers, and those in their defaults.

        `key` is that of a block's instance in this module.
        """
        chain = list(self.chain())
        keys = {instance.key for instance in chain} | {key}
        passed = [
            {argument: _given(instance, expression) for argument, expression in instance.call.expressions.items()}
            for instance in chain
            if instance.parent and not instance.parent.vendor
        ]
        defaults = [{name: each.default for name, each in instance.module.variables.items()} for instance in chain]
        return list(_settings_in(passed, keys)), list(_settings_in(defaults, keys))


class ExpressionSite:
    """The module instance and the block instance in which an expression is evaluated."""

    def __init__(self, module: ModuleConfiguration, key: Key = None, for_each: Expression | None = None) -> None:
        self.module = module
        self.key = key
        self.for_each = for_each or {}

    def refs(self, expression: Expression) -> tuple[Ref, ...]:
        return tuple(ref for ref in self.references(expression) if ref is not _OPAQUE)

    def is_known_at_plan_time(self, expression: Expression) -> bool:
        """Whether it is made of constants and root variables only, and so cannot be unknown."""
        return ("constant_value" in expression or bool(_paths(expression))) and not self.references(expression)

    def references(self, expression: Expression, *, paired: bool = False) -> tuple[Ref, ...]:
        if not (paths := _paths(expression)):
            return ()
        paired = paired or ["each", "key"] in paths or ["count", "index"] in paths
        return tuple(dict.fromkeys(ref for path in paths for ref in self._resolve(path, paired)))

    def _resolve(self, path: list[Step], paired: bool) -> Iterator[Ref]:
        module, head = self.module, path[0]
        if head == "var":
            yield from module.follow("variable", path[1])
        elif path[:2] == ["each", "value"]:
            # Only `for_each` straight over a resource says which instance `each.value` is.
            found = ExpressionSite(module, self.key).references(self.for_each, paired=True)
            direct = len(found) == 1 and len(_paths(self.for_each)) == 1 and not found[0].attribute
            if direct and found[0] is not _OPAQUE:
                yield Ref(found[0].address, str(path[2]) if path[2:] else "")
            elif found:
                yield _OPAQUE
        elif head == "local":
            yield _OPAQUE
        elif head not in ("each", "count", "path", "terraform"):
            size = 3 if head == "data" else 2
            address = within(module.address, ".".join(map(str, path[:size])))
            keys, rest = module.keys_of(address), path[size:]
            if rest and rest[0] in keys:
                keys, rest = [rest[0]], rest[1:]
            elif paired and self.key in keys:
                keys = [self.key]
            elif rest and None not in keys and keys:
                keys = []
            for key in keys:
                if head != "module":
                    yield Ref(instance_address(address, key), str(rest[0]) if rest else "")
                elif rest:
                    yield from module.child(str(path[1]), key).follow("output", rest[0])
                else:
                    yield _OPAQUE

    def default_of(self, expression: Expression | None, name: str, data: object) -> str:
        """The module whose default a known value is; empty when it is the user's choice."""
        if self.module.parent is None:
            return ""
        traced = self._trace(expression, [], data) if expression is not None else None
        return self._compare_with_defaults(name, data) if traced is None else traced

    def _trace(self, expression: Expression, path: list[Step], data: object) -> str | None:
        """Follows plain references up through the callers. None if they cannot be followed."""
        module = self.module
        if "constant_value" in expression:
            return module.vendor if _holds(expression["constant_value"], path) else _ABSENT
        paths = _paths(expression)
        if len(paths) != 1:
            return None
        reference = paths[0]
        if reference[:2] == ["each", "value"] and self.key is not None:
            return ExpressionSite(module)._trace(self.for_each, [self.key, *reference[2:], *path], data)
        if reference[0] != "var":
            return None
        name, path = str(reference[1]), [*reference[2:], *path]
        if module.parent is None:
            return "" if _holds(module.variables.get(name), path) else _ABSENT
        passed = module.call.expressions.get(name)
        traced = _ABSENT if passed is None else module.calling_place._trace(passed, path, data)
        declared = module.module.variables.get(name)
        if traced is None and not path and declared and str(declared.default) == str(data):
            traced = _ABSENT
        return (module.vendor or module.address) if traced == _ABSENT else traced

    def _compare_with_defaults(self, name: str, data: object) -> str:
        """Guesses from the settings of a similar name that the callers pass and that the modules default to."""
        passed, defaults = (
            [entry for key, entry in settings if key.endswith(name) or name.endswith(f"_{key}")]
            for settings in self.module.settings(self.key)
        )
        if data in passed:
            return ""
        if data in defaults:
            return self.module.vendor or self.module.address
        return "" if defaults else self.module.vendor


_ABSENT = "\0"
"""The result of a trace that ends at a map without the key, so that a module must have supplied the value."""


def references_in(expression: Any) -> list[str]:
    listed = expression.get("references") if isinstance(expression, dict) else None
    return [text for text in listed if isinstance(text, str)] if isinstance(listed, list) else []


def _paths(expression: Expression) -> list[list[Step]]:
    return _without_prefixes(tuple(references_in(expression)))


@lru_cache(maxsize=4096)  # the instances of a module share its expressions
def _without_prefixes(references: tuple[str, ...]) -> list[list[Step]]:
    """Terraform lists `a.b.c` and then `a.b`. Only the first is a reference."""
    paths: list[list[Step]] = []
    previous: list[Step] = []
    for path in map(steps, references):
        if len(path) > 1 and not (len(path) < len(previous) and previous[: len(path)] == path) and path not in paths:
            paths.append(path)
        previous = path
    return paths


def _constant(expression: Any) -> Value:
    if isinstance(expression, dict) and "constant_value" in expression:
        return wrap(expression["constant_value"])
    return unknown("the plan does not show it")


def _given(instance: ModuleConfiguration, expression: Any) -> Any:
    """What the plan shows of an argument: its constant, or the root variables that it names."""
    if not isinstance(expression, dict):
        return None
    if "constant_value" in expression or (instance.parent and instance.parent.parent):
        return expression.get("constant_value")
    found = [instance.variables.get(str(path[1])) for path in _paths(expression) if path[0] == "var"]
    return found[0] if len(found) == 1 else found


def _holds(data: Any, path: Sequence[Step]) -> bool:
    return not wrap(data).at(*path).is_unset


def _settings_in(data: Any, keys: set[Key]) -> Iterator[_Setting]:
    """Each scalar with its key. In a map of instances, only the entries under `keys` count."""
    if isinstance(data, list):
        for element in data:
            yield from _settings_in(element, keys)
    elif isinstance(data, dict):
        own = {key: entry for key, entry in data.items() if key in keys and isinstance(entry, dict)}
        for key, entry in (own or data).items():
            if isinstance(entry, dict | list):
                yield from _settings_in(entry, keys)
            elif entry is not None:
                yield key, int(entry) if isinstance(entry, str) and entry.isdecimal() and len(entry) < 10 else entry
