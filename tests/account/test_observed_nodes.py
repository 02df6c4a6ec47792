"""What observations settle about nodes, and what they must leave alone."""

import pytest
from support import AL2, AL2023, addon, cluster, group, template
from support import account as aws
from support.bootstrap import eksctl
from support.git import start_change
from support.plans import GROUP, change, plan

NAMED = 'node_group_name = "general"'
BREAKS, UNDETERMINED, DRIFT = "imds-workload-breaks", "imds-undetermined", "imds-drift"
DEFAULTS = {"AccountLevel": {"HttpPutResponseHopLimit": 1, "HttpTokens": "required"}}


def with_template(hops=None, tokens="required"):
    return cluster(), template(hops=hops, tokens=tokens), group(body=NAMED, template="nodes")


def elsewhere(*arguments):
    return cluster(), group(body="\n".join([NAMED, "launch_template {", *arguments, "}"]))


def by_id(version):
    return elsewhere(f'id = "{aws.TEMPLATE}"', f'version = "{version}"')


def workers(image=aws.IMAGE, name='name = "workers"'):
    scaling_group = f"""
        resource "aws_autoscaling_group" "workers" {{
          {name}
          launch_template {{
            id = aws_launch_template.nodes.id
          }}
          tag {{
            key   = "kubernetes.io/cluster/shop"
            value = "owned"
          }}
        }}"""
    return cluster(), template(body=f'image_id = "{image}"', tokens=None), scaling_group


def check(project, texts, *answers, flags=()):
    return project.write("main.tf", *texts).check(*aws.observed(project, *answers), *flags)


def state(report):
    return tuple(report.node[name] for name in ("hop_limit", "origin", "confidence"))


def running(hops, tokens="required", **home):
    return aws.instances(aws.instance(1, hops, tokens, **home), aws.instance(2, hops, tokens, **home))


def test_running_nodes_confirm_an_assumed_default(project):
    texts = *with_template(tokens=None), addon()
    assert check(project, texts).finding(BREAKS)["confidence"] == "likely"
    report = check(project, texts, running(1))
    assert (state(report), report.finding(BREAKS)["confidence"]) == ((1, "observed", "certain"), "certain")


def test_nodes_overrule_an_unconfirmed_default_only_with_their_template(project):
    texts = *with_template(tokens=None), addon()
    report = check(project, texts, running(2), aws.versions(aws.version(1, 2)), aws.images(aws.AL2023_IMAGE))
    assert (state(report), report.rules) == ((2, "observed", "certain"), [])
    report = check(project, texts, running(2))
    assert (report.rules, "hand edit" in report.says(UNDETERMINED)) == ([UNDETERMINED], True)


@pytest.mark.parametrize(
    "texts",
    [(cluster(), group(body=NAMED)), with_template(tokens=None)],
    ids=["no template", "a silent template"],
)
def test_nodes_of_the_old_family_are_the_before_and_settle_nothing(project, texts):
    report = check(project, texts, running(2, "optional"), aws.versions(aws.version(1, 2, "optional")))
    assert (report.node["hop_limit"], report.node["before"]["hop_limit"]) == (1, 2)
    assert (report.rules, report.node["change"]) == (["imds-access-lost"], None)


def test_a_change_that_drops_the_hop_limit_is_not_settled_by_nodes_that_have_it(project):
    seen = running(2), aws.versions(aws.version(1, 2))
    record = aws.nodegroup(AL2023, launchTemplate={"id": aws.TEMPLATE, "version": "1"})
    assert check(project, with_template(), *seen, record).rules == ["imds-access-lost"]
    start_change(project.write("main.tf", *with_template(2)))
    assert check(project, with_template(), *seen, flags=["--base", "main"]).rules == ["imds-access-lost"]


def test_a_karpenter_upgrade_is_not_settled_by_the_nodes_of_the_old_default(project):
    project.write("class.yaml", "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}}")
    report = check(project, [cluster()], running(2, node_class="default"), aws.versions(aws.version(1, 2)))
    assert (report.node["hop_limit"], report.rules) == (1, ["imds-access-lost"])


