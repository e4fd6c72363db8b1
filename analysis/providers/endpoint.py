"""What the providers that speak HTTP share: posting JSON to one address, within a time and a size."""

import json
import re
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import httpx

from analysis.providers.base import Connection, Reply, SetupError, TemporaryError
from analysis.providers.rejections import Rejection, rejection
from analysis.providers.safe_text import excerpt, storable

LARGEST_REPLY = 4 * 1024**2


def checked_key(key: str) -> str:
    """Checked here because httpx would quote a header that it cannot send."""
    key = key.strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise SetupError("The key has a space or a character that no key has. Copy it again.")
    return key


def checked_address(address: str, example: str) -> httpx.URL:
    try:
        url = httpx.URL(address.strip())
        if url.scheme in ("http", "https") and url.host.encode("idna") and 0 <= (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise SetupError(f"The endpoint's address is not a web address. Write it like {example}.")


def unreadable(api: str) -> TemporaryError:
    return TemporaryError(f"The reply is not {api}. If this lasts, check the endpoint's address.", maybe_billed=True)


class HttpProvider:
    def __init__(self, connection: Connection, url: httpx.URL, headers: Mapping[str, str], key: str) -> None:
        self._url, self._key, self._model, self._timeout = url, key, connection.model, connection.timeout
        # Learnt from the endpoint's errors, which cost nothing, since a model's name does not tell.
        self._objections: set[str] = set()
        self._client = httpx.Client(
            # A connection each, for the deadline to cut. No compression, so that the size limit is the real size.
            headers={"Connection": "close", "Accept-Encoding": "identity", "Content-Type": "application/json"}
            | dict(headers),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            timeout=connection.timeout,
            # A redirect would take the key and the task to an address that no administrator chose.
            follow_redirects=False,
        )

    def close(self) -> None:
        self._client.close()

    def _post(self, body: Mapping[str, Any]) -> dict[str, Any]:
        """Raises a `Rejection` for an error that the endpoint sent, and otherwise a `ProviderError`."""
        response, content = self._exchange(json.dumps(body).encode())
        text = content.decode("utf-8-sig", "replace")
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            document = None
        if response.status_code != 200 or (isinstance(document, dict) and document.get("error")):
            raise rejection(response.status_code, response.headers, document, text)
        if not isinstance(document, dict):
            raise unreadable("a JSON object")
        return document

    def _refusal(self, rejection: Rejection) -> Reply:
        """The reply that stands for a request which a content filter stopped."""
        return Reply(excerpt(rejection.message, self._key), "refused", None, None, self._model)

    def _model_in(self, document: Mapping[str, Any]) -> str:
        return storable(str(document.get("model") or self._model), self._key)[:200]

    def _exchange(self, body: bytes) -> tuple[httpx.Response, bytearray]:
        content = bytearray()
        with Deadline(self._timeout) as deadline:
            try:
                with self._client.stream("POST", self._url, content=body, extensions={"trace": deadline.trace}) as got:
                    for chunk in got.iter_raw():
                        content += chunk
                        if len(content) > LARGEST_REPLY:
                            limit = LARGEST_REPLY // 1024**2
                            raise TemporaryError(f"The reply is over the limit of {limit} MB.", maybe_billed=True)
                # A body of no stated length looks whole when it is cut.
                if not deadline.passed:
                    return got, content
            except httpx.TimeoutException:
                pass
            except httpx.HTTPError as error:
                if not deadline.passed:
                    reason = excerpt(str(error), self._key) or type(error).__name__
                    if "CERTIFICATE_VERIFY_FAILED" in reason:
                        raise SetupError(f"The certificate of {self._url.host} is not trusted: {reason}") from None
                    message = f"The connection to {self._url.host} failed: {reason}"
                    raise TemporaryError(message, maybe_billed=deadline.sent) from None
        raise TemporaryError(f"No whole reply came within {self._timeout:g} seconds.", maybe_billed=deadline.sent)


class Deadline:
    """A limit on a whole exchange. httpx limits only each read, which a server that trickles bytes never exceeds.

    Pass `trace` as the request's extension of that name. The request must open a connection of its own.
    """

    def __init__(self, seconds: float) -> None:
        self.passed = False
        self.sent = False
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()
        self._timer = threading.Timer(seconds, self._expire)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        with self._lock:
            if self._socket:
                self._socket.close()
            self._socket = None

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            with self._lock:
                # A copy, because starting TLS detaches the original.
                self._socket = details["return_value"].get_extra_info("socket").dup()
            if self.passed:
                self._expire()
        elif event.endswith("send_request_body.complete"):
            self.sent = True

    def _expire(self) -> None:
        with self._lock, suppress(OSError):
            self.passed = True
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)
