"""Finds roles that were made for a workload but are not bound to its service account."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from checker.common.caching import cached_method
from checker.common.patterns import regex
from checker.eks.model import Cluster
from checker.eks.workloads.catalogue import policy_names
from checker.eks.workloads.discovery import Sighting
from checker.eks.workloads.identity import Identities, account_name, words_of
from checker.eks.workloads.node_roles import NodeRoles, PodRole
from checker.eks.workloads.objects import Objects
from checker.eks.workloads.trust import POD_SERVICE
from checker.graph import Note, Resource, Value
from checker.kubernetes import pods
from checker.kubernetes.values import may_share

_SUBJECT = regex(r"system:serviceaccount:([\w*-]+):([\w.-]+) ")
_FILLERS = {"role", "iam", "irsa", "pod", "identity", "eks", "this", "main"}


class UnboundRole(Struct, frozen=True):
    note: Note
    is_exact: bool = False
    """The role trusts exactly the pod's service account, and not merely one with a similar name."""


class UnboundRoles:
    def __init__(self, objects: Objects, identities: Identities, roles: NodeRoles, known: Sequence[Sighting]) -> None:
        """`known` are the catalogue's workloads."""
        self._objects = objects
        self._identities = identities
        self._roles = roles
        self._known = known

    def for_pod(self, sighting: Sighting) -> list[UnboundRole]:
        """The most certain first. This does not check whether the pod already has another role."""
        account = sighting.pod.service_account
        if not (account.text and sighting.origin.cluster) or account.sensitive:
            return []
        found = [*self._misdirected(sighting), *self._unbound(sighting)]
        return sorted(found, key=lambda role: not role.is_exact)

    def _misdirected(self, sighting: Sighting) -> Iterator[UnboundRole]:
        """Unused bindings to a service account whose name or namespace is nearly the pod's."""
        pod, origin = sighting.pod, sighting.origin
        similar = {id(it): it for name in _names(sighting) for it in self._identities.similar(origin.cluster, name)}
        for grant in similar.values():
            theirs = grant.namespace, grant.account
            is_near = grant.origin.cluster is origin.cluster and grant.origin.identity != origin.identity
            is_missed = is_near and not grant.observed and grant.is_for(pod, origin) is False
            if is_missed and _is_alike(sighting, *theirs) and not self._is_in_use(*theirs):
                wrong = grant.account if may_share(grant.namespace, pod.namespace) else grant.namespace
                text = f"{grant.origin.address} gives a role to {account_name(*theirs)}"
                yield UnboundRole(Note(text, wrong.own_span or grant.origin.span))

    def _unbound(self, sighting: Sighting) -> Iterator[UnboundRole]:
        pod = sighting.pod
        for role in self._candidates(sighting):
            address, span, subjects = role.resource.address, role.resource.blame, _subjects(role)
            own = [each for each in subjects if each[1].text == pod.service_account.text != "default"]
            if exact := [each for each in own if each[0].text in (pod.namespace.text, "*")]:
                text = f"{address} trusts {account_name(*exact[0])}, but no annotation passes it to that account"
                yield UnboundRole(Note(text, span), is_exact=True)
            elif alike := [each for each in subjects if _is_alike(sighting, *each) and not self._is_in_use(*each)]:
                if role.resource not in self._passed:
                    text = f"{address} trusts {account_name(*alike[0])}, and no annotation passes it"
                    yield UnboundRole(Note(text, span))
            elif _is_made_for(role, sighting) and role.resource not in self._passed:
                text = f"{address} looks meant for {sighting.origin.address}, but is never passed to it"
                yield UnboundRole(Note(text, span))

    def _candidates(self, sighting: Sighting) -> Sequence[PodRole]:
        """A cluster may have thousands of applications, so their roles are looked up by name."""
        cluster = sighting.origin.cluster
        if sighting.entry.match:
            return self._roles.pod_roles(cluster)
        found = (role for name in _names(sighting) for role in self._by_words(cluster).get(_words(name), ()))
        return list(dict.fromkeys(found))

    @cached_method
    def _by_words(self, cluster: Cluster | None) -> dict[frozenset[str], list[PodRole]]:
        found = defaultdict(list)
        for role in self._roles.pod_roles(cluster):
            for words in {*(_words(account) for _, account in _subjects(role)), *_role_names(role.resource)}:
                found[words].append(role)
        return found

    def _is_in_use(self, namespace: Value, account: Value) -> bool:
        """Whether any known pod has this service account."""
        return any(may_share(namespace, own) for own in self._namespaces.get(account.text, ()))

    @cached_property
    def _namespaces(self) -> dict[str | None, list[Value]]:
        """For each service account's name, the namespaces in which pods use it."""
        found = defaultdict(list)
        for sighting in self._known:
            found[sighting.pod.service_account.text].append(sighting.pod.namespace)
        for manifest in self._objects.with_pods():
            found[pods.account_of(manifest.body).text].append(manifest.body.at("metadata", "namespace"))
        return found

    @cached_property
    def _passed(self) -> set[Resource]:
        """The roles that an association, a service account, an add-on or a release is given."""
        arns = [(grant.origin.graph, grant.role) for grant in self._identities.roles(None) if grant.role.is_given]
        for type_name in ("aws_eks_addon", "helm_release"):
            for graph, _, values in self._objects.resources(type_name):
                arns += ((graph, each) for each in values.walk() if each.refs)
        return {role for graph, arn in arns for _, role in self._identities.role_index.declared(graph, arn)}


