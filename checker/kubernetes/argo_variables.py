"""Argo CD's build variables, which it fills into Helm parameters, value files and Kustomize images."""

from __future__ import annotations

import re
from collections.abc import Callable

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import Value, unknown
from checker.graph.paths import put
from checker.inputs.yaml_text import substituted
from checker.kubernetes.values import with_holes_filled

_OWN_PLACEHOLDER = regex(r"\$\{ARGOCD_APP_\w+\}")
_VARIABLE = regex(r"\$(?:\$|\{(\w+)\}|([A-Za-z_]\w*))")


def with_variables(source: Value, application: Value) -> Value:
    spec = application.at("spec")
    known = {
        "ARGOCD_APP_NAME": application.at("metadata", "name"),
        "ARGOCD_APP_NAMESPACE": spec.at("destination", "namespace"),
        "ARGOCD_APP_PROJECT_NAME": spec.at("project"),
        "ARGOCD_APP_SOURCE_PATH": source.at("path"),
        "ARGOCD_APP_SOURCE_REPO_URL": source.at("repoURL"),
        "ARGOCD_APP_SOURCE_TARGET_REVISION": source.at("targetRevision"),
    }

    def filling(variable: re.Match[str]) -> Value:
        name = variable[1] or variable[2]
        if name is None:
            return Value("$")
        if name in known and not known[name].is_unknown:
            return Value(known[name].known_text)
        # Argo CD blanks an unknown variable, but envsubst has usually filled it in by then.
        return unknown("it is a variable that is filled in later", present=True)

    def file_filling(variable: re.Match[str]) -> Value:
        """A path may start with `$name` for another source."""
        return filling(variable) if (variable[1] or variable[2]) in known else Value(variable[0])

    for path, field, fill in (
        (("helm", "parameters"), ("value",), filling),
        (("helm", "valueFiles"), (), file_filling),
        (("kustomize", "images"), (), filling),
    ):
        if entries := source.at(*path).elements:
            filled = [put(entry, field, _expanded(entry.at(*field), fill)) for entry in entries]
            source = put(source, path, replace(source.at(*path), data=filled))
    return source


def _expanded(text: Value, filling: Callable[[re.Match[str]], Value]) -> Value:
    """The file reader turned each `${NAME}` into an unknown, so first restore Argo CD's own variables."""
    text = with_holes_filled(text, _OWN_PLACEHOLDER, lambda placeholder: Value(placeholder[0]))
    return substituted(text, _VARIABLE, filling) if "$" in text.known_text else text
