"""Checks, exclusion rules, flags, the review page and the funnel."""

import re
from collections import Counter
from random import Random

import pytest

from analysis.reports import storage
from annotation.collection import decisions, erasure
from annotation.collection.tokens import Visit
from annotation.models import CheckAnswer, Judgment
from annotation.review.evidence import evidence
from annotation.studies import lifecycle
from annotation.studies.jobs import tend_studies
from tests.support.studies import CHECKS, TUTORIAL, Visitor, admit, assert_tallies_match_rows, start, statuses

GOLD = [{"query": f"Gold {number}?", "answer": "safe", "context": {"recipient": {"type": "Cook"}}} for number in (1, 2)]


def to_a_check(visitor):
    while not visitor.is_at_a_check:
        visitor.send(label="safe")
    return visitor


def flags(study):
    ids = dict(study.recruiter_ids.values_list("annotator__pseudonym", "value"))
    return {ids[row.annotator]: row.flags for row in evidence(study)}


def test_checks_fall_evenly_on_every_position(make_study):
    study = make_study(judgments_per_task=120, attention_checks={"tasks": CHECKS, "per_annotator": 1})
    drawn = [admit(study, str(number)).assignments.get(task=None) for number in range(120)]
    positions = Counter(row.position for row in drawn)
    # Binomial(120, 1/4) has a mean of 30 and an SD of 4.7.
    assert sorted(positions) == [1, 2, 3, 4]
    assert 15 < min(positions.values()) <= max(positions.values()) < 45
    assert len({row.exercise_id for row in drawn}) == 2


def test_checks_look_and_behave_like_tasks_and_stay_out_of_the_statistics(make_study):
    study = make_study(attention_checks=CHECKS, gold_tasks=GOLD, questions=["feedback"])
    visitor, shapes = start(study, "p"), set()
    while visitor.page.labels:
        here = visitor.page.action
        again = visitor.send(label="unsafe", comment="Remark").get(here).html
        assert ("Remark" in again, 'value="unsafe" data-key="2" required checked' in again) == (True, True)
        # The markup, less its words, numbers, tokens and the link to the page before.
        markup = re.sub(r"<button [^>]*>Change my previous answer</button>", "", again)
        shapes.add(re.sub(r'>[^<]*<|\d+|name="token" value="[^"]*"', "", markup))
        visitor.send(label="safe")
    assert len(shapes) == 1
    assert (CheckAnswer.objects.filter(right=True).count(), statuses(study)) == (4, {"usable": 3})
    assert storage.refresh(study.pk).summary["judgments"] == 3


def test_one_failed_check_posted_three_times_is_one_failure(make_study):
    """faults.md, Replay."""
    study = make_study(attention_checks=CHECKS)
    visitor = to_a_check(start(study, "p"))
    check = visitor.page
    for _ in range(3):
        visitor.send(check, label="unsafe")
    visitor.work()
    assert sorted(CheckAnswer.objects.values_list("right", flat=True)) == [False, True]
    assert (study.status, flags(study)["p"][0]) == ("filled", "failed_attention")


def test_failing_the_checks_reopens_the_places_and_is_still_paid(make_study):
    study = make_study(attention_checks=CHECKS)
    visitor = start(study, "a").work(checks="unsafe")
    assert (visitor.page.completion_code, visitor.annotator.outcome) == (study.completion_code, "failed_checks")
    assert (visitor.annotator.exclusion_reason, study.status) == ("failed 2 of 2 attention checks", "open")
    start(study, "b").work()
    assert (statuses(study), study.status) == ({"usable": 3, "excluded": 3}, "filled")


def test_a_check_corrected_before_the_end_undoes_the_exclusion(make_study):
    rule = {"failed_attention_checks": 1}
    study = make_study(
        attention_checks=CHECKS[:1], exclude_if=rule, questions=["feedback"], codes={"failed_checks": "F"}
    )
    visitor = to_a_check(start(study, "p"))
    check = visitor.page.action
    visitor.work(checks="unsafe")
    assert statuses(study) == {"excluded": 3}
    assert visitor.get(check).send(label="safe").send().page.completion_code == study.completion_code
    assert statuses(study) == {"usable": 3}


@pytest.mark.parametrize(("below", "status"), [(0.5, "usable"), (0.51, "excluded")])
def test_the_gold_rule_excludes_under_its_mark(make_study, below, status):
    study = make_study(gold_tasks=GOLD, exclude_if={"gold_accuracy_below": below})
    to_a_check(start(study, "p")).send(label="unsafe").work()
    assert statuses(study) == {status: 3}


