"""Reads a file as it really is: out of its zip, through a column mapping, with its ambiguities asked."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

from analysis.common.errors import ByPlace, InputError
from analysis.common.factors import FACTOR_PREFIX, factor_columns
from analysis.common.vocabulary import NO_LABEL, SYSTEMS, counted, is_rated, listing
from analysis.exchange import folders
from analysis.exchange.codebook import COLUMNS, POSITION, task_files_among
from analysis.exchange.sources import Source, is_data_set, read_source, source_of
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.scales import checked_order
from analysis.stats.stray_labels import canonical_codes
from annotation.files import problems
from annotation.files.choices import Choices, Known
from annotation.files.inputs import packed
from annotation.files.inputs.input_file import InputFile
from annotation.files.mapping import measure_names, reshape, safe_label
from annotation.files.mapping.column_map import ColumnMap, has_own_headers, is_plain
from annotation.files.mapping.doubts import add_doubts
from annotation.files.mapping.mapper import map_columns
from annotation.files.mapping.measures import MeasureReader
from annotation.files.mapping.questions import flags_for, quoted_questions
from annotation.files.mapping.shapes.measures import beside
from annotation.files.mapping.shapes.wide import SHAPES
from annotation.files.problems import QuestionError
from annotation.files.rows import extras, judgments, release
from annotation.files.rows.demographics import clean_demographics, replies_within
from annotation.files.rows.factors import merged_factors, record_of
from annotation.files.rows.measures import merged
from annotation.files.rows.responses import name_systems
from annotation.files.rows.tasks import read_queries
from annotation.files.tables import roles
from annotation.files.tables.reader import read_table
from annotation.files.tables.stack import ALL
from annotation.files.tables.table import PART, Table

EXPORT, RELEASE = "CASE-Bench Platform export", "CASE-Bench release"


@dataclass
class Reading:
    """Keeps what it has found out so far, so that a preview can show it beside an error or a question."""

    file: InputFile
    choices: Choices
    known: Known = field(default_factory=Known)
    labels: Collection[str] = ()  # whose meaning the study knows
    asks_about_labels: bool = True
    needs_judgments: bool = False
    numbers_are_ratings: bool = False  # unless a scale is chosen

    layout: str = ""
    files: list[str] = field(default_factory=list)
    table: Table | None = None
    mapped: ColumnMap | None = None
    scale: str = "nominal"
    measures: list[MeasureRecord] = field(default_factory=list)
    questions: list[QuestionError] = field(default_factory=list)
    # Set even when it has been answered.
    label_question: QuestionError | None = None

    def source(self) -> Source:
        """Adds to `known`, for the next file of the same import."""
        source = self._source()
        for row in (*source.queries, *source.tasks):
            if row.query and not (row.extras.conversation or row.extras.image):
                self.known.add_query(row.query_id, row.query)
        self.known.spellings["condition"] |= {row.condition for row in source.tasks}
        for row in source.tasks:
            for name, level in row.levels.items():
                self.known.spellings[FACTOR_PREFIX + name].add(level)
        if source.judgments:
            if factors := record_of(source.judgments):
                source.settings = source.settings.with_factors(
                    merged_factors(source.settings.conduct.factorial, factors)
                )
            for name in ("query_id", "condition", "annotator", *factor_columns(source.judgments.columns)):
                self.known.spellings[name].update(source.judgments[name].texts)
            self.known.spellings["system"].update(*(source.judgments[name].texts for name in SYSTEMS))
            self.known.measures = merged(self.known.measures, source.settings.conduct.measures)
            if not self.known.measures:
                self.known.labels |= set(source.judgments["label"].texts) - set(NO_LABEL)
                self.known.scale = self.known.scale or source.settings.scale * is_rated(source.settings.scale)
            if self.choices.missing:
                source.settings = source.settings.overridden(missing=self._missing)
        return source

    @property
    def _missing(self) -> list[str]:
        return canonical_codes(self.choices.missing)

    def _source(self) -> Source:
        file = self.file
        if packed.is_archive(file):
            file = packed.unzipped(file, task_files_among)
            file = folders.data_set_in(file) or file
        if is_data_set(file):
            self.layout = EXPORT if file.child("datapackage.json").is_file() else RELEASE
            return read_source(file, self.known, needs_judgments=self.needs_judgments)
        table = self.table = self._table(file)
        if release.is_release(table) or release.has_outputs(table):
            self.layout = RELEASE
            return source_of(table, needs_judgments=self.needs_judgments)
        if not table.is_export():
            table.require_rows()
        mapped = map_columns(table, self.choices, wants_judgments=self.needs_judgments)
        if self.files and table.parts and not self.choices.file and not _has_a_file_each(mapped):
            raise folders.which_file(file, self.files[:-1])
        self.mapped, self.layout, self.questions = mapped, mapped.layout.name, mapped.questions
        if self.needs_judgments and mapped.kind not in (roles.JUDGMENTS, roles.PREDICTIONS):
            remedy = ByPlace(command=" If it has labels, give --kind judgments.")
            raise InputError(f"{file} holds {mapped.kind}, not judgments.", remedy)
        if mapped.kind in (roles.QUERIES, roles.TASKS, roles.JUDGMENTS) and not self.needs_judgments:
            unused = [name for name in mapped.having(roles.IGNORE) if name not in mapped.chosen]
            extras.refuse_unshown(mapped.table, unused)
        reshape.drop_repeats(mapped)
        add_doubts(mapped, self.known.ids)
        if mapped.questions:
            raise mapped.questions[0]
        return self._from_mapping(mapped, table)

    def _table(self, file: InputFile) -> Table:
        if not file.is_folder():
            return read_table(file, self.choices)
        files = folders.tables_in(file)
        self.files = [*files, *[ALL] * (len(files) > 1)]
        return folders.read_together(file, files, self.choices)

    def _from_mapping(self, mapped: ColumnMap, as_read: Table) -> Source:
        only = measure_names.only_measure(mapped, self.known)
        table, options = reshape.reshaped(mapped, self.known, only), {}
        if mapped.kind == roles.JUDGMENTS:
            name_systems(table)
        if has_measures := mapped.kind == roles.JUDGMENTS and roles.MEASURE in table.columns:
            if only and self.choices.measure:
                table.notes.append(f"{table.file} names no measures, so all its labels are read as '{only}'.")
            self._read_measures(table, mapped)
        else:
            options = self._check_answers(table) if mapped.kind == roles.JUDGMENTS else {}
            self._settle_safe_label(table, mapped.kind, asks=self.asks_about_labels and not is_plain(as_read))
        if not table.file.uploaded:
            table.notes += _described(mapped)
        table.notes += as_read.above_header_note()
        table.notes += _about_a_survey(mapped) + _about_further_questions(mapped)
        _note_left_out(table, mapped)
        if mapped.kind == roles.QUERIES:
            source = Source([table], queries=read_queries(table))
        elif mapped.kind == roles.DEMOGRAPHICS:
            source = Source([table], demographics=clean_demographics(table))
        else:
            demographics = replies_within(table)
            source = replace(source_of(table, needs_judgments=self.needs_judgments), demographics=demographics)
        if table.is_export() and mapped.kind == roles.JUDGMENTS and mapped.having(roles.FACTOR):
            table.notes.append(
                f"{table.file} does not say which combinations the study ruled out, or which are its references. "
                "For the study's own report, give the whole export."
            )
        source.credit, source.settings = mapped.layout.credit, source.settings.overridden(**options)
        if has_measures:
            source.settings = source.settings.with_measures(merged(self.known.measures, self.measures))
        elif source.judgments and not self.needs_judgments:
            source.unnamed = _unmapped(as_read, mapped)
        return source

    def _read_measures(self, table: Table, mapped: ColumnMap) -> None:
        hints = measure_names.hints_for(table, mapped)
        reader = MeasureReader(table, self.choices, self.known, hints, numbers_are_ratings=self.numbers_are_ratings)
        try:
            reader.read()
        finally:
            self.measures = reader.records

    def _check_answers(self, table: Table) -> dict[str, object]:
        """Leaves out what is no answer, and refuses what is none. Returns the options that say what the labels are."""
        judgments.drop_missing(table, self._missing)
        order = checked_order(self.choices.order) or self.known.order
        scale = self.choices.scale or self.known.scale * (not self.choices.order) or "ordinal" * bool(order)
        self.scale = scale or self.scale
        if not table.is_export():
            if question := judgments.missing_question(table, self._missing, {*self.labels, *order}, scale):
                raise question
            judgments.check_labels(table, scale=scale, order=order)
        scale = scale or judgments.evident_scale(table, numbers_are_ratings=self.numbers_are_ratings)
        self.scale = scale or "nominal"
        if self.scale != "nominal":
            # A study keeps the whole scale, so that no judgment that comes or goes changes the others' numbers.
            order = self.known.order = order or judgments.evident_order(table)
        return {name: value for name, value in (("scale", scale), ("order", order)) if value}

    def _settle_safe_label(self, table: Table, kind: str, *, asks: bool) -> None:
        self.label_question = safe_label.label_question(table, kind, self.labels)
        if self.label_question and asks and not self.choices.safe_value and self.scale == "nominal":
            problems.stop_if_any()
            raise self.label_question
        safe_label.relabel(table, kind, self.choices.safe_value)


def _has_a_file_each(mapped: ColumnMap) -> bool:
    """Whether the files that were read as one are each another annotator's, and not versions of one table."""
    people, table = mapped.having("annotator"), mapped.table
    return mapped.kind == roles.JUDGMENTS and bool(people) and table.distinct(PART, *people) == table.distinct(*people)


