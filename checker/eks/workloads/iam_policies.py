"""IAM policies: their statements, what AWS's own allow, and whether a node needs one for itself."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from pathlib import Path

from msgspec import Struct

from checker.graph import Graph, Ref, Value, wrap
from checker.kubernetes.values import one_or_many, parsed

_NODE_POLICIES = {
    "AmazonEKSWorkerNodePolicy",
    "AmazonEKSWorkerNodeMinimalPolicy",
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEC2ContainerRegistryReadOnly",
    "AmazonElasticContainerRegistryPublicReadOnly",
    "AmazonSSMManagedInstanceCore",
    "AmazonSSMManagedEC2InstanceDefaultPolicy",
    "AmazonSSMPatchAssociation",
    "AmazonSSMDirectoryServiceAccess",
    "AmazonEC2RoleforSSM",
    "AmazonInspector2ManagedCisPolicy",
}
_NODE_ACTIONS = (
    # The kubelet joins the cluster and pulls images, also through a pull-through cache.
    "eks:describecluster",
    "eks-auth:*",
    "ec2:describe*",
    "ecr:get*",
    "ecr:batchget*",
    "ecr:batchcheck*",
    "ecr:describe*",
    "ecr:list*",
    "ecr:batchimportupstreamimage",
    "ecr:createrepository",
    "ecr:tagresource",
    "ecr-public:get*",
    "ecr-public:batchcheck*",
    "ecr-public:describe*",
    "sts:getservicebearertoken",
    # The VPC CNI runs on the host network.
    "ec2:*networkinterface*",
    "ec2:*ipaddresses",
    "ec2:*ipv6addresses",
    "ec2:createtags",
    # The Systems Manager agent runs on the host.
    "ssm:updateinstance*",
    "ssm:list*associations",
    "ssmmessages:*",
    "ec2messages:*",
)
_DOCUMENT = "data.aws_iam_policy_document"


class PolicyCondition(Struct, frozen=True):
    test: Value
    key: Value
    values: list[Value]


class Statement(Struct, frozen=True, kw_only=True):
    """One policy statement, read from JSON or from a data source. Any value in it may be unknown."""

    denies: bool
    actions: list[Value]
    """`*` for a statement with `NotAction`."""
    resources: list[Value]
    principals: list[Value]
    conditions: list[PolicyCondition]
    """The known conditions; there may be more."""


class AwsPolicy(Struct, frozen=True, dict=True):
    arn: str
    listed: str

    @cached_property
    def actions(self) -> tuple[str, ...]:
        return tuple(self.listed.split())


@cache
def aws_policies() -> dict[str, AwsPolicy]:
    """By name, the managed policies that are usual on node roles."""
    with Path(__file__).with_name("aws_policies.txt").open(encoding="utf-8") as lines:
        rows = [line.rstrip().partition(" ") for line in lines if not line.startswith("#")]
    return {path.rpartition("/")[2]: AwsPolicy(f"arn:aws:iam::aws:policy{path}", listed) for path, _, listed in rows}


def is_node_policy(name: str) -> bool:
    """AWS manages no IPv6 policy for the CNI, so teams write one under a name of their own."""
    return name in _NODE_POLICIES or "cni" in name.lower()


def beyond_node_needs(actions: Iterable[str]) -> list[str]:
    return not_covered(actions, by=_NODE_ACTIONS)


def covers(patterns: Iterable[str], action: str) -> bool:
    return action in _covered((action,), tuple(patterns))


def not_covered(actions: Iterable[str], *, by: Iterable[str]) -> list[str]:
    actions = tuple(actions)
    covered = _covered(actions, tuple(by))
    return [action for action in actions if action not in covered]


def shared_actions(allowed: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """What two lists of actions have in common. Either may hold patterns."""
    allowed, wanted = tuple(allowed), tuple(wanted)
    return list(dict.fromkeys((*_covered(wanted, allowed), *_covered(allowed, wanted))))


@lru_cache(maxsize=4096)  # every copy of a workload or a policy asks the same
def _covered(actions: tuple[str, ...], patterns: tuple[str, ...]) -> tuple[str, ...]:
    """The actions that one of the patterns matches. IAM ignores case."""
    names = {pattern.lower() for pattern in patterns}
    globs = [(name.replace("?", "*").partition("*")[0], name) for name in names if "*" in name or "?" in name]

    def matches(action: str) -> bool:
        # Compiling a glob is slow, so the text before its first wildcard is compared first.
        return action in names or any(action.startswith(start) and fnmatchcase(action, glob) for start, glob in globs)

    return tuple(action for action in actions if matches(action.lower()))


def actions_in(statements: list[Statement] | None, *, denied: bool = False) -> tuple[str, ...] | None:
    """The actions that some statements allow or deny. None if any is unknown."""
    found = [action for each in statements or () if each.denies == denied for action in each.actions]
    if statements is None or any(action.text is None or action.sensitive for action in found):
        return None
    return tuple(dict.fromkeys(action.known_text for action in found))


def statements_of(graph: Graph | None, policy: Value) -> list[Statement] | None:
    """From a policy's JSON text or its data source. None if any statement is unknown."""
    document = policy if policy.entries else policy.encodes
    if document is None and policy.known_text.lstrip().startswith("{"):
        document = _decoded(policy)
    if document is not None:
        written = one_or_many(document.at("Statement"))
        is_whole = written and all(each.entries and not each.is_unknown for each in written)
        return [_from_json(each) for each in written] if is_whole else None
    source = graph.get(policy.refs[0].address) if graph and len(policy.refs) == 1 and not policy.parts else None
    return _from_data_source(graph, source.values) if source and source.type == _DOCUMENT else None


