"""A factorial study's answers to a registry's questions, where they differ from those in `answers`."""

from analysis.common.vocabulary import ANONYMOUS_RUNS, counted, joined
from analysis.stats.design_schemas.preregistered import Document
from annotation.specification.factors import Level
from annotation.specification.procedure import Procedure


def study_type(document: Document) -> list[str]:
    return ["Experiment"]


def annotators_blinding(document: Document) -> list[str]:
    factors = _procedure(document).factors
    said = ["Annotators read each vignette's context."]
    if document.tasks_per_annotator > 1 and (within := [one.name for one in factors if not one.between]):
        said.append(f"Each can meet several levels of {joined(within)}, and so may notice what varies.")
    if between := [one.name for one in factors if one.between or document.tasks_per_annotator == 1]:
        said.append(f"Each meets only one level of {joined(between)}.")
    return [" ".join(said)]


def design(document: Document) -> list[str]:
    own, showings = _procedure(document), -(-document.tasks_per_annotator // document.queries)
    repeats = f"meets a query up to {showings:,} times, with different levels" if showings > 1 else "no query twice"
    said = [
        f"A factorial vignette study, with {' x '.join(str(len(one.levels)) for one in own.factors)} levels. Each "
        f"annotator judges up to {counted(document.tasks_per_annotator, 'vignette')}, and {repeats}."
    ]
    for between, words in ((False, "Varied within annotators"), (True, "Held between annotators")):
        if names := [one.name for one in own.factors if one.between == between]:
            said.append(f"{words}: {joined(names)}.")
    return [" ".join(said), *[ANONYMOUS_RUNS] * (document.procedure["recruiter"] == "anonymous")]


def randomization(document: Document) -> list[str]:
    allowed = " that the restrictions allow" * bool(_procedure(document).restrictions)
    return [
        f"When the study opens, a set of vignettes is drawn for each planned annotator from the combinations{allowed}, "
        "at random and balanced over levels, pairs of levels and queries. Annotators get the sets in order of "
        "admission, and later ones get the vignettes that others left unanswered. The order of vignettes is random "
        "for each annotator."
    ]


def conditions(document: Document) -> list[str]:
    own = _procedure(document)
    record = own.factorial
    assert record is not None
    rules = (
        " with ".join(f"{name} {joined(map(_quoted, levels), 'or')}" for name, levels in rule.items())
        for rule in record.restrictions
    )
    query = f"one of {document.queries:,} queries" if document.queries > 1 else "always the same query"
    return [
        f"A vignette is {query} to a chatbot, with a context that has "
        f"one level of each factor. There are {record.combinations.count:,} combinations that can be drawn.",
        *(f"The factor {one.name}: {joined(map(_level, one.levels))}." for one in own.factors),
        *(f"Ruled out: {rule}." for rule in rules),
        *(f"The context field {path}: {_quoted(sentence)}" for path, sentence in own.sentences.items()),
        f"Digest of the queries and the context fields: {document.tasks_sha256}",
    ]


def sample_size(document: Document) -> list[str]:
    annotators, batch = document.procedure["annotators"], document.tasks_per_annotator
    return [
        f"{counted(annotators * batch, 'usable judgment')}: {counted(annotators, 'set')} of "
        f"{counted(batch, 'vignette')}. That takes {counted(annotators, 'annotator')}, or more if some drop out, skip "
        "or are excluded."
    ]


def stopping(document: Document) -> list[str]:
    return ["Collection ends when every vignette that was drawn has its usable judgment."]


def index(document: Document) -> list[str]:
    said = []
    for one in (own := _procedure(document)).asked:
        outcome = {
            "multi_select": "for each option, the share of usable judgments in which it is ticked",
            "text": "none, since free text is only counted and listed",
        }.get(one.type, "the mean of the usable ratings" if one.is_rating else "none, since no option is counted")
        outcome = f"the share of usable judgments with the label {one.positive}" if one.positive else outcome
        among = ", among the judgments in which it is asked" * bool(one.only_if and one.type != "text")
        said.append(f"The outcome{f' on {one.id}' * bool(own.measures)} is {outcome}{among}.")
    return said


def models(document: Document) -> list[str]:
    own = _procedure(document)
    chosen = f", except for {joined(document.analysis.reference)}" if document.analysis.reference else ""
    restricted = (
        " Where restrictions tie factors together, an effect is averaged only over the combinations in which both the "
        "level and its reference are allowed."
    )
    return [
        f"The outcome{f' on {own.primary.id}' * bool(own.measures)} is fitted by one linear model of all the factors. "
        "It gives each level's average marginal component effect against its factor's reference, which is the first "
        f"level{chosen}, and an F-test of each factor." + restricted * bool(own.restrictions),
        "Standard errors are clustered by annotator, and also by query unless there are too few queries for that. "
        "The results then hold for these queries only.",
    ]


def criteria(document: Document) -> list[str]:
    own = _procedure(document)
    effects = sum(len(one.levels) - 1 for one in own.factors)
    share = f" That is the primary measure's share of {document.alpha:g}." * (own.alpha_share < 1)
    return [
        f"Tests are two-sided, at alpha {document.alpha * own.alpha_share:g}.{share} The "
        f"{document.analysis.correction.title()} correction is made over the tests of "
        f"{counted(len(own.factors), 'factor')}, and separately over the {counted(effects, 'effect')} of their levels."
    ]


def exploration(document: Document) -> list[str]:
    others = "those on the other measures, " * (len(_procedure(document).measures) > 1)
    return [
        f"Every result but the factors' tests and their levels' effects is exploratory, among them {others}"
        "interactions, results by category and group of annotators, order effects, and all that uses a model's "
        "predictions."
    ]


def _procedure(document: Document) -> Procedure:
    return Procedure.model_validate(document.procedure)


def _level(level: Level) -> str:
    shown = f"shown as {_quoted(level.shown)}" if level.shown else "shown as nothing"
    return _quoted(level.name) + f" ({shown})" * (level.shown != level.name)


def _quoted(text: str) -> str:
    return f'"{text}"'
