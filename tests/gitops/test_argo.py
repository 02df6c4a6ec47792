"""Argo CD's value files, charts and generators, as far as the checkout has them."""

import json

import pytest
from support.gitops import (
    CNI,
    CNI_IMAGE,
    CURED,
    DNS,
    OLD_CNI,
    OTHER_URL,
    ROLE_PATCH,
    URL,
    application,
    checkout,
    overlays,
    patch,
    umbrella,
)
from support.workloads import (
    AGENT,
    BALANCER,
    BREAKS,
    UNDETERMINED,
    association,
    closed,
    manifest,
    release,
    service_account,
    with_role,
)

FILES = {"values/cured.yaml": CURED, "values/role.yaml": with_role(), "values/reset.yaml": {"vpcId": ""}}


def with_files(*names, url=URL, revision="HEAD", **helm):
    chart = {"chart": BALANCER, "helm": {"valueFiles": [f"$values/values/{name}" for name in names], **helm}}
    return FILES | {"app.yaml": application(chart, {"repoURL": url, "ref": "values", "targetRevision": revision})}


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        (with_files("cured.yaml"), []),
        (with_files("cured.yaml", url="git@git.example.com:Acme/platform"), []),
        (with_files("role.yaml"), [BREAKS]),
        (with_files("cured.yaml", "reset.yaml"), [BREAKS]),
        (with_files("reset.yaml", "cured.yaml"), []),
        (with_files("c*.yaml"), []),
        (with_files("cure?.yaml", ignoreMissingValueFiles=True), []),
        (with_files("**/*.yaml", ignoreMissingValueFiles=True), [UNDETERMINED]),
        (with_files("$ARGOCD_APP_REVISION.yaml", ignoreMissingValueFiles=True), [UNDETERMINED]),
        (with_files("$ARGOCD_APP_NAME.yaml", ignoreMissingValueFiles=True), [BREAKS]),
        (with_files("$ARGOCD_APP_NAME.yaml") | {"values/balancer.yaml": CURED}, []),
        (with_files("${ARGOCD_APP_NAMESPACE}.yaml") | {"values/kube-system.yaml": CURED}, []),
        (with_files("role.yaml", values="vpcId: a", valuesObject={"region": "a"}), [BREAKS]),
        (with_files("cured.yaml", url=OTHER_URL), [UNDETERMINED]),
        (with_files("absent.yaml"), [UNDETERMINED]),
        (with_files("absent.yaml", ignoreMissingValueFiles=True), [BREAKS]),
        (with_files("broken.yaml") | {"values/broken.yaml": "a: [b"}, [UNDETERMINED]),
    ],
)
def test_value_files(project, files, rules):
    assert checkout(project, files).check().rules == rules


def test_values_of_another_repository_are_not_called_missing(project):
    report = checkout(project, with_files("cured.yaml", url=OTHER_URL)).check()
    assert "not a remote of this checkout" in json.dumps(report.finding(UNDETERMINED))


def test_values_from_a_pinned_revision_make_a_finding_likely(project):
    report = checkout(project, with_files("role.yaml", revision="v1.2.0")).check()
    assert report.finding(BREAKS)["confidence"] == "likely"


def test_a_value_file_outside_the_checkout_is_not_read(project):
    checkout(project, with_files("../../outside.yaml", "link.yaml") | {"../outside.yaml": CURED})
    (project.path / "values/link.yaml").symlink_to("../../outside.yaml")
    assert project.check().rules == [UNDETERMINED]


def local(path="charts/platform", **helm):
    return {"app.yaml": application({"repoURL": URL, "path": path, **({"helm": helm} if helm else {})})}


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        (umbrella() | local(), [BREAKS]),
        (umbrella(values={BALANCER: CURED}) | local(), []),
        (umbrella(values=CURED) | local(), [BREAKS]),
        (umbrella(f"charts/{BALANCER}") | local(f"charts/{BALANCER}", valuesObject={BALANCER: CURED}), []),
        (umbrella(alias="lb") | local(valueFiles=["prod.yaml"]) | {"charts/platform/prod.yaml": {"lb": CURED}}, []),
        (umbrella(alias="lb") | local(valueFiles=["/prod.yaml"]) | {"prod.yaml": {"lb": CURED}}, []),
        (umbrella(condition="on.lb", values={"on": {"lb": False}}) | local(), []),
        (
            umbrella(condition="lb", values={"lb": False}) | local(parameters=[{"name": "lb", "value": "true"}]),
            [BREAKS],
        ),
        (umbrella(tags=["edge"], values={"tags": {"edge": False}}) | local(), []),
    ],
)
def test_an_umbrella_chart_passes_values_under_its_dependencys_key(project, files, rules):
    assert checkout(project, files).check().rules == rules


