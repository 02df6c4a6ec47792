"""Type constraints, as a variable's `type` writes them."""

from __future__ import annotations

from collections.abc import Callable

from checker.graph import UNSET, InputError, SourceFile, Value
from checker.terraform.language.conversion import convert
from checker.terraform.language.types import ANY, BOOL, LIST, MAP, NUMBER, SET, STRING, Type
from checker.terraform.syntax import nodes, parse_expression

_Evaluate = Callable[[nodes.Expression], Value]
_KEYWORDS = {"any": ANY, "string": STRING, "number": NUMBER, "bool": BOOL, "list": LIST, "set": SET, "map": MAP}


def read_type(expression: nodes.Expression, evaluate: _Evaluate) -> Type:
    """`evaluate` gives the defaults of `optional()`. What is not a type constrains nothing."""
    match expression:
        case nodes.Name(name=name):
            return _KEYWORDS.get(name, ANY)
        case nodes.Literal(value=str(text)):
            return _KEYWORDS.get(text) or _quoted(text, expression, evaluate)
        case nodes.Parentheses(inner=inner) | nodes.Template(parts=(inner,)):
            return read_type(inner, evaluate)
        case nodes.Call(name="list" | "set" | "map" as kind, arguments=(element,)):
            return Type(kind, (read_type(element, evaluate),))
        case nodes.Call(name="tuple", arguments=(nodes.Tuple(elements=elements),)):
            return Type("tuple", tuple(read_type(element, evaluate) for element in elements))
        case nodes.Call(name="object", arguments=(nodes.Object() as attributes,)):
            return _object(attributes, evaluate)
    return ANY


def _quoted(text: str, expression: nodes.Expression, evaluate: _Evaluate) -> Type:
    """JSON syntax writes a type as a string."""
    span = expression.span
    same_line = "\n" * (span.line - 1)
    try:
        parsed = parse_expression(SourceFile(span.file.path, f"({same_line}{text})", owned=False))
    except InputError:
        return ANY
    return read_type(parsed, evaluate)


def _object(written: nodes.Object, evaluate: _Evaluate) -> Type:
    attributes, optional = {}, {}
    for key, item in written.items:
        name = str(key.value) if isinstance(key, nodes.Literal) else key.span.text
        if isinstance(item, nodes.Call) and item.name == "optional" and item.arguments:
            attributes[name] = read_type(item.arguments[0], evaluate)
            default = evaluate(item.arguments[1]) if len(item.arguments) > 1 else UNSET
            optional[name] = convert(default, attributes[name])
        else:
            attributes[name] = read_type(item, evaluate)
    return Type("object", attributes=attributes, optional=optional)
