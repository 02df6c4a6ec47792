"""The format of a policy file. The published JSON Schema is generated from it."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from checker.common.strategies import STRATEGIES
from checker.config.validation import Text
from checker.result import Severity

Operand = bool | int | float | str
if TYPE_CHECKING:
    StrategyName = str
else:
    StrategyName = Literal[
        tuple(name for name, each in STRATEGIES.items() if not (each.is_for_resources or each.closes_nodes))
    ]


class PolicyTable(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Condition(PolicyTable, frozen=True):
    """What must be true of every value on a path."""

    path: Annotated[Text, Meta(description="JSONPath from the selected subject.")]
    equals: Operand | None = None
    one_of: Annotated[tuple[Operand, ...], Meta(min_length=1)] | None = None
    none_of: Annotated[tuple[Operand, ...], Meta(min_length=1)] | None = None
    at_least: Annotated[int | float | str | None, Meta(description="A number, or a version in quotes.")] = None
    at_most: Annotated[int | float | str | None, Meta(description="A number, or a version in quotes.")] = None
    matches: Annotated[Text | None, Meta(description="A regular expression, found anywhere in the text.")] = None
    set: Annotated[bool | None, Meta(description="Whether the value must be set, or must not be.")] = None
    optional: Annotated[bool, Meta(description="Let an unset value pass.")] = False


class Escalation(PolicyTable, frozen=True):
    """Another severity for some subjects."""

    when: Annotated[Text, Meta(description="A filter expression, such as @.cluster == 'prod'.")]
    to: Severity


class SetArguments(PolicyTable, frozen=True):
    """Arguments to set on the selected resource."""

    set: Annotated[dict[str, Any], Meta(description="By path, such as values.metadata_options[0].http_tokens.")]


class PolicyFile(PolicyTable, frozen=True):
    """One hopcheck rule."""

    version: Literal[1]
    id: Annotated[str, Meta(pattern="^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
    title: Annotated[Text, Meta(description="One line, for lists of rules.")]
    select: Annotated[Text, Meta(description="JSONPath, such as $.nodes[?(@.kind == 'managed')].")]
    severity: Severity = "error"
    enabled: Annotated[bool, Meta(description="If false, hopcheck.toml must turn it on.")] = True
    require: Annotated[
        tuple[Condition, ...], Meta(min_length=1, description="Without it, every selected subject is a finding.")
    ] = ()
    unknown: Annotated[
        Literal["report", "fail", "pass"],
        Meta(description="When an unknown value leaves it open: at most a warning, the full severity, or nothing."),
    ] = "report"
    message: Annotated[Text | None, Meta(description="With {path} placeholders. The default is the title.")] = None
    explain: Annotated[Text | None, Meta(description="The fact whose line and reasons the finding shows.")] = None
    escalate: Escalation | None = None
    affects: Annotated[
        Text | None, Meta(description="A path to a list. A baselined finding is new when that gains an element.")
    ] = None
    fix: tuple[StrategyName, ...] | SetArguments = ()
    description: Annotated[str, Meta(description="The rule's page, in Markdown.")] = ""
