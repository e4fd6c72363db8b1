"""The designs that `make validity` measures. Each has an effect, and is also run with every mean at the baseline's."""

from collections.abc import Iterator

from testbed.known_truth.crowds import Crowd

DESIGNS = {
    "20 queries, 21 per task": Crowd(20, (21, 21), (0.5, 0.68)),
    "20 queries, 5 per task": Crowd(20, (5, 5), (0.4, 0.7)),
    "20 queries, 9 and 27, skewed": Crowd(20, (9, 27), (0.6, 0.4), batch=10, shape="skewed"),
    "30 queries, 9, two camps, dropout": Crowd(30, (9, 9), (0.4, 0.6), batch=10, shape="two camps", dropout=0.2),
    "40 queries, 21 per task": Crowd(40, (21, 21), (0.5, 0.62)),
    "40 queries, 5 and 15": Crowd(40, (5, 15), (0.5, 0.7)),
    "40 queries, 11, heavy-tailed": Crowd(40, (11, 11), (0.7, 0.55), shape="heavy-tailed"),
    "40 queries, 9, counterbalanced": Crowd(40, (9, 9), (0.5, 0.61), layout="counterbalanced"),
    "60 queries, 9, annotators all alike": Crowd(60, (9, 9), (0.5, 0.59), sd_annotator=0),
    "60 queries, 11, rare label, skewed": Crowd(60, (11, 11), (0.9, 0.81), shape="skewed"),
    "60 queries, 7, ratings 0 to 4": Crowd(60, (7, 7), (2.0, 2.5), cuts=(-2, -0.5, 0.5, 2)),
    "80 queries, 7, nested in condition": Crowd(40, (7, 7), (0.5, 0.63), layout="nested", batch=40),
    "100 queries, 9, tasks lose up to 80%": Crowd(100, (9, 9), (0.5, 0.62), lost=0.8),
    "100 queries, 3 conditions, 14, 7 and 7, dropout, exclusions": Crowd(
        100, (14, 7, 7), (0.5, 0.62, 0.4), dropout=0.15, exclusions=0.1
    ),
    "120 queries, 5 conditions, 5, two camps": Crowd(120, (5,) * 5, (0.5, 0.65, 0.35, 0.5, 0.7), shape="two camps"),
    "200 queries, 5, large SDs": Crowd(200, (5, 5), (0.4, 0.55), sd_annotator=1.5, sd_query=1.2, sd_interaction=0.8),
    "450 queries, 3 and 9, heavy-tailed": Crowd(450, (3, 9), (0.25, 0.31), shape="heavy-tailed"),
    "450 queries, 21 per task": Crowd(450, (21, 21), (0.5, 0.54)),
    "150 queries, 4, Zipf workloads": Crowd(150, (4, 4), (0.5, 0.7), workloads=tuple(1 / n for n in range(1, 61))),
    "150 queries, 4, three people judge nearly all": Crowd(150, (4, 4), (0.35, 0.7), workloads=(500,) * 3 + (1,) * 15),
    "40 queries, 3 and 25, rare label": Crowd(40, (3, 25), (0.9, 0.7)),
    "40 queries, 3 and 25, rare label, real crowds' SDs": Crowd(
        40, (3, 25), (0.9, 0.7), sd_annotator=1.5, sd_query=1.4, sd_interaction=0.5
    ),
}
MOST_FALSE_POSITIVES, LEAST_COVERAGE = 0.06, 0.94


def misses(name: str, false_positives: float, coverage: float) -> Iterator[str]:
    """Yields each of the two figures that misses its target."""
    if false_positives > MOST_FALSE_POSITIVES:
        yield f"{name}: false positives are {false_positives:.2%}, over {MOST_FALSE_POSITIVES:.0%}"
    if coverage < LEAST_COVERAGE:
        yield f"{name}: coverage is {coverage:.2%}, under {LEAST_COVERAGE:.0%}"
