"""The facts of each upgrade agree with the inputs that were read from the module's source."""

import pytest

from checker.common.versions import Constraint
from checker.community import aws_eks
from checker.community.inputs import ModuleInputs

LAST = {19: "19.21.0", 20: "20.37.2", 21: "21.19.0"}
PLACES = [
    *((part, subfolder, "", "") for subfolder, part in aws_eks.SUBMODULES.items()),
    ("managed", "", "eks_managed_node_groups.*", "eks_managed_node_groups.*"),
    ("self-managed", "", "self_managed_node_groups.*", "self_managed_node_groups.*"),
    ("fargate", "", "fargate_profiles.*", "fargate_profiles.*"),
    ("addon", "", "cluster_addons.*", "addons.*"),
]


def names(major, subfolder, old_holder, new_holder):
    inputs = ModuleInputs(aws_eks.NAME, subfolder, Constraint.parse(LAST[major]))
    return set(inputs.names(new_holder if major >= 21 else old_holder))


@pytest.mark.parametrize("major", [20, 21])
@pytest.mark.parametrize("place", PLACES, ids=str)
def test_every_lost_name_is_renamed_or_removed(major, place):
    part, *where = place
    before, after, changes = names(major - 1, *where), names(major, *where), aws_eks.changes(major, part)
    assert before
    assert before - after == (changes.renamed.keys() | changes.removed.keys()) & before
    now = [*changes.renamed.values(), *changes.reshaped]
    assert {name.partition(".")[0] for name in (*now, *changes.empty_is_present, *changes.defaults)} <= after


@pytest.mark.parametrize(("subfolder", "part"), aws_eks.SUBMODULES.items())
def test_the_nested_keys_are_inputs_of_version_21(subfolder, part):
    changes = aws_eks.changes(21, part)
    for path in changes.first_read:
        holder, _, key = path.replace("policy.override", "policy.launch_template.override").rpartition(".")
        assert key in names(21, subfolder, holder, holder), path
