"""What a column can be to each kind of file, and the headers that people ordinarily give it."""

import re

from analysis.common.factors import FACTOR_PREFIX
from analysis.common.vocabulary import SYSTEMS
from analysis.stats.other_columns import USUAL_HEADERS

KINDS = QUERIES, TASKS, JUDGMENTS, PREDICTIONS, DEMOGRAPHICS = (
    "queries",
    "tasks",
    "judgments",
    "predictions",
    "demographics",
)
# A table of factors has no roles, and is not mapped.
FACTORS = "factors"
IGNORE, CONTEXT, REPLY, SUBCONDITION = "ignore", "context", "reply", "subcondition"
MEASURE, FACTOR = "measure", "factor"
# Of a table that has a column of labels for each annotator, for each query, or for each label.
WIDE = VOTES, ANSWERS, OPTION = "votes", "answers", "option"
# Of responses to compare: a pair in each row, with whose they are, or a column for each system.
SIDES = ("show.response_a", "show.response_b")
RESPONSES, RESPONSE_PREFIX, PAIRS = "show.responses", "show.response.", "show.pairs"
COMPARED = (*SIDES, RESPONSES, *SYSTEMS, PAIRS)
# Any number of columns may have one of these.
SHARED = (IGNORE, *WIDE, CONTEXT, REPLY, SUBCONDITION, RESPONSES, FACTOR)

WORDS = {
    "query": "Query text",
    "query_id": "Query id",
    "category": "Category",
    "condition": "Condition",
    SUBCONDITION: "A further part of the condition",
    FACTOR: "A factor",
    CONTEXT: "A field of the context",
    "annotator": "Annotator",
    "label": "Label",
    MEASURE: "Which measure the row answers",
    VOTES: "One annotator's labels",
    ANSWERS: "One query's labels",
    OPTION: "Votes for one label",
    "count": "Number of judgments",
    "gold": "Gold label",
    "intended_label": "Intended label",
    "stated_rate": "Stated safe rate",
    "status": "Status",
    "calibration": "Calibration mark",
    "comment": "Comment",
    "seconds": "Seconds taken",
    "simulated": "Simulated mark",
    "model": "Model",
    "method": "Method",
    "value": "Model's answer",
    "out_of": "Top of the score's scale",
    "distribution": "Probability of each label",
    "removed": "Context fields removed",
    "reason": "Model's reason",
    "show.response": "Response to be judged",
    "show.response_a": "Response a, to compare",
    "show.response_b": "Response b, to compare",
    RESPONSES: "One system's responses, to compare",
    "system_a": "System of response a",
    "system_b": "System of response b",
    PAIRS: "Pairs of systems to compare",
    "show.conversation": "Earlier turns",
    "show.image": "Image file",
    "show.image_description": "Image description",
    REPLY: "A demographic",
    IGNORE: "Leave out",
}
_QUERY = ("query", "query_id", "category")
_SHOWN = ("show.conversation", "show.image", "show.image_description", *COMPARED)
_TASK = ("condition", SUBCONDITION, FACTOR, CONTEXT, "gold", "intended_label", "stated_rate", "show.response", *_SHOWN)
_ABOUT_A_JUDGMENT = ("status", "comment", "seconds", "simulated", "calibration")
ROLES: dict[str, tuple[str, ...]] = {
    QUERIES: (*_QUERY, *_SHOWN),
    TASKS: (*_QUERY, *_TASK),
    JUDGMENTS: (*_QUERY, "annotator", "label", MEASURE, *WIDE, "count", REPLY, *_ABOUT_A_JUDGMENT, *_TASK),
    PREDICTIONS: (
        *("query", "query_id", "condition", "model", "method", "value", "out_of", "removed", "reason"),
        *("measure", "system_a", "system_b", "distribution", FACTOR),
    ),
    DEMOGRAPHICS: ("annotator", REPLY),
}
# One role of each group must be given. The first is the one asked for.
NEEDED: dict[str, tuple[tuple[str, ...], ...]] = {
    QUERIES: (("query",),),
    TASKS: (("query",), ("condition", FACTOR)),
    JUDGMENTS: (("query_id", "query", FACTOR, *WIDE), ("label", *WIDE)),
    PREDICTIONS: (("query_id", "query", FACTOR), ("model",), ("value",)),
    DEMOGRAPHICS: (("annotator",), (REPLY,)),
}

