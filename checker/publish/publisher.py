"""Keeps one comment for each project up to date, and suggests each fix once."""

from __future__ import annotations

from hashlib import sha256
from urllib.parse import quote

from checker.publish.diff import place
from checker.publish.request import ChangeRequest, InlineComment
from checker.reports import markdown, sentences, summary
from checker.reports.markup import code, prose, sentence
from checker.reports.names import full_name
from checker.reports.suggestions import Suggestion, suggestions
from checker.reports.text import printable
from checker.result import Result

_LONGEST_KEY = 200
_MOST_SUGGESTIONS = 20  # in one run, well inside the limits on creating content


def preview(result: Result, key: str, *, limit: int, notice: str) -> str:
    """The comment without the commit and the links, which only the site can supply."""
    marker = _marker(key)
    return marker + markdown.render(result, limit=limit - len(marker), project=key, notice=notice)


def post_comment(request: ChangeRequest, result: Result, key: str, *, commit: str = "", notice: str = "") -> str:
    """Returns what was done, as a sentence."""
    marker = _marker(key)
    existing = next((each for each in request.own_comments() if each.body.startswith(marker.strip())), None)
    resolved = not (notice or summary.needs_attention(result))
    if resolved and existing is None:
        return "There is nothing to report, so no comment was posted."
    head = request.head()
    commit = commit or head.commit
    if existing and commit != head.commit and markdown.commit_note(head.commit) in existing.body:
        return "The comment is about a later commit, so it was left as it is."
    files_url = head.files_url and commit and f"{head.files_url}/{commit}"
    limit = request.most_bytes - len(marker)
    body = marker + markdown.render(
        result, limit=limit, project=key, commit=commit, files_url=files_url, resolved=resolved, notice=notice
    )
    if existing is None:
        request.create(body)
        return "Posted the comment."
    if existing.body.strip() == body.strip():
        return "The comment is up to date."
    request.update(existing, body)
    return "Marked the comment as resolved." if resolved else "Updated the comment."


def post_suggestions(request: ChangeRequest, result: Result, *, commit: str = "") -> int:
    """Returns how many were new. A fix that cannot be suggested is still in the comment."""
    wanted = [item for item in suggestions(result).values() if item.finding.severity != "note"]
    if not wanted or commit not in ("", request.head().commit):  # the run for the later commit will suggest them
        return 0
    patches = request.patches()
    inlines: dict[str, InlineComment] = {}
    for item in wanted:
        lines = place(item, patches.get(item.path, ""))
        spans_deletion = any(line.follows_deletion for line in lines[1:])
        if not lines or (spans_deletion and not request.suggests_across_deletions):
            continue
        marker = _suggestion_marker(item)
        introduction = f"{marker}\n{_introduction(result, item)}"
        inline = InlineComment(
            path=item.path, first=lines[0], last=lines[-1], introduction=introduction, lines=item.lines
        )
        # Two suggestions on the same lines cannot both be applied, so the more severe finding wins.
        if not any(map(inline.overlaps, inlines.values())):
            inlines[marker] = inline
    if not inlines:
        return 0
    for comment in request.own_inline_comments():
        inlines.pop(comment.body.partition("\n")[0].strip(), None)
    new = [inline for inline in inlines.values() if _size(inline) < request.most_bytes][:_MOST_SUGGESTIONS]
    if new:
        request.suggest(new)
    return len(new)


def _marker(key: str) -> str:
    name = quote(key, errors="backslashreplace").replace("--", "-%2D")
    return f"<!-- hopcheck:{name if len(name) <= _LONGEST_KEY else _digest(name)} -->\n"


def _suggestion_marker(item: Suggestion) -> str:
    """Stays the same when lines move, and changes with the suggested text."""
    replaced = item.file_lines[item.start_line - 1 : item.end_line]
    return f"<!-- hopcheck-suggestion:{_digest(item.path, item.finding.address, replaced, item.lines)} -->"


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:16]


def _introduction(result: Result, item: Suggestion) -> str:
    finding = item.finding
    environments = [
        other.environment
        for other in result.findings
        if any(fix.replacements == item.fix.replacements for fix in other.fixes)
    ]
    paragraphs = [
        f"**{sentence(sentences.message(finding))}**",
        f"{prose(full_name(result, '', finding.address, environments))} · {code(finding.rule)}",
        f"**Fix:** {prose(sentences.fix_title(item.fix))}.",
        "\n".join(f"- {sentence(cost)}" for cost in item.fix.costs),
    ]
    return printable("\n\n".join(filter(None, paragraphs)))


def _size(inline: InlineComment) -> int:
    """In bytes, with room for the fence."""
    return len("\n".join((inline.introduction, *inline.lines)).encode()) + 1000
