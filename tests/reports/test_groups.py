"""What several findings share is said once, and nothing that differs is lost."""

import json
import re

import pytest
from msgspec.structs import replace
from support import AL2, AL2_WARNS, addon, cluster, group, template
from support.reports import ADDRESS, CLEAN, NODE, PATCH, TEMPLATE_FIX, finding, nodes_view, result_of

from checker.reports import FORMATS, render
from checker.result import Base, Checked, Evidence, Location, Unchecked, WithoutBefore

FOR_PEOPLE = pytest.mark.parametrize("format_name", ["terminal", "markdown", "atlantis"])
UNSEEN = replace(CLEAN, unchecked=(Unchecked(".", "module.nodes", "it is not downloaded"),))


def words(result, format_name):
    return " ".join(render(result, format_name).replace("`", "").split())


def at(number, **changes):
    """A finding of the usual cause in a file of its own, with its own patch."""
    fix = replace(TEMPLATE_FIX, patch=PATCH.replace("nodes.tf", f"group{number}.tf"))
    place = {"address": f"aws_eks_node_group.g{number}", "location": Location(f"group{number}.tf", 7)}
    return finding(**place | {"fixes": (fix,), "fingerprint": str(number)} | changes)


@FOR_PEOPLE
def test_one_cause_has_one_explanation_every_place_and_one_patch(format_name):
    report = words(result_of(*map(at, range(13))), format_name)
    assert report.count("will lose its AWS credentials") == report.count("+++ b/") == 1
    assert all(f"group{number}.tf:7" in report for number in range(13))
    assert "The edit below is for the first place. The command covers them all." in report


def test_machine_formats_keep_a_finding_for_each_place():
    result = result_of(*map(at, range(3)))
    assert len(json.loads(render(result, "sarif"))["runs"][0]["results"]) == 3
    assert len(json.loads(render(result, "gitlab"))) == 3
    assert render(result, "github").count("::error ") == 3


@FOR_PEOPLE
def test_what_holds_for_some_places_alone_is_said_once_after_them(format_name):
    own = {"evidence": (Evidence("its role can read a bucket"),)}
    report = words(result_of(at(0), at(1, **own), at(2), at(3, **own)), format_name).lower()
    assert report.count("can read a bucket") == 1
    assert report.index("group2.tf") < report.index("group1.tf") < report.index("for these 2: its role can read")


@FOR_PEOPLE
def test_findings_of_one_cause_are_grouped_whatever_their_words(format_name):
    findings = [at(n, severity="warning", message=f"m{n}.large gets {n} pods", cause="a") for n in (5, 6)]
    report = words(result_of(*findings), format_name)
    assert ("same cause in 1 more place" in report, "m6.large gets 6 pods" in report) == (True, True)


@pytest.mark.parametrize(
    "difference",
    [
        {"rule": "another"},
        {"severity": "warning"},
        {"cause": "another"},
        {"caption": "the template sets it"},
        {"message": "Deployment/orders will lose its AWS credentials"},
        {"fixes": (replace(TEMPLATE_FIX, impact="rolls the nodes"),)},
        {"fixes": (replace(TEMPLATE_FIX, patch=None),)},
    ],
)
def test_another_rule_cause_victim_or_remedy_stands_apart(difference):
    assert render(result_of(at(0), at(1, **difference)), "terminal").count("┌─") == 2


def test_a_likely_place_is_marked_and_does_not_stand_for_a_certain_one():
    report = render(result_of(at(0, confidence="likely"), at(1)), "terminal")
    assert report.count("(likely)") == report.count("aws_eks_node_group.g0 (likely)") == 1


def test_what_the_change_brings_stands_for_the_older_places():
    report = render(result_of(at(0, introduced=False), at(1)), "terminal")
    assert "┌─ group1.tf:7" in report
    assert "aws_eks_node_group.g0 (not from this change)" in report


def test_errors_that_differ_in_a_number_share_a_cause():
    findings = [at(n, message=f"there is no image for 1.3{n}", cause="a") for n in (4, 5)]
    report = render(result_of(*findings), "terminal")
    assert (report.count("error["), "no image for 1.35" in report) == (1, True)


