"""SARIF 2.1.0, with every field that GitHub code scanning asks for."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from checker.common.caching import grouped
from checker.reports import sentences, summary
from checker.reports.diagnostics import INCOMPLETE, Diagnostic, diagnostics
from checker.reports.json import dump
from checker.reports.names import name_of
from checker.reports.paths import from_repository_root
from checker.reports.text import clipped, one_line
from checker.result import Fix, Location, Replacement, Result, RuleInfo
from checker.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MOST_RESULTS = 25_000  # GitHub refuses a run with more
_LONGEST_DESCRIPTION = 1024

Json = dict[str, Any]


def render(result: Result) -> str:
    result = from_repository_root(result)
    items = diagnostics(result)[:_MOST_RESULTS]
    rules = {rule.id: rule for rule in (*result.rules, INCOMPLETE)}
    for item in items:
        rules.setdefault(item.rule, RuleInfo(id=item.rule, severity=item.severity, title=item.rule))
    indexes = {rule_id: index for index, rule_id in enumerate(rules)}
    notices = [("error", sentences.problem_text(problem)) for problem in result.problems]
    notices += [("warning", f"Unchecked: {name_of(result, item)}: {item.reason}") for item in result.unchecked]
    notices += [("note", f"Removed: {name_of(result, node)}") for node in result.removed]
    notices += [("note", f"Not compared: {text}") for text in summary.without_before(result)]
    invocation = {
        "executionSuccessful": result.exit_code != 2,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(one_line(text))} for level, text in notices
        ],
    }
    run = {
        "tool": {"driver": {"name": "hopcheck", "version": __version__, "rules": list(map(_rule, rules.values()))}},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [_result(item, indexes[item.rule]) for item in items],
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: RuleInfo) -> Json:
    title = rule.title or rule.id
    description = rule.description.strip() or title
    first_paragraph = " ".join(description.split("\n\n")[0].split())
    return {
        "id": rule.id,
        "shortDescription": {"text": clipped(title, _LONGEST_DESCRIPTION)},
        "fullDescription": {"text": clipped(first_paragraph, _LONGEST_DESCRIPTION)},
        "help": {"text": description, "markdown": description},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(diagnostic: Diagnostic, rule_index: int) -> Json:
    place: Json = {"physicalLocation": _physical(diagnostic.location)}
    entry: Json = {
        "ruleId": diagnostic.rule,
        "ruleIndex": rule_index,
        "level": diagnostic.severity,
        "message": _message(diagnostic.text),
        "locations": [place],
        "partialFingerprints": {"hopcheck/v1": diagnostic.fingerprint},
    }
    if finding := diagnostic.finding:
        place["logicalLocations"] = [{"fullyQualifiedName": finding.address, "kind": "resource"}]
        entry["properties"] = {"confidence": finding.confidence}
        if finding.environment:
            entry["properties"]["environment"] = finding.environment
        entry["relatedLocations"] = [
            {"id": number, "physicalLocation": _physical(item.location), "message": _message(one_line(item.text))}
            for number, item in enumerate(finding.evidence, 1)
            if item.location
        ]
        entry["fixes"] = [_fix(fix) for fix in finding.fixes if fix.replacements]
    return {name: value for name, value in entry.items() if value != []}


def _message(text: str) -> Json:
    """SARIF reads `[text](target)` as a link even in plain text."""
    return {"text": text.replace("](", "] (")}


def _artifact(file: str) -> Json:
    return {"uri": quote(file, errors="surrogateescape")}


def _physical(location: Location) -> Json:
    region = {
        "startLine": location.line,
        "startColumn": location.column,
        "endLine": location.line,
        "endColumn": max(location.column, location.end_column),
    }
    return {"artifactLocation": _artifact(location.file), "region": region}


def _fix(fix: Fix) -> Json:
    by_file = grouped((edit.file, _replacement(edit)) for edit in fix.replacements)
    changes = [{"artifactLocation": _artifact(file), "replacements": edits} for file, edits in by_file.items()]
    return {"description": _message(one_line(sentences.fix_title(fix))), "artifactChanges": changes}


def _replacement(edit: Replacement) -> Json:
    """A region without columns stops before its last line break, so only a deletion reaches into the next line."""
    if not edit.text:
        return {"deletedRegion": {"startLine": edit.start_line, "endLine": edit.end_line + 1, "endColumn": 1}}
    return {
        "deletedRegion": {"startLine": edit.start_line, "endLine": edit.end_line},
        "insertedContent": {"text": edit.text.removesuffix("\n").removesuffix("\r")},
    }
