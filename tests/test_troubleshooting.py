"""`hopcheck explain` on errors, and the symptoms that it shares with findings and docs/troubleshooting.md."""

import ast
import json
import re

import pytest
from support import REPOSITORY

from checker.config import Config
from checker.eks.symptoms import known_problems
from checker.engine.commands.troubleshooting import diagnose, known_symptoms
from checker.policy import all_rules

IMDS = "failed to refresh cached credentials, no EC2 IMDS role found, operation error ec2imds: GetMetadata"
SECRET = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
SOURCES = {path: path.read_text("utf-8") for path in (REPOSITORY / "checker").rglob("*.py")}


def causes(output):
    return re.findall(r"(?m)^(likely|possible) cause: (.*)", output)


@pytest.mark.parametrize(
    "pasted",
    [
        IMDS,
        f"E0612 10:04:05.123456       1 driver.go:107] \x1b[31m{IMDS}\x1b[0m",
        json.dumps({"log": json.dumps({"level": "error", "msg": "cannot attach:\nno EC2 IMDS role found"})}),
        "starting\r\n│ Error: no EC2 IMDS\r\n│ role found\r\nretrying",
        "NO EC2 IMDS ROLE FOUND",
        "botocore.exceptions.NoCredentialsError: Unable to locate credentials",
        'Put "http://169.254.169.254/latest/api/token": context deadline exceeded',
        "NoCredentialProviders",
        "botocore.exceptions.NoCredentialsError",
        'Connect timeout on endpoint URL: "http://169.254.169.254/latest/api/token"',
        *(f"{start}[31mno EC2 IMDS role found" for start in ("", "^[", "#033", r"\033", r"\x1b", r"\u001B")),
        "no EC2 \x1b[01;31m\x1b[KIMDS\x1b[m\x1b[K role found",
        "Traceback#012no EC2&nbsp;IMDS role found",
        "2026-06-12T10:04:05.1Z no EC2 IMDS\n2026-06-12T10:04:05.2Z role found",
        "10:04:05.123 STDERR [prod] tofu: │ no EC2 IMDS\n10:04:05.123 STDERR [prod] tofu: │ role found",
    ],
)
def test_an_error_is_found_however_it_was_logged(project, pasted):
    done = project.run("explain", pasted)
    assert (done.exit_code, causes(done.stdout)) == (0, [("likely", "Pods cannot reach the metadata service")])
    assert "\n    aws ec2 describe-instances " in done.stdout
    assert project.run("explain", "-", stdin=pasted).stdout == done.stdout


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("NodeCreationFailure: Unhealthy nodes in the kubernetes cluster", [("likely", "Nodes wait for a network")]),
        (
            "Requested release version 1.29.3-20240531 is not valid for kubernetes version 1.30",
            [("likely", "The image is not")],
        ),
        ("sts::1:assumed-role/node/i-0abc is not authorized to perform: s3:GetObject", [("likely", "A pod acts as")]),
        ("sts::1:assumed-role/app/session is not authorized to perform: s3:GetObject", []),
        ("unexpected EOF\nno config in chain", [("likely", "nodeadm finds no")]),
        ("read tcp: unexpected EOF", [("possible", "The user data cannot")]),
        (
            "no config in chain\nfailed to assign an IP address to container",
            [("likely", "A node's"), ("likely", "nodeadm")],
        ),
        ('no matches for kind "NodePool" in version "karpenter.sh/v1beta1"', [("likely", "Karpenter does not")]),
        ('no matches for kind "Rule" in version "example.com/v1"', [("possible", "Karpenter does not")]),
        ("GET http://169.254.169.254/ 200\nsetting the timeout", [("possible", "Pods cannot reach")]),
        (
            'invalid endpoint host, "169.254.170.23", only loopback hosts are allowed.',
            [("likely", "A workload is too")],
        ),
        ("0/3 nodes are available: 3 Insufficient nvidia.com/gpu.", [("possible", "The image does not suit")]),
        ("connection refused", []),
        ("the", []),
        ("diskpressure evicted", [("possible", "A setting never")]),
    ],
)
def test_the_closest_causes_are_named(project, pasted, expected):
    found = causes(project.run("explain", pasted).stdout)
    assert len(found) == len(expected)
    assert [(sure, title[: len(start)]) for (sure, title), (_, start) in zip(found, expected, strict=True)] == expected


