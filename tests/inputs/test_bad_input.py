"""A wrong file never passes, and a right one reads the same however it was saved."""

import gzip
import json

import pytest
from support import EXAMPLES, cluster, group, template

PLAN = (EXAMPLES / "al2023-ebs-csi" / "plan.json").read_text(encoding="utf-8")
ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
BREAKS = ["imds-workload-breaks", "node-group-downtime"]


def edited(**fields):
    return json.dumps(json.loads(PLAN) | fields).encode()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b" \r\n", "the file is empty"),
        (PLAN[:5000].encode(), "the JSON is cut off"),
        (PLAN.encode("utf-16")[:5001], "cut off or damaged"),
        (b"PK\x03\x04 a zip", "show -json"),
        (gzip.compress(PLAN.encode()), "compressed"),
        (b"\x89PNG\r\n\x1a\n\x00\xff", "not a plan"),
        (b"Plan: 1 to add, 0 to change, 0 to destroy.", "a plan's text output"),
        (b'{"@level":"info","type":"version"}\n{"@level":"info"}', "event stream"),
        (b'{"version":4,"lineage":"a"}', "raw state"),
        (b'{"encrypted_data":"a"}', "encrypted"),
        (b'{"format_version":"1.0","provider_schemas":{}}', "not a Terraform plan"),
        (b"[]", "not a plan"),
        (edited(format_version="2.0"), "2.0"),
        (edited(errored=True), "error"),
        (edited(resource_changes={}), "not a well-formed plan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_with_the_next_step(project, data, message):
    first, hint = project.write("given", data).refusal("given").splitlines()
    assert first.startswith("error: given") and hint.startswith("  help: ")
    assert message in first + hint


def test_a_missing_file_and_an_empty_folder_are_refused(project):
    assert "plan.json: no such file" in project.refusal("plan.json")
    assert "no Terraform, Terragrunt or Kubernetes files" in project.refusal()


def test_a_bad_plan_beside_a_good_one_is_not_a_pass(project):
    done = project.write("good", PLAN).write("bad", b"{").run("check", "good", "bad", "--format", "json")
    assert (done.exit_code, [each["rule"] for each in json.loads(done.stdout)["findings"]]) == (2, BREAKS)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_plan_in_any_encoding(project, encoding):
    indented = json.dumps(json.loads(PLAN), indent="\t").replace("\n", "\r\n")
    assert project.write("plän [1].txt", indented.encode(encoding)).check("plän [1].txt").rules == BREAKS


@pytest.mark.parametrize("noise", ["[command]terraform show -json tfplan\n{}::debug::exited 0\n", "12:00 INFO tf: {}"])
def test_a_plan_among_log_lines(project, noise):
    assert project.check("-", stdin=noise.format(PLAN)).rules == BREAKS


@pytest.mark.parametrize("encoding", [*ENCODINGS, "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_source_in_any_encoding(project, encoding, newline):
    files = {
        "main.tf": (cluster() + group(template="nodes") + template(hops="var.hops")).replace("  ", "\t"),
        "variables.tf": 'variable "hops" {}',
        "terraform.tfvars": "hops = 3",
        "class.yaml": "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: a}\n",
        "hopcheck.toml": 'version = 1\nfail-on = "warning"',
    }
    for name, text in files.items():
        project.write(name, f"# café\n{text}".replace("\n", newline).encode(encoding))
    report = project.check()
    assert (report.hops, report.exit_code) == ({"aws_eks_node_group.general": 3, "EC2NodeClass/a": 1}, 1)


def test_loops_of_links_end(project):
    project.write("main.tf", cluster(), group())
    (project.path / "again").symlink_to(".")
    assert len(project.check()["nodes"]) == 1
    (project.path / "loop.tf").symlink_to("loop.tf")
    assert "loop.tf: cannot be read" in project.refusal()
