"""--render, with a fake Helm for the guards and the real one where it is installed."""

import gzip
import io
import json
import os
import sys
import tarfile

import pytest
import yaml
from support import addon, cluster
from support.gitops import DNS, URL, application, checkout, reasons, umbrella
from support.workloads import ANNOTATION, BALANCER, BREAKS, ROLE, UNDETERMINED, closed, release

import checker
from checker.inputs import limits

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the fake Helm is a shell script")

ACCOUNT = f"""
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: dns
      labels:
        {{{{- range $number, $host := .Values.hosts }}}}
        host{{{{ $number }}}}: {{{{ $host }}}}
        {{{{- end }}}}
      {{{{- if .Values.role }}}}
      annotations:
        {ANNOTATION}: {{{{ .Values.role }}}}
      {{{{- end }}}}"""
CHART = {
    "charts/own/Chart.yaml": {"apiVersion": "v2", "name": "own", "version": "1.0.0"},
    "charts/own/values.yaml": {"role": ""},
    "charts/own/templates/account.yaml": ACCOUNT,
    "charts/own/templates/dns.yaml": "# {{ .Release.Name }}\n" + yaml.safe_dump(DNS),
}
PRINTS_DNS = f"cat <<'END'\n---\n# Source: own/templates/dns.yaml\n{yaml.safe_dump(DNS)}END"


