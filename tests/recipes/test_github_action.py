import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from support import EXAMPLES, REPOSITORY
from support.git_server import private_git_host
from support.publish import TOKEN, GitHub

from checker.version import __version__

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text(encoding="utf-8"))
WORKFLOWS = sorted((EXAMPLES / "github-actions").glob("*.yml"))


def inputs_in(workflow):
    [job] = yaml.safe_load((EXAMPLES / "github-actions" / workflow).read_text(encoding="utf-8"))["jobs"].values()
    [step] = [step for step in job["steps"] if "/hopcheck@" in step.get("uses", "")]
    return step.get("with", {})


@pytest.fixture
def github(checkout):
    with GitHub() as site:
        checkout.add_to(site)
        yield site


@pytest.fixture
def action(checkout, github, tmp_path):
    """Runs the Action's last step as the runner does, with the hopcheck that is installed already."""

    def run(inputs, **variables):
        assert set(inputs) <= set(ACTION["inputs"])
        given = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"github-token": TOKEN}
        given |= {name: str(value).lower() if isinstance(value, bool) else value for name, value in inputs.items()}
        context = {f"inputs.{name}": value for name, value in given.items()}
        context["steps.install.outputs.bin"] = checkout.scripts

        def expand(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], text)

        step = ACTION["runs"]["steps"][-1]
        output = tmp_path / "output"
        output.write_text("")
        runner = github.environment(tmp_path) | {"GITHUB_TOKEN": "", "GITHUB_OUTPUT": output, "RUNNER_TEMP": tmp_path}
        runner["GITHUB_BASE_REF"] = "main"
        done = checkout.shell(
            step["run"],
            cwd=checkout.path / expand(step["working-directory"]),
            shell=("bash", "-e", "-o", "pipefail", "-c"),
            GITHUB_ACTION_PATH=REPOSITORY,
            **runner | {name: expand(value) for name, value in step["env"].items()} | variables,
        )
        assert TOKEN not in done.stdout
        return done, dict(line.split("=", 1) for line in output.read_text().splitlines())

    return run


