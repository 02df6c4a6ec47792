"""A workload gets the values that it lacks wherever it is declared, and no other release does."""

import json

import pytest
import yaml
from support import cluster, group
from support.cures import cure
from support.workloads import AGENT, BALANCER, BREAKS, ROLE, association, closed, manifest, release, with_role

VPC = "vpc-0aaa0000000000001"
REFERENCE = "aws_eks_cluster.main.vpc_config[0].vpc_id"
ROLE_VALUES = yaml.dump(with_role())
PARAMETER = {"name": "serviceAccount.annotations.eks\\.amazonaws\\.com/role-arn", "value": ROLE}
NETWORK = cluster(body="vpc_config {\n  subnet_ids = [aws_subnet.a.id]\n}") + group()


def network(vpc_id=f'"{VPC}"'):
    return NETWORK + f'resource "aws_subnet" "a" {{\n  vpc_id = {vpc_id}\n}}\n'


def argo(version="1.13.0", **helm):
    source = {"repoURL": "https://aws.github.io/eks-charts", "chart": BALANCER, "targetRevision": version, "helm": helm}
    spec = {"source": source, "destination": {"namespace": "kube-system"}}
    return [manifest("Application", "balancer", api="argoproj.io/v1alpha1", spec=spec)]


def flux():
    spec = {"chart": {"spec": {"chart": BALANCER}}, "values": with_role()}
    return [manifest("HelmRelease", "balancer", api="helm.toolkit.fluxcd.io/v2", spec=spec)]


def deployment():
    container = {"image": f"public.ecr.aws/eks/{BALANCER}:v2.13.0", "args": ["--cluster-name=shop"]}
    spec = {"template": {"spec": {"serviceAccountName": "balancer", "containers": [container]}}}
    account = manifest("ServiceAccount", "balancer", api="v1")
    account["metadata"]["annotations"] = {"eks.amazonaws.com/role-arn": ROLE}
    return [manifest("Deployment", "balancer", api="apps/v1", spec=spec), account]


def as_yaml(objects):
    text = yaml.dump_all(objects, width=200)
    block = "|\n" + "".join(f"        {line}\n" for line in ROLE_VALUES.splitlines())
    return text.replace("TEXT\n", block)


