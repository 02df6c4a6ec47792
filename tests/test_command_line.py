"""How the words of a command are read, and completed by a shell."""

import re
import subprocess
import sys

import pytest
from support import REPOSITORY, cluster, group


@pytest.mark.parametrize(
    "words",
    [
        "a ./-b --fail-on note",
        "a --fail-on note ./-b",
        "--fail-on=note a -- -b",
        "a --fail-on note -- -b",
        "--fail-on note -- -b a",
    ],
)
def test_paths_may_stand_anywhere_among_the_flags(project, words):
    for name in ("a", "-b", "c"):
        project.write(f"{name}/main.tf", cluster(name=name), group())
    done = project.run("check", "--format", "json", *words.split())
    assert set(re.findall(r'"root": "(.*)"', done.stdout)) == {"a", "-b"}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("check --formt json", "No such option: --formt; did you mean --format?"),
        ("check --changed", "No such option: --changed; did you mean --changed-only?"),
        ("check --vra=token=hunter2", "No such option: --vra; did you mean --var?"),
        ("check --var hunter2", "--var: write it as NAME=VALUE"),
        ("check --format yaml", "--format: invalid choice"),
        ("check --base", "--base: expected one argument"),
        ("comment github --pr 0", "--pr: give the request's number"),
        ("rules extra", "unexpected argument: extra"),
        ("explain", "required: TOPIC"),
        ("chek", "invalid choice: 'chek'"),
    ],
)
def test_a_mistake_is_named_in_two_lines(project, words, said):
    done = project.run(*words.split())
    error, hint = done.stderr.splitlines()
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in error
    assert "hunter2" not in error
    assert hint.endswith("--help`")


@pytest.mark.parametrize(("words", "listed"), [("", "observe"), ("comment", "gitlab")])
def test_without_a_command_the_help_is_an_error(project, words, listed):
    done = project.run(*words.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr == project.run(*words.split(), "--help").stdout
    assert f"    {listed} " in done.stderr


@pytest.mark.needs("bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ch", "check"),
        ("check --format sa", "sarif"),
        ("comment github --dry", "--dry-run"),
        ("fix --strategy id", "identity"),
        ("explain imds-di", "imds-disabled"),
    ],
)
def test_the_documented_line_makes_bash_complete(project, typed, offered):
    page = (REPOSITORY / "docs" / "inputs.md").read_text(encoding="utf-8")
    script = f"""
        hopcheck() {{ "$0" -m checker "$@"; }}
        {re.search("eval .*_HOPCHECK_COMPLETE.*", page)[0]}
        read -r -a registered <<< "$(complete -p hopcheck)"
        COMP_LINE="hopcheck $1" COMP_POINT=$((9 + ${{#1}}))
        "${{registered[-2]}}" hopcheck
        echo ${{COMPREPLY[@]}}
    """
    assert subprocess.check_output(["bash", "-c", script, sys.executable, typed], text=True).split() == [offered]