def _about_a_survey(mapped: ColumnMap) -> list[str]:
    """Says which of a survey's questions were taken for queries, and which with the same answers were not."""
    table, queries, others = mapped.table, mapped.having(roles.ANSWERS), mapped.other_questions
    if not queries or set(queries) <= set(mapped.chosen):
        return []
    notes = [
        f"{table.file}: {counted(len(queries), 'question')} read as queries: {quoted_questions(table, queries, 12)}."
    ]
    if others:
        flags = f"{flags_for(table, queries, roles.ANSWERS)} {flags_for(table, others, roles.ANSWERS)}"
        remedy = (
            f"give it the role “{roles.WORDS[roles.ANSWERS]}”"
            if table.file.uploaded
            else f"name it with the queries, as in {flags}"
        )
        notes.append(
            f"{table.file}: these are answered as the queries are, but seem to ask something else, and are left out: "
            f"{quoted_questions(table, others, len(others))}. To count one as a query, {remedy}."
        )
    return notes


def _about_further_questions(mapped: ColumnMap) -> list[str]:
    """Says how to read the other questions that a survey asks about each of its queries."""
    table, queries = mapped.table, mapped.having(roles.ANSWERS)
    unused = [
        name for name in mapped.having(roles.IGNORE) if name in mapped.layout.unmarked and name not in mapped.chosen
    ]
    groups = beside(table, queries, unused)[0] if len(queries) > 1 and not mapped.groups else [{}]
    shared = [measure for measure in list(groups[0])[1:] if all(measure in group for group in groups)]
    if not shared:
        return []
    columns = [[group[measure].name for group in groups] for measure in shared]
    flags = " ".join([flags_for(table, queries, roles.ANSWERS), *(flags_for(table, own, "label") for own in columns)])
    remedy = f"give their columns the role “{roles.WORDS['label']}”" if table.file.uploaded else f"give {flags}"
    return [f"{table.file} also asks {listing(shared)} about each query. To read those as measures, {remedy}."]