def test_what_the_change_sets_wins_even_when_it_is_unknown(project):
    assert state(check(project, with_template(2), running(1))) == (2, "chosen", "certain")
    assert check(project, (*with_template("var.hops"), 'variable "hops" {}'), running(2)).rules == [UNDETERMINED]
    texts = cluster(), group(body=f"{NAMED}\nami_type = var.ami", ami=None), 'variable "ami" {}'
    assert check(project, texts, running(2), aws.nodegroup(AL2)).rules == [UNDETERMINED]


@pytest.mark.parametrize("seen", [[aws.nodegroup(AL2)], [running(2, "optional"), aws.images(aws.AL2_IMAGE)]])
def test_an_omitted_ami_type_is_the_one_that_runs(project, seen):
    report = check(project, (cluster(), group(body=NAMED, ami=None), addon()), *seen)
    assert (state(report), report.rules) == ((2, "observed", "certain"), [])
    assert report.finding("al2-end-of-life")["confidence"] == "certain"


@pytest.mark.parametrize(
    ("seen", "successor"),
    [
        ([aws.nodegroup("AL2_ARM_64")], "AL2023_ARM_64_STANDARD"),
        ([running(2, "optional"), aws.images("amazon-eks-gpu-node-1.31-v20251103")], "AL2023_x86_64_NVIDIA"),
    ],
)
def test_the_move_to_al2023_keeps_the_observed_variant(project, seen, successor):
    flags = aws.observed(project.write("main.tf", cluster(), group(body=NAMED, ami=None)), *seen)
    assert successor in project.run("fix", "--strategy", "al2023", *flags).stdout


@pytest.mark.parametrize(("ami_type", "has_patch"), [(AL2023, True), ("AL2023_ARM_64_STANDARD", False)])
def test_no_patch_replaces_a_group_with_one_of_another_image(project, ami_type, has_patch):
    project.write("main.tf", cluster(), group(body=NAMED, ami=None), addon())
    done = project.run("fix", "--strategy", "launch-template", *aws.observed(project, aws.nodegroup(ami_type)))
    assert (bool(done.stdout), ami_type in done.stderr) == (has_patch, not has_patch)


def test_an_image_id_has_no_successor_to_write(project):
    flags = aws.observed(project.write("main.tf", *workers()), aws.images(aws.AL2_IMAGE))
    done = project.run("fix", "--strategy", "al2023", *flags)
    assert (done.stdout, "given by id" in done.stderr) == ("", True)


def test_a_group_that_gains_a_template_is_replaced_and_keeps_no_ami_type(project):
    texts = cluster(), template(hops=2), group(body=NAMED, ami=None, template="nodes")
    node = check(project, texts, aws.nodegroup(AL2)).node
    assert (node["before"]["ami_family"], node["ami_family"]) == ("AL2", "AL2023")


def test_a_group_record_alone_is_a_before_and_a_group_that_the_file_lacks_is_not_new(project):
    report = check(project, (cluster(), group(body=NAMED), group("batch")), aws.nodegroup(AL2))
    assert [(node["verdict"], node["change"]) for node in report["nodes"]] == [
        ("access-lost", None),
        ("blocked-by-default", None),
    ]


def test_the_communitys_module_is_found_by_its_generated_name(project):
    module = """
        module "eks" {
          source       = "terraform-aws-modules/eks/aws"
          version      = "20.31.0"
          cluster_name = "shop"
          eks_managed_node_groups = { general = {}, general-2 = {} }
        }"""
    report = check(
        project, [module], aws.nodegroup(AL2, "general-2026030208000000000000000a", launchTemplate={"id": "lt-1"})
    )
    assert [node["ami_family"] for node in report["nodes"]] == ["AL2", "AL2023"]


@pytest.mark.parametrize(
    ("name", "support", "expected"),
    [
        (aws.AL2023_IMAGE, "v2.0", ("AL2023", 2, "required")),
        (aws.AL2_IMAGE, None, ("AL2", 1, "optional")),
        ("golden-al2023-or-so", "v2.0", (None, 2, "required")),
    ],
)
def test_an_image_id_is_settled_and_a_private_name_proves_no_family(project, name, support, expected):
    node = check(project, workers(), aws.images(name, support)).node
    assert (node["ami_family"], node["hop_limit"], node["http_tokens"], node["origin"]) == (*expected, "observed")


