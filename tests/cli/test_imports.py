"""Imports are most of a command's time, so the common commands keep clear of the dear ones."""

import os
import subprocess
import sys

from support.hook_client import Harness, reading

HEAVY = {
    *("numpy", "onnxruntime", "huggingface_hub", "tree_sitter", "markdown_it", "rich", "psycopg"),
    *("yaml", "tomllib", "inspect", "dataclasses", "asyncio", "logging"),
    *("tempfile", "shutil", "random", "platform", "ipaddress", "textwrap", "gettext"),
    *("msgspec.inspect", "strata.sources.sessions.kept"),
}
FOR_A_WRITE = {"strata.model.fold.fold"}
FOR_A_TASK = {"Stemmer", "subprocess", "strata.sources.reader", "strata.search.fusion"}
FOR_A_PROMPT = {"strata.sources.sessions.lasting_rules", "strata.sources.sessions.injected"}


def imported(done):
    assert done.returncode == 0
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "strata.store.store" in modules
    return modules


def python(source):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    command = [sys.executable, "-c", source]
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_common_commands_and_hooks_import_nothing_heavy(repo):
    repo.write("cards.py", "FEE = 2\n")
    repo.note("Charges are in cents", "--anchor", "cards.py")
    repo.commit()
    task = ("brief", "--task", "Round charges to cents", "--file", "cards.py")
    repo(*task)  # the settings and the sources are read once, and kept
    counting = repo.using(PYTHONPROFILEIMPORTTIME="1")
    for words, unwanted in [
        (task, HEAVY),
        (("search", "--keyword", "cents"), HEAVY),
        (("brief",), HEAVY | FOR_A_TASK | FOR_A_WRITE),
        (("catalog",), HEAVY | FOR_A_TASK | FOR_A_WRITE),
        (("claim", "note", "Fees are flat"), HEAVY),
    ]:
        assert imported(counting.run(*words)) & unwanted == set(), words
    for event, fields, unwanted in [
        ("start", {}, HEAVY | FOR_A_PROMPT),
        ("read", reading("cards.py"), HEAVY | FOR_A_PROMPT),
        ("prompt", {"prompt": "Are charges in cents?"}, HEAVY),
    ]:
        done = Harness(counting, session=event).run(event, **fields)
        assert imported(done) & (unwanted | {"argparse"}) == set(), event


def test_what_was_left_out_is_there_when_it_is_used():
    source = """
from strata import startup
startup.import_lightly("pathlib", "msgspec", "argparse")
import argparse, gettext, msgspec, platform, urllib.parse
class Point(msgspec.Struct):
    "A place"
    x: int
assert msgspec.json.schema(Point)["$defs"]["Point"]["description"] == "A place"
assert msgspec.toml.decode(b"x = 1", type=Point) == Point(1)
assert urllib.parse.urlsplit("http://[::1]:80/").hostname == "::1"
assert platform.__file__ and gettext.__file__
print(argparse.ArgumentParser("tool").format_usage())
"""
    assert python(source) == "usage: tool [-h]"
