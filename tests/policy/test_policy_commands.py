import json
import re
import shlex
import shutil

import pytest
from support import EXAMPLES, REPOSITORY, addon, cluster, group, template
from support.policy import change, plan

from checker.eks.facts import FACTS


def test_the_guide_leads_from_nothing_to_a_passing_test(project):
    guide = (REPOSITORY / "docs/policies.md").read_text().split("## A first policy")[1].split("\n## ")[0]
    runs = {}
    for name, language, text in re.findall(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", guide, re.DOTALL):
        if language != "sh":
            project.write(name, text)
            continue
        for program, *arguments in map(shlex.split, text.splitlines()):
            if program == "mkdir":
                (project.path / arguments[-1]).mkdir(parents=True)
            elif program == "cp":
                shutil.copy(*arguments)
            else:
                runs[arguments[0]] = project.run(*arguments)
    assert {command: done.exit_code for command, done in runs.items()} == {"model": 0, "check": 1, "test": 0}
    assert "nodes in prod have hop limit 2" in runs["check"].stdout
    assert project.check("--policies", "policies")["checked"]["roots"] == ["."]


@pytest.mark.parametrize("folder", [REPOSITORY / "policies", EXAMPLES / "policies"], ids=["built-in", "examples"])
def test_every_shipped_rule_has_a_passing_case(project, folder):
    done = project.run("test", folder)
    assert done.exit_code == 0, done.output
    assert "No case expects" not in done.stdout


def test_a_copy_of_a_built_in_rule_can_be_tested(project):
    shutil.copytree(REPOSITORY / "policies/tests/endpoint-off", "policies/tests/endpoint-off")
    rule = (REPOSITORY / "policies/imds-disabled.yaml").read_text()
    assert project.write("policies/copy.yaml", rule).run("test", "policies").exit_code == 0
    assert project.write("policies/copy.yaml", rule.replace("==", "!=")).run("test", "policies").exit_code == 1


RULE = "version: 1\nid: no-keys\ntitle: No SSH keys\nselect: $.resources[?(@.type == 'aws_launch_template')]\n"
RULE += "require: [{path: values.key_name, set: false}]"
FOUND = "version: 1\nfindings:\n  - rule: no-keys\n    address: aws_launch_template.nodes\n"
NONE = "version: 1\nfindings: []"


def run_case(project, body, expect):
    project.write("policies/no-keys.yaml", RULE).write("policies/tests/one/expect.yaml", expect)
    return project.write("policies/tests/one/main.tf", template(body=body), 'variable "key" {}').run("test", "policies")


@pytest.mark.parametrize(
    ("body", "expect", "status", "said"),
    [
        ('key_name = "ops"', FOUND + "    line: 2\n    severity: error\n    message: SSH", 0, "1 of 1 case passed"),
        ("", NONE, 0, "No case expects a finding from: no-keys"),
        ("", FOUND, 1, "missing: no-keys on aws_launch_template.nodes"),
        ('key_name = "ops"', NONE, 1, "extra: no-keys on aws_launch_template.nodes"),
        ('key_name = "ops"', FOUND + "    line: 3", 1, "its line is 2, not 3"),
        ('key_name = "ops"', FOUND + "    severity: note", 1, "its severity is error, not note"),
        ('key_name = "ops"', FOUND + "    message: other", 1, 'lacks "other"'),
        ("key_name = var.key", FOUND, 1, "an unknown value causes it"),
        ("key_name = var.key", FOUND + "    unknown: true", 0, "1 of 1 case passed"),
        ("", NONE + "\ncheck: [plan.json]", 2, "policies/tests/one/plan.json: no such file"),
        ("", FOUND.replace("no-keys", "no-key"), 2, "expect.yaml:3: unknown rule `no-key`; did you mean `no-keys`?"),
        ("", "version: 1", 2, "`findings` is missing"),
        ("", FOUND + "findings: []", 2, "`findings` is given twice"),
    ],
)
def test_a_case_passes_only_on_exactly_its_findings(project, body, expect, status, said):
    done = run_case(project, body, expect)
    assert done.exit_code == status
    assert said in done.output


def test_a_case_reads_only_its_own_configuration(project):
    lenient = 'version = 1\n[rules]\nno-keys = "note"'
    project.write("hopcheck.toml", lenient)
    assert run_case(project, 'key_name = "ops"', FOUND + "    severity: error").exit_code == 0
    project.write("policies/tests/one/hopcheck.toml", lenient)
    assert run_case(project, 'key_name = "ops"', FOUND + "    severity: note").exit_code == 0


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "these policies have no test cases"),
        ({"one/main.tf": template()}, "this case has no expect.yaml"),
        ({"one/expect.yaml": NONE}, "no Terraform"),
    ],
)
def test_nothing_to_test_never_passes(project, files, said):
    for name, text in files.items():
        project.write(f"policies/tests/{name}", text)
    done = project.write("policies/no-keys.yaml", RULE).run("test", "policies")
    assert done.exit_code == 2
    assert said in done.stderr


