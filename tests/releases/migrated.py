"""What the migrations since a release change on purpose. Every other stored value must stay as it was.

A migration that renames, moves or rewrites stored values adds a step here, which says where each value is to be found.
The steps lead from the first release. A later release's fixture must skip those that it has been through.
"""

import json
from copy import deepcopy


def as_migrated(rows):
    """Returns the rows that must be in the database after an upgrade, given those of the release, by table."""
    tables = deepcopy(rows)
    for step in STEPS:
        step(tables)
    return tables


def _a_pilot_takes_its_studys_team(tables):
    [pilot] = [study for study in tables["annotation_study"] if study["pilot_of_id"]]
    team = {member["user_id"] for member in tables["annotation_member"] if member["study_id"] == pilot["pilot_of_id"]}
    tables["annotation_member"] = [
        member
        for member in tables["annotation_member"]
        if member["study_id"] != pilot["id"] or member["user_id"] in team
    ]


def _a_jobs_error_is_its_message(tables):
    for name in ("analysis_reportjob", "analysis_simulation", "annotation_rehearsal"):
        for job in tables[name]:
            job["message"] = job.pop("error")


def _the_analysis_options_share_a_column(tables):
    names = "baseline correction equivalence_margin positive scale missing protocol safe_label always_unsafe"
    for study in tables["annotation_study"]:
        # The release had no column for the codes that mean no answer.
        study.setdefault("missing", "[]")
        options = {name: study.pop(name) or None for name in names.split()}
        options |= {name: json.loads(options[name]) for name in ("missing", "always_unsafe")}
        study["stored_analysis"] = json.dumps(options, ensure_ascii=False)


def _a_simulation_names_options_by_their_labels(tables):
    for simulation in tables["analysis_simulation"]:
        simulation["result"] = simulation["result"] and _labelled(simulation["result"])


def _labelled(text):
    return text.replace("--sd-interaction", "“Interaction SD”")


STEPS = [
    _the_analysis_options_share_a_column,
    _a_jobs_error_is_its_message,
    _a_pilot_takes_its_studys_team,
    _a_simulation_names_options_by_their_labels,
]


# Warnings about figures that the release did not compute.
NEW_WARNINGS = {"model_lead_over_annotator_undefined"}
# These studies have so few annotators that the release's tests were too sure. Their estimates must not move.
FEW_ANNOTATORS = ("museum", "rating", "settings", "unstopped")
_TESTS = ("comparisons", "comparisons_with_excluded", "omnibus", "category_effects", "sequential")
_OF_A_TEST = {"se", "df", "ci", "p", "p_adjusted", "p_holm", "odds_ratio_ci", "f", "df2"}


def _without_tests(value):
    if isinstance(value, dict):
        return {key: _without_tests(own) for key, own in value.items() if key.removeprefix("naive_") not in _OF_A_TEST}
    return list(map(_without_tests, value)) if isinstance(value, list) else value


def as_upgraded(outputs):
    """Returns what an upgraded installation must write, given what the release wrote, by name."""
    outputs = deepcopy(outputs)
    for report in (outputs[f"report {slug}"] for slug in FEW_ANNOTATORS):
        report |= {key: _without_tests(report[key]) for key in _TESTS if key in report}
    outputs["/api/v1/studies/rehearsed-pilot/members/"] = outputs["/api/v1/studies/rehearsed/members/"]
    for warning in outputs["/api/v1/simulations/2/"]["result"]["warnings"]:
        warning["message"] = _labelled(warning["message"])
    for draft in outputs["/api/v1/studies/adopted/contexts/drafts/"]["results"]:
        draft["reviews"] = [{"reviewer": "a file", "decision": "approve", "stands": True, "texts": draft["texts"]}]
    for annotator in outputs["museum/export/annotators.csv"]:
        # Their ids differ only in case.
        if annotator["annotator"] in ("a-bb51f2fb8684", "a-e6c345b9f4e8"):
            annotator["flags"] += " similar_id"
        # They opened the link again half-way.
        if annotator["annotator"] == "a-655a102adf72":
            annotator["flags"] += " several_visits"
    return outputs
