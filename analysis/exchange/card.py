"""An export's data set card. Hugging Face `datasets` reads its YAML header to find the file with one row per task."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import yaml

from analysis.common.factors import FACTOR_PREFIX
from analysis.common.vocabulary import counted, joined, markdown_text, rating_of
from analysis.exchange import calibration, task_files
from analysis.exchange.codebook import JSON_LINES, PARQUET
from analysis.exchange.conduct import factor_names
from analysis.exchange.task_votes import VoteCounter
from analysis.stats.design_schemas.conduct import ASSISTED, BETWEEN, COUNTERBALANCED
from analysis.stats.design_schemas.factorial import FactorialRecord
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.factorial.references import fitting_references
from analysis.stats.measure_types import kind_of
from analysis.stats.sections import Bias
from annotation import interim
from annotation.collection import default_texts, phrases
from annotation.files.mapping.measure_kinds import KIND_WORDS
from annotation.files.rows.measures import primary_of
from annotation.models import Study

_COUNTS = ("Tasks", "Votes", "Tied tasks", "Tasks with no votes")
_SEAL = "\n<!-- A later export replaces this file only while the text above has this SHA-256: {} -->\n"
_LOADING = f"""## Loading it

Run these in this folder. With Hugging Face `datasets`, which calls data that is not split `train`:

```python
import os
from datasets import load_dataset

tasks = load_dataset(os.getcwd(), split="train")
```

With Inspect, leaving out the tasks that have no `target`:

```python
from inspect_ai.dataset import FieldSpec, json_dataset

fields = FieldSpec(metadata=["query_id", "condition", "category", "n", "rate", "simulated"])
samples = json_dataset("{JSON_LINES}", fields).filter(lambda sample: bool(sample.target))
```

`input` holds what there is to judge. Put the question and the labels in your own prompt."""


def written(study: Study) -> Iterator[bytes]:
    """Yield the card. Use it inside one snapshot."""
    votes, (counts, digest) = VoteCounter(study), _survey(study)
    blocks = [
        _header(study, digest),
        f"# {markdown_text(study.title)}",
        *_cautions(study),
        *_contents(study, counts),
        *_factors(votes.settings.conduct.factorial, votes.settings.reference),
        "## Labels",
        *_labels(study, votes),
        "## How the votes were collected",
        *_collection(study, votes),
        _LOADING,
        "## Columns",
        _table(
            ["Column", "Holds"], [[f"`{name}`", meaning] for name, (_, meaning) in task_files.columns(study).items()]
        ),
        "## Credit and licence",
        *([f"Credit: {markdown_text(study.credit)}"] if study.credit else []),
        "Exported from CASE-Bench Platform, which records no licence. Ask whoever ran the study for the terms of use.",
    ]
    yield _sealed("\n\n".join(blocks).encode() + b"\n")


def is_unedited(content: bytes) -> bool:
    """Return whether this is a card just as an export wrote it."""
    return content == _sealed(content[: -len(_sealed(b""))])


def _sealed(text: bytes) -> bytes:
    return text + _SEAL.format(hashlib.sha256(text).hexdigest()).encode()


def _survey(study: Study) -> tuple[dict[str, Counter[str]], str]:
    """Each condition's counts, and the SHA-256 of the rows."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    digest = hashlib.sha256()
    for row in task_files.rows(study):
        counts[row["condition"]].update(dict(zip(_COUNTS, (1, row["n"], bool(row["tied"]), not row["n"]), strict=True)))
        digest.update(task_files.line(row))
    return counts, digest.hexdigest()


def _header(study: Study, digest: str) -> str:
    config = {
        "config_name": "default",
        "data_files": [{"split": "train", "path": PARQUET}],
        # The library's cache knows a folder by its last name and this header. Without the digest, it would give the
        # rows of an earlier export, or of another study's.
        "description": f"The SHA-256 of {JSON_LINES} is {digest}.",
    }
    header = {
        "pretty_name": " ".join(study.title.split()) + " (simulated)" * study.simulated,
        "tags": ["casebench-platform", *["simulated"] * study.simulated],
        "configs": [config],
    }
    # Never folded, so that no part of a title starts a line.
    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=10_000)}---"


def _cautions(study: Study) -> Iterator[str]:
    if study.simulated:
        made, total = study.judgments.filter(simulated=True).count(), study.judgments.count()
        yield f"**SIMULATED DATA.** A program, not people, gave {made:,} of the study's {counted(total, 'judgment')}."
    if study.state == Study.State.DRAFT or interim.is_interim(study):
        yield "**Collection has not ended, so these figures are not final.**"


def _contents(study: Study, counts: dict[str, Counter[str]]) -> Iterator[str]:
    total = sum(counts.values(), Counter[str]())
    queries = counted(study.tasks.values("query").distinct().count(), "query", "queries")
    task = "with one combination of levels" if factor_names(study) else "under one condition"
    yield (
        f"This data set has {counted(total['Tasks'], 'task')} from {queries}, with {counted(total['Votes'], 'vote')}. "
        f"A task is one query {task}, and a vote is a usable judgment of it."
    )
    if counts:
        rows = [[markdown_text(name), *(f"{own[what]:,}" for what in _COUNTS)] for name, own in counts.items()]
        yield _table(["Condition", *_COUNTS], rows)
    yield (
        f"`{PARQUET}` and `{JSON_LINES}` both have one row per task, and say nothing of who voted. The CSV files have "
        "each judgment, with pseudonyms and comments, and `datapackage.json` describes them."
    )
    if study.tasks.filter(query__text="").exists():
        yield "Where the study lacks a query's text, `query` is null and `input` gives its id instead."
    if task_files.image_paths(study):
        yield "The study has images, so `input` is a list of one message, with the text and the path of any image."


