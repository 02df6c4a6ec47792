import pytest
from support.syntax import source

from checker.terraform.syntax import parse_file
from checker.terraform.syntax.nodes import references_to


@pytest.mark.parametrize(
    ("code", "uses"),
    [
        ("a = var.size", 1),
        ("a = var.size.disk[var.size]", 2),
        ("a = <<-E\n  ${var.size}\nE", 1),
        ("inner {\n  a = [for each in var.size : each]\n}", 1),
        ("a = var.size_limit", 0),
        ("a = other.var.size", 0),
        ('a = "var.size" # var.size', 0),
        ("a = var.size +* 1", 0),
    ],
)
def test_only_code_refers_to_a_name(code, uses):
    body = parse_file(source(f'resource "a" "b" {{\n{code}\n}}\n'))
    assert [each.span.text for each in references_to(body, "var.size")] == ["var.size"] * uses
