"""Whom a hook speaks to: one context window, which hears each record and each correction once."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from strata.briefs.briefing import Briefing
from strata.briefs.compiler import SMALLEST_BUDGET, Compiled, tokens_in
from strata.briefs.copies import Copies, heading_in, heading_of
from strata.briefs.select import Choice
from strata.check.guards import Edit
from strata.core.context import Context
from strata.core.session import Session
from strata.harnesses import instruction_files
from strata.harnesses.harness import by_name
from strata.harnesses.hook_protocol import CLOSE, wrapped
from strata.hooks.watchlist import Watchlist
from strata.local import activity
from strata.local.activity import Activity
from strata.local.deliveries import Delivery, told_by
from strata.model import words
from strata.model.records import Record
from strata.model.values import Authority, Base, Origin
from strata.search.task import Task
from strata.sources.documents import rules_block
from strata.sources.documents.query import Passage
from strata.sources.excerpts import INSTRUCTIONS, SESSION
from strata.store.index.where import LIVE, equal
from strata.system import secrets
from strata.views import excerpt_lines

if TYPE_CHECKING:
    from strata.sources.history.diffs import Hunk

# Characters of JSON. With a dialect's wrapping it stays under 9,000, which every harness takes.
ROOM = 8800
SHORT_BUDGET = 1000
_TURN_EVENTS = ("prompt", "read", "post-edit", "stop")
_TASK_PROMPTS = 2
_TASK_WORDS = 80


class HookRequest(Struct, frozen=True, kw_only=True):
    """A hook's call, less who is calling."""

    event: str
    reader: str = ""
    subagent: bool = False
    listens: bool = True  # whether text that is added now reaches the model
    folder: Path
    source: str = ""
    prompt: str = ""
    files: list[str] = []
    edits: list[Edit] = []  # about to be made or, after a command and at the stop, already made
    excused: dict[str, list[int]] = {}  # the lines of each edited file that are not to be reported
    call: str = ""
    transcript: Path | None = None
    continued: bool = False  # whether a stop hook has already kept this turn going
    room: int = ROOM
    by_meaning: bool = False  # whether a local model, if there is one, is loaded already
    commands: list[str] = []  # that a shell is about to run
    ran: str = ""  # the shell command that has just ended, if its outcome matters
    failure: str | None = None  # the telling lines of its output, if it failed
    lines: dict[str, list[tuple[int, int]]] = {}  # of each file that was read only in part
    edit_texts: dict[str, list[str]] = {}  # what an editing tool took out of each file and put in
    watchlist: Watchlist | None = None  # if it was found to be up to date a moment ago


class HookAnswer(Struct, frozen=True):
    kind: str = "nothing"  # or context, deny, block, undecided, or a notice for the user
    text: str = ""
    breaches: list[tuple[str, int]] = []  # the file and line of each that it reports


