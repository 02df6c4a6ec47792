"""Roles, followed to the pod, and what the node role gives away."""

import json

import pytest
from support import addon, cluster, group, template
from support.workloads import (
    AGENT,
    ANNOTATION,
    BREAKS,
    EBS_POLICY,
    ROLE,
    UNDETERMINED,
    association,
    check,
    closed,
    documents,
    release,
    resource,
    service_account,
    with_role,
)

ACCOUNT = "ebs-csi-controller-sa"
AGENT_MISSING = "pod-identity-agent-missing"
OWN_ROLE = 'resource "aws_iam_role" "own" {}\n'
ELSEWHERE = {"serviceAccount": {"create": False, "name": "dns"}}


def attachment(policy=EBS_POLICY, role="aws_iam_role.node.name", label="extra"):
    return resource("aws_iam_role_policy_attachment", label, f"role = {role}", policy_arn=policy)


def inline_association(account):
    return f'pod_identity_association {{\n  role_arn = "a"\n  service_account = "{account}"\n}}'


@pytest.mark.parametrize(
    ("terraform", "rules"),
    [
        (addon(body="service_account_role_arn = aws_iam_role.own.arn") + OWN_ROLE, []),
        (addon(body="service_account_role_arn = var.role") + 'variable "role" {}', []),
        (addon(body="configuration_values = var.text") + 'variable "text" {}', [UNDETERMINED]),
        (addon(body="service_account_role_arn = null"), [BREAKS]),
        (addon(body=inline_association(ACCOUNT)) + AGENT, []),
        (addon(body=inline_association("ebs-csi-node-sa")) + AGENT, [BREAKS]),
        (addon() + association(ACCOUNT) + AGENT, []),
        (addon() + association(ACCOUNT) + release("eks-pod-identity-agent"), []),
        (addon() + association(ACCOUNT), [AGENT_MISSING]),
        (addon() + association(ACCOUNT, "storage") + AGENT, [BREAKS, "workload-role-unbound"]),
        (addon() + association(ACCOUNT, cluster_name="other") + AGENT, [BREAKS]),
        (addon() + association("${var.name}") + AGENT + 'variable "name" {}', [UNDETERMINED]),
        (addon() + association("dns-${var.name}") + AGENT + 'variable "name" {}', [BREAKS]),
    ],
)
def test_the_role_of_an_add_on(project, terraform, rules):
    assert check(project, terraform).rules == rules


def test_names_from_one_unknown_variable_are_the_same_name(project):
    named = release("external-dns", body='set = [{ name = "serviceAccount.name", value = var.name }]')
    assert check(project, 'variable "name" {}', named, association("${var.name}"), AGENT).rules == []


@pytest.mark.parametrize(
    ("values", "account"),
    [
        ({}, "main-external-dns"),
        ({"nameOverride": "main"}, "main"),
        ({"fullnameOverride": "dns"}, "dns"),
        ({"fullnameOverride": "dns", "serviceAccount": {"name": "own"}}, "own"),
        ({"serviceAccount": {"create": False}}, "default"),
    ],
)
def test_a_chart_names_its_service_account_as_helm_does(project, values, account):
    assert check(project, release("external-dns", values), association(account), AGENT).rules == []


def test_a_release_without_a_namespace_is_in_default(project):
    found = release("external-dns", namespace=None), association("main-external-dns"), AGENT
    assert "but ExternalDNS uses default/main-external-dns" in check(project, *found).says(BREAKS)


def test_an_association_for_another_account_is_named(project):
    said = check(project, addon(), association("ebs-csi-controller"), association("payments", label="b")).says(BREAKS)
    assert f"kube-system/ebs-csi-controller, but the EBS CSI controller uses kube-system/{ACCOUNT}" in said
    assert "payments" not in said


@pytest.mark.parametrize(
    "body",
    [
        f"values = [jsonencode({json.dumps(with_role())})]",
        f'set = [{{ name = "rbac.serviceAccount.annotations.{ANNOTATION}", value = "a" }}]',
    ],
)
def test_an_annotation_that_the_chart_does_not_read_is_named(project, body):
    said = check(project, release("cluster-autoscaler", body=body)).says(BREAKS)
    assert r"takes its role from rbac.serviceAccount.annotations.eks\.amazonaws\.com/role-arn" in said


