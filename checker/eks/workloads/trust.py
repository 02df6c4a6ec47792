"""Whether a role's trust policy admits a pod. A fault is reported only if every statement surely refuses."""

from __future__ import annotations

import re
from collections.abc import Sequence

from checker.common.words import listed
from checker.eks.workloads.iam_policies import PolicyCondition, Statement, bare_reference, covers
from checker.graph import HOLE, Value
from checker.kubernetes.values import texts_may_match

POD_SERVICE = "pods.eks.amazonaws.com"

_WEB_IDENTITY = "sts:AssumeRoleWithWebIdentity"
_SUBJECT = "system:serviceaccount:"
_TESTS = ("StringEquals", "StringLike")


def admits_pod_identity(statements: Sequence[Statement], action: str) -> bool:
    """True also if unknown values make it possible."""
    principals = (principal for statement in _allowing(statements, action) for principal in statement.principals)
    return any(principal.text == "*" or texts_may_match(principal.known_text, POD_SERVICE) for principal in principals)


def irsa_refusal(statements: Sequence[Statement], namespace: Value, account: Value) -> str:
    """What completes "the role ...", if it refuses the service account's token. Empty if it may admit it."""
    if not (allowing := _allowing(statements, _WEB_IDENTITY)):
        if admits_pod_identity(statements, "sts:AssumeRole"):
            return "trusts only Pod Identity, and is passed with IRSA"
        return f"does not allow {_WEB_IDENTITY}, which IRSA needs"
    subject = f"{_SUBJECT}{namespace.known_text or HOLE}:{account.known_text or HOLE}"
    refusals = [next(filter(None, (_refusal(c, subject) for c in each.conditions)), "") for each in allowing]
    return refusals[0] if all(refusals) else ""


def _allowing(statements: Sequence[Statement], action: str) -> list[Statement]:
    return [
        statement
        for statement in statements
        if not statement.denies and any(each.text is None or covers([each.text], action) for each in statement.actions)
    ]


def _refusal(condition: PolicyCondition, subject: str) -> str:
    test, key = condition.test.known_text.removeprefix("ForAnyValue:"), condition.key.known_text
    texts = [value.known_text for value in condition.values]
    if test not in _TESTS or not texts or not key.endswith((":sub", ":aud")):
        return ""
    if _starts_with_arn(condition.key):
        return "has the OIDC provider's ARN in the key of its condition, where the issuer's host and path belong"
    if key.endswith(":aud"):
        is_misplaced = all(text.startswith(_SUBJECT) for text in texts)
        return "names the service account under `aud`, where it belongs under `sub`" if is_misplaced else ""
    if any(
        _pattern_may_match(text, subject) if test == "StringLike" else texts_may_match(text, subject) for text in texts
    ):
        return ""
    if any("*" in text and _pattern_may_match(text, subject) for text in texts):
        return "has a pattern under StringEquals, which takes `*` literally; write StringLike"
    if any(value.sensitive for value in condition.values):
        return "trusts another service account"
    trusted = listed((value.display_text for value in condition.values), most=3)
    return f"trusts {trusted}, but the pod is {subject.replace(HOLE, '?')}"


def _starts_with_arn(key: Value) -> bool:
    first = next((piece for piece in key.pieces() if piece.text != ""), key)
    if ref := bare_reference(first):
        return ref.attribute in ("arn", "oidc_provider_arn")
    return first.known_text.startswith("arn:")


def _pattern_may_match(pattern: str, text: str) -> bool:
    """IAM's wildcards and policy variables are treated as unknown pieces, which can only match more."""
    return texts_may_match(re.sub(r"[*?]|\$\{[^}]*\}", HOLE, pattern), text)
