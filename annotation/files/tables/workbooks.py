"""The cells of an xlsx workbook, which is measured before it is opened."""

import io
import re
import zipfile
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from xml.parsers import expat

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from analysis.common import limits
from analysis.common.errors import InputError
from annotation.files.inputs import packed, size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.tables.number_formats import BUILT_IN, with_unit

Rows = list[list[str]]
_ADDRESS = re.compile(r"([A-Za-z]{0,7})([0-9]{1,10})")
_SHARED_STRINGS = re.compile(rb"<(\w+:)?sst[\s>]")
_LISTS_OF_SHEETS = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
# A sheet is opened as a full rectangle, however few of its cells are filled.
_CELLS_PER_FILLED_CELL = 50


def read_sheets(file: InputFile, raw: bytes) -> dict[str, Rows]:
    """Each sheet's rows from A1 on, as text. A cell that is merged down over several rows stands in each."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(raw))
        packed.check_size(file, archive)
        size = sum(part.file_size for part in archive.infolist())
        size_limits.count_unpacked(file, size)
        size_limits.count_unpacked(file, max(size, _measure(file, archive, size)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = {name: _rows(file, book.get_sheet_by_name(name)) for name in book.sheet_names}
    except InputError:
        raise
    except (CalamineError, expat.ExpatError, ValueError, LookupError, *packed.DAMAGED):
        raise InputError(f"{file} is not a workbook that can be read. Save it as xlsx or CSV.") from None
    size_limits.check_repeated_text(file, sum(sum(map(len, row)) for rows in sheets.values() for row in rows), size)
    return sheets


def show_units(file: InputFile, raw: bytes, sheets: dict[str, Rows], columns: Mapping[str, Collection[int]]) -> None:
    """Gives these columns of `read_sheets` their formats' units: a workbook stores 5% as 0.05, and $5 as 5."""
    archive = zipfile.ZipFile(io.BytesIO(raw))
    parts = {part.filename.lower(): part for part in archive.infolist()}

    def elements(part: str) -> list[tuple[str, dict[str, str]]]:
        found: list[tuple[str, dict[str, str]]] = []
        if part in parts:
            content = packed.read_part(file, archive, parts[part])
            _parse(content, lambda name, own: found.append((name.rpartition(":")[2], own)))
        return found

    with suppress(expat.ExpatError, ValueError, LookupError):
        styles = elements("xl/styles.xml")
        formats = BUILT_IN | {own["numFmtId"]: own["formatCode"] for _, own in styles if "formatCode" in own}
        of_cells = styles[[name for name, _ in styles].index("cellXfs") :]
        codes = [formats.get(own.get("numFmtId", ""), "") for name, own in of_cells if name == "xf"]
        targets = {own["Id"]: _part_name(own["Target"]) for _, own in elements(_LISTS_OF_SHEETS[1]) if "Id" in own}
        for sheet in (own for name, own in elements(_LISTS_OF_SHEETS[0]) if name == "sheet" and any(codes)):
            if wanted := columns.get(sheet["name"]):
                link = next((value for key, value in sheet.items() if key.endswith(":id")), "")
                content = packed.read_part(file, archive, parts[f"xl/{targets[link]}"])
                _parse(content, partial(_show_unit, sheets[sheet["name"]], wanted, codes))


def _show_unit(rows: Rows, columns: Collection[int], codes: list[str], element: str, cell: dict[str, str]) -> None:
    if element.rpartition(":")[2] == "c" and cell.get("t", "n") == "n" and (code := codes[int(cell.get("s", 0))]):
        row, column = (place - 1 for place in _position(cell["r"]) or (0, 0))
        # An empty cell may have the format too.
        with suppress(IndexError, ValueError):
            if column in columns:
                rows[row][column] = with_unit(rows[row][column], code)


def _part_name(target: str) -> str:
    return target.lower().lstrip("/").removeprefix("xl/")


