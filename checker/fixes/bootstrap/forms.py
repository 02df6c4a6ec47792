"""The forms of shell in which a call of bootstrap.sh is understood.

A patch takes the call out and leaves every other line. That is sound only if the lines before the call cannot change
what it receives unseen, and the lines after it can as well run before kubelet starts.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT, BootstrapCall
from checker.eks.bootstrap.shell import DECLARATIONS, Command, Script, Word, variable_of
from checker.eks.bootstrap.user_data import Shell
from checker.fixes.bootstrap.flags import flag_rules
from checker.fixes.bootstrap.scripts import end_of_call
from checker.graph import HOLE
from checker.inputs import package_data

_INTERPRETER = regex(r"\s*#! ?(?:/usr/bin/env +|(?:/usr)?/bin/)(?:ba)?sh\b(.*)")
_RUNNER = regex(r"(?:exec )?(?:sudo )?(?:(?:/usr)?(?:/bin/)?(?:ba)?sh (?:-[ex]+ )?)?")
_NAME = regex(r"[A-Za-z_]\w*")
_SHELLS_OWN_VARIABLE = regex(r"IFS|ENV|BASH\w*|SHELLOPTS")
_ASSIGNS_IN_PASSING = regex(r"\$\{\w+:?=|\$(?:\(\(|\[).*(?:=|\+\+|--)")
_STATUS = regex(r"\$\{?\?|PIPESTATUS")
_ENDS_BY_ITSELF = regex(r"daemon-reload|disable|enable|mask|reload|restart|start|stop")
_BEFORE = "could change what bootstrap.sh receives, or whether it runs"
_AFTER = "would now run before kubelet starts, and could need kubelet or keep it from starting"


class Unrecognised(Struct, frozen=True):
    start: int
    end: int
    reason: str
    """A clause that quotes none of the user's words, as those could be secret."""


class Vocabulary(Struct, frozen=True, forbid_unknown_fields=True):
    """forms.yaml."""

    shell_words: str
    before: str
    after: str
    options: str
    joined_node: str


@cache
def vocabulary() -> Vocabulary:
    return msgspec.convert(package_data.load(Path(__file__).with_suffix(".yaml")), Vocabulary)


def unrecognised_around(shell: Shell, call: BootstrapCall) -> Iterator[Unrecognised]:
    script, command = shell.script, call.command
    end = end_of_call(script.text, command)
    later = [each for each in script.commands if each.start >= end]
    yield from _before(script, command.start)
    if reason := _fault_of_call(script, call):
        yield Unrecognised(call.program.start, call.program.end, reason)
    elif later and command.words[0].text == "exec":
        yield _at(later[0], "a line after `exec` never ran, and now would")
    elif later and _STATUS.search(_first_statement(script, end, later[0])):
        yield _at(later[0], "a line reads the exit status of bootstrap.sh, and the node now joins after the script")
    else:
        yield from unrecognised_after(shell, end)


def unrecognised_after(shell: Shell, start: int = 0) -> Iterator[Unrecognised]:
    """In the lines from `start` on, which ran once the node had joined."""
    script, allowed = shell.script, vocabulary().after.split()
    for keyword in script.keywords:
        if keyword.start >= start and keyword.text not in allowed:
            yield Unrecognised(keyword.start, keyword.end, f"{_called(keyword.text)} after bootstrap.sh {_AFTER}")
    for command in script.commands:
        if command.start >= start and not _may_run_early(script, command):
            yield _at(command, f"{_called(_program(command))} after bootstrap.sh {_AFTER}")
    if found := re.compile(vocabulary().joined_node).search(shell.code, start):
        yield Unrecognised(*found.span(), f"a line that names {found[0]} after bootstrap.sh {_AFTER}")


def _before(script: Script, end: int) -> Iterator[Unrecognised]:
    if script.text.lstrip().startswith("#!"):
        interpreter = _INTERPRETER.match(script.text)
        if not (interpreter and _are_options(interpreter[1].split())):
            start = script.text.index("#!")
            yield Unrecognised(start, start + 2, "the script is not run by plain bash or sh")
    for keyword in script.keywords:
        if keyword.start < end and keyword.text not in vocabulary().before.split():
            yield Unrecognised(keyword.start, keyword.end, f"{_called(keyword.text)} {_BEFORE}")
    for command in script.commands:
        if command.start < end and not _leaves_call_alone(script, command):
            yield _at(command, f"{_called(_program(command))} {_BEFORE}")
    if found := _ASSIGNS_IN_PASSING.search(script.text, 0, end):
        yield Unrecognised(*found.span(), f"an assignment within an expansion {_BEFORE}")


