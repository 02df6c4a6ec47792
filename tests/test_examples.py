"""Each example gives the finding that examples/README.md promises."""

import re

import pytest
from support import EXAMPLES, REPOSITORY

ROW = re.compile(r"(?m)^\| \[([\w-]+)\]\(\1\) \|.*\| (?:`([\w-]+)`|none) \|$")
LINK = re.compile(r"\]\(([^)#:]*)#?([^):]*)\)")
PROMISED = dict(ROW.findall((EXAMPLES / "README.md").read_text(encoding="utf-8")))


def test_every_root_is_listed():
    assert set(PROMISED) == {path.parent.name for path in EXAMPLES.glob("*/*.tf")}


@pytest.mark.parametrize(("name", "rule"), PROMISED.items())
def test_the_finding(project, name, rule):
    project.copy(name)
    assert project.check(".").rules == ([rule] if rule else [])
    if (project.path / "plan.json").exists():  # only a plan shows that the running group is destroyed first
        assert project.check("plan.json").rules == ([rule, "node-group-downtime"] if rule else [])


def test_the_repair_is_what_fix_writes(project):
    repaired = (EXAMPLES / "al2023-ebs-csi-repaired" / "nodes.tf").read_bytes()
    assert project.copy("al2023-ebs-csi").fix("plan.json", "--source", ".")["nodes.tf"] == repaired
    assert project.check().exit_code == 0


def test_the_migration_is_what_fix_writes(project):
    done = (EXAMPLES / "al2-migration-done" / "nodes.tf").read_bytes()
    assert project.copy("al2-migration").fix("--strategy", "al2023")["nodes.tf"] == done
    assert project.check()["findings"] == []


def test_links_in_the_docs_lead_somewhere():
    pages = [
        REPOSITORY / "README.md",
        *(page for top in ("docs", "examples") for page in (REPOSITORY / top).rglob("*.md")),
    ]
    links = [(page, *link) for page in pages for link in LINK.findall(page.read_text(encoding="utf-8"))]
    assert [f"{page.name}: {file}#{anchor}" for page, file, anchor in links if not leads(page, file, anchor)] == []


def leads(page, file, anchor):
    target = page.parent / file if file else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
    return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)


def test_the_readme_shows_the_real_finding_and_the_command_that_ci_runs(project):
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    shown = re.search(r"```text\n\$ hopcheck check plan.json\n(.*?)```", readme, re.DOTALL)[1]
    assert project.copy("al2023-ebs-csi").run("check", "plan.json").stdout.startswith(shown)
    steps = re.search(r"(?m)^python3 .*pytest.*$", readme)[0].split(" && ")
    assert set(steps) <= set((REPOSITORY / ".ci" / "run").read_text().splitlines())


def test_the_guide_to_closing_imds_shows_what_its_commands_print(project):
    guide = (REPOSITORY / "docs" / "closing.md").read_text(encoding="utf-8")
    steps = re.findall(r"```text\n\$ hopcheck (.*?)\n(.*?)```", guide, re.DOTALL)
    project.copy("open-nodes")
    for command, shown in steps:
        assert shown in project.run(*command.split(), env={"COLUMNS": "110"}).output
    assert [finding["rule"] for finding in project.check()["findings"]] == ["node-role-unreachable"]
