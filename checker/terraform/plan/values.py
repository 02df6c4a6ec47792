"""Planned attributes as values that tell unknown from left out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from checker.graph import UNSET, Lazy, Unknown, Value
from checker.terraform.plan.configuration import Expression, ExpressionSite, references_in
from checker.terraform.plan.document import Change, ConfigProvider

_AFTER_APPLY = "it is known only after apply"
_UNTRACEABLE = "the plan shows it as known only after apply, which may also mean that it is left out"

_LEFT_OUT: Expression = {"left out": True}
# A provider never fills these in, so when one is unknown and not in `configuration`, it is a `dynamic` block.
_USER_BLOCKS = {
    "aws_eks_node_group": {"launch_template", "remote_access", "taint"},
    "aws_eks_addon": {"pod_identity_association"},
    "aws_autoscaling_group": {"tag"},
    "helm_release": {"set", "set_list", "set_sensitive"},
}


def stored(data: Any, sensitive: Any) -> Value:
    """Values as a state holds them."""
    if isinstance(data, dict):
        return Value(Lazy(data, lambda name: stored(data[name], _inner(sensitive, name))), sensitive=sensitive is True)
    if isinstance(data, list):
        data = [stored(element, _inner(sensitive, position)) for position, element in enumerate(data)]
    return Value(data, sensitive=sensitive is True)


def texts_in(data: Any, sensitive: Any, *, marked: bool) -> Iterator[str]:
    """The strings that are marked as sensitive, or those that are not."""
    if isinstance(data, str) and (sensitive is True) == marked:
        yield data
    elif isinstance(data, dict | list):
        # A provider marks the whole of a block such as Helm's `set_sensitive`, though only its value is secret.
        is_setting = isinstance(data, dict) and {"name", "value"} <= data.keys() <= {"name", "value", "type"}
        for step in data if isinstance(data, dict) else range(len(data)):
            mask = _inner(sensitive, step) if step == "value" or not is_setting else None
            if mask or not marked:
                yield from texts_in(data[step], mask, marked=marked)


def provider_settings(provider: ConfigProvider, place: ExpressionSite) -> Value:
    def read(expression: Any) -> Value:
        if isinstance(expression, list):
            return Value([read(block) for block in expression])
        if not isinstance(expression, dict):
            return UNSET
        if "constant_value" in expression:
            return stored(expression["constant_value"], False)
        if "references" in expression:
            return Value(Unknown(_AFTER_APPLY), refs=place.refs(expression))
        return Value({name: read(inner) for name, inner in expression.items()})

    return read(provider.expressions)


class PlannedArguments:
    """The values of one resource after the change. As a container, the arguments that the configuration sets."""

    def __init__(
        self, type_name: str, change: Change, expressions: dict[str, Any] | None, place: ExpressionSite
    ) -> None:
        self._type = type_name
        self._change = change
        self.expressions = expressions
        self._place = place
        self.values = Value(Lazy(_names(change.after or {}, change.after_unknown), self._argument))

    def __contains__(self, name: object) -> bool:
        value = self.values.at(str(name))
        expression = (self.expressions or {}).get(str(name))
        if value.is_unknown:
            return bool(value.refs)
        if not value.is_given:
            return False
        # A provider keeps the prior value of an argument that is null, so an unchanged value proves nothing.
        is_new = "create" in self._change.actions or value.plain() != (self._change.before or {}).get(str(name))
        is_plain = isinstance(expression, dict) and (
            expression.get("constant_value") is not None
            or (not self._place.module.parent and len(references_in(expression)) == 1)
        )
        return is_new or is_plain or isinstance(expression, list)

    def _argument(self, name: str) -> Value:
        change = self._change
        expression = None if self.expressions is None else self.expressions.get(name, _LEFT_OUT)
        if expression is _LEFT_OUT and name in _USER_BLOCKS.get(self._type, ()):
            expression = None
        data = (change.after or {}).get(name)
        return self._read(
            name, data, _inner(change.after_unknown, name), _inner(change.after_sensitive, name), expression
        )

    def _read(self, name: str, data: Any, unknown: Any, sensitive: Any, expression: Any) -> Value:
        """`expression` is None where the configuration shows nothing, as inside a `dynamic` block."""
        place, secret = self._place, sensitive is True
        written = isinstance(expression, dict) and expression is not _LEFT_OUT
        refs = place.refs(expression) if written else ()
        if unknown is True:
            if expression is _LEFT_OUT or (written and place.is_known_at_plan_time(expression)):
                return UNSET
            return Value(Unknown(_AFTER_APPLY if refs else _UNTRACEABLE), refs=refs, sensitive=secret)
        if not isinstance(data, dict | list):
            # The prior state's leftovers are nobody's choice, and not a module's default either.
            traceable = data is not None and expression is not _LEFT_OUT
            default_of = place.default_of(expression if written else None, name, data) if traceable else ""
            return Value(data, default_of=default_of, refs=refs, sensitive=secret)

        def inner(step: Any, label: str, element: Any, its_expression: Any) -> Value:
            return self._read(label, element, _inner(unknown, step), _inner(sensitive, step), its_expression)

        if isinstance(data, list):
            blocks = _block_expressions(data, expression)
            return Value([inner(n, name, data[n], blocks[n]) for n in range(len(data))], refs=refs, sensitive=secret)
        is_block = isinstance(expression, _Block)
        shared = expression if written else None
        entries = {
            key: inner(key, key, data.get(key), expression.arguments.get(key, _LEFT_OUT) if is_block else shared)
            for key in _names(data, unknown)
        }
        return Value(entries, refs=refs, sensitive=secret)


class _Block:
    def __init__(self, arguments: Any) -> None:
        self.arguments: dict[str, Any] = arguments if isinstance(arguments, dict) else {}


def _block_expressions(data: list[Any], expression: Any) -> list[Any]:
    """The expression behind each element. A set of blocks is reordered, so blocks are paired by their constants."""
    if not isinstance(expression, list):
        return [None if expression is _LEFT_OUT else expression] * len(data)
    blocks = [_Block(arguments) for arguments in expression]
    if len(blocks) == len(data) == 1:
        return blocks

    def fits(block: _Block, element: Any) -> bool:
        written = ((name, each) for name, each in block.arguments.items() if isinstance(each, dict))
        constants = {name: each["constant_value"] for name, each in written if "constant_value" in each}
        return isinstance(element, dict) and all(
            str(element.get(n)).lower() == str(c).lower() for n, c in constants.items()
        )

    fitting = [[block for block in blocks if fits(block, element)] for element in data]
    return [found[0] if len(found) == 1 else None for found in fitting]


def _names(data: dict[str, Any], unknown: Any) -> dict[str, None]:
    names = list(data)
    if isinstance(unknown, dict):
        names += (name for name, flag in unknown.items() if flag is True)
    return dict.fromkeys(names)


def _inner(mask: Any, step: int | str) -> Any:
    """A mask mirrors the value, and `true` covers everything beneath it."""
    if isinstance(mask, dict):
        return mask.get(step)
    if isinstance(mask, list):
        return mask[step] if isinstance(step, int) and step < len(mask) else None
    return mask
