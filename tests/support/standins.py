"""The table of module calls, shared by the tests and scripts/compare_standins.py."""

import re
import tomllib
from pathlib import Path

EKS = "terraform-aws-modules/eks/aws"
FOLDER = Path(__file__).parents[1] / "standins"
VERDICTS = FOLDER / "verdicts.txt"
TEMPLATES = FOLDER / "templates"

BLOCKED_CLUSTER = """
resource "aws_eks_cluster" "shop" {
  name    = "shop"
  version = "1.32"
}

resource "aws_eks_node_group" "apps" {
  cluster_name = aws_eks_cluster.shop.name
  ami_type     = "AL2023_x86_64_STANDARD"
}
"""

IMAGES = """
data "aws_ssm_parameter" "al2" {
  name = "/aws/service/eks/optimized-ami/1.32/amazon-linux-2/recommended/image_id"
}

data "aws_ssm_parameter" "al2023" {
  name = "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard/recommended/image_id"
}
"""


def calls():
    """The text of a root module, by the call's name and the release."""
    table = tomllib.loads((FOLDER / "calls.toml").read_text())
    return {(name, release): _fill(call, release) for name, call in table.items() for release in call["releases"]}


def _fill(call, release):
    renamed = int(release.partition(".")[0]) >= 21
    name, kubernetes = ("name", "kubernetes_version") if renamed else ("cluster_name", "cluster_version")
    words = {
        "eks": f'source = "{EKS}"\nversion = "{release}"\n{name} = "shop"\n{kubernetes} = "1.32"',
        "version": release,
        "kubernetes": kubernetes,
        "addons": "addons" if renamed else "cluster_addons",
        "compute": "compute_config" if renamed else "cluster_compute_config",
    }
    text = (
        call["hcl"] + (BLOCKED_CLUSTER if call.get("blocked_cluster") else "") + (IMAGES if call.get("images") else "")
    )
    for word, replacement in words.items():
        text = text.replace(f"@{word}@", replacement)
    return text


def summary(result):
    """A line for each node source, with the rules that fire on it, and for anything else that is reported."""
    rules = {}
    for finding in result.findings:
        # What is said of a call's own arguments comes from the table of inputs, and not from a stand-in.
        if not re.fullmatch(r"module\.\w+", finding.address):
            rules.setdefault(finding.address, []).append(finding.rule)
    lines = []
    for node in result.nodes:
        facts = [node.ami_family, node.hop_limit, node.http_tokens, node.origin, *sorted(rules.pop(node.address, []))]
        lines.append(" ".join([node.address, *(str(fact or "?") for fact in facts)]))
    lines += [" ".join([address, *sorted(names)]) for address, names in rules.items()]
    lines += [f"{entry.address} unchecked" for entry in result.unchecked]
    lines += [f"problem: {problem.message}" for problem in result.problems]
    return sorted(lines)


def read_verdicts():
    verdicts = {}
    for section in VERDICTS.read_text().split("\n\n")[1:]:
        heading, *lines = section.splitlines()
        name, *releases = heading.strip("[]").split()
        verdicts.update({(name, release): lines for release in releases})
    return verdicts


def write_verdicts(verdicts):
    """Releases with the same verdicts share a section."""
    sections = {}
    for (name, release), lines in verdicts.items():
        sections.setdefault((name, *lines), []).append(release)
    parts = [
        "# What the real modules give for calls.toml. Written by scripts/compare_standins.py --record.\n"
        "# Each line: address, AMI family, hop limit, tokens, the hop limit's origin, and the rules that fire.",
        *("\n".join([f"[{name} {' '.join(releases)}]", *lines]) for (name, *lines), releases in sections.items()),
    ]
    VERDICTS.write_text("\n\n".join(parts) + "\n")
