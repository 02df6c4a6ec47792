"""Whether a workload relies on IMDS."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from checker.eks.workloads.catalogue import needs_of
from checker.eks.workloads.conditions import Conditions
from checker.eks.workloads.discovery import Sighting
from checker.eks.workloads.identity import POD_IDENTITY_VARIABLE, Grant, Identities
from checker.eks.workloads.model import ImdsDependency, Origin, Reliance
from checker.eks.workloads.objects import Objects
from checker.eks.workloads.schema import Actions, Need, WorkloadCondition
from checker.eks.workloads.unbound_roles import UnboundRole, UnboundRoles
from checker.eks.workloads.unusable import GrantFlaw, flaw_of, foreign_account
from checker.graph import Unknown
from checker.graph.logic import Answer, all_of, any_of, negated

NEED_NAMES = {
    "credentials": "AWS credentials",
    "region": "region",
    "vpc-id": "VPC id",
    "instance-id": "instance id",
    "account-id": "account id",
    "cluster-name": "cluster name",
}

_ACCESS_KEYS = WorkloadCondition(env=("AWS_ACCESS_KEY_ID",))
_INJECTED = ("AWS_WEB_IDENTITY_TOKEN_FILE", POD_IDENTITY_VARIABLE)
_SDK_SOURCES = {
    "credentials": WorkloadCondition(
        env=("AWS_ACCESS_KEY_ID", *_INJECTED),
        env_files=("AWS_SHARED_CREDENTIALS_FILE",),
    ),
    # IRSA and Pod Identity also inject the region.
    "region": WorkloadCondition(env=("AWS_REGION", "AWS_DEFAULT_REGION")),
}


class ImdsUse:
    """What one workload takes from IMDS. Each part is worked out when it is first read."""

    def __init__(
        self, sighting: Sighting, objects: Objects, identities: Identities, unbound: UnboundRoles | None = None
    ) -> None:
        self.sighting = sighting
        self.conditions = Conditions(sighting, objects)
        self.identities = identities
        self.declared_role: Origin | None = None
        """For a running pod, the release or add-on that passes its workload a role."""
        self._unbound_roles = unbound

    @cached_property
    def deployed(self) -> Answer:
        return self.conditions.hold(self.sighting.entry.when, default=True)

    @cached_property
    def grants(self) -> list[tuple[Grant, Answer]]:
        """The grants that may be for its service account, each with how sure that is."""
        sighting = self.sighting
        candidates = self.identities.candidates(sighting.origin, sighting.pod)
        answers = ((grant, grant.reaches(sighting.pod, sighting.origin)) for grant in candidates)
        found: list[tuple[Grant, Answer]] = [(grant, answer) for grant, answer in answers if answer is not False]
        if sighting.role is not True and sighting.form in ("addon", "policy"):
            found += ((grant, True) for grant in self.identities.of_running_addon(sighting.origin, sighting.entry))
        return found

    @cached_property
    def grant(self) -> Grant | None:
        """The grant that is sure to give it a role. EKS prefers Pod Identity to IRSA."""
        sure = [grant for grant, reaches in self._usable_grants if reaches is True and grant.passed is True]
        return min(sure, key=lambda grant: (grant.method != "Pod Identity", not grant.observed), default=None)

    @cached_property
    def flaws(self) -> list[GrantFlaw]:
        """Why it cannot use some of the roles that it is given."""
        sighting = self.sighting
        sure = [grant for grant, reaches in self.grants if reaches is True and grant.passed is True]
        if sighting.role is True:
            sure.append(self._own_grant)
        flaws = [
            foreign_account(sighting, self.identities),
            *(flaw_of(each, sighting, self.identities) for each in sure),
        ]
        return [flaw for flaw in flaws if flaw]

    @cached_property
    def role(self) -> Answer:
        """Whether it has a role that it can use."""
        return not self._started_without_role and any_of(self._roles())

    @cached_property
    def _started_without_role(self) -> bool:
        return self.sighting.is_running and not any(self.sighting.pod.env.at(name).is_given for name in _INJECTED)

    @property
    def pending_role(self) -> Origin | None:
        """For a running pod that started without a role, what will give one to its replacement."""
        if not (self._started_without_role and any(need.id == "credentials" and need.sdk for need in self.decisive)):
            return None
        return self.grant.origin if self.grant else self.declared_role

    @cached_property
    def unbound_roles(self) -> list[UnboundRole]:
        """The roles that were made for it, if it is sure to have none and no keys."""
        sighting = self.sighting
        calls_aws = any(need.id == "credentials" and need.sdk for need in needs_of(sighting.entry))
        if not (self._unbound_roles and calls_aws) or sighting.pod.stopped or self.deployed is not True:
            return []
        if self.role is not False or self.grant or self.declared_role or self.flaws or self.has_keys:
            return []
        if self.conditions.hold(_SDK_SOURCES["credentials"], default=False) is True:
            return []
        return [role for role in self._unbound_roles.for_pod(sighting) if role.is_exact or self.uses_node_role]

    @property
    def has_keys(self) -> bool:
        """Whether it is sure to have credentials without a role, such as access keys."""
        unless = (need.unless for need in needs_of(self.sighting.entry) if need.id == "credentials")
        return any(self.conditions.hold(way, default=False) is True for way in (_ACCESS_KEYS, *unless))

    @property
    def actions(self) -> Actions | None:
        """The IAM actions that it calls; None if its configuration may make it call others."""
        actions = self.sighting.entry.actions
        return actions if actions and self.conditions.hold(actions.unless, default=False) is False else None

    @cached_property
    def _own_grant(self) -> Grant:
        """The IRSA role that the declaration itself passes."""
        return Grant(origin=self.sighting.origin, method="IRSA", role=self.sighting.role_arn)

    @property
    def _usable_grants(self) -> list[tuple[Grant, Answer]]:
        return [(grant, reaches) for grant, reaches in self.grants if self._is_usable(grant)]

    def _is_usable(self, grant: Grant) -> bool:
        return all(flaw.grant is not grant or flaw.may_work for flaw in self.flaws)

    @cached_property
    def applicable(self) -> list[tuple[Need, Answer]]:
        answers = ((need, self.conditions.hold(need.when, default=True)) for need in needs_of(self.sighting.entry))
        return [(need, answer) for need, answer in answers if answer is not False]

    @cached_property
    def missing(self) -> list[tuple[Need, Answer]]:
        """What it takes, or may take, from IMDS through the pod network."""
        pod = self.sighting.pod
        if pod.stopped or pod.host_network is True:
            return []
        exposed = all_of((self.deployed, negated(pod.host_network), self.sighting.applies))
        answers = ((need, all_of((negated(self._met(need)), applies, exposed))) for need, applies in self.applicable)
        return [(need, answer) for need, answer in answers if answer is not False]

    @cached_property
    def reliance(self) -> Reliance:
        breaks = any_of(answer for need, answer in self.missing if not need.degrades)
        if breaks is not False:
            return "relies" if breaks is True else "undetermined"
        return "degrades" if any(answer is True for _, answer in self.missing) else "none"

    @cached_property
    def decisive(self) -> list[Need]:
        """The needs that decide `reliance`."""
        if self.reliance == "undetermined":
            return [need for need, _ in self.missing if not need.degrades]
        sure = [need for need, answer in self.missing if answer is True]
        return [need for need in sure if not need.degrades] or sure

    @property
    def uses_node_role(self) -> bool:
        needs = (need for need, _ in self.applicable if need.id == "credentials")
        return not self.sighting.pod.stopped and any(self._met(need) is not True for need in needs)

    def dependency(self, need: Need) -> ImdsDependency:
        switch = self.sighting.entry.paths.host_network
        unless = need.unless if need.unless and not need.unless.negate else WorkloadCondition()
        cure = (*unless.values, *unless.secret_names)
        if not cure and not role_cures(need) and switch:
            cure = (switch,)
        return ImdsDependency(
            id=need.id,
            what=need.what or NEED_NAMES.get(need.id, need.id),
            cure=cure,
            flag=next(iter(unless.flags), ""),
            variable=next(iter(unless.env), ""),
            role_cures=role_cures(need),
            degrades=need.degrades,
        )

    def _met(self, need: Need) -> Answer:
        answers = [self.conditions.hold(need.unless, default=False)]
        if role_cures(need):
            answers += [self.role, self.conditions.hold(_SDK_SOURCES[need.id], default=False)]
            # Even an unusable role makes EKS inject the region.
            answers.append(need.id == "region" and any(not flaw.fails_apply for flaw in self.flaws))
        return any_of(answers)

    def _roles(self) -> Iterator[Answer]:
        sighting = self.sighting
        yield self._is_usable(self._own_grant) and sighting.role
        yield from (all_of((reaches, grant.passed)) for grant, reaches in self._usable_grants)
        if not sighting.declares_account and not any(grant.method == "IRSA" for grant, _ in self.grants):
            name = sighting.pod.service_account.text or "of unknown name"
            if name != "default":
                yield Unknown(f"its service account {name} is not in the checked files, and may have a role")


def role_cures(need: Need) -> bool:
    return need.sdk and need.id in _SDK_SOURCES
