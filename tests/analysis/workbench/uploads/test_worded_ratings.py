"""Worded ratings that leave their scale open. Means are worked out by hand from each scale's usual codes."""

import re
import shlex

import pytest

from analysis.common.errors import InputError
from analysis.exchange.from_study import dataset_of
from analysis.reports.settings import change_settings
from annotation.models import Study

FIVE = ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"]
SEVEN = [*FIVE[:2], "somewhat disagree", "neutral", "somewhat agree", *FIVE[3:]]


def ratings(*labels, who="a"):
    return "query_id,annotator,label\n" + "".join(f"q{at},{who},{label}\n" for at, label in enumerate(labels))


# Of five steps these are 1, 2, 4, 5, 5, and of four 1, 2, 3, 4, 4.
NO_NEUTRAL = ratings("Strongly disagree", "Disagree", "Agree", "Strongly agree", "Strongly agree")


def mean(study):
    return dataset_of(Study.objects.get(pk=study.pk)).analyze().conditions["all"].rating.mean


def test_a_command_gives_flags_that_work_as_they_are_printed(casebench, tmp_path):
    (path := tmp_path / "r.csv").write_text(NO_NEUTRAL)
    flags = re.findall(r"--order '.*?'", casebench.refused("analyze", path))
    means = [casebench("analyze", path, *shlex.split(flag))["conditions"]["all"]["rating"]["mean"] for flag in flags]
    assert means == pytest.approx([17 / 5, 14 / 5])
    assert casebench("analyze", path, "--scale", "nominal")["judgments"] == 5
    assert casebench("analyze", path, "--positive", "agree")["conditions"]["all"]["rate"] == pytest.approx(1 / 5)


def test_a_slip_among_a_scales_words_is_refused_and_another_category_is_not(up):
    (problem,) = up.send(ratings(*FIVE, "Agre"))["problems"]
    assert "row 7, column 'label': 'Agre' is not a rating" in problem
    assert up.send(ratings("negative", "neutral", "positive", "mixed"))["preview"]["scale"] == "nominal"


def test_a_pilot_of_a_rate_or_a_replay_needs_no_order(casebench, tmp_path):
    (path := tmp_path / "r.csv").write_text(NO_NEUTRAL)
    assert "--order" not in casebench.refused("power", "design", "--pilot", path, "--rates", "0.5,0.6")
    assert "--order" in casebench.refused("power", "design", "--pilot", path, "--means", "3,3.5")
    assert "--order" not in casebench.refused("replay", path, "--panel", 3)


def test_the_page_and_the_api_ask_which_scale_it_was(up):
    (question,) = up.send(NO_NEUTRAL)["preview"]["questions"]
    assert (question["option"], question["choices"][0]) == ("order", ", ".join(FIVE))
    assert 'Set `order` to ["strongly disagree", "disagree", "neutral", ' in up.start().json()["detail"]
    page = up.url.removeprefix("/api/v1")
    assert "4 steps: strongly disagree, disagree, agree, strongly agree" in up.client.get(page).text
    up.client.post(page, {"action": "preview", "question-0": question["choices"][0], "scale": "ordinal", "order": ""})
    up.finish()
    assert mean(up.study) == pytest.approx(17 / 5)


@pytest.mark.parametrize(("answer", "queries"), [("answers", 3), ("ignore", 2)])
def test_the_page_asks_whether_a_rating_of_the_survey_is_a_query(up, answer, queries):
    rows = "".join(f"p{at},{label},{label},{label}\n" for at, label in enumerate(FIVE))
    up.send("participant,Why is ice slippery?,How do kites fly?,I enjoyed this survey\n" + rows)
    page = up.url.removeprefix("/api/v1")
    up.choose(kind="judgments")
    assert "Count it among the queries" in up.client.get(page).text
    up.client.post(page, {"action": "preview", "question-0": answer})
    assert up.finish()["queries"] == queries


def test_a_later_file_is_on_the_scale_of_the_first_whatever_it_lacks(up):
    up.bring(ratings(*FIVE, who="b"))
    up.bring(NO_NEUTRAL)
    assert mean(up.study) == pytest.approx((15 + 17) / 10)
    first = up.study.imports.earliest("pk")
    assert up.client.delete(f"/api/v1/studies/{up.study.slug}/imports/{first.pk}/?confirm=true").status_code < 300
    assert mean(up.study) == pytest.approx(17 / 5)


def test_a_later_file_changes_the_scale_only_when_its_owner_gives_one(up):
    up.bring(ratings(*FIVE))
    assert "'Somewhat agree' is not in" in up.send(ratings("Somewhat agree", who="b"))["problems"][0]
    up.choose(order=SEVEN)
    up.finish()
    assert mean(up.study) == pytest.approx((1 + 2 + 4 + 6 + 7 + 5) / 6)


def test_files_that_are_imported_together_share_a_scale(db, casebench, tmp_path):
    (whole := tmp_path / "a.csv").write_text(ratings(*FIVE, who="b"))
    (part := tmp_path / "b.csv").write_text(NO_NEUTRAL)
    casebench("import", "both", whole, part)
    assert mean(Study.objects.get(slug="both")) == pytest.approx((15 + 17) / 10)


def test_a_stored_study_opens_and_is_asked_when_its_scale_is_set(up):
    up.send(NO_NEUTRAL)
    up.choose(scale="nominal")
    up.finish()
    with pytest.raises(InputError, match="more than one scale"):
        change_settings(up.study, {"scale": "ordinal"})
    up.study.set_analysis(scale="ordinal")
    up.study.save()
    assert mean(up.study) == pytest.approx(17 / 5)
    change_settings(up.study, {"correction": "bonferroni"})
    assert Study.objects.get(pk=up.study.pk).analysis.order == FIVE
