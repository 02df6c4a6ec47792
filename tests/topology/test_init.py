"""`hopcheck init`."""

import tomllib

import pytest
from support import CASES, EXAMPLES, cluster, group, template
from support.monorepos import WORKLOAD, deploying, generated, repository, root, staged_root

from checker.engine.request import Request
from checker.engine.run import analyse

SOURCES = [
    folder
    for folder in (*sorted(EXAMPLES.iterdir()), *sorted(CASES.iterdir()))
    if any(folder.glob("*.tf")) and not (folder / "hopcheck.toml").exists()
]


def verdicts(report):
    """Without confidence, and without the name that `init` may give a cluster."""
    nodes = ({key: node[key] for key in node.keys() - {"confidence", "cluster"}} for node in report["nodes"])
    findings = ([each[key] for key in ("rule", "severity", "message", "fingerprint")] for each in report["findings"])
    return sorted(map(str, map(sorted, map(dict.items, nodes)))), sorted(findings)


def assert_same_verdicts_without_a_guess(project):
    before = project.check()
    assert project.run("init", "--write").exit_code == 0
    after = project.check()
    assert verdicts(after) == verdicts(before), project.read("hopcheck.toml")
    assert len(after["unchecked"]) <= len(before["unchecked"])
    assert [target.name for target in analyse(Request(paths=["."])).inputs.targets if target.is_guessed] == []
    return after


@pytest.mark.parametrize("folder", SOURCES, ids=lambda folder: folder.name)
def test_the_file_keeps_the_verdicts_of_each_example(project, folder):
    assert_same_verdicts_without_a_guess(project.copy(folder, plan=False))


@pytest.mark.parametrize("seed", range(40))
def test_the_file_keeps_the_verdicts_of_generated_repositories(project, seed):
    report = assert_same_verdicts_without_a_guess(repository(project, generated(seed)))
    assert {node["confidence"] for node in report["nodes"]} == {"certain"}


@pytest.mark.parametrize(
    ("variables", "hops", "files"),
    [
        ("", 'terraform.workspace == "prod" ? 1 : 2', {}),
        ('variable "stage" {}', 'var.stage == "prod" ? 1 : 2', {}),
        ('variable "hops" { default = 2 }', "var.hops", {"prod.tfvars": "hops = 1"}),
        ('variable "hops" {}\nvariable "on" { type = bool }', "var.on ? var.hops : 2", {"prod.tfvars": "hops = 1"}),
    ],
    ids=["workspace", "variable without a value", "defaults beside a file", "both"],
)
def test_every_kind_of_environment_is_stated(project, variables, hops, files):
    terraform = "\n".join([variables, cluster(), template(hops=hops), group(template="nodes")])
    assert_same_verdicts_without_a_guess(repository(project, {"main.tf": terraform, "dns.yaml": WORKLOAD} | files))


def test_each_folder_comes_with_its_reason(project):
    files = {f"live/{stage}/main.tf": root(f"shop-{stage}") for stage in ("dev", "prod")}
    files |= {f"k8s/{folder}/dns.yaml": WORKLOAD for folder in ("prod/a", "prod/b", "shared")}
    text = repository(project, files).run("init").stdout
    assert tomllib.loads(text)["clusters"][1] == {"name": "shop-prod", "paths": ["live/prod", "k8s/prod"]}
    assert '"k8s/prod", # the nearest cluster by folder' in text
    assert "# - k8s/shared/dns.yaml: several clusters are equally near" in text
    assert "hopcheck.toml" not in project.files()


def test_a_folder_that_applies_itself_is_listed_and_one_that_it_deploys_is_not(project):
    files = {f"live/{stage}/main.tf": root(f"shop-{stage}") for stage in ("dev", "prod")}
    files |= {"k8s/prod/top.yaml": deploying("k8s/prod", "top"), "k8s/prod/dns.yaml": deploying("apps/dns")}
    assert_same_verdicts_without_a_guess(repository(project, files | {"apps/dns/all.yaml": WORKLOAD}))
    assert tomllib.loads(project.read("hopcheck.toml"))["clusters"][1]["paths"] == ["live/prod", "k8s/prod"]


@pytest.mark.parametrize("name", ['a "b" \\c', "x[1]*", "!é\n[rules]", "a\x7f\x1b##[error]"])
def test_names_stay_text(project, name):
    files = {f"{name}/main.tf": staged_root('a\\"\\n${var.stage}'), f"k8s {name}/dns.yaml": WORKLOAD}
    files |= {f"{name}/{stage}.tfvars": f'stage = "{stage}"\nhops = 1' for stage in ("dev", "prod")}
    assert_same_verdicts_without_a_guess(repository(project, files))
    text = project.read("hopcheck.toml")
    assert text.replace("\n", "").isprintable()
    assert [entry["name"] for entry in tomllib.loads(text)["clusters"]] == ['a"\ndev', 'a"\nprod']


@pytest.mark.parametrize("folder", [".", "eks"])
def test_a_configuration_is_never_overwritten_or_hidden(project, folder):
    before = project.write("eks/main.tf", root("shop")).write("hopcheck.toml", "version = 1").files()
    done = project.run("init", folder, "--write")
    assert (done.exit_code, project.files()) == (2, before)
    assert "hopcheck.toml: it already exists" in done.stderr


def test_paths_start_at_the_named_folder(project):
    project.write("eks/live/main.tf", root("shop")).run("init", "eks", "--write")
    assert tomllib.loads(project.read("eks/hopcheck.toml"))["clusters"] == [{"name": "shop", "paths": ["live"]}]


@pytest.mark.parametrize(("folder", "cause"), [(".", "no Terraform"), ("missing", "not a folder")])
def test_nothing_is_written_where_nothing_is_found(project, folder, cause):
    done = project.run("init", folder, "--write")
    assert (done.exit_code, cause in done.stderr, project.files()) == (2, True, {})