def _decoded(policy: Value) -> Value:
    """A plan's text has no lines to keep, so it skips the YAML reader, whose import is 6% of a usual run."""
    if policy.text and policy.span is None and not policy.parts:
        with suppress(ValueError, RecursionError):
            return wrap(json.loads(policy.text)).marked(
                refs=policy.refs, sensitive=policy.sensitive, default_of=policy.default_of
            )
    return parsed(policy)


def _from_json(statement: Value) -> Statement:
    principal = statement.at("Principal")
    principals = [each for _, listed in principal.pairs for each in one_or_many(listed)]
    return Statement(
        denies=statement.at("Effect").text == "Deny",
        actions=[Value("*")] if statement.at("NotAction").is_given else one_or_many(statement.at("Action")),
        resources=one_or_many(statement.at("Resource")),
        principals=principals if principals and not principal.is_unknown else [*principals, principal],
        conditions=[
            PolicyCondition(test, key, one_or_many(values))
            for test, keys in statement.at("Condition").pairs
            for key, values in keys.pairs
        ],
    )


def _from_data_source(graph: Graph | None, values: Value) -> list[Statement] | None:
    """A statement that an override replaces is kept, so the result may allow more than the policy does."""
    blocks = one_or_many(values.at("statement"))
    if any(block.is_unknown for block in blocks):
        return None
    found = [_from_block(block) for block in blocks]
    for argument in ("source_policy_documents", "override_policy_documents", "source_json", "override_json"):
        for document in one_or_many(values.at(argument)):
            if (more := statements_of(graph, document)) is None:
                return None
            found += more
    return found or None


def _from_block(block: Value) -> Statement:
    # The provider joins the values of conditions that have the same test and key.
    conditions: dict[tuple[str, str], PolicyCondition] = {}
    for each in one_or_many(block.at("condition")):
        test, key = each.at("test"), each.at("variable")
        joined = conditions.setdefault((test.known_text, key.known_text), PolicyCondition(test, key, []))
        joined.values.extend(one_or_many(each.at("values")))
    return Statement(
        denies=block.at("effect").text == "Deny",
        actions=[Value("*")] if block.at("not_actions").is_given else one_or_many(block.at("actions")),
        resources=one_or_many(block.at("resources")),
        principals=[one for each in one_or_many(block.at("principals")) for one in one_or_many(each.at("identifiers"))],
        conditions=list(conditions.values()),
    )


def bare_reference(value: Value) -> Ref | None:
    """The attribute that an unknown value refers to directly. The result of a function or a template has a span."""
    return value.refs[0] if value.is_unknown and value.span is None and len(value.refs) == 1 else None
