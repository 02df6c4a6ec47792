"""Roles that are granted to service accounts, by IRSA or by Pod Identity."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.model import Cluster
from checker.eks.workloads import eksctl
from checker.eks.workloads.charts import ROLE_ANNOTATION
from checker.eks.workloads.claims import claims
from checker.eks.workloads.iam_policies import Statement, statements_of
from checker.eks.workloads.iam_roles import ROLE, RoleIndex, referred
from checker.eks.workloads.model import Origin
from checker.eks.workloads.objects import ByCluster, ByNamespace, Objects
from checker.eks.workloads.placement import fargate_selectors
from checker.eks.workloads.schema import WorkloadEntry
from checker.graph import UNSET, Resource, Span, Unknown, Value, unknown
from checker.graph.logic import Answer, all_of
from checker.graph.resource import unknown_counts
from checker.kubernetes.manifests import counts_for
from checker.kubernetes.pods import Pod, is_running, pod_of
from checker.kubernetes.values import first_given, gives, may_share, same_name

POD_IDENTITY_VARIABLE = "AWS_CONTAINER_CREDENTIALS_FULL_URI"

Method = Literal["IRSA", "Pod Identity"]

ASSOCIATION = "aws_eks_pod_identity_association"


class Grant(Struct, frozen=True, kw_only=True):
    origin: Origin
    method: Method
    namespace: Value = UNSET
    account: Value = UNSET
    """Unset if an add-on declares the grant for its own service account."""
    role: Value = UNSET
    """Its ARN."""
    tags_sessions: bool = True
    passed: Answer = True
    """False for a service account without the annotation."""
    observed: bool = False
    """It is known from a running pod or from the account, not from a declaration."""

    def reaches(self, pod: Pod, origin: Origin) -> Answer:
        return counts_for(self.origin.manifest, origin.manifest) and self.is_for(pod, origin)

    def is_for(self, pod: Pod, origin: Origin) -> Answer:
        if not self.account.is_given:
            return self.origin.identity == origin.identity
        if not pod.service_account.is_given:
            return False
        return all_of((may_share(self.namespace, pod.namespace), same_name(self.account, pod.service_account)))


class Trust(Struct, frozen=True, kw_only=True):
    """The trust policy of a role that is declared in the checked files."""

    role: Resource
    statements: list[Statement]
    span: Span | None
    likely: bool
    """The role was matched only by its name, or its module's version is uncertain."""


_WordIndex = dict[str, list[tuple[Grant, set[str]]]]