def test_one_rule_does_not_take_the_whole_first_screen():
    many = [at(n, message=f"{name} has no image") for n, name in enumerate(["east", "west", "north"])]
    report = render(result_of(*many, at(3, rule="another")), "markdown")
    assert report.index("will lose its AWS credentials") < report.index("Also found") < report.index("North has no")


@FOR_PEOPLE
def test_the_command_for_each_place_is_named(format_name):
    other = replace(TEMPLATE_FIX, command="hopcheck fix other")
    assert "hopcheck fix other" in words(result_of(at(0), at(1, fixes=(other,))), format_name)


def test_the_comment_on_many_roots_stays_short(project):
    for number in range(13):
        project.write(f"root{number}/main.tf", cluster(name=f"shop{number}"), group())
    report = project.run("check", "--format", "markdown").stdout
    assert (report.count("####"), report.count("```diff")) == (1, 1)
    assert all(f"root{number}/main.tf" in report for number in range(13))
    assert len(report.partition("<details>")[0].splitlines()) < 12


@pytest.mark.parametrize("format_name", ["terminal", "markdown", "atlantis", "github"])
def test_environments_that_share_a_finding_are_all_named_on_it(format_name):
    names = "dev", "stage", "prod"
    findings = [finding(environment=name, evidence=(Evidence(f"it uses the role {name}-node"),)) for name in names]
    report = words(result_of(*findings), format_name)
    assert report.count("will lose its AWS credentials") == 1
    assert f"{ADDRESS} (environments dev, stage and prod)" in report
    assert "1 error" in report


@FOR_PEOPLE
def test_many_environments_are_counted_only_when_none_is_spared(format_name):
    names = tuple("abcdef")
    result = result_of(
        *(finding(environment=name) for name in names),
        nodes=tuple(replace(NODE, environment=name) for name in names),
        checked=Checked(roots=(".",), environments=names),
    )
    assert "main/general (all 6 environments)" in words(result, format_name)
    with_a_healthy_default = replace(result, nodes=(*result.nodes, *CLEAN.nodes))
    assert "main/general (environments a, b, c, d, e and f)" in words(with_a_healthy_default, format_name)


def test_the_first_screen_names_the_environments_of_the_other_places():
    report = render(result_of(at(0, environment="prod"), at(1, environment="stage")), "markdown")
    assert "**1 more place** (environment stage)" in report.partition("<details>")[0]
    report = render(result_of(at(0, environment="prod"), at(1), at(1, environment="stage")), "markdown")
    assert "**1 more place** (environments default and stage)" in report.partition("<details>")[0]


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_format_names_the_environment(format_name):
    assert "canary" in render(result_of(finding(environment="canary")), format_name)


def test_nodes_and_unchecked_items_name_their_environments():
    nodes = replace(NODE, environment="dev", confidence="likely"), replace(NODE, environment="prod")
    unchecked = tuple(Unchecked(".", "module.x", "why", name) for name in ("dev", "prod"))
    result = replace(CLEAN, nodes=nodes, unchecked=unchecked)
    assert "cluster main (environment prod)" in nodes_view(result)
    assert "module.x (environments dev and prod)" in nodes_view(result)
    assert all(f"| `main/general` (environment {name}) |" in render(result, "markdown") for name in ("dev", "prod"))
    assert f'name="{ADDRESS} (environment prod)"' in render(result, "junit")


def test_unchecked_instances_of_one_block_are_counted():
    unchecked = tuple(Unchecked(".", f'kubernetes_manifest.crds["{key}"]', "why") for key in "abcd")
    assert "─ 4 instances of kubernetes_manifest.crds[*]\n" in render(replace(CLEAN, unchecked=unchecked), "terminal")


