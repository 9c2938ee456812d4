"""Renders the result of `check` as text, as Markdown and as GitHub's workflow commands."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct

from strata.check.findings import CheckFinding, CitedRecord, MemoryChange
from strata.model.errors import plural
from strata.model.events import short
from strata.model.values import Origin
from strata.views import lines
from strata.views.lines import code

_SHOWN = 50
_ANNOTATIONS = 10  # of each level; GitHub drops any more from one step
_BULK = 5  # more than this many from one ingest or import are told in one line
_DOCUMENTS_NAMED = 3
_BREACHES = ("guard", "staged", "committed", "new_guard")
# What someone else wrote is passed through one of these, and can then be taken for nothing else.
Quote = Callable[[str], str]
T = TypeVar("T")


class Checked(Struct, kw_only=True):
    ok: bool
    against: str
    commit: str
    merge_base: str
    guards: int
    errors: list[CheckFinding]
    warnings: list[CheckFinding]
    commands_passed: list[str]
    acts: list[MemoryChange]
    receipts: int
    will_bind: list[CitedRecord]
    will_stop_binding: list[CitedRecord]
    settings: list[str]
    format: str

    def render(self) -> str:
        if self.format == "json":  # for a face that has only text
            return msgspec.json.encode(self).decode()
        if self.format == "markdown":
            return self.markdown()
        writer = _Writer(lines.quoted, lines.word)
        sections = [
            "\n".join((f"{heading}:", *(_item(item, "  ") for item in items)))
            for heading, items in writer.sections(self)
        ]
        text = "\n\n".join((*sections, writer.verdict(self)))
        if self.format == "github":
            # No line starts with `::`, but the runner obeys its older form anywhere in a line.
            return "\n".join((*self._annotations(writer), text)).replace("##[", "## [")
        return text

    def markdown(self) -> str:
        writer = _Writer(code, code)
        parts = ["## Strata check", writer.verdict(self)]
        for heading, items in writer.sections(self):
            parts += [f"### {heading}", "\n".join(_item(item, "  - ") for item in items)]
        return "\n\n".join(parts)

    def _annotations(self, writer: "_Writer") -> Iterator[str]:
        for level, findings in (("error", self.errors), ("warning", self.warnings)):
            shown = _annotated(findings)
            for finding in shown:
                title = f"Strata: {finding.code.replace('_', ' ')}"
                text = "\n".join((finding.message, *writer.details(finding)))
                yield _command(level, text, title=title, file=finding.file, line=finding.line)
            yield from _the_rest(level, len(findings) - len(shown))
        acts = [act for act in self.acts if act.author.is_operator and not act.origin]
        shown_acts = _annotated(acts)
        for act in shown_acts:
            text = "\n".join(writer.act(act))
            yield _command("notice", text, title="Strata: operator", file=act.file, line=act.line)
        yield from _the_rest("notice", len(acts) - len(shown_acts))


def _annotated(things: list[T]) -> list[T]:
    """Those that get an annotation each. If not all can, the last one counts the rest."""
    return things if len(things) <= _ANNOTATIONS else things[: _ANNOTATIONS - 1]


def _the_rest(level: str, count: int) -> Iterator[str]:
    if count:
        yield _command(level, f"And {count:,} more. See this step's log.", title="Strata")


def _item(item: list[str], indent: str) -> str:
    return "\n".join((f"- {item[0]}", *(indent + line for line in item[1:])))


def _command(level: str, text: str, **properties: str | int | None) -> str:
    def escaped(value: str, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in lines.printable(value))

    pairs = []
    for name, value in properties.items():
        if value:
            pairs.append(f"{name}=" + escaped(str(value), "%\r\n:,"))
    return f"::{level} {','.join(pairs)}::" + escaped(text, "%\r\n")


def _capped(things: Sequence[T], describe: Callable[[T], list[str]]) -> list[list[str]]:
    items = [describe(thing) for thing in things[:_SHOWN]]
    if len(things) > _SHOWN:
        items.append([f"and {len(things) - _SHOWN:,} more, which `--format json` lists"])
    return items


class _Writer:
    """Makes items: a line, and the lines that go under it."""

    def __init__(self, quote: Quote, word: Quote) -> None:
        self.quote = quote
        self.word = word

    def verdict(self, result: Checked) -> str:
        counts = (
            plural(len(result.errors), "error"),
            plural(len(result.warnings), "warning"),
            f"{plural(result.guards, 'guard')} in force",
        )
        word = "Passed" if result.ok else "Failed"
        return f"{word} against {self.word(result.against)}: {', '.join(counts)}."

    def sections(self, result: Checked) -> list[tuple[str, list[list[str]]]]:
        operators = [act for act in result.acts if act.author.is_operator]
        agents = [act for act in result.acts if not act.author.is_operator]
        receipts = [[f"adds {plural(result.receipts, 'receipt')}"]] if result.receipts else []
        sections = {
            "Errors": _capped(result.errors, self.finding),
            "Warnings": _capped(result.warnings, self.finding),
            "Done as an operator, so confirm that a person did it": self.acts(operators),
            "Will bind once merged": self.rules(result.will_bind),
            "Will stop binding once merged": self.rules(result.will_stop_binding),
            "Fleet and settings": _capped(result.settings, lambda text: [self.quote(text)]),
            "Done by agents": self.acts(agents),
            "Receipts": receipts,
            "Commands that passed": _capped(result.commands_passed, lambda c: [self.quote(c)]),
        }
        return [(heading, items) for heading, items in sections.items() if items]

    def record(self, record: CitedRecord) -> str:
        return f"[{short(record.id)}] {self.word(record.kind)} {self.quote(record.title)}"

    def finding(self, finding: CheckFinding) -> list[str]:
        line = f":{finding.line}" if finding.line else ""
        place = f"{self.word(finding.file + line)}: " if finding.file else ""
        return [place + finding.message, *self.details(finding)]

    def details(self, finding: CheckFinding) -> Iterator[str]:
        if finding.code == "not_run":  # shown as it is to be typed, so without our own quoting
            flag = finding.detail or ""
            plain = lines.defused(flag).replace("\n", "\\n")
            yield f"add {code(flag, 2000) if self.quote is code else plain}"
        elif finding.detail:
            yield self.quote(finding.detail)
        if record := finding.record:
            yield self.record(record)
            if record.why and finding.code in (*_BREACHES, "command"):
                yield f"why: {self.quote(record.why)}"
            if record.forbid and finding.code in (*_BREACHES, "unevaluated"):
                yield f"forbids: {self.quote(record.forbid)}"
        yield from (f"output: {self.quote(line)}" for line in finding.output if line.strip())

    def rule(self, rule: CitedRecord) -> list[str]:
        paths = f", for {', '.join(map(self.word, rule.paths))}" if rule.paths else ""
        pin = f", from the pinned base {self.word(rule.pin)}" if rule.pin else ""
        facts = (
            ("why", rule.why),
            ("forbids", rule.forbid),
            ("forbids the command", rule.forbid_command),
            ("checked by", rule.check),
        )
        return [
            f"{self.record(rule)} in scope {self.word(rule.scope)}{paths}{pin}",
            *(f"{label}: {self.quote(text)}" for label, text in facts if text),
        ]

    def rules(self, rules: list[CitedRecord]) -> list[list[str]]:
        # What a document says can be read in its own diff. A guard cannot.
        bulk = [
            rule
            for rule in rules
            if rule.document and not (rule.forbid or rule.forbid_command or rule.check or rule.pin)
        ]
        if len(bulk) <= _BULK:
            return _capped(rules, self.rule)
        ids = {rule.id for rule in bulk}
        total = f"{plural(len(bulk), 'directive')}{self.documents(bulk)}"
        return [*_capped([rule for rule in rules if rule.id not in ids], self.rule), [total]]

    def act(self, act: MemoryChange) -> list[str]:
        notes = [act.caveat] if act.caveat else []
        if act.signed:
            notes.append("signed")
        caveat = f" ({'; '.join(notes)})" if notes else ""
        item = [f"{self.who(act)} {act.action} {self.record(act.record)}{caveat}"]
        if act.replacement:
            item.append(f"with {self.record(act.replacement)}")
        if act.was != act.now or (act.was and act.action != "rebaselines"):
            for label, addresses in (("from", act.was), ("to", act.now)):
                if addresses:
                    item.append(f"{label}: {', '.join(map(self.word, addresses))}")
        filed = act.replacement or (act.record if act.action == "adds" else None)
        if why := act.reason or (filed and filed.why):
            item.append(f"{'answer' if act.action == 'answers' else 'why'}: {self.quote(why)}")
        if filed and filed.anchors:
            item.append(f"anchors: {', '.join(map(self.word, filed.anchors))}")
        if filed and filed.sources:
            item.append(f"sources: {', '.join(map(self.quote, filed.sources))}")
        return item

    def acts(self, acts: list[MemoryChange]) -> list[list[str]]:
        """Describe the acts. An ingest or an import is one line, unless it is small."""
        from strata.check.memory_changes import ROUTINE

        groups: dict[tuple[str, str], list[MemoryChange]] = defaultdict(list)
        for act in acts:
            if act.origin in (Origin.INGEST, Origin.IMPORT):
                groups[self.who(act), act.origin].append(act)
        bulk = {key: group for key, group in groups.items() if len(group) > _BULK}
        single = [act for act in acts if (self.who(act), act.origin) not in bulk]
        # What ends or alters memory comes first, so that it is never the part that is cut.
        items = _capped(sorted(single, key=lambda act: act.action in ROUTINE), self.act)
        for (who, origin), group in bulk.items():
            counts = Counter(act.action for act in group).items()
            done = ", ".join(f"{action} {plural(count, 'record')}" for action, count in counts)
            items.append([f"{who} {done} by {origin}{self.documents([a.record for a in group])}"])
        return items

    def documents(self, records: list[CitedRecord]) -> str:
        files = sorted({record.document for record in records if record.document})
        if not files:
            return ""
        text = f" from {', '.join(map(self.word, files[:_DOCUMENTS_NAMED]))}"
        if len(files) > _DOCUMENTS_NAMED:
            text += f" and {plural(len(files) - _DOCUMENTS_NAMED, 'more file')}"
        return text

    def who(self, act: MemoryChange) -> str:
        author = act.author
        role, name = ("operator", author.user) if author.is_operator else ("agent", author.harness)
        return f"{role} {self.word(name)}" if name else f"an {role}"
