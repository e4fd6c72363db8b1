"""Notices a server that cut a prompt to fit its context window. Ollama does, from the start, and reports no error.

The only trace is the count of input tokens. Where that looks like a full window, the request is sent again with a
little more text, for one token of reply. If the count stays the same, the server is not reading all that it is sent.
"""

from collections.abc import Callable
from dataclasses import replace

from analysis.providers.base import ProviderError, Reply, Request, RequestError

_PADDING = "\n\nThis sentence only makes the message a little longer."
_SMALLEST_WINDOW = 200
# Ollama's smallest default window is 2,048 tokens, and it keeps as little as half of one.
_SMALLEST_USUAL = 1_000
# Twice what English takes.
_MOST_BYTES_PER_TOKEN = 8


def checked_for_cuts(request: Request, reply: Reply, ask: Callable[[Request], Reply], *, is_ollama: bool) -> Reply:
    """The reply, with the tokens of any second request added. Raises a `RequestError` if the prompt was cut."""
    read = reply.input_tokens
    if read is None or not _may_be_cut(request, read, is_ollama):
        return reply
    # On the first turn, since whole turns are dropped from the start too.
    first, *others = request.turns
    turns = (replace(first, text=first.text + _PADDING), *others)
    try:
        longer = ask(replace(request, turns=turns, max_tokens=1, wants_first_tokens=False))
    except RequestError:
        # A server that rejects a prompt for its length cuts none.
        return reply
    except ProviderError as error:
        error.maybe_billed = True
        raise
    written = None if reply.output_tokens is None else reply.output_tokens + (longer.output_tokens or 0)
    both = replace(reply, input_tokens=read + (longer.input_tokens or 0), output_tokens=written)
    if longer.input_tokens == read:
        raise RequestError(
            f"The server read only {read:,} tokens of the prompt, and cut off its start. Give the model a larger "
            "context window (for Ollama, set OLLAMA_CONTEXT_LENGTH and restart it), then resume.",
            discarded=both,
        )
    return both


def _may_be_cut(request: Request, read: int, is_ollama: bool) -> bool:
    if read < _SMALLEST_WINDOW:
        return False
    if is_ollama and (read >= _SMALLEST_USUAL or len(request.turns) > 1):
        return True
    # Windows are powers of two, and a few tokens more or fewer are kept.
    fills_a_window = any(size.bit_count() == 1 for size in range(read - 4, read + 2))
    if fills_a_window and (is_ollama or read >= _SMALLEST_USUAL):
        return True
    return sum(len(turn.text.encode()) for turn in request.turns) > _MOST_BYTES_PER_TOKEN * read
