"""Checks the roots in public_roots.tsv, and prints each whose worst verdict is not its label.

python benchmarks/accuracy.py CLONES, where CLONES/OWNER/NAME is a clone of each repository.
"""

import csv
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

WORST_FIRST = {
    "workload-breaks": "breaks",
    "access-lost": "blocked",
    "blocked-by-default": "blocked",
    "undetermined": "undetermined",
    "closed": "closed",
    "reachable": "reachable",
}


def worst_verdict(clone: Path, commit: str, path: str, arguments: str) -> str:
    with TemporaryDirectory() as tree:
        git = ["git", "-C", clone, "--work-tree", tree]
        own_index = os.environ | {"GIT_INDEX_FILE": str(Path(tree, ".index"))}
        subprocess.run([*git, "read-tree", commit], env=own_index, check=True)
        subprocess.run([*git, "checkout-index", "--all"], env=own_index, check=False)  # a clone may lack large files
        command = ["hopcheck", "check", "--format", "json", *shlex.split(arguments)]
        target = Path(tree, path)
        folder = target if target.is_dir() else target.parent
        report = json.loads(subprocess.run([*command, target], cwd=folder, stdout=subprocess.PIPE).stdout)
    verdicts = {node["verdict"] for node in report["nodes"]}
    return next((label for verdict, label in WORST_FIRST.items() if verdict in verdicts), "none")


def main(clones: Path) -> None:
    with Path(__file__).with_name("public_roots.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    agreeing = 0
    for row in rows:
        found = worst_verdict(clones / row["repo"], row["commit"], row["path"], row["arguments"])
        agreeing += found == row["expected"]
        if found != row["expected"]:
            print(f"{row['repo']} {row['commit'][:8]} {row['path']}: {found}, labelled {row['expected']}")
    print(f"{agreeing} of {len(rows)} agree with their labels")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if sys.argv[1:] else sys.exit(__doc__)