def test_an_association_that_may_exist_leaves_it_open(project):
    maybe = association(ACCOUNT).replace("{", "{\n  count = var.copies", 1) + 'variable "copies" {}'
    assert "aws_eks_pod_identity_association.own may give it a role" in check(project, addon(), maybe).says(
        UNDETERMINED
    )


def test_a_role_that_is_never_passed_is_named(project):
    trust = 'jsonencode({ Statement = [{ Action = "sts:AssumeRoleWithWebIdentity" }] })'
    role = OWN_ROLE.replace("{}", f"{{ assume_role_policy = {trust} }}")
    said = check(project, addon(), role, attachment(role="aws_iam_role.own.name")).says(BREAKS)
    assert "aws_iam_role.own looks meant for aws_eks_addon.ebs_csi, but is never passed to it" in said


@pytest.mark.parametrize(
    ("objects", "rules"),
    [([], [UNDETERMINED]), ([service_account("dns")], [BREAKS]), ([service_account("dns", ROLE)], [])],
)
def test_a_service_account_that_the_chart_does_not_create(project, objects, rules):
    assert check(project, release("external-dns", ELSEWHERE), objects=objects).rules == rules


def test_an_annotation_on_an_account_that_is_not_created_gives_nothing(project):
    report = check(project, release("external-dns", with_role(ELSEWHERE)), objects=[service_account("dns")])
    assert "sets serviceAccount.create to false" in report.says(BREAKS)


def test_an_annotation_may_be_a_resource_of_its_own(project):
    metadata = f'metadata {{\n  name = "{ACCOUNT}"\n  namespace = "kube-system"\n}}'
    annotations = resource(
        "kubernetes_annotations", "a", metadata, kind="ServiceAccount", annotations={ANNOTATION: ROLE}
    )
    assert check(project, addon(), annotations).rules == []


def test_a_missing_agent_is_reported_on_the_workload(project):
    report = check(project, addon(), association(ACCOUNT), association("ebs-csi-node-sa", label="node"))
    assert report.finding(AGENT_MISSING)["address"] == "aws_eks_addon.ebs_csi"
    assert "eks-pod-identity-agent" in report.says(AGENT_MISSING)


def test_auto_mode_has_the_agent_built_in(project):
    nodes = cluster(body="compute_config {\n  enabled = true\n}")
    assert check(project, addon(), association(ACCOUNT), nodes=nodes).rules == []


def test_a_role_is_followed_from_another_root_and_not_from_another_environment(project):
    for environment in ("dev", "prod"):
        project.write(
            f"{environment}/eks/main.tf", cluster(name=environment), template(hops=1), group(template="nodes")
        )
        project.write(f"{environment}/apps/main.tf", release("external-dns"))
    project.write("dev/iam/main.tf", association("main-external-dns", cluster_name="dev"), AGENT)
    report = project.check()
    assert (report.rules, report.finding(BREAKS)["root"]) == ([BREAKS], "prod/eks")


def test_a_workload_of_an_unknown_cluster_is_never_an_error(project):
    for name in ("east", "west"):
        project.write(f"{name}/main.tf", cluster(name=name), template(hops=1), group(template="nodes"))
    project.write("apps/main.tf", release("external-dns"))
    assert project.check().rules == [UNDETERMINED, UNDETERMINED]


@pytest.mark.parametrize(
    "terraform",
    [
        attachment(),
        attachment(role='"shop-node"'),
        attachment(EBS_POLICY.replace(":aws:", ":${data.aws_partition.this.partition}:", 1))
        + 'data "aws_partition" "this" {}',
        resource("aws_iam_policy_attachment", "a", "roles = [aws_iam_role.node.name]", policy_arn=EBS_POLICY),
        resource("aws_iam_role_policy_attachments_exclusive", "a", role_name="shop-node", policy_arns=[EBS_POLICY]),
        resource(
            "aws_iam_role_policy_attachment", "a", "role = aws_iam_role.node.id\npolicy_arn = data.aws_iam_policy.a.arn"
        )
        + 'data "aws_iam_policy" "a" {\n  name = "AmazonEBSCSIDriverPolicy"\n}',
    ],
)
def test_the_ebs_policy_on_the_node_role_stands_for_its_controller(project, terraform):
    report = check(project, terraform)
    assert report.finding(BREAKS)["confidence"] == "likely"
    assert "AmazonEBSCSIDriverPolicy" in report.says(BREAKS)