@pytest.mark.parametrize(("values", "rules"), [({BALANCER: CURED}, []), (CURED, [BREAKS])])
def test_terraform_installs_an_umbrella_chart(project, values, rules):
    terraform = closed() + release("${path.module}/charts/platform", values)
    assert checkout(project, umbrella(), terraform).check().rules == rules


def application_set(generator, source, **spec):
    template = {"metadata": {"name": "{{name}}"}, "spec": application(source, {"repoURL": URL, "ref": "r"})["spec"]}
    spec |= {"generators": [generator], "template": template}
    return FILES | {"set.yaml": manifest("ApplicationSet", "all", api="argoproj.io/v1alpha1", spec=spec)}


def rows(*files):
    return {"list": {"elements": [{"name": name, "chart": BALANCER, "in": {"file": name}} for name in files]}}


PLAIN = {"chart": "{{chart}}", "helm": {"valueFiles": ["$r/values/{{in.file}}.yaml"]}}
GO = {"chart": "{{ .chart }}", "helm": {"valueFiles": ["$r/values/{{ .in.file }}.yaml"]}}
CLUSTERS = {"clusters": {"values": {"a": BALANCER}}}
FOLDERS = {"git": {"repoURL": URL, "directories": [{"path": "charts/*"}]}}


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        (application_set(rows("cured"), PLAIN), []),
        (application_set(rows("cured", "role"), PLAIN), [BREAKS]),
        (application_set(rows("role"), GO, goTemplate=True), [BREAKS]),
        (application_set(rows("role"), GO, templatePatch="spec: {}"), [UNDETERMINED]),
        (application_set({"matrix": {"generators": [{"clusters": {}}, rows("role")]}}, PLAIN), [UNDETERMINED]),
        (application_set({"matrix": {"generators": [{"clusters": {}}, rows("cured")]}}, PLAIN), []),
        (
            application_set({"merge": {"generators": [CLUSTERS, {"clusters": {}}]}}, {"chart": "{{values.a}}"}),
            [UNDETERMINED],
        ),
        (application_set(FOLDERS, {"repoURL": URL, "path": "{{path}}"}) | umbrella(), [BREAKS]),
        (
            application_set(rows("a"), {"chart": BALANCER, "helm": {"values": "{{ if .a }}a: 1{{ end }}"}}),
            [UNDETERMINED],
        ),
    ],
)
def test_generators(project, files, rules):
    assert checkout(project, files).check().rules == rules


def test_an_app_of_apps_brings_its_folder_into_sight(project):
    files = {
        "root/app.yaml": application({"repoURL": URL, "path": "apps"}, {"repoURL": URL, "path": "root"}, name="root"),
        "apps/balancer.yaml": application({"chart": BALANCER}),
    }
    assert checkout(project, files).check("main.tf", "root").rules == [BREAKS]


@pytest.mark.parametrize(
    ("destination", "directory", "rules"),
    [({"name": "shop"}, {}, [BREAKS]), ({"name": "spoke"}, {}, [UNDETERMINED]), ({}, {"exclude": "{a,dns*}"}, [])],
)
def test_a_folder_that_is_brought_into_sight_goes_where_its_application_says(project, destination, directory, rules):
    root = application({"repoURL": URL, "path": "apps", "directory": directory})
    root["spec"]["destination"] |= destination
    files = {"root/app.yaml": root, "apps/dns.yaml": (manifest("ServiceAccount", "dns"), DNS)}
    assert checkout(project, files).check("main.tf", "root").rules == rules


