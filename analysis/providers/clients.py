"""Chooses the client for a connection. Importing this loads none of them."""

from dataclasses import dataclass

from analysis.providers.base import Connection, Kind, Provider, SetupError

INSTALL_LINE = 'pip install ".[local]"'


@dataclass(frozen=True)
class Abilities:
    """What a kind of provider can do at best. One of its models may do less."""

    first_tokens: bool
    images: bool


_ABILITIES: dict[Kind, Abilities] = {
    "openai": Abilities(first_tokens=True, images=True),
    "anthropic": Abilities(first_tokens=False, images=True),
    "local": Abilities(first_tokens=True, images=False),
}


def abilities(kind: Kind) -> Abilities:
    return _ABILITIES[kind]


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
    raise SetupError(f"There is no provider '{connection.kind}'. Choose from {', '.join(_ABILITIES)}.")
