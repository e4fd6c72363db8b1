"""Throwaway PostgreSQL and Redis servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from random import SystemRandom
from typing import Any, Self, TypeVar
from unittest import SkipTest

import psycopg
import redis

Command = Sequence[str | Path]
Errors = type[Exception] | tuple[type[Exception], ...]
_Result = TypeVar("_Result")


def _own_ports() -> Iterator[int]:
    """Below the range from which outgoing connections take theirs, and apart from those of the other test workers."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = list(range(20_000 + worker, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))))
    # Unseeded, so that two runs on one machine do not ask for the same ones.
    SystemRandom().shuffle(ports)
    return iter(ports)


_ports_left = _own_ports()


def free_port() -> int:
    """Never the same one twice, since a caller may take several before it binds any."""
    for port in _ports_left:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise LookupError("No port is left.")


def wait_for(condition: Callable[[], _Result], what: object, seconds: float = 60, ignoring: Errors = ()) -> _Result:
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := condition():
                return result
        except ignoring:
            pass
        time.sleep(0.1)
    raise AssertionError(f"waited {seconds} s for {what}")


@contextmanager
def process(command: Command, stop_with: int = signal.SIGTERM, **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.send_signal(stop_with)
            try:
                child.wait(30)
            except subprocess.TimeoutExpired:
                child.kill()


class Server:
    """One that can be stopped, and started again on the same port."""

    def __init__(self, command: Command, is_ready: Callable[[], object], **options: Any) -> None:
        self._command, self._is_ready, self._options = command, is_ready, options
        self.child: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self.child = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, **self._options)
        wait_for(self._is_ready, self._command[0], ignoring=(psycopg.OperationalError, redis.ConnectionError))

    def stop(self, how: int) -> None:
        if self.child is None:
            return
        self.child.send_signal(how)
        try:
            self.child.wait(30)
        except subprocess.TimeoutExpired:
            self.child.kill()
            self.child.wait()

    @contextmanager
    def running(self, stop_with: int) -> Iterator[Self]:
        try:
            self.start()
            yield self
        finally:
            self.stop(stop_with)


@contextmanager
def postgres() -> Iterator[int]:
    """Yields the port. The user `postgres` needs no password."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="casebench-postgres-") as folder, postgres_on(port, folder):
        yield port


def postgres_on(port: int, folder: str | Path, durable: bool = False) -> AbstractContextManager[Server]:
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not initdb:
        raise SkipTest("PostgreSQL is not installed: apt-get install postgresql")
    programs = Path(initdb).resolve().parent
    options: dict[str, Any] = {"cwd": folder}
    if os.geteuid() == 0:
        # PostgreSQL refuses to run as root.
        shutil.chown(folder, "nobody")
        options["user"] = "nobody"
    setup = ["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
    subprocess.run([programs / "initdb", *setup], check=True, stdout=subprocess.DEVNULL, **options)
    serve = ["-D", "data", "-p", str(port), "-h", "127.0.0.1", "-k", "", f"--fsync={durable}"]

    def is_ready() -> bool:
        admin(port).close()
        return True

    server = Server([programs / "postgres", *serve], is_ready, stderr=subprocess.DEVNULL, **options)
    return server.running(signal.SIGINT)


def admin(port: int) -> psycopg.Connection[Any]:
    return psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True)


@contextmanager
def redis_server() -> Iterator[str]:
    """Yields the URL."""
    port = free_port()
    with redis_on(port):
        yield f"redis://127.0.0.1:{port}/0"


def redis_on(port: int) -> AbstractContextManager[Server]:
    if not shutil.which("redis-server"):
        raise SkipTest("Redis is not installed: apt-get install redis-server")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    return Server(command, redis.Redis("127.0.0.1", port).ping).running(signal.SIGTERM)
