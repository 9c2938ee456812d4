"""Making the watchlist. It covers every scope and branch, so one list serves all of a checkout."""

import json
import os
import re
import time
from collections import defaultdict

from strata.anchors.languages import language_of
from strata.anchors.sources import Source
from strata.model.anchors import BROKEN_STATES
from strata.model.errors import StrataError
from strata.ops.context import Context
from strata.store import activity, ledger, pins, spans
from strata.store.checkout import FOLDER, user_folder
from strata.store.watchlist import Watchlist, present, stamp
from strata.store.where import LIVE, RULES, equal, labelled

_SECOND = 10**9
_RECENT_FILES = 300
_MOST_NAMESAKES, _MOST_FOLLOWED = 3, 40
_MOST_SPANS = 400


def make(context: Context, opened: int) -> Watchlist | None:
    """`opened` is a time before the index was refreshed. None if anything changed about then."""
    sources = _sources(context)
    stamps = {path: stamp(path) for path in sources}
    if not all(_older(path, opened) for path in sources):
        return None
    reading, root = context.unfiltered(), context.checkout.root
    db = context.store.index.db
    # What was rejected or retracted may be offered as a warning.
    offered = "(r.live OR r.standing IN ('rejected', 'retracted'))"
    # A passage is not offered to the reader of its own document.
    ours = f"{offered} AND r.base != 'pinned' AND r.origin IS NOT 'ingest'"
    join = "FROM labels l JOIN records r ON r.n = l.record"
    files: dict[int, list[str]] = defaultdict(list)
    for file, n in db.execute(f"SELECT value, n {join} WHERE facet = 'file' AND {ours}"):
        files[n].append(file)
    anchored = sorted({file for names in files.values() for file in names})
    missing = [file for file in anchored if not os.path.exists(root / file)]
    for record in reading.records(
        labelled(["file"], missing) & reading.in_play, limit=_MOST_FOLLOWED
    ):
        places = (context.tree.locate(a) for a in record.content.anchors if a.file in missing)
        anchored += {p.file for p in places if p.state != "gone"}.difference(anchored)
    numbers, holders = {file: n for n, file in enumerate(anchored)}, defaultdict(list)
    for symbol, n in db.execute("SELECT value, record FROM labels WHERE facet = 'symbol'"):
        holders[symbol].append(n)
    symbols = sorted(
        " ".join((symbol, *map(str, origins))).encode()
        for symbol, held in holders.items()
        if len(held) <= _MOST_NAMESAKES and re.fullmatch(r"\w+", symbol)
        if (origins := sorted({numbers[file] for n in held for file in files.get(n, ())}))
    )
    patterns = {
        row[0] for row in db.execute(f"SELECT value {join} WHERE facet = 'paths' AND {offered}")
    }
    patterns |= {pattern for scope in context.fleet.active for pattern in scope.paths}
    rules = reading.records(RULES & equal("authority", "directive") & equal("live", True))
    guards = [(list(r.content.paths), r.content.forbid) for r in rules if r.content.forbid]
    made = Watchlist(
        *(context.checkout, activity.key(json.dumps(stamps)), stamps, anchored, missing),
        *(sorted(patterns), guards, b"\n".join(symbols)),
    )
    made.save()
    return made


def note_spans(context: Context, watchlist: Watchlist, file: str) -> None:
    """Only for code in which all that could still drift is a symbol."""
    checkout, reading = context.checkout, context.unfiltered()
    if not language_of(file) or not (text := present(checkout, file)):
        return
    try:
        source = context.tree.own.source(file)
    except StrataError:
        return
    # It may have changed since it was read for the anchors, or not be in lines of bytes.
    same = source and source.state == Source.of(file, text).state
    if not same or b"\0" in text or b"\r" in text.replace(b"\r\n", b""):
        return
    ours = LIVE & ~equal("base", "pinned") & ~equal("origin", "ingest")
    records = reading.records(labelled(["file"], [file]) & ours, limit=_MOST_SPANS)
    if len(records) == _MOST_SPANS:
        return
    records += reading.records(labelled(["file"], watchlist.missing) & ours, limit=_MOST_FOLLOWED)
    found = set()
    for anchor in (a for record in records for a in record.content.anchors if not a.repo):
        if anchor.file != file and anchor.file not in watchlist.missing:
            continue
        place = context.tree.locate(anchor)
        if place.file != file or place.state in BROKEN_STATES:
            continue
        if anchor.form != "symbol" or place.state == "unchecked" or not place.lines:
            return
        if not re.search(r"\w\W?$", place.symbol or ""):  # a namesake could not be seen
            return
        found.add((place.lines[0] - 1, place.lines[1], place.symbol or ""))
    spans.save(checkout, watchlist.version, file, text, sorted(found))


def _older(path: str, moment: int) -> bool:
    """Whether it last changed before this, and a further change would be sure to show."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return True
    # Unpacking an archive can set an mtime to any time at all.
    changed = max(status.st_ctime_ns, status.st_mtime_ns * (status.st_mtime_ns < time.time_ns()))
    return moment - changed > (_SECOND // 50 if changed % _SECOND else 3 * _SECOND)


def _sources(context: Context) -> list[str]:
    """Every path whose change can change what the index holds."""
    checkout, store = context.checkout, context.store
    found = [*pins.layers(checkout).values(), user_folder() / "config.toml"]
    settings = checkout.settings("config.toml")
    for folder in {checkout.folder, settings.parent if settings else checkout.folder}:
        found += [folder / "config.toml", folder / "fleet.yaml"]
    pinned = (pin for manifest in store.pins.manifests.values() for pin in manifest.pins)
    found += [pins.pinned_root(checkout, pin.path) / FOLDER / "config.toml" for pin in pinned]
    for place in checkout.ledgers.values():
        found += [place, *(place / day for day in ledger.folders(place))]
    # An edit in place leaves its folder's mtime alone.
    query = "SELECT folder, name FROM files WHERE place = 'here' ORDER BY 1 DESC LIMIT ?"
    here = checkout.ledgers["here"]
    found += [here / day / name for day, name in store.index.db.execute(query, (_RECENT_FILES,))]
    found += [path for path, _, _ in store.index.damage()]
    if git := checkout.repository:
        names = {store.config.default_branch or "main", "master", "trunk"}
        refs = [*store.index.tips, "refs/remotes/origin/HEAD", "packed-refs", "reftable"]
        refs += [f"refs/{where}/{name}" for name in names for where in ("heads", "remotes/origin")]
        remote = git.common / "refs/remotes/origin/HEAD"
        if remote.is_file():
            name = remote.read_text(errors="replace").strip().partition("refs/remotes/origin/")[2]
            refs += [f"refs/heads/{name}", f"refs/remotes/origin/{name}"] if name else []
        found += [git.own / "HEAD", git.own / "reftable", *(git.common / ref for ref in refs)]
    return sorted(set(map(str, found)))
