"""A study's row for Prolific, and what must hold before it is used."""

import ipaddress
from urllib.parse import urlsplit

from django.conf import settings

from analysis.common.errors import ByPlace, InputError
from annotation.database import vault
from annotation.models import ProlificListing, Study
from annotation.recruiters.prolific.client import Client
from annotation.recruiters.prolific.recruiter import Prolific

UNREADABLE_TOKEN = "The API token cannot be read, since the secret key has changed. Store the token again."
_PRIVATE_ENDINGS = (".localhost", ".local", ".internal", ".lan", ".home.arpa", ".test", ".invalid")


def of(study: Study) -> ProlificListing:
    """Return the study's listing. A new one is not saved until there is something to store."""
    if study.procedure.recruiter["type"] != "prolific":
        raise InputError(f"The study '{study}' does not recruit on Prolific. Its file needs 'recruiter: prolific'.")
    listing = ProlificListing.objects.filter(study=study).first() or ProlificListing(study=study)
    # If simulated annotators joined a study that was there already, its real ones must still be paid.
    if not listing.remote_id:
        require_real(study)
    return listing


def require_real(study: Study) -> None:
    if study.simulated:
        raise InputError(f"The study '{study}' is simulated, and simulated studies never go to Prolific.")


def terms(listing: ProlificListing) -> Prolific:
    """Return the study's settings for Prolific, with the changes that were made to its draft."""
    return Prolific.model_validate(listing.study.procedure.recruiter | listing.terms)


def client(listing: ProlificListing) -> Client:
    if not listing.sealed_token:
        where = ByPlace(command=f": casebench prolific token {listing.study}", page=" on the Prolific tab.")
        raise InputError("This needs Prolific's API token. Store one", where)
    if not (token := vault.unseal(listing.sealed_token)):
        raise InputError(UNREADABLE_TOKEN)
    return Client(token)


def linked_client(listing: ProlificListing) -> Client:
    api = client(listing)
    if not listing.remote_id:
        raise InputError(f"The study '{listing.study}' is not on Prolific yet. Create the draft, or link a study.")
    return api


def study_url(listing: ProlificListing, site: str = "") -> str:
    study = listing.study
    return str(settings.CASEBENCH_URL or site) + study.join_path + terms(listing).link_query()


def require_public_address() -> None:
    parts = urlsplit(settings.CASEBENCH_URL)
    host = (parts.hostname or "").rstrip(".")
    try:
        public = ipaddress.ip_address(host).is_global
    except ValueError:
        public = "." in host and not host.endswith(_PRIVATE_ENDINGS)
    if parts.scheme != "https" or not public:
        raise InputError("Prolific needs a public HTTPS address. Set CASEBENCH_URL, such as https://study.example.org")


def require_ready_for_people(listing: ProlificListing) -> None:
    """Refuse unless the study can take people. Call it before anything that makes Prolific send them."""
    require_public_address()
    study = Study.objects.get(pk=listing.pk)
    require_real(study)
    if study.status != Study.State.OPEN:
        raise InputError(f"The study '{study}' is {study.status}, so it would turn people away. It must be open.")
    if listing.mismatch:
        raise InputError(listing.mismatch)
