"""The process that `background.start` starts: it reads a checkout's sources to the end."""

import faulthandler
import json
import os
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from strata.project.checkout import Checkout
from strata.sources.background import is_unwanted, lock_in
from strata.sources.documents.choice import DocumentChoice
from strata.sources.reader import Sources
from strata.system import files
from strata.system.git import GitFailed

# It ends itself after this long. What it has read is kept, and the next reader starts another.
_SECONDS = 1800
_WATCH_SECONDS = 0.2


def _end_when_unwanted(folder: Path) -> None:
    while not is_unwanted(folder):
        time.sleep(_WATCH_SECONDS)
    os._exit(0)


def _read(root: Path, folder: Path, choice: DocumentChoice) -> None:
    if is_unwanted(folder):
        return
    threading.Thread(target=_end_when_unwanted, args=[folder], daemon=True).start()
    faulthandler.dump_traceback_later(_SECONDS, exit=True)
    with closing(Sources(Checkout.around(root), choice, with_sessions=True)) as sources:
        if not sources.folder or files.is_locked(lock_in(sources.folder)):
            return
        with files.locked(lock_in(sources.folder)):
            # A busy machine gives a lowered process next to nothing, so this comes first.
            with suppress(GitFailed):
                sources.read_newest()
            if sys.platform != "win32":
                os.nice(10)
            sources.read_to_the_end()


if __name__ == "__main__":
    _read(Path(sys.argv[1]), Path(sys.argv[2]), DocumentChoice(*json.loads(sys.argv[3])))
