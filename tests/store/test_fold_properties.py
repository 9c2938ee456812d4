"""State is a function of the events and of where they are held, however they arrived."""

import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

import msgspec
import rfc8785
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.places import empty_folder
from support.random_events import history

from strata.model import events
from strata.model.fold.fold import fold
from strata.model.records import StoredEvent
from strata.model.visibility import Reader
from strata.project import scaffold
from strata.project.checkout import Checkout
from strata.store.index import refold
from strata.store.index.query import Records
from strata.store.ledger import ledger_files
from strata.store.store import Store
from strata.system import files

SETTINGS = settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


@settings(SETTINGS, max_examples=300)
@given(st.randoms(use_true_random=True))
def test_any_order_and_duplication_folds_to_the_same_state(rng):
    held = [
        StoredEvent(
            events.parse(line), here=rng.random() < 0.8, clone=True, merged=rng.random() < 0.5
        )
        for line in history(rng)
    ]
    again = held + rng.choices(held, k=len(held))
    rng.shuffle(again)
    assert fold(held)
    assert fold(again) == fold(held)


def state(place, *, anew=False):
    """Every record, and every row by which one could be found."""
    # A large ledger is folded in many batches, with any record at the edge of one.
    with (
        mock.patch.object(refold, "_BATCH", 2),
        closing(Store(Checkout.around(place.path), [], anew=anew)) as store,
    ):
        queries = (
            "SELECT id, held, whole FROM events",
            "SELECT total(total) - (SELECT count(*) FROM records) FROM totals",
            "SELECT id, name, authority, standing, live, waiting, here, merged, spare FROM records",
            "SELECT id, facet, value FROM labels LEFT JOIN records ON n = record",
            "SELECT id, term, col, offset FROM word_places LEFT JOIN records ON n = doc",
            "SELECT id, topics, chars FROM word_counts LEFT JOIN records USING (n)",
        )
        rows = [sorted(store.index.db.execute(query)) for query in queries]
        return Records(store, Reader(None, "main")).records(), rows, store.damage()


def new_base(folder, name):
    place = empty_folder(Path(folder), name)
    place.git("init")
    scaffold.create(Checkout.around(place.path), scaffold.template("minimal"))
    return place


def drop_in(rng, folder, lines):
    data = ledger_files.joined(lines)
    name = ledger_files.name_for("write", f"2026-01-0{rng.randint(1, 3)}", data, fresh=True)
    files.write_atomically(folder / name, data, durable=False)


@settings(SETTINGS, max_examples=60)
@given(st.randoms(use_true_random=True))
def test_an_index_kept_up_step_by_step_equals_a_rebuilt_one(rng):
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, STRATA_HOME=folder):
        place, lines = new_base(folder, "project"), history(rng)
        ledgers = Checkout.around(place.path).ledgers
        for _ in range(14):
            step, where = rng.random(), rng.choice(("here", "here", "here", "clone", "private"))
            present = list(ledger_files.paths(ledgers[where]))
            if step < 0.6 or not present:
                chosen = rng.sample(lines, rng.randint(1, len(lines) // 2))
                chosen = [events.without_body(x) if rng.random() < 0.05 else x for x in chosen]
                drop_in(rng, ledgers[where], chosen + [b"{torn"] * (rng.random() < 0.1))
            elif step < 0.8:
                rng.choice(present).unlink()
            elif step < 0.85:
                shutil.rmtree(rng.choice(present).parent)
            else:
                place.commit()
            kept_up = state(place)
        assert kept_up == state(place, anew=True)


@settings(SETTINGS, max_examples=40)
@given(st.randoms(use_true_random=True))
def test_two_clones_that_get_the_same_events_differently_agree(rng):
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, STRATA_HOME=folder):
        lines, states = history(rng), []
        for name in ("first", "second"):
            place = new_base(folder, name)
            arriving = lines + rng.choices(lines, k=5)
            rng.shuffle(arriving)
            while arriving:
                count = rng.randint(1, 6)
                drop_in(rng, place.path / ".strata" / "ledger", arriving[:count])
                arriving = arriving[count:]
                latest = state(place)
            states.append(latest)
        assert states[0][0]
        assert states[0] == states[1]


NAMES = st.text(st.characters(max_codepoint=127))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(1 - 2**53, 2**53 - 1) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner),
    max_leaves=12,
)


@settings(SETTINGS, max_examples=300)
@given(VALUES)
def test_our_canonical_json_is_rfc_8785(value):
    assert events.canonical(value) == rfc8785.dumps(value)
    assert msgspec.json.decode(events.canonical(value)) == value