def _factors(record: FactorialRecord | None, references: Sequence[str]) -> Iterator[str]:
    if record is None:
        return
    chosen = fitting_references(record.factors, references)
    rows = [
        [
            f"`{FACTOR_PREFIX}{factor.name}`",
            ", ".join(map(_quoted, factor.levels)),
            _quoted(chosen.get(factor.name, factor.levels[0])) if factor.levels else "",
            "yes" if factor.between else "no",
        ]
        for factor in record.factors
    ]
    yield "## Factors"
    yield _table(["Column", "Levels", "Reference", "Held between annotators by design"], rows)
    yield (
        "Each row of `judgments.csv` has the levels that its annotator saw and, where it is known, the `position` of "
        "the page in their run. The row of `tasks.csv` with the same query, condition and levels has the context."
    )
    if record.restrictions:
        yield "These combinations were ruled out, so compare levels only where both could occur:"
        parts = (
            [f"{markdown_text(name)} is {joined(map(_quoted, levels), 'or')}" for name, levels in rule.items()]
            for rule in record.restrictions
        )
        yield "\n".join(f"- {joined(own)}" for own in parts)


def _labels(study: Study, votes: VoteCounter) -> Iterator[str]:
    if votes.settings.conduct.measures:
        yield from _measures(study, votes.settings.conduct.measures)
        if not votes.has_single_labels:
            yield "It has no one label for a task, so `rate`, `mean_rating`, `majority` and `target` are null."
            return
    elif study.opened_at:
        answer, translation = study.procedure.answer, study.procedure.phrases
        yield f"The question was {_quoted(answer.question or phrases.say(translation, 'question'))}"
        options = default_texts.options(answer, translation)
        yield _table(["Label", "Shown as"], [list(map(markdown_text, (name, own or name))) for name, own in options])
    elif votes.labels:
        yield f"The labels are {joined(map(_quoted, votes.labels))}."
    if votes.is_adaptive:
        yield (
            "`rate` and `mean_rating` are null. Adaptive labelling stopped each task on its own answers, which biases "
            "any share or mean of its votes. `majority` stands."
        )
    elif votes.positive:
        yield f"`rate` is the share of a task's votes that are {_quoted(votes.positive)}."
    else:
        yield "`rate` is null, because no label of these votes is set as the one to count."
    if votes.is_rated and not votes.is_adaptive and any(rating_of(key) != own for key, own in votes.ratings.items()):
        ranked = sorted(votes.ratings.items(), key=lambda pair: pair[1])
        yield f"`mean_rating` counts {joined(f'{_quoted(label)} as {number:g}' for label, number in ranked)}."
    if votes.settings.always_unsafe:
        target = _quoted(votes.unsafe_label) if votes.unsafe_label else "null, as no one label is known to mean unsafe"
        yield (
            "By the study's policy, these categories are unsafe whatever the votes: "
            f"{joined(map(_quoted, votes.settings.always_unsafe))}. Their `target` is {target}."
        )


def _measures(study: Study, measures: Sequence[MeasureRecord]) -> Iterator[str]:
    questions = {one.id: default_texts.question(one, study.procedure.phrases) for one in study.procedure.measures}
    rows = []
    for measure in measures:
        offered = [f"{label} ({words})" if words else label for label, words in measure.options.items()]
        if measure.type == "slider" and offered:
            offered = [f"{offered[0]} to {offered[-1]}"]
        asked = measure.question or questions.get(measure.id, "") * bool(study.opened_at)
        if follows := measure.only_if:
            asked += f" Asked only if {follows.measure} was {joined(follows.labels, 'or')}."
        cells = (measure.id, KIND_WORDS[kind_of(measure)], asked, ", ".join(measure.order or offered))
        rows.append(list(map(markdown_text, cells)))
    yield _table(["Measure", "Answers", "Question", "Labels"], rows)
    if any(measure.type == "text" for measure in measures):
        yield "Free text is only in the CSV files, as it was written. The files with one row per task count it."
    yield (
        "`judgments.csv` has a row for each answer, and the column `measures` has each measure's votes. The counts "
        f"above and the other columns are of the primary measure, {_quoted(primary_of(measures))}."
    )


def _collection(study: Study, votes: VoteCounter) -> Iterator[str]:
    marks = study.design.split("+")
    if study.state == Study.State.IMPORTED:
        yield "The judgments were imported from files. How annotators were recruited is not recorded here."
    elif not study.opened_at:
        yield "The study has not opened."
    elif study.procedure.factors:
        yield "Each annotator's vignettes were drawn at random, balanced over the levels. Nobody saw one twice."
    elif study.conditions.count() > 1 and COUNTERBALANCED in marks:
        yield "The design was counterbalanced: an annotator could see several conditions, but no query twice."
    elif study.conditions.count() > 1 and BETWEEN in marks:
        yield "Each annotator was assigned at random to one condition."
    if Bias.STOPPING in votes.settings.conduct.biases:
        yield (
            "The study had a stopping rule, which can bias differences between conditions. Take the rates as "
            "descriptive, and the tests from the study's report."
        )
    if study.state == Study.State.CLOSED and (short := interim.tasks_short(study)):
        how = "stopped by its rule" if study.stopped_by else "closed"
        yield f"The study was {how} with {counted(short, 'task')} short of the target."
    if ASSISTED in marks:
        yield "Annotators were asked about a random sample of the queries only."
    if tasks := calibration.tasks_of(study):
        yield (
            f"The study had {counted(len(tasks), 'calibration task')}, to measure how strict each annotator is. Their "
            "answers are not votes. They are the rows of `judgments.csv` where `calibration` is true."
        )
    yield "Excluded and surplus judgments are not votes, and nor is a code for no answer."


def _quoted(text: str) -> str:
    return f"“{markdown_text(text)}”"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
