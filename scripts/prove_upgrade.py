"""Apply each root in tests/upgrade/roots on the real module 20, patch it, and plan it on the real module 21.

MODULES holds a checkout of each release that is needed, as terraform-aws-eks@20.37.2: that one, the 21 that hopcheck
writes, and the two of terraform-aws-kms that they call. AWS_ENDPOINT_URL must name a mock of AWS on this machine that
serves EKS with its add-ons and access entries, and Terraform must find providers 5 and 6. Nothing is fetched.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from compare_standins import module_calls

from checker.common.versions import Constraint, Version
from checker.community.sources import parse_source

ROOTS = Path(__file__).resolve().parent.parent / "tests/upgrade/roots"
MAY_GO = re.compile(
    r"time_sleep\.this|aws_iam_(policy|role_policy_attachment)\.custom\["
    r'|karpenter\.aws_iam_role_policy_attachment\.node\["AmazonEC2ContainerRegistryReadOnly"\]'
)
"""What version 21 replaces or destroys whatever it is given."""
MUST_STAY = {"aws_eks_node_group", "aws_launch_template", "aws_autoscaling_group", "aws_iam_role_policy"}
"""These may not even be updated, but in a group that rolls."""


def run(work, *command):
    done = subprocess.run(command, cwd=work, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed in {work}:\n{done.stderr}")
    return done


def checkout(modules, source, version):
    repository = "terraform-aws-" + parse_source(source).name.partition("/")[2]
    releases = {Version.parse(path.name.partition("@")[2]): path for path in modules.glob(f"{repository}@*")}
    allowed = [release for release in releases if Constraint.parse(version).allows(release)]
    if not allowed:
        sys.exit(f"{modules} has no {repository} for {version}")
    return max(allowed), releases[max(allowed)]


def installed(work, directory, modules, prefix=""):
    """The entries of modules.json, with each module copied to where `terraform init` would put it."""
    for name, source, version in module_calls(directory):
        entry, folder = {"Key": prefix + name, "Source": source}, (directory / source).resolve()
        if not source.startswith("."):
            release, original = checkout(modules, source, version)
            copy = shutil.copytree(original, work / ".terraform/modules" / entry["Key"])
            entry |= {"Source": f"registry.terraform.io/{source}", "Version": str(release)}
            folder = copy / parse_source(source).subfolder
        yield entry | {"Dir": str(folder.relative_to(work))}
        yield from installed(work, folder, modules, f"{prefix}{name}.")


def initialise(work, modules):
    shutil.rmtree(work / ".terraform/modules", ignore_errors=True)
    (work / ".terraform.lock.hcl").unlink(missing_ok=True)
    entries = [{"Key": "", "Source": "", "Dir": "."}, *installed(work, work, modules)]
    (work / ".terraform/modules/modules.json").write_text(json.dumps({"Modules": entries}))
    run(work, "terraform", "init", "-no-color", "-get=false")


def changes(work):
    run(work, "terraform", "plan", "-no-color", "-out=tfplan")
    plan = json.loads(run(work, "terraform", "show", "-json", "tfplan").stdout)
    return [each for each in plan["resource_changes"] if each["mode"] == "managed"]


def differing(change):
    """The arguments that an update changes. An empty value is the same as none."""
    before, after = change["before"] or {}, change["after"] or {}
    return sorted(name for name in before if (before[name] or None) != (after.get(name) or None))


def faults(planned, rolling, costs):
    for each in planned:
        address, actions = each["address"], each["change"]["actions"]
        rolls = any(f'["{name}"]' in address for name in rolling)
        if "delete" in actions and not MAY_GO.search(address):
            yield f"{address} is planned to {' and '.join(actions)}"
        elif actions != ["no-op"] and each["type"] in MUST_STAY and not rolls:
            yield f"{address} changes in {', '.join(differing(each['change']))}"
    yield from (f"the costs do not say that {name} rolls" for name in rolling if name not in costs)


def prove(root, work, modules):
    shutil.copy(root, work)
    shutil.copy(ROOTS / "shared.tf", work)
    initialise(work, modules)
    run(work, "terraform", "apply", "-no-color", "-auto-approve")
    (work / "state.json").write_text(run(work, "terraform", "show", "-json").stdout)
    told = run(work, sys.executable, "-m", "checker", "fix", "state.json", "--strategy", "eks-module-21", "--write")
    if (work / root.name).read_text() == root.read_text():
        return [f"there is no patch:\n{told.stderr}"]
    initialise(work, modules)
    planned = changes(work)
    for each in planned:
        if (actions := each["change"]["actions"]) != ["no-op"]:
            names = ", ".join(differing(each["change"])) if actions == ["update"] else ""
            print(f"  {'+'.join(actions):14}{each['address']} {names}".rstrip())
    return list(faults(planned, re.match(r"# rolls:(.*)", root.read_text())[1].split(), told.stderr))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", metavar="MODULES", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", metavar="TEXT", default="", help="only the roots whose name contains TEXT")
    parser.add_argument("--keep", action="store_true", help="keep the working folders, with their states and plans")
    options = parser.parse_args()
    if urlsplit(os.environ.get("AWS_ENDPOINT_URL", "")).hostname not in ("127.0.0.1", "localhost"):
        sys.exit("AWS_ENDPOINT_URL must name a mock on this machine")

    roots = [root for root in sorted(ROOTS.glob("*.tf")) if root.name != "shared.tf" and options.only in root.stem]
    failed = 0
    for root in roots:
        work = Path(tempfile.mkdtemp(prefix=f"{root.stem}-")).resolve()
        print(root.stem, work if options.keep else "", flush=True)
        found = prove(root, work, options.modules)
        failed += bool(found)
        print(*(f"  FAULT: {fault}\n" for fault in found), sep="", end="", flush=True)
        if not options.keep:
            shutil.rmtree(work)
    print(f"{len(roots)} roots upgraded, {failed} with faults")
    return 1 if failed or not roots else 0


if __name__ == "__main__":
    sys.exit(main())
