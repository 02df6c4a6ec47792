"""A string as the user wrote it, in a heredoc, between quotes or in a file, so that it can be written anew."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from checker.common.patterns import regex
from checker.edits import NoPatchError
from checker.edits.changes import Edit, indentation, lines_of
from checker.edits.operations import Operation
from checker.edits.values import Code, NewValue, escape_templates, inline
from checker.fixes.bootstrap.documents import INSERT, heredoc, indented
from checker.graph import Span, Value
from checker.terraform.language import evaluate
from checker.terraform.source.slots import Frame
from checker.terraform.syntax import nodes
from checker.terraform.syntax.nodes import Expression

_FIRST_INSERT = 0xF0000
_HEREDOC = regex(r"<<(-?)([\w-]+)\r?\n")
_YAML_BLOCK = regex(r"[ \t]*(?:- +)?[\"']?\w+[\"']?:[ \t]+\|[-+]?[ \t]*(?:#.*)?\n")
NOT_IN_ONE_PIECE = "its user data is not one string or file that hopcheck can edit"

PassVariables = Callable[[Mapping[str, NewValue]], list[Operation]]


class WrittenText:
    def __init__(self, span: Span, frame: Frame | None) -> None:
        self.span = span
        """What is replaced."""
        self.frame = frame
        """Where references are resolved. None when the text cannot hold any."""
        self.string = ""
        self.sources: dict[str, str] = {}
        """For each insert, how it is written."""
        self.values: dict[str, Value] = {}
        self.expressions: dict[str, Expression] = {}
        """For the inserts that are interpolations."""
        self.passed: dict[str, Expression] = {}
        """For a template file, the variables as its caller writes them."""
        self.pass_variables: PassVariables | None = None
        """For a file, how its caller passes it more variables."""
        self._variables: dict[str, NewValue] = {}
        self._is_template = True
        self._is_quoted = False
        self._frame_text: Callable[[str], str] = str
        self._around = ("", "", "")

    @classmethod
    def of_expression(cls, expression: Expression, frame: Frame) -> WrittenText:
        """From a heredoc or a quoted string. The latter is written back as a heredoc."""
        span = expression.span
        opening = _HEREDOC.match(span.text)
        if opening and isinstance(expression, nodes.Template):
            body = Span(span.file, span.start + opening.end(), span.file.line_start(span.end - 1))
            text = cls(body, frame)
            text._read(expression, lambda part: evaluate(part, frame.scope))
            if opening[1]:
                text._dedent()
            return text
        text = cls(span, frame)
        if isinstance(expression, nodes.Template):
            for part in expression.parts:
                if isinstance(part, nodes.Text):
                    text.string += part.value
                else:
                    text.string += text._insert(part, evaluate(part, frame.scope))[0]
        else:
            text.string = evaluate(expression, frame.scope).text or ""
        text._is_quoted = True
        closes_line = not span.file.text[span.end : span.file.line_end(span.end)].strip()
        margin = indentation(span)
        text._frame_text = lambda body: heredoc(body, margin) + ("" if closes_line else f"\n{margin}")
        return text

    @classmethod
    def of_template(
        cls, template: nodes.Template, frame: Frame, value_of: Callable[[Expression], Value]
    ) -> WrittenText:
        source = template.span.file
        text = cls(Span(source, 0, len(source.text)), frame)
        text._read(template, value_of)
        return text

    @classmethod
    def of_file(cls, span: Span, frame: Frame | None) -> WrittenText:
        """It becomes a template only if it is given a reference."""
        text = cls(span, frame)
        text.string, text._is_template = span.text.replace("\r\n", "\n"), False
        return text

    def _read(self, template: nodes.Template, value_of: Callable[[Expression], Value]) -> None:
        source, position = self.span.file, self.span.start
        for part in template.parts:
            if not isinstance(part, nodes.Text):
                insert, written = self._insert(part, value_of(part))
                self.string += _unescaped(source.text[position : written.start]) + insert
                position = written.end
        self.string += _unescaped(source.text[position : self.span.end])

    def _insert(self, part: Expression, value: Value) -> tuple[str, Span]:
        span, insert = part.span, chr(_FIRST_INSERT + len(self.sources))
        if not isinstance(part, nodes.TemplateIf | nodes.TemplateFor):
            text = span.file.text
            span = Span(span.file, text.rfind("${", 0, span.start), text.find("}", span.end) + 1)
            self.expressions[insert] = part
        self.sources[insert], self.values[insert] = span.text.replace("\r\n", "\n"), value
        return insert, span

    def _dedent(self) -> None:
        margins = [line[: len(line) - len(line.lstrip())] for line in self.string.split("\n") if line.strip()]
        margin = min(margins, key=len, default="")
        self.string = _without(margin, self.string)
        self.sources = {insert: written.replace(f"\n{margin}", "\n") for insert, written in self.sources.items()}
        self._frame_text = lambda body: indented(body, margin)

    def narrow_to_block(self, key: Span) -> None:
        """From here on, `string` is only the YAML block scalar that follows this key."""
        pattern = re.compile(rf"(?m)^.*{re.escape(key.text)}[\"']?:")
        earlier = len(pattern.findall(key.file.text[self.span.start : key.file.line_start(key.start)]))
        lines = [found.start() for found in pattern.finditer(self.string)]
        opening = _YAML_BLOCK.match(self.string, lines[earlier]) if earlier < len(lines) else None
        if opening is None or not self.span.covers(key):
            raise NoPatchError(NOT_IN_ONE_PIECE)
        first = re.compile(r"\s*?^( +)\S", re.MULTILINE).match(self.string, opening.end())
        margin = first[1] if first else " "
        block = re.compile(rf"(?:(?:[ \t]*\n)*{margin}.*(?:\n|\Z))*").match(self.string, opening.end())
        assert block is not None
        self._around = self.string[: opening.end()], margin, self.string[block.end() :]
        self.string = _without(margin, block[0])

    def reference(self, name: str, expression: NewValue) -> str:
        """An insert for an expression of the text's module. A file gets it as the variable `name`."""
        if self.pass_variables:
            self._variables[name], expression = expression, Code(name)
        insert = chr(_FIRST_INSERT + len(self.sources))
        self.sources[insert] = f"${{{inline(expression)}}}"
        return insert

    def adopt(self, other: WrittenText, value: NewValue) -> NewValue:
        """A setting that was read from another text of the same module, with its inserts made valid in this one."""
        if isinstance(value, list):
            return [self.adopt(other, element) for element in value]
        if not isinstance(value, str):
            return value
        return INSERT.sub(lambda found: self._adopt_insert(other, found[0]), value)

    def _adopt_insert(self, other: WrittenText, insert: str) -> str:
        written, expression = other.sources[insert], other.expressions.get(insert)
        if other.pass_variables:
            passed = other.passed.get(expression.span.text) if expression else None
            written = f"${{{passed.span.text}}}" if passed else ""
        is_same_place = self.frame and other.frame and self.frame.owner is other.frame.owner
        if not (written and is_same_place):
            raise NoPatchError("the script interpolates a value that cannot be referred to from a NodeConfig")
        own = chr(_FIRST_INSERT + len(self.sources))
        self.sources[own] = written
        if expression and not other.pass_variables:
            self.expressions[own] = expression
        return own

    def rendered(self, string: str) -> str:
        """As the text of a template."""
        return INSERT.sub(lambda found: self.sources.get(found[0], found[0]), escape_templates(string))

    def rewritten(self, string: str) -> list[Operation]:
        before, margin, after = self._around
        whole = before + indented(string, margin) + after
        if self._is_template or self._variables:
            whole = self.rendered(whole)
        framed = self._frame_text(whole)
        rewrite = Edit(self.span, framed, is_hcl=True) if self._is_quoted else _smallest_rewrite(self.span, framed)
        operations: list[Operation] = [rewrite]
        if self._variables and self.pass_variables:
            operations += self.pass_variables(self._variables)
        return operations

    def inserts_in(self, string: str) -> Iterator[Value]:
        return (self.values[insert] for insert in INSERT.findall(string) if insert in self.values)


def _smallest_rewrite(span: Span, text: str) -> Edit:
    """Leaves out unchanged lines at both ends, since the rest of a manifest may get edits of its own."""
    old, new = lines_of(span.text), lines_of(text)
    start, end = span.start, span.end
    while old and new and old[0].replace("\r\n", "\n") == new[0]:
        start += len(old.pop(0))
        new.pop(0)
    while old and new and old[-1].replace("\r\n", "\n") == new[-1]:
        end -= len(old.pop())
        new.pop()
    return Edit(Span(span.file, start, end), "".join(new))


def _unescaped(text: str) -> str:
    return text.replace("\r\n", "\n").replace("$${", "${").replace("%%{", "%{")


def _without(margin: str, text: str) -> str:
    return "\n".join(line.removeprefix(margin) if line.strip() else line for line in text.split("\n"))
