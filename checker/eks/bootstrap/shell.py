"""The commands of a shell script. The parser knows just enough grammar to find them, and accepts any text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from checker.common.patterns import regex

_MOST_NESTING = 30
_BLANKS = regex(r"(?:[ \t\r]|\\\r?\n)+")
_OPERATOR = regex(r";;&?|;&|&&|\|\||\|&?|[;\n()]|&(?!>)")
_TEST_OPERATOR = regex(r"&&|\|\|?|[()<>]")
_REDIRECTION = regex(r"\d{0,4}(<<<|<<-?|&>>?|>>|[<>]&|>\||[<>])(?!\()[ \t]*")
_PLAIN = regex(r"[^ \t\r\n;&|<>()'\"\\$`]+")
_QUOTED = regex(r"[^\"\\$`]+")
_VARIABLE = regex(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\}|\{[^}\n]*\}?|\(\([^\n]*?(?:\)\)|$)|[\d@*#?$!-])", re.M)
_ASSIGNMENT = regex(r"([A-Za-z_]\w*)\+?=")
_CASE_PATTERN = regex(r"(?:\s|#[^\n]*)*+(?!esac\b)[^)\n]{0,500}\)")
_FUNCTION_PARENTHESES = regex(r"[ \t]*\([ \t]*\)")
_OPENERS = ("if", "while", "until", "for", "select", "case")
_CLOSERS = ("fi", "done", "esac", "}")
_FILLERS = ("then", "else", "elif", "do", "!")
_WRAPPERS = ("sudo", "env", "exec", "time", "nohup")
_SHELLS = ("bash", "sh", "source", ".")
DECLARATIONS = ("export", "readonly", "declare", "local")


class Fragment(Struct, frozen=True):
    text: str
    is_computed: bool = False
    variable: str = ""
    """For a plain `$NAME` or `${NAME}`, the name."""
    is_quoted: bool = True
    """The shell neither splits it into words nor takes it for a pattern."""


class Word(Struct, frozen=True):
    start: int
    end: int
    fragments: tuple[Fragment, ...]

    @property
    def text(self) -> str:
        """Without its quotes. What the shell computes stays as it is written."""
        return "".join(fragment.text for fragment in self.fragments)

    @property
    def is_computed(self) -> bool:
        return any(fragment.is_computed for fragment in self.fragments)


class Command(Struct, eq=False, kw_only=True, dict=True):
    """A simple command. `start` and `end` include its assignments, redirections and continuation lines."""

    start: int
    end: int
    words: list[Word] = []
    assignments: list[Word] = []
    """The `NAME=value` words before it, or after `export`."""
    redirections: list[Word] = []
    """Their targets."""
    is_conditional: bool = False
    """It lies in a branch, a loop or a function, or follows `&&` or `||`."""
    is_piped: bool = False
    """It is part of a pipeline, or its output is substituted into another command."""
    is_plain: bool = True
    """It always runs, once, in the script's own shell: in no block, pipeline or list, and not in the background."""

    @property
    def lasting_assignments(self) -> list[Word]:
        """Assignments in front of a program apply only to that program."""
        return self.assignments if not self.words or self.words[0].text in DECLARATIONS else []

    @cached_property
    def run_words(self) -> list[Word]:
        """The program and its arguments, past `sudo`, `env` and a shell that is given a file."""
        words = self.words
        for position, word in enumerate(words):
            name = word.text.rpartition("/")[2]
            if position and (word.text.startswith("-") or _ASSIGNMENT.match(word.text)):
                continue
            operands = [later.text for later in words[position + 1 : position + 4]] if name in _SHELLS else []
            runs_file = "-c" not in operands and any(not operand.startswith("-") for operand in operands)
            if name not in _WRAPPERS and not runs_file:
                return words[position:]
        return []

    @cached_property
    def name(self) -> str:
        """The program, without its folder."""
        return next((word.text.rpartition("/")[2] for word in self.run_words), "")

    @property
    def arguments(self) -> list[Word]:
        return self.run_words[1:]


