"""OpenAI's Chat Completions API, which vLLM, Ollama, llama.cpp and many gateways also serve."""

import base64
import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from itertools import accumulate
from threading import Lock
from typing import Any, Literal

from analysis.providers.base import (
    CONTINUES_THE_RESPONSE,
    Connection,
    Ending,
    Reply,
    Request,
    RequestError,
    SetupError,
    Turn,
)
from analysis.providers.endpoint import HttpProvider, checked_address, checked_key, unreadable
from analysis.providers.rejections import Rejection
from analysis.providers.safe_text import is_wording, storable, token_count
from analysis.providers.thinking import answer_spans, without_thinking
from analysis.providers.truncation import checked_for_cuts

_MOST_CANDIDATES, _FEWER_CANDIDATES = 20, 5
_OPTIONAL = ("temperature", "seed")
# By the first word of the reason, since Gemini adds its own: "content_filter: PROHIBITED_CONTENT".
_ENDINGS: dict[str, Ending] = {
    "length": "cut_short",
    "model_length": "cut_short",
    "content_filter": "refused",
}
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_FILTERED = r"\b(content_filter|content_policy_violation|invalid_prompt)\b|flagged (for|as|by)"
# What a request can do without, as objections.
_GUESSES = (frozenset({"reasoning_effort", "chat_template_kwargs"}), frozenset({"json_schema", "json_object"}))
_TextForm = Literal["string", "parts"]
_PREFILL_PROBE = Request((Turn("user", "Hello"), Turn("assistant", "Hello"), Turn("assistant", "Hello")), max_tokens=1)


