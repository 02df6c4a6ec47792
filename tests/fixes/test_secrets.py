"""No report shows a secret, wherever it stands, and `hopcheck fix` still prints a patch that git applies."""

import json
import subprocess

import pytest
from support import AL2023, addon, cluster, ebs_policy, group, template

import checker
from checker.reports import FORMATS

SECRETS = ["Zq9SECRETv4lue77", "hunter2", "swordfish"]
BASE = cluster() + addon() + ebs_policy()
NODE_CLASS = """\
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: shop-node
  amiSelectorTerms:
    - alias: al2023@latest
  metadataOptions:
    httpPutResponseHopLimit: 1
"""
MIME = """\
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="B"

--B
Content-Type: text/x-shellscript

{}--B--
"""
HOPS_FROM_A_VARIABLE = BASE + group(template="nodes") + template(hops="var.h") + 'variable "h" {}\n'

ARGUMENTS = [
    'x = "@"',
    'x = ["a", "@"]',
    'x = { name = "a", value = "@" }',
    'x = [{ name = "a" }, "@"]',
    'x = { password = { name = "@" } }',
    'x = base64encode("@")',
    'x = var.a == "@"',
    'x = var.name == "a" ? "@" : null',
    'x = "a${upper("@")}b"',
    'x = "${var.a}:@"',
    "x = <<E\n@\nE",
    "x = <<-E\n  export A='@'\n  E",
    'source = "https://user:@@example.com/a"',
    'source = "https://example.com/a?sig=@"',
    'name = sensitive("@")',
    'secret_name = "@"',
    'x = "--node-labels=a=b --join @"',
    'x = "--node-labels=team=a,token=@"',
    'name = "password=@"',
    '# x = "@"',
    "# login: @",
    "// the password is @",
    "/* x\n @ */",
    'x = 1 # was "@"',
]
ENTRIES = [
    "x: @",
    "x: '@'",
    'x: "@"',
    "x: [a, @]",
    "x: {name: a, value: @}",
    "x: two words @",
    "x: |\n  @",
    "x: >-\n  a\n  name=a @",
    "x:\n- @",
    "stringData: {name: @}",
    "x: &a @",
    "# x: @",
]
COMMANDS = [
    "export A=@",
    "export A='@'",
    'export A="@"',
    "curl -u admin:@ https://example.com",
    'curl -H "Authorization: Bearer @" https://example.com',
    "echo @ | docker login --password-stdin",
    "agent --name a @",
    "agent --join=@",
    "/etc/eks/bootstrap.sh shop --kubelet-extra-args '--max-pods=20 --join=@'",
    "NAME=a agent @",
    "@",
]


def indented(text, margin):
    return "".join(f"{margin}{line}\n" for line in text.splitlines())


def placements():
    """Files with `@` for the secret: on a line that a patch needs, beside one, or on the line that a finding quotes."""
    for text in ARGUMENTS:
        yield {"main.tf": HOPS_FROM_A_VARIABLE, "terraform.tfvars": f"h = 1\n{text}\n"}
        if "\n" not in text and "#" not in text and text[0].isalpha():
            settings = f'locals {{\n  a = {{ {text}, ami = "{AL2023}", hops = 1 }}\n}}\n'
            nodes = group(body="ami_type = local.a.ami", ami=None, template="nodes") + template(hops="local.a.hops")
            yield {"main.tf": BASE + nodes + settings}
    for text in ENTRIES:
        yield {"main.tf": BASE, "class.yaml": NODE_CLASS + indented(text, "  ")}
        body = f'resource "kubectl_manifest" "a" {{\n  yaml_body = <<E\n{NODE_CLASS}{indented(text, "  ")}E\n}}\n'
        yield {"main.tf": BASE + body}
    for text in COMMANDS:
        unset = NODE_CLASS.partition("  metadataOptions")[0]
        yield {"main.tf": BASE, "class.yaml": f"{unset}  userData: |\n{indented(text, '    ')}"}
        script = f"#!/bin/bash\n{text}\n/etc/eks/bootstrap.sh shop --kubelet-extra-args '--max-pods=20'\n"
        nodes = group(template="nodes") + template(body='user_data = filebase64("start.sh")', hops=2)
        yield {"main.tf": cluster() + nodes, "start.sh": MIME.format(script)}
    for indent in (None, 2):
        yield {"main.tf": HOPS_FROM_A_VARIABLE, "terraform.tfvars.json": json.dumps({"h": 1, "x": "@"}, indent=indent)}