def test_what_may_hold_nodes_comes_first_and_is_no_pass():
    verdict = "Not fully checked: 1 item may hold nodes; no findings in the rest."
    assert render(UNSEEN, "terminal").splitlines()[-1] == verdict
    assert f"::warning title=hopcheck%3A check-incomplete::{verdict}" in render(UNSEEN, "github")
    assert render(UNSEEN, "atlantis").startswith("UNCHECKED hopcheck")
    heading, _, first, *_ = render(UNSEEN, "markdown").splitlines()
    assert heading.startswith("### ⚠️ hopcheck: not fully checked")
    assert first == "- **Not checked:** `module.nodes`: it is not downloaded"
    assert "✅" not in render(UNSEEN, "markdown")


def test_what_holds_no_nodes_leaves_the_pass():
    result = replace(CLEAN, unchecked=(Unchecked(".", "helm_release.x", "why", may_hold_nodes=False),))
    assert render(result, "markdown").startswith("### ✅")
    assert render(result, "atlantis").startswith("PASS")
    assert "helm_release.x" in render(result, "markdown")


@pytest.mark.parametrize("format_name", FORMATS)
def test_failing_on_unchecked_shows_in_every_format(format_name):
    report = render(replace(UNSEEN, fail_on_unchecked=True), format_name)
    assert ("incomplete" in report, "module.nodes" in report) == (True, True)
    assert format_name != "atlantis" or report.startswith("FAIL hopcheck: 1 failure\n")


@pytest.mark.parametrize("format_name", ["terminal", "markdown", "atlantis", "github", "sarif"])
def test_roots_without_a_before_are_named(format_name):
    new = tuple(WithoutBefore(root=root, reason="it is new") for root in ("eu", "us"))
    checked = Checked(roots=("eu", "us"), base=Base("main", "abc1234"), without_before=new)
    report = words(replace(CLEAN, checked=checked), format_name)
    assert "for eu and us: it is new" in report
    assert format_name == "sarif" or "Compared with main at abc1234." in report


def test_a_finding_says_that_its_command_moves_the_other_groups_too(project):
    report = " ".join(project.copy("al2-migration").write("hopcheck.toml", AL2_WARNS).run("check").stdout.split())
    remark = "--strategy al2023 This also changes 1 other place, unless you add --address."
    assert report.count(remark) == 2


def test_a_command_that_changes_only_the_places_shown_needs_no_remark(project):
    report = project.write("main.tf", cluster(), group(ami=AL2)).write("hopcheck.toml", AL2_WARNS).run("check").stdout
    assert "$ hopcheck fix --strategy al2023" in report
    assert "also changes" not in report


def test_a_note_names_the_command_that_migrates_and_only_a_graver_finding_brings_the_patch(project):
    (note,) = project.write("main.tf", cluster(), group(ami=AL2)).check()["findings"]
    assert (note["severity"], note["fixes"]) == ("note", [])
    assert "`hopcheck fix --strategy al2023`" in note["evidence"][-1]["text"]
    (warning,) = project.write("hopcheck.toml", AL2_WARNS).check()["findings"]
    assert "AL2023_x86_64_STANDARD" in warning["fixes"][0]["patch"]


@FOR_PEOPLE
def test_a_named_strategy_also_reaches_the_findings_that_prefer_it(format_name):
    named = replace(TEMPLATE_FIX, preferred=False, command="hopcheck fix --strategy launch-template")
    report = words(result_of(finding(), finding(address="other", severity="warning", fixes=(named,))), format_name)
    assert set(re.findall(r"(\S+?)\.? This also changes 1 other place", report)) == {"launch-template"}


def test_the_only_fix_is_not_offered_as_one_of_several():
    report = render(result_of(finding(fixes=(replace(TEMPLATE_FIX, preferred=False),))), "markdown")
    assert "**To fix:**" in report


def test_a_check_groups_by_what_breaks_and_why_and_not_by_names(project):
    for name in ("east", "west"):
        project.write(f"{name}/main.tf", cluster(name=name), addon(), group(template=name), template(name, hops=1))
    project.write("bare/main.tf", cluster(name="bare"), addon(), group())
    findings = [each for each in project.check()["findings"] if each["rule"] == "imds-workload-breaks"]
    causes = {each["root"]: each["cause"] for each in findings}
    assert causes["east"] == causes["west"] != causes["bare"]
    assert project.run("check").stdout.count("error[imds-workload-breaks]") == 1
