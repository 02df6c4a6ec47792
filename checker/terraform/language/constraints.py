"""Type constraints, as a variable's `type` writes them."""

from __future__ import annotations

from checker.graph import UNSET, InputError, SourceFile
from checker.terraform.language.conversion import convert
from checker.terraform.language.evaluator import evaluate
from checker.terraform.language.scope import Scope
from checker.terraform.language.types import ANY, BOOL, LIST, MAP, NUMBER, SET, STRING, Type
from checker.terraform.syntax import nodes, parse_expression

_KEYWORDS = {"any": ANY, "string": STRING, "number": NUMBER, "bool": BOOL, "list": LIST, "set": SET, "map": MAP}


def parse_type(expression: nodes.Expression, scope: Scope) -> Type:
    """The defaults of `optional()` are evaluated in `scope`. What is not a type constrains nothing."""
    match expression:
        case nodes.Name(name=name):
            return _KEYWORDS.get(name, ANY)
        case nodes.Literal(value=str(text)):
            return _KEYWORDS.get(text) or _quoted(text, expression, scope)
        case nodes.Parentheses(inner=inner) | nodes.Template(parts=(inner,)):
            return parse_type(inner, scope)
        case nodes.Call(name="list" | "set" | "map" as kind, arguments=(element,)):
            return Type(kind, (parse_type(element, scope),))
        case nodes.Call(name="tuple", arguments=(nodes.Tuple(elements=elements),)):
            return Type("tuple", tuple(parse_type(element, scope) for element in elements))
        case nodes.Call(name="object", arguments=(nodes.Object() as attributes,)):
            return _object(attributes, scope)
    return ANY


def _quoted(text: str, expression: nodes.Expression, scope: Scope) -> Type:
    """JSON syntax writes a type as a string."""
    span = expression.span
    same_line = "\n" * (span.line - 1)
    try:
        parsed = parse_expression(SourceFile(span.file.path, f"({same_line}{text})", owned=False))
    except InputError:
        return ANY
    return parse_type(parsed, scope)


def _object(written: nodes.Object, scope: Scope) -> Type:
    attributes, optional = {}, {}
    for key, item in written.items:
        name = str(key.value) if isinstance(key, nodes.Literal) else key.span.text
        if isinstance(item, nodes.Call) and item.name == "optional" and item.arguments:
            attributes[name] = parse_type(item.arguments[0], scope)
            default = evaluate(item.arguments[1], scope) if len(item.arguments) > 1 else UNSET
            optional[name] = convert(default, attributes[name])
        else:
            attributes[name] = parse_type(item, scope)
    return Type("object", attributes=attributes, optional=optional)
