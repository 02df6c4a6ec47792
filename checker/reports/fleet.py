"""`hopcheck nodes` as JSON, Markdown and CSV, and the words that these share with the terminal's view."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import asdict

from checker.common.caching import grouped
from checker.common.words import count, listed
from checker.fleet import Counts, Fleet, FleetCluster, by_advice
from checker.reports import sentences, summary
from checker.reports.groups import unchecked_by_reason
from checker.reports.json import dump
from checker.reports.markup import bullets, code, headline, prose, sentence, table_row
from checker.reports.names import full_name
from checker.reports.text import one_line, printable
from checker.result import Node, Result
from checker.version import __version__

SCHEMA_VERSION = 1
COUNT_TITLES = ("Open", "Closed", "Undetermined", "Unchecked", "AL2")
_FIND_THE_USER = "add your manifests or a kubectl dump to the paths, and a snapshot with --observed"
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def numbers(counts: Counts) -> tuple[int, ...]:
    return counts.open, counts.closed, counts.undetermined, counts.unchecked, counts.al2


def status(cluster: FleetCluster) -> str:
    """A cluster is `closed` only if all its nodes were checked, and nothing breaks."""
    counts = cluster.counts
    if remaining := counts.open + counts.undetermined:
        if counts.ready_to_close == remaining:
            return "ready to close"
        return f"{counts.ready_to_close} of {remaining} ready" if counts.ready_to_close else "not ready"
    if any(node.verdict in sentences.BROKEN_VERDICTS for node in cluster.nodes):
        return "closed, with errors"
    if any(gap.may_hold_nodes for gap in cluster.unchecked):
        return "not fully checked"
    return "closed" if counts.closed else "no nodes"


def name(result: Result, cluster: FleetCluster) -> str:
    named = f"cluster {cluster.name}" if cluster.name else "unnamed cluster"
    root = "" if cluster.root == cluster.name else cluster.root
    return full_name(result, root, named, [cluster.environment])


def short_names(fleet: Fleet) -> list[str]:
    """For a table. The environment, and then the root, is added only where the name does not tell a cluster apart."""
    names = Counter(each.name for each in fleet.clusters)
    in_environment = Counter((each.name, each.environment) for each in fleet.clusters)

    def short_name(cluster: FleetCluster) -> str:
        if cluster.name and names[cluster.name] == 1:
            return cluster.name
        needs_root = not (cluster.name and cluster.environment) or in_environment[cluster.name, cluster.environment] > 1
        root = f" in {cluster.root}" if needs_root and cluster.root not in ("", ".") else ""
        return f"{cluster.name or 'unnamed'}{root}" + (f" ({cluster.environment})" if cluster.environment else "")

    return list(map(short_name, fleet.clusters))


def node_cells(cluster: FleetCluster, node: Node, *, with_endpoint: bool) -> dict[str, str]:
    return {
        "Node source": node.address + (f" in {node.root}" if node.root != cluster.root else ""),
        "Kind": node.kind + (" (new)" if node.change == "new" else ""),
        "AMI": sentences.transition(node, "ami_family"),
        "Hops": sentences.transition(node, "hop_limit"),
        "Tokens": sentences.transition(node, "http_tokens"),
        **({"Endpoint": sentences.transition(node, "http_endpoint")} if with_endpoint else {}),
        "Origin": sentences.origin(node),
        "Verdict": sentences.node_verdict(node),
    }


def shows_endpoint(result: Result) -> bool:
    return any(sentences.transition(node, "http_endpoint") not in ("enabled", "?") for node in result.nodes)


def closing_advice(cluster: FleetCluster) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Each heading with its obstacles, grouped by advice. A heading names nodes unless it is about them all."""
    by_nodes = grouped((obstacle.nodes, obstacle) for obstacle in cluster.obstacles)
    for nodes, obstacles in by_nodes.items():
        is_all = len(nodes) == cluster.counts.open + cluster.counts.undetermined
        yield "in the way of closing" + ("" if is_all else f" {listed(nodes, most=3)}"), by_advice(obstacles)
    if hints := [f"{hint.text} ({hint.location})" if hint.location else hint.text for hint in cluster.hints]:
        yield "check before closing", {_FIND_THE_USER: hints}


