"""What each release stored opens whole. The expected values are that release's own database, report and export."""

import json

import httpx
import pytest

from tests.releases.sets import DATABASE, FIRST, SETS, arrive, facts, lost, new_embedded, send, stored_rows, unpack
from tests.support.installation import read_csv
from tests.support.invariants import check_installation

STORED = [path for release in SETS for path in (release / DATABASE, release / "backup.zip") if path.exists()]
each_release = pytest.mark.parametrize("release", SETS, ids=lambda release: release.name)


def assert_holds(new, old, where="report"):
    """Later releases may add keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, rel=1e-6) if isinstance(old, float) else old), where


def assert_same_report(report, path):
    released = json.loads(path.read_text())
    # Their wording may improve.
    released["warnings"] = [{"code": warning["code"]} for warning in released["warnings"]]
    assert_holds(report, released)


def assert_same_export(folder, release):
    for path in (release / "export").rglob("*.*"):
        name = path.relative_to(release / "export")
        if path.suffix == ".csv":
            assert_holds(read_csv(folder / name), read_csv(path), str(name))
        elif path.suffix == ".png":
            assert (folder / name).read_bytes() == path.read_bytes()


def upgrade(stored, site, released):
    if stored.name != DATABASE:
        site.json("restore", stored)
    elif "DATABASE_URL" in site.environment:
        # Loaded into the release's own tables, so PostgreSQL runs the later migrations on these rows too.
        released.json("backup", "moved.zip")
        site.json("restore", released.folder / "moved.zip")
    else:
        unpack(stored.parent, site).json("study", "status", "museum")


def test_the_sets_are_found():
    assert FIRST in SETS


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_installation_opens_whole_and_goes_on(installation, tmp_path, stored):
    release, known = stored.parent, facts(stored.parent)
    released = unpack(release, new_embedded(tmp_path / "released"))
    before = stored_rows(released)
    upgrade(stored, installation, released)
    after = stored_rows(installation)
    assert lost(before, after) == {}
    assert len(after["annotation_judgment"]) == len(before["annotation_judgment"]) > 30
    check_installation(installation)

    assert_same_report(installation.json("report", "museum"), release / "report.json")
    for path in release.glob("report-*.json"):
        assert_same_report(installation.json("report", path.stem.removeprefix("report-")), path)
    installation.json("export", "museum", "export")
    assert_same_export(tmp_path / "export", release)
    unseal = "from analysis.models import Endpoint as E; from annotation.database.vault import unseal as u; "
    sign = "from annotation.collection.tokens import simulation_key as k; "
    sign += "from annotation.studies.lifecycle import find; "
    script = unseal + sign + "print(u(E.objects.get().sealed_key), k(find('museum')))"
    endpoint_key, simulation_key = installation.run("shell", "-v0", "-c", script).stdout.split()
    assert endpoint_key == known["endpoint_key"]

    with installation.serving(celery=()) as url:
        bearer = {"Authorization": f"Bearer {known['api_token']}"}
        listed = httpx.get(f"{url}/api/v1/studies/", headers=bearer, timeout=60).json()
        assert listed["count"] == len(before["annotation_study"])
        # The form that the release had shown, and then a newcomer, simulated like all the study's annotators.
        for page in (
            send(url, known["mid_run"]["action"], known["mid_run"]["fields"] | {"label": "safe"}),
            arrive(url, "newcomer", simulated=simulation_key),
        ):
            while page.action:
                page = send(url, page.action, page.fields | {"label": "safe", "practice": "safe"})
            assert page.completion_code
    people = {row["annotator"]: row for row in installation.exported("museum", "annotators.csv")}
    assert [people[known["mid_run"]["pseudonym"]][name] for name in ("status", "usable")] == ["finished", "4"]
    assert len(people) == len(read_csv(release / "export" / "annotators.csv")) + 1
    check_installation(installation)


@each_release
def test_a_stored_export_gives_the_figures_of_its_release(casebench, db, release):
    assert_same_report(casebench("analyze", release / "export"), release / "report.json")
    casebench("import", "copy", release / "export")
    report, released = casebench("report", "copy"), json.loads((release / "report.json").read_text())
    figures = ("judgments", "annotators", "conditions", "comparisons", "agreement", "models", "task_rates")
    assert_holds(report, {name: released[name] for name in figures})
