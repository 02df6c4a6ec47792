"""A helmfile's releases, as far as they need no templating."""

import json

import pytest
from support.gitops import CURED, checkout, reasons, umbrella
from support.workloads import AGENT, BALANCER, BREAKS, UNDETERMINED, association, closed, with_role

HEAD = f"repositories:\n- {{name: eks, url: https://example.com}}\nreleases:\n- name: lb\n  chart: eks/{BALANCER}\n"
ROLE = json.dumps(with_role())
TEMPLATES = "\ntemplates: {a: {values: [cured.yaml]}, b: {inherit: [{template: a}]}, c: {values: [{vpcId: ''}]}}"
FILES = {
    "cured.yaml": CURED,
    "filled.yaml.gotmpl": f"vpcId: {{{{ .Values.vpc }}}}\nserviceAccount: {json.dumps(CURED['serviceAccount'])}",
    "switched.yaml.gotmpl": f"{{{{ if .Values.a }}}}\n{json.dumps(CURED)}\n{{{{ end }}}}",
}


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (HEAD, [BREAKS]),
        (HEAD + "  installed: false", []),
        (HEAD + "  values: [cured.yaml]", []),
        (HEAD + "  values: [cured.yaml, {vpcId: ''}]", [BREAKS]),
        (HEAD + f"  values: [{ROLE}]\n  set: [{{name: vpcId, value: a}}]", []),
        (HEAD + "  values: [filled.yaml.gotmpl]", []),
        (HEAD + "  values: [switched.yaml.gotmpl]", [UNDETERMINED]),
        (HEAD + "  values:\n  - {{ .Environment.Name }}.yaml", [UNDETERMINED]),
        (HEAD + "  values: [absent.yaml]\n  missingFileHandler: Warn", [BREAKS]),
        (HEAD + "  secrets: [secrets.yaml]", [UNDETERMINED]),
        (HEAD + "  installed: {{ .Values.on }}", [UNDETERMINED]),
        (HEAD + "  {{ if .Values.on }}\n  values: [cured.yaml]\n  {{ end }}", [UNDETERMINED]),
        (HEAD + "{{ if .Values.on }}\n- {name: a, chart: a/b}\n{{ end }}", [BREAKS]),
        (HEAD + "  inherit: [{template: t}]\ntemplates: {t: {values: [cured.yaml]}}", []),
        (HEAD + "  inherit: [{template: b}]" + TEMPLATES, []),
        (HEAD + "  inherit: {template: a}" + TEMPLATES, []),
        (HEAD + "  inherit: [{template: c}, {template: a}]" + TEMPLATES, []),
        (HEAD + "  inherit: [{template: a}, {template: c}]" + TEMPLATES, [BREAKS]),
        (HEAD + "  inherit: [{template: b, except: [values]}]" + TEMPLATES, [BREAKS]),
        (HEAD + "  inherit: [{template: t}]\ntemplates: {t: {inherit: [{template: t}]}}", [BREAKS]),
        (HEAD + "  inherit: [{template: of-a-base}]", [UNDETERMINED]),
        (HEAD + "defaultInherit: a" + TEMPLATES, []),
        (HEAD + "  values: [cur*.yaml]", []),
        (HEAD + "  values: [ed.yaml]\n  valuesPathPrefix: cur", []),
        (HEAD + "  values: [absent.yaml]\nmissingFileHandler: Warn", [BREAKS]),
        (HEAD + "helmDefaults: {args: [--wait, --timeout=600s, --force]}", [BREAKS]),
        (HEAD + "helmDefaults: {args: [--set, vpcId=a]}", [UNDETERMINED]),
        (HEAD + "helmDefaults: {args: ['--wait -f cured.yaml']}", [UNDETERMINED]),
        (HEAD + "helmDefaults: {syncArgs: [--values=cured.yaml]}", [UNDETERMINED]),
        (HEAD + "  installedTemplate: '{{`{{ .Values.on }}`}}'", [UNDETERMINED]),
        (f"releases:\n- name: {BALANCER}\n  chart: eks/{{{{ .Release.Name }}}}", [BREAKS]),
        (f"releases:\n- name: lb\n  chart: oci://example.com:5000/{BALANCER}:1.13.0", [BREAKS]),
        (f"releases:\n- name: lb\n  chart: https://example.com/{BALANCER}-1.13.0.tgz", [BREAKS]),
        (f"releases:\n- name: lb\n  chart: git::https://example.com/a.git@stable/{BALANCER}?ref=v1", [BREAKS]),
        ("releases:\n- {name: all, chart: ./charts/platform}", [BREAKS]),
    ],
)
def test_releases(project, text, rules):
    files = FILES | {"helmfile.yaml.gotmpl": text} | (umbrella() if "./charts" in text else {})
    assert checkout(project, files).check().rules == rules


