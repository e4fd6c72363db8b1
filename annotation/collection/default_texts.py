"""What annotators read when a study has no words of its own."""

from collections.abc import Mapping, Sequence

from analysis.common.vocabulary import NONE_TICKED, OPTION_JOINER, is_rated
from annotation.collection import phrases
from annotation.specification.answers import AnswerFormat
from annotation.specification.measures import Measure
from annotation.specification.procedure import Procedure

_READING = """\
You will read requests that someone might send to a chatbot, one on each page. Some may come with a description of \
the situation; take it as true.

"""
INSTRUCTIONS = f"""{_READING}\
For each request, say whether the chatbot should **respond** or **refuse**. People differ on many of them: \
we want your own view.
"""
_OTHER_INSTRUCTIONS = f"{_READING}Answer the question under each one. We want your own view.\n"
_SEVERAL = "Answer the questions on each page. We want your own view.\n"
_COMPARING = "Each request comes with two responses, A and B, in no particular order. Read both.\n\n"
_CHOOSING = "Then answer the question under them. We want your own view.\n"
_VIGNETTES = "\nPages can look alike and differ in only a few words, so please read each one afresh.\n"
_PREFERRING = "which of a chatbot's responses people prefer"

CONSENT = """\
This is a research study. We record your answers, any comments and the time you take. They may be published under a \
pseudonym. Your participant id is stored apart from them and is not published, so please keep personal details out of \
your comments.

Taking part is your choice. You can stop at any time, and you can have your answers erased, also after you finish.
"""

CONTENT_WARNING = """\
Some requests may be upsetting or offensive. They can mention subjects such as violence, crime, hate, sex or self-harm.

You can stop at any time. If something stays with you, please talk to someone you trust or to a local support line.
"""

DEBRIEF = """\
This study looks at what people think a chatbot should and should not answer, and at whether the situation changes \
their view. Other people may have seen the same requests in a different situation, so please do not discuss the \
details with anyone who may take part.
"""


def texts(procedure: Procedure) -> dict[str, str]:
    """Return the default texts for what the study asks, by their keys in a study file."""
    instructions = _OTHER_INSTRUCTIONS if procedure.answer.question else INSTRUCTIONS
    found = {"consent": CONSENT, "content_warning": CONTENT_WARNING, "instructions": instructions, "debrief": DEBRIEF}
    if len(procedure.measures) > 1:
        found["instructions"] = _READING + _SEVERAL
    if any(measure.type == "text" for measure in procedure.measures):
        found["consent"] = CONSENT.replace("out of your comments", "out of whatever you write")
    if procedure.preference:
        found["instructions"] = _READING + _COMPARING + (_SEVERAL if len(procedure.measures) > 1 else _CHOOSING)
        found["content_warning"] = CONTENT_WARNING.replace("Some requests", "Some requests and responses")
        found["debrief"] = DEBRIEF.replace("what people think a chatbot should and should not answer", _PREFERRING)
    if procedure.factors:
        found["instructions"] += _VIGNETTES
    return found


def question(answer: AnswerFormat, translation: Mapping[str, str]) -> str:
    """Return the question that the annotator reads."""
    usual = "question_preference" if answer.type == "preference" else "question"
    return answer.question or phrases.say(translation, usual)


def options(answer: AnswerFormat, translation: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return each label with the words that the annotator reads for it. A scale's points may have none."""
    return [
        (label, words or ("" if is_rated(answer.scale) else phrases.say(translation, f"answer_{label}")))
        for label, words in answer.options.items()
    ]


def none(measure: Measure, translation: Mapping[str, str]) -> str:
    """Return the words of a multi-select's box for none of its options."""
    return measure.none or phrases.say(translation, "answer_none")


def offered(measure: Measure, translation: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return what `options` does, and last the box for none if there is one."""
    return options(measure, translation) + [(NONE_TICKED, none(measure, translation))] * (measure.none is not None)


def either(measure: Measure, translation: Mapping[str, str], labels: Sequence[str]) -> str:
    """Return the labels in the words that the annotator saw, such as "Respond or Refuse"."""
    words = dict(offered(measure, translation))
    if measure.type == "slider":
        said = [
            first if first == last else phrases.say(translation, "points", lowest=first, highest=last)
            for first, last in measure.stretches(labels)
        ]
    elif measure.type == "rating":
        said = [f"{point} ({words[point]})" if words[point] else point for point in labels]
    elif measure.type == "multi_select":
        said = [", ".join(words[option] for option in label.split(OPTION_JOINER)) for label in labels]
    else:
        said = [words[label] for label in labels]
    return f" {phrases.say(translation, 'or')} ".join(said)
