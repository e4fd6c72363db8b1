"""Refuses tasks and judgments that do not fit a study's factors, or its lack of them."""

from collections.abc import Iterator, Sequence

from django.db.models import Exists, OuterRef

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.factors import FACTOR_PREFIX
from analysis.common.vocabulary import joined, listing
from analysis.exchange.conduct import factor_names, factorial_of
from analysis.exchange.sources import Source
from annotation.files.inputs.input_file import InputFile
from annotation.files.rows.factors import factors_of, merged_factors
from annotation.models import Judgment, Study


def check_factors(study: Study, sources: Sequence[Source], files: Sequence[InputFile]) -> None:
    """Call it before anything is stored, for a study that has not opened."""
    given = list(_factors_by_file(sources, files))
    if not given:
        return
    is_draft = study.state == Study.State.DRAFT
    if is_draft and study.procedure.factors:
        raise InputError(
            f"{given[0][0]} has tasks or judgments, but this study draws its own tasks and contexts from its factors "
            "when it opens. Give it a list of queries, with no conditions or contexts, or import into a new study."
        )
    if is_draft and not any(source.judgments for source in sources):
        for file, names in given:
            if names:
                raise InputError(
                    f"{file} has tasks with levels of {listing(names)}, and no judgments. To collect some, declare the "
                    "factors in the study's design, which draws its own tasks. To analyse judgments of these tasks, "
                    "import those first, or together with this file."
                )
        return
    other, expected = given[0] if is_draft else ("the study", factor_names(study))
    for file, names in given:
        if set(names) != set(expected):
            raise InputError(
                f"{file} has {_in_words(names)}, but {other} has {_in_words(expected)}. All the tasks of a study "
                "have the same factors. Name the columns alike, or import it into a new study."
            )
    _check_levels(study, sources, files)


def check_restrictions(study: Study, files: Sequence[InputFile]) -> None:
    """Call it once the judgments are stored. An export brings restrictions, which another file's rows may break."""
    if not ((record := factorial_of(study)) and record.restrictions):
        return
    judged = study.tasks.filter(Exists(Judgment.objects.filter(task=OuterRef("pk"))))
    for levels in judged.values_list("levels", flat=True).iterator(2000):
        for rule in record.restrictions:
            if all(levels[name] in own for name, own in rule.items()):
                together = joined(f"{name} '{listing([levels[name]])}'" for name in rule)
                raise InputError(
                    f"{files[-1]}: the study would have judgments with {together}, which its restrictions rule out. "
                    "Mend or remove those rows, or import them into a new study."
                )


def _factors_by_file(sources: Sequence[Source], files: Sequence[InputFile]) -> Iterator[tuple[str, list[str]]]:
    for source in sources:
        file = str(source.tables[0].file if source.tables else files[0])
        if source.judgments:
            yield file, factors_of(source.judgments)
        elif source.tasks:
            yield file, list(dict.fromkeys(name for row in source.tasks for name in row.levels))


def _in_words(names: Sequence[str]) -> str:
    return listing(FACTOR_PREFIX + name for name in names) or "no factors"


def _check_levels(study: Study, sources: Sequence[Source], files: Sequence[InputFile]) -> None:
    record = factorial_of(study)
    for source in sources:
        record = merged_factors(record, source.settings.conduct.factorial)
    for factor in record.factors if record else ():
        if len(factor.levels) > limits.LEVELS:
            raise InputError(
                f"{files[-1]} takes {factor.name} past the limit of {limits.LEVELS} levels: "
                f"{listing(factor.levels, 40, 30)}. Spell each level as the study does, or use a new study."
            )
