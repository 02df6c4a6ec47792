"""The test cases of a folder of policies: inputs, and the findings that they must give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from checker.common.caching import grouped
from checker.config.finder import read_source
from checker.config.settings import EXPECT_FILE, FIXTURES
from checker.config.validation import Text, convert, require_version, unknown_name
from checker.graph import InputError, Value
from checker.graph.span import display_path
from checker.inputs.files import absolute
from checker.inputs.yaml_text import documents, file_text
from checker.policy.judgements import Judgement
from checker.policy.repeated_keys import refuse_repeated_keys
from checker.policy.rule import Rule
from checker.policy.schema import PolicyTable
from checker.result import Severity


class Expected(PolicyTable, frozen=True):
    rule: Text
    address: Text
    unknown: bool = False
    severity: Severity | None = None
    line: int | None = None
    message: Text | None = None

    def differences(self, found: Judgement) -> Iterator[str]:
        line = found.explanation.span.line if found.explanation.span else None
        if self.unknown != found.undetermined:
            yield f"{'no' if self.unknown else 'an'} unknown value causes it: {found.message}"
        if self.severity not in (None, found.severity):
            yield f"its severity is {found.severity}, not {self.severity}"
        if self.line not in (None, line):
            yield f"its line is {line or 'not known'}, not {self.line}"
        if self.message and self.message not in found.message:
            yield f'its message "{found.message}" lacks "{self.message}"'


class ExpectFile(PolicyTable, frozen=True):
    version: Literal[1]
    findings: tuple[Expected, ...]
    rules: Annotated[tuple[Text, ...], Meta(min_length=1)] = ()
    check: Annotated[tuple[Text, ...], Meta(min_length=1)] = (".",)


class PolicyCase(Struct, frozen=True):
    folder: Path
    expect: ExpectFile
    document: Value

    @property
    def paths(self) -> list[Path]:
        return [absolute(self.folder / path) for path in self.expect.check]

    def rules(self, available: Sequence[Rule]) -> list[Rule]:
        """The rules to run: those listed under `rules`, or else every enabled rule. Expected rules always run."""
        by_id = {rule.id: rule for rule in available}
        expected = (finding.at("rule") for finding in self.document.at("findings").elements)
        named = [*self.document.at("rules").elements, *expected]
        for name in named:
            if name.known_text not in by_id:
                raise unknown_name(name.span, "rule", name.known_text, by_id)
        ids = {name.known_text for name in named}
        return [rule for rule in available if rule.id in ids or (rule.enabled and not self.expect.rules)]

    def faults(self, judgements: Sequence[Judgement]) -> Iterator[str]:
        """One line for each finding that is missing, extra or not as expected."""
        left = grouped(((judgement.rule.id, judgement.subject.address), judgement) for judgement in judgements)
        for expected in self.expect.findings:
            name = f"{expected.rule} on {expected.address}"
            candidates = left.get((expected.rule, expected.address))
            if not candidates:
                yield f"missing: {name}"
                continue
            found = next((found for found in candidates if not any(expected.differences(found))), candidates[0])
            candidates.remove(found)
            yield from (f"differs: {name}: {difference}" for difference in expected.differences(found))
        for (rule, address), extras in left.items():
            yield from (f"extra: {rule} on {address}: {extra.message}" for extra in extras)


def find_cases(policies: Path) -> list[PolicyCase]:
    """Each folder under `tests` is a case, or holds cases."""
    cases = list(_cases_in(policies / FIXTURES)) if (policies / FIXTURES).is_dir() else []
    if not cases:
        hint = f"a case is a folder under {display_path(policies / FIXTURES)} with inputs and an {EXPECT_FILE}"
        raise InputError(display_path(policies), "these policies have no test cases", hint=hint)
    return cases


def _cases_in(parent: Path) -> Iterator[PolicyCase]:
    for folder in sorted(path for path in parent.iterdir() if path.is_dir() and not path.name.startswith(".")):
        files = sorted(folder.rglob(EXPECT_FILE))
        if not files:
            hint = "add one; a case that expects nothing says `findings: []`"
            raise InputError(display_path(folder), f"this case has no {EXPECT_FILE}", hint=hint)
        yield from (_read(absolute(path)) for path in files)


def _read(path: Path) -> PolicyCase:
    source = read_source(path)
    match documents(file_text(source)):
        case [document]:
            refuse_repeated_keys(source)
            require_version(document, "version: 1")
            return PolicyCase(path.parent, convert(document, ExpectFile), document)
    raise InputError(source.name, "this file must hold one YAML document", hint="it needs `version` and `findings`")
