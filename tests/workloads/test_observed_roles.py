"""What the account and a dump of pods say about who uses the node role."""

import pytest
from support import account as aws
from support import addon, cluster, ebs_policy, group, template
from support.bootstrap import eks, eksctl
from support.git import start_change
from support.workloads import AGENT, BREAKS, ROLE, association, closed, deployment, documents, manifest, pod_spec

EBS_ACCOUNT = "ebs-csi-controller-sa"
BOUND = {"cluster": "shop", "namespace": "kube-system", "service_account": EBS_ACCOUNT}
EBS = {"cluster": "shop", "name": "aws-ebs-csi-driver", "role": ROLE}
QUEUE = "arn:aws:sqs:us-east-1:111122223333:parcels"
QUEUES = {"Statement": [{"Effect": "Allow", "Action": "sqs:*", "Resource": QUEUE}]}
POLICY = {"role": "shop-node", "name": "queues", "document": QUEUES}
PACKER = documents(deployment(pod_spec("example.com/packer:1", "default", args=[QUEUE]), "packer"))
LOST, CLOSED = "imds-access-lost", "imds-access-closed"


def seen(project, **sections):
    return aws.observed(project, aws.snapshot(**sections))


def change(project, before, after):
    start_change(project.write("main.tf", before))
    project.write("main.tf", after)
    return "--base", "main"


@pytest.mark.parametrize("sections", [{"associations": [BOUND]}, {"addons": [EBS]}])
@pytest.mark.parametrize("workload", [addon(), ebs_policy()])
def test_a_role_that_is_bound_outside_the_checkout(project, workload, sections):
    assert project.write("main.tf", closed(), workload).check().rules == [BREAKS]
    assert project.check(*seen(project, **sections)).rules == []
    elsewhere = {name: [each | {"cluster": "billing"} for each in some] for name, some in sections.items()}
    assert project.check(*seen(project, **elsewhere)).rules == [BREAKS]


@pytest.mark.parametrize(
    "before",
    [
        addon() + association(EBS_ACCOUNT),
        addon(body=f'service_account_role_arn = "{ROLE}"'),
        addon(body=f'pod_identity_association {{\nservice_account = "{EBS_ACCOUNT}"\nrole_arn = "{ROLE}"\n}}'),
    ],
)
def test_it_does_not_outlive_the_change_that_removes_it(project, before):
    base = change(project, closed() + AGENT + before, closed() + AGENT + addon())
    sections = {"addons": [EBS]} if "service_account_role_arn" in before else {"associations": [BOUND]}
    assert project.check(*base, *seen(project, **sections)).rules == [BREAKS]


def test_an_observed_policy_names_an_application_and_goes_into_its_role(project):
    flags = seen(project, policies=[POLICY])
    assert project.write("main.tf", closed()).write("packer.yaml", PACKER).check().rules == []
    assert "policy queues grants the queue parcels" in project.check(*flags).says(BREAKS)
    assert QUEUE in project.fix("--strategy", "identity", *flags)["main.tf"].decode()
    assert project.check(*flags).rules == []


def test_a_policy_that_the_change_removes_is_no_evidence(project):
    declared = 'resource "aws_iam_role_policy" "a" {\nname = "queues"\nrole = aws_iam_role.node.name\npolicy = "{}"\n}'
    base = change(project.write("packer.yaml", PACKER), closed() + declared, closed())
    assert project.check(*base, *seen(project, policies=[POLICY])).rules == []


def closing(project, service="sqs", day="2026-03-09", role="shop-node"):
    base = change(project, closed(hops=2), closed())
    use = {"role": role, "service": service, "last_used": day, "reported": "2026-03-10"}
    return *base, *seen(project, service_uses=[use])


def test_a_recent_call_makes_closing_an_error(project):
    flags = closing(project)
    finding = project.check(*flags).finding(LOST)
    assert (finding["confidence"], "sqs on 2026-03-09" in finding["message"]) == ("likely", True)
    assert project.run("fix", *flags).stdout == ""
    project.write("hopcheck.toml", 'version = 1\nno_imds_needed = ["aws_eks_node_group.general"]')
    assert LOST not in project.check(*flags).rules


