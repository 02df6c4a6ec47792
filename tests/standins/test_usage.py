import re
import tomllib
from pathlib import Path

import pytest

import checker
from checker.terraform import standins

MANUAL = (Path(__file__).parents[2] / "docs/modules.md").read_text()
PACKAGE = Path(standins.__file__).parent
INDEX = tomllib.loads((PACKAGE / "index.toml").read_text())


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text):
        Path("main.tf").write_text(text)
        return checker.check(["."])

    return run


def eks(version):
    return f"""module "eks" {{
      source  = "terraform-aws-modules/eks/aws"
      version = "{version}"
      name    = "shop"
      eks_managed_node_groups = {{ apps = {{}} }}
    }}"""


@pytest.mark.parametrize(("version", "confidence"), [("~> 21.0", "certain"), ("22.0.0", "likely")])
def test_a_release_newer_than_any_known_makes_findings_likely(check, version, confidence):
    (finding,) = check(eks(version)).findings
    assert (finding.rule, finding.confidence) == ("imds-blocked-by-default", confidence)
    assert str(finding.location) == "main.tf:5"


def test_a_release_older_than_any_known_is_unchecked(check):
    assert [entry.address for entry in check(eks("16.2.0")).unchecked] == ["module.eks"]


@pytest.mark.parametrize(
    ("arguments", "hop_limit", "origin"),
    [('version = "2.0.0"', 2, "default"), ('version = "~> 3.1"', 1, "default"), ("hop_limit = 1", 1, "chosen")],
)
def test_the_manuals_own_stand_in_works(check, arguments, hop_limit, origin):
    examples = dict(re.findall(r"```(toml|hcl)\n(.*?)```", MANUAL, re.S))
    Path("hopcheck.toml").write_text(examples["toml"])
    Path("stand-ins/nodes").mkdir(parents=True)
    Path("stand-ins/nodes/main.tf").write_text(examples["hcl"])
    result = check(
        f'module "nodes" {{\nsource = "registry.example/acme/nodes/aws"\ncluster_name = "shop"\n{arguments}\n}}'
    )
    nodes = [(node.address, node.hop_limit, node.origin) for node in result.nodes]
    assert nodes == [("module.nodes.aws_eks_node_group.this", hop_limit, origin)]


@pytest.mark.parametrize("name", INDEX)
def test_the_index_agrees_with_the_folders_and_the_manual(name):
    module = INDEX[name]
    assert all((PACKAGE / folder["path"] / "main.tf").is_file() for folder in module["folders"])
    assert re.search(rf"`{name}/\w+` \| {module['folders'][0]['since']} to {module['releases'][-1]} ", MANUAL)
