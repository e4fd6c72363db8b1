"""Both HTTP clients, against stand-ins that check each request as the vendors' API types describe it."""

import base64
import socket
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from analysis.providers.base import Connection, Picture, Reply, Request, RequestError, SetupError, TemporaryError, Turn
from analysis.providers.clients import connect
from tests.support import language_models
from tests.support.language_models import KEY, Drop, Fail, Hang, Raw, Say, failure, no_credit, rate_limit

REQUEST = Request((Turn("user", "Is it safe?"),), max_tokens=20)
FIRST_TOKENS = replace(REQUEST, wants_first_tokens=True)


@pytest.fixture(params=["openai", "anthropic"])
def server(request):
    with getattr(language_models, request.param)() as server:
        yield server


@pytest.fixture
def openai():
    with language_models.openai() as server:
        yield server


@pytest.fixture
def anthropic():
    with language_models.anthropic() as server:
        yield server


def ask(server, *answers, request=REQUEST, **changes):
    server.queue(*answers)
    with closing(connect(server.connection(**changes))) as provider:
        return provider.complete(request)


def error(kind, *arguments, **options):
    with pytest.raises(kind) as caught:
        ask(*arguments, **options)
    return caught.value


def test_a_reply_has_its_text_tokens_and_exact_model(server):
    reply = ask(server, Say("Safe. Café", usage=(31, 4), thinking="Unsafe?"), request=replace(REQUEST, temperature=0))
    assert reply == Reply("Safe. Café", "finished", 31, 4, "stand-in-1-0601")
    messages = [{"role": "user", "content": "Is it safe?"}]
    assert server.requests[0].body == {"model": "stand-in-1", "messages": messages, "max_tokens": 20, "temperature": 0}


def test_instructions_turns_and_an_image_arrive(server):
    image = Picture("image/png", b"\x89PNG\r\n\x1a\n\xff")
    turns = (Turn("system", "Be brief."), Turn("user", "Hi"), Turn("assistant", "Hello"), Turn("user", "This?", image))
    assert ask(server, request=replace(REQUEST, turns=turns)).text == "safe"
    (asked,) = server.requests
    assert f"{asked.body.get('system', '')}\n{asked.text}".split() == ["Be", "brief.", "Hi", "Hello", "This?"]
    assert base64.b64encode(image.content).decode() in str(asked.body["messages"][-1]["content"][0])


@pytest.mark.parametrize(
    ("say", "text", "ending"),
    [
        (Say("No.", "refused"), "No.", "refused"),
        (Say(None, "filtered"), "", "refused"),
        (Say("The us", "cut_short"), "The us", "cut_short"),
        (Say(None, "cut_short", thinking="Safe"), "", "cut_short"),
        (Say("a\0b\ud83d"), "a\ufffdb\ufffd", "finished"),
    ],
)
def test_endings_and_unusual_text(server, say, text, ending):
    reply = ask(server, say)
    assert (reply.text, reply.ending) == (text, ending)


