"""Matches the buckets, queues, tables, topics and secrets that a policy grants with those that a pod names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.workloads.iam_policies import Statement, covers
from checker.graph import UNSET, Graph, Ref, Span, Unknown, Value


class ResourceKind(Struct, frozen=True):
    noun: str
    service: str
    terraform_type: str
    arn: str
    """Its ARN in any account and Region, up to its name."""
    calls: str
    """What an application does with one."""


KINDS = {
    kind.service: kind
    for kind in (
        ResourceKind("bucket", "s3", "aws_s3_bucket", "arn:aws:s3:::", "GetObject PutObject"),
        ResourceKind("queue", "sqs", "aws_sqs_queue", "arn:aws:sqs:::", "SendMessage ReceiveMessage"),
        ResourceKind("table", "dynamodb", "aws_dynamodb_table", "arn:aws:dynamodb:::table/", "GetItem PutItem Query"),
        ResourceKind("topic", "sns", "aws_sns_topic", "arn:aws:sns:::", "Publish"),
        ResourceKind(
            "secret",
            "secretsmanager",
            "aws_secretsmanager_secret",
            "arn:aws:secretsmanager:::secret:",
            "GetSecretValue",
        ),
    )
}

_FIRST_SYMBOL = 0xF0000
_SYMBOL = "\U000f0000-\U000ffffd"
"""Private-use characters. Each replaces one unknown piece, so that equal pieces compare equal."""
_PART = rf"[\w*?{_SYMBOL}-]*"
_NAME = rf"[\w.*?{_SYMBOL}-]+"
_SECRET_NAME = rf"[\w./+=@*?{_SYMBOL}-]+"
_PLACE = rf"(?P<region>{_PART}):(?P<account>{_PART})"
_SPELLINGS = [
    (service, regex(pattern))
    for service, pattern in (
        ("s3", rf"arn:{_PART}:s3:::(?P<name>{_NAME})"),
        ("s3", rf"\bs3[an]?://(?P<name>{_NAME})"),
        ("s3", rf"//(?P<name>{_NAME})\.s3[\w.{_SYMBOL}-]{{0,40}}\.amazonaws\.com"),
        ("s3", rf"//s3[\w.{_SYMBOL}-]{{0,40}}\.amazonaws\.com(?:\.cn)?/(?P<name>{_NAME})"),
        ("sqs", rf"arn:{_PART}:sqs:{_PLACE}:(?P<name>{_NAME})"),
        ("sqs", rf"//sqs\.(?P<region>{_PART})\.[\w.{_SYMBOL}]+/(?P<account>{_PART})/(?P<name>{_NAME})"),
        ("sqs", rf"[/.]queue\.amazonaws\.com/(?P<account>{_PART})/(?P<name>{_NAME})"),
        ("sns", rf"arn:{_PART}:sns:{_PLACE}:(?P<name>{_NAME})"),
        ("dynamodb", rf"arn:{_PART}:dynamodb:{_PLACE}:table/(?P<name>{_NAME})"),
        ("secretsmanager", rf"arn:{_PART}:secretsmanager:{_PLACE}:secret:(?P<name>{_SECRET_NAME})"),
    )
]
_ASSIGNMENT = regex(
    r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"']+)|(?<!\S)--([\w.-]+) +["']?([^\s"'-][^\s"']*)"""
)
_BARE_NAME = regex(_SECRET_NAME)
_WORD = regex(r"[A-Z]?[a-z0-9]+|[A-Z][A-Z0-9]*(?![a-z])")
_COMPOUND = regex(rf"[._/{_SYMBOL}-]")
_SECRET_SUFFIX = regex(r"-[\w?]{6}$|-\*$")
"""Secrets Manager adds six characters to the name in an ARN."""
_SERVICE_WORDS = {word: kind.service for kind in KINDS.values() for word in (kind.noun, f"{kind.noun}s", kind.service)}
_SERVICE_WORDS |= {"dynamo": "dynamodb", "ddb": "dynamodb", "dlq": "sqs"}
_OTHER_SYSTEMS = regex(
    r"kafka|rabbit(mq)?|amqp|redis|nats|mqtt|pubsub|minio|gcs|gcp|azure|influx(db)?|postgres(ql)?|mysql|mongo(db)?"
    r"|tls|existing|pull|k8s|kubernetes|vault"
)
_OTHER_THINGS = regex(
    r"app|application|service|component|namespace|cluster|env|environment|stage|project|team|tenant|release|instance"
    r"|host|hostname|domain|user|username|db|database|schema|group|role|profile|image|tag|tags|label|labels|job|log"
    r"|client|prefix|index|fullname|override|election|origin|origins"
)
"""A setting with one of these words is named after something else, which often shares its name with a resource."""
_ANY_ACCOUNT = "?" * 12
_FEWEST_LETTERS = 3
_LONGEST_TEXT = 100_000


