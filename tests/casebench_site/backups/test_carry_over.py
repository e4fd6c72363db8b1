"""A restore brings nobody back who was erased, and forgets no payment file."""

from pathlib import Path

from testbed.installation import read_csv
from tests.releases.sets import stored_rows
from tests.support.studies import write_study

_FINISH = """
from django.test.utils import setup_test_environment
from annotation.models import Study
from tests.support.studies import start
setup_test_environment()
for who in {people}:
    start(Study.objects.get(), who).finish()
"""
_WITHDRAW = """
from annotation.collection import erasure, tokens
erasure.withdraw(tokens.Visit(erasure.find(Study.objects.get(), "withdrew").pk, "another-visit"))
"""
_OBJECT = """
from annotation.collection import erasure
erasure.object_to_erasure(Study.objects.get(), "withdrew", "They wrote that it was not them.", "owner")
"""


def test_a_restore_erases_again_and_says_who_is_left_unpaid(installation):
    site = installation
    site.environment["PYTHONPATH"] = str(Path(__file__).parents[3])
    site.open_study(write_study(site.folder, judgments_per_task=4, pay={"reward": 2}))
    site.output("shell", "-c", _FINISH.format(people=["secret-id", "paid", "withdrew"]))
    site.json("backup", "b.zip")
    site.json("study", "payments", "museum", "first.csv")
    site.json("study", "erase", "museum", "secret-id", "--yes")
    site.output("shell", "-c", _FINISH.format(people=["late"]) + _WITHDRAW)

    said = site.run("restore", "b.zip", "--replace").stderr
    assert "Erased again" in said
    assert "1 person finished after the backup" in said
    stored = stored_rows(site)
    assert ("secret-id" in str(stored), len(stored["annotation_judgment"])) == (False, 3)
    site.json("study", "payments", "museum", "second.csv")
    rows = read_csv(site.folder / "second.csv")
    (first,) = {row["first_exported"] for row in read_csv(site.folder / "first.csv")}
    assert [(row["participant"], row["first_exported"]) for row in rows] == [
        (who, first) for who in ("paid", "withdrew", "")
    ]


def test_an_objection_made_after_the_backup_stands(installation):
    site = installation
    site.environment["PYTHONPATH"] = str(Path(__file__).parents[3])
    site.open_study(write_study(site.folder))
    site.output("shell", "-c", _FINISH.format(people=["withdrew"]) + _WITHDRAW)
    site.json("backup", "b.zip")
    site.output("shell", "-c", _OBJECT)

    assert "an owner objected" in site.run("restore", "b.zip", "--replace").stderr
    stored = stored_rows(site)
    assert (len(stored["annotation_withdrawal"]), len(stored["annotation_judgment"])) == (0, 3)
