"""Predicts the pod that a chart would render, from its values and its catalogue entry."""

from __future__ import annotations

import msgspec

from checker.eks.workloads.schema import WorkloadEntry
from checker.graph import UNSET, InputError, Unknown, Value, unknown, wrap
from checker.graph.logic import Answer
from checker.graph.merge import merged
from checker.graph.paths import select
from checker.inputs.yaml_text import documents
from checker.kubernetes.pods import Pod, environment, flags
from checker.kubernetes.releases import Release
from checker.kubernetes.values import assigned, gives, steps, switched_on

ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"

_ENV_NAMES = ("env", "extraEnv", "extraEnvs", "extraEnvVars")
_ENV_FROM_NAMES = ("envFrom", "extraEnvFrom", "extraEnvsFrom")
_FLAG_NAMES = ("extraArgs", "additionalArgs")
_TOLERATE_ALL = wrap([{"operator": "Exists"}])


def pod_path(entry: WorkloadEntry, name: str) -> str:
    return f"{entry.paths.pod}.{name}" if entry.paths.pod else name


def account_path(entry: WorkloadEntry) -> str:
    return entry.paths.service_account or pod_path(entry, "serviceAccount")


def role_path(entry: WorkloadEntry) -> str:
    escaped = ROLE_ANNOTATION.replace(".", "\\.")
    return f"{account_path(entry)}.annotations.{escaped}"


def with_defaults(entry: WorkloadEntry, values: Value) -> Value:
    defaults = Value({})
    for path, default in entry.defaults.items():
        defaults = assigned(defaults, Value(path), wrap(default))
    return merged([defaults, values])


def creates_account(entry: WorkloadEntry, values: Value) -> bool:
    return values.at(*steps(account_path(entry)), "create").boolean is not False


def annotated(entry: WorkloadEntry, values: Value) -> Answer:
    return gives(values, *steps(role_path(entry)))


def stated_pod(entry: WorkloadEntry) -> Pod:
    """The pod of an entry that no chart or object describes."""
    return Pod(
        namespace=Value(entry.namespace or None),
        service_account=Value(entry.service_account or None),
        labels=wrap(entry.match.labels if entry.match else {}),
        daemon=bool(entry.daemon_set),
        host_network=entry.host_network,
        node_selector=wrap(entry.node_selector),
        tolerations=wrap(msgspec.to_builtins(entry.tolerations)),
    )


def rendered_pod(entry: WorkloadEntry, release: Release, values: Value) -> Pod:
    """`values` include the chart's defaults."""
    fixed, own = stated_pod(entry), values.at(*steps(entry.paths.pod))
    labels = wrap({"app.kubernetes.io/name": release.chart_name, "app.kubernetes.io/instance": release.name})
    replicas = values.at(*steps(entry.paths.replicas or pod_path(entry, "replicaCount")))
    env_paths = entry.paths.env or [pod_path(entry, name) for name in _ENV_NAMES]
    env_from_paths = entry.paths.env_from or [pod_path(entry, name) for name in _ENV_FROM_NAMES]
    kind = values.at(*steps(entry.paths.kind)).text if entry.paths.kind else None
    selectors = [fixed.node_selector, _placement(entry, values, "nodeSelector")]
    if override := _written(values, entry.paths.node_selector_override):
        selectors.append(override)
    return Pod(
        namespace=_written(values, entry.paths.namespace) or release.namespace,
        service_account=release.account_name(
            _account_name(entry, release, values), is_own=creates_account(entry, values)
        ),
        labels=merged([labels, fixed.labels, _placement(entry, values, "podLabels")]),
        daemon=kind.lower() == "daemonset" if kind else fixed.daemon,
        stopped=replicas.integer == 0,
        host_network=_host_network(entry, values),
        node_selector=merged(selectors),
        affinity=_placement(entry, values, "affinity"),
        tolerations=_tolerations(entry, values, fixed.tolerations),
        env=environment(values.at(*steps(path)) for path in env_paths),
        env_from=tuple(source for path in env_from_paths for source in values.at(*steps(path)).elements),
        flags=flags(own.at(name) for name in _FLAG_NAMES),
    )


def _written(values: Value, path: str) -> Value | None:
    """The value that is written at `path`, ignoring any that unknown values may add."""
    found = select(values, steps(path)) if path else ()
    return next((value for value in found if isinstance(value, Value) and value.is_given), None)


def _placement(entry: WorkloadEntry, values: Value, name: str) -> Value:
    """The pod's own setting, else the first that the chart falls back on."""
    places = [values.at(*steps(prefix), name) for prefix in (entry.paths.pod, *entry.paths.fallbacks)]
    found = next((value for value in places if value.is_given), places[0])
    if not isinstance(found.data, str):
        return found
    try:
        # Some charts take these as a block of YAML text.
        return next(iter(documents(found)), UNSET)
    except InputError:
        return unknown(f"its {name} is a template", found.span)


def _host_network(entry: WorkloadEntry, values: Value) -> Answer:
    if not (path := entry.paths.host_network):
        return entry.host_network
    for found in select(values, steps(path)):
        if isinstance(found, Value):
            return switched_on(found)
        # Unknown values may turn host networking on, but they almost never turn it off.
        return entry.host_network or found
    return entry.host_network


def _tolerations(entry: WorkloadEntry, values: Value, fixed: Value) -> Value:
    own = _placement(entry, values, "tolerations")
    everything = values.at(*steps(entry.paths.tolerate_all)) if entry.paths.tolerate_all else Value(False)
    if everything.boolean:
        return _TOLERATE_ALL
    unknowns = [value for value in (everything, own) if isinstance(value.data, Unknown)]
    return Value([*own.elements, *fixed.elements, *unknowns], own.key or own.span or everything.span)


def _account_name(entry: WorkloadEntry, release: Release, values: Value) -> Value:
    if named := _written(values, f"{account_path(entry)}.name"):
        return named
    template = entry.service_account or "{fullname}"
    if "{fullname}" not in template:
        return Value(template.replace("{stem}", release.chart_name.rpartition("-")[0]))
    if not creates_account(entry, values):
        return Value("default")
    fullname = _written(values, "fullnameOverride")
    if fullname is None:
        name = _written(values, "nameOverride") or Value(release.chart_name)
        if name.text is None or release.name.text is None:
            return name if name.is_unknown else Value(release.name.data)
        is_named = name.text == release.name.text if entry.full_name == "equals" else name.text in release.name.text
        joined = release.name.text if is_named else f"{release.name.text}-{name.text}"
        fullname = Value(joined, sensitive=name.sensitive and not is_named)
    if fullname.text is None:
        return fullname
    shortened = fullname.text[: entry.full_name_length].rstrip("-")
    return Value(template.replace("{fullname}", shortened), sensitive=fullname.sensitive)
