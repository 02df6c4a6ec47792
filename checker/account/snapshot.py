"""The file that `hopcheck observe` writes: what one Region of one account ran at one time."""

from __future__ import annotations

from datetime import date, datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

FORMAT_VERSION = 1
METRIC_DAYS = 14
"""How far back `observe` counts IMDSv1 calls."""
Time = Annotated[datetime, Meta(tz=True)]
HopLimit = Annotated[int, Meta(ge=1, le=64)]
CLUSTER_TAG_PREFIX = "kubernetes.io/cluster/"


class _Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An unknown field is an error, because skipping a misspelt one would silently drop evidence."""


class MetadataOptions(_Record, frozen=True, kw_only=True):
    """None where nothing is set."""

    hop_limit: HopLimit | None = None
    tokens: Literal["required", "optional"] | None = None
    endpoint: Literal["enabled", "disabled"] | None = None


class ObservedCluster(_Record, frozen=True, kw_only=True):
    name: str
    version: str | None = None


class ObservedGroup(_Record, frozen=True, kw_only=True):
    """A managed node group."""

    cluster: str
    name: str
    version: str | None = None
    ami_type: str | None = None
    role: str | None = None
    template: str | None = None
    """The id of its launch template, or else the name."""
    template_version: str | None = None


class ObservedInstance(_Record, frozen=True, kw_only=True):
    """A running node."""

    id: str
    cluster: str
    group: str | None = None
    """The name of its managed, eksctl or kOps group."""
    scaling_group: str | None = None
    node_class: str | None = None
    """The name of its Karpenter class."""
    image: str | None = None
    profile: str | None = None
    """The name of its instance profile."""
    template: str | None = None
    template_version: str | None = None
    options: MetadataOptions = MetadataOptions()


class ObservedImage(_Record, frozen=True, kw_only=True):
    id: str
    name: str | None = None
    architecture: str | None = None
    imds_support: str | None = None


class ObservedTemplate(_Record, frozen=True, kw_only=True):
    """One version of a launch template."""

    id: str
    version: int
    name: str | None = None
    is_default: bool = False
    is_latest: bool = False
    image: str | None = None
    options: MetadataOptions = MetadataOptions()


class ObservedProfile(_Record, frozen=True, kw_only=True):
    name: str
    role: str


class ObservedPolicy(_Record, frozen=True, kw_only=True):
    """A policy of a node role."""

    role: str
    """The role's name."""
    name: str
    arn: str | None = None
    """None for an inline policy."""
    document: dict[str, Any] | None = None
    """None if it could not be read."""


class ObservedAddon(_Record, frozen=True, kw_only=True):
    cluster: str
    name: str
    version: str | None = None
    role: str | None = None
    """The ARN of its IRSA role."""
    has_pod_identity: bool = False


class ObservedAssociation(_Record, frozen=True, kw_only=True):
    """A Pod Identity association."""

    cluster: str
    namespace: str
    service_account: str
    role: str | None = None
    """None if only the list of associations was read."""


class ServiceUse(_Record, frozen=True, kw_only=True):
    """The last time that a role called a service, from IAM's last-accessed report."""

    role: str
    """The role's name."""
    service: str
    """As in actions, such as `sqs`."""
    last_used: date
    reported: date
    region: str | None = None


class TokenlessCalls(_Record, frozen=True, kw_only=True):
    """The sum of `MetadataNoToken`. An instance without data points has no record, since that is not zero."""

    instance: str
    count: int


class MissedCall(_Record, frozen=True, kw_only=True):
    """A gap in the evidence."""

    call: str
    """Such as `iam:ListRolePolicies`."""
    about: str = ""
    reason: str


class Snapshot(_Record, frozen=True, kw_only=True):
    """Also holds AWS CLI output, which has no time and may lack the account or Region."""

    hopcheck_snapshot: int
    account: str | None = None
    region: str | None = None
    time: Time | None = None
    gaps: tuple[MissedCall, ...] = ()
    defaults: MetadataOptions | None = None
    """The account's IMDS defaults; None if they were not read."""
    clusters: tuple[ObservedCluster, ...] = ()
    groups: tuple[ObservedGroup, ...] = ()
    addons: tuple[ObservedAddon, ...] = ()
    associations: tuple[ObservedAssociation, ...] = ()
    templates: tuple[ObservedTemplate, ...] = ()
    images: tuple[ObservedImage, ...] = ()
    profiles: tuple[ObservedProfile, ...] = ()
    policies: tuple[ObservedPolicy, ...] = ()
    service_uses: tuple[ServiceUse, ...] = ()
    instances: tuple[ObservedInstance, ...] = ()
    tokenless_calls: tuple[TokenlessCalls, ...] = ()


def as_json(snapshot: Snapshot) -> bytes:
    return msgspec.json.format(msgspec.json.encode(snapshot), indent=2) + b"\n"


def name_in(arn: str) -> str:
    """The name of a role, policy or instance profile, from its ARN or its name."""
    return arn.rpartition("/")[2]