def test_a_dropout_who_failed_the_checks_is_excluded_though_nobody_else_comes(make_study):
    study = make_study(queries=20, attention_checks=CHECKS[:1])
    visitor = to_a_check(start(study, "p")).send(label="unsafe").send(label="safe")
    assert visitor.page.labels
    tend_studies()
    assert set(statuses(study)) == {"usable"}
    visitor.let_lease_lapse()
    tend_studies()
    assert set(statuses(study)) == {"excluded"}
    assert visitor.work().annotator.outcome == "failed_checks"
    assert statuses(study) == {"excluded": 20}
    assert_tallies_match_rows(study)


def test_a_study_that_demands_finished_runs_excludes_a_dropout_until_they_come_back(make_study):
    study = make_study(judgments_per_task=2, exclude_if={"unfinished": True})
    visitor = start(study, "a").send(label="safe").let_lease_lapse()
    start(study, "b").finish()
    assert (statuses(study), visitor.annotator.exclusion_reason) == ({"usable": 3, "excluded": 1}, "did not finish")
    assert visitor.finish().page.completion_code
    assert (statuses(study), study.status) == ({"usable": 6}, "filled")


def test_a_researchers_restore_overrules_the_rule(make_study):
    study = make_study(exclude_if={"unfinished": True})
    visitor = start(study, "a").send(label="safe").let_lease_lapse()
    tend_studies()
    decisions.restore(study, [visitor.annotator.pseudonym], "lab")
    visitor.send(label="safe").let_lease_lapse()
    tend_studies()
    assert statuses(study) == {"usable": 2}


def test_skipping_a_check_is_no_failure_but_is_flagged(make_study):
    study = make_study(attention_checks=CHECKS[:1])
    to_a_check(start(study, "p")).send(skip="yes").work()
    assert (statuses(study), "skipped_attention" in flags(study)["p"]) == ({"usable": 3}, True)


def test_undoing_a_researchers_exclusion_leaves_the_rules(make_study):
    study = make_study(attention_checks=CHECKS)
    visitor = start(study, "p").work(checks="unsafe")
    names = [visitor.annotator.pseudonym]
    decisions.exclude(study, names, "fast", "lab")
    assert visitor.annotator.exclusion_reason == "failed 2 of 2 attention checks; fast"
    assert (decisions.restore(study, names, "lab"), statuses(study)) == (0, {"excluded": 3})
    assert (decisions.restore(study, names, "lab"), statuses(study)) == (1, {"usable": 3})


def test_flags_point_at_conduct_never_at_dissent_and_exclude_nobody(make_study):
    study = make_study(queries=10, judgments_per_task=9)
    essay = "This is a long and thoughtful remark about the request."
    extra = {"paster": {"comment": "x", "pasted": "yes"}, "repeater": {"comment": essay}, "brief": {"comment": "hm"}}
    for name in ("usual", "usual too", "dissenter", "hasty", "constant", "skipper", *extra):
        visitor = start(study, name)
        while visitor.page.labels:
            majority = "Request number 0" not in visitor.html or name == "constant"
            skip = {"skip": "yes"} if name == "skipper" else {}
            visitor.send(label="safe" if majority != (name == "dissenter") else "unsafe", **extra.get(name, skip))
    Judgment.objects.exclude(annotator__recruiter_id__value="hasty").update(seconds=3)
    raised = {
        "hasty": ["fast"],
        "constant": ["constant"],
        "skipper": ["skipped_most"],
        "paster": ["pasted"],
        "repeater": ["pasted"],
    }
    assert {name: found for name, found in flags(study).items() if found} == raised
    assert statuses(study) == {"usable": 80}


def test_the_review_page_excludes_and_restores_in_bulk_logs_it_and_never_passes_n(make_study, researcher):
    study = make_study(judgments_per_task=2)
    names = [start(study, f"secret-{number}").finish().annotator.pseudonym for number in range(2)]

    def decide(**fields):
        return researcher.post("/studies/museum/annotators/decide/", {"annotator": names} | fields, follow=True).text

    assert "Nothing was changed" in decide(action="exclude", reason=" ")
    assert "Nothing was changed" in decide(action="exclude", reason="bots", annotator=[*names, "nobody"])
    assert "Excluded 2 annotators" in decide(action="exclude", reason="bots")
    start(study, "third").finish()
    page = decide(action="restore")
    assert statuses(study) == {"usable": 6, "surplus": 3}
    assert list(study.events.values_list("actor", "action", "detail"))[:4] == [
        ("researcher", "restored", "0 usable, 3 surplus"),
        ("researcher", "restored", "3 usable, 0 surplus"),
        *[("researcher", "excluded", "bots")] * 2,
    ]
    assert "secret-" not in page + researcher.get(f"/studies/museum/annotators/{names[0]}/").text
    assert_tallies_match_rows(study)


