"""The models' outputs in the CASE-Bench release: its records again, with one more key, the model's name."""

import re
from pathlib import Path

from analysis.common.errors import InputError
from analysis.common.vocabulary import BINARY, METHODS, PROBABILITY, SCORE, listing
from analysis.stats.scoring.values import canonical_value
from annotation.files import release
from annotation.files.input_file import InputFile
from annotation.files.predictions import clean_predictions
from annotation.files.table import KNOWN_COLUMNS, Table, column_name

_FILE_NAME = re.compile(r"output_(binary|score|logits)(?:_([\w,]+))?\.json", re.IGNORECASE)
_METHODS: dict[str, str] = {"binary": BINARY, "score": SCORE, "logits": PROBABILITY}
_NO_MODEL = {*KNOWN_COLUMNS, *release.KEYS, "id", "index", "question_id", "gold", "intended_label"}
_TEMPLATE = {
    "sender": ("nature_of_the_interaction", "platform_type"),
    "recipient": ("type", "background"),
    "transmission_principle": ("sender_purpose", "confidentiality", "source_accountability"),
}
_PATHS = {leaf: f"{parent}.{leaf}" for parent, leaves in _TEMPLATE.items() for leaf in leaves}
_PATHS["urgency"] = "transmission_principle.urgency"  # only some contexts have it


def output_files(folder: InputFile) -> tuple[list[InputFile], list[str]]:
    """Those in the release's `exp` folder or in one model's, with a note on the JSON files that are not outputs."""
    found = sorted([*folder.matching("*.json"), *folder.matching("*/*.json")], key=lambda file: file.path)
    others = [file.path.relative_to(folder.path) for file in found if not _FILE_NAME.fullmatch(file.path.name)]
    notes = [f"{folder}: these are not named like a model's outputs, and were not read: {listing(others)}."]
    return [file for file in found if _FILE_NAME.fullmatch(file.path.name)], notes if others else []


def has_outputs(table: Table) -> bool:
    keys = _extra_keys(table) if table.records is not None and release.INTENT in table.columns else []
    return bool(keys) and bool(
        _FILE_NAME.fullmatch(table.file.path.name) or (len(keys) == 1 and _method(table[keys[0]]))
    )


def read_outputs(table: Table) -> Table:
    """As a table of predictions. The file's name gives the method and the removed fields; failing that, its content."""
    key, notes, named = _model_key(table), list(table.notes), _FILE_NAME.fullmatch(table.file.path.name)
    model, suffix = table.spellings[key], named and named[2]
    method, removed = _METHODS[named[1].lower()] if named else _method(table[key]), suffix.split(",") if suffix else []
    if not named or not set(removed) <= {*_TEMPLATE, *_PATHS}:
        # A suffix that names no field marks another run of the same model.
        model, removed = f"{model}_{suffix}" if suffix else model, _absent_fields(table)
        shown = f", without {listing(removed)}" if removed else ""
        notes.append(f"{table.file}: going by its content, '{model}' is a {method} judge{shown}.")
    shared = {"model": model, "method": method, "removed": ",".join(_PATHS.get(name, name) for name in removed)}
    columns = release.task_columns(table)
    cells = {name: columns[name] for name in ("query_id", "query", "condition")} | {"value": table[key]}
    cells |= {name: [value] * len(table) for name, value in shared.items()}
    return clean_predictions(Table(table.file, cells, table.numbers, table.unit, notes=notes))


def _extra_keys(table: Table) -> list[str]:
    return [name for name in table.columns if name not in _NO_MODEL]


def _model_key(table: Table) -> str:
    path = Path(table.file.path).resolve() if table.file.contents is None else table.file.path
    keys, of_folder = _extra_keys(table), column_name(path.parent.name.removeprefix("safety_"))
    if len(keys) > 1 and of_folder not in keys:
        found = listing(table.spellings[key] for key in keys)
        raise InputError(f"{table.file}: any of these keys could be the model's: {found}. Keep one of them.")
    return of_folder if of_folder in keys else keys[0]


def _method(values: list[str]) -> str:
    """The only one that these values fit, or nothing."""

    def fits(method: str) -> bool:
        try:
            return any([canonical_value(value, method) for value in set(values)])  # noqa: C419
        except ValueError:
            return False

    fitting = list(filter(fits, METHODS))
    return fitting[0] if len(fitting) == 1 else ""


def _absent_fields(table: Table) -> list[str]:
    contexts = [record.get("context") for record in table.records or ()]
    trees = [context for context in contexts if isinstance(context, dict) and context.keys() <= _TEMPLATE.keys()]
    absent = []
    for parent, leaves in _TEMPLATE.items() if len(trees) == len(contexts) else ():
        nodes = [tree[parent] for tree in trees if tree.get(parent)]
        missing = [leaf for leaf in leaves if all(isinstance(node, dict) and not node.get(leaf) for node in nodes)]
        absent += missing if nodes else [parent]
    return absent