class Identities:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.role_index = RoleIndex(objects.infrastructure.graphs, objects.clusters)

    def roles(self, cluster: Cluster | None) -> list[Grant]:
        """Every grant of a role that may be in the cluster."""
        return self._roles.around(cluster)

    def candidates(self, origin: Origin, pod: Pod) -> list[Grant]:
        """The grants that may be for a pod's service account, going by its name and namespace alone."""
        account = pod.service_account
        names = self._by_account if account.is_unknown else dict.fromkeys((account.text, None))
        namesakes = (self._by_account[name] for name in names if name in self._by_account)
        found = (grant for grants in namesakes for grant in grants.around(origin.cluster, pod.namespace))
        return [grant for grant in found if not grant.origin.is_apart_from(origin, self._objects.clusters)]

    def similar(self, cluster: Cluster | None, account: Value) -> Iterator[Grant]:
        """The grants to accounts whose names contain all the words of this account's name, or a subset of them."""
        own = words_of(account)
        by_word, by_rarest_word = self._by_words
        rarest = min(sorted(own), key=lambda word: len(by_word.get(word, ())), default="")
        longer = (grant for grant, words in by_word.get(rarest, ()) if own <= words)
        shorter = (grant for word in sorted(own) for grant, words in by_rarest_word.get(word, ()) if words < own)
        return (grant for grant in chain(longer, shorter) if cluster is None or grant.origin.cluster in (None, cluster))

    def declared_by(self, addon: Origin) -> list[Grant]:
        """The associations that an add-on declares for itself."""
        return [grant for grant in self.roles(addon.cluster) if grant.origin.identity == addon.identity]

    def of_running_addon(self, origin: Origin, entry: WorkloadEntry) -> Iterator[Grant]:
        """The role that the AWS account shows on the add-on, unless the change removes it."""
        if not (origin.cluster and entry.match) or _had_role(origin.resource):
            return
        for addon in filter(None, map(origin.cluster.evidence.addon, entry.match.addons)):
            if addon.role or addon.has_pod_identity:
                method: Method = "Pod Identity" if addon.has_pod_identity else "IRSA"
                yield Grant(origin=Origin.of_account(origin.cluster), method=method, observed=True)

    def fargate(self, cluster: Cluster | None) -> list[tuple[str, Value]]:
        """The selectors of the cluster's Fargate profiles."""
        return self._fargate.within(cluster)

    def trust(self, grant: Grant) -> Trust | None:
        """None unless the grant names one role, and its whole trust policy is known."""
        declared = self.role_index.declared(grant.origin.graph, grant.role) if grant.role.is_given else []
        if len(declared) != 1:
            return None
        graph, role = declared[0]
        is_by_name = not referred(graph, grant.role, ROLE)
        if not is_by_name and any(ref.address != role.address for ref in grant.role.refs):
            return None
        policy = (role.before if self._objects.before and role.action else role.values).at("assume_role_policy")
        if policy.sensitive or (statements := statements_of(graph, policy)) is None:
            return None
        subjects = (value for each in statements for condition in each.conditions for value in condition.values)
        span = role.place(*(value for value in subjects if value.known_text.startswith("system:")))
        likely = is_by_name or any(call.doubt for call in role.calls)
        return Trust(role=role, statements=statements, span=span, likely=likely)

    @cached_property
    def _fargate(self) -> ByCluster[tuple[str, Value]]:
        return fargate_selectors(self._objects)

    @cached_property
    def _all(self) -> list[Grant]:
        return [*self.in_files, *self._in_account()]

    def _in_account(self) -> Iterator[Grant]:
        """The observed associations, except those that the files declare or declared before the change."""
        for cluster in self._objects.clusters.all:
            if not (observed := cluster.evidence.associations()):
                continue
            known = [grant for grant in self._declared_associations if _may_be_in(grant.origin.cluster, cluster)]
            for association in observed:
                namespace, account = Value(association.namespace), Value(association.service_account)
                if not any(may_share(it.namespace, namespace) and _may_be_named(it, account) for it in known):
                    grant = _observed_association(Origin.of_account(cluster), namespace, account)
                    yield replace(grant, role=Value(association.role))

    @cached_property
    def _declared_associations(self) -> list[Grant]:
        objects = self._objects
        now = [] if objects.before else [each for each in self.in_files if each.account.text]
        earlier = [grant for each in objects.earlier() for grant in Identities(each).in_files]
        kept = [each for each in self.in_files if each.account.is_unknown]
        earlier = [each for each in earlier if not any(_is_same(each, other) for other in kept)]
        return [
            each
            for each in (*now, *earlier)
            if each.method == "Pod Identity" and each.passed is True and not each.observed
        ]

    @cached_property
    def in_files(self) -> list[Grant]:
        readers = _associations, _service_accounts, _eksctl, _injected_into_pods, _with_unknown_count, _claimed
        return [grant for reader in readers for grant in reader(self._objects)]

    @cached_property
    def _roles(self) -> ByCluster[Grant]:
        return ByCluster((grant.origin.cluster, grant) for grant in self._all if grant.passed is True)

    @cached_property
    def _by_account(self) -> dict[str | None, ByNamespace[Grant]]:
        named = defaultdict(list)
        for grant in self._all:
            named[grant.account.text or None].append((grant.origin.cluster, grant.namespace, grant))
        return {name: ByNamespace(placed) for name, placed in named.items()}

    @cached_property
    def _by_words(self) -> tuple[_WordIndex, _WordIndex]:
        """The grants indexed by each word of the account's name, and by its rarest word only."""
        roles = [(grant, words_of(grant.account)) for grant in self._all if grant.passed is True]
        by_word: _WordIndex = defaultdict(list)
        by_rarest_word: _WordIndex = defaultdict(list)
        for grant, words in roles:
            for word in words:
                by_word[word].append((grant, words))
        for grant, words in roles:
            if words:
                by_rarest_word[min(sorted(words), key=lambda word: len(by_word[word]))].append((grant, words))
        return by_word, by_rarest_word


def _may_be_in(one: Cluster | None, other: Cluster) -> bool:
    """Compared by name, since the base revision has its own cluster objects."""
    return one is None or one.name in (None, other.name)


def _may_be_named(grant: Grant, account: Value) -> bool:
    return grant.account.is_given and same_name(grant.account, account) is not False


def _is_same(one: Grant, other: Grant) -> bool:
    return one.origin.address == other.origin.address and one.account.known_text == other.account.known_text


def _had_role(addon: Resource | None) -> bool:
    arguments = ("service_account_role_arn", "pod_identity_association")
    return addon is not None and any(addon.before.at(name).is_given for name in arguments)


def account_name(namespace: Value, account: Value) -> str:
    return "/".join(part.display_text for part in (namespace, account) if part.is_given)


def words_of(account: Value) -> set[str]:
    return set((account.text or "").lower().replace("_", "-").split("-")) - {"", "aws", "sa", "controller", "driver"}


