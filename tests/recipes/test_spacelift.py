import json
import shutil
import subprocess

import pytest
import yaml
from msgspec.structs import replace
from support import EXAMPLES
from support.reports import CLEAN, FINDING, finding, result_of

from checker.reports import render
from checker.result import Unchecked

POLICY = EXAMPLES / "spacelift" / "hopcheck.rego"
CONFIGURATION = yaml.safe_load((EXAMPLES / "spacelift" / ".spacelift" / "config.yml").read_text(encoding="utf-8"))
HOOKS = CONFIGURATION["stack_defaults"]["after_plan"]


def run_hooks(checkout):
    """The custom inputs that the hooks leave. The first two only install hopcheck, and the plan is JSON already."""
    shutil.move(checkout.infra / "plan.json", checkout.infra / "spacelift.plan")
    script = " && ".join(HOOKS[2:]).replace("/tmp/hopcheck/bin/", "")
    done = checkout.shell(f'terraform() {{ [ "$1 $2" = "show -json" ] && cat "$3"; }}; {script}', cwd=checkout.infra)
    assert done.returncode == 0, done.stdout
    files = checkout.infra.glob("*.custom.spacelift.json")
    return {path.name.partition(".")[0]: json.loads(path.read_bytes()) for path in files}


@pytest.fixture(params=["rego-cpp", pytest.param("opa", marks=pytest.mark.needs("conftest"))])
def decide(request):
    """The messages of `deny` and of `warn` for some custom inputs."""

    def with_rego_cpp(document):
        interpreter = pytest.importorskip("regopy").Interpreter()
        interpreter.add_module(POLICY.name, POLICY.read_text(encoding="utf-8"))
        interpreter.set_input_term(document)
        output = interpreter.query("deny := data.spacelift.deny; warn := data.spacelift.warn")
        bindings = json.loads(str(output))["bindings"]
        return bindings["deny"], bindings["warn"]

    def with_opa(document):
        command = ["conftest", "test", "-p", POLICY, "-n", "spacelift", "-o", "json", "--parser", "json", "-"]
        [outcome] = json.loads(subprocess.run(command, input=document, capture_output=True, text=True).stdout)
        return tuple([item["msg"] for item in outcome.get(kind, [])] for kind in ("failures", "warnings"))

    engine = with_opa if request.param == "opa" else with_rego_cpp
    return lambda custom: engine(json.dumps({"third_party_metadata": {"custom": custom}}))


def test_the_broken_change_is_denied(checkout, decide):
    [denial], warnings = decide(run_hooks(checkout))
    assert denial.startswith("hopcheck [imds-workload-breaks] aws_eks_node_group.general: ")
    assert [warning.split()[1] for warning in warnings] == ["[node-group-downtime]"]


def test_the_gitops_folder_is_checked_with_the_plan_even_without_git(checkout):
    checkout.move_the_driver_to_gitops()
    shutil.rmtree(checkout.path / ".git")
    assert run_hooks(checkout)["hopcheck"]["findings"][0]["rule"] == "imds-workload-breaks"


def test_the_repair_passes(checkout, decide):
    checkout.use("al2023-ebs-csi-repaired")
    assert decide(run_hooks(checkout)) == ([], [])


def test_a_plan_that_cannot_be_read_is_denied(checkout, decide):
    (checkout.infra / "plan.json").write_text("{")
    [denial], _ = decide(run_hooks(checkout))
    assert denial.startswith("hopcheck could not finish: ")


@pytest.mark.parametrize("changes", [None, {"schema_version": 2}, {"fail_on": "a hash"}])
def test_a_missing_or_unreadable_report_is_denied(decide, changes):
    [denial], _ = decide({"hopcheck": json.loads(render(CLEAN, "json")) | changes} if changes else {})
    assert "no report" in denial


@pytest.mark.parametrize(("fail_on", "denials", "warnings"), [("error", 1, 1), ("warning", 2, 0), ("note", 3, 0)])
def test_the_policy_follows_fail_on(decide, fail_on, denials, warnings):
    findings = FINDING, finding(severity="warning", address="b"), finding(severity="note", address="c")
    report = json.loads(render(result_of(*findings, fail_on=fail_on), "json"))
    assert tuple(map(len, decide({"hopcheck": report}))) == (denials, warnings)


@pytest.mark.parametrize(("fails", "counts"), [(False, (0, 1)), (True, (1, 0))])
def test_what_may_hold_nodes_is_no_pass(decide, fails, counts):
    unchecked = Unchecked(".", "module.nodes", "why"), Unchecked(".", "helm_release.x", "why", may_hold_nodes=False)
    report = json.loads(render(replace(CLEAN, unchecked=unchecked, fail_on_unchecked=fails), "json"))
    assert tuple(map(len, decide({"hopcheck": report}))) == counts


def test_the_hooks_can_be_joined():
    assert [hook for hook in HOOKS if {"\n", ";"} & set(hook)] == []
