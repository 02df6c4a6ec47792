"""The facts of a call of a community module."""

from __future__ import annotations

from checker.community.calls import PublishedCall
from checker.eks.facts.declarations import ADDRESS, ENVIRONMENT, ROOT, Fact, Facts, FactSheet, OfFaults, flags_of
from checker.eks.verdicts import Assessment
from checker.graph import Subject, Value, unknown


def _version(call: PublishedCall) -> Value:
    return Value(str(call.release)) if call.release else unknown("a plan shows only the range of versions")


MODULE_FACTS: Facts[PublishedCall] = {
    "root": Fact(ROOT, lambda it: it.graph.root),
    "environment": Fact(ENVIRONMENT, lambda it: it.graph.environment),
    "address": Fact(f"{ADDRESS} That of a Terragrunt unit is `inputs`.", lambda it: it.address),
    "module": Fact(
        "`terraform-aws-modules/eks`, `cloudposse/eks-node-group` or `cloudposse/eks-cluster`; no other is listed.",
        lambda it: it.source.name,
    ),
    "submodule": Fact(
        "Such as `modules/karpenter`; unset for the module itself.", lambda it: it.source.subfolder or None
    ),
    "version": Fact("The release that is downloaded, or else the newest known one that the call allows.", _version),
    "arguments": Fact("Its evaluated arguments, or a Terragrunt unit's inputs.", lambda it: it.call.arguments),
    **flags_of("modules"),
    "dropped_settings": OfFaults(
        "The keys that it ignores.", "setting_dropped", lambda faults: [word for it in faults for word in it.words]
    ),
}


def module_subject(call: PublishedCall, assessment: Assessment) -> Subject:
    span = call.call.span if call.call.span in call.scopes else next(iter(call.scopes), None)
    return FactSheet(MODULE_FACTS, call, assessment).subject(span, call.scopes)
