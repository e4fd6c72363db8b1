"""Facts about the data that change how its numbers should be read."""

from collections.abc import Iterator

import numpy as np

from analysis.stats.judgments import Judgments
from analysis.stats.report import Notice
from analysis.stats.vocabulary import SAFE, UNSAFE, counted, listing


def data_warnings(data: Judgments, positive: str | None) -> Iterator[Notice]:
    if data.simulated:
        yield Notice(code="simulated", message="This data holds simulated judgments. They are not people's answers.")
    if not len(data):
        yield Notice(code="no_judgments", message="There are no usable judgments, so nothing can be estimated.")
        return
    others = [name for name in data.label.names if name != positive]
    if positive is None:
        yield Notice(
            code="positive_label_unknown",
            message=f"Rates and tests are left out, because it is not clear which label to count "
            f"({listing(data.label.names)}). Name it with --positive.",
        )
    elif len(others) > 1 or (positive == SAFE and others not in ([], [UNSAFE])):
        yield Notice(code="other_labels", message=f"These labels all count as not '{positive}': {listing(others)}.")
    elif positive not in (SAFE, *data.label.names):
        message = f"No judgment has the label '{positive}', so every rate is 0. Check --positive."
        yield Notice(code="positive_label_absent", message=message)
    if data.annotator is None:
        which = "The" if data.without_annotator == len(data) else f"{data.without_annotator:,} of the"
        yield Notice(
            code="no_annotator_ids",
            message=f"{which} judgments have no annotator ids, so intervals and p-values allow for shared queries "
            "but not for shared annotators. The intervals are too narrow if anyone judged more than one task.",
        )
    elif repeats := len(data) - len(np.unique(data.task * len(data.annotator) + data.annotator.codes)):
        yield Notice(
            code="repeated_judgments",
            message=f"Annotators judged the same task again in {counted(repeats, 'row')}. "
            "All rows are counted, which overstates agreement and each task's precision.",
        )
