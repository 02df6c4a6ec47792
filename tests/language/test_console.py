"""The evaluator against what `terraform console` printed. scripts/record_console.py makes the record."""

import json
import re
from decimal import Decimal

import pytest
from support.language import CONSOLE, lazy_values, parse, scope_in

from checker.graph import Unknown, Value
from checker.inputs.files import Files
from checker.terraform.language import convert, evaluate, parse_type
from checker.terraform.language.evaluator import SPECIAL_FUNCTIONS
from checker.terraform.language.functions.signature import FUNCTIONS
from checker.terraform.syntax import parse_file

RECORD = json.loads((CONSOLE / "recorded.json").read_bytes())
RESULTS = RECORD["results"]
UNKNOWN = "(known after apply)"

DIFFERENCES = {
    # A fraction has 64 bits and not 512, and there is no infinity.
    "1.1 * 3": "3.3",
    "1 / 3": "0.3333333333333333",
    "1 / 0": None,
    # A null has no type, so it fits anywhere.
    "tolist([{ a = 1, b = null }, { a = 2, b = [] }])[0].b": "null",
    "coalescelist(null, [1])": "[\n  1,\n]",
    # The collection that is picked is returned as it is.
    "coalesce([], [1])": "[]",
    # Rare YAML scalars stay the text that was written, and tags are ignored.
    'yamldecode("y")': '"y"',
    'yamldecode("0x1F")': '"0x1F"',
    'yamldecode("017")': '"017"',
    'yamldecode("1e3")': '"1e3"',
    'yamldecode("2001-12-14")': '"2001-12-14"',
    'yamldecode("!custom 1")': "1",
    # As in OpenTofu, a template may include another.
    'templatefile("files/outer.tftpl", { value = "a" })': '"<a>"',
    # What changes from run to run, or from one compressor to another, is unknown.
    'base64gzip("a")': UNKNOWN,
    "length(uuid())": UNKNOWN,
    'length(bcrypt("a", 4))': UNKNOWN,
    "length(timestamp())": UNKNOWN,
    "length(plantimestamp())": UNKNOWN,
}
"""Where hopcheck differs from Terraform, and what it gives. None is an error."""


@pytest.fixture(scope="module")
def scope():
    body = parse_file(Files([CONSOLE]).source(CONSOLE / "root" / "main.tf"))
    variables, empty = {}, scope_in()
    for block in body.blocks_of("variable"):
        written = {name: attribute.expression for name, attribute in block.body.attributes.items()}
        variables[block.labels[0]] = convert(evaluate(written["default"], empty), parse_type(written["type"], empty))
    written = {name: attribute.expression for name, attribute in body.blocks_of("locals")[0].body.attributes.items()}
    root = scope_in(var=Value(variables), local=lazy_values(written, lambda: root))
    return root


def printed(value, margin=""):
    """As the console prints a value."""
    data, inner = value.data, margin + "  "
    if value.sensitive:
        return "(sensitive value)"
    if isinstance(data, Unknown):
        return UNKNOWN
    if isinstance(data, str) and "\n" in data:
        return "\n".join(["<<-EOT" if margin else "<<EOT", *(margin + line for line in [*data.split("\n"), "EOT"])])
    if isinstance(data, float):
        return format(Decimal(repr(data)), "f")
    if isinstance(data, list):
        brackets, lines = "[]", [f"{inner}{printed(element, inner)},\n" for element in data]
    elif isinstance(data, dict):
        brackets, lines = "{}", [f"{inner}{printed(Value(k))} = {printed(data[k], inner)}\n" for k in sorted(data)]
    else:
        return json.dumps(data, ensure_ascii=False)
    text = f"{brackets[0]}\n{''.join(lines)}{margin}{brackets[1]}" if lines else brackets
    return f"to{value.shape}({text})" if value.shape else text


def outcome(expression, scope):
    value = evaluate(parse(expression), scope)
    return None if any(part.is_unknown and part.data.failed for part in value.walk()) else printed(value)


def untyped(text):
    """Nulls and empty collections carry no element type here."""
    return text and re.sub(r"to\w+\(null\)", "null", re.sub(r" /\*.*?\*/", "", text))


def test_results_match_terraform(scope):
    expected = {expression: untyped(text) for expression, text in RESULTS.items()} | DIFFERENCES
    actual = {expression: outcome(expression, scope) for expression in expected}
    assert {key: (actual[key], text) for key, text in expected.items() if actual[key] != text} == {}


def test_each_listed_difference_is_one():
    assert [key for key, text in DIFFERENCES.items() if untyped(RESULTS[key]) == text] == []


def test_record_is_current():
    lines = (CONSOLE / "expressions.txt").read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if line and not line.startswith("#")] == list(RESULTS)


def test_every_function_of_terraform_is_there_and_recorded():
    ours = {name for name in FUNCTIONS if "::" not in name} | set(SPECIAL_FUNCTIONS)
    assert ours == set(RECORD["functions"]) - {"rsadecrypt"}
    assert ours <= set(re.findall(r"(\w+)\(", "\n".join(RESULTS)))
