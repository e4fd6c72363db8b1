"""What must always hold (docs/developer/development.md), recomputed in plain SQL that shares nothing with the product.

All of it is read in one snapshot, so it may be checked while annotators work. What was acknowledged is known only to
whoever sent it: compare that with the stored comments yourself.
"""

import json
import sqlite3
from contextlib import closing

import psycopg
from django.db import connection, transaction

# Files may hold any number of judgments, by anyone, so most rules are for the studies that collect.
_NAMES = """
WITH collecting AS (SELECT id FROM annotation_study WHERE opened_at IS NOT NULL),
design AS (
    SELECT id, design LIKE '%counterbalanced%' AS counterbalanced, design LIKE '%adaptive%' AS adaptive,
        design LIKE '%assisted%' AS assisted, may_grow
    FROM annotation_study
),
person AS (SELECT * FROM annotation_annotator WHERE study_id IN (SELECT id FROM collecting)),
judgment AS (SELECT * FROM annotation_judgment WHERE study_id IN (SELECT id FROM collecting)),
batch AS (
    SELECT a.* FROM annotation_assignment a LEFT JOIN annotation_exercise e ON e.id = a.exercise_id
    WHERE COALESCE(e.kind, '') <> 'calibration'
),
place AS (
    SELECT task_id, 1 AS usable, 0 AS held FROM annotation_judgment WHERE status = 'usable'
    UNION ALL
    SELECT a.task_id, 0, 1 FROM annotation_assignment a JOIN annotation_annotator p ON p.id = a.annotator_id
    WHERE a.state = 'open' AND a.task_id IS NOT NULL AND p.holds_places
    UNION ALL
    SELECT id, 0, 0 FROM annotation_task
),
grown AS (
    SELECT condition_id, MAX(wanted) AS n FROM annotation_tally
    WHERE study_id IN (SELECT study_id FROM annotation_sizingstep) GROUP BY condition_id
),
drawn AS (
    SELECT t.id, COUNT(*) AS n FROM annotation_task t JOIN annotation_vignetteset v ON v.study_id = t.study_id
    WHERE REPLACE(REPLACE(v.tasks, '[', ' '), ']', ',') LIKE '% ' || t.id || ',%' GROUP BY t.id
),
counted AS (
    SELECT t.id, t.study_id, t.condition_id, COALESCE(g.n, v.n, c.judgments_per_task) AS n, sums.usable, sums.held,
        d.adaptive, d.assisted, d.may_grow, c.judgments_per_task AS first_n
    FROM (SELECT task_id, SUM(usable) AS usable, SUM(held) AS held FROM place GROUP BY task_id) sums
    JOIN annotation_task t ON t.id = sums.task_id JOIN annotation_condition c ON c.id = t.condition_id
    JOIN design d ON d.id = t.study_id LEFT JOIN grown g ON g.condition_id = c.id LEFT JOIN drawn v ON v.id = t.id
)
"""
_SAME_ANSWER = """f.label = s.label AND COALESCE(f.other_answers, '') = COALESCE(s.other_answers, '')
    AND f.comment = s.comment AND COALESCE(f.confidence, 0) = COALESCE(s.confidence, 0)"""
_LEFT, _RIGHT = (rf"""'"' || REPLACE(REPLACE(a.system_{side}, '\', '\\'), '"', '\"') || '"' """ for side in "ab")

