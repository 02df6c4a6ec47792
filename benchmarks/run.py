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
from itertools import chain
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
READ_EVENTS = "import sys, yaml\nfor _ in yaml.parse(open(sys.argv[1] + '/dump.yaml', 'rb'), yaml.CSafeLoader): pass"
PATIENCE_SECONDS = int(os.environ.get("PATIENCE_SECONDS", 60))
MOST_RUNS = 21


class Figure(NamedTuple):
    seconds: float
    mebibytes: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.mebibytes:,.0f} MiB"


class Row(NamedTuple):
    work: str
    figures: dict[str, Figure]
    ratios: list[tuple[str, bool]]
    """Each in words, and whether it meets its target."""


def once(command: list[str], target: Path) -> Figure:
    started = time.perf_counter()
    # A folder is checked from inside, where its own hopcheck.toml governs it.
    folder, name = (target, ".") if target.is_dir() else (target.parent, target.name)
    process = subprocess.Popen([*command, name], cwd=folder, env=os.environ | OFFLINE, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{command[0]} exited with {process.returncode} on {target}")
    mebibytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return Figure(seconds, mebibytes, usage.ru_utime + usage.ru_stime)


def measure(commands: dict[str, list[str]], target: Path) -> dict[str, Figure]:
    return in_turns({name: (command, target) for name, command in commands.items() if shutil.which(command[0])})


def in_turns(jobs: dict[str, tuple[list[str], Path]]) -> dict[str, Figure]:
    """Medians. A quick job's runs are spread among a slow one's, so that a busy minute slows them both."""
    runs: dict[str, list[Figure]] = {name: [] for name in jobs}

    def progress(name: str) -> float:
        return max(len(runs[name]) / MOST_RUNS, sum(figure.seconds for figure in runs[name]) / PATIENCE_SECONDS)

    while progress(name := min(runs, key=progress)) < 1:
        runs[name].append(once(*jobs[name]))
    return {name: Figure(*map(statistics.median, zip(*done, strict=True))) for name, done in runs.items()}


def faster(figures: dict[str, Figure], peer: str, times: float) -> list[tuple[str, bool]]:
    if peer not in figures:
        return []
    ratio = figures[peer].seconds / figures["hopcheck"].seconds
    if times < 1:
        return [(f"{1 / ratio:.2f} times {peer}'s time (at most {1 / times:g})", ratio >= times)]
    return [(f"{ratio:.1f} times as fast as {peer} (at least {times:g})", ratio >= times)]


def against_peers(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    plan = options.usual_plan or generated(inputs.plan, scratch / "usual.json", 1, 100)
    found = measure(HOPCHECK | ON_PLANS, plan)
    ratios = [*faster(found, "conftest", 1 / 2.5), *faster(found, "Checkov", 15)]
    yield Row(f"a plan of {plan.stat().st_size / 1e3:.0f} KB", found, ratios)

    plan = options.large_plan or generated(inputs.plan, scratch / "large.json", 100, 20_000)
    found = measure(HOPCHECK | {name: ON_PLANS[name] for name in ("conftest", "Trivy")}, plan)
    ratios = [*faster(found, "conftest", 8), ("under 200 MiB", found["hopcheck"].mebibytes < 200)]
    yield Row(f"a plan of {plan.stat().st_size / 1e6:.0f} MB", found, ratios)

    found = measure(HOPCHECK | ON_SOURCE, options.patterns)
    yield Row("the blueprints' patterns", found, faster(found, "Checkov", 8))


def large_files(scratch: Path) -> Iterator[Row]:
    dump = generated(inputs.pod_dump, scratch / "pods", 4000)
    found = measure(HOPCHECK | {"libyaml's events": [sys.executable, "-c", READ_EVENTS]}, dump)
    times = found["hopcheck"].cpu_seconds / found["libyaml's events"].cpu_seconds
    yield Row("a dump of 4,000 pods", found, [at_most(times, 5, "the CPU of reading libyaml's events from Python")])

    without, beside = sizes(inputs.service_models, scratch, 0, 5)
    ratio = at_most(beside.seconds / without.seconds, 2, "the time without them")
    yield Row("five large JSON files that are no manifests", {"hopcheck": beside}, [ratio])


def observations(scratch: Path) -> Iterator[Row]:
    folder = generated(inputs.observed_fleet, scratch / "fleet", 5000)
    check = HOPCHECK["hopcheck"]
    found = measure({"hopcheck": [*check, "--observed", "../account.json"], "without it": check}, folder)
    seconds = found["hopcheck"].cpu_seconds - found["without it"].cpu_seconds
    mebibytes = found["hopcheck"].mebibytes - found["without it"].mebibytes
    ratios = [
        (f"adds {seconds:.2f} s of CPU (under 1)", seconds < 1),
        (f"adds {mebibytes:.0f} MiB (under 100)", mebibytes < 100),
    ]
    yield Row("a snapshot of 5,000 instances", found, ratios)


def growth(scratch: Path) -> Iterator[Row]:
    """Ten times the work."""
    for what, make, size, limit in (
        ("groups, each breaking as many releases", inputs.groups_and_releases, 100, 15),
        ("ignores", inputs.ignores, 2000, 12),
        ("parts of a MIME archive", inputs.mime_parts, 3000, 12),
        ("clusters in a plan", inputs.plan, 1000, 12),
        ("roots", inputs.roots, 1000, 12),
        ("module instances", inputs.module_instances, 1000, 12),
        ("workloads that one Kustomize overlay patches", inputs.patched_workloads, 4000, 12),
        ("workloads with two Kustomize overlays each", inputs.applications, 4000, 12),
        ("copies of one Kustomize base", inputs.tenants, 4000, 12),
    ):
        few, many = sizes(make, scratch, size // 10, size)
        ratios = [
            at_most(many.seconds / few.seconds, limit, f"the time of {size // 10}"),
            at_most(many.mebibytes / few.mebibytes, limit, f"the memory of {size // 10}"),
        ]
        yield Row(f"{size:,} {what}", {"hopcheck": many}, ratios)


def at_most(times: float, limit: float, what: str) -> tuple[str, bool]:
    return f"{times:.1f} times {what} (at most {limit:g})", times <= limit


def sizes(make: Callable[..., Path], scratch: Path, *numbers: int) -> list[Figure]:
    jobs = {str(n): (HOPCHECK["hopcheck"], generated(make, scratch / f"{make.__name__}-{n}", n)) for n in numbers}
    return list(in_turns(jobs).values())


def generated(make: Callable[..., Path], path: Path, *sizes: int) -> Path:
    """In a process of its own, since a child's peak memory starts at that of its parent."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(make, path, *sizes).result()


def resolved(text: str) -> Path:
    return Path(text).resolve()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", type=resolved, help="the patterns folder of aws-ia/terraform-aws-eks-blueprints")
    for name in ("--usual-plan", "--large-plan"):
        parser.add_argument(name, type=resolved, help="use this in place of a generated one")
    options = parser.parse_args()
    if not shutil.which("hopcheck"):
        sys.exit("hopcheck is not on PATH")
    print("| Work | hopcheck | Peers | Against the target |\n|---|---|---|---|")
    missed = False
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        rows = chain(against_peers(scratch, options), large_files(scratch), observations(scratch), growth(scratch))
        for work, figures, ratios in rows:
            peers = "<br>".join(f"{name} {figure}" for name, figure in figures.items() if name != "hopcheck")
            verdicts = "<br>".join(words if is_met else f"**missed:** {words}" for words, is_met in ratios)
            print(f"| {work} | {figures['hopcheck']} | {peers} | {verdicts} |", flush=True)
            missed |= not all(is_met for _, is_met in ratios)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
