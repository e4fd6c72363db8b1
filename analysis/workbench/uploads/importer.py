"""Imports files into a study, all or nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from django.db.models import Exists, OuterRef

from analysis.common import limits
from analysis.common.errors import InputError, concerning
from analysis.common.factors import FACTOR_PREFIX
from analysis.common.vocabulary import NO_LABEL, SYSTEMS, listing
from analysis.exchange.conduct import factorial_of, measures_of
from analysis.exchange.from_study import settings_of
from analysis.exchange.reader import Reading
from analysis.exchange.sources import Source
from analysis.models import Import
from analysis.reports import measures
from analysis.reports.settings import change_settings, label_examples, labels_of
from analysis.stats.options import AnalysisOptions
from analysis.stats.schemas import Notice
from analysis.stats.stray_labels import NO_OTHER_CODE, canonical_codes
from analysis.workbench.contexts.draft_tasks import publish
from analysis.workbench.uploads import statements
from analysis.workbench.uploads.amounts import added
from analysis.workbench.uploads.factors import check_factors, check_restrictions
from analysis.workbench.uploads.predictions import add_predictions
from analysis.workbench.uploads.statements import FileStatement, Statement
from annotation.database import long_writes
from annotation.files import problems
from annotation.files.choices import Choices, Known
from annotation.files.inputs.input_file import InputFile
from annotation.files.loaders import responses
from annotation.files.loaders.annotators import add_demographics, add_runs
from annotation.files.loaders.calibration import add_calibration_answers
from annotation.files.loaders.judgments import add_judgments
from annotation.files.loaders.provenance import ANSWER, CALIBRATION_ANSWER, PAIR, Provenance, content_of, packed
from annotation.files.loaders.tasks import add_queries, add_tasks, fill_plain_conditions
from annotation.files.rows.measures import primary_of
from annotation.models import Reply, Study, Task
from annotation.studies import lifecycle
from annotation.team import audit


@dataclass(frozen=True)
class Imported:
    study: Study
    added: dict[str, int]  # queries, tasks, judgments, predictions and replies, and any calibration_answers and answers
    notes: list[str]
    warnings: list[Notice]  # about rows that were left out
    record: Import | None  # none where it only repeated an earlier import


def import_paths(slug: str, paths: Sequence[Path], choices: Choices | None = None, **options: object) -> Imported:
    """`options` set how the study is analysed."""
    study = Study.objects.settled(slug)
    files = [InputFile(path) for path in paths]
    readings = [reading_for(study, file, choices or Choices()) for file in files]
    if study and "missing" in options:
        options["missing"] = [*study.analysis.missing, *canonical_codes(options["missing"])]
    for reading in readings:
        reading.known = readings[0].known
        reading.asks_about_labels = not options.keys() & {"positive", "safe_label", "scale"}
    # Everything is read before the write begins, since researchers wait for a study that is being changed.
    return import_sources(slug, [reading.source() for reading in readings], files, options=options)


def reading_for(study: Study | None, file: InputFile, choices: Choices) -> Reading:
    if study is None:
        return Reading(file, choices)
    known = Known()
    for key, text in study.queries.filter(conversation=[], image=None).order_by("pk").values_list("key", "text"):
        known.add_query(key, text)
    known.spellings["condition"].update(study.conditions.values_list("name", flat=True))
    known.spellings["annotator"].update(study.recruiter_ids.values_list("value", flat=True))
    known.spellings["model"].update(study.judges.values_list("name", flat=True))
    for factor in record.factors if (record := factorial_of(study)) else ():
        known.spellings[FACTOR_PREFIX + factor.name].update(factor.levels)
    # That an earlier file's labels were all answers says nothing about this one's.
    missing = [*choices.missing, *(code for code in study.analysis.missing if code != NO_OTHER_CODE)]
    choices, labels = replace(choices, missing=missing), labels_of(study)
    if study.state == Study.State.IMPORTED:
        known.scale, known.order = study.analysis.scale, list(study.analysis.order)
        known.measures = settings_of(study).overridden(measure=None).conduct.measures
        known.labels = set() if known.measures else {*labels} - {*NO_LABEL}
    if any(measure.type == "preference" for measure in known.measures):
        known.spellings["system"].update(*study.judgments.values_list(*SYSTEMS).distinct())
    return Reading(file, choices, known, labels)


@long_writes.long_write()
def import_sources(
    slug: str,
    sources: list[Source],
    files: Sequence[InputFile],
    actor: str = audit.COMMAND_LINE,
    options: Mapping[str, object] = {},
    *,
    is_trial: bool = False,
) -> Imported:
    """Stores what was read from the files, and a record by which that can be taken back.

    The caller of a trial must roll it back. It meets every refusal that the import would, but stores only a part.
    """
    title = next((source.title for source in sources if source.title), slug)
    study = Study.objects.filter(slug=slug).first() or lifecycle.new_study(slug, title=title)
    long_writes.hold(study.pk)
    # Annotators at work wait for the study's lock, so an opened study is locked only once its predictions are in.
    if not study.opened_at:
        study = Study.objects.locked(study.pk)
    sources, counts, provenance = _with_votes_once(study, sources), _counts(study), Provenance(is_trial)
    name = ", ".join(file.path.name or str(file) for file in files)
    record = Import(study=study, name=name, actor=actor, before=statements.settings_now(study))
    statement, judgments, notes = _statement(study, sources), 0, list[str]()
    if has_content := any(source.queries or source.tasks or source.judgments for source in sources):
        judgments, notes = _add_content(study, sources, files, record, statement, provenance)
    calibrations = _add_calibration(study, sources, provenance)
    tables = [table for source in sources for table in source.predictions]
    predictions, warnings = add_predictions(study, tables, provenance)
    examples = label_examples(study)
    if not has_content:
        study = Study.objects.locked(study.pk)
        record.before = statements.settings_now(study)
        _adopt(study, sources, statement, provenance)
    for source in sources:
        if source.demographics:
            add_demographics(study, source.demographics, provenance)
    problems.stop_if_any()
    with concerning(", ".join(map(str, files))):
        change_settings(study, options, examples=examples)
    new = {name: count - counts[name] for name, count in _counts(study).items()}
    record.added = {"queries": 0, "tasks": 0, "judgments": judgments, "predictions": predictions} | new
    if calibrations:
        record.added["calibration_answers"] = calibrations
    if answers := sum(len(rows) for kind, rows in provenance.own.items() if kind.startswith(ANSWER)):
        record.added["answers"] = answers
    notes = [*(note for source in sources for note in source.notes), *notes]
    audit.record(study, actor, "imported a file", f"{name}: {added(record.added)}")
    is_kept = not is_trial and _keep(record, statement, provenance, options)
    return Imported(study, record.added, notes, warnings, record if is_kept else None)


def _statement(study: Study, sources: list[Source]) -> Statement:
    """A file is read with the study's own codes for no answer too, which it does not thereby state."""
    files = []
    for source in sources:
        settings = source.settings.overridden(missing=_new_codes(study.analysis.missing, source.settings.missing))
        files.append(FileStatement(settings=settings, credit=source.credit, has_judgments=bool(source.judgments)))
    return Statement(files=files)


