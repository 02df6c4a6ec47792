"""`hopcheck observe`, with real boto3: against moto on loopback, and against stubs for what moto lacks."""

import base64
import json
import re
import subprocess
import sys
from datetime import UTC, datetime

import boto3
import pytest
from botocore.stub import ANY, Stubber
from support import AL2, REPOSITORY, addon, cluster, group
from support import account as aws

SECRET = "Wv4MADEUPt0ken81"
ROLE = f"arn:aws:iam::{aws.ACCOUNT}:role/eks/shop-node"
POLICY = f"arn:aws:iam::{aws.ACCOUNT}:policy/buckets"
QUEUES = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:*", "Resource": "*"}]}
REPORTED = datetime(2026, 3, 10, tzinfo=UTC)
JOB = "0" * 36


def fill(session):
    """Two clusters. `shop` has a managed group with a template, a running node and a terminated one."""
    eks, ec2, iam = map(session.client, ("eks", "ec2", "iam"))
    role = iam.create_role(RoleName="shop-node", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    iam.put_role_policy(RoleName="shop-node", PolicyName="queues", PolicyDocument=json.dumps(QUEUES))
    managed = iam.create_policy(PolicyName="more-queues", PolicyDocument=json.dumps(QUEUES))["Policy"]["Arn"]
    iam.attach_role_policy(RoleName="shop-node", PolicyArn=managed)
    iam.create_instance_profile(InstanceProfileName="nodes")
    iam.add_role_to_instance_profile(InstanceProfileName="nodes", RoleName="shop-node")
    image = ec2.register_image(Name=aws.AL2_IMAGE)["ImageId"]
    data = {"UserData": base64.b64encode(SECRET.encode()).decode(), "MetadataOptions": aws.options(2, "optional")}
    template = ec2.create_launch_template(LaunchTemplateName="nodes", LaunchTemplateData=data)["LaunchTemplate"]
    for name in ("shop", "billing"):
        eks.create_cluster(name=name, version="1.31", roleArn=role, resourcesVpcConfig={}, tags={"note": SECRET})
    uses = {"id": template["LaunchTemplateId"], "version": "1"}
    eks.create_nodegroup(
        clusterName="shop", nodegroupName="general", subnets=["s"], nodeRole=role, amiType=AL2, launchTemplate=uses
    )

    def start(tags):
        listed = [{"Key": key, "Value": value} for key, value in (tags | {"note": SECRET}).items()]
        return ec2.run_instances(
            ImageId=image,
            MinCount=1,
            MaxCount=1,
            UserData=SECRET,
            MetadataOptions=aws.options(2, "optional"),
            IamInstanceProfile={"Name": "nodes"},
            TagSpecifications=[{"ResourceType": "instance", "Tags": listed}],
        )["Instances"][0]["InstanceId"]

    in_group = {"eks:cluster-name": "shop", "eks:nodegroup-name": "general"}
    node = start(in_group)
    ec2.terminate_instances(InstanceIds=[start(in_group)])
    start({"kubernetes.io/cluster/billing": "owned"})
    start({"Name": "database"})
    count = {"MetricName": "MetadataNoToken", "Dimensions": [{"Name": "InstanceId", "Value": node}], "Value": 731}
    count["Timestamp"] = datetime.fromtimestamp(datetime.now(UTC).timestamp() - 3600, UTC)
    session.client("cloudwatch").put_metric_data(Namespace="AWS/EC2", MetricData=[count])
    return node


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_snapshot_of_a_mock_account_settles_a_check(project, monkeypatch):
    with aws.mock_account(monkeypatch) as session:
        node = fill(session)
        everything = project.run("observe")
        done = project.run("observe", "--cluster", "shop", "--output", "shop.json")
        missing = project.run("observe", "--cluster", "shoop")
    assert [each["cluster"] for each in json.loads(everything.stdout)["instances"]] == ["shop", "billing"]
    assert (missing.exit_code, missing.stdout, "no cluster shoop in us-east-1" in missing.stderr) == (2, "", True)
    assert (done.exit_code, done.stdout) == (0, "")
    assert "Observed 1 cluster, 1 managed group and 1 node in account 123456789012, us-east-1." in done.stderr
    text = project.read("shop.json")
    assert SECRET not in text
    assert base64.b64encode(SECRET.encode()).decode() not in text
    found = json.loads(text)
    assert [(each["id"], each["options"]["hop_limit"]) for each in found["instances"]] == [(node, 2)]
    assert [(each["name"], each["is_latest"]) for each in found["templates"]] == [("nodes", True)]
    assert [each["name"] for each in found["images"]] == [aws.AL2_IMAGE]
    assert {each["name"]: each["document"] for each in found["policies"]} == {"queues": QUEUES, "more-queues": QUEUES}
    assert found["tokenless_calls"] == [{"instance": node, "count": 731}]

    report = project.write("main.tf", cluster(), group(body='node_group_name = "general"'), addon()).check(
        "--observed", "shop.json"
    )
    assert report.node["before"]["ami_family"] == "AL2"


def service_page(service, **more):
    use = {"ServiceName": service, "ServiceNamespace": service, "LastAuthenticatedEntity": ROLE}
    dates = {"JobCreationDate": REPORTED, "JobCompletionDate": REPORTED}
    return {"JobStatus": "COMPLETED", "ServicesLastAccessed": [use | {"LastAuthenticated": REPORTED}]} | dates | more


def conversation():
    """Every call that `observe` can make, in its order, with the answer and any arguments that must be passed."""
    association = {"clusterName": "shop", "namespace": "shop", "serviceAccount": "packer", "associationId": "a-1"}
    first = aws.instance(1, 2, "optional") | {"IamInstanceProfile": {"Arn": "arn:aws:iam::1:instance-profile/nodes"}}
    role = {"Path": "/", "RoleName": "shop-node", "RoleId": "A" * 16, "Arn": ROLE, "CreateDate": REPORTED}
    profile = {"Path": "/", "InstanceProfileName": "nodes", "InstanceProfileId": "A" * 16, "CreateDate": REPORTED}
    profile |= {"Arn": f"arn:aws:iam::{aws.ACCOUNT}:instance-profile/nodes", "Roles": [role]}
    ebs = {"clusterName": "shop", "addonName": "ebs", "serviceAccountRoleArn": ROLE, "configurationValues": SECRET}
    inline = {"RoleName": "shop-node", "PolicyName": "queues", "PolicyDocument": json.dumps(QUEUES)}
    counted = {"Label": first["InstanceId"], "Values": [700.0, 31.0], "StatusCode": "Complete"}
    return [
        ("sts:get_caller_identity", {"Account": aws.ACCOUNT}),
        ("eks:list_clusters", {"clusters": [], "nextToken": "more"}),
        ("eks:list_clusters", {"clusters": ["shop"]}, {"nextToken": "more"}),
        ("eks:describe_cluster", {"cluster": {"name": "shop", "version": "1.31"}}),
        ("eks:list_nodegroups", {"nodegroups": ["general"]}),
        ("eks:describe_nodegroup", aws.nodegroup(AL2, nodeRole=ROLE)),
        ("eks:list_addons", {"addons": ["ebs"]}),
        ("eks:describe_addon", {"addon": ebs}),
        ("eks:list_pod_identity_associations", {"associations": [association]}),
        ("eks:describe_pod_identity_association", {"association": association | {"roleArn": ROLE}}),
        ("ec2:describe_instances", aws.instances(first) | {"NextToken": "more"}),
        (
            "ec2:describe_instances",
            aws.instances(aws.instance(2)),
            {"NextToken": "more", "Filters": ANY, "MaxResults": ANY},
        ),
        ("ec2:describe_launch_template_versions", aws.versions(aws.version(2), aws.version(1, UserData=SECRET))),
        ("ec2:describe_images", aws.images(aws.AL2023_IMAGE, "v2.0")),
        ("ec2:get_instance_metadata_defaults", {"AccountLevel": {"HttpTokens": "required"}}),
        ("iam:get_instance_profile", {"InstanceProfile": profile}),
        ("iam:list_attached_role_policies", {"AttachedPolicies": [{"PolicyArn": POLICY}]}),
        ("iam:get_policy", {"Policy": {"DefaultVersionId": "v3"}}),
        ("iam:get_policy_version", {"PolicyVersion": {"Document": json.dumps(QUEUES)}}),
        ("iam:list_role_policies", {"PolicyNames": ["queues"]}),
        ("iam:get_role_policy", inline),
        ("iam:generate_service_last_accessed_details", {"JobId": JOB}, {"Arn": ROLE}),
        ("iam:get_service_last_accessed_details", service_page("ec2", JobStatus="IN_PROGRESS")),
        ("iam:get_service_last_accessed_details", service_page("ec2", IsTruncated=True, Marker="more")),
        ("iam:get_service_last_accessed_details", service_page("sqs"), {"JobId": JOB, "Marker": "more"}),
        ("cloudwatch:get_metric_data", {"MetricDataResults": [counted]}),
    ]


@pytest.fixture
def stubbed(project, monkeypatch):
    """Runs `observe` over `conversation()`. A call in `failing` gets that error; those in `skipped` are not made."""
    aws.keep_from_aws(monkeypatch)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    session = boto3.Session(region_name="us-east-1")
    stubbers = {name: Stubber(session.client(name)) for name in ("sts", "eks", "ec2", "iam", "cloudwatch")}
    monkeypatch.setattr(boto3.Session, "client", lambda self, name, **settings: stubbers[name].client)

    def run(failing=None, skipped=()):
        failing, made = dict(failing or {}), []
        for call, answer, *arguments in conversation():
            service, method = call.split(":")
            if call in failing:
                stubbers[service].add_client_error(method, failing.pop(call), f"{SECRET} may not do that")
                skipped = (*skipped, call)
            elif call not in skipped:
                stubbers[service].add_response(method, answer, *arguments)
        for name, stubber in stubbers.items():
            events = stubber.client.meta.events
            events.register("before-parameter-build", lambda model, name=name, **_: made.append(f"{name}:{model.name}"))
            stubber.activate()
        done = project.run("observe")
        assert SECRET not in done.stdout + done.stderr
        for stubber in stubbers.values() if done.exit_code == 0 else ():
            stubber.assert_no_pending_responses()
        return done, made

    return run


def test_every_page_of_every_call_is_kept_in_format_1(stubbed):
    found = json.loads(stubbed()[0].stdout)
    released = json.loads((REPOSITORY / "tests" / "released" / "snapshot-1.json").read_bytes())
    assert found | {"time": released["time"]} == released
    assert [use["service"] for use in found["service_uses"]] == ["ec2", "sqs"]
    assert (len(found["instances"]), found["tokenless_calls"][0]["count"], "gaps" in found) == (2, 731, False)


def test_the_documented_policy_grants_exactly_the_calls_and_they_only_read(stubbed):
    (policy,) = re.findall(r'```json\n(\{\s+"Version".*?)```', (REPOSITORY / "docs/observe.md").read_text(), re.DOTALL)
    granted = json.loads(policy)["Statement"][0]["Action"]
    assert set(granted) == set(stubbed()[1]) - {"sts:GetCallerIdentity"}
    assert all(re.match(r"\w+:(Describe|Get|List|GenerateServiceLastAccessed)", action) for action in granted)
    in_source = re.findall(r'"(\w+:[A-Z]\w+)"', (REPOSITORY / "checker/account/collector.py").read_text())
    assert set(in_source) == set(granted)


def test_a_denied_call_leaves_a_named_gap_and_the_rest_is_kept(stubbed):
    failing = {
        "eks:describe_pod_identity_association": "AccessDeniedException",
        "ec2:get_instance_metadata_defaults": "UnauthorizedOperation",
        "iam:get_policy": "AccessDenied",
    }
    done, _ = stubbed(failing, skipped=["iam:get_policy_version"])
    found = json.loads(done.stdout)
    assert [(gap["call"], gap["reason"]) for gap in found["gaps"]] == [
        ("eks:DescribePodIdentityAssociation", "AccessDeniedException"),
        ("ec2:GetInstanceMetadataDefaults", "UnauthorizedOperation"),
        ("iam:GetPolicy", "AccessDenied"),
    ]
    assert f"gap: iam:GetPolicy of {POLICY}: AccessDenied" in done.stderr
    assert found["associations"] == [{"cluster": "shop", "namespace": "shop", "service_account": "packer"}]
    assert [("document" in each) for each in found["policies"]] == [False, True]
    assert (done.exit_code, "defaults" in found, len(found["instances"])) == (0, False, 2)


def test_what_is_deleted_between_two_calls_is_no_gap(stubbed):
    found = json.loads(stubbed({"eks:describe_addon": "ResourceNotFoundException"})[0].stdout)
    assert not {"gaps", "addons"} & set(found)


def test_expired_credentials_are_named(stubbed):
    done, _ = stubbed({"sts:get_caller_identity": "ExpiredToken"})
    assert (done.exit_code, done.stdout, "ExpiredToken" in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("unset", "flags", "cause"),
    [
        (["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], [], "no AWS credentials"),
        (["AWS_REGION"], [], "no AWS Region"),
        ([], ["--profile", "typo"], "typo"),
        ([], [], "Could not connect"),
    ],
)
def test_without_a_way_into_the_account_nothing_is_written(project, monkeypatch, unset, flags, cause):
    aws.keep_from_aws(monkeypatch)
    for name in unset:
        monkeypatch.delenv(name)
    done = project.run("observe", "--output", "account.json", *flags)
    assert (done.exit_code, cause in done.stderr, project.files()) == (2, True, {})


def test_without_boto3_the_extra_is_named(project, monkeypatch):
    aws.keep_from_aws(monkeypatch)
    monkeypatch.setitem(sys.modules, "boto3", None)
    done = project.run("observe")
    assert (done.exit_code, "hopcheck[aws]" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", ["check", "fix"])
def test_check_and_fix_never_import_boto3(project, monkeypatch, command):
    aws.keep_from_aws(monkeypatch)
    flags = aws.observed(project.write("main.tf", cluster(), group(), addon()), aws.snapshot())
    arguments = [sys.executable, "-X", "importtime", "-m", "checker", command, *flags]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode in (0, 1)
    assert ("checker.account.reader" in done.stderr, "boto" in done.stderr) == (True, False)
