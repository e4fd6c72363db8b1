"""Chooses the client for a connection. Importing this loads none of them."""

from typing import get_args

from analysis.providers.base import Connection, Kind, Provider, SetupError

INSTALL_LINE = 'pip install ".[local]"'
# The kinds of provider that can do each thing. One of their models may still not.
GIVE_FIRST_TOKENS: tuple[Kind, ...] = ("openai", "local")
TAKE_IMAGES: tuple[Kind, ...] = ("openai", "anthropic")


def connect(connection: Connection) -> Provider:
    """Sends nothing to an endpoint. A local model is downloaded if need be, and loaded."""
    match connection.kind:
        case "openai":
            from analysis.providers.openai import OpenAI

            return OpenAI(connection)
        case "anthropic":
            from analysis.providers.anthropic import Anthropic

            return Anthropic(connection)
        case "local":
            try:
                from analysis.providers.local import LocalModel
            except ImportError as error:
                raise SetupError(
                    f"A local model needs PyTorch and transformers ({error}). "
                    f"In the project's folder, run: {INSTALL_LINE}"
                ) from None
            return LocalModel(connection)
    raise SetupError(f"There is no provider '{connection.kind}'. Choose from {', '.join(get_args(Kind))}.")