def _subjects(role: PodRole) -> list[tuple[Value, Value]]:
    return [(Value(namespace), Value(account)) for namespace, account in _SUBJECT.findall(role.trust)]


def _words(name: Value) -> frozenset[str]:
    return frozenset(words_of(name) - {"default"})


def _names(sighting: Sighting) -> list[Value]:
    """Its service account's name, and the names that someone might guess for it."""
    entry = sighting.entry
    guesses = (sighting.product, entry.service_account) if entry.match else (entry.title,)
    return [name for name in (sighting.pod.service_account, *map(Value, guesses)) if _words(name)]


def _role_names(role: Resource) -> set[frozenset[str]]:
    names = [role.name, str(role.key or ""), *(role.values.at(key).known_text for key in ("name", "name_prefix"))]
    for call in role.calls[-1:]:
        names += (call.address.rpartition("module.")[2], call.source.rpartition("/")[2])
        # The published modules choose a workload's policy with a switch such as `attach_external_dns_policy`.
        switches = (key for key in call.arguments.entries if key.startswith("attach_"))
        names += (key for key in switches if call.arguments.at(key).boolean)
    spelt_out = (re.sub(r"\b(a?lb|lbc)\b", "load-balancer", re.sub(r"[\W_]", "-", name)) for name in names)
    return {_words(Value(name)) - _FILLERS for name in spelt_out}


def _is_alike(sighting: Sighting, namespace: Value, account: Value) -> bool:
    """Whether an account differs from the pod's only in its namespace, or only in how its name is spelt."""
    if may_share(namespace, sighting.pod.namespace):
        return _words(account) in map(_words, _names(sighting))
    return account.text == sighting.pod.service_account.text != "default"


def _is_made_for(role: PodRole, sighting: Sighting) -> bool:
    """Whether a role that names no service account has the workload's policy, or is named after the workload."""
    if "system:" in role.trust:
        return False
    is_for_pods = POD_SERVICE in role.trust
    if role.policies.intersection(policy_names(sighting.entry)):
        return is_for_pods or "WebIdentity" in role.trust
    pairs = ((_words(name), words) for name in _names(sighting) for words in _role_names(role.resource))
    return is_for_pods and any(own <= words if sighting.entry.match else own == words for own, words in pairs)
