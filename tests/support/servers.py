"""Throwaway PostgreSQL and Redis servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from random import SystemRandom

import psycopg
import pytest
import redis


def _own_ports():
    """Below the range from which outgoing connections take theirs, and apart from those of the other test workers."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = list(range(20_000 + worker, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))))
    # Unseeded, so that two runs on one machine do not ask for the same ones.
    SystemRandom().shuffle(ports)
    return iter(ports)


_ports_left = _own_ports()


def free_port():
    """Never the same one twice, since a caller may take several before it binds any."""
    for port in _ports_left:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise LookupError("No port is left.")


def wait_for(condition, what, seconds=60, ignoring=()):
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
def process(command, stop_with=signal.SIGTERM, **options):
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

    def __init__(self, command, is_ready, **options):
        self._command, self._is_ready, self._options, self.child = command, is_ready, options, None

    def start(self):
        self.child = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, **self._options)
        wait_for(self._is_ready, self._command[0], ignoring=(psycopg.OperationalError, redis.ConnectionError))

    def stop(self, how):
        self.child.send_signal(how)
        try:
            self.child.wait(30)
        except subprocess.TimeoutExpired:
            self.child.kill()
            self.child.wait()

    @contextmanager
    def running(self, stop_with):
        try:
            self.start()
            yield self
        finally:
            if self.child:
                self.stop(stop_with)


@contextmanager
def postgres():
    """Yields the port. The user `postgres` needs no password."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="casebench-postgres-") as folder, postgres_on(port, folder):
        yield port


def postgres_on(port, folder, durable=False):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("PostgreSQL is not installed: apt-get install postgresql")
    programs, options = Path(found[-1]).resolve().parent, {"cwd": folder}
    if os.geteuid() == 0:
        # PostgreSQL refuses to run as root.
        shutil.chown(folder, "nobody")
        options["user"] = "nobody"
    setup = [programs / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
    subprocess.run(setup, check=True, stdout=subprocess.DEVNULL, **options)
    command = [programs / "postgres", "-D", "data", "-p", str(port), "-h", "127.0.0.1", "-k", "", f"--fsync={durable}"]
    server = Server(command, lambda: admin(port).close() or True, stderr=subprocess.DEVNULL, **options)
    return server.running(signal.SIGINT)


def admin(port):
    return psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True)


@contextmanager
def redis_server():
    """Yields the URL."""
    port = free_port()
    with redis_on(port):
        yield f"redis://127.0.0.1:{port}/0"


def redis_on(port):
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed: apt-get install redis-server")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    return Server(command, redis.Redis("127.0.0.1", port).ping).running(signal.SIGTERM)
