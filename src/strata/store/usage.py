"""The tokens that models have used, kept in the clone by day, model and purpose."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from strata.store import files
from strata.store.checkout import Checkout


class Use(Struct):
    day: str
    model: str
    purpose: str
    calls: int = 0
    failures: int = 0
    input: int = 0
    output: int = 0
    reserved: int = 0  # for calls that are under way, or whose use was never reported

    @property
    def total(self) -> int:
        return self.input + self.output + self.reserved


def _load(path: Path) -> list[Use]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[Use])
    except (OSError, ValueError):
        return []


def since(checkout: Checkout, day: str) -> list[Use]:
    """From that day (UTC, as YYYY-MM-DD) on, oldest first."""
    paths = (path for folder in checkout.own("usage") for path in folder.glob("*.json"))
    found = (use for path in paths if path.stem >= day for use in _load(path))
    return sorted(found, key=lambda use: (use.day, use.model, use.purpose))


@contextmanager
def _changing(folder: Path, like: Use) -> Iterator[Use]:
    with files.locked(folder / "lock"):
        uses = {(use.model, use.purpose): use for use in _load(folder / f"{like.day}.json")}
        yield uses.setdefault((like.model, like.purpose), Use(like.day, like.model, like.purpose))
        data = msgspec.json.encode(list(uses.values()))
        files.write_atomically(folder / f"{like.day}.json", data, durable=False)


class OverCap(Exception):
    def __init__(self, used: int) -> None:
        self.used = used


def add(checkout: Checkout, more: Use, cap: int | None = None) -> bool:
    """False if there is nowhere to keep it. Raises `OverCap` rather than take the day past `cap`.

    The check and the addition share a lock, so calls made at once cannot pass the cap together.
    """
    for folder in checkout.own("usage"):
        try:
            with _changing(folder, more) as use:
                if cap is not None:
                    used = sum(u.total for u in since(checkout, more.day) if u.day == more.day)
                    if used + more.total > cap:
                        raise OverCap(used)
                for name in ("calls", "failures", "input", "output", "reserved"):
                    setattr(use, name, getattr(use, name) + getattr(more, name))
        except OSError:
            continue
        return True
    return False