OBJECTS = {
    "argo object": argo(valuesObject=with_role()),
    "argo text": argo(values="TEXT"),
    "argo parameters": argo(parameters=[PARAMETER]),
    "flux": flux(),
    "deployment": deployment(),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_a_yaml_file_gets_the_id_as_text(project, name):
    files = cure(project.write("main.tf", network()).write("balancer.yaml", as_yaml(OBJECTS[name])))
    assert (list(files), VPC in files["balancer.yaml"]) == (["balancer.yaml"], True)


@pytest.mark.parametrize("name", OBJECTS)
def test_a_heredoc_refers_to_the_cluster(project, name):
    carrier = 'resource "kubectl_manifest" "r{}" {{\n  yaml_body = <<EOT\n{}EOT\n}}'
    carriers = (carrier.format(number, as_yaml([body])) for number, body in enumerate(OBJECTS[name]))
    assert f"${{{REFERENCE}}}" in cure(project.write("main.tf", network(), *carriers))["main.tf"]


@pytest.mark.parametrize("name", ["argo object", "argo parameters", "flux", "deployment"])
def test_a_manifest_in_hcl_refers_to_the_cluster(project, name):
    carrier = 'resource "kubernetes_manifest" "r{}" {{\n  manifest = {}\n}}'
    carriers = (carrier.format(number, json.dumps(body, indent=2)) for number, body in enumerate(OBJECTS[name]))
    text = cure(project.write("main.tf", network(), *carriers))["main.tf"]
    assert (REFERENCE in text, "$${" in text) == (True, False)


@pytest.mark.parametrize(
    ("vpc_id", "declaration"),
    [
        ("aws_vpc.main.id", 'resource "aws_vpc" "main" {\n  tags = { Name = "shop-vpc" }\n}'),
        ("module.vpc.vpc_id", 'module "vpc" {\n  source = "terraform-aws-modules/vpc/aws"\n  name = "shop-vpc"\n}'),
    ],
)
def test_a_vpc_that_has_no_id_yet_is_named_by_its_tag(project, vpc_id, declaration):
    project.write("main.tf", network(vpc_id), declaration).write("balancer.yaml", as_yaml(flux()))
    assert yaml.safe_load(cure(project)["balancer.yaml"])["spec"]["values"]["vpcTags"] == {"Name": "shop-vpc"}


def test_a_chart_from_before_vpc_tags_gets_the_reason(project):
    vpc = 'resource "aws_vpc" "main" {\n  tags = { Name = "shop-vpc" }\n}'
    project.write("main.tf", network("aws_vpc.main.id"), vpc)
    project.write("balancer.yaml", as_yaml(argo("1.8.1", valuesObject=with_role())))
    default = project.check().finding(BREAKS)["fixes"][0]
    assert (default["patch"], "the VPC id is not known" in default["no_patch_reason"]) == (None, True)


SETTING = f"{{ {json.dumps(PARAMETER['name'])} = {json.dumps(ROLE)} }}"
ENTRY = json.dumps(PARAMETER)
RELEASES = {
    "map of settings": (
        f"{{ set = {SETTING} }}",
        'dynamic "set" {\n for_each = try(each.value.set, {})\n content {\n name = set.key\n value = set.value\n }\n }',
    ),
    "list of settings": (f"{{ set = [{ENTRY}] }}", "set = try(each.value.set, [])"),
    "list of layers": (f"{{ values = [{json.dumps(ROLE_VALUES)}] }}", "values = try(each.value.values, null)"),
    "one layer for all": ("{}", f"values = [yamlencode({json.dumps(with_role())})]"),
    "one setting for all": ("{}", f"set = [{ENTRY}]"),
}


@pytest.mark.parametrize("name", RELEASES)
def test_only_one_of_the_releases_of_a_block_gets_the_value(project, name):
    entry, arguments = RELEASES[name]
    project.write(
        "main.tf",
        closed(),
        f"locals {{\n  charts = {{\n    {BALANCER} = {entry}\n    metrics-server = {{}}\n  }}\n}}",
        f'resource "helm_release" "all" {{\n  for_each = local.charts\n  name = each.key\n  chart = each.key\n'
        f'  repository = "https://example.com"\n  {arguments}\n}}',
    )
    (line,) = (line for line in cure(project)["main.tf"].splitlines() if REFERENCE in line)
    assert ("each.key ==" in line) == name.endswith("for all")
    assert "metrics-server = {}" in " ".join(project.read("main.tf").split())


def test_a_wrapper_module_is_left_alone(project):
    call = 'module "{0}" {{\n  source = "./release"\n  chart = "{1}"\n{2}}}'
    calls = call.format("balancer", BALANCER, ""), call.format("metrics", "metrics-server", "")
    wrapper = """
        variable "chart" {}
        variable "values" { default = [] }
        resource "helm_release" "this" {
          name       = var.chart
          chart      = var.chart
          repository = "https://example.com"
          namespace  = "kube-system"
          values     = var.values
          set {
            name  = "replicaCount"
            value = 2
          }
        }
    """
    policy = 'resource "aws_iam_role_policy_attachment" "lb" {\n  role = aws_iam_role.node.name\n'
    policy += '  policy_arn = "arn:aws:iam::aws:policy/ElasticLoadBalancingFullAccess"\n}'
    files = cure(project.write("main.tf", closed(), policy, *calls).write("release/main.tf", wrapper))
    assert (list(files), REFERENCE in files["main.tf"]) == (["main.tf"], True)


CHARTS = "https://aws.github.io/eks-charts"
HELMFILE = {"repositories": [{"name": "eks", "url": CHARTS}]}
RELEASE = {"name": BALANCER, "namespace": "kube-system", "chart": f"eks/{BALANCER}"}
KUSTOMIZED = {"name": BALANCER, "releaseName": BALANCER, "namespace": "kube-system", "repo": CHARTS}
UMBRELLA = {
    "apiVersion": "v2",
    "name": "platform",
    "dependencies": [{"name": BALANCER, "alias": "lb", "repository": CHARTS}],
}
OTHER_PLACES = {
    "helmfile values": {"helmfile.yaml": {**HELMFILE, "releases": [{**RELEASE, "values": [{"a": 1}]}]}},
    "helmfile file": {
        "helmfile.yaml": {**HELMFILE, "releases": [{**RELEASE, "values": ["lb.yaml"]}]},
        "lb.yaml": {"a": 1},
    },
    "helmfile set": {"helmfile.yaml": {**HELMFILE, "releases": [{**RELEASE, "set": [{"name": "a", "value": 1}]}]}},
    "helmfile bare": {"helmfile.yaml": {**HELMFILE, "releases": [RELEASE]}},
    "kustomize inline": {"kustomization.yaml": {"helmCharts": [{**KUSTOMIZED, "valuesInline": {"a": 1}}]}},
    "kustomize bare": {"kustomization.yaml": {"helmCharts": [KUSTOMIZED]}},
    "argo bare": {"app.yaml": argo(releaseName=BALANCER)[0]},
    "flux bare": {"app.yaml": {**flux()[0], "spec": {"releaseName": BALANCER, "chart": {"spec": {"chart": BALANCER}}}}},
}


@pytest.mark.parametrize("name", OTHER_PLACES)
def test_a_release_gets_values_also_where_it_has_none_yet(project, name):
    project.write("main.tf", network(), association(BALANCER), AGENT)
    for path, document in OTHER_PLACES[name].items():
        project.write(path, yaml.dump(document))
    (changed,) = cure(project).values()
    assert VPC in changed


def test_an_umbrella_chart_takes_the_value_under_the_name_of_its_dependency(project):
    project.write("platform/Chart.yaml", yaml.dump(UMBRELLA)).write(
        "platform/values.yaml", yaml.dump({"lb": with_role()})
    )
    text = cure(project.write("main.tf", network(), release("./platform")))["main.tf"]
    assert f"lb = {{ vpcId = {REFERENCE}" in text


def test_a_set_block_that_is_there_but_empty_is_filled_and_not_repeated(project):
    empty = '  set {\n    name  = "vpcId"\n    value = ""\n  }'
    text = cure(project.write("main.tf", network(), release(BALANCER, with_role(), empty)))["main.tf"]
    assert (text.count('"vpcId"'), f"value = {REFERENCE}" in text) == (1, True)


NODE_CLASS = """
    resource "kubectl_manifest" "class" {
      yaml_body = yamlencode({
        apiVersion = "karpenter.k8s.aws/v1"
        kind       = "EC2NodeClass"
        metadata   = { name = "default" }
        spec       = { amiSelectorTerms = [{ alias = "al2023@latest" }] }
      })
      lifecycle {
        ignore_changes = [IGNORED]
      }
    }
"""


@pytest.mark.parametrize(("ignored", "is_patched"), [("all", False), ("[values]", False), ("[version]", True)])
def test_values_that_terraform_would_ignore_are_not_edited(project, ignored, is_patched):
    lifecycle = f"  lifecycle {{\n    ignore_changes = {ignored}\n  }}"
    done = project.write("main.tf", network(), release(BALANCER, with_role(), lifecycle)).run("fix")
    assert (bool(done.stdout), "ignore_changes" in done.stderr) == (is_patched, not is_patched)


@pytest.mark.parametrize(("ignored", "is_patched"), [("yaml_body", False), ("wait", True)])
def test_a_manifest_that_terraform_would_ignore_is_not_edited(project, ignored, is_patched):
    project.write("main.tf", cluster(), NODE_CLASS.replace("IGNORED", ignored))
    done = project.run("fix", "--strategy", "launch-template")
    assert (bool(done.stdout), "ignore_changes" in done.stderr) == (is_patched, not is_patched)


def test_values_in_a_string_with_escapes_are_not_edited_in_place(project):
    values = with_role({"hostNetwork": False, "clusterName": "shop"})
    text = cure(project.write("main.tf", closed(), release("aws-cloudwatch-metrics", values)))["main.tf"]
    assert f"values = [{json.dumps(json.dumps(values))}, yamlencode({{ hostNetwork = true }})]" in text


def test_a_snippet_switches_the_host_network_on_where_that_cures_a_region(project):
    entry = (
        '[[workloads]]\nname = "meter"\nmatch = { charts = ["meter"] }\n'
        'needs = [{ id = "region", sdk = false }]\npaths = { host_network = "hostNetwork" }'
    )
    project.write("hopcheck.toml", "version = 1", entry)
    project.write("main.tf", closed(), release("meter", body="lifecycle {\n  ignore_changes = all\n}"))
    snippet = " ".join(project.run("fix", "--strategy", "identity").stderr.split())
    assert ('"hostNetwork"' in snippet, "value = true" in snippet, "REGION" in snippet) == (True, True, False)