@pytest.mark.parametrize(
    ("use", "rule"),
    [
        ({"day": "2026-02-08"}, LOST),
        ({"day": "2026-02-07"}, CLOSED),
        ({"service": "logs"}, LOST),
        ({"service": "ssm"}, CLOSED),
        ({"role": "billing-node"}, CLOSED),
    ],
)
def test_which_calls_count(project, use, rule):
    assert project.check(*closing(project, **use)).rules == [rule]


def test_the_cloudwatch_agent_on_the_host_network_explains_its_services(project):
    flags = closing(project, "logs")
    assert project.write("agent.tf", addon("amazon-cloudwatch-observability")).check(*flags).rules == [CLOSED]


def running(name="a", **container):
    spec = pod_spec("public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.44.0", EBS_ACCOUNT, **container)
    return manifest("Pod", name, spec=spec, status={"phase": "Running"})


@pytest.mark.parametrize(
    "bound", [addon() + association(EBS_ACCOUNT), addon(body=f'service_account_role_arn = "{ROLE}"')]
)
def test_a_pod_that_started_without_its_role_must_be_replaced(project, bound):
    injected = running(env=[{"name": "AWS_WEB_IDENTITY_TOKEN_FILE", "value": "/token"}])
    assert project.write("main.tf", closed(), AGENT, bound).write("pods.yaml", documents(injected)).check().rules == []
    report = project.write("pods.yaml", documents(injected, running("b"))).check()
    assert "must be replaced" in report.says(BREAKS)
    assert "Restart the workload" in report.finding(BREAKS)["fixes"][0]["snippet"]
    assert project.run("fix").stdout == ""


@pytest.mark.parametrize("hops", [1, 2])
def test_a_running_pod_does_not_stop_the_patch_that_gives_it_a_role(project, hops):
    nodes = cluster() + template(hops=hops) + group(template="nodes")
    project.write("main.tf", nodes, addon()).write("pods.yaml", documents(running()))
    assert b"pod_identity_association" in project.fix("--strategy", "identity")["main.tf"]
    assert "must be replaced" in " ".join(project.run("fix", "--strategy", "identity").stderr.split())


def test_an_observed_association_is_placed_among_several_clusters(project):
    project.write("shop/main.tf", closed(), AGENT, addon())
    project.write("billing/main.tf", closed().replace('"shop"', '"billing"'))
    report = project.check(*seen(project, associations=[BOUND]))
    assert (report.rules, report["unchecked"]) == ([], [])


@pytest.mark.parametrize(("account", "rules"), [(aws.ACCOUNT, [LOST]), ("999988887777", [CLOSED])])
def test_a_role_of_the_same_name_in_another_account_is_not_the_node_role(project, account, rules):
    config = eksctl(f"iam: {{instanceRoleARN: 'arn:aws:iam::{aws.ACCOUNT}:role/shop-node'}}")
    start_change(project.write("cluster.yaml", config))
    project.write("cluster.yaml", config + "  disablePodIMDS: true")
    use = {"role": "shop-node", "service": "sqs", "last_used": "2026-03-08", "reported": "2026-03-10"}
    assert project.check("--base", "main", *seen(project, account=account, service_uses=[use])).rules == rules


def test_the_module_names_the_role_of_a_profile_that_is_made_elsewhere(project):
    entry = f"""ami_type = "AL2023_x86_64_STANDARD"
      create_iam_instance_profile = false
      iam_instance_profile_arn    = "arn:aws:iam::{aws.ACCOUNT}:instance-profile/nodes"
      iam_role_arn                = "arn:aws:iam::{aws.ACCOUNT}:role/shop-node"
    """
    project.write("main.tf", eks("21.19.0", entry, kind="self")).write("packer.yaml", PACKER)
    assert BREAKS in project.check(*seen(project, policies=[POLICY])).rules
