"""Installs the project from a wheel or URL, away from the checkout, and looks at its demo in Chromium."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterable
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

LOCK = Path(__file__).resolve().parents[1] / "requirements" / "runtime.txt"


def files_in(folder: Path) -> set[Path]:
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


def first_document(lines: Iterable[str]) -> dict[str, str]:
    text = ""
    for line in lines:
        text += line
        if line == "}\n":
            break
    return dict(json.loads(text))


def look_at(links: dict[str, str]) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for link in ("url", "annotator_url"):
            page.goto(links[link])
            expect(page.locator(".card")).to_have_css("border-radius", "8px")
        page.goto(links["researcher_url"])
        page.get_by_role("link", name="answer? (simulated)").click()
        expect(page.locator("#finding .chart .point")).to_have_count(3)


def check(source: str, scratch: Path) -> None:
    venv.create(scratch / "env", with_pip=True)
    programs, user, data = scratch / "env" / "bin", scratch / "user", scratch / "data"
    subprocess.run([programs / "pip", "install", "--quiet", "--constraint", LOCK, source], check=True, cwd=scratch)
    if any((scratch / "env").glob("lib/*/site-packages/torch")):
        sys.exit("The base install must not bring PyTorch.")
    user.mkdir()
    before = files_in(scratch)
    environment = {"PATH": os.environ["PATH"], "HOME": str(user), "CASEBENCH_HOME": str(data)}
    command = [str(programs / "casebench"), "demo", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=user, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            look_at(first_document(demo.stdout or ()))
        finally:
            demo.terminate()
    if strays := files_in(scratch) - before - files_in(data) - {data}:
        sys.exit(f"Written outside CASEBENCH_HOME: {sorted(strays)}")
    print(f"The demo works when installed from {source}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        check(sys.argv[1], Path(folder))
