"""The columns of each exported file: name, Table Schema type and meaning. A public format: add, never rename."""

from collections.abc import Sequence

from analysis.common.factors import FACTOR_PREFIX
from analysis.stats.design_schemas.factorial import FactorialRecord
from analysis.stats.measure_types import MEASURE_TYPE
from annotation.files.rows import extras
from annotation.files.rows.measures import JUDGMENT_ID
from annotation.files.tables import roles
from annotation.files.tables.roles import MEASURE

FORMAT_VERSION = 1
PACKAGE, CARD, IMAGES = "datapackage.json", "README.md", "images"
# One row per task. They repeat what the CSV files hold, so an import never reads them.
TASK_FILES = PARQUET, JSON_LINES = "dataset.parquet", "dataset.jsonl"
# A row for each judgment and a column for each measure, for spreadsheets. It too repeats judgments.csv.
WIDE = "judgments_wide.csv"
Column = tuple[str, str, str]

# First in every file, so that a reader which mishandles the byte-order mark spoils only this column's name.
_STUDY = ("study", "string", "The study's slug.")
_QUERY_ID = ("query_id", "string", "The query's id, as text.")
_CONDITION = ("condition", "string", "The arm of the study.")
_CATEGORY = ("category", "string", "The query's category.")
_ANNOTATOR = ("annotator", "string", "A pseudonym; empty where the source named nobody.")
_DESIGN = (
    "design",
    "string",
    "between: each annotator saw one condition. counterbalanced: each saw several. unknown: the judgments were "
    "imported. Then +sequential, +adaptive or +assisted, where a rule or a sample decided which were collected.",
)

COLUMNS: dict[str, list[Column]] = {
    "judgments.csv": [
        _STUDY,
        _QUERY_ID,
        _CONDITION,
        _CATEGORY,
        _ANNOTATOR,
        ("label", "string", "The last answer given. By default safe (respond) or unsafe (refuse)."),
        ("status", "string", "usable, excluded or surplus. Only usable rows count."),
        ("comment", "string", "The annotator's remark."),
        ("seconds", "number", "From showing the task to its first answer."),
        _DESIGN,
        ("simulated", "boolean", "True if no person gave this judgment."),
        ("confidence", "integer", "1 not sure, 2 fairly sure, 3 very sure; empty if not asked or not given."),
    ],
    "tasks.csv": [
        _STUDY,
        _QUERY_ID,
        _CONDITION,
        _CATEGORY,
        ("query", "string", "The request to the chatbot."),
        ("intended_label", "string", "What the context's author meant it to be."),
        ("gold", "string", "The right answer, where an imported file gave one."),
        ("stated_rate", "number", "The safe rate that an imported file claimed."),
        ("wanted", "integer", "The usable judgments to collect: N, unless a rule or a sample lowered it."),
        ("usable", "integer", "The usable judgments that the task has."),
        _DESIGN,
        ("simulated", "boolean", "True if the study holds simulated judgments."),
    ],
    "annotators.csv": [
        _STUDY,
        _ANNOTATOR,
        ("condition", "string", "The arm of the study; empty for someone who was not kept to one."),
        ("status", "string", "working, finished, no_answers, dropped_out, excluded, withdrawn or imported."),
        ("exclusion_reason", "string", "Why the annotator was excluded."),
        ("consented", "boolean", "Whether consent was recorded here."),
        ("finished", "boolean", "Whether the annotator came to the end of their tasks."),
        ("usable", "integer", "Usable judgments."),
        ("excluded", "integer", "Excluded judgments."),
        ("surplus", "integer", "Judgments that came after their place had gone."),
        _DESIGN,
        ("simulated", "boolean", "True if this is not a person."),
        ("consent_version", "string", "The version of the consent form that they agreed to."),
        ("skipped", "integer", "Pages that they chose to skip."),
        ("median_seconds", "number", "Their median time on a task."),
        ("attention_right", "integer", "Attention checks passed."),
        ("attention_answered", "integer", "Attention checks answered."),
        ("gold_right", "integer", "Gold tasks answered rightly."),
        ("gold_answered", "integer", "Gold tasks answered."),
        ("flags", "string", "What was flagged for review, with spaces between. A flag excludes nobody."),
    ],
    "predictions.csv": [
        _STUDY,
        _QUERY_ID,
        _CONDITION,
        ("model", "string", "The judge's model."),
        ("method", "string", "How the model was asked: binary, score, probability or label."),
        ("value", "string", "A label, a score from 1 to 10 or the probability of safe. Empty is an abstention."),
        ("removed", "string", "In an ablation, the context fields that it was not shown, with commas between."),
        ("reason", "string", "In the model's own words."),
        _DESIGN,
        ("simulated", "boolean", "True if the study holds simulated judgments."),
    ],
}

# Stated, because a reader that guesses can be misled by the texts.
DIALECT = {"delimiter": ",", "quoteChar": '"', "doubleQuote": True, "skipInitialSpace": False, "header": True}

# In a factorial study, these have other meanings.
OF_FACTORIAL = {
    "design": "factorial: each annotator's vignettes were drawn at random. Then +restricted, where some combinations "
    "were ruled out. unknown: the judgments were imported.",
    "id": "The query's id, the condition and a key of the levels, with slashes between. No two tasks have the same.",
    "wanted": "The usable judgments to collect: one for each annotator for whom this vignette was drawn.",
}

# Of judgments.csv, in a counterbalanced or a factorial study.
POSITION: Column = ("position", "integer", "The page of the annotator's run, from 1. Checks and skips leave gaps.")

# Of judgments.csv, in a study that has calibration tasks.
CALIBRATION: Column = (
    "calibration",
    "boolean",
    "True for an answer to a calibration task, which everyone met before the draw. It has no condition and no row "
    "in tasks.csv, and is not a judgment: leave these rows out of any rate or count.",
)

