"""`no_imds_needed` for one cluster, root or environment."""

import pytest
from support import addon, cluster, group

NEEDS_NONE = 'no_imds_needed = ["aws_eks_node_group.general"]'


def verdicts(project, entry):
    project.write("hopcheck.toml", "version = 1", entry, NEEDS_NONE)
    return {node["cluster"]: node["verdict"] for node in project.check()["nodes"]}


@pytest.mark.parametrize(
    "entry",
    [
        '[[clusters]]\nname = "shop-dev"',
        '[[clusters]]\nname = "alias"\npaths = ["live/dev"]',
        '[[roots]]\npath = "live/dev"',
        '[[roots]]\npath = "*/d*"\nvar_files = []',
    ],
)
def test_an_entry_for_dev_says_nothing_of_prod(project, entry):
    for stage in ("dev", "prod"):
        project.write(f"live/{stage}/main.tf", cluster(name=f"shop-{stage}"), group())
    assert verdicts(project, entry) == {"shop-dev": "closed", "shop-prod": "blocked-by-default"}


@pytest.mark.parametrize("entry", ['[[clusters]]\nname = "shop-dev"', '[[roots]]\npath = "."\nenvironment = "dev"'])
def test_an_entry_for_one_environment_leaves_the_others_checked(project, entry):
    project.write("main.tf", 'variable "stage" {}', cluster(name="shop-${var.stage}"), group())
    project.write("dev.tfvars", 'stage = "dev"').write("prod.tfvars", 'stage = "prod"')
    assert verdicts(project, entry) == {"shop-dev": "closed", "shop-prod": "blocked-by-default"}


def test_it_hides_no_breakage(project):
    project.write("main.tf", cluster(), group(), addon())
    assert verdicts(project, '[[clusters]]\nname = "shop"') == {"shop": "workload-breaks"}
