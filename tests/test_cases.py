"""Whole roots with real plans. tests/cases/README.md explains the expectations."""

import json

import pytest
from support import CASES

from checker.reports import FORMATS

EXPECTED = {path.parent.name: json.loads(path.read_bytes()) for path in sorted(CASES.glob("*/expect.json"))}
INPUTS = {"plan": ["plan.json"], "source": ["."], "both": ["plan.json", "--source", "."]}
SIDE_RULES = {
    "al2-end-of-life",
    "node-group-downtime",
    "node-role-unreachable",
    "node-role-not-admitted",
    "imdsv1-enabled",
    "imds-overlay-hop",
    "pod-identity-agent-missing",
}


def main_findings(report):
    return [finding for finding in report["findings"] if finding["rule"] not in SIDE_RULES]


def pairs(findings):
    return sorted([finding["rule"], finding["address"]] for finding in findings)


@pytest.mark.parametrize(("name", "mode"), [(name, mode) for name, case in EXPECTED.items() for mode in case["modes"]])
def test_verdict(project, name, mode):
    case = EXPECTED[name] | EXPECTED[name].get("in_mode", {}).get(mode, {})
    report = project.copy(CASES / name, plan=mode != "source", source=mode != "plan").check(*INPUTS[mode])
    found = main_findings(report)
    assert (pairs(found), report.exit_code) == (case["findings"], case["exit"])
    if case["hop_limits"] or not case["exit"]:
        assert report.hops == case["hop_limits"]
    assert [pair for pair in case.get("also", []) if pair not in pairs(report["findings"])] == []
    said = json.dumps([(finding["message"], finding["evidence"]) for finding in report["findings"]])
    assert [word for word in case.get("mentions", []) if word not in said] == []
    if "confidence" in case:
        assert found[0]["confidence"] == case["confidence"]
    if "line" in case and mode != "plan":
        (file, word), location = case["line"], found[0]["location"]
        assert location["file"] == file
        assert word in project.read(file).splitlines()[location["line"] - 1]


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "never" in case])
@pytest.mark.parametrize("mode", INPUTS)
def test_no_command_prints_a_secret(project, name, mode):
    project.copy(CASES / name, plan=mode != "source", source=mode != "plan")
    commands = [["model"], ["nodes"], ["fix"], *(["check", "--format", form] for form in FORMATS)]
    commands += [["explain", address] for address in EXPECTED[name]["hop_limits"]]
    printed = "".join(project.run(*command, *INPUTS[mode]).output for command in commands)
    assert [secret for secret in EXPECTED[name]["never"] if secret in printed] == []


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if case.get("fixable")])
def test_fix(project, name):
    case = EXPECTED[name]
    original = project.copy(CASES / name, plan=False).files()
    fixed = project.fix(*(["--strategy", "launch-template"] if case["fixable"] == "launch-template" else []))
    report = project.check()
    assert main_findings(report) == []
    assert {node["pods_reach_imds"] for node in report["nodes"]} == {case["fixable"] != "identity"}
    text = b"".join(fixed.values()).decode()
    assert [word for word in case.get("keeps", []) if word not in text] == []
    assert [word for word in case.get("drops", []) if word in text] == []
    assert [file for file in case.get("unedited", []) if fixed[file] != original[file]] == []