@pytest.mark.parametrize(
    ("source", "rules"),
    [
        ({"repoURL": f"oci://example.com/charts/{BALANCER}", "path": "."}, [BREAKS]),
        ({"repoURL": f"oci://example.com/charts/{BALANCER}", "path": ".", "helm": {"valuesObject": CURED}}, []),
        ({"repoURL": OTHER_URL, "path": f"stable/{BALANCER}"}, [UNDETERMINED]),
        ({"repoURL": OTHER_URL, "path": "apps/shop"}, []),
        ({"chart": BALANCER, "plugin": {"name": "vault"}}, [UNDETERMINED]),
    ],
)
def test_kinds_of_source(project, source, rules):
    assert checkout(project, {"app.yaml": application(source)}).check().rules == rules


def test_a_default_leaves_a_set_parameter_as_it_is(project):
    spec = {"generators": [{"list": {"elements": [{"name": "lb", "chart": BALANCER}]}}]}
    spec["template"] = application({"chart": "{{ .chart | default .name }}"})
    files = {"set.yaml": manifest("ApplicationSet", "all", api="argoproj.io/v1alpha1", spec=spec)}
    assert checkout(project, files).check().rules == [BREAKS]


@pytest.mark.parametrize(
    ("cluster", "file", "destination", "rules"),
    [
        ("shop-prod", "lb-prod.yaml", None, [BREAKS]),
        ("shop-prod", "lb-dev.yaml", None, [UNDETERMINED]),
        ("shop-prod", "lb.yaml", "shop-dev", []),
        ("shop-prod", "lb.yaml", "production", [UNDETERMINED]),
        ("shop-nonprod", "lb.yaml", "dev", [UNDETERMINED]),
    ],
)
def test_an_application_for_another_stage_is_no_error(project, cluster, file, destination, rules):
    app = application({"chart": BALANCER})
    app["spec"]["destination"]["name"] = destination
    assert checkout(project, {file: app}, closed().replace('"shop"', f'"{cluster}"')).check().rules == rules


def test_a_folder_for_another_stage_does_not_hide_its_neighbours(project):
    files = {"apps/dev/a.yaml": application({"chart": "a"}), "apps/shared/lb.yaml": application({"chart": BALANCER})}
    assert checkout(project, files, closed().replace('"shop"', '"shop-prod"')).check().rules == [BREAKS]


SHARED_OVERRIDE, OWN_OVERRIDE = "charts/platform/.argocd-source.yaml", "charts/platform/.argocd-source-balancer.yaml"
CURING = {"helm": {"valuesObject": {BALANCER: CURED}}}
VPC_PARAMETER = [{"name": f"{BALANCER}.vpcId", "value": "vpc-1"}]
TAG_ONLY = {"helm": {"parameters": [{"name": "image.tag", "value": "v2"}]}}


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        (local() | {SHARED_OVERRIDE: CURING}, []),
        (local() | {OWN_OVERRIDE: CURING}, []),
        (local() | {"charts/platform/.argocd-source-argocd_balancer.yaml": CURING}, []),
        (local() | {"charts/platform/.argocd-source-other.yaml": CURING}, [BREAKS]),
        (local() | {SHARED_OVERRIDE: CURING, OWN_OVERRIDE: {"helm": {"valuesObject": None}}}, [BREAKS]),
        (local(valuesObject={BALANCER: CURED}) | {OWN_OVERRIDE: TAG_ONLY}, []),
        (local(valuesObject={BALANCER: with_role()}, parameters=VPC_PARAMETER), []),
        (local(valuesObject={BALANCER: with_role()}, parameters=VPC_PARAMETER) | {OWN_OVERRIDE: TAG_ONLY}, [BREAKS]),
        (local() | {OWN_OVERRIDE: {"path": "elsewhere"}}, [BREAKS]),
        (local() | {OWN_OVERRIDE: "helm: [a"}, [UNDETERMINED]),
    ],
)
def test_override_files_beside_a_chart_are_merged_into_its_source(project, files, rules):
    assert checkout(project, umbrella() | files).check().rules == rules


@pytest.mark.parametrize(
    ("override", "rules"),
    [
        ({"kustomize": patch(ROLE_PATCH)}, []),
        ({"kustomize": {"images": ["a:v2"]}}, [BREAKS]),
        ("kustomize: [a", [UNDETERMINED]),
    ],
)
def test_override_files_beside_an_overlay_are_merged_into_its_source(project, override, rules):
    files = overlays(prod={}) | local("apps/prod") | {"apps/prod/.argocd-source.yaml": override}
    assert checkout(project, files).check().rules == rules


