"""Nothing that one environment declares is credited to another."""

import json

import pytest
from support import cluster, group, template
from support.workloads import AGENT, BREAKS, association, model, release, with_role

VARIABLE = 'variable "env" {}'
NODES = cluster(name="shop-${var.env}") + template(hops=1) + group(template="nodes")
DNS = release("external-dns")
DNS_ROLE = association("main-external-dns", cluster_name=None)


def only_in(environment, block):
    head, _, rest = block.partition("\n")
    return f'{head}\n  count = var.env == "{environment}" ? 1 : 0\n{rest}'


def write_root(project, folder, environments, *blocks):
    project.write(f"{folder}/main.tf", VARIABLE, *blocks)
    for name in environments:
        project.write(f"{folder}/envs/{name}.tfvars", f'env = "{name}"')


def found(report, rule):
    return sorted(finding["environment"] for finding in report["findings"] if finding["rule"] == rule)


def test_a_role_that_only_dev_has_does_not_help_prod(project):
    write_root(project, ".", ["dev", "prod"], NODES, DNS, AGENT, only_in("dev", DNS_ROLE))
    assert found(project.check(), BREAKS) == ["prod"]
    assert {w["environment"]: w["reliance"] for w in model(project)["workloads"] if w["id"] == "external-dns"} == {
        "dev": "none",
        "prod": "relies",
    }


@pytest.mark.parametrize(("granted_in", "broken"), [("dev", ["prod"]), ("qa", ["dev", "prod"])])
def test_a_role_in_another_root_counts_in_its_own_environment(project, granted_in, broken):
    write_root(project, "cluster", ["dev", "prod"], NODES, DNS, AGENT)
    write_root(project, "iam", ["dev", "prod", "qa"], only_in(granted_in, DNS_ROLE))
    assert found(project.check(), BREAKS) == broken


def test_a_workload_of_another_environment_does_not_run_here(project):
    write_root(project, "cluster", ["dev", "prod"], NODES)
    write_root(project, "apps", ["dev", "prod", "qa"], only_in("qa", DNS))
    assert project.check().rules == []


def test_each_environment_is_told_of_its_missing_agent(project):
    write_root(project, ".", ["dev", "prod"], NODES, DNS, DNS_ROLE)
    assert found(project.check(), "pod-identity-agent-missing") == ["dev", "prod"]


def test_environments_that_share_a_cluster_each_keep_their_workload(project):
    project.write("cluster/main.tf", cluster(), template(hops=1), group(template="nodes"))
    annotation = f'values = var.env == "dev" ? [{json.dumps(json.dumps(with_role()))}] : []'
    write_root(project, "apps", ["dev", "prod"], release("external-dns", body=annotation, namespace="${var.env}"))
    assert project.check().rules == [BREAKS]


def team(state, hops):
    """Nodes of a cluster that another root declares."""
    remote = f'data "terraform_remote_state" "eks" {{\n  config = {{ key = "{state}" }}\n}}\n'
    nodes = group(template="nodes").replace("aws_eks_cluster.main.name", "data.terraform_remote_state.eks.outputs.name")
    return remote + template(hops=hops) + nodes.replace("aws_iam_role.node.arn", '"arn"')


@pytest.mark.parametrize(
    ("first", "second", "breaks"),
    [
        (team("a", 1), team("b", 2) + DNS, False),
        (team("a", 1) + DNS, team("b", 2) + AGENT + DNS_ROLE, True),
        (team("a", 1), team("a", 2) + DNS, True),
        (team("a", 1), DNS, True),
    ],
    ids=["own workload", "own role", "one state", "no nodes"],
)
def test_roots_with_nodes_of_their_own_are_apart(project, first, second, breaks):
    project.write("envs/team-a/main.tf", first).write("envs/team-b/main.tf", second)
    assert (BREAKS in project.check().rules) == breaks
