"""Recovering the code that an anchor was stamped on. The ledger holds none, so it is git's."""

from strata.anchors.fingerprints import Fingerprint
from strata.anchors.git_history import GitHistory
from strata.anchors.locate import find
from strata.anchors.sources import Source
from strata.model.anchors import Anchor, Lines


def as_stamped(history: GitHistory, anchor: Anchor) -> tuple[Source, Lines] | None:
    """The file and the lines as they were stamped, if git has them."""
    for source in history.versions(anchor.commit, anchor.file):
        if source.text is None or anchor.lines is None:
            return None
        if source.state == anchor.fingerprints.get("file1"):
            return source, anchor.lines
        location = find(anchor, Fingerprint.read(anchor.fingerprints), source, history)
        if location and location.state == "match" and location.lines:
            return source, location.lines
    return None
