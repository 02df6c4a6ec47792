"""Short models in HCL of well-known modules, evaluated when the real module is not downloaded."""

from checker.terraform.standins.index import StandIn, find_stand_in
from checker.terraform.standins.suspects import may_hold_nodes

__all__ = ["StandIn", "find_stand_in", "may_hold_nodes"]
