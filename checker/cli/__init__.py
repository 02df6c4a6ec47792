"""The `hopcheck` command."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from checker.cli.console import report_problems
from checker.engine.reporting.failures import problem_of
from checker.version import __version__

# A command's module is imported only when it runs, since start-up is most of a run.
_COMMANDS = ("check", "fix", "init", "nodes", "explain", "model", "observe", "rules", "test", "comment")
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # --help and --version write their text here, before any command runs.
        with _failures_as_messages(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _failures_as_messages(ctx):
            return super().invoke(ctx)


@contextmanager
def _failures_as_messages(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except (click.ClickException, click.exceptions.Exit, click.Abort):
        raise
    except KeyboardInterrupt:
        click.echo("hopcheck: interrupted", err=True)
        ctx.exit(_INTERRUPTED)
    except BrokenPipeError:
        ctx.exit(_PIPE_CLOSED)
    except Exception as error:
        report_problems([problem_of(error)])
        ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="hopcheck", message="%(prog)s %(version)s")
def cli() -> None:
    """Find the EKS pods that a Terraform change cuts off from the EC2 metadata service (IMDS), and write the patch.

    Exit status: 0 when nothing is at or above --fail-on, 1 for findings, 2 when the check could not be made.
    """


def main() -> None:
    # Python has None for a stream that was closed at the start, as by `>&-`. The exit status still counts.
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    cli(prog_name="hopcheck")
