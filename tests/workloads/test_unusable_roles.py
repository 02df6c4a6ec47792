from pathlib import Path

import pytest
import yaml
from support import addon
from support.workloads import (
    AGENT,
    ANNOTATION,
    BALANCER,
    BREAKS,
    association,
    check,
    closed,
    deployment,
    manifest,
    model,
    pod_spec,
    release,
    resource,
)

RULE = "workload-identity-unusable"
CASES = yaml.safe_load(Path(__file__).with_name("catalogue_cases.yaml").read_text())
OWN = "system:serviceaccount:kube-system:ebs-csi-controller-sa"
WITH_IRSA = addon(body="service_account_role_arn = aws_iam_role.own.arn")
ASSOCIATED = resource(
    "aws_eks_pod_identity_association",
    "own",
    "role_arn = aws_iam_role.own.arn\n%s",
    cluster_name="shop",
    namespace="kube-system",
    service_account="ebs-csi-controller-sa",
)
PROVIDER = 'resource "aws_iam_openid_connect_provider" "own" {}\nvariable "open" {}\n'
ARN = "aws_iam_openid_connect_provider.own.arn"
ISSUER = f'${{replace({ARN}, "/^(.*provider/)/", "")}}'


def role(*statements):
    policy = f"assume_role_policy = jsonencode({{ Statement = [{', '.join(statements)}] }})"
    return resource("aws_iam_role", "own", policy, name="own") + PROVIDER


def service(name="pods.eks.amazonaws.com", actions='["sts:AssumeRole", "sts:TagSession"]'):
    return f'{{ Effect = "Allow", Action = {actions}, Principal = {{ Service = "{name}" }} }}'


def web_identity(test, key, value):
    head = f'Effect = "Allow", Action = "sts:AssumeRoleWithWebIdentity", Principal = {{ Federated = {ARN} }}'
    return f'{{ {head}, Condition = {{ {test} = {{ "{key}" = "{value}" }} }} }}'


def as_json(test, key, value):
    return role(web_identity(test, key, value))


def as_heredoc(test, key, value):
    head = f'"Action": "sts:AssumeRoleWithWebIdentity", "Principal": {{"Federated": "${{{ARN}}}"}}'
    text = f'{{"Statement": [{{{head}, "Condition": {{"{test}": {{"{key}": "{value}"}}}}}}]}}'
    return resource("aws_iam_role", "own", f"assume_role_policy = <<EOT\n{text}\nEOT") + PROVIDER


def as_data_source(test, key, value):
    condition = f'condition {{\ntest = "{test}"\nvariable = "{key}"\nvalues = ["{value}"]\n}}'
    statement = f'statement {{\nactions = ["sts:AssumeRoleWithWebIdentity"]\n{condition}\n}}'
    document = f'data "aws_iam_policy_document" "trust" {{\n{statement}\n}}\n{PROVIDER}'
    return document + resource("aws_iam_role", "own", "assume_role_policy = data.aws_iam_policy_document.trust.json")


@pytest.mark.parametrize("form", [as_json, as_heredoc, as_data_source])
@pytest.mark.parametrize(
    ("test", "key", "value", "words"),
    [
        ("StringEquals", f"{ISSUER}:sub", OWN[:-3], f"but the pod is {OWN}"),
        ("StringLike", f"{ISSUER}:sub", "system:serviceaccount:storage:*", "but the pod is"),
        ("StringEquals", f"{ISSUER}:sub", "system:serviceaccount:kube-system:*", "write StringLike"),
        ("StringEquals", f"{ISSUER}:aud", OWN, "under `aud`"),
        ("StringEquals", "arn:aws:iam::111122223333:oidc-provider/example.com:sub", OWN, "provider's ARN"),
        ("StringEquals", f"${{{ARN}}}:sub", OWN, "provider's ARN"),
        ("StringEquals", f"{ISSUER}:sub", OWN, ""),
        ("StringEquals", f"{ISSUER}:aud", "sts.amazonaws.com", ""),
        ("StringLike", f"{ISSUER}:sub", "system:serviceaccount:*:ebs-csi-*", ""),
        ("StringNotEquals", f"{ISSUER}:sub", "system:serviceaccount:default:default", ""),
        ("StringEquals", f"{ISSUER}:sub", "system:serviceaccount:kube-system:${var.open}", ""),
    ],
)
def test_an_irsa_condition(project, form, test, key, value, words):
    report = check(project, WITH_IRSA, form(test, key, value))
    assert set(report.rules) == ({RULE, BREAKS} if words else set())
    if words:
        assert report.finding(RULE)["severity"] == "error"
        assert words in report.says(RULE)


@pytest.mark.parametrize("other", [web_identity("StringEquals", f"{ISSUER}:sub", OWN), "var.open"])
def test_another_statement_may_admit_the_pod(project, other):
    wrong = web_identity("StringEquals", f"{ISSUER}:sub", "system:serviceaccount:a:b")
    assert check(project, WITH_IRSA, role(wrong, other)).rules == []


