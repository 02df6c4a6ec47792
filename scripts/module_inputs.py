"""Write checker/community/inputs.tsv: the inputs that each release of a community module takes.

Usage: module_inputs.py CLONES. CLONES holds a git clone, with tags, of each module that has an adapter, under the
repository's own name, such as CLONES/terraform-aws-eks. Nothing is fetched.
"""

import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from functools import cache
from itertools import groupby
from pathlib import Path

from checker.common.versions import Version
from checker.community import MODULE_NAMES
from checker.graph import SourceFile
from checker.terraform.syntax import nodes, parse_file

PACKAGE = Path(__file__).resolve().parent.parent / "checker"
HEADER = """\
# Written by scripts/module_inputs.py from the modules' source at their release tags.
# module, subfolder, the object that holds the names, first release, last release, names.
# `name:map`, `name:list` and `name:object` give a declared type, and `name!` is a required attribute.
"""
UNTYPED = {
    "eks_managed_node_groups": "eks_managed_node_group_defaults",
    "self_managed_node_groups": "self_managed_node_group_defaults",
    "fargate_profiles": "fargate_profile_defaults",
    "cluster_addons": None,
}
"""Maps of type `any`, each with its shared defaults. Their keys are those that the code reads."""


def git(clone, *arguments):
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, text=True, check=True).stdout


@cache
def blocks_in(clone, blob):
    return parse_file(SourceFile(Path("main.tf"), git(clone, "cat-file", "blob", blob))).blocks


def blocks_at(clone, tag, subfolder):
    listing = git(clone, "ls-tree", tag, f"{subfolder or '.'}/")
    return [block for blob in re.findall(r"blob (\w+)\t.*\.tf$", listing, re.M) for block in blocks_in(clone, blob)]


def declared(holder, name, written):
    """The holder and the name of an input and of each attribute in it, from its type."""
    is_optional = isinstance(written, nodes.Call) and written.name == "optional"
    written = written.arguments[0] if is_optional else written
    kind = written.name.replace("set", "list") if isinstance(written, nodes.Call) else ""
    yield holder, name + (f":{kind}" if kind else "") + ("!" if holder and not is_optional else "")
    path = f"{holder}.{name}".lstrip(".")
    if kind in ("map", "list"):
        path, written = f"{path}.*", written.arguments[0]
    if isinstance(written, nodes.Call) and written.name == "object":
        for key, inner in written.arguments[0].items:
            yield from declared(path, key.span.text.strip('"'), inner)


def keys_read(text, *objects):
    either = "|".join(map(re.escape, objects))
    return set(re.findall(rf'\b(?:{either})(?:\.|\["|, ")(\w+)', text))


def inputs_at(clone, tag, subfolder):
    blocks = blocks_at(clone, tag, subfolder)
    for block in blocks:
        if block.kind != "variable":
            continue
        name, written = block.labels[0], block.body.attributes.get("type")
        yield from declared("", name, written and written.expression)
        if name in UNTYPED and written.expression.span.text == "any":
            loops = "".join(each.span.text for each in blocks if f"in var.{name} :" in each.span.text)
            keys, defaults = keys_read(loops, "each.value", "v"), UNTYPED[name]
            yield from ((f"{name}.*", key) for key in keys)
            if defaults and keys:
                yield from ((defaults, key) for key in keys_read(loops, f"var.{defaults}"))


def rows(name, module, clone):
    tagged = {Version.parse(tag): tag for tag in git(clone, "tag").split() if re.fullmatch(r"v?\d+\.\d+\.\d+", tag)}
    first, last = Version.parse(module["folders"][0]["since"]), Version.parse(module["releases"][-1])
    releases = sorted(release for release in tagged if first <= release <= last)
    for subfolder in dict.fromkeys(folder.get("subfolder", "") for folder in module["folders"]):
        taken = {release: set(inputs_at(clone, tagged[release], subfolder)) for release in releases}
        names = defaultdict(list)
        for entry in sorted(set().union(*taken.values())):
            for is_taken, run in groupby(releases, key=lambda release, entry=entry: entry in taken[release]):
                if is_taken:
                    span = list(run)
                    names[entry[0], span[0], span[-1]].append(entry[1])
        for (holder, since, until), listed in sorted(names.items()):
            yield f"{name}\t{subfolder}\t{holder}\t{since}\t{until}\t{' '.join(listed)}\n"


def main(clones):
    index = tomllib.loads((PACKAGE / "terraform/standins/index.toml").read_text())
    lines = [HEADER]
    for name in MODULE_NAMES:
        lines += rows(name, index[name], clones / index[name]["repository"].partition("/")[2])
    (PACKAGE / "community/inputs.tsv").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
