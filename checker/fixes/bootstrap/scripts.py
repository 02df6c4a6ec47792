"""Takes out of a shell script everything that it tells bootstrap.sh, and keeps every other line."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT, BootstrapCall, bootstrap_calls
from checker.eks.bootstrap.shell import Command, Script, Word, variable_of
from checker.eks.bootstrap.text import PlacedText
from checker.eks.bootstrap.user_data import Shell
from checker.fixes.bootstrap.documents import INSERT
from checker.fixes.bootstrap.flags import NodeSettings, flag_rules, translated
from checker.graph import Value

_HEREDOC = regex(
    r"""^(?P<head>[ \t]*(?:sudo +)?(?:cat|tee)\b.*<<-? *(?P<quote>['"]?)(?P<marker>\w+)(?P=quote).*)\n"""
    r"(?P<body>(?:.*\n)*?)[ \t]*(?P=marker)[ \t]*(?:\n|\Z)",
    re.MULTILINE,
)
_NAMES_BOOTSTRAP = regex(r"(?:/etc/eks/|(?<![\w/.-])(?:\./)?)bootstrap\.sh")
_APPENDS = regex(r">>| -a\b| --append")
_SOURCED = regex(r"(?:source|\.) (/[\w./-]+)")
_REST_OF_LINE = regex(r"[ \t]*;?[ \t]*(?:#.*)?(?:\n|\Z)")
_REPORTING = regex(
    r"(?:[ \t]*\|&?[ \t]*(?:sudo +)?(?:tee|logger)\b[^|&;()#`\n]*(?:&\d[ \t]*)?)?"
    r"(?:[ \t]*\|\|[ \t]*(?:true|:|exit(?: +(?:\d+|\$\?))?))?"
)
"""What may follow a call only to log it, or to act on its failure. It goes with the call."""
_PATTERN = regex(r"[*?[]|\{.*(?:,|\.\.)|^~")
"""What the shell expands in a word without quotes."""
_IDLE = regex(r"\s*(?:#!.*\n?)?(?:\s*set(?: +[-+]?\w+)+[ \t]*(?:\n|\Z))*\s*")

Expand = Callable[[str], str | None]
"""Gives the text of an interpolation, if that text may be written in its place."""


class ScriptTranslation(Struct, frozen=True):
    settings: NodeSettings
    rest: str
    """The script without the call. Empty when it would do nothing."""
    is_changed: bool
    has_later_commands: bool
    cluster_name: str
    dns_addresses: str


def translate_script(
    text: str, *, is_merged: bool, expand: Expand = lambda _: None, trusts_variables: bool = True
) -> ScriptTranslation:
    """The result holds only for a script in the forms that `forms.py` recognises."""
    script = Script(text)
    if not trusts_variables:
        script.variables.clear()
    reader = _ScriptReader(script, expand)
    settings = translated(reader.flags, is_merged=is_merged)
    settings.left += reader.left
    if reader.cluster_name and not is_merged:
        settings.fields["cluster.name"] = reader.cluster_name
    rest = text
    for start, end in sorted(set(reader.cuts), reverse=True):
        rest = rest[:start] + rest[end:]
    if other_use(Shell(PlacedText(Value(rest)))):
        settings.left.append("the script edits bootstrap.sh, or runs it in a way that is not understood")
    later = any(command.start >= reader.call_end for command in reader.script.commands)
    rest = "" if _IDLE.fullmatch(rest) else rest
    name, addresses = reader.cluster_name or "", reader.flags.get("--dns-cluster-ip") or ""
    return ScriptTranslation(settings, rest, bool(reader.cuts), later, name, addresses)


def other_use(shell: Shell) -> re.Match[str] | None:
    """Where a script names bootstrap.sh other than as the program of a call, a comment or a message."""
    calls = {call.program.end for call in bootstrap_calls(shell.script)}
    uses = _NAMES_BOOTSTRAP.finditer(shell.code) if "/etc/eks" in shell.code else ()
    return next((use for use in uses if not calls & {use.end(), use.end() + 1}), None)


def end_of_call(text: str, call: Command) -> int:
    reporting = _REPORTING.match(text, call.end)
    return reporting.end() if reporting else call.end


def _has_quoted_name(call: BootstrapCall) -> bool:
    """A name that the shell computes is replaced by the cluster's own, provided that it is sure to be one word."""
    fragments = call.operands[0].fragments if call.operands else ()
    return bool(fragments) and all(each.is_quoted and "@" not in each.text for each in fragments)


class _ScriptReader:
    def __init__(self, script: Script, expand: Expand) -> None:
        text = script.text
        self.text, self.script, self._expand = text, script, expand
        self.flags: dict[str, str | None] = {}
        self.cluster_name: str | None = None
        self.cuts: list[tuple[int, int]] = []
        self.left: list[str] = []
        self.call_end = len(text)
        self._by_variable = {rule.variable: name for name, rule in flag_rules().items()}
        calls = list(bootstrap_calls(self.script))
        self.call_start = calls[0].command.start if calls else len(text)
        for command in self.script.commands:
            if command.start > self.call_start:
                for word in command.lasting_assignments:
                    self.script.variables.pop(variable_of(word), None)
        for command in self.script.commands:
            if not any(command is call.command for call in calls):
                self._read_other(command, calls[0] if calls else None)
        if calls:
            self._read_call(calls[0])
        self._read_files()

    def _read_other(self, command: Command, call: BootstrapCall | None) -> None:
        """Any other command that affects what bootstrap.sh does."""
        if any(BOOTSTRAP_SCRIPT in word.text for word in (*command.arguments, *command.redirections)):
            self._read_sourced_file(command)
        elif command.name == "export" and (call is None or command.start < call.command.start):
            exported = [word for word in (*command.assignments, *command.arguments) if self._is_setting(word)]
            if call is None:  # a name such as CLUSTER_ID may then be the script's own
                exported = [word for word in exported if self._configures_node(word)]
            if exported and not command.is_plain:
                self.left.append(f"{variable_of(exported[0])} is exported under a condition")
            self._take_variables(self.script, exported)
            is_all = len(exported) == len(command.assignments) + len(command.arguments)
            if exported and is_all and not self._is_read(exported, call):
                self._cut_line(command)

    def _is_setting(self, word: Word) -> bool:
        return variable_of(word) in self._by_variable

    def _configures_node(self, word: Word) -> bool:
        rule = flag_rules()[self._by_variable[variable_of(word)]]
        return bool(rule.field or rule.values) and not rule.field.startswith("cluster.")

    def _is_read(self, assignments: list[Word], call: BootstrapCall | None) -> bool:
        """Whether anything but the call reads one of these variables."""
        others = self.text if call is None else self.text[: call.command.start] + self.text[call.command.end :]
        return any(re.search(rf"\$\{{?{variable_of(word)}\b", others) for word in assignments)

    def _take_variables(self, script: Script, words: list[Word]) -> None:
        for name in map(variable_of, words):
            self.flags[self._by_variable[name]] = script.variables.get(name)

    def _read_sourced_file(self, command: Command) -> None:
        """For managed groups, a script writes exports to a file and has `sed` make bootstrap.sh source it."""
        sourced = _SOURCED.search(" ".join(word.text for word in command.arguments))
        written = self._heredoc_to(sourced[1]) if sourced and command.name == "sed" else None
        if written is None or not command.is_plain:
            return
        exports = Script(written["body"])
        words = [word for each in exports.commands for word in (*each.assignments, *each.arguments)]
        is_plain = all(each.name in ("export", "") for each in exports.commands) and all(map(self._is_setting, words))
        if is_plain and self._cut_line(command):
            self._take_variables(exports, words)
            self.cuts.append(written.span())

    def _heredoc_to(self, path: str) -> re.Match[str] | None:
        """The heredoc that is sure to have filled a file by the time of the call."""
        written = next((found for found in _HEREDOC.finditer(self.text) if path in found["head"]), None)
        if written is None or written.start() > self.call_start:
            return None
        head = range(*written.span("head"))
        return written if all(each.is_plain for each in self.script.commands if each.start in head) else None

    def _read_call(self, call: BootstrapCall) -> None:
        command = call.command
        self.call_end = end_of_call(self.text, command)
        if not self._cut_line(command, self.call_end):
            self.left.append("the call of bootstrap.sh depends on the commands around it")
        for word in filter(self._is_setting, command.assignments):
            literal = self.script.literal(word)
            self.flags[self._by_variable[variable_of(word)]] = literal and literal.partition("=")[2]
        words = self._words(command.arguments)
        for text in words:
            if text and text.startswith("-"):
                self.flags[text] = next(words, "")
            elif self.cluster_name is None and (text is not None or _has_quoted_name(call)):
                self.cluster_name = text or ""
            elif text is None or INSERT.search(text):
                self.left.append(f"some flags of bootstrap.sh are computed by {'Terraform' if text else 'the shell'}")
            elif text:
                self.left.append("bootstrap.sh is given a word that is neither a flag nor the cluster's name")

    def _words(self, words: list[Word], depth: int = 0) -> Iterator[str | None]:
        """As bootstrap.sh receives them. None is a word that the shell computes."""
        for word in words:
            written = self.text[word.start : word.end]
            if not depth and INSERT.fullmatch(written) and (expanded := self._expand(written)) is not None:
                inner = Script(f": {expanded}").commands
                yield from self._words([each for command in inner for each in command.words][1:], depth + 1)
            else:
                yield from self._fields(word)

    def _fields(self, word: Word) -> list[str | None]:
        """The shell splits a variable that has no quotes around it."""
        literal, bare = self.script.literal(word), [each for each in word.fragments if not each.is_quoted]
        if literal is None or any(_PATTERN.search(self.script.variables.get(f.variable, f.text)) for f in bare):
            return [None]
        if bare and len(word.fragments) == 1:
            return [*literal.split()]
        is_split = any(re.search(r"\s", self.script.variables[each.variable]) for each in bare if each.variable)
        return [None if is_split else literal]

    def _read_files(self) -> None:
        """A flag that names a file gets the text that the script writes there."""
        for name, path in self.flags.items():
            if path and name in flag_rules() and flag_rules()[name].form == "file":
                written = self._heredoc_to(path)
                is_fixed = written is not None and (written["quote"] or not re.search(r"[$`\\]", written["body"]))
                if written and is_fixed and self.text.count(path) == 2 and not _APPENDS.search(written["head"]):
                    self.flags[name] = textwrap.dedent(written["body"])
                    self.cuts.append(written.span())
                else:
                    self.flags[name] = None

    def _cut_line(self, command: Command, end: int | None = None) -> bool:
        """Only a command that has its lines to itself, up to `end`, can be cut."""
        start = self.text.rfind("\n", 0, command.start) + 1
        rest = _REST_OF_LINE.match(self.text, end or command.end)
        if rest is None or self.text[start : command.start].strip():
            return False
        self.cuts.append((start, rest.end()))
        return True
