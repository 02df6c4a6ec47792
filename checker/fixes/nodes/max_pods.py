"""The `max-pods` strategy. One maxPods serves every type of a pool, so it is written only where it lowers none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.common.words import listed
from checker.edits.changes import NoSoundEditError
from checker.edits.operations import Append, Operation, Put
from checker.edits.values import NewValue, nest, yaml_inline, yaml_lines
from checker.eks.checks.max_pods_mismatch import Mismatch, max_pods_mismatch
from checker.eks.instance_types import InstanceType, allowed_by
from checker.eks.model import NodeSource, Pool
from checker.fixes.intents import MANIFEST
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal, refusing
from checker.terraform.source.slots import tuple_at

_USUAL_MAX_PODS = 110
_CPUS_OF_LARGE_TYPES = 16
_LONGEST_LIST = 6
_TYPE = "node.kubernetes.io/instance-type"
_CPUS = "karpenter.k8s.aws/instance-cpu"
_YOUR_CHOICE = (
    "one maxPods for the whole pool would lower its larger types, and only you can choose which types stay in it, "
    "and which get a class of their own"
)
_NITRO: NewValue = {"key": "karpenter.k8s.aws/instance-hypervisor", "operator": "In", "values": ["nitro"]}


def max_pods(context: FixContext, case: FixCase) -> Proposal | None:
    mismatch = case.verdict and max_pods_mismatch.find(case.verdict, context.assessment)
    if case.verdict is None or not isinstance(mismatch, Mismatch):
        return None
    node = case.verdict.node
    if mismatch.most_today <= mismatch.fitting:
        return _set_value(context, node, mismatch)
    if mismatch.written is None:
        return _split(node, mismatch)
    if all(capacity.addresses < mismatch.written for capacity in mismatch.capacities.values()):
        return _keep_the_largest(node, mismatch)
    return _narrow(context, node, mismatch)


def _set_value(context: FixContext, node: NodeSource, mismatch: Mismatch) -> Proposal:
    def candidates() -> Iterator[Candidate]:
        for slot in context.manifest_slots(mismatch.holder, mismatch.path):
            yield Candidate([Put(slot, mismatch.fitting)])

    return Proposal(
        title=f"set maxPods to {mismatch.fitting}",
        impact=node.traits.roll_out_impact,
        costs=[node.traits.roll_out],
        snippet="".join(yaml_lines(nest(mismatch.path, mismatch.fitting), "")),
        language="yaml",
        intent=MANIFEST,
        candidates=candidates(),
    )


def _narrow(context: FixContext, node: NodeSource, mismatch: Mismatch) -> Proposal:
    """Keeps maxPods, and takes out the types that have too few addresses for it."""
    faulty = [kind for kind in mismatch.capacities if mismatch.capacities[kind].addresses < (mismatch.written or 0)]
    requirements = _without(faulty)

    def candidates() -> Iterator[Candidate]:
        operations: list[Operation] = []
        for pool in mismatch.pools:
            kinds = allowed_by(pool.requirements.elements)[0]
            own = [kind for kind in kinds if kind in faulty]
            if len(own) == len(kinds):
                raise NoSoundEditError(
                    f"every type of {pool.manifest.name} has too few addresses; give it its own class"
                )
            operations += _require(context, pool, _without(own))
        yield Candidate(operations)

    examples = listed((kind.name for kind in faulty), most=3)
    return Proposal(
        title=f"keep the types with too few addresses out of the pool, and maxPods at {mismatch.written}",
        impact="replaces the nodes of those types",
        costs=[f"Karpenter no longer uses {examples}, so small workloads may get larger nodes."],
        snippet=_requirements_snippet(requirements),
        language="yaml",
        intent=MANIFEST,
        candidates=candidates(),
    )


def _keep_the_largest(node: NodeSource, mismatch: Mismatch) -> Proposal:
    """No type has the addresses for the written value, so taking out those that lack them would empty the pool."""
    capacities = mismatch.capacities
    most = max(capacity.addresses for capacity in capacities.values())
    requirements = _without([kind for kind in capacities if capacities[kind].addresses < most])
    return _narrower_pool(node, mismatch, requirements, most)


def _narrower_pool(node: NodeSource, mismatch: Mismatch, requirements: list[NewValue], most: int) -> Proposal:
    setting = "".join(yaml_lines(nest(mismatch.path, most), ""))
    return Proposal(
        title=f"narrow the pool and set maxPods to {most}",
        impact=node.traits.roll_out_impact,
        costs=[node.traits.roll_out],
        snippet=f"{_requirements_snippet(requirements)}---\n# In the {mismatch.holder.kind}:\n{setting}",
        language="yaml",
        candidates=refusing(_YOUR_CHOICE),
    )


def _split(node: NodeSource, mismatch: Mismatch) -> Proposal:
    """Large types already run more than the usual figure, and only the team knows whether its pods need them."""
    capacities = mismatch.capacities
    small = [kind for kind in capacities if capacities[kind].addresses < _USUAL_MAX_PODS]
    large = [kind for kind in capacities if capacities[kind].today > _USUAL_MAX_PODS]
    requirements = _without(small)
    if large:
        requirements += _without_large(large)
    return _narrower_pool(node, mismatch, requirements, _USUAL_MAX_PODS)


def _without(kinds: Sequence[InstanceType]) -> list[NewValue]:
    """Requirements that rule out some small types: by name if they are few."""
    if len(kinds) <= _LONGEST_LIST:
        return [{"key": _TYPE, "operator": "NotIn", "values": [kind.name for kind in kinds]}] if kinds else []
    nitro = [kind for kind in kinds if kind.takes_prefixes]
    if len(nitro) <= _LONGEST_LIST:
        return [_NITRO, *_without(nitro)]
    larger: NewValue = {"key": _CPUS, "operator": "Gt", "values": [str(max(kind.vcpus for kind in nitro))]}
    return [larger] if len(nitro) == len(kinds) else [_NITRO, larger]


def _without_large(kinds: Sequence[InstanceType]) -> list[NewValue]:
    """Most have many CPUs. A few families have many interfaces even in their small sizes."""
    cpus = max(min(kind.vcpus for kind in kinds), _CPUS_OF_LARGE_TYPES)
    families = sorted({kind.name.partition(".")[0] for kind in kinds if kind.vcpus < cpus})
    requirements: list[NewValue] = [{"key": _CPUS, "operator": "Lt", "values": [str(cpus)]}]
    if families:
        requirements.append({"key": "karpenter.k8s.aws/instance-family", "operator": "NotIn", "values": families})
    return requirements


def _requirements_snippet(requirements: list[NewValue]) -> str:
    return "# Add to the pool:\nrequirements:\n" + "".join(f"  - {yaml_inline(each)}\n" for each in requirements)


def _require(context: FixContext, pool: Pool, requirements: list[NewValue]) -> list[Operation]:
    written = pool.requirements
    if not requirements:
        return []
    if written.is_unset:
        slots = context.manifest_slots(pool.manifest, (*pool.kubelet_path[:-1], "requirements"))
        return [Put(slot, requirements) for slot in slots[:1]]
    in_hcl = tuple_at(written.span) if written.span else None
    target = written if written.key else in_hcl
    if target is None:
        raise NoSoundEditError(f"the requirements of {pool.manifest.name} are not written as a list in your files")
    return [Append(target, requirement) for requirement in requirements]