def _new_codes(known: Sequence[str], codes: Sequence[str]) -> list[str]:
    return [code for code in codes if code not in known]


def _keep(record: Import, statement: Statement, provenance: Provenance, options: Iterable[str]) -> bool:
    """Saves the record, unless the import only repeated an earlier one. Returns whether it did."""
    record.has, record.own = packed(provenance.has), packed(provenance.own)
    earlier = record.study.imports.values_list("has", flat=True)
    if not record.own and _content_only(record.has) in map(_content_only, earlier):
        return False
    record.after = statements.settings_now(study := Study.objects.get(pk=record.study_id))
    statement.options = {name: record.after[name] for name in options}
    measure = measures.named(study, measures.chosen(study))
    if measure and statement.options.keys() & measures.OF_THE_LABELS:
        statement.labels = {measure.id: measure.model_dump(mode="json", include={"type", *measures.OF_THE_LABELS})}
    if "missing" in statement.options:
        statement.options["missing"] = _new_codes(record.before["missing"], record.after["missing"])
    record.stated = statement.model_dump(mode="json")
    record.save()
    return True


def _content_only(has: Mapping[str, object]) -> dict[str, object]:
    """What the same files give when they come again, whoever has been erased since."""
    of_people = ("digest", "judgment", "annotator", CALIBRATION_ANSWER)
    return {kind: rows for kind, rows in has.items() if kind not in of_people and not kind.startswith((ANSWER, PAIR))}


