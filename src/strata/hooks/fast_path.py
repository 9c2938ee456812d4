"""Proving that a tool's hook has nothing to say, without opening the index. It imports little."""

from strata.hooks.call import Call
from strata.hooks.guard_patterns import may_add_a_match, may_forbid, patterns_for
from strata.hooks.watchlist import AlreadyTold, Watchlist, edit_cause, keep_before, read_cause
from strata.hooks.worktrees import WorktreeCall
from strata.local import activity


def is_quiet(call: Call, place: WorktreeCall) -> bool:
    """Whether the hook is sure to have nothing to say."""
    checkout = place.checkout
    files = place.files
    watchlist = place.watchlist
    if not watchlist or place.turn or place.ended:
        return False
    wanted: list[list[str]] = []
    if call.script:
        if watchlist.command_guards and may_forbid(watchlist.command_guards, call.commands()):
            return False
        if not files:
            return True  # anything else can wait for the hook that follows the command
    if call.event == "pre-edit":
        if not _keeps_guards(watchlist, place):
            return False
    elif call.event == "read":
        wanted = list(filter(None, map(watchlist.causes, files)))
        wanted += (read_cause(checkout, file, place.lines.get(file, [])) for file in files)
    elif any(map(watchlist.anchors_its_like, files)):
        return False
    elif checkout.repository:
        wanted += map(edit_cause, files)
    # With no cause at all, the mark says that the reader has had every correction.
    if call.listens and activity.is_known(checkout, call.session):
        wanted.append([])
    if not AlreadyTold(checkout, call.session, call.reader).holds(watchlist.version, wanted):
        return False
    if call.event == "pre-edit":
        for file in filter(watchlist.anchors, files):
            keep_before(checkout, call.session, file)
        return True
    return not (files and watchlist.lost_a_file(files))  # last, since it costs most


def _keeps_guards(watchlist: Watchlist, place: WorktreeCall) -> bool:
    for file, was, change in place.changes:
        if patterns := patterns_for(watchlist.guards, file):
            old, new = change.texts(place.checkout.root / was)
            if may_add_a_match(patterns, old if was == file else "", new):
                return False
    return True
