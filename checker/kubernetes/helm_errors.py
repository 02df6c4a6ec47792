"""Says why Helm failed, without repeating its message.

Helm's errors can quote secret values in any encoding, so masking would not be safe. The message is used only to
choose among the chart's file names, the chart's own error texts and the causes below.
"""

from __future__ import annotations

from collections.abc import Mapping

from checker.common.patterns import regex

_CAUSES = {
    "missing in charts/ directory": "a dependency is not in its charts folder; run `helm dependency build`",
    "nil pointer evaluating": "it reads a field of a value that is not set",
    "can't evaluate field": "it reads a field of a value that is not a map",
    "range can't iterate over": "it loops over a value that is not a list or a map",
    "wrong type for value": "a value has the wrong type",
    "incompatible types for comparison": "it compares values of different types",
    "no template ": "it includes a template that is not defined",
    "YAML parse error": "its output is not valid YAML",
    "parse error at": "the template is not valid",
    "chart requires kubeVersion": "it needs another Kubernetes version than Helm's default",
    "chart.metadata": "its Chart.yaml is not valid",
    "cannot load Chart.yaml": "its Chart.yaml is not valid",
    "cannot load values.yaml": "its values.yaml is not valid",
}
_PLACE = regex(r"[\w.-]{1,253}/((?:charts|templates)/[\w./-]{1,300})(?::(\d{1,6}))?")
_OWN_ERROR = regex(r'\b(?:required|fail) +"([^"\\\n]{1,200})"')
_VALUE_PATH = regex(r"at <(\$?\.Values[\w.]{1,200})>")


def explained(message: str, files: Mapping[str, bytes]) -> str:
    """Completes "Helm ...". `files` are the chart's, by their paths within it."""
    where, template = "it", ""
    # With includes, the last place that has a line is where the fault is.
    for name, line in sorted(_PLACE.findall(message), key=lambda place: bool(place[1])):
        if name in files:
            template = files[name].decode(errors="replace")
            where = f"{name}:{line}" if line and int(line) <= template.count("\n") + 1 else name
    if path := next((path for path in _VALUE_PATH.findall(message) if path in template), ""):
        where += f" at {path}"
    own = (text for data in files.values() for text in _OWN_ERROR.findall(data.decode(errors="replace")))
    cause = next((text for text in own if f": {text}\n" in f"{message}\n"), "")
    cause = cause or next((cause for words, cause in _CAUSES.items() if words in message), "")
    return f"could not render {where}: {cause or 'run `helm template` to see why, since its message may hold a secret'}"
