"""Keeps the way in which Karpenter's controller gets its credentials."""

from __future__ import annotations

from checker.edits.values import Code, hcl_key, inline
from checker.fixes.module_21.calls import NEW, WrittenCall
from checker.fixes.module_21.text import keeping, object_text, operand, text_of
from checker.terraform.syntax import nodes

_ASSOCIATION = "create_pod_identity_association"


def karpenter_arguments(call: WrittenCall) -> dict[str, Code]:
    """The arguments to set, with their whole new text."""
    call.draft.costs.append(
        "Karpenter's controller gets the policy of the newest Karpenter 1, and its node role gets "
        "AmazonEC2ContainerRegistryPullOnly in place of AmazonEC2ContainerRegistryReadOnly."
    )
    switches = [[value.boolean for value in call.values(name)] for name in ("create", "create_iam_role")]
    with_role = [use for use, *states in zip(call.uses, *switches, strict=True) if False not in states and use.exists]
    for use in with_role:
        if not use.arguments.at("enable_v1_permissions").boolean:
            call.draft.refuse(
                call.place(use.arguments.at("enable_v1_permissions")),
                f"{use.address or 'the unit'} may have the policy from before Karpenter 1, which has no equivalent in "
                f"version {NEW}. Move to Karpenter 1, and apply enable_v1_permissions = true first",
            )
    return _association(call) | _irsa(call)


def _switch(call: WrittenCall, name: str, *, default: bool) -> bool | str:
    """A switch's literal value, or else its code."""
    entry = call.entry(name)
    if entry is None:
        return next((value.boolean for value in call.values(name) if value.boolean is not None), default)
    return entry.value.value in (True, "true") if isinstance(entry.value, nodes.Literal) else operand(entry.value)


def _association(call: WrittenCall) -> dict[str, Code]:
    asked, trusted = _switch(call, _ASSOCIATION, default=False), _switch(call, "enable_pod_identity", default=True)
    if call.entry(_ASSOCIATION) and (trusted is True or asked is False):
        return {}
    text = (
        "false"
        if False in (asked, trusted)
        else " && ".join(each for each in (asked, trusted) if isinstance(each, str))
    )
    return {_ASSOCIATION: keeping(text or "true", call.position.changes.defaults[_ASSOCIATION].consequence)}


def _irsa(call: WrittenCall) -> dict[str, Code]:
    is_on, trusts_pods = _switch(call, "enable_irsa", default=False), _switch(call, "enable_pod_identity", default=True)
    provider = call.entry("irsa_oidc_provider_arn")
    replaces = is_on is True and trusts_pods is False
    if trusts_pods is not True and not replaces:
        call.draft.costs.append(f"In version {NEW}, the role of Karpenter's controller always trusts Pod Identity.")
    if is_on is False:
        return {}
    if provider is None:
        if any(value.is_given for value in call.values("enable_irsa")):
            call.draft.refuse(call.span, "enable_irsa is set, and irsa_oidc_provider_arn is not written beside it")
        return {}
    statement = {
        # A statement that has the id of the module's own takes its place.
        **({"Sid": Code('"PodIdentity"', beside="# takes the place of the module's statement")} if replaces else {}),
        "Effect": Code('"Allow"'),
        "Action": Code('"sts:AssumeRoleWithWebIdentity"'),
        "Principal": Code(f"{{ Federated = {text_of(provider.value)} }}"),
        "Condition": Code(_condition(call, text_of(provider.value))),
    }
    document = object_text({"Version": Code('"2012-10-17"'), "Statement": Code(f"[{object_text(statement)}]")})
    text = f"[jsonencode({document})]" if is_on is True else f"{is_on} ? [jsonencode({document})] : []"
    name = f"iam_role_{'override' if replaces else 'source'}_assume_policy_documents"
    return {name: keeping(text, "leaves a controller that uses IRSA without credentials")}


def _condition(call: WrittenCall, provider: str) -> str:
    issuer = f'${{replace({provider}, "/^.*provider//", "")}}'
    accounts, test = call.entry("irsa_namespace_service_accounts"), call.entry("irsa_assume_role_condition_test")
    subjects = inline(["system:serviceaccount:karpenter:karpenter"])
    if accounts:
        subjects = f'[for account in {operand(accounts.value)} : "system:serviceaccount:${{account}}"]'
    operator = "StringEquals"
    if test:
        operator = (
            hcl_key(str(test.value.value)) if isinstance(test.value, nodes.Literal) else f"({text_of(test.value)})"
        )
    claims = f'    "{issuer}:sub" = {subjects}\n    "{issuer}:aud" = "sts.amazonaws.com"\n'
    return f"{{\n  {operator} = {{\n{claims}  }}\n}}"
