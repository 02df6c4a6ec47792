"""Each overlay is judged as `kustomize build` would leave it."""

import json

import pytest
import yaml
from support import addon, cluster, group, template
from support.gitops import CURED, DNS, ROLE_PATCH, URL, application, checkout, overlays, patch, reasons
from support.workloads import (
    AGENT,
    ANNOTATION,
    BALANCER,
    BREAKS,
    ROLE,
    UNDETERMINED,
    association,
    closed,
    deployment,
    manifest,
    model,
    service_account,
)

from checker.inputs import limits

WITH_ROLE = patch(ROLE_PATCH)
ADD_ROLE = [{"op": "add", "path": "/metadata/annotations/eks.amazonaws.com~1role-arn", "value": ROLE}]
KEYS = deployment({"containers": [{"name": "main", "env": [{"name": "AWS_ACCESS_KEY_ID", "value": "a"}]}]}, "dns")
REPLACEMENT = {
    "source": {"kind": "ConfigMap", "name": "settings", "fieldPath": "data.role"},
    "targets": [
        {
            "select": {"kind": "ServiceAccount"},
            "fieldPaths": [f"metadata.annotations.[{ANNOTATION}]"],
            "options": {"create": True},
        }
    ],
}


@pytest.mark.parametrize(
    ("fields", "rules"),
    [
        ({}, [BREAKS]),
        (WITH_ROLE, []),
        (patch(ADD_ROLE, kind="ServiceAccount", name="d.*"), []),
        (patch(ADD_ROLE, kind="ServiceAccount", name="other"), [BREAKS]),
        (patch(ADD_ROLE, kind="ServiceAccount", labelSelector="team=a"), [BREAKS]),
        (patch(ADD_ROLE, kind="ServiceAccount", labelSelector="team notin (a, b)"), []),
        (patch(KEYS), []),
        (patch(deployment({"hostNetwork": True}, "dns")), []),
        (patch(deployment({"containers": [{"name": "main", "resources": {"a": 1}}]}, "dns")), [BREAKS]),
        (patch(DNS | {"$patch": "delete"}), []),
        ({"commonAnnotations": {ANNOTATION: ROLE}}, []),
        ({"replicas": [{"name": "dns", "count": 0}]}, []),
        ({"configMapGenerator": [{"name": "settings", "literals": ["role=a"]}], "replacements": [REPLACEMENT]}, []),
        ({"components": ["../role"]}, []),
        ({"patches": [{"path": "absent.yaml"}]}, [UNDETERMINED]),
    ],
)
def test_an_overlay_brings_its_base_and_changes_it(project, fields, rules):
    files = overlays(prod=fields) | {"apps/role/kustomization.yaml": {"kind": "Component", **WITH_ROLE}}
    assert checkout(project, files).check("main.tf", "apps/prod").rules == rules


@pytest.mark.parametrize(("account", "space", "rules"), [("a-dns", "edge", []), ("dns", "kube-system", [BREAKS])])
def test_an_association_must_name_the_account_as_the_overlay_does(project, account, space, rules):
    files = overlays(prod={"namePrefix": "a-", "namespace": "edge"})
    assert checkout(project, files, closed() + AGENT + association(account, space)).check().rules == rules


def named(name):
    return cluster(name=name) + template(hops=1) + group(template="nodes")


@pytest.mark.parametrize(("name", "rules"), [("shop", [UNDETERMINED]), ("shop-prod", [BREAKS]), ("shop-dev", [])])
def test_a_role_that_only_dev_adds_is_not_credited_to_prod(project, name, rules):
    assert checkout(project, overlays(dev=WITH_ROLE, prod={}), named(name)).check().rules == rules


def test_disagreement_names_the_overlays(project):
    said = checkout(project, overlays(blue=WITH_ROLE, green={})).check().says(UNDETERMINED)
    assert "it needs IMDS with apps/green but not with apps/blue" in said


@pytest.mark.parametrize(
    ("blue", "green", "rules"),
    [
        ({}, {"namespace": "edge"}, [BREAKS]),
        (WITH_ROLE, WITH_ROLE, []),
        ({}, patch(deployment({"nodeSelector": {"pool": "other"}}, "dns")), [UNDETERMINED]),
    ],
)
def test_overlays_that_agree_settle_the_verdict(project, blue, green, rules):
    assert checkout(project, overlays(blue=blue, green=green)).check().rules == rules


