"""The body of docs/troubleshooting.md, from the symptoms and the catalogue."""

import re

from checker.config import Config
from checker.eks.symptoms import KnownProblem, known_problems
from checker.engine.commands.troubleshooting import KnownSymptom, known_symptoms


def troubleshooting_sections() -> str:
    symptoms = list(known_symptoms(Config()))
    return "\n".join(
        _section(each, [symptom for symptom in symptoms if symptom.problem is each]) for each in known_problems()
    )


def _section(problem: KnownProblem, symptoms: list[KnownSymptom]) -> str:
    texts = [symptom.text for symptom in symptoms if not symptom.workloads]
    # A search for an error also finds it inside a longer symptom, so it needs no line of its own.
    texts = [text for text in texts if not any(text != other and text.strip('"') in other for other in texts)]
    seen = "\n".join(f"- {_marked(text)}" for text in sorted(texts, key=lambda text: '"' not in text))
    rows = "".join(
        f"\n| {_marked(symptom.text)} | {', '.join(symptom.workloads)} |" for symptom in symptoms if symptom.workloads
    )
    commands = "\n".join(problem.confirm)
    rules = ", ".join(f"[{rule}](rules/{rule}.md)" for rule in problem.rules)
    parts = (
        f"## {problem.title}",
        f"You see:\n\n{seen}",
        rows and f"| You see | From |\n|---|---|{rows}",
        f"**Likely cause.** {problem.cause}",
        f"```sh\n{commands}\n```",
        problem.remedy and f"**Remedy.** {problem.remedy}",
        f"Rules: {rules}.",
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def _marked(text: str) -> str:
    """Sets quoted errors as code."""
    return re.sub('"([^`"]+)"', r"`\1`", text)
