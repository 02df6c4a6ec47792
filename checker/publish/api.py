"""A JSON API behind a token, with timeouts, bounded retries and paging."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin
from urllib.request import getproxies, proxy_bypass

import msgspec
import urllib3
from urllib3.util import parse_url

from checker.publish.request import PublishError, RefusedError
from checker.reports.text import clipped, one_line
from checker.version import __version__

T = TypeVar("T")

TIMEOUT = 30.0
"""The seconds that a request has in all: for its retries, and for the last byte of its answer."""
_CONNECT_TIMEOUT = 10.0
_MOST_ANSWER_BYTES = 64 << 20
# A POST that may have arrived is never sent again, since that could post twice.
_RETRIES = urllib3.Retry(
    total=3,
    backoff_factor=1,
    allowed_methods=("GET", "PUT", "PATCH"),
    status_forcelist=(500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,
)
_MOST_ATTEMPTS = 4  # of a request that is redirected or rate limited
_LONGEST_WAIT = 300
_MOST_ITEMS = 10_000


class _Answer(msgspec.Struct, frozen=True):
    status: int
    reason: str
    headers: Mapping[str, str]
    redirect: str | None
    data: bytes


class Api:
    def __init__(self, url: str, token: str, *, headers: Mapping[str, str]) -> None:
        """`headers` carry the token, which goes to the host of `url` and to no other."""
        if not (token.isascii() and token.isprintable()):
            raise PublishError("the token has characters that no token has; check how it was stored")
        self._url = url.rstrip("/")
        self._token = token
        self._headers = {"User-Agent": f"hopcheck/{__version__}", **headers}
        try:
            self._pool = _pool(url)
        except (urllib3.exceptions.HTTPError, ValueError):
            raise PublishError("the proxy in HTTPS_PROXY or HTTP_PROXY is not an http or https URL") from None

    def get(self, path: str, shape: type[T]) -> T:
        return self._decode(self._request("GET", self._url + path), shape)

    def send(self, method: str, path: str, body: Mapping[str, Any], shape: type[T]) -> T:
        return self._decode(self._request(method, self._url + path, body), shape)

    def pages(self, path: str, shape: type[list[T]], *, size: int = 100) -> Iterator[T]:
        """The items of every page, whether `Link` or GitLab's `X-Next-Page` leads to the next."""
        first = url = f"{self._url}{path}?per_page={size}"
        for _ in range(_MOST_ITEMS // size):
            response = self._request("GET", url)
            yield from self._decode(response, shape)
            if (number := response.headers.get("X-Next-Page", "")).isdecimal():
                url = f"{first}&page={number}"
            elif link := _next_link(response.headers.get("Link", "")):
                url = self._same_host(url, link)
            else:
                return
        raise self._error(f"GET {path}: the list does not end within {_MOST_ITEMS} items")

    def _request(self, method: str, url: str, body: Mapping[str, Any] | None = None) -> _Answer:
        what = f"{method} {url.partition('?')[0]}"
        for attempt in range(1, _MOST_ATTEMPTS + 1):
            try:
                response = self._exchange_in_time(method, url, body)
            except TimeoutError:
                raise self._error(f"{what}: timed out, with no whole answer in {TIMEOUT:g} s") from None
            except urllib3.exceptions.HTTPError as error:
                raise self._error(f"{what}: {getattr(error, 'reason', None) or error}") from None
            if len(response.data) > _MOST_ANSWER_BYTES:
                raise self._error(f"{what}: the answer is larger than {_MOST_ANSWER_BYTES >> 20} MiB")
            if 200 <= response.status < 300:
                return response
            wait = _rate_limit_wait(response, attempt)
            if response.redirect:
                url = self._same_host(url, response.redirect)
            elif wait is not None and wait <= _LONGEST_WAIT and attempt < _MOST_ATTEMPTS:
                time.sleep(wait)
            else:
                break
        answer = f"{what}: {response.status} {_explanation(response)}".rstrip()
        if wait is not None:
            raise self._error(f"{answer}; the rate limit holds for another {wait:.0f} s")
        raise self._error(answer, status=response.status)

    def _exchange_in_time(self, method: str, url: str, body: Mapping[str, Any] | None) -> _Answer:
        """A socket's timeout starts anew with each byte, so the whole exchange is timed from another thread."""
        answer: Future[_Answer] = Future()

        def exchange() -> None:
            try:
                answer.set_result(self._exchange(method, url, body))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=exchange, daemon=True).start()  # a daemon does not keep the process alive
        return answer.result(TIMEOUT)

    def _exchange(self, method: str, url: str, body: Mapping[str, Any] | None) -> _Answer:
        response = self._pool.request(
            method,
            url,
            json=body,
            headers=self._headers,
            timeout=urllib3.Timeout(connect=_CONNECT_TIMEOUT, read=TIMEOUT),
            retries=_RETRIES,
            redirect=False,
            preload_content=False,
            decode_content=False,  # no compression is asked for, and it would get round the limit on size
        )
        with response:
            data = response.read(_MOST_ANSWER_BYTES + 1)
        redirect = response.get_redirect_location() or None
        return _Answer(response.status, response.reason or "", response.headers, redirect, data)

    def _same_host(self, url: str, target: str) -> str:
        with suppress(ValueError):
            if _origin(target := urljoin(url, target)) == _origin(self._url):
                return target
        raise self._error(f"{self._url} points to another host, where the token is not sent; check the API URL")

    def _decode(self, response: _Answer, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(response.data, type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self._error(f"{self._url} did not answer as expected ({error}); check the API URL") from None

    def _error(self, message: str, *, status: int | None = None) -> PublishError:
        """A server may quote the request back, so the token is struck out."""
        text = clipped(one_line(message.replace(self._token, "***")), 600)
        return (RefusedError if status in (403, 404) else PublishError)(text)


def _pool(url: str) -> urllib3.PoolManager:
    target = parse_url(url)
    proxy = getproxies().get(target.scheme or "")
    if not proxy or proxy_bypass(target.netloc or ""):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = parse_url(proxy).auth
    return urllib3.ProxyManager(proxy, proxy_headers=urllib3.make_headers(proxy_basic_auth=login and unquote(login)))


def _origin(url: str) -> tuple[str | None, str | None, int]:
    parts = parse_url(url)
    return parts.scheme, parts.host, parts.port or (443 if parts.scheme == "https" else 80)


def _next_link(header: str) -> str | None:
    match = re.search(r'<([^>]*)>\s*;\s*rel="next"', header)
    return match[1] if match else None


def _rate_limit_wait(response: _Answer, attempt: int) -> float | None:
    """The seconds to wait, if the answer is a rate limit. A 403 without any sign of one is about permissions."""
    headers = response.headers
    if response.status not in (403, 429):
        return None
    with suppress(KeyError, urllib3.exceptions.InvalidHeader):
        return _RETRIES.parse_retry_after(headers["Retry-After"])
    exhausted = headers.get("X-RateLimit-Remaining") == "0"
    if exhausted and (reset := headers.get("X-RateLimit-Reset", "")).isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if exhausted or response.status == 429 or b"rate limit" in response.data.lower():
        return 60.0 * attempt
    return None


def _explanation(response: _Answer) -> str:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        fields = msgspec.json.decode(response.data, type=dict[str, Any])
        return " ".join(str(fields[name]) for name in ("message", "error", "errors") if fields.get(name))
    return response.reason
