"""Finds policy files, and applies the configuration to their rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from checker.config import Config, Ignore, RuleSetting
from checker.config.finder import read_source
from checker.config.settings import FIXTURES
from checker.config.validation import unknown_name
from checker.graph import InputError, Value, wrap
from checker.graph.span import display_path
from checker.inputs import package_data
from checker.inputs.disk import DISK, Tree, exists
from checker.inputs.files import absolute, real
from checker.inputs.yaml_text import documents, file_text
from checker.policy.compiler import compile_rule
from checker.policy.rule import Rule
from checker.policy.suppressions import UNCHECKED


def _built_in_folder() -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "policies" if (package / "policies").is_dir() else package.parent / "policies"


def load_rules(config: Config, extra_folders: Sequence[Path] = (), tree: Tree = DISK) -> list[Rule]:
    """The enabled rules."""
    rules = all_rules(config, extra_folders, tree)
    protected = {rule.id for rule in rules if "weakenings" in rule.sections}
    silencers: list[RuleSetting | Ignore] = [*config.ignores]
    silencers += (setting for setting in config.rules if not setting.enabled or setting.severity == "note")
    for each in silencers:
        if each.rule in protected:
            cause = f"{each.rule} cannot be turned off, made a note or ignored"
            raise InputError(each.span or "", cause, hint="remove this setting")
    return [rule for rule in rules if rule.enabled]


def all_rules(
    config: Config, extra_folders: Sequence[Path] = (), tree: Tree = DISK, *, shadowing: bool = False
) -> list[Rule]:
    """The built-in rules and the user's, enabled or not. With `shadowing`, the user's may reuse a built-in id."""
    rules: dict[str, Rule] = {}
    seen: set[Path] = set()
    built_in = _built_in_folder()
    for folder in (built_in, *config.policies, *extra_folders):
        for path in _policy_files(absolute(folder), DISK if folder is built_in else tree):
            if (target := path if folder is built_in else real(path)) not in seen:
                seen.add(target)
                _add(rules, path, tree, built_in=folder is built_in, shadowing=shadowing)
    mentions: list[RuleSetting | Ignore] = [*config.rules, *(each for each in config.ignores if each.rule != UNCHECKED)]
    for mention in mentions:
        if mention.rule not in rules:
            raise unknown_name(mention.span, "rule", mention.rule, rules)
    for setting in config.rules:
        rule = rules[setting.rule]
        rule.enabled = setting.enabled
        if setting.severity:
            rule.severity, rule.escalation = setting.severity, None
    return list(rules.values())


def _policy_files(folder: Path, tree: Tree = DISK) -> list[Path]:
    if not tree.is_folder(folder):
        if exists(folder, tree):
            return [folder]
        raise InputError(display_path(folder), "no such folder of policies", hint="check the path")
    if files := list(_yaml_files(folder, tree)):
        return files
    raise InputError(display_path(folder), "this folder holds no policies", hint="a policy is a .yaml or .yml file")


def _yaml_files(folder: Path, tree: Tree) -> Iterator[Path]:
    listing = tree.listing(folder)
    yield from (folder / name for name in listing.files if name.endswith((".yaml", ".yml")) and name[0] != ".")
    for name in listing.folders:
        if name != FIXTURES and not name.startswith("."):
            yield from _yaml_files(folder / name, tree)


def _documents(path: Path, tree: Tree) -> list[Value]:
    source = read_source(path, tree)
    found = documents(file_text(source))
    if not found:
        raise InputError(source.name, "this policy file is empty", hint="write a rule in it, or remove it")
    from checker.policy.repeated_keys import refuse_repeated_keys  # it imports PyYAML

    refuse_repeated_keys(source)
    return found


def _add(rules: dict[str, Rule], path: Path, tree: Tree, *, built_in: bool, shadowing: bool) -> None:
    for document in [wrap(package_data.load(path))] if built_in else _documents(path, tree):
        rule = compile_rule(document, path, built_in=built_in)
        if (first := rules.get(rule.id)) and not (shadowing and first.built_in):
            owner = "a built-in rule" if first.built_in else f"the rule at {first.span}"
            raise InputError(rule.span or "", f"the id `{rule.id}` is taken by {owner}", hint="choose another id")
        rules[rule.id] = rule
