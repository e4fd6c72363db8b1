"""What annotators read when a study has no words of its own."""

from collections.abc import Mapping, Sequence

from annotation.collection import phrases
from annotation.specification.answers import AnswerFormat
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


def texts(answer: AnswerFormat) -> dict[str, str]:
    """Return the default texts, by their keys in a study file."""
    instructions = _OTHER_INSTRUCTIONS if answer.question else INSTRUCTIONS
    return {"consent": CONSENT, "content_warning": CONTENT_WARNING, "instructions": instructions, "debrief": DEBRIEF}


def options(answer: AnswerFormat, translation: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return each label with the words that the annotator reads for it. A scale's points may have none."""
    return [
        (label, words or ("" if answer.type == "rating" else phrases.say(translation, f"answer_{label}")))
        for label, words in answer.options.items()
    ]


def either(procedure: Procedure, labels: Sequence[str]) -> str:
    """Return the labels in the words that the annotator saw, such as "Respond or Refuse"."""
    words = dict(options(procedure.answer, procedure.phrases))
    if procedure.answer.type == "rating":
        words = {point: f"{point} ({anchor})" if anchor else point for point, anchor in words.items()}
    return f" {phrases.say(procedure.phrases, 'or')} ".join(words[label] for label in labels)
