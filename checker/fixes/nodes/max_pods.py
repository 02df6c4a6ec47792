"""The `max-pods` strategy. One maxPods serves every type of a pool, so it is written only where it lowers none."""

from __future__ import annotations

from collections.abc import Sequence

from checker.common.words import listed
from checker.edits.values import NewValue, nest, yaml, yaml_inline
from checker.eks.checks.max_pods_mismatch import Mismatch, max_pods_mismatch
from checker.eks.instance_types import InstanceType
from checker.eks.model import NodeSource
from checker.eks.verdicts import Assessment
from checker.fixes.intents import MANIFEST
from checker.fixes.proposals import FixCase, Proposal

_USUAL_MAX_PODS = 110
_CPUS_OF_LARGE_TYPES = 16
_LONGEST_LIST = 6
_TYPE = "node.kubernetes.io/instance-type"
_CPUS = "karpenter.k8s.aws/instance-cpu"
_YOUR_CHOICE = (
    "one maxPods for the whole pool would lower its larger types, so you must choose which types stay in it "
    "and which get a class of their own"
)
_NITRO: NewValue = {"key": "karpenter.k8s.aws/instance-hypervisor", "operator": "In", "values": ["nitro"]}


def max_pods(assessment: Assessment, case: FixCase) -> Proposal | None:
    mismatch = case.verdict and max_pods_mismatch.find(case.verdict, assessment)
    if case.verdict is None or not isinstance(mismatch, Mismatch):
        return None
    node, capacities = case.verdict.node, mismatch.capacities
    if mismatch.most_today <= mismatch.fitting:
        return Proposal(
            title=f"set maxPods to {mismatch.fitting}",
            impact=node.traits.roll_out_impact,
            costs=[node.traits.roll_out],
            snippet=yaml(nest(mismatch.path, mismatch.fitting)),
            language="yaml",
            intent=MANIFEST,
        )
    if mismatch.written is None:
        # Large types already run more than the usual figure, and only the team knows whether its pods need that.
        large = [kind for kind in capacities if capacities[kind].today > _USUAL_MAX_PODS]
        return _narrower_pool(node, mismatch, _USUAL_MAX_PODS, _excluding_large(large) if large else [])
    most = max((capacity.addresses for capacity in capacities.values()), default=0)
    if most < mismatch.written:  # removing every type that has too few addresses would empty the pool
        return _narrower_pool(node, mismatch, most, [])
    faulty = short_of_addresses(mismatch, mismatch.written)
    examples = listed((kind.name for kind in faulty), most=3)
    return Proposal(
        title=f"keep the types with too few addresses out of the pool, and maxPods at {mismatch.written}",
        impact="replaces the nodes of those types",
        costs=[f"Karpenter no longer uses {examples}, so small workloads may get larger nodes."],
        snippet=_requirements_snippet(excluding(faulty)),
        language="yaml",
        intent=MANIFEST,
    )


def short_of_addresses(mismatch: Mismatch, pods: int) -> list[InstanceType]:
    return [kind for kind, capacity in mismatch.capacities.items() if capacity.addresses < pods]


def _narrower_pool(node: NodeSource, mismatch: Mismatch, most: int, more: list[NewValue]) -> Proposal:
    requirements = [*excluding(short_of_addresses(mismatch, most)), *more]
    setting = yaml(nest(mismatch.path, most))
    return Proposal(
        title=f"narrow the pool and set maxPods to {most}",
        impact=node.traits.roll_out_impact,
        costs=[node.traits.roll_out],
        snippet=f"{_requirements_snippet(requirements)}---\n# In the {mismatch.holder.kind}:\n{setting}",
        language="yaml",
        refusal=_YOUR_CHOICE,
    )


def excluding(kinds: Sequence[InstanceType]) -> list[NewValue]:
    """Requirements that rule out some small types: by name if they are few."""
    if len(kinds) <= _LONGEST_LIST:
        return [{"key": _TYPE, "operator": "NotIn", "values": [kind.name for kind in kinds]}] if kinds else []
    nitro = [kind for kind in kinds if kind.takes_prefixes]
    if len(nitro) <= _LONGEST_LIST:
        return [_NITRO, *excluding(nitro)]
    larger: NewValue = {"key": _CPUS, "operator": "Gt", "values": [str(max(kind.vcpus for kind in nitro))]}
    return [larger] if len(nitro) == len(kinds) else [_NITRO, larger]


def _excluding_large(kinds: Sequence[InstanceType]) -> list[NewValue]:
    """Most have many CPUs. A few families have many interfaces even in their small sizes."""
    cpus = max(min(kind.vcpus for kind in kinds), _CPUS_OF_LARGE_TYPES)
    families = sorted({kind.name.partition(".")[0] for kind in kinds if kind.vcpus < cpus})
    requirements: list[NewValue] = [{"key": _CPUS, "operator": "Lt", "values": [str(cpus)]}]
    if families:
        requirements.append({"key": "karpenter.k8s.aws/instance-family", "operator": "NotIn", "values": families})
    return requirements


def _requirements_snippet(requirements: list[NewValue]) -> str:
    return "# Add to the pool:\nrequirements:\n" + "".join(f"  - {yaml_inline(each)}\n" for each in requirements)
