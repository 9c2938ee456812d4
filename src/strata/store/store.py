"""One checkout's memory, opened for one operation: its settings, its index and the write path."""

import errno
import hashlib
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from strata.model import events, limits
from strata.model.errors import StrataError, plural
from strata.model.fleet import Fleet
from strata.model.records import Record
from strata.model.values import Base
from strata.project import trusted_settings
from strata.project.checkout import Checkout
from strata.project.config import Config, load_config
from strata.project.pins import Pins
from strata.store import idempotency
from strata.store.index import changed_in_place
from strata.store.index.index import CORRUPTION, Index
from strata.store.index.kept_open import KeptOpen
from strata.store.index.scan import UNREAD
from strata.store.index.voids import Voids
from strata.store.ledger import ledger_files, multi_base
from strata.system import files, text

_DAMAGE_SHOWN = 5
_DIGEST_CHARS = 64


def _no_base(checkout: Checkout) -> StrataError:
    message = f"There is no Strata base at or above {checkout.root}. Run `strata init` there."
    # The search stops at a repository's root, so a submodule does not see the base around it.
    for outer in checkout.root.parents:
        if (outer / checkout.folder.name / "config.toml").exists():
            message = (
                f"{checkout.root} is a repository of its own, and has no Strata base. "
                f"Run this in {outer} to use that project's, or run `strata init` here."
            )
            break
    return StrataError("no_base", message)


class Write(msgspec.Struct, frozen=True):
    """One caller's events for the project's base."""

    label: str
    day: str
    lines: list[bytes]
    keyed: tuple[str, str] | None  # the caller's idempotency key, and the event that it goes with


