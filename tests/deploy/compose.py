"""docker-compose.yml as Docker Compose reads it, and its services as plain processes on loopback.

With no Docker engine, only addresses and folders are changed. Commands, variables and health checks are the file's.
"""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from testbed.installation import PROGRAMS, Installation
from testbed.servers import free_port, process, wait_for

ROOT = Path(__file__).parents[2]
_PATH = os.pathsep.join(
    [str(PROGRAMS), *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)), os.environ["PATH"]]
)
# PostgreSQL refuses to run as root.
_UNPRIVILEGED = {"user": "nobody"} if os.geteuid() == 0 else {}


def program(name):
    if not (found := shutil.which(name, path=_PATH)):
        pytest.skip(f"{name} is not installed: see .ci/run")
    return found


def _compose():
    has_plugin = shutil.which("docker") and not subprocess.run(["docker", "compose"], capture_output=True).returncode
    return ["docker", "compose"] if has_plugin else [program("docker-compose")]


def filled_in(**more):
    names = ("CASEBENCH_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD")
    return {"CASEBENCH_URL": "https://study.example.org"} | {name: secrets.token_hex(32) for name in names} | more


def config(variables, added=""):
    """Runs `docker compose config` with a copy of .env.example that has these values, and any lines added."""
    text = (ROOT / ".env.example").read_text()
    assert all(f"\n{name}=\n" in text for name in variables)
    with tempfile.TemporaryDirectory() as folder:
        filled = re.sub(r"(?m)^(\w+)=$", lambda line: line[0] + variables.get(line[1], ""), text)
        Path(folder, ".env").write_text(filled + added)
        shutil.copy(ROOT / "docker-compose.yml", folder)
        command = [*_compose(), "config", "--format", "json"]
        bare = {"PATH": _PATH, "HOME": str(Path.home())}
        return subprocess.run(command, cwd=folder, env=bare, capture_output=True, text=True)


def services(variables, added=""):
    result = config(variables, added)
    assert (result.returncode, result.stderr) == (0, "")
    # Its output escapes dollars again.
    return json.loads(result.stdout.replace("$$", "$"))["services"]


def image_variables():
    lines = re.findall(r"(?m)^ENV (.*)", (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2])
    return dict(pair.split("=") for line in lines for pair in line.split())


class Deployment(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self._running = folder, {}
        self.ports = {usual: str(free_port()) for usual in ("80", "443", "2080", "5432", "6379", "8000")}
        self.web_url, self.public_url = (
            f"http://127.0.0.1:{self.ports['8000']}",
            f"https://localhost:{self.ports['443']}",
        )
        self.variables = filled_in(
            CASEBENCH_URL=self.public_url,
            CASEBENCH_METRICS_TOKEN=secrets.token_hex(32),
            CASEBENCH_PROLIFIC_URL="off",
            CASEBENCH_REPORT_DELAY="0.5",
            COMPOSE_PROFILES="https",
        )
        self.services = services(self.variables)
        self.installation = Installation(folder, **self.environment("web"))
        self.installation.home.mkdir()

    def _local(self, text):
        text = re.sub(r"@(postgres|redis):", "@127.0.0.1:", text).replace("0.0.0.0", "127.0.0.1")
        return re.sub(r"\b(2080|5432|6379|8000)\b", lambda port: self.ports[port[0]], text)

    def environment(self, name):
        service = self.services[name]
        own = {key: self._local(value) for key, value in service["environment"].items() if value is not None}
        # The image's user is not root, and Celery warns of one that is.
        machine = {"PATH": _PATH, "HOME": str(self.folder), "PYTHONWARNINGS": "ignore:You're running the worker"}
        if "build" in service:
            own = image_variables() | own | {"CASEBENCH_HOME": str(self.folder / "home")}
        return own | machine

    def command(self, name):
        return list(map(self._local, self.services[name]["command"]))

    def run(self, name, command):
        options = {"env": self.environment(name), "cwd": self.folder, "capture_output": True, "text": True}
        return subprocess.run(command, timeout=180, **options)

    def is_healthy(self, name):
        form, *words = map(self._local, self.services[name]["healthcheck"]["test"])
        return self.run(name, ["sh", "-c", *words] if form == "CMD-SHELL" else words).returncode == 0

    def start(self, *names):
        children = {}
        for name in names:
            stack = self._running[name] = self.enter_context(ExitStack())
            log = stack.enter_context((self.folder / f"{name}.log").open("a"))
            options = {"env": self.environment(name), "cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": log}
            if name == "postgres":
                command = [*self.command(name), "-D", self._new_cluster(), "-p", self.ports["5432"], "-h", "127.0.0.1"]
                options |= {"stop_with": signal.SIGINT, "cwd": "/", **_UNPRIVILEGED}
                command += ["-k", "", "-F"]
            elif name == "redis":
                command = [*self.command(name), "--port", self.ports["6379"], "--bind", "127.0.0.1"]
            elif name == "proxy":
                command = ["caddy", "run", "--config", self._caddyfile()]
            else:
                command = self.command(name)
            children[name] = stack.enter_context(process([program(command[0]), *command[1:]], **options))
        for name, child in children.items():
            self._wait_until_healthy(name, child)

    def _wait_until_healthy(self, name, child):
        wait_for(lambda: child.poll() is not None or self.is_healthy(name), f"{name} to be healthy", 120)
        assert child.poll() is None, self.log(name)

    def stop(self, name):
        self._running.pop(name).close()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _new_cluster(self):
        """What the image's entry point does: a user with that password, and a database of the same name."""
        given = self.environment("postgres")
        data = Path(tempfile.mkdtemp(prefix="casebench-postgres-"))
        self._running["postgres"].callback(shutil.rmtree, data)
        (data / "password").write_text(given["POSTGRES_PASSWORD"])
        if _UNPRIVILEGED:
            shutil.chown(data, "nobody")
        options = {"cwd": data, "check": True, "capture_output": True, "text": True, **_UNPRIVILEGED}
        account = ["-U", given["POSTGRES_USER"], "--pwfile=password", "-A", "scram-sha-256"]
        subprocess.run([program("initdb"), "-D", "data", *account, "-E", "UTF8", "--no-locale", "-N"], **options)
        create = f"CREATE DATABASE {given['POSTGRES_USER']}"
        subprocess.run([program("postgres"), "--single", "-D", "data", "postgres"], input=create, **options)
        return data / "data"

    def _caddyfile(self):
        """Caddy signs the certificate of `localhost` itself."""
        text = self._local((ROOT / "deploy" / "Caddyfile").read_text())
        on_loopback = f"admin off\nhttp_port {self.ports['80']}\nhttps_port {self.ports['443']}\ndefault_bind 127.0.0.1"
        text = text.replace("admin off", on_loopback).replace("dynamic a web", "dynamic a localhost")
        # So that the test of a stopped server need not wait.
        (self.folder / "Caddyfile").write_text(text.replace("lb_try_duration 20s", "lb_try_duration 1s"))
        return self.folder / "Caddyfile"

    def certificate_authority(self):
        return wait_for(lambda: next(self.folder.rglob("root.crt"), None), "the proxy's certificate")
