"""Times hopcheck and its peers as whole processes, and prints a Markdown table. See docs/measurements.md.

Exits 1 if a target is missed. A peer that is not on PATH is left out.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import inputs

OFFLINE = {
    "BC_SKIP_MAPPING": "TRUE",
    "CKV_SKIP_PACKAGE_UPDATE_CHECK": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "TRIVY_SKIP_CHECK_UPDATE": "true",
    "TRIVY_SKIP_VERSION_CHECK": "true",
    "TRIVY_DISABLE_TELEMETRY": "true",
}
CHECKOV = ["checkov", "--skip-download", "--quiet", "--compact", "--check", "CKV_AWS_79,CKV_AWS_341"]
ON_PLANS = {
    "conftest": ["conftest", "test", "--policy", str(Path(__file__).resolve().with_name("baseline.rego"))],
    "Trivy": ["trivy", "config", "--quiet"],
    "Checkov": [*CHECKOV, "--framework", "terraform_plan", "--file"],
}
ON_SOURCE = {"Checkov": [*CHECKOV, "--framework", "terraform", "--directory"]}
HOPCHECK = {"hopcheck": ["hopcheck", "check"]}
PATIENCE_SECONDS = 10
MOST_RUNS = 21


class Figure(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.mebibytes:,.0f} MiB"


class Row(NamedTuple):
    work: str
    figures: dict[str, Figure]
    ratios: list[tuple[str, bool]]
    """Each in words, and whether it meets its target."""


def once(command: list[str], target: Path) -> Figure:
    started = time.perf_counter()
    process = subprocess.Popen(
        [*command, target.name], cwd=target.parent, env=os.environ | OFFLINE, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{command[0]} exited with {process.returncode} on {target}")
    return Figure(seconds, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)))


def measure(commands: dict[str, list[str]], target: Path) -> dict[str, Figure]:
    """Medians. The tools take turns, so that a busy moment slows them all."""
    runs: dict[str, list[Figure]] = {name: [] for name, command in commands.items() if shutil.which(command[0])}
    for _ in range(MOST_RUNS):
        for name, done in runs.items():
            if sum(figure.seconds for figure in done) < PATIENCE_SECONDS:
                done.append(once(commands[name], target))
    return {name: Figure(*map(statistics.median, zip(*done, strict=True))) for name, done in runs.items()}


def faster(figures: dict[str, Figure], peer: str, times: float) -> list[tuple[str, bool]]:
    if peer not in figures:
        return []
    ratio = figures[peer].seconds / figures["hopcheck"].seconds
    if times < 1:
        return [(f"{1 / ratio:.2f} times {peer}'s time (at most {1 / times:g})", ratio >= times)]
    return [(f"{ratio:.1f} times as fast as {peer} (at least {times:g})", ratio >= times)]


def rows(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    plan = options.usual_plan or generated(inputs.plan, scratch / "usual.json", 1, 100)
    found = measure(HOPCHECK | ON_PLANS, plan)
    ratios = [*faster(found, "conftest", 1 / 2.5), *faster(found, "Checkov", 15)]
    yield Row(f"a plan of {plan.stat().st_size / 1e3:.0f} KB", found, ratios)

    plan = options.large_plan or generated(inputs.plan, scratch / "large.json", 100, 20_000)
    found = measure(HOPCHECK | {name: ON_PLANS[name] for name in ("conftest", "Trivy")}, plan)
    ratios = [*faster(found, "conftest", 6), ("under 200 MiB", found["hopcheck"].mebibytes < 200)]
    yield Row(f"a plan of {plan.stat().st_size / 1e6:.0f} MB", found, ratios)

    folder = options.repository or generated(inputs.roots, scratch / "repository", 10, 285)
    lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.tf"))
    found = measure(HOPCHECK | ON_SOURCE, folder)
    yield Row(f"a repository of {lines:,} lines", found, faster(found, "Checkov", 50))

    for what, make in (
        ("clusters in a plan", inputs.plan),
        ("roots", inputs.roots),
        ("module instances", inputs.module_instances),
    ):
        few, many = (measure(HOPCHECK, generated(make, scratch / f"{what} {n}", n))["hopcheck"] for n in (100, 1000))
        growth = zip(("time", "memory"), (after / before for before, after in zip(few, many, strict=True)), strict=True)
        ratios = [(f"{times:.1f} times the {name} of 100 (at most 12)", times <= 12) for name, times in growth]
        yield Row(f"1,000 {what}", {"hopcheck": many}, ratios)


def generated(make: Callable[..., Path], path: Path, *sizes: int) -> Path:
    """In a process of its own, since a child's peak memory starts at that of its parent."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(make, path, *sizes).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--usual-plan", "--large-plan", "--repository"):
        parser.add_argument(name, type=lambda text: Path(text).resolve(), help="use this in place of a generated one")
    options = parser.parse_args()
    if not shutil.which("hopcheck"):
        sys.exit("hopcheck is not on PATH")
    print("| Work | hopcheck | Peers | Against the target |\n|---|---|---|---|")
    missed = False
    with TemporaryDirectory() as scratch:
        for work, figures, ratios in rows(Path(scratch), options):
            peers = "<br>".join(f"{name} {figure}" for name, figure in figures.items() if name != "hopcheck")
            verdicts = "<br>".join(words if is_met else f"**missed:** {words}" for words, is_met in ratios)
            print(f"| {work} | {figures['hopcheck']} | {peers} | {verdicts} |", flush=True)
            missed |= not all(is_met for _, is_met in ratios)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
