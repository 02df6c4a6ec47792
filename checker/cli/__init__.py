"""The `hopcheck` command."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from checker.cli import console
from checker.cli.parser import Parser
from checker.engine.reporting.failures import problem_of
from checker.graph import InputError
from checker.version import __version__

_COMMANDS = ("check", "fix", "init", "nodes", "explain", "model", "observe", "rules", "test", "comment")
_ABOUT = """\
Find the EKS pods that a Terraform change cuts off from the EC2 metadata
service (IMDS), and write the patch.

Exit status: 0 when nothing is at or above --fail-on, 1 for findings, 2 when
the check could not be made."""
_COMPLETION_SCRIPTS = {"bash_source": "bash", "zsh_source": "zsh", "fish_source": "fish"}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(words: Sequence[str] | None = None) -> int:
    """Runs a command, and gives its exit status."""
    # Python has None for a stream that was closed at the start, as by `>&-`. The exit status still counts.
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    try:
        if "_HOPCHECK_COMPLETE" in os.environ or "_ARGCOMPLETE" in os.environ:
            return _complete()
        words = sys.argv[1:] if words is None else words
        return _parser(words).run(words)
    except SystemExit as ending:  # after --help or --version
        return int(ending.code or 0)
    except KeyboardInterrupt:
        console.tell("hopcheck: interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except Exception as error:
        return console.report_problems([problem_of(error)])


def _parser(words: Sequence[str]) -> Parser:
    """It has only the command that the words name, if they name one, since start-up is most of a run."""
    parser = Parser(prog="hopcheck", description=_ABOUT)
    parser.add_argument("--version", action="version", version=f"hopcheck {__version__}", help="Show the version.")
    for name in words[:1] if words and words[0] in _COMMANDS else _COMMANDS:
        import_module(f"{__name__}.{name}").declare(parser)
    return parser


def _complete() -> int:
    """Prints a shell's completion script, or answers that script when it calls back."""
    import argcomplete

    if "_ARGCOMPLETE" in os.environ:
        typed = os.environ.get("COMP_LINE", "").split()
        argcomplete.autocomplete(_parser(typed[1:]), always_complete_options=False)  # it ends the process
    shell = _COMPLETION_SCRIPTS.get(os.environ["_HOPCHECK_COMPLETE"])
    if shell is None:
        raise InputError("_HOPCHECK_COMPLETE", "unknown shell", hint=f"use one of: {', '.join(_COMPLETION_SCRIPTS)}")
    console.emit(argcomplete.shellcode(["hopcheck"], shell=shell))
    return 0
