"""The browser of tasks, where one query has many vignettes."""

import pytest

from tests.support.factorial import FACTORS, factorial_study
from tests.support.studies import start

pytestmark = pytest.mark.django_db


@pytest.fixture
def study(tmp_path):
    """Its one query has 72 vignettes."""
    study = factorial_study(tmp_path, queries=1, factors=FACTORS | {"items": list("uvwxyz")}, annotators=30)
    start(study, "ann").finish("unsafe")
    assert study.tasks.count() > 50
    return study


def test_the_list_shows_a_few_vignettes_and_counts_the_rest(study, researcher):
    page = researcher.get("/studies/museum/tasks/").text

    assert f"These are 3 of its {study.tasks.count()} vignettes." in page
    assert ", ".join(study.tasks.order_by("pk")[0].levels.values()) in page
    assert "Conditions differ" not in page


def test_a_link_to_a_vignette_opens_its_page(study, researcher):
    task = study.tasks.order_by("pk")[20]
    link = {"query_id": "q0", "condition": "vignettes", "combination": task.combination}
    page = researcher.get("/studies/museum/task/", link).text

    assert 'chosen" id="condition-21"' in page
    assert "These are vignettes 19 to 24 of" in page
    assert f"<bdi>items</bdi></dt><dd><bdi>{task.levels['items']}</bdi>" in page
    assert "These are vignettes 1 to 6 of" in researcher.get("/studies/museum/task/", link | {"page": 1}).text
    assert researcher.get("/studies/museum/task/", link | {"combination": "other"}).status_code == 404


def test_the_api_gives_every_vignette_a_part_at_a_time(study, researcher):
    def part(offset):
        return researcher.get("/api/v1/studies/museum/task/", {"query_id": "q0", "offset": offset})

    first, second = part(0).json(), part(50).json()
    tasks = [*first["tasks"], *second["tasks"]]

    assert first["task_count"] == study.tasks.count()
    assert [task["levels"] for task in tasks] == [task.levels for task in study.tasks.order_by("pk")]
    assert sum(task["votes"].get("unsafe", 0) for task in tasks) == 6
    assert part(100).status_code == 400
