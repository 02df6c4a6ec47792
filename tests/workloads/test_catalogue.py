import json
from pathlib import Path

import pytest
import yaml
from support.workloads import AGENT, BREAKS, association, check, model, release, resource, with_role

from checker.eks.workloads.catalogue import built_in

CASES = yaml.safe_load(Path(__file__).with_name("catalogue_cases.yaml").read_text())


def declaration(chart, case):
    values = with_role(case.get("values"), case["role"]) if "role" in case else case.get("values")
    if "addon" in case:
        configuration = values and json.dumps(values)
        arguments = {"addon_version": case.get("version"), "configuration_values": configuration}
        return resource("aws_eks_addon", "main", addon_name=case["addon"], **arguments)
    return release(chart, values, version=case.get("version"))


@pytest.mark.parametrize(
    ("name", "case"),
    [pytest.param(name, case, id=f"{name}-{n}") for name in CASES for n, case in enumerate(CASES[name]["cases"])],
)
def test_entry(project, name, case):
    identity = association(case["account"]) + AGENT if "account" in case else ""
    report = check(project, declaration(CASES[name].get("chart"), case), identity, objects=case.get("objects"))

    (workload,) = (workload for workload in model(project)["workloads"] if workload["id"] == name)
    reliance = "degrades" if case.get("degrades") else "relies" if case["lacks"] else "none"
    assert (workload["reliance"], workload["needs"] or []) == (reliance, case["lacks"])
    rules = [rule for rule in report.rules if not ("version" in case and rule == "version-incompatible")]
    assert rules == ([BREAKS] if reliance == "relies" else [])


@pytest.mark.parametrize("entry", built_in(), ids=lambda entry: entry.name)
def test_every_entry_has_a_case_that_breaks_and_one_that_is_cured(entry):
    outcomes = {bool(case["lacks"]) for case in CASES[entry.name]["cases"]}
    stays_on_host = entry.host_network and not entry.paths.host_network and not entry.versions
    assert outcomes == ({False} if stays_on_host or not entry.needs else {False, True})


def test_every_entry_has_a_source_or_says_that_it_is_unconfirmed():
    assert [entry.name for entry in built_in() if not entry.source and entry.evidence != "unconfirmed"] == []


def test_an_unconfirmed_entry_is_only_likely(project):
    assert check(project, release("kiam")).finding(BREAKS)["confidence"] == "likely"
