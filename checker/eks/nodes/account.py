"""The IMDS defaults of the account, which hold where a launch template leaves an option out."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from checker.account.observations import ClusterEvidence
from checker.common.words import listed
from checker.eks.clusters import Clusters, Neighbour
from checker.eks.model import Infrastructure, Setting
from checker.eks.nodes import options
from checker.eks.nodes.options import TERRAFORM_NAMES, Layer, Option
from checker.graph import UNSET, Graph, Resource, Value, wrap

ACCOUNT_TYPE = "aws_ec2_instance_metadata_defaults"


def account_layer(
    infrastructure: Infrastructure,
    clusters: Clusters,
    graph: Graph | None,
    group: Resource | None = None,
    *,
    evidence: ClusterEvidence,
    before: bool = False,
) -> Layer:
    """The account's defaults in the group's Region: from this root, else another, else observed or stated."""
    account = infrastructure.assumptions.account
    settings = account.hop_limit, account.http_tokens, account.http_endpoint
    stated = _layer(wrap(dict(zip(TERRAFORM_NAMES.values(), settings, strict=True))), "hopcheck.toml")
    if seen := evidence.defaults():
        place = group.blame if group else None
        stated = options.observed(seen, by="account", reason=f"the account's default, {evidence.label}", place=place)
    if graph is None:
        return stated
    for resource in reversed(graph.of_type(ACCOUNT_TYPE)):
        if (before or resource.remains) and _share_region(graph, resource, group):
            return _layer(resource.before if before else resource.values, resource.address)
    neighbours = clusters.accounts.neighbours(graph, group, ACCOUNT_TYPE)
    return lambda option: _from_neighbours(neighbours, option, stated(option), before=before)


def _from_neighbours(
    neighbours: Sequence[Neighbour], option: Option, stated: Setting | None, *, before: bool
) -> Setting | None:
    found = [_from_neighbour(neighbour, option, before=before) for neighbour in neighbours]
    if len({setting and setting.value for setting in found}) > 1:
        roots = listed((neighbour.graph.root for neighbour in neighbours), most=3)
        reason = f"{roots} set different account defaults; list the right one in the cluster's [[clusters]] paths"
        return stated or Setting(value=None, set_by="account", reason=reason)
    setting = found[0] if found else None
    return stated if setting is None or (stated and stated.value == setting.value) else setting


def _from_neighbour(neighbour: Neighbour, option: Option, *, before: bool) -> Setting | None:
    resource = neighbour.resource
    values = resource.before if before and resource.action else resource.values
    setting = _layer(values, f"{resource.address} in {neighbour.graph.root}")(option)
    return setting and replace(setting, likely=neighbour.is_guess, neighbour=neighbour.graph.directory)


def _layer(values: Value, subject: str) -> Layer:
    written = options.written(values, TERRAFORM_NAMES, by="account", subject=subject)

    def layer(option: Option) -> Setting | None:
        if (setting := written(option)) is None or setting.value is None:
            return setting
        reason = f"the account's default, from {subject}"
        return Setting(value=setting.value, set_by="account", reason=reason, span=setting.span)

    return layer


def _share_region(graph: Graph, defaults: Resource, group: Resource | None) -> bool:
    provider = (group and group.provider) or "aws"
    if (defaults.provider or "aws") != provider:
        return False
    own = [defaults.values.at("region").text, group and group.values.at("region").text]
    if own[0] == own[1]:
        return True
    regions = {region or graph.providers().get(provider, UNSET).at("region").text for region in own}
    return None in regions or len(regions) == 1