def test_a_policy_gives_the_same_answer_from_a_plan_as_from_source(project):
    project.write("policies/no-keys.yaml", RULE)
    project.write("source/main.tf", template("keyed", 'key_name = "ops"'), template("plain"))
    changes = (
        change(f"aws_launch_template.{name}", {"key_name": key}) for name, key in (("keyed", "ops"), ("plain", ""))
    )
    project.write("plan.json", plan(*changes))
    for path in ("source", "plan.json"):
        found = project.check(path, "--policies", "policies").finding("no-keys")
        assert found["address"] == "aws_launch_template.keyed"
        assert found["evidence"][0]["text"] == "values.key_name is ops; it must not be set"


def test_a_finding_points_at_the_value_where_the_user_wrote_it(project):
    project.write("policies/no-keys.yaml", RULE)
    project.write("main.tf", 'module "nodes" {\n  source = "./nodes"\n  key = "ops"\n}')
    project.write("nodes/main.tf", 'variable "key" {}', template(body="key_name = var.key"))
    location = project.check("--policies", "policies").finding("no-keys")["location"]
    assert (location["file"], location["line"]) == ("main.tf", 3)


def test_the_model_has_exactly_the_documented_facts(project):
    project.write(
        "main.tf", cluster(), group(template="nodes"), template(hops="var.hops"), addon(), 'variable "hops" {}'
    )
    project.write("eks.tf", 'module "eks" {\n  source = "terraform-aws-modules/eks/aws"\n  version = "21.19.0"\n}')
    model = json.loads(project.run("model", "--type", "aws_launch_template").stdout)
    assert {section: set(subjects[0]) for section, subjects in model.items()} == {s: set(f) for s, f in FACTS.items()}
    assert "var.hops" in model["nodes"][0]["hop_limit"]["$unknown"]


def test_the_model_shows_no_secret(project):
    project.write(
        "main.tf",
        'variable "key" {\n  sensitive = true\n  default = "hunter1"\n}',
        template(body='key_name = "key-${var.key}"\nuser_data = base64encode("hunter2")\ndescription = "nodes"'),
        """
        resource "helm_release" "app" {
          values = [yamlencode({ a = "hunter3" })]
          set_sensitive = [{ name = "a", value = "hunter4" }]
          repository_password = "hunter5"
        }
        """,
    )
    printed = project.run("model", "--type", "aws_launch_template", "--type", "helm_release").stdout
    assert "hunter" not in printed
    values = json.loads(printed)["resources"][0]["values"]
    assert (values["key_name"], values["user_data"], values["description"]) == ("(sensitive)", "(withheld)", "nodes")


def test_the_model_of_nothing_is_refused(project):
    assert project.run("model").exit_code == 2


def test_rules_lists_what_is_configured(project):
    project.write("policies/no-keys.yaml", RULE)
    project.write("hopcheck.toml", 'version = 1\npolicies = ["policies"]\n[rules]\nimds-disabled = "note"')
    listed = dict(re.findall(r"^([\w-]+)  +(.+)$", project.run("rules").stdout, re.MULTILINE))
    assert len(listed) == len(list((REPOSITORY / "policies").glob("*.yaml"))) + 1
    assert [listed[rule] for rule in ("no-keys", "imds-disabled", "imds-open-unneeded")] == ["error", "note", "off"]
