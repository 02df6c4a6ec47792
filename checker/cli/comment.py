"""`hopcheck comment github` and `hopcheck comment gitlab`."""

from __future__ import annotations

import os
from argparse import ArgumentTypeError
from collections.abc import Callable
from functools import partial
from typing import Any

from checker.cli import console
from checker.cli.options import add_failures, add_filters, add_inputs, run_check
from checker.cli.parser import Parser
from checker.common.words import count
from checker.publish.github import PullRequest
from checker.publish.gitlab import MergeRequest
from checker.publish.publisher import post_comment, post_suggestions, preview
from checker.publish.request import ChangeRequest, PublishError, RefusedError
from checker.publish.target import Destination, default_key, find_target, find_token
from checker.reports import render, summary
from checker.reports.github import append_step_summary
from checker.reports.text import one_line, printable
from checker.result import Result

_GITHUB = """\
It also suggests the fixes that lie in the diff. The token is read from
GITHUB_TOKEN. Under GitHub Actions or Atlantis, the environment names the
pull request."""
_GITLAB = """\
It also suggests the fixes that lie in the diff. The token is read from
GITLAB_TOKEN. Under GitLab CI or Atlantis, the environment names the merge
request."""


def declare(hopcheck: Parser) -> None:
    comment = hopcheck.add_command("comment", None, "Check, and post the result on a pull or merge request.")

    parser = comment.add_command("github [PATH]...", github, "Keep one comment on a pull request up to date.", _GITHUB)
    add = parser.add_argument
    add("--repo", dest="repository", default="", metavar="OWNER/NAME", help="The repository.")
    add("--pr", dest="number", type=_request_number, help="The pull request.")
    add("--author", default="", metavar="LOGIN", help="The login of the GitHub App that the token is for.")
    _add_shared_options(parser)

    parser = comment.add_command("gitlab [PATH]...", gitlab, "Keep one comment on a merge request up to date.", _GITLAB)
    add = parser.add_argument
    add("--repo", dest="repository", default="", metavar="PROJECT", help="The project's path or id.")
    add("--mr", dest="number", type=_request_number, help="The merge request.")
    _add_shared_options(parser)


def _add_shared_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--api-url", default="", metavar="URL", help="The API of a server of your own.")
    add("--key", default="", metavar="NAME", help="Names this project's comment. [default: the paths]")
    add("--notice", default="", metavar="TEXT", help="A warning of your own, for the top of the comment.")
    add("--no-suggestions", action="store_true", help="Post the comment alone.")
    add("--dry-run", action="store_true", help="Print the comment, and send nothing.")
    add("--exit-zero", action="store_true", help="Exit 0 whatever is found. A failure to post still exits 2.")
    add_inputs(parser)
    add_failures(parser)
    add_filters(parser)


def _request_number(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise ArgumentTypeError("give the request's number, such as 42")
    return int(text)


def github(author: str, **options: Any) -> int:
    return _run("github", partial(PullRequest, author=author, warn=_warn), PullRequest.most_bytes, **options)


def gitlab(**options: Any) -> int:
    return _run("gitlab", MergeRequest, MergeRequest.most_bytes, **options)


def _run(
    host: str,
    connect: Callable[[Destination, str], ChangeRequest],
    limit: int,
    *,
    repository: str,
    number: int | None,
    api_url: str,
    key: str,
    notice: str,
    no_suggestions: bool,
    dry_run: bool,
    exit_zero: bool,
    **options: Any,
) -> int:
    result = run_check(**options)
    status = 0 if exit_zero else result.exit_code
    key = key or default_key([options["source"], *options["paths"]], os.environ)
    if dry_run:
        console.emit(preview(result, key, limit=limit, notice=notice))
        return status
    try:
        target = find_target(
            host, os.environ, given=Destination(api_url=api_url, repository=repository, number=number or 0)
        )
        request = connect(target, find_token(host, os.environ))
        done = [post_comment(request, result, key, commit=target.commit, notice=notice)]
        if not no_suggestions:
            done += _suggest(request, result, target.commit)
    except PublishError as error:
        if isinstance(error, RefusedError) and host == "github" and os.environ.get("GITHUB_ACTIONS"):
            _annotate_instead(result, error)
        else:
            console.emit(render(result, "terminal", color=console.wants_color(), width=console.width()))
            console.report_problems(result.problems)
            console.tell(f"error: the comment was not posted: {error}")
            status = status or 2
    else:
        console.emit(printable(f"{one_line(summary.verdict_and_coverage(result))}\n"))
        console.report_problems(result.problems)
        console.tell(" ".join(done))
    return status


def _suggest(request: ChangeRequest, result: Result, commit: str) -> list[str]:
    try:
        number = post_suggestions(request, result, commit=commit)
    except PublishError as error:
        _warn(f"the fixes are in the comment, but could not be suggested: {error}")
        return []
    return [f"Added {count(number, 'suggestion')}."] if number else []


def _annotate_instead(result: Result, error: RefusedError) -> None:
    """A pull request from a fork gets a read-only token, which is no reason to fail its check."""
    _warn(f"the token may not comment, as on a fork or without the permission pull-requests: write ({error})")
    console.emit(render(result, "github"))
    append_step_summary(result)


def _warn(text: str) -> None:
    console.tell(f"warning: {one_line(text)}")