class NamedResource(Struct, frozen=True, kw_only=True):
    service: str
    """Empty for a bare name under a key that does not say what it is."""
    name: str
    """In a policy, a pattern."""
    region: str = ""
    account: str = ""
    is_doubtful: bool = False
    """It may need no AWS credentials: a download from a bucket, or a bare name under a key such as `QUEUE`."""


class Mention(Struct, frozen=True):
    """A resource in a pod's settings."""

    resource: NamedResource
    setting: str
    """Such as "the variable QUEUE_URL"."""
    span: Span | None


class GrantedResource(Struct, frozen=True):
    resource: NamedResource
    title: str
    """Such as "the queue parcels"."""
    span: Span | None
    is_wide: bool = False
    """It covers every resource of its kind."""

    def covers(self, named: NamedResource) -> bool:
        own = self.resource
        if named.service not in ("", own.service):
            return False
        if not (_may_match(own.region, named.region) and _may_match(own.account, named.account)):
            return False
        if self.is_wide:
            return bool(named.service) and not named.is_doubtful
        name, patterns = named.name, [own.name]
        if own.service == "secretsmanager":
            patterns.append(_SECRET_SUFFIX.sub("", own.name))
            patterns.append(f"{own.name}-??????")
        else:
            name = name.partition("/")[0] if named.service else name
        if any(name == pattern.rstrip("*") for pattern in patterns):
            return True
        # Many names share a team's prefix, so a wildcard matches only if the setting says which service it is for.
        return bool(named.service) and any(fnmatchcase(name, pattern) for pattern in patterns)


def _may_match(pattern: str, text: str) -> bool:
    is_known = pattern and text and f"{pattern}{text}".isascii() and text != _ANY_ACCOUNT
    return not is_known or fnmatchcase(text, pattern)


class ResourceNames:
    """Reads policies and pod settings the same way, so that the same reference or variable matches in both."""

    def __init__(self) -> None:
        self._symbols: dict[object, str] = {}
        self._labels: dict[int, str] = {}
        self._unread_calls = cache(lambda graph: graph.unread_call_arguments())

    def granted_by(self, graph: Graph | None, statements: Sequence[Statement]) -> Iterator[GrantedResource]:
        for statement in (each for each in statements if not each.denies):
            for value in statement.resources:
                every = (NamedResource(service=service, name="*") for service in KINDS)
                for resource in every if value.text == "*" else _spelled_in(self._text(graph, value)):
                    actions = _actions_on(resource.service, statement)
                    if self._are_denied(graph, statements, actions, value):
                        continue
                    if not _is_specific(resource.name):
                        yield from granted_widely(resource, actions, value.own_span)
                    else:
                        title = f"{KINDS[resource.service].noun} {resource.name.translate(self._labels)}"
                        title = f"the {title}" if not value.sensitive else f"that {KINDS[resource.service].noun}"
                        yield GrantedResource(resource, title, value.own_span)

    def named_by(self, graph: Graph | None, key: str, value: Value) -> Iterator[NamedResource]:
        """What one setting names. Its value may be a command line or a whole file."""
        text = self._text(graph, value)[:_LONGEST_TEXT]
        text = re.sub(r"(?m)^[ \t]*#.*", "", text)
        yield from _spelled_in(text)
        for kind in filter(None, (_kind_of(graph, ref) for piece in value.pieces() for ref in piece.refs[:1])):
            if _BARE_NAME.fullmatch(text):
                yield NamedResource(service=kind.service, name=text)
        yield from _bare_names(key, text)
        for found in _ASSIGNMENT.finditer(text):
            yield from _bare_names(found[1] or found[3], found[2] or found[4])

    def _are_denied(self, graph: Graph | None, statements: Sequence[Statement], actions: list[str], on: Value) -> bool:
        """Also true if there are no actions."""
        arn = self._text(graph, on)
        denied = [
            action.known_text
            for statement in statements
            if statement.denies and not statement.conditions
            if any(self._text(graph, each) == arn for each in statement.resources)
            for action in statement.actions
        ]
        return all(covers(denied, action) for action in actions)

    def _text(self, graph: Graph | None, value: Value) -> str:
        if value.text is not None:
            return value.text
        return "".join(self._piece(graph, piece) for piece in value.pieces())

    def _piece(self, graph: Graph | None, piece: Value) -> str:
        if not isinstance(piece.data, Unknown):
            return piece.known_text
        ref = piece.refs[0] if piece.refs else None
        if ref and "aws_caller_identity." in ref.address and ref.attribute in ("account_id", "id"):
            return _ANY_ACCOUNT
        if not (graph and ref and (kind := _kind_of(graph, ref))):
            is_traceable = bool(ref or piece.data.variables)
            return self._symbol((graph, piece.data.reason, piece.refs, is_traceable or object()), "?")
        resource = graph.get(ref.address)
        # The usual modules for these resources take the name as the resource does.
        arguments = resource.values if resource else self._unread_calls(graph).get(ref.address, UNSET)
        written = arguments.at("bucket" if kind.service == "s3" else "name")
        name = self._text(graph, written) if written.text or written.parts else ""
        name = name or self._symbol((graph, ref.address, kind), ref.address)
        is_located = ref.attribute.endswith(("arn", "url"))
        is_located = is_located or (ref.attribute.endswith("id") and kind.service not in ("s3", "dynamodb"))
        return kind.arn + name if is_located else name

    def _symbol(self, meaning: object, label: str) -> str:
        symbol = self._symbols.setdefault(meaning, chr(_FIRST_SYMBOL + len(self._symbols) % 0xFFFD))
        self._labels[ord(symbol)] = label
        return symbol


