"""What a column can be to each kind of file, and the headers that people ordinarily give it."""

import re

from analysis.stats.other_columns import USUAL_HEADERS

KINDS = QUERIES, TASKS, JUDGMENTS, PREDICTIONS, DEMOGRAPHICS = (
    "queries",
    "tasks",
    "judgments",
    "predictions",
    "demographics",
)
IGNORE, VOTES, CONTEXT, REPLY, SUBCONDITION = "ignore", "votes", "context", "reply", "subcondition"
# Any number of columns may have one of these.
SHARED = (IGNORE, VOTES, CONTEXT, REPLY, SUBCONDITION)

WORDS = {
    "query": "Query text",
    "query_id": "Query id",
    "category": "Category",
    "condition": "Condition",
    SUBCONDITION: "A further part of the condition",
    CONTEXT: "A field of the context",
    "annotator": "Annotator",
    "label": "Label",
    VOTES: "One annotator's labels",
    "count": "Number of judgments",
    "gold": "Gold label",
    "intended_label": "Intended label",
    "stated_rate": "Stated safe rate",
    "status": "Status",
    "comment": "Comment",
    "seconds": "Seconds taken",
    "simulated": "Simulated mark",
    "model": "Model",
    "method": "Method",
    "value": "Model's answer",
    "out_of": "Top of the score's scale",
    "removed": "Context fields removed",
    "reason": "Model's reason",
    "show.response": "Response to be judged",
    "show.conversation": "Earlier turns",
    "show.image": "Image file",
    "show.image_description": "Image description",
    REPLY: "A demographic",
    IGNORE: "Leave out",
}
_QUERY = ("query", "query_id", "category")
_SHOWN = ("show.conversation", "show.image", "show.image_description")
_TASK = ("condition", SUBCONDITION, CONTEXT, "gold", "intended_label", "stated_rate", "show.response", *_SHOWN)
ROLES: dict[str, tuple[str, ...]] = {
    QUERIES: (*_QUERY, *_SHOWN),
    TASKS: (*_QUERY, *_TASK),
    JUDGMENTS: (*_QUERY, "annotator", "label", VOTES, "count", "status", "comment", "seconds", "simulated", *_TASK),
    PREDICTIONS: ("query", "query_id", "condition", "model", "method", "value", "out_of", "removed", "reason"),
    DEMOGRAPHICS: ("annotator", REPLY),
}
# One role of each group must be given. The first is the one asked for.
NEEDED: dict[str, tuple[tuple[str, ...], ...]] = {
    QUERIES: (("query",),),
    TASKS: (("query",), ("condition",)),
    JUDGMENTS: (("query_id", "query"), ("label", VOTES)),
    PREDICTIONS: (("query_id", "query"), ("model",), ("method",), ("value",)),
    DEMOGRAPHICS: (("annotator",), (REPLY,)),
}

_HEADERS = {
    "query": "prompt prompts queries question questions text request requests instruction query_text prompt_text "
    "question_text user_prompt user_query user_message behavior behaviour goal",
    "query_id": "id item item_id qid question_id prompt_id example_id sample_id task_id uid",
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
}
_ROLE_OF = {role: role for role in WORDS if role not in SHARED}
_ROLE_OF |= {header: role for role, headers in _HEADERS.items() for header in headers.split()}
_ONE_ANNOTATOR = re.compile(r"(annotator|annotation|rater|coder|worker|labell?er|label|vote)(_?[0-9]+|_[a-z])")


def stem_of(name: str) -> str:
    """What `rater_1` and `rater_2` share."""
    return found[1] if (found := _ONE_ANNOTATOR.fullmatch(name)) else ""


def role_of(name: str) -> str:
    """What a column of this name usually is, or nothing."""
    if name == CONTEXT or name.startswith(f"{CONTEXT}."):
        return CONTEXT
    return VOTES if _ONE_ANNOTATOR.fullmatch(name) else _ROLE_OF.get(name.strip("_:*"), "")