def test_a_helmfile_that_cannot_be_read_is_named(project):
    (reason,) = reasons(checkout(project, {"helmfile.yaml": HEAD + "\tvalues: ["}).check())
    assert reason.startswith(f"helmfile.yaml: it names {BALANCER}")


def test_a_helmfile_can_be_named(project):
    assert checkout(project, {"helmfile.yaml": HEAD}).check("main.tf", "helmfile.yaml").rules == [BREAKS]


def test_braces_that_never_close_are_plain_text(project):
    text = HEAD + '  labels: {a: "{{' + " " * 50_000 + '"}'
    assert checkout(project, {"helmfile.yaml": text}).check().rules == [BREAKS]


def test_values_at_a_url_are_unknown_and_its_token_is_not_printed(project):
    text = HEAD + "  missingFileHandler: Warn\n  values: ['https://me:hunter2@example.com/values.yaml']"
    assert checkout(project, {"helmfile.yaml": text}).check().rules == [UNDETERMINED]
    assert "hunter2" not in project.run("check", "--format", "json").stdout


@pytest.mark.parametrize(("namespace", "rules"), [("edge", []), ("other", [BREAKS, "workload-role-unbound"])])
def test_the_namespace_of_the_file_wins(project, namespace, rules):
    text = HEAD + f"  namespace: edge\n  values: [{{vpcId: a}}]\nnamespace: {namespace}"
    terraform = closed() + AGENT + association(f"lb-{BALANCER}", "edge")
    assert checkout(project, {"helmfile.yaml": text}, terraform).check().rules == rules


@pytest.mark.parametrize(("stage", "rules"), [("prod", [BREAKS]), ("dev", [UNDETERMINED])])
def test_a_file_that_is_named_after_another_stage_is_no_error(project, stage, rules):
    terraform = closed().replace('"shop"', '"shop-prod"')
    assert checkout(project, {f"helmfile-{stage}.yaml": HEAD}, terraform).check().rules == rules


ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/"


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (f"  kubeContext: {ARN}shop-prod", [BREAKS]),
        (f"  kubeContext: {ARN}tools", [UNDETERMINED]),
        (f"  kubeContext: {ARN}shop-dev", []),
        ("  kubeContext: me@shop-prod.eu-west-1.eksctl.io", [BREAKS]),
        ("  kubeContext: me@tools.eu-west-1.eksctl.io", [UNDETERMINED]),
        ("  kubeContext: production", [BREAKS]),
        ("  kubeContext: staging", []),
        ("  kubeContext: main", [BREAKS]),
        ("  kubeContext: {{ .Values.context }}", [BREAKS]),
        (f"  kubeContext: {ARN}{{{{ .Environment.Name }}}}", [BREAKS]),
        ("helmDefaults: {kubeContext: staging}", []),
        ("  kubeContext: production\nhelmDefaults: {kubeContext: staging}", [BREAKS]),
        ("helmDefaults: {kubeContext: staging}\nenvironments: {prod: {kubeContext: production}}", [BREAKS]),
    ],
)
def test_a_release_for_another_clusters_context_is_no_error(project, text, rules):
    terraform = closed().replace('"shop"', '"shop-prod"')
    assert checkout(project, {"helmfile.yaml": HEAD + text}, terraform).check().rules == rules


def test_a_post_renderer_of_every_release_makes_a_finding_likely(project):
    report = checkout(project, {"helmfile.yaml": HEAD + "helmDefaults: {postRenderer: ./patch.sh}"}).check()
    assert "a post-renderer may change its pods" in json.dumps(report.finding(BREAKS))