def _leaves_call_alone(script: Script, command: Command) -> bool:
    if any(_SHELLS_OWN_VARIABLE.fullmatch(variable_of(word)) for word in command.lasting_assignments):
        return False
    if not command.words:
        return True
    name, *arguments = (script.literal(word) or HOLE for word in command.words)
    if name in DECLARATIONS:
        return all(_NAME.fullmatch(word.text) for word in command.words)
    if "=" in name:  # it sets an element of an array
        return False
    match name:
        case "set":
            return _are_options(arguments)
        case "exec":
            return not arguments  # it only redirects the script's output
        case "printf":
            return not any(word.startswith("-v") for word in arguments[:1])
        case "command":
            return arguments[:1] == ["-v"]
        case "exit" | "return":
            # Giving up on an error is what `set -e` does too.
            return command.is_conditional and (name == "return" or bool(re.fullmatch(r"[1-9]\d*", "".join(arguments))))
    if "/" in command.words[0].text and not _is_substitution(command.words[0]):
        return True
    return HOLE not in name and (name in vocabulary().before.split() or name not in vocabulary().shell_words.split())


def _fault_of_call(script: Script, call: BootstrapCall) -> str:
    command, settings = call.command, {rule.variable for rule in flag_rules().values()}
    runner = "".join(f"{word.text} " for word in command.words[: command.words.index(call.program)])
    if not _RUNNER.fullmatch(runner) or script.literal(call.program) != BOOTSTRAP_SCRIPT:
        return "bootstrap.sh is run through a command that may give it settings of its own"
    if any(variable_of(word) not in settings for word in command.assignments):
        return "bootstrap.sh is given a variable that has no equivalent"
    exports = [word for each in script.calls("export") for word in (*each.assignments, *each.arguments)]
    if "sudo" in runner and any(variable_of(word) in settings for word in (*exports, *command.assignments)):
        return "`sudo` may keep the script's variables from bootstrap.sh"
    written = script.text[command.start : command.end]
    is_fed = any(written[: word.start - command.start].rstrip("- \t").endswith("<") for word in command.redirections)
    # The call must be a plain command. A pipe into a log is allowed, and is removed with the call.
    is_logged = end_of_call(script.text, command) > command.end and command.is_piped
    stands_alone = command.is_plain or (is_logged and _is_plain_without_pipe(script, command))
    return "" if stands_alone and not is_fed else "the call of bootstrap.sh depends on the commands around it"


def _is_plain_without_pipe(script: Script, command: Command) -> bool:
    return any(each.start == command.start and each.is_plain for each in Script(script.text[: command.end]).commands)


def _may_run_early(script: Script, command: Command) -> bool:
    words = [script.literal(word) or word.text for word in command.words]
    name, *arguments = (words[1:] if words[:1] == ["sudo"] else words) or [":"]
    name = re.sub(r"^(?:/usr)?/s?bin/", "", name)
    if name in DECLARATIONS or (name == "set" and _are_options(arguments)):
        return True
    if name == "systemctl" and not any(map(_ENDS_BY_ITSELF.fullmatch, arguments)):
        return False
    targets = (script.literal(word) or "" for word in command.redirections)
    named = targets if name in ("echo", "printf", "logger") else (*arguments, *targets)
    return name in vocabulary().after.split() and not re.search(vocabulary().joined_node, " ".join(named))


def _first_statement(script: Script, start: int, command: Command) -> str:
    """With what opens its block, as in `case $? in`, and without comments."""
    return re.sub(r"(?m)(?:^|\s)#.*", "", script.text[start : command.end])


def _are_options(words: list[str]) -> bool:
    return all(re.fullmatch(vocabulary().options, word) for word in words)


def _is_substitution(word: Word) -> bool:
    return any(fragment.is_computed and not fragment.variable for fragment in word.fragments)


def _program(command: Command) -> str:
    return command.words[0].text if command.words else ""


def _called(word: str) -> str:
    if word in vocabulary().shell_words.split():
        return f"`{word}`"
    if word.startswith(HOLE):
        return "a line that is not known"
    return {"((": "arithmetic", "<<": "a heredoc that does not end", "": "an assignment"}.get(word, "a command")


def _at(command: Command, reason: str) -> Unrecognised:
    first = min((*command.assignments, *command.words, *command.redirections), key=lambda word: word.start)
    return Unrecognised(first.start, first.end, reason)