def _add_content(
    study: Study,
    sources: list[Source],
    files: Sequence[InputFile],
    record: Import,
    statement: Statement,
    provenance: Provenance,
) -> tuple[int, list[str]]:
    """Stores queries, tasks and judgments. Returns how many judgments were new, and notes."""
    Study.objects.filter(pk=study.pk).refuse_if_opened()
    check_factors(study, sources, files)
    was_draft, content = study.state == Study.State.DRAFT, content_of(study)
    conditions = list(study.conditions.values("pk", "name", "source", "judgments_per_task"))
    if not content["query"] and any(source.annotators is not None and source.judgments for source in sources):
        statement.clears_template = True
        _clear_template(study)
    for source in sources:
        add_tasks(study, source.tasks, provenance, are_judged=bool(source.judgments))
        add_queries(study, source.queries, provenance)
    problems.stop_if_any()
    stored = () if was_draft else measures_of(study)
    stated = (source.settings.conduct.measures for source in sources)
    primary = next(filter(None, map(primary_of, (stored, *stated))), "")
    judged = [(source.judgments, source.unnamed) for source in sources if source.judgments]
    judgments, notes = sum(add_judgments(study, *tables, provenance, primary) for tables in judged), []
    if was_draft and study.state == Study.State.IMPORTED:
        record.draft_conditions, notes = conditions, _drop_unused_design(study)
    statement.is_repeat = not judgments and study.tasks.count() == len(content["task"])
    statement.designs, statement.is_simulated = provenance.designs, provenance.is_simulated
    statement.judged_conditions = sorted(provenance.judged_conditions)
    _adopt(study, sources, statement, provenance)
    if study.state == Study.State.DRAFT:
        _fill_conditions(study, files)
    elif study.state == Study.State.IMPORTED:
        check_restrictions(study, files)
        # A file of queries may bring the responses that its judgments compared.
        responses.share(study.tasks.all())
    for kind, numbers in content_of(study).items():
        provenance.own[kind] = numbers - content[kind]
    return judgments, notes


def _add_calibration(study: Study, sources: list[Source], provenance: Provenance) -> int:
    """Returns how many answers were new. It comes after an export's annotators, who bring their conditions."""
    count = 0
    for table in (source.judgments for source in sources if source.judgments is not None):
        if table.calibration and study.state == Study.State.IMPORTED:
            count += add_calibration_answers(study, table.calibration, provenance, primary_of(measures_of(study)))
        elif table.calibration:
            table.notes.append(f"{table.file} has no judgments, so its answers to calibration tasks are left out.")
    return count


def _adopt(study: Study, sources: list[Source], statement: Statement, provenance: Provenance) -> None:
    """Takes over what an export says of its study and its annotators."""
    for source in sources:
        if source.annotators:
            add_runs(study, source.annotators, provenance)
    statements.adopt(study, statement)
    study.save()


def _counts(study: Study) -> dict[str, int]:
    replies = Reply.objects.filter(annotator__study=study)
    return {"queries": study.queries.count(), "tasks": study.tasks.count(), "replies": replies.count()}


def _clear_template(study: Study) -> None:
    """An export brings its own design, and what an empty study started from would change its report."""
    study.conditions.exclude(pk__in=study.exercises.exclude(condition=None).values("condition")).delete()
    study.set_analysis(**dict(AnalysisOptions()))


def _drop_unused_design(study: Study) -> list[str]:
    """A draft's conditions and baseline describe a collection that will not take place. Says what was dropped."""
    notes = []
    with_exercises = study.exercises.exclude(condition=None).values("condition")
    empty = study.conditions.exclude(Exists(Task.objects.filter(condition=OuterRef("pk")))).exclude(
        pk__in=with_exercises
    )
    if names := list(empty.values_list("name", flat=True)):
        empty.delete()
        notes.append(f"The study's empty conditions are removed, since the file has none of them: {listing(names)}.")
    baseline = study.analysis.baseline
    if baseline and not study.judgments.filter(task__condition__name=baseline).exists():
        notes.append(
            f"The baseline, {baseline}, has no judgments here, so every pair of conditions is compared. "
            "To compare each with one of them, choose it as the baseline."
        )
        study.set_analysis(baseline=None)
    return notes


def _fill_conditions(study: Study, files: Sequence[InputFile]) -> None:
    fill_plain_conditions(study)
    publish(study, just_imported=True)
    if study.tasks.count() > limits.TASKS:
        raise InputError(f"{files[-1]} takes the study past the limit of {limits.TASKS:,} tasks. Split it.")


def _with_votes_once(study: Study, sources: list[Source]) -> list[Source]:
    """The votes in a file of model outputs count only where its tasks have no others."""
    if not any(source.without_votes for source in sources):
        return sources
    judged: set[tuple[str, ...]] = set(
        study.judgments.values_list("task__query__key", "task__condition__name").distinct()
    )
    kept = []
    for source in sorted(sources, key=lambda source: source.without_votes is not None):
        tasks = set(source.judgments.rows("query_id", "condition")) if source.judgments else set()
        kept.append(source.without_votes if source.without_votes and tasks & judged else source)
        judged |= tasks
    return kept
