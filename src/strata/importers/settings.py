"""Writes the settings that come with a backup or with strata-mem, which may make a new base."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from strata.core.context import Context
from strata.importers.report import Imported
from strata.model import limits
from strata.model.errors import StrataError
from strata.model.values import Base
from strata.project import fleet_file, scaffold
from strata.project.config import load_config
from strata.store.index.where import among, equal
from strata.system import text


@contextmanager
def bringing(context: Context, brought: Mapping[str, str], result: Imported) -> Iterator[None]:
    """Let the base read as it will with these settings, and write them if all goes well."""
    checkout = context.checkout
    checkout.require_usable()
    wanted = {name: content.encode() for name, content in brought.items()}
    is_base, foreign_config = _state(context)
    if not is_base:
        wanted.setdefault("fleet.yaml", scaffold.template("minimal"))
        wanted.setdefault("config.toml", scaffold.config(checkout))
    untouched = _untouched(context) if is_base else set()
    new = {name: data for name, data in wanted.items() if not (checkout.folder / name).exists()}
    for name, data in wanted.items():
        if name not in new and _lines((checkout.folder / name).read_bytes()) != _lines(data):
            if name in untouched:
                new[name] = data
            elif not (foreign_config and name == "config.toml"):
                result.left_out.append(f"Its {name}, since this base has its own.")
    if foreign_config:
        new["config.toml"] = scaffold.taken_over(foreign_config)
    if not checkout.may_change_settings:
        result.left_out += [f"Its {name}, since this clone is in a trial." for name in new]
        new = {}
    result.settings = [checkout.shown(checkout.folder / name) for name in new]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if not is_base:
                context.checkout = scaffold.Rehearsal(checkout, Path(scratch))
            if not is_base or "fleet.yaml" in new:
                fleet = new.get("fleet.yaml") or (checkout.folder / "fleet.yaml").read_bytes()
                name = "fleet.yaml"
                parsed = fleet_file.parse(text.decode(fleet, name), name)
                context.fleet = context.store.fleet = parsed
            yield
            if new and not result.dry_run:
                scaffold.bring(checkout, new)
        finally:
            if not is_base:
                context.close()  # its index is in the scratch folder
                context.checkout = checkout


def _state(context: Context) -> tuple[bool, bytes | None]:
    """Return whether there is a base, and strata-mem's config.toml if that is what is here."""
    checkout = context.checkout
    if not (path := checkout.settings("config.toml")):
        return False, None
    try:
        load_config(path, checkout.shown(path), [])
    except StrataError as error:
        if error.code != "foreign_base":
            raise
        return False, text.read_bytes(path, limits.SETTINGS_BYTES, checkout.shown(path))
    return True, None


def _untouched(context: Context) -> set[str]:
    """Name the settings that are as `init` left them, if nothing has been filed under them."""
    filed = among("scope", context.fleet.scopes) & ~equal("base", Base.PINNED)
    checkout = context.checkout
    seeds = {"fleet.yaml": scaffold.template("minimal"), "config.toml": scaffold.config(checkout)}
    return {
        name
        for name, seed in seeds.items()
        if (path := checkout.folder / name).is_file() and _lines(path.read_bytes()) == _lines(seed)
        if not context.reading_for_checks().count(filed)
    }


def _lines(data: bytes) -> list[str]:
    """Return a file's lines, less its comments."""
    lines = text.decode_code(data).split("\n")
    return [line.rstrip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
