"""One session, under every id that its harness gives it.

Hooks always get an id. The MCP server and the shell get none in Gemini, OpenCode and Cursor, and
another in a resumed Claude. So what the same harness did in this clone since the session began,
under an id that no hook ever saw, counts as the session's own.
"""

import os
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from strata.core.context import Context
from strata.harnesses.harness import by_name
from strata.harnesses.identity import is_nameless
from strata.local import activity, deliveries
from strata.local.activity import Activity
from strata.local.deliveries import Delivery
from strata.model.events import Author
from strata.store.index.where import Where, equal

if TYPE_CHECKING:
    from strata.local.journal import Note

# A folder's mtime may lag behind the clock.
_SLACK_SECONDS = 3
# The evaluator files under a session's id, and is not that session.
_BY_HAND = ~equal("origin", "evaluator")
# The session behind each key that this process has met. It spares a server's hooks reading the
# files of every other caller. A key is a hash of its session, so none of this goes out of date.
_sessions: dict[str, str] = {}
_MOST_SESSIONS = 20_000


def _learn(session: str | None) -> None:
    if len(_sessions) >= _MOST_SESSIONS:
        _sessions.clear()
    if session:
        _sessions[activity.key(session)] = session


def since(time: str) -> Where:
    """For `Records.events`: what sessions have themselves done from then on."""
    return Where("e.at >= ?", (time,)) & _BY_HAND


class Session:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.checkout = context.checkout
        self.id = context.identity.session
        self.harness = context.identity.harness
        _learn(self.id)
        self.entries = activity.of_session(self.checkout, self.id)
        self._began = self.entries[0].at if self.entries else context.time()
        known = by_name(self.harness)
        self._resumed = bool(known and known.renames_resumed_sessions and self.has("resumed"))

    def note(self, kind: str, text: str = "", ids: list[str] | None = None, **more: str) -> None:
        entry = Activity(kind, self.id, self.harness, text, ids or (), **more)
        activity.add(self.checkout, entry)
        self.entries.append(entry)

    def has(self, kind: str) -> bool:
        return any(entry.kind == kind for entry in self.entries)

    def _is_ours(self, session: str | None, harness: str | None, at: str) -> bool:
        if session == self.id:
            return True
        if at < self._began or harness not in (self.harness, None):
            return False
        if self.context.caller.bearer:  # only what the same token did
            return is_nameless(session, self._token)
        if is_nameless(session):
            return True
        return self._resumed and not activity.is_hooked(self.checkout, activity.key(session))

    def _wrote(self, author: Author, at: str) -> bool:
        return not author.is_operator and self._is_ours(author.session, author.harness, at)

    def _touched(self, name: str) -> list[os.DirEntry[str]]:
        """What has changed in a folder of the clone's own data since the session began."""
        changed: list[os.DirEntry[str]] = []
        with suppress(ValueError):
            since = datetime.fromisoformat(self._began).timestamp() - _SLACK_SECONDS
            for folder in self.checkout.own(name):
                with suppress(OSError), os.scandir(folder) as entries:
                    possible = (entry for entry in entries if self._may_be_ours(entry.name))
                    changed += [entry for entry in possible if entry.stat().st_mtime >= since]
        return changed

    def _may_be_ours(self, name: str) -> bool:
        """False for a file or folder that is known to be of another of a server's callers."""
        session = _sessions.get(name.partition(".")[0])
        if session is None or not self.context.caller.bearer:
            return True
        return is_nameless(session, self._token)

    @property
    def _token(self) -> str:
        return (self.id or "").partition(":")[0]

    def _unhooked(self, name: str) -> list[str]:
        """The keys of the other sessions that might be this one."""
        keys = {entry.name.partition(".")[0] for entry in self._touched(name)}
        keys.discard(activity.key(self.id))
        return activity.unhooked(self.checkout, sorted(keys))

    @cached_property
    def deliveries(self) -> list[Delivery]:
        """What the session was told, oldest first."""
        ours = deliveries.of_session(self.checkout, self.id)
        for key in self._unhooked("deliveries"):
            theirs = deliveries.under(self.checkout, key)
            if theirs:
                _learn(theirs[0].reader.session)
            ours += [past for past in theirs if self._wrote(past.reader, past.at)]
        return sorted(ours, key=lambda past: past.at)

    def journal(self) -> list["Note"]:
        from strata.local import journal

        keys = (activity.key(self.id), *self._unhooked("journals"))
        notes = (note for key in keys for note in journal.under(self.checkout, key))
        ours = (note for note in notes if self._is_ours(note.session, note.harness, note.at))
        return sorted(ours, key=lambda note: note.at)

    @cached_property
    def _authors(self) -> list[Author]:
        events = self.context.reading_for_checks().events(since(self._began))
        # What was pulled meanwhile is someone else's, whatever id it has.
        here = (held.event for held in events if held.clone or not held.merged)
        return [event.author for event in here if self._wrote(event.author, event.at)]

    def filed(self) -> bool:
        """Whether it filed or changed a record. A declined one was an answer too."""
        return bool(
            self.context.reading_for_checks().count(equal("session", self.id) & _BY_HAND)
            or self._authors
        )

    def other_ids(self) -> list[str]:
        """The other ids under which it is known to have read, filed or closed out."""
        authors = [*(past.reader for past in self.deliveries), *self._authors]
        ids = {*(a.session for a in authors), *(entry.session for entry in self.closeouts)}
        return sorted(other for other in ids if other and other != self.id)

    @cached_property
    def closeouts(self) -> list[Activity]:
        others = (
            e for key in self._unhooked("activity") for e in activity.under(self.checkout, key)
        )
        closeouts = (entry for entry in (*self.entries, *others) if entry.kind == "closeout")
        return [e for e in closeouts if self._is_ours(e.session, e.harness, e.at)]
