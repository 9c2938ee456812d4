"""Every format version's golden ledger must keep opening, whole and unchanged."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
import rfc8785

from strata.model.events import FORMAT_VERSION

GOLDEN = Path(__file__).with_name("golden")
VERSIONS = [GOLDEN / f"v{number}" for number in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize("golden", VERSIONS, ids=lambda path: path.name)
def test_a_golden_ledger_gives_its_state(folder, golden):
    shutil.copytree(golden / "project", folder.path, dirs_exist_ok=True)
    # These two are kept under other names, so that tools do not take them for this project's own.
    (folder.path / "strata").rename(folder.path / ".strata")
    (folder.path / "AGENTS.md.txt").rename(folder.path / "AGENTS.md")
    folder.git("init")
    folder.commit()
    operator = folder.operator
    operator("migrate")
    assert operator("validate")["errors"] == []
    expected = json.loads((golden / "state.json").read_bytes())
    found = operator("catalog", "--authority", "directive,context,pending,declined")["records"]
    for record in found:
        keys = ("file", "symbol", "lines", "state")
        record["anchors"] = [[anchor[key] for key in keys] for anchor in record["anchors"]]
    assert [{key: record[key] for key in expected[0]} for record in found[::-1]] == expected
    assert operator("ingest")["unchanged"] == 3
    assert folder.git("status", "--porcelain", ".strata/ledger") == ""


def test_the_hashes_are_what_the_specification_says():
    """Checked with another implementation of RFC 8785, and none of our code."""

    def digest(value):
        return hashlib.sha256(rfc8785.dumps(value)).hexdigest()

    paths = (GOLDEN / "v1").rglob("*.jsonl")
    events = [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
    assert len(events) > 40
    for event in events:
        event_id, body = event.pop("id"), event.pop("body", None)
        assert digest(event) == event_id
        assert body is None or digest(body) == event["body_hash"]
