"""Every fix strategy, declared once.

The policy format and the command line need the names, and must not pay for importing the code. So each strategy names
its two functions, as `module:name` within `checker.fixes`, and each is imported when a finding first asks for it.
"""

from msgspec import Struct


class Strategy(Struct, frozen=True):
    name: str
    advice: str
    """Takes an Assessment and a FixCase, and gives a Proposal or None. It reads no source."""
    patches: str
    """Takes a FixContext and that FixCase, and yields Candidates, the best first. It may raise NoPatchError."""
    only_by_name: str = ""
    """Why it is never a default, as a sentence. Empty when it may be one."""
    rolls_nodes: bool = False
    """It rolls or replaces running nodes, so it is a default only for an error."""
    leaves_nodes_closed: bool = False
    """It cures the workloads, and the other pods on their nodes still cannot reach IMDS."""
    brings_no_finding: bool = False
    """It is refused if it would bring even a warning. Other strategies are refused only for an error."""
    needs_family: bool = False
    """It applies to a whole AMI family, so node sources of an uncertain family are reported as skipped."""
    skips_notes: bool = False
    """`check` does not offer it for a note, which may stand for months, since each run would work out a migration."""
    is_for_resources: bool = False
    """A rule gets it by listing arguments under `fix.set`, and cannot name it."""
    closes_nodes: bool = False
    """It closes open nodes that nothing depends on. It answers no finding, so a rule cannot name it."""


STRATEGIES = {
    strategy.name: strategy
    for strategy in (
        Strategy("nodeadm", "bootstrap.advice:nodeadm", "bootstrap.translation:nodeadm", rolls_nodes=True),
        Strategy("launch-template", "nodes.advice:launch_template", "nodes.patches:launch_template", rolls_nodes=True),
        Strategy("identity", "workloads.advice:identity", "workloads.patches:identity", leaves_nodes_closed=True),
        Strategy("pin", "nodes.advice:pin", "nodes.patches:pin"),
        Strategy("create-first", "nodes.advice:create_first", "nodes.patches:create_first"),
        Strategy(
            "max-pods",
            "nodes.max_pods:max_pods",
            "nodes.patches:max_pods",
            only_by_name="This is only a warning, and its fix replaces the nodes.",
        ),
        Strategy(
            "al2023",
            "al2023.advice:al2023",
            "al2023.migration:al2023",
            only_by_name="A move to AL2023 replaces the nodes, so it is written only when you ask for it.",
            brings_no_finding=True,
            needs_family=True,
            skips_notes=True,
        ),
        Strategy(
            "close",
            "nodes.advice:close",
            "nodes.patches:close",
            only_by_name="Closing IMDS renews the nodes, so it is written only when you ask for it.",
            brings_no_finding=True,
            closes_nodes=True,
        ),
        Strategy("toleration", "workloads.advice:toleration", "workloads.patches:toleration"),
        Strategy("edit", "generic.advice:edit", "generic.patches:edit"),
        Strategy("set", "generic.advice:assign", "generic.patches:assign", rolls_nodes=True, is_for_resources=True),
    )
}
"""In the order in which `hopcheck fix` applies them."""

MODULE_UPGRADE = "eks-module-21"
"""It moves whole roots and answers no finding, so `engine/patching/upgrade.py` runs it, and only by name."""
