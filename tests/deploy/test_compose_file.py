"""The deployment's files, as the real `docker compose config` reads them."""

import json
import re
import shlex

import pytest

from tests.deploy.compose import ROOT, config, filled_in, services

pytestmark = pytest.mark.system
PLATFORM = {"web", "worker", "slow-worker", "beat"}


def test_one_step_migrates_and_every_other_service_is_checked():
    found = services(filled_in())
    assert set(found) == PLATFORM | {"migrate", "postgres", "redis"}
    assert [name for name, service in found.items() if "migrate" in service["command"]] == ["migrate"]
    assert found["migrate"]["depends_on"]["postgres"]["condition"] == "service_healthy"
    assert {found[name]["depends_on"]["migrate"]["condition"] for name in PLATFORM} == {
        "service_completed_successfully"
    }
    assert [name for name, service in found.items() if "healthcheck" not in service] == ["migrate"]
    assert [volume["target"] for volume in found["postgres"]["volumes"]] == ["/var/lib/postgresql/data"]


def test_only_the_proxy_can_be_reached_from_other_machines():
    found = services(filled_in(COMPOSE_PROFILES="https", CASEBENCH_PORT="8000-8003"))
    published = {(name, port.get("host_ip")) for name, service in found.items() for port in service.get("ports", ())}
    assert published == {("web", "127.0.0.1"), ("proxy", None)}


def test_a_models_key_of_any_name_reaches_only_the_services_that_use_it():
    found = services(filled_in(OPENAI_API_KEY="built-in"), "MY_LAB_2_API_KEY=custom\nCASEBENCH_HOME=/elsewhere\n")
    for variable, key in (("OPENAI_API_KEY", "built-in"), ("MY_LAB_2_API_KEY", "custom")):
        given = {name: service["environment"].get(variable) for name, service in found.items()}
        assert given == dict.fromkeys(found) | {"web": key, "slow-worker": key}
    assert {found[name]["environment"]["CASEBENCH_HOME"] for name in PLATFORM} == {"/data"}


@pytest.mark.parametrize("name", filled_in())
def test_no_secret_has_a_default(name):
    result = config(filled_in() | {name: ""})
    assert result.returncode != 0
    assert re.search(rf"{name} is missing a value: put .* in \.env", result.stderr)


def test_the_example_has_every_variable_and_no_value():
    example = dict(re.findall(r"(?m)^(\w+)=(.*)", (ROOT / ".env.example").read_text()))
    text = (ROOT / "docker-compose.yml").read_text()
    used = {*re.findall(r"\$\{(\w+)", text), *re.findall(r"(?m)^ +([A-Z_]+):$", text), "COMPOSE_PROFILES"}
    assert example == dict.fromkeys(used, "")


def test_the_image_is_not_root_and_gets_the_files_that_it_copies():
    dockerfile = (ROOT / "Dockerfile").read_text()
    assert re.findall(r"(?m)^USER (.*)", dockerfile.rpartition("\nFROM ")[2]) == ["10001:10001"]
    assert json.loads(re.search(r"(?m)^CMD (.*)", dockerfile)[1]) == services(filled_in())["web"]["command"]
    copied = {source for line in re.findall(r"(?m)^COPY (?!--)(.*)", dockerfile) for source in shlex.split(line)[:-1]}
    assert copied == set(re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text()))
    assert all((ROOT / source).exists() for source in copied)
