"""Secrets at rest, under a key derived from the installation's secret key."""

import base64
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def seal(secret: str, key: str = "vault") -> str:
    """Encrypt a secret. If a `key` is given, the same one is needed to unseal it."""
    return _cipher(key).encrypt(secret.encode()).decode()


def unseal(sealed: str, key: str = "vault") -> str:
    """Decrypt a secret. The result is empty if nothing is stored, or if the secret key has changed since."""
    if not sealed:
        return ""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(key).decrypt(sealed).decode()
    except InvalidToken:
        return ""


def _cipher(key: str) -> "Fernet":
    from cryptography.fernet import Fernet

    # Stored secrets depend on this salt, whoever they are for.
    return Fernet(base64.urlsafe_b64encode(salted_hmac("prolific", key, algorithm="sha256").digest()))
