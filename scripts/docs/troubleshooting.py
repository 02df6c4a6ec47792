"""The body of docs/troubleshooting.md, from the symptoms and the catalogue."""

import re

from checker.config import Config
from checker.eks.symptoms import KnownProblem, troubles
from checker.engine.commands.troubleshooting import KnownSymptom, signs


def troubleshooting_sections() -> str:
    every_sign = list(signs(Config()))
    return "\n".join(_section(each, [sign for sign in every_sign if sign.trouble is each]) for each in troubles())


def _section(trouble: KnownProblem, its_signs: list[KnownSymptom]) -> str:
    texts = [sign.text for sign in its_signs if not sign.workloads]
    # A search for an error also finds it inside a longer symptom, so it needs no line of its own.
    texts = [text for text in texts if not any(text != other and text.strip('"') in other for other in texts)]
    seen = "\n".join(f"- {_marked(text)}" for text in sorted(texts, key=lambda text: '"' not in text))
    rows = "".join(f"\n| {_marked(sign.text)} | {', '.join(sign.workloads)} |" for sign in its_signs if sign.workloads)
    commands = "\n".join(trouble.confirm)
    rules = ", ".join(f"[{rule}](rules/{rule}.md)" for rule in trouble.rules)
    parts = (
        f"## {trouble.title}",
        f"You see:\n\n{seen}",
        rows and f"| You see | From |\n|---|---|{rows}",
        f"**Likely cause.** {trouble.cause}",
        f"```sh\n{commands}\n```",
        trouble.remedy and f"**Remedy.** {trouble.remedy}",
        f"Rules: {rules}.",
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def _marked(text: str) -> str:
    """Sets quoted errors as code."""
    return re.sub('"([^`"]+)"', r"`\1`", text)