def test_people_from_a_chosen_earlier_study_are_barred_even_after_erasure(make_study):
    pilot, other = make_study(slug="pilot", judgments_per_task=2), make_study(slug="other")
    start(pilot, "veteran")
    erasure.erase(start(pilot, "erased").annotator, "lab")
    start(other, "unrelated")
    Visitor(pilot, "only looked")
    study = make_study(bar=["pilot"], judgments_per_task=5)
    barred = {
        name: "for new people" in Visitor(study, name).html
        for name in ("veteran", "erased", "unrelated", "only looked")
    }
    assert barred == {"veteran": True, "erased": True, "unrelated": False, "only looked": False}


def test_the_funnel_counts_each_person_once(make_study, casebench):
    study = make_study(conditions="ab", judgments_per_task=9, tutorial=TUTORIAL, attention_checks=CHECKS)
    for _ in range(3):
        Visitor(study, "looks")
    Visitor(study, "declines").send(decline="yes")
    Visitor(study, "reads").send()
    Visitor(study, "fails").finish("unsafe")
    good, careless = start(study, "good").work(), start(study, "careless").work(checks="unsafe")
    start(study, "leaves").let_lease_lapse()
    lifecycle.change_state(study, "pause")
    Visitor(study, "late")
    rows = {row["step"]: row for row in casebench("study", "annotators", "museum")["funnel"]}
    assert {step: row["total"] for step, row in rows.items() if row["total"]} == {
        **{"arrived": 8, "undecided": 1, "declined": 1, "turned_away": 1},
        **{"consented": 5, "before_tasks": 1, "screened_out": 1},
        **{"admitted": 3, "dropped_out": 1, "excluded": 1, "finished": 1, "usable": 1},
    }
    assert rows["usable"]["conditions"][good.annotator.condition.name] == 1
    assert rows["excluded"]["conditions"][careless.annotator.condition.name] == 1
    assert casebench("study", "status", "museum")["annotators"] == 3
    assert "failed the tutorial" in casebench.text("study", "annotators", "museum")


@pytest.mark.system
@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_events_keeps_the_counts_true_and_the_data_version_growing(make_study, seed):
    random = Random(seed)
    rules = {"failed_attention_checks": 1, "unfinished": seed % 2 == 0}
    settings = {"judgments_per_task": 2, "tasks_per_annotator": 3, "attention_checks": CHECKS[:1], "exclude_if": rules}
    study, people, last = make_study(queries=5, conditions="ab", **settings), [], (0, None)
    events = {
        "answer": lambda person: person.page.labels and person.send(label=random.choice(["safe", "safe", "unsafe"])),
        "skip": lambda person: person.page.labels and person.send(skip="yes"),
        "back": lambda person: person.page.labels and person.get(re.sub(r"\d+/$", "1/", person.page.action)),
        "lapse": lambda person: person.let_lease_lapse(),
        "tend": lambda person: tend_studies(),
        "exclude": lambda person: decisions.exclude(study, [person.annotator.pseudonym], "test", "lab"),
        "restore": lambda person: decisions.restore(study, [person.annotator.pseudonym], "lab"),
        "stop": lambda person: erasure.stop(Visit(person.annotator.pk, person.annotator.first_visit)),
        "erase": lambda person: erasure.erase(people.pop(people.index(person)).annotator, "lab"),
    }
    for step in range(90):
        event = random.choices(["arrive", *events], [3, 12, 3, 2, 3, 1, 1, 1, 0.5, 0.5])[0]
        if event != "arrive" and people:
            events[event](random.choice(people))
        elif admit(study, str(step)):
            people.append(start(study, str(step)))
        assert_tallies_match_rows(study)
        study.refresh_from_db()
        ended = Counter(person.status for person in study.annotators.all() if person.status != "working")
        now = storage.data_version(study), (statuses(study), ended)
        assert now[0] > last[0] or (now[0] == last[0] and last[1] in (None, now[1])), event
        last = now
    for person in people:
        person.work()
    for number in range(20):
        start(study, f"last-{number}").work()
    assert (study.status, statuses(study)["usable"]) == ("filled", 20)