class Conversation:
    is_rehearsal = False

    def __init__(
        self, context: Context, request: HookRequest, session: Session | None = None
    ) -> None:
        self.context = context
        self.request = request
        self.session = session or Session(context)
        # The edits that a rehearsal supposes, in place of those in the working tree.
        self.supposed_edits: dict[str, list[Hunk]] = {}
        self.told: Compiled | None = None
        self.behind = False  # whether some corrections did not fit
        # Our own words, for whatever is said next.
        self.asides: list[str] = []
        self._loaded: dict[Path, dict[str, str]] = {}

    def note(self, kind: str, text: str = "", ids: list[str] | None = None) -> None:
        """Add to the session's log, at the time of the call, as its delivery is."""
        request = self.request
        at = self.context.time()
        self.session.note(kind, text, ids, reader=request.reader, call=request.call, at=at)

    def noted_ids(self, kind: str) -> set[str]:
        """The ids in this reader's notes of a kind, since its context was last cleared."""
        forgot = self.last("forgot")
        since = forgot.at if forgot else ""
        own = (entry for entry in self.session.entries if entry.reader == self.request.reader)
        return {
            key for entry in own if entry.kind == kind and entry.at >= since for key in entry.ids
        }

    def note_prompt(self, said: str) -> None:
        """Begin a turn, and keep the prompt's words as the task for the hooks that follow."""
        self.note("prompted")
        masked = secrets.mask(said)
        if Task(masked):
            kept = [word for word in words.words(masked) if word not in words.STOP_WORDS]
            latest = [" ".join(kept[:_TASK_WORDS]), *self._prompts()][:_TASK_PROMPTS]
            self._keep_prompts(latest)

    def _keep_prompts(self, prompts: list[str]) -> None:
        activity.keep_task(self.context.checkout, self.session.id, prompts)

    def _prompts(self) -> list[str]:
        return activity.task_of(self.context.checkout, self.session.id)

    def task(self) -> Task:
        """The session's latest prompt, and the one before if that said little."""
        latest, *earlier = self._prompts() or [""]
        task = Task(latest)
        return task if len(task.topics) >= 4 else Task(" ".join([latest, *earlier]))

    def last(self, *kinds: str) -> Activity | None:
        entries = reversed(self.session.entries)
        return next(
            (e for e in entries if e.kind in kinds and e.reader == self.request.reader), None
        )

    @cached_property
    def heard(self) -> list[Delivery]:
        """What its hooks gave it, and what was asked for by someone who may have been it."""
        readers = {e.text: e.reader for e in self.session.entries if e.kind == "gave"}
        began = self.last("began") if self.request.subagent else None
        return [
            past
            for past in self.session.deliveries
            if readers.get(past.id, self.request.reader) == self.request.reader
            if not began or past.id in readers or past.at > began.at
        ]

    @property
    def held(self) -> list[Delivery]:
        """Those that are sure to be in its context still.

        Only hooks tell subagents apart, and what was given under another id may have gone to
        another session.
        """
        entries = self.session.entries
        forgot = self.last("forgot")
        hooks = {entry.text for entry in entries if entry.kind == "gave"}
        shared = next((e.at for e in entries if e.kind == "began" and e.text == "subagent"), "~")
        return [
            past
            for past in self.heard
            if past.at >= (forgot.at if forgot else "")
            if past.id in hooks or (past.reader.session == self.session.id and past.at < shared)
        ]

    def heard_excerpts(self) -> set[str]:
        """The ids of the excerpts that it still has, and the keys of their texts."""
        return {key for past in self.held for key in (*past.excerpts, *past.excerpt_texts)}

    def excerpt_tokens_this_turn(self) -> int:
        began = self.last("prompted", "forgot")
        since = began.at if began else ""
        unasked = (past for past in self.heard if past.via in _TURN_EVENTS and past.at >= since)
        return sum(past.excerpt_tokens for past in unasked)

    def is_echo(self) -> bool:
        """Whether another hook has answered this event of this tool call."""
        request = self.request
        gave = {e.text for e in self.session.entries if request.call and e.call == request.call}
        same = (past for past in self.heard if past.id in gave)
        return any((past.via, past.files) == (request.event, request.files) for past in same)

    def briefing(self, task: str | None = None, files: Sequence[str] = ()) -> Briefing:
        briefing = Briefing(self.context, task, files)
        briefing.told = told_by(self.heard)
        inherited = (entry for entry in self.session.entries if entry.kind == "inherited")
        briefing.inherited = {
            key for entry in inherited if entry.reader == self.request.reader for key in entry.ids
        }
        return briefing

    def note_instructions(self) -> None:
        """A harness reads its instruction files as it starts, and misses what changes later."""
        request = self.request
        texts = {}
        # Not every kind of subagent is given them, and a remote agent has not seen ours.
        is_own_start = request.source in ("", "startup") and not request.subagent
        if is_own_start and not self.context.caller.bearer:
            texts = self._loaded_from(request.folder)
        # After any other kind of start, it may have the old text, the new or none.
        if texts or self.last("loaded"):
            self.note("loaded", json.dumps({file: activity.key(texts[file]) for file in texts}))

    def _loaded_from(self, folder: Path) -> dict[str, str]:
        """The instruction files that the harness loads if it is started in this folder."""
        if folder not in self._loaded:
            self._loaded[folder] = instruction_files.instructions(
                self.session.harness,
                self.context.checkout.root,
                folder,
                self.context.caller.environment,
            )
        return self._loaded[folder]

    @cached_property
    def instructions(self) -> dict[str, str]:
        """The text of each file that the harness has loaded, and that has not changed since."""
        noted = self.last("loaded")
        keys = json.loads(noted.text) if noted else {}
        root = self.context.checkout.root
        texts = {file: instruction_files.text_of(root / file) for file in keys}
        return {file: text for file, text in texts.items() if activity.key(text) == keys[file]}

    def harness_gives(self, passage: Passage) -> bool:
        """Whether the harness has loaded this text, or does when a file that it governs is read."""
        if passage.kind != INSTRUCTIONS and passage.file not in self.instructions:
            return False
        texts = dict(self.instructions)
        harness = by_name(self.session.harness)
        if harness and not self.context.caller.bearer:
            if harness.rule_folder and harness.rule_folder in passage.file:
                return True
            if passage.paths and harness.loads_nested_instructions:
                texts |= self._loaded_from((self.context.checkout.root / passage.file).parent)
        if passage.file in texts:
            return True
        heading = heading_in(passage.title, passage.file)
        return any(instruction_files.shows_copy(t, heading, passage.text) for t in texts.values())

    def has_loaded(self, record: Record) -> bool:
        """Whether the harness has put this very text in the model's context."""
        if not self.instructions or record.base != Base.PROJECT:
            return False
        content = record.content
        is_passage = record.origin == Origin.INGEST and not record.withdrawn and content.anchors
        if is_passage and content.passage and self._has_loaded_passage(record, content.passage):
            return True
        if record.authority != Authority.DIRECTIVE or not self._block:
            return False
        from strata.ops.sync_instructions import line

        written = line(record, self.context.fleet.root)
        return written in self._block and "…" not in written  # a long rule is cut short there

    def _has_loaded_passage(self, record: Record, passage: str) -> bool:
        if own := self.instructions.get(record.content.anchors[0].file):
            return instruction_files.shows(own, passage)
        heading = heading_of(record)
        sources = self.instructions.values()
        return any(instruction_files.shows_copy(source, heading, passage) for source in sources)

    @cached_property
    def _block(self) -> set[str]:
        texts = (text.split("\n") for text in self.instructions.values())
        return {rows[n].strip() for rows in texts for n in rules_block.span(rows) or ()}

    def outdated_rules(self) -> int:
        """How many rules of a loaded block, as `sync-instructions` wrote it, do not bind."""
        written = {row for row in self._block if row.startswith("- ")}
        if not written:
            return 0
        from strata.ops.sync_instructions import line

        directives = LIVE & equal("authority", Authority.DIRECTIVE)
        binding = self.context.reading_for_checks().records(directives)
        return len(written - {line(record, self.context.fleet.root) for record in binding})

    def unheard(self, choice: Choice) -> Choice:
        given = {key for past in self.held for key in past.included}
        new = [record for record in choice.records() if record.id not in given]
        if given and any(record.origin == Origin.INGEST for record in new):
            copies = Copies()
            reading = self.context.reading_for_checks()
            for told in reading.by_id(given, LIVE & equal("origin", Origin.INGEST)).values():
                copies.repeats(told)
            new = [record for record in new if not copies.repeats(record)]
        return choice.narrowed_to(record.id for record in new if not self.has_loaded(record))

    def tell(
        self, briefing: Briefing, choice: Choice, more: str, budget: int = SHORT_BUDGET
    ) -> str:
        """Deliver a choice, with the corrections that are due. Empty if there is nothing to say.

        `more` is the command that shows what was cut.
        """
        choice = self._with_corrections(briefing, choice)
        if not (choice.corrections or choice.records() or choice.excerpts):
            return wrapped(*self.asides) if self.asides else ""
        # A decision is given whole, and the turn's limit on excerpts has been applied already.
        said = (excerpt for excerpt in choice.excerpts if excerpt.source == SESSION)
        budget += sum(tokens_in(excerpt_lines.line(excerpt)) for excerpt in said)
        if not (self.request.edits or self.request.commands):  # a guard's answer is never squeezed
            budget = min(budget, self.context.store.config.brief_budget)
        asides = "".join(f"\n{aside}\n" for aside in self.asides)
        while True:
            compiled = briefing.compile(choice, budget, system=True, command=more)
            text = compiled.text.removesuffix(CLOSE) + asides + CLOSE
            over = len(json.dumps(text, ensure_ascii=False)) / self.request.room
            if over <= 1 or budget <= SMALLEST_BUDGET:
                break
            budget = max(SMALLEST_BUDGET, int(min(budget, compiled.tokens) / over) - 20)
        self.told = replace(compiled, text=text, tokens=tokens_in(text))
        if delivery := self._deliver(briefing, self.told):
            self.note("gave", delivery)
        self.behind = len(compiled.corrected) < len(choice.corrections)
        return text

    def _deliver(self, briefing: Briefing, told: Compiled) -> str | None:
        return briefing.deliver(told, self.request.event)

    def _with_corrections(self, briefing: Briefing, choice: Choice) -> Choice:
        """Add what it should drop, and the records that replace those."""
        corrected = {key for past in self.held for key in past.corrected}
        due = [record for record in briefing.corrections() if record.id not in corrected]
        successors = {key for record in due for key in record.superseded_by}
        successors -= {record.id for record in choice.records()}
        if not successors:
            return replace(choice, corrections=due)
        reading = briefing.reading
        records = reading.by_id(successors, reading.live_and_available).values()
        replacements = self.unheard(
            Choice(
                directives=[r for r in records if r.authority == Authority.DIRECTIVE],
                context=[r for r in records if r.authority == Authority.CONTEXT],
            )
        )
        return replace(
            choice,
            corrections=due,
            directives=choice.directives + replacements.directives,
            context=replacements.context + choice.context,
        )
