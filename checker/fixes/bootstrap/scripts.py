"""Takes out of a shell script everything that it tells bootstrap.sh, and keeps every other line."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT, BootstrapCall, bootstrap_calls
from checker.eks.bootstrap.shell import Command, Script, Word, variable_of
from checker.fixes.bootstrap.flags import NodeSettings, flag_rules, translated
from checker.fixes.bootstrap.written_text import INSERT

_HEREDOC = regex(
    r"""^(?P<head>[ \t]*(?:sudo +)?(?:cat|tee)\b.*<<-? *(?P<quote>['"]?)(?P<marker>\w+)(?P=quote).*)\n"""
    r"(?P<body>(?:.*\n)*?)[ \t]*(?P=marker)[ \t]*(?:\n|\Z)",
    re.MULTILINE,
)
_SOURCED = regex(r"(?:source|\.) (/[\w./-]+)")
_REST_OF_LINE = regex(r"[ \t]*;?[ \t]*(?:#.*)?(?:\n|\Z)")
_REPORTING = regex(
    r"(?P<log>[ \t]*\|&?[ \t]*(?:sudo +)?(?:tee|logger)\b[^|&;()#`\n]*(?:&\d[ \t]*)?)?"
    r"(?:[ \t]*\|\|[ \t]*(?:true|:|exit(?: +(?:\d+|\$\?))?))?"
)
"""What may follow a call only to log it, or to act on its failure. It goes with the call."""
_NEEDS_A_COMMAND = regex(r"(?:\s|#.*)*+(?:[})]|(?P<status>(?:\\\r?\n|.)*?(?:\$\{?\?|PIPESTATUS)))")
"""What cannot follow a line that is gone: the end of a group, which must not be empty, or a use of its exit status."""
_STAND_IN = "true # the node joins after this script"
_KUBELET = regex(r"\bkube(?:let|ctl)\b|:102(?:48|50)\b")
WAITS_FOR_KUBELET = "a script waits for kubelet, which on AL2023 starts only after the last script has ended"
_IDLE = regex(r"\s*(?:#!.*\n?)?(?:\s*set(?: +[-+]?\w+)+[ \t]*(?:\n|\Z))*\s*")

Expand = Callable[[str], str | None]
"""Gives the words that an interpolation stands for, if they may be written in its place."""


class ScriptTranslation(Struct, frozen=True):
    settings: NodeSettings
    rest: str
    """The script without the call. Empty when it would do nothing."""
    is_changed: bool
    has_later_commands: bool
    cluster_name: str
    dns_addresses: str
    reads_status: bool


def translate_script(text: str, *, is_merged: bool, expand: Expand) -> ScriptTranslation:
    reader = _ScriptReader(text, expand)
    settings = translated(reader.flags, is_merged=is_merged)
    settings.left += reader.left
    if reader.cluster_name and not is_merged:
        settings.fields["cluster.name"] = reader.cluster_name
    rest = text
    for start, end in sorted(set(reader.cuts), reverse=True):
        rest = rest[:start] + reader.stand_ins.get(start, "") + rest[end:]
    later = any(command.start >= reader.call_end for command in reader.script.commands)
    rest = "" if _IDLE.fullmatch(rest) else rest
    name, addresses = reader.cluster_name or "", reader.flags.get("--dns-cluster-ip") or ""
    return ScriptTranslation(settings, rest, bool(reader.cuts), later, name, addresses, reader.reads_status)


def waits_for_kubelet(text: str) -> bool:
    """Whether it polls, and names kubelet. Such a script would keep the node from ever joining."""
    commands = Script(text).commands
    polls = any(command.name == "sleep" and command.is_conditional for command in commands)
    return polls and any(_KUBELET.search(word.text) for command in commands for word in command.words)


class _ScriptReader:
    def __init__(self, text: str, expand: Expand) -> None:
        self.text, self.script, self._expand = text, Script(text), expand
        self.flags: dict[str, str | None] = {}
        self.cluster_name: str | None = None
        self.cuts: list[tuple[int, int]] = []
        self.stand_ins: dict[int, str] = {}
        """By the start of a cut, the line that takes its place."""
        self.reads_status = False
        self.left: list[str] = []
        self.call_end = len(text)
        self._by_variable = {rule.variable: name for name, rule in flag_rules().items()}
        calls = list(bootstrap_calls(self.script))
        if len(calls) > 1:
            self.left.append("bootstrap.sh is called more than once")
        for command in self.script.commands:
            if not any(command is call.command for call in calls):
                self._read_other(command, calls[0] if calls else None)
        if calls:
            self._read_call(calls[0])
        self._read_files()

    def _read_other(self, command: Command, call: BootstrapCall | None) -> None:
        """Any other command that has a say in what bootstrap.sh does."""
        if any(BOOTSTRAP_SCRIPT in word.text for word in (*command.arguments, *command.redirections)):
            is_message = command.name in ("echo", "printf", "logger") and not command.redirections
            if not (is_message or self._read_sourced_file(command)):
                self.left.append("the script edits bootstrap.sh")
        elif command.name == "export" and (call is None or command.start < call.command.start):
            exported = [word for word in (*command.assignments, *command.arguments) if self._is_setting(word)]
            if call is None:  # a name such as CLUSTER_ID may then be the script's own
                exported = [word for word in exported if self._configures_node(word)]
            if exported and command.is_conditional:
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
        for word in words:
            name, literal = variable_of(word), script.literal(word)
            value = script.variables.get(name) if "=" not in word.text else literal and literal.partition("=")[2]
            self.flags[self._by_variable[name]] = value

    def _read_sourced_file(self, command: Command) -> bool:
        """For managed groups, a script writes exports to a file and has `sed` make bootstrap.sh source it."""
        sourced = _SOURCED.search(" ".join(word.text for word in command.arguments))
        written = self._heredoc_to(sourced[1]) if sourced and command.name == "sed" else None
        if written is None or command.is_conditional:
            return False
        exports = Script(written["body"])
        words = [word for each in exports.commands for word in (*each.assignments, *each.arguments)]
        if any(each.name not in ("export", "") for each in exports.commands) or not all(map(self._is_setting, words)):
            return False
        self._take_variables(exports, words)
        self.cuts.append(written.span())
        return self._cut_line(command)

    def _heredoc_to(self, path: str) -> re.Match[str] | None:
        return next((found for found in _HEREDOC.finditer(self.text) if path in found["head"]), None)

    def _read_call(self, call: BootstrapCall) -> None:
        command = call.command
        reporting = _REPORTING.match(self.text, command.end)
        assert reporting is not None
        self.call_end = reporting.end()
        is_fed = self.text[: command.start].rstrip().endswith(("|", "(", "`", "\\"))
        is_piped = command.is_piped and (is_fed or not reporting["log"])
        if command.is_conditional or is_piped or not self._cut_line(command, self.call_end):
            self.left.append("the call of bootstrap.sh depends on the commands around it")
        else:
            self._leave_stand_in(*self.cuts[-1])
        if waits_for_kubelet(self.text[self.call_end :]):
            self.left.append(WAITS_FOR_KUBELET)
        self._take_variables(self.script, list(filter(self._is_setting, command.assignments)))
        words = self._words(command.arguments)
        for text, is_computed in words:
            if text.startswith("--") and not is_computed:
                value, is_computed = next(words, ("", False))
                self.flags[text] = None if is_computed else value
            elif self.cluster_name is None:
                self.cluster_name = "" if is_computed else text
            elif is_computed or INSERT.search(text):
                self.left.append(
                    f"some flags of bootstrap.sh are computed by {'the shell' if is_computed else 'Terraform'}"
                )

    def _leave_stand_in(self, start: int, end: int) -> None:
        if following := _NEEDS_A_COMMAND.match(self.text, end):
            line = self.text[start:end]
            self.stand_ins[start] = line.removesuffix(line.lstrip()) + _STAND_IN + line.removeprefix(line.rstrip())
            self.reads_status = following["status"] is not None

    def _words(self, words: list[Word], depth: int = 0) -> Iterator[tuple[str, bool]]:
        """Each with whether the shell computes it. A word that stands for several flags is replaced by them."""
        for word in words:
            literal, written = self.script.literal(word), self.text[word.start : word.end]
            is_variable = not depth and written.startswith("$") and literal is not None
            if is_variable and literal is not None and (literal.startswith("--") or not literal):
                yield from ((part, False) for part in literal.split())
            elif not depth and INSERT.fullmatch(written) and (expanded := self._expand(written)) is not None:
                inner = Script(f": {expanded}").commands
                yield from self._words([each for command in inner for each in command.words][1:], depth + 1)
            else:
                yield literal or "", literal is None

    def _read_files(self) -> None:
        """A flag that names a file gets the text that the script writes there."""
        for name, path in self.flags.items():
            if path and name in flag_rules() and flag_rules()[name].form == "file":
                written = self._heredoc_to(path)
                is_fixed = written is not None and (written["quote"] or not re.search(r"[$`\\]", written["body"]))
                if written and is_fixed and self.text.count(path) == 2:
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
