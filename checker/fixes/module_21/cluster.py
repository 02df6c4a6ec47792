"""What the root module of version 20 made by itself, and version 21 makes only when it is asked to."""

from __future__ import annotations

from checker.common.patterns import regex
from checker.edits.alignment import aligned
from checker.edits.changes import Edit
from checker.edits.values import Code, NewValue, hcl
from checker.fixes.module_21.calls import NEW, CallUse, WrittenCall
from checker.fixes.module_21.shapes import members_of
from checker.fixes.module_21.text import extended, keeping, merge_text, object_text, operand, text_of
from checker.fixes.workloads.policy_references import partition_of
from checker.graph import Span
from checker.graph.resource import instance_address
from checker.terraform.syntax.nodes import uses_name

_POLICY = "AmazonEKSVPCResourceController"
_POLICIES, _RULES = "iam_role_additional_policies", "node_security_group_additional_rules"
_REGION = regex(r"\b(?:us-gov|cn)-[a-z]+-\d\b")


def cluster_arguments(call: WrittenCall) -> dict[str, Code]:
    """The arguments to set, with their whole new text."""
    _check_auto_mode(call)
    _note_costs(call)
    return _controller_policy(call) | _efa_rules(call)


def _with_entries(call: WrittenCall, name: str, entries: dict[str, Code], conditions: list[str]) -> dict[str, Code]:
    present = call.entry(name)
    if present is None and any(value.is_given for value in call.values(name)):
        call.draft.refuse(call.span, f"{name} needs another entry, and is not written among the inputs")
    if not conditions:
        return {name: Code(extended(present.value, entries) if present else object_text(entries))}
    # A loop, since the two results of a conditional must have one type.
    added = f"{{ for key, value in {object_text(entries)} : key => value if {' && '.join(conditions)} }}"
    return {name: Code(merge_text(text_of(present.value), added) if present else added)}


def _conditions(call: WrittenCall, switches: dict[str, tuple[str, list[bool | None]]]) -> list[str] | None:
    """The code of the switches that may be on or off, given each one's state in each use. None if one is off."""
    found = []
    for name, (code, states) in switches.items():
        entry = call.entry(name)
        is_fixed = entry is None or not uses_name(entry.value, "var", "each", "count")
        if is_fixed and set(states) == {False}:
            return None
        if entry and not (is_fixed and set(states) == {True}):
            found.append(code.format(operand(entry.value)))
    return found


def _controller_policy(call: WrittenCall) -> dict[str, Code]:
    def states(name: str, *path: str, default: bool) -> list[bool | None]:
        return [default if (each := value.at(*path)).is_unset else each.boolean for value in call.values(name)]

    is_auto = states("cluster_compute_config", "enabled", default=False)
    conditions = _conditions(
        call,
        {
            "enable_security_groups_for_pods": ("{}", states("enable_security_groups_for_pods", default=True)),
            "cluster_compute_config": ("!try({}.enabled, false)", [None if on is None else not on for on in is_auto]),
            "outpost_config": ("length({}) == 0", [not value.is_given for value in call.values("outpost_config")]),
        },
    )
    role = {name: ("", states(name, default=True)) for name in ("create", "create_iam_role")}
    if conditions is None or _conditions(call, role) is None:
        return {}
    # Where the user attaches it too, both attachments must stay: destroying either detaches the policy.
    is_taken = any(name == _POLICY for value in call.values(_POLICIES) for name, _ in members_of(value))
    key = f"{_POLICY}Default" if is_taken else _POLICY
    partition, lookup = _partition(call)
    _declare(call, [*_moves(call, key), *lookup])
    arn = keeping(
        f'"arn:{partition}:iam::aws:policy/{_POLICY}"', "takes away the rights that security groups for pods need"
    )
    return _with_entries(call, _POLICIES, {key: arn}, conditions)


def _moves(call: WrittenCall, key: str) -> list[str]:
    prefixes = [""]
    if call.block:
        repeats = call.block.body.attributes
        keys = [0] if "count" in repeats else []
        instances = [use.key for use in call.uses if use.key is not None] or keys or [None]
        prefixes = [f"{instance_address(f'module.{call.block.labels[0]}', each)}." for each in dict.fromkeys(instances)]
        for use in call.uses:
            if use.caller and "for_each" in repeats:
                expansion = use.caller.expansion(f"module.{call.block.labels[0]}", call.block)
                if expansion.gap:
                    call.draft.refuse(call.span, f"each instance needs a moved block, and {expansion.doubt}")
    attachment = "aws_iam_role_policy_attachment"
    old, new = f'{attachment}.this["{_POLICY}"]', f'{attachment}.additional["{key}"]'
    blocks = [f"moved {{\n  from = {prefix}{old}\n  to   = {prefix}{new}\n}}\n" for prefix in prefixes]
    comment = "# Without this, the plan attaches and detaches the same policy, in no set order.\n"
    if call.block:
        return [comment + blocks[0], *blocks[1:]]
    contents = "".join(f"    {line}" for line in blocks[0].splitlines(keepends=True))
    settings = f'  path      = "moved_to_{NEW}.tf"\n  if_exists = "overwrite"\n  contents  = <<-EOT\n{contents}  EOT\n'
    return [f'{comment}generate "moved_to_{NEW}" {{\n{settings}}}\n']