def final_summary(fleet: Fleet) -> str:
    result, ready = fleet.result, fleet.totals.ready_to_close
    incomplete = f"{summary.verdict(result)}." if result.problems or summary.serious_gaps(result) else ""
    next_step = (
        f"{count(ready, 'node source')} {'is' if ready == 1 else 'are'} ready for `hopcheck fix --strategy close`."
    )
    return " ".join(filter(None, (incomplete, summary.coverage(result), next_step if ready else "")))


def as_json(fleet: Fleet) -> str:
    result = fleet.result
    head = {"schema_version": SCHEMA_VERSION, "version": __version__}
    clusters = [asdict(cluster) | {"status": status(cluster)} for cluster in fleet.clusters]
    rest = {"unchecked": result.unchecked, "problems": result.problems, "checked": result.checked}
    return dump({**head, "totals": fleet.totals, "clusters": clusters, **rest})


def as_csv(fleet: Fleet) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    counted = (title.lower() for title in COUNT_TITLES)
    writer.writerow(("cluster", "root", "environment", *counted, "ready_to_close", "status", "in_the_way"))
    for each in fleet.clusters:
        names = map(_spreadsheet_text, (each.name, each.root, each.environment))
        in_the_way = _spreadsheet_text(" / ".join(_summaries(each)))
        writer.writerow((*names, *numbers(each.counts), each.counts.ready_to_close, status(each), in_the_way))
    return text.getvalue()


def _spreadsheet_text(text: str | None) -> str:
    """An apostrophe keeps a cell from being read as a formula or a number. Some locales start a cell at each `;`."""
    first, *others = printable(one_line(text or "")).split(";")
    is_number = re.fullmatch(r"[\d.,:/ -]*\d(?:[eE]\d+)?", first)
    return ";".join((f"'{first}" if is_number else _without_formula(first), *map(_without_formula, others)))


def _without_formula(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(' "').startswith(_FORMULA_STARTS) else cell


def _summaries(cluster: FleetCluster) -> list[str]:
    return list(dict.fromkeys(obstacle.summary for obstacle in cluster.obstacles))


def as_markdown(fleet: Fleet) -> str:
    result = fleet.result
    blocks = ["## IMDS by cluster", _overview(fleet), prose(final_summary(fleet))]
    blocks.append(bullets([sentence(sentences.problem_text(problem)) for problem in result.problems]))
    for cluster in fleet.clusters:
        blocks += _section(result, cluster) if cluster.nodes else ()
    if gaps := unchecked_by_reason(result, result.unchecked):
        blocks += ["### Unchecked", bullets([prose(f"{listed(names)}: {reason}") for reason, names in gaps.items()])]
    return printable("\n\n".join(filter(None, blocks)) + "\n")


def _overview(fleet: Fleet) -> str:
    if not fleet.clusters:
        return ""
    rows = [("Cluster", *COUNT_TITLES, "Status", "In the way"), ("---", *("--:" for _ in COUNT_TITLES), "---", "---")]
    for short_name, each in zip(short_names(fleet), fleet.clusters, strict=True):
        in_the_way = "<br>".join(map(prose, _summaries(each)))
        rows.append((code(short_name), *map(str, numbers(each.counts)), status(each), in_the_way))
    if len(fleet.clusters) > 1:
        rows.append(("**Total**", *map(str, numbers(fleet.totals)), "", ""))
    return "\n".join(table_row(*row) for row in rows)


def _section(result: Result, cluster: FleetCluster) -> Iterator[str]:
    yield f"### {headline(name(result, cluster))}"
    with_endpoint = shows_endpoint(result)
    cells = [node_cells(cluster, node, with_endpoint=with_endpoint) for node in cluster.nodes]
    rows = (cells[0], ["---"] * len(cells[0]), *(map(prose, row.values()) for row in cells))
    yield "\n".join(table_row(*row) for row in rows)
    for heading, items in closing_advice(cluster):
        yield f"{headline(heading)}:"
        for advice, texts in items.items():
            yield from (bullets(list(map(prose, texts))), f"→ {sentence(advice)}")


FORMATS = {"json": as_json, "markdown": as_markdown, "csv": as_csv}