def _associations(objects: Objects) -> Iterator[Grant]:
    for origin, values in objects.declared(ASSOCIATION):
        yield _association(origin, values, "service_account")
    for manifest in objects.everywhere("PodIdentityAssociation"):  # from AWS Controllers for Kubernetes (ACK)
        yield _association(objects.origin_of(manifest), manifest.body.at("spec"), "serviceAccount")
    for graph, resource, values in objects.resources("aws_eks_addon"):
        if (blocks := values.at("pod_identity_association")).is_given:
            origin = objects.origin_of_resource(graph, resource)
            if isinstance(blocks.data, Unknown):
                yield Grant(origin=origin, method="Pod Identity", passed=blocks.data)
            yield from (_association(origin, block, "service_account") for block in blocks.elements)


def _association(origin: Origin, fields: Value, account: str) -> Grant:
    """Terraform, eksctl and ACK spell the fields differently."""
    disables_tags = first_given(fields.at("disable_session_tags"), fields.at("disableSessionTags"))
    return Grant(
        origin=origin,
        method="Pod Identity",
        namespace=fields.at("namespace"),
        account=fields.at(account),
        role=first_given(fields.at("role_arn"), fields.at("roleARN")),
        tags_sessions=not (disables_tags.boolean or disables_tags.is_unknown),
    )


def _service_accounts(objects: Objects) -> Iterator[Grant]:
    for manifest in objects.everywhere("ServiceAccount"):
        origin, metadata = objects.origin_of(manifest), manifest.body.at("metadata")
        passed = _is_annotated(metadata.at("annotations")) or objects.patch_on(manifest, origin.cluster)
        yield _account(origin, metadata, passed or False, metadata.at("annotations", ROLE_ANNOTATION))
    for origin, values in objects.declared("kubernetes_annotations"):
        if values.at("kind").text == "ServiceAccount" and (annotated := _is_annotated(values.at("annotations"))):
            yield _account(origin, values.block("metadata"), annotated, values.at("annotations", ROLE_ANNOTATION))


def _is_annotated(annotations: Value) -> Answer:
    """In a plan a new role's ARN can make the whole map unknown. The ARN can only be the role annotation."""
    is_hidden = annotations.is_unknown and not annotations.entries
    has_role = any("aws_iam_role." in ref.address and ref.attribute == "arn" for ref in annotations.refs)
    return (is_hidden and has_role) or gives(annotations, ROLE_ANNOTATION)


def _account(origin: Origin, metadata: Value, passed: Answer, role: Value) -> Grant:
    namespace, name = metadata.at("namespace"), metadata.at("name")
    if namespace.is_unset and origin.resource and origin.resource.type.startswith("kubernetes_service_account"):
        namespace = Value("default")
    return Grant(origin=origin, method="IRSA", namespace=namespace, account=name, role=role, passed=passed)


def _with_unknown_count(objects: Objects) -> Iterator[Grant]:
    """Associations whose `count` or `for_each` is unknown may be for any service account."""
    for graph in objects.infrastructure.graphs:
        for gap in unknown_counts(graph, (ASSOCIATION,)):
            resource = Resource(address=gap.address, type=ASSOCIATION, name="", values=UNSET)
            origin = objects.origin_of_resource(graph, resource)
            account = unknown(f"{gap.address} may give it a role, but {gap.reason}")
            yield Grant(origin=origin, method="Pod Identity", account=account)


def _claimed(objects: Objects) -> Iterator[Grant]:
    for manifest, namespace, account in claims(objects):
        origin = objects.origin_of(manifest)
        doubt = Unknown(f"{origin.address} names its service account, and may give it a role")
        yield Grant(origin=origin, method="Pod Identity", namespace=namespace, account=account, passed=doubt)


def _injected_into_pods(objects: Objects) -> Iterator[Grant]:
    """A dump shows a Pod Identity association only by the variable that it injects into pods."""
    seen = set()
    for manifest in objects.everywhere("Pod"):
        if is_running(manifest.body) and (pod := pod_of(manifest.body)).env.at(POD_IDENTITY_VARIABLE).is_given:
            origin = objects.origin_of(manifest)
            if (key := (origin.cluster, pod.namespace.text, pod.service_account.text)) not in seen:
                seen.add(key)
                yield _observed_association(origin, pod.namespace, pod.service_account)


def _observed_association(origin: Origin, namespace: Value, account: Value) -> Grant:
    return Grant(origin=origin, method="Pod Identity", namespace=namespace, account=account, observed=True)


def _eksctl(objects: Objects) -> Iterator[Grant]:
    for origin, config in eksctl.configs(objects):
        for account in config.at("iam", "serviceAccounts").elements:
            is_annotated = not account.at("roleOnly").boolean
            yield _account(origin, account.at("metadata"), is_annotated, account.at("attachRoleARN"))
        for association in config.at("iam", "podIdentityAssociations").elements:
            yield _association(origin, association, "serviceAccountName")
    for origin, config, addon in eksctl.addons(objects):
        for association in addon.at("podIdentityAssociations").elements:
            yield _association(origin, association, "serviceAccountName")
        if eksctl.has_default_association(config, addon):
            yield Grant(origin=origin, method="Pod Identity")
