"""Proving that a tool's hook has nothing to say, without opening the index. It imports little."""

import re
import sys
from collections import Counter

from strata.hooks.dialects import Call
from strata.hooks.places import Place
from strata.model import globs
from strata.store import activity
from strata.store.watchlist import (
    Settled,
    Watchlist,
    before,
    is_ledger,
    keep_before,
    present,
    take_before,
)

_PATTERN_SECONDS = 0.05


def is_quiet(call: Call, place: Place) -> bool:
    """False also when it cannot tell."""
    checkout, files = place.checkout, place.files
    watchlist = Watchlist.load(checkout)
    if not watchlist:
        return False
    wanted: list[list[str]] = []
    if call.event == "pre-edit":
        if any(map(is_ledger, files)) or not _keeps_guards(watchlist, place):
            return False
    elif files and watchlist.lost_a_file(files):
        return False
    elif call.event == "read":
        wanted = list(filter(None, map(watchlist.causes, files)))
    # With no cause at all, the mark says that the reader has had every correction.
    if call.listens and activity.is_known(checkout, call.session):
        wanted.append([])
    if not Settled(checkout, call.session, call.reader).holds(watchlist.version, wanted):
        return False
    anchored = [] if call.event == "read" else list(filter(watchlist.anchors, files))
    if call.event == "post-edit":
        return _spares_anchors(watchlist, call, place, anchored)
    for file in anchored:
        keep_before(checkout, call.session, file)
    return True


def _spares_anchors(watchlist: Watchlist, call: Call, place: Place, anchored: list[str]) -> bool:
    checkout = place.checkout
    for file in anchored:
        from strata.store import spans

        old, new = before(checkout, call.session, file), present(checkout, file)
        if old is None or new is None or watchlist.adopts(file):
            return False
        if not spans.carry_over(checkout, watchlist.version, file, old, new):
            return False
    for file in anchored:
        take_before(checkout, call.session, file)
    return True


def _keeps_guards(watchlist: Watchlist, place: Place) -> bool:
    for file, was, change in place.changes:
        patterns = [
            pattern
            for paths, pattern in watchlist.guards
            if not paths or globs.matches(paths, file)
        ]
        if patterns:
            old, new = change.texts(place.checkout.root / was)
            if _may_add_a_match(patterns, old if was == file else "", new):
                return False
    return True


def _may_add_a_match(patterns: list[str], old: str, new: str) -> bool:
    """Patterns come from other people. Where no timer can stop one, the full check runs it."""
    if sys.platform == "win32":
        return True
    import signal

    def stop(*_: object) -> None:
        raise TimeoutError

    def lines(pattern: str, text: str) -> Counter[str]:
        spans = (match.span() for match in re.finditer(pattern, text, re.MULTILINE))
        text += "\n"
        return Counter(text[text.rfind("\n", 0, a) + 1 : text.find("\n", b)] for a, b in spans)

    try:
        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, _PATTERN_SECONDS)
        try:
            return any((now := lines(p, new)) and now - lines(p, old) for p in patterns)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except (TimeoutError, ValueError, re.error):
        return True
