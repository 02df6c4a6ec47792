"""The `hopcheck` command as a process of its own. A profiler needs `checker.cli.main`, which ends in the usual way."""

import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    # Nearly all that a run allocates lives until it ends, so frequent collections only cost time.
    gc.set_threshold(5_000_000, 50, 100)
    from checker.cli import main

    status = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # the command has already met this fault, since it flushes as it writes
            stream.flush()
    # Every file is closed by now. Freeing each object in turn would be a twentieth of a usual run.
    os._exit(status)


if __name__ == "__main__":
    run()
