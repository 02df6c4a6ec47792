"""The result of a check: what the Python API returns and every report renders."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from checker.graph import Span, Unchecked
from checker.graph.subject import Severity

Confidence = Literal["certain", "likely"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

__all__ = [
    "SEVERITIES",
    "Base",
    "Cause",
    "Checked",
    "ClusterUpgrade",
    "Confidence",
    "Evidence",
    "Finding",
    "Fix",
    "ImdsState",
    "Location",
    "Node",
    "Observed",
    "Problem",
    "Reason",
    "RemovedNode",
    "Replacement",
    "Result",
    "RuleInfo",
    "Severity",
    "Suppressed",
    "Unchecked",
    "UnusedSuppression",
    "WithoutBefore",
]


class Location(Struct, frozen=True):
    """A stretch of one line. Lines and columns count characters from 1, and `end_column` is just past the end."""

    file: str
    """Relative to the working directory, with forward slashes."""
    line: int
    column: int = 1
    end_column: int = 1

    @classmethod
    def of(cls, span: Span | None) -> Location | None:
        """The first line of a span, if it lies in a file that the user owns."""
        if span is None or not span.file.owned:
            return None
        line, column = span.file.position(span.start)
        end = min(span.end, span.file.line_end(span.start))
        return cls(span.file.name, line, column, column + len(span.file.text[span.start : end].rstrip()))

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Evidence(Struct, frozen=True):
    text: str
    location: Location | None = None


class Reason(Struct, frozen=True):
    """One branch of `hopcheck explain`."""

    text: str
    location: Location | None = None
    children: tuple[Reason, ...] = ()


class Replacement(Struct, frozen=True):
    """Whole lines `start_line` to `end_line` of a file become `text`, which keeps its line ends.

    It always covers at least one existing line: an insertion repeats the line beside it.
    """

    file: str
    start_line: int
    end_line: int
    text: str


class Fix(Struct, frozen=True, kw_only=True):
    strategy: str
    title: str
    patch: str | None = None
    """A unified diff for `git apply`, already applied in memory and checked again."""
    masked_patch: str | None = None
    """In place of `patch` when its lines could hold a secret: the same diff with `***`, to read and not to apply."""
    snippet: str | None = None
    """Text to paste."""
    language: Literal["hcl", "yaml"] = "hcl"
    """Of the snippet."""
    no_patch_reason: str | None = None
    impact: str | None = None
    """The main cost in a few words, such as "replaces the group"."""
    costs: tuple[str, ...] = ()
    """Every cost as a sentence, and what is left to do by hand."""
    command: str | None = None
    """The `hopcheck fix` command that makes the change. None when no edit is known."""
    preferred: bool = False
    """`hopcheck fix` applies it when no strategy is named."""
    replacements: tuple[Replacement, ...] = ()
    """The same change as `patch`, in order and without overlap."""
    settles: tuple[str, ...] = ()
    """The fingerprints of the other findings that were gone when the patch was tried."""

    @property
    def diff(self) -> str | None:
        """The change as a report shows it."""
        return self.patch or self.masked_patch


class Finding(Struct, frozen=True, kw_only=True):
    rule: str
    severity: Severity
    confidence: Confidence
    root: str
    environment: str | None = None
    """None if its root has only one environment, or if the finding is the same in all of them."""
    environments: tuple[str | None, ...] = ()
    """The names of all its root's environments, if the finding is the same in each."""
    address: str
    message: str
    location: Location | None = None
    source_line: str | None = None
    """The line at `location`, with secrets masked."""
    caption: str | None = None
    evidence: tuple[Evidence, ...] = ()
    symptoms: tuple[str, ...] = ()
    """What the user would have met after applying."""
    fixes: tuple[Fix, ...] = ()
    introduced: bool | None = None
    """Whether this change brings it about; None without a plan or a base revision."""
    fingerprint: str = ""
    """Unique in a result, and the same when lines move or the command runs in another folder."""
    cause: str = ""
    """The same for the findings of a rule that have one cause. It may differ between releases."""


class ImdsState(Struct, frozen=True, kw_only=True):
    ami_family: str | None = None
    hop_limit: int | None = None
    http_tokens: str | None = None
    http_endpoint: str | None = None
    pods_reach_imds: bool | None = None


class Cause(Struct, frozen=True, kw_only=True):
    """A setting whose change replaces or rolls nodes."""

    setting: str
    """As the user would write it, such as `enable_monitoring` or `metadata_options.http_tokens`."""
    before: str | None = None
    after: str | None = None
    """Both are None where a value is unset, unknown, long, or of a kind that could hold a secret."""
    default_of: str | None = None
    """The module whose default the new value is, if the user never wrote it."""
    location: Location | None = None