def _kind_of(graph: Graph | None, ref: Ref) -> ResourceKind | None:
    """By the resource's type, or by the name of an output of a module that was not read."""
    if graph and (resource := graph.get(ref.address)):
        type_name = resource.type.removeprefix("data.")
        return next((kind for kind in KINDS.values() if kind.terraform_type == type_name), None)
    stem, _, last = ref.attribute.rpartition("_")
    # A module may also make a dead-letter queue, which is another resource.
    nouns = (kind for kind in KINDS.values() if stem in (kind.noun, f"{kind.service}_{kind.noun}"))
    return next(nouns, None) if last in ("arn", "url", "id", "name") else None


def granted_widely(resource: NamedResource, actions: Sequence[str], span: Span | None) -> Iterator[GrantedResource]:
    """Only data calls count, since many policies allow listing every bucket."""
    kind = KINDS[resource.service]
    if any(covers(actions, f"{kind.service}:{call}") for call in kind.calls.split()):
        yield GrantedResource(resource, f"every {kind.noun}", span, is_wide=True)


def _spelled_in(text: str) -> Iterator[NamedResource]:
    if "arn:" in text or "//" in text:
        for service, pattern in _SPELLINGS:
            for found in pattern.finditer(text):
                is_download = service == "s3" and found[0].startswith("//")
                yield NamedResource(service=service, is_doubtful=is_download, **found.groupdict())


def _bare_names(key: str, text: str) -> Iterator[NamedResource]:
    names = [name.strip() for name in text.split(",")]
    if not all(map(_BARE_NAME.fullmatch, names)):
        return
    words = [word.lower() for word in _WORD.findall(key)]
    if any(map(_OTHER_SYSTEMS.fullmatch, words)):
        return
    services = [_SERVICE_WORDS[word] for word in words if word in _SERVICE_WORDS]
    last_words = words[-2:] if words[-1:] in (["name"], ["id"]) else words[-1:]
    if not services and any(map(_OTHER_THINGS.fullmatch, last_words)):
        return
    service = services[-1] if services else ""
    is_of_aws = service and {service, "bucket"} & {*words} and words[-1] in (KINDS[service].noun, "name")
    for name in names:
        # A plain word such as `orders` could be anything.
        if services or _COMPOUND.search(name):
            yield NamedResource(service=service, name=name, is_doubtful=not is_of_aws)


def _actions_on(service: str, statement: Statement) -> list[str]:
    actions = (action.text or "*" for action in statement.actions)
    return [action for action in actions if covers([action.partition(":")[0]], service)]


def _is_specific(pattern: str) -> bool:
    return not pattern.isascii() or sum(map(str.isalnum, pattern)) >= _FEWEST_LETTERS
