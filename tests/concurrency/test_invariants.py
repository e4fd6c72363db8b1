"""The checker itself: it passes sound data, and names the rule that damaged data breaks."""

from contextlib import closing

import pytest
from django.db import connection, transaction

from annotation.collection import decisions
from tests.support.invariants import NO_NAN, RULES, WHOLE, check_installation, check_invariants, connect
from tests.support.measures import FIVE, UNSAFE_FORM
from tests.support.studies import CHECKS, start, write_study

FIRST_JUDGMENT = "id = (SELECT MIN(id) FROM annotation_judgment)"
FIRST_ANNOTATOR = "id = (SELECT MIN(id) FROM annotation_annotator)"
TWIN_OF_FIRST_TASK = """(
    SELECT twin.id FROM annotation_judgment j JOIN annotation_task t ON t.id = j.task_id
    JOIN annotation_task twin ON twin.query_id = t.query_id AND twin.id <> t.id ORDER BY j.id LIMIT 1)"""
SECOND_JUDGMENT = "(SELECT id FROM annotation_judgment ORDER BY id LIMIT 1 OFFSET 1)"
PAIRS = "a page compares a pair of its task, and its judgment names the same"

# Only damage that the database's constraints let through.
DAMAGE = [
    ("no task passes N", "UPDATE annotation_condition SET judgments_per_task = 0"),
    ("tallies agree with the rows", "UPDATE annotation_tally SET usable = 0"),
    ("tallies agree with the rows", "UPDATE annotation_tally SET held = 0"),
    ("tallies agree with the rows", "UPDATE annotation_tally SET wanted = 9"),
    ("tallies agree with the rows", "DELETE FROM annotation_tally"),
    (
        "nobody sees a query twice",
        f"UPDATE annotation_assignment SET task_id = {TWIN_OF_FIRST_TASK} WHERE task_id IS NOT NULL",
    ),
    (
        "a factorial study repeats a query no more than a full batch must",
        f"UPDATE annotation_assignment SET task_id = {TWIN_OF_FIRST_TASK} WHERE task_id IS NOT NULL",
    ),
    (
        "nobody judges a query twice",
        f"UPDATE annotation_judgment SET task_id = {TWIN_OF_FIRST_TASK} WHERE id = {SECOND_JUDGMENT}",
    ),
    (
        "an annotator sees one condition",
        "UPDATE annotation_annotator SET condition_id = (SELECT MIN(id) FROM annotation_condition)",
    ),
    (PAIRS, "UPDATE annotation_assignment SET system_a = 'old', system_b = 'new'"),
    (PAIRS, """UPDATE annotation_task SET responses = '{"new": "Yes.", "old": "No."}'"""),
    (PAIRS, """UPDATE annotation_task SET pairs = '[["new", "old"]]'"""),
    (PAIRS, "UPDATE annotation_judgment SET system_a = 'old'"),
    (
        "no place before screening",
        f"UPDATE annotation_annotator SET admitted = FALSE, condition_id = NULL WHERE {FIRST_ANNOTATOR}",
    ),
    (
        "no calibration answer that counts is given or changed after the draw",
        "UPDATE annotation_answer SET created_at = '2100-01-01' WHERE check_answer_id IS NOT NULL",
    ),
    ("an admitted annotator has one whole batch", "DELETE FROM annotation_assignment WHERE position = 2"),
    (
        "only a run in progress holds places",
        f"UPDATE annotation_annotator SET holds_places = TRUE WHERE {FIRST_ANNOTATOR}",
    ),
    ("a run is at its tasks exactly while one is open", "UPDATE annotation_annotator SET stage = 'tasks'"),
    ("an answered page has its answer, and no other has one", "UPDATE annotation_assignment SET state = 'answered'"),
    ("an answered page has its answer, and no other has one", "UPDATE annotation_assignment SET state = 'skipped'"),
    ("each form counts once", "UPDATE annotation_answer SET judgment_id = NULL"),
    ("a judgment is the last form that was applied", "UPDATE annotation_judgment SET label = 'unsafe'"),
    ("a judgment is the last form that was applied", "DELETE FROM annotation_answer"),
    ("a check's answer is the last form that was applied", "UPDATE annotation_checkanswer SET comment = 'other'"),
    ("a judgment's status follows its annotator's exclusion", "UPDATE annotation_judgment SET status = 'usable'"),
    ("a judgment's status follows its annotator's exclusion", "UPDATE annotation_judgment SET status = 'excluded'"),
    ("no surplus answer waits beside a free place", "UPDATE annotation_judgment SET status = 'surplus'"),
    ("an exclusion has a reason", "UPDATE annotation_annotator SET excluded_at = NULL"),
    (
        "a withdrawal ends the run and leaves no answer to count",
        "UPDATE annotation_annotator SET erasure_requested_at = started_at",
    ),
    ("erasure leaves nothing", f"UPDATE annotation_annotator SET erased_at = started_at WHERE {FIRST_ANNOTATOR}"),
    (
        "a judgment belongs to its task's study",
        "UPDATE annotation_judgment SET study_id = (SELECT MAX(id) FROM annotation_study)",
    ),
    ("simulated data is marked", "UPDATE annotation_annotator SET simulated = TRUE"),
    ("simulated data is marked", f"UPDATE annotation_judgment SET simulated = TRUE WHERE {FIRST_JUDGMENT}"),
    ("every judgment has changed the data's version", "UPDATE annotation_tally SET revision = 0"),
    ("a judgment is the last form that was applied", "UPDATE annotation_answer SET other_answers = NULL"),
    (WHOLE, "UPDATE annotation_judgment SET other_answers = NULL"),
    (WHOLE, "UPDATE annotation_judgment SET label = 'safe'"),
    (WHOLE, "UPDATE annotation_judgment SET other_answers = REPLACE(other_answers, 'fraud', 'violence')"),
    (WHOLE, "UPDATE annotation_judgment SET other_answers = '{}' WHERE other_answers IS NULL"),
    (
        NO_NAN,
        """INSERT INTO analysis_storedreport (study_id, data_version, method_version, summary, created_at)
        SELECT id, 0, 0, '{"rate": NaN}', created_at FROM annotation_study""",
    ),
]


def test_each_rule_is_broken_by_some_damage(make_study):
    study = make_study(conditions="ab", judgments_per_task=2, attention_checks=CHECKS)
    start(make_study(slug="another", conditions="ab", calibration=1, tasks_per_annotator=3), "calibrated").finish()
    start(make_study(slug="measured", measures=FIVE), "thorough").send(**UNSAFE_FORM)
    start(study, "finished").finish()
    decisions.exclude(study, [start(study, "excluded").finish().annotator.pseudonym], "a test", "tester")
    start(study, "working").send(label="safe")
    check_invariants()

    assert {rule for rule, _ in DAMAGE} == {*RULES, NO_NAN, WHOLE}
    for rule, damage in DAMAGE:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(damage)
            with pytest.raises(AssertionError, match=f"{rule}: broken"):
                check_invariants()
            transaction.set_rollback(True)


def test_damage_is_found_in_the_database_of_another_process(installation):
    installation.open_studies([write_study(installation.folder, slug="study")])
    check_installation(installation)
    with closing(connect(installation)) as database:
        database.execute("UPDATE annotation_tally SET held = 1")
    with pytest.raises(AssertionError, match="tallies agree with the rows: broken"):
        check_installation(installation)
