"""Decides which text from the user's files may be printed.

No list of secret names can be complete, so text counts as secret unless it is known to be harmless: a common word or
pattern of infrastructure code, or the value of a setting such as `name`. A name that suggests a secret overrides that.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

from checker.common.patterns import regex

_SECRET_NAME = regex(
    r"passw|passphrase|(?:^|_)(?:pw|pwd|pass|pin|auth|salt)(?:_|$)|secret|sensitive|credential|(?<!http_)token"
    r"|(?:private|access|api|client|license|auth|app)_?key|_pem$|_wo$|connection_string|^(?:string_|binary_)?data$"
)
_HARMLESS_SETTINGS = tuple(
    f"_{ending}"
    for ending in """
    name names name_prefix namespace type types version size arn arns region zone zones role profile account kind alias
    family source chart repository discovery cluster environment stage workspace ssh_key path file templatefile
    filebase64 label labels taints effect operator action actions service identifiers policy sid resource resources
    iops throughput reserved eviction_hard eviction_soft cidr max_pods cpu memory runtime boundary charset encoding
    """.split()  # noqa: SIM905
)
"""The last words in the names of settings that hold no secret."""
_SELECTOR_PART = regex(r"_(?:tolerations?|taints?|requirements|match_expressions)_(?:key|values?)$")
_CONSTANTS = frozenset({"true", "false", "null", "required", "optional", "enabled", "disabled"})
_HARMLESS_WORDS = frozenset(
    """
    CUSTOM ON_DEMAND SPOT on-demand spot amd64 arm64 nano micro RAID0 RAID10 Mount
    dev development test qa stage staging prod production default
    $Latest $Default Exists Equal NoSchedule NoExecute
    bash export set xtrace errexit nounset pipefail
    """.split()  # noqa: SIM905
)
_SMALL_NUMBER = regex(r"[~><=!^ ]*v?\d{1,4}(?:\.\d{1,4}){0,3}(?:/\d\d?|[KMGT]i|[hms%])?")
"""Also a version, a duration, or a range of addresses."""
_HARMLESS_FORM = regex(
    r"""
    (?:AL2|AL2023|BOTTLEROCKET|WINDOWS)(?:_\w+)?
    | [a-z]{1,3}\d[a-z-]{0,6}\.(?:nano|micro|small|medium|\d*x?large|metal)   # instance types
    | [a-z]{2}(?:-gov)?-[a-z]+-\d[a-z]?                                       # regions and zones
    | (?:ami|lt|sg|subnet|vpc)-[0-9a-f]{1,17} | arn:aws[\w-]*:iam::(?:aws|\d{12}):[\w/+=,.@-]+
    | (?:[a-z0-9-]+\.)*(?:kubernetes\.io|k8s\.io|(?:k8s|eks)\.aws|karpenter\.sh|amazonaws\.com)(?:/[a-z0-9.-]+)?
    | /aws/service/[a-z0-9./_-]+                                              # AWS's public parameters
    | \#!/[a-z/]+ | -[euxo]+ | --\W*[A-Z]*BOUNDARY\W*
    """,
    re.VERBOSE,
)
_REFERENCE = regex(r"\$\{[\w.\[\]*-]+\}|^\$[A-Z][A-Z_]*$")
_PARAMETER = regex(r"[?&](?!ref=|depth=)\w+=")
_LABEL_MAPS = ("_labels", "_node_selector", "_taints")
"""Maps whose keys are the user's own, and whose values anybody in the cluster can read."""
_URL = regex(r"://(?:(?P<login>[^/\s]{1,500})@)?[^/?\s]*+(?P<path>[^?\s]*+)(?P<query>\S*)")
_BARE_LOGIN = regex(r"(?<![\w./:+-])[\w.+-]++:(?P<password>[^\s/@:]++)@[\w-]++\.")
_QUERY_VALUE = regex(r"[?&](?!(?:ref|depth|version|archive)=)(?:[\w.-]+=)?(?P<value>[^&]*[^&.,;:)`'\"])")
_DOWNLOAD = regex(r"/(?P<folders>.+?)/[^/]+\.(?:zip|tgz|txz|tbz2|tar)\b")
_PATH_STEP = regex(r"(?<=/)[^/]*[^/.,;:)`'\"]")
_UUID = regex(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LONG_PIECE = regex(r"[A-Za-z0-9]{16,}")
_SYLLABLE = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ACCESS_KEY = regex(r"A[KS]IA[A-Z0-9]{16}")
_FORGE_TOKEN = regex(r"\b(?:gl(?:pat|dt|ptt|cbt)-|gh[pousr]_|github_pat_)[\w-]{20,}")
_SUPPRESSION = regex(r"^[a-z]+:(?:ignore|skip)[ =:][\w,-]+(?: expires=[\d-]+)?")
_INNER_KEY = regex(r"(?<![\w-])([\w-]+)=")
_PIECE = regex(r"[^\W_]+")
_WORD_WITH_A_NUMBER = regex(r"\D{0,40}\d{0,14}\D{0,40}|.{,8}")
_PROSE_WORD = regex(r"[A-Z]?[^\W\dA-Z]{,20}|[A-Z]{2,8}s?|\d{1,4}|(?i:al2|al2023|ec2|s3|k8s|gp\d|imdsv\d|v\d+|ipv\d)")


@cache
def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W+", "_", name).strip("_").lower()


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(_snake_case(name)) is not None


def reads_as_a_name(text: str) -> bool:
    """Whether the text is only words and numbers, unlike a generated password, a token or a URL with a login."""
    if _PARAMETER.search(text) or any(credentials_in(text)):
        return False
    return all(map(_WORD_WITH_A_NUMBER.fullmatch, _PIECE.findall(text))) or _is_common(text)


def _is_common(text: str) -> bool:
    """Whether the text is a word or a form that all infrastructure code has."""
    return text in _HARMLESS_WORDS or bool(_SMALL_NUMBER.fullmatch(text) or _HARMLESS_FORM.fullmatch(text))


def credentials_in(text: str) -> Iterator[tuple[int, int]]:
    """The ranges of text that look like a credential, or are in a part of a URL that may hold one."""
    for url in _URL.finditer(text):
        if url["login"] not in (None, "git"):
            yield url.span("login")
        # Package hosts put a token among the folders of a download, and it can look like any word.
        if download := _DOWNLOAD.match(text, *url.span("path")):
            yield download.span("folders")
        for step in _PATH_STEP.finditer(text, *url.span("path")):
            if _UUID.search(step[0]) or not all(map(_WORD_WITH_A_NUMBER.fullmatch, _PIECE.findall(step[0]))):
                yield step.span()
        yield from (each.span("value") for each in _QUERY_VALUE.finditer(text, *url.span("query")))
    if "@" in text:
        yield from (login.span("password") for login in _BARE_LOGIN.finditer(text))
    yield from (token.span() for token in _FORGE_TOKEN.finditer(text))
    yield from (piece.span() for piece in _LONG_PIECE.finditer(text) if _looks_generated(piece[0]))


def _looks_generated(piece: str) -> bool:
    """Random letters change case far more often than words in camel case do. AWS's ids have only one case."""
    has_both_cases = piece not in (piece.lower(), piece.upper())
    return bool(_ACCESS_KEY.fullmatch(piece)) or (has_both_cases and 3 * len(_SYLLABLE.findall(piece)) > len(piece))


def reads_as_prose(text: str) -> bool:
    """Whether the text is only ordinary words and small numbers."""
    return all(map(_PROSE_WORD.fullmatch, _PIECE.findall(text)))


def is_harmless(text: str, keys: Sequence[str]) -> bool:
    """Whether a literal from a file may be printed. `keys` lead to it, the outermost first."""
    literal = _REFERENCE.sub("", text)
    if literal.lower() in _CONSTANTS or (len(literal.strip("-/=. ")) <= 2 and not _PIECE.search(literal)):
        return True
    if any(map(is_secret_name, (*keys, *_INNER_KEY.findall(literal)))):
        return False
    return (_names_things(keys) and reads_as_a_name(literal)) or _is_common(text)


def _names_things(keys: Sequence[str]) -> bool:
    setting = f"_{_snake_case('_'.join(keys[-2:]))}".removesuffix("_default")
    if setting.endswith(_HARMLESS_SETTINGS) or _SELECTOR_PART.search(setting):
        return True
    return any(f"_{_snake_case(key)}".endswith(_LABEL_MAPS) for key in keys[-3:])


def is_harmless_comment(text: str) -> bool:
    """A sentence may be printed, unless it mentions a secret. Commented-out code may not."""
    text = _SUPPRESSION.sub("", text)
    return reads_as_prose(text) and not re.search(r"""[="`]|:\s*\S+\s*$""", text) and not is_secret_name(text)
