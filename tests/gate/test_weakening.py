"""`check-weakened`: a request's own edits of the settings hide nothing in silence."""

import json

import pytest
from support import AL2, addon, cluster, group, template
from support.git import commit, git, start_change
from support.gitops import DNS

NEW_ONLY = ("--base", "main", "--changed-only")
CLOSED = [cluster(), template(hops=1), group(template="nodes")]
IGNORE = "# hopcheck:ignore imds-workload-breaks it gets a role next week"
IGNORES = '[[ignores]]\nrule = "{}"\naddress = "{}"\nreason = "agreed"'
PRIVATE = 'module "batch_nodes" {\n  source = "app.terraform.io/acme/node-group/aws"\n  cluster_name = "shop"\n}'
SELF_MANAGED = """
resource "aws_launch_template" "nodes" {
  image_id = "resolve:ssm:/aws/service/eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/image_id"
}
resource "aws_autoscaling_group" "workers" {
  launch_template {
    id = aws_launch_template.nodes.id
  }
  tag {
    key   = "kubernetes.io/cluster/shop"
    value = "owned"
  }
}
"""
POLICY = """
version: 1
id: no-spot
title: No spot
select: $.resources[?(@.type == 'aws_eks_node_group')]
require: [{path: values.capacity_type, none_of: [SPOT], optional: true}]
"""


def configure(project, *lines):
    return project.write("hopcheck.toml", "version = 1", *lines)


def ignored(comment=IGNORE, name="general"):
    return f"{comment}\n{group(name, template='nodes')}"


@pytest.mark.parametrize(
    ("setting", "effect"),
    [
        ('[rules]\nimds-workload-breaks = "off"', "hides the error imds-workload-breaks"),
        ('[rules]\nimds-workload-breaks = "note"', "makes the error imds-workload-breaks a note"),
        (IGNORES.format("imds-workload-breaks", "*"), "the reason given: agreed"),
        ('exclude = ["live"]', "takes live out of the check"),
    ],
)
def test_a_setting_that_hides_a_new_error_is_named(project, setting, effect):
    start_change(project.write("live/main.tf", *CLOSED)).write("live/main.tf", *CLOSED, addon())
    report = configure(project, setting).check(*NEW_ONLY)
    assert (report.rules, report.exit_code) == (["check-weakened"], 0)
    assert effect in report.says("check-weakened")
    assert "✅" not in project.run("check", *NEW_ONLY, "--format", "markdown").stdout


def test_the_warning_is_gone_after_the_merge(project):
    start_change(project.write("main.tf", *CLOSED, addon()))
    configure(project, '[rules]\nimds-workload-breaks = "off"')
    assert project.check(*NEW_ONLY).rules == ["check-weakened"]
    assert commit(project).check("--base", "HEAD").rules == []


def test_stating_a_fact_that_excuses_a_finding_counts(project):
    start_change(configure(project.write("main.tf", cluster(), addon(), SELF_MANAGED), "[account]\nhop_limit = 1"))
    assert configure(project, "[account]\nhop_limit = 2").check(*NEW_ONLY).rules == ["check-weakened"]


def test_the_base_is_judged_with_its_own_configuration(project):
    project.write("main.tf", cluster(), addon(), SELF_MANAGED)
    start_change(configure(project, "[account]\nhop_limit = 2"))
    assert configure(project, "[account]\nhop_limit = 1").check(*NEW_ONLY).rules == ["imds-workload-breaks"]


def test_an_environment_that_gets_other_files_had_its_old_ones_at_the_base(project):
    project.write("main.tf", 'variable "ami" {}', cluster(), group(ami=None, body="ami_type = var.ami"))
    project.write("v1.tfvars", f'ami = "{AL2}"').write("v2.tfvars", 'ami = "AL2023_x86_64_STANDARD"')
    entry = '[[roots]]\npath = "."\nenvironment = "prod"\nvar_files = ["{}.tfvars"]'
    start_change(configure(project, entry.format("v1")))
    assert "imds-access-lost" in configure(project, entry.format("v2")).check(*NEW_ONLY).rules


@pytest.mark.parametrize(
    ("before", "after"),
    [('fail_on = "warning"', ""), ("", 'min_confidence = "certain"')],
    ids=["fail_on", "confidence"],
)
def test_a_threshold_that_lets_a_finding_pass_counts(project, before, after):
    project.write("main.tf", cluster(), group(ami=None))
    start_change(configure(project, before))
    assert "check-weakened" in configure(project, after).check(*NEW_ONLY).rules


@pytest.mark.parametrize("edit", ["delete", "loosen"])
def test_an_edit_of_a_policy_counts(project, edit):
    project.write("rules/spot.yaml", POLICY).write(
        "rules/other.yaml", POLICY.replace("no-spot", "no-x").replace("SPOT", "X")
    )
    start_change(configure(project.write("main.tf", cluster(), group(ami=AL2)), 'policies = ["rules"]'))
    project.write(
        "main.tf",
        cluster(),
        group(ami=AL2, body='capacity_type = "SPOT"\nlifecycle {\n create_before_destroy = true\n}'),
    )
    project.write("rules/spot.yaml", POLICY.replace("SPOT", "OTHER"))
    if edit == "delete":
        (project.path / "rules/spot.yaml").unlink()
    assert "rules/spot.yaml hides the error no-spot" in project.check(*NEW_ONLY).says("check-weakened")


def test_a_rewritten_baseline_counts(project):
    project.write("main.tf", *CLOSED).run("check", "--write-baseline", "baseline.json")
    start_change(project).write("main.tf", *CLOSED, addon()).run("check", "--write-baseline", "baseline.json")
    report = project.check(*NEW_ONLY, "--baseline", "baseline.json")
    assert "baseline hides the error imds-workload-breaks" in report.says("check-weakened")


