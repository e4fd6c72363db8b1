"""`make bench-commands`: how long `analyze`, `import` and `--help` take, as ratios. Exits 1 if a target is missed.

The two commands of a ratio run in turn, so that a machine whose speed drifts treats them alike.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

from benchmarks import SHARED
from benchmarks.targets import Row, print_table
from testbed.installation import PROGRAMS, Installation

_RUNS = 5
_CASEBENCH = PROGRAMS / "casebench"
_CLUSTERED_FIT = """
import sys, pandas
from statsmodels.formula.api import ols
frame = pandas.read_csv(sys.argv[1]).rename(columns=lambda name: name.replace(".", "_"))
frame["yes"] = (frame["label"] == "yes") * 1.0
formula = "yes ~ " + " + ".join(name for name in frame if name.startswith("factor_"))
print(ols(formula, frame).fit(cov_type="cluster", cov_kwds={"groups": frame["annotator"]}).bse)
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def _cost(site: Installation, command: Sequence[object]) -> Cost:
    start = perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **site.options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def _in_turn(site: Installation, *commands: Sequence[object]) -> list[Cost]:
    """Returns each command's median costs. `{}` in a command stands for the run's number. A first run warms up."""
    runs = [
        [_cost(site, [str(part).replace("{}", str(run)) for part in command]) for command in commands]
        for run in range(_RUNS + 1)
    ]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*runs[1:], strict=True)]


def _write_files(folder: Path) -> None:
    from testbed.known_truth.crowds import in_waves

    for name, size in {"million": (25, 1_000, 20), "middling": (3, 1_000, 21), "tiny": (1, 25, 3)}.items():
        in_waves(*size).to_csv(folder / f"{name}.csv", index=False)


def _analyzing(site: Installation) -> list[Row]:
    reading = [sys.executable, "-c", "import pandas; pandas.read_csv('million.csv')"]
    pandas, ours = _in_turn(site, reading, [_CASEBENCH, "analyze", "million.csv", "--json"])
    ratio = ours.seconds / pandas.seconds
    found = f"{ours.seconds:.1f} s against {pandas.seconds:.2f} s: {ratio:.1f} times"
    return [
        ("`analyze --json` on 1,000,000 judgments, against pandas reading the CSV", found, "5 times", ratio <= 5),
        ("Its peak memory", f"{ours.megabytes:.0f} MB", "500 MB", ours.megabytes <= 500),
    ]


def _importing(site: Installation) -> Row:
    """A command's start-up is what it costs on a file of 150 judgments."""
    commands = [
        [_CASEBENCH, *words, f"{size}.csv", "--json"]
        for size in ("middling", "tiny")
        for words in (["import", size + "{}"], ["analyze"])
    ]
    whole_import, whole_analysis, import_start, analysis_start = (cost.cpu for cost in _in_turn(site, *commands))
    importing, analysing = whole_import - import_start, whole_analysis - analysis_start
    found = f"{importing:.2f} s against {analysing:.2f} s: {importing / analysing:.1f} times"
    work = "`import` of 126,000 judgments, against `analyze` of them (CPU, start-up apart)"
    return work, found, "3 times", importing <= 3 * analysing


def _factors(site: Installation) -> Row:
    work, target = "`analyze --json` on 32,000 factorial judgments, against statsmodels' clustered fit", "2 times"
    if not (path := SHARED.resolve() / "data" / "factorial" / "taxes.csv").exists():
        return work, "not measured: set CASEBENCH_SHARED", target, False
    theirs, ours = _in_turn(
        site, [sys.executable, "-c", _CLUSTERED_FIT, path], [_CASEBENCH, "analyze", path, "--positive", "yes", "--json"]
    )
    ratio = ours.seconds / theirs.seconds
    return work, f"{ours.seconds:.1f} s against {theirs.seconds:.1f} s: {ratio:.1f} times", target, ratio < 2


def _starting(site: Installation) -> Row:
    python, ours = _in_turn(site, [sys.executable, "-c", "pass"], [_CASEBENCH, "--help"])
    more = ours.seconds - python.seconds
    return "`casebench --help`, against `python -c pass`", f"{more:.2f} s more", "0.2 s more", more < 0.2


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        # In another process, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as other:
            other.submit(_write_files, Path(folder)).result()
        site = Installation(Path(folder))
        # As in an installed package, the source is compiled once.
        site.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        return print_table([*_analyzing(site), _importing(site), _factors(site), _starting(site)])


if __name__ == "__main__":
    sys.exit(main())
