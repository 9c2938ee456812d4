"""One checkout's memory, opened for one operation: its settings, its index and the write path."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec

from strata.model import events, limits
from strata.model.errors import StrataError, plural
from strata.model.fleet import Fleet
from strata.store import files, ledger, retries, text
from strata.store.checkout import Checkout
from strata.store.config import load_config
from strata.store.index import CORRUPTION, Index
from strata.store.pins import Pins

_DAMAGE_SHOWN = 5
_DIGEST_CHARS = 64


class Store:
    def __init__(self, checkout: Checkout, notices: list[str], *, anew: bool = False) -> None:
        """Open and refresh. With `anew`, the index is built again from the files."""
        self.checkout, self.notices = checkout, notices
        checkout.require_usable()
        if not (settings := checkout.settings("config.toml")):
            raise StrataError(
                "no_base",
                f"There is no Strata base at or above {checkout.root}. Run `strata init` there.",
            )
        self._settings = settings.parent
        self.config = load_config(settings, checkout.shown(settings), notices)
        self.pins = Pins(checkout, notices)
        checkout.pinned = [root for root in self.pins.active if root != checkout.root]
        self.index = Index(checkout, self.config.default_branch, anew=anew)
        self.wrote = False
        self.shared = False  # opened for a server's caller, who has no private base here
        self.request: str | None = None  # the hash of the caller's idempotency key
        try:
            self.refresh()
        except BaseException:
            self.close()
            raise

    def refresh(self) -> None:
        self.index.refresh()

    def close(self) -> None:
        self.index.db.close()

    def damage(self) -> list[str]:
        return [
            f"{self.checkout.shown(path)}{f':{line}' if line else ''} is skipped: {cause}."
            for path, line, cause in self.index.damage()
        ]

    def mention_damage(self) -> None:
        damage = self.damage()
        self.notices += damage[:_DAMAGE_SHOWN]
        if damage:
            self.notices.append(f"{plural(len(damage), 'damaged line')}. See `strata validate`.")

    @cached_property
    def fleet(self) -> Fleet:
        """Parsed once for each version of the file, since importing YAML costs 25 ms."""
        path = self._settings / "fleet.yaml"
        name = self.checkout.shown(path)
        if not path.exists():
            raise StrataError("no_fleet", f"{name} is missing. Restore it, or run `strata init`.")
        data = text.read_bytes(path, limits.SETTINGS_BYTES, name)
        digest = hashlib.sha256(data).hexdigest().encode()
        if (kept := self.index.get("fleet")) and kept.startswith(digest):
            fleet = msgspec.json.decode(kept[_DIGEST_CHARS:], type=Fleet)
        else:
            from strata.store import fleet_file

            fleet = fleet_file.parse(text.decode(data, name, legacy=True), name)
            self.index.put("fleet", digest + msgspec.json.encode(fleet))
        with suppress(OSError):
            self._share_settings()
        return fleet

    def last_good_fleet(self) -> Fleet | None:
        kept = self.index.get("fleet")
        return msgspec.json.decode(kept[_DIGEST_CHARS:], type=Fleet) if kept else None

    def _share_settings(self) -> None:
        """Keep a copy in the clone, for worktrees whose branch has no base yet."""
        clone = self.checkout.clone
        if not clone or self._settings == clone or self.checkout.database:
            return
        on_default = not self.index.tips or f"refs/heads/{self.checkout.branch}" in self.index.tips
        for name in ("fleet.yaml", "config.toml"):
            copy, data = clone / name, (self._settings / name).read_bytes()
            if not copy.exists() or (on_default and copy.read_bytes() != data):
                files.write_atomically(copy, data)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """What is read in here is current, and stays so until the write."""
        with self.index.lock():
            self.index.refresh()
            self.refuse_repeat()
            yield

    def refuse_repeat(self) -> None:
        if self.request and not self.wrote and (record := self._filed(self.request)):
            raise retries.Repeated(record)

    def _filed(self, request: str) -> str | None:
        noted = retries.noted(self.checkout, request)
        return next((record for key, record in noted if self.index.files_holding(key)), None)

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
        ledgers, data = self.checkout.ledgers, ledger.joined(lines)
        name = ledger.name_for(label, day, data, fresh=fresh)
        if self.shared and base != "project":
            raise StrataError(
                "nowhere_private",
                "A server keeps no private or global records. File it in a scope of the fleet.",
            )
        if base == "private" and "private" not in ledgers:
            raise StrataError(
                "nowhere_private",
                "Private records are kept inside .git, and this folder has none. "
                "Run `git init`, or file it in your own base with --scope global.",
            )
        if self.request and not self.wrote:
            retries.remember(self.checkout, self.request, day, events.load(lines[0]))
        written: list[Path] = []
        if base == "project" and "clone" in ledgers:
            # In a sandbox .git may be read-only; the working tree then holds the only copy.
            with suppress(OSError):
                files.write_atomically(ledgers["clone"] / name, data)
                written.append(ledgers["clone"] / name)
        path = ledgers["here" if base == "project" else base] / name
        try:
            if path.parent.is_symlink():
                raise OSError(0, "it is a symbolic link")
            files.write_atomically(path, data)
        except OSError as error:
            for copy in written:
                copy.unlink(missing_ok=True)
            raise StrataError(
                "unwritable",
                f"Cannot write to {self.checkout.shown(path.parent)}: {error.strerror}. "
                "Nothing was filed. Make it writable and try again.",
            ) from None
        self.wrote = True
        written.append(path)
        try:
            self.index.refresh(written)
        except CORRUPTION:
            self.close()
            self.index = Index(self.checkout, self.config.default_branch, anew=True)
            self.index.refresh()
        return written
