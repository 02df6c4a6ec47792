"""Finds containers whose command calls the metadata address, whatever application they run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.symptoms import symptom_text
from checker.eks.workloads.schema import Need, WorkloadEntry
from checker.graph import Note, Value
from checker.kubernetes.pods import all_containers, environment, helm_hook, mounted_at, template_of

ENTRY_NAME = "own-application"

_HOST = r"(?:169\.254\.169\.254|\[fd00:ec2::254\]|instance-data(?:\.ec2\.internal)?)"
_MENTION = regex(r"169\.254\.169\.254|fd00:ec2::254|instance-data|ec2-?metadata", re.IGNORECASE)
_ADDRESS = regex(rf"(?P<scheme>http://|(?<![\w./-])){_HOST}(?::80)?(?P<path>/[^\s\"'`)]*)?(?![\w.:-])", re.I)
_API_PATH = regex(r"/(latest|1\.0|20\d\d-\d\d-\d\d)\b")
# Google Cloud, Azure, DigitalOcean, Oracle and OpenStack answer at the same address.
_OTHER_CLOUD = regex(r"/(computeMetadata|metadata|opc|openstack|hetzner)\b")
_CLIENT = regex(r"(?<![\w-])(curl|wget)\s")
_METADATA_TOOL = regex(r"^\s*(sudo\s+)?(\S*/)?ec2-?metadata(\s|$)")
# A statement ends at a line break or a shell operator, and a command substitution starts one of its own.
_SEPARATOR = regex(r"\n|;|&&|\|\|?|\$\(|`")
_NOT_A_REQUEST = regex(r"^\s*((sudo|then|else|do)\s+)*(\S*/)?(echo|printf|ip6?tables\S*|nft|ip|route|grep)\s")
_EXCLUSION = regex(r"(no.?proxy|block|deny|denied|exclude|except)[\w.-]*[= ]\s*(\"[^\"]*\"|'[^']*'|\S+)", re.I)
_ASSIGNMENT = regex(r"^\s*(?:export\s+|readonly\s+|local\s+)?(\w{1,64})=[\"']?([^\s\"']*)[\"']?\s*$")
_VARIABLE = regex(r"\$(?:\{(\w+)\}|(\w+))")
_KUBERNETES_VARIABLE = regex(r"\$\((\w+)\)")
_SHELL_OPTION = regex(r"-[a-z]*c")
_SCRIPT = regex(r"(?:^|[;&|]\s*|\b(?:(?:ba)?sh|exec|source|python3?|-[a-z]*c)\s+|\.\s+)(/[\w./-]+)", re.MULTILINE)
_TOKEN = regex(r"api/token|x-aws-ec2-metadata-token|ec2-?metadata", re.IGNORECASE)
_LONGEST = 100_000

_ANYTHING = Need("instance-metadata", "instance metadata", likely=True)
_NEEDS_BY_PATH = {
    "security-credentials": Need("credentials", sdk=False, likely=True),
    "availability-zone": Need("availability-zone", "availability zone", likely=True),
    "placement/region": Need("region", sdk=False, likely=True),
    "instance-id": Need("instance-id", likely=True),
}
"""No role meets these needs, since the command asks IMDS whatever the SDK would do."""

ConfigMaps = Callable[[Value], Iterable[Value]]
"""Gives the bodies of the ConfigMaps with a name."""


class TokenlessCall(Note, frozen=True):
    """A note about a command that uses IMDSv1."""


class Caller(Struct, frozen=True):
    """An application that calls IMDS, with an entry made from what its commands request."""

    entry: WorkloadEntry
    notes: tuple[Note, ...]


class _Call(Struct, frozen=True):
    container: Value
    command: list[Value]
    paths: list[str]


def caller_in(body: Value, find_config_maps: ConfigMaps) -> Caller | None:
    """The application of an object that runs pods, if one of its containers calls the metadata address."""
    spec = template_of(body).at("spec")
    calls = [
        _Call(container, command, paths)
        for container in all_containers(spec)
        for command in _commands(spec, container, find_config_maps)
        if (paths := _called_paths(container, command))
    ]
    if not calls or helm_hook(body).startswith("test"):
        return None
    paths = [path for call in calls for path in call.paths]
    needs = tuple(need for word, need in _NEEDS_BY_PATH.items() if any(word in path for path in paths))
    symptom = symptom_text("metadata-timeout")
    entry = WorkloadEntry(name=ENTRY_NAME, title=title_of(body), needs=needs or (_ANYTHING,), symptom=symptom)
    return Caller(entry, tuple(_notes(calls)))


def title_of(body: Value) -> str:
    """The same for an object and for each of its pods."""
    labels, metadata = template_of(body).at("metadata", "labels"), body.at("metadata")
    names = (labels.at("app.kubernetes.io/name"), labels.at("app"), metadata.at("generateName"), metadata.at("name"))
    return next((name.text.rstrip("-") for name in names if name.text), "an application")


def _notes(calls: list[_Call]) -> Iterator[Note]:
    """The command itself is not quoted, since it may hold a secret."""
    for call in calls:
        place = next((word for word in call.command if _MENTION.search(word.known_text)), call.command[0])
        text = f"the command of its container {call.container.at('name').display_text} calls the metadata address"
        written = " ".join(word.known_text for word in call.command)
        span = place.own_span or call.container.own_span
        if _CLIENT.search(written) and not _TOKEN.search(written):
            yield TokenlessCall(f"{text} without a token, so it fails at any hop limit while tokens are required", span)
        else:
            yield Note(text, span)


def _commands(spec: Value, container: Value, find_config_maps: ConfigMaps) -> Iterator[list[Value]]:
    """The words of each command that a container starts with, and each script in a ConfigMap that those run."""
    main = [*container.at("command").elements, *container.at("args").elements]
    for command in filter(None, (main, container.at("lifecycle", "postStart", "exec", "command").elements)):
        yield command
        if container.at("volumeMounts").is_given:
            for path in dict.fromkeys(_SCRIPT.findall(" ".join(word.known_text for word in command)[:_LONGEST])):
                if (file := mounted_at(spec, container, path)) and file.kind == "ConfigMap":
                    yield from ([body.at("data", file.key)] for body in find_config_maps(file.name))


def _called_paths(container: Value, command: list[Value]) -> list[str]:
    words = [word.known_text for word in command]
    if not any("$" in word or _MENTION.search(word) for word in words):
        return []
    variables = {name: value.known_text for name, value in environment([container.at("env")]).entries.items()}
    return [path for statement in _statements(words, variables) for path in _calls_in(statement)]


def _statements(words: list[str], variables: dict[str, str]) -> Iterator[str]:
    """The statements of a command, with the address in place of each variable that holds it."""
    addresses = {name: text[:200] for name, text in variables.items() if _MENTION.search(text)}

    def filled(found: re.Match[str]) -> str:
        return addresses.get(found[found.lastindex or 0], found[0])

    # What follows `sh -c` is a script of its own.
    text = " ".join(f"{word}\n" if _SHELL_OPTION.fullmatch(word) else word for word in words)
    text = _KUBERNETES_VARIABLE.sub(filled, text[:_LONGEST]).replace("\\\n", " ")
    for statement in _SEPARATOR.split(re.sub(r"(?m)(^|\s)#.*", "", text)):
        statement = _VARIABLE.sub(filled, statement)
        if not _MENTION.search(statement):
            continue
        if assignment := _ASSIGNMENT.match(statement):
            addresses[assignment[1]] = assignment[2][:200]
        else:
            yield statement


def _calls_in(statement: str) -> Iterator[str]:
    """The path of each call. A proxy exception, a firewall rule or a message only names the address."""
    if _METADATA_TOOL.match(statement):
        yield statement
    if _NOT_A_REQUEST.match(statement):
        return
    statement = " ".join(word for word in statement.split() if len(word) < 500)
    for found in _ADDRESS.finditer(_EXCLUSION.sub("", statement)):
        path = found["path"] or ""
        is_request = found["scheme"] or _API_PATH.match(path) or (_CLIENT.search(statement) and "254" in found[0])
        if is_request and not _OTHER_CLOUD.match(path):
            yield path
