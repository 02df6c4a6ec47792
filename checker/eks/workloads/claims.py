"""Custom resources that name a service account. Their controllers may give it a role, as Crossplane's do."""

from __future__ import annotations

import re
from collections.abc import Iterator

from checker.common.patterns import regex
from checker.eks.workloads.objects import Objects
from checker.graph import UNSET, Value
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.values import first_given

_ACCOUNT_KEY = regex(r"\w*service_?account_?(?:name|ref)?s?|saName", re.IGNORECASE)
_QUALIFIED_NAME = regex(r"(?:system:serviceaccount:)?([\w.-]+)[:/]([\w.-]+)")
_GROUPS_WITHOUT_ROLES = (
    "argoproj.io",
    "cert-manager.io",
    "cilium.io",
    "cloudwatch.aws.amazon.com",
    "eksctl.io",
    "external-secrets.io",
    "fluxcd.io",
    "istio.io",
    "k8s.io",
    "keda.sh",
    "linkerd.io",
    "monitoring.coreos.com",
    "opentelemetry.io",
    "projectcalico.org",
    "tekton.dev",
    "velero.io",
)
"""Groups whose objects are read elsewhere, or name a service account without giving it a role. Includes subgroups."""


def claims(objects: Objects) -> Iterator[tuple[Manifest, Value, Value]]:
    """Each custom resource with the namespace and the name of an account that it names."""
    kinds = dict.fromkeys(each.kind for each in objects.infrastructure.manifests if _may_give_role(each))
    for kind in kinds:
        for manifest in filter(_may_give_role, objects.everywhere(kind)):
            own = manifest.body.at("metadata", "namespace")
            yield from ((manifest, *account) for account in _accounts(manifest.body.at("spec"), own))


def _may_give_role(manifest: Manifest) -> bool:
    group = f".{manifest.group}"
    return "." in manifest.group and not any(group.endswith(f".{known}") for known in _GROUPS_WITHOUT_ROLES)


def _accounts(fields: Value, namespace: Value) -> Iterator[tuple[Value, Value]]:
    """`namespace` is inherited from the enclosing fields."""
    if "containers" in fields.entries:
        return  # a pod only runs as its account
    namespace = _namespace_in(fields, namespace)
    if fields.at("kind").text == "ServiceAccount":
        yield from _named(first_given(fields.at("metadata"), fields), namespace)
    for element in fields.elements:
        yield from _accounts(element, namespace)
    for key, entry in fields.entries.items():
        if _ACCOUNT_KEY.fullmatch(key):
            for account in entry.elements or [entry]:
                yield from _named(account, namespace)
        elif key != "subjects":  # subjects get Kubernetes permissions, as in a RoleBinding
            yield from _accounts(entry, namespace)


def _named(account: Value, namespace: Value) -> Iterator[tuple[Value, Value]]:
    if account.entries:
        account, namespace = account.at("name"), _namespace_in(account, namespace)
    if qualified := _QUALIFIED_NAME.fullmatch(account.text or ""):
        yield Value(qualified[1]), Value(qualified[2], account.span)
    elif account.is_given and (account.text or account.is_unknown):
        yield namespace, account


def _namespace_in(fields: Value, default: Value) -> Value:
    """Unset means any namespace. It is used when the fields name several, or use a selector."""
    written = [entry for key, entry in fields.entries.items() if "namespace" in key.lower() and entry.is_given]
    if not written:
        return default
    return written[0] if len(written) == 1 and isinstance(written[0].data, str) else UNSET
