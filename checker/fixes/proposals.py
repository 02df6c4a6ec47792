"""What a strategy advises for a finding. Advice needs no source, so it is also given for a plan alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from checker.edits.alignment import aligned
from checker.edits.values import NewValue, hcl_lines
from checker.eks.faults import Cure, Fault
from checker.eks.model import NodeSource
from checker.eks.verdicts import Verdict
from checker.eks.workloads import Workload
from checker.fixes.intents import Intent
from checker.graph import Graph, Resource
from checker.policy import Judgement

NO_SOURCE = "a plan has no source to patch; add --source DIR"
NO_MORE_NODES = "replaces no more nodes than the change itself does"


class FixCase(Struct, frozen=True, eq=False, kw_only=True):
    """A finding, with the thing in the model that it is about."""

    judgement: Judgement
    verdict: Verdict | None = None
    workload: Workload | None = None
    graph: Graph | None = None
    resource: Resource | None = None
    nodes: Sequence[NodeSource] = ()
    """The node sources that have `resource` as their group or launch template."""

    @property
    def cure(self) -> Cure | None:
        fault = self.judgement.explanation
        return fault.cure if isinstance(fault, Fault) else None

    @property
    def node(self) -> NodeSource | None:
        return self.verdict.node if self.verdict else None

    @property
    def home(self) -> Graph | None:
        """The root of the subject."""
        subject = self.node or self.workload
        return subject.graph if subject else self.graph

    def is_about(self, fact: str) -> bool:
        """Whether the rule's `select` or `require` reads a fact. Strategies test that, and never a rule's id."""
        return fact in self.judgement.rule.facts

    @property
    def contradiction(self) -> str:
        """How the source differs from what was planned, for the resources of this finding. Empty if it does not."""
        resources = [self.resource, self.workload and self.workload.resource]
        if verdict := self.verdict:
            resources += [verdict.node.resource, verdict.node.template, *(each.resource for each in verdict.relying)]
        return next((r.contradiction for r in resources if r and r.contradiction), "")


class Proposal(Struct, frozen=True, kw_only=True):
    title: str
    impact: str = ""
    costs: Sequence[str] = ()
    """A candidate may replace these with costs of its own."""
    more_costs: Sequence[str] = ()
    """These hold however the change is made."""
    snippet: str = ""
    language: Literal["hcl", "yaml"] = "hcl"
    intent: Intent = Intent()
    """What a patch may change. The guard refuses a patch that changes more."""
    refusal: str = ""
    """Why there can be no patch, if that is clear without reading the source."""


def rolling(node: NodeSource, proposal: Proposal) -> Proposal:
    """Adds what it costs to roll a change out to running nodes."""
    if node.change == "new":
        return proposal
    return replace(proposal, impact=node.traits.roll_out_impact, costs=[node.traits.roll_out])


def no_node_impact(case: FixCase) -> str:
    """The impact of a fix that leaves the nodes alone. It must not hide what the change under review does to them."""
    node = case.node
    if node is None or node.before is None:
        return "changes no node"
    is_replaced = node.resource is not None and node.resource.action == "replace"
    if is_replaced or node.before.values != node.imds.values:
        return NO_MORE_NODES
    return "changes no node"


def hcl_snippet(entries: dict[str, NewValue], comment: str = "") -> str:
    return (f"# {' '.join(comment.split())}\n" if comment else "") + aligned("".join(hcl_lines(entries, "")))
