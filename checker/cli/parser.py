"""Parses the command line, and runs the command that it names."""

from __future__ import annotations

from argparse import ArgumentParser, RawDescriptionHelpFormatter, _SubParsersAction
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NoReturn

from checker.cli import console
from checker.common.words import nearest
from checker.graph import InputError

_GROUP_USAGE = "%(prog)s COMMAND [OPTIONS]"


class Parser(ArgumentParser):
    def __init__(self, *, usage: str = _GROUP_USAGE, **settings: Any) -> None:
        layout = partial(RawDescriptionHelpFormatter, width=min(console.width(), 100), max_help_position=31)
        # A shortened flag would change its meaning when a release adds one with the same start.
        super().__init__(usage=usage, formatter_class=layout, allow_abbrev=False, add_help=False, **settings)
        self.add_argument("-h", "--help", action="help", help="Show this help.")
        self.set_defaults(parser=self)

    def add_command(self, name: str, run: Callable[..., int] | None, summary: str, details: str = "") -> Parser:
        """`run` takes the command's arguments by name. A group of commands has none. `name` may go on as `test DIR`."""
        name, _, arguments = name.partition(" ")
        usage = f"%(prog)s [OPTIONS] {arguments}" if run else _GROUP_USAGE
        command = self._commands.add_parser(name, usage=usage, help=summary, description=f"{summary}\n\n{details}")
        command.set_defaults(run=run)
        return command

    def run(self, words: Sequence[str]) -> int:
        parsed, rest = self.parse_known_args(words)
        options = vars(parsed)
        command: Parser = options.pop("parser")
        if later_paths := command._without_flags(rest):
            if "paths" not in options:
                command.error(f"unexpected argument: {later_paths[0]}")
            options["paths"] = [*options["paths"], *later_paths]
        run: Callable[..., int] | None = options.pop("run", None)
        if run is None:
            console.tell(command.format_help().rstrip())
            return 2
        return run(**options)

    def _without_flags(self, rest: list[str]) -> list[str]:
        """argparse leaves unknown flags over, and also the paths that a flag parts from the first ones."""
        end = rest.index("--") if "--" in rest else len(rest)
        for word in rest[:end]:
            if word.startswith("-") and word != "-":
                flag = word.partition("=")[0]  # its value may be secret
                meant = nearest(flag, self._option_string_actions)
                self.error(f"No such option: {flag}" + (f"; did you mean {meant}?" if meant else ""))
        return rest[:end] + rest[end + 1 :]

    @cached_property
    def _commands(self) -> _SubParsersAction[Parser]:
        return self.add_subparsers(title="commands", metavar="COMMAND", prog=self.prog)

    def error(self, message: str) -> NoReturn:
        raise InputError("", message, hint=f"see `{self.prog} --help`")

    def _print_message(self, message: str, file: object = None) -> None:
        """argparse's own says nothing when the help or the version cannot be written."""
        console.emit(message)
