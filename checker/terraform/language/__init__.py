"""Terraform's expression language, over values that remember where they came from."""

from checker.terraform.language.conversion import convert
from checker.terraform.language.evaluator import evaluate, evaluate_declared, parse_type
from checker.terraform.language.functions import (  # noqa: F401  # importing a family declares its functions
    casts,
    dates,
    deep_merge,
    documents,
    encodings,
    filesystem,
    format_strings,
    mappings,
    network,
    numbers,
    patterns,
    sequences,
    text,
)
from checker.terraform.language.scope import Context, Scope
from checker.terraform.language.values import iterate, unknown_from

__all__ = ["Context", "Scope", "convert", "evaluate", "evaluate_declared", "iterate", "parse_type", "unknown_from"]
