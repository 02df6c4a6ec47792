"""Changes that bring no new finding, since their nodes had one at the base already. They are listed as unchecked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

from checker.common.patterns import regex
from checker.engine.accounting.feeds import may_decide
from checker.engine.analysis import Analysis
from checker.graph import InputError, Unchecked
from checker.terraform.source.graph import SourceGraph

_OUTPUT = regex(r"\.outputs\.([\w-]+)")
"""As `terraform_remote_state` and Terragrunt's `dependency` are read."""


def changed_outputs(now: Analysis, at_base: Mapping[int, SourceGraph]) -> Iterator[Unchecked]:
    """Outputs that get another value, while a root with undetermined nodes reads an output of that name."""
    nodes = (node for node in now.assessment.nodes if node.imds.pods_reach is None)
    roots = {node.root for node in nodes}
    graphs = (graph.source for graph in now.graphs.values() if graph.source and graph.root in roots and not graph.plan)
    readers = {name: graph.root for graph in graphs for name in _outputs_read(graph)}
    for position, earlier in at_base.items() if readers else ():
        graph = now.graphs[position].source
        if graph is None or graph is earlier:
            continue
        with suppress(InputError, RecursionError):  # such a root cannot be applied
            for name in sorted(readers.keys() & graph.top.module.outputs.keys() & earlier.top.module.outputs.keys()):
                is_changed = graph.top.outputs.at(name).plain() != earlier.top.outputs.at(name).plain()
                if is_changed and readers[name] != graph.root and may_decide(name, "", "nodes", is_for_nodes=True):
                    reason = (
                        f"this change alters it, and the nodes of {readers[name]} may depend on it; check their plan"
                    )
                    yield Unchecked(graph.root, f"output.{name}", reason, graph.environment, may_hold_workloads=False)


def _outputs_read(graph: SourceGraph) -> Iterator[str]:
    texts = [source.text for callee in graph.callees() for source in callee.module.sources if source.owned]
    texts += (each.span.text for layer in (graph.unit.layers if graph.unit else ()) for each in layer.body.statements)
    return (name for text in texts for name in _OUTPUT.findall(text))


def new_doubtful_workloads(now: Analysis, then: Analysis) -> Iterator[Unchecked]:
    """On nodes that break another workload already, these get no `imds-undetermined` of their own."""
    at_risk = (each for each in then.assessment.survey.workloads if each.may_rely)
    old = {(each.root, each.address) for each in at_risk}
    roots = {each.root for each in now.assessment.survey.workloads}
    moved = {address for root, address in old if root not in roots}
    found = {}
    for verdict in now.assessment.verdicts:
        for presence in verdict.doubtful if verdict.outcome == "workload-breaks" else ():
            workload = presence.workload
            if (workload.root, workload.address) not in old and workload.address not in moved:
                found[workload] = Unchecked(
                    workload.root,
                    workload.address,
                    "it may now need IMDS on nodes that block it; `hopcheck explain` with its address says why",
                    workload.environment,
                    may_hold_nodes=False,
                    may_break_workloads=True,
                )
    yield from found.values()