def test_a_log_that_powershell_saved_is_understood(project):
    assert "imds-workload-breaks" in project.run("explain", "-", stdin=IMDS.encode("utf-16")).stdout


def test_a_line_without_quotes_is_understood(project):
    assert "imds-workload-breaks" in project.run("explain", "no", "EC2", "IMDS", "role", "found").stdout


def test_the_symptom_of_a_users_own_workload_is_found(project):
    entry = 'name = "ledger"\nmatch.images = ["ledger"]\nneeds = ["region"]\nsymptom = \'"cannot tell where I run"\''
    output = project.write("hopcheck.toml", f"version = 1\n[[workloads]]\n{entry}").run(
        "explain", "cannot tell where I run"
    )
    assert "from ledger" in output.stdout


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([f"key={SECRET} {IMDS}"], 0),
        ([f"Requested release version {SECRET} is not valid for kubernetes version"], 0),
        ([f"login failed with {SECRET}"], 2),
        ([f"key={SECRET}"], 2),
        ([f'{{"key":"{SECRET}"}}'], 2),
        (["login", "failed", SECRET], 2),
        ([""], 2),
    ],
)
def test_nothing_of_a_pasted_line_is_printed(project, arguments, status):
    done = project.run("explain", *arguments)
    assert (done.exit_code, "EXAMPLEKEY" in (done.stdout + done.stderr).upper()) == (status, False)
    assert ("hopcheck explain -" in done.stderr) == (status == 2)


def test_names_are_not_taken_for_errors(project):
    assert "did you mean imds-disabled?" in project.run("explain", "imds-disable").stderr
    project.copy("al2023-ebs-csi", plan=False)
    assert "has this address" in project.run("explain", 'aws_eks_node_group.all["no config in chain"]').stderr


def test_every_symptom_and_each_error_in_it_is_found():
    for symptom in known_symptoms(Config()):
        for pasted in (symptom.text, *re.findall('"(.+?)"', symptom.text)):
            line = json.dumps({"time": "2026-06-12T10:04:05Z", "msg": pasted.replace("…", "some-name")})
            assert symptom.problem in [each.problem for each in diagnose(line, Config())], pasted


def test_symptoms_have_one_id_each_and_name_rules_that_exist():
    ids = [name for problem in known_problems() for name in problem.symptoms]
    assert len(ids) == len(set(ids))
    assert {rule for problem in known_problems() for rule in problem.rules} <= {rule.id for rule in all_rules(Config())}


def used_symptoms(source):
    calls = re.findall(r"symptom_text\(([^)]*)\)", source)
    return {name for arguments in calls for name in re.findall('"(.+?)"', arguments)}


def test_the_code_uses_exactly_the_symptoms_in_the_file():
    used = {name for source in SOURCES.values() for name in used_symptoms(source)}
    assert used == {name for problem in known_problems() for name in problem.symptoms}


def test_the_symptom_of_a_check_leads_to_the_rule_of_that_check():
    rules = all_rules(Config())
    rules_of = {name: problem.rules for problem in known_problems() for name in problem.symptoms}
    for path, source in SOURCES.items():
        facts = re.findall(r'@\w+_check\(\s*"(\w+)"', source)
        for name in used_symptoms(source) if facts else ():
            assert any(rule.explain in facts for rule in rules if rule.id in rules_of[name]), (path.name, name)


def written_texts(node):
    """The strings in an expression, but for the arguments of calls and the tests of conditions."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value.split()) > 3:
        yield node.value
    elif not isinstance(node, ast.Call):
        yield from (text for child in ast.iter_child_nodes(node) for text in written_texts(child))


def test_no_symptom_is_written_in_the_code():
    written = []
    for source in SOURCES.values():
        for node in ast.walk(ast.parse(source)) if "symptom" in source.lower() else ():
            name = (
                node.arg
                if isinstance(node, ast.keyword)
                else isinstance(node, ast.Assign) and ast.unparse(node.targets)
            )
            if name and "symptom" in name.lower():
                written += written_texts(node.value)
    assert written == [], "add it to checker/eks/symptoms.yaml, and use symptom_text(ID)"


def test_one_command_for_a_dump_holds_everywhere():
    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md"), *REPOSITORY.glob("policies/*.yaml")]
    texts = [*SOURCES.values(), *(path.read_text("utf-8") for path in pages)]
    assert len({command for text in texts for command in re.findall(r"kubectl get \w+,.*? -o \w+", text)}) == 1