def test_a_workload_that_only_one_environment_has_is_undetermined(project):
    files = overlays(dev={}) | {
        "apps/prod/kustomization.yaml": {"resources": ["account.yaml"]},
        "apps/prod/account.yaml": service_account("other"),
    }
    assert checkout(project, files).check().rules == [UNDETERMINED]


@pytest.mark.parametrize(("runs", "rules"), [("green", [BREAKS]), ("blue", [])])
@pytest.mark.parametrize("said_by", ["configuration", "application"])
def test_the_overlay_that_a_cluster_runs_can_be_said(project, runs, rules, said_by):
    statements = {
        "configuration": {"hopcheck.toml": f'version = 1\n[[clusters]]\nname = "shop"\npaths = ["apps/{runs}"]'},
        "application": {"app.yaml": application({"repoURL": URL, "path": f"apps/{runs}"})},
    }
    assert checkout(project, overlays(blue=WITH_ROLE, green={}) | statements[said_by]).check().rules == rules


def test_a_clusters_paths_bring_its_gitops_folder_into_a_run_of_its_root(project):
    clusters = '[[clusters]]\nname = "{0}"\npaths = ["infra/{0}", "apps/{1}"]\n'
    files = overlays(blue=WITH_ROLE, green={}) | {
        "hopcheck.toml": "version = 1\n" + clusters.format("a", "green") + clusters.format("b", "blue"),
        "infra/a/main.tf": named("a"),
        "infra/b/main.tf": named("b"),
    }
    checkout(project, files)
    assert (project.check("infra/a").rules, project.check("infra/b").rules) == ([BREAKS], [])


def test_a_clusters_paths_reach_a_plan_that_is_stored_elsewhere(project):
    project.copy("al2023-ebs-csi", source=False).write("../plans/plan.json", project.read("plan.json").encode())
    name = next(node["cluster"] for node in project.check("plan.json")["nodes"])
    checkout(project, overlays(prod={}))
    project.write("hopcheck.toml", f'version = 1\n[[clusters]]\nname = "{name}"\npaths = ["apps/prod"]')
    assert "Deployment/kube-system/dns" in project.check("../plans/plan.json").says(BREAKS)


def charted(**fields):
    return {"helmCharts": [{"name": BALANCER, "repo": "https://example.com", "releaseName": BALANCER, **fields}]}


@pytest.mark.parametrize(
    ("kustomization", "rules"),
    [
        (charted(), [BREAKS]),
        (charted(valuesInline=CURED), []),
        (charted(valuesFile="cured.yaml"), []),
        (charted(valuesFile="cured.yaml", valuesInline={"vpcId": ""}), [BREAKS]),
        (charted(valuesFile="cured.yaml", valuesInline={"vpcId": ""}, valuesMerge="merge"), []),
        (charted(additionalValuesFiles=["cured.yaml"]), []),
        (charted(valuesInline={"vpcId": "a"}) | patch(service_account(BALANCER, ROLE)), []),
        (charted() | patch(deployment({"hostNetwork": True}, BALANCER)), [UNDETERMINED]),
    ],
)
def test_helm_charts_are_releases(project, kustomization, rules):
    files = {"lb/kustomization.yaml": kustomization, "lb/cured.yaml": CURED}
    assert checkout(project, files).check().rules == rules


def helm_release(**spec):
    return manifest("HelmRelease", "lb", api="helm.toolkit.fluxcd.io/v2", spec=spec)


def flux(**spec):
    spec |= {"path": "./lb", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
    return {"cluster/lb.yaml": manifest("Kustomization", "lb", api="kustomize.toolkit.fluxcd.io/v1", spec=spec)}


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        (flux(), [BREAKS]),
        (flux(**patch(helm_release(values=CURED))), []),
        (flux(**patch(helm_release(interval="1m"), kind="HelmRelease")), [BREAKS]),
        (flux() | {"lb/values.yaml": CURED}, []),
    ],
)
def test_flux_applies_a_folder_with_patches_and_generated_values(project, files, rules):
    base = {
        "lb/release.yaml": helm_release(
            chart={"spec": {"chart": BALANCER}}, valuesFrom=[{"kind": "ConfigMap", "name": "v"}]
        ),
        "lb/kustomization.yaml": {
            "resources": ["release.yaml"],
            "configMapGenerator": [{"name": "v", "files": ["values.yaml"]}],
        },
        "lb/values.yaml": {},
    }
    assert checkout(project, base | files).check("main.tf", "cluster").rules == rules


