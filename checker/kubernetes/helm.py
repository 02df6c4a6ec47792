"""Runs the user's `helm template` on a scratch copy of a chart, which is not trusted."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import InputError
from checker.inputs import limits
from checker.inputs.files import absolute
from checker.kubernetes.helm_errors import explained

with suppress(ImportError):  # Windows has no such module
    import resource


class HelmJob(Struct, frozen=True):
    files: tuple[tuple[str, bytes], ...]
    """The chart's files, by their paths within it."""
    values: bytes
    name: str
    namespace: str


class HelmOutput(Struct, frozen=True):
    text: str = ""
    failure: str = ""
    """Completes "Helm ..."."""
    seconds: float = 0


class Helm:
    def __init__(self) -> None:
        """Raises InputError if it is not installed."""
        if not (program := shutil.which("helm")):
            hint = "install Helm, or leave out --render"
            raise InputError("--render", "helm is not installed, or not on PATH", hint=hint)
        self._program = str(absolute(program))
        self._seconds = 0.0

    def template(self, job: HelmJob) -> HelmOutput:
        if self._seconds > limits.HELM_TOTAL_SECONDS:
            return HelmOutput(failure=f"has used up the limit of {limits.HELM_TOTAL_SECONDS} seconds for all charts")
        output = _template(self._program, job)
        self._seconds += output.seconds
        return output


@lru_cache(maxsize=1024)  # each fix that is tried asks for the same charts again
def _template(program: str, job: HelmJob) -> HelmOutput:
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="hopcheck-") as name:
        scratch = Path(name)
        try:
            for path, data in (("values.json", job.values), *((f"chart/{path}", data) for path, data in job.files)):
                (scratch / path).parent.mkdir(parents=True, exist_ok=True)
                (scratch / path).write_bytes(data)
            command = [program, "template", "--values", "values.json", f"--namespace={job.namespace}"]
            output = _run([*command, "--", job.name, "./chart"], scratch, job)
        except (OSError, ValueError) as error:
            output = HelmOutput(failure=f"could not be run: {getattr(error, 'strerror', None) or error}")
    return replace(output, seconds=time.monotonic() - start)


def _environment(scratch: Path) -> dict[str, str]:
    """Gives Helm none of the user's credentials, clusters, repositories or plugins."""
    home = str(scratch / "home")
    homes = ("HOME", "USERPROFILE", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "HELM_PLUGINS")
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    return kept | dict.fromkeys(homes, home) | {"HELM_NO_PLUGINS": "1", "KUBECONFIG": str(scratch / "no-cluster")}


def _run(command: list[str], scratch: Path, job: HelmJob) -> HelmOutput:
    deadline = time.monotonic() + limits.HELM_SECONDS
    with (
        (scratch / "messages").open("w+b") as messages,
        subprocess.Popen(
            command,
            cwd=scratch,
            env=_environment(scratch),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=messages,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdout is not None
        _cap_resources(process.pid)
        timer = threading.Timer(limits.HELM_SECONDS, _stop, [process])
        timer.start()
        try:
            data = process.stdout.read(limits.HELM_BYTES + 1)
            if len(data) > limits.HELM_BYTES:
                return HelmOutput(failure=f"wrote more than the limit of {limits.HELM_BYTES >> 20} MiB")
            status = process.wait()
        finally:
            timer.cancel()
            _stop(process)
        if time.monotonic() >= deadline:
            return HelmOutput(failure=f"took longer than the limit of {limits.HELM_SECONDS} seconds")
        if status:
            messages.seek(0)
            return HelmOutput(failure=explained(messages.read(1 << 16).decode(errors="replace"), dict(job.files)))
        return HelmOutput(data.decode(errors="replace"))


def _cap_resources(process_id: int) -> None:
    """A template can ask for any amount of memory. Only Linux can limit a process that is already running."""
    if sys.platform == "linux":
        for kind, most in ((resource.RLIMIT_DATA, limits.HELM_MEMORY), (resource.RLIMIT_FSIZE, limits.HELM_BYTES)):
            with suppress(OSError, ValueError):  # it has ended, or is under a lower limit already
                resource.prlimit(process_id, kind, (most, most))


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Also stops its children, since `helm` may be a wrapper script."""
    if process.returncode is not None:
        return
    if sys.platform == "win32":
        process.kill()
        return
    try:
        os.killpg(process.pid, signal.SIGKILL)
    except OSError:
        process.kill()
