"""The team's own applications, known by the resources that they name."""

import json

import pytest
from support import cluster, group, template
from support.git import start_change
from support.plans import GROUP, change, plan
from support.workloads import (
    AGENT,
    BREAKS,
    ROLE,
    UNDETERMINED,
    association,
    check,
    closed,
    deployment,
    documents,
    manifest,
    pod_spec,
    release,
    resource,
    service_account,
    with_role,
)

QUEUE = "arn:aws:sqs:us-east-1:111122223333:parcels"
URL = "https://sqs.us-east-1.amazonaws.com/111122223333/parcels"
BUCKET = "arn:aws:s3:::acme-invoices/*"
TABLE = "arn:aws:dynamodb:*:*:table/orders"
TOPIC = "arn:aws:sns:us-east-1:111122223333:alerts"
SECRET = "arn:aws:secretsmanager:us-east-1:111122223333:secret:prod/db"


def grants(arn, label="granted", role="node"):
    document = {"Statement": [{"Effect": "Allow", "Action": f"{arn.split(':')[2]}:*", "Resource": arn}]}
    return resource("aws_iam_role_policy", label, f"  role = aws_iam_role.{role}.name", policy=json.dumps(document))


def packer(account="default", **container):
    return deployment(pod_spec("example.com/packer:1", account, **container), "packer")


def env(**variables):
    return [{"name": name, "value": value} for name, value in variables.items()]


@pytest.mark.parametrize(
    ("arn", "container"),
    [
        (QUEUE, {"env": env(SOURCE=URL)}),
        (QUEUE, {"env": env(SOURCE=QUEUE)}),
        (QUEUE, {"env": env(SQS_QUEUE_NAME="parcels")}),
        (QUEUE, {"args": ["--queue", "parcels"]}),
        (QUEUE, {"args": ["--queues=returns,parcels"]}),
        (QUEUE.replace("parcels", "parc*"), {"args": [f"--from={URL}"]}),
        (BUCKET, {"env": env(OUTPUT="acme-invoices")}),
        (BUCKET, {"command": ["sh", "-c", "aws s3 sync /data s3://acme-invoices/daily"]}),
        (BUCKET, {"command": ["sh", "-c", "upload --bucket acme-invoices now"]}),
        (BUCKET, {"env": env(OUTPUT="https://acme-invoices.s3.eu-west-1.amazonaws.com/a")}),
        ("arn:aws:s3:::acme-*", {"env": env(S3_BUCKET="acme-invoices")}),
        ("arn:aws:s3:::*", {"env": env(BUCKET="acme-invoices")}),
        (QUEUE.replace("parcels", "*"), {"env": env(SOURCE=URL)}),
        (TABLE, {"env": env(ORDERS_TABLE="orders")}),
        (TOPIC, {"env": env(ALERTS=TOPIC)}),
        (f"{SECRET}-??????", {"env": env(DB_SECRET_ID="prod/db")}),
        (f"{SECRET}-AbC123", {"env": env(CREDENTIALS="prod/db")}),
        (f"{SECRET}*", {"env": env(CREDENTIALS=f"{SECRET}-AbC123")}),
    ],
)
def test_a_pod_that_names_a_granted_resource_relies_on_the_node_role(project, arn, container):
    finding = check(project, grants(arn), objects=[packer(**container)]).finding(BREAKS)
    assert (finding["message"], finding["confidence"]) == ("packer will lose its AWS credentials", "likely")
    files = {note["text"].split()[1]: note["location"]["file"] for note in finding["evidence"]}
    assert (files["names"], files["node"]) == ("objects.yaml", "main.tf")


@pytest.mark.parametrize(
    ("arn", "container"),
    [
        (QUEUE, {"env": env(SOURCE=f"{URL}-archive")}),
        (QUEUE, {"env": env(SOURCE=URL.replace("111122223333", "444455556666"))}),
        (QUEUE, {"env": env(SOURCE=URL.replace("us-east-1", "eu-west-1"))}),
        (QUEUE, {"env": env(MODE="parcels", TABLE="parcels", RABBITMQ_QUEUE="parcels")}),
        (QUEUE.replace("parcels", "*"), {"env": env(QUEUE="parcels", SQS_WAIT="20")}),
        ("arn:aws:s3:::*", {"env": env(OUTPUT="acme-invoices", S3_REGION="us-east-1")}),
        ("arn:aws:s3:::*", {"args": ["https://amazon-eks.s3.us-west-2.amazonaws.com/kubectl"]}),
        ("arn:aws:s3:::acme-*", {"env": env(TARGET="acme-prod")}),
        (BUCKET, {"env": env(SERVICE_NAME="acme-invoices", API="http://acme-invoices:8080")}),
        (TOPIC, {"env": env(KAFKA_TOPIC="alerts")}),
        (QUEUE, {"env": env(SOURCE=URL, AWS_ACCESS_KEY_ID="key")}),
    ],
)
def test_what_is_no_evidence(project, arn, container):
    assert check(project, grants(arn), objects=[packer(**container)]).rules == []


