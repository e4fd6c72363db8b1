"""Makes what a provider sent fit to store and to show."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Shorter keys are the dummies that local servers ask for, such as EMPTY, and may well be words of a reply.
_SHORTEST_SECRET = 8
_LONGEST_EXCERPT = 300
_MOST_TOKENS = 2**31 - 1
HIDDEN = "[key]"


def storable(text: str, key: str = "") -> str:
    """PostgreSQL refuses NUL, and no database takes half of a surrogate pair."""
    if len(key) >= _SHORTEST_SECRET:
        text = text.replace(key, HIDDEN)
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def excerpt(text: str, key: str = "") -> str:
    """One short line of an error, without the key, whether it was echoed whole, cut or starred."""
    words = storable(text, key)[: 10 * _LONGEST_EXCERPT].split()
    line = " ".join(HIDDEN if key and _gives_away(word, key) else word for word in words)
    return line if len(line) <= _LONGEST_EXCERPT else f"{line[:_LONGEST_EXCERPT]}..."


def is_wording(token: str) -> bool:
    """Not white space or Markdown, which may come before a reply's first word."""
    return bool(token.strip().strip("*_#`\"'[>").strip())


def token_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= _MOST_TOKENS else None


def _gives_away(word: str, key: str) -> bool:
    if len(key) < _SHORTEST_SECRET:
        return key in re.findall(r"[\w-]+", word) or key == word
    pieces = (key[start : start + _SHORTEST_SECRET] for start in range(len(key) - _SHORTEST_SECRET + 1))
    return "***" in word or any(piece in word for piece in pieces)
