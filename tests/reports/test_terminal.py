import re
import subprocess
import sys

import pytest
from msgspec.structs import replace
from support.reports import (
    ADDRESS,
    BROKEN,
    CLEAN,
    IDENTITY_FIX,
    INCOMPLETE,
    LONG_ADDRESS,
    NODE,
    TEMPLATE_FIX,
    finding,
    nodes_view,
    result_of,
)

from checker.reports import render
from checker.result import Checked, Evidence, Location, Result, Suppressed, Unchecked, UnusedSuppression


def terminal(result, **options):
    return render(result, "terminal", **options)


def without_color(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def test_a_finding_reads_like_a_compiler_error():
    assert (
        terminal(BROKEN)
        == """\
error[imds-workload-breaks]:
  the EBS CSI controller will lose its AWS credentials
  ┌─ nodes.tf:7  main/general  (aws_eks_node_group.general)
7 │   ami_type = "AL2023_x86_64_STANDARD"
  │              ^^^^^^^^^^^^^^^^^^^^^^^^
  │              AL2023 without a launch template: hop limit 2 → 1
  = aws_eks_addon.ebs_csi has no role of its own and uses the node's
    (nodes.tf:17)
  = you would see: "no EC2 IMDS role found", and volumes that never attach

  fix 1  add a launch template with hop limit 2 (replaces the group)
         $ hopcheck fix
  fix 2  give the add-on a role with Pod Identity
         no patch: the cluster is declared elsewhere

  Patch for fix 1:

    --- a/nodes.tf
    +++ b/nodes.tf
    @@ -7,2 +7,6 @@
       ami_type = "AL2023_x86_64_STANDARD"
    +
    +  launch_template {
    +    id = aws_launch_template.general.id
    +  }
     }

  cost   Adding a launch template destroys the old group first.
  cost   Every pod can then use the node role.

changed: main/general: AL2 → AL2023, hop limit 2 → 1 and tokens optional →
  required

1 error. Checked 1 cluster, 1 node source and 1 workload in plan.json.
"""
    )


def test_a_clean_run_is_one_line():
    assert terminal(CLEAN) == "No findings. Checked 1 cluster, 1 node source and 1 workload in plan.json.\n"


def test_a_run_without_nodes_says_so():
    result = Result(checked=Checked(roots=("infra", "charts/app")))
    assert terminal(result) == "No findings. No EKS nodes were found in 2 folders.\n"


def test_plans_are_counted_apart_from_the_folders_beside_them():
    result = Result(checked=Checked(roots=("infra", "gitops"), plans=("plan.json",)))
    assert terminal(result).endswith(" in 1 plan and 1 folder.\n")


def test_problems_are_only_counted():
    assert terminal(INCOMPLETE) == "Check incomplete: 1 problem with the inputs.\n"


def test_the_verdict_stays_on_the_last_line_of_a_narrow_report():
    last = terminal(replace(BROKEN, problems=INCOMPLETE.problems), width=60).splitlines()[-1]
    assert last == "Check incomplete: 1 problem with the inputs; 1 error in the rest."


def test_color_changes_nothing_but_color():
    colored = terminal(BROKEN, color=True)
    assert "\x1b[" in colored
    assert without_color(colored) == terminal(BROKEN)


def test_rich_is_not_imported_without_color():
    program = (
        "import sys; from checker.reports import FORMATS, render; from checker.result import Result\n"
        "for name in FORMATS: render(Result(), name)\n"
        "print('rich' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_text_wraps_but_addresses_commands_and_patches_do_not(width):
    command = "hopcheck fix plans/production/eu-west-1/plan.json --source live/production --strategy launch-template"
    patch_line = "+  name = " + " ".join(["word"] * 30)
    fix = replace(TEMPLATE_FIX, command=command, patch=patch_line + "\n")
    evidence = Evidence(f"the pods of {LONG_ADDRESS} " + "have a long story " * 10)
    report = terminal(result_of(finding(address=LONG_ADDRESS, evidence=(evidence,), fixes=(fix,))), width=width)
    assert report.count(LONG_ADDRESS) == 2
    assert command in report
    assert patch_line in report
    unbreakable = (LONG_ADDRESS, command, patch_line, "ami_type", "^^^")
    assert max(len(line) for line in report.splitlines()[:-1] if not any(u in line for u in unbreakable)) <= width


def test_instances_of_one_block_are_reported_together():
    instances = [
        finding(address=f'{ADDRESS}["{key}"]', evidence=(Evidence(f'aws_launch_template.x["{key}"] has limit 1'),))
        for key in "abc"
    ]
    report = terminal(result_of(*instances))
    assert report.count("error[") == report.count("+++ b/nodes.tf") == 1
    assert all(f"│  {instance.address}\n" in report for instance in instances)
    assert "\n1 error (in 3 places)." in report


def test_instances_with_different_causes_stay_apart_and_share_the_patch():
    instances = [finding(address=f"{ADDRESS}[{n}]", message=f"{name} breaks") for n, name in enumerate(["EBS", "EFS"])]
    report = terminal(result_of(*instances))
    assert report.count("error[") == 2
    assert report.count("+++ b/nodes.tf") == report.count("destroys the old group first") == 1
    assert "The patch for fix 1 is the same as above." in report


def test_without_a_patch_there_is_the_reason_and_the_snippet():
    report = terminal(result_of(finding(location=None, fixes=(replace(IDENTITY_FIX, preferred=True),))))
    assert f"  ┌─ main/general  ({ADDRESS})\n" in report
    assert "hop limit 2 → 1" in report
    assert "No patch: the cluster is declared elsewhere" in report
    assert '\n    resource "aws_eks_pod_identity_association" "ebs" {\n' in report


def test_a_patch_that_must_be_asked_for_is_only_named():
    report = terminal(result_of(finding(fixes=(replace(TEMPLATE_FIX, preferred=False), IDENTITY_FIX))))
    assert "$ hopcheck fix" in report
    assert "launch_template {" not in report


def test_a_note_is_compact():
    report = terminal(result_of(finding(severity="note", message="AL2 has reached its end")))
    assert report.startswith("note[imds-workload-breaks]: AL2 has reached its end\n")
    assert "ami_type =" not in report
    assert report.count("\n\n") == 1


def test_a_likely_finding_says_so():
    assert "credentials (likely)" in terminal(result_of(finding(confidence="likely")))


def test_with_several_roots_each_address_has_its_root():
    report = terminal(result_of(finding(root="live/prod"), checked=Checked(roots=("live/dev", "live/prod"))))
    assert f"{ADDRESS} in live/prod" in report


def test_carets_stay_under_their_text_after_tabs_and_escapes():
    said = finding(source_line="\t\x07x = 1", location=Location("nodes.tf", 7, 7, 8), caption="here")
    assert "7 │  \\x07x = 1\n  │          ^ here\n" in terminal(result_of(said))


def test_a_very_long_source_line_is_cut_around_its_mark():
    said = finding(source_line="a" * 5000 + "MARK" + "b" * 5000, location=Location("main.tf.json", 1, 5001, 5005))
    source, carets = terminal(result_of(said)).splitlines()[3:5]
    assert len(source) <= 80
    assert source.index("MARK") == carets.index("^^^^")


def test_what_was_left_out_is_shown():
    result = replace(
        CLEAN,
        unchecked=tuple(Unchecked(".", f"module.{name}", "it is not downloaded", None, False) for name in "ab"),
        suppressed=tuple(Suppressed(rule="r", root=".", address="a", by=by) for by in ("baseline", "comment") * 2),
        unused_suppressions=(
            UnusedSuppression(rule="imdsv1-enabled", reason="it expired", location=Location("a.tf", 3)),
        ),
    )
    report = terminal(result)
    assert "unchecked: it is not downloaded\n  ─ module.a\n  ─ module.b\n" in report
    assert "unused suppression: imdsv1-enabled at a.tf:3: it expired" in report
    assert report.endswith("Could not look at 2 items. Suppressed: 2 in the baseline, 2 by a comment.\n")


def test_the_nodes_table_has_one_row_for_each_node_where_that_fits():
    assert nodes_view(BROKEN, width=120).splitlines()[:2] == [
        "NODE SOURCE                 KIND     AMI           HOPS   TOKENS               ORIGIN        VERDICT",
        "aws_eks_node_group.general  managed  AL2 → AL2023  2 → 1  optional → required  default: EKS  workload-breaks",
    ]


def test_the_nodes_table_fits_80_columns_and_loses_nothing():
    wordy = replace(NODE, address=LONG_ADDRESS, kind="self-managed", set_by="launch template", confidence="likely")
    result = replace(BROKEN, nodes=(NODE, wordy), unchecked=(Unchecked(".", "module.nodes", "it is not downloaded"),))
    table = nodes_view(result, width=80)
    lines = table.splitlines()
    assert f"{LONG_ADDRESS}  self-managed" in lines
    assert max(len(line) for line in lines[:-1] if LONG_ADDRESS not in line) <= 80
    assert {"self-managed", "template", "workload-breaks", "(likely)", "module.nodes"} <= set(table.split())
    assert without_color(nodes_view(result, width=80, color=True)) == table


def test_the_nodes_table_shows_the_endpoint_only_when_it_matters():
    assert "ENDPOINT" not in nodes_view(BROKEN, width=200)
    off = replace(BROKEN, nodes=(replace(NODE, http_endpoint="disabled", hop_limit=None),))
    assert re.search(r"2 → \? .* enabled → disabled", nodes_view(off, width=200))


def test_the_nodes_table_names_roots_and_clusters_when_there_are_several():
    nodes = replace(NODE, root="live"), replace(NODE, root="staging", cluster=None)
    table = nodes_view(Result(nodes=nodes, checked=Checked(roots=("live", "staging"))))
    assert {"cluster main in live", "unnamed cluster in staging"} <= set(table.splitlines())


def test_the_nodes_table_admits_an_incomplete_check():
    assert nodes_view(INCOMPLETE) == "Check incomplete: 1 problem with the inputs.\n"
