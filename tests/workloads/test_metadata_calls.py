import pytest
from support.workloads import BREAKS, ROLE, check, closed, deployment, manifest, pod_spec, service_account

ADDRESS = "169.254.169.254"
ZONE = f"http://{ADDRESS}/latest/meta-data/placement/availability-zone"


def running(script, **container):
    return deployment(pod_spec("acme/app:1", "default", command=["sh", "-c", script], **container), "broker")


@pytest.mark.parametrize(
    ("script", "loss"),
    [
        (f"curl -s {ZONE}", "availability zone"),
        (f'echo "zone=$(wget -qO- {ZONE})" > /tmp/zone', "availability zone"),
        (f"curl --noproxy {ADDRESS} \\\n  {ZONE}", "availability zone"),
        (f"NO_PROXY={ADDRESS} curl {ADDRESS}/latest/meta-data/instance-id", "instance id"),
        (f'IMDS="{ADDRESS}"\ncurl "http://$IMDS/latest/meta-data/placement/region"', "region"),
        (f"curl http://{ADDRESS}/latest/meta-data/iam/security-credentials/", "AWS credentials"),
        ("curl -g 'http://[fd00:ec2::254]/latest/meta-data/local-ipv4'", "instance metadata"),
        ("ID=$(ec2-metadata --instance-id)", "instance id"),
        (f"exec app --metadata-url=http://{ADDRESS}", "instance metadata"),
    ],
)
def test_a_command_that_calls_the_address_relies(project, script, loss):
    finding = check(project, objects=[running(script)]).finding(BREAKS)
    assert (finding["message"], finding["confidence"]) == (f"broker will lose its {loss}", "likely")
    assert script not in str(finding)


@pytest.mark.parametrize(
    "script",
    [
        f"export NO_PROXY=localhost,{ADDRESS}; exec app",
        f"curl --noproxy {ADDRESS} https://example.com",
        f"app --no-proxy=http://{ADDRESS} --blocked-urls http://{ADDRESS}/latest",
        f"iptables -I FORWARD -d {ADDRESS}/32 -j DROP",
        f"ip route add blackhole {ADDRESS}",
        f"# curl {ZONE}\nexec app",
        f"echo 'never call {ZONE}'",
        f"curl http://{ADDRESS}/computeMetadata/v1/instance/zone",
        "curl http://169.254.170.23/v1/credentials -o /var/instance-data/latest",
    ],
)
def test_a_command_that_only_names_the_address_does_not(project, script):
    assert check(project, objects=[running(script)]).rules == []


def test_the_address_may_come_from_the_environment(project):
    env = [{"name": "IMDS", "value": f"http://{ADDRESS}"}]
    assert check(project, objects=[running("curl $(IMDS)/latest/meta-data", env=env)]).rules == [BREAKS]
    assert check(project, objects=[running("exec app $OTHER", env=env)]).rules == []


def test_a_role_does_not_help_and_the_host_network_does(project):
    app = deployment(pod_spec("acme/app:1", args=["curl", ZONE]))
    assert check(project, objects=[app, service_account("main", ROLE)]).rules == [BREAKS]
    assert check(project, objects=[app], nodes=closed(hops=2)).rules == []
    app["spec"]["template"]["spec"]["hostNetwork"] = True
    assert check(project, objects=[app]).rules == []


def test_every_init_container_of_a_terraform_resource_counts(project):
    terraform = f"""
        resource "kubernetes_deployment_v1" "app" {{
          metadata {{ name = "app" }}
          spec {{
            template {{
              spec {{
                container {{ image = "acme/app:1" }}
                init_container {{ name = "first" }}
                init_container {{
                  name = "zone"
                  args = ["curl", "{ZONE}"]
                }}
              }}
            }}
          }}
        }}"""
    assert "its container zone calls the metadata address" in check(project, terraform).says(BREAKS)


@pytest.mark.parametrize(
    ("command", "rules"),
    [(["/scripts/start.sh"], [BREAKS]), (["bash", "/scripts/start.sh"], [BREAKS]), (["app", "/scripts/start.sh"], [])],
)
def test_a_script_that_the_command_runs_counts(project, command, rules):
    spec = pod_spec("acme/app:1", command=command, volumeMounts=[{"name": "files", "mountPath": "/scripts"}])
    app = deployment(spec | {"volumes": [{"name": "files", "configMap": {"name": "scripts"}}]})
    scripts = manifest("ConfigMap", "scripts", data={"start.sh": f"#!/bin/sh\ncurl {ZONE}\n"})
    assert check(project, objects=[app, scripts]).rules == rules


def test_a_call_without_a_token_is_said_to_fail_at_any_hop_limit(project):
    with_token = f'T=$(curl -X PUT http://{ADDRESS}/latest/api/token); curl -H "X-aws-ec2-metadata-token: $T" {ZONE}'
    assert "fails at any hop limit" in check(project, objects=[running(f"curl {ZONE}")]).says(BREAKS)
    assert "fails at any hop limit" not in check(project, objects=[running(with_token)]).says(BREAKS)


def test_an_argo_rollout_runs_pods(project):
    rollout = running(f"curl {ZONE}") | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    assert check(project, objects=[rollout]).rules == [BREAKS]
