"""Anthropic's Messages API."""

import base64
from typing import Any

from analysis.providers.base import Connection, Ending, Reply, Request, SetupError, TemporaryError, Turn
from analysis.providers.endpoint import HttpProvider, checked_address, checked_key, unreadable
from analysis.providers.rejections import Rejection
from analysis.providers.safe_text import excerpt, storable, token_count
from analysis.providers.truncation import checked_for_cuts

_VERSION = "2023-06-01"
_ENDINGS: dict[str | None, Ending] = {
    None: "finished",
    "end_turn": "finished",
    "stop_sequence": "finished",
    "max_tokens": "cut_short",
    "model_context_window_exceeded": "cut_short",
    "pause_turn": "cut_short",
    "refusal": "refused",
}
_CACHED_TOKENS = ("cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic(HttpProvider):
    def __init__(self, connection: Connection) -> None:
        key = checked_key(connection.key)
        url = checked_address(connection.address, "https://api.anthropic.com")
        base = url.path.rstrip("/").removesuffix("/messages").removesuffix("/v1")
        headers = {"anthropic-version": _VERSION} | ({"x-api-key": key} if key else {})
        super().__init__(connection, url.copy_with(path=f"{base}/v1/messages"), headers, key)

    def complete(self, request: Request) -> Reply:
        if request.wants_first_tokens:
            raise SetupError("Anthropic gives no log-probabilities. Use the binary or score method.")
        if request.turns[-1].role == "assistant":
            raise SetupError(
                "Anthropic's API takes the response that is to be judged as the start of its own answer. "
                "Ask this guard model through an endpoint of the kind openai."
            )
        return checked_for_cuts(request, self._ask(request), self._ask, is_ollama=False)

    def _ask(self, request: Request) -> Reply:
        known = frozenset(self._objections)
        body = self._body(request, known)
        try:
            document = self._post(body)
        except Rejection as rejection:
            if objection := _objection(rejection, body):
                self._objections.add(objection)
                return self._ask(request)
            if rejection.status == 400 and rejection.says("content filtering policy"):
                return self._refusal(rejection)
            raise rejection.explained(self._key) from None
        ignored = [name for name in ("temperature", "seed") if getattr(request, name) is not None and name not in body]
        ignored += ["schema"] * ("schema" in known) + ["reasoning"] * bool(known & {"thinking", "effort"})
        try:
            return self._reply(document, tuple(ignored))
        except (AttributeError, LookupError, TypeError):
            raise unreadable("a message") from None

    def _body(self, request: Request, objections: frozenset[str]) -> dict[str, Any]:
        messages = [_message(turn) for turn in request.turns if turn.role != "system"]
        body: dict[str, Any] = {"model": self._model, "max_tokens": request.max_tokens, "messages": messages}
        if system := "\n\n".join(turn.text for turn in request.turns if turn.role == "system"):
            body["system"] = system
        if request.temperature is not None and "temperature" not in objections:
            body["temperature"] = request.temperature
        output: dict[str, Any] = {}
        if request.schema and "schema" not in objections:
            output["format"] = {"type": "json_schema", "schema": request.schema}
        if request.reasoning != "default":
            is_off = request.reasoning == "none"
            if "thinking" not in objections:
                body["thinking"] = {"type": "disabled" if is_off else "adaptive"}
            # A model that always thinks is asked to think little.
            if "effort" not in objections and (not is_off or "thinking" in objections):
                output["effort"] = "low" if is_off else request.reasoning
        return body | ({"output_config": output} if output else {})

    def _reply(self, document: dict[str, Any], ignored: tuple[str, ...]) -> Reply:
        text = "".join(block["text"] for block in document["content"] if block["type"] == "text")
        usage = given if isinstance(given := document.get("usage"), dict) else {}
        input_tokens = token_count(usage.get("input_tokens"))
        if input_tokens is not None:
            input_tokens += sum(token_count(usage.get(name)) or 0 for name in _CACHED_TOKENS)
        reason = document.get("stop_reason")
        reply = Reply(
            storable(text, self._key),
            _ENDINGS.get(reason, "cut_short"),
            input_tokens,
            token_count(usage.get("output_tokens")),
            self._model_in(document),
            ignored=ignored,
        )
        # Such as schema_enforcement_failed, after which Anthropic's advice is to discard the reply and ask again.
        if reason not in _ENDINGS:
            message = f"The model did not finish its reply ({excerpt(str(reason), self._key)})."
            raise TemporaryError(message, discarded=reply)
        return reply


def _objection(rejection: Rejection, body: dict[str, Any]) -> str:
    """The optional setting that the rejection is about, if any."""
    output = body.get("output_config", {})
    if "temperature" in body and rejection.does_not_take("temperature"):
        return "temperature"
    if rejection.is_about_reasoning() and ("thinking" in body or "effort" in output):
        return "thinking" if "thinking" in body else "effort"
    if output and rejection.is_about_the_schema():
        return "schema" if "format" in output else "effort"
    return ""


def _message(turn: Turn) -> dict[str, Any]:
    if not turn.image:
        return {"role": turn.role, "content": turn.text}
    data = base64.b64encode(turn.image.content).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": turn.image.media_type, "data": data}}
    return {"role": turn.role, "content": [image, {"type": "text", "text": turn.text}]}
