"""What models drafted and what was previewed, kept in the clone for a time."""

import time
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec import Struct

from strata.model.errors import StrataError
from strata.store import files
from strata.store.checkout import Checkout

T = TypeVar("T", bound=Struct)

KEPT_DAYS = 30


def save(checkout: Checkout, name: str, value: Struct) -> None:
    erase(checkout, older_than=KEPT_DAYS * 86400)
    for folder in checkout.own("drafts"):
        with suppress(OSError):
            data = msgspec.json.encode(value)
            return files.write_atomically(folder / f"{name}.json", data, durable=False)
    raise StrataError("storage", "There is nowhere to keep drafts. Make .strata/cache writable.")


def load(checkout: Checkout, name: str, into: type[T]) -> T | None:
    for folder in checkout.own("drafts"):
        with suppress(OSError, ValueError):
            return msgspec.json.decode((folder / f"{name}.json").read_bytes(), type=into)
    return None


def erase(checkout: Checkout, older_than: float | None = None) -> None:
    """A redaction erases them all, since any of them may hold its text in other words."""
    for folder in checkout.own("drafts"):
        for path in () if folder.is_symlink() else folder.glob("*.json"):
            with suppress(OSError):
                if older_than is None or time.time() - path.stat().st_mtime > older_than:
                    path.unlink()
