import json
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from msgspec.structs import replace
from support.reports import (
    ADDRESS,
    BROKEN,
    CLEAN,
    FINDING,
    INCOMPLETE,
    NODES_FILE,
    PATCH,
    REPAIRED_LINES,
    REPOSITORY,
    TEMPLATE_FIX,
    atlantis_blocks,
    finding,
    many_findings,
    result_of,
    result_saying,
    validate_against_upstream,
    with_edits,
)

from checker.graph import InputError
from checker.reports import FORMATS, render
from checker.reports.github import append_step_summary
from checker.result import Location, Problem, Replacement, Result, RuleInfo, Suppressed, Unchecked

FULL = replace(
    result_saying("x", problems=True), suppressed=(Suppressed(rule="r", root=".", address="a", by="baseline"),)
)
SAMPLES = pytest.mark.parametrize("result", [BROKEN, CLEAN, INCOMPLETE, FULL, Result()], ids=range(5))
CI_FORMATS = [name for name in FORMATS if name not in ("terminal", "json")]


def load(result, format_name):
    return json.loads(render(result, format_name))


def closed(schema):
    """The schema, refusing every field that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "required" in schema else {}
    return {name: closed(part) for name, part in schema.items()} | extra


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="unknown format 'text'"):
        render(CLEAN, "text")


@pytest.mark.parametrize("format_name", FORMATS)
def test_an_incomplete_check_never_looks_clean(format_name):
    assert "incomplete" in render(replace(CLEAN, problems=INCOMPLETE.problems), format_name)
    assert "No findings" not in render(INCOMPLETE, format_name)


@pytest.mark.parametrize("format_name", CI_FORMATS)
def test_paths_start_at_the_repository_root(format_name, repository, monkeypatch):
    (repository / "live" / "prod").mkdir(parents=True)
    monkeypatch.chdir(repository / "live" / "prod")
    problem = Problem("../bad.tf:1: a brace is missing", location=Location("../bad.tf", 1))
    fix = replace(TEMPLATE_FIX, patch=PATCH.replace("/nodes.tf", "/live/prod/nodes.tf"))
    report = render(result_of(finding(fixes=(fix,)), problems=(problem,)), format_name)
    assert report.count("nodes.tf") == report.count("live/prod/nodes.tf") > 0
    assert report.count("bad.tf") == report.count("live/bad.tf") > 0


def test_paths_start_at_the_repository_root_from_outside_it(repository, monkeypatch):
    monkeypatch.chdir(repository.parent)
    [item] = load(result_of(finding(location=Location("repository/nodes.tf", 7))), "gitlab")
    assert item["location"]["path"] == "nodes.tf"


@SAMPLES
def test_json_matches_its_published_schema(result):
    schema = json.loads((REPOSITORY / "docs/schemas/report.schema.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(closed(schema)).validate(load(result, "json"))


def test_json_has_the_verdict_and_paths_from_the_working_directory(repository, monkeypatch):
    (repository / "live").mkdir()
    monkeypatch.chdir(repository / "live")
    report = load(BROKEN, "json")
    assert report["findings"][0]["location"]["file"] == "nodes.tf"
    assert report["findings"][0]["fixes"][0]["patch"] == PATCH
    assert report["counts"] == {"error": 1, "warning": 0, "note": 0}
    assert [load(r, "json")["status"] for r in (CLEAN, BROKEN, INCOMPLETE)] == ["passed", "failed", "incomplete"]


def test_json_reads_back_unchanged():
    text = "##[error] → \U0001f600 \x1b \u202e \x7f \\##"
    assert load(result_of(finding(message=text)), "json")["findings"][0]["message"] == text


@SAMPLES
def test_sarif_matches_its_schema(result):
    validate_against_upstream(load(result, "sarif"), "sarif-schema-2.1.0.json")


@SAMPLES
def test_sarif_has_what_github_requires(result):
    long_rule = RuleInfo(id="long", severity="note", title="t" * 2000, description="d" * 2000)
    [run] = load(replace(result, rules=(*result.rules, long_rule)), "sarif")["runs"]
    rules = run["tool"]["driver"]["rules"]
    for rule in rules:
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
        assert rule["help"]["text"]
    assert len(run["results"]) == len(result.findings) + len(result.problems)
    for entry in run["results"]:
        assert rules[entry["ruleIndex"]]["id"] == entry["ruleId"]
        assert set(entry["locations"][0]["physicalLocation"]["region"]) == {
            "startLine",
            "startColumn",
            "endLine",
            "endColumn",
        }
        assert "primaryLocationLineHash" not in entry["partialFingerprints"]
    assert run["invocations"][0]["executionSuccessful"] == (not result.problems)


def test_sarif_carries_the_fix():
    edits = Replacement("a b.tf", 2, 3, ""), Replacement("a b.tf", 7, 7, "x\r\ny\r\n")
    [fix] = load(result_of(with_edits(*edits)), "sarif")["runs"][0]["results"][0]["fixes"]
    assert fix["artifactChanges"] == [
        {
            "artifactLocation": {"uri": "a%20b.tf"},
            "replacements": [
                {"deletedRegion": {"startLine": 2, "endLine": 4, "endColumn": 1}},
                {"deletedRegion": {"startLine": 7, "endLine": 7}, "insertedContent": {"text": "x\r\ny"}},
            ],
        }
    ]


def test_a_finding_from_a_plan_alone_is_put_on_the_plan():
    [entry] = load(result_of(finding(location=None)), "sarif")["runs"][0]["results"]
    assert entry["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "plan.json"}


def test_code_quality_has_what_gitlab_requires():
    items = load(result_of(FINDING, *many_findings(1, severity="note"), problems=INCOMPLETE.problems), "gitlab")
    assert [(item["check_name"], item["severity"]) for item in items] == [
        ("check-incomplete", "critical"),
        ("imds-workload-breaks", "critical"),
        ("imds-workload-breaks", "info"),
    ]
    assert items[1]["location"] == {"path": "nodes.tf", "lines": {"begin": 7}}
    assert len({item["fingerprint"] for item in items}) == 3
    assert load(CLEAN, "gitlab") == []


def test_code_quality_matches_its_schema():
    for item in load(FULL, "gitlab"):
        validate_against_upstream(item, "gitlab-codeclimate.json")


def test_rdjson_matches_its_schema():
    validate_against_upstream(
        load(replace(BROKEN, problems=INCOMPLETE.problems), "rdjson"), "rdjson-DiagnosticResult.json"
    )


def test_rdjson_suggests_whole_lines():
    problem, entry = load(replace(BROKEN, problems=INCOMPLETE.problems), "rdjson")["diagnostics"]
    line = {"start": {"line": 7}, "end": {"line": 7}}
    assert (entry["severity"], entry["code"]) == ("ERROR", {"value": "imds-workload-breaks"})
    assert entry["location"] == {"path": "nodes.tf", "range": line}
    assert entry["suggestions"] == [{"range": line, "text": REPAIRED_LINES.removesuffix("\n")}]
    assert "suggestions" not in problem


def test_rdjson_joins_the_edits_of_a_fix():
    said = with_edits(Replacement("nodes.tf", 3, 3, ""), Replacement("nodes.tf", 5, 5, "five\nmore\n"))
    [suggestion] = load(result_of(said), "rdjson")["diagnostics"][0]["suggestions"]
    assert suggestion == {"range": {"start": {"line": 3}, "end": {"line": 5}}, "text": "  setting_4 = 4\nfive\nmore"}


@pytest.mark.parametrize(
    "edits",
    [
        [Replacement("nodes.tf", 3, 3, "x\n"), Replacement("other.tf", 1, 1, "y\n")],
        [Replacement("other.tf", 1, 1, "y\n")],
        [Replacement("nodes.tf", 10, 10, "above a secret\n"), Replacement("nodes.tf", 12, 12, "below it\n")],
        [Replacement("nodes.tf", 99, 99, "x\n")],
        [Replacement("nodes.tf", 3, 3, "\x1b\n")],
        [Replacement("nodes.tf", 3, 3, "/close\n")],
    ],
)
def test_rdjson_suggests_no_fix_in_part_or_altered(edits):
    files = {"nodes.tf": (*NODES_FILE[:10], None, *NODES_FILE[11:]), "other.tf": ("x",)}
    assert "suggestions" not in load(result_of(with_edits(*edits), edited_files=files), "rdjson")["diagnostics"][0]


def junit_cases(result):
    document = ElementTree.fromstring(render(result, "junit"))
    return [(case.get("name"), *(child.tag for child in case)) for case in document.iterfind("testsuite/testcase")]


def test_junit_fails_only_what_fails_the_check():
    warning = finding(severity="warning")
    result = result_of(FINDING, warning, problems=INCOMPLETE.problems, unchecked=(Unchecked(".", "module.x", "why"),))
    assert junit_cases(result) == [
        ("inputs", "error"),
        (ADDRESS, "failure"),
        (f"{ADDRESS} (2)", "system-out"),
        ("module.x", "skipped"),
    ]
    assert junit_cases(result_of(warning, fail_on="warning")) == [(ADDRESS, "failure")]
    assert PATCH.strip() in ElementTree.fromstring(render(BROKEN, "junit")).findtext(".//failure")


def test_junit_always_has_a_case():
    assert junit_cases(CLEAN) == [(ADDRESS,)]
    assert junit_cases(Result()) == [("no EKS nodes found",)]


def test_an_annotation_escapes_its_properties_and_message():
    said = finding(
        location=Location("a,b:c%.tf", 7), message="100% lost", caption="why", evidence=(), symptoms=(), fixes=()
    )
    assert render(result_of(said), "github").splitlines()[0] == (
        "::error file=a%2Cb%3Ac%25.tf,line=7,endLine=7,title=hopcheck%3A imds-workload-breaks::"
        f"{ADDRESS}: 100%25 lost%0Awhy"
    )


def test_annotations_keep_within_the_caps_and_the_rest_is_logged():
    findings = [*many_findings(12, message="m" * 5000), *many_findings(1, severity="note")]
    lines = render(result_of(*findings), "github").splitlines()
    assert [line.split()[0] for line in lines[:-1]] == ["::error"] * 10 + ["error:"] * 2 + ["::notice"]
    assert len(lines[0].split("::")[2]) == 4096


def test_instances_share_an_annotation():
    annotation, _ = render(result_of(*(finding(address=f"{ADDRESS}[{n}]") for n in range(2))), "github").splitlines()
    assert annotation.endswith(f"%0AAlso: {ADDRESS}[1]")


def test_the_step_summary_is_appended_and_stays_under_its_limit(tmp_path, monkeypatch):
    summary = tmp_path / "summary.md"
    summary.write_text("x" * (2**20 - 20_000))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    append_step_summary(result_of(*many_findings(200)))
    assert "x\n### ❌ hopcheck: 200 errors\n" in summary.read_text(encoding="utf-8")
    assert summary.stat().st_size <= 2**20


def test_a_step_summary_that_cannot_be_written_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    with pytest.raises(InputError, match="the step summary cannot be written"):
        append_step_summary(BROKEN)


@pytest.mark.parametrize("result", [BROKEN, INCOMPLETE, result_of(finding(severity="note"), fail_on="note")])
def test_atlantis_blocks_on_every_version(result):
    report = render(result, "atlantis")
    assert report.startswith("FAIL hopcheck: 1 failure\n")
    assert all(atlantis_blocks(report).values())
    assert all(atlantis_blocks(f"something on standard error\n{report}").values())


@pytest.mark.parametrize("text", ["failover", "FAIL", "2 failures", 'failures": [', "fafailil"])
def test_atlantis_passes_on_every_version_whatever_things_are_called(text):
    report = render(result_saying(text, severity="warning"), "atlantis")
    assert not any(atlantis_blocks(report).values())
    assert "Patch for" not in report


def test_atlantis_colours_only_the_patch():
    lines = render(result_of(finding(message="- " * 200)), "atlantis").splitlines()
    assert [line for line in lines if line.startswith(("+", "-"))] == [
        line for line in PATCH.splitlines() if line.startswith(("+", "-"))
    ]


def test_atlantis_output_fits_one_comment_and_cuts_no_patch():
    report = render(result_of(*many_findings(200)), "atlantis")
    assert len(report.encode()) < 32_768
    assert report.count("--- a/") == report.count("\n }\n") > 0
    assert report.endswith("Run hopcheck check to see it all.\n")
