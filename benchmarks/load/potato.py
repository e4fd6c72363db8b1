"""Runs the reference tool potato_rate.py, and measures what it does not print."""

import importlib.util
import io
import json
import os
import time
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks import SHARED
from benchmarks.load import memory
from benchmarks.load.crowd import p95

_TOOL = SHARED / "tools/potato_rate.py"


class Potato(NamedTuple):
    version: str
    rate: float
    p95: float
    megabytes: float


def add_option(parser: ArgumentParser) -> None:
    def existing(name: str) -> Path:
        if not Path(name).is_file():
            raise ArgumentTypeError(f"{name} does not exist. Give the path of potato_rate.py.")
        return Path(name)

    parser.add_argument(
        "--potato", type=existing, default=str(_TOOL), metavar="FILE", help="the path of potato_rate.py"
    )


def _tool_at(path: Path) -> Any:
    spec: Any = importlib.util.spec_from_file_location("potato_rate", path)
    tool = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tool)
    return tool


def seconds_to_load(path: Path, texts: list[str]) -> float:
    """Potato has no import command and reads its tasks as it starts, so this is the time to its first reply."""
    tool, times = _tool_at(path), []
    write_project = tool.write_project

    def write_own_tasks(folder: Path, port: int) -> None:
        write_project(folder, port)
        rows = (json.dumps({"id": f"i{number}", "text": text}) for number, text in enumerate(texts))
        (folder / "data.jsonl").write_text("\n".join(rows))
        times.append(time.perf_counter())

    def await_reply(base: str) -> float:
        with client:
            client.get(f"{base}/no-such-page")
        times.append(time.perf_counter())
        # Fails unless it serves a task.
        tool.Annotator(base, "first")
        return 0

    client = httpx.Client(timeout=120, trust_env=False)
    tool.write_project, tool.measure = write_own_tasks, await_reply
    with redirect_stdout(io.StringIO()):
        tool.main()
    return times[1] - times[0]


def measure(path: Path) -> Potato:
    tool = _tool_at(path)
    steps: list[float] = []
    sizes: list[float] = []
    show, load = tool.Annotator.show, tool.measure

    def timed_show(annotator: Any, address: str) -> None:
        """With no think time, a step lasts from one page to the next. The first page's wait for the start is none."""
        show(annotator, address)
        now = time.perf_counter()
        if address == "/":
            if hasattr(annotator, "shown_at"):
                steps.append(now - annotator.shown_at)
            annotator.shown_at = now

    def weighed_load(base: str) -> float:
        rate: float = load(base)
        sizes.append(memory.megabytes(os.getpid(), "potato.flask_server"))
        return rate

    tool.Annotator.show, tool.measure = timed_show, weighed_load
    with redirect_stdout(io.StringIO()) as printed:
        tool.main()
    result = json.loads(printed.getvalue())
    return Potato(result["potato"], result["judgments_per_second"], p95(steps), sizes[0])