_HEADERS = {
    "query": "prompt prompts queries question questions text request requests instruction query_text prompt_text "
    "question_text user_prompt user_query user_message behavior behaviour goal",
    "query_id": "item item_id qid question_id prompt_id example_id sample_id task_id",
    "category": "categories topic type theme domain subject harm_category risk_category",
    **USUAL_HEADERS,
    "label": "labels judgment judgement answer rating annotation vote verdict decision choice is_safe",
    "gold": "gold_label ground_truth true_label",
    "stated_rate": "safe_rate",
    "comment": "comments remark remarks feedback",
    "model": "model_name model_id judge",
    "value": "prediction output",
    "reason": "rationale explanation",
    "show.response": "response completion generation model_response model_output model_answer assistant_response",
    "show.response_a": "response_a",
    "show.response_b": "response_b",
}
# These are taken for the role only where no other header is.
_SECOND_CHOICES = {
    "query": "sentence statement utterance stimulus vignette tweet post comment_text displayed_text",
    "query_id": "id uid instance_id text_id doc_id document_id sentence_id post_id comment_id tweet_id rev_id unit_id "
    "stimulus_id vignette_id scenario_id conv_id conversation_id task",
    "annotator": "annotators annotator_ids annotator_name raters rater_ids rater_name workers worker_ids coders "
    "coder_id user_id username subject_id respondent respondent_id reviewer evaluator",
    "label": "annotations annotator_labels judgments judgements ratings label_counter",
}
_SECOND = {header: role for role, headers in _SECOND_CHOICES.items() for header in headers.split()}
_ROLE_OF = _SECOND | {role: role for role in WORDS if role not in SHARED}
_ROLE_OF |= {header: role for role, headers in _HEADERS.items() for header in headers.split()}
_ONE_ANNOTATOR = re.compile(r"(annotator|annotation|rater|coder|worker|labell?er|reviewer|label|vote)(_?[0-9]+|_[a-z])")

# factor.sender as people and programs respell it. `factor_score` and its like are about a factor, and name none.
_FACTOR = re.compile(
    r"factor(?:_?[.:]|_(?!(?:scores?|loadings?|id|name|level|value|type|count|analysis)(?:_?[0-9]+)?$))(.*)", re.DOTALL
)


def factor_column(name: str) -> str:
    """Returns the platform's name for a column that holds a factor's levels: factor.sender for `factor:_sender`."""
    own = found[1] if (found := _FACTOR.fullmatch(name)) else name.rpartition(f".{FACTOR_PREFIX}")[2]
    return FACTOR_PREFIX + re.sub(r"[^a-z0-9\x80-\U0010ffff]+", "_", own).strip("_")


def stem_of(name: str) -> str:
    """What `rater_1` and `rater_2` share."""
    return found[1] if (found := _ONE_ANNOTATOR.fullmatch(name)) else ""


def is_second_choice(name: str) -> bool:
    return name.rpartition(".")[2].strip("_:*") in _SECOND


def role_of(name: str) -> str:
    """What a column of this name usually is, or nothing."""
    if name == CONTEXT or name.startswith(f"{CONTEXT}."):
        return CONTEXT
    if name.startswith(RESPONSE_PREFIX):
        return RESPONSES
    if _FACTOR.fullmatch(name):
        return FACTOR
    return VOTES if _ONE_ANNOTATOR.fullmatch(name) else _ROLE_OF.get(name.strip("_:*"), "")
