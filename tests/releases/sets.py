"""The releases' fixtures, and ways to look into an installation that owe nothing to the backup code."""

import json
import lzma
import sqlite3
import tarfile
from contextlib import closing
from datetime import UTC, datetime
from ipaddress import IPv4Address
from pathlib import Path

import httpx

from annotation.simulation.page import Page
from testbed.installation import Installation
from tests.support.invariants import connect

ROOT = Path(__file__).resolve().parent
# Oldest first.
RELEASES = [ROOT / "6d26129"]
FIRST, NEWEST = RELEASES[0], RELEASES[-1]
DATABASE, OUTPUTS = "casebench.sqlite3.xz", "outputs.tar.xz"


def facts(release):
    return json.loads((release / "facts.json").read_text())


def new_embedded(folder):
    folder.mkdir()
    return Installation(folder)


def unpack(release, site):
    """Gives an embedded installation the home that the release left."""
    site.home.mkdir()
    (site.home / "casebench.sqlite3").write_bytes(lzma.decompress((release / DATABASE).read_bytes()))
    (site.home / "secret_key").write_text(facts(release)["secret_key"])
    return site


def write_outputs(site, release):
    """Has the installation write its reports, exports and study files, and returns their folder."""
    script = f"import runpy; runpy.run_path({str(ROOT / 'outputs.py')!r})['write']('outputs', {facts(release)!r})"
    site.output("shell", "-c", script)
    return site.folder / "outputs"


def released_outputs(release, folder):
    """Unpacks what the release itself gave for `write_outputs`, and returns the folder."""
    with tarfile.open(release / OUTPUTS) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def stored_rows(site):
    """Every table that the database itself lists, with values as SQLite stores them."""
    with closing(connect(site)) as database:
        if isinstance(database, sqlite3.Connection):
            listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
        else:
            listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        tables = {}
        for (name,) in database.execute(listing).fetchall():
            cursor = database.execute(f"SELECT * FROM {name}")
            columns = [column[0] for column in cursor.description]
            tables[name] = [dict(zip(columns, map(_plain, row), strict=True)) for row in cursor]
    del tables["django_migrations"]
    return tables


def lost(before, after):
    """The rows of `before` that `after` lacks or has changed, by table. New rows and columns are no loss."""
    missing = {}
    for name, rows in before.items():
        columns = list(rows[0]) if rows else []
        kept = {tuple(row.get(column, "no such column") for column in columns) for row in after.get(name, [])}
        if gone := [row for row in rows if tuple(row.values()) not in kept]:
            missing[name] = gone
    return missing


def arrive(url, participant, **link):
    query = {"participant": participant, **link}
    response = httpx.get(f"{url}/join/museum/", params=query, follow_redirects=True, timeout=60)
    return Page(response.raise_for_status().text)


def send(url, action, fields):
    response = httpx.post(url + action, data=fields, follow_redirects=True, timeout=60)
    return Page(response.raise_for_status().text)


def _plain(value):
    if isinstance(value, datetime):
        return str(value.astimezone(UTC).replace(tzinfo=None))
    if isinstance(value, IPv4Address):
        return str(value)
    return int(value) if isinstance(value, bool) else value