def test_managed_policy_arns_count_too(project):
    nodes = closed().replace('name = "shop-node"', f'managed_policy_arns = ["{EBS_POLICY}"]')
    assert check(project, nodes=nodes).rules == [BREAKS]


def test_a_policy_is_followed_through_an_instance_profile(project):
    profile = resource("aws_iam_instance_profile", "nodes", "role = aws_iam_role.node.name", name="workers")
    node_class = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}}
    node_class["spec"] = {"instanceProfile": "workers", "amiSelectorTerms": [{"alias": "al2023@latest"}]}
    report = check(project, profile, attachment(), objects=[node_class], nodes=cluster())
    assert report.rules == [BREAKS, "node-role-not-admitted"]


@pytest.mark.parametrize(
    "terraform",
    [
        addon(body='service_account_role_arn = "a"'),
        association(ACCOUNT),
        OWN_ROLE + attachment(role="aws_iam_role.own.name", label="own"),
        resource("aws_iam_role", "own", assume_role_policy=f'{{"sub": "system:serviceaccount:kube-system:{ACCOUNT}"}}'),
    ],
)
def test_a_leftover_policy_stands_for_nothing(project, terraform):
    assert check(project, attachment(), terraform).rules == []


def test_other_policies_are_only_hints(project):
    inline = resource("aws_iam_role_policy", "dns", "role = aws_iam_role.node.id", name="route53")
    baseline = attachment("arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore", label="ssm")
    extra = attachment("arn:aws:iam::aws:policy/AmazonS3FullAccess")
    said = check(project, extra, inline, baseline, nodes=cluster() + group()).says("imds-blocked-by-default")
    assert ("AmazonS3FullAccess" in said, "route53" in said, "SSM" in said) == (True, True, False)


EBS = {"name": "aws-ebs-csi-driver"}
EBS_ACCOUNT = {"metadata": {"name": ACCOUNT, "namespace": "kube-system"}}
EKSCTL_ASSOCIATION = {"namespace": "kube-system", "serviceAccountName": ACCOUNT}
EKSCTL_AGENT = {"name": "eks-pod-identity-agent"}


@pytest.mark.parametrize(
    ("config", "group_iam", "rules"),
    [
        ({"addons": [EBS]}, {}, [BREAKS]),
        ({"addons": [EBS | {"wellKnownPolicies": {"ebsCSIController": True}}]}, {}, []),
        ({"addons": [EBS], "iam": {"withOIDC": True}}, {}, []),
        ({"addons": [EBS], "iam": {"serviceAccounts": [EBS_ACCOUNT]}}, {}, []),
        ({"addons": [EBS], "iam": {"serviceAccounts": [EBS_ACCOUNT | {"roleOnly": True}]}}, {}, [BREAKS]),
        ({"addons": [EBS, EKSCTL_AGENT], "iam": {"podIdentityAssociations": [EKSCTL_ASSOCIATION]}}, {}, []),
        ({"addons": [EBS | {"podIdentityAssociations": [EKSCTL_ASSOCIATION]}]}, {}, [AGENT_MISSING]),
        ({"addons": [EBS | {"useDefaultPodIdentityAssociations": True}]}, {}, [AGENT_MISSING]),
        ({"addons": [EBS], "fargateProfiles": [{"name": "a", "selectors": [{"namespace": "kube-*"}]}]}, {}, []),
        ({}, {"withAddonPolicies": {"ebs": True}}, [BREAKS]),
        ({}, {"attachPolicyARNs": [EBS_POLICY, "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"]}, [BREAKS]),
        ({}, {"withAddonPolicies": {"autoScaler": True}}, []),
    ],
)
def test_eksctl(project, config, group_iam, rules):
    head = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "shop"}}
    groups = {"managedNodeGroups": [{"name": "apps", "disablePodIMDS": True, "iam": group_iam}]}
    assert project.write("cluster.yaml", documents(head | groups | config)).check().rules == rules
