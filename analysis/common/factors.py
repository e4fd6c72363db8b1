"""How files and tables name a factorial task's levels."""

import hashlib
import json
from collections.abc import Iterable, Mapping

# Starts the name of a column that holds each task's level of one factor.
FACTOR_PREFIX = "factor."
# The one condition of a factorial study that collects its own judgments.
VIGNETTES = "vignettes"

Levels = dict[str, str]  # by factor


def factor_columns(names: Iterable[str]) -> list[str]:
    """Returns those of the columns that hold a factor's levels."""
    return [name for name in names if name.startswith(FACTOR_PREFIX)]


def as_factor_cells(levels: Mapping[str, str]) -> dict[str, str]:
    """Returns the levels under the names of their columns."""
    return {FACTOR_PREFIX + name: level for name, level in levels.items()}


def combination_key(levels: Mapping[str, str]) -> str:
    """Returns a short name for a combination of levels, whatever their order. It is empty if there are none."""
    return hashlib.sha256(json.dumps(sorted(levels.items())).encode()).hexdigest()[:20] if levels else ""