@pytest.mark.parametrize(
    ("terraform", "words"),
    [
        (WITH_IRSA + role(service()), "trusts only Pod Identity"),
        (addon() + ASSOCIATED % "" + role(service("ec2.amazonaws.com")), "does not trust pods.eks.amazonaws.com"),
        (addon() + ASSOCIATED % "" + role(service(actions='"sts:AssumeRole"')), "does not allow sts:TagSession"),
        (addon(body='pod_identity_association {\nservice_account = "ebs"\n}'), "the add-on has ebs-csi-controller-sa"),
    ],
)
def test_a_role_that_is_bound_the_wrong_way_is_not_credited(project, terraform, words):
    report = check(project, AGENT, terraform)
    assert (report.finding(RULE)["severity"], BREAKS in report.rules) == ("error", True)
    assert words in report.says(RULE)


@pytest.mark.parametrize(
    "terraform",
    [
        WITH_IRSA + ASSOCIATED % "" + role(service()),
        addon() + ASSOCIATED % "disable_session_tags = true" + role(service(actions='"sts:AssumeRole"')),
    ],
)
def test_it_is_a_warning_where_the_workload_may_still_have_credentials(project, terraform):
    report = check(project, AGENT, terraform)
    assert (report.rules, report.finding(RULE)["severity"]) == ([RULE], "warning")


def test_a_role_that_is_found_by_its_name_is_likely(project):
    bound = addon(body='service_account_role_arn = "arn:aws:iam::111122223333:role/own"')
    assert check(project, bound, role(service())).finding(RULE)["confidence"] == "likely"


@pytest.mark.parametrize(
    ("chart", "values", "is_found"),
    [("external-dns", "", True), ("external-dns", "var.open", False), ("loki", "", False)],
)
def test_a_charts_service_account_is_judged_only_by_a_name_that_is_sure(project, chart, values, is_found):
    annotation = ANNOTATION.replace(".", "\\\\.")
    setting = f'{{ name = "serviceAccount.annotations.{annotation}", value = aws_iam_role.own.arn }}'
    body = f"values = [{values}]\nset = [{setting}]"
    trust = as_json("StringEquals", f"{ISSUER}:sub", "system:serviceaccount:kube-system:dns")
    assert (RULE in check(project, release(chart, body=body), trust).rules) == is_found


@pytest.mark.parametrize(
    ("chart", "version", "tag", "is_too_old"),
    [
        (BALANCER, "1.6.2", None, True),
        (BALANCER, "1.7.0", None, False),
        (BALANCER, None, None, False),
        (BALANCER, "^1.4", None, False),
        (BALANCER, "1.6.2", "v2.7.0", False),
        (BALANCER, "1.11.0", "v2.6.2", True),
        (BALANCER, "1.6.2", "1a2b3c4", False),
        ("aws-for-fluent-bit", "0.1.35", None, True),
        ("aws-for-fluent-bit", "0.1.35", "stable", False),
        ("cluster-autoscaler", "9.37.0", "v1.27.5", True),
        ("cluster-autoscaler", "9.29.0", "v1.27.6", False),
        ("aws-cloudwatch-metrics", "0.0.9", None, True),
        ("aws-cloudwatch-metrics", "0.0.10", None, False),
        ("aws-cloudwatch-metrics", "0.0.11", "1.247350.0b251780", True),
        ("aws-cloudwatch-metrics", "0.0.9", "1.300032.2b361", False),
        ("kube2iam", None, "0.14.3", True),
        ("kube2iam", None, "0.15.0", False),
    ],
)
def test_pod_identity_needs_a_recent_release(project, chart, version, tag, is_too_old):
    account = {"serviceAccount": {"name": "own"}}
    values = {**account, "rbac": account, "image": {"tag": tag}}
    report = check(project, AGENT, association("own"), release(chart, values, version=version), nodes=closed(hops=2))
    assert (RULE in report.rules) is is_too_old


def is_refused(project, name, chart, version=None, **tags):
    """Whether the entry's first case that lacks credentials is too old for an association."""
    case = next(case for case in CASES[name]["cases"] if case["lacks"] == ["credentials"])
    settings = ", ".join(f'{{ name = "{path}", value = "{tag}" }}' for path, tag in tags.items())
    installed = release(chart, case.get("values"), f"set = [{settings}]", version=version)
    check(project, installed, objects=case.get("objects"))
    (account,) = (each["service_account"] for each in model(project)["workloads"] if each["id"] == name)
    report = check(project, installed, AGENT, association(account), objects=case.get("objects"))
    assert set(report.rules) in (set(), {RULE, BREAKS})
    return RULE in report.rules


