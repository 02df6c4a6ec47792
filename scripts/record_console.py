"""Record what `terraform console` prints for each expression in tests/language/console/expressions.txt.

Needs `terraform` on the PATH, but no provider and no network. Only new expressions are run, unless `--all` is given
or the version of Terraform has changed.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "language" / "console"
RECORD = FOLDER / "recorded.json"


def terraform(*arguments: str, folder: Path = FOLDER, given: str = "") -> subprocess.CompletedProcess[bytes]:
    command = ["terraform", *arguments]
    return subprocess.run(command, cwd=folder, input=given.encode(), capture_output=True, check=False)


def printed(expression: str, root: Path) -> str | None:
    """None if Terraform reports an error."""
    run = terraform("console", "-no-color", folder=root, given=expression + "\n")
    if b"Error: " in run.stderr:
        return None
    run.check_returncode()
    return run.stdout.decode().removesuffix("\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="run the recorded expressions again too")
    again = parser.parse_args().all

    version = json.loads(terraform("version", "-json").stdout)["terraform_version"]
    signatures = json.loads(terraform("metadata", "functions", "-json").stdout)["function_signatures"]
    before = json.loads(RECORD.read_bytes()) if RECORD.exists() and not again else {}
    known = before["results"] if before.get("terraform") == version else {}
    lines = (FOLDER / "expressions.txt").read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(FOLDER / "root", Path(scratch, "root"))
        results = {
            line: known[line] if line in known else printed(line, root)
            for line in lines
            if line and not line.startswith("#")
        }
    functions = sorted(name for name in signatures if "::" not in name)
    record = {"terraform": version, "functions": functions, "results": results}
    RECORD.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    print(f"{len(results)} expressions recorded with Terraform {version}")


if __name__ == "__main__":
    main()
