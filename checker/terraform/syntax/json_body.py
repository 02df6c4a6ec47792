"""Terraform's JSON syntax: which properties are blocks, and how the strings of the others are read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from msgspec import Struct

from checker.graph import SourceFile, Span
from checker.terraform.syntax import errors, json_values
from checker.terraform.syntax.builder import body_of, check_depth
from checker.terraform.syntax.json_values import as_expressions, as_templates
from checker.terraform.syntax.nodes import Attribute, Block, Body, Expression, Literal, Object, Tuple

# Only a provider's schema tells a nested block from an object. These are blocks in the resources that hold nodes
# and workloads. Any other stays an attribute, as does one of these whose value is a string.
_PROVIDER_BLOCKS = frozenset(
    """
    access_config affinity assume_role block_device_mappings compute_config condition container default_tags ebs env
    exec filter iam_instance_profile instance_market_options instances_distribution kubernetes
    kubernetes_network_config launch_template launch_template_specification match_expressions metadata
    metadata_options mixed_instances_policy monitoring network_interfaces node_affinity node_selector_term override
    placement pod_identity_association principals remote_access required_during_scheduling_ignored_during_execution
    scaling_config selector set set_list set_sensitive spec statement tag tag_specifications taint template timeouts
    toleration update_config vpc_config
    """.split()  # noqa: SIM905
)


def _as_written(value: Expression) -> Expression:
    return value


class _Schema(Struct):
    labels: int = 0
    blocks: Mapping[str, _Schema] = {}
    expressions: tuple[str, ...] = ()
    """The attributes whose strings are bare expressions."""
    read: Callable[[Expression], Expression] = as_templates
    """How the other attributes are read."""
    from_provider: bool = False
    """The body follows a provider's schema, so it may hold `_PROVIDER_BLOCKS`."""


_PLAIN = _Schema()
_NESTED = _Schema(from_provider=True)
_DYNAMIC = _Schema(1, {"content": _NESTED}, ("iterator",))
_CONDITIONS = {"precondition": _PLAIN, "postcondition": _PLAIN}
_RESOURCE = _Schema(
    2,
    {
        "lifecycle": _Schema(0, _CONDITIONS, ("ignore_changes", "replace_triggered_by")),
        "connection": _PLAIN,
        "provisioner": _Schema(1, {"connection": _PLAIN}, ("when", "on_failure")),
    },
    ("provider", "depends_on"),
    from_provider=True,
)
_SETTINGS = _Schema(read=_as_written)
_CONFIGURATION = _Schema(
    blocks={
        "resource": _RESOURCE,
        "data": _RESOURCE,
        "ephemeral": _RESOURCE,
        "provider": _Schema(1, from_provider=True),
        "module": _Schema(1, {}, ("providers", "depends_on")),
        "variable": _Schema(1, {"validation": _PLAIN}, ("type",), _as_written),
        "output": _Schema(1, _CONDITIONS, ("depends_on",)),
        "locals": _PLAIN,
        "terraform": _Schema(
            blocks={"required_providers": _SETTINGS, "cloud": _SETTINGS, "backend": _Schema(1, read=_as_written)}
        ),
        "moved": _Schema(expressions=("from", "to")),
        "removed": _Schema(0, {"lifecycle": _PLAIN}, ("from",)),
        "import": _Schema(expressions=("to", "provider")),
        "check": _Schema(1, {"data": _RESOURCE, "assert": _PLAIN}),
    }
)
_TERRAGRUNT = _Schema(
    blocks={
        "terraform": _Schema(blocks={"extra_arguments": _Schema(1)}),
        "locals": _PLAIN,
        "include": _PLAIN,
        "dependency": _Schema(1),
        "feature": _Schema(1),
    }
)
_SCHEMAS = {".tf.json": _CONFIGURATION, ".tofu.json": _CONFIGURATION, ".hcl.json": _TERRAGRUNT}


def parse_file(source: SourceFile) -> Body:
    """A file with any other name holds the values of variables, which are never templates."""
    schema = next((schema for suffix, schema in _SCHEMAS.items() if source.path.name.endswith(suffix)), _SETTINGS)
    root = json_values.read(source)
    return _body(root if isinstance(root, Tuple) else _object(root), schema)


def _body(value: Expression, schema: _Schema) -> Body:
    attributes = []
    blocks: list[Block] = []
    for name, key, item in _properties(value):
        if name == "//":
            continue
        if inner := _block_schema(schema, name, item):
            blocks += _blocks(name, (), key, item, inner)
        else:
            expression = as_expressions(item) if name in schema.expressions else schema.read(item)
            check_depth(expression)
            attributes.append(Attribute(name, expression, Span(key.file, key.start, item.span.end)))
    return body_of(attributes, blocks)


def _block_schema(schema: _Schema, name: str, value: Expression) -> _Schema | None:
    if schema.from_provider:
        if name == "dynamic":
            return _DYNAMIC
        if name in _PROVIDER_BLOCKS and all(isinstance(element, Object) for element in _elements(value)):
            return _NESTED
    return schema.blocks.get(name)


def _blocks(kind: str, labels: tuple[str, ...], key: Span, value: Expression, schema: _Schema) -> Iterator[Block]:
    if len(labels) < schema.labels:
        for label, label_key, item in _properties(value):
            yield from _blocks(kind, (*labels, label), label_key, item, schema)
        return
    for at, element in enumerate(_elements(value)):
        # The later blocks of an array start at their own brace, so that no two overlap.
        span = Span(key.file, element.span.start if at else key.start, _object(element).span.end)
        yield Block(kind, labels, span, partial(_body, element, schema))


def _properties(value: Expression) -> Iterator[tuple[str, Span, Expression]]:
    """The properties of an object, or of each object in an array."""
    for element in _elements(value):
        for key, item in _object(element).items:
            assert isinstance(key, Literal)
            yield str(key.value), key.span, item


def _elements(value: Expression) -> tuple[Expression, ...]:
    if isinstance(value, Literal) and value.value is None:
        return ()
    return value.elements if isinstance(value, Tuple) else (value,)


def _object(value: Expression) -> Object:
    if not isinstance(value, Object):
        raise errors.invalid(value.span, "expected a JSON object here")
    return value