def test_a_remote_base_that_names_a_workload_is_unchecked(project):
    remote = "https://user:token@github.com/kubernetes-sigs/aws-ebs-csi-driver/deploy?ref=v1"
    files = {"apps/kustomization.yaml": {"resources": [remote, "https://example.com/dashboard.yaml"]}}
    (reason,) = reasons(checkout(project, files).check())
    assert "aws-ebs-csi-driver" in reason and "token" not in reason


def test_overlays_that_include_each_other_are_still_judged(project):
    files = overlays(a={"resources": ["../b", "../base"]}, b={"resources": ["../a"]})
    assert checkout(project, files).check().rules == [BREAKS]


NODE_CLASS = manifest("EC2NodeClass", "default", api="karpenter.k8s.aws/v1", spec={"role": "node"})
OPENED = patch(NODE_CLASS | {"spec": {"metadataOptions": {"httpPutResponseHopLimit": 2}}})


@pytest.mark.parametrize(("blue", "nodes", "rules"), [({}, 1, [BREAKS]), (OPENED, 2, [UNDETERMINED])])
def test_a_node_class_that_two_overlays_build(project, blue, nodes, rules):
    files = overlays(blue=blue, green={}) | {"apps/base/dns.yaml": NODE_CLASS}
    report = checkout(project, files, cluster() + addon()).check()
    assert (len(report["nodes"]), report.rules) == (nodes, rules)


def test_a_folder_that_two_clusters_list_belongs_to_both(project):
    clusters = "".join(f'[[clusters]]\nname = "{name}"\npaths = ["infra/{name}", "apps"]\n' for name in "ab")
    files = overlays() | {f"infra/{name}/main.tf": named(name) for name in "ab"}
    checkout(project, files | {"hopcheck.toml": f"version = 1\n{clusters}"})
    assert (project.check("infra/a").rules, project.check("infra/b").rules) == ([BREAKS], [BREAKS])
    assert project.check().rules == [BREAKS, BREAKS]


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        ({"apps/dns.yaml": (service_account("dns"), DNS)}, {"dev": BREAKS, "prod": BREAKS}),
        (overlays(dev=WITH_ROLE, prod={}), {"prod": BREAKS}),
        (overlays(blue=WITH_ROLE, green={}), {None: UNDETERMINED}),
    ],
)
def test_each_environment_of_a_root_meets_its_own_overlay(project, files, rules):
    terraform = 'variable "stage" {}\n' + closed().replace('"shop"', "var.stage")
    checkout(project, files | {f"{stage}.tfvars": f'stage = "{stage}"' for stage in ("dev", "prod")}, terraform)
    assert {finding["environment"]: finding["rule"] for finding in project.check()["findings"]} == rules


def test_a_component_that_no_overlay_uses_gives_no_role(project):
    files = overlays() | {"role/kustomization.yaml": {"kind": "Component", **WITH_ROLE}}
    assert checkout(project, files).check().rules == [BREAKS]


def test_flux_moves_a_base_into_its_target_namespace(project):
    files = flux(targetNamespace="edge") | {"lb/dns.yaml": (service_account("dns"), DNS)}
    assert checkout(project, files, closed() + AGENT + association("dns", "edge")).check().rules == []


def test_a_kustomization_can_be_named(project):
    assert checkout(project, overlays(a={})).check("main.tf", "apps/a/kustomization.yaml").rules == [BREAKS]


def test_overlays_that_multiply_end_at_a_limit(project, monkeypatch):
    monkeypatch.setattr(limits, "KUSTOMIZE_STEPS", 50_000)
    files = {f"c{n}/kustomization.yaml": {"components": [f"../c{n + 1}"] * 2} for n in range(30)}
    assert "more often than the limit" in checkout(project, files).refusal()