class Store:
    ON_DAMAGE = (
        "Restore each file with `git restore FILE`. If git has no sound copy, remove what is "
        "damaged and run `strata sync`. `strata validate` lists them all."
    )

    def __init__(
        self,
        checkout: Checkout,
        notices: list[str],
        *,
        anew: bool = False,
        before_erasing: Callable[[list[Record]], None] | None = None,
        kept: KeptOpen | None = None,
    ) -> None:
        """Open and refresh. With `anew`, the index is built again from the files."""
        self.checkout = checkout
        self.notices = notices
        self._kept = kept
        checkout.require_usable()
        if not (settings := checkout.settings("config.toml")):
            raise _no_base(checkout)
        checkout.close_own_data()
        self._settings = settings.parent
        own = self._read_config(settings)
        self._trusted = trusted_settings.load(checkout, own.default_branch)
        self.config = trusted_settings.enforced(own, self._trusted)
        if own.default_branch and own.default_branch != self.config.default_branch:
            self._mention_default_branch(own.default_branch)
        self.pins = Pins(checkout, notices)
        checkout.pinned = [root for root in self.pins.active if root != checkout.root]
        self.index = self._open_index(anew=anew)
        self.index.before_erasing = before_erasing
        self.index.voids = self._voids()
        self.wrote = False
        self.served: set[str] = set()  # the records that have been read
        self.shared = False  # opened for a server's caller, who has no private base here
        self.key: idempotency.Key | None = None  # the caller's, until it has gone with an event
        try:
            self.refresh()
        except BaseException:
            self.close()
            raise

    def _read_config(self, path: Path) -> Config:
        return load_config(path, self.checkout.shown(path), self.notices)

    def _open_index(self, *, anew: bool) -> Index:
        return Index(self.checkout, self.config.default_branch, anew=anew, kept=self._kept)

    def _voids(self) -> Voids:
        if not self.config.require_signed_operators:
            return Voids(self.checkout, signing=None)
        from strata.store.index.signing_rule import SigningRule

        return Voids(self.checkout, SigningRule(self.checkout, self._trusted))

    def _mention_default_branch(self, wanted: str) -> None:
        git = self.checkout.repository
        if git and git.default_refs(wanted) != git.default_refs(self.config.default_branch):
            self.notices.append(
                "`default_branch` in config.toml counts once the present default branch has it."
            )

    def refresh(self) -> None:
        self.index.refresh()

    def close(self) -> None:
        self.index.close()

    def for_another(self, notices: list[str]) -> Self:
        """The same settings and open index, with nothing of the last caller's."""
        import copy

        other = copy.copy(self)
        other.notices = notices
        other.wrote = False
        other.served = set()
        other.key = None
        return other

    def damage(self) -> list[str]:
        messages = []
        for path, line, cause in self.index.damage():
            place = self.checkout.shown(path)
            if line:
                place += f":{line}"
            messages.append(f"{place} is skipped: {cause}.")
        return messages

    def mention_damage(self) -> None:
        if unread := self.index.get(UNREAD):
            self.notices.append(unread.decode())
        damage = self.damage()
        self.notices += damage[:_DAMAGE_SHOWN]
        if damage:
            self.notices.append(f"{plural(len(damage), 'damaged line')}. {self.ON_DAMAGE}")

    def check_served_files(self) -> None:
        """Name any damage to the files of the records that were read, however old they are."""
        if self.checkout.database or not self.served:
            return
        if changed := changed_in_place.changed_among(self.index, self.checkout, self.served):
            with suppress(OSError, sqlite3.OperationalError):  # a read must go on on a full disk
                changed_in_place.read_again(self.index, changed)
            self.mention_damage()

    @cached_property
    def fleet(self) -> Fleet:
        fleet = self._fleet_in(self._settings)
        with suppress(OSError):
            self._share_settings()
        return fleet

    @cached_property
    def trusted_fleet(self) -> Fleet | None:
        """The default branch's fleet, if it has a sound one that differs from this checkout's."""
        if not self._trusted or not (data := self._trusted.fleet):
            return None
        with suppress(StrataError):
            if text.read_bytes(self._settings / "fleet.yaml", limits.SETTINGS_BYTES, "") == data:
                return None
        with suppress(StrataError):
            return self._parsed_fleet("trusted fleet", data, "The default branch's fleet.yaml")
        return None

    def _fleet_in(self, folder: Path) -> Fleet:
        path = folder / "fleet.yaml"
        name = self.checkout.shown(path)
        if not path.exists():
            raise StrataError("no_fleet", f"{name} is missing. Restore it, or run `strata init`.")
        return self._parsed_fleet("fleet", text.read_bytes(path, limits.SETTINGS_BYTES, name), name)

    def _parsed_fleet(self, key: str, data: bytes, name: str) -> Fleet:
        """Parsed once for each version of the file, since importing YAML costs 25 ms."""

        def parse() -> bytes:
            from strata.project.fleet_file import parse

            return msgspec.json.encode(parse(text.decode(data, name), name))

        digest = hashlib.sha256(data).hexdigest().encode()
        return msgspec.json.decode(self.index.remembered(key, digest, parse), type=Fleet)

    def last_good_fleet(self) -> Fleet | None:
        """The last fleet that parsed. If the index is too new to know one, the clone's copy."""
        if kept := self.index.recall("fleet"):
            return msgspec.json.decode(kept[_DIGEST_CHARS:], type=Fleet)
        if self.checkout.clone and not self.checkout.database:
            with suppress(StrataError):
                return self._fleet_in(self.checkout.clone)
        return None

    def _share_settings(self) -> None:
        """Keep a copy in the clone, for worktrees whose branch has no base yet."""
        clone = self.checkout.clone
        if not clone or self._settings == clone or self.checkout.database:
            return
        on_default = not self.index.tips or f"refs/heads/{self.checkout.branch}" in self.index.tips
        for name in ("fleet.yaml", "config.toml"):
            copy = clone / name
            data = (self._settings / name).read_bytes()
            if not copy.exists() or (on_default and copy.read_bytes() != data):
                files.write_atomically(copy, data)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the write lock. What is read in here is current, and stays so until the write."""
        with self.index.lock():
            self.index.refresh()
            with suppress(OSError):  # nothing is unfinished, or .git is read-only
                multi_base.undo(self.checkout, lambda key: bool(self.index.files_holding(key)))
                self.refresh()
            self.refuse_repeat()
            yield

    def undo_unfinished_write(self) -> None:
        """Clear up after a writer that died, for a reader. Taking the write lock does that."""
        if multi_base.is_unfinished(self.checkout):
            with self.writing():
                pass

    def refuse_repeat(self) -> None:
        if self.key and (event := self._filed(self.key.hash)):
            raise idempotency.Repeated(event)

    def _filed(self, request: str) -> str | None:
        return next(filter(self.index.has, idempotency.noted(self.checkout, request)), None)

    def _keyed(self, lines: list[bytes]) -> tuple[str, str] | None:
        """The caller's key and the event that it goes with, if it goes with this write."""
        if not self.key:
            return None
        event = events.load(lines[0])
        is_early = self.key.after_receipts and event.type == "receipt"
        return None if is_early else (self.key.hash, event.id)

    def file(
        self,
        base: str,
        label: str,
        day: str,
        lines: list[bytes],
        *,
        fresh: bool = False,
        unmerged: Collection[bytes] = (),
    ) -> list[Path]:
        """Make a write durable and return its files, or raise having written nothing.

        `unmerged` is for a database, where any other line counts as merged. Here git says.
        """
        data = ledger_files.joined(lines)
        name = ledger_files.name_for(label, day, data, fresh=fresh)
        if self.shared and base != Base.PROJECT:
            raise StrataError(
                "nowhere_private",
                "A server keeps no private or global records. File it in a scope of the fleet.",
            )
        if base == Base.PRIVATE and "private" not in self.checkout.ledgers:
            raise StrataError(
                "nowhere_private",
                "Private records are kept inside .git, and this folder has none. "
                "Run `git init`, or file it in your own base with --scope global.",
            )
        if keyed := self._keyed(lines):
            idempotency.remember(self.checkout, day, dict([keyed]))
        written = self._put(base, {name: data})
        if keyed:
            self.key = None
        self._take_in(written)
        return written

    def file_together(self, writes: Sequence[Write]) -> None:
        """Make several callers' writes durable, or raise having written none. Hold the lock.

        Each keeps a file of its own, since git reviews, reverts and withholds by the file.
        """
        if keys := dict(write.keyed for write in writes if write.keyed):
            idempotency.remember(self.checkout, max(write.day for write in writes), keys)
        contents = {}
        for write in writes:
            data = ledger_files.joined(write.lines)
            contents[ledger_files.name_for(write.label, write.day, data)] = data
        self._take_in(self._put(Base.PROJECT, contents))

    def _put(self, base: str, contents: Mapping[str, bytes]) -> list[Path]:
        """Write ledger files, given by their names, and return them with their copies."""
        if base == Base.PROJECT:
            self.checkout.require_no_trial()
        ledgers = self.checkout.ledgers
        copies: list[Path] = []
        if base == Base.PROJECT and "clone" in ledgers:
            # In a sandbox .git may be read-only; the working tree then holds the only copy.
            with suppress(OSError):
                in_clone = {ledgers["clone"] / name: data for name, data in contents.items()}
                files.write_together(in_clone)
                copies += in_clone
        ledger = ledgers["here" if base == Base.PROJECT else base]
        placed = {ledger / name: data for name, data in contents.items()}
        folders = sorted({path.parent for path in placed})
        try:
            if any(folder.is_symlink() for folder in folders):
                raise OSError(0, "it is a symbolic link")
            files.write_together(placed, private=base != Base.PROJECT)
        except OSError as error:
            for copy in copies:
                copy.unlink(missing_ok=True)
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            advice = "Free some space" if is_full else "Make it writable"
            if base == Base.PRIVATE and error.errno == errno.EROFS:
                advice = "In a sandbox, use Strata's MCP tools. Or make it writable"
            raise StrataError(
                "unwritable",
                f"Cannot write to {self.checkout.shown(folders[-1])}: {error.strerror}. "
                f"Nothing was filed. {advice} and try again.",
            ) from None
        self.wrote = True
        return [*copies, *placed]

    def _take_in(self, written: list[Path]) -> None:
        try:
            self.index.refresh(written)
        except CORRUPTION:
            self._rebuild()

    def _rebuild(self) -> None:
        """Build a new index here, since an operation that has written cannot be tried again."""
        self.close()
        self.index = self._open_index(anew=True)
        self.index.voids = self._voids()
        self.refresh()
