"""Node sources with user data, and the findings on how they start."""

import json

from support import AL2023, cluster, group, template

JOIN, DROPPED, HAZARD, CNI = "node-cannot-join", "node-setting-dropped", "user-data-hazard", "vpc-cni-too-old"
IMAGES = {
    "AL2023": "/aws/service/eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/image_id",
    "AL2": "/aws/service/eks/optimized-ami/1.31/amazon-linux-2/recommended/image_id",
    "Bottlerocket": "/aws/service/bottlerocket/aws-k8s-1.31/x86_64/latest/image_id",
    "private": "/acme/images/al2023",
}
CONFIG_TYPE, SCRIPT_TYPE = "application/node.eks.aws", "text/x-shellscript"
CALL = "#!/bin/bash\nset -e\n/etc/eks/bootstrap.sh shop --kubelet-extra-args '--max-pods=58'\n"
HEAD = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"
PARTIAL = HEAD + "spec:\n  kubelet:\n    flags: [--node-labels=team=shop]\n"
WHOLE = f"""{HEAD}spec:
  cluster:
    name: shop
    apiServerEndpoint: https://shop.example
    certificateAuthority: Y2VydGlmaWNhdGU=
    cidr: 172.20.0.0/16
"""


def mime(*parts):
    """Each part is a script, a NodeConfig, or a content type and a text."""
    typed = (p if isinstance(p, tuple) else (SCRIPT_TYPE if p.startswith("#!") else CONFIG_TYPE, p) for p in parts)
    body = "".join(f"--B\nContent-Type: {kind}\n\n{text}\n" for kind, text in typed)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n{body}--B--\n'


def script(*lines):
    return "\n".join(["#!/bin/bash", *lines, ""])


def heredoc(text):
    return f"<<EOT\n{text.removesuffix(chr(10))}\nEOT\n"


def lookup(image="AL2023"):
    return f'data "aws_ssm_parameter" "image" {{\n  name = "{IMAGES[image]}"\n}}\n'


def nodes(text=None, *, image=None, ami=AL2023, expression=None, tokens="required"):
    """A managed group. With `image`, it owns its user data. `var.unknown` has no value."""
    expression = expression or (f"base64encode({heredoc(text)})" if text else "null")
    arguments = f"user_data = {expression}\n" + ("image_id = data.aws_ssm_parameter.image.value\n" if image else "")
    own = template(hops=2, tokens=tokens).replace("{\n", "{\n" + arguments, 1)
    blocks = [cluster(), group(ami=None if image else ami, template="nodes"), own, 'variable "unknown" {}\n']
    return "\n".join([*blocks, lookup(image) if image else ""]).encode()


def eks(release, entry, *, kind="eks", defaults="", image="AL2023"):
    """terraform-aws-modules/eks with one group."""
    version = "kubernetes_version" if release.startswith("21") else "cluster_version"
    shared = f"{kind}_managed_node_group_defaults = {{ {defaults} }}" if defaults else ""
    return f"""module "eks" {{
  source  = "terraform-aws-modules/eks/aws"
  version = "{release}"
  {"name" if release.startswith("21") else "cluster_name"} = "shop"
  {version} = "1.31"
  {shared}
  {kind}_managed_node_groups = {{
    apps = {{
      {entry}
    }}
  }}
}}
variable "unknown" {{}}
{lookup(image)}""".encode()


def eksctl(setting, section="managedNodeGroups"):
    """The cluster shop on 1.33, with the group apps."""
    head = 'apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: shop, version: "1.33"}\n'
    return f"{head}{section}:\n- name: apps\n  amiFamily: AmazonLinux2023\n  {setting}\n"


def node_class(user_data=None, **spec):
    spec = {"amiSelectorTerms": [{"alias": "al2023@latest"}], "userData": user_data, **spec}
    document = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}}
    return json.dumps(document | {"spec": spec}, indent=1).encode()


def faults(report):
    """The findings on how nodes start, as `rule` or, for a warning made an error, `rule!`."""
    found = (finding for finding in report["findings"] if finding["rule"] in (JOIN, DROPPED, HAZARD, CNI))
    return sorted(f["rule"] + ("!" if f["severity"] == "error" and f["rule"] != JOIN else "") for f in found)


def pointed_at(project, report, rule):
    """The text under a finding's location."""
    place = report.finding(rule)["location"]
    return project.read(place["file"]).splitlines()[place["line"] - 1][place["column"] - 1 : place["end_column"] - 1]