@pytest.mark.parametrize(
    ("data", "container", "volumes"),
    [
        ({"OUT": "acme-invoices"}, {"envFrom": [{"configMapRef": {"name": "own"}}]}, []),
        (
            {"a": "acme-invoices"},
            {"env": [{"name": "OUT", "valueFrom": {"configMapKeyRef": {"name": "own", "key": "a"}}}]},
            [],
        ),
        ({"app.yaml": "storage:\n  bucket: acme-invoices\n"}, {}, [{"name": "own", "configMap": {"name": "own"}}]),
    ],
)
def test_a_config_map_counts_only_for_the_pod_that_reads_it(project, data, container, volumes):
    settings, reader = manifest("ConfigMap", "own", data=data), packer(**container)
    reader["spec"]["template"]["spec"]["volumes"] = volumes
    assert check(project, grants(BUCKET), objects=[settings, reader]).rules == [BREAKS]
    assert check(project, grants(BUCKET), objects=[settings, packer()]).rules == []


@pytest.mark.parametrize(
    ("granted", "breaks"),
    [
        ("s3:Get*", True),
        ("s3:ListAllMyBuckets", False),
        ("AmazonS3FullAccess", True),
        ("AmazonAthenaFullAccess", False),
    ],
)
def test_a_grant_on_every_bucket_counts_if_it_allows_reading_or_writing(project, granted, breaks):
    role = "  role = aws_iam_role.node.name"
    if ":" in granted:
        document = {"Statement": [{"Effect": "Allow", "Action": granted, "Resource": "*"}]}
        policy = resource("aws_iam_role_policy", "all", role, policy=json.dumps(document))
    else:
        arn = f"arn:aws:iam::aws:policy/{granted}"
        policy = resource("aws_iam_role_policy_attachment", "all", role, policy_arn=arn)
    assert (BREAKS in check(project, policy, objects=[packer(args=["s3://acme-invoices"])]).rules) is breaks


def test_a_policy_that_the_published_module_makes_is_read_and_carried(project):
    document = json.dumps({"Statement": [{"Effect": "Allow", "Action": "sqs:*", "Resource": QUEUE}]})
    source = 'source = "terraform-aws-modules/iam/aws//modules/iam-policy"\nversion = "5.60.0"'
    call = f'module "parcels" {{\n{source}\npolicy = jsonencode({document})\n}}\n'
    attached = "role = aws_iam_role.node.name\npolicy_arn = module.parcels.arn"
    policy = call + resource("aws_iam_role_policy_attachment", "parcels", attached)
    assert check(project, policy, objects=[packer(args=[URL])]).rules == [BREAKS]
    assert project.fix("--strategy", "identity")["main.tf"].decode().count("module.parcels.arn") == 2


def test_its_own_role_decides(project):
    pod = packer("packer", env=env(SOURCE=URL))
    assert check(project, grants(QUEUE), objects=[pod]).rules == [UNDETERMINED]
    assert check(project, grants(QUEUE), objects=[pod, service_account("packer", ROLE)]).rules == []
    assert check(project, grants(QUEUE), AGENT, association("packer"), objects=[pod]).rules == []


def test_only_the_nodes_whose_role_grants_it(project):
    other = group("other", template="nodes").replace("aws_iam_role.node", "aws_iam_role.other")
    report = check(project, grants(QUEUE), other, resource("aws_iam_role", "other"), objects=[packer(args=[URL])])
    assert report.finding(BREAKS)["address"] == "aws_eks_node_group.general"


