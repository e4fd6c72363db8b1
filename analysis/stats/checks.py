"""Facts about the data that change how its numbers should be read."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from analysis.common.vocabulary import SAFE, TRUTH, UNSAFE, counted, listing
from analysis.stats.arrays import Mask
from analysis.stats.clustered import Sample, effective_clusters
from analysis.stats.judgments import Judgments
from analysis.stats.schemas import Notice
from analysis.stats.stray_labels import NO_OTHER_CODE, survey_codes

# Below these, `make validity` has not measured the headline's error rate or has found designs where it is too high.
FEWEST_QUERIES, FEWEST_ANNOTATORS = 20, 10
_UNLIKELY = 0.001


def is_simulated(data: Judgments) -> bool:
    """Return whether any row is marked as simulated."""
    return any(TRUTH.get(name, False) for name in data.source["simulated"].names)


def origin_warnings(data: Judgments) -> Iterator[Notice]:
    """Yield a warning if the judgments are simulated, or if there are none."""
    if is_simulated(data):
        yield Notice(code="simulated", message="This data holds simulated judgments. They are not people's answers.")
    if not len(data):
        yield Notice(code="no_judgments", message="There are no usable judgments, so nothing can be estimated.")


def positive_warnings(data: Judgments, positive: str | None, rated: bool) -> Iterator[Notice]:
    """Yield a warning if it is unclear which label rates count, or if other labels count as one."""
    if not len(data):
        return
    others = [name for name in data.label.names if name != positive]
    if positive is None and rated and data.has_factors:
        message = "The results are mean ratings. To get rates instead, set the positive label, which rates count."
        yield Notice(code="positive_label_unknown", message=message)
    elif positive is None and rated:
        yield Notice(
            code="positive_label_unknown",
            message="Conditions are compared by their mean rating. Rates, odds ratios, the pooled z-test and Fisher's "
            "test are left out: to get them, set the positive label, which rates count.",
        )
    elif positive is None:
        yield Notice(
            code="positive_label_unknown",
            message=f"Rates and tests are left out, because it is not clear which label to count "
            f"({listing(data.label.names)}). Set the positive label, or give ratings a scale.",
        )
    elif len(others) > 1 or (positive == SAFE and others not in ([], [UNSAFE])):
        yield Notice(code="other_labels", message=f"These labels all count as not '{positive}': {listing(others)}.")
    elif positive not in (SAFE, *data.label.names):
        message = f"No judgment has the label '{positive}', so every rate is 0. Check the positive label."
        yield Notice(code="positive_label_absent", message=message)


def rating_warnings(worded: Mapping[str, float] | None) -> Iterator[Notice]:
    """Yield which number each worded rating counts as."""
    if worded:
        steps = listing((f"{label} = {number:g}" for label, number in worded.items()), len(worded))
        yield Notice(code="worded_ratings", message=f"The ratings count as: {steps}. To change that, set their order.")


def missing_warnings(data: Judgments, missing: Sequence[str], offered: Collection[str] = ()) -> Iterator[Notice]:
    """Yield warnings about the labels that count as no answer, and those that look as if they should."""
    if codes := [code for code in missing if code not in (NO_OTHER_CODE, *data.label.names)]:
        message = f"These labels count as no answer, and are left out: {listing(codes)}."
        yield Notice(code="labels_missing", message=message)
    # A file is asked about these. A study that holds them already must still have a report.
    found = [code for code in survey_codes(data.label.names) if code not in offered]
    if found and NO_OTHER_CODE not in missing:
        message = f"These labels are counted, but look like codes for no answer: {listing(found)}."
        yield Notice(code="labels_look_missing", message=f"{message} If they are, set them as codes for no answer.")


def annotator_warnings(data: Judgments, *, counterbalanced: bool) -> Iterator[Notice]:
    """Yield warnings about missing ids, repeated judgments, and annotators in several conditions."""
    if data.annotator is None:
        missing = int(data.source["annotator"].rows_with("")[data.rows].sum())
        message = (
            "The judgments have no annotator ids, so intervals and p-values allow for shared queries but not for "
            "shared annotators, and Dawid-Skene is left out. The intervals are too narrow if anyone judged more than "
            "one task."
        )
        if data.has_factors:
            message = (
                "The judgments have no annotator ids, so intervals and p-values do not allow for shared annotators. "
                "The intervals may be too narrow if anyone judged more than one vignette."
            )
        if missing < len(data):
            message = (
                f"There is no annotator id on {counted(missing, 'judgment')}. The tests take each of those for a new "
                "person's, so intervals may be too narrow. Dawid-Skene and the checks on annotators are left out."
            )
        yield Notice(code="no_annotator_ids", message=message)
        return
    annotator = data.annotator.codes
    if repeats := int((np.diff(np.sort(data.task * len(data.annotator) + annotator)) == 0).sum()):
        yield Notice(
            code="repeated_judgments",
            message=f"Annotators judged the same task again in {counted(repeats, 'row')}. "
            "All rows are counted, which overstates agreement and each task's precision.",
        )
    met = np.zeros((len(data.annotator), len(data.condition)), dtype=bool)
    met[annotator, data.condition.codes] = True
    crossing = int((met.sum(axis=1) > 1).sum())
    if crossing and not counterbalanced:
        yield Notice(
            code="annotator_in_two_conditions",
            message=f"{counted(crossing, 'annotator')} judged under more than one condition. The comparisons allow "
            "for that, but one condition may have coloured their answers in another. If the study was meant to be "
            "between subjects, check the ids.",
        )


def cluster_warnings(samples: Mapping[str, Sample]) -> Iterator[Notice]:
    """Yield a warning if a condition has too few queries or annotators for its test to be trusted."""

    def few(sample: Sample) -> bool:
        effective = min(round(effective_clusters(sizes)) for sizes in sample.cluster_sizes)
        return bool(len(sample.cluster_sizes[0]) < FEWEST_QUERIES or effective < FEWEST_ANNOTATORS)

    if names := [name for name, sample in samples.items() if few(sample)]:
        yield Notice(
            code="few_clusters",
            message=f"There are fewer than {FEWEST_QUERIES} queries or {FEWEST_ANNOTATORS} annotators under "
            f"{listing(names)}, or a few of them account for most judgments. Intervals and p-values are rough then.",
        )


def constant_answerers(data: Judgments) -> Mask:
    """Return which annotators gave one label throughout, where others' votes make that very unlikely."""
    if data.annotator is None or not len(data):
        return np.zeros(0, dtype=bool)
    annotator, label, labels = data.annotator.codes, data.label.codes, len(data.label)
    used = np.bincount(annotator * labels + label, minlength=len(data.annotator) * labels).reshape(-1, labels) > 0
    constant = (used.sum(axis=1) == 1) & (np.bincount(annotator) >= 5)
    rows = np.flatnonzero(constant[annotator])
    task = data.task[rows]
    # Half a vote for each label keeps a task that nobody else judged from saying anything.
    chance = (data.votes[task, label[rows]] - 0.5) / (data.votes.sum(axis=1)[task] - 1 + labels / 2)
    unlikely = np.bincount(annotator[rows], np.log(chance), len(constant)) < np.log(_UNLIKELY)
    return np.asarray(constant & unlikely)