class Script:
    def __init__(self, text: str) -> None:
        parser = _Parser(text)
        parser.commands_until("", 0, is_conditional=False)
        self.text = text
        self.commands = sorted(parser.commands, key=lambda command: command.start)
        self.comments = parser.comments
        """The start and end of each."""
        self.keywords = parser.keywords
        """The words that open a block, and each `<<` whose heredoc bash would not end where it seems to."""
        self.variables: dict[str, str] = {}
        """The variables that are set once, unconditionally, to a fixed text."""
        assigned = [(command, word) for command in self.commands for word in command.lasting_assignments]
        times = Counter([*(variable_of(word) for _, word in assigned), *parser.loop_variables])
        for command, word in assigned:
            literal = self.literal(word)
            if literal is not None and times[variable_of(word)] == 1 and command.is_plain:
                self.variables[variable_of(word)] = literal.partition("=")[2]

    def literal(self, word: Word) -> str | None:
        """A word with the fixed variables filled in; None if the shell computes any of the rest."""
        if any(f.is_computed and f.variable not in self.variables for f in word.fragments):
            return None
        texts = [self.variables[f.variable] if f.is_computed else f.text for f in word.fragments]
        # Variables that double each other could outgrow memory.
        return "".join(texts) if sum(map(len, texts)) <= len(self.text) else None

    def calls(self, *names: str) -> Iterator[Command]:
        return (command for command in self.commands if command.name in names)


def variable_of(assignment: Word) -> str:
    return assignment.text.partition("=")[0].removesuffix("+")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.commands: list[Command] = []
        self.comments: list[tuple[int, int]] = []
        self.keywords: list[Word] = []
        self.loop_variables: list[str] = []
        self._heredocs: list[tuple[re.Match[str], str]] = []

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def _skip_to(self, closer: str) -> None:
        found = self.text.find(closer, self.at)
        self.at = len(self.text) if found < 0 else found

    def commands_until(self, closer: str, depth: int, *, is_conditional: bool) -> None:
        """Reads up to the `)` or backtick that ends a substitution, or to the end."""
        level = _Level(is_conditional, is_substituted=bool(closer))
        while self.at < len(self.text):
            start = self.at
            if self._take(_BLANKS):
                continue
            if self.text[start] == closer and not level.subshells:
                self.at += 1
                break
            if self.text[start] == "#":
                self._skip_to("\n")
                self.comments.append((start, self.at))
            elif level.is_in_test and self._take(_TEST_OPERATOR):
                continue
            elif operator := self._take(_OPERATOR):
                if self.text.startswith("((", start):
                    self._note_keyword("((", start)
                self._operator(operator[0], level)
            elif redirection := self._take(_REDIRECTION):
                target = self._word(closer, depth, level)
                level.command_at(start, self.at).redirections.append(target)
                if redirection[1] in ("<<", "<<-"):
                    self._heredocs.append((redirection, target.text))
            else:
                self._add(self._word(closer, depth, level), level)
                self.at = max(self.at, start + 1)
        self._finish(level)

    def _note_keyword(self, keyword: str, start: int) -> None:
        self.keywords.append(Word(start, start + len(keyword), (Fragment(keyword),)))

    def _finish(self, level: _Level) -> None:
        if level.command and not level.header:
            self.commands.append(level.command)
        elif level.command and level.header in ("for", "select"):
            self.loop_variables += (word.text for word in level.command.words[:1])
        level.command, level.header = None, ""

    def _operator(self, operator: str, level: _Level) -> None:
        had_command = level.command is not None
        if level.command and operator in ("|", "|&"):
            level.command.is_piped = True
        if level.command and operator in ("|", "|&", "&"):
            level.command.is_plain = False
        self._finish(level)
        if operator == "\n":
            self._skip_heredocs()
        if operator in ("&&", "||"):
            level.is_guarded, level.follows_pipe = True, False
        elif operator in ("|", "|&"):
            level.follows_pipe = True
        elif operator == "(":
            level.subshells += 1
            level.blocks.append(level.is_conditional)
        elif operator == ")" and level.subshells:
            level.subshells -= 1
            level.close_block()
        elif had_command:  # a line may break after `&&`
            level.is_guarded = level.follows_pipe = False
        if operator.startswith((";;", ";&")):
            self._take(_CASE_PATTERN)

    def _skip_heredocs(self) -> None:
        for opening, marker in self._heredocs:
            last_line = ""
            while self.at < len(self.text):
                start = self.at
                self._skip_to("\n")
                last_line = self.text[start : self.at].removesuffix("\r")
                line = last_line.strip()
                if line.startswith("#"):
                    self.comments.append((start, self.at))
                self.at += 1
                if line == marker:
                    break
            if marker != (last_line.lstrip("\t") if opening[1] == "<<-" else last_line):
                self._note_keyword("<<", opening.start(1))
        self._heredocs.clear()

    def _add(self, word: Word, level: _Level) -> None:
        written = self.text[word.start : word.end]
        if level.header == "case" and written == "in":
            self._finish(level)
            self._take(_CASE_PATTERN)
        elif level.header == "function" or (level.command is None and self._take(_FUNCTION_PARENTHESES)):
            self._take(_FUNCTION_PARENTHESES)
            level.header, level.is_guarded = "", True
        elif level.command or level.header or not level.takes_keyword(written):
            command = level.command_at(word.start, word.end)
            may_assign = not command.words or command.words[0].text in DECLARATIONS
            (command.assignments if may_assign and _ASSIGNMENT.match(written) else command.words).append(word)
        elif written in _OPENERS:
            self.keywords.append(word)

    def _word(self, closer: str, depth: int, level: _Level) -> Word:
        start, fragments, in_quotes = self.at, [], False
        while self.at < len(self.text):
            here, character = self.at, self.text[self.at]
            if plain := self._take(_QUOTED if in_quotes else _PLAIN):
                fragments.append(Fragment(plain[0], is_quoted=in_quotes))
            elif character == '"':
                in_quotes = not in_quotes
                self.at += 1
            elif character == "'":
                self.at += 1
                self._skip_to("'")
                fragments.append(Fragment(self.text[here + 1 : self.at]))
                self.at += 1
            elif character == "\\":
                fragments.append(Fragment(self._escape(in_quotes=in_quotes)))
            elif variable := self._take(_VARIABLE):
                fragments.append(Fragment(variable[0], True, variable[1] or variable[2] or "", in_quotes))
            elif self.text.startswith(("$(", "<(", ">("), here) or (character == "`" and closer != "`"):
                self._substitution(depth, level)
                fragments.append(Fragment(self.text[here : self.at], True, is_quoted=in_quotes))
            elif character == "(" and here > start and self.text[here - 1] == "=":  # an array
                self._skip_to(")")
                self.at += 1
                fragments.append(Fragment(self.text[here : self.at], True))
            elif character == "$":
                self.at += 1
                fragments.append(Fragment("$", self.text.startswith("'", self.at) and not in_quotes))
            else:
                break
        self.at = min(self.at, len(self.text))
        return Word(start, self.at, tuple(fragments))

    def _escape(self, *, in_quotes: bool) -> str:
        escaped = "\r\n" if self.text.startswith("\r\n", self.at + 1) else self.text[self.at + 1 : self.at + 2]
        self.at += 1 + len(escaped)
        if escaped.endswith("\n"):
            return ""
        return f"\\{escaped}" if in_quotes and escaped not in '"\\$`' else escaped

    def _substitution(self, depth: int, level: _Level) -> None:
        closer = "`" if self.text[self.at] == "`" else ")"
        self.at += 1 if closer == "`" else 2
        if depth < _MOST_NESTING:
            self.commands_until(closer, depth + 1, is_conditional=level.is_conditional)