@pytest.fixture
def fake_helm(tmp_path, monkeypatch):
    """Puts a shell script on PATH as helm. It records its arguments, environment and files in the folder returned."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(script=PRINTS_DNS):
        record = f'echo "$@" > {folder}/arguments\nenv > {folder}/environment\ncp -R . {folder}/copy'
        (folder / "helm").write_text(f"#!/bin/sh\n{record}\n{script}\n")
        (folder / "helm").chmod(0o755)
        return folder

    return install


def test_without_the_flag_helm_is_not_run_and_a_chart_that_may_matter_is_unchecked(project, fake_helm):
    record = fake_helm()
    other = {name.replace("own", "web"): text for name, text in CHART.items()}
    other["charts/web/templates/dns.yaml"] = "kind: Deployment\ncontainers:\n- image: {{ .Values.image }}"
    (reason,) = reasons(checkout(project, CHART | other).check())
    assert "may run external-dns" in reason and "--render" in reason
    assert not (record / "arguments").exists()


def test_without_helm_the_flag_is_refused(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.path / "empty"))
    assert "helm is not installed" in checkout(project, CHART).refusal("--render")


def test_the_api_renders(project, fake_helm):
    fake_helm()
    checkout(project, CHART)
    assert [finding.rule for finding in checker.check(render=True).findings] == [UNDETERMINED]


def test_helm_gets_no_secret_no_schema_and_nothing_from_outside_the_checkout(project, fake_helm, monkeypatch):
    record = fake_helm()
    monkeypatch.setenv("GH_TOKEN", "hunter2")
    secret = 'set_sensitive = [{ name = "password", value = sensitive("hunter2") }]'
    files = CHART | {"../outside": "hunter2", "charts/own/values.schema.json": "{}"}
    checkout(project, files, closed() + release("./charts/own", body=secret, name="--post-renderer=x"))
    (project.path / "charts/own/templates/link.txt").symlink_to("../../../../outside")
    (project.path / "charts/own/git").symlink_to("../../.git")
    project.check("--render")
    given = {path.name: path.read_text() for path in record.rglob("*") if path.is_file() and path.name != "helm"}
    assert not {"values.schema.json", "link.txt", "config"} & set(given)
    assert "hunter2" not in "".join(given.values()) and "password" in given["values.json"]
    assert given["arguments"] == "template --values values.json --namespace=kube-system -- release-name ./chart\n"


def archive(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as packed:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            packed.addfile(member, io.BytesIO(text.encode()))
    plain = data.getvalue()
    # As Helm writes it, with an extra field in the gzip header.
    return b"\x1f\x8b\x08\x04" + bytes(6) + b"\x01\x00a" + gzip.compress(plain)[10:]


def test_a_packed_dependency_stays_within_the_copy(project, fake_helm):
    record = fake_helm()
    packed = archive({"lib/Chart.yaml": "name: lib", "lib/values.schema.json": "{}", "../../escaped": "a"})
    checkout(project, CHART | {"charts/own/charts/lib-1.0.0.tgz": packed}).check("--render")
    names = {path.name for path in record.rglob("*")}
    assert "lib" in names and not names & {"escaped", "values.schema.json"}


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 'Error: hunter2' >&2; exit 1", "Helm could not render it: run `helm template` to see why"),
        ("sleep 60", "longer than the limit"),
        ("yes", "more than the limit"),
        ("echo 'a: ['", "not valid YAML"),
    ],
)
def test_a_chart_that_fails_to_render_is_unchecked(project, fake_helm, monkeypatch, script, said):
    fake_helm(script)
    monkeypatch.setattr(limits, "HELM_SECONDS", 0.3 if "sleep" in script else 60)
    monkeypatch.setattr(limits, "HELM_BYTES", 1 << 20)
    (reason,) = reasons(checkout(project, CHART).check("--render"))
    assert said in reason


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("values", "rules"),
    [
        ("[]", [BREAKS]),
        (json.dumps([f"role: {ROLE}"]), []),
        ("[yamlencode({ role = aws_iam_role.node.arn })]", []),
        ("[data.http.values.response_body]", [UNDETERMINED]),
        ("[yamlencode({ hosts = jsondecode(data.http.values.response_body) })]", [UNDETERMINED]),
        ('[sensitive(yamlencode({ hosts = ["*.example.com"] }))]', [BREAKS]),
    ],
)
def test_a_chart_is_rendered_with_the_values_of_its_release(project, values, rules):
    terraform = closed() + 'data "http" "values" {}\n' + release("./charts/own", body=f"values = {values}")
    report = checkout(project, CHART, terraform).check("--render")
    assert (report.rules, reasons(report)) == (rules, [])


@pytest.mark.needs("helm")
def test_a_finding_points_at_the_template_and_no_fix_edits_it(project):
    text = (
        "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata:\n  name: {{ .Release.Name }}\nspec:\n  role: a"
    )
    files = {name: CHART[name] for name in CHART if "templates" not in name} | {"charts/own/templates/a.yaml": text}
    checkout(project, files, cluster() + addon() + release("./charts/own"))
    assert "charts/own/templates/a.yaml" in json.dumps(project.check("--render").finding(BREAKS)["location"])
    assert "templates" not in project.run("fix", "--render", "--strategy", "launch-template").stdout


@pytest.mark.needs("helm")
def test_an_umbrella_chart_renders_without_its_downloads(project):
    files = CHART | umbrella("charts/own") | {"app.yaml": application({"repoURL": URL, "path": "charts/own"})}
    said = checkout(project, files).check("--render").says(BREAKS)
    assert BALANCER in said and "Deployment/kube-system/dns" in said


@pytest.mark.needs("helm")
def test_a_rendered_app_of_apps_is_followed(project):
    installed = application(
        {"repoURL": URL, "path": "charts/own", "helm": {"valuesObject": {"role": "{{ .Values.r }}"}}}
    )
    apps = {
        "apps/Chart.yaml": {"apiVersion": "v2", "name": "apps", "version": "1.0.0"},
        "apps/values.yaml": {"r": ROLE},
        "apps/templates/all.yaml": (installed, application({"repoURL": URL, "path": "apps"}, name="root")),
    }
    report = checkout(project, CHART | apps).check("--render")
    assert (report.rules, reasons(report)) == ([], [])


@pytest.mark.needs("helm")
@pytest.mark.parametrize("installer", ["terraform", "argo"])
def test_a_chart_is_rendered_for_each_environment(project, installer):
    terraform = 'variable "stage" {}\n' + closed().replace('"shop"', "var.stage")
    files = CHART | {f"{stage}.tfvars": f'stage = "{stage}"' for stage in ("dev", "prod")}
    if installer == "terraform":
        terraform += release("./charts/own", body='set = [{ name = "role", value = var.stage == "dev" ? "a" : "" }]')
    else:
        files["app.yaml"] = application({"repoURL": URL, "path": "charts/own"})
    findings = checkout(project, files, terraform).check("--render")["findings"]
    broken = [finding["environment"] for finding in findings if finding["rule"] == BREAKS]
    assert sorted(broken) == (["prod"] if installer == "terraform" else ["dev", "prod"])


def test_an_entry_that_an_unrendered_chart_may_match_is_not_called_unused(project):
    entry = 'version = 1\n[[workloads]]\nname = "orders"\nmatch = { images = ["acme/orders"] }\nneeds = ["credentials"]'
    checkout(project, CHART | {"hopcheck.toml": entry})
    assert "matches no" in project.run("check").stdout
    assert "matches no" not in project.write("charts/own/values.yaml", "image: acme/orders:1").run("check").stdout


def test_helm_gets_a_set_number_as_a_number_and_no_sensitive_literal(project, fake_helm):
    record = fake_helm()
    body = 'set = [{ name = "spare", value = "0" }]\nset_sensitive = [{ name = "password", value = "hunter2" }]'
    checkout(project, CHART, closed() + release("./charts/own", body=body)).check("--render")
    given = "".join(path.read_text() for path in (record / "copy").rglob("*") if path.is_file())
    assert '"spare":0' in given and "hunter2" not in given


@pytest.mark.needs("helm")
@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("{{ range .Values.password }}{{ end }}", "templates/a.yaml:1 at .Values.password: it loops over"),
        ("{{ fail .Values.password }}", "templates/a.yaml:1: run `helm template`"),
        ("{{ .Values.password | b64enc | fail }}", "templates/a.yaml:1: run `helm template`"),
        ('{{ fail (printf "own/templates/%s" .Values.password) }}', "templates/a.yaml:1: run `helm template`"),
        ('{{ required "a role is required" .Values.role }}', "templates/a.yaml:1: a role is required"),
        ("{{ .Values.database.host }}", "at .Values.database.host: it reads a field of a value that is not set"),
        ("a: *{{ .Values.password }}", "templates/a.yaml: its output is not valid YAML"),
    ],
)
def test_helms_error_is_explained_without_the_values_that_it_quotes(project, template, said):
    files = CHART | {"charts/own/templates/a.yaml": template}
    checkout(project, files, closed() + release("./charts/own", {"password": "hunter2"}))
    (reason,) = reasons(project.check("--render"))
    assert said in reason
    assert "hunter2" not in reason and "aHVudGVy" not in reason