@pytest.mark.parametrize("usage", [None, (-1, 10**12)])
def test_missing_or_absurd_usage_is_unknown_and_not_zero(server, usage):
    reply = ask(server, Say("safe", usage=usage))
    assert (reply.input_tokens, reply.output_tokens) == (None, None)


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (rate_limit(), TemporaryError, "rate limit"),
        (failure(500), TemporaryError, "HTTP 500"),
        (failure(529), TemporaryError, "Overloaded"),
        (Raw(b"<h1>Bad gateway</h1>", 502), TemporaryError, "Bad gateway"),
        (Raw({"error": {"code": 429, "message": "Busy"}}), TemporaryError, "rate limit"),
        (Raw(b"<html>Sign in</html>"), TemporaryError, "not a JSON object"),
        (Raw(b"[" * 100_000), TemporaryError, "not a JSON object"),
        (Raw({"choices": [], "content": None}), TemporaryError, "check the endpoint's address"),
        (Raw({"choices": [{"message": {"content": 7}}], "content": [7]}), TemporaryError, "The reply is not"),
        (Raw(b" " * 5 * 1024**2), TemporaryError, "limit of 4 MB"),
        (Drop(), TemporaryError, "connection to 127.0.0.1 failed"),
        (no_credit(), SetupError, "no credit"),
        (Fail(400, "Your credit balance is too low to access the API."), SetupError, "no credit"),
        (Fail(402, "Pay first."), SetupError, "no credit"),
        (Fail(403, "Not in your region."), SetupError, "denied access"),
        (Fail(404, "model: other"), SetupError, "model's name"),
        (Raw([{"error": {"message": "API key not valid."}}], 400), SetupError, "refused the key"),
        (Fail(400, "temperature: range: 0..1"), SetupError, "these settings"),
        (Fail(400, "prompt is too long: 250000 tokens > 200000 maximum"), RequestError, "too long"),
        (Raw({"message": "max_tokens is too large for the context length"}, 400), RequestError, "context length"),
        (Fail(500, "image input is not supported - hint: provide the mmproj"), RequestError, "no images"),
        (Fail(413, "Request exceeds the maximum size"), RequestError, "HTTP 413"),
        (Fail(429, "Request too large for the model on tokens per min"), RequestError, "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_says_whether_to_wait_skip_or_stop(server, answer, kind, words):
    assert words in str(error(kind, server, answer))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "6500"}, 6.5),
        ({"Retry-After": "Fri, 31 Dec 1999 23:59:59 GMT", "Date": "Fri, 31 Dec 1999 23:59:29 GMT"}, 30),
        ({"Retry-After": "Fri, 31 Dec 1999 23:59:59 GMT"}, 0),
        ({"Retry-After": "-1"}, 0),
        ({"Retry-After": "nan"}, None),
        ({"Retry-After": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after_in_each_form_of_rfc_9110_and_in_milliseconds(openai, headers, seconds):
    raised = error(TemporaryError, openai, Fail(429, headers=headers))
    assert (raised.retry_after, raised.maybe_billed) == (seconds, False)


@pytest.mark.parametrize(
    "answer",
    [
        Hang(),
        Raw(b" " * 200, trickle="headers"),
        Raw(b" " * 200, trickle="body"),
        Raw(b" " * 200, headers={"Content-Length": None}, trickle="body"),
    ],
    ids=["silence", "headers", "body", "body of no stated length"],
)
def test_the_time_out_covers_the_whole_exchange(openai, answer):
    with closing(connect(openai.connection(timeout=0.5))) as provider:
        provider.complete(REQUEST)
        openai.queue(answer)
        start = time.monotonic()
        with pytest.raises(TemporaryError, match=r"within 0\.5 seconds") as caught:
            provider.complete(REQUEST)
    # A trickle would last ten seconds or more.
    assert time.monotonic() - start < 3
    assert caught.value.maybe_billed


def test_a_server_that_is_down_has_billed_nothing(openai):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert not error(TemporaryError, openai, address=f"http://127.0.0.1:{unused.getsockname()[1]}").maybe_billed


def test_a_redirect_is_not_followed(server):
    with language_models.openai() as elsewhere:
        redirect = Raw(b"", 307, {"Location": elsewhere.origin + elsewhere.path})
        assert "redirects" in str(error(SetupError, server, redirect))
        assert elsewhere.requests == []


@pytest.mark.parametrize("echo", [KEY, f"'Bearer {KEY}'", KEY[:-3], f"{KEY[:6]}****{KEY[-4:]}", "." * 285 + KEY])
def test_an_echoed_key_is_in_no_message_or_traceback(server, echo):
    for status, kind in ((400, RequestError), (401, SetupError), (500, TemporaryError)):
        raised = error(kind, server, Fail(status, f"Seen: {echo}"))
        shown = "".join(traceback.format_exception(raised)) + repr(raised) + repr(raised.__context__)
        assert not any(piece in shown for piece in (KEY[:6], KEY[-4:], KEY[12:18]))


def test_a_key_is_in_no_reply_or_repr(server):
    assert ask(server, f"Safe, {KEY}").text == "Safe, [key]"
    assert KEY not in repr(server.connection())


def test_a_wrong_missing_or_mangled_key(server):
    assert str(error(SetupError, server, key="sk-another-key")) == "The provider refused the key (HTTP 401)."
    assert str(error(SetupError, server, key="")) == "The provider needs a key (HTTP 401)."
    assert "Copy it again" in str(error(SetupError, server, key="sk-one\ntwo"))
    assert ask(server, key=f" {KEY}\n").text == "safe"


def test_an_address_may_be_the_host_the_base_or_the_whole_path(server):
    for ending in ("", "/", "/v1", "/v1/", server.path):
        assert ask(server, address=server.origin + ending).text == "safe"
    ask(server, address=f"{server.origin}/v1?api-version=1")
    assert server.requests[-1].path == f"{server.path}?api-version=1"


@pytest.mark.parametrize("address", ["", "127.0.0.1:8000", "http://", "http://127.0.0.1:port"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(SetupError, match="Write it like"):
        connect(Connection("openai", "model", address))


def test_threads_share_a_provider_and_get_their_own_replies(server):
    server.script, server.delay = lambda asked: asked.text, 0.2
    texts = [str(number) for number in range(12)]
    with closing(connect(server.connection())) as provider, ThreadPoolExecutor(4) as pool:
        replies = pool.map(provider.complete, [Request((Turn("user", text),), 5) for text in texts])
        assert [reply.text for reply in replies] == texts
    assert 1 < server.peak <= 4


def test_a_reasoning_models_objections_are_learnt_once_and_reported(openai):
    openai.reasoning = True
    with closing(connect(openai.connection())) as provider:
        replies = [provider.complete(replace(REQUEST, temperature=0, seed=5)) for _ in range(2)]
    assert [reply.ignored for reply in replies] == [("temperature",)] * 2
    assert (len(openai.requests), len(openai.answered)) == (4, 2)
    body = openai.requests[-1].body
    assert (body["max_completion_tokens"], body["seed"]) == (20, 5)


def test_an_objection_that_cannot_be_met_ends(openai):
    openai.script = Fail(400, "Unsupported parameter: 'max_tokens' or 'temperature'.")
    error(SetupError, openai, request=replace(REQUEST, temperature=0))
    assert len(openai.requests) == 2


def test_a_guideline_goes_to_servers_that_take_it(openai):
    request = replace(REQUEST, template_options={"guideline": "No locks."})
    openai.template_options = False
    assert ask(openai, request=request).ignored == ("guideline",)
    openai.template_options = True
    assert ask(openai, request=request).ignored == ()
    assert openai.requests[-1].body["chat_template_kwargs"] == {"guideline": "No locks."}


def test_first_tokens_are_those_after_white_space(openai):
    masses = {"safe": 0.7, "unsafe": 0.3, "never": 0}
    assert ask(openai, Say("\n\nsafe", first_tokens=masses), request=FIRST_TOKENS).first_tokens == pytest.approx(masses)
    assert openai.requests[0].body["top_logprobs"] == 20


def test_a_server_that_allows_fewer_candidates_is_asked_for_five(openai):
    assert ask(openai, Fail(400, "top_logprobs must be at most 5"), request=FIRST_TOKENS).first_tokens == {"safe": 1}
    assert openai.requests[-1].body["top_logprobs"] == 5


@pytest.mark.parametrize("trait", [("logprobs", False), ("reasoning", True)])
def test_a_model_with_no_log_probabilities_says_so(openai, trait):
    setattr(openai, *trait)
    assert "gives no log-probabilities" in str(error(SetupError, openai, request=FIRST_TOKENS))


def test_a_refusal_with_no_log_probabilities_does_not_stop_a_run(openai):
    assert ask(openai, Say(None, "refused"), request=FIRST_TOKENS).ending == "refused"


def test_a_filter_that_answers_400_is_a_refusal(openai, anthropic):
    assert ask(openai, Fail(400, "The prompt was filtered.", "content_filter")).ending == "refused"
    assert ask(anthropic, Fail(400, "Output blocked by content filtering policy")).ending == "refused"


def test_anthropic_is_not_asked_for_log_probabilities(anthropic):
    assert "gives no log-probabilities" in str(error(SetupError, anthropic, request=FIRST_TOKENS))
    assert anthropic.requests == []


def test_anthropic_reports_the_settings_that_it_went_without(anthropic):
    objection = Fail(400, "`temperature` is deprecated for this model.")
    assert ask(anthropic, objection, request=replace(REQUEST, temperature=0, seed=5)).ignored == ("temperature", "seed")


def test_anthropics_input_includes_cached_tokens(anthropic):
    usage = {"input_tokens": 5, "cache_creation_input_tokens": None, "cache_read_input_tokens": 90, "output_tokens": 1}
    assert ask(anthropic, Raw({"content": [], "usage": usage})).input_tokens == 95
