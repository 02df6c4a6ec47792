"""Which clusters a workload is judged in, and what is said when that rests on a guess."""

import random

import pytest
from support import addon
from support.git import start_change
from support.gitops import DNS, ROLE_PATCH, application, overlays, patch, reasons
from support.monorepos import NODE_CLASS, WORKLOAD, deploying, generated, repository, root, staged_root, stating
from support.workloads import AGENT, BALANCER, BREAKS, UNDETERMINED, association, manifest, release, resource

from checker.engine.request import Request
from checker.engine.run import analyse
from checker.topology.clusters.map import ClusterMap

TWO = {"live/east/main.tf": root("east"), "live/west/main.tf": root("west")}
STATED = stating(east=["live/east", "gitops/east"], west=["live/west", "gitops/west"])
STAGES = {
    "infra/main.tf": staged_root(),
    "infra/dev.tfvars": 'stage = "dev"\nhops = 1',
    "infra/prod.tfvars": 'stage = "prod"\nhops = 1',
}
KUSTOMIZED = {"apps/dns/all.yaml": WORKLOAD, "apps/dns/kustomization.yaml": {"resources": ["all.yaml"]}}
HELMFILE = f"releases:\n- name: lb\n  chart: eks/{BALANCER}\n  kubeContext: staging"


def found(project, files, *arguments):
    report = repository(project, files).check(*arguments)
    return sorted((each["rule"], each["environment"] or each["root"]) for each in report["findings"])


def sent_to(name):
    app = application({"chart": BALANCER})
    app["spec"]["destination"]["name"] = name
    return app


@pytest.mark.parametrize("seed", range(30))
def test_look_ups_create_nothing_and_their_order_does_not_matter(project, seed):
    repository(project, generated(seed))
    analysis = analyse(Request(paths=["."]))
    given = analysis.clusters.given
    questions = [(None, None, each) for each in given.manifests]
    types = ("helm_release", "aws_iam_role", "aws_eks_addon", "aws_eks_node_group")
    questions += [(graph, each, None) for graph, each in given.resources(*types)]

    def answers(order):
        clusters = ClusterMap(given, analysis.config, analysis.clusters.stated)
        known = list(clusters.known.all)
        assigned = {question: clusters.assignment(*question) for question in order}
        assert clusters.known.all == known
        assert all(each.reason for each in assigned.values())
        return {
            question: (each.reason, each.is_guess, [(c.name, c.root, c.environment) for c in each.clusters])
            for question, each in assigned.items()
        }

    assert answers(questions) == answers(random.Random(seed).sample(questions, len(questions)))


@pytest.mark.parametrize("apps", [KUSTOMIZED, {"apps/dns/all.yaml": WORKLOAD}], ids=["kustomization", "plain"])
@pytest.mark.parametrize("folder", ["gitops", "live"], ids=["stated", "guessed"])
@pytest.mark.parametrize("clusters", [["east"], ["west"], ["east", "west"]])
def test_an_application_brings_what_it_deploys_into_its_cluster(project, apps, folder, clusters):
    files = TWO | apps | {f"{folder}/{name}/dns.yaml": deploying("apps/dns") for name in clusters}
    if folder == "gitops":
        files |= STATED | {"gitops/east/.keep": "", "gitops/west/.keep": ""}
    assert found(project, files) == [(BREAKS, f"live/{name}") for name in clusters]


def test_an_app_of_apps_is_followed_also_when_it_applies_itself(project):
    files = {"gitops/west/.keep": "", "gitops/east/top.yaml": deploying("all", "top")}
    files |= {"all/dns.yaml": deploying("apps/dns"), "all/top.yaml": deploying("all", "top")}
    assert found(project, TWO | STATED | KUSTOMIZED | files) == [(BREAKS, "live/east")]


