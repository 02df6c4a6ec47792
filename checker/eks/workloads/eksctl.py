"""What an eksctl ClusterConfig says of add-ons and their roles."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.eks.workloads.model import Origin
from checker.eks.workloads.objects import Objects
from checker.graph import Value

_ROLE_FIELDS = ("serviceAccountRoleARN", "attachPolicyARNs", "attachPolicy", "wellKnownPolicies")
_WITH_RECOMMENDED_POLICIES = ("aws-ebs-csi-driver", "aws-efs-csi-driver", "vpc-cni")


def configs(objects: Objects) -> Iterator[tuple[Origin, Value]]:
    for manifest in objects.everywhere("ClusterConfig"):
        if manifest.group == "eksctl.io":
            yield replace(objects.origin_of(manifest), address=f"ClusterConfig/{manifest.name}"), manifest.body


def addons(objects: Objects) -> Iterator[tuple[Origin, Value, Value]]:
    """Each add-on, with the configuration that lists it."""
    for origin, config in configs(objects):
        for addon in config.at("addons").elements:
            name = addon.at("name")
            scopes = (addon.span, *origin.scopes) if addon.span else origin.scopes
            address = f"{origin.address}/addons/{name.text}"
            yield replace(origin, address=address, span=name.span or origin.span, scopes=scopes), config, addon


def has_role(config: Value, addon: Value) -> bool:
    """Whether eksctl gives an add-on an IRSA role. With an OIDC provider, some add-ons get one by default."""
    by_default = config.at("iam", "withOIDC").boolean and addon.at("name").text in _WITH_RECOMMENDED_POLICIES
    return bool(by_default) or any(addon.at(field).is_given for field in _ROLE_FIELDS)


def has_default_association(config: Value, addon: Value) -> bool:
    for_all = config.at("addonsConfig", "autoApplyPodIdentityAssociations")
    return bool(addon.at("useDefaultPodIdentityAssociations").boolean or for_all.boolean)
