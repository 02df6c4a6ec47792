"""Check each call in tests/standins/calls.toml twice, with the stand-in and with the real module, and compare.

CLONES holds a git clone, with tags, of each repository in checker/terraform/standins/index.toml, under the
repository's own name, such as CLONES/terraform-aws-eks. Nothing is fetched.
"""

import argparse
import contextlib
import difflib
import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from checker.community.sources import parse_source
from checker.engine.reporting.results import result_of
from checker.engine.request import Request
from checker.engine.run import analyse
from checker.inputs.files import is_in_package
from checker.terraform.standins import find_stand_in

PROJECT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(PROJECT / "tests"))

from support.standins import TEMPLATES, calls, read_verdicts, summary, write_verdicts  # noqa: E402

INDEX = tomllib.loads((PROJECT / "checker/terraform/standins/index.toml").read_text())


def git(clone, *arguments):
    return subprocess.run(["git", "-C", clone, *arguments], check=True, capture_output=True).stdout


def export(clones, stand_in, cache):
    """The real module at the stand-in's release."""
    repository = INDEX[stand_in.name]["repository"].partition("/")[2]
    folder = cache / f"{repository}-{stand_in.version}"
    if not folder.exists():
        tags = git(clones / repository, "tag", "--list", stand_in.version, f"v{stand_in.version}").decode().split()
        if not tags:
            sys.exit(f"{clones / repository} has no tag for {stand_in.version}")
        with tarfile.open(fileobj=io.BytesIO(git(clones / repository, "archive", tags[0]))) as archive:
            archive.extractall(folder, filter="data")
    return folder


def module_calls(directory):
    for path in sorted(directory.glob("*.tf")):
        for name, body in re.findall(r'^module "([^"]+)" \{(.*?)^\}', path.read_text(), re.S | re.M):
            source, version = (re.search(rf'^\s*{word}\s*=\s*"([^"]*)"', body, re.M) for word in ("source", "version"))
            yield name, source[1], version[1] if version else ""


def downloads(directory, clones, cache, prefix=""):
    """The entries of modules.json. A nested module at a release that the index lacks keeps its stand-in."""
    for name, source, version in module_calls(directory):
        if source.startswith("."):
            folder = directory / source
        elif (stand_in := find_stand_in(source, version)) and not stand_in.doubt:
            folder, version = export(clones, stand_in, cache) / parse_source(source).subfolder, stand_in.version
        else:
            continue
        yield {"Key": prefix + name, "Source": source, "Version": version, "Dir": folder}
        yield from downloads(folder, clones, cache, f"{prefix}{name}.")


def initialise(root, clones):
    """Lay the real modules out as `terraform init` would."""
    modules = root / ".terraform/modules"
    modules.mkdir(parents=True, exist_ok=True)
    entries = [{**entry, "Dir": str(entry["Dir"].relative_to(root))} for entry in downloads(root, clones, modules)]
    (modules / "modules.json").write_text(json.dumps({"Modules": entries}))


def observe(*, is_real=False):
    """The verdicts on the working directory, and the finer points that must agree as well."""
    analysis = analyse(Request(paths=["."]))
    made = (verdict.node.resource for verdict in analysis.assessment.verdicts)
    if is_real and any(each and each.span and is_in_package(each.span.file.path) for each in made):
        sys.exit("a stand-in was read in place of the real module, and would be compared with itself")
    result = result_of(analysis, with_fixes=False)
    details = [f"{node.address} cluster={node.cluster} {node.confidence}" for node in result.nodes]
    details += [f"{f.address} {f.rule} {f.severity} {f.confidence} {f.location}: {f.message}" for f in result.findings]
    details += [f"{w.address} {json.dumps(w.facts.plain(), sort_keys=True)}" for w in analysis.model["workloads"]]
    for node in analysis.model["nodes"]:
        # Without a family the real module's user data is unknown, even where every family's would be empty.
        if not node.facts.at("ami_family").is_unknown:
            user_data = node.facts.at("user_data")
            details.append(f"{node.address} {user_data.at('format').text} {user_data.at('has_node_config').text}")
    return summary(result), sorted(details)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", metavar="CLONES", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", metavar="TEXT", default="", help="only the calls whose name contains TEXT")
    parser.add_argument("--record", action="store_true", help="write the real modules' verdicts to verdicts.txt")
    options = parser.parse_args()

    verdicts, differing = {}, 0
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        root = Path.cwd()
        shutil.copytree(TEMPLATES, root / TEMPLATES.name)
        for (name, release), text in calls().items():
            if options.only not in name:
                continue
            (root / ".terraform/modules/modules.json").unlink(missing_ok=True)
            (root / "main.tf").write_text(text)
            ours, our_details = observe()
            initialise(root, options.clones)
            real, real_details = observe(is_real=True)
            verdicts[name, release] = real
            labels = (f"{name} {release}: {side}" for side in ("real module", "stand-in"))
            if lines := list(difflib.unified_diff(real + real_details, ours + our_details, *labels, n=0, lineterm="")):
                differing += 1
                print(*lines, sep="\n")
    if options.record:
        recorded = read_verdicts() | verdicts
        write_verdicts({key: recorded[key] for key in calls() if key in recorded})
    print(f"{len(verdicts)} calls compared, {differing} differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
