"""Finds who was asked a measure that not everyone was, and warns that they are no random sample."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from analysis.common.factors import factor_columns
from analysis.common.vocabulary import SYSTEMS, joined, listing
from analysis.stats.columns import Columns, Factor
from analysis.stats.design_schemas.measures import Asked, Dependency, FollowUp
from analysis.stats.judgments import Judgments
from analysis.stats.measure_types import can_be_primary
from analysis.stats.measures import Part
from analysis.stats.schemas import Notice

# Files have slips, and people leave questions out.
_NEARLY_ALL, _NEARLY_NONE = 0.9, 0.02
# Labels that were given once or twice, as a slider's are, divide the judgments cleanly by chance.
_FEWEST_ALIKE = 3
_NOT_RANDOM = (
    "The condition may have changed who was asked, so the conditions are not compared on a random sample, and a "
    "difference need not be an effect of the condition."
)


def asked_of_everyone(primary: Part, parts: Sequence[Part]) -> Part:
    """Return the primary measure, unless it may be a follow-up, as the first that a file names may be."""
    largest = max(parts, key=lambda part: (can_be_primary(part.record.type), len(part.rows.frame)))
    is_partial = len(primary.rows.frame) < _NEARLY_ALL * len(largest.rows.frame)
    return largest if is_partial or dependency_of(primary, parts) else primary


def dependency_of(part: Part, parts: Sequence[Part]) -> Dependency | None:
    """Return what a measure was asked after: as declared, or else as the answers of a file show."""
    # In a study, only a text can go unanswered without being a follow-up. A file's multi-select has options too.
    is_optional = part.is_declared and part.record.type == "text"
    if part.record.only_if or is_optional or "" in part.rows["annotator"].names:
        return part.record.only_if
    for other in parts:
        if can_be_primary(other.record.type) and len(other.rows.frame) > len(part.rows.frame):
            label, own = other.rows["label"], _judgment_keys(part.rows)
            given = np.bincount(label.codes)
            asked = np.bincount(label.codes, np.isin(_judgment_keys(other.rows), own)) / given
            after, never, common = asked >= _NEARLY_ALL, asked <= _NEARLY_NONE, given >= _FEWEST_ALIKE
            if (after | never).all() and (after & common).any() and (never & common).any():
                labels = tuple(name for name, is_after in zip(label.names, after, strict=True) if is_after)
                return Dependency(measure=other.record.id, labels=labels)
    return None


def follow_up(dependency: Dependency, data: Judgments, everyone: Judgments) -> FollowUp:
    """Return how many of each condition's judgments have an answer to the follow-up."""
    asked, judgments = _counts(data.condition), _counts(everyone.condition)
    counts = [Asked(condition=name, asked=asked.get(name, 0), judgments=count) for name, count in judgments.items()]
    return FollowUp(**dict(dependency), counts=counts)


def sample_warnings(part: Part, found: FollowUp | None, data: Judgments, everyone: Judgments) -> Iterator[Notice]:
    """Yield a warning if only some judgments answer this measure."""
    name, share = part.record.id, f"{len(data):,} of {len(everyone):,} judgments"
    caution = f" {_NOT_RANDOM}" * (len(everyone.condition) > 1 and part.record.type != "text")
    if found:
        answers = joined(found.labels, "or") if len(found.labels) <= 5 else listing(found.labels, 5)
        message = f"'{name}' was asked only where '{found.measure}' was {answers}: in {share}.{caution}"
        yield Notice(code="follow_up", message=message)
    elif caution and len(data) < _NEARLY_ALL * len(everyone):
        yield Notice(code="measure_partly_answered", message=f"'{name}' is answered in only {share}.{caution}")


def _counts(factor: Factor) -> dict[str, int]:
    return dict(zip(factor.names, np.bincount(factor.codes).tolist(), strict=True))


def _judgment_keys(rows: Columns) -> np.ndarray:
    """A number for each row's task and annotator, and its pair, which is the same under every measure."""
    keys = np.zeros(len(rows.frame), dtype=np.uint64)
    for column in ("query_id", "condition", "annotator", *SYSTEMS, *factor_columns(rows.headers)):
        keys = pd.util.hash_array(keys) ^ pd.util.hash_array(np.array(rows[column].names, object))[rows[column].codes]
    return keys
