"""Where things are kept when the ledger is in a database."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from strata.model.errors import StrataError
from strata.model.events import digest
from strata.project.checkout import FOLDER, Checkout, user_folder
from strata.store.postgres.tables import Database
from strata.system import file_modes, files


def settings_in(checkout: Checkout) -> dict[str, bytes]:
    """A checkout's own, to give to a database. They are checked, since every server obeys them."""
    from strata.model import limits
    from strata.project import fleet_file, scaffold
    from strata.project.config import parse_config
    from strata.system import text

    settings = {
        name: text.read_bytes(path, limits.SETTINGS_BYTES, checkout.shown(path))
        for name, path in scaffold.settings_of(checkout).items()
    }
    if "config.toml" in settings:
        parse_config(settings["config.toml"], f"{FOLDER}/config.toml", [])
    if "fleet.yaml" in settings:
        name = f"{FOLDER}/fleet.yaml"
        fleet_file.parse(text.decode(settings["fleet.yaml"], name), name)
    return settings


class DatabaseCheckout(Checkout):
    """A checkout gives only its code. The rest is the database's, or is kept in the user's folder.

    No ledger file is read, so that every server has the same state.
    """

    database: Database

    def __init__(self, around: Checkout, database: Database) -> None:
        own = user_folder() / "databases" / database.id
        self.has_code = bool(around.repository or around.settings("config.toml"))
        super().__init__(around.root if self.has_code else own / "empty", around.repository)
        self.database = database
        self.trial = None  # a database's records are never committed
        self._own = own / digest(os.fsencode(around.root).hex())[:16] if self.has_code else own
        self.cache = self._own / "cache"
        self.folder = own / "settings" / database.settings[:16] / FOLDER
        if not (self.folder.is_dir() and self.root.is_dir()):
            self._copy_settings(own)

    def _copy_settings(self, own: Path) -> None:
        """Each version has a folder of its own, so no reader sees half of one."""
        named, settings = self.database.read_settings()
        self.folder = own / "settings" / named[:16] / FOLDER
        scratch = self.folder.with_name(os.urandom(8).hex())
        try:
            file_modes.make_private_folder(own)
            file_modes.make_private_folder(self.root)
            for name, content in settings.items():
                if (path := (scratch / name).resolve()).is_relative_to(scratch.resolve()):
                    files.write_atomically(path, content)
            with suppress(OSError):  # another process was first
                scratch.rename(self.folder)
        except OSError as error:
            raise StrataError(
                "unwritable",
                f"Cannot write to {own}: {error.strerror}. Set STRATA_HOME to a writable folder.",
            ) from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    @property
    def siblings(self) -> list[Checkout]:
        return []

    @property
    def ledgers(self) -> dict[str, Path]:
        return {}

    def settings(self, name: str) -> Path:
        return self.folder / name

    def own(self, name: str) -> list[Path]:
        return [self._own / name]

    def require_usable(self, *, may_be_sparse: bool = False) -> None:
        """Nothing is written inside the checkout."""

    def shown(self, path: Path) -> str:
        if path.is_relative_to(self.folder):
            return f"the database's {path.relative_to(self.folder).as_posix()}"
        return super().shown(path)

    def relative(self, given: str, cwd: Path) -> str:
        return super().relative(given, cwd if self.has_code else self.root)
