"""A value knows where it was written and who chose it, whatever it has passed through."""

from pathlib import Path

import pytest
from support.language import parse, run, scope_in

from checker.graph import Lazy, Ref, SourceFile, Span, Value
from checker.inputs.yaml_text import documents
from checker.terraform.language import convert, evaluate, iterate, parse_type
from checker.terraform.syntax import parse_file

CALLER = SourceFile(Path("caller.tf"), "hops = 1")
HOPS = Value(1, Span(CALLER, 7, 8), refs=(Ref("data.x.y", "hops"),))
DEFAULT = Value(1, Span(CALLER, 7, 8), "module.inner")


@pytest.mark.parametrize(
    "expression",
    [
        "(hops)",
        '"${hops}"',
        "{ a = [hops] }.a[0]",
        "([{ a = hops }][*].a)[0]",
        "true ? hops : 2",
        "merge({ a = 2 }, { a = hops }, { b = 3 }).a",
        "merge(missing, { a = hops }).a",
        'lookup({ a = hops }, "a", 2)',
        'lookup({}, "a", hops)',
        "try({}.a, hops)",
        "coalesce(null, hops, 2)",
        "coalescelist([], [hops])[0]",
        "[for k, v in { a = hops } : v][0]",
        '{ for v in [hops] : "a" => v... }.a[0]',
        "flatten([[[hops]]])[0]",
        "tomap({ a = hops }).a",
        "one(toset([hops]))",
        "element(reverse(concat([hops], [2])), 1)",
        "slice(distinct([hops, 1]), 0, 1)[0]",
        'values(zipmap(["a"], [hops]))[0]',
        "setproduct([hops], [2])[0][0]",
        "tonumber(tostring(hops))",
        "min(hops, 2)",
        "jsondecode(jsonencode({ a = hops })).a",
        "yamldecode(base64decode(base64encode(yamlencode([hops]))))[0]",
    ],
)
def test_selecting_leaves_a_value_untouched(expression):
    assert run(expression, hops=HOPS, module="module.m") == HOPS


@pytest.mark.parametrize(
    ("expression", "default_of"),
    [
        ("1", "module.m"),
        ("[1]", "module.m"),
        ("1 + 1", "module.m"),
        ("hops + 1", ""),
        ("hops + 1 + 1", ""),
        ("default + 1", "module.inner"),
        ("default + hops", ""),
        ('"a${hops}"', ""),
        ('upper("a${default}")', "module.inner"),
        ("left_out == null", "module.m"),
    ],
)
def test_computed_value_is_the_users_if_an_operand_is(expression, default_of):
    value = run(expression, hops=HOPS, default=DEFAULT, left_out=Value(None), module="module.m")
    assert (value.default_of, value.span.text) == (default_of, expression)


def test_computed_value_keeps_refs():
    assert run('lower(format("%d-%s", hops + 1, id))', hops=HOPS).refs == (
        *HOPS.refs,
        Ref("aws_launch_template.x", "id"),
    )


@pytest.mark.parametrize(
    ("chooser", "branches", "default_of", "written"),
    [
        ("", '"required" : "optional"', "", "1"),
        ("module.m", '"required" : "optional"', "module.m", '"required"'),
        ("", '"required" : null', "module.m", '"required"'),
    ],
)
def test_choice_between_a_modules_literals_is_the_callers(chooser, branches, default_of, written):
    value = run(f"flag ? {branches}", flag=Value(True, HOPS.span, chooser), module="module.m")
    assert (value.data, value.default_of, value.span.text) == ("required", default_of, written)


def test_conversion_keeps_provenance_and_stamps_defaults():
    wanted = parse_type(
        parse("object({a = string, b = optional(number, 2), c = optional(bool)})"), scope_in(module="m")
    )
    value = convert(Value({"a": HOPS}), wanted)
    assert value.at("a") == Value("1", HOPS.span, refs=HOPS.refs)
    assert (value.at("b").default_of, value.at("b").span.text) == ("m", "2")
    assert value.at("c") == Value(None)


def test_a_type_in_json_syntax_is_read_with_its_line():
    text = '{"variable": {"v": {\n\n"type": "list(object({a = optional(number, 2)}))"}}}'
    (variable,) = parse_file(SourceFile(Path("main.tf.json"), text)).blocks
    wanted = parse_type(variable.body.attributes["type"].expression, scope_in())
    default = convert(run("[{}]"), wanted).at(0, "a")
    assert (default.data, default.span.line) == (2, 3)


def test_iteration_is_in_terraforms_order():
    def pairs(expression):
        return [(key.data, value.data) for key, value in iterate(run(expression))]

    assert pairs("{ b = 1, a = 2 }") == [("a", 2), ("b", 1)]
    assert pairs('toset(["b", "a"])') == [("a", "a"), ("b", "b")]
    assert pairs('["b", "a"]') == [(0, "b"), (1, "a")]
    assert [iterate(run(text)) for text in ("missing", "null", '"a"')] == [None] * 3


