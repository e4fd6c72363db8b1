"""`make bench-planner`: how fast a real server answers the planner's keystrokes. Exits 1 if a target is missed."""

import sys
import tempfile
from pathlib import Path
from statistics import median

import httpx

from benchmarks.targets import print_table
from testbed.installation import Installation

_KEYSTROKES = 20
_TARGET_MS = 200
_STUDY_QUERIES, _STUDY_CONDITIONS = 4_000, 5
_CASES: dict[str, dict[str, object]] = {
    "2 conditions": {},
    "5 conditions": {"conditions": 5},
    "20 conditions": {"conditions": 20},
    "20 conditions, in all 190 pairs": {"conditions": 20, "all_pairs": "true"},
    "5 conditions, with 5 looks": {"conditions": 5, "looks": 5},
    "20 conditions, with 10 looks and futility": {"conditions": 20, "looks": 10, "futility": "true"},
    "5 conditions of ratings": {"conditions": 5, "compare": "rating"},
    "The smallest difference for a fixed n": {"n": 9, "difference": ""},
    "A target out of reach": {"conditions": 5, "queries": 30, "difference": "2 points"},
    "A draft of 20,000 tasks": {"study": "large"},
}


def _milliseconds(client: httpx.Client, path: str, values: dict[str, object]) -> float:
    response = client.get(path, params={name: str(value) for name, value in values.items()}).raise_for_status()
    # A hint in place of figures would be quick.
    assert "<polyline" in response.text
    return 1000 * response.elapsed.total_seconds()


def _write_study(folder: Path) -> Path:
    tasks = (f"q{q},Request {q}?,c{c}" for q in range(_STUDY_QUERIES) for c in range(_STUDY_CONDITIONS))
    (folder / "tasks.csv").write_text("\n".join(["query_id,query,condition", *tasks]))
    (folder / "large.yaml").write_text("slug: large\ntitle: Large\ntasks: tasks.csv\njudgments_per_task: 3\n")
    return folder / "large.yaml"


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder))
        installation.json("study", "create", _write_study(Path(folder)))
        with installation.serving() as url:
            client = installation.researcher(url)
            client.timeout = httpx.Timeout(60)
            first = _milliseconds(client, "/planner/", {})
            rows = [("Opening the page in a process that has not loaded SciPy", f"{first:,.0f} ms", "", True)]
            for name, values in _CASES.items():
                # Each has other rates, so that nothing comes from a cache.
                typed = ({"usual": f"{30 + step}%", "usual_rating": 2 + step / 10} for step in range(_KEYSTROKES))
                times = [_milliseconds(client, "/planner/sketch/", values | own) for own in typed]
                measured = f"{median(times):.0f} ms, at most {max(times):.0f} ms"
                rows.append((name, measured, f"{_TARGET_MS} ms", max(times) < _TARGET_MS))
    return print_table(rows)


if __name__ == "__main__":
    sys.exit(main())
