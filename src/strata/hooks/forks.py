"""A forked session has a new id and its parent's context, so it needs its parent's corrections.

Claude Code does not name the parent, and may write the fork's transcript only once the model has
been called. But it says how long ago the parent last answered, and the two lie in one folder.
"""

import re
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from strata.hooks.conversation import Conversation
from strata.sources.sessions import stored
from strata.store.index.where import starting_with

# For rounding, and for the time that the hook took to start.
_SLACK_SECONDS = 15.0
_MOST_TRANSCRIPTS = 30
_TAIL_BYTES = 1024 * 1024
_RECORD_ID = re.compile(rb"\[([0-9a-f]{12})\]")


def transcript_of(own: Path, seconds_since_answer: float) -> Path:
    """The fork's transcript or, until that is written, the one that answered nearest that time."""
    if own.exists():
        return own
    answered = time.time() - seconds_since_answer
    written = {}
    for path in own.parent.glob("*.jsonl"):
        with suppress(OSError):
            written[path] = path.stat().st_mtime
    since = [path for path in written if written[path] >= answered - _SLACK_SECONDS]
    gaps = {own: _SLACK_SECONDS}
    for path in sorted(since, key=written.__getitem__)[:_MOST_TRANSCRIPTS]:
        with suppress(OSError, ValueError):
            gaps[path] = abs(_last_answer(path) - answered)
    return min(gaps, key=gaps.__getitem__)


def _last_answer(path: Path) -> float:
    """Raises ValueError if the transcript's end has none."""
    entries = stored.entries_of(path, max(0, path.stat().st_size - _TAIL_BYTES))
    times = [str(entry.get("timestamp")) for entry in entries if entry.get("type") == "assistant"]
    return datetime.fromisoformat(max(times)).timestamp()


def inherit(conversation: Conversation) -> None:
    """Note the records that the context names: at the fork, and from its own transcript once."""
    request = conversation.request
    if request.source == "fork":
        conversation.note("forked")
    elif conversation.last("fork read"):
        return
    if not request.transcript or not request.transcript.is_file():
        return
    with suppress(OSError), request.transcript.open("rb") as lines:
        named = {key.decode() for line in lines for key in _RECORD_ID.findall(line)}
        # Anyone can write an id, so only records that this reader may see are taken.
        records = conversation.context.reading().records(starting_with(named))
        conversation.note("inherited", ids=[record.id for record in records])
        if request.source != "fork":
            conversation.note("fork read")