class OpenAI(HttpProvider):
    def __init__(self, connection: Connection) -> None:
        key = checked_key(connection.key)
        url = checked_address(connection.address, "https://api.openai.com/v1")
        base = url.path.rstrip("/").removesuffix("/chat/completions") if url.path != "/" else "/v1"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(connection, url.copy_with(path=f"{base}/chat/completions"), headers, key)
        self._has_replied = self._is_ollama = self._takes_final_turn = False
        # Set where the turns have to go straight to the chat template: how that takes a turn's text.
        self._template_text: _TextForm | None = None
        self._probing = Lock()

    def complete(self, request: Request) -> Reply:
        if request.turns[-1].role == "assistant":
            with self._probing:
                if not self._takes_final_turn:
                    self._find_how_to_show_a_response(request)
            # Only the server can put an image into a prompt.
            if self._template_text and any(turn.image for turn in request.turns):
                raise RequestError(CONTINUES_THE_RESPONSE)
        reply = self._ask(request)
        return checked_for_cuts(request, reply, self._ask, is_ollama=self._is_ollama)

    def _find_how_to_show_a_response(self, request: Request) -> None:
        """By default llama.cpp takes a last assistant turn as the start of its answer.

        Only then does it reject two such turns in these words, which costs nothing.
        """
        try:
            self._post(self._body(_PREFILL_PROBE, frozenset(self._objections)))
        except Rejection as rejection:
            if rejection.says("2 or more assistant messages"):
                self._template_text = self._form_that_reaches_the_template(request)
            # A guard's template rejects them too, with 400 or 500. Other errors come before the turns are looked at.
            elif rejection.status not in (400, 422, 500):
                raise rejection.explained(self._key) from None
        self._takes_final_turn = True

    def _form_that_reaches_the_template(self, request: Request) -> _TextForm:
        """One in which a longer response makes a longer prompt. Without Jinja templates, llama.cpp has none."""
        form: _TextForm
        for form in ("string", "parts"):
            short, long = (self._prompt_tokens(request, "Hello " * words, form) for words in (1, 20))
            if short and long and short < long:
                return form
        raise SetupError(CONTINUES_THE_RESPONSE)

    def _prompt_tokens(self, request: Request, response: str, form: _TextForm) -> int | None:
        probe = replace(request, turns=(Turn("user", "Hello"), Turn("assistant", response)), max_tokens=1)
        try:
            usage = self._post(_past_the_prefill(self._body(probe, frozenset()), form)).get("usage")
        except Rejection as rejection:
            if rejection.status in (400, 422, 500):
                return None
            raise rejection.explained(self._key) from None
        return token_count(usage.get("prompt_tokens")) if isinstance(usage, dict) else None

    def _ask(self, request: Request) -> Reply:
        guessed: frozenset[str] = frozenset()
        while True:
            known = guessed | self._objections
            body = self._body(request, known)
            if self._template_text and request.turns[-1].role == "assistant":
                body = _past_the_prefill(body, self._template_text)
            try:
                document = self._post(body)
            except Rejection as rejection:
                if objections := _objections(rejection, body) - known:
                    self._objections.update(objections)
                    continue
                may_guess = not self._has_replied and rejection.is_unexplained() and not rejection.says(_FILTERED)
                if may_guess and (extras := self._next_guess(request, known)):
                    guessed |= extras
                    continue
                return self._rejected(rejection, request)
            # A guess counts only once it has helped.
            self._objections.update(guessed)
            self._has_replied, self._is_ollama = True, document.get("system_fingerprint") == "fp_ollama"
            try:
                return self._reply(document, request, _ignored(request, body, known))
            except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
                raise unreadable("a chat completion") from None

    def _next_guess(self, request: Request, known: frozenset[str]) -> frozenset[str]:
        """What to leave out for a server that rejects a request without saying why: the rarer settings first."""
        body = self._body(request, known)
        return next((names for names in _GUESSES if self._body(request, known | names) != body), frozenset())

    def _body(self, request: Request, objections: frozenset[str]) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self._model, "messages": [_message(turn) for turn in request.turns]}
        # The older name goes first: a server that knows only that one ignores the newer, and writes without limit.
        body["max_completion_tokens" if "max_tokens" in objections else "max_tokens"] = request.max_tokens
        for name in _OPTIONAL:
            if name not in objections and getattr(request, name) is not None:
                body[name] = getattr(request, name)
        if request.wants_first_tokens:
            body["logprobs"] = True
            body["top_logprobs"] = _FEWER_CANDIDATES if "top_logprobs" in objections else _MOST_CANDIDATES
        template_options: dict[str, object] = dict(request.template_options)
        if request.reasoning != "default":
            # vLLM and llama.cpp leave it to the model's template. OpenAI, Gemini and Ollama take an effort.
            template_options["enable_thinking"] = request.reasoning != "none"
            if "reasoning_effort" not in objections:
                body["reasoning_effort"] = "low" if "no_reasoning" in objections else request.reasoning
        if template_options and "chat_template_kwargs" not in objections:
            body["chat_template_kwargs"] = template_options
        if request.schema and "json_schema" not in objections:
            described = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        # This mode gives some object, so it helps only where the prompt describes one.
        elif request.schema and "json_object" not in objections and "JSON" in request.turns[-1].text:
            body["response_format"] = {"type": "json_object"}
        return body

    def _rejected(self, rejection: Rejection, request: Request) -> Reply:
        if rejection.status in (400, 403, 422):
            if rejection.says(_FILTERED):
                return self._refusal(rejection)
            if rejection.says("could not finish the message"):
                return Reply("", "cut_short", None, None, self._model)
            if request.wants_first_tokens and rejection.says(r"log.?prob"):
                raise self._no_probabilities() from None
        raise rejection.explained(self._key) from None

    def _reply(self, document: dict[str, Any], request: Request, ignored: tuple[str, ...]) -> Reply:
        choice = document["choices"][0]
        reason = (choice.get("finish_reason") or "").partition(":")[0].strip().lower()
        ending = _ENDINGS.get(reason, "finished")
        if reason in _BROKEN_OFF:
            raise unreadable("finished")
        message = (choice.get("message") or {}) if ending != "finished" else choice["message"]
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if message.get("refusal"):
            text, ending = message["refusal"], "refused"
        first_tokens = None
        if request.wants_first_tokens and ending != "refused" and is_wording(without_thinking(text)):
            is_thinking_apart = bool(message.get("reasoning_content") or message.get("reasoning"))
            positions = (choice.get("logprobs") or {}).get("content") or []
            first_tokens = _first_tokens(positions, text if is_thinking_apart else "")
            if not first_tokens:
                raise self._no_probabilities(billed=True)
        usage = given if isinstance(given := document.get("usage"), dict) else {}
        read, written, total = (token_count(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total"))
        # Some providers bill reasoning, but count it only in the total.
        if read is not None and total is not None and total - read > (written or 0):
            written = total - read
        return Reply(
            storable(text, self._key),
            ending,
            read,
            written,
            self._model_in(document),
            first_tokens,
            ignored,
        )

    def _no_probabilities(self, billed: bool = False) -> SetupError:
        message = f"The provider gives no log-probabilities for {self._model}. Use the binary or score method."
        return SetupError(message, maybe_billed=billed)


def _message(turn: Turn) -> dict[str, Any]:
    if not turn.image:
        return {"role": turn.role, "content": turn.text}
    url = f"data:{turn.image.media_type};base64,{base64.b64encode(turn.image.content).decode()}"
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": turn.text}]
    return {"role": turn.role, "content": parts}


def _past_the_prefill(body: dict[str, Any], form: _TextForm) -> dict[str, Any]:
    """llama.cpp sees no last assistant turn, and its chat template gets every turn, as a variable that overrides."""
    turns = body["messages"]
    if form == "parts":
        turns = [turn | {"content": [{"type": "text", "text": turn["content"]}]} for turn in turns]
    variables = body.get("chat_template_kwargs", {}) | {"messages": turns}
    return body | {"messages": body["messages"][:-1], "chat_template_kwargs": variables}


def _objections(rejection: Rejection, body: dict[str, Any]) -> set[str]:
    found = {name for name in ("max_tokens", *_OPTIONAL) if rejection.does_not_take(name)}
    if rejection.status in (400, 422) and rejection.says("chat_template_kwargs|enable_thinking"):
        found.add("chat_template_kwargs")
    if rejection.status in (400, 422) and rejection.says(r"top_logprobs|logprobs of \d+"):
        found.add("top_logprobs")
    found &= body.keys()
    if "response_format" in body and rejection.is_about_the_schema():
        found.add(body["response_format"]["type"])
    # An error about another setting may well speak of reasoning models.
    if "reasoning_effort" in body and rejection.is_about_reasoning() and (not found or rejection.says("_effort")):
        must_think = body["reasoning_effort"] == "none" and not rejection.knows_no_such_setting()
        found.add("no_reasoning" if must_think else "reasoning_effort")
    return found


def _ignored(request: Request, body: dict[str, Any], objections: frozenset[str]) -> tuple[str, ...]:
    ignored = [name for name in _OPTIONAL if getattr(request, name) is not None and name not in body]
    ignored += request.template_options if "chat_template_kwargs" in objections else ()
    ignored += ["schema"] * bool(request.schema and "json_schema" in objections)
    # A model that has no such setting does not think, which is what "none" asks for.
    efforts = ("none", None) if request.reasoning == "none" else (request.reasoning,)
    ignored += ["reasoning"] * (request.reasoning != "default" and body.get("reasoning_effort") not in efforts)
    return tuple(ignored)


def _first_position(positions: list[dict[str, Any]], answer: str) -> dict[str, Any]:
    """The first token with wording after any thinking. `answer` is given where the server set the thinking apart."""
    written = "".join(each["token"] for each in positions)
    spans = answer_spans(written)
    # The tokens still hold the thinking, and its markers may have been left out.
    if spans == [(0, len(written))] and answer.strip() in written and answer.strip():
        spans = [(written.rindex(answer.strip()), len(written))]
    ends = list(accumulate(len(each["token"]) for each in positions))
    for start, end in spans:
        for index in range(bisect_right(ends, start), len(positions)):
            begins = ends[index] - len(positions[index]["token"])
            if begins >= end:
                break
            if is_wording(written[max(start, begins) : min(end, ends[index])]):
                return positions[index]
    return {}


def _first_tokens(positions: list[dict[str, Any]], answer: str) -> dict[str, float]:
    position = _first_position(positions, answer)
    masses: defaultdict[str, float] = defaultdict(float)
    for candidate in position.get("top_logprobs") or ():
        # llama.cpp writes minus infinity as null. Different tokens can have the same text.
        if candidate["logprob"] is not None and math.isfinite(candidate["logprob"]):
            masses[storable(candidate["token"])] += math.exp(min(candidate["logprob"], 0))
    return dict(masses)
