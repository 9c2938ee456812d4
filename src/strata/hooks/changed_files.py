"""What was written to the working tree during a turn, whichever command wrote it.

When a turn begins, the checksums of the lines of uncommitted files are noted, and never their text.
After a shell command and at the stop, git names the files that differ. A line is excused if it was
there when the turn began, came with someone else's commit, or has been reported already.
"""

import json
import os
import re
import time
import zlib
from collections import Counter
from collections.abc import Iterable

from strata.hooks.call import Call, encodable
from strata.hooks.edit_tools import read_text
from strata.hooks.guard_patterns import Guards, may_add_a_match, patterns_for
from strata.hooks.watchlist import stamp
from strata.local import activity
from strata.project.checkout import FOLDER, Checkout
from strata.system import git

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from typing import Any

    from strata.check.guards import Edit

_STATUS_SECONDS = 5
_NOTING_SECONDS = 1.0
# Where no turn's beginning was seen, a file that has been still for this long is the user's.
_RECENT_SECONDS = 60
_MOST_MOVES = 200
_MOST_REPORTED = 1000
# Messages in HEAD's reflog: of a commit made here, and of one that carries such work along.
_COMMITTED = r"commit( \((amend|initial)\))?:"
_CARRIES = r"[^:]*(\((pick|finish|continue|squash|fixup|reword|merge)\)|: Merge made)"
# While one of these is under way, the working tree holds that commit's lines.
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")


def _checksums(text: str) -> list[int]:
    """One for each line, whatever a formatter does to its spaces and quotes."""
    bare = ("".join(line.split()).replace("'", '"') for line in text.split("\n"))
    return [zlib.crc32(line.encode(errors="replace")) for line in bare]


class _Reported:
    """A line that the agent has been told of."""

    def __init__(self, file: str, line: int, checksum: int, copies: int, final: bool) -> None:
        self.file = file
        self.line = line
        self.checksum = checksum
        self.copies = copies  # how many such lines the file had; with fewer, it has been taken out
        self.final = final  # whether a stop has been held up for it


