"""JUnit XML, as GitLab and Jenkins read it."""

from __future__ import annotations

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from checker.reports import sentences
from checker.reports.diagnostics import diagnostics
from checker.reports.names import environments_of, name_of
from checker.reports.paths import from_repository_root
from checker.reports.text import lines_of, one_line, printable
from checker.result import Result


class _Suite:
    def __init__(self) -> None:
        self.element = Element("testsuite", name="hopcheck")
        self._names: Counter[tuple[str, str]] = Counter()

    def add(
        self, group: str, name: str, *, file: str = "", outcome: str = "", message: str = "", text: str = ""
    ) -> None:
        group, name = one_line(group), one_line(name)
        self._names[group, name] += 1
        if (number := self._names[group, name]) > 1:  # GitLab keeps only the first of equal names
            name = f"{name} ({number})"
        case = SubElement(self.element, "testcase", classname=f"hopcheck.{group}", name=name, time="0")
        if file:
            case.set("file", one_line(file))
        if outcome:
            child = SubElement(case, outcome, {"message": one_line(message)} if message else {})
            child.text = printable(text or message)


def render(result: Result) -> str:
    result = from_repository_root(result)
    suite = _Suite()
    _add_diagnostics(suite, result)
    reported = {(each.root, name, each.address) for each in result.findings for name in environments_of(each)}
    for node in result.nodes:
        if (node.root, node.environment, node.address) not in reported:
            suite.add("nodes", name_of(result, node), file=node.location.file if node.location else "")
    for gone in result.removed:
        suite.add("removed", name_of(result, gone))
    for item in result.unchecked:
        suite.add("unchecked", name_of(result, item), outcome="skipped", message=item.reason)
    if not len(suite.element):  # Jenkins refuses a report without cases
        suite.add("nodes", "no EKS nodes found")
    counts = {"tests": str(len(suite.element)), "time": "0"}
    for attribute, outcome in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        counts[attribute] = str(len(suite.element.findall(f"testcase/{outcome}")))
    suite.element.attrib.update(counts)
    document = Element("testsuites", counts, name="hopcheck")
    document.append(suite.element)
    indent(document)
    xml = tostring(document, encoding="us-ascii").decode().replace("##", "#&#35;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def _add_diagnostics(suite: _Suite, result: Result) -> None:
    """Only what fails the check fails a case. Other findings pass, with their text as the case's output."""
    blocking = {finding.severity for finding in result.blocking}
    for item in diagnostics(result):
        file = item.location.file
        if item.finding is None:
            suite.add(item.rule, "inputs", file=file, outcome="error", message=item.headline)
            continue
        text = f"{item.location}: {item.severity}: {item.text}"
        if (fix := sentences.main_fix(item.finding)) and (code := fix.diff or fix.snippet):
            text += "\n\n" + "\n".join(lines_of(code))
        name = name_of(result, item.finding)
        if item.severity in blocking:
            suite.add(item.rule, name, file=file, outcome="failure", message=item.headline, text=text)
        else:
            suite.add(item.rule, name, file=file, outcome="system-out", text=text)
