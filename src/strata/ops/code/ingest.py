"""Keeping records in step with the documents that they point at."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from strata.briefs import lines
from strata.exchange import finding
from strata.exchange.documents import Library, Piece
from strata.exchange.exporters import seals
from strata.model.errors import StrataError, plural
from strata.model.events import digest
from strata.model.input import about
from strata.model.records import Record
from strata.ops.batch import Batch, writing
from strata.ops.context import Context
from strata.ops.filing import Filing
from strata.ops.registry import Request, operation
from strata.store.where import REDACTED, equal

_NONE_YET = ("in this project", "Skip this step, and file records with `strata claim`")
_ORIGIN = "ingest"
_PROSE = (".txt", ".rst", ".text", "")


class Ingest(Request, kw_only=True):
    paths: Annotated[
        list[str],
        about("Files or folders; the whole project by default", positional=True, metavar="PATH"),
    ] = []
    scope: Annotated[str | None, about("The scope for files not ingested before")] = None
    directive: Annotated[bool, about("Propose what is current in them as directives")] = False
    private: Annotated[bool, about("Keep the records in this clone")] = False
    dry_run: Annotated[bool, about("Say what would change and file nothing")] = False


class Remark(Struct, frozen=True):
    file: str
    message: str


class Ingested(Struct):
    files: int = 0
    filed: int = 0
    changed: int = 0
    retired: int = 0
    unchanged: int = 0
    ambiguous: list[Remark] = []
    skipped: list[Remark] = []
    dry_run: bool = False

    @property
    def ok(self) -> bool:
        return not self.skipped

    def render(self) -> str:
        found = [
            f"{plural(self.files, 'file')}{', dry run' if self.dry_run else ''}: "
            f"{self.filed:,} new, {self.changed:,} changed, {self.retired:,} retired, "
            f"{self.unchanged:,} unchanged."
        ]
        for heading, remarks in (("Ambiguous:", self.ambiguous), ("Skipped:", self.skipped)):
            found += [heading] * bool(remarks)
            found += [f"  {lines.word(r.file)}: {lines.printable(r.message)}" for r in remarks]
        return "\n".join(found)


@operation(example="ingest docs/adr AGENTS.md")
def ingest(context: Context, request: Ingest) -> Ingested:
    """Turn Markdown, ADRs and AGENTS.md into records that point at passages.

    The files stay the source: run it again to file what changed and retire what is gone.
    """
    with writing(context, _ORIGIN) as batch:
        run = _Run(batch, request)
        files = run.files()
        with context.caller.progress("Reading", len(files)) as advance:
            for file in files:
                run.follow(file)
                advance(1)
        run.join_successors()
        if request.dry_run:
            batch.discard()
    context.notices += [f"{file} {said}" for file in files for said in run.library.cautions[file]]
    return run.result


class _Run:
    def __init__(self, batch: Batch, request: Ingest) -> None:
        self.batch, self.context, self.request = batch, batch.context, request
        self.filing, self.library = Filing(batch), Library(self.context.checkout.root)
        self.result = Ingested(dry_run=request.dry_run)
        self.successors: list[tuple[Record, str]] = []
        self.adrs: dict[str, Record] = {}
        reading = self.filing.reading
        ours = equal("origin", _ORIGIN) & ~reading.abandoned & ~equal("authority", "declined")
        records = {r.id: r for r in reading.records(ours & ~REDACTED) if r.content.anchors}
        self.redacted = {row[0] for row in reading.values("key", ours & REDACTED)}
        for held in reading.events(ours):
            event, replacement = held.event, records.get(held.event.ref("by") or "")
            if held.here and event.terms.origin == _ORIGIN and (old := records.get(event.record)):
                # An ADR that another supersedes is still its own file's record.
                revised = replacement and _file_of(replacement) == _file_of(old)
                if event.type == "retire" or revised:
                    records[old.id] = replace(old, key=None)
        self.known: dict[str, list[Record]] = defaultdict(list)
        for record in records.values():
            if record.key:
                self.known[_file_of(record)].append(record)

    def files(self) -> list[str]:
        """Those to read, and those that are gone."""
        checkout, found = self.context.checkout, set()
        for given in self.request.paths or [str(checkout.root)]:
            path = self.context.path(given)
            if (checkout.root / path).is_symlink():
                path = self.context.path(str((checkout.root / path).resolve()))
            if (checkout.root / path).is_dir():
                found.update(finding.documents_under(checkout, path))
            if known := self.known_under(path):
                found.update(known)
            elif not (checkout.root / path).is_dir():
                found.add(self.named_file(path))
        if not found:
            where, advice = ("there", "Check the path") if self.request.paths else _NONE_YET
            raise StrataError("no_documents", f"There are no Markdown files {where}. {advice}.")
        # These files may have superseded or absorbed others, which were not named.
        for file in list(found):
            found.update(old for old in self.library.superseded_by(file) if old in self.known)
        for file in self.known.keys() - found:
            if not (checkout.root / file).exists():
                places = (self.context.tree.locate(r.content.anchors[0]) for r in self.known[file])
                found.update([file] * any(place.file in found for place in places))
        return sorted(found)

    def known_under(self, path: str) -> list[str]:
        if path in self.known:
            return [path]
        return [file for file in self.known if path == "." or file.startswith(f"{path}/")]

    def named_file(self, path: str) -> str:
        git = self.context.checkout.repository
        if not (self.context.checkout.root / path).exists():
            raise StrataError("not_found", f"There is no {path}. Check the path.")
        if not (finding.is_document(path) or Path(path).suffix.lower() in _PROSE):
            raise StrataError(
                "not_a_document", f"{path} is not Markdown. To point at it, use `claim --anchor`."
            )
        if git and not self.request.private and git.text("check-ignore", "--", path):
            raise StrataError(
                "privacy", f"git ignores {path}, so its text is not for the ledger. Add --private."
            )
        return path

    def is_export(self, file: str) -> bool:
        """Whether it only repeats what memory holds. Another project's export is a document."""
        seal = seals.on(self.context.checkout.root / file)
        if not seal or (seal.record and not self.context.unfiltered().by_id([seal.record])):
            return False
        if not seal.intact:
            advice = "It is an edited export. Delete its `strata:export` line to ingest it."
            self.result.ambiguous.append(Remark(file, advice))
        return True

    def follow(self, file: str) -> None:
        """All of a file's changes are filed, or none."""
        exists = (path := self.context.checkout.root / file).exists() and not path.is_dir()
        self.result.files += exists
        mark, before = self.batch.mark(), replace(self.result)
        try:
            pieces = self.library.pieces(file) if exists and not self.is_export(file) else []
            self.bring_up_to_date(file, pieces)
        except StrataError as error:
            if error.code in ("unknown_scope", "archived_scope", "no_scope"):
                raise
            self.batch.discard(mark)
            self.result = before
            self.successors = [pair for pair in self.successors if _file_of(pair[0]) != file]
            self.adrs.pop(file, None)
            self.result.skipped.append(Remark(file, error.message))

    def bring_up_to_date(self, file: str, pieces: list[Piece]) -> None:
        known = self.known.get(file, [])
        binding = self.request.directive or any(r.proposed == "directive" for r in known)
        elsewhere = {record.key: record for record in reversed(known)}
        # What only a sibling worktree holds describes that worktree's files, not ours.
        unused = _grouped((r for r in known if r.here), lambda record: record.key)
        fresh = []
        for piece in pieces:
            draft = piece.draft  # completed as the file was ingested before
            draft.scope = known[0].scope if known else self.request.scope
            draft.private = known[0].base == "private" if known else self.request.private
            draft.directive = binding and piece.standing == "current"
            key = _key(file, piece)
            if same := unused[key].popleft() if unused[key] else elsewhere.get(key):
                self.note(file, piece, same)
            if same or key in self.redacted:
                self.result.unchanged += 1
            else:
                fresh.append((piece, key))
        # A record that someone retracted stays as they left it.
        left = [r for r in chain(*unused.values()) if r.standing != "retracted"]
        for record in left:
            self.batch.require_right(record)
        parts = _grouped(left, lambda record: record.content.part)
        for piece, key in fresh:
            self.file(file, piece, key, parts[piece.part].popleft() if parts[piece.part] else None)
        for record in chain(*parts.values()):
            self.batch.change(record, "retire", "Its passage is no longer in the file.")
            self.result.retired += 1

    def file(self, file: str, piece: Piece, key: str, old: Record | None) -> None:
        new = self.filing.prepare(piece.draft)
        anchor = self.context.tree.own.stamp_passage(file, *piece.lines)
        new.content = replace(
            new.content, anchors=(anchor,), passage=piece.passage, part=piece.part
        )
        new.standing = piece.standing
        if old and old.proposed == "directive" != new.proposed:
            self.batch.change(old, "retire", "Its file no longer says that it is current.")
        elif old:
            new.replaces = [old]
        self.note(file, piece, self.filing.file(new, key))
        self.result.changed += old is not None
        self.result.filed += old is None

    def note(self, file: str, piece: Piece, record: Record) -> None:
        if piece.draft.kind == "decision":
            self.adrs[file] = record
        if piece.successor:
            self.successors.append((record, piece.successor))
        if piece.doubt:
            self.result.ambiguous.append(Remark(file, piece.doubt))

    def join_successors(self) -> None:
        for record, file in self.successors:
            successor = self.adrs.get(file) or next(iter(self.known.get(file, ())), None)
            joined = record.superseded_by or record.waiting
            if successor and record.here and record.standing == "superseded" and not joined:
                self.batch.supersede(record, successor)


def _key(file: str, piece: Piece) -> str:
    draft, text = piece.draft, " ".join(piece.passage.split())
    said = (draft.kind, draft.title, draft.paths, draft.directive, piece.standing)
    return digest([file, text, said, (piece.doubt, piece.successor)])


def _grouped(
    records: Iterable[Record], by: Callable[[Record], str | None]
) -> dict[str | None, deque[Record]]:
    groups: dict[str | None, deque[Record]] = defaultdict(deque)
    for record in records:
        groups[by(record)].append(record)
    return groups


def _file_of(record: Record) -> str:
    return record.content.anchors[0].file
