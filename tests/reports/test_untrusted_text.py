"""Names and values from the inputs stay text in every format."""

import random
import re
import unicodedata
from xml.etree import ElementTree

import msgspec
import pytest
from markdown_it import MarkdownIt
from support.reports import nodes_view, result_saying

from checker.reports import FORMATS, render
from checker.reports.text import printable

PIECES = [
    *("\n", "\r", "\r\n", "\t", " ", " ", "\x1b[2J", "\x00", "\x85", "\u202e", "\u2028", "\udc80", "\uffff"),
    *("::error::", "\n::stop-commands::x", ":", "##[group]", "##vso[task.complete]", "#"),
    *("`", "```", "\n```\n", "~~~", "|", "\\", "\\|", "*x*", "_x_", "[x](http://x)", "![x](y)", "<img src=x>"),
    *("</details>", "<!--", "-->", "]]>", "&amp;", "@octocat", "#12", "www.example.com", "\n/close", "/merge"),
    *("(", ")", '"', '["', '"]', ".", "word"),
]
RANDOM = random.Random(7)
TEXTS = [*(f"a{piece}b" for piece in PIECES), *("".join(RANDOM.choices(PIECES, k=5)) for _ in range(60))]
RESULTS = [result_saying(text, problems=True) for text in TEXTS]


def assert_inert(report, *, commands=0):
    assert {c for c in report if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Cn")} <= {"\n", "\t"}
    assert not re.search(r"##(vso)?\[", report)
    assert sum(line.lstrip().startswith("::") for line in report.split("\n")) == commands


@pytest.mark.parametrize("format_name", FORMATS)
def test_no_format_controls_the_terminal_or_the_runner(format_name):
    for result in RESULTS:
        assert_inert(render(result, format_name, width=30), commands=4 if format_name == "github" else 0)


def test_nor_does_the_nodes_table_or_a_coloured_report():
    for result in RESULTS[::4]:
        for report in (nodes_view(result, color=True), render(result, "terminal", color=True, width=30)):
            assert_inert(re.sub(r"\x1b\[[0-9;]*m", "", report))


def test_structured_formats_parse_strictly():
    for result in RESULTS:
        assert len(ElementTree.fromstring(render(result, "junit")).findall(".//failure")) == 3
        assert len(msgspec.json.decode(render(result, "json"))["findings"]) == 3


def test_atlantis_output_cannot_close_its_fence():
    for result in RESULTS:
        assert "```" not in render(result, "atlantis")


def test_markdown_keeps_its_structure_and_mentions_nobody():
    parser = MarkdownIt().enable(["table", "strikethrough"])
    expected = re.findall(r"<(/?(?!code)\w+)", parser.render(render(result_saying("a.b", problems=True), "markdown")))
    for text, result in zip(TEXTS, RESULTS, strict=True):
        report = render(result, "markdown")
        html = parser.render(report)
        assert re.findall(r"<(/?(?!code)\w+)", html) == expected, ascii(text)
        assert not re.search(r"@|#\d|www\.|http:", re.sub(r"(?s)<code.*?</code>", "", html)), ascii(text)
        assert not re.search(r"(?m)^/\w", report), ascii(text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("arn:aws:iam::1:role/x → é\n\tkept", "arn:aws:iam::1:role/x → é\n\tkept"),
        ("\x1b[31m\r\u202e\udc80", "\\x1b[31m\\r\\u202e\\udc80"),
        ("a\n  ::error::x", "a\n  :\\:error::x"),
        ("a ##[group] ##vso[x]", "a ##\\[group] ##vso\\[x]"),
    ],
)
def test_printable(text, shown):
    assert printable(text) == printable(shown) == shown
