"""Carrying a redaction through to everything that this clone keeps."""

import sqlite3
from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from strata.model import digests, summaries
from strata.model.records import Record, StoredEvent
from strata.model.visibility import Reader
from strata.project.checkout import Checkout
from strata.store.index.query import Records
from strata.store.index.where import among, labelled
from strata.store.ledger import ledger_files
from strata.store.store import Store


def erase_files(store: Store, event_ids: list[str], *, working_tree: bool) -> list[str]:
    """Returns the files that were rewritten."""
    paths = {
        path
        for event_id in event_ids
        for place, path in store.index.files_holding(event_id)
        if place in ("clone", "private", "user") or (working_tree and place == "here")
    }
    if not paths:
        return []
    from strata.store import rewrite

    with store.writing():
        rewritten = rewrite.erase(store.index, paths, set(event_ids), store.checkout.repository)
        store.index.refresh()
    return [store.checkout.shown(path) for path in rewritten]


def from_prose(checkout: Checkout, records: list[Record]) -> None:
    """Take each sentence that repeats one of these out of the journals and the kept conversations.

    Their text must still be known.
    """
    from strata.local import journal
    from strata.search.paraphrase import Withheld

    without = Withheld(records, mark="[redacted]")
    journal.rewrite(
        checkout,
        lambda note: replace(
            note, text=without(note.text), topic=note.topic and without(note.topic)
        ),
    )
    _from_sessions(checkout, without)


def _from_sessions(checkout: Checkout, without: Callable[[str], str]) -> None:
    from strata.sources import database
    from strata.sources.sessions import consent, erasing
    from strata.sources.sessions.kept import Sessions

    if folder := consent.kept_folder(checkout):
        try:
            with closing(Sessions(folder)) as sessions:
                erasing.rewrite(sessions, without)
        except sqlite3.DatabaseError as error:
            if not database.is_damage(error):  # nothing is given of a damaged file
                raise


def _from_prose_by_history(checkout: Checkout, event_ids: list[str]) -> None:
    """For a redaction that was pulled before any index met it. Only git still knows the text."""
    from strata.model.fold.fold import fold
    from strata.sources.sessions.consent import kept_folder

    has_journals = any(any(folder.glob("*/*.jsonl")) for folder in checkout.own("journals"))
    if not (has_journals or kept_folder(checkout)) or not checkout.repository:
        return
    wanted = set(event_ids)
    family = [
        StoredEvent(event, "project", here=True, clone=True, merged=False)
        for data in ledger_files.removed(checkout.repository, mentioning=wanted)
        for _, event in ledger_files.sound(data)
        if event.id in wanted and event.body is not None
    ]
    if records := list(fold(family).values()):
        from_prose(checkout, records)


def finish(store: Store) -> None:
    """Honour redactions that the index has just met. A read does this, so git's files are left."""
    if event_ids := store.index.unerased():
        from strata.local import activity, deliveries, drafts, receipts
        from strata.search import vector_file

        erase_files(store, event_ids, working_tree=False)
        # Digests and condensations are made from their sources' text.
        citing = among("origin", (digests.ORIGIN, summaries.ORIGIN)) & labelled(
            ["depends_on"], event_ids
        )
        everything = Records(store, Reader(None, None))
        made = [row[0] for row in everything.values("id", citing)]
        vector_file.erase(store.checkout, [*event_ids, *made])
        # A record's line in a brief repeats the command of its receipt.
        proved = [row[0] for row in everything.values("id", labelled(["evidence"], event_ids))]
        deliveries.erase(store.checkout, [*event_ids, *made, *proved])
        receipts.erase(store.checkout, event_ids)
        drafts.erase(store.checkout)
        _from_prose_by_history(store.checkout, event_ids)
        activity.erase_words(store.checkout)
        store.index.mark_erased(event_ids)
