"""`hopcheck observe`."""

from __future__ import annotations

from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from checker.account.snapshot import Snapshot, as_json
from checker.cli import console
from checker.common.words import count, listed
from checker.graph import InputError


@click.command(short_help="Write a snapshot of what runs in your AWS account, for --observed.")
@click.option("--cluster", "clusters", multiple=True, metavar="NAME", help="Only this cluster. [default: all]")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Write it here.")
@click.option("--profile", metavar="NAME", help="The AWS profile, in place of AWS_PROFILE.")
# boto3 reads only AWS_DEFAULT_REGION, while the AWS CLI and CI systems prefer AWS_REGION.
@click.option("--region", envvar="AWS_REGION", metavar="NAME", help="The AWS Region, in place of AWS_REGION.")
@click.option("--endpoint-url", metavar="URL", help="The AWS endpoint, in place of AWS_ENDPOINT_URL.")
def observe(output: Path | None, **options: Any) -> None:
    """Write a snapshot of a Region's EKS clusters, for `--observed`. It only reads, and keeps no user data."""
    if find_spec("boto3") is None:
        raise InputError("", "`hopcheck observe` needs boto3", hint="install hopcheck with its extra: hopcheck[aws]")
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


def _summarise(snapshot: Snapshot) -> None:
    subjects: dict[tuple[str, str], list[str]] = defaultdict(list)
    for gap in snapshot.gaps:
        subjects[gap.call, gap.reason] += filter(None, [gap.about])
    for (call, reason), names in subjects.items():
        console.tell(f"gap: {call}{' of ' * bool(names)}{listed(names, most=3)}: {reason}")
    sizes = {"cluster": snapshot.clusters, "managed group": snapshot.groups, "node": snapshot.instances}
    seen = listed(count(len(records), noun) for noun, records in sizes.items())
    console.tell(f"Observed {seen} in account {snapshot.account}, {snapshot.region}.")