@pytest.mark.parametrize(
    ("name", "chart", "path", "old", "first"),
    [
        ("loki", "loki", "loki.image.tag", "2.9.17", "3.0.0"),
        ("loki-stack", "loki-stack", "loki.image.tag", "2.9.3", "3.0.0"),
        ("tempo", "tempo-distributed", "tempo.image.tag", "2.5.0", "2.6.0"),
        ("thanos-store", "thanos", "image.tag", "0.35.1-debian-12-r1", "0.36.0-debian-12-r0"),
        ("thanos-compactor", "thanos", "image.tag", "v0.35.1", "v0.36.0"),
        ("thanos-receiver", "thanos", "image.tag", "v0.35.1", "v0.36.0"),
        ("thanos-sidecar", "kube-prometheus-stack", "prometheusOperator.thanosImage.tag", "v0.35.1", "v0.36.0"),
        ("flux-image-reflector", "flux2", "imageReflectionController.tag", "v0.31.0", "v0.31.1"),
    ],
)
def test_the_image_tag_is_read_where_the_chart_takes_it(project, name, chart, path, old, first):
    assert [is_refused(project, name, chart, **{path: tag}) for tag in (old, first)] == [True, False]


@pytest.mark.parametrize(
    ("name", "chart", "version", "is_too_old"),
    [
        ("flux-image-reflector", "flux2", "2.11.1", True),
        ("flux-image-reflector", "flux2", "2.12.0", False),
        ("loki-stack", "loki-stack", "2.10.3", True),
        ("opentelemetry-collector", "opentelemetry-collector", "0.73.1", True),
        ("opentelemetry-collector", "opentelemetry-collector", "0.74.0", False),
    ],
)
def test_a_chart_is_as_old_as_its_default_image(project, name, chart, version, is_too_old):
    assert is_refused(project, name, chart, version) is is_too_old


def test_no_release_of_kiam_can_use_pod_identity(project):
    assert is_refused(project, "kiam-server", "kiam")


@pytest.mark.parametrize(("tag", "is_too_old"), [("v1.9.2", True), ("v1.10.0", False), ("latest", False)])
def test_velero_is_as_old_as_its_aws_plugin(project, tag, is_too_old):
    plugin = f"velero/velero-plugin-for-aws:{tag}"
    images = {"image.tag": "v1.2.0", "initContainers[0].image": "other:v1.0.0", "initContainers[1].image": plugin}
    assert is_refused(project, "velero", "velero", **images) is is_too_old

    spec = pod_spec("velero/velero:v1.2.0", "own") | {"initContainers": [{"name": "aws", "image": plugin}]}
    location = manifest("BackupStorageLocation", "default", spec={"provider": "aws"})
    report = check(project, AGENT, association("own"), objects=[deployment(spec), location])
    assert (RULE in report.rules) is is_too_old


@pytest.mark.parametrize(("tag", "is_too_old"), [("3.2.9", True), ("3.2.10", False)])
def test_fluent_bit_is_judged_by_the_image_of_its_pods(project, tag, is_too_old):
    spec = pod_spec(f"cr.fluentbit.io/fluent/fluent-bit:{tag}", "own", volumeMounts=[{"name": "config"}])
    spec["volumes"] = [{"name": "config", "configMap": {"name": "logs"}}]
    config = manifest("ConfigMap", "logs", data={"fluent-bit.conf": "[OUTPUT]\n  Name s3\n"})
    report = check(project, AGENT, association("own"), objects=[deployment(spec, kind="DaemonSet"), config])
    assert (RULE in report.rules) is is_too_old


def test_the_fluent_bit_chart_may_run_the_image_of_aws(project):
    image = {"image.repository": "amazon/aws-for-fluent-bit", "image.tag": "2.32.5"}
    assert not is_refused(project, "fluent-bit", "fluent-bit", **image)


@pytest.mark.parametrize(("namespace", "rules"), [("kube-system", [RULE]), ("batch", [])])
def test_pod_identity_does_not_work_on_fargate(project, namespace, rules):
    selector = f'selector {{\nnamespace = "{namespace}"\n}}'
    profile = resource("aws_eks_fargate_profile", "main", selector, cluster_name="shop")
    assert check(project, AGENT, addon(), association("ebs-csi-controller-sa"), profile).rules == rules


def test_identity_writes_no_second_role_beside_an_unusable_one(project):
    check(project, WITH_IRSA, role(service()))
    assert "has a role already" in project.run("fix", "--strategy", "identity").stderr


@pytest.mark.parametrize(("more", "warns"), [("ecr:*", True), ("eks-auth:*", False)])
def test_a_node_role_that_cannot_fetch_the_credentials_of_pods(project, more, warns):
    policy = (
        f'policy = jsonencode({{ Statement = [{{ Effect = "Allow", Action = ["eks:DescribeCluster", "{more}"] }}] }})'
    )
    own = resource("aws_iam_role_policy", "own", f"role = aws_iam_role.node.name\n{policy}")
    assert (RULE in check(project, own, AGENT, addon(), association("ebs-csi-controller-sa")).rules) is warns


@pytest.mark.parametrize(("trusted", "rules"), [("eks.amazonaws.com", [RULE]), ("pods.eks.amazonaws.com", [])])
def test_the_role_of_the_teams_own_application_is_judged_too(project, trusted, rules):
    bound = (ASSOCIATED % "").replace("ebs-csi-controller-sa", "packer")
    packer = deployment(pod_spec("example.com/packer:1", "packer"), "packer")
    assert check(project, AGENT, bound, role(service(trusted)), objects=[packer], nodes=closed(hops=2)).rules == rules