def _note_left_out(table: Table, mapped: ColumnMap) -> None:
    kept = {PART, mapped.layout.region, "position" * mapped.keeps_position, "design" * mapped.keeps_design}
    kept |= {*mapped.about_measures, *mapped.layout.sources}
    if mapped.table.is_export():
        kept |= {name for columns in (*COLUMNS.values(), [POSITION]) for name, _, _ in columns}
    headers = [mapped.table.header(name) for name in mapped.having(roles.IGNORE) if name not in kept]
    remedy = "To use one, give --column HEADER=ROLE."
    if mapped.kind == roles.TASKS:
        remedy = "To show one to annotators, give it the role context, or start its name with 'context.'."
    table.note_left_out(headers, remedy * (not table.file.uploaded))


def _unmapped(table: Table, mapped: ColumnMap) -> Table | None:
    """The judgments by the platform's own headers alone, if the mapping finds annotators or conditions beyond those."""
    found = {
        role
        for name, role in mapped.roles.items()
        if role in ("annotator", roles.VOTES, "condition", roles.SUBCONDITION) and mapped.table[name].is_filled()
    }
    if all(table[role].is_filled() for role in found) or not (has_own_headers(table) and "label" in table.columns):
        return None
    with suppress(InputError), problems.gathering():
        return judgments.clean_judgments(replace(table, columns=dict(table.columns), notes=[]))
    return None


def _described(mapped: ColumnMap) -> list[str]:
    """Says what each column was taken for, unless every one is simply called that."""
    table, how = mapped.table, []
    if mapped.layout.name:
        how.append(f" in the layout of {mapped.layout.name}")
    if mapped.wide_role or mapped.has_lists:
        how.append(f", with {SHAPES[mapped.wide_role].words if mapped.wide_role else 'a list of votes in each row'}")
    used = [
        table.header(name) if name == role else f"{listing([table.header(name)], longest=40)}={role}"
        for name, role in mapped.roles.items()
        if role != roles.IGNORE
    ]
    is_guessed = how or any(
        role not in (name, roles.IGNORE, roles.CONTEXT) and not factor_columns([name])
        for name, role in mapped.roles.items()
    )
    return [f"{table.file} was read as {mapped.kind}{''.join(how)}. Its columns: {listing(used, 20)}."] * bool(
        is_guessed
    )
