"""The format of `hopcheck.toml`. The published JSON Schema is generated from it."""

from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from checker.config.validation import Text
from checker.result import Confidence, Severity

Addresses = Annotated[tuple[Text, ...], Meta(description="Address patterns of node sources where no pod needs IMDS.")]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Account(Table, frozen=True):
    """The IMDS defaults of the AWS account, where no checked root sets them."""

    hop_limit: Annotated[int, Meta(ge=1, le=64)] | None = None
    http_tokens: Literal["required", "optional"] | None = None
    http_endpoint: Literal["enabled", "disabled"] | None = None


class OtherThanEntry(Table, frozen=True):
    """A value that is not known, except that it is none of these."""

    other_than: Annotated[tuple[Text, ...], Meta(min_length=1)]


class RootEntry(Table, frozen=True):
    """The variable files of one or more roots, or one of their environments."""

    path: Annotated[Text, Meta(description="The root's folder, or a pattern.")]
    var_files: Annotated[tuple[Text, ...], Meta(description="Relative to the root. A later file wins.")] = ()
    environment: Annotated[
        str | None,
        Meta(description='Makes the entry one environment; "" is the one without a name. Otherwise it applies to all.'),
    ] = None
    workspace: Annotated[Text | None, Meta(description="The value of terraform.workspace in that environment.")] = None
    variables: Annotated[
        dict[str, str | int | bool | OtherThanEntry], Meta(description="Values by variable. They win over var_files.")
    ] = {}
    no_imds_needed: Addresses = ()


class ClusterEntry(Table, frozen=True):
    """The folders and files whose contents belong to one cluster."""

    name: Text
    paths: Annotated[tuple[Text, ...], Meta(min_length=1, description="Folders and files, or patterns.")] = ()
    environment: Annotated[
        Text | None, Meta(description="Where a root makes the cluster in several environments, the one that is meant.")
    ] = None
    no_imds_needed: Addresses = ()


class StandInEntry(Table, frozen=True):
    """A local folder to read in place of a module that is not downloaded."""

    source: Annotated[Text, Meta(description="The module's source, or a pattern.")]
    path: Text


class IgnoreEntry(Table, frozen=True):
    """Suppresses one rule's findings by address."""

    rule: Text
    address: Annotated[Text, Meta(description="An address, in which * stands for any text.")]
    reason: Text
    root: Annotated[Text | None, Meta(description="Only in this folder or plan file, or those of a pattern.")] = None
    expires: Annotated[date | None, Meta(description="The last day on which it holds.")] = None


class ConfigFile(Table, frozen=True):
    """hopcheck.toml. Paths are relative to its folder."""

    version: Literal[1]
    fail_on: Annotated[Severity | None, Meta(description="The lowest severity that fails a check.")] = None
    fail_on_unchecked: Annotated[bool, Meta(description="Exit 2 if anything that may hold nodes is unchecked.")] = False
    min_confidence: Annotated[Confidence | None, Meta(description="The lowest confidence that is reported.")] = None
    baseline: Annotated[Text | None, Meta(description="A file from `hopcheck check --write-baseline`.")] = None
    policies: Annotated[tuple[Text, ...], Meta(description="Folders of your own rules.")] = ()
    observed: Annotated[
        tuple[Text, ...], Meta(description="Snapshots of `hopcheck observe`, or the AWS CLI's JSON.")
    ] = ()
    exclude: Annotated[tuple[Text, ...], Meta(description="Patterns of paths that a folder scan leaves out.")] = ()
    no_imds_needed: Addresses = ()
    rules: Annotated[
        dict[str, Literal["off", "on", "note", "warning", "error"]],
        Meta(description="By rule id: turn it off, turn it on, or turn it on with a severity."),
    ] = {}
    account: Account = Account()
    roots: tuple[RootEntry, ...] = ()
    clusters: tuple[ClusterEntry, ...] = ()
    stand_ins: tuple[StandInEntry, ...] = ()
    ignores: tuple[IgnoreEntry, ...] = ()
    workloads: tuple[dict[str, Any], ...] = ()
