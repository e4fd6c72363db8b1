"""The endpoints that researchers choose among, and their keys. A key goes to its own address and nowhere else."""

import os
import re
from importlib.util import find_spec
from urllib.parse import urlsplit

from django.db import transaction

from analysis.common.errors import ByPlace, InputError, Option, mention
from analysis.common.vocabulary import listing
from analysis.models import Allowance, Endpoint, ModelJob
from analysis.providers.base import SetupError
from analysis.providers.clients import INSTALL_LINE
from annotation.database import vault

Kind = Endpoint.Kind
HTTP_KINDS = (Kind.OPENAI.value, Kind.ANTHROPIC.value)
BUILT_IN = {
    name: Endpoint(name=name, kind=name, address=address, key_variable=variable)
    for name, address, variable in (
        ("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
        ("local", "", ""),
    )
}
# What a header can carry. Anything else would be quoted in the HTTP library's complaint.
_KEY = re.compile(r"[!-~]{1,4000}")
WHERE_LISTED = ByPlace(command=" To see them all: casebench endpoint list")


class AdministratorsOnlyError(InputError):
    http_status = 403


def every() -> list[Endpoint]:
    return [*BUILT_IN.values(), *Endpoint.objects.all()]


def find(name: str) -> Endpoint:
    known = {endpoint.name: endpoint for endpoint in every()}
    if name not in known:
        remedy = mention("For {provider}, use one of: {known}.", known=listing(known))
        raise InputError(f"There is no endpoint '{listing([name])}'. ", remedy)
    return known[name]


def choose(name: str, base_url: str | None, *, administrator: bool) -> Endpoint:
    """With an address, the name gives only the kind, and no key is sent."""
    if base_url is None:
        return find(name)
    if not administrator:
        raise AdministratorsOnlyError(
            mention("Only an administrator sets an address. Choose an endpoint with {provider}.")
        )
    if name not in HTTP_KINDS:
        raise InputError(
            mention("{base_url} goes with {provider} "), " or ".join(HTTP_KINDS), ". Remove one of the two."
        )
    address = _checked_address(base_url)
    return BUILT_IN[name] if address == BUILT_IN[name].address else Endpoint(kind=name, address=address)


@transaction.atomic
def save(name: str, kind: str, address: str, *, key_variable: str = "", key: str = "") -> Endpoint:
    """Replaces an endpoint of that name whole, so that its old key cannot follow a new address."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}", name):
        raise InputError("An endpoint's name has up to 50 letters, digits, hyphens or underscores.")
    if name.lower() in BUILT_IN:
        raise InputError(f"The endpoint '{name}' is built in. Choose another name.")
    if kind not in HTTP_KINDS:
        raise InputError(f"An endpoint's kind is {' or '.join(HTTP_KINDS)}.")
    address, key = _checked_address(address), key.strip()
    if key and key_variable:
        raise InputError("Give either a key or the variable that holds one, not both.")
    if key and not _KEY.fullmatch(key):
        raise InputError("That is not a key: it has spaces or unusual characters. Copy it again.")
    if key_variable:
        _check_variable(name, key_variable, address)
    values = {"kind": kind, "address": address, "key_variable": key_variable, "sealed_key": key and vault.seal(key)}
    return Endpoint.objects.update_or_create(name=name, defaults=values)[0]


@transaction.atomic
def remove(name: str) -> None:
    """Its allowances go too, so that they do not pass to a later endpoint of that name."""
    if name in BUILT_IN:
        raise InputError(f"The endpoint '{name}' is built in, and cannot be removed.")
    if not Endpoint.objects.filter(name=name).delete()[0]:
        raise InputError(f"There is no endpoint '{listing([name])}'.", WHERE_LISTED)
    Allowance.objects.filter(endpoint=name).delete()


def describe(endpoint: Endpoint) -> dict[str, object]:
    return {
        "name": endpoint.name,
        "kind": endpoint.kind,
        "base_url": endpoint.address or None,
        "key_variable": endpoint.key_variable or None,
        "has_stored_key": bool(endpoint.sealed_key),
        "built_in": endpoint.name in BUILT_IN,
    }


def key_for(job: ModelJob) -> str:
    """Empty where none is needed."""
    if not job.endpoint:
        return ""
    endpoint = next((found for found in every() if found.name == job.endpoint), None)
    if endpoint is None or (endpoint.kind, endpoint.address) != (job.kind, job.address):
        raise SetupError(f"The endpoint '{job.endpoint}' has been changed or removed since this run began.")
    if endpoint.key_variable:
        key = os.environ.get(endpoint.key_variable, "").strip()
        if not _KEY.fullmatch(key):
            raise SetupError(f"The endpoint '{endpoint.name}' needs a key in the variable {endpoint.key_variable}.")
        return key
    key = vault.unseal(endpoint.sealed_key)
    if endpoint.sealed_key and not key:
        raise SetupError(f"The key of '{endpoint.name}' was stored under another secret key. Store it again.")
    return key


def obstacle(job: ModelJob) -> str:
    """What would stop this process from carrying the job out. A worker may have what it lacks."""
    if job.kind == Kind.LOCAL and not (find_spec("torch") and find_spec("transformers")):
        return f"A local model needs PyTorch and transformers. In the project's folder, run: {INSTALL_LINE}"
    try:
        key_for(job)
    except SetupError as error:
        return str(error)
    return ""


def _checked_address(text: str) -> str:
    address = text.strip().rstrip("/")
    try:
        parts = urlsplit(address)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_web = False
    # Addresses are shown to everyone, so one that could hold a key is neither kept nor repeated.
    if not is_web or not re.fullmatch(r"[!-~]{1,500}", address) or set(address) & set("?#") or "@" in parts.netloc:
        raise InputError(
            Option("base_url"), " must look like http://localhost:11434/v1, with no password and no query string."
        )
    return address


def _check_variable(name: str, variable: str, address: str) -> None:
    # Or the page could send any of the server's secrets to any address.
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,90}_API_KEY", variable):
        raise InputError("The name of a key's variable is in capitals and ends in _API_KEY, as in GROQ_API_KEY.")
    for other in every():
        if other.key_variable == variable and other.address != address:
            remedy = "Remove that endpoint first, or use" if other.name == name else "Use"
            raise InputError(f"{variable} is the key of '{other.name}' at {other.address}. {remedy} another variable.")
