"""What `backup` and `restore` say about a file."""

from pathlib import Path

from annotation.management.base import Document
from annotation.models import Judgment, Study
from casebench_site.backups.archive import Manifest


def describe(path: Path, manifest: Manifest) -> Document:
    rows = {name: contents.rows for name, contents in manifest.tables.items()}
    return {
        "file": str(path),
        "bytes": path.stat().st_size,
        **manifest.model_dump(mode="json", include={"created_at", "release", "database", "has_secret_key"}),
        "studies": rows.get(Study._meta.db_table, 0),
        "judgments": rows.get(Judgment._meta.db_table, 0),
        "rows": sum(rows.values()),
    }


def as_table(document: Document) -> tuple[list[str], list[list[object]]]:
    taken = document["created_at"][:19].replace("T", " ")
    figures = [document[name] for name in ("studies", "judgments", "rows", "bytes")]
    return ["File", "Taken (UTC)", "Studies", "Judgments", "Rows", "Bytes"], [[document["file"], taken, *figures]]
