import pytest
from support.syntax import parse_fully, show, source

from checker.graph import InputError
from checker.terraform.syntax import parse_file

MODULE = """\
module "a\\u0062" bare /* { */ {
  # source = "comment" }
  note = "} ${join("}", ["{"])} source"
  script = <<-E
    source = "heredoc" ${"}"}
    }
  E
  nested "x" { source = "nested" }
  inputs = {
    version = "inner"
  }
  source = "./a\\\\b" // why
  joined = "a" == "b"
  templated = "${a}"
  for = 1
}"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_splits_into_blocks_and_attributes(newline):
    text = f"/* a */ region = [\n1] # b\n{MODULE}\nempty {{}} // end".replace("\n", newline)
    body = parse_fully(text)
    module, empty = body.blocks
    assert show(body.attributes["region"].expression) == "(Tuple [1])"
    assert (module.kind, module.labels) == ("module", ("ab", "bare"))
    assert module.span.text == MODULE.replace("\n", newline)
    assert (empty.span.text, empty.body.attributes, empty.body.blocks) == ("empty {}", {}, [])
    (nested,) = module.body.blocks
    assert (nested.labels, nested.span.text) == (("x",), 'nested "x" { source = "nested" }')


def test_peeking_sees_only_a_blocks_own_literal_strings():
    (block,) = parse_file(source(MODULE)).blocks
    assert list(block.attribute_names) == list(block.body.attributes)
    assert block.literal("source") == "./a\\b"
    assert {block.literal(name) for name in ("version", "joined", "templated", "for", "nested")} == {None}


def test_a_block_is_parsed_only_when_its_body_is_read():
    broken, sound = parse_file(source('a {\n  source = "x"\n  b = 1 +\n}\nc { source = "y" }\n')).blocks
    assert [block.literal("source") for block in (broken, sound)] == ["x", "y"]
    with pytest.raises(InputError, match=r"main\.tf:3: unexpected end of line"):
        _ = broken.body


def test_each_file_object_is_parsed_once():
    file = source("a {}\n")
    assert parse_file(file) is parse_file(file)
    assert parse_file(source("b {}\n")).blocks[0].kind == "b"