@pytest.mark.parametrize("workflow", ["source.yml", "plan.yml"])
def test_from_the_broken_change_to_the_click_that_resolves_it(workflow, action, github, checkout, tmp_path):
    done, outputs = action(inputs_in(workflow))
    assert (done.returncode, outputs["status"]) == (1, "failed"), done.stdout
    assert set(outputs) == set(ACTION["outputs"])
    assert "::error file=infra/nodes.tf," in done.stdout
    assert "+++ b/infra/nodes.tf" in (tmp_path / "summary.md").read_text(encoding="utf-8")
    first = json.loads(Path(outputs["sarif"]).read_bytes())["runs"][0]["results"][0]
    assert first["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "infra/nodes.tf"
    [comment], [suggestion] = github.comments, github.inline
    assert "`imds-workload-breaks`" in comment["body"]

    if workflow == "plan.yml":  # the next run would plan anew
        checkout.use("al2023-ebs-csi-repaired")
    else:
        (checkout.infra / "nodes.tf").write_text(github.click(suggestion), encoding="utf-8")
    done, outputs = action(inputs_in(workflow))
    assert (done.returncode, outputs["status"]) == (0, "passed"), done.stdout
    assert github.comments == [comment]
    assert "resolved" in comment["body"]


def rules_in(outputs):
    return [finding["rule"] for finding in json.loads(Path(outputs["json"]).read_bytes())["findings"]]


@pytest.fixture
def private_host(checkout, tmp_path):
    """Moves the checkout's origin to a host that wants the token, and returns the variables that name it."""
    with private_git_host(tmp_path, TOKEN) as url:

        def move():
            checkout.git(f"remote set-url origin {url}/host/.git")
            return {"GITHUB_SERVER_URL": url}

        yield move


def test_a_module_upgrade_fails_from_a_shallow_checkout_of_a_private_repository(
    action, checkout, private_host, github, upgrade
):
    checkout.open_request(*upgrade)
    done, outputs = action(inputs_in("source.yml"), **private_host())
    assert (done.returncode, rules_in(outputs)) == (1, ["imds-access-lost"]), done.stdout
    assert "2 → 1" in github.comments[0]["body"]
    assert "uthorization" not in (checkout.path / ".git" / "config").read_text()


@pytest.mark.parametrize("inputs", [inputs_in("source.yml"), {}])
def test_an_unrelated_change_passes_with_no_baseline(action, checkout, private_host, github, unrelated_change, inputs):
    checkout.open_request(*unrelated_change)
    done, outputs = action(inputs, **private_host())
    assert (done.returncode, outputs["status"], github.comments) == (0, "passed", []), done.stdout


def fetched_base(checkout, **variables):
    done = checkout.shell(f"bash '{REPOSITORY}/.github/action/base.sh' main", GITHUB_TOKEN=TOKEN, **variables)
    assert done.returncode == 0, done.stdout
    return checkout.git("merge-base origin/main HEAD")


def test_a_long_branch_with_the_credentials_that_checkout_kept(checkout, private_host, upgrade):
    base = checkout.open_request(*upgrade, commits=55)
    variables = private_host()
    checkout.git(f"config http.{variables['GITHUB_SERVER_URL']}/.extraheader 'AUTHORIZATION: basic kept'")
    assert fetched_base(checkout, **variables) == base


def test_a_commit_that_the_job_made_does_not_hide_the_base(checkout, upgrade):
    base = checkout.open_request(*upgrade, commits=2)
    checkout.git("commit --allow-empty --message format")
    assert fetched_base(checkout) == base


def test_the_plan_recipe_sees_the_gitops_folder(action, checkout):
    checkout.move_the_driver_to_gitops()
    done, outputs = action(inputs_in("plan.yml") | {"comment": "false"})
    assert (rules_in(outputs)[0], "gitops/ebs.yaml" in done.stdout) == ("imds-workload-breaks", True)


def test_a_merge_queue_compares_with_its_base(action, checkout, upgrade, tmp_path):
    event = tmp_path / "queue.json"
    event.write_text(json.dumps({"merge_group": {"base_sha": checkout.open_request(*upgrade)}}))
    _, outputs = action({}, GITHUB_EVENT_NAME="merge_group", GITHUB_EVENT_PATH=event, GITHUB_BASE_REF="")
    assert rules_in(outputs) == ["imds-access-lost"]


@pytest.mark.parametrize(
    "fault",
    [["remote set-url origin /nowhere"], ["fetch origin main", "checkout --quiet FETCH_HEAD"]],
    ids=["unreachable", "the base is checked out"],
)
def test_without_the_base_it_says_so_everywhere_and_hides_nothing(
    action, checkout, github, unrelated_change, tmp_path, fault
):
    checkout.open_request(*unrelated_change)
    for command in fault:
        checkout.git(command)
    done, _ = action(inputs_in("source.yml"))
    assert done.returncode == 1, done.stdout
    assert "::warning title=hopcheck has no base::" in done.stdout
    for text in ((tmp_path / "summary.md").read_text(encoding="utf-8"), github.comments[0]["body"]):
        assert "Not compared with the base" in text[:200]


def test_it_can_fail_on_what_is_unchecked(action, checkout):
    module = 'module "eks_nodes" {\n  source = "example/eks-node-group/aws"\n}'
    checkout.open_request({"main.tf": module}, {"README.md": "text"})
    done, outputs = action({"fail-on-unchecked": "true", "comment": "false"})
    assert (done.returncode, outputs["status"]) == (2, "incomplete"), done.stdout


def test_globs_are_expanded_and_name_the_comment(action, checkout, github):
    done, outputs = action({"paths": "**/plan.json"})
    assert json.loads(Path(outputs["json"]).read_bytes())["checked"]["plans"] == ["infra/plan.json"], done.stdout
    assert "hopcheck in `**/plan.json`" in github.comments[0]["body"]


@pytest.mark.parametrize(("inputs", "is_passed"), [({}, True), ({"render": "false"}, False)])
def test_charts_are_rendered_where_helm_is_installed(action, checkout, tmp_path, inputs, is_passed):
    fakes = tmp_path / "fakes"
    for name in ("helm", "hopcheck"):
        write_script(fakes / name, 'echo "$@"')
    done, _ = action(inputs | {"base": "none"}, HOPCHECK_BIN=fakes, PATH=f"{fakes}{os.pathsep}{os.environ['PATH']}")
    assert ("--render" in done.stdout) == is_passed


def test_each_observed_file_is_passed_on(action, tmp_path):
    write_script(tmp_path / "fakes" / "hopcheck", 'printf "<%s>" "$@"')
    done, _ = action({"observed": "eu.json\n\nus east.json\n", "base": "none"}, HOPCHECK_BIN=tmp_path / "fakes")
    assert "<--observed=eu.json><--observed=us east.json>" in done.stdout


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_a_python_that_needs_its_library_path_starts_in_both_steps(checkout, tmp_path):
    """As setup-python's build does on a self-hosted runner. This one's `-m venv` copies itself."""
    python = tmp_path / "tool cache" / "bin" / "python"
    write_script(
        python,
        f'''[ "$LD_LIBRARY_PATH" = "{python.parents[1]}/lib" ] || exit 127
        if [ "$3" = venv ]; then mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$0" "$4/bin/hopcheck"; fi''',
    )
    output = tmp_path / "output"
    variables = {"PYTHON": python, "RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": output, "GITHUB_ACTION_PATH": REPOSITORY}
    assert checkout.shell(ACTION["runs"]["steps"][1]["run"], LD_LIBRARY_PATH="", **variables).returncode == 0
    scripts = output.read_text().strip().removeprefix("bin=")
    assert checkout.shell(f"{scripts}/hopcheck --version && {scripts}/python", LD_LIBRARY_PATH="").returncode == 0


def test_a_fork_gets_each_annotation_and_the_summary_once(action, github, tmp_path):
    github.read_only = True
    done, _ = action({})
    assert done.returncode == 1
    assert done.stdout.count("::error file=") == 1
    assert (tmp_path / "summary.md").read_text(encoding="utf-8").count("hopcheck: 1 error") == 1


def test_a_failure_to_post_fails_a_clean_run(action, checkout):
    checkout.use("al2023-ebs-csi-repaired")
    done, outputs = action({"github-token": "expired"})
    assert (done.returncode, outputs["status"]) == (2, "passed")
    assert "401 Bad credentials" in done.stdout


def test_a_push_gets_no_comment_and_inputs_are_never_run(action, github, checkout):
    odd = "$(touch ran) *"
    checkout.infra.rename(checkout.path / odd)
    inputs = {"paths": f"\n{odd}\r\n", "arguments": "--min-confidence\nlikely\n", "fail-on": "note"}
    done, outputs = action(inputs, GITHUB_EVENT_NAME="push")
    assert (done.returncode, github.requests) == (1, []), done.stdout
    assert json.loads(Path(outputs["json"]).read_bytes())["fail_on"] == "note"
    assert not (checkout.path / "ran").exists()


@pytest.mark.parametrize(
    "inputs", [{"paths": "missing.json"}, {"paths": "*.none"}, {"render": "yes"}, {"arguments": "--no-such-flag"}]
)
def test_a_check_that_cannot_be_made_fails(action, inputs):
    done, outputs = action(inputs | {"comment": "false"})
    assert (done.returncode, outputs["status"]) == (2, "incomplete")


def test_no_step_has_an_expression_in_its_script():
    scripts = [step for step in ACTION["runs"]["steps"] if "run" in step]
    assert [(step["shell"], "${{" in step["run"]) for step in scripts] == [("bash", False)] * 2


def test_every_recipe_pins_this_release():
    recipes = [path for path in EXAMPLES.rglob("*") if path.is_file() and b"YOUR-ORG/hopcheck" in path.read_bytes()]
    assert recipes
    for path in recipes:
        pins = re.findall(r"YOUR-ORG/hopcheck(?:@|\s+rev: )?(\S*)", path.read_text(encoding="utf-8"))
        assert set(pins) == {f"v{__version__}"}, path


@pytest.mark.needs("actionlint")
def test_the_workflows_pass_actionlint():
    done = subprocess.run(
        ["actionlint", *WORKFLOWS, *REPOSITORY.glob(".github/workflows/*.yml")], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.needs("shellcheck")
def test_the_scripts_pass_shellcheck():
    scripts = [
        path for pattern in (".github/action/*.sh", ".ci/*", "scripts/*.sh") for path in REPOSITORY.glob(pattern)
    ]
    done = subprocess.run(["shellcheck", *scripts], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
