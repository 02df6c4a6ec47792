"""node-group-downtime: a running group is destroyed, and its pods have nowhere to go."""

import pytest
from support import AL2
from support.plans import change, plan

RULE = "node-group-downtime"
TYPE = "aws_eks_node_group"
RUNNING = {"cluster_name": "shop", "ami_type": AL2, "version": "1.31", "scaling_config": [{"desired_size": 2}]}
LARGER = RUNNING | {"instance_types": ["m5.2xlarge"]}
TAINT = {"taint": [{"key": "batch", "value": "true", "effect": "NO_SCHEDULE"}]}
CLUSTER = {"name": "shop", "version": "1.31"}
DESTROY_FIRST = ["delete", "create"]


def replaced(name="a", actions=DESTROY_FIRST, **more):
    return change(TYPE, RUNNING | more, LARGER | more, name=name, actions=actions)


def kept(**more):
    return change(TYPE, RUNNING | more, RUNNING | more, name="b")


def warned(project, *changes, cluster_actions=None, paths=()):
    cluster = change("aws_eks_cluster", CLUSTER, CLUSTER, actions=cluster_actions)
    findings = project.write("plan.json", plan(cluster, *changes)).check("plan.json", *paths)["findings"]
    return [finding["address"].removeprefix(f"{TYPE}.") for finding in findings if finding["rule"] == RULE]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([replaced()], ["a"]),
        ([replaced(actions=["create", "delete"])], []),
        ([replaced(scaling_config=[{"desired_size": 0}])], []),
        ([replaced(), kept()], []),
        ([replaced(), replaced("b")], ["a", "b"]),
        ([replaced(), replaced("b", ["create", "delete"])], []),
        ([replaced(), change(TYPE, None, RUNNING, name="b")], ["a"]),
        ([replaced(), kept(**TAINT)], ["a"]),
        ([replaced(**TAINT), kept(**TAINT)], []),
        ([replaced(), kept(ami_type="AL2_ARM_64")], ["a"]),
        ([replaced(ami_type="AL2_x86_64_GPU"), kept()], ["a"]),
        ([replaced(), kept(cluster_name="other")], ["a"]),
        ([replaced(), kept(scaling_config=[{"desired_size": 0, "max_size": 0}])], ["a"]),
        ([change(TYPE, RUNNING, None), change(TYPE, None, RUNNING, name="b")], ["b"]),
        ([change(TYPE, RUNNING, None)], ["a"]),
        ([change(TYPE, RUNNING, None), kept()], []),
    ],
)
def test_when_it_is_reported(project, changes, expected):
    assert warned(project, *changes) == expected


def test_a_cluster_that_is_replaced_has_no_nodes_to_keep(project):
    assert warned(project, replaced(), cluster_actions=DESTROY_FIRST) == []


@pytest.mark.parametrize(("labels", "expected"), [({}, ["a"]), ({"role": "web"}, [])])
def test_a_pod_must_fit_the_other_nodes(project, labels, expected):
    spec = "{nodeSelector: {role: web}, containers: [{name: web, image: web}]}"
    project.write("pod.yaml", f"apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec: {spec}")
    assert warned(project, replaced(labels={"role": "web"}), kept(labels=labels), paths=["pod.yaml"]) == expected