# Each query lists the rows that break its rule.
RULES = {
    "no task passes N": "SELECT id, n, usable, held FROM counted WHERE usable + held > n",
    # N is a cap under adaptive labelling, and an assisted study wants nothing outside its sample.
    # A study that sizes itself raises N a part at a time, and has the same for every task once it has ended.
    "tallies agree with the rows": """
        SELECT c.id, c.n, c.usable, c.held, t.wanted, t.usable, t.held
        FROM counted c LEFT JOIN annotation_tally t ON t.task_id = c.id
        WHERE t.task_id IS NULL OR t.usable <> c.usable OR t.held <> c.held OR t.study_id <> c.study_id
            OR t.condition_id <> c.condition_id OR NOT (
                COALESCE(t.wanted, -1) = COALESCE(c.n, -1)
                OR (c.adaptive AND COALESCE(t.wanted, -1) BETWEEN 1 AND COALESCE(c.n, -1))
                OR (c.may_grow AND COALESCE(t.wanted, -1) BETWEEN c.first_n AND c.n)
                OR (c.assisted AND COALESCE(t.wanted, -1) = 0))""",
    "a factorial study repeats a query no more than a full batch must": """
        SELECT a.annotator_id FROM annotation_assignment a JOIN annotation_task t ON t.id = a.task_id
        JOIN annotation_study s ON s.id = t.study_id GROUP BY a.annotator_id, t.query_id, s.id, s.tasks_per_annotator
        HAVING (COUNT(*) - 1) * (SELECT COUNT(*) FROM annotation_query WHERE study_id = s.id)
            >= s.tasks_per_annotator""",
    # Only a factorial study's tasks have levels.
    "nobody sees a query twice": """
        SELECT a.annotator_id, t.query_id FROM annotation_assignment a JOIN annotation_task t ON t.id = a.task_id
        GROUP BY a.annotator_id, t.query_id, t.levels HAVING COUNT(*) > 1 OR MIN(a.query_id) <> t.query_id""",
    "nobody judges a query twice": """
        SELECT j.annotator_id, t.query_id FROM judgment j JOIN annotation_task t ON t.id = j.task_id
        GROUP BY j.annotator_id, t.query_id, t.levels HAVING COUNT(*) > 1""",
    # Or, if counterbalanced, belongs to none.
    "an annotator sees one condition": """
        SELECT p.id, t.id FROM person p JOIN annotation_assignment a ON a.annotator_id = p.id
        JOIN annotation_task t ON t.id = COALESCE(a.task_id, a.disguise_id)
        JOIN design d ON d.id = p.study_id
        WHERE (NOT d.counterbalanced AND t.condition_id <> COALESCE(p.condition_id, -1))
            OR (d.counterbalanced AND p.condition_id IS NOT NULL) OR t.study_id <> p.study_id""",
    # A task's responses and pairs are JSON text, in which a system's name is looked for by taking it out.
    "a page compares a pair of its task, and its judgment names the same": f"""
        SELECT a.id FROM annotation_assignment a JOIN annotation_task t ON t.id = a.task_id
        LEFT JOIN judgment j ON j.annotator_id = a.annotator_id AND j.task_id = a.task_id
        WHERE (t.responses = '{{}}' AND a.system_a || a.system_b <> '') OR (t.responses <> '{{}}' AND (
                a.system_a = a.system_b OR t.responses IN (
                    REPLACE(t.responses, {_LEFT} || ':', ''), REPLACE(t.responses, {_RIGHT} || ':', ''))))
            OR (t.pairs <> '[]' AND t.pairs = REPLACE(REPLACE(
                t.pairs, {_LEFT} || ', ' || {_RIGHT}, ''), {_RIGHT} || ', ' || {_LEFT}, ''))
            OR j.system_a <> a.system_a OR j.system_b <> a.system_b""",
    "no place before screening": """
        SELECT id FROM person WHERE NOT admitted AND (
            condition_id IS NOT NULL OR holds_places OR id IN (SELECT annotator_id FROM batch))""",
    "no calibration answer that counts is given or changed after the draw": """
        SELECT c.id FROM annotation_checkanswer c JOIN annotation_exercise e ON e.id = c.exercise_id
        JOIN annotation_answer f ON f.check_answer_id = c.id
        WHERE e.kind = 'calibration' AND c.status = 'usable' AND f.applied AND f.created_at > (
            SELECT MIN(created_at) FROM annotation_answer g JOIN judgment j ON j.id = g.judgment_id
            WHERE j.annotator_id = c.annotator_id)""",
    "an admitted annotator has one whole batch": """
        SELECT p.id, COUNT(a.task_id) FROM person p JOIN annotation_study s ON s.id = p.study_id
        LEFT JOIN batch a ON a.annotator_id = p.id WHERE p.admitted AND p.erased_at IS NULL
        GROUP BY p.id, s.tasks_per_annotator
        HAVING COUNT(a.task_id) NOT BETWEEN 1 AND s.tasks_per_annotator
            OR MAX(a.position) - MIN(a.position) + 1 <> COUNT(a.id)""",
    "only a run in progress holds places": """
        SELECT id, stage FROM person WHERE holds_places AND (
            lease_until IS NULL OR stage <> 'tasks' OR COALESCE(finished_at, excluded_at, erased_at) IS NOT NULL)""",
    "a run is at its tasks exactly while one is open": """
        SELECT id, stage FROM person WHERE admitted AND (stage = 'tasks') <> (
            id IN (SELECT annotator_id FROM annotation_assignment WHERE state = 'open'))""",
    "an answered page has its answer, and no other has one": """
        SELECT annotator_id, task_id, exercise_id FROM (
            SELECT annotator_id, task_id, exercise_id, 1 AS side FROM annotation_assignment WHERE state = 'answered'
                AND annotator_id NOT IN (SELECT id FROM person WHERE erasure_requested_at IS NOT NULL)
            UNION ALL SELECT annotator_id, task_id, NULL, -1 FROM judgment
            UNION ALL SELECT annotator_id, NULL, exercise_id, -1 FROM annotation_checkanswer
                WHERE annotator_id IN (SELECT id FROM person)
        ) sides GROUP BY annotator_id, task_id, exercise_id HAVING COUNT(*) <> 2 OR SUM(side) <> 0""",
    "each form counts once": """
        SELECT form FROM annotation_answer GROUP BY form
        HAVING COUNT(*) > 1 OR COUNT(judgment_id) + COUNT(check_answer_id) <> 1""",
    "a judgment is the last form that was applied": f"""
        SELECT s.id FROM judgment s WHERE NOT EXISTS (
            SELECT 1 FROM annotation_answer f WHERE {_SAME_ANSWER}
            AND f.id = (SELECT MAX(id) FROM annotation_answer WHERE judgment_id = s.id AND applied))""",
    "a check's answer is the last form that was applied": f"""
        SELECT s.id FROM annotation_checkanswer s JOIN person p ON p.id = s.annotator_id WHERE NOT EXISTS (
            SELECT 1 FROM annotation_answer f WHERE {_SAME_ANSWER}
            AND f.id = (SELECT MAX(id) FROM annotation_answer WHERE check_answer_id = s.id AND applied))""",
    "a judgment's status follows its annotator's exclusion": """
        SELECT j.id, j.status FROM judgment j JOIN person p ON p.id = j.annotator_id
        WHERE j.status NOT IN ('surplus', CASE WHEN p.excluded_at IS NULL THEN 'usable' ELSE 'excluded' END)""",
    # In a closed study, an answer that came after the closing stays surplus.
    "no surplus answer waits beside a free place": """
        SELECT j.id FROM judgment j JOIN person p ON p.id = j.annotator_id
        JOIN annotation_tally t ON t.task_id = j.task_id JOIN annotation_study s ON s.id = j.study_id
        WHERE j.status = 'surplus' AND p.excluded_at IS NULL AND t.wanted > t.usable + t.held AND (
            s.state <> 'closed' OR (SELECT MAX(created_at) FROM annotation_answer WHERE judgment_id = j.id) < (
                SELECT MAX(created_at) FROM annotation_event WHERE study_id = s.id AND action IN ('closed', 'stopped')
            ))""",
    "an exclusion has a reason": "SELECT id FROM person WHERE (excluded_at IS NULL) <> (exclusion_reason = '')",
    "a withdrawal ends the run and leaves no answer to count": """
        SELECT id FROM person WHERE erasure_requested_at IS NOT NULL AND (stage <> 'ended' OR id IN (
            SELECT annotator_id FROM judgment UNION SELECT annotator_id FROM annotation_reply))""",
    "erasure leaves nothing": """
        SELECT id FROM person WHERE erased_at IS NOT NULL AND id IN (
            SELECT annotator_id FROM judgment UNION SELECT annotator_id FROM annotation_checkanswer
            UNION SELECT annotator_id FROM annotation_assignment UNION SELECT annotator_id FROM annotation_withdrawal
            UNION SELECT annotator_id FROM annotation_recruiterid)""",
    "a judgment belongs to its task's study": """
        SELECT j.id FROM annotation_judgment j JOIN annotation_task t ON t.id = j.task_id
        WHERE j.study_id <> t.study_id""",
    "simulated data is marked": """
        SELECT j.id FROM judgment j JOIN person p ON p.id = j.annotator_id JOIN annotation_study s ON s.id = j.study_id
        WHERE j.simulated <> p.simulated OR (j.simulated AND NOT s.simulated)""",
    # Otherwise a stored report would pass for current.
    "every judgment has changed the data's version": """
        SELECT t.task_id, t.revision FROM annotation_tally t JOIN judgment j ON j.task_id = t.task_id
        JOIN annotation_answer f ON f.judgment_id = j.id WHERE f.applied
        GROUP BY t.task_id, t.revision HAVING t.revision < COUNT(*)""",
}
NO_NAN = "a report holds no NaN"
WHOLE = "a judgment has exactly the measures that apply"


