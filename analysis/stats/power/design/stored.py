"""Whether a stored plan still holds, where it took default SDs that differ from today's."""

from collections.abc import Mapping
from typing import Any

from analysis.stats.power.design.approximation import approximate_power
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.design.options import DEFAULT_SDS, DesignOptions
from analysis.stats.power.design.study import Design


def power_at_current_defaults(plan: Mapping[str, Any]) -> float | None:
    """The approximate power of a simulated plan's JSON, keeping the SDs that were given or came from a pilot.

    None if its SDs would be the same today.
    """
    assumed = {row["name"]: row["value"] for row in plan["spreads"]}
    sds = assumed | {row["name"]: DEFAULT_SDS[row["name"]] for row in plan["spreads"] if row["source"] == "default"}
    if sds == assumed:
        return None
    options = DesignOptions.model_validate(plan["options"])
    queries = options.sample_queries or plan["options"]["queries"]
    return approximate_power(Design(options, Population(tuple(plan["options"]["rates"]), **sds), queries, plan["n"]))
