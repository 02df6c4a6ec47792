"""Every kind of change that a plan can hold."""

import json

import pytest
from support.plans import GROUP, OLD_GROUP, change, plan, state, stored

TYPE = "aws_eks_node_group"


def check(project, *changes, **more):
    return project.write("plan.json", plan(*changes, **more)).check("plan.json")


@pytest.mark.parametrize("actions", [["delete", "create"], ["create", "delete"], ["create", "forget"], ["update"]])
def test_running_nodes_lose_access_however_they_are_replaced(project, actions):
    report = check(project, change(TYPE, OLD_GROUP, GROUP, actions=actions))
    assert (report.rules[0], report.node["change"]) == ("imds-access-lost", "changed")
    assert (report.node["before"]["hop_limit"], report.node["hop_limit"]) == (2, 1)


@pytest.mark.parametrize(
    ("before", "after", "actions", "expected"),
    [(None, GROUP, None, "new"), (GROUP, GROUP, None, "existing"), (GROUP, None, ["forget"], "existing")],
)
def test_blocked_nodes_that_never_had_access_are_a_warning(project, before, after, actions, expected):
    report = check(project, change(TYPE, before, after, actions=actions))
    assert (report.rules, report.node["change"]) == (["imds-blocked-by-default"], expected)


def test_a_destroyed_group_is_not_judged_but_shows_what_ran(project):
    assert check(project, change(TYPE, GROUP, None))["nodes"] == []
    report = check(project, change(TYPE, OLD_GROUP, None, name="blue"), change(TYPE, None, GROUP, name="green"))
    assert "aws_eks_node_group.blue" in report.says("imds-access-lost")


def test_a_deposed_object_does_not_hide_the_current_one(project):
    deposed = change(TYPE, OLD_GROUP, None, more={"deposed": "1a2b3c4d"})
    assert check(project, change(TYPE, GROUP, GROUP), deposed).node["change"] == "existing"


def test_a_moved_group_is_one_group(project):
    moved = change(TYPE, GROUP, GROUP, name="new", more={"previous_address": f"{TYPE}.old"})
    assert check(project, moved, prior_state=state(stored(TYPE, GROUP, name="old"))).hops == {f"{TYPE}.new": 1}


def test_a_targeted_plan_is_unchecked_and_its_prior_state_is_judged(project):
    report = check(project, complete=False, prior_state=state(stored(TYPE, GROUP)))
    assert "targeted" in report["unchecked"][0]["reason"]
    assert report.rules == ["imds-blocked-by-default"]


def test_a_deferred_change_is_unchecked(project):
    deferred = [{"reason": "instance_count_unknown", "resource_change": change(TYPE, None, GROUP)}]
    [gap] = check(project, complete=False, deferred_changes=deferred)["unchecked"]
    assert gap["address"] == f"{TYPE}.a"


def test_a_state_is_judged_without_its_deposed_objects(project):
    resources = stored(TYPE, GROUP), stored(TYPE, OLD_GROUP, deposed_key="1a2b3c4d")
    report = project.write("state.json", json.dumps(state(*resources))).check("state.json")
    assert (report.node["hop_limit"], report.node["change"]) == (1, "existing")


def test_an_unknown_action_is_refused(project):
    project.write("plan.json", plan(change(TYPE, None, GROUP, actions=["teleport"])))
    assert "an action that hopcheck does not know" in project.refusal("plan.json")


def test_each_plan_in_a_stream_is_checked(project):
    stream = "\n".join(plan(change(TYPE, None, GROUP | {"cluster_name": name}, name=name)) for name in "ab")
    report = project.check("-", stdin=f"starting\n{stream}\ndone\n")
    assert [(node["root"], node["address"]) for node in report["nodes"]] == [
        ("<stdin>#1", f"{TYPE}.a"),
        ("<stdin>#2", f"{TYPE}.b"),
    ]


@pytest.mark.parametrize(("version", "hops"), [("3", 2), ("$Latest", 2), ("2", None), ("$Default", None)])
def test_only_the_latest_version_of_a_template_is_in_sight(project, version, hops):
    options = [{"http_put_response_hop_limit": 2, "http_tokens": "required", "http_endpoint": ""}]
    template = {"id": "lt-1", "latest_version": 3, "default_version": 1, "metadata_options": options}
    group = GROUP | {"launch_template": [{"id": "lt-1", "version": version}]}
    report = check(project, change("aws_launch_template", template, template), change(TYPE, group, group))
    assert report.node["hop_limit"] == hops


def test_zero_in_a_state_means_unset(project):
    template = {"id": "lt-1", "latest_version": 1, "metadata_options": [{"http_put_response_hop_limit": 0}]}
    group = GROUP | {"launch_template": [{"id": "lt-1", "version": "1"}]}
    node = check(project, change("aws_launch_template", template, template), change(TYPE, group, group)).node
    assert (node["hop_limit"], node["origin"], node["confidence"]) == (1, "default", "likely")


@pytest.mark.parametrize(("version_before", "is_new"), [("1.33", False), ("1.32", True)])
def test_al2_nodes_that_follow_their_cluster_are_new_only_with_its_upgrade(project, version_before, is_new):
    node_class = {
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {"amiSelectorTerms": [{"alias": "al2@latest"}]},
    }
    applied, cluster = {"yaml_body": json.dumps(node_class)}, {"name": "shop", "version": "1.33"}
    upgrade = change("aws_eks_cluster", cluster | {"version": version_before}, cluster)
    finding = check(project, upgrade, change("kubectl_manifest", applied, applied)).finding("al2-end-of-life")
    assert (finding["severity"], finding["introduced"]) == ("error", is_new)
