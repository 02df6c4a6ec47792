"""New blocked nodes take IMDS away only from pods that can move to them."""

import pytest
from support import cluster, group, template
from support.git import start_change
from support.workloads import documents, manifest

LOST, BLOCKED = "imds-access-lost", "imds-blocked-by-default"
GROUP_TAINT = 'taint {\n  key = "builds"\n  effect = "NO_SCHEDULE"\n}'
NODE_CLASS = manifest("EC2NodeClass", "new", api="karpenter.k8s.aws/v1", spec={"role": "shop-node"})


def pool(name, key="builds", effect="NoSchedule", field="taints"):
    spec = {"nodeClassRef": {"name": "new"}, field: [{"key": key, "effect": effect}]}
    return manifest("NodePool", name, api="karpenter.sh/v1", spec={"template": {"spec": spec}})


@pytest.mark.parametrize(
    ("running", "pools", "rule"),
    [
        ("", [pool("a")], BLOCKED),
        ("", [pool("a", effect="NoExecute")], BLOCKED),
        ("", [pool("a", effect="PreferNoSchedule")], LOST),
        ("", [pool("a", field="startupTaints")], LOST),
        ("", [pool("a", key="node.cilium.io/agent-not-ready")], LOST),
        ("", [pool("a", key="${key}")], LOST),
        ("", [pool("a"), pool("b", effect="PreferNoSchedule")], LOST),
        (GROUP_TAINT, [pool("a")], LOST),
        (GROUP_TAINT, [pool("a", key="other")], BLOCKED),
    ],
)
def test_a_new_pool(project, running, pools, rule):
    start_change(project.write("main.tf", cluster(), template(hops=2), group(body=running, template="nodes")))
    assert project.write("new.yaml", documents(NODE_CLASS, *pools)).check("--base", "main").rules == [rule]


@pytest.mark.parametrize(("body", "rule"), [(GROUP_TAINT, BLOCKED), ("", LOST)])
def test_a_new_managed_group(project, body, rule):
    start_change(project.write("main.tf", cluster(), template(hops=2), group(template="nodes")))
    assert project.write("new.tf", group("new", body)).check("--base", "main").rules == [rule]
