"""Runs the web server and the embedded worker, and keeps them running."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import httpx

from analysis.common.errors import InputError
from annotation.database.connection import make_home

_START_SECONDS = 90
_STOP_SECONDS = 8


class Server:
    def __init__(self, host: str, port: int, *, with_worker: bool) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            # Bound here, so that a busy port is one clear message, and requests wait while a child restarts.
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
            raise InputError(f"Cannot listen on {host}:{port}: {reason}. Choose another --port or --host.") from None
        address = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{self._socket.getsockname()[1]}"
        self._roles = [("web", str(self._socket.fileno())), *([("worker",)] if with_worker else [])]
        self._children: list[subprocess.Popen[bytes]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        make_home()
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            self._children = [self._start(role) for role in self._roles]
            self._wait_until_ready()
            yield
        finally:
            signal.signal(signal.SIGTERM, previous)
            self._stop()

    def watch(self) -> NoReturn:
        # For a server, being told to stop is the normal end.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        while True:
            time.sleep(1)
            for index, (role, child) in enumerate(zip(self._roles, self._children, strict=True)):
                if child.poll() is not None:
                    print(f"The {role[0]} process ended with status {child.returncode}; restarting.", file=sys.stderr)
                    self._children[index] = self._start(role)

    def _start(self, role: tuple[str, ...]) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "casebench_site.server.processes", *role],
            stdin=subprocess.PIPE,
            stdout=sys.__stderr__,
            pass_fds=[self._socket.fileno()] if role[0] == "web" else [],
        )

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline and self._children[0].poll() is None:
            with suppress(httpx.TransportError):
                health = httpx.get(f"{self.url}/healthz", headers={"Host": "localhost"}, timeout=1, trust_env=False)
                if health.is_success:
                    return
            time.sleep(0.1)
        raise InputError("The web server did not start. The lines above give the cause.")

    def _stop(self) -> None:
        self._socket.close()
        for child in self._children:
            child.terminate()
        for child in self._children:
            try:
                child.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
