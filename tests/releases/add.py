"""Stores what the code in this folder writes, as a set of fixtures: `python -m tests.releases.add NAME`."""

import json
import lzma
import os
import shutil
import sys
import tempfile
from pathlib import Path

import django

KEY = "a-fixture-key-which-protects-nothing-and-is-no-secret-0123456789"


def main(name):
    target = Path(__file__).resolve().parent / name
    if target.exists():
        sys.exit(f"{target} exists. A released set never changes, so choose another name.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    os.environ.pop("CASEBENCH_TEST_DB", None)
    django.setup()

    from django.conf import settings
    from django.core.management import get_commands
    from django.db import connection

    from tests.conftest import Commands
    from tests.releases.population import DESIGNS, SLUG, populate

    (settings.CASEBENCH_HOME / "secret_key").write_text(KEY)
    casebench = Commands()
    with tempfile.TemporaryDirectory() as scratch:
        # Relative paths, so that no row records a folder of this machine.
        os.chdir(scratch)
        made = Path("set")
        made.mkdir()
        facts = populate(casebench) | {"secret_key": KEY}
        _write_json(made / "report.json", casebench("report", SLUG))
        for slug in DESIGNS:
            _write_json(made / f"report-{slug}.json", casebench("report", slug))
        casebench("export", SLUG, made / "export")
        _write_json(made / "facts.json", facts)
        if "backup" in get_commands():
            casebench("backup", made / "backup.zip")
        connection.cursor().execute("VACUUM INTO 'copy.sqlite3'")
        (made / "casebench.sqlite3.xz").write_bytes(lzma.compress(Path("copy.sqlite3").read_bytes()))
        shutil.copytree(made, target, copy_function=shutil.copyfile)
    print(f"Wrote {target}")


def _write_json(path, document):
    path.write_text(json.dumps(document) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1])
