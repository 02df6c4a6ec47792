"""What EKS refuses in a managed group that has a launch template."""

from __future__ import annotations

from collections.abc import Iterator

from checker.eks.model import Boot, Conflict
from checker.eks.nodes.templates import TemplateInUse
from checker.graph import Resource, Unknown, Value

MOST_INSTANCE_TYPES = 20
_FORBIDDEN_IN_TEMPLATE = {
    "iam_instance_profile": "EKS makes the profile from node_role_arn",
    "instance_requirements": "list instance_types on the group instead",
    "instance_initiated_shutdown_behavior": "EKS needs instances to terminate",
}
# For each family, the user data format that EKS can merge, and the formats that it surely cannot.
_USER_DATA_FORMS = {
    "AL2": ("MIME multipart", ("script", "cloud-config", "node-config", "toml", "powershell", "other")),
    "": ("MIME multipart", ("node-config",)),
    "AL2023": ("MIME multipart", ("script", "cloud-config", "node-config", "toml", "powershell", "other")),
    "Bottlerocket": ("TOML", ("mime", "script", "cloud-config", "node-config")),
    "Windows": ("PowerShell", ("script", "cloud-config", "node-config", "toml")),
}


def conflicts(group: Resource, in_use: TemplateInUse, boot: Boot) -> list[Conflict]:
    found = [
        Conflict(group, (name,), f"{name} beside a launch template", f"it belongs in the template, as {equivalent}")
        for name, equivalent in (("disk_size", "block_device_mappings"), ("remote_access", "key_name"))
        if name in group.configured
    ]
    if len(group.values.at("instance_types").elements) > MOST_INSTANCE_TYPES:
        summary = f"more than {MOST_INSTANCE_TYPES} instance_types"
        found.append(Conflict(group, ("instance_types",), summary, "list fewer, or split the group"))
    if in_use.template and in_use.values:
        found += _with_template(group, in_use.template, in_use.values, boot)
    return found


def _is_set(value: Value) -> bool:
    """An unknown may yet turn out null, and an error needs evidence."""
    if isinstance(value.data, Unknown):
        return value.data.present or bool(value.refs and not value.data.variables)
    if value.entries or value.elements:
        return any(map(_is_set, value.elements or value.entries.values()))
    return value.is_given


def _with_template(group: Resource, template: Resource, values: Value, boot: Boot) -> Iterator[Conflict]:
    if _is_set(values.at("instance_type")) and "instance_types" in group.configured:
        summary = "instance_type in the launch template beside instance_types on the group"
        yield Conflict(template, ("instance_type",), summary, "set the type in one place")
    for name, advice in _FORBIDDEN_IN_TEMPLATE.items():
        if _is_set(values.at(name)):
            yield Conflict(template, (name,), f"{name} in the launch template", advice)
    yield from _market(group, template, values.block("instance_market_options"))
    if values.block("hibernation_options").at("configured").boolean:
        yield Conflict(
            template, ("hibernation_options",), "hibernation_options in the launch template", "nodes cannot hibernate"
        )
    interfaces = values.at("network_interfaces").elements
    if any(_is_set(interface.at("subnet_id")) for interface in interfaces):
        path = ("network_interfaces", "subnet_id")
        yield Conflict(
            template, path, "a subnet_id in the launch template", "the group's subnet_ids choose the subnets"
        )
    if _is_set(values.at("vpc_security_group_ids")) and any(_is_set(i.at("security_groups")) for i in interfaces):
        summary = "vpc_security_group_ids beside security_groups on a network interface"
        yield Conflict(template, ("vpc_security_group_ids",), summary, "list them all in one of the two")
    if _is_set(values.at("image_id")):
        for name in ("ami_type", "version", "release_version"):
            value = group.values.at(name)
            # A plan alone shows a module's conditional null as unknown, with the references of its other branch.
            may_be_null = value.is_unknown and group.span is None and bool(group.module)
            if name in group.configured and value.text != "CUSTOM" and not may_be_null:
                yield Conflict(group, (name,), f"{name} beside the launch template's image_id", "the image decides it")
    elif not values.at("image_id").is_given:
        yield from _user_data(template, boot)


def _market(group: Resource, template: Resource, options: Value) -> Iterator[Conflict]:
    """The group asks for Spot by itself. A Capacity Block must be named by both the group and the template."""
    market, capacity = options.at("market_type"), group.values.at("capacity_type")
    if market.text == "spot" or (not market.is_given and _is_set(options.at("spot_options"))):
        advice = 'set capacity_type = "SPOT" on the group instead'
        summary = "instance_market_options for Spot in the launch template"
        yield Conflict(template, ("instance_market_options",), summary, advice)
    elif capacity.text == "CAPACITY_BLOCK" and not market.is_given:
        advice = 'add instance_market_options with market_type = "capacity-block", and the reservation'
        yield Conflict(group, ("capacity_type",), "a Capacity Block that the launch template does not ask for", advice)


def _user_data(template: Resource, boot: Boot) -> Iterator[Conflict]:
    """User data that surely lacks the form that EKS can merge. Sensitive user data is not read."""
    if not boot.has_user_data or boot.user_data.sensitive:
        return
    user_data = boot.content
    form, refused = _USER_DATA_FORMS.get(boot.family or "", ("", ()))
    is_sure = user_data.format != "other" or not user_data.text.whole.is_unknown
    if user_data.format in refused and is_sure:
        # AWS documents the rule for all user data, but no report shows it for a NodeConfig on AL2023.
        likely = user_data.format == "node-config" and boot.family in ("AL2023", None)
        summary, advice = f"user_data that is not {form}", f"EKS merges its own into it, and needs {form}"
        yield Conflict(template, ("user_data",), summary, advice, likely)