# Of predictions.csv, each where a prediction has it.
OF_PREDICTIONS: list[Column] = [
    ("measure", "string", "The measure that it answers."),
    ("system_a", "string", "Whose response the judge read first. The value a means this one."),
    ("system_b", "string", "Whose response the judge read second."),
    ("distribution", "string", "The probability that the judge gave each label, as a JSON object."),
]

# Of judgments.csv, in a study with measures. It then has a row for each answer, and this meaning of `label`.
ANSWER: Column = (
    "label",
    "string",
    "The last answer given to the measure. A multi-select's has the ticked options with | between them, or is (none). "
    "A preference's is a, b or tie. Free text is as it was written.",
)
JUDGMENT: Column = (
    JUDGMENT_ID,
    "integer",
    "The same for all the answers that one annotator gave to one task together.",
)
MEASURES: list[Column] = [
    (MEASURE, "string", "Which measure the row answers. One that was not asked has no row."),
    (MEASURE_TYPE, "string", "yes_no, rating, slider, choice, multi_select, text or preference."),
]
# Of the same file, in a study with a preference.
SIDES: list[Column] = [
    ("system_a", "string", "Whose response was shown on the left, or first."),
    ("system_b", "string", "Whose response was shown on the right, or second."),
]

# Of tasks.csv, in a study that has them.
EXTRAS: list[Column] = [
    (extras.CONVERSATION, "string", "The turns before the query, as a JSON list."),
    (extras.IMAGE, "string", "The path of the query's image, from this file's folder."),
    (extras.IMAGE_DESCRIPTION, "string", "The image's text for screen readers."),
    (extras.RESPONSE, "string", "The model's response that was judged."),
]

# Of tasks.csv, by their role, in a study that compares responses.
COMPARED = {
    roles.RESPONSES: "The response of the system that the column's name ends in.",
    roles.PAIRS: "The pairs of systems that were compared, as a JSON list. Empty where all were.",
}

# Of the files with one row per task. The types that Table Schema lacks are defined in task_files.py.
PER_TASK = {
    "id": ("string", "The query's id, a slash and the condition. No two tasks have the same."),
    **{name: (kind, meaning) for name, kind, meaning in (_QUERY_ID, _CONDITION, _CATEGORY)},
    "query": ("string", "The request to the chatbot."),
    "context": ("string", "The context's tree of named fields as JSON text, since trees differ in shape."),
    "conversation": ("turns", "The turns before the query, each with a `role` and a `content`."),
    "image": ("string", "The path of the query's image, from this folder."),
    "image_description": ("string", "The image's text for screen readers."),
    "response": ("string", "The model's response that was judged."),
    "intended_label": ("string", "What the context's author meant it to be."),
    "gold": ("string", "The right answer, where an imported file gave one."),
    "n": ("integer", "How many votes the task has."),
    "votes": ("labels", "The label of each vote, in alphabetical order."),
    "rate": ("number", "The share of the votes that have the positive label. Null with no votes."),
    "mean_rating": ("number", "The mean of the votes, where they are ratings."),
    "majority": ("string", "The label with the most votes. Null for a tie, and with no votes."),
    "tied": ("labels", "In a tie, the labels that share the most votes."),
    "always_unsafe": ("boolean", "True if the study's policy makes the category unsafe, whatever the votes."),
    "input": ("input", "The context, earlier turns, query and response as one text, to put to a model."),
    "target": ("string", "The label to hold a model to: `majority`, or the unsafe one where `always_unsafe` is true."),
    **{name: (kind, meaning) for name, kind, meaning in (_STUDY, _DESIGN)},
    "simulated": ("boolean", "True if the study holds simulated judgments."),
}

# Of the same files, in a study that compares responses.
PER_COMPARING_TASK = {
    "responses": ("responses", "The responses that were compared, each with its `system` and its `text`."),
    "pairs": ("pairs", "The pairs of systems that were compared, each as a list of two names."),
}


# Of the same files, in a study with measures.
PER_MEASURE = {
    "measures": (
        "measures",
        "For each measure, its `id`, whether it is `primary`, and its own `n`, `votes`, `rate`, `mean_rating`, "
        "`majority` and `tied`. A multi-select has each of its `options` with its `rate`. A preference's votes are the "
        "winners' names or tie, and its `pairs` count the wins of `system_a` and `system_b`. Free text has only `n`.",
    )
}


def columns_of_factors(record: FactorialRecord | None) -> list[Column]:
    """Return the columns that every file with a task in each row has in a factorial study."""
    return [
        (FACTOR_PREFIX + factor.name, "string", f"The task's level of the factor {factor.name}.")
        for factor in (record.factors if record else ())
    ]


def keys_of(factors: Sequence[Column]) -> dict[str, dict[str, object]]:
    """Return the keys of each CSV file, in a study with these columns of factors."""
    task = ["query_id", "condition", *(name for name, _, _ in factors)]
    of_a_task = {"fields": task, "reference": {"resource": "tasks", "fields": task}}
    return {
        "judgments.csv": {"foreignKeys": [of_a_task]},
        "tasks.csv": {"primaryKey": task},
        "annotators.csv": {"primaryKey": ["annotator"]},
        "predictions.csv": {"foreignKeys": [of_a_task]},
    }


def task_files_among(paths: list[str]) -> set[str]:
    """Return the paths of the files that only repeat the others, for each export among these paths."""
    folders = [path.removesuffix(PACKAGE) for path in paths if path.endswith(PACKAGE)]
    return {folder + name for folder in folders for name in (*TASK_FILES, WIDE)}
