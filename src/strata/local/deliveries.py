"""Deliveries: what each brief held and who got it. They stay in the clone."""

import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec import Struct

from strata.local import activity
from strata.model.events import Author, short
from strata.project.checkout import Checkout
from strata.system import files

_SLACK_SECONDS = 60
# A folder that changed this lately may change again within the same tick of the disk's clock.
_SETTLED_NS = 3 * 10**9
_MOST_KEPT = 10_000
_MOST_SESSIONS_KEPT = 256


class Delivery(Struct):
    id: str
    at: str
    reader: Author
    branch: str | None
    role: str
    task: str | None
    files: list[str]
    included: list[str]
    warned: list[str]  # those of them that it was told had been withdrawn
    excluded: dict[str, str]  # id to why
    text: str
    hash: str
    via: str = "brief"  # the operation or the hook's event
    corrected: list[str] = []  # the records that it took back
    excerpts: list[str] = []
    excerpt_texts: list[str] = []  # a key for each one's text, which its copies share
    excerpt_tokens: int = 0
    unkept_tokens: int = 0  # of the words from sessions, which were given and are not in `text`


_Stamp = tuple[str, int, int]  # a session's folder: its name, inode and time
_kept: dict[Path, dict[_Stamp, list[Delivery]]] = {}
# For a session's folder: the names of the files that were read, and the records that they told of.
_told: dict[str, tuple[set[str], set[str]]] = {}
_order = attrgetter("at", "id")


def _paths(checkout: Checkout, prefix: str = "") -> list[Path]:
    return [path for own in checkout.own("deliveries") for path in own.glob(f"*/{prefix}*.json")]


def _names_in(folder: str) -> list[str]:
    """The files of the deliveries in a session's folder. Raises OSError."""
    return [name for name in os.listdir(folder) if name.endswith(".json")]


def _load(path: Path | str) -> Delivery | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return msgspec.json.decode(file.read(), type=Delivery)
    except (OSError, ValueError):
        return None


def save(checkout: Checkout, delivery: Delivery) -> bool:
    """Keep a delivery. False if there is nowhere to keep it."""
    for folder in checkout.own(f"deliveries/{activity.key(delivery.reader.session)}"):
        with suppress(OSError):
            data = msgspec.json.encode(delivery)
            files.write_atomically(folder / f"{delivery.id}.json", data, durable=False)
            return True
    return False


def take_back(checkout: Checkout, session: str, at: str) -> None:
    """Delete a session's deliveries of this very time, which never arrived."""
    for own in checkout.own(f"deliveries/{activity.key(session)}"):
        for path in own.glob("*.json"):
            if (delivery := _load(path)) and delivery.at == at:
                path.unlink(missing_ok=True)


def of_session(checkout: Checkout, session: str | None, after: str = "") -> list[Delivery]:
    """A session's deliveries, oldest first. Callers with no session id have none."""
    return under(checkout, activity.key(session), after) if session else []


def under(checkout: Checkout, key: str, after: str = "") -> list[Delivery]:
    """Those of the session that has this `activity.key`, and that were made `after` a time."""
    paths = []
    for own in checkout.own("deliveries"):  # without pathlib, which costs more than the reading
        folder = os.path.join(own, key)
        with suppress(OSError):
            paths += [f"{folder}/{name}" for name in _names_in(folder)]
    with suppress(OSError, ValueError):
        # A file's time spares reading it, unless the caller's clock runs ahead of the disk's.
        if after and (earliest := datetime.fromisoformat(after).timestamp()) <= time.time():
            paths = [path for path in paths if os.path.getmtime(path) > earliest - _SLACK_SECONDS]
    return [delivery for delivery in _oldest_first(paths) if delivery.at > after]


def told_by(deliveries: Iterable[Delivery]) -> set[str]:
    """The records that these gave without a warning that they had been withdrawn."""
    return {key for past in deliveries for key in past.included if key not in past.warned}


