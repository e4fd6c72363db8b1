"""Long simulations and timings. The product never imports these."""

import os
from pathlib import Path

# The reference data and tools, which are not in the repository.
SHARED = Path(os.environ.get("CASEBENCH_SHARED") or Path(__file__).parents[2] / "shared")
