"""Throwaway PostgreSQL and Redis servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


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


@contextmanager
def postgres():
    """Yields the port. The user `postgres` needs no password."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("PostgreSQL is not installed: apt-get install postgresql")
    programs, port = Path(found[-1]).resolve().parent, free_port()
    with tempfile.TemporaryDirectory(prefix="casebench-postgres-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        setup = [programs / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(setup, check=True, **options)
        command = [programs / "postgres", "-D", "data", "-p", str(port), "-h", "127.0.0.1", "-k", "", "-F"]
        with process(command, signal.SIGINT, stderr=subprocess.DEVNULL, **options):
            wait_for(lambda: admin(port).close() or True, "PostgreSQL", ignoring=psycopg.OperationalError)
            yield port


def admin(port):
    return psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True)


@contextmanager
def redis_server():
    """Yields the URL."""
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed: apt-get install redis-server")
    port = free_port()
    with process(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], stdout=subprocess.DEVNULL):
        wait_for(redis.Redis("127.0.0.1", port).ping, "Redis", ignoring=redis.ConnectionError)
        yield f"redis://127.0.0.1:{port}/0"
