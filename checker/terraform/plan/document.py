"""The JSON of a plan or state. Attribute values stay undecoded until a resource is asked for."""

from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from checker.graph import InputError, LimitError
from checker.inputs.file_kinds import MAKE_PLAN

_T = TypeVar("_T")
_NULL = Raw(b"null")


class Change(Struct):
    actions: list[str]
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    after_unknown: Any = None
    before_sensitive: Any = None
    after_sensitive: Any = None


class _ResourceInstance(Struct, kw_only=True, gc=False):
    address: str
    mode: str = "managed"
    type: str
    name: str
    index: int | str | None = None


class ResourceChange(_ResourceInstance, kw_only=True):
    change: Raw
    deposed: str = ""
    previous_address: str = ""


class StateResource(_ResourceInstance, kw_only=True):
    values: Raw = _NULL
    sensitive_values: Raw = _NULL
    deposed_key: str = ""


class StateModule(Struct):
    resources: list[StateResource] = []
    child_modules: list["StateModule"] = []

    def walk(self) -> Iterator[StateResource]:
        yield from self.resources
        for child in self.child_modules:
            yield from child.walk()


class StateValues(Struct):
    root_module: StateModule = msgspec.field(default_factory=StateModule)


class State(Struct):
    values: StateValues | None = None


class ConfigResource(Struct):
    address: str
    provider_config_key: str = ""
    expressions: Raw = _NULL
    for_each_expression: dict[str, Any] | None = None
    depends_on: tuple[str, ...] = ()


class ConfigVariable(Struct):
    default: Any = None
    sensitive: bool = False


class ConfigOutput(Struct):
    expression: dict[str, Any] = {}


class ConfigModule(Struct):
    resources: list[ConfigResource] = []
    module_calls: dict[str, "ConfigCall"] = {}
    variables: dict[str, ConfigVariable] = {}
    outputs: dict[str, ConfigOutput] = {}


class ConfigCall(Struct):
    source: str = ""
    version_constraint: str = ""
    expressions: dict[str, Any] = {}
    for_each_expression: dict[str, Any] | None = None
    depends_on: tuple[str, ...] = ()
    module: ConfigModule = msgspec.field(default_factory=ConfigModule)


class ConfigProvider(Struct):
    expressions: dict[str, Any] = {}
    module_address: str = ""


class Configuration(Struct):
    root_module: ConfigModule = msgspec.field(default_factory=ConfigModule)
    provider_config: dict[str, ConfigProvider] = {}


class Variable(Struct):
    value: Any = None


class DeferredChange(Struct):
    resource_change: ResourceChange
    reason: str = ""


class Document(Struct):
    format_version: str
    planned_values: Raw = Raw()
    values: StateValues | None = None
    variables: dict[str, Variable] = {}
    resource_changes: list[ResourceChange] | None = None
    deferred_changes: list[DeferredChange] = []
    prior_state: State | None = None
    configuration: Configuration | None = None
    errored: bool = False
    complete: bool = True

    @property
    def state(self) -> StateModule:
        """What exists before any change."""
        values = self.prior_state.values if self.prior_state else self.values
        return values.root_module if values else StateModule()


class _Version(Struct):
    format_version: str


def decode(name: str, data: bytes | Raw, kind: type[_T]) -> _T:
    try:
        return msgspec.json.decode(data, type=kind)
    except RecursionError:
        raise LimitError(name, "the JSON is nested too deeply to be a plan") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = str(error) if isinstance(error, msgspec.DecodeError) else "it is not valid UTF-8"
        raise InputError(name, f"this is not a well-formed plan or state: {cause}", hint=MAKE_PLAN) from None


def read_document(name: str, data: bytes) -> Document:
    try:
        document = decode(name, data, Document)
    except InputError:
        _check_version(name, decode(name, data, _Version).format_version)  # a later format may have another shape
        raise
    _check_version(name, document.format_version)
    if document.errored:
        cause = "planning stopped with an error, so changes are missing from this plan"
        raise InputError(name, cause, hint="fix what `terraform plan` reported, and plan again")
    if document.resource_changes is None and len(data) > 1024 and not (document.planned_values or document.values):
        raise InputError(name, "this JSON has a format version but no planned or stored values", hint=MAKE_PLAN)
    return document


def _check_version(name: str, version: str) -> None:
    if version.partition(".")[0] not in ("0", "1"):
        cause = f"format version {version[:20]} is not supported; this release reads 0.1 to 1.x"
        raise InputError(name, cause, hint="upgrade hopcheck, or check the source folder instead") from None
