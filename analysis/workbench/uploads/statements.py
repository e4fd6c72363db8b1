"""What an import says of its study as a whole: its design, options, credit and warnings.

Each import stores its statement, with the study's settings before and after. When one is taken back, the later ones
are applied again without it, and what researchers changed in between is kept.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

from pydantic import BaseModel

from analysis.exchange.dataset import AnalysisSettings
from analysis.models import Import
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.options import AnalysisOptions, ScoringOptions
from annotation.files.loaders.judgments import with_rules
from annotation.files.rows.factors import merged_factors
from annotation.files.rows.measures import merged
from annotation.models import Study

Settings = dict[str, Any]
_COLUMNS = ("state", "design", "simulated", "credit", "source_warnings", "imported_conduct")


class FileStatement(BaseModel):
    settings: AnalysisSettings
    credit: str
    has_judgments: bool


class Statement(BaseModel):
    files: list[FileStatement]
    options: dict[str, Any] = {}  # that were given with the files
    labels: dict[str, dict[str, Any]] = {}  # what those options made of a measure's record, by its id
    clears_template: bool = False
    is_repeat: bool = True  # it brought no new task or judgment
    designs: list[str] = []  # of each table of judgments
    judged_conditions: list[str] = []
    is_simulated: bool = False


def settings_now(study: Study) -> Settings:
    """Returns all that an import may change of the study's own row."""
    return dict(study.analysis) | {name: getattr(study, name) for name in _COLUMNS}


def put(study: Study, settings: Settings) -> None:
    """Gives the study these settings, without saving it."""
    for name in _COLUMNS:
        setattr(study, name, settings[name])
    study.set_analysis(**{name: value for name, value in settings.items() if name in AnalysisOptions.model_fields})


def adopt(study: Study, statement: Statement) -> None:
    """Takes over the files' options where the study has chosen none, and their credit and warnings. Does not save."""
    for file in statement.files:
        unset = AnalysisOptions.model_fields.keys() - study.analysis.model_dump(exclude_defaults=True).keys()
        if statement.is_repeat:
            # The researcher may have chosen the default since.
            unset -= ScoringOptions.model_fields.keys()
        # A study stores the label options of its primary measure, whichever the file's report was of.
        own = file.settings.overridden(measure=None).model_copy(update={"measure": file.settings.measure})
        study.set_analysis(**own.model_dump(include=unset, exclude_defaults=True))
        study.set_analysis(missing=sorted({*study.analysis.missing, *file.settings.missing}))
        if own.conduct != Conduct() and file.has_judgments:
            stored = Conduct.model_validate(study.imported_conduct)
            is_plain = own.conduct == Conduct(measures=own.conduct.measures, factorial=own.conduct.factorial)
            both = {
                "measures": merged(stored.measures, own.conduct.measures),
                "factorial": merged_factors(stored.factorial, own.conduct.factorial),
            }
            study.imported_conduct = (
                (stored if is_plain else own.conduct).model_copy(update=both).model_dump(mode="json")
            )
        if file.credit not in study.credit:
            study.credit = f"{study.credit} {file.credit}".strip()
        warned = AnalysisSettings(source_warnings=study.source_warnings).with_warnings(file.settings.source_warnings)
        study.source_warnings = warned.model_dump()["source_warnings"]


def without(study: Study, record: Import, later: Sequence[Import]) -> Settings:
    """Returns the settings that the study would have if it had never had this import.

    The later imports' `before` and `after` are changed to match, but not saved.
    """
    # An option that is newer than the record had its default.
    settings, left = (dict(AnalysisOptions()) | values for values in (record.before, record.after))
    for other in later:
        other.before, left = _carried(settings, left, other.before), left | other.after
        settings = other.after = _applied(study, other.before, Statement.model_validate(other.stated))
    return _carried(settings, left, settings_now(study))


def _carried(settings: Settings, old: Settings, new: Settings) -> Settings:
    """Returns the settings with what changed from `old` to `new`. A change to one measure leaves the others alone."""
    conducts = [values["imported_conduct"] for values in (settings, old, new)]
    own, was, now = ({record["id"]: record for record in conduct.get("measures", ())} for conduct in conducts)
    records = {
        name: record | _changes(was.get(name, {}), now.get(name, {}))
        for name, record in (own | {name: now[name] for name in now if name not in was}).items()
        if name in now or name not in was
    }
    conduct = conducts[0] | _changes(*conducts[1:]) | {"measures": list(records.values())}
    conduct = {name: value for name, value in conduct.items() if name != "measures" or records}
    return settings | _changes(old, new) | {"imported_conduct": conduct}


def _changes(old: Settings, new: Settings) -> Settings:
    """Returns what researchers changed between two imports."""
    return {name: value for name, value in new.items() if old.get(name) != value}


def _applied(study: Study, settings: Settings, statement: Statement) -> Settings:
    """Returns the settings as the import would leave them, in the order in which `importer` changes them."""
    put(study := copy(study), settings)
    if statement.clears_template:
        study.set_analysis(**dict(AnalysisOptions()))
    for design in statement.designs:
        if study.state == Study.State.DRAFT and study.analysis.baseline not in statement.judged_conditions:
            study.set_analysis(baseline=None)
        study.state, study.design = Study.State.IMPORTED, with_rules(design, study.design)
    study.simulated |= statement.is_simulated
    adopt(study, statement)
    codes = sorted({*study.analysis.missing, *statement.options.get("missing", ())})
    study.set_analysis(**statement.options | {"missing": codes})
    if records := study.imported_conduct.get("measures"):
        relabelled = [record | statement.labels.get(record["id"], {}) for record in records]
        study.imported_conduct = study.imported_conduct | {"measures": relabelled}
    return settings_now(study)