def _partition(call: WrittenCall) -> tuple[str, list[str]]:
    """The AWS partition as it is written in an ARN, and any data source that this needs."""
    caller = call.uses[0].caller
    if caller is None or call.block is None:
        unit = call.uses[0].graph.unit
        assert unit is not None
        texts = [each.known_text for value in (unit.inputs, unit.generate) for each in value.walk()]
        named = _REGION.search(" ".join(texts))
        return partition_of(named[0] if named else ""), []
    regions = [_region(use) for use in call.uses]
    is_root = all(use.caller and use.caller.caller is None for use in call.uses)
    if is_root and all(regions) and len(partitions := set(map(partition_of, regions))) == 1:
        return partitions.pop(), []
    declared = caller.module.resources.get("data.aws_partition", {})
    plain = next((name for name, block in declared.items() if not block.body.attributes.keys() - {"provider"}), None)
    if plain:
        return f"${{data.aws_partition.{plain}.partition}}", []
    name, passed = call.block.labels[0], call.block.body.attributes.get("providers")
    aliases = [
        outer.span.text
        for inner, outer in getattr(passed and passed.expression, "items", ())
        if inner.span.text == "aws"
    ]
    name += "_module" * (name in declared)
    body = f"\n  provider = {aliases[0]}\n" if aliases else ""
    return f"${{data.aws_partition.{name}.partition}}", [f'data "aws_partition" "{name}" {{{body}}}\n']


def _region(use: CallUse) -> str:
    """Empty unless all the root's AWS providers are in regions of one partition."""
    regions = [
        each.at("region").text or "" for key, each in use.graph.providers().items() if key.split(".")[0] == "aws"
    ]
    return regions[0] if regions and all(regions) and len(set(map(partition_of, regions))) == 1 else ""


def _declare(call: WrittenCall, blocks: list[str]) -> None:
    source = call.span.file
    end = source.line_end(call.span.end) if call.block else len(source.text)
    text = "".join(f"\n{block}" for block in blocks)
    call.draft.edits.append(
        Edit(Span(source, end, end), text if source.text[end - 1] == "\n" else f"\n{text}", is_hcl=True)
    )


def _efa_rules(call: WrittenCall) -> dict[str, Code]:
    """Under their old keys, the rules keep their addresses."""
    states = [False if value.is_unset else value.boolean for value in call.values("enable_efa_support")]
    conditions = _conditions(call, {"enable_efa_support": ("{}", states)})
    if conditions is None:
        return {}
    rules = {}
    for direction in ("ingress", "egress"):
        rule: dict[str, NewValue] = {"description": "Node to node EFA", "protocol": "-1", "from_port": 0, "to_port": 0}
        text = aligned(hcl(rule | {"type": direction, "self": True}, ""))
        if not any(f"{direction}_all_self_efa" in value.entries for value in call.values(_RULES)):
            rules[f"{direction}_all_self_efa"] = keeping(text, "blocks EFA between nodes of different groups")
    return _with_entries(call, _RULES, rules, conditions) if rules else {}


def _check_auto_mode(call: WrittenCall) -> None:
    for use in call.uses:
        compute = use.arguments.at("cluster_compute_config")
        makes_role = use.arguments.at("create_node_iam_role").boolean is not False
        pools = compute.at("node_pools")
        if compute.is_unknown or pools.is_unset:
            continue
        if compute.at("enabled").boolean is False or compute.at("enabled").is_unset:
            if pools.is_given:
                reason = "version 21 sends node_pools even while Auto Mode is off. Make it null for that case first"
                call.draft.refuse(call.place(pools), reason)
        elif pools.data == []:
            reason = "with node_pools = [], version 21 gives the cluster a node role. Delete node_pools first"
            call.draft.refuse(call.place(pools), reason)
        elif makes_role and compute.at("node_role_arn").is_given:
            reason = "version 21 prefers its own node role to node_role_arn, which replaces the cluster"
            call.draft.refuse(call.place(compute), f"{reason}. Set create_node_iam_role = false first")


def _note_costs(call: WrittenCall) -> None:
    costs = call.draft.costs
    costs.append(
        "The plan also drops the tag terraform-aws-modules from the cluster and its key, replaces the module's "
        "time_sleep, opens port 10251 from the cluster to the nodes, and destroys a policy that only Auto Mode uses."
    )
    for use in call.uses:
        rules = (rule for _, rule in members_of(use.arguments.at(_RULES)))
        for rule in rules:
            ports = {rule.at("from_port").integer, rule.at("to_port").integer}
            if ports == {10251} and rule.at("source_cluster_security_group").boolean:
                costs.append(
                    f"Your rule at {call.place(rule)} opens that port too. AWS refuses a duplicate, so delete it."
                )
        addons = dict(members_of(use.arguments.at("cluster_addons")))
        needs_none = any(
            use.arguments.at(name).boolean is False for name in ("create", "bootstrap_self_managed_addons")
        )
        is_auto = use.arguments.at("cluster_compute_config", "enabled").boolean
        if not (is_auto or needs_none or addons.keys() >= {"vpc-cni", "kube-proxy", "coredns"}):
            costs.append(
                f"Version {NEW} installs no CNI, kube-proxy or CoreDNS by itself. A running cluster keeps them. "
                "For a new one, list them in addons, and vpc-cni with before_compute = true."
            )
