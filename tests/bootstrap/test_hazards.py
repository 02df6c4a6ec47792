"""What scripts do that AL2023 no longer allows, the VPC CNI's version, and what may be printed or given to policies."""

import json
import subprocess
import sys

import pytest
from support import AL2, addon, cluster, group
from support.bootstrap import (
    CALL,
    CNI,
    DROPPED,
    HAZARD,
    HEAD,
    PARTIAL,
    SCRIPT_TYPE,
    WHOLE,
    faults,
    heredoc,
    mime,
    nodes,
    pointed_at,
    script,
)

IMDS = "http://169.254.169.254/latest"
OLD_CONFIG = "/etc/kubernetes/kubelet/kubelet-config.json"


@pytest.mark.parametrize(
    ("lines", "rule", "word"),
    [
        (f"sed -i s/a/b/ {OLD_CONFIG}", HAZARD, OLD_CONFIG),
        (f'echo "$(cat new)" > {OLD_CONFIG}', HAZARD, OLD_CONFIG),
        ('cat > own.conf <<EOF\nEnvironment="KUBELET_EXTRA_ARGS=--v=2"\nEOF', HAZARD, "KUBELET_EXTRA_ARGS"),
        ("pods=$(/etc/eks/max-pods-calculator.sh)", HAZARD, "/etc/eks/max-pods-calculator.sh"),
        ("cp own.toml /etc/containerd/config.d/", HAZARD, "/etc/containerd/config.d"),
        ("sudo -E amazon-linux-extras install epel", HAZARD, "amazon-linux-extras"),
        ("true &&\n  crictl pull busybox", HAZARD, "crictl"),
        ("case $1 in\n  a|b) docker ps ;;\nesac", HAZARD, "docker"),
        ("systemctl restart docker", HAZARD, "docker"),
        ("DIR=/var/lib/containerd\nmount /dev/nvme1n1 $DIR", HAZARD, "mount"),
        ("rm -rf /var/lib/containerd/*", HAZARD, "rm"),
        (f"zone=`curl -s {IMDS}/meta-data/placement`", HAZARD, "curl"),
        ("echo https_proxy=http://proxy >> /etc/environment", HAZARD, "https_proxy"),
        (f"curl -H 'Accept: text/plain' {IMDS}/meta-data", HAZARD, "curl"),
        ("nodeadm init", HAZARD, "nodeadm"),
        ("bash /etc/eks/bootstrap.sh shop", DROPPED, "/etc/eks/bootstrap.sh"),
        ("sed -i s/a/b/ /etc/eks/bootstrap.sh", DROPPED, "/etc/eks/bootstrap.sh"),
        ("export USE_MAX_PODS=false", DROPPED, "USE_MAX_PODS"),
        ('export OWN="a b" USE_MAX_PODS=false', DROPPED, "USE_MAX_PODS"),
        ("cat > /etc/profile.d/own.sh <<EOF\nexport USE_MAX_PODS=false\nEOF", DROPPED, "USE_MAX_PODS"),
        ("# pause first\nmount /dev/nvme1n1 /var/lib/containerd", HAZARD, "mount"),
    ],
    ids=lambda value: value[:24],
)
def test_each_points_at_its_word(project, lines, rule, word):
    report = project.write("main.tf", nodes(mime(script(lines)))).check()
    assert (faults(report), pointed_at(project, report, rule)) == ([rule], word)
    assert report.finding(rule)["symptoms"]


@pytest.mark.parametrize(
    "lines",
    [
        f"# /etc/eks/bootstrap.sh and {OLD_CONFIG} are gone\ntrue # docker too",
        'echo "we no longer call /etc/eks/bootstrap.sh; docker is gone" >&2',
        "cat > /etc/motd <<'EOF'\ndocker is gone\nEOF",
        "case $1 in\n  docker|crictl) true ;;\nesac\nfor docker in a; do true; done",
        "dnf install -y docker cri-tools\ndocker ps\ncrictl ps",
        "if command -v amazon-linux-extras; then amazon-linux-extras install epel; fi",
        f"if grep -q 2023 /etc/os-release; then true; else vi {OLD_CONFIG}; fi",
        "if which nodeadm; then true; else /etc/eks/bootstrap.sh shop; fi",
        "cp -a /var/lib/containerd/. /mnt\nmount --bind /mnt /var/lib/containerd",
        "mount /dev/nvme1n1 /var/lib/containerd/other",
        f'T=$(curl -X PUT {IMDS}/api/token)\ncurl -sH "X-aws-ec2-metadata-token: $T" {IMDS}/a || curl {IMDS}/a',
        f"curl $HEADERS {IMDS}/meta-data",
        "curl --noproxy 169.254.169.254 https://example.com",
        "export LOCAL_DISKS=raid0; own-setup $LOCAL_DISKS",
        "export KUBELET_EXTRA_ARGS=--v=2\necho $KUBELET_EXTRA_ARGS > /etc/own",
    ],
    ids=lambda value: value[:24],
)
def test_what_is_harmless_is_not_reported(project, lines):
    assert faults(project.write("main.tf", nodes(mime(script(lines)))).check()) == []


