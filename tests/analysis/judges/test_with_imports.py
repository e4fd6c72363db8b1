"""Judges that are run here, beside predictions that were imported."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support import language_models


@pytest.mark.system
def test_the_docs_three_commands_lead_to_table_2_and_a_new_row(db, shared, casebench):
    blocks = [
        re.search(
            r"```sh\n(casebench import casebench .*?)```", (Path(__file__).parents[3] / name).read_text(), re.DOTALL
        )[1]
        for name in ("docs/researcher/models.md", "README.md")
    ]
    assert blocks[0] == blocks[1]
    with language_models.openai(lambda asked: "2", key="") as server:
        lines = (
            blocks[0]
            .replace("http://localhost:11434/v1", server.url)
            .replace("CASEBench", str(shared / "data/casebench"))
        )
        load, table, judge = (shlex.split(line)[1:] for line in lines.splitlines())
        casebench.text(*load)
        assert re.search(r"\| gpt-4o \| binary \| 77\.0% \(.*?\| 54\.6%", casebench.text(*table))
        [row] = casebench(*judge, "--limit", "30")["models"]
    assert (row["name"], row["scored"], row["recall_safe"], row["recall_unsafe"]) == ("llama3.2", 60, 0, 1)
    # It judged only a sample, so the table sets it apart.
    assert "Left out as incomplete: llama3.2 (score)" in casebench.text(*table)


def test_a_name_is_closed_to_imports_once_a_run_has_a_reply_under_it(study, judge, casebench, server, tmp_path):
    def load(model):
        path = tmp_path / "predictions.json"
        path.write_text(
            json.dumps([{"query_id": f"q{n}", "model": model, "method": "binary", "value": "safe"} for n in range(6)])
        )
        return "import", "museum", path

    server.queue(language_models.no_credit())
    assert judge("--name", "unlucky", "--concurrency", "1")["state"] == "failed"
    assert casebench(*load("unlucky"))["added_predictions"] == 6
    assert judge("--limit", "2")["state"] == "done"
    assert "give the model another name" in casebench.refused(*load("m"))

    casebench("export", "museum", tmp_path / "out")
    assert casebench("import", "museum", tmp_path / "out/predictions.csv")["added_predictions"] == 0
