"""The user's files and every other text as reports may show them, with every possible secret masked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from checker.common.masks import Position, ScannedLine, Stretch, scan, with_masks
from checker.common.patterns import regex
from checker.common.secrecy import credentials_in, is_harmless, is_secret_name, reads_as_a_name, reads_as_prose
from checker.eks.workloads import Workload
from checker.engine.analysis import Analysis
from checker.graph import InputError, SourceFile, Span, Value
from checker.inputs.files import HCL_SUFFIXES

if TYPE_CHECKING:
    from checker.edits.changes import Hunk

_PLACES = ("root", "roots", "environment", "environments", "plans", "location", "base")
_KEYWORDS = ("rule", "rules", "severity", "confidence", "fail_on", "strategy", "strategies", "language")
_DIGESTS = ("fingerprint", "settles")
_STATES = ("kind", "change", "origin", "verdict", "by", "ami_family", "http_tokens", "http_endpoint")
_MASKED_BY_LINE = ("patch", "masked_patch", "replacements", "command", "source_line", "edited_files")
_LEFT_AS_THEY_ARE = frozenset((*_PLACES, *_KEYWORDS, *_DIGESTS, *_STATES, *_MASKED_BY_LINE))
"""These fields hold no free text. All others are masked, so that a new field is safe by default."""
_NAME_IN_CODE = regex(r"(?<![\w.-])(?:module|[a-z0-9]+_\w+)\.[\w-]+")
_OWN_POLICY = regex(r"arn:[\w-]+:iam::\d+:policy/(?:.*/)?([^/]+)")
_COMPARISON = regex(r'[\w.]+ [=!]= "[^"]*"|contains\(\[[^][]*\], [\w.]+\)')

_Shown = TypeVar("_Shown")
_SHORTEST_SEARCHED = 6
"""A shorter value, such as `true`, would be found everywhere. It is masked only where it is written."""


class Secrets:
    """Line numbers start at 0, except in the result of `lines`."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._scanned: dict[SourceFile, dict[int, ScannedLine]] = {}
        self._found_in_files: dict[str, bool] = {}
        self._new_lines: dict[tuple[str, Position], tuple[str, Position]] = {}
        """The fixes of different clusters have most lines in common."""

    def shown(self, output: _Shown) -> _Shown:
        """A result, or any other output of a command, with every text in it masked."""
        return cast(_Shown, _with_texts(output, cache(self._shown_text)))

    def _shown_text(self, text: str) -> str:
        sensitive = list(self._sensitive.found_in(text))
        if sensitive:
            # A resource keeps its address even where a sensitive value happens to be the same word.
            names = [found.span() for found in _NAME_IN_CODE.finditer(text) if found[0] in self._names_in_code]
            sensitive = [(a, b) for a, b in sensitive if not any(start <= a and b <= end for start, end in names)]
        return with_masks(text, [*sensitive, *credentials_in(text)])

    def line(self, span: Span) -> str:
        """The first line of a span. Each masked character is a star, so that columns stay where they are."""
        number = span.line - 1
        text = span.file.line_text(number).rstrip("\r\n")
        for start, end in self._masked(span.file, number):
            text = text[:start] + "*" * (end - start) + text[end:]
        return text

    def lines(self, source: SourceFile) -> frozenset[int]:
        """The numbers, from 1, of the lines that cannot be printed as they are."""
        return frozenset(number + 1 for number in range(len(source.line_starts)) if self._masked(source, number))

    def has_mask(self, source: SourceFile, number: int) -> bool:
        return bool(self._masked(source, number))

    def is_plain_structure(self, source: SourceFile, number: int) -> bool:
        """Whether a line may be shown merely as context."""
        return not (self._masked(source, number) or self._scan(source, number).has_comment)

    def is_sensitive(self, source: SourceFile, number: int) -> bool:
        """Whether a line holds the value of a variable that is declared sensitive."""
        return any(self._sensitive_stretches(source, number))

    def holds_sensitive_value(self, text: str) -> bool:
        return any(self._sensitive.found_in(text))

    def may_show_variable(self, name: str, text: str) -> bool:
        """For the value of a `--var`."""
        if "\n" in text or any(value.text and value.text in text for value in self._sensitive.values):
            return False
        return not scan(f"{name}: {text}", Position(is_hcl=False)).masked

    def shown_line(self, source: SourceFile, number: int) -> str:
        return with_masks(source.line_text(number), self._masked(source, number))

    def shown_additions(self, source: SourceFile, hunks: Sequence[Hunk]) -> Iterator[list[str]]:
        """The lines that each hunk adds, masked."""
        position, done = self._position(source, 0), 0
        for hunk in hunks:
            if position.closer == self._position(source, done).closer:
                position = self._position(source, hunk.line)
            else:  # an earlier hunk opened or closed a heredoc around the lines between
                for number in range(done, hunk.line):
                    position = scan(source.line_text(number), position).following
            shown, position = self._shown_new_lines(hunk.new, position)
            done = hunk.end
            yield shown

    def shown_snippet(self, text: str, *, is_hcl: bool) -> str:
        return "".join(self._shown_new_lines(text.splitlines(keepends=True), Position(is_hcl))[0])

    def _shown_new_lines(self, lines: Iterable[str], position: Position) -> tuple[list[str], Position]:
        shown = []
        for line in lines:
            if (line, position) not in self._new_lines:
                self._new_lines[line, position] = self._shown_new_line(line, position)
            text, position = self._new_lines[line, position]
            shown.append(text)
        return shown, position

    def _shown_new_line(self, line: str, position: Position) -> tuple[str, Position]:
        scanned = scan(line, position)
        own = [found.span() for found in _COMPARISON.finditer(line) if self._is_own_comparison(found[0])]
        others = ((a, b) for a, b in scanned.masked if not any(start <= a and b <= end for start, end in own))
        carried = [(start, end) for start, end in others if self._may_be_the_users(line[start:end])]
        return with_masks(line, [*carried, *self._sensitive.found_in(line)]), scanned.following

    def _is_own_comparison(self, text: str) -> bool:
        """A fix writes conditions on the names of environments, clusters and groups."""
        values = text.split('"')[1::2]
        if is_secret_name("".join(text.split('"')[::2])) or not all(map(reads_as_a_name, values)):
            return False
        return not any(text in source.text for source in self._users_files)

    def _may_be_the_users(self, text: str) -> bool:
        """Whether a fix may have copied this text from the user's files, as it does with user data."""
        if text in self._addresses:
            return False
        if text not in self._found_in_files:
            pieces = filter(None, map(str.strip, text.split("=")))
            word = text.lower() if text.isupper() else text  # a placeholder
            could_be_ours = reads_as_a_name(text) if " " in text else reads_as_prose(word)
            self._found_in_files[text] = not could_be_ours or any(
                piece in source.text for piece in pieces for source in self._users_files
            )
        return self._found_in_files[text]

    @cached_property
    def _addresses(self) -> set[str]:
        """Reports print these anyway: the addresses, and the instance keys in them."""
        addresses = [subject.address for subjects in self._analysis.model.values() for subject in subjects]
        escaped = (address.replace('"', '\\"') for address in addresses)
        return {*addresses, *escaped, *(key for address in addresses for key in address.split('"')[1::2])}

    @cached_property
    def _names_in_code(self) -> set[str]:
        addresses = (*self._addresses, *(gap.address for gap in self._analysis.unchecked))
        return {name for address in addresses for name in _NAME_IN_CODE.findall(address)}

    @cached_property
    def _users_files(self) -> list[SourceFile]:
        return [source for source in self._analysis.inputs.files.sources() if source.owned]

    def _masked(self, source: SourceFile, number: int) -> list[Stretch]:
        return [*self._scan(source, number).masked, *self._sensitive_stretches(source, number)]

    def _position(self, source: SourceFile, number: int) -> Position:
        if _starts_afresh(source, number):
            return Position(source.path.name.endswith(HCL_SUFFIXES))
        return self._scan(source, number - 1).following

    def _scan(self, source: SourceFile, number: int) -> ScannedLine:
        scanned = self._scanned.setdefault(source, {})
        if number not in scanned:
            first = number
            while not (first - 1 in scanned or _starts_afresh(source, first)):
                first -= 1
            for each in range(first, number + 1):
                scanned[each] = scan(source.line_text(each), self._position(source, each))
        return scanned[number]

    def _sensitive_stretches(self, source: SourceFile, number: int) -> Iterator[Stretch]:
        if not self._sensitive.values:
            return
        start, line = source.line_starts[number], source.line_text(number).rstrip("\r\n")
        yield from self._sensitive.found_in(line)
        for span in (value.span for value in self._sensitive.values):
            if span and span.start < start + len(line) and start < span.end and span.file.path == source.path:
                yield max(span.start - start, 0), min(span.end - start, len(line))

    @cached_property
    def _sensitive(self) -> _SensitiveValues:
        return _SensitiveValues(self._analysis)


