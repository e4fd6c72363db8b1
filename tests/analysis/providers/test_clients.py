import subprocess
import sys
from pathlib import Path

import pytest

from analysis.providers.base import Connection, SetupError
from analysis.providers.clients import connect


def test_without_the_extra_the_error_has_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "analysis.providers.local", raising=False)
    with pytest.raises(SetupError, match=r'pip install "\.\[local\]"'):
        connect(Connection("local", "any"))


def test_what_web_processes_import_loads_nothing_heavy():
    code = (
        "import sys, analysis.providers.clients, analysis.judges.prompts, analysis.judges.ablation;"
        "print(*{'torch', 'transformers', 'numpy', 'pandas', 'httpx', 'django'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True) == "\n"
