"""Memory as it stood at a time or a commit: a copy of the index, less what came later.

The same fold gives the answer. Redactions hold however far back one looks.
"""

import re
import sqlite3
from datetime import UTC, datetime, timedelta

from strata.model.errors import StrataError
from strata.model.records import REVERTED
from strata.project.checkout import LEDGER
from strata.store.index.event_files import EventFiles
from strata.store.index.refold import refold
from strata.store.index.scan import read_committed
from strata.store.index.schema import CLONE, EACH, HERE, MERGED, column, each
from strata.store.ledger import ledger_files
from strata.store.store import Store
from strata.system.git import Repository

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_PROJECT = HERE | CLONE | MERGED


def moment(text: str, now: datetime) -> datetime | None:
    """A time, which is UTC unless it says; the end of a day; or so long ago, as in `3d`."""
    text = text.strip()
    try:
        if ago := re.fullmatch(r"(\d{1,3}) ?([mhdw])", text.lower()):
            return now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        if not re.match(r"\d{4}-\d\d-\d\d", text):
            return None
        parsed = datetime.fromisoformat(text.upper())
        if len(text) == 10:  # a day alone stands for its end
            parsed += timedelta(days=1, microseconds=-1)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def rewind(store: Store, when: str, now: datetime) -> str:
    """Make the store read as it then stood, and return that time. It must not be written after."""
    git = store.checkout.repository
    time = moment(when, now)
    in_git = not store.checkout.database  # in a database, an event is merged once it is filed
    commit = git.commit(when) if git and not time else None
    if git and commit:
        seconds = git.text("show", "-s", "--format=%ct", commit) or "0"
        time = datetime.fromtimestamp(int(seconds.split()[-1]), UTC).replace(microsecond=999_999)
    if not time:
        raise StrataError(
            "bad_time",
            f"{when!r} is neither a time nor a commit. Write it as 2027-03-31, "
            "2027-03-31T14:00Z, 3d or HEAD~3.",
        )
    at = f"{time.year:04}-{time:%m-%dT%H:%M:%S.%f}Z"
    db = store.index.detach()
    dirty: set[str] = set()
    tips = list(store.index.tips.values())
    default = _default_then(git, tips, commit, time) if git and in_git else []
    merged = {n for tip in default for n in _events_in(db, git, tip, dirty)}
    held_then = _events_in(db, git, commit, dirty) if commit and in_git else None
    rows = db.execute("SELECT n, record, replacement, type, at, held FROM events").fetchall()
    for number, record, replacement, type_, made, was in rows:
        if held_then is not None and was & _PROJECT:
            held = HERE if number in held_then else 0
        elif made > at:
            held = 0
        else:
            held = was & ~MERGED if in_git else was
        if number in merged and (held_then is None or number in held_then):
            held |= MERGED
        if held != was and type_ != "redact":
            dirty.update(filter(None, (record, replacement)))
            db.execute("UPDATE event_rows SET held = ? WHERE n = ?", (held, number))
    # What the default branch or the commit held then had yet to be reverted.
    in_effect = f"SELECT id FROM events WHERE n IN {EACH}"
    unmarking = f"FROM voids WHERE why = '{REVERTED}' AND event IN ({in_effect})"
    numbers = each(merged if held_then is None else held_then)
    dirty.update(column(db, f"SELECT record {unmarking}", numbers))
    db.execute(f"DELETE {unmarking}", (numbers,))
    db.execute("DELETE FROM event_rows WHERE NOT held")
    refold(db, dirty)
    return at


def _default_then(
    git: Repository, tips: list[str], commit: str | None, time: datetime
) -> list[str]:
    """Where the default branch stood: at the time, or when the commit left it."""
    commits = []
    ancestors = set((git.text("rev-list", commit) or "").split()) if commit else set()
    for tip in tips:
        history = (git.text("rev-list", "--first-parent", "--timestamp", tip) or "").splitlines()
        for seconds, _, each_commit in (line.partition(" ") for line in history):
            was_there = each_commit in ancestors if commit else int(seconds) <= time.timestamp()
            if was_there:
                commits.append(each_commit)
                break
    return commits


def _events_in(
    db: sqlite3.Connection, git: Repository | None, commit: str, dirty: set[str]
) -> set[int]:
    """A commit's events, taking in any that no branch here holds now."""
    assert git
    listed = git.files(commit, LEDGER)
    files = {path: blob for path, blob in listed.items() if ledger_files.is_read(path)}
    event_files = EventFiles(db)
    numbers, failure = read_committed(db, event_files, git, commit, files)
    if failure:
        raise failure
    for blob, number in numbers.items():
        event_files.put("past", "", blob, blob, MERGED, number)
    dirty.update(event_files.resolve())
    return set(column(db, f"SELECT event FROM holds WHERE blob IN {EACH}", each(numbers.values())))