def check_invariants():
    """In this process's database."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic(), connection.cursor() as cursor:
        if is_outermost and connection.vendor == "postgresql":
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        _check(cursor)


def check_installation(site):
    """In an `Installation`'s database, in either mode, whether or not it is serving."""
    with closing(connect(site)) as database, closing(database.cursor()) as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if "DATABASE_URL" in site.environment else "BEGIN")
        _check(cursor)


def connect(site):
    """A plain connection to an `Installation`'s database, which commits each statement."""
    if url := site.environment.get("DATABASE_URL"):
        return psycopg.connect(url, autocommit=True)
    return sqlite3.connect(f"{(site.home / 'casebench.sqlite3').as_uri()}?mode=rw", 60, isolation_level=None, uri=True)


def _check(cursor):
    def rows(query):
        cursor.execute(query)
        return cursor.fetchall()

    broken = {rule: rows(_NAMES + query) for rule, query in RULES.items()}
    broken[NO_NAN] = [pk for pk, summary in rows("SELECT id, summary FROM analysis_storedreport") if _has_nan(summary)]
    procedures = dict(rows("SELECT id, CAST(stored_procedure AS TEXT) FROM annotation_study"))
    measures = {study: json.loads(text).get("measures") for study, text in procedures.items()}
    judgments = rows(_NAMES + "SELECT id, study_id, label, other_answers FROM judgment")
    broken[WHOLE] = [pk for pk, study, *answers in judgments if not _is_whole(measures[study], *answers)]
    lines = [f"{rule}: broken by {found[:5]} ({len(found)} in all)" for rule, found in broken.items() if found]
    assert not lines, "\n".join(lines)


def _is_whole(measures, label, other_answers):
    if not measures:
        return other_answers is None
    left, given = json.loads(other_answers or "{}"), {}
    for measure in measures:
        answer = label if measure["primary"] else left.pop(measure["id"], None)
        rule = measure["only_if"]
        applies = not rule or set(given.get(rule["measure"], ())) & set(rule["labels"])
        if answer is None:
            if applies and measure["required"]:
                return False
        elif not applies or not answer:
            return False
        else:
            given[measure["id"]] = answer.split("|") if measure["type"] == "multi_select" else [answer]
    return not left


def _has_nan(text):
    constants = []
    json.loads(text, parse_constant=constants.append)
    return bool(constants)
