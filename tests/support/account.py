"""AWS's answers as the CLI saves them, and a mock account on loopback."""

import json
import os
import socket
from contextlib import contextmanager

ACCOUNT = "111122223333"
IMAGE = "ami-0aaa0000000000001"
TEMPLATE = "lt-0aaa0000000000001"
AL2023_IMAGE = "amazon-eks-node-al2023-x86_64-standard-1.31-v20260304"
AL2_IMAGE = "amazon-eks-node-1.31-v20251103"


def options(hops, tokens="required"):
    given = {"HttpPutResponseHopLimit": hops, "HttpTokens": tokens}
    return {name: value for name, value in given.items() if value} | {"HttpEndpoint": "enabled"}


def instance(number=1, hops=1, tokens="required", *, cluster="shop", state="running", image=IMAGE, version=1, **tags):
    """In the managed group `general`, unless `group`, `scaling_group` or `node_class` names another home."""
    keys = {
        "group": "eks:nodegroup-name",
        "scaling_group": "aws:autoscaling:groupName",
        "node_class": "karpenter.k8s.aws/ec2nodeclass",
    }
    named = {keys[name]: value for name, value in (tags or {"group": "general"}).items()}
    named |= {f"kubernetes.io/cluster/{cluster}": "owned", "aws:ec2launchtemplate:id": TEMPLATE}
    named |= {"aws:ec2launchtemplate:version": str(version)}
    return {
        "InstanceId": f"i-{number:017x}",
        "ImageId": image,
        "State": {"Name": state},
        "Placement": {"AvailabilityZone": "us-east-1a"},
        "Tags": [{"Key": key, "Value": value} for key, value in named.items()],
        "MetadataOptions": options(hops, tokens),
    }


def instances(*members, account=ACCOUNT):
    return {"Reservations": [{"OwnerId": account, "Instances": list(members)}]}


def nodegroup(ami_type, name="general", *, cluster="shop", account=ACCOUNT, region="us-east-1", **more):
    arn = f"arn:aws:eks:{region}:{account}:nodegroup/{cluster}/{name}/1"
    named = {"clusterName": cluster, "nodegroupName": name, "nodegroupArn": arn, "amiType": ami_type}
    return {"nodegroup": named | more}


def version(number=1, hops=1, tokens="required", *, default=False, **data):
    return {
        "LaunchTemplateId": TEMPLATE,
        "LaunchTemplateName": "platform-nodes",
        "VersionNumber": number,
        "DefaultVersion": default,
        "LaunchTemplateData": {"MetadataOptions": options(hops, tokens)} | data,
    }


def versions(*members):
    return {"LaunchTemplateVersions": list(members)}


def images(name, support=None):
    return {"Images": [{"ImageId": IMAGE, "Name": name} | ({"ImdsSupport": support} if support else {})]}


def snapshot(*, cluster="shop", account=ACCOUNT, region="us-east-1", time="2026-03-10T09:00:00Z", **sections):
    head = {"hopcheck_snapshot": 1, "account": account, "region": region, "time": time}
    return head | {"clusters": [{"name": cluster}]} | sections


def observed(project, *answers):
    """Saves each answer, and returns the flags that name the files."""
    flags = []
    for number, answer in enumerate(answers):
        project.write(f"account/{number}.json", json.dumps(answer, indent=2))
        flags += ["--observed", f"account/{number}.json"]
    return flags


def keep_from_aws(monkeypatch, port=None):
    """Made-up keys, no settings of the user's, no metadata service, and an endpoint on loopback."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    if port is None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)


@contextmanager
def mock_account(monkeypatch):
    """Starts moto on loopback, points boto3 at it, and yields a session."""
    import boto3
    from moto.moto_api._internal.models import moto_api_backend
    from moto.server import ThreadedMotoServer

    keep_from_aws(monkeypatch)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        keep_from_aws(monkeypatch, server.get_host_and_port()[1])
        yield boto3.Session(region_name="us-east-1")
    finally:
        server.stop()
        moto_api_backend.reset()  # its accounts outlive the server
