"""Every format version's golden ledger must keep opening, whole and unchanged."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
import rfc8785
from support.forged_events import events_in
from support.postgres import sql
from support.records import missing_from

from strata.model.anchors import Anchor
from strata.model.event_types import EVENT_TYPES
from strata.model.events import FORMAT_VERSION, Event, Terms
from strata.model.kinds import KINDS
from strata.model.links import RELATIONS
from strata.model.receipts import Receipt
from strata.model.records import Content
from strata.model.values import Origin

GOLDEN = Path(__file__).parents[1] / "golden"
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


def test_a_golden_database_gives_its_state(folder, database_url):
    """It holds the first golden ledger, an unmerged directive, a server's write and a token."""
    sql(database_url, (GOLDEN / "postgresql-v1.sql").read_text())
    operator = folder.operator.using(STRATA_DATABASE_URL=database_url)
    expected = json.loads((GOLDEN / "v1" / "state.json").read_bytes())
    found = operator("catalog", "--authority", "directive,context,pending,declined")
    *old, waiting, served = found["records"][::-1]
    keys = ("id", "name", "title", "scope", "authority", "standing", "trust")
    assert [[r[key] for key in keys] for r in old] == [[r[key] for key in keys] for r in expected]
    assert (waiting["authority"], served["author"]["user"]) == ("pending", "cloud")
    assert found["notices"] == []
    assert [token["author"]["scope"] for token in operator("token-list")["tokens"]] == ["api"]
    assert operator("retire", served["id"])["standing"] == "retired"


def proof_state(folder):
    """Less what depends on the day, or on code, which this golden ledger comes without."""
    shutil.copytree(GOLDEN / "v1-proof" / "strata", folder.path / ".strata")
    folder.git("init")
    folder.commit()
    found = folder.operator("catalog", "--authority", "directive,context,pending,declined")
    keys = ("id", "name", "authority", "standing", "trust", "published", "excerpt", "assurance")
    return [
        {key: record[key] for key in keys}
        | {"flags": sorted(set(record["flags"]) - {"gone", "stale", "expired"})}
        | {"proofs": [proof["command"] for proof in record["proofs"]]}
        for record in found["records"][::-1]
    ]


def test_receipts_verdicts_publications_contracts_and_signatures_keep_their_meaning(folder):
    expected = (GOLDEN / "v1-proof" / "state.jsonl").read_bytes().splitlines()
    assert proof_state(folder) == list(map(json.loads, expected))
    assert folder.operator("validate")["errors"] == []
    contract = folder.operator("show", "contract.keep-the-shop-importable")
    assert contract["progress"][0] == "Contract: verified"
    assert [signed["status"] for signed in contract["signed"]] == ["good"]


def test_judges_summaries_guards_and_the_rarer_fields_keep_their_meaning(folder):
    golden = GOLDEN / "v1-fields"
    shutil.copytree(golden / "project", folder.path, dirs_exist_ok=True)
    shutil.copytree(golden / "strata", folder.path / ".strata")
    folder.git("init")
    folder.commit()
    assert folder.operator("validate")["errors"] == []
    for line in (golden / "state.jsonl").read_bytes().splitlines():
        expected = json.loads(line)
        assert missing_from(folder.operator("show", expected["id"]), expected) == []


def golden_events():
    return events_in(*GOLDEN.glob("v1*/**/ledger/*/*.jsonl"))


def test_every_type_of_event_and_every_field_is_in_a_golden_ledger():
    """When this fails for something new, add a golden ledger that has it."""
    events = golden_events()
    terms = [event.get("terms", {}) for event in events]
    records = [event.get("body", {}) for event in events if event["type"] == "record"]
    receipts = [event.get("body", {}) for event in events if event["type"] == "receipt"]
    anchors = [anchor for event in events for anchor in event.get("body", {}).get("anchors", ())]
    for struct, stored in (
        (Event, events),
        (Terms, terms),
        (Content, records),
        (Receipt, receipts),
        (Anchor, anchors),
    ):
        assert set(struct.__struct_fields__).difference(*stored) == set(), struct
    assert set(EVENT_TYPES) <= {event["type"] for event in events}
    assert set(KINDS) <= {each.get("kind") for each in terms}
    assert set(RELATIONS) <= {name for event in events for name in event.get("refs", ())}
    origins = {value for name, value in vars(Origin).items() if name.isupper()}
    assert origins <= {each.get("origin") for each in terms}


def test_the_hashes_are_what_the_specification_says():
    """Checked with another implementation of RFC 8785, and none of our code."""

    def digest(value):
        return hashlib.sha256(rfc8785.dumps(value)).hexdigest()

    events = golden_events()
    assert len(events) > 40
    for event in events:
        event_id, body = event.pop("id"), event.pop("body", None)
        assert digest(event) == event_id
        assert body is None or digest(body) == event["body_hash"]
