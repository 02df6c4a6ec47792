"""Finds the parts of a line of HCL, YAML, JSON or shell that must be masked as possible secrets.

It reads one line at a time, so that the few lines that a patch adds can be judged without their whole file. Whatever
it does not recognise is masked.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.common.secrecy import is_harmless, is_harmless_comment, is_secret_name, reads_as_a_name

Stretch = tuple[int, int]

_SIMPLE_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STRING = rf'"(?:\$\{{(?:[^{{}}"\n]|{_SIMPLE_STRING})*+\}}|[^"\\\n]|\\.)*+"'
_HEADER = regex(r'\s*(?P<kind>[\w-]+)(?:\s+"?(?P<label>[\w-]+)"?)*\s*\{')
_HCL = regex(
    rf"""(?P<comment>\#.*|//.*|/\*.*?\*/) | (?P<open_comment>/\*.*) | <<-?(?P<heredoc>[\w-]+)\s*$
    | (?P<key>[\w-]+|{_STRING})\s*=(?![=>]) | (?<![?\w])(?<!\?\s)(?P<json_key>"[\w./-]+")\s*:
    | (?P<function>[\w:]+)(?=\() | (?P<reference>[A-Za-z_](?:[\w.-]|\[(?:\d+|"[\w.-]*")\])*+)
    | (?P<quoted>{_STRING}) | (?P<number>\d[\w.]*) | (?P<unclosed>".*) | (?P<punctuation>[][{{}}(),])""",
    re.VERBOSE,
)
_TEXT = regex(
    rf"""(?<!\S)(?P<comment>\#(?!!).*) | %\{{[^}}"]*\}} | \{{\{{[^}}"]*\}}\}}
    | (?P<flag>--[a-z][a-z0-9-]*|\S*/bootstrap\.sh)(?:(?:=|\s+)(?P<argument>(?!--)[^\s"']+)|=|(?!\S))
    | (?P<key>[A-Za-z_][\w./-]*)(?::(?!\S)|=(?=[^=\s])|\s=\s) | (?P<json_key>{_STRING})\s*[:=]
    | (?P<quoted>{_STRING}|'[^'\n]*') | (?P<unclosed>["'].*) | (?P<word>(?:\$\{{[^}}]*\}}|[^\s"',\[\]{{}}])+)
    | (?P<punctuation>[][{{}},])""",
    re.VERBOSE,
)
_NEXT_FLAG = regex(r"\s+--[a-z]|\s*\\?$")
_COMPARED = regex(r"\.(\w+) *[=!]= *\Z")
"""A literal is as harmless as the setting that it is compared with."""
_NAMED_BY_LABEL = ("variable", "output", "dynamic")
_MASK = "***"
_HEREDOC_DEPTH = 1000
"""Added to the indentation in a heredoc, whose lines belong to its argument however far left they start."""


class Position(Struct, frozen=True):
    """The context of a line."""

    is_hcl: bool
    parents: tuple[tuple[int, str], ...] = ()
    """The keys around it, each with its indentation."""
    closer: str = ""
    """What ends the heredoc or the block comment that it is in."""


class ScannedLine(Struct, frozen=True):
    masked: list[Stretch]
    has_comment: bool
    following: Position
    """The context of the next line."""


@lru_cache(maxsize=4096)
def scan(line: str, position: Position) -> ScannedLine:
    """Roots are often copies of one another, so the result is kept."""
    line = line.rstrip("\r\n")
    if not line.strip():
        return ScannedLine([], False, position)
    if position.closer == "*/":
        return ScannedLine([(0, len(line))], True, replace(position, closer="") if "*/" in line else position)
    if position.closer == line.strip():
        return ScannedLine([], False, replace(position, closer=""))
    depth = len(line) - len(line.lstrip(" \t-")) + (_HEREDOC_DEPTH if position.closer else 0)
    parents = tuple(parent for parent in position.parents if parent[0] < depth)
    reader = _LineReader(line, [key for _, key in parents])
    if position.is_hcl and not position.closer:
        reader.read_hcl()
    else:
        reader.read_text(0, len(line))
    if line.lstrip().startswith(("#", "//")):
        parents = position.parents  # a comment's indentation means nothing
    parents += tuple((depth, key) for key in reader.keys[reader.inherited :])
    following = Position(position.is_hcl, parents, position.closer or reader.closer)
    return ScannedLine(reader.masked, reader.has_comment, following)


def with_masks(text: str, stretches: Iterable[Stretch]) -> str:
    """Every mask has the same length, to hide the length of the secret."""
    pieces, done = [], 0
    for start, end in sorted(stretches):
        if start >= done:
            pieces += [text[done:start], _MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


class _LineReader:
    def __init__(self, line: str, keys: list[str]) -> None:
        self._line = line
        self.keys = keys
        """The keys that lead to the place being read, the outermost first."""
        self.inherited = len(keys)
        self._brackets = [len(keys)]
        """For the line and for each open bracket on it, the number of keys outside it."""
        self.masked: list[Stretch] = []
        self.has_comment = False
        self.closer = ""

    def read_hcl(self) -> None:
        start = 0
        if (header := _HEADER.match(self._line)) and reads_as_a_name(header[0]):
            start = header.end()
            if not header["label"] or header["kind"] in _NAMED_BY_LABEL:
                self.keys.append(header["label"] or header["kind"])
            self._brackets.append(len(self.keys))
        for token in _HCL.finditer(self._line, start):
            match token.lastgroup:
                case "heredoc":
                    self.closer = token["heredoc"]
                case "open_comment":
                    self.closer, self.has_comment = "*/", True
                    self.masked.append(token.span())
                case "function":
                    self._mask_unless(reads_as_a_name(token["function"]), token.span("function"))
                    if token["function"].startswith(("file", "templatefile")) or is_secret_name(token["function"]):
                        self.keys.append(token["function"])
                case "reference":
                    self._mask_unless(reads_as_a_name(token[0]), token.span())
                case "number":
                    self._mask_unless(is_harmless(token[0], self.keys), token.span())
                case "quoted" if compared := _COMPARED.search(self._line, max(token.start() - 80, 0), token.start()):
                    is_allowed = is_harmless(token[0][1:-1], [*self.keys, compared[1]])
                    self._mask_unless(is_allowed, (token.start() + 1, token.end() - 1))
                case _:
                    self._read_common(token)

    def read_text(self, start: int, end: int) -> None:
        while token := _TEXT.search(self._line, start, end):
            start = token.end()
            if token["flag"]:
                self._read_flag(token)
            elif not token["word"]:
                self._read_common(token)
            elif not is_harmless(token[0], self.keys):
                # Unquoted text has no sure end, so what follows may be part of the same secret.
                following = _NEXT_FLAG.search(self._line, start, end)
                start = following.start() if following else end
                self.masked.append((token.start(), start))
            if token["argument"] or token["quoted"] or (token["word"] or "").strip("|>+-\\"):
                self._read_punctuation(",")  # a key applies to one value only

    def _read_flag(self, token: re.Match[str]) -> None:
        """The first argument of the bootstrap script is the cluster's name, so the script counts as a flag."""
        self.keys.append(token["flag"] if token["flag"].startswith("--") else "cluster_name")
        self._mask_unless(reads_as_a_name(token["flag"]), token.span("flag"))
        if token["argument"]:
            self._mask_unless(is_harmless(token["argument"], self.keys), token.span("argument"))

    def _read_common(self, token: re.Match[str]) -> None:
        kind = token.lastgroup
        if kind in ("key", "json_key"):
            self.keys.append(token[kind].strip('"'))
            self._mask_unless(reads_as_a_name(token[kind]), token.span(kind))
        elif kind == "comment":
            self.has_comment = True
            words = token[0].lstrip("#/* ")
            self._mask_unless(is_harmless_comment(words), (token.end() - len(words), token.end()))
        elif kind == "punctuation":
            self._read_punctuation(token[0])
        elif kind == "unclosed":
            self.masked.append((token.start() + 1, token.end()))
        elif kind == "quoted" and token[0].startswith("--", 1):
            self._read_punctuation("(")
            self.read_text(token.start() + 1, token.end() - 1)
            self._read_punctuation(")")
        elif kind == "quoted":
            self._mask_unless(is_harmless(token[0][1:-1], self.keys), (token.start() + 1, token.end() - 1))

    def _read_punctuation(self, mark: str) -> None:
        if mark in "([{":
            self._brackets.append(len(self.keys))
            return
        del self.keys[self._brackets[-1] :]
        if mark != "," and len(self._brackets) > 1:
            self._brackets.pop()

    def _mask_unless(self, is_allowed: bool, stretch: Stretch) -> None:
        if not is_allowed:
            self.masked.append(stretch)
