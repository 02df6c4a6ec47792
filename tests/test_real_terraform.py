"""Real Terraform plans the patched examples, against moto on loopback."""

import os
import socket
import subprocess
import time

import pytest
from support.tools import find

pytestmark = pytest.mark.needs("terraform", "terraform-provider-aws", "moto_server")


@pytest.fixture(scope="module")
def environment():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "mock",
        "AWS_SECRET_ACCESS_KEY": "mock",
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "CHECKPOINT_DISABLE": "1",
        "NO_PROXY": "127.0.0.1",
    }
    command = [find("moto_server"), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as mock:
        try:
            while not is_listening(port):
                assert mock.poll() is None, "moto_server ended"
                time.sleep(0.2)
            yield settings
        finally:
            mock.terminate()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize(("strategy", "pods_reach"), [("launch-template", True), ("identity", False)])
def test_terraform_plans_the_patched_example(project, environment, strategy, pods_reach):
    def terraform(*arguments):
        done = subprocess.run(["terraform", *arguments], env=environment, capture_output=True, timeout=300)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout

    project.copy("al2023-ebs-csi", plan=False).fix("--strategy", strategy)
    terraform("fmt", "-check", "-diff")
    terraform("init", "-input=false")
    terraform("plan", "-input=false", "-out=tfplan")
    report = project.write("plan.json", terraform("show", "-json", "tfplan")).check("plan.json")
    assert report.node["pods_reach_imds"] is pods_reach
    assert "imds-workload-breaks" not in report.rules
