"""How the code in one module can refer to a cluster."""

from __future__ import annotations

import re

from msgspec import Struct

from checker.eks.model import Cluster
from checker.fixes.hcl_editing import moved
from checker.fixes.values import Code, New
from checker.graph import Graph, Ref
from checker.graph.resource import instance_address
from checker.terraform.addresses import split_modules
from checker.terraform.source.instance import ModuleInstance


class ClusterReference(Struct, frozen=True, kw_only=True):
    name: New = None
    arn: str = ""
    vpc_id: New = None


def refer_to(cluster: Cluster | None, graph: Graph | None, host: ModuleInstance) -> ClusterReference:
    if cluster is None:
        return ClusterReference()
    # A module may be called for several clusters, so only a root may spell the name out.
    literal = ClusterReference(name=cluster.name if host.caller is None else None)
    resource = cluster.resource
    if resource is None or cluster.graph is not graph:
        return literal
    if resource.module == host.address:
        written = instance_address(f"{resource.type}.{resource.name}", resource.key)
        vpc_id = Code(f"{written}.vpc_config[0].vpc_id")
        return ClusterReference(name=Code(f"{written}.name"), arn=f"{written}.arn", vpc_id=vpc_id)
    below = split_modules(resource.module)[0][len(split_modules(host.address)[0]) :]
    if not below or not resource.module.startswith(host.address) or below[0][0] not in host.module.calls:
        return literal
    call, key = below[0]
    child = host.children(call).get(key)
    if child is None:
        return literal

    def output(attribute: str) -> str:
        named = (name for name in child.module.outputs if attribute in name or name.endswith("_id"))
        ordered = sorted(named, key=lambda name: name != f"cluster_{attribute}")
        found = next((n for n in ordered if Ref(resource.address, attribute) in child.outputs.at(n).refs[:1]), None)
        return f"{instance_address(f'module.{call}', key)}.{found}" if found else ""

    vpc, name = host.module.calls[call].body.attributes.get("vpc_id"), output("name")
    is_plain = vpc is not None and not re.search(r"\b(?:each|count)\.", vpc.expression.span.text)
    return ClusterReference(
        name=Code(name) if name else literal.name,
        arn=output("arn"),
        vpc_id=Code(moved(vpc.span, vpc.expression.span).text) if vpc and is_plain else None,
    )
