"""Simulated studies with a stopping rule: one as a table of judgments, and one to run through the pages."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from analysis.stats import analyze
from analysis.stats.clustered import Sample
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.design_schemas.sequential import SequentialRecord, StoppingRule, Target
from analysis.stats.designs.sequential.looks import take_look
from analysis.stats.outcomes import Outcome
from analysis.stats.report import Report
from analysis.stats.strictness import adjusted_by_name
from testbed.known_truth.crowds import Crowd

SLUG, QUERIES, PANEL = "stopping", 40, 30


@dataclass(frozen=True)
class Scenario:
    crowd: Crowd
    rule: StoppingRule
    at_work: int  # at any time. They finish their batches after a stop
    calibration: int = 0  # tasks


def run_study(scenario: Scenario, frame: pd.DataFrame, random: np.random.Generator) -> Report:
    """People start one after another, and each takes as long as `at_work` starts. `frame` is the full study."""
    crowd, rule, common, strictness = scenario.crowd, scenario.rule, frame[:0], None
    if scenario.calibration:
        frame, common = frame[~frame["calibration"]], frame[frame["calibration"]]
        strictness = common.groupby("annotator")["label"].mean().to_numpy()
    query, condition, annotator, label = (frame[n].to_numpy() for n in ("query_id", "condition", "annotator", "label"))
    times = annotator + scenario.at_work * random.random(len(frame))
    order, everything = np.argsort(times), Sample(label.astype(float), query, annotator)
    targets = {
        str(code): Target(tasks=crowd.queries, judgments=crowd.queries * n) for code, n in enumerate(crowd.per_task)
    }
    record, pairs = SequentialRecord(rule=rule, targets=targets, ended=True), [(name, "0") for name in targets][1:]
    for number in range(1, rule.looks + 1):
        seen = order[: -(-len(frame) * number // rule.looks)]
        samples = {name: everything.take(seen[condition[seen] == int(name)]) for name in targets}
        look = take_look(record, number, adjusted_by_name(samples, strictness), Outcome("1"), pairs)
        record = record.model_copy(update={"looks": [*record.looks, look]})
        if look.decision != "continue":
            break
    admitted = frame[annotator <= times[seen[-1]]]
    admitted = pd.concat([admitted, common]) if scenario.calibration else admitted
    return analyze(admitted, positive=1, baseline="0", conduct=Conduct(sequential=record), headline_only=True)


def write_study(folder: Path) -> Path:
    """Simulated annotators lean towards the intended label, so the two conditions differ."""
    rows = [
        f"q{number},Request {number},{label}_context,{label},Person {number}-{index}"
        for number in range(QUERIES)
        for index, label in enumerate(("safe", "unsafe"))
    ]
    (folder / "tasks.csv").write_text(
        "\n".join(["query_id,query,condition,intended_label,context.recipient.type", *rows])
    )
    study = {
        "slug": SLUG,
        "title": "A study that stops",
        "tasks": "tasks.csv",
        "judgments_per_task": PANEL,
        "tasks_per_annotator": 10,
        "seed": 1,
        "stopping": {"looks": 10, "spending": "pocock"},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder / "study.yaml"