def test_a_clusters_paths_may_name_one_file(project):
    configuration = 'version = 1\n[[clusters]]\nname = "shop"\npaths = ["main.tf", "apps/base/dns.yaml"]'
    checkout(project, overlays() | {"hopcheck.toml": configuration, "infra/main.tf": closed()})
    assert project.check("infra").rules == [BREAKS]


INFLATED = {"name": BALANCER, "repo": "https://example.com", "valuesInline": {"vpcId": "a"}}


@pytest.mark.parametrize(
    ("fields", "rules"),
    [
        ({"commonAnnotations": {"eks.amazonaws.com/role-arn": "a"}}, [UNDETERMINED]),
        ({"commonAnnotations": {"team": "a"}}, [BREAKS]),
        ({"replacements": [{"targets": [{"select": {"kind": "ServiceAccount"}}]}]}, [UNDETERMINED]),
        ({"replacements": [{"targets": [{"select": {"kind": "Ingress"}}]}]}, [BREAKS]),
        ({"components": ["https://example.com/roles"]}, [UNDETERMINED]),
        ({"helmCharts": [], "generators": ["chart.yaml"]}, [BREAKS]),
    ],
)
def test_other_fields_reach_a_chart(project, fields, rules):
    generator = manifest("HelmChartInflationGenerator", "lb", api="builtin") | INFLATED
    files = {"lb/kustomization.yaml": {"helmCharts": [INFLATED], **fields}, "lb/chart.yaml": generator}
    assert checkout(project, files).check().rules == rules


def builtin(kind, **fields):
    return {"apiVersion": "builtin", "kind": kind, "metadata": {"name": "a"}, **fields}


ACCOUNTS = {"kind": "ServiceAccount"}
ROLE_TRANSFORMER = builtin("PatchTransformer", path="role.yaml", target=ACCOUNTS)
LABELLER = builtin("LabelTransformer", labels={"team": "a"})


@pytest.mark.parametrize(
    ("transformer", "rules"),
    [
        (ROLE_TRANSFORMER, []),
        (builtin("PatchTransformer", patch=json.dumps(ADD_ROLE), target=ACCOUNTS), []),
        (builtin("PatchTransformer", patch=json.dumps(ADD_ROLE), target=ACCOUNTS | {"name": "other"}), [BREAKS]),
        (builtin("PatchJson6902Transformer", jsonOp=json.dumps(ADD_ROLE), target=ACCOUNTS | {"name": "dns"}), []),
        (builtin("PatchStrategicMergeTransformer", paths=["role.yaml"]), []),
        (builtin("PatchStrategicMergeTransformer", patches=json.dumps(ROLE_PATCH)), []),
        (builtin("ReplacementTransformer", replacements=[REPLACEMENT]), []),
        (builtin("ReplicaCountTransformer", replica={"name": "dns", "count": 0}), []),
        (LABELLER, [BREAKS]),
        (builtin("AnnotationsTransformer", annotations={"team": "a"}), [BREAKS]),
        (builtin("AnnotationsTransformer", annotations={ANNOTATION: ROLE}), [UNDETERMINED]),
        (builtin("PatchTransformer") | {"apiVersion": "plugins.example.com/v1"}, [UNDETERMINED]),
        ("kind: [a", [UNDETERMINED]),
    ],
)
def test_a_transformer_is_applied_or_leaves_the_verdict_open(project, transformer, rules):
    settings = [{"name": "settings", "literals": ["role=a"]}]
    files = overlays(prod={"transformers": ["t.yaml"], "configMapGenerator": settings}) | {
        "apps/prod/t.yaml": transformer
    }
    if "role.yaml" in str(transformer):
        files["apps/prod/role.yaml"] = ROLE_PATCH
    assert checkout(project, files).check().rules == rules