@pytest.mark.parametrize(("tokens", "expected"), [("required", [HAZARD]), ("optional", [])])
def test_a_token_matters_only_where_it_is_required(project, tokens, expected):
    text = nodes(mime(script(f"wget -qO- {IMDS}/meta-data")), ami=AL2, tokens=tokens)
    assert faults(project.write("main.tf", text).check()) == expected


def test_a_line_is_found_in_a_manifest_with_holes(project):
    lines = ["kind: EC2NodeClass", "apiVersion: karpenter.k8s.aws/v1", "spec:", "  amiFamily: AL2023", "  userData: |"]
    lines += ["    #!/bin/bash", "    # docker ${var.unknown}", "    docker ps"]
    manifest = f'resource "kubectl_manifest" "own" {{\n  yaml_body = {heredoc(chr(10).join(lines))}}}\n'
    report = project.write("main.tf", (manifest + 'variable "unknown" {}').encode()).check()
    assert report.finding(HAZARD)["location"]["line"] == 10


def test_a_script_needs_its_first_line(project):
    assert "#!" in project.write("main.tf", nodes(mime((SCRIPT_TYPE, "mkdir /mnt/a")))).check().says(HAZARD)


def test_a_proxy_in_the_node_config_is_enough(project):
    config = HEAD + "spec:\n  instance:\n    environment: {default: {HTTPS_PROXY: 'http://proxy'}}"
    text = mime(config, script("echo https_proxy=http://proxy >> /etc/environment"))
    assert faults(project.write("main.tf", nodes(text)).check()) == []


@pytest.mark.parametrize(
    ("cidr", "expected"), [("${aws_vpc.main.cidr_block}", [HAZARD]), ("10.0.0.0/16", [HAZARD]), ("10.100.0.0/16", [])]
)
def test_the_vpcs_range_as_cidr(project, cidr, expected):
    vpc = b'resource "aws_vpc" "main" {\n  cidr_block = "10.0.0.0/16"\n}\n'
    text = nodes(WHOLE.replace("172.20.0.0/16", cidr), image="AL2023") + vpc
    assert faults(project.write("main.tf", text).check()) == expected


@pytest.mark.parametrize(
    ("version", "ami", "expected"),
    [
        ('"v1.16.0-eksbuild.1"', {}, [CNI]),
        ('"v1.16.2-eksbuild.1"', {}, []),
        ("null", {}, []),
        ('"v1.9.0"', {"ami": AL2}, []),
    ],
)
def test_the_vpc_cnis_version(project, version, ami, expected):
    report = project.write("main.tf", cluster(), group(**ami), addon("vpc-cni", f"addon_version = {version}")).check()
    assert faults(report) == expected


def test_the_end_of_al2_names_what_the_move_would_break(project):
    cni = addon("vpc-cni", 'addon_version = "v1.15.1"').encode()
    report = project.write("main.tf", nodes(CALL + "docker ps\n", image="AL2") + cni).check()
    assert faults(report) == []
    assert all(word in report.says("al2-end-of-life") for word in ("cannot join", "docker", "VPC CNI 1.16.2"))


@pytest.mark.parametrize("report_format", ["terminal", "json", "markdown", "sarif", "github"])
def test_only_the_word_at_fault_is_printed(project, report_format):
    text = mime(script("join hunter2 && amazon-linux-extras install swordfish", f"curl -u me:letmein {IMDS}"))
    printed = project.write("main.tf", nodes(text)).run("check", "--format", report_format).stdout
    assert "amazon-linux-extras" in printed
    assert not any(secret in printed for secret in ("hunter2", "swordfish", "letmein"))


def test_policies_know_the_format_and_the_commands(project):
    rule = {"version": 1, "id": "no-wget", "title": "No wget", "severity": "error"}
    rule |= {"select": "$.nodes[?(@.user_data.commands[*] == 'wget')]"}
    rule |= {"message": "{user_data.format}: {user_data.content_types[*]}; {user_data.kubelet_flags[*]}"}
    project.write("own/rule.yaml", json.dumps(rule))
    report = project.write("main.tf", nodes(mime(PARTIAL, script("x=$(sudo wget -q a)")))).check("--policies", "own")
    assert report.finding("no-wget")["message"] == "mime: application/node.eks.aws, text/x-shellscript; --node-labels"
    assert project.write("main.tf", nodes(mime(script("echo wget")))).check("--policies", "own").rules == []


def test_nodes_without_user_data_import_no_mime_reader(project):
    module = 'module "eks" {\nsource = "terraform-aws-modules/eks/aws"\nversion = "20.37.2"\n'
    project.write("main.tf", cluster(), group(ami=AL2), module + "eks_managed_node_groups = { apps = {} }\n}")
    code = "import checker, sys; assert len(checker.check(['.']).nodes) == 2; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "email" not in imported
