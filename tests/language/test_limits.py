"""Expressions that would exhaust time or memory end in LimitError, and no expression ends in a crash."""

import json
import random
import re

import pytest
from support.language import CONSOLE, lazy_values, parse, run, scope_in

from checker.graph import InputError, Lazy, LimitError, Value
from checker.inputs import limits
from checker.terraform.language import evaluate
from checker.terraform.language.functions import patterns
from checker.terraform.language.functions.signature import FUNCTIONS

EXPRESSIONS = list(json.loads((CONSOLE / "recorded.json").read_bytes())["results"])
ODD_VALUES = [
    *("null", "true", "0", "-1", "0.5", "1e300", "-1e300", "99999999999999999999", "missing", "id", "lazy", "resource"),
    *('""', '"a"', '"%"', '"/(/"', '"\\u0000"', '"\\n"', '"{"', '"a${missing}"', "binary", 'sensitive("a")', "{}.a"),
    *("[]", "[null]", "[missing]", "[[], 1]", "[lazy]", '["a", "b"]', "toset([id])", "[{}.a]", "{}", "{ a = null }"),
    *("{ a = missing }", "{ (missing) = 1 }", "merge(missing, { a = 1 })", "jsonencode(missing)", "base64encode(id)"),
]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 20_000)
    monkeypatch.setattr(limits, "STRING_CHARACTERS", 100_000)
    monkeypatch.setattr(patterns, "_SECONDS", 0.05)


def chain(first, step, length=60):
    """Evaluate the last of a chain of locals, each made from the one before it, which `step` calls `@`."""
    written = {"v0": parse(first)} | {f"v{n + 1}": parse(step.replace("@", f"local.v{n}")) for n in range(length)}
    scope = scope_in(local=lazy_values(written, lambda: scope))
    return evaluate(parse(f"local.v{length}"), scope)


@pytest.mark.parametrize(
    ("first", "step"),
    [
        ('"ab"', '"${@}${@}"'),
        ('""', '"${@}${@}"'),
        ("missing", '"${@}${@}"'),
        ("1", "[@, @]"),
        ("1", "{ a = @, b = @ }"),
        ("1", "{ (missing) = @, a = @ }"),
        ("[1]", "concat(@, @)"),
        ("[1]", "[for x in [1, 2] : @]"),
        ("[1, 2]", "setproduct(@, @)"),
        ('"aa"', 'replace(@, "a", @)'),
        ('"aa"', 'replace(@, "/a/", "$0$0")'),
        ('"a"', 'format("%[1]s%[1]s", @)'),
        ('"a"', 'join(@, ["a", "b", "c"])'),
        ('"\\""', "jsonencode(@)"),
        ('"a"', "base64encode(@)"),
    ],
)
def test_doubling_ends_at_a_limit(first, step):
    with pytest.raises(LimitError, match=r"main\.tf:1: .* limit of"):
        chain(first, step)


@pytest.mark.parametrize(
    "expression",
    [
        "[for a in range(999) : [for b in range(999) : [for c in range(999) : 1]]]",
        "setproduct(range(999), range(999), range(999))",
        'format("%999999999s", "a")',
        'format("%.999999999f", 1)',
        'indent(99999999999, "\\n")',
        'regex("^(a|aa)+$", "${replace(format("%060d", 0), "0", "a")}!")',
        'jsondecode(replace(format("%05000d", 0), "0", "["))',
    ],
)
def test_explosive_expression_ends_at_a_limit(expression):
    with pytest.raises(LimitError):
        run(expression)


def test_squaring_fails_when_the_number_is_out_of_range():
    assert chain("10", "@ * @").unknown_reason == "a number is out of range"


def test_endless_chain_of_references_ends_at_a_limit():
    scope = scope_in(local=Value(Lazy((), Value, lambda name: evaluate(parse(f"local.{name}x"), scope))))
    with pytest.raises(LimitError, match="nested too deeply"):
        evaluate(parse("local.x"), scope)


def test_template_that_includes_itself_ends_at_a_limit(tmp_path):
    (tmp_path / "self").write_text('a${templatefile("self", {})}')
    with pytest.raises(LimitError, match="templates are nested"):
        run('try(templatefile("self", {}), 1)', folder=tmp_path)


def survive(expression):
    names = {
        "lazy": Value(Lazy(("a",), Value)),
        "resource": Value(Lazy(("a",), Value, Value)),
        "binary": Value("\udcff"),
    }
    try:
        value = run(expression, **names)
    except InputError:
        return
    except Exception as error:
        raise AssertionError(expression) from error
    assert all(isinstance(part, Value) for part in value.walk()), expression


def test_functions_survive_odd_arguments(seed=1, rounds=25):
    chance = random.Random(seed)
    for name, function in FUNCTIONS.items():
        for _ in range(rounds):
            count = len(function.parameters) + (chance.randrange(3) if function.rest else 0)
            survive(f"{name}({', '.join(chance.choices(ODD_VALUES, k=count))})")


def test_mutated_expressions_survive(seed=2, rounds=2):
    chance = random.Random(seed)
    for expression in EXPRESSIONS * rounds:
        if operands := list(re.finditer(r'"[^"$%]*"|\b[0-9.]+\b|\[[^][]*\]|true|false|null', expression)):
            start, end = chance.choice(operands).span()
            survive(
                f"{expression[:start]}({chance.choice(chance.choice((ODD_VALUES, EXPRESSIONS)))}){expression[end:]}"
            )
        cut = chance.randrange(len(expression))
        survive(expression[:cut] + chance.choice(expression) + expression[cut + 1 :])
