"""User data is translated however it is laid out: in a manifest, as an object, or in Cloud Posse's lists."""

from base64 import b64encode

import pytest
from support import AL2, AL2023, cluster
from support.bootstrap import WHOLE, mime
from support.cures import cure
from support.user_data import IMAGE, heredoc, module, nodes, started_with

CALL = "/etc/eks/bootstrap.sh"
CLUSTER = {"name": "shop", "apiServerEndpoint": "UNKNOWN", "certificateAuthority": "UNKNOWN", "cidr": "UNKNOWN"}
NODE_CLASS = f"""\
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  amiFamily: AL2
  userData: |
    #!/bin/bash
    echo one
    {CALL} shop --kubelet-extra-args --v=2
  amiSelectorTerms:
    - alias: al2@latest
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_class_gets_its_image_and_its_user_data_in_one_patch(project, newline):
    project.write("class.yaml", NODE_CLASS.replace("\n", newline).encode())
    moved = cure(project, "--strategy", "al2023")["class.yaml"]
    assert ("amiFamily: AL2023" in moved, "al2023@latest" in moved) == (True, True)
    assert moved.count("\n") == moved.count(newline)
    assert started_with() == ([{"kubelet": {"flags": ["--v=2"]}}], ["#!/bin/bash\necho one"])


def scripted(lines):
    return nodes(f"base64encode({heredoc(f'#!/bin/bash{chr(10)}{lines}')})")


@pytest.mark.parametrize("tail", ["2>&1 | tee -a /var/log/join.log", "|| exit 1", "|& logger -t join || true"])
def test_what_only_reports_on_the_call_goes_with_it(project, tail):
    cure(project.write("main.tf", scripted(f"{CALL} shop {tail}\necho one")))
    assert started_with() == ([{"cluster": CLUSTER}], ["#!/bin/bash\necho one"])


@pytest.mark.parametrize("lines", [f"{CALL} shop | tee log | mail root", f"yes |\n{CALL} shop | tee log"])
def test_a_call_that_other_commands_need_stays(project, lines):
    done = project.write("main.tf", scripted(lines)).run("fix")
    assert (done.stdout, "depends on the commands around it" in " ".join(done.stderr.split())) == ("", True)


@pytest.mark.parametrize("encoder", ["yamlencode", "jsonencode"])
def test_an_object_gets_the_details_that_it_lacks(project, encoder):
    config = '{ apiVersion = "node.eks.aws/v1alpha1", kind = "NodeConfig", spec = { cluster = { name = "shop" } } }'
    project.write("main.tf", nodes("base64encode(local.config)"), f"locals {{\n  config = {encoder}({config})\n}}")
    assert "= aws_eks_cluster.main.kubernetes_network_config[0].service_ipv4_cidr" in cure(project)["main.tf"]


def test_a_cluster_is_looked_up_by_the_name_that_the_script_gives(project):
    group = f"""
        variable "stage" {{
          default = "dev"
        }}

        resource "aws_launch_template" "nodes" {{
          image_id  = data.aws_ssm_parameter.image.value
          user_data = base64encode("#!/bin/bash\\n{CALL} shop-${{var.stage}}")
        }}

        resource "aws_autoscaling_group" "nodes" {{
          launch_template {{
            id = aws_launch_template.nodes.id
          }}
          tag {{
            key   = "kubernetes.io/cluster/shop-${{var.stage}}"
            value = "owned"
          }}
        }}
    """
    fixed = cure(project.write("main.tf", IMAGE, group))["main.tf"]
    assert 'data "aws_eks_cluster" "this" {\n  name = "shop-${var.stage}"' in fixed


@pytest.mark.parametrize(("ami_type", "strategy"), [(AL2, "al2023"), (AL2023, "nodeadm")])
def test_cloud_posse_gets_what_it_refuses_in_the_arguments_that_it_takes(project, ami_type, strategy):
    call = f"""
        module "nodes" {{
          source       = "cloudposse/eks-node-group/aws"
          version      = "3.4.0"
          cluster_name = aws_eks_cluster.main.name
          ami_type     = "{ami_type}"

          bootstrap_additional_options    = ["--use-max-pods false"]
          kubelet_additional_options      = ["--v=2"]
          before_cluster_joining_userdata = ["echo one"]
          after_cluster_joining_userdata  = ["echo two"]
        }}
    """
    done = project.write("main.tf", cluster(), call).run("fix", "--strategy", strategy, "--write")
    assert ("replaces the group" in done.stderr, project.check().rules) == (ami_type == AL2, [])
    specs, (script,) = started_with()
    assert (specs, "echo one\necho two" in script) == ([{"kubelet": {"flags": ["--max-pods=110", "--v=2"]}}], True)


@pytest.mark.parametrize("user_data", [f'base64encode("{CALL} shop")', 'filebase64("join.sh")'])
def test_an_argument_that_grows_to_several_lines_is_no_longer_aligned_with_the_others(project, user_data):
    project.write("main.tf", nodes(user_data).replace("image_id = data", "image_id  = data"))
    assert "  image_id = data" in cure(project.write("join.sh", f"{CALL} shop"))["main.tf"]


def test_a_migration_names_the_groups_whose_family_it_cannot_tell(project):
    source = scripted(f"{CALL} shop").replace("data.aws_ssm_parameter.image.insecure_value", '"ami-0123456789abcdef0"')
    done = project.write("main.tf", source).run("fix", "--strategy", "al2023")
    assert (done.exit_code, done.stdout) == (0, "")
    assert done.stderr.startswith("left aws_eks_node_group.general\n  There is no patch: the AMI family is unknown")
    assert project.run("fix").stderr == "nothing to fix\n"


ENCODED = b64encode(f"#!/bin/bash\n{CALL} shop --use-max-pods false\n".encode()).decode()


@pytest.mark.parametrize(
    "user_data",
    [
        f'"{ENCODED}"',
        'file("join.b64")',
        f"base64encode({heredoc(mime((f'text/x-shellscript{chr(10)}Content-Transfer-Encoding: base64', ENCODED)))})",
    ],
)
def test_base64_is_never_taken_for_a_script(project, user_data):
    done = project.write("main.tf", nodes(user_data)).write("join.b64", ENCODED).run("fix")
    assert (done.stdout, "is written in base64" in " ".join(done.stderr.split())) == ("", True)


def test_a_mistyped_kind_is_corrected(project):
    project.write("main.tf", nodes(f"base64encode({heredoc(WHOLE.replace('NodeConfig', 'Nodeconfig'))})"))
    assert "kind: NodeConfig\n" in cure(project)["main.tf"]


@pytest.mark.parametrize("script", ['"echo one"', heredoc("echo one")])
def test_a_modules_script_moves_one_environment_at_a_time(project, script):
    project.write("main.tf", module(f"ami_type = var.image\npre_bootstrap_user_data = {script}"), 'variable "image" {}')
    project.write("dev.tfvars", f'image = "{AL2}"').write("prod.tfvars", f'image = "{AL2}"')
    assert sorted(cure(project, "--strategy", "al2023", "--environment", "dev")) == ["dev.tfvars", "main.tf"]
    assert started_with() == ([], ["#!/bin/bash\necho one"])
    assert list(cure(project, "--strategy", "al2023", "--environment", "prod")) == ["prod.tfvars"]
    assert project.check()["findings"] == []
