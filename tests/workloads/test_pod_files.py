from base64 import b64encode

import pytest
from support.workloads import (
    ANNOTATION,
    BREAKS,
    ROLE,
    UNDETERMINED,
    check,
    deployment,
    manifest,
    pod_spec,
    release,
    resource,
    with_role,
)

BACKUPS = manifest("BackupStorageLocation", "default", api="velero.io/v1", spec={"provider": "aws"})
TO_X_RAY = {"service": {"pipelines": {"traces": {"exporters": ["awsxray"]}}}}


def mounting(image, volume, mount, **container):
    spec = pod_spec(image, "default", volumeMounts=[{"name": "files", **mount}], **container)
    return deployment(spec | {"volumes": [{"name": "files", **volume}]})


@pytest.mark.parametrize(
    ("secret", "source", "rules"),
    [
        ({}, {}, [BREAKS]),
        ({"stringData": {"cloud": ""}}, {}, [BREAKS]),
        ({"stringData": {"other": "keys"}}, {}, [BREAKS]),
        ({"stringData": {"other": "keys"}}, {"items": [{"key": "other", "path": "cloud"}]}, []),
        ({"data": {"cloud": "ENC[AES256_GCM,data:x]"}}, {}, []),
        (None, {}, []),
    ],
)
def test_a_credentials_file_counts_unless_its_secret_lacks_it(project, secret, source, rules):
    env = [{"name": "AWS_SHARED_CREDENTIALS_FILE", "value": "/credentials/cloud"}]
    velero = mounting(
        "velero/velero", {"secret": {"secretName": "keys", **source}}, {"mountPath": "/credentials"}, env=env
    )
    secrets = [] if secret is None else [manifest("Secret", "keys", **secret)]
    assert check(project, objects=[velero, BACKUPS, *secrets]).rules == rules


def test_an_optional_key_that_its_secret_lacks_gives_no_credentials(project):
    reference = {"secretKeyRef": {"name": "keys", "key": "id", "optional": True}}
    dns = release("external-dns", {"env": [{"name": "AWS_ACCESS_KEY_ID", "valueFrom": reference}]})
    assert check(project, dns, objects=[manifest("Secret", "keys")]).rules == [BREAKS]
    assert check(project, dns, objects=[manifest("Secret", "keys", stringData={"id": "a"})]).rules == []


def test_configuration_in_a_secret_is_read_and_never_printed(project):
    store = mounting("quay.io/thanos/thanos", {"secret": {"secretName": "bucket"}}, {"mountPath": "/c"}, args=["store"])
    assert "it reads the Secret bucket, which is not in the checked files" in check(project, objects=[store]).says(
        UNDETERMINED
    )

    text = "type: s3\nconfig: {bucket: hunter2}"
    encoded = manifest("Secret", "bucket", data={"objstore.yml": b64encode(text.encode()).decode()})
    typed = resource("kubernetes_secret_v1", "bucket", 'metadata { name = "bucket" }', data={"objstore.yml": text})
    for report in (check(project, objects=[store, encoded]), check(project, typed, objects=[store])):
        assert report.rules == [BREAKS]
        assert "hunter2" not in str(report)


def test_a_vault_agent_beside_an_application_is_not_vault(project):
    app = mounting("hashicorp/vault", {"configMap": {"name": "elsewhere"}}, {"mountPath": "/c"}, args=["agent"])
    assert check(project, objects=[app]).rules == []


@pytest.mark.parametrize(
    ("spec", "annotations", "rules"),
    [
        ({"config": TO_X_RAY}, {}, [BREAKS]),
        ({"config": "service:\n  extensions: [sigv4auth]\n"}, {}, [BREAKS]),
        ({"config": TO_X_RAY}, {ANNOTATION: ROLE}, []),
        ({"config": TO_X_RAY, "serviceAccount": "elsewhere"}, {}, [UNDETERMINED]),
        ({"config": TO_X_RAY, "hostNetwork": True}, {}, []),
        ({"config": TO_X_RAY, "mode": "sidecar"}, {}, []),
        ({"config": {"exporters": {"otlp": {}}}}, {}, []),
    ],
)
def test_an_operators_collector_is_judged_by_its_configuration(project, spec, annotations, rules):
    collector = manifest("OpenTelemetryCollector", "traces", api="opentelemetry.io/v1beta1", spec=spec)
    collector["metadata"]["annotations"] = annotations
    assert check(project, objects=[collector]).rules == rules


def test_a_prometheus_stack_counts_only_when_it_shows_a_sidecar(project):
    hidden = release("kube-prometheus-stack", body="values = [var.values]") + 'variable "values" {}\n'
    assert check(project, hidden).rules == []


def test_hidden_outputs_of_fluent_bit_put_only_its_credentials_in_doubt(project):
    outputs = 'set {\n  name  = "config.outputs"\n  value = var.outputs\n}'
    assert check(project, release("fluent-bit", body=outputs), 'variable "outputs" {}').rules == [UNDETERMINED]
    assert check(project, release("fluent-bit", with_role(), outputs), 'variable "outputs" {}').rules == []