def test_nodes_settle_their_own_image_and_no_other(project):
    seen = running(2, scaling_group="workers")
    assert state(check(project, workers(), seen)) == (2, "observed", "certain")
    assert check(project, workers("ami-0bbb0000000000002"), seen).rules == [UNDETERMINED]


def test_a_karpenter_class_whose_image_id_is_of_another_family_cannot_join(project):
    spec = (
        f"{{amiFamily: AL2, amiSelectorTerms: [{{id: {aws.IMAGE}}}], metadataOptions: {{httpPutResponseHopLimit: 2}}}}"
    )
    project.write(
        "class.yaml", "apiVersion: karpenter.k8s.aws/v1", "kind: EC2NodeClass", f"metadata: {{name: a}}\nspec: {spec}"
    )
    assert check(project, [cluster()], aws.images(aws.AL2_IMAGE)).rules == []
    assert check(project, [cluster()], aws.images(aws.AL2023_IMAGE, "v2.0")).rules == ["node-cannot-join"]


def test_observed_defaults_replace_stated_ones_but_not_those_that_the_code_sets(project):
    project.write("hopcheck.toml", "version = 1\n[account]\nhop_limit = 3")
    seen = DEFAULTS, aws.images(aws.AL2023_IMAGE, "v2.0")
    assert state(check(project, workers(), *seen)) == (1, "observed", "certain")
    own = 'resource "aws_ec2_instance_metadata_defaults" "all" { http_put_response_hop_limit = 4 }'
    assert check(project, (*workers(), own), *seen).node["hop_limit"] == 4


LOOKUP = 'data "aws_launch_template" "theirs" { name = "platform-nodes" }'


@pytest.mark.parametrize(
    ("texts", "hops"),
    [
        (by_id(3), 1),
        (by_id(9), None),
        (by_id("$Latest"), 3),
        (elsewhere('name = "platform-nodes"', 'version = "$Default"'), 2),
        (
            (
                *elsewhere(
                    *(
                        f"{a} = data.aws_launch_template.theirs.{b}"
                        for a, b in [("id", "id"), ("version", "latest_version")]
                    )
                ),
                LOOKUP,
            ),
            3,
        ),
        ((*elsewhere(f'id = "{aws.TEMPLATE}"', "version = var.n"), 'variable "n" {}'), None),
    ],
)
def test_a_template_kept_elsewhere_is_judged_by_the_version_in_use(project, texts, hops):
    seen = aws.versions(aws.version(5, 3), aws.version(4, 2, default=True), aws.version(3, 1))
    assert check(project, texts, seen).node["hop_limit"] == hops


def test_nodes_settle_an_unseen_template_unless_the_version_moves(project):
    record = aws.nodegroup(AL2023, launchTemplate={"id": aws.TEMPLATE, "version": "3"})
    assert state(check(project, by_id(3), running(2))) == (2, "observed", "likely")
    assert state(check(project, by_id(3), running(2), record)) == (2, "observed", "certain")
    assert check(project, by_id(4), running(2), record).rules == [UNDETERMINED]
    start_change(project.write("main.tf", *by_id(3)))
    assert state(check(project, by_id(3), running(2), flags=["--base", "main"])) == (2, "observed", "certain")
    assert check(project, by_id(4), running(2), flags=["--base", "main"]).rules == [UNDETERMINED]


def test_a_plans_prior_state_is_settled_too(project):
    def values(version):
        return GROUP | {"node_group_name": "general", "launch_template": [{"id": aws.TEMPLATE, "version": version}]}

    project.write("plan.json", plan(change("aws_eks_node_group", values("3"), values("4"))))
    report = project.check("plan.json", *aws.observed(project, aws.versions(aws.version(3, 2), aws.version(4, 1))))
    assert (report.node["before"]["hop_limit"], report.node["hop_limit"]) == (2, 1)
    assert report.rules == ["imds-access-closed"]


def test_an_eksctl_group_takes_its_observed_template(project):
    config = "{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: shop}, managedNodeGroups: [%s]}"
    project.write("cluster.yaml", config % f'{{name: general, launchTemplate: {{id: {aws.TEMPLATE}, version: "3"}}}}')
    assert project.check(*aws.observed(project, aws.versions(aws.version(3, 2)))).node["hop_limit"] == 2