class Node(ImdsState, frozen=True, kw_only=True):
    root: str
    environment: str | None = None
    address: str
    kind: str
    """`managed`, `self-managed`, `karpenter`, `auto-mode`, `kops` or `eksctl`."""
    cluster: str | None = None
    change: Literal["new", "changed", "existing"] | None = None
    origin: Literal["chosen", "default", "observed"] | None = None
    """Of the hop limit."""
    set_by: str | None = None
    """Who sets the hop limit, such as "EKS" or "launch template"."""
    confidence: Confidence = "certain"
    verdict: str = "undetermined"
    """`reachable`, `closed`, `blocked-by-default`, `access-lost`, `workload-breaks`, `disabled`, `undetermined` or
    `behind-overlay`."""
    before: ImdsState | None = None
    location: Location | None = None
    effect: Literal["replaced", "rolled"] | None = None
    """What the change does to its running nodes: another group takes its place, or it renews them a few at a time."""
    causes: tuple[Cause, ...] = ()
    name: str | None = None
    """What its owners call it within its cluster: the group's name, its key in a map, or the name of its class."""
    version: str | None = None
    """Of Kubernetes."""
    version_before: str | None = None


class RemovedNode(Struct, frozen=True, kw_only=True):
    """A node source that ran before the change, and is gone after it."""

    root: str
    environment: str | None = None
    address: str
    kind: str
    cluster: str | None = None
    name: str | None = None


class ClusterUpgrade(Struct, frozen=True, kw_only=True):
    """A control plane that the change moves to another Kubernetes version."""

    root: str
    environment: str | None = None
    cluster: str | None = None
    version_before: str
    version: str


class Problem(Struct, frozen=True):
    """An input that could not be checked. The message names the file."""

    message: str
    hint: str | None = None
    location: Location | None = None


class Suppressed(Struct, frozen=True, kw_only=True):
    """A finding or an unchecked entry that is counted but not reported."""

    rule: str
    """`unchecked` for an unchecked entry."""
    root: str
    environment: str | None = None
    address: str
    by: Literal["comment", "configuration", "baseline", "changed-only", "min-confidence"]
    reason: str | None = None
    location: Location | None = None


class UnusedSuppression(Struct, frozen=True, kw_only=True):
    rule: str
    """For an entry of `[[workloads]]` that matches nothing, that table's name."""
    reason: str
    """Why it has no effect, such as "it expired on 2026-01-31"."""
    location: Location | None = None


class RuleInfo(Struct, frozen=True, kw_only=True):
    id: str
    severity: Severity
    title: str
    description: str = ""
    """Markdown."""


class Base(Struct, frozen=True):
    """The revision that `--base` compares with."""

    ref: str
    commit: str
    """The merge base of `ref` and HEAD, in short."""


class WithoutBefore(Struct, frozen=True, kw_only=True):
    """A root that the base revision says nothing about."""

    root: str
    environment: str | None = None
    reason: str
    """Such as "it is new"."""


class Observed(Struct, frozen=True, kw_only=True):
    """A file of evidence from the account."""

    file: str
    account: str | None = None
    region: str | None = None
    time: str | None = None
    """In ISO 8601. None for the AWS CLI's JSON, which does not say."""


class Checked(Struct, frozen=True, kw_only=True):
    roots: tuple[str, ...] = ()
    plans: tuple[str, ...] = ()
    clusters: int = 0
    workloads: int = 0
    environments: tuple[str, ...] = ()
    base: Base | None = None
    without_before: tuple[WithoutBefore, ...] = ()
    observed: tuple[Observed, ...] = ()


class Result(Struct, frozen=True, kw_only=True):
    nodes: tuple[Node, ...] = ()
    removed: tuple[RemovedNode, ...] = ()
    upgrades: tuple[ClusterUpgrade, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    findings: tuple[Finding, ...] = ()
    """The most severe first."""
    problems: tuple[Problem, ...] = ()
    suppressed: tuple[Suppressed, ...] = ()
    unused_suppressions: tuple[UnusedSuppression, ...] = ()
    checked: Checked = Checked()
    rules: tuple[RuleInfo, ...] = ()
    """The rules that ran."""
    fail_on: Severity = "error"
    fail_on_unchecked: bool = False
    changed_only: bool = False
    edited_files: dict[str, tuple[str | None, ...]] = {}
    """The lines of each file that a fix edits, for suggestions. None is a line with a secret. Not in the JSON."""

    @property
    def blocking(self) -> tuple[Finding, ...]:
        """The findings at or above `fail_on`."""
        failing = SEVERITIES[: SEVERITIES.index(self.fail_on) + 1]
        return tuple(finding for finding in self.findings if finding.severity in failing)

    @property
    def may_miss_nodes(self) -> bool:
        """Whether something that may hold nodes could not be looked at."""
        return any(entry.may_hold_nodes for entry in self.unchecked)

    @property
    def exit_code(self) -> int:
        if self.problems or (self.fail_on_unchecked and self.may_miss_nodes):
            return 2
        return 1 if self.blocking else 0
