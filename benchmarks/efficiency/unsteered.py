def annotators_alone(slug: str, url: str, **crowd: int) -> list[str]:
    """Arguments of `casebench` that leave a study's rules to the worker. `simulate` would apply them itself."""
    script = (
        "from annotation.studies import lifecycle\n"
        "from annotation.simulation.crowd import Crowd, simulate\n"
        f"simulate(lifecycle.find({slug!r}), {url!r}, Crowd(**{crowd!r}))"
    )
    return ["shell", "--no-imports", "-c", script]
