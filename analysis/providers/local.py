"""A Hugging Face model in this process. Needs the extra `local`."""

import gc
import secrets
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig, LogitsProcessorList
from transformers.utils.logging import disable_progress_bar

from analysis.providers.base import Connection, Reply, Request, RequestError, SetupError, TemporaryError
from analysis.providers.chat_templates import prompt_text
from analysis.providers.safe_text import excerpt, is_wording, storable
from analysis.providers.thinking import without_thinking

_CANDIDATES = 20


class LocalModel:
    def __init__(self, connection: Connection) -> None:
        self._name, self._timeout = connection.model, connection.timeout
        self._lock = threading.Lock()
        self._starts: dict[tuple[str, ...], set[int]] = {(): set()}
        if not sys.stderr.isatty():
            disable_progress_bar()
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        # Nothing that comes with a model is run: no code of its own, and no pickles.
        source = {"trust_remote_code": False, "token": connection.key.strip() or None}
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(self._name, **source)
            # Half precision is slow on most CPUs.
            dtype = torch.float32 if device == "cpu" else "auto"
            model = AutoModelForCausalLM.from_pretrained(self._name, use_safetensors=True, dtype=dtype, **source)
            self._model = model.to(device).eval()
        except Exception as error:  # the hub, the tokenizer and the weights each have errors of their own
            reason = excerpt(str(error), connection.key.strip())
            raise SetupError(f"The model {self._name} could not be loaded: {reason}") from None
        ends = model.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id} - {None}
        # In place of the model's own, whose penalties and cut-offs would be settings that no run records.
        model.generation_config = GenerationConfig(
            eos_token_id=sorted(self._ends) or None, pad_token_id=min(self._ends, default=None)
        )
        self._window = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        self._exact_name = _with_revision(self._name)

    def complete(self, request: Request) -> Reply:
        if any(turn.image for turn in request.turns):
            raise RequestError("A local model takes no images. Serve it behind an OpenAI-compatible endpoint.")
        with self._lock:
            if self._model is None:
                raise SetupError("The model has been unloaded.")
            prompt = self._tokenizer(prompt_text(self._tokenizer, request), add_special_tokens=False)["input_ids"]
            room = min(request.max_tokens, self._window - len(prompt)) if self._window else request.max_tokens
            if room < 1:
                raise RequestError(f"The prompt has {len(prompt):,} tokens, and the model takes {self._window:,}.")
            chooser = _Chooser(self._tokenizer, request, self._starting(request.first_words), self._timeout)
            tokens = self._generate(prompt, room, chooser)
            return Reply(
                storable(self._tokenizer.decode(tokens, skip_special_tokens=True)),
                "finished" if tokens[-1] in self._ends else "cut_short",
                len(prompt),
                len(tokens),
                self._exact_name,
                chooser.first_tokens,
                ignored=("schema",) if request.schema else (),
            )

    def close(self) -> None:
        with self._lock:
            self._model = None
        gc.collect()
        torch.cuda.empty_cache()

    def _starting(self, words: tuple[str, ...]) -> set[int]:
        """The tokens that any spelling of these words could begin with."""
        if words not in self._starts:
            starts = {word[:length] for word in words for length in range(1, len(word) + 1)}
            texts = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
            self._starts[words] = {token for token, text in enumerate(texts) if text.strip().lower() in starts}
        return self._starts[words]

    def _generate(self, prompt: list[int], room: int, chooser: "_Chooser") -> list[int]:
        inputs = torch.tensor([prompt], device=self._model.device)
        try:
            output = self._model.generate(
                inputs,
                attention_mask=torch.ones_like(inputs),
                max_new_tokens=room,
                logits_processor=LogitsProcessorList([chooser]),
            )
        except torch.OutOfMemoryError:
            raise RequestError(f"There is not enough memory for a prompt of {len(prompt):,} tokens.") from None
        return list(output[0, len(prompt) :].tolist())


def _with_revision(name: str) -> str:
    """The hub's cache keeps each revision in a folder named after its commit."""
    if Path(name).is_dir():
        return name
    config = try_to_load_from_cache(name, "config.json")
    return f"{name}@{Path(config).parent.name[:12]}" if isinstance(config, str) else name


class _Chooser:
    """Picks each token. transformers would sample from PyTorch's global generator, which other threads share."""

    def __init__(self, tokenizer: Any, request: Request, wanted: set[int], timeout: float) -> None:
        self._wanted = wanted
        self._chosen: list[int] = []
        self.first_tokens: dict[str, float] | None = {} if request.wants_first_tokens else None
        self._tokenizer, self._timeout, self._deadline = tokenizer, timeout, time.monotonic() + timeout
        # The HTTP providers' default too.
        self._temperature = 1.0 if request.temperature is None else request.temperature
        seed = secrets.randbits(63) if request.seed is None else request.seed % 2**63
        self._generator = torch.Generator().manual_seed(seed)

    def __call__(self, _: Any, scores: Any) -> Any:
        if time.monotonic() > self._deadline:
            raise TemporaryError(f"No whole reply came within {self._timeout:g} seconds.")
        logits = scores[0].cpu().double()
        if not logits.max().isfinite():
            raise RequestError("The model's output is not a number.")
        if self._temperature > 0:
            weights = ((logits - logits.max()) / self._temperature).exp()
            token = int(torch.multinomial(weights, 1, generator=self._generator))
        else:
            token = int(logits.argmax())
        if self.first_tokens is not None and self._may_start_the_answer(token):
            self.first_tokens = self._likeliest(logits)
        self._chosen.append(token)
        only = torch.full_like(scores, -torch.inf)
        only[0, token] = 0
        return only

    def _may_start_the_answer(self, token: int) -> bool:
        """True of each token of thinking too, so the last of which it is true does start the answer."""
        so_far = without_thinking(self._tokenizer.decode(self._chosen))
        return not is_wording(so_far) and is_wording(self._tokenizer.decode([token]))

    def _likeliest(self, logits: Any) -> dict[str, float]:
        probabilities = logits.softmax(0)
        best = probabilities.topk(min(_CANDIDATES, len(logits))).indices.tolist()
        masses: defaultdict[str, float] = defaultdict(float)
        for token in dict.fromkeys([*best, *sorted(self._wanted)]):
            masses[storable(self._tokenizer.decode([token]))] += float(probabilities[token])
        return dict(masses)
