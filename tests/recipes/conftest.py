import json
import os
import shutil
import subprocess

import pytest
from support import EXAMPLES, Project, addon, cluster, group
from support.publish import SETTINGS
from support.tools import PATH, SCRIPTS, require

FLUX_RELEASE = """
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: ebs, namespace: kube-system}
    spec: {chart: {spec: {chart: aws-ebs-csi-driver}}}
"""


class Checkout:
    """A git repository with the founding example in infra/, and a shell such as a CI system starts."""

    scripts = SCRIPTS

    def __init__(self, path):
        self.path = path
        self.infra = path / "infra"
        self.use("al2023-ebs-csi")
        self.git("init --quiet --initial-branch main")
        self.git("commit --allow-empty --message start")
        self.git("checkout --quiet -b change")
        self.git("commit --allow-empty --message change")

    def git(self, command, *, cwd=None):
        done = self.shell(
            f"git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false {command}", cwd=cwd
        )
        assert done.returncode == 0, done.stdout
        return done.stdout.strip()

    def open_request(self, before, after, *, commits=1):
        """Starts anew with a host in `path.parent` whose branch `change` has `after` where `main` has `before`.

        The checkout is a shallow clone of that branch. Returns the commit at which it left `main`.
        """
        host = self.path.parent / "host"
        self.git(f"init --quiet --initial-branch main {host}")
        for branch, files in (("main", before), ("change", after)):
            self.git(f"checkout --quiet -B {branch}", cwd=host)
            for name, text in files.items():
                Project(host).write(name, text)
            self.git("add --all", cwd=host)
            self.git("commit --message work", cwd=host)
        for _ in range(commits - 1):
            self.git("commit --allow-empty --message more", cwd=host)
        shutil.rmtree(self.path)
        self.git(f"clone --quiet --depth 1 --branch change {host.as_uri()} {self.path}", cwd=host)
        return self.git("rev-parse main", cwd=host)

    def use(self, example):
        shutil.rmtree(self.infra, ignore_errors=True)
        shutil.copytree(EXAMPLES / example, self.infra)

    def shell(self, script, *, cwd=None, shell=("sh", "-c"), **variables):
        inherited = {
            name: value for name, value in os.environ.items() if not (SETTINGS.search(name) or name.startswith("GIT_"))
        }
        return subprocess.run(
            [*shell, script],
            cwd=cwd or self.path,
            env=inherited | {"PATH": PATH} | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )

    def move_the_driver_to_gitops(self):
        """Leaves a plan whose nodes block IMDS, and a workload that needs it in a folder beside the plan's."""
        plan = json.loads((self.infra / "plan.json").read_bytes())
        changes = [change for change in plan["resource_changes"] if change["type"] != "aws_eks_addon"]
        files = Project(self.path).write("infra/plan.json", json.dumps(plan | {"resource_changes": changes}))
        files.write("infra/nodes.tf", files.read("infra/nodes.tf").partition('resource "aws_eks_addon"')[0])
        files.write("hopcheck.toml", 'version = 1\n[[clusters]]\nname = "store"\npaths = ["infra", "gitops"]')
        files.write("gitops/ebs.yaml", FLUX_RELEASE)

    def add_to(self, site):
        """A request that adds nodes.tf, so that every line of it is in the diff."""
        site.change("infra/nodes.tf", "", (self.infra / "nodes.tf").read_text(encoding="utf-8"))


def eks_module(major):
    return f"""
        module "eks" {{
          source  = "terraform-aws-modules/eks/aws"
          version = "~> {major}.0"
          eks_managed_node_groups = {{
            general = {{ ami_type = "AL2023_x86_64_STANDARD" }}
          }}
        }}
    """


@pytest.fixture
def upgrade():
    """The files before and after a change that takes IMDS from running pods."""
    return {"eks/main.tf": eks_module(20)}, {"eks/main.tf": eks_module(21)}


@pytest.fixture
def unrelated_change():
    """The same, for a change beside an error that the base has already."""
    return {"eks/main.tf": "\n".join((cluster(), group(), addon()))}, {"eks/outputs.tf": 'output "a" { value = 1 }'}


@pytest.fixture
def checkout(tmp_path, pytestconfig):
    for name in ("git", "sh", "bash", "hopcheck"):
        require(name, pytestconfig)
    return Checkout(tmp_path / "checkout")
