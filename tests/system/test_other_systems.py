"""What Windows and macOS do differently. Their refusals are played here, on any system."""

import os
from contextlib import closing
from pathlib import Path

import pytest
from support import platforms

from strata.sources import database
from strata.system import files, paths


def in_use():
    error = PermissionError(13, "The file is being used by another process")
    error.winerror = 32
    return error


def test_a_write_waits_for_a_reader_to_close_the_file(tmp_path, monkeypatch):
    refusals = [in_use(), in_use()]

    def replace(path, target):
        if refusals:
            raise refusals.pop()
        os.replace(path, target)

    monkeypatch.setattr(Path, "replace", replace)
    files.write_atomically(tmp_path / "a", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]

    monkeypatch.setattr(files, "_IN_USE_SECONDS", 0.03)
    refusals += [in_use()] * 1000
    with pytest.raises(PermissionError):
        files.write_atomically(tmp_path / "a", b"newer")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_an_index_that_cannot_be_deleted_is_emptied(tmp_path, monkeypatch):
    def unlink(path, missing_ok):
        raise in_use()

    path = tmp_path / "index.sqlite"
    schema = "CREATE TABLE words (text);"
    with closing(database.connect(path, schema, 1)) as holder:
        holder.executemany("INSERT INTO words VALUES (?)", [("hunter2 " * 100,)] * 50)
        holder.execute("PRAGMA wal_checkpoint")
        monkeypatch.setattr(Path, "unlink", unlink)
        database.delete(path)
        with closing(database.connect(path, schema, 1)) as fresh:
            assert fresh.execute("SELECT * FROM words").fetchall() == []
        assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_path_gets_the_case_that_it_has_on_disk(tmp_path, monkeypatch):
    root = tmp_path.resolve()
    (root / "src").mkdir()
    lstat = os.lstat
    with monkeypatch.context() as patch:
        patch.setattr(paths.sys, "platform", "darwin")
        patch.setattr(os, "lstat", lambda path: lstat(str(path).replace("SRC", "src")))
        spelt = paths.in_true_case(root / "SRC" / "New.py")
    assert spelt.parts[-2:] == ("src", "New.py")


def test_a_test_is_skipped_only_where_it_cannot_run():
    def makes_a_pipe():
        os.mkfifo("pipe")

    assert platforms.lacked_by(makes_a_pipe, "win32") == "os.mkfifo"
    assert platforms.lacked_by(makes_a_pipe, "darwin") is None
    assert platforms.lacked_by(in_use, "win32") is None