class Turn:
    """One session's watch on one worktree."""

    def __init__(self, checkout: Checkout, repository: git.Repository, call: Call) -> None:
        self.checkout = checkout
        self.guards: Guards | None = None  # where they are known, other files are passed over
        self._repository = repository
        self._name = activity.key(f"{call.session} {checkout.root}")
        self._deadline = call.deadline
        state = self._load("turn")
        self.has_begun = bool(state)
        self._commit: str | None = state.get("commit")
        self._stash: str | None = state.get("stash")
        # The stamp of each uncommitted file, at the last look.
        self._seen: dict[str, int] = state.get("seen", {})
        self._reported = [_Reported(**fields) for fields in state.get("reported", ())]
        self._head = repository.tip("HEAD")
        self._stamps: dict[str, int] = {}
        self._lines: dict[str, list[int]] = {}

    def _load(self, suffix: str) -> dict[str, "Any"]:
        kept = activity.kept(self.checkout, f"{self._name}.{suffix}") or b""
        check, _, data = kept.partition(b"\n")
        return json.loads(data) if data and check == activity.checksum(data).encode() else {}

    def _keep(self, suffix: str, value: object) -> None:
        data = json.dumps(value, separators=(",", ":")).encode()
        checked = f"{activity.checksum(data)}\n".encode() + data
        activity.keep(self.checkout, f"{self._name}.{suffix}", checked)

    def _save(self) -> None:
        state = {
            "commit": self._commit,
            "stash": self._stash,
            "seen": self._seen,
            "reported": [vars(reported) for reported in self._reported[-_MOST_REPORTED:]],
        }
        self._keep("turn", state)

    def _uncommitted(self) -> dict[str, int]:
        """Each file that differs from HEAD with its stamp, tracked ones first."""
        root = self.checkout.root
        listed = git.output(
            root,
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules=all",
            "--",
            f":(exclude){FOLDER}/",  # its thousands of files would take most of the time
            seconds=max(1, min(_STATUS_SECONDS, int(self._deadline - time.monotonic()))),
        )
        files = (row[3:] for row in os.fsdecode(listed).split("\0") if row)
        return {file: stamp(f"{root}/{file}") for file in files}

    def _lines_of(self, file: str) -> list[int]:
        if file not in self._lines:
            self._lines[file] = _checksums(read_text(self.checkout.root / file))
        return self._lines[file]

    def _is_guarded(self, file: str) -> bool:
        return self.guards is None or bool(patterns_for(self.guards, file))

    def begin(self) -> None:
        """Take all that is there for the user's."""
        self._stash = self._repository.tip("refs/stash")
        self._reported = [reported for reported in self._reported if not reported.final]
        self._note(self._uncommitted(), adding=False)

    def forget(self) -> None:
        for suffix in ("turn", "earlier"):
            activity.forget(self.checkout, f"{self._name}.{suffix}")

    def _note(self, stamps: dict[str, int], *, adding: bool) -> None:
        """Excuse what these files hold. With `adding`, what was excused before stays so."""
        known = self._load("earlier")
        earlier = dict(known) if adding else {}
        deadline = min(time.monotonic() + _NOTING_SECONDS, self._deadline)
        for file, now in stamps.items():
            then, lines = known.get(file, (None, []))
            if now != then or not lines:
                is_wanted = self._is_guarded(file) and time.monotonic() < deadline
                held = Counter(self._lines_of(file) if is_wanted else ())
                if adding:
                    held |= Counter(lines)
                lines = list(held.elements())
            earlier[file] = [now, lines]
        if earlier != known:
            self._keep("earlier", earlier)
        self._commit = self._head
        self._seen = stamps
        self._save()

    def look(self) -> list[str]:
        """The uncommitted files that have changed since the last look."""
        self._stamps = self._uncommitted()
        if not self.has_begun:
            still = time.time() - _RECENT_SECONDS
            old = {f: now for f, now in self._stamps.items() if self._changed_at(f) < still}
            self._note(old, adding=False)
        changed = [file for file, now in self._stamps.items() if self._seen.get(file) != now]
        if self._stamps != self._seen or self.has_moved:
            self._reported = list(filter(self._is_still_there, self._reported))
        return changed

    def _changed_at(self, file: str) -> float:
        try:
            status = os.lstat(self.checkout.root / file)
        except OSError:
            return 0
        if os.name == "nt":  # where ctime is when the file was made
            return max(status.st_ctime, status.st_mtime)
        return status.st_ctime

    def _is_still_there(self, reported: _Reported) -> bool:
        return self._lines_of(reported.file).count(reported.checksum) >= reported.copies

    @property
    def has_moved(self) -> bool:
        """Whether HEAD is another commit than at the last look."""
        return self._head != self._commit

    @property
    def unmended(self) -> list[str]:
        """The files with a reported line that no stop has been held up for."""
        return [reported.file for reported in self._reported if not reported.final]

    def may_break(self, changed: list[str]) -> bool:
        """False only if no pattern matches anywhere in these files."""
        if self.guards is None:
            return bool(changed)
        return any(
            may_add_a_match(patterns, "", read_text(self.checkout.root / file))
            for file in changed
            if (patterns := patterns_for(self.guards, file))
        )

    def edits(self, *, again: bool) -> tuple[list["Edit"], dict[str, list[int]]]:
        """What has changed, and each file's excused lines. `again` unexcuses those reported."""
        from strata.check import edits
        from strata.check.guards import Edit

        start, others = self._history()
        changes = edits.since(self._repository, start, is_guarded=self._is_guarded)
        by_file = {
            edit.file: edit
            for edit in changes.edits
            if self._is_guarded(edit.file)
            # A file that cannot be read as it is and as it was is left to `strata check`.
            if edit.new is not None and edit.file not in changes.old_text_unknown
            if encodable(edit.file) == edit.file
        }
        self._lines |= {file: _checksums(edit.new or "") for file, edit in by_file.items()}
        excused = self._excused(by_file.values(), others)
        for file in set(self.unmended) if again else ():
            owed = [r for r in self._reported if r.file == file and not r.final]
            text = read_text(self.checkout.root / file)
            edit = by_file.get(file) or Edit(file, text, text)
            # If they have been committed, they must still look new.
            checksums = {reported.checksum for reported in owed}
            rows = zip(edit.old.split("\n"), _checksums(edit.old), strict=True)
            old = "\n".join(row for row, checksum in rows if checksum not in checksums)
            by_file[file] = Edit(file, old, edit.new, edit.was)
            alike = {n for n, c in enumerate(self._lines_of(file), 1) if c in checksums}
            excused[file] = (excused.get(file, set()) | alike) - set(map(self._line_now, owed))
        return list(by_file.values()), {file: sorted(lines) for file, lines in excused.items()}

    def _line_now(self, reported: _Reported) -> int:
        lines = enumerate(self._lines_of(reported.file), 1)
        alike = (number for number, checksum in lines if checksum == reported.checksum)
        return min(alike, key=lambda number: abs(number - reported.line), default=0)

    def _history(self) -> tuple[str, list[str]]:
        """The commit on which the agent's work began, and others whose lines are not its work."""
        others = [self._commit, self._stash]
        others += [name for name in _UNDER_WAY if (self._repository.own / name).exists()]
        moves = self._moves() if self.has_moved else []
        own = [commit for commit, message in moves if re.match(_COMMITTED, message)]
        start = self._head
        if own:
            commits = [commit for commit, _ in moves]
            first = commits.index(own[0])
            start = commits[first - 1] if first else self._commit
            for commit, message in moves[first:]:
                if commit not in own:
                    others.append(f"{commit}^2" if re.match(_CARRIES, message) else commit)
        nothing = ("hash-object", "-t", "tree", "--stdin")
        start = start or git.output(self.checkout.root, *nothing).decode().strip()
        return start, [other for other in dict.fromkeys(others) if other and other != start]

    def _moves(self) -> list[tuple[str, str]]:
        """Each commit at which HEAD has stood since the last look, and why. Oldest first."""
        shape = ("--no-show-signature", f"--max-count={_MOST_MOVES}", "--format=%H %gs")
        reflog = self._repository.text("log", "--walk-reflogs", *shape, "HEAD", "--") or ""
        moves = []
        for commit, _, message in (row.partition(" ") for row in reflog.split("\n") if row):
            if commit == self._commit:
                break
            moves.append((commit, message))
        return moves[::-1]

    def _excused(self, edits: Iterable["Edit"], commits: list[str]) -> dict[str, set[int]]:
        from strata.system import text

        earlier = self._load("earlier")
        # Lines that have left the user's uncommitted files may have been moved into others.
        moved: Counter[int] = Counter()
        for file, (then, lines) in earlier.items():
            if then != stamp(f"{self.checkout.root}/{file}"):
                moved += Counter(lines) - Counter(self._lines_of(file))
        files = [edit.file for edit in edits]
        blobs = dict(self._repository.blobs(f"{c}:{file}" for c in commits for file in files))
        excused = {}
        for file in files:
            lines = self._lines_of(file)
            present = Counter(lines)
            then, noted = earlier.get(file, (None, []))
            is_untouched = then == stamp(f"{self.checkout.root}/{file}")
            allowed = Counter(lines if is_untouched else noted)
            allowed += Counter({key: moved[key] for key in present.keys() - set(noted)})
            for commit in commits:
                if data := blobs.get(f"{commit}:{file}"):
                    allowed |= Counter(_checksums(text.decode_code(data)))
            allowed |= Counter({r.checksum: r.copies for r in self._reported if r.file == file})
            excused[file] = {n for n, key in enumerate(lines, 1) if present[key] <= allowed[key]}
        return excused

    def end_look(self, breaches: Iterable[tuple[str, int]], *, final: bool) -> None:
        """End a look that was judged. `breaches` are the files and lines that were reported."""
        for reported in self._reported:
            reported.final |= final
        for file, line in breaches:
            lines = self._lines_of(file)
            for checksum in lines[line - 1 : line]:
                self._reported.append(_Reported(file, line, checksum, lines.count(checksum), final))
        if self.has_moved:
            self._note(self._stamps, adding=True)
        elif self._stamps != self._seen or self._reported:
            self._seen = self._stamps
            self._save()
