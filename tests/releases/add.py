"""Stores what this checkout writes, as the fixture of a release: `python -m tests.releases.add NAME SCRIPT`.

It upgrades the newest fixture, and runs the Python file SCRIPT in it to add rows of the kinds that are new.
"""

import lzma
import os
import shutil
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.releases.sets import DATABASE, NEWEST, OUTPUTS, ROOT, new_embedded, unpack, write_outputs
from tests.support.invariants import connect


def main(name, script):
    target = ROOT / name
    if target.exists():
        sys.exit(f"{target} exists. A release's fixture never changes, so choose another name.")
    os.environ["CASEBENCH_PROLIFIC_URL"] = "off"
    with tempfile.TemporaryDirectory() as scratch:
        site = unpack(NEWEST, new_embedded(Path(scratch, "site")))
        # The script may add to what is in `set`. It should use relative paths, so that no row records this machine's.
        made = site.folder / "set"
        shutil.copytree(NEWEST, made, ignore=shutil.ignore_patterns(DATABASE, OUTPUTS, "backup.zip"))
        shutil.copyfile(script, made / "script.txt")
        site.output("migrate")
        site.output("shell", "-c", "import runpy; runpy.run_path('set/script.txt')")
        store(site, made)
        shutil.copytree(made, target, copy_function=shutil.copyfile)
    print(f"Wrote {target}. Add its name to RELEASES in sets.py.")


def store(site, made):
    with closing(connect(site)) as database:
        database.execute("VACUUM INTO ?", [str(site.folder / "copy.sqlite3")])
    (made / DATABASE).write_bytes(lzma.compress((site.folder / "copy.sqlite3").read_bytes()))
    site.json("backup", made / "backup.zip")
    # Last, since asking for a report changes the rows of its job.
    with tarfile.open(made / OUTPUTS, "w:xz") as archive:
        archive.add(write_outputs(site, made), ".", filter=_without_owner)


def _without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
