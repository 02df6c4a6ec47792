"""max-pods is asked for by name, and never lowers what a type runs today."""

import pytest
from support.fixes import fix

RULE = "karpenter-max-pods"
BY_NAME = ("--strategy", "max-pods")


def pool(project, key, values, max_pods=None):
    project.copy("karpenter-max-pods")
    text = project.read("karpenter.yaml").partition("      requirements:")[0]
    if max_pods:
        text = text.replace("  metadataOptions:", f"  kubelet:\n    maxPods: {max_pods}\n  metadataOptions:")
    requirement = f"      requirements:\n        - {{key: {key}, operator: In, values: [{values}]}}\n"
    return project.write("karpenter.yaml", text + requirement)


def test_it_is_no_default(project):
    done = project.copy("karpenter-max-pods").run("fix")
    assert (done.exit_code, done.stdout) == (0, "")


def test_a_value_that_would_lower_the_large_types_is_not_written(project):
    offer = pool(project, "karpenter.k8s.aws/instance-category", "c, m, r").check().finding(RULE)["fixes"][0]
    assert offer["patch"] is None and "would lower" in offer["no_patch_reason"]
    assert "instance-cpu" in offer["snippet"] and "maxPods: 110" in offer["snippet"]


@pytest.mark.parametrize(
    ("key", "values", "added"),
    [("instance-family", "c7g", "c7g.medium"), ("instance-category", "c, m, r", "instance-hypervisor")],
)
def test_types_with_too_few_addresses_leave_the_pool(project, key, values, added):
    text = fix(pool(project, f"karpenter.k8s.aws/{key}", values, 110), *BY_NAME)["karpenter.yaml"]
    assert "maxPods: 110" in text and added in text


def test_a_value_is_lowered_to_what_the_only_type_really_runs(project):
    text = fix(pool(project, "node.kubernetes.io/instance-type", "c7g.medium", 110), *BY_NAME)["karpenter.yaml"]
    assert "maxPods: 98" in text


def test_the_snippet_never_empties_the_pool(project):
    report = pool(project, "node.kubernetes.io/instance-type", "c7g.medium, m5.large", 500).check()
    snippet = report.finding(RULE)["fixes"][0]["snippet"]
    assert ("c7g.medium" in snippet, "m5.large" in snippet, "maxPods: 500" in snippet) == (True, False, False)


def test_the_snippet_shows_the_families_that_it_takes_out(project):
    offer = pool(project, "karpenter.k8s.aws/instance-family", "g5, g7e").check().finding(RULE)["fixes"][0]
    assert offer["title"] == "narrow the pool and set maxPods to 110"
    assert ("instance-family" in offer["snippet"], "***" in offer["snippet"]) == (True, False)