def _rows(file: InputFile, sheet: CalamineSheet) -> Rows:
    shared = cache(str)
    rows = [
        [shared(cell) if isinstance(cell, str) else _as_text(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    unmerged = sum(map(len, rows))
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        below = rows[top + 1 : bottom + 1]
        if (unmerged := unmerged - len(below)) < 0:
            raise InputError(f"{file} has merged cells that overlap. Unmerge them, or save it as CSV.")
        for row in below if left < len(rows[0] if rows else ()) else ():
            row[left] = rows[top][left]
    return rows


def _as_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _measure(file: InputFile, archive: zipfile.ZipFile, size: int) -> int:
    """Refuses a workbook that is too large once opened. Returns the bytes of the shared texts in its cells."""
    names = {name.lower() for name in archive.namelist()}
    # The other formats that calamine opens have their own ways to repeat a cell, which are not measured.
    if "xl/workbook.xml" not in names or names & {"content.xml", "xl/workbook.bin"}:
        raise ValueError
    contents = [(part.filename.lower(), packed.read_part(file, archive, part)) for part in archive.infolist()]
    _check_one_part_per_sheet([content for name, content in contents if name in _LISTS_OF_SHEETS])
    strings = _StringSizes()
    for name, content in contents:
        if name.endswith("sharedstrings.xml") or _SHARED_STRINGS.search(content):
            strings.read(content)
    cells = filled = text = 0
    for sheet in (_SheetSize(strings.sizes).read(content) for _, content in contents if b"sheetData" in content):
        cells, filled, text = cells + sheet.rows * sheet.columns, filled + sheet.filled, text + sheet.text
        most = min(size_limits.most_cells(file), max(limits.SPARSE_CELLS, _CELLS_PER_FILLED_CELL * filled))
        if cells > most:
            raise InputError(
                f"{file} has a sheet of {sheet.rows:,} rows by {sheet.columns:,} columns, which takes it over the "
                f"limit of {most:,} cells. Copy the table alone into a new workbook, or save it as CSV."
            )
        size_limits.check_repeated_text(file, text, size)
    return text


def _parse(
    content: bytes, on_start: Callable[[str, dict[str, str]], None], on_text: Callable[[str], None] | None = None
) -> None:
    """Calls the handlers for each element and each text of an XML document. One with a DOCTYPE is refused."""

    def refuse(*_: object) -> None:
        raise ValueError

    parser = expat.ParserCreate()
    parser.buffer_text, parser.StartDoctypeDeclHandler = True, refuse
    parser.StartElementHandler, parser.CharacterDataHandler = on_start, on_text
    parser.Parse(content, True)


def _check_one_part_per_sheet(contents: list[bytes]) -> None:
    """Takes the workbook's list of sheets and its links. A part is measured once, so it may be only one sheet."""
    links: list[str] = []
    targets: dict[str, str] = {}

    def start(name: str, attributes: dict[str, str]) -> None:
        if name.rpartition(":")[2] == "sheet":
            links.extend(value for key, value in attributes.items() if key.rpartition(":")[2] == "id")
        elif "Target" in attributes:
            targets[attributes["Id"]] = _part_name(attributes["Target"])

    for content in contents:
        _parse(content, start)
    if len({targets.get(link, link) for link in links}) < len(links):
        raise ValueError


class _StringSizes:
    """The bytes of each shared string, by its number."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self._number = -1

    def read(self, content: bytes) -> None:
        self._number = -1
        _parse(content, self._start, self._text)

    def _start(self, name: str, _: dict[str, str]) -> None:
        if name.rpartition(":")[2] == "si":
            self._number += 1
            self.sizes += [0] * (self._number == len(self.sizes))

    def _text(self, text: str) -> None:
        if self._number >= 0:
            self.sizes[self._number] += len(text.encode())


@dataclass
class _SheetSize:
    """The rectangle up to the furthest filled cell, and the bytes of the shared strings that the cells name."""

    strings: list[int]
    rows: int = 0
    columns: int = 0
    filled: int = 0
    text: int = 0
    _row: int = 0
    _column: int = 0
    _cell_row: int = 0
    _is_shared: bool = False
    _value: str = ""

    def read(self, content: bytes) -> "_SheetSize":
        _parse(content, self._start, self._text)
        self._end_value()
        return self

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        """A row or a cell with no address follows the one before it. A cell with no value is only formatting."""
        self._end_value()
        name = name.rpartition(":")[2]
        if name == "c":
            self._cell_row, self._column = _position(attributes.get("r")) or (self._row, self._column + 1)
            self._is_shared = attributes.get("t") == "s"
        elif name in ("v", "is"):
            self.filled += 1
            self.rows, self.columns = max(self.rows, self._cell_row), max(self.columns, self._column)
        elif name == "row":
            self._row, self._column = _position(attributes.get("r")) or (self._row + 1, 0)
        if name == "v" and self._is_shared:
            # The digits follow. With none, calamine takes the first string.
            self._value = "0"

    def _text(self, text: str) -> None:
        if self._value:
            self._value += text.strip()[:20]

    def _end_value(self) -> None:
        if self._value:
            number = int(self._value)
            self.text, self._value = self.text + (self.strings[number] if number < len(self.strings) else 0), ""


def _position(address: str | None) -> tuple[int, int] | None:
    """The row and column of an address such as B7, counted from 1."""
    if address is None:
        return None
    if not (found := _ADDRESS.fullmatch(address)):
        raise ValueError
    return int(found[2]), _column_number(found[1])


@lru_cache(20_000)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