@pytest.mark.parametrize(
    ("entry", "rules"),
    [
        (yaml.safe_dump(ROLE_TRANSFORMER), []),
        ("../shared", []),
        ("../labels", [BREAKS]),
        ("../patched", [UNDETERMINED]),
        ("absent.yaml", [UNDETERMINED]),
        ("https://example.com/transformers", [UNDETERMINED]),
    ],
)
def test_transformers_stand_inline_or_in_a_folder(project, entry, rules):
    files = overlays(prod={"transformers": [entry]}) | {"apps/prod/role.yaml": ADD_ROLE}
    for name, transformer, more in (
        ("shared", ROLE_TRANSFORMER, {}),
        ("labels", LABELLER, {}),
        ("patched", LABELLER, WITH_ROLE),
    ):
        files |= {
            f"apps/{name}/kustomization.yaml": {"resources": ["t.yaml"], **more},
            f"apps/{name}/t.yaml": transformer,
        }
    assert checkout(project, files).check().rules == rules


@pytest.mark.parametrize(
    ("name", "count", "rules"), [("lb", 0, [UNDETERMINED]), ("lb", 3, [BREAKS]), ("dns", 0, [BREAKS])]
)
def test_a_chart_that_may_be_scaled_to_nothing_is_no_error(project, name, count, rules):
    chart = {"name": BALANCER, "repo": "https://example.com", "releaseName": "lb"}
    fields = {"helmCharts": [chart], "replicas": [{"name": name, "count": count}], **WITH_ROLE}
    assert checkout(project, overlays(prod=fields)).check().rules == rules


OPEN = {"$unknown": "its namespace is not known"}


@pytest.mark.parametrize(
    ("base", "top", "account", "namespace"),
    [
        ({"namePrefix": "a-"}, {"nameSuffix": "-z"}, f"a-{BALANCER}-z", OPEN),
        ({}, {"namespace": "top"}, BALANCER, "top"),
        ({"namespace": "base"}, {"namespace": "top"}, BALANCER, "base"),
        (charted(namespace="own"), {"namespace": "top"}, BALANCER, "own"),
        (charted(valuesInline={"serviceAccount": {"create": False, "name": "x"}}), {"namePrefix": "a-"}, "x", OPEN),
        (
            charted(valuesInline={"serviceAccount": {"create": False, "name": "x"}}),
            {"namePrefix": "a-", "resources": ["../base", "account.yaml"]},
            "a-x",
            OPEN,
        ),
    ],
)
def test_the_service_account_of_a_chart(project, base, top, account, namespace):
    files = {
        "base/kustomization.yaml": charted() | base,
        "top/kustomization.yaml": {"resources": ["../base"], **top},
        "top/account.yaml": service_account("x"),
    }
    (workload,) = model(checkout(project, files))["workloads"]
    assert (workload["service_account"], workload["namespace"]) == (account, namespace)


def test_a_finding_is_likely_where_the_release_of_kustomize_decides_the_namespace(project):
    files = {"lb/kustomization.yaml": charted(namespace="own") | {"namespace": "top"}}
    assert "Kustomize before 5.8 moves it to the namespace top" in checkout(project, files).check().says(BREAKS)


@pytest.mark.parametrize("name", [BALANCER, f"a-{BALANCER}"])
def test_a_patch_reaches_the_account_of_a_chart_by_either_name(project, name):
    files = {
        "base/kustomization.yaml": charted(namespace="kube-system", valuesInline={"vpcId": "a"}) | {"namePrefix": "a-"},
        "top/kustomization.yaml": {"resources": ["../base"], "namespace": "top", **patch(service_account(name, ROLE))},
    }
    assert checkout(project, files).check().rules == []


def test_a_thousand_patches_stay_far_below_the_limit(project, monkeypatch):
    monkeypatch.setattr(limits, "KUSTOMIZE_STEPS", 10_000)
    accounts = [service_account(f"a{n}") for n in range(1000)]
    files = overlays(prod={"resources": ["../base", "all.yaml"], "patches": [{"path": "patches.yaml"}]})
    files |= {"apps/prod/all.yaml": tuple(accounts), "apps/prod/patches.yaml": (*accounts, ROLE_PATCH)}
    assert checkout(project, files).check().rules == []


def test_a_workload_is_still_recognised_under_the_name_of_its_mirror(project):
    images = [{"name": "registry.k8s.io/external-dns/external-dns", "newName": "mirror.example.com/edns"}]
    assert checkout(project, overlays(prod={"images": images})).check().rules == [BREAKS]