class _Level:
    """The parser's state within one list of commands."""

    def __init__(self, is_conditional: bool, *, is_substituted: bool) -> None:
        self.blocks = [is_conditional]
        """For each open block, whether it runs only sometimes."""
        self.is_substituted = is_substituted
        self.subshells = 0
        self.command: Command | None = None
        self.header = ""
        """`for`, `select`, `case` or `function`, while the words that follow it are no command."""
        self.is_guarded = False
        self.follows_pipe = False

    @property
    def is_conditional(self) -> bool:
        return self.is_guarded or self.blocks[-1]

    @property
    def is_in_test(self) -> bool:
        """Between `[[` and `]]`, operators join conditions and not commands."""
        words = self.command.words if self.command else []
        return bool(words) and words[0].text == "[[" and words[-1].text != "]]"

    def command_at(self, start: int, end: int) -> Command:
        if self.command is None:
            is_piped = self.follows_pipe or self.is_substituted
            self.command = Command(start=start, end=end, is_conditional=self.is_conditional, is_piped=is_piped)
            self.command.is_plain = not (is_piped or self.is_conditional or len(self.blocks) > 1)
        self.command.end = end
        return self.command

    def close_block(self) -> None:
        if len(self.blocks) > 1:
            self.blocks.pop()
        self.is_guarded = False

    def takes_keyword(self, word: str) -> bool:
        if word in _OPENERS or word == "{":
            self.blocks.append(word != "{" or self.is_conditional)
        elif word in _CLOSERS:
            self.close_block()
        elif word not in (*_FILLERS, "function"):
            return False
        if word in ("for", "select", "case", "function"):
            self.header = word
        return True
