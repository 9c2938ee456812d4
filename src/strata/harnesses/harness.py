"""What Strata knows about a harness, and the list of those in `known/`.

To add a harness, add a module to `known/`. Every command loads them all, so a module imports what
its wiring needs only inside `wiring()`. If its hooks cannot speak our plain dialect, it also needs
a dialect in `hook_protocol`, which stands apart because a quiet hook loads none of this.
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from strata.sources.sessions.turns import TranscriptFormat

if TYPE_CHECKING:
    from strata.harnesses.common import Wiring
    from strata.sources.sessions.stored import StoredSession, Worktrees

Environment = Mapping[str, str]


class Harness(Struct, frozen=True):
    name: str
    position: int = 100  # in lists that users see
    lineage: str | None = None  # None where it hosts many vendors' models
    markers: tuple[str, ...] = ()  # variables that show it is running us
    sessions: tuple[str, ...] = ()  # variables that hold its session id, and are markers too
    client: str | None = None  # how its MCP client's name starts
    detected_last: bool = False  # its variables count only where no other harness's are set
    renames_resumed_sessions: bool = False  # its MCP server may have another id after a resume
    tags_tool_calls: bool = False  # our plugin adds the model and session to each MCP call
    wiring: "Callable[[], Wiring] | None" = None
    wired_as: str | None = None  # the harness whose wiring it reads, if it has none of its own
    # The files that it is sure to load, given the folders from the root down to where it started.
    instruction_files: Callable[[list[Path], Environment], list[Path]] | None = None
    own_instructions: str | None = None  # the file that it reads in place of AGENTS.md
    loads_nested_instructions: bool = False  # a folder's own, once a file there is read
    rule_folder: str | None = None  # of the rule files that it alone knows, and loads as needed
    transcript: TranscriptFormat | None = None
    # Where it has stored the sessions that began in these worktrees, and its notes about them.
    stored_sessions: "Callable[[Worktrees, Environment], Iterable[StoredSession]] | None" = None
    memory_notes: "Callable[[Worktrees, Environment], Iterable[Path]] | None" = None


@functools.cache
def known() -> tuple[Harness, ...]:
    """Every harness that has a module, in the order in which users see them."""
    files = sorted(Path(__file__).with_name("known").glob("[a-z]*.py"))
    harnesses = [import_module(f"strata.harnesses.known.{file.stem}").HARNESS for file in files]
    return tuple(sorted(harnesses, key=lambda harness: harness.position))


def by_name(name: str | None) -> Harness | None:
    return next((harness for harness in known() if harness.name == name), None)


def by_client(client: str) -> Harness | None:
    """The harness whose MCP client has this name."""
    for harness in known():
        if harness.client and client.lower().startswith(harness.client):
            return harness
    return None


def transcript_formats() -> dict[str, TranscriptFormat]:
    return {harness.name: harness.transcript for harness in known() if harness.transcript}
