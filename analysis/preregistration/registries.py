"""The files to send to a registry: the answers for OSF and AsPredicted, and the document that was hashed."""

from collections.abc import Callable, Sequence

from django.template.loader import render_to_string

from analysis.common.errors import ByPlace, InputError
from analysis.preregistration import answers as say
from analysis.preregistration import factorial_answers as factorial
from analysis.preregistration import registrations
from analysis.stats.design_schemas.preregistered import Document, sha256, stated_time
from annotation.models import Study

_Answer = Callable[[Document], list[str]]
_Answers = Sequence[_Answer]
# Each part's heading, with its questions. After the schemas of both forms in OSF's source, version 3.
_OSF: dict[str, dict[str, _Answers]] = {
    "Study Information": {"Hypotheses": [say.hypotheses]},
    "Design Plan": {
        "Study type": [say.study_type],
        "Blinding": [say.annotators_blinding],
        "Additional blinding": [say.team_blinding],
        "Study design": [say.design],
        "Randomization": [say.randomization],
    },
    "Sampling Plan": {
        "Existing data": [say.existing_data],
        "Explanation of existing data": [say.pilots],
        "Data collection procedures": [say.collection],
        "Sample size": [say.sample_size],
        "Sample size rationale": [say.rationale],
        "Stopping rule": [say.stopping],
    },
    "Variables": {
        "Manipulated variables": [say.conditions],
        "Measured variables": [say.measure],
        "Indices": [say.index],
    },
    "Analysis Plan": {
        "Statistical models": [say.models],
        "Transformations": [say.transformations],
        "Inference criteria": [say.criteria],
        "Data exclusion": [say.exclusions],
        "Missing data": [say.missing],
        "Exploratory analysis": [say.exploration],
    },
    "Other": {"Other information": [say.notes]},
}
_ASPREDICTED: dict[str, dict[str, _Answers]] = {
    "Questions": {
        "1. Data collection": [say.data_so_far],
        "2. Hypothesis": [say.hypotheses],
        "3. Dependent variable": [say.measure, say.index],
        "4. Conditions": [say.conditions, say.design, say.randomization],
        "5. Analyses": [say.models, say.criteria],
        "6. Outliers and exclusions": [say.exclusions, say.missing],
        "7. Sample size": [say.sample_size, say.stopping, say.rationale],
        "8. Other": [say.notes, say.collection, say.team_blinding, say.exploration],
        "9. Name": [say.title],
        "10. Type of study": [say.study_type],
    }
}
_OF_A_FACTORIAL: dict[_Answer, _Answer] = {
    say.study_type: factorial.study_type,
    say.annotators_blinding: factorial.annotators_blinding,
    say.design: factorial.design,
    say.randomization: factorial.randomization,
    say.conditions: factorial.conditions,
    say.sample_size: factorial.sample_size,
    say.stopping: factorial.stopping,
    say.index: factorial.index,
    say.models: factorial.models,
    say.criteria: factorial.criteria,
    say.exploration: factorial.exploration,
}
_FORMS = {"osf": ("OSF Preregistration", _OSF), "aspredicted": ("AsPredicted", _ASPREDICTED)}
CANONICAL = "preregistration.json"
EXPORTED_PREREGISTRATION = "exported the preregistration"
FILES = (*(f"{form}.{suffix}" for form in _FORMS for suffix in ("md", "html")), CANONICAL)


def answered(document: Document, form: str = "osf") -> dict[str, dict[str, list[str]]]:
    """Return the paragraphs that answer a registry's form, by heading and then by question."""
    instead = _OF_A_FACTORIAL if document.procedure.get("factors") else {}

    def paragraphs(answers: _Answers) -> list[str]:
        return [text for answer in answers for text in instead.get(answer, answer)(document)]

    return {
        heading: {question: paragraphs(own) for question, own in part.items()}
        for heading, part in _FORMS[form][1].items()
    }


def file(study: Study, name: str) -> bytes:
    """Return the content of one of `FILES`. Refuses a study with no frozen preregistration."""
    if (text := registrations.frozen_text(study)) is None:
        raise InputError(
            f"The study '{study}' has no frozen preregistration. ",
            ByPlace(command=f"For a draft: casebench study freeze {study}", page="Freeze the draft's first."),
        )
    if name == CANONICAL:
        return text.encode()
    form, _, suffix = name.partition(".")
    document = Document.model_validate_json(text)
    stamp, parts = _stamp(document, form, sha256(text)), answered(document, form)
    if suffix == "md":
        return _markdown(document.title, stamp, parts).encode()
    page = {"title": document.title, "stamp": stamp, "parts": parts}
    return render_to_string("preregistration/printable.html", page).encode()


def _stamp(document: Document, form: str, digest: str) -> list[str]:
    return [
        f"Answers for the {_FORMS[form][0]} form. Frozen on {stated_time(document.frozen_at)} by CASE-Bench Platform "
        f"{document.software_version}. That time is the server's own: only a registry's date proves it.",
        f"SHA-256 of {CANONICAL}, from which these answers are written: {digest}",
        *(f"It replaces an earlier version: {earlier}" for earlier in document.replaces),
    ]


def _markdown(title: str, stamp: list[str], parts: dict[str, dict[str, list[str]]]) -> str:
    blocks = [f"# {title}", *stamp]
    for heading, part in parts.items():
        blocks.append(f"## {heading}")
        for question, paragraphs in part.items():
            blocks += [f"### {question}", *paragraphs]
    return "\n\n".join(blocks) + "\n"