def write(project, files, secret):
    for name, text in files.items():
        marked = text.replace("al2023@", "al2023\0").replace("@@", "@\0")
        project.write(name, marked.replace("@", secret).replace("\0", "@").encode())


def reports():
    result = checker.check(".")
    assert not result.problems
    assert any(fix.diff or fix.snippet for finding in result.findings for fix in finding.fixes)
    return "".join(checker.render(result, name) for name in FORMATS) + repr(result)


@pytest.mark.parametrize(("number", "files"), list(enumerate(placements())))
def test_no_report_shows_a_secret(project, number, files):
    secret = SECRETS[number % len(SECRETS)]
    write(project, files, secret)
    assert secret not in reports()


def launch_template_fix(project, *arguments):
    return next(f for f in project.check(*arguments)["findings"][0]["fixes"] if f["strategy"] == "launch-template")


def test_a_patch_beside_a_secret_has_less_context_and_still_applies(project):
    project.write("main.tf", BASE + group() + 'provider "aws" {\n  x = "hunter2"\n}')
    patch = launch_template_fix(project)["patch"]
    subprocess.run(["git", "apply", "-"], input=patch.encode(), check=True)
    assert project.check().rules == []


def test_a_patch_that_needs_the_secrets_line_is_masked_in_reports_and_whole_from_the_command(project):
    project.write("main.tf", HOPS_FROM_A_VARIABLE).write("terraform.tfvars", 'h = 1\nx = "hunter2"\ny = "swordfish"')
    fix = launch_template_fix(project)
    assert (fix["patch"], fix["command"]) == (None, "hopcheck fix --strategy launch-template")
    assert fix["masked_patch"].endswith('-h = 1\n+h = 2\n x = "***"\n')
    assert [each["text"] for each in fix["replacements"]] == ["h = 2\n"]
    printed = project.run("fix", "--strategy", "launch-template")
    assert "swordfish" not in printed.stdout
    assert "keep it out of logs" in printed.stderr
    assert project.fix("--strategy", "launch-template")["terraform.tfvars"].startswith(b"h = 2")


def test_the_value_of_a_sensitive_variable_is_not_even_in_the_printed_patch(project):
    project.write("main.tf", HOPS_FROM_A_VARIABLE, 'variable "name" {\n  sensitive = true\n}')
    project.write("terraform.tfvars", 'h    = 1\nname = "swordfish"')
    assert "swordfish" not in reports()
    assert launch_template_fix(project)["command"].endswith("--write")
    printed = project.run("fix", "--strategy", "launch-template")
    assert (printed.exit_code, printed.stdout) == (2, "")


def test_settings_and_sentences_are_shown(project):
    project.write("main.tf", BASE, group(body='instance_types = ["m6i.large"]\ndisk_size = 50 # for large images'))
    found = project.check()["findings"][0]
    assert AL2023 in found["source_line"]
    assert "# for large images" in found["fixes"][0]["patch"]


def test_the_command_repeats_harmless_variables_and_names_the_others(project):
    variables = "".join(f'variable "{name}" {{}}\n' for name in ("ami", "x"))
    project.write("main.tf", BASE, variables, group(body="ami_type = var.ami", ami=None))
    fix = launch_template_fix(project, "--var", f"ami={AL2023}", "--var", "x=swordfish")
    assert fix["command"] == f"hopcheck fix --var ami={AL2023}"
    assert "leaves out --var x" in fix["costs"][-1]
    project.fix(*fix["command"].split()[2:])


@pytest.mark.parametrize("text", ['"Zq9SECRETv4lue77"', '{ pw = "swordfish" }', '"https://example.com/?sig=swordfish"'])
def test_the_model_withholds_what_does_not_read_as_a_name(project, text):
    project.write("main.tf", BASE, template(body=f"x = {text}"))
    printed = project.run("model", "--type", "aws_launch_template").stdout
    assert "(withheld)" in printed
    assert not any(secret in printed for secret in SECRETS)


def test_the_model_withholds_a_line_of_user_data_that_is_no_command(project):
    script = template(body='user_data = base64encode("#!/bin/bash\\nZq9SECRETv4lue77\\nyum update")')
    printed = project.write("main.tf", cluster(), group(template="nodes"), script).run("model").stdout
    assert ("yum" in printed, SECRETS[0] in printed) == (True, False)