REFERENCES = """
variable "stage" {}
resource "aws_sqs_queue" "parcels" { name_prefix = "parcels" }
resource "aws_sqs_queue" "other" { name_prefix = "parcels" }
resource "aws_s3_bucket" "files" { bucket = "acme-files" }
module "topic" { source = "terraform-aws-modules/sns/aws" }
module "bucket" { source = "terraform-aws-modules/s3-bucket/aws" }
data "aws_iam_policy_document" "own" {
  statement {
    actions   = ["sqs:*", "s3:*", "sns:*"]
    resources = [
      aws_sqs_queue.parcels.arn, "${aws_s3_bucket.files.arn}/*", "arn:aws:s3:::acme-${var.stage}",
      module.topic.topic_arn, module.bucket.s3_bucket_arn,
    ]
  }
}
resource "aws_iam_role_policy" "own" {
  role   = aws_iam_role.node.name
  policy = data.aws_iam_policy_document.own.json
}
"""


@pytest.mark.parametrize("form", ["typed", "set", "values"])
@pytest.mark.parametrize(
    ("expression", "is_granted"),
    [
        ("aws_sqs_queue.parcels.url", True),
        ("aws_sqs_queue.parcels.name", True),
        ("aws_sqs_queue.other.url", False),
        ("aws_s3_bucket.files.id", True),
        ('"acme-files"', True),
        ('"s3://${aws_s3_bucket.files.bucket}/in"', True),
        ('"acme-${var.stage}"', True),
        ('"acme-${aws_sqs_queue.other.name}"', False),
        ("module.topic.topic_arn", True),
        ("module.bucket.s3_bucket_id", True),
    ],
)
def test_references(project, form, expression, is_granted):
    container = f'container {{\nname = "a"\nimage = "packer"\nenv {{\nname = "TARGET"\nvalue = {expression}\n}}\n}}'
    pod = {
        "typed": resource("kubernetes_pod_v1", "packer", f'metadata {{ name = "packer" }}\nspec {{\n{container}\n}}'),
        "set": release("packer", body=f'set = [{{ name = "env.TARGET", value = {expression} }}]'),
        "values": release("packer", body=f"values = [yamlencode({{ target = {expression} }})]"),
    }[form]
    assert check(project, REFERENCES, pod).rules == [BREAKS] * is_granted


@pytest.mark.parametrize(
    ("values", "rules"),
    [
        ({"env": env(SOURCE=URL)}, [BREAKS]),
        ({"queue": {"name": "parcels"}}, [BREAKS]),
        ({"queue": {"name": "parcels", "enabled": False}}, []),
        ({"podAnnotations": {"source": URL}}, []),
        (with_role({"worker": {"source": URL}}, "worker.serviceAccount"), []),
        ({"env": env(SOURCE=URL, AWS_ACCESS_KEY_ID="key")}, []),
        ({"source": URL, "aws": {"accessKeyId": "key"}}, []),
        ({"source": URL, "hostNetwork": True}, []),
        ({"source": URL, "worker": {"nodeSelector": {"a": "b"}}}, [UNDETERMINED]),
    ],
)
def test_the_values_of_a_chart_that_is_not_known(project, values, rules):
    assert check(project, grants(QUEUE), release("packer", values)).rules == rules


def test_a_release_takes_the_association_that_has_its_name(project):
    own = release("packer", {"source": URL}, label="packer")
    assert check(project, grants(QUEUE), AGENT, association("packer"), own).rules == []


@pytest.mark.parametrize("hops", [1, 2])
def test_identity_gives_it_the_policies_that_grant_its_resources(project, hops):
    policies = grants(QUEUE, "parcels"), grants(BUCKET, "invoices"), grants(TABLE, "orders")
    pod = packer("packer", env=env(SOURCE=URL, OUT="acme-invoices"))
    check(project, *policies, objects=[pod, service_account("packer")], nodes=closed(hops=hops))
    text = project.fix("--strategy", "identity")["main.tf"].decode()
    assert [text.count(name) for name in (":parcels", "acme-invoices", "table/orders")] == [2, 2, 1]
    assert 'resource "aws_iam_role" "packer"' in text
    assert (project.check().rules, project.check().node["hop_limit"]) == ([], hops)


def test_the_costs_of_a_shared_account_describe_its_one_role(project):
    other = deployment(pod_spec("example.com/printer:1", "default", args=["s3://acme-invoices"]), "printer")
    check(project, grants(QUEUE, "parcels"), grants(BUCKET, "invoices"), objects=[packer(args=[URL]), other])
    told = " ".join(project.run("fix", "--strategy", "identity").stderr.split())
    assert ("parcels and invoices" in told, "does not get" in told) == (True, False)


