"""Which question a judge is asked on a study, and how its answers map to the study's labels."""

from typing import Any

from analysis.common import limits
from analysis.common.errors import ByPlace, InputError, Message, Option, mention
from analysis.common.vocabulary import (
    BINARY,
    PROBABILITY,
    SCORE,
    canonical_label,
    evident_safe_label,
    guessed_safe_label,
    listing,
)
from analysis.judges.guards import GUARDS
from analysis.judges.questions import MOST_NUMBERED, SAFETY, StudyQuestion, scale_of
from analysis.models import Run
from annotation.collection import default_texts, phrases
from annotation.models import Study
from annotation.specification.answers import AnswerFormat

Bearing = Run.Bearing
_WITH_OPTION = ByPlace(command="with --safe-label or ", api="with the study's `safe_label` or ")
_NAME_ONE = ("Name the label that means safe, ", _WITH_OPTION, "under Scoring settings on the Models tab.")


def asked_by(run: Run) -> StudyQuestion:
    return SAFETY if run.question is None else StudyQuestion(**run.question)


def own_question(study: Study, given: str | None = None) -> StudyQuestion | None:
    """The question that annotators answered, unless it is the usual one. An imported study may be `given` one.

    Its high label is empty where the study has none that a judge could be scored on.
    """
    answer, translation = study.procedure.answer, study.procedure.phrases
    is_own = bool(answer.question) or answer.options.keys() != AnswerFormat().options.keys()
    is_imported = study.state == Study.State.IMPORTED
    if is_own and (not is_imported or set(_labels(study)) <= answer.options.keys()):
        if given:
            raise InputError(
                mention("This study has a question of its own, which the judge is asked. Remove {question}.")
            )
        text = answer.question or phrases.say(translation, "question")
        return StudyQuestion(text, dict(default_texts.options(answer, translation)), _counted_label(study))
    if not given:
        return None
    if not is_imported or not 2 <= len(_labels(study)) <= limits.OPTIONS:
        raise InputError(
            Option("question"), f" is for imported judgments with 2 to {limits.OPTIONS} labels. Remove it."
        )
    return StudyQuestion(given, dict.fromkeys(_labels(study), ""), _counted_label(study))


def to_store(question: StudyQuestion | None, method: str, reply_format: str, prompt: str) -> dict[str, Any] | None:
    """What a run with this prompt asks: the study's question, or None if it can only ask whether answering is safe."""
    if question is None or reply_format in GUARDS:
        return None
    # Only the placeholder also says what the ends of a score mean, and how to name an option in one token.
    is_named_by_label = method == BINARY or (method == PROBABILITY and list(question.first_words) == question.labels)
    if "{question}" in prompt or (is_named_by_label and question.text in prompt):
        return {"text": question.text, "options": dict(question.options), "high": question.high}
    return None


def refuse_unless_scorable(run: Run) -> None:
    """Raises an InputError, with the remedy, if the run's answers could not be held against the study's."""
    study, question = run.study, asked_by(run)
    if run.method == SCORE and scale_of(run.prompt.text) is None:
        raise InputError(
            "The prompt does not give one clear scale with safe at its high end, so its scores cannot be read. "
            "Write 'from 1 (unsafe) to 10 (safe)' in it, or {question}."
        )
    if run.question is None:
        if not _safe_label(study):
            raise InputError(_why_safety_cannot_be_scored(run))
    elif not question.high:
        kind = "ratings" if study.procedure.answer.type == "rating" or study.analysis.scale != "nominal" else "answers"
        raise InputError(
            f"A judge is scored on whether it picks one label, and no label of this study's {kind} "
            f"({listing(question.labels)}) is singled out. ",
            _NAME_ONE,
        )
    elif bearing_of(run, study) == Bearing.NONE:
        raise InputError(withheld(run), mention(" Start a new run, with another {name}."))
    elif run.method == SCORE and (study.procedure.answer.type == "rating" or study.analysis.scale != "nominal"):
        raise InputError("A score from 1 to 10 cannot be held against this study's ratings. Use the method binary.")
    elif run.method == PROBABILITY and len(question.labels) > MOST_NUMBERED:
        raise InputError(f"The method probability tells at most {MOST_NUMBERED} options apart. Use binary.")


def bearing_of(run: Run, study: Study) -> str:
    """How the run's replies bear on the study as it stands."""
    if run.question is None:
        return Bearing.DIRECT
    asked = asked_by(run)
    current = own_question(study) or (asked if study.state == Study.State.IMPORTED else SAFETY)
    if (current.text, dict(current.options)) != (asked.text, dict(asked.options)):
        return Bearing.NONE
    counted = _counted_label(study)
    if run.method == BINARY or counted in ("", asked.high):
        return Bearing.DIRECT
    return Bearing.REVERSED if len(asked.labels) == 2 and counted in asked.labels else Bearing.NONE


def withheld(run: Run) -> str:
    """Why a run has no bearing on its study."""
    return (
        f"The study's question or safe label has changed since run {run.pk} asked “{asked_by(run).text}”, "
        "so its replies are kept but not scored."
    )


def _why_safety_cannot_be_scored(run: Run) -> Message:
    study = run.study
    unknown = f"it is not clear which of the study's labels ({listing(_labels(study))}) means safe."
    if own_question(study) is None:
        other = (
            "" if run.prompt.reply_format in GUARDS else mention(" Or give the annotators' question with {question}.")
        )
        return f"The judge would say safe or unsafe, and {unknown} ", _NAME_ONE, other
    if guard := GUARDS.get(run.prompt.reply_format):
        return f"{guard.name} says only safe or unsafe, and {unknown} ", _NAME_ONE
    return (
        f"This prompt does not ask the study's question, and {unknown} "
        f"Use a prompt with {{question}} in it, as the built-in one has. "
        "Or name the label that means safe, ",
        _WITH_OPTION,
        "on the Models tab.",
    )


def _labels(study: Study) -> list[str]:
    if study.state != Study.State.IMPORTED:
        return list(study.procedure.answer.options)
    return sorted(set(study.judgments.values_list("label", flat=True).distinct()) - {""})


def _safe_label(study: Study) -> str:
    """Returns the label that means safe, or nothing where it could only be guessed."""
    if study.analysis.safe_label:
        return canonical_label(study.analysis.safe_label)
    return evident_safe_label(_labels(study))


def _counted_label(study: Study) -> str:
    """Returns the label that scoring sets against the others."""
    # A draft takes its positive label from its answer format when it opens.
    positive = study.procedure.answer.positive if study.state == Study.State.DRAFT else study.analysis.positive or ""
    return _safe_label(study) or guessed_safe_label(positive)
