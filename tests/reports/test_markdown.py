import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from support.reports import (
    ADDRESS,
    BROKEN,
    CLEAN,
    FINDING,
    LONG_ADDRESS,
    NODE,
    PATCH,
    finding,
    many_findings,
    result_of,
)

from checker.reports import markdown as markdown_report
from checker.reports import render
from checker.result import Problem, Suppressed


def fences(text):
    return [(token.info, token.content) for token in MarkdownIt().parse(text) if token.type == "fence"]


def test_the_verdict_leads_then_what_changes_and_what_to_do_and_the_rest_is_folded():
    report = render(BROKEN, "markdown")
    parts = [
        "### ❌ hopcheck: 1 error\n",
        "| `main/general` | **changed** | AL2 → AL2023<br>hop limit 2 → 1<br>",
        "The EBS CSI controller will lose its AWS credentials",
        "**To fix:** add a launch template with hop limit 2 (replaces the group). Run `hopcheck fix`.",
        "<details>",
        ADDRESS,
        "`aws_eks_addon.ebs_csi` has no role of its own",
        "**You would see:**",
        PATCH,
        "destroys the old group first",
    ]
    positions = [report.index(part) for part in parts]
    assert positions == sorted(positions)
    assert positions[0] == 0


@pytest.mark.parametrize(
    ("result", "heading"),
    [
        (CLEAN, "### ✅ hopcheck: no findings"),
        (result_of(finding(severity="note")), "### ✅ hopcheck: 1 note"),
        (result_of(finding(severity="warning")), "### ⚠️ hopcheck: 1 warning"),
        (result_of(finding(severity="warning"), fail_on="warning"), "### ❌ hopcheck: 1 warning"),
    ],
)
def test_the_heading_follows_the_exit_status(result, heading):
    assert render(result, "markdown").splitlines()[0] == heading


def test_a_shared_patch_is_shown_once():
    report = render(result_of(FINDING, finding(address="aws_eks_node_group.other")), "markdown")
    assert fences(report).count(("diff", PATCH)) == 1


def test_nodes_with_findings_come_first_in_a_long_table():
    quiet = [replace(NODE, address=f"aws_eks_node_group.g{n}", name=f"g{n}", hop_limit=n + 3) for n in range(40)]
    report = render(replace(BROKEN, nodes=(*quiet, NODE)), "markdown")
    rows = [line for line in report.partition("####")[0].splitlines() if line[:1] == "|"]
    assert "main/general" in rows[2]
    assert "<summary>36 more changes</summary>" in report
    assert rows[-1].startswith("| and 6 more |")


def test_healthy_nodes_that_do_not_change_are_a_count():
    quiet = [replace(CLEAN.nodes[0], address=f"aws_eks_node_group.quiet_{n}", change="existing") for n in range(40)]
    report = render(replace(BROKEN, nodes=(*quiet, NODE)), "markdown")
    assert "40 other node sources are healthy and unchanged." in report
    assert "quiet" not in report


def test_a_node_is_marked_as_suppressed_whatever_the_rule_is_called():
    suppressed = Suppressed(rule="our-copy", root=".", address=ADDRESS, by="comment")
    assert "workload breaks, suppressed |" in render(result_of(suppressed=(suppressed,)), "markdown")


def test_a_masked_patch_is_shown_and_called_so():
    fix = replace(FINDING.fixes[0], patch=None, masked_patch=PATCH, replacements=())
    for format_name in ("markdown", "terminal"):
        report = render(result_of(finding(fixes=(fix,))), format_name)
        assert ("launch_template {" in report, "is masked here" in report) == (True, True)


def test_a_long_address_takes_several_lines_in_the_table():
    report = render(replace(CLEAN, nodes=(replace(NODE, address=LONG_ADDRESS),)), "markdown")
    cell = report.partition("<details>")[2].splitlines()[4].split(" | ")[1]
    assert cell.count("<br>") == 2
    assert cell.replace("`<br>`", "") == f"`{LONG_ADDRESS}`"


def test_a_command_says_where_to_run_it(repository, monkeypatch):
    (repository / "live").mkdir()
    monkeypatch.chdir(repository / "live")
    assert "`hopcheck fix` in `live`" in render(BROKEN, "markdown")


@pytest.mark.parametrize("limit", [1000, 3000, 10_000, 65_536])
def test_a_limit_in_bytes_drops_whole_parts(limit):
    problems = tuple(Problem(f"file{n}.tf: " + "é" * 50) for n in range(20))
    report = markdown_report.render(result_of(*many_findings(600), problems=problems), limit=limit)
    assert len(report.encode()) <= limit
    assert "600 errors" in report.splitlines()[0]
    assert "The rest does not fit here." in report
    assert report.count("<details>") == report.count("</details>")
    assert all(content.endswith(" }\n") for language, content in fences(report) if language == "diff")


def test_a_patch_that_does_not_fit_leaves_its_finding_named():
    fix = replace(FINDING.fixes[0], patch="+x\n" * 50_000)
    report = markdown_report.render(result_of(finding(fixes=(fix,))), limit=65_536)
    assert "will lose its AWS credentials" in report
    assert not fences(report)
