"""Custom resources from which an operator makes the pods of a catalogued workload."""

from __future__ import annotations

from checker.graph import Value
from checker.kubernetes.pods import Pod, environment
from checker.kubernetes.values import first_given, switched_on

OPERATED = {
    "OpenTelemetryCollector": ("opentelemetry-collector", "{name}-collector"),
    "AmazonCloudWatchAgent": ("cloudwatch-observability", "{name}"),
    "Prometheus": ("thanos-sidecar", "default"),
}
"""By kind, the catalogue entry and the service account that the pods get unless the object names one."""


def named_account(body: Value) -> Value:
    spec = body.at("spec")
    return first_given(spec.at("serviceAccountName"), spec.at("serviceAccount"))


def operated_pod(body: Value, default_account: str) -> Pod:
    spec, account = body.at("spec"), named_account(body)
    if not account.is_given:
        account = Value(default_account.format(name=body.at("metadata", "name").display_text))
    return Pod(
        namespace=body.at("metadata", "namespace"),
        service_account=account,
        daemon=spec.at("mode").text == "daemonset",
        stopped=spec.at("replicas").integer == 0,
        host_network=switched_on(spec.at("hostNetwork")),
        node_selector=spec.at("nodeSelector"),
        affinity=spec.at("affinity"),
        tolerations=spec.at("tolerations"),
        env=environment([spec.at("env")]),
        env_from=tuple(spec.at("envFrom").elements),
    )