def associated(account, namespace="kube-system"):
    return closed() + AGENT + association(account, namespace)


@pytest.mark.parametrize(
    ("written", "rules"),
    [
        ("$ARGOCD_APP_NAME-sa", []),
        ("${ARGOCD_APP_NAME}-sa", []),
        ("$ARGOCD_APP_NAMESPACE-sa", [BREAKS]),
        ("$$ARGOCD_APP_NAME-sa", [BREAKS]),
        ("$ARGOCD_APP_REVISION-sa", [UNDETERMINED]),
    ],
)
def test_build_variables_in_parameters(project, written, rules):
    helm = {"parameters": [{"name": "serviceAccount.name", "value": written}, {"name": "vpcId", "value": "a"}]}
    files = {"app.yaml": application({"repoURL": "https://example.com", "chart": BALANCER, "helm": helm})}
    assert checkout(project, files, associated("balancer-sa")).check().rules == rules


@pytest.mark.parametrize("kustomization", [None, {}, {"namespace": "own"}])
@pytest.mark.parametrize("namespace", ["kube-system", "own"])
def test_objects_without_a_namespace_go_to_the_destination(project, kustomization, namespace):
    bare = {"metadata": {"name": "dns"}}
    files = {
        "app.yaml": application({"repoURL": URL, "path": "dns"}),
        "dns/all.yaml": (service_account("dns") | bare, DNS | bare),
    }
    if kustomization is not None:
        files["dns/kustomization.yaml"] = {"resources": ["all.yaml"], **kustomization}
    is_met = namespace == ("own" if kustomization else "kube-system")
    assert checkout(project, files, associated("dns", namespace)).check().rules == (
        [] if is_met else [BREAKS, "workload-role-unbound"]
    )


@pytest.mark.parametrize(("account", "rules"), [("b-dns", []), ("b-a-dns", [BREAKS])])
def test_an_applications_prefix_replaces_that_of_the_kustomization(project, account, rules):
    source = {"repoURL": URL, "path": "apps/own", "kustomize": {"namePrefix": "b-"}}
    files = overlays(own={"namePrefix": "a-"}) | {"app.yaml": application(source)}
    assert checkout(project, files, associated(account)).check().rules == rules


@pytest.mark.parametrize(
    ("setting", "rules"),
    [("{0}:v1.19.0", []), ("{0}={0}:v1.19.0", []), ("{0}={0}:*", [OLD_CNI]), ("other:v1.19.0", [OLD_CNI])],
)
def test_an_application_sets_an_image(project, setting, rules):
    files = {
        "app.yaml": application({"repoURL": URL, "path": "cni", "kustomize": {"images": [setting.format(CNI_IMAGE)]}}),
        "cni/kustomization.yaml": {"resources": ["cni.yaml"], "images": [{"name": CNI_IMAGE, "newTag": "v1.15.0"}]},
        "cni/cni.yaml": CNI,
    }
    assert checkout(project, files).check().rules == rules


@pytest.mark.parametrize(("helm", "rules"), [({}, [BREAKS]), ({"valuesObject": {BALANCER: CURED}}, [])])
def test_a_hydrators_dry_source_is_followed(project, helm, rules):
    app = application()
    app["spec"]["sourceHydrator"] = {"drySource": {"repoURL": URL, "path": "charts/platform", "helm": helm}}
    assert checkout(project, umbrella() | {"app.yaml": app}).check().rules == rules


def test_a_folder_that_goes_to_two_namespaces_runs_in_both(project):
    apps = [application({"repoURL": URL, "path": "dns"}, name=name) for name in ("one", "two")]
    apps[1]["spec"]["destination"]["namespace"] = "edge"
    bare = {"metadata": {"name": "dns"}}
    files = {"apps/all.yaml": tuple(apps), "dns/all.yaml": (service_account("dns") | bare, DNS | bare)}
    said = checkout(project, files, associated("dns")).check().says(BREAKS)
    assert "Deployment/edge/dns" in said and "Deployment/kube-system/dns" not in said
