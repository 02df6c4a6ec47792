"""Finds the pull or merge request from flags, or from the environment of Actions, GitLab CI or Atlantis."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from checker.inputs.files import absolute, repository_of
from checker.publish.request import PublishError
from checker.reports.paths import repository_path

_TOKEN_VARIABLES = {
    "github": ("GITHUB_TOKEN", "GH_TOKEN", "ATLANTIS_GH_TOKEN"),
    "gitlab": ("GITLAB_TOKEN", "ATLANTIS_GITLAB_TOKEN"),
}
_PUBLIC_APIS = {"github": "https://api.github.com", "gitlab": "https://gitlab.com/api/v4"}


class Destination(Struct, frozen=True, kw_only=True):
    api_url: str = ""
    repository: str = ""
    """`OWNER/NAME`, or a GitLab project's path or id."""
    number: int = 0
    commit: str = ""
    """The head of the request when this run began, if the environment says."""


def find_target(host: str, environment: Mapping[str, str], *, given: Destination) -> Destination:
    """What `given` leaves out comes from the environment. `host` is `github` or `gitlab`."""
    if _is_atlantis(environment):
        found = _from_atlantis(host, environment)
    else:
        found = _from_actions(environment) if host == "github" else _from_gitlab_ci(environment)
    repository, number = given.repository or found.repository, given.number or found.number
    if not number or not repository:
        request, flag = ("pull", "--pr") if host == "github" else ("merge", "--mr")
        raise PublishError(f"the environment names no {request} request; pass --repo and {flag}")
    if host == "github" and not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repository, re.ASCII):
        raise PublishError("the repository must be written as OWNER/NAME")
    api_url = given.api_url or found.api_url or _PUBLIC_APIS[host]
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", api_url, re.ASCII):
        raise PublishError("the API URL must be an http or https URL without a user name or a query")
    same = (repository, number) == (found.repository, found.number)
    return Destination(api_url=api_url, repository=repository, number=number, commit=found.commit if same else "")


def find_token(host: str, environment: Mapping[str, str]) -> str:
    names = _TOKEN_VARIABLES[host]
    if token := next(filter(None, (environment.get(name, "").strip() for name in names)), None):
        return token
    advice = " to an access token with the api scope, since CI_JOB_TOKEN cannot post" if host == "gitlab" else ""
    raise PublishError(f"there is no token; set {names[0]}{advice}")


def default_key(paths: Iterable[str | None], environment: Mapping[str, str]) -> str:
    """The name of a project's comment. It comes from the arguments, because a failed check reports no roots."""
    if _is_atlantis(environment):
        project = environment.get("PROJECT_NAME") or environment.get("REPO_REL_DIR", ".")
        workspace = environment.get("WORKSPACE", "default")
        return project if workspace == "default" else f"{project}@{workspace}"
    tree = repository_of(Path.cwd()) or Path.cwd()
    # A plan outside the repository is likely to have a new name on each run.
    kept = {repository_path(path) for path in paths if path and path != "-" and absolute(path).is_relative_to(tree)}
    return ",".join(sorted(kept)) or repository_path(".")


def _is_atlantis(environment: Mapping[str, str]) -> bool:
    return bool(environment.get("PULL_NUM") and environment.get("BASE_REPO_NAME"))


def _from_actions(environment: Mapping[str, str]) -> Destination:
    event = _event(environment.get("GITHUB_EVENT_PATH", ""))
    number = _at(event, "pull_request", "number")
    if not number and _at(event, "issue", "pull_request"):  # a comment on a pull request began the run
        number = _at(event, "issue", "number")
    return Destination(
        api_url=environment.get("GITHUB_API_URL", ""),
        repository=environment.get("GITHUB_REPOSITORY", ""),
        number=_number(number),
        commit=str(_at(event, "pull_request", "head", "sha") or ""),  # GITHUB_SHA is the merge commit
    )


def _from_gitlab_ci(environment: Mapping[str, str]) -> Destination:
    return Destination(
        api_url=environment.get("CI_API_V4_URL", ""),
        # The pipeline of a fork runs in the fork, and the merge request belongs to the parent.
        repository=environment.get("CI_MERGE_REQUEST_PROJECT_ID") or environment.get("CI_PROJECT_ID", ""),
        number=_number(environment.get("CI_MERGE_REQUEST_IID")),
        commit=environment.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or environment.get("CI_COMMIT_SHA", ""),
    )


def _from_atlantis(host: str, environment: Mapping[str, str]) -> Destination:
    repository = f"{environment.get('BASE_REPO_OWNER', '')}/{environment['BASE_REPO_NAME']}"
    # The site may itself lie under a path, as GitLab allows.
    page = rf"(?i)(https?://.+?)/{re.escape(repository)}/(?:pull|(?:-/)?merge_requests)/\d+/?"
    if not (match := re.fullmatch(page, environment.get("PULL_URL", ""))):
        # A private site's token must not go to the public API, so this is refused unless --api-url replaces it.
        api_url = "unknown"
    elif host == "gitlab":
        api_url = f"{match[1]}/api/v4"
    elif (name := urlsplit(match[1]).netloc) == "github.com" or name.endswith(".ghe.com"):
        api_url = f"https://api.{name}"
    else:
        api_url = f"{match[1]}/api/v3"
    number = _number(environment["PULL_NUM"])
    return Destination(api_url=api_url, repository=repository, number=number, commit=environment.get("HEAD_COMMIT", ""))


def _event(name: str) -> Any:
    try:
        return json.loads(Path(name).read_bytes()) if name else None
    except (OSError, ValueError) as error:
        raise PublishError(f"{name}: the event in GITHUB_EVENT_PATH cannot be read: {error}") from None


def _at(data: Any, *names: str) -> Any:
    for name in names:
        data = data.get(name) if isinstance(data, dict) else None
    return data


def _number(value: object) -> int:
    return int(str(value)) if str(value).isdecimal() else 0
