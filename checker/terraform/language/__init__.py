"""Terraform's expression language, over values that remember where they came from."""

from checker.terraform.language.conversion import convert
from checker.terraform.language.evaluator import evaluate, evaluate_declared, parse_type
from checker.terraform.language.scope import Context, Scope
from checker.terraform.language.types import Type
from checker.terraform.language.values import iterate, unknown_from

__all__ = [
    "Context",
    "Scope",
    "Type",
    "convert",
    "evaluate",
    "evaluate_declared",
    "iterate",
    "parse_type",
    "unknown_from",
]
