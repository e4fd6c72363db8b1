"""The files that are made from a study's report."""

import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from typing import Any

from analysis.common.errors import InputError
from analysis.exchange.export import zip_entry
from analysis.reports import methods, storage
from analysis.reports.presentation import latex, standalone, svg, topics
from analysis.reports.presentation.downloads import CSV_FILES, result_csv
from analysis.reports.presentation.judges import typeset
from analysis.reports.presentation.sections import Section
from analysis.stats.report import Report
from annotation import interim
from annotation.models import Study
from annotation.studies.judgment_counts import census

PAGE, METHODS, BUNDLE = "report.html", "methods.txt", "results.zip"


class NoReportError(InputError):
    http_status = 404


@dataclass(frozen=True)
class Results:
    study: Study
    document: dict[str, Any]
    is_current: bool = True

    @classmethod
    def stored(cls, study: Study, protocol: str = "") -> "Results":
        """Return the results of the study's newest stored report. Raises NoReportError if it has none."""
        storage.wait_after_removal(study)
        # Asked first, so that a report which arrives in between is never called current too soon.
        is_current = storage.is_current(study, storage.latest(study))
        document = storage.whole(study, protocol)
        if not (document and document["judgments"]):
            raise NoReportError(storage.NONE_YET)
        return cls(study, document, is_current)

    @cached_property
    def report(self) -> Report:
        return Report.model_validate(self.document).among(self.study.condition_looks)

    @cached_property
    def sections(self) -> list[Section]:
        return topics.of_report(self.report)

    @cached_property
    def cautions(self) -> list[str]:
        """The warning that collection has not ended, if so. It is not stored, since closing makes no new report."""
        return [interim.NOT_FINAL] * interim.is_interim(self.study)

    @cached_property
    def methods(self) -> str:
        return methods.paragraph(self.study, self.report, self.is_current, census(self.study))

    @cached_property
    def files(self) -> dict[str, Callable[[], bytes]]:
        """Each file's name, with a function that makes its content."""
        files: dict[str, Callable[[], bytes]] = {
            BUNDLE: self._bundle,
            PAGE: self._page,
            METHODS: lambda: f"{self.methods}\n".encode(),
        }
        for section in self.sections:
            files |= {f"{name}.csv": partial(self._csv, name) for name in section.files if name in CSV_FILES}
            files |= {f"{section.stem}.tex": partial(self._latex, section)} if section.has_rows else {}
            files |= {f"{section.stem}.svg": partial(self._svg, section)} if section.chart else {}
        return files

    def unpacked(self) -> Iterator[tuple[str, bytes]]:
        """Return the name and content of every file but the zip of them all."""
        return ((name, make()) for name, make in self.files.items() if name != BUNDLE)

    def _page(self) -> bytes:
        report = self.report.with_warnings(interim.notices(self.study))
        return standalone.page(report, self.study.title, self.study.credit, self.methods).encode()

    def _bundle(self) -> bytes:
        packed = BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in self.unpacked():
                archive.writestr(zip_entry(name), content)
        return packed.getvalue()

    def _csv(self, name: str) -> bytes:
        return b"".join(result_csv(self.study.slug, self.document, name))

    def _latex(self, section: Section) -> bytes:
        if "leaderboard.tex" in section.files:
            return "".join([*(f"% {words}\n" for words in self.cautions), typeset.latex(self.report)]).encode()
        of_models = section.stem.startswith(topics.JUDGES_PREFIX)
        note = " ".join([f"Models are scored under the {self.report.protocol} protocol."] * of_models + self.cautions)
        return latex.tables(section, self.report.simulated, note).encode()

    def _svg(self, section: Section) -> bytes:
        assert section.chart is not None
        notes = [latex.SIMULATED] * self.report.simulated + ["Interim: not final."] * bool(self.cautions)
        return svg.render(section.chart, section.heading, " ".join(notes))
