"""Loads rules, applies them to the model, and sets aside what the user has accepted."""

from checker.policy.baseline import write_baseline
from checker.policy.judging import Judgement, Model, judge
from checker.policy.loading import all_rules, load_rules
from checker.policy.rule import Rule
from checker.policy.sifting import Sifted, sift

__all__ = ["Judgement", "Model", "Rule", "Sifted", "all_rules", "judge", "load_rules", "sift", "write_baseline"]
