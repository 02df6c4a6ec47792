"""A Helm release and its values, and how a Terraform `helm_release` becomes one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import HOLE, UNSET, Unknown, Value
from checker.graph.logic import Answer
from checker.graph.merge import merged, opened
from checker.inputs.files import absolute
from checker.kubernetes.values import assigned, parsed, typed

LOCAL_COPY = "its chart is a local copy, which is assumed to have the published defaults"
UNKNOWN_CHART = "its chart is not known, so it is recognised by its name"
IN_OTHER_REPOSITORY = "its chart is in a Git repository, and was not found in the checkout"
POST_RENDERED = "a post-renderer may change its pods"

_ARCHIVE = regex(r"(.*?)(?:-v?(\d+\.\d+\.\d+[^/]*))?\.(?:tgz|tar\.gz)")
_REVISION = regex(r"(?s)(?::(v?\d[\w.+-]*))?(?:@sha256:\w+|\?.*)?$")


class Values(Struct, frozen=True):
    """What the user passes to a chart."""

    merged: Value = Value({})
    layers: tuple[Value, ...] = ()
    """Each document, and each `set` entry or parameter with its `name` and `value`, weakest first."""
    prefix: tuple[str, ...] = ()
    """For a dependency of an umbrella chart, the keys under which the umbrella takes these values."""

    @classmethod
    def of(cls, layers: Sequence[Value]) -> Values:
        return cls(merged(layers), tuple(layers))


class KustomizeChange(Struct, frozen=True, kw_only=True):
    """One change that a kustomization makes to what a chart renders."""

    prefix: str = ""
    suffix: str = ""
    accounts: Mapping[str, str] = {}
    """Maps earlier names to current ones, for service accounts that are not part of the chart."""
    images: Sequence[Value] = ()


class Release(Struct, frozen=True, kw_only=True):
    chart: str
    """Its name, after the repository or folder that holds it."""
    version: str = ""
    name: Value = UNSET
    namespace: Value = UNSET
    read_values: Callable[[], Values] = Values
    """Values are worked out only when they are asked for."""
    folder: Path | None = None
    """Where the chart would be, if it is in the checkout."""
    doubt: str = ""
    """A clause that says why the pods may differ from what the published chart renders."""
    installed: Answer = True
    """Unknown if something outside the checked files decides whether the release is installed."""
    has_defaults: bool = True
    """False if other files replace a local chart's values.yaml."""
    kube_context: str = ""
    """The kubeconfig context that it is installed through, if its declaration fixes one."""
    kustomized: tuple[KustomizeChange, ...] = ()

    @property
    def chart_name(self) -> str:
        return self.chart.rpartition("/")[2]

    def account_name(self, rendered: Value, *, is_own: bool) -> Value:
        """The name of a pod's service account after Kustomize. `is_own` says that the chart creates the account."""
        if not (self.kustomized and (name := rendered.text)):
            return rendered
        for change in self.kustomized:
            name = f"{change.prefix}{name}{change.suffix}" if is_own else change.accounts.get(name, name)
        return replace(rendered, data=name, parts=())


def chart_and_version(location: str) -> tuple[str, str]:
    """Splits a chart's location from the version in its archive name or OCI tag, and drops any query."""
    revision = _REVISION.search(location)
    assert revision is not None
    location = location[: revision.start()].rstrip("/")
    archive = _ARCHIVE.fullmatch(location)
    return (archive[1], archive[2] or "") if archive else (location, revision[1] or "")


def terraform_release(values: Value, root: Path) -> Release:
    """A `helm_release` of a root, given its values before or after the change."""
    chart, repository, name = values.at("chart"), values.at("repository"), values.at("name")
    (location, version), doubt = chart_and_version(chart.known_text), ""
    is_remote = "://" in repository.known_text + location
    if location.endswith(HOLE):
        location, doubt = name.known_text, UNKNOWN_CHART
    elif not repository.is_given and not is_remote and (location.count("/") > 1 or location[:1] in "./"):
        doubt = LOCAL_COPY
    elif values.at("postrender").is_given:
        doubt = POST_RENDERED
    namespace = values.at("namespace")
    return Release(
        chart=f"{repository.known_text.rstrip('/')}/{location}",
        version=version or values.at("version").text or "",
        name=name,
        namespace=namespace if namespace.is_given else Value("default"),
        read_values=lambda: _terraform_values(values),
        folder=None if is_remote or not chart.text else absolute(root / repository.known_text / chart.text),
        doubt=doubt,
    )


def patched(release: Release, cause: Unknown) -> Release:
    """The release after a patch that may add anything to its values."""

    def read_values() -> Values:
        values = release.read_values()
        return replace(values, merged=opened(values.merged, cause))

    return replace(release, read_values=read_values)


def with_settings(values: Values, settings: Value, *, as_text: bool = False, is_secret: bool = False) -> Values:
    """The values after a list of entries with `name` and `value`, each as one `--set`."""
    result = opened(values.merged, settings.data) if isinstance(settings.data, Unknown) else values.merged
    for setting in settings.elements:
        verbatim = as_text or setting.at("type").text in ("string", "literal") or setting.at("forceString").boolean
        value = replace(setting.at("value"), sensitive=True) if is_secret else setting.at("value")
        result = assigned(result, setting.at("name"), value if verbatim else typed(value))
    return Values(result, (*values.layers, *settings.elements))


def _terraform_values(values: Value) -> Values:
    texts = values.at("values")
    result = Values.of([parsed(text) for text in ([texts] if texts.is_unknown else texts.elements)])
    for name in ("set", "set_list", "set_sensitive", "set_wo"):
        result = with_settings(result, values.at(name), is_secret=name in ("set_sensitive", "set_wo"))
    if values.at("set_wo_revision").is_given and not values.at("set_wo").is_given:
        return Values(opened(result.merged, Unknown("a plan does not show set_wo")), result.layers)
    return result
