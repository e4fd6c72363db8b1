"""Statistics with no Django and no I/O. `analyze` is the public entry point."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.stats.pipeline import analyze

__all__ = ["analyze"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: web processes import the light modules here and must not pay for pandas and SciPy.
    if name == "analyze":
        from analysis.stats.pipeline import analyze

        return analyze
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