def told_to(checkout: Checkout, session: str | None) -> set[str]:
    """The records that a session was given without such a warning."""
    told: set[str] = set()
    if session:
        for folder in checkout.own(f"deliveries/{activity.key(session)}"):
            told |= _told_in(str(folder))
    return told


def _told_in(folder: str) -> set[str]:
    """Read only the deliveries that are new to this process, since their ids never change."""
    try:
        names = set(_names_in(folder))
    except OSError:
        return set()
    read, told = _told.get(folder, (set(), set()))
    if not read <= names:  # some have been deleted
        read = set()
        told = set()
    new = {name: past for name in names - read if (past := _load(f"{folder}/{name}"))}
    told = told | told_by(new.values())  # a new set, as threads share the kept one
    if len(_told) > _MOST_SESSIONS_KEPT:
        _told.clear()
    _told[folder] = (read.union(new), told)
    return told


def everything(checkout: Checkout, prefix: str = "") -> list[Delivery]:
    """The clone's deliveries, or those whose ids start with these hex digits. Oldest first.

    They may be shared with other callers, so change none.
    """
    if prefix:
        return _oldest_first(_paths(checkout, prefix))
    given: list[Delivery] = []
    for own in checkout.own("deliveries"):
        given += _by_session(own)
    return sorted(given, key=_order)


def _by_session(own: Path) -> list[Delivery]:
    """Read only the sessions' folders that have changed since this process last did.

    A delivery is written whole and renamed, so any change to one changes its folder's time.
    """
    earlier = _kept.get(own, {})
    settled_before = time.time_ns() - _SETTLED_NS
    folders: dict[_Stamp, list[Delivery]] = {}
    given = []
    try:
        entries = list(os.scandir(own))
    except OSError:
        return []
    for entry in entries:
        with suppress(OSError):
            status = os.stat(entry)
            stamp = (entry.name, status.st_ino, status.st_mtime_ns)
            held = earlier.get(stamp)
            if held is None:
                held = _oldest_first(f"{entry.path}/{name}" for name in _names_in(entry.path))
            given += held
            if status.st_mtime_ns < settled_before and len(given) <= _MOST_KEPT:
                folders[stamp] = held
    _kept[own] = folders
    return given


def mentioning(deliveries: Iterable[Delivery], record_ids: Collection[str]) -> list[Delivery]:
    return [
        delivery
        for delivery in deliveries
        if any(key in record_ids for key in (*delivery.included, *delivery.corrected))
    ]


def _oldest_first(paths: Iterable[Path | str]) -> list[Delivery]:
    return sorted(filter(None, map(_load, paths)), key=_order)


def drop(checkout: Checkout, before: str, *, dry_run: bool) -> int:
    """Delete the deliveries made before a time, and return how many there are."""
    old = []
    for path in _paths(checkout):
        delivery = _load(path)
        if delivery and delivery.at < before:
            old.append(path)
    if not dry_run:
        for path in old:
            path.unlink(missing_ok=True)
    return len(old)


def erase(checkout: Checkout, record_ids: Collection[str]) -> None:
    """Remove the lines that spoke of these records. The ids stay, to show who was told."""
    marks = [f"[{short(record_id)}]" for record_id in record_ids]
    for path in _paths(checkout):
        if (delivery := _load(path)) and any(mark in delivery.text for mark in marks):
            # What `show` gave is all about the record that its first line names.
            rows = delivery.text.split("\n")
            if delivery.via == "show":
                rows = rows[:1]
            delivery.text = "\n".join(
                next((f"- {mark} [redacted]" for mark in marks if mark in line), line)
                for line in rows
            )
            delivery.task = None  # it may well have repeated the text
            files.write_atomically(path, msgspec.json.encode(delivery))


def erase_tasks(checkout: Checkout) -> None:
    """Remove the user's prompts, which older deliveries have."""
    for path in _paths(checkout):
        delivery = _load(path)
        if delivery and delivery.via == "prompt" and delivery.task:
            delivery.task = None
            files.write_atomically(path, msgspec.json.encode(delivery), durable=False)
