"""The memory of processes, from Linux's /proc."""

import re
from collections.abc import Iterator
from pathlib import Path


def megabytes(parent: int, named: str) -> float:
    """The summed proportional set size (PSS) of the descendants whose command line holds the name."""
    folders = [Path(f"/proc/{pid}") for pid in descendants(parent)]
    chosen = [folder for folder in folders if named in (folder / "cmdline").read_text().replace("\0", " ")]
    if not chosen:
        raise LookupError(f"No process is named '{named}'.")
    sizes = (re.findall(r"^Pss: +(\d+)", (folder / "smaps_rollup").read_text(), re.MULTILINE) for folder in chosen)
    return sum(int(size[0]) for size in sizes) * 1024 / 1e6


def descendants(parent: int) -> Iterator[int]:
    for listing in Path(f"/proc/{parent}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            yield child
            yield from descendants(child)
