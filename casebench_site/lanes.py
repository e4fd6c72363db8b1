"""The request threads. Each kind of request has its own, so that a slow kind holds up no other."""

import re
from typing import NamedTuple


class Lane(NamedTuple):
    paths: re.Pattern[str]
    threads: int
    # Requests past this many, running or waiting, are refused. Annotators never are.
    places: float = float("inf")


# More threads only contend for the interpreter: with eight, a judgment costs about 7% more CPU.
ANNOTATORS = Lane(re.compile(r"/(run|join|withdraw|static)/|/(healthz|readyz)$"), threads=4)
IMAGES = Lane(re.compile(r"/images/"), threads=2)
DOWNLOADS = Lane(re.compile(r".*\.(csv|zip|json)$"), threads=2, places=100)
RESEARCHERS = Lane(re.compile(""), threads=4, places=100)
LANES = (ANNOTATORS, IMAGES, DOWNLOADS, RESEARCHERS)


def lane_of(path: str) -> Lane:
    return next(lane for lane in LANES if lane.paths.match(path))
