"""The OpenAPI schema, and Schemathesis's requests from it. No worker runs, so no job of theirs is carried out."""

import os
from urllib.parse import urlsplit

import pytest
import requests
import schemathesis
from django.db import connection, transaction
from django.urls import resolve
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, settings

from annotation.models import Annotator, Answer, CheckAnswer, Judgment, ProlificListing
from tests.casebench_site.site import VIEWS, Site

EXAMPLES = int(os.environ.get("CASEBENCH_FUZZ_EXAMPLES", "4"))


def test_the_schema_is_valid_and_its_page_has_every_route(researcher):
    GENERATOR_STATS.reset()
    document = researcher.get("/api/v1/schema/").json()
    validate_schema(document)
    assert not GENERATOR_STATS
    routes = [name for name in VIEWS if name.startswith("api:") and name not in ("api:reference", "api:schema")]
    assert len(document["paths"]) == len(routes)
    page = researcher.get("/api/v1/").text
    assert all(path in page for path in document["paths"])
    assert "only the first so many queries that lack a draft" in page


@pytest.mark.system
@pytest.mark.parametrize("state", ["draft", "open"])
def test_schemathesis_finds_no_server_error(make_study, casebench, state):
    site, errors, statuses = Site(make_study, casebench), {}, set()
    site.client.cookies.update(site.cookies["owner"])
    if state == "draft":
        for model in (Answer, CheckAnswer, Judgment, ProlificListing, Annotator):
            model.objects.all().delete()
        with connection.cursor() as cursor:
            cursor.execute("UPDATE annotation_study SET state = 'draft', opened_at = NULL")

    def fuzz(operation, mode):
        name = resolve(operation.path.replace("{id}", "1").replace("{", "").replace("}", "")).view_name
        real = urlsplit(site.path(name)[0]).path

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode))
        def send(case):
            sent = case.as_transport_kwargs(base_url="http://testserver")
            request = requests.Request(
                **sent
                | {"headers": {"Content-Type": case.media_type} if "data" in sent and "files" not in sent else {}}
            ).prepare()
            # Real ids, or nearly every request would end at a 404.
            path = f"{real}?{urlsplit(request.url).query}"
            with transaction.atomic():
                response = site.client.generic(
                    request.method, path, request.body or b"", request.headers.get("Content-Type") or ""
                )
                transaction.set_rollback(True)
            statuses.add(response.status_code)
            if response.status_code >= 500:
                errors[operation.label] = (path, request.body, repr(response.exc_info and response.exc_info[1]))

        send()

    for operation in (
        each.ok()
        for each in schemathesis.openapi.from_dict(site.client.get("/api/v1/schema/").json()).get_all_operations()
    ):
        takes_input = operation.body or operation.query
        for mode in schemathesis.GenerationMode if takes_input else [schemathesis.GenerationMode.POSITIVE]:
            fuzz(operation, mode)
    assert not errors, "\n".join(map(str, errors.items()))
    assert {200, 201, 400} <= statuses
