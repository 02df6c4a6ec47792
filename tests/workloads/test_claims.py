"""A custom resource that names a workload's service account may give it a role."""

import pytest
from support.gitops import DNS
from support.workloads import BREAKS, UNDETERMINED, check, manifest, pod_spec, service_account


def claim(spec, api="platform.example.com/v1", namespace="kube-system"):
    return manifest("Identity", "own", api=api, namespace=namespace, spec=spec)


@pytest.mark.parametrize(
    ("custom", "rule"),
    [
        (claim({"serviceAccount": {"name": "dns", "namespace": "kube-system"}}, namespace="claims"), UNDETERMINED),
        (claim({"parameters": {"serviceAccountName": "dns"}}), UNDETERMINED),
        (claim({"forProvider": {"serviceAccount": "dns", "namespace": "kube-system"}}, namespace="a"), UNDETERMINED),
        (claim({"serviceAccounts": ["other", "kube-system:dns"]}, namespace="claims"), UNDETERMINED),
        (claim({"target": {"kind": "ServiceAccount", "name": "dns"}}), UNDETERMINED),
        (claim({"serviceAccount": {"name": "other"}}), BREAKS),
        (claim({"serviceAccount": {"name": "dns", "namespace": "other"}}), BREAKS),
        (claim({"serviceAccountName": "dns"}, namespace="other"), BREAKS),
        (claim({"serviceAccount": {"create": True}, "name": "dns"}), BREAKS),
        (claim({"subjects": [{"kind": "ServiceAccount", "name": "dns"}]}), BREAKS),
        (claim({"template": {"spec": pod_spec("busybox", "dns")}}), BREAKS),
        (claim({"serviceAccountName": "dns"}, api="helm.toolkit.fluxcd.io/v2"), BREAKS),
    ],
)
def test_only_a_claim_for_the_account_leaves_its_identity_open(project, custom, rule):
    report = check(project, objects=[service_account("dns"), DNS, custom])
    assert report.rules == [rule]
    assert ("Identity/" in report.says(rule)) == (rule == UNDETERMINED)


def test_a_claim_casts_no_doubt_on_a_role_that_is_in_sight(project):
    objects = [service_account("dns", "arn"), DNS, claim({"serviceAccountName": "dns"})]
    assert check(project, objects=objects).rules == []
