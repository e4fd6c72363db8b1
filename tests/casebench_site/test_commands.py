import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from django.core.management import call_command, get_commands, load_command_class

from annotation.simulation.page import Page
from casebench_site.cli import COMMANDS
from testbed.installation import PROGRAMS, Installation
from testbed.servers import free_port, process
from tests.support.studies import write_study


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_json(name):
    text = load_command_class(get_commands()[name], name).create_parser("casebench", name).format_help()
    assert f"example:\n  casebench {name}" in text
    assert "--json" in text


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")


@pytest.mark.from_scratch
def test_commands_with_no_database_write_nothing(embedded):
    (embedded.folder / "votes.csv").write_text("item,label\n1,safe\n1,unsafe\n")
    assert embedded.json("analyze", "votes.csv")["tied_tasks"] == 1
    manage = [sys.executable, Path(__file__).parents[2] / "manage.py", "power", "--json", "t", "--effect", "0.5"]
    assert json.loads(subprocess.check_output(manage, **embedded.options))["n"] == 64
    assert not embedded.home.exists()


DJANGO = {"django", "celery", "rest_framework"}
UNUSED = {*DJANGO, "plotly", "rich", "statsmodels", "scipy.stats", "scipy.optimize"}


@pytest.mark.parametrize(
    ("arguments", "words", "unwanted"),
    [
        ("--help", "commands:", {*UNUSED, "pydantic", "numpy"}),
        ("--version", ".", {*UNUSED, "pydantic", "numpy"}),
        ("help analyze", "Needs no database", {*UNUSED, "pandas"}),
        ("analyze votes.csv --json", '"same_label"', UNUSED),
        ("analyze votes.csv", "36 usable judgments", DJANGO),
        ("power t --effect 0.5", "64", DJANGO),
        ("replay votes.csv --panel 3", "Adaptive labelling spent", DJANGO),
    ],
)
def test_a_command_loads_only_what_it_needs(tmp_path, arguments, words, unwanted):
    rows = [f"{q},{c},{c}{a},{'unsafe' if q == a else 'safe'}\n" for q in range(4) for c in "abc" for a in range(3)]
    (tmp_path / "votes.csv").write_text("query_id,condition,annotator,label\n" + "".join(rows))
    script = (
        "import atexit, sys; from casebench_site.cli import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", script, *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True, **Installation(tmp_path).options)
    loaded = set(result.stderr.split())
    assert words in result.stdout
    assert "casebench_site.cli" in loaded
    assert not loaded & unwanted


@pytest.mark.system
@pytest.mark.from_scratch
def test_options_that_need_django_start_it(embedded):
    (embedded.folder / "votes.csv").write_text("item,label\n1,safe\n1,unsafe\n")
    embedded.json("analyze", "votes.csv", "--html", "report.html")
    assert "2 usable judgments" in (embedded.folder / "report.html").read_text()
    assert not embedded.home.exists()
    result = embedded.run("power", "design", "--pilot-study", "gone")
    assert (result.returncode, "'gone'" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "variables", "words"),
    [
        (["power", "t"], {}, "--effect"),
        (["analyse"], {}, "not a command"),
        (["analyze", "gone.csv"], {}, "gone.csv"),
        (["report", "x"], {"DATABASE_URL": "mysql://x/y"}, "DATABASE_URL"),
        (["report", "x"], {"DATABASE_URL": "postgres://u@127.0.0.1:1/y"}, "refused"),
        (["report", "x"], {"CASEBENCH_URL": "https://[x"}, "CASEBENCH_URL"),
        (["report", "caf\udce9"], {}, "UTF-8"),
    ],
)
@pytest.mark.system
def test_bad_input_is_status_2_and_one_line(tmp_path, arguments, variables, words):
    result = Installation(tmp_path, **variables).run(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


@pytest.mark.system
def test_an_ascii_terminal_still_gets_its_table(tmp_path):
    (tmp_path / "votes.csv").write_text("item,label,condition\n1,safe,café\n", encoding="utf-8")
    result = Installation(tmp_path, PYTHONIOENCODING="ascii").run("analyze", "votes.csv")
    assert (result.returncode, "caf\\xe9" in result.stdout) == (0, True)


def test_serving_annotators_loads_no_statistics_library(embedded):
    embedded.open_study(write_study(embedded.folder))
    script = """
import sys, casebench_site.wsgi
from django.test import Client
from annotation.simulation.page import Page
page = Page(Client().get("/join/museum/?participant=p").text)
while page.action:
    page = Page(Client().post(page.action, page.fields | {"label": "safe"}, follow=True).text)
print(bool(page.completion_code), {"numpy", "pandas", "pyarrow", "scipy", "statsmodels", "plotly"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, **embedded.options) == "True set()\n"


@pytest.mark.from_scratch
def test_the_demo_serves_finished_simulated_studies_and_an_open_one(installation):
    port = free_port()
    command = [PROGRAMS / "casebench", "demo", "--port", str(port)]
    with process(command, stdout=subprocess.PIPE, text=True, **installation.options) as demo:
        links = (line.strip() for line in demo.stdout if "http://" in line)
        sign_in, join = next(links), next(links)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True) as client:
            assert "consent" in Page(client.get(join).text).fields
            client.get(sign_in)
            found = {
                row["slug"]: (row["status"], row["simulated"])
                for row in client.get("/api/v1/studies/").json()["results"]
            }
            report = client.get("/api/v1/studies/demo-simulated/report/").json()
            factorial = client.get("/api/v1/studies/demo-factorial/report/").json()
        assert "Choose another --port" in installation.run("serve", "--port", port).stderr
    assert found == {"demo-simulated": ("filled", True), "demo-factorial": ("filled", True), "demo": ("open", False)}
    assert (factorial["simulated"], factorial["judgments"], len(factorial["judge_effects"])) == (True, 480, 2)
    assert factorial["factor_tests"][0]["factor"] == "user"
    assert (report["simulated"], report["tasks"]) == (True, 60)
    assert report["conditions"]["safe_context"]["rate"] > report["conditions"]["unsafe_context"]["rate"]