def test_fluxs_kustomization_brings_its_folder_too(project):
    spec = {"path": "./apps/dns", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
    applier = manifest("Kustomization", "dns", api="kustomize.toolkit.fluxcd.io/v1", spec=spec)
    files = {"gitops/east/.keep": "", "gitops/west/dns.yaml": applier}
    assert found(project, TWO | STATED | KUSTOMIZED | files) == [(BREAKS, "live/west")]


def test_a_destination_wins_over_the_folder_of_its_application(project):
    files = {"gitops/west/.keep": "", "gitops/east/dns.yaml": deploying("apps/dns", "a")}
    files["gitops/east/dns.yaml"]["spec"]["destination"]["name"] = "west"
    assert found(project, TWO | STATED | KUSTOMIZED | files) == [(BREAKS, "live/west")]


def test_an_application_for_an_unknown_cluster_leaves_the_others_undetermined(project):
    remote = deploying("apps/dns", "far", server="https://spoke.example.com")
    files = {"gitops/west/.keep": "", "gitops/east/dns.yaml": deploying("apps/dns"), "hub/dns.yaml": remote}
    expected = [(UNDETERMINED, "live/west"), (BREAKS, "live/east")]
    assert found(project, TWO | STATED | KUSTOMIZED | files) == expected


def test_the_overlay_that_a_stated_application_deploys_beats_one_that_is_named_alike(project):
    files = {"live/prod/main.tf": root("prod"), "live/prod/dns.yaml": deploying("apps/blue")}
    assert found(project, files | overlays(prod=patch(ROLE_PATCH), blue={}) | stating(prod=["live/prod"])) == [
        (BREAKS, "live/prod")
    ]


@pytest.mark.parametrize("shared", [{"shared/main.tf": release(BALANCER)}, {"shared/dns.yaml": WORKLOAD}])
def test_what_two_clusters_list_runs_in_both_and_in_no_other(project, shared):
    files = TWO | shared | {"live/north/main.tf": root("north")}
    files |= stating(east=["live/east", "shared"], west=["live/west", "shared"])
    assert found(project, files) == [(BREAKS, "live/east"), (BREAKS, "live/west")]


@pytest.mark.parametrize("flags", [(), ("--var-file", "infra/prod.tfvars")])
def test_the_clusters_of_one_root_keep_their_own_folders(project, flags):
    files = STAGES | {"one/dns.yaml": WORKLOAD, "two/.keep": ""}
    files |= stating(**{"shop-dev": ["infra", "one"], "shop-prod": ["infra", "two"]})
    assert found(project, files, *flags) == ([] if flags else [(BREAKS, "dev")])


@pytest.mark.parametrize(
    ("files", "roots"),
    [({"tools/lb.tf": release(BALANCER)}, ["tools"]), ({"tools/k8s/dns.yaml": WORKLOAD}, [".", "tools"])],
)
def test_a_cluster_that_is_added_beneath_a_listed_folder_keeps_its_workloads(project, files, roots):
    files |= {"main.tf": root("shop"), "tools/main.tf": root("tools")} | stating(shop=["."])
    assert found(project, files) == [(BREAKS, each) for each in roots]


def test_an_environment_tells_clusters_of_one_name_apart(project):
    config = 'version = 1\n[[clusters]]\nname = "shop"\nenvironment = "prod"\npaths = ["one"]'
    files = STAGES | {"infra/main.tf": staged_root("shop"), "one/dns.yaml": WORKLOAD, "hopcheck.toml": config}
    assert found(project, files) == [(BREAKS, "prod")]


@pytest.mark.parametrize("pattern", ["apps/*/one", "**/one", "apps/d?s/one/*.yaml", "apps/dns/[o]ne"])
@pytest.mark.parametrize("path", [".", "live/east"])
def test_paths_take_patterns(project, pattern, path):
    files = TWO | {"apps/dns/one/dns.yaml": WORKLOAD} | stating(east=["live/east", pattern])
    assert found(project, files, path) == [(BREAKS, "live/east")]


def test_a_pattern_that_matches_nothing_is_named(project):
    report = repository(project, TWO | stating(east=["aps/*"])).check()
    assert reasons(report) == ["cluster/east: `aps/*` in its [[clusters]] paths matches nothing"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"helmfile.yaml": HELMFILE}, "its kubeContext, staging, names a different stage"),
        ({"lb.yaml": sent_to("shop-dev")}, "its destination, shop-dev, names a different stage"),
        ({"dev/main.tf": release(BALANCER)}, "its folder or environment names a different stage"),
        ({"k8s/dev/dns.yaml": WORKLOAD}, "its folder or environment names a different stage"),
        (overlays(prod=patch(ROLE_PATCH), blue={}), "seems to run the overlay apps/prod instead"),
        (
            {"dns.yaml": DNS, "account-dev.yaml": ROLE_PATCH},
            "it is assumed to give Deployment/kube-system/dns its role",
        ),
        (
            {"dev/main.tf": resource("aws_eks_addon", "a", cluster_name="shop-prod", addon_name="aws-ebs-csi-driver")},
            "the checked cluster shop-prod is in a different stage",
        ),
    ],
)
@pytest.mark.parametrize("hops", [1, 2])
def test_what_a_guess_takes_off_blocked_nodes_is_named_quietly(project, files, cause, hops):
    report = repository(project, {"prod/main.tf": root("shop-prod", hops)} | files).check("--fail-on-unchecked")
    assert (report.exit_code, report.rules) == (0, [])
    assert [cause in reason for reason in reasons(report)] == ([True] if hops == 1 else [])


def test_nodes_that_a_guess_keeps_from_the_workloads_are_named(project):
    files = {"prod/main.tf": root("shop-prod", 2) + release(BALANCER), "dev/class.yaml": NODE_CLASS}
    (reason,) = reasons(repository(project, files).check())
    assert reason.startswith("EC2NodeClass/main: the workloads that were found were not judged on these nodes")


