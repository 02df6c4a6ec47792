"""Short models in HCL of well-known modules, evaluated when the real module is not downloaded."""

from checker.terraform.standins.index import StandIn, find_stand_in
from checker.terraform.standins.suspects import likely_contents, mentions_kubernetes

__all__ = ["StandIn", "find_stand_in", "likely_contents", "mentions_kubernetes"]
