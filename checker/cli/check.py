"""`hopcheck check`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from checker.cli import console
from checker.cli.options import REPEATED, add_failures, add_filters, add_inputs, run_check
from checker.cli.parser import Parser
from checker.common.words import count
from checker.engine.reporting.failures import problem_of
from checker.graph import InputError
from checker.inputs.files import real
from checker.inputs.scanner import TERRAFORM_SUFFIXES
from checker.policy.baseline import write_baseline
from checker.reports import FORMATS, render
from checker.result import Problem, Result

_LOG_FORMATS = ("github", "atlantis")  # their readers see standard error too


def declare(hopcheck: Parser) -> None:
    parser = hopcheck.add_command("check [PATH]...", check, "Name the pods that will lose IMDS, and why.")
    add_inputs(parser)
    add_failures(parser)
    add_filters(parser)
    add = parser.add_argument
    add("--format", dest="format_name", choices=FORMATS, default="terminal", help="[default: terminal]")
    add(
        "--output",
        **REPEATED,
        dest="outputs",
        metavar="[FORMAT=]FILE",
        help="Write the report to a file. With FORMAT=, write one more report, as in sarif=out.sarif.",
    )
    add("--write-baseline", type=Path, metavar="FILE", help="Accept today's findings.")
    add("--exit-zero", action="store_true", help="Exit 0 whatever is found, for a later step that reads the report.")


def check(
    format_name: str, outputs: Sequence[str], write_baseline: Path | None, exit_zero: bool, **options: Any
) -> int:
    files = [_output(text, format_name) for text in outputs]
    if write_baseline and files:
        raise InputError("", "--write-baseline writes no report, so it does not go with --output")
    inputs = [
        *options["paths"],
        *options["var_files"],
        options["config"],
        None if write_baseline else options["baseline"],
    ]
    _refuse_overwriting([write_baseline] if write_baseline else [path for _, path, _ in files], inputs)
    result = run_check(use_baseline=write_baseline is None, **options)
    if write_baseline:
        return _accept(result, write_baseline)
    printed = None if any(not is_extra for _, _, is_extra in files) else format_name
    failures = [problem for name, path, _ in files if (problem := _write(result, name, path))]
    result = replace(result, problems=(*result.problems, *failures))
    if printed:
        console.emit(render(result, printed, color=console.wants_color(), width=console.width()))
    if "github" in (printed, *(name for name, _, _ in files)):
        from checker.reports.github import append_step_summary  # as `render` does, load a format only when it is used

        append_step_summary(result)
    # A problem is printed once. The terminal format only counts problems; every other one has their text.
    if printed in (None, "terminal"):
        console.report_problems(result.problems)
    elif result.problems and printed not in _LOG_FORMATS:
        console.tell("error: the check is incomplete; the report has the cause")
    # Atlantis takes its verdict from the text, and loses the text when the command fails.
    return 0 if exit_zero or printed == "atlantis" else result.exit_code


def _output(text: str, default_format: str) -> tuple[str, Path, bool]:
    name, has_format, path = text.partition("=")
    if not has_format or (name not in FORMATS and not name.isalpha()):
        return default_format, Path(text), False
    if name not in FORMATS or not path:
        raise InputError("--output", f"write it as FORMAT=FILE, with one of {', '.join(FORMATS)}")
    return name, Path(path), True


def _refuse_overwriting(outputs: Sequence[Path], inputs: Sequence[str | None]) -> None:
    taken = {real(Path(name)) for name in inputs if name}
    for path in outputs:
        if str(path) == "-":
            raise InputError("", "standard output gets the report that --format names; give a file to write to")
        if real(path) in taken or path.name.endswith((*TERRAFORM_SUFFIXES, ".tfvars", ".hcl", ".toml")):
            raise InputError("", f"{path} would be overwritten: it is an input, or another output")
        taken |= {real(path)} if path.is_file() or not path.exists() else set()


def _write(result: Result, format_name: str, path: Path) -> Problem | None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(render(result, format_name).encode(errors="replace"))
    except OSError as error:
        return problem_of(InputError(str(path), f"cannot be written: {error.strerror}"))
    return None


def _accept(result: Result, path: Path) -> int:
    if result.problems:
        console.report_problems(result.problems)
        console.tell(f"{path} was not written, since the check is incomplete")
        return 2
    write_baseline(path, result.findings)
    console.tell(f"wrote {count(len(result.findings), 'finding')} to {path}; to use it, pass --baseline {path}")
    return 0
