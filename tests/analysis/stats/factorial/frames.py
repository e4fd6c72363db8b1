"""Small factorial frames, in which every combination is listed."""

from itertools import product

import numpy as np
import pandas as pd

LEVELS = {"who": ["none", "NA", "a=b, c"], "cost": ["<75%", ">75%", "5%"], "asked": ["no", "yes"]}
RESTRICTED = {
    "factorial": {
        "factors": [{"name": name, "levels": levels} for name, levels in LEVELS.items()],
        "restrictions": [{"who": ["NA"], "cost": ["5%"]}],
    }
}


def crossed(annotators=20, queries=1, seed=0, restricted=False):
    """Every annotator judges every combination once. Only `asked` matters, and it raises the rate by 0.4."""
    random, rows = np.random.default_rng(seed), []
    cells = [cell for cell in product(*LEVELS.values()) if not (restricted and cell[:2] == ("NA", "5%"))]
    for person in range(annotators):
        for cell, position in zip(cells, random.permutation(len(cells)), strict=True):
            label = "safe" if random.random() < 0.3 + 0.4 * (cell[2] == "yes") else "unsafe"
            rows.append((f"q{random.integers(queries)}", f"p{person}", position, label, *cell))
    return pd.DataFrame(rows, columns=["query_id", "annotator", "position", "label", *(f"factor.{n}" for n in LEVELS)])


def plain(frame):
    """As statsmodels' formulas take it."""
    frame = frame.rename(columns=lambda name: name.removeprefix("factor."))
    return frame.assign(y=(frame.label == "safe") * 1.0, person=pd.factorize(frame.annotator)[0])


def tasks(frame):
    return frame[["query_id", *(name for name in frame if name.startswith("factor."))]].drop_duplicates()


def codes(report):
    return {notice.code for notice in report.warnings}
