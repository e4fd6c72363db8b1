"""The product as its users run it: real commands and real processes, in a home of their own."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx

from testbed.servers import free_port, process, wait_for

PROGRAMS = Path(sys.executable).parent


def read_csv(path: str | Path) -> list[dict[str, str]]:
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def wait_until_healthy(url: str, seconds: float = 60) -> None:
    def is_healthy() -> bool:
        return httpx.get(f"{url}/healthz", trust_env=False).is_success

    wait_for(is_healthy, f"the server at {url}", seconds, ignoring=httpx.TransportError)


class Installation:
    def __init__(self, folder: Path, **variables: str) -> None:
        self.folder, self.home = folder, folder / "home"
        # Never the database or the queue of whoever runs this.
        inherited = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        self.environment = inherited | {"CASEBENCH_HOME": str(self.home), "CASEBENCH_REPORT_DELAY": "0.5"} | variables
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)
        self.options: dict[str, Any] = {"env": self.environment, "cwd": folder}

    def run(self, *arguments: object) -> "subprocess.CompletedProcess[str]":
        command = [str(PROGRAMS / "casebench"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=180, **self.options)

    def output(self, *arguments: object) -> str:
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *arguments: object) -> Any:
        return json.loads(self.output(*arguments, "--json"))

    def open_study(self, path: Path) -> Any:
        return self.json("study", "open", self.json("study", "create", path)["slug"])

    def open_studies(self, paths: Iterable[Path]) -> None:
        """Files named after their slugs. In one process, since each takes a second or two to start."""
        commands = [pair for path in paths for pair in (("create", str(path)), ("open", path.stem))]
        script = (
            f"from django.core.management import call_command\nfor pair in {commands}: call_command('study', *pair)"
        )
        self.output("shell", "-c", script)

    def exported(self, slug: str, name: str = "judgments.csv") -> list[dict[str, str]]:
        self.json("export", slug, f"export-{slug}")
        return read_csv(self.folder / f"export-{slug}" / name)

    @contextmanager
    def serving(self, port: int | None = None, celery: Iterable[str] = ("worker", "beat")) -> Iterator[str]:
        """Yields the address. With Redis, it also runs the Celery commands that the docs give."""
        port = port or free_port()
        url = f"http://127.0.0.1:{port}"
        with ExitStack() as stack:
            serve = [str(PROGRAMS / "casebench"), "serve", "--port", str(port)]
            self.server = stack.enter_context(process(serve, **self.options))
            wait_until_healthy(url)
            for role in celery if "REDIS_URL" in self.environment else ():
                stack.enter_context(process([PROGRAMS / "celery", "-A", "casebench_site", role], **self.options))
            yield url

    def researcher(self, url: str) -> httpx.Client:
        client = httpx.Client(base_url=url, follow_redirects=True)
        client.get(self.json("researcher", "tester")["sign_in_path"]).raise_for_status()
        return client


def annotators_alone(slug: str, url: str, **crowd: int) -> list[str]:
    """Arguments of `casebench` that leave a study's rules to the worker. `simulate` would apply them itself."""
    script = (
        "from annotation.studies import lifecycle\n"
        "from annotation.simulation.crowd import Crowd, simulate\n"
        f"simulate(lifecycle.find({slug!r}), {url!r}, Crowd(**{crowd!r}))"
    )
    return ["shell", "--no-imports", "-c", script]
