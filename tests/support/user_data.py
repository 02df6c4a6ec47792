"""Nodes with user data, and that user data as the nodes would get it."""

from textwrap import dedent, indent

import yaml

from checker.engine.request import Request
from checker.engine.run import analyse
from checker.graph import HOLE
from support import cluster, group, template

IMAGE = """
data "aws_ssm_parameter" "image" {
  name = "/aws/service/eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/image_id"
}
"""
OWN_IMAGE = "image_id = data.aws_ssm_parameter.image.insecure_value"


def heredoc(text):
    return f"<<-EOT\n{indent(dedent(text).strip(chr(10)), '  ')}\nEOT\n"


def module(group_arguments, *call_arguments, version="20.37.2", kind="eks_managed"):
    """One group of terraform-aws-modules/eks, at hop limit 2."""
    lines = ['source = "terraform-aws-modules/eks/aws"', f'version = "{version}"', 'cluster_name = "shop"']
    entry = indent(dedent(group_arguments).strip("\n"), "    ")
    lines += ['cluster_version = "1.31"', *call_arguments, f"{kind}_node_groups = {{\n  apps = {{\n{entry}\n  }}\n}}"]
    return 'module "eks" {\n' + indent("\n".join(lines), "  ") + "\n}\n" + IMAGE


def started_with(position=0):
    """The `spec` of each NodeConfig and the text of each script. An unknown piece reads `UNKNOWN`."""
    verdict = analyse(Request(paths=["."])).assessment.verdicts[position]
    parts = verdict.node.boot.content.parts
    texts = [(part.is_node_config, part.text.string.replace(HOLE, "UNKNOWN")) for part in parts]
    specs = [yaml.safe_load(text)["spec"] for is_config, text in texts if is_config]
    return specs, [text.strip() for is_config, text in texts if not is_config]


def nodes(user_data, *, own_image=True):
    """A managed group on AL2023, whose template has this expression as its user data."""
    arguments = [OWN_IMAGE] if own_image else []
    if user_data:
        arguments.append(f"user_data = {user_data}")
    managed = group(ami=None, template="nodes") if own_image else group(template="nodes")
    return "\n".join([cluster(), IMAGE, template(body="\n".join(arguments), hops=2), managed])
