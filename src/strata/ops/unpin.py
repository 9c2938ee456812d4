"""`strata unpin`: remove a pin."""

from typing import Annotated

from msgspec.structs import replace

from strata.core.context import Context
from strata.core.pin_listing import Pinned, list_pins, require_base
from strata.core.registry import Request, Topic, operation
from strata.model.errors import StrataError
from strata.model.input import about
from strata.project import pins


class Unpin(Request, kw_only=True):
    path: Annotated[str, about("The pinned project", positional=True)]


@operation(topic=Topic.FLEET, order=80, files_only=True, example="unpin ../handbook")
def unpin(context: Context, request: Unpin) -> Pinned:
    """Remove a pin from all three layers."""
    require_base(context)
    home = context.checkout
    root = pins.root_of(context.caller.cwd, request.path)
    changed = {}
    for path in pins.layers(context.checkout).values():
        manifest = pins.read(path)
        kept = [entry for entry in manifest.pins if pins.pinned_root(home, entry.path) != root]
        consent = [folder for folder in manifest.consent if folder != str(root)]
        if (kept, consent) != (manifest.pins, manifest.consent):
            changed[path] = replace(manifest, pins=kept, consent=consent)
    if not changed:
        raise StrataError(
            "not_found", f"{request.path!r} is not pinned. `strata pin` lists the pins."
        )
    if not home.may_change_settings and home.folder / "pins.json" in changed:
        home.require_no_trial()
    for path, manifest in changed.items():
        pins.write(path, manifest)
    return list_pins(context)
