"""The format of a workload entry, in the built-in catalogue and in `hopcheck.toml` alike."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from checker.kubernetes.config_formats import Format

Name = Annotated[str, Meta(min_length=1)]
Release = Annotated[str, Meta(pattern=r"^\d{1,9}(\.\d{1,9}){0,2}$")]
VersionRange = Annotated[str, Meta(pattern=r"^((<|>=) ?\d+(\.\d+)*(, ?|$))*$")]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Match(_Table, frozen=True):
    """How to recognise the workload. Any one of these is enough. Names may hold `*`."""

    charts: tuple[Name, ...] = ()
    addons: tuple[Name, ...] = ()
    images: tuple[Name, ...] = ()
    labels: dict[str, str] = {}


class WorkloadCondition(_Table, frozen=True):
    """Holds when one of the settings that it names is set, to one of `equals` if that is given."""

    values: tuple[Name, ...] = ()
    flags: tuple[Name, ...] = ()
    env: tuple[Name, ...] = ()
    secret: str = ""
    config: tuple[Name, ...] = ()
    kinds: tuple[Name, ...] = ()
    field: str = ""
    lacking: tuple[Name, ...] = ()
    equals: tuple[str, ...] = ()
    all: tuple["WorkloadCondition", ...] = ()
    negate: bool = False
    any: tuple["WorkloadCondition", ...] = ()
    settings: tuple[Name, ...] = ()
    having: dict[str, tuple[str, ...]] = {}
    env_files: tuple[Name, ...] = ()
    secret_names: tuple[Name, ...] = ()
    resources: tuple[Name, ...] = ()
    in_sight: bool = False


class ConfigPart(_Table, frozen=True):
    """A Helm value that holds configuration, which the chart may place `under` a key."""

    path: Name
    under: str = ""
    when: WorkloadCondition | None = None
    only: str = ""
    """The one key that it is assumed to set when it cannot be read."""


class ConfigSources(_Table, frozen=True):
    """Where the workload's own configuration is, beyond the ConfigMaps and Secrets that its pod mounts."""

    format: Format = "yaml"
    values: tuple[Name | ConfigPart, ...] = ()
    config_maps: tuple[Name, ...] = ()
    secrets: tuple[Name, ...] = ()
    env: tuple[Name, ...] = ()


class Need(_Table, frozen=True):
    """One thing that the workload takes from IMDS."""

    id: Name
    what: str = ""
    when: WorkloadCondition | None = None
    unless: WorkloadCondition | None = None
    sdk: bool = True
    degrades: bool = False
    likely: bool = False
    symptom: str = ""


class Toleration(_Table, frozen=True):
    """As in a pod spec."""

    key: str = ""
    operator: Literal["Equal", "Exists"] = "Equal"
    value: str = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""


class Paths(_Table, frozen=True):
    """Where the chart takes its pod's settings. A path that is left out is the usual key under `pod`."""

    pod: str = ""
    namespace: str = "namespaceOverride"
    service_account: str = ""
    replicas: str = ""
    host_network: str = ""
    tolerate_all: str = ""
    env: tuple[Name, ...] = ()
    env_from: tuple[Name, ...] = ()
    fallbacks: tuple[str, ...] = ()
    node_selector_override: str = ""
    kind: str = ""


class Variant(_Table, frozen=True):
    """What differs in some versions of the chart or of the add-on."""

    chart: VersionRange = ""
    addon: VersionRange = ""
    host_network: bool | None = None
    tolerations: tuple[Toleration, ...] | None = None
    paths: Paths | None = None
    defaults: dict[str, Any] = {}


class Actions(_Table, frozen=True):
    """The IAM actions that the workload calls. They may hold `*`."""

    core: tuple[Name, ...]
    """A policy that allows one of these counts as the workload's own."""
    other: tuple[Name, ...] = ()
    unless: WorkloadCondition | None = None
    """A configuration under which it calls more."""
    source: str = ""

    @property
    def all(self) -> tuple[str, ...]:
        return (*self.core, *self.other)


class PodIdentitySupport(_Table, frozen=True):
    """The first releases that can use Pod Identity."""

    image: tuple[Release, ...] = ()
    """The oldest first. Each but the last applies only to its own minor version."""
    chart: Release | None = None
    addon: Release | None = None
    image_tag: str = "image.tag"
    """The Helm value that overrides the chart's image."""
    init_container: str = ""
    """The image of an init container that installs the code which calls AWS. `image` then lists its releases."""
    never: bool = False
    """No release can use Pod Identity."""
    addon_accounts: tuple[Name, ...] = ()
    """Every service account of the add-on."""
    source: str = ""


class WorkloadEntry(_Table, frozen=True):
    """A workload and what it takes from IMDS. Without `match`, it is assumed to be running."""

    name: Name
    needs: tuple[Name | Need, ...]
    title: str = ""
    match: Match | None = None
    when: WorkloadCondition | None = None
    cluster: str = ""
    namespace: str = ""
    service_account: str = ""
    daemon_set: bool | None = None
    host_network: bool = False
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()
    paths: Paths = Paths()
    defaults: dict[str, Any] = {}
    versions: tuple[Variant, ...] = ()
    policies: tuple[Name, ...] = ()
    implied_by_policy: bool = False
    outlives_drain: bool = False
    proxies_imds: bool = False
    symptom: str = ""
    source: str = ""
    evidence: Literal["source", "reported", "unconfirmed"] = "source"
    config: ConfigSources | None = None
    implied_when: WorkloadCondition | None = None
    full_name: Literal["contains", "equals"] = "contains"
    full_name_length: Annotated[int, Meta(ge=1)] = 63
    service_account_varies: bool = False
    actions: Actions | None = None
    pod_identity: PodIdentitySupport | None = None
