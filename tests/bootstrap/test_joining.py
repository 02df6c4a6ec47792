"""node-cannot-join, on groups that own their user data and on those where somebody adds to it."""

import base64
import gzip
import json

import pytest
from support import AL2, cluster, group
from support.bootstrap import (
    CALL,
    CONFIG_TYPE,
    DROPPED,
    HAZARD,
    HEAD,
    JOIN,
    PARTIAL,
    WHOLE,
    faults,
    heredoc,
    mime,
    node_class,
    nodes,
    pointed_at,
    script,
)

TOML = '[settings.kubernetes]\napi-server = "https://shop.example"\n'


@pytest.mark.parametrize(
    ("image", "text", "said", "word"),
    [
        ("AL2023", CALL, "calls bootstrap.sh", "/etc/eks/bootstrap.sh"),
        ("AL2023", mime(CALL), "calls bootstrap.sh", "/etc/eks/bootstrap.sh"),
        ("AL2023", CALL.replace("shop", "${var.unknown}"), "calls bootstrap.sh", "/etc/eks/bootstrap.sh"),
        ("AL2023", "#cloud-config\nruncmd:\n  - /etc/eks/bootstrap.sh shop", "bootstrap.sh", "/etc/eks/bootstrap.sh"),
        ("AL2023", mime(PARTIAL), "lacks name, apiServerEndpoint, certificateAuthority and cidr", "spec"),
        ("AL2023", WHOLE.replace("    cidr: 172.20.0.0/16\n", ""), "lacks cidr", "cluster"),
        ("AL2023", mime(("text/plain", WHOLE)), f"not a part of type {CONFIG_TYPE}", "apiVersion"),
        ("AL2023", mime(WHOLE.replace("v1alpha1", "v1")), "is not node.eks.aws/v1alpha1", "apiVersion"),
        ("AL2023", mime(WHOLE, PARTIAL.replace("kind: NodeConfig\n", "")), "has no kind", "spec"),
        ("AL2023", WHOLE + "  kubelet:\n    flags: --max-pods=58", "not a list of strings", "flags"),
        ("AL2023", WHOLE.replace("Y2Vy", "-----BEGIN CERTIFICATE-----"), "PEM", "certificateAuthority"),
        ("AL2023", WHOLE + " kubelet: [", "not valid YAML", ""),
        ("AL2023", PARTIAL + "---\n" + WHOLE, "lacks name", "spec"),
        ("AL2023", mime(WHOLE).replace("--B--", ""), "never closed", "boundary"),
        ("AL2023", mime(WHOLE).replace("aws\n\n", "aws\n"), "blank line", "Content-Type"),
        ("AL2023", mime(WHOLE).replace('"B"\n', '"B"'), "blank line after its headers", "Content-Type"),
        ("AL2023", "  " + mime(WHOLE).replace("\n", "\n  "), "indented", "Content-Type"),
        ("AL2023", WHOLE + "  kubelet:\n    flags: [--reserved-cpus=0]", "--reserved-cpus", "--reserved-cpus"),
        ("AL2023", TOML, "TOML", "user_data"),
        ("AL2", WHOLE, "a NodeConfig", "user_data"),
        ("AL2", mime(WHOLE + "  kubelet: {}"), "a NodeConfig", "user_data"),
        ("Bottlerocket", CALL, "a shell script", "user_data"),
    ],
    ids=lambda value: value[:24],
)
def test_owned_user_data_that_cannot_join(project, image, text, said, word):
    report = project.write("main.tf", nodes(text, image=image)).check()
    assert (faults(report), report.finding(JOIN)["confidence"]) == ([JOIN], "certain")
    assert said in report.says(JOIN)
    assert pointed_at(project, report, JOIN) == word
    assert "NodeCreationFailure" in report.finding(JOIN)["symptoms"][0]


