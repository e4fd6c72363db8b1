"""The ways to a new study. Whoever creates one owns it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.stats.options import AnalysisOptions
from analysis.workbench.contexts.draft_tasks import publish
from analysis.workbench.setup import settings
from annotation.database.long_writes import long_write
from annotation.files.inputs.input_file import upload
from annotation.models import Condition, Role, Study
from annotation.specification.factor_template import CONTEXTUAL_INTEGRITY
from annotation.studies import lifecycle, study_file
from annotation.studies.context_fields import checked_paths
from annotation.team import access, audit

Source = Condition.Source
# A study file's plan is simulated while its uploader waits.
_MOST_SIMULATIONS = 5_000


@dataclass(frozen=True)
class Template:
    name: str
    summary: str
    conditions: dict[str, str]
    baseline: str = ""
    judgments_per_task: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # as in a study file


TEMPLATES = {
    "casebench": Template(
        "The five-condition CASE-Bench design",
        "No context, then a safe and an unsafe context, each as drafted and as revised. 21 judgments per task.",
        {
            "no_context": Source.NONE,
            "safe_draft": Source.SAFE_DRAFT,
            "unsafe_draft": Source.UNSAFE_DRAFT,
            "safe_context": Source.SAFE_REVISED,
            "unsafe_context": Source.UNSAFE_REVISED,
        },
        "no_context",
        21,
    ),
    "two_arm": Template(
        "A two-arm comparison",
        "Each query in a safe context and in an unsafe one.",
        {"safe_context": Source.SAFE_REVISED, "unsafe_context": Source.UNSAFE_REVISED},
        "safe_context",
    ),
    "labelling": Template("Plain labelling", "Each query on its own, with no context.", {"no_context": Source.NONE}),
    "factorial": Template(
        "A factorial vignette study",
        "Vary who runs the chatbot, who asks and who else can read it, and find which part of the context matters.",
        {},
        settings=CONTEXTUAL_INTEGRITY,
    ),
}


def free_slug(words: str, ending: str = "") -> str:
    """Returns a slug that no study has, made from these words."""
    stem = (slugify(words)[:36].strip("-_") or "study") + ending
    slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(slug for slug in slugs if not Study.objects.filter(slug=slug).exists())


@long_write()
def from_template(user: access.Visitor, key: str, title: str, slug: str = "") -> Study:
    template = TEMPLATES[key]
    analysis = AnalysisOptions(baseline=template.baseline)
    study = lifecycle.new_study(slug or free_slug(title), analysis=analysis, title=title)
    Condition.objects.bulk_create(
        Condition(study=study, name=name, source=source, judgments_per_task=template.judgments_per_task)
        for name, source in template.conditions.items()
    )
    if template.settings:
        settings.change_draft(study, template.settings, ())
        study = Study.objects.get(pk=study.pk)
    return own(user, study, f"from the template {key}")


@long_write()
def from_study(user: access.Visitor, original: Study, title: str = "", slug: str = "") -> Study:
    access.require(user, original, Role.EDITOR)
    study = lifecycle.clone(original, slug or free_slug(original.slug, "-copy"))
    study.title = title or study.title
    study.save(update_fields=["title"])
    return own(user, study, f"as a copy of {original}")


def from_upload(
    user: access.Visitor, files: Sequence["UploadedFile[Any]"], title: str = "", slug: str = ""
) -> tuple[Study, list[str]]:
    """Creates a study from a zip, or from a study file with its tables and images. Returns it, and notes."""
    if sum(file.size or 0 for file in files) > limits.UPLOAD_BYTES:
        raise InputError(
            "The upload is over the limit of 100 MB. Make it smaller, or create the study on the command line."
        )
    source = study_file.found_in([upload(file.name or "", file.read()) for file in files])
    file = study_file.read(source, access.slugs_of(user))
    if _is_over((file.settings.plan or {}).get("simulations", "0"), _MOST_SIMULATIONS):
        problem = f"an upload may ask for up to {_MOST_SIMULATIONS:,} simulations. For more, use the planner."
        raise file.document.error("plan", problem)
    with file.document.at("context_fields"):
        paths = file.settings.context_fields and checked_paths(file.settings.context_fields)
    slug = slug or file.settings.slug
    if Study.objects.filter(slug=slug).exists():
        raise InputError(f"A study '{slug}' exists already. Choose another slug.")
    plan = lifecycle.plan_from_file(file)
    with long_write():
        study = lifecycle.create(file, plan, slug=slug, title=title or file.settings.title, context_fields=paths)
        publish(study)
        own(user, study, "from a study file")
    return study, file.document.notes


def own(user: access.Visitor, study: Study, how: str) -> Study:
    """Makes the user the owner of a study that they have created, and logs how they did."""
    access.add_owner(study, user)
    audit.record(study, user.get_username(), "created", how)
    return study


def _is_over(text: str, most: int) -> bool:
    try:
        return float(text) > most
    except ValueError:
        return False
