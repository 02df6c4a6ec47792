"""`hopcheck observe`."""

from __future__ import annotations

import os
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from checker.account.snapshot import Snapshot, as_json
from checker.cli import console
from checker.cli.options import REPEATED
from checker.cli.parser import Parser
from checker.common.words import count, listed
from checker.graph import InputError


def declare(hopcheck: Parser) -> None:
    summary = "Write a snapshot of what runs in your AWS account, for --observed."
    add = hopcheck.add_command("observe", observe, summary, "It only reads, and keeps no user data.").add_argument
    add("--cluster", **REPEATED, dest="clusters", metavar="NAME", help="Only this cluster. [default: all]")
    add("--output", type=Path, metavar="FILE", help="Write it here.")
    add("--profile", metavar="NAME", help="The AWS profile, in place of AWS_PROFILE.")
    # boto3 reads only AWS_DEFAULT_REGION, while the AWS CLI and CI systems prefer AWS_REGION.
    region = os.environ.get("AWS_REGION") or None
    add("--region", default=region, metavar="NAME", help="The AWS Region, in place of AWS_REGION.")
    add("--endpoint-url", metavar="URL", help="The AWS endpoint, in place of AWS_ENDPOINT_URL.")


def observe(output: Path | None, **options: Any) -> int:
    if find_spec("boto3") is None:
        raise InputError("", "`hopcheck observe` needs boto3", hint="install hopcheck with its extra: hopcheck[aws]")
    if output and output.is_dir():
        raise InputError("--output", f"{output} is a folder", hint="name a file")
    if output and not output.absolute().parent.is_dir():
        raise InputError("--output", f"there is no folder {output.parent}")
    from checker.account.collector import collect  # no other command may import boto3

    with console.progress_bar() as progress:
        snapshot = collect(progress=progress, **options)
    if output:
        output.write_bytes(as_json(snapshot))
    else:
        console.emit(as_json(snapshot))
    _summarise(snapshot)
    return 0


def _summarise(snapshot: Snapshot) -> None:
    subjects: dict[tuple[str, str], list[str]] = defaultdict(list)
    for gap in snapshot.gaps:
        subjects[gap.call, gap.reason] += filter(None, [gap.about])
    for (call, reason), names in subjects.items():
        console.tell(f"gap: {call}{' of ' * bool(names)}{listed(names, most=3)}: {reason}")
    sizes = {"cluster": snapshot.clusters, "managed group": snapshot.groups, "node": snapshot.instances}
    seen = listed(count(len(records), noun) for noun, records in sizes.items())
    console.tell(f"Observed {seen} in account {snapshot.account}, {snapshot.region}.")
