"""A small preregistered study, and people who fill it through the pages."""

from itertools import count

from annotation.models import Study
from tests.support.studies import start

CONDITIONS = ("none", "safe_context", "unsafe_context")
SECTION = {"hypotheses": ["A safe context raises the safe rate."], "primary": [["none", "safe_context"]]}
_people = count()


def settings(blind=False, **changes):
    """Six annotators fill it."""
    usual = {"queries": 4, "conditions": CONDITIONS, "judgments_per_task": 2, "baseline": "none"}
    return usual | {"preregistration": SECTION | {"blind": blind}} | changes


def work(study, people):
    """Each refuses once or twice, so that every comparison has a variance."""
    annotators = []
    for _ in range(people):
        visitor = start(study, f"person-{(number := next(_people))}")
        for _ in range(1 + number % 2):
            visitor.send(label="unsafe")
        annotators.append(visitor.finish().annotator)
    return annotators


def fresh(study):
    return Study.objects.get(slug=study.slug)


def deviations(report):
    return {row["code"]: row["message"] for row in report["preregistration"]["deviations"]}


def standing(report, test="difference"):
    marks = report["preregistration"]["marks"]
    return {f"{row['a']}-{row['b']}": row["status"] for row in marks if row["test"] == test}