MIXED = aws.instances(aws.instance(1, 2), aws.instance(2, 1))


@pytest.mark.parametrize(
    ("seen", "flags", "confidence"),
    [
        ([running(2), aws.versions(aws.version(1, 1))], [], "certain"),
        ([running(1, "optional"), aws.versions(aws.version(1, 1))], [], "certain"),
        ([running(2)], ["--base", "main"], "likely"),
        ([MIXED], [], "likely"),
    ],
)
def test_a_hand_edit_is_drift(project, seen, flags, confidence):
    start_change(project.write("main.tf", *with_template(1)))
    report = check(project, with_template(1), *seen, flags=flags)
    assert (report.rules, report.node["hop_limit"]) == ([DRIFT], 1)
    assert (report.finding(DRIFT)["confidence"], "i-00000000000000001" in report.says(DRIFT)) == (confidence, True)
    assert not report.finding(DRIFT)["introduced"]


@pytest.mark.parametrize(
    ("hops", "seen"),
    [
        (1, [running(2), aws.versions(aws.version(1, 2))]),
        (1, [running(2, "optional"), aws.images(aws.AL2_IMAGE)]),
        (1, [aws.instances(aws.instance(1, 2, state="terminated"), aws.instance(2, 1))]),
        (1, [running(2, group="batch"), aws.versions(aws.version(1, 1))]),
        (2, [running(2), aws.versions(aws.version(1, 1))]),
    ],
    ids=["not rolled out", "still on AL2", "terminated", "another group", "the change writes the edit down"],
)
def test_other_open_nodes_are_no_drift(project, hops, seen):
    start_change(project.write("main.tf", *with_template(1)))
    assert DRIFT not in check(project, with_template(hops), *seen, flags=["--base", "main"]).rules


@pytest.mark.parametrize(
    ("values", "words"), [([731], "731 calls without a token, on i-00000000000000001"), ([0], "counted no call")]
)
def test_the_cost_of_requiring_tokens_has_the_count(project, values, words):
    metric = {"MetricDataResults": [{"Label": "i-00000000000000001", "Values": values}]}
    report = check(project, (cluster(), group(body=NAMED), addon()), running(2, "optional"), metric)
    (fix,) = (fix for fix in report.finding(BREAKS)["fixes"] if fix["strategy"] == "launch-template")
    assert any("IMDSv1" in cost and words in cost for cost in fix["costs"])
    assert (report["unchecked"], "--observed account/1.json" in fix["command"]) == ([], True)


SELF_MANAGED = """
module "own" {
  source       = "terraform-aws-modules/eks/aws//modules/self-managed-node-group"
  version      = "20.37.2"
  name         = "apps"
  cluster_name = aws_eks_cluster.main.name
}"""
CLOUD_POSSE = """
module "own" {
  source       = "cloudposse/eks-node-group/aws"
  version      = "3.3.0"
  name         = "apps"
  cluster_name = aws_eks_cluster.main.name
}"""


@pytest.mark.parametrize(
    ("call", "home", "is_matched"),
    [
        (SELF_MANAGED, {"scaling_group": "apps-20250101000000000000000001"}, True),
        (CLOUD_POSSE, {"group": "apps-workers-fox"}, True),
        (CLOUD_POSSE, {"group": "jobs-workers-fox"}, False),
        (CLOUD_POSSE + CLOUD_POSSE.replace('"own"', '"twin"'), {"group": "apps-workers-fox"}, False),
    ],
)
def test_groups_whose_module_ends_their_name(project, call, home, is_matched):
    report = check(project, [cluster(), call], aws.instances(aws.instance(hops=2, **home)))
    assert any("no node source" in each["reason"] for each in report["unchecked"]) != is_matched


@pytest.mark.parametrize(("name", "rules"), [("apps", [DRIFT]), ("apps-2", [])])
def test_an_unmanaged_eksctl_group_is_found_by_its_stack(project, name, rules):
    seen = running(2, scaling_group=f"eksctl-shop-nodegroup-{name}-NodeGroup-1A2B3C"), aws.versions(aws.version(1, 1))
    project.write("cluster.yaml", eksctl("disablePodIMDS: true", "nodeGroups"))
    assert project.check(*aws.observed(project, *seen)).rules == rules
