"""The secrets in invitations and API tokens."""

import hashlib
import secrets


def new() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """Return the hash that is stored of a secret. With 256 random bits, it needs neither a salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
