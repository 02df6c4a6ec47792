"""Makes the read-only calls behind `hopcheck observe`. A call that fails leaves a gap, and the rest is kept."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import Any

import boto3
import msgspec
from botocore import xform_name
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError
from botocore.parsers import ResponseParserError
from msgspec.structs import asdict, replace

from checker.account.answers import CLUSTER_TAGS, AwsAnswer
from checker.account.snapshot import (
    CLUSTER_TAG_PREFIX,
    FORMAT_VERSION,
    METRIC_DAYS,
    MissedCall,
    ObservedPolicy,
    Snapshot,
    name_in,
)
from checker.common.caching import cached_method
from checker.graph import InputError

_FAILURES = (ClientError, BotoCoreError, ResponseParserError)
_DELETED = ("ResourceNotFoundException", "NoSuchEntity", "InvalidLaunchTemplateId.NotFound")
_IMAGES_PER_CALL = 200
_METRICS_PER_CALL = 500
_REPORT_POLLS = 60
_POLL_SECONDS = 2
_SIGN_IN = "sign in as you do for the AWS CLI, and name the profile with --profile or AWS_PROFILE"


def collect(
    *,
    clusters: Sequence[str],
    profile: str | None,
    region: str | None,
    endpoint_url: str | None,
    progress: Callable[[int, int, str], None] | None,
) -> Snapshot:
    try:
        session = boto3.Session(profile_name=profile, region_name=region)
        client = cache(partial(session.client, endpoint_url=endpoint_url))
        region = client("eks").meta.region_name
        account = client("sts").get_caller_identity()["Account"]
    except NoRegionError:
        raise InputError("", "no AWS Region is set", hint="pass --region, or set AWS_REGION") from None
    except NoCredentialsError:
        raise InputError("", "no AWS credentials were found", hint=_SIGN_IN) from None
    except ClientError as error:
        raise InputError("", f"AWS refuses these credentials: {_reason(error)}", hint=_SIGN_IN) from None
    except (BotoCoreError, ResponseParserError, ValueError) as error:
        raise InputError("", f"cannot call AWS: {error}") from None
    now = datetime.now(UTC).replace(microsecond=0)
    empty = Snapshot(hopcheck_snapshot=FORMAT_VERSION, account=account, region=region, time=now)
    return _Collector(client, empty, now).run(list(dict.fromkeys(clusters)), progress)


class _Collector:
    def __init__(self, client: Callable[[str], Any], empty: Snapshot, now: datetime) -> None:
        self._client = client
        self._snapshot = empty
        self._now = now
        self._records: dict[str, list[Any]] = defaultdict(list)

    def run(self, named: Sequence[str], progress: Callable[[int, int, str], None] | None) -> Snapshot:
        clusters = named or self._call("eks:ListClusters").get("clusters")
        steps: list[tuple[str, Callable[[], object]]] = [
            *((f"cluster {name}", partial(self._cluster, name, is_named=bool(named))) for name in clusters or ()),
            ("instances", partial(self._instances, clusters)),
            ("launch templates", self._templates),
            ("images", self._images),
            ("the account's defaults", self._defaults),
            ("node roles", self._policies),
            ("last-accessed data", self._service_uses),
            ("IMDSv1 calls", self._tokenless_calls),
        ]
        for done, (name, step) in enumerate(steps):
            if progress:
                progress(done, len(steps), name)
            step()
        return replace(self._snapshot, **{section: tuple(records) for section, records in self._records.items()})

    def _cluster(self, cluster: str, *, is_named: bool) -> None:
        gaps = len(self._records["gaps"])
        if not self._record("eks:DescribeCluster", cluster, name=cluster) and len(self._records["gaps"]) == gaps:
            if is_named:
                cause = f"account {self._snapshot.account} has no cluster {cluster} in {self._snapshot.region}"
                raise InputError("--cluster", cause, hint="check the name, --region and --profile")
            return
        for name in self._call("eks:ListNodegroups", cluster, clusterName=cluster).get("nodegroups", ()):
            self._record("eks:DescribeNodegroup", f"{cluster}/{name}", clusterName=cluster, nodegroupName=name)
        for name in self._call("eks:ListAddons", cluster, clusterName=cluster).get("addons", ()):
            self._record("eks:DescribeAddon", f"{cluster}/{name}", clusterName=cluster, addonName=name)
        listing = "eks:ListPodIdentityAssociations"
        for each in self._call(listing, cluster, clusterName=cluster).get("associations", ()):
            arguments = {"clusterName": cluster, "associationId": each["associationId"]}
            about, gaps = f"{cluster}/{each['associationId']}", len(self._records["gaps"])
            self._record("eks:DescribePodIdentityAssociation", about, **arguments)
            if len(self._records["gaps"]) > gaps:  # the list shows that it exists, but not its role
                self._add(self._convert(listing, about, {"associations": [each]}))

    def _instances(self, clusters: Sequence[str] | None) -> None:
        filters = [
            {"Name": "tag-key", "Values": [*CLUSTER_TAGS, f"{CLUSTER_TAG_PREFIX}*"]},
            {"Name": "instance-state-name", "Values": ["pending", "running"]},
        ]
        call = "ec2:DescribeInstances"
        found = self._convert(call, "", self._call(call, Filters=filters, PaginationConfig={"PageSize": 1000}))
        self._records["instances"] += (each for each in found.instances if clusters is None or each.cluster in clusters)

    def _templates(self) -> None:
        call = "ec2:DescribeLaunchTemplateVersions"
        for template in _distinct(each.template for each in (*self._records["groups"], *self._records["instances"])):
            key = "LaunchTemplateId" if template.startswith("lt-") else "LaunchTemplateName"
            versions = self._convert(call, template, self._call(call, template, **{key: template})).templates
            versions = tuple(sorted(versions, key=lambda each: each.version))
            self._records["templates"] += (replace(each, is_latest=each is versions[-1]) for each in versions)

    def _images(self) -> None:
        named = (each.image for each in (*self._records["instances"], *self._records["templates"]))
        ids = [image for image in _distinct(named) if image.startswith("ami-")]
        for batch in _batches(ids, _IMAGES_PER_CALL):
            # A filter, unlike a list of ids, does not fail when one image has been deregistered.
            self._record("ec2:DescribeImages", Filters=[{"Name": "image-id", "Values": batch}], IncludeDeprecated=True)

    def _defaults(self) -> None:
        call = "ec2:GetInstanceMetadataDefaults"
        if answer := self._call(call):
            defaults = self._convert(call, "", {"AccountLevel": {}} | answer).defaults
            self._snapshot = replace(self._snapshot, defaults=defaults)

    def _roles(self) -> list[str]:
        return _distinct(each.role for each in (*self._records["groups"], *self._records["profiles"]))

    def _policies(self) -> None:
        for profile in _distinct(each.profile for each in self._records["instances"]):
            self._record("iam:GetInstanceProfile", profile, InstanceProfileName=profile)
        for role in _distinct(map(name_in, self._roles())):
            for each in self._call("iam:ListAttachedRolePolicies", role, RoleName=role).get("AttachedPolicies", ()):
                arn = each["PolicyArn"]
                policy = ObservedPolicy(role=role, name=name_in(arn), arn=arn, document=self._managed_document(arn))
                self._records["policies"].append(policy)
            for name in self._call("iam:ListRolePolicies", role, RoleName=role).get("PolicyNames", ()):
                answer = self._call("iam:GetRolePolicy", f"{role}/{name}", RoleName=role, PolicyName=name)
                policy = ObservedPolicy(role=role, name=name, document=answer.get("PolicyDocument"))
                self._records["policies"].append(policy)

    @cached_method
    def _managed_document(self, arn: str) -> Any:
        if not (version := self._call("iam:GetPolicy", arn, PolicyArn=arn).get("Policy", {}).get("DefaultVersionId")):
            return None
        answer = self._call("iam:GetPolicyVersion", arn, PolicyArn=arn, VersionId=version)
        return answer.get("PolicyVersion", {}).get("Document")

    def _service_uses(self) -> None:
        # Start every report first, so that IAM prepares them in parallel.
        start = "iam:GenerateServiceLastAccessedDetails"
        jobs = {name_in(role): self._call(start, name_in(role), Arn=role).get("JobId") for role in self._roles()}
        for role, job in jobs.items():
            if job:
                self._report(role, job)

    def _report(self, role: str, job: str) -> None:
        call = "iam:GetServiceLastAccessedDetails"
        page = self._call(call, role, JobId=job)
        for _ in range(_REPORT_POLLS):
            if page.get("JobStatus") != "IN_PROGRESS":
                break
            time.sleep(_POLL_SECONDS)
            page = self._call(call, role, JobId=job)
        while page:  # boto3 has no paginator for this call
            self._add(self._convert(call, role, page))
            page = self._call(call, role, JobId=job, Marker=page["Marker"]) if page.get("IsTruncated") else {}

    def _tokenless_calls(self) -> None:
        """Instances that require tokens are skipped: each metric is billed, and theirs is always zero."""
        call, period = "cloudwatch:GetMetricData", timedelta(days=METRIC_DAYS)
        ids = [each.id for each in self._records["instances"] if each.options.tokens != "required"]
        for batch in _batches(ids, _METRICS_PER_CALL):
            queries = [_metric_query(number, instance, period) for number, instance in enumerate(batch)]
            answer = self._call(call, MetricDataQueries=queries, StartTime=self._now - period, EndTime=self._now)
            self._add(self._convert(call, "", answer))
            codes = {each.get("StatusCode") for each in answer.get("MetricDataResults", ())}
            for code in sorted(codes & {"Forbidden", "InternalError"}):
                self._record_gap(call, "", code)

    def _call(self, call: str, about: str = "", /, **arguments: Any) -> dict[str, Any]:
        """Every page of an answer. It is empty if the call failed, or if its subject has just been deleted."""
        service, _, operation = call.partition(":")
        client, method = self._client(service), xform_name(operation)
        try:
            if client.can_paginate(method):
                return dict(client.get_paginator(method).paginate(**arguments).build_full_result())
            return dict(getattr(client, method)(**arguments))
        except _FAILURES as error:
            if _reason(error) not in _DELETED:
                self._record_gap(call, about, _reason(error))
            return {}

    def _record(self, call: str, about: str = "", /, **arguments: Any) -> bool:
        answer = self._call(call, about, **arguments)
        self._add(self._convert(call, about, answer))
        return bool(answer)

    def _convert(self, call: str, about: str, answer: dict[str, Any]) -> Snapshot:
        try:
            return msgspec.convert(answer, AwsAnswer).snapshot()
        except (msgspec.ValidationError, ValueError) as error:
            self._record_gap(call, about, str(error))
            return AwsAnswer().snapshot()

    def _add(self, found: Snapshot) -> None:
        for section, records in asdict(found).items():
            if isinstance(records, tuple):
                self._records[section] += records

    def _record_gap(self, call: str, about: str, reason: str) -> None:
        if (gap := MissedCall(call=call, about=about, reason=reason)) not in self._records["gaps"]:
            self._records["gaps"].append(gap)


def _reason(error: Exception) -> str:
    """Keep only the error code: the message of a denial names the caller, and a snapshot may be shared."""
    return str(error.response.get("Error", {}).get("Code")) if isinstance(error, ClientError) else type(error).__name__


def _metric_query(number: int, instance: str, period: timedelta) -> dict[str, Any]:
    dimensions = [{"Name": "InstanceId", "Value": instance}]
    metric = {"Namespace": "AWS/EC2", "MetricName": "MetadataNoToken", "Dimensions": dimensions}
    statistic = {"Metric": metric, "Period": int(period.total_seconds()), "Stat": "Sum"}
    return {"Id": f"m{number}", "Label": instance, "MetricStat": statistic}


def _distinct(names: Iterable[str | None]) -> list[str]:
    return sorted(set(filter(None, names)))


def _batches(items: list[str], size: int) -> Iterator[list[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))
