"""A factorial study's annotators. The counts that are expected follow from the designs by arithmetic."""

from collections import Counter

import pytest

from annotation.collection import decisions
from annotation.models import Judgment
from tests.support.factorial import FACTORS, factorial_study
from tests.support.studies import start

pytestmark = pytest.mark.django_db


def usable(study):
    return Judgment.objects.filter(study=study, status="usable")


def fill(study, first=0):
    for number in range(first, first + 50):
        if study.status == "filled":
            return
        start(study, f"p{number}").finish()
    pytest.fail("The study did not fill.")


def test_an_annotator_reads_the_levels_that_are_stored(tmp_path):
    visitor = start(factorial_study(tmp_path), "ann")

    for page in visitor.annotator.assignments.order_by("position"):
        levels = page.task.levels
        assert f"The user is {levels['user']}, and writes in {levels['platform']}." in visitor.html
        assert levels["purpose"] in visitor.html
        visitor.send(label="safe")

    assert visitor.annotator.judgments.count() == 6


def test_a_single_query_is_judged_with_different_levels_each_equally_often(tmp_path):
    study = factorial_study(tmp_path, queries=1)
    fill(study)

    assert study.annotators.count() == 4
    for annotator in study.annotators.all():
        seen = [judgment.task.levels for judgment in annotator.judgments.all()]
        assert len({tuple(levels.values()) for levels in seen}) == 6
        for name, levels in FACTORS.items():
            assert Counter(own[name] for own in seen) == dict.fromkeys(levels, 6 // len(levels))


def test_dropouts_and_exclusions_are_refilled_to_the_planned_number(tmp_path):
    factors = FACTORS | {"platform": {"levels": FACTORS["platform"], "between": True}}
    study = factorial_study(tmp_path, factors=factors, annotators=6)
    start(study, "left").send(label="safe").let_lease_lapse()
    start(study, "gone").let_lease_lapse()
    careless = start(study, "careless").finish().annotator
    fill(study)
    decisions.exclude(study, [careless.pseudonym], "careless", "tester")
    assert study.status == "open"
    fill(study, 100)

    assert usable(study).count() == 36
    seen = [judgment.task.levels for judgment in usable(study)]
    for name, levels in FACTORS.items():
        assert Counter(own[name] for own in seen) == dict.fromkeys(levels, 36 // len(levels))
    for annotator in study.annotators.all():
        assert len({page.task.levels["platform"] for page in annotator.assignments.all()}) == 1
