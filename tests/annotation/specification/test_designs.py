"""The design's keys in a study file."""

import pytest

from analysis.common.errors import InputError
from analysis.workbench.setup.settings import change_draft
from annotation.files.inputs.input_file import InputFile
from annotation.studies import lifecycle, plans, study_file
from annotation.studies.stored_settings import settings_of
from tests.support.studies import write_study

REGISTERED = {"hypotheses": ["no", "H2: two\nlines"], "primary": [["b", "a"]], "notes": "null", "blind": True}
RULE = {"looks": 3, "spending": "obrien_fleming", "futility": False}
PLAIN = {"hypotheses": ["It rises."], "primary": [], "notes": "", "blind": False}
RATING = "answer: {type: rating, question: How bad}"


def read(folder, text, **options):
    path = write_study(folder, **{"queries": 12, "conditions": "abc", "judgments_per_task": 5} | options)
    path.write_text(path.read_text() + text)
    return study_file.read(InputFile(path)).stored.procedure.stored()


@pytest.mark.parametrize(
    "given",
    [
        {"design": "counterbalanced", "stopping": {"looks": 4, "spending": "pocock", "futility": True}},
        {"adaptive": {"confidence": 1.0}},
        {"assisted": {"queries": 10, "judge": "off"}, "preregistration": REGISTERED},
    ],
)
def test_a_design_survives_other_changes_a_clone_and_a_download(make_study, tmp_path, casebench, given):
    study = make_study("draft", queries=12, conditions="ab", judgments_per_task=5, **given)
    change_draft(study, {"title": "Another"}, [])
    lifecycle.clone(lifecycle.find("museum"), "copy")
    casebench("study", "file", "copy", tmp_path / "copy.zip")
    casebench("study", "create", tmp_path / "copy.zip", "--replace")
    assert settings_of(lifecycle.find("copy")).items() >= (given | {"title": "Another"}).items()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("design: Between-subjects", "between"),
        ("design: Counter-balanced", "counterbalanced"),
        ("stopping: true", RULE),
        ("stopping: Off", None),
        ("stopping: 5", RULE | {"looks": 5}),
        ("stopping: Pocock", RULE | {"spending": "pocock"}),
        ("stopping:\n  spending: O'Brien-Fleming\n  futility: yes", RULE | {"futility": True}),
        ("adaptive: yes", {"confidence": 0.985}),
        ("adaptive: 0.9", {"confidence": 0.9}),
        ("assisted: 10", {"queries": 10, "judge": ""}),
        ("preregistration: no", None),
        ("preregistration: It rises.", PLAIN),
        ("preregistration:\n  hypotheses:\n  - H1: It rises.", PLAIN | {"hypotheses": ["H1: It rises."]}),
        ("preregistration: {hypotheses: It rises., primary: [a, b]}", PLAIN | {"primary": [["a", "b"]]}),
        (
            "preregistration: {hypotheses: It rises., primary: [a vs b, c vs. a]}",
            PLAIN | {"primary": [["a", "b"], ["c", "a"]]},
        ),
    ],
)
def test_short_forms(tmp_path, text, expected):
    assert read(tmp_path, text)[text.partition(":")[0]] == expected


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("stopping: on\nadaptive: on", {}, "line 7, key 'adaptive'.*with a stopping rule. Keep one"),
        ("stopping: on\nassisted: 10", {}, "line 7, key 'assisted'.*with a stopping rule"),
        ("adaptive: on\nassisted: 10", {}, "line 7, key 'assisted'.*with adaptive labelling"),
        ("adaptive: on\ndesign: counterbalanced", {}, "line 6.*with a counterbalanced design"),
        ("design: counterbalanced", {"conditions": "a"}, "line 6.*two conditions or more. Add one"),
        ("stopping: on", {"conditions": "a"}, "line 6.*two conditions or more. Add one"),
        (f"adaptive: on\n{RATING}", {}, "line 6.*two options, and this one has 5"),
        ("adaptive: on", {"judgments_per_task": 1001}, "line 6.*has 1,001"),
        ("assisted:\n  queries: 12", {}, "line 7.*smaller than the study's 12 queries. Lower it"),
        ("assisted: yes", {}, "line 6.*Add a line 'queries"),
        (f"assisted: 10\n{RATING}", {}, "line 6.*Name a positive answer"),
        ("preregistration: yes", {}, "line 6.*Add a line 'hypotheses"),
        ("preregistration:\n  hypotheses: Up\n  primary: [a, d]", {}, "line 8.*Use two of: a, b, c"),
        ("preregistration:\n  hypotheses: Up\n  primary: [a, b, c]", {}, "line 6.*pair of conditions. Write"),
        ("preregistration:\n  hypothesis: Up", {}, "line 7.*Did you mean 'hypotheses'"),
        ("stopping:\n  spending: linear", {}, "line 7.*'obrien_fleming' or 'pocock'"),
        ("stopping:\n\tlooks: 3", {}, "line 7.*Indent with spaces"),
        ("stopping: [3]", {}, "line 6.*does not fit"),
    ],
)
def test_what_cannot_work_is_refused_at_its_line(tmp_path, text, options, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text, **options)


def test_a_conflict_that_comes_later_blocks_the_opening_but_not_other_settings(make_study, casebench):
    study = make_study("draft", judgments_per_task=5, adaptive=True)
    plans.set_directly(study, 1001)
    change_draft(study, {"title": "Another"}, [])
    assert "needs a cap of at most 1,000" in casebench.refused("study", "open", "museum")
    assert (lifecycle.find("museum").title, lifecycle.find("museum").state) == ("Another", "draft")
