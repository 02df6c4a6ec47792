"""Whether the scheduler may put a pod on the nodes of a source."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from checker.eks.model import NodeShape, NodeSource, NodeTraits, Taint
from checker.eks.workloads import eksctl
from checker.eks.workloads.objects import ByCluster, Objects
from checker.graph import Unknown, Value
from checker.graph.logic import Answer, all_of, any_of, deciding, negated
from checker.graph.paths import select
from checker.kubernetes.pods import Pod
from checker.kubernetes.values import same_name

_Outcome = tuple[Answer, str]
"""Whether one requirement is met, and the clause to give if it is not."""

_OS = "kubernetes.io/os"
_REQUIRED = ("nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
_ON_EVERY_NODE = ("kubernetes.io/", "beta.kubernetes.io/", "node.kubernetes.io/instance-type", "topology.")


class Scheduler:
    """Caches its answers, since most pods in a large cluster have the same selectors and tolerations."""

    def __init__(self) -> None:
        self._constraints: dict[int, tuple[Pod, object]] = {}
        self._answers: dict[tuple[NodeSource, object], tuple[bool | None, str]] = {}

    def schedulable(self, pod: Pod, node: NodeSource) -> tuple[bool | None, str]:
        if id(pod) not in self._constraints:
            self._constraints[id(pod)] = pod, _constraints(pod)  # holding the pod keeps its id from being used again
        key = node, self._constraints[id(pod)][1]
        if key not in self._answers:
            self._answers[key] = schedulable(pod, node)
        return self._answers[key]


def _constraints(pod: Pod) -> object:
    """A key that is equal for pods which select and tolerate the same."""
    settings = (pod.node_selector, pod.affinity, pod.tolerations)
    if any(value.is_unknown or value.sensitive for setting in settings for value in setting.walk()):
        return id(pod)
    return repr([setting.plain() for setting in settings])


def schedulable(pod: Pod, node: NodeSource) -> tuple[bool | None, str]:
    outcomes = [_weakest(_checks(pod, node.traits, shape)) for shape in node.shapes or (NodeShape(),)]
    best = any_of(answer for answer, _ in outcomes)
    if isinstance(best, Unknown):
        return None, f"whether it can be scheduled there is not known: {best.reason}"
    return best, "nothing keeps it off these nodes" if best else outcomes[0][1]


def may_run(pod: Pod, node: NodeSource) -> bool:
    return schedulable(pod, node)[0] is not False


def tolerates(pod: Pod, taint: Taint) -> Answer:
    found = select(pod.tolerations, ("*",))
    return any_of(each if isinstance(each, Unknown) else _covers(each, taint) for each in found)


def can_take_pods_of(node: NodeSource, others: Iterable[NodeSource]) -> bool:
    """Whether the pods of `others`, which tolerate their own nodes' taints, may also tolerate those of `node`."""
    homes = [shape for other in others for shape in other.shapes or (NodeShape(),)]
    return any(
        not home.taints_known or {taint.key for taint in _barriers(shape)} <= {taint.key for taint in home.taints}
        for shape in node.shapes or (NodeShape(),)
        for home in homes
    )


def _barriers(shape: NodeShape) -> list[Taint]:
    return [taint for taint in shape.taints if taint.keeps_pods_off]


def fargate_selectors(objects: Objects) -> ByCluster[tuple[str, Value]]:
    """Each selector, with the address of its profile."""
    found = []
    for origin, values in objects.declared("aws_eks_fargate_profile"):
        selectors = values.at("selector")
        found += [(origin.cluster, (origin.address, selector)) for selector in selectors.elements or [selectors]]
    for origin, config in eksctl.configs(objects):
        for profile in config.at("fargateProfiles").elements:
            name = f"the Fargate profile {profile.at('name').text}"
            found += [(origin.cluster, (name, selector)) for selector in profile.at("selectors").elements]
    return ByCluster(found)


def on_fargate(pod: Pod, selectors: Sequence[tuple[str, Value]]) -> _Outcome:
    """Whether a Fargate profile selects the pod. Fargate runs no DaemonSets."""
    if pod.daemon or not selectors:
        return False, ""
    checks = ((negated(_selects(selector, pod)), address) for address, selector in selectors)
    stays, address = _weakest(checks)
    return negated(stays), f"{address} runs it on Fargate"


