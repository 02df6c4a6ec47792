"""Loads rules, applies them to the model, and filters out suppressed findings."""

from checker.policy.judgements import Judgement, Model, judge
from checker.policy.loader import all_rules, load_rules
from checker.policy.rule import Rule
from checker.policy.suppressions import FilteredFindings, apply_suppressions

__all__ = ["FilteredFindings", "Judgement", "Model", "Rule", "all_rules", "apply_suppressions", "judge", "load_rules"]