@pytest.mark.parametrize(
    "expression",
    [
        'yamldecode(file("plain.yaml"))',
        'yamldecode(split("---", file("two.yaml"))[1])',
        'yamldecode(trimspace(split("---", templatefile("two.yaml", { name = missing }))[1]))',
        'yamldecode(replace(chomp(file("plain.yaml")), "${"$"}{name}", id))',
        'yamldecode(replace(file("plain.yaml"), "/n(ame):/", "g$1:"))',
        'yamldecode(join("\\n", ["a: ${missing}", file("plain.yaml")]))',
        'yamldecode(format("a:\\n  %s", indent(2, file("plain.yaml")))).a',
        'yamldecode(templatestring(file("plain.yaml"), { name = "x" }))',
        'provider::kubernetes::manifest_decode(file("plain.yaml"))',
        'provider::kubernetes::manifest_decode_multi(templatefile("two.yaml", missing))[1]',
        'jsondecode(file("plain.json"))',
    ],
)
def test_decoded_value_knows_its_line(tmp_path, expression):
    (tmp_path / "plain.yaml").write_text("name: ${name}\nspec:\n  other: x\n  hops: 1\n")
    (tmp_path / "two.yaml").write_text("name: ${name}\n---\nspec:\n  hops: 1\n")
    (tmp_path / "plain.json").write_text('{\n\t"spec":\n\t{\n\t\t"hops": 1}}')
    hops = run(expression, folder=tmp_path).at("spec", "hops")
    assert (hops.data, hops.span.text, hops.span.line, hops.span.file.path.parent) == (1, "1", 4, tmp_path)


@pytest.mark.parametrize("encode", ["yamlencode", "jsonencode"])
def test_encoded_value_inside_a_template_keeps_its_place(encode):
    text = run(f'"spec:\\n  ${{indent(2, {encode}({{ hops = hops, role = "x-${{id}}" }}))}}"', hops=DEFAULT)
    (document,) = documents(text)
    assert document.at("spec", "hops") == Value(1, DEFAULT.span, "module.inner", key=DEFAULT.span)
    assert document.at("spec", "role").known_text == "x-\ufffd"


@pytest.mark.parametrize(
    "expression",
    [
        "lazy.a",
        'lookup(lazy, "a", 0)',
        "merge({ a = 2 }, lazy, { c = 3 }).a",
        "(lazy != null ? lazy : {}).a",
        "try(lazy, {}).a",
        "coalesce(lazy, {}).a",
        "one(lazy[*].a)",
        "[for each in { x = lazy } : each.a][0]",
        "tomap({ x = lazy, y = {} }).x.a",
        "convert(lazy, object({ a = number, b = number })).a",
        "nonsensitive(sensitive(lazy)).a",
        "length(keys(lazy)) - 1",
        "true ? 1 : lazy.b",
    ],
)
def test_lazy_map_is_read_only_where_asked(expression):
    lazy = Value(Lazy(("a", "b"), lambda name: Value(1) if name == "a" else pytest.fail("b was read")))
    assert run(expression, lazy=lazy).data == 1


@pytest.mark.parametrize(
    "expression",
    [
        "[secret][0]",
        "{ hunter2 = 1 }[secret]",
        "[for k, v in { (secret) = 1 } : k][0]",
        'split("t", secret)[0]',
        'regex("(h)", secret)[0]',
        'yamldecode("a: ${secret}").a',
        'format("%v", [secret])',
        'contains([secret], "a")',
        '[secret] == ["a"]',
        'secret == "a" ? 1 : 2',
        '"%{ if secret != "" }a%{ endif }"',
        "base64decode(base64encode(secret))",
        'trimprefix("x${secret}", "x")',
        '"${missing}${secret}"',
        "unheard_of([secret])",
    ],
)
def test_sensitivity_spreads(expression):
    assert run(expression, secret=Value("hunter2", sensitive=True)).sensitive


@pytest.mark.parametrize(
    "call",
    ["tonumber(%s)", "{}[%s]", "lookup({}, %s)", "file(%s)", "jsondecode(%s)", 'regex(%s, "")', "cidrnetmask(%s)"],
)
def test_reason_never_quotes_a_value(call):
    value = run(call % '"hunter2"')
    assert value.data.failed
    assert "hunter2" not in value.unknown_reason


def test_bindings_come_first_and_a_context_adds_functions():
    scope = scope_in(x=Value(1)).bind({"x": Value(2)})
    scope.context.functions = {"double": lambda arguments: Value(arguments[0].data * 2)}
    assert evaluate(parse("double(x)"), scope).data == 4