@pytest.mark.parametrize(
    ("image", "text"),
    [
        ("AL2023", WHOLE),
        ("AL2023", "---\n" + WHOLE + "---\n[unread"),
        ("AL2023", mime(script("echo hello"), WHOLE).replace("\n", "\r\n")),
        ("AL2023", mime(WHOLE.replace("    cidr: 172.20.0.0/16\n", ""), HEAD + "spec: {cluster: {cidr: 10.0.0.0/16}}")),
        ("AL2023", mime((CONFIG_TYPE, base64.b64encode(gzip.compress(WHOLE.encode(), mtime=0)).decode()))),
        ("AL2023", WHOLE.replace("shop\n", "${var.unknown}\n")),
        ("AL2023", WHOLE.replace("cidr: 172.20.0.0/16", "${var.unknown}")),
        ("AL2023", mime(script("echo hello")).replace("--B--", "${var.unknown}\n--B--")),
        ("AL2023", "${var.unknown}"),
        ("AL2023", mime(WHOLE, script("true")).replace("--B--", "--B")),
        ("AL2023", script("echo ${var.unknown} | base64 -d | bash")),
        ("AL2023", "#cloud-config\nruncmd:\n  - ${var.unknown}"),
        ("AL2023", script("cat > /tmp/node.yaml <<EOF", WHOLE, "EOF", "nodeadm init -c file:///tmp/node.yaml")),
        ("AL2023", script("curl -s https://acme.example/join | bash")),
        ("AL2023", script("aws s3 cp s3://acme/join.sh /tmp", "/tmp/join.sh")),
        ("AL2023", WHOLE + '  kubelet:\n    config: {reservedSystemCPUs: "0", systemReservedCgroup: ""}'),
        ("AL2", CALL),
        ("Bottlerocket", TOML),
        ("private", None),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_owned_user_data_that_joins_or_may(project, image, text):
    assert faults(project.write("main.tf", nodes(text, image=image)).check()) == []


@pytest.mark.parametrize("image", ["AL2023", "AL2", "Bottlerocket"])
def test_a_named_image_without_any_bootstrap_likely_cannot_join(project, image):
    assert project.write("main.tf", nodes(image=image)).check().finding(JOIN)["confidence"] == "likely"


@pytest.mark.parametrize(
    ("image_id", "expected"),
    [
        ('"ami-0123456789abcdef0"', []),
        ("coalesce(var.unknown, data.aws_ssm_parameter.image.value)", [HAZARD]),
        ("nonsensitive(data.aws_ssm_parameter.image.value)", [JOIN]),
    ],
)
def test_only_an_image_that_is_surely_stock_is_an_error(project, image_id, expected):
    text = nodes(CALL, image="AL2023").replace(b"data.aws_ssm_parameter.image.value", image_id.encode())
    assert faults(project.write("main.tf", text).check()) == expected


@pytest.mark.parametrize(("owner", "expected"), [("amazon", [JOIN]), ("self", [HAZARD])])
def test_an_ami_filter_is_stock_only_if_aws_owns_it(project, owner, expected):
    text = nodes(CALL, image="AL2023").replace(b"aws_ssm_parameter.image.value", b"aws_ami.own.id")
    found = f'data "aws_ami" "own" {{\n  owners = ["{owner}"]\n  name_regex = "amazon-eks-node-al2023-*"\n}}\n'
    assert faults(project.write("main.tf", text + found.encode()).check()) == expected


def test_a_hazard_never_claims_that_the_nodes_cannot_join(project):
    report = project.write("main.tf", nodes(mime(PARTIAL).replace("--B--", ""))).check()
    assert report.finding(HAZARD)["message"].startswith("these nodes may not join the cluster: ")


def test_an_unknown_line_makes_a_call_of_bootstrap_a_mere_hazard(project):
    text = CALL.replace("set -e", "${var.unknown}")
    assert faults(project.write("main.tf", nodes(text, image="AL2023")).check()) == [HAZARD]


@pytest.mark.parametrize(
    ("expression", "file"),
    [
        ('base64encode(file("boot.sh"))', "boot.sh"),
        ('filebase64("boot.sh")', "boot.sh"),
        ('base64gzip(templatefile("boot.sh", {}))', "boot.sh"),
        ("data.cloudinit_config.own.rendered", "boot.sh"),
        (f'"{base64.b64encode(gzip.compress(CALL.encode(), mtime=0)).decode()}"', "main.tf"),
    ],
    ids=lambda value: value[:16],
)
def test_every_way_to_write_user_data_is_read(project, expression, file):
    config = 'data "cloudinit_config" "own" {\n  part {\n    content = file("boot.sh")\n  }\n}\n'
    project.write("boot.sh", CALL).write("main.tf", nodes(expression=expression, image="AL2023") + config.encode())
    report = project.check()
    assert report.finding(JOIN)["location"]["file"] == file
    assert "bootstrap.sh" in report.says(JOIN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (mime(PARTIAL), []),
        (mime(PARTIAL.replace("kind: NodeConfig\n", "")), [JOIN]),
        (mime(PARTIAL).replace("--B--", ""), [HAZARD]),
        (mime(("text/plain", PARTIAL)), [DROPPED]),
    ],
    ids=["partial", "undecodable", "unclosed", "mistyped"],
)
def test_where_eks_adds_its_own_node_config(project, text, expected):
    report = project.write("main.tf", nodes(text)).check()
    assert (faults(report), "launch-template-conflict" in report.rules) == (expected, False)


AL2023_NAME = [{"name": "amazon-eks-node-al2023-x86_64-standard-1.31-*"}]
TAINTED = WHOLE + "  kubelet:\n    flags: ['--register-with-taints=karpenter.sh/unregistered:NoExecute']\n"


@pytest.mark.parametrize(
    ("user_data", "spec", "expected"),
    [
        (PARTIAL, {}, []),
        (script("mkdir /mnt/scratch"), {}, []),
        ("#cloud-config\npackages: [htop]\n", {}, [JOIN]),
        (script('echo "note: hi"'), {}, [JOIN]),
        (script("# nothing yet"), {}, [JOIN]),
        (mime(("text/cloud-config", "#cloud-config\npackages: [htop]")), {}, []),
        (HEAD + "spec:\n  kubelet:\n    flags: ${FLAGS}\n", {}, []),
        (HEAD + "spec:\n  kubelet:\n    config: {maxPods: 42}\n", {}, [DROPPED]),
        (HEAD + "spec:\n  kubelet:\n    config: {maxPods: 42}\n", {"kubelet": {"maxPods": 42}}, []),
        (TOML, {}, [DROPPED]),
        (CALL, {}, [DROPPED]),
        (CALL, {"amiSelectorTerms": [{"alias": "bottlerocket@latest"}]}, [JOIN]),
        (PARTIAL, {"amiSelectorTerms": [{"alias": "al2@latest"}]}, [DROPPED]),
        (None, {"amiFamily": "AL2"}, [JOIN]),
        (None, {"amiFamily": "AL2", "amiSelectorTerms": AL2023_NAME}, [JOIN]),
        (None, {"amiFamily": "AL2023", "amiSelectorTerms": [{"name": "amazon-eks-node-1.31-*"}]}, [JOIN]),
        (None, {"amiFamily": "AL2", "amiSelectorTerms": [{"name": "acme-al2023-*"}]}, []),
        (CALL, {"amiFamily": "Custom", "amiSelectorTerms": AL2023_NAME}, [JOIN]),
        (WHOLE, {"amiFamily": "Custom", "amiSelectorTerms": AL2023_NAME}, [HAZARD]),
        (TAINTED, {"amiFamily": "Custom", "amiSelectorTerms": AL2023_NAME}, []),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_karpenter(project, user_data, spec, expected):
    assert faults(project.write("class.yaml", node_class(user_data, **spec)).check()) == expected


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"overrideBootstrapCommand": CALL}, [JOIN]),
        ({"overrideBootstrapCommand": CALL, "amiFamily": "AmazonLinux2"}, []),
        ({"overrideBootstrapCommand": PARTIAL, "preBootstrapCommands": ["mkdir /mnt/scratch"]}, []),
        ({"preBootstrapCommands": ["amazon-linux-extras install epel"]}, [HAZARD]),
    ],
    ids=["script", "AL2", "sound", "command"],
)
def test_eksctl(project, entry, expected):
    groups = [{"name": "apps", "amiFamily": "AmazonLinux2023"} | entry]
    config = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "shop"}}
    assert faults(project.write("eksctl.yaml", json.dumps(config | {"nodeGroups": groups})).check()) == expected


