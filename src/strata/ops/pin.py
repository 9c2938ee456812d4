"""`strata pin`: read another base as part of the global tier."""

import os
from pathlib import Path
from typing import Annotated, get_args

import msgspec

from strata.core.context import Context
from strata.core.filters import listed
from strata.core.pin_listing import Pinned, list_pins, require_base
from strata.core.registry import Request, Topic, operation
from strata.model.errors import StrataError, UsageError, suggest
from strata.model.input import about
from strata.project import pins
from strata.project.checkout import FOLDER
from strata.project.config import load_config

_MODES = get_args(pins.Mode)


def project_at(context: Context, path: str) -> Path:
    """The root of the project that a path names. Its settings are checked."""
    root = pins.root_of(context.caller.cwd, path)
    settings = root / FOLDER / "config.toml"
    if not settings.is_file():
        advice = "Run `strata init` there." if root.is_dir() else "Check the path."
        if root.is_dir() and context.checkout.holds(root):  # where `init` would find this base
            advice = (
                "A project has one base. `strata ingest` reads documents into it, "
                "and `strata import` another tool's memory."
            )
        raise StrataError("no_base", f"There is no base in {root}. {advice}")
    load_config(settings, str(settings), [])
    return root


class PinRequest(Request, kw_only=True):
    path: Annotated[
        str | None, about("A project with a base; none lists the pins", positional=True)
    ] = None
    local: Annotated[bool, about("For this clone only")] = False
    user: Annotated[bool, about("For all your projects")] = False
    mode: Annotated[str | None, about("In `context`: full, index, or auto by size")] = None
    profiles: Annotated[list[str], about("Only in these profiles of `context`")] = []
    frozen: Annotated[bool, about("Refuse to promote into it")] = False


# A pin reads a folder anywhere on the machine, so it is not offered outside a harness's sandbox.
@operation(topic=Topic.FLEET, order=70, files_only=True, example="pin ../handbook --frozen")
def pin(context: Context, request: PinRequest) -> Pinned:
    """Read another base as part of the global tier, and put it in `context`.

    Pinning `.` puts this project's own records in `context`.
    """
    require_base(context)
    if request.path is None:
        return list_pins(context)
    if request.local and request.user:
        raise UsageError("A pin goes in one layer. Give --local or --user.")
    if request.mode and request.mode not in _MODES:
        raise UsageError(f"{request.mode!r} is not a mode. {suggest(request.mode, _MODES)}")
    checkout = context.checkout
    if checkout.database:
        raise StrataError("no_pins", "A base in a database has no pins. Use `strata import`.")
    root = project_at(context, request.path)
    if request.local or (checkout.trial and not request.user):
        layer = "local"
    elif request.user:
        layer = "user"
    else:
        layer = "project"
    paths = pins.layers(checkout)
    outside = not checkout.holds(root)
    if layer not in paths:
        raise StrataError("nowhere_private", "Local pins are kept inside .git. Use --user.")
    consenting = "local" if "local" in paths else "user"
    manifests = {name: pins.read(paths[name]) for name in {layer, consenting}}
    if layer == "project" or (layer == "local" and not outside):
        start = pins.home_of(checkout) if outside else checkout.root
        written = Path(os.path.relpath(root, start)).as_posix()
    else:
        written = str(root)
    entries = manifests[layer].pins
    entry = next((p for p in entries if pins.pinned_root(checkout, p.path) == root), None)
    before = msgspec.json.encode(manifests[layer])
    if entry is None:
        entry = pins.Pin(written)
        entries.append(entry)
    entry.mode = msgspec.convert(request.mode or entry.mode, pins.Mode)
    entry.profiles = listed(request.profiles) or entry.profiles
    entry.frozen |= request.frozen
    if msgspec.json.encode(manifests[layer]) != before:
        pins.write(paths[layer], manifests[layer])
    if layer == "project" and outside and str(root) not in manifests[consenting].consent:
        manifests[consenting].consent.append(str(root))
        pins.write(paths[consenting], manifests[consenting])
    return list_pins(context)
