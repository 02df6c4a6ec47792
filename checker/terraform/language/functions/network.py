"""Functions of IP networks."""

from __future__ import annotations

import ipaddress
import re

from checker.terraform.language.functions.signature import on_data
from checker.terraform.language.scalars import Number, whole
from checker.terraform.language.types import NUMBER, STRING
from checker.terraform.language.values import Invalid

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def _network(prefix: str) -> Network:
    address, _, length = prefix.partition("/")
    if ":" not in address:
        address = re.sub(r"\b0+(?=[0-9])", "", address)  # Terraform allows leading zeros
    try:
        return ipaddress.ip_network(f"{address}/{int(length)}", strict=False)
    except ValueError:
        raise Invalid("the prefix is not in CIDR notation") from None


def _subnet_size(network: Network, bits: Number) -> int:
    if not 0 <= (length := network.prefixlen + whole(bits)) <= network.max_prefixlen or bits < 0:
        raise Invalid("the prefix cannot be extended by that many bits")
    return 1 << (network.max_prefixlen - length)


def _subnet(network: Network, offset: int, size: int) -> str:
    if not 0 <= offset <= network.num_addresses - size:
        raise Invalid("the network has no room for the subnet")
    return f"{network[offset]}/{network.max_prefixlen - size.bit_length() + 1}"


@on_data("cidrhost", STRING, NUMBER, keeps_present=True)
def _cidrhost(prefix: str, host: Number) -> str:
    try:
        return str(_network(prefix)[whole(host)])
    except IndexError:
        raise Invalid("the network has no such host") from None


@on_data("cidrnetmask", STRING, keeps_present=True)
def _cidrnetmask(prefix: str) -> str:
    if (network := _network(prefix)).version != 4:
        raise Invalid("only an IPv4 network has a netmask")
    return str(network.netmask)


@on_data("cidrsubnet", STRING, NUMBER, NUMBER, keeps_present=True)
def _cidrsubnet(prefix: str, bits: Number, position: Number) -> str:
    network = _network(prefix)
    size = _subnet_size(network, bits)
    return _subnet(network, whole(position) * size, size)


@on_data("cidrsubnets", STRING, rest=NUMBER)
def _cidrsubnets(prefix: str, *extensions: Number) -> list[str]:
    network, subnets, offset = _network(prefix), [], 0
    for bits in extensions:
        if not 1 <= bits <= 32:
            raise Invalid("the prefix must be extended by 1 to 32 bits")
        size = _subnet_size(network, bits)
        offset += -offset % size
        subnets.append(_subnet(network, offset, size))
        offset += size
    return subnets