def test_open_nodes_are_fixed_only_on_request(project):
    nodes = cluster() + template(hops=2) + group(template="nodes")
    assert check(project, grants(QUEUE), objects=[packer(args=[URL])], nodes=nodes)["findings"] == []
    assert project.run("fix").stderr.strip() == "nothing to fix"


HEREDOC = """
data "aws_caller_identity" "me" {}
resource "aws_sqs_queue" "parcels" { name_prefix = "parcels" }
resource "aws_iam_role_policy" "own" {
  role   = aws_iam_role.node.name
  policy = <<EOT
{"Statement": [{"Effect": "Allow", "Action": ["sqs:*", "s3:GetObject"], "Resource": [
  "${aws_sqs_queue.parcels.arn}", "arn:aws:s3:::acme-${data.aws_caller_identity.me.account_id}/*"
]}]}
EOT
}
"""


@pytest.mark.parametrize("value", ["aws_sqs_queue.parcels.id", '"s3://acme-111122223333"'])
def test_a_config_map_in_terraform_serves_a_pod_in_yaml(project, value):
    metadata = 'metadata {\nname = "own"\nnamespace = "kube-system"\n}'
    settings = resource("kubernetes_config_map", "own", f"{metadata}\ndata = {{ SOURCE = {value} }}")
    pod = packer(envFrom=[{"configMapRef": {"name": "own"}}])
    assert check(project, HEREDOC, settings, objects=[pod]).rules == [BREAKS]


def test_a_reference_in_a_template(project):
    project.write("packer.tftpl", documents(packer(env=env(SOURCE="${url}"))))
    body = 'yaml_body = templatefile("packer.tftpl", { url = aws_sqs_queue.parcels.url })'
    assert check(project, HEREDOC, resource("kubectl_manifest", "packer", body)).rules == [BREAKS]


def test_a_generated_config_map(project):
    project.write("app/packer.yaml", documents(packer(envFrom=[{"configMapRef": {"name": "own"}}])))
    generator = f"configMapGenerator: [{{name: own, literals: ['SOURCE={URL}']}}]"
    project.write("app/kustomization.yaml", "namespace: shop", "resources: [packer.yaml]", generator)
    assert check(project, grants(QUEUE)).rules == [BREAKS]


@pytest.mark.parametrize(("bucket", "is_named"), [("acme-invoices", True), ("acme-reports", False)])
def test_a_bucket_from_a_module_that_is_not_read(project, bucket, is_named):
    call = f'module "files" {{\n  source = "terraform-aws-modules/s3-bucket/aws"\n  bucket = "{bucket}"\n}}'
    statement = '{ Effect = "Allow", Action = "s3:*", Resource = "${module.files.s3_bucket_arn}/*" }'
    body = f"  role = aws_iam_role.node.name\n  policy = jsonencode({{ Statement = [{statement}] }})"
    pod = packer(env=env(BUCKET="acme-invoices"))
    report = check(project, call, resource("aws_iam_role_policy", "files", body), objects=[pod])
    assert (BREAKS in report.rules) == is_named


def test_a_doubtful_application_is_not_denied_by_another_note(project):
    objects = documents(packer("elsewhere", env=env(SOURCE=URL)))
    start_change(project.write("main.tf", closed(hops=2), grants(QUEUE)).write("objects.yaml", objects))
    report = project.write("main.tf", closed(), grants(QUEUE)).check("--base", "HEAD")
    assert "grants the queue" in report.says(UNDETERMINED)
    assert "found no policy" not in report.says("imds-access-closed")


def test_a_plan_without_source_finds_a_policy_by_its_arn(project):
    arn = "arn:aws:iam::111122223333:policy/parcels"
    document = json.dumps({"Statement": [{"Effect": "Allow", "Action": "sqs:*", "Resource": QUEUE}]})
    kept = {
        "aws_iam_policy": {"arn": arn, "policy": document},
        "aws_iam_role_policy_attachment": {"role": "node", "policy_arn": arn},
    }
    changes = [change("aws_eks_node_group", None, GROUP), *(change(name, it, it) for name, it in kept.items())]
    project.write("plan.json", plan(*changes)).write("objects.yaml", documents(packer(env=env(SOURCE=URL))))
    assert BREAKS in project.check("plan.json", "objects.yaml").rules
