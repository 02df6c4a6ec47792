"""All files or none, also when the command is told to stop."""

import signal
import subprocess
import sys

import pytest
from support import addon, cluster, ebs_policy, group

INTERRUPTED_FIX = """
import os, signal, sys
from checker.cli import main

number, name = int(sys.argv[1]), sys.argv[2]
signal.signal(signal.SIGINT, signal.default_int_handler)
original = getattr(os, name)

def interrupted(*arguments):
    original(*arguments)
    os.kill(os.getpid(), number)

setattr(os, name, interrupted)
sys.exit(main(["fix", "--write"]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without delivering the signal")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(("during", "changed"), [("fsync", set()), ("replace", {"a.tf", "b.tf"})])
def test_a_signal_leaves_all_files_changed_or_none(project, number, during, changed):
    original = (
        project.write("base.tf", cluster(), addon(), ebs_policy())
        .write("a.tf", group("a"))
        .write("b.tf", group("b"))
        .files()
    )
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_FIX, str(int(number)), during], capture_output=True)
    assert done.returncode != 0
    assert b"Traceback" not in done.stderr
    assert {name for name, data in project.files().items() if data != original.get(name)} == changed
