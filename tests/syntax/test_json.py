import json

import pytest
from support.syntax import parse_fully, show, walk

from checker.graph import InputError
from checker.terraform.syntax import nodes


def parse(document, name="main.tf.json"):
    return parse_fully(json.dumps(document, indent=2), name)


def outline(body):
    attributes = {name: show(attribute.expression) for name, attribute in body.attributes.items()}
    return attributes, [(block.kind, block.labels, outline(block.body)) for block in body.blocks]


def test_json_gives_the_same_tree_as_native_syntax():
    template = {
        "//": {"metadata": "from a generator"},
        "name": "a-${var.b}",
        "tags": {"${var.k}": "$${v}", "//": "kept"},
        "depends_on": ["module.m"],
        "placement": "a string",
        "monitoring": None,
        "network_interfaces": [],
        "metadata_options": [{"http_put_response_hop_limit": 2}],
        "dynamic": {"tag": {"for_each": "${var.t}", "iterator": "t", "content": {"ebs": {"iops": 1.5}}}},
        "lifecycle": {"ignore_changes": ['tags["a"]']},
    }
    document = {
        "//": "a comment",
        "resource": {"aws_launch_template": [{"x": template}]},
        "variable": {"v": {"type": "list(string)", "default": ["${a}"]}},
        "provider": {"aws": [{}, {"alias": "b"}]},
        "locals": {"filter": {"a": True}},
        "terraform": {"backend": {"s3": {"key": "${a}"}}},
    }
    native = """
    resource "aws_launch_template" "x" {
      name = "a-${var.b}"
      tags = { "${var.k}" = "$${v}", "//" = "kept" }
      depends_on = [module.m]
      placement = "a string"
      metadata_options { http_put_response_hop_limit = 2 }
      dynamic "tag" {
        for_each = "${var.t}"
        iterator = t
        content {
          ebs { iops = 1.5 }
        }
      }
      lifecycle { ignore_changes = [tags["a"]] }
    }
    variable "v" {
      type = list(string)
      default = ["$${a}"]
    }
    provider "aws" {}
    provider "aws" { alias = "b" }
    locals { filter = { a = true } }
    terraform {
      backend "s3" { key = "$${a}" }
    }
    """
    assert outline(parse(document)) == outline(parse_fully(native))


def test_values_of_variables_are_never_templates():
    assert outline(parse({"module": {"a": "${b"}}, "a.auto.tfvars.json")) == ({"module": '(Object [["a" "${b"]])'}, [])


def test_spans_allow_for_escapes():
    body = parse({"locals": {"a": '😀é\nkey: ${f("x", var.b)}'}})
    (block,) = body.blocks
    attribute = block.body.attributes["a"]
    assert (block.span.line, block.span.text[:8], block.span.text[-1], attribute.span.line) == (2, '"locals"', "}", 3)
    spans = [node.span.text for node in walk(attribute.expression)][1:]
    assert spans == [r"\ud83d\ude00", r"\u00e9", r"\n", "key: ", r"f(\"x\", var.b)", r"\"x\"", "var.b", "var"]
    assert "".join(node.value for node in walk(body) if isinstance(node, nodes.Text)) == "😀é\nkey: "


def test_a_block_type_may_repeat():
    body = parse_fully('{"module": {"a": {"source": "./a", "n": 1}}, "module": {"b": {}}}', "main.tofu.json")
    first, second = body.blocks
    assert (first.literal("source"), first.literal("n")) == ("./a", None)
    assert (list(first.attribute_names), second.labels) == (["source", "n"], ("b",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: unexpected end of file"),
        ("null", "1: expected a JSON object here"),
        ('{\n"locals": {\n"a": 1', '2: this "{" is never closed'),
        ('{"locals": {},\n}', '2: unexpected "}": expected a key in double quotes'),
        ('{"locals": {}\n"a": 1}', '2: unexpected string: expected ","'),
        ("{}\n{}", '2: unexpected "{"'),
        ('{"resource":\n{"a": "b"}}', "2: expected a JSON object here"),
        ('{"locals": {"a": 1,\n"a": 2}}', '2: "a" is already set on line 1'),
        ('{"locals":\n{"a": "\\x"}}', "2: this string has an invalid escape sequence"),
        ('{"locals":\n{"a": "\\n\\n${b"}}', '2: this "${" is never closed'),
        ('{"locals":\n{"a": "${b \\"hunter2\\"}"}}', "2: unexpected text"),
    ],
)
def test_errors_name_the_line_and_the_cause(text, message):
    with pytest.raises(InputError) as raised:
        parse_fully(text, "main.tf.json")
    assert str(raised.value) == f"main.tf.json:{message}"
