"""Converts AWS responses, from boto3 or the AWS CLI, to a snapshot's records.

Only the fields that are declared here are decoded, so user data and add-on values never enter the program.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from checker.account.snapshot import (
    CLUSTER_TAG_PREFIX,
    FORMAT_VERSION,
    MetadataOptions,
    ObservedAddon,
    ObservedAssociation,
    ObservedCluster,
    ObservedGroup,
    ObservedImage,
    ObservedInstance,
    ObservedPolicy,
    ObservedProfile,
    ObservedTemplate,
    ServiceUse,
    Snapshot,
    Time,
    TokenlessCalls,
    name_in,
)
from checker.common.patterns import regex

CLUSTER_TAGS = ("aws:eks:cluster-name", "eks:cluster-name", "eks:eks-cluster-name")
_GROUP_TAGS = ("eks:nodegroup-name", "alpha.eksctl.io/nodegroup-name", "kops.k8s.io/instancegroup")
_REGION_OF_ZONE = regex(r"[a-z]+(?:-[a-z]+)+-\d+")
_INSTANCE_ID = regex(r"\bi-[0-9a-f]{8,17}\b")
_OTHER_METRIC = regex(r"MetadataNoTokenRejected|CPU|Network(?:In|Out|Packets)|(?:Disk|EBS)(?:Read|Write)|StatusCheck")


class _Pascal(Struct, frozen=True, rename="pascal"):
    """EC2, IAM and CloudWatch use PascalCase."""


class _Camel(Struct, frozen=True, rename="camel"):
    """EKS uses camelCase."""


class _Options(_Pascal, frozen=True):
    http_put_response_hop_limit: int | None = None
    http_tokens: str | None = None
    http_endpoint: str | None = None

    def record(self) -> MetadataOptions:
        given = {"hop_limit": self.http_put_response_hop_limit, "tokens": self.http_tokens}
        given["endpoint"] = self.http_endpoint
        kept = {name: value for name, value in given.items() if value not in (-1, 0, "", "no-preference")}
        return msgspec.convert(kept, MetadataOptions)


class _Tag(_Pascal, frozen=True):
    key: str
    value: str = ""


class _Detail(_Pascal, frozen=True):
    """An instance's state, placement or profile, or a profile's role."""

    name: str = "running"
    availability_zone: str = ""
    arn: str = ""


class _Instance(_Pascal, frozen=True):
    instance_id: str
    image_id: str | None = None
    state: _Detail = _Detail()
    placement: _Detail = _Detail()
    iam_instance_profile: _Detail = _Detail()
    tags: tuple[_Tag, ...] = ()
    metadata_options: _Options = _Options()

    def record(self) -> ObservedInstance | None:
        tags = {tag.key: tag.value for tag in self.tags}
        owners = (key.removeprefix(CLUSTER_TAG_PREFIX) for key in tags if key.startswith(CLUSTER_TAG_PREFIX))
        cluster = next(filter(None, map(tags.get, CLUSTER_TAGS)), None) or next(owners, None)
        if not cluster or self.state.name not in ("running", "pending"):
            return None
        return ObservedInstance(
            id=self.instance_id,
            cluster=cluster,
            group=next(filter(None, map(tags.get, _GROUP_TAGS)), None),
            scaling_group=tags.get("aws:autoscaling:groupName"),
            node_class=tags.get("karpenter.k8s.aws/ec2nodeclass"),
            image=self.image_id,
            profile=name_in(self.iam_instance_profile.arn) or None,
            template=tags.get("aws:ec2launchtemplate:id"),
            template_version=tags.get("aws:ec2launchtemplate:version"),
            options=self.metadata_options.record(),
        )


class _Reservation(_Pascal, frozen=True):
    instances: tuple[_Instance, ...]
    owner_id: str | None = None


class _Image(_Pascal, frozen=True):
    id: str = msgspec.field(name="ImageId")
    name: str | None = None
    architecture: str | None = None
    imds_support: str | None = None


class _TemplateData(_Pascal, frozen=True):
    image_id: str | None = None
    metadata_options: _Options = _Options()


class _TemplateVersion(_Pascal, frozen=True):
    launch_template_id: str
    version_number: int
    launch_template_data: _TemplateData
    launch_template_name: str | None = None
    default_version: bool = False

    def record(self) -> ObservedTemplate:
        return ObservedTemplate(
            id=self.launch_template_id,
            version=self.version_number,
            name=self.launch_template_name,
            is_default=self.default_version,
            image=self.launch_template_data.image_id,
            options=self.launch_template_data.metadata_options.record(),
        )


class _Profile(_Pascal, frozen=True):
    arn: str
    roles: tuple[_Detail, ...] = ()


class _ServiceAccess(_Pascal, frozen=True):
    service_namespace: str
    last_authenticated: Time | None = None
    last_authenticated_entity: str = ""
    last_authenticated_region: str | None = None


class _Metric(_Pascal, frozen=True):
    label: str = ""
    values: tuple[float, ...] = ()


class _Cluster(_Camel, frozen=True):
    name: str
    arn: str = ""
    version: str | None = None


class _GroupTemplate(_Camel, frozen=True):
    id: str | None = None
    name: str | None = None
    version: str | None = None


class _Group(_Camel, frozen=True):
    cluster_name: str
    nodegroup_name: str
    nodegroup_arn: str = ""
    version: str | None = None
    ami_type: str | None = None
    node_role: str | None = None
    launch_template: _GroupTemplate = _GroupTemplate()

    def record(self) -> ObservedGroup:
        return ObservedGroup(
            cluster=self.cluster_name,
            name=self.nodegroup_name,
            version=self.version,
            ami_type=self.ami_type,
            role=self.node_role,
            template=self.launch_template.id or self.launch_template.name,
            template_version=self.launch_template.version,
        )


class _Addon(_Camel, frozen=True):
    cluster_name: str
    addon_name: str
    addon_arn: str = ""
    addon_version: str | None = None
    service_account_role_arn: str | None = None
    pod_identity_associations: tuple[str, ...] = ()

    def record(self) -> ObservedAddon:
        return ObservedAddon(
            cluster=self.cluster_name,
            name=self.addon_name,
            version=self.addon_version,
            role=self.service_account_role_arn,
            has_pod_identity=bool(self.pod_identity_associations),
        )


class _Association(_Camel, frozen=True):
    cluster_name: str
    namespace: str
    service_account: str
    association_arn: str = ""
    role_arn: str | None = None

    def record(self) -> ObservedAssociation:
        return ObservedAssociation(
            cluster=self.cluster_name,
            namespace=self.namespace,
            service_account=self.service_account,
            role=self.role_arn,
        )


class AwsAnswer(_Pascal, frozen=True):
    """The response of any supported call. The fields of the other calls stay None."""

    reservations: tuple[_Reservation, ...] | None = None
    images: tuple[_Image, ...] | None = None
    launch_template_versions: tuple[_TemplateVersion, ...] | None = None
    account_level: _Options | None = None
    instance_profile: _Profile | None = None
    role_name: str | None = None
    policy_name: str = ""
    policy_document: dict[str, Any] | None = None
    job_status: str | None = None
    job_completion_date: Time | None = None
    services_last_accessed: tuple[_ServiceAccess, ...] | None = None
    metric_data_results: tuple[_Metric, ...] | None = None
    cluster: _Cluster | None = msgspec.field(default=None, name="cluster")
    nodegroup: _Group | None = msgspec.field(default=None, name="nodegroup")
    addon: _Addon | None = msgspec.field(default=None, name="addon")
    association: _Association | None = msgspec.field(default=None, name="association")
    associations: tuple[_Association, ...] | None = msgspec.field(default=None, name="associations")

    def snapshot(self) -> Snapshot:
        """Raises ValueError if the answer cannot be used."""
        account, region = self._location()
        instances = (each.record() for reservation in self.reservations or () for each in reservation.instances)
        cluster = self.cluster
        return Snapshot(
            hopcheck_snapshot=FORMAT_VERSION,
            account=account,
            region=region,
            defaults=self.account_level.record() if self.account_level else None,
            clusters=(ObservedCluster(name=cluster.name, version=cluster.version),) if cluster else (),
            groups=(self.nodegroup.record(),) if self.nodegroup else (),
            addons=(self.addon.record(),) if self.addon else (),
            associations=tuple(each.record() for each in self._associations()),
            templates=tuple(each.record() for each in self.launch_template_versions or ()),
            images=tuple(ObservedImage(**asdict(each)) for each in self.images or ()),
            profiles=tuple(self._profiles()),
            policies=tuple(self._policies()),
            service_uses=tuple(self._service_uses()),
            instances=tuple(filter(None, instances)),
            tokenless_calls=tuple(self._tokenless_calls()),
        )

    def _associations(self) -> tuple[_Association, ...]:
        return (self.association,) if self.association else self.associations or ()

    def _location(self) -> tuple[str | None, str | None]:
        """The account and the Region. One response never covers more than one of either."""
        for reservation in self.reservations or ():
            for instance in reservation.instances:
                region = _REGION_OF_ZONE.match(instance.placement.availability_zone)
                return reservation.owner_id, region[0] if region else None
        arns = [
            self.cluster.arn if self.cluster else "",
            self.nodegroup.nodegroup_arn if self.nodegroup else "",
            self.addon.addon_arn if self.addon else "",
            self.instance_profile.arn if self.instance_profile else "",
            *(each.association_arn for each in self._associations()),
            *(each.last_authenticated_entity for each in self.services_last_accessed or ()),
        ]
        fields = next(filter(None, arns), "").split(":")
        return (fields[4] or None, fields[3] or None) if len(fields) > 5 else (None, None)

    def _profiles(self) -> Iterator[ObservedProfile]:
        if profile := self.instance_profile:
            yield from (ObservedProfile(name=name_in(profile.arn), role=role.arn) for role in profile.roles)

    def _policies(self) -> Iterator[ObservedPolicy]:
        if self.role_name:
            yield ObservedPolicy(role=self.role_name, name=self.policy_name, document=self.policy_document)

    def _service_uses(self) -> Iterator[ServiceUse]:
        if self.job_status is None and self.services_last_accessed is None:
            return
        if self.job_status not in (None, "COMPLETED") or self.job_completion_date is None:
            raise ValueError("the last-accessed report is not complete")
        for each in self.services_last_accessed or ():
            if each.last_authenticated and ":role/" in each.last_authenticated_entity:
                yield ServiceUse(
                    role=name_in(each.last_authenticated_entity),
                    service=each.service_namespace,
                    last_used=each.last_authenticated.date(),
                    reported=self.job_completion_date.date(),
                    region=each.last_authenticated_region,
                )

    def _tokenless_calls(self) -> Iterator[TokenlessCalls]:
        counts: dict[str, float] = {}
        for metric in self.metric_data_results or ():
            if not (instance := _INSTANCE_ID.search(metric.label)):
                raise ValueError("a metric does not name its instance: put the instance's id in its Label")
            if metric.values and not _OTHER_METRIC.search(metric.label):
                counts[instance[0]] = counts.get(instance[0], 0) + sum(metric.values)
        yield from (TokenlessCalls(instance=instance, count=round(count)) for instance, count in counts.items())