def _selects(selector: Value, pod: Pod) -> Answer:
    pairs = [(selector.at("namespace"), pod.namespace)]
    pairs += [(wanted, pod.labels.at(name)) for name, wanted in selector.at("labels").entries.items()]
    return all_of(
        fnmatchcase(own.text, wanted.text) if own.text and wanted.text else own.is_given and same_name(own, wanted)
        for wanted, own in pairs
    )


def _weakest(outcomes: Iterable[_Outcome]) -> _Outcome:
    return deciding(outcomes, lambda outcome: outcome[0], decisive=False, default=(True, ""))


def _checks(pod: Pod, traits: NodeTraits, shape: NodeShape) -> Iterator[_Outcome]:
    if shape.labels.get(_OS) == frozenset({"windows"}):
        yield pod.node_selector.at(_OS).text == "windows", "it does not run on Windows"
    for taint in _barriers(shape):
        written = f"{taint.key}={taint.value}" if taint.value else taint.key
        yield tolerates(pod, taint), f"it does not tolerate the taint {written}:{taint.effect}"
    if not shape.taints_known:
        yield tolerates(pod, Taint("", "", "")) or Unknown("the taints of the nodes are not known"), ""
    for key, wanted in pod.node_selector.entries.items():
        if not wanted.is_unset:
            shown = key if wanted.sensitive or wanted.text is None else f"{key}={wanted.text}"
            yield _has(traits, shape, key, "In", [wanted]), f"it selects nodes with the label {shown}"
    if isinstance(pod.node_selector.data, Unknown):
        yield pod.node_selector.data, ""
    yield _affinity(pod.affinity.at(*_REQUIRED), traits, shape)


def _affinity(terms: Value, traits: NodeTraits, shape: NodeShape) -> _Outcome:
    if isinstance(terms.data, Unknown):
        return terms.data, ""
    outcomes = [_weakest(_expressions(term.at("matchExpressions"), traits, shape)) for term in terms.elements]
    return (any_of(answer for answer, _ in outcomes), outcomes[0][1]) if outcomes else (True, "")


def _expressions(expressions: Value, traits: NodeTraits, shape: NodeShape) -> Iterator[_Outcome]:
    for expression in _members(expressions):
        key, operator, values = (expression.at(name) for name in ("key", "operator", "values"))
        if key.text is None or operator.text is None:
            yield Unknown("its node affinity is not known"), ""
        else:
            met = _has(traits, shape, key.text, operator.text, _members(values))
            yield met, f"its node affinity on {key.text} rules these nodes out"


def _members(listing: Value) -> list[Value]:
    """The elements of a list. An unknown list counts as one unknown element."""
    return [listing] if listing.is_unknown else listing.elements


def _has(traits: NodeTraits, shape: NodeShape, key: str, operator: str, values: Sequence[Value]) -> Answer:
    """Whether some node of the shape may meet a requirement on one label."""
    key = key.replace("beta.kubernetes.io/", "kubernetes.io/")
    varies = key.startswith((*_ON_EVERY_NODE, *traits.label_prefixes))
    if key not in shape.labels and not varies:
        absent = operator in ("NotIn", "DoesNotExist")
        return absent if shape.labels_known or absent else Unknown("the labels of the nodes are not known")
    options = shape.labels.get(key)
    if operator not in ("In", "NotIn"):
        return operator != "DoesNotExist"
    if options is None:
        names_source = key.endswith(("/nodegroup", "/nodepool", "/nodegroup-name"))
        return (varies and not names_source) or Unknown(f"the label {key} of the nodes is not known")
    listed = (any_of(same_name(value, Value(option)) for value in values) for option in options)
    return any_of(listed if operator == "In" else map(negated, listed))


def _covers(toleration: Value, taint: Taint) -> Answer:
    if isinstance(toleration.data, Unknown):
        return toleration.data
    key, value, effect = (toleration.at(name) for name in ("key", "value", "effect"))
    any_value = toleration.at("operator").text == "Exists"
    return all_of(
        (
            not effect.is_given or same_name(effect, Value(taint.effect)),
            same_name(key, Value(taint.key)) if key.is_given else any_value,
            any_value or same_name(Value("") if value.is_unset else value, Value(taint.value)),
        )
    )