def _with_texts(value: Any, shown: Callable[[str], str]) -> Any:
    """A copy in which every text is as `shown` gives it."""
    if isinstance(value, str):
        return shown(value)
    if isinstance(value, dict):
        return {_with_texts(key, shown): _with_texts(inner, shown) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_with_texts(inner, shown) for inner in value)
    names = getattr(value, "__struct_fields__", None) or getattr(value, "_fields", ())
    fields = {name: _with_texts(getattr(value, name), shown) for name in names if name not in _LEFT_AS_THEY_ARE}
    if not fields:
        return value
    return replace(value, **fields) if isinstance(value, Struct) else value._replace(**fields)


def _starts_afresh(source: SourceFile, number: int) -> bool:
    """Whether this line can be read alone: it is not indented, and no heredoc or block comment can be open."""
    if not 0 < number < len(source.line_starts):
        return number == 0
    start = source.line_starts[number]
    return source.text[start : start + 1].isalpha() and start <= _first_opener(source)


@lru_cache(maxsize=16)
def _first_opener(source: SourceFile) -> int:
    found = re.search(r"<<|/\*", source.text)
    return found.start() if found else len(source.text)


class _SensitiveValues:
    """The values that Terraform knows to be sensitive, and where a text repeats one."""

    def __init__(self, analysis: Analysis) -> None:
        names = [name for workload in analysis.workload_of.values() for name in _sensitive_names(workload)]
        plans = (graph.plan for graph in analysis.graphs.values() if graph.plan)
        in_plans = [text for plan in plans for text in plan.marked_texts()]
        # A plan marks whatever comes from SSM, and a whole list of settings for the sake of one.
        marked = [Value(text) for text in in_plans if not is_harmless(text, ())]
        self.values = [*_variables(analysis), *marked, *(Value(name) for name in names)]
        texts = {value.data for value in self.values if isinstance(value.data, str)}
        # Messages name a policy without the rest of its ARN.
        ids = {workload.id for workload in analysis.workload_of.values()}
        texts |= {found[1] for text in (*texts, *in_plans) if (found := _OWN_POLICY.fullmatch(text))} - ids
        self._patterns = {text: re.escape(text) for text in texts if len(text) >= _SHORTEST_SEARCHED}
        # Messages print these names, so even a short one is searched for, as a word.
        short = (name for name in names if len(name) < _SHORTEST_SEARCHED)
        self._patterns |= {name: rf"(?<![\w-]){re.escape(name)}(?![\w-])" for name in short}

    def found_in(self, text: str) -> Iterator[Stretch]:
        for value, pattern in self._patterns.items():
            if value in text:
                yield from (found.span() for found in re.finditer(pattern, text))


def _variables(analysis: Analysis) -> list[Value]:
    """The scalars in every variable that is declared sensitive, used or not."""
    found: list[Value] = []
    for graph in analysis.graphs.values():
        if graph.plan:
            found += graph.plan.sensitive_variables()
        if graph.source:
            try:
                found += graph.source.sensitive_variables()
            except InputError:
                continue  # a fault in a variable that no verdict needs
    return [inner for value in found for inner in value.walk() if inner.text]


def _sensitive_names(workload: Workload) -> Iterator[str]:
    """Reports print these, and they may come from within a sensitive document or from `sensitive()`."""
    names = [workload.pod.namespace, workload.pod.service_account]
    if workload.manifest:
        names.append(workload.manifest.body.at("metadata", "name"))
    elif workload.resource:
        names.append(workload.resource.values.at("name"))
    for name in names:
        if name.sensitive and name.text and name.text not in ("default", "kube-system", workload.id):
            yield name.text
