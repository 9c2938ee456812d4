"""What a reader is at: a task, some files, and the lines of them that it has read or edited."""

from msgspec import Struct

from strata.model.anchors import Lines
from strata.search.task import Task


class Focus(Struct, frozen=True, kw_only=True):
    task: Task
    files: list[str] = []
    read: dict[str, list[Lines]] = {}  # as the file is now; with no lines, all of it was read
    edited: dict[str, list[Lines]] = {}  # as the file is at HEAD
    removed: dict[str, list[Lines]] = {}  # those of them that were replaced or deleted
    with_former_lines: bool = False  # also find what changed the lines read before that, slowly
    only_files: bool = False  # leave out what bears on the task and not on the files
    exhaustive: bool = False  # score every excerpt that shares a word, however long that takes
    code: str = ""  # the text of the edited lines
    failure: str = ""  # the telling lines of a command that has just failed
    blame_seconds: float = 0.5

    def covers(self, file: str, lines: Lines | None) -> bool:
        """Whether these lines of a file are among those that were read."""
        ranges = self.read.get(file)
        if not ranges or lines is None:
            return file in self.files
        return any(first <= lines[1] and lines[0] <= last for first, last in ranges)