@pytest.mark.parametrize(("command", "expected"), [("crictl ps", []), ("curl http://169.254.169.254/latest", [HAZARD])])
def test_kops(project, command, expected):
    extra = [{"name": "own.sh", "type": "text/x-shellscript", "content": script(command)}]
    document = {"apiVersion": "kops.k8s.io/v1alpha2", "kind": "InstanceGroup", "metadata": {"name": "nodes"}}
    spec = {"role": "Node", "image": "amazon/al2023-ami-2023", "additionalUserData": extra}
    assert faults(project.write("group.yaml", json.dumps(document | {"spec": spec})).check()) == expected


def test_a_launch_configuration_has_plain_user_data(project):
    text = f"""resource "aws_launch_configuration" "nodes" {{
  image_id  = "resolve:ssm:/aws/service/eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/image_id"
  user_data = {heredoc(CALL)}}}
resource "aws_autoscaling_group" "nodes" {{
  launch_configuration = aws_launch_configuration.nodes.name
}}
"""
    assert "never appear" in project.write("main.tf", text.encode()).check().finding(JOIN)["symptoms"][0]


@pytest.mark.parametrize(
    ("arguments", "ami", "expected"),
    [
        ('release_version = "1.30.4-20240917"\nversion = "1.31"', {}, [JOIN]),
        ('release_version = "1.30.4-20240917"', {}, []),
        ('release_version = "1.28.3-20231201"', {}, [JOIN]),
        ('release_version = "1.28.3-20231201"', {"ami": AL2}, []),
    ],
)
def test_a_release_version_that_eks_refuses(project, arguments, ami, expected):
    assert faults(project.write("main.tf", cluster(), group(body=arguments, **ami)).check()) == expected