def test_a_new_comment_is_quoted_with_its_reason(project):
    start_change(project.write("main.tf", *CLOSED)).write("main.tf", *CLOSED[:2], ignored(), addon())
    report = project.check(*NEW_ONLY, "--fail-on", "warning")
    assert (report.rules, report.exit_code) == (["check-weakened"], 1)
    assert "it gets a role next week" in report.says("check-weakened")


@pytest.mark.parametrize(
    ("before", "after", "rules"),
    [
        ([ignored()], ["# moved down\n", ignored(), addon()], []),
        (
            [ignored(), addon()],
            [
                ignored(name="apps"),
                addon(),
                "moved {\n from = aws_eks_node_group.general\n to = aws_eks_node_group.apps\n}",
            ],
            [],
        ),
        ([ignored(), addon()], [ignored(), ignored(name="copy"), addon()], ["check-weakened"]),
        (
            [ignored(f"{IGNORE} expires=2001-01-01"), addon()],
            [ignored(f"{IGNORE} expires=2999-01-01"), addon()],
            ["check-weakened"],
        ),
    ],
    ids=["merged first", "renamed", "copied", "prolonged"],
)
def test_only_the_requests_own_comments_count(project, before, after, rules):
    start_change(project.write("main.tf", *CLOSED[:2], *before)).write("main.tf", *CLOSED[:2], *after)
    assert project.check(*NEW_ONLY).rules == rules


def test_a_suppression_follows_its_root_to_a_new_folder_without_a_word(project):
    entry = IGNORES.format("imds-workload-breaks", "*") + '\nroot = "{}"'
    start_change(configure(project.write("old/main.tf", *CLOSED, addon()), entry.format("old")))
    (project.path / "old").rename(project.path / "new")
    assert configure(project, entry.format("new")).check(*NEW_ONLY, "--fail-on-unchecked").rules == []


def test_an_ignore_accepts_an_unchecked_entry_and_the_request_that_adds_it_is_told(project):
    start_change(project.write("main.tf", cluster(), PRIVATE))
    configure(project, IGNORES.format("unchecked", "module.batch_nodes"))
    report = project.check("--fail-on-unchecked")
    assert (report["unchecked"], [each["reason"] for each in report["suppressed"]]) == ([], ["agreed"])
    assert "hides an unchecked entry" in project.check(*NEW_ONLY).says("check-weakened")


@pytest.mark.parametrize(
    "setting",
    ['[rules]\ncheck-weakened = "off"', '[rules]\ncheck-weakened = "note"', IGNORES.format("check-weakened", "*")],
)
def test_the_warning_cannot_be_switched_off(project, setting):
    assert "cannot be turned off" in configure(project.write("main.tf", cluster()), setting).refusal()


def test_neither_a_comment_nor_a_baseline_accepts_the_warning(project):
    comment = "# hopcheck:ignore imds-workload-breaks,check-weakened fine"
    start_change(project.write("main.tf", *CLOSED)).write("main.tf", *CLOSED[:2], ignored(comment), addon())
    project.run("check", "--base", "main", "--write-baseline", "baseline.json")
    assert project.check(*NEW_ONLY, "--baseline", "baseline.json").rules == ["check-weakened"]


def test_an_edit_that_hides_nothing_is_quiet(project):
    project.write("eks/main.tf", *CLOSED).write("site/main.tf", 'resource "aws_s3_bucket" "a" {}')
    report = configure(start_change(project), 'exclude = ["site"]').check(*NEW_ONLY)
    assert (report.rules, report["unchecked"]) == ([], [])


def test_a_broken_configuration_at_the_base_excused_nothing(project):
    start_change(project.write("main.tf", *CLOSED, addon()).write("hopcheck.toml", "version = "))
    assert configure(project, '[rules]\nimds-workload-breaks = "off"').check(*NEW_ONLY).rules == ["check-weakened"]


@pytest.mark.parametrize(("root", "environment"), [("shop", "qa"), ("pay", "prod")])
def test_listing_a_new_environment_or_root_weakens_nothing(project, root, environment):
    def lay_out(root, name):
        code = 'variable "hops" {\n  default = 2\n}', cluster(name=root), template(hops="var.hops")
        project.write(f"{root}/main.tf", *code, group(template="nodes")).write(f"{root}/{name}.tfvars", "hops = 3")
        return f'[[roots]]\npath = "{root}"\nenvironment = "{name}"\nvar_files = ["{name}.tfvars"]'

    first = lay_out("shop", "prod")
    start_change(configure(project, first))
    commit(configure(project, first, lay_out(root, environment)))
    assert project.check(*NEW_ONLY).rules == []


@pytest.mark.parametrize(("is_moved", "rules"), [(True, []), (False, ["check-weakened"])])
def test_listing_a_moved_folder_under_its_cluster_weakens_nothing(project, is_moved, rules):
    clusters = '[[clusters]]\nname = "dev"\npaths = ["live/dev"{}]\n[[clusters]]\nname = "prod"\npaths = ["live/prod"]'
    for name, hops in (("dev", 2), ("prod", 1)):
        project.write(f"live/{name}/main.tf", cluster(name=name), template(hops=hops), group(template="nodes"))
    project.write(f"gitops/{'old' if is_moved else 'new'}/dns.yaml", json.dumps(DNS))
    start_change(configure(project, clusters.format(', "gitops/old"' if is_moved else "")))
    if is_moved:
        git(project, "mv", "gitops/old", "gitops/new")
    assert configure(project, clusters.format(', "gitops/new"')).check(*NEW_ONLY).rules == rules
