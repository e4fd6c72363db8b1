"""The shape of a power analysis. Its JSON is a public format: add fields, never rename them."""

from typing import Any

from analysis.stats.report import Notice, Result


class Step(Result):
    name: str
    working: str
    value: int


class CurvePoint(Result):
    n: int
    power: float


class PowerAnalysis(Result):
    options: dict[str, Any]
    n: int
    power: float
    summary: str
    judgments_per_task: int
    annotators_per_condition: int | None
    steps: list[Step]
    curve: list[CurvePoint]
    warnings: list[Notice]

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
