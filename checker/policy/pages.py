"""A rule's page in Markdown, for `hopcheck explain` and for docs/rules."""

from checker.policy.rule import Rule


def rule_page(rule: Rule) -> str:
    facts = [f"Severity: {severity_phrase(rule)}."]
    if not rule.enabled:
        facts.append("It is turned off.")
    if fixes := ("set",) if rule.assignments else rule.strategies:
        facts.append(f"Fixes: {', '.join(f'`{name}`' for name in fixes)}.")
    requirements = "\n".join(f"- `{requirement.path}` must {requirement.wanted}" for requirement in rule.requirements)
    sections = (f"# {rule.id}", f"{rule.title.removesuffix('.')}.", " ".join(facts), requirements, rule.description)
    return "\n\n".join(filter(None, sections)) + "\n"


def severity_phrase(rule: Rule) -> str:
    return f"{rule.severity} or {rule.escalation[1]}" if rule.escalation else rule.severity
