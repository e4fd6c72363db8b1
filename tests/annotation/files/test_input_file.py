"""An upload or a zip finds the files beside it, and never reaches the disk."""

import pytest

from analysis.common.errors import InputError
from annotation.files.inputs.input_file import Content, upload, upload_folder


def folder_of(*names):
    return upload_folder((name, Content.of(name.encode())) for name in names)


def test_a_file_finds_what_was_uploaded_beside_it():
    folder = folder_of("museum/study.yaml", "museum\\images\\cat.png", "shared.csv")
    study = folder.child("museum/study.yaml")
    assert study.beside("images/cat.png").read() == b"museum\\images\\cat.png"
    assert study.beside("../shared.csv").read() == b"shared.csv"
    assert not study.beside("../shared.csv").is_outside_upload()
    assert list(map(str, folder.files())) == ["museum/study.yaml", "museum/images/cat.png", "shared.csv"]
    assert list(map(str, folder.matching("*/*.*"))) == ["museum/study.yaml"]
    assert study.folder().is_folder()
    assert not study.is_folder()


def test_a_name_in_an_upload_never_reaches_the_disk(tmp_path, monkeypatch):
    (tmp_path / "private.csv").write_text("query\n")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for name in (str(tmp_path / "private.csv"), "../private.csv", "a/../../private.csv"):
        named = upload("tasks.csv", b"").beside(name)
        assert named.is_outside_upload()
        assert not named.is_file()
        with pytest.raises(InputError, match="cannot be read"):
            named.read()


@pytest.mark.parametrize(
    ("name", "words"), [("../a", "leads outside"), ("/a", "leads outside"), ("./b", "comes twice"), ("", "cannot be")]
)
def test_an_upload_refuses_a_name_that_is_no_new_file_inside_it(name, words):
    with pytest.raises(InputError, match=words):
        folder_of("b", name)
