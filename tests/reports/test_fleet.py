"""`hopcheck nodes`: each cluster once, in four formats."""

import csv
import io
import json

import pytest
from support import AL2, addon, cluster, group, template

FORMATS = ("terminal", "json", "markdown", "csv")
LEGACY = f'resource "aws_eks_node_group" "legacy" {{\n  cluster_name = "orchid"\n  ami_type = "{AL2}"\n}}'
HIDDEN = 'module "nodes" {\n  source = "acme/eks-nodes/aws"\n}'


def nodes(name, hops):
    return cluster(name=name) + group(template="nodes") + template(hops=hops)


@pytest.fixture
def fleet(project):
    project.write("orchid/main.tf", nodes("orchid", 2), addon()).write("legacy/main.tf", LEGACY)
    project.write("tulip/main.tf", nodes("tulip", 1)).write("iris/main.tf", nodes("iris", 2))
    project.write("lily/main.tf", nodes("lily", "var.hops"), 'variable "hops" {}')
    return project.write("rose/main.tf", cluster(name="rose"), HIDDEN)


def rows(project, *arguments):
    return list(csv.DictReader(io.StringIO(project.run("nodes", "--format", "csv", *arguments).stdout)))


def test_each_cluster_has_one_row_with_its_counts(fleet):
    columns = "cluster", "open", "closed", "undetermined", "unchecked", "al2", "status"
    assert [" ".join(row[name] for name in columns) for row in rows(fleet)] == [
        "iris 1 0 0 0 0 ready to close",
        "lily 0 0 1 0 0 not ready",
        "orchid 2 0 0 0 1 not ready",
        "rose 0 0 0 1 0 not fully checked",
        "tulip 0 1 0 0 0 closed",
    ]


def test_what_is_ready_is_what_close_closes(fleet):
    before = json.loads(fleet.run("nodes", "--format", "json").stdout)
    refused = " ".join(fleet.run("fix", "--strategy", "close", "--write").stderr.split())
    after = json.loads(fleet.run("nodes", "--format", "json").stdout)["totals"]
    assert (before["totals"]["ready_to_close"], before["totals"]["closed"], after["closed"]) == (1, 1, 2)
    obstacles = [obstacle for each in before["clusters"] for obstacle in each["obstacles"]]
    assert [(each["kind"], len(each["nodes"])) for each in obstacles] == [("settings", 1), ("workload", 2)]
    assert all(each["message"] in refused for each in obstacles)


@pytest.mark.parametrize("format_name", ["terminal", "markdown"])
def test_an_obstacle_is_told_once_for_its_cluster(fleet, format_name):
    shown = " ".join(fleet.run("nodes", "--format", format_name).stdout.split())
    assert (shown.count("no role of its own"), shown.count("--strategy identity")) == (1, 1)


def test_a_closed_cluster_on_which_a_workload_breaks_is_not_called_done(project):
    assert rows(project.write("main.tf", nodes("shop", 1), addon()))[0]["status"] == "closed, with errors"


def test_an_environment_selects_its_cluster(project):
    project.write("main.tf", 'variable "env" {}', nodes("shop-${var.env}", 2))
    project.write("dev.tfvars", 'env = "dev"').write("prod.tfvars", 'env = "prod"')
    assert [row["cluster"] for row in rows(project)] == ["shop-dev", "shop-prod"]
    assert [row["cluster"] for row in rows(project, "--environment", "dev")] == ["shop-dev"]


@pytest.mark.parametrize(
    ("name", "cell"),
    [("=1+1", "'=1+1"), (" @a", "' @a"), ("-a", "'-a"), ("a;+b", "a;'+b"), ("007", "'007"), ("a,\\nb", "a,\\nb")],
)
def test_a_name_stays_text_in_a_spreadsheet(project, name, cell):
    assert [row["cluster"] for row in rows(project.write("main.tf", nodes(name, 1)))] == [cell]


def test_a_name_stays_text_in_markdown(project):
    shown = project.write("main.tf", nodes("a|@b<i>", 2)).run("nodes", "--format", "markdown").stdout
    assert "| `a\\|@b<i>` | 1 |" in shown
    assert "### Cluster `a|@b<i>`" in shown


@pytest.mark.parametrize("format_name", FORMATS)
def test_no_format_shows_a_secret(project, format_name):
    secret = 'variable "name" {\n  default   = "Wv4MADEUPt0ken81"\n  sensitive = true\n}'
    project.write("main.tf", secret, nodes("${var.name}", 2), addon())
    done = project.run("nodes", "--format", format_name)
    assert (done.exit_code, "Wv4MADEUPt0ken81" in done.output) == (0, False)


@pytest.mark.parametrize("format_name", FORMATS)
def test_bad_input_is_exit_2_in_every_format(project, format_name):
    done = project.write("main.tf", 'resource "aws_eks_node_group" "a" {').run("nodes", "--format", format_name)
    assert (done.exit_code, "main.tf" in done.stderr) == (2, True)
