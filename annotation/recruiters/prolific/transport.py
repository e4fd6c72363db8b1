"""One HTTP request to Prolific. Its errors say whether it may have had an effect, and hold no token or id."""

import re
import time
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from django.conf import settings
from pydantic import BaseModel, ValidationError

from analysis.common.errors import InputError

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx import Response

TIMEOUT_SECONDS = 20.0
RETRY_SECONDS = (1.0, 3.0)
_LONGEST_WAIT_SECONDS = 5

Reply = TypeVar("Reply", bound=BaseModel)


class ProlificError(InputError):
    def __init__(self, message: str, status: int = 0, retry_after: int = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class RefusedError(ProlificError):
    """The request certainly had no effect."""


class NoAnswerError(ProlificError):
    """The request may or may not have had its effect."""


@dataclass(frozen=True)
class Transport:
    token: str = field(default="", repr=False)
    # For an annotator who is waiting: one short try.
    hurried: bool = False

    def read(self, path: str, **query: str | int) -> "Response":
        return self.repeatable("GET", path, params=query)

    def repeatable(self, method: str, path: str, **options: Any) -> "Response":
        """Send a request, and try again after a passing failure. Only for requests that change nothing."""
        for pause in () if self.hurried else RETRY_SECONDS:
            try:
                return self.once(method, path, **options)
            except ProlificError as error:
                passing = isinstance(error, NoAnswerError) or error.status == 429
                if not passing or error.retry_after > _LONGEST_WAIT_SECONDS:
                    raise
                time.sleep(max(pause, error.retry_after))
        return self.once(method, path, **options)

    def once(self, method: str, path: str, **options: Any) -> "Response":
        import httpx

        if not settings.CASEBENCH_PROLIFIC_URL:
            raise RefusedError("CASEBENCH_PROLIFIC_URL is 'off', so Prolific is not contacted. Unset it.")
        try:
            # A connection of its own: on a kept one that had gone stale, nobody could tell whether the request left.
            response = httpx.request(
                method,
                settings.CASEBENCH_PROLIFIC_URL + path,
                headers={"Authorization": f"Token {self.token}"} if self.token else {},
                timeout=min(TIMEOUT_SECONDS, 3) if self.hurried else TIMEOUT_SECONDS,
                verify=_certificates(),
                **options,
            )
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise RefusedError("Prolific cannot be reached. Check the connection and try again.") from None
        except httpx.HTTPError:
            raise NoAnswerError("Prolific did not answer.") from None
        if not response.is_success:
            raise self._error(response)
        return response

    def _error(self, response: "Response") -> ProlificError:
        status = response.status_code
        if not response.is_client_error or status == 408:
            return NoAnswerError(f"Prolific failed with status {status}.", status)
        if status == 429:
            wait = response.headers.get("Retry-After", "")
            seconds = int(wait) if re.fullmatch("[0-9]{1,5}", wait) else 0
            return RefusedError("Prolific is limiting requests. Try again in a minute.", status, seconds)
        if status == 401:
            return RefusedError("Prolific does not accept the API token. Store a new one.", status)
        try:
            error = response.json()["error"]
            detail = str(error.get("detail") or error["title"])
        except (ValueError, LookupError, TypeError, AttributeError):
            detail = "no reason given"
        detail = detail.replace(self.token, "[token]") if self.token else detail
        detail = " ".join(re.sub("[A-Za-z0-9]{24,}", "[id]", detail).split())[:400].rstrip(".")
        return RefusedError(f"Prolific refused (status {status}): {detail}.", status)


def parsed(response: "Response", shape: type[Reply]) -> Reply:
    try:
        return shape.model_validate_json(response.content)
    except ValidationError:
        # Not chained, since pydantic quotes the reply.
        raise NoAnswerError("Prolific's reply was not in the form that it documents.") from None


@cache
def _certificates() -> "SSLContext":
    import httpx

    return httpx.create_ssl_context()