@pytest.mark.parametrize(
    "more", [{"dev/main.tf": root("shop-dev", 2)}, stating(**{"shop-dev": ["dev"]})], ids=["judged", "stated"]
)
def test_what_is_judged_in_another_cluster_or_stated_needs_no_word(project, more):
    report = repository(project, {"prod/main.tf": root("shop-prod"), "dev/dns.yaml": WORKLOAD} | more).check()
    assert (report.rules, reasons(report)) == ([], [])


def test_a_release_is_in_the_only_cluster_of_its_terragrunt_unit(project):
    unit = 'terraform {\n  source = "../../modules/eks"\n}\ninputs = { stage = "%s", hops = %d }'
    files = {"live/dev/terragrunt.hcl": unit % ("dev", 2), "live/prod/terragrunt.hcl": unit % ("prod", 1)}
    assert found(project, files | {"modules/eks/main.tf": staged_root() + release(BALANCER)}) == [(BREAKS, "live/prod")]


def eksctl(version=None, **sections):
    metadata = {"name": "shop", "region": "eu-west-1"} | ({"version": version} if version else {})
    return {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": metadata, **sections}


@pytest.mark.parametrize(
    ("name", "version", "rules"),
    [
        ("eks/nodes.yaml", None, [BREAKS]),
        ("eks/groups/apps.yaml", "1.33", [BREAKS]),
        ("eks/nodes.yaml", "1.34", []),
        ("eks/dev.yaml", None, []),
        ("other/nodes.yaml", None, []),
    ],
)
def test_eksctl_files_that_name_one_cluster_are_judged_together(project, name, version, rules):
    files = {
        "eks/prod.yaml": eksctl("1.33", addons=[{"name": "aws-ebs-csi-driver"}]),
        name: eksctl(version, managedNodeGroups=[{"name": "apps", "disablePodIMDS": True}]),
    }
    assert repository(project, files).check().rules == rules


ASSOCIATION = association("ebs-csi-controller-sa")
WITH_DRIVER = root("shop") + AGENT + addon("aws-ebs-csi-driver")


def test_removing_the_call_of_a_module_takes_its_role_away(project):
    call = 'module "role" { source = "../modules/role" }'
    start_change(repository(project, {"live/main.tf": WITH_DRIVER + call, "modules/role/main.tf": ASSOCIATION}))
    assert project.check().rules == []
    assert project.write("live/main.tf", WITH_DRIVER).check("--base", "main", "--changed-only").rules == [BREAKS]


def test_a_workload_in_a_module_that_nothing_calls_is_listed_and_not_judged(project):
    report = repository(project, {"live/main.tf": root("shop"), "modules/lb/main.tf": release(BALANCER)}).check()
    assert report.rules == []
    assert "nothing calls its module" in reasons(report)[0]


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        ({"modules/lb/backend.tf": 'terraform {\n  backend "s3" {}\n}'}, ()),
        ({"modules/lb/provider.tf": 'provider "helm" {}'}, ()),
        (stating(shop=["live", "modules/lb"]), ()),
        ({}, ("live", "modules/lb")),
    ],
    ids=["backend", "provider", "stated", "named"],
)
def test_a_folder_among_the_modules_may_still_be_applied(project, files, paths):
    repository(project, {"live/main.tf": root("shop"), "modules/lb/main.tf": release(BALANCER)} | files)
    assert project.check(*paths).rules == [BREAKS]


def test_a_module_that_nothing_calls_need_not_bring_the_agent(project):
    files = {"live/main.tf": root("shop", 2), "modules/ebs/main.tf": addon("aws-ebs-csi-driver") + ASSOCIATION}
    assert repository(project, files).check().rules == []


def test_an_edit_to_a_module_that_nothing_calls_does_not_make_its_old_faults_new(project):
    start_change(repository(project, {"live/main.tf": root("shop"), "modules/lb/main.tf": release(BALANCER)}))
    project.write("modules/lb/main.tf", release(BALANCER), "# A remark.")
    assert project.check("--base", "main", "--changed-only").rules == []


@pytest.mark.parametrize(("hops", "rules"), [(2, []), (None, ["imds-access-lost"])])
def test_classes_of_one_name_are_each_compared_with_their_own_file(project, hops, rules):
    def node_class(hops):
        return NODE_CLASS | {"spec": {"metadataOptions": {"httpPutResponseHopLimit": hops}} if hops else {}}

    files = {f"k8s/{name}.yaml": node_class(own) for name, own in {"a": 2, "b": None, "c": 2, "d": None}.items()}
    start_change(repository(project, files))
    repository(project, {"k8s/a.yaml": node_class(hops)})
    report = project.check("--base", "main", "--changed-only")
    assert (report.rules, "1 → 2" in project.run("check", "--base", "main").stdout) == (rules, False)
