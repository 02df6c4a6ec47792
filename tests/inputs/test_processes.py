"""What only a real process shows: limits under a cap on memory and time, its exit, closed pipes and Ctrl-C."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import cluster, group

resource = pytest.importorskip("resource")
COMMAND = [sys.executable, "-m", "checker"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
DEPTH = 100_000
JSON_DEPTH = 1_000_000  # from Python 3.14 on, the size of the stack is the limit


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def with_ami(expression, more=""):
    return cluster() + group(body=f"ami_type = {expression}", ami=None) + more


def doubling(step):
    lines = "".join(f"  v{n + 1} = {step.replace('@', f'local.v{n}')}\n" for n in range(60))
    return with_ami("jsonencode(local.v60)", f'locals {{\n  v0 = "abcdefgh"\n{lines}}}\n')


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
HOSTILE = {
    "nested JSON": ("plan.json", lambda: '{"format_version":"1.2","x":' + "[" * JSON_DEPTH + "]" * JSON_DEPTH + "}"),
    "nested HCL": ("main.tf", lambda: with_ami("(" * DEPTH + "1" + ")" * DEPTH)),
    "nested YAML": ("a.yaml", lambda: "apiVersion: v1\nkind: Pod\nspec: " + "[" * DEPTH + "]" * DEPTH),
    "YAML aliases": ("a.yaml", lambda: "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\n" + ALIASES),
    "instances": ("main.tf", lambda: group(body="count = 1000000000")),
    "doubling text": ("main.tf", lambda: doubling('"${@}${@}"')),
    "doubling lists": ("main.tf", lambda: doubling("[@, @]")),
    "large file": ("main.tf", lambda: group() + "#" * (9 << 20)),
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_past_a_limit_the_refusal_is_clear(project, kind):
    name, text = HOSTILE[kind]
    project.write(name, text().encode())
    done = subprocess.run([*COMMAND, "check", name], preexec_fn=capped, **PIPES)
    assert done.returncode == 2
    assert done.stderr.startswith(f"error: {name}")
    assert "limit" in done.stderr or "too deeply" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("--version", 0), ("fix", 0), ("check", 1), ("check --format sarif", 1), ("check missing", 2), ("chek", 2)],
)
def test_the_quick_exit_loses_nothing(project, arguments, status):
    project.copy("al2023-ebs-csi")
    usual_exit = [sys.executable, "-c", "from checker.cli import main; raise SystemExit(main())"]
    quick, usual = (subprocess.run([*command, *arguments.split()], **PIPES) for command in (COMMAND, usual_exit))
    assert quick.stdout or quick.stderr
    assert (quick.returncode, quick.stdout, quick.stderr) == (status, usual.stdout, usual.stderr)


@pytest.mark.parametrize("arguments", ["--version", "--help", "check --help", "rules"])
def test_output_that_cannot_be_written_is_one_line(arguments):
    with Path(os.devnull).open() as read_only:
        done = subprocess.run([*COMMAND, *arguments.split()], **PIPES | {"stdout": read_only})
    assert done.returncode == 2
    assert done.stderr.startswith("error: ")
    assert done.stderr.count("\n") == 1


def test_a_closed_pipe_ends_quietly(project):
    reading, writing = os.pipe()
    os.close(reading)
    project.copy("al2023-ebs-csi")
    done = subprocess.run([*COMMAND, "check"], **PIPES | {"stdout": writing})
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


def test_ctrl_c_ends_with_one_line(project):
    os.mkfifo("plan")
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  a background job ignores it
    # Opening the pipe waits until the command reads it.
    with (
        subprocess.Popen([*COMMAND, "check", "plan"], preexec_fn=restore, **PIPES) as process,
        (project.path / "plan").open("w"),
    ):
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60), process.returncode) == (("", "hopcheck: interrupted\n"), 130)
