"""Showing one record."""

from collections.abc import Iterator

from strata.briefs import lines
from strata.model.events import short
from strata.ops.context import Context
from strata.ops.detail import Detail, detail
from strata.ops.registry import operation
from strata.ops.start import Start, start


class Shown(Detail, kw_only=True):
    def render(self) -> str:
        prose = {"Why": None if self.passage else self.why, **self.sections}
        if self.passage:
            prose = {"Text when ingested": self.passage, "Rejected": self.sections.get("Rejected")}
        prose |= {"Answer": self.answer, "Reason": self.reason}
        found = [f"{lines.word(self.name)} [{short(self.id)}]", lines.block(self.title), ""]
        found += [f"{name}: {value}" for name, value in self._facts() if value]
        found += dict.fromkeys(self.pending())
        for name, text in prose.items():
            if text:
                found += [
                    "",
                    f"{name if name.replace(' ', '').isalpha() else 'Section'}:",
                    lines.block(text),
                ]
        return "\n".join((*found, "", "History:", *(entry.render() for entry in self.history)))

    def _facts(self) -> Iterator[tuple[str, str | None]]:
        author, word = self.author, lines.word
        about_author = (author.model, author.user, author.skill, author.session)
        more = "" if author.is_operator else ", ".join(map(word, filter(None, about_author)))
        yield "State", ", ".join((self.authority, self.standing, self.trust, *self.flags))
        yield "Scope", f"{word(self.scope)}, in the {self.base} base"
        yield "By", lines.who(author) + (f" ({more})" if more else "")
        yield "Branch", self.branch and word(self.branch)
        yield "Subject", self.subject and word(self.subject)
        yield "Failed", "yes" if self.failed else None
        yield "Forbids", self.forbid and lines.quoted(self.forbid)
        yield "Checked by", self.check and lines.quoted(self.check)
        yield "Stale after", self.stale_after and word(self.stale_after)
        for name, items in (
            ("Tags", self.tags),
            ("Paths", self.paths),
            ("Sources", self.sources),
            ("Environment", [bound.file for bound in self.env]),
            ("Evidence", [*map(short, self.commits), *(cited.file for cited in self.file_hashes)]),
            ("Links", [f"{link.rel}:{short(link.target)}" for link in self.links]),
            ("Supersedes", map(short, self.supersedes)),
            ("Superseded by", map(short, self.superseded_by)),
            ("Tainted by", map(short, self.tainted_by)),
        ):
            yield name, ", ".join(map(word, items))
        for place in self.anchors:
            yield (
                "Anchor",
                lines.pointer(place) + (f" {lines.quoted(place.note)}" if place.note else ""),
            )


@operation(read_only=True, example="show decision.cas-not-lock")
def show(context: Context, request: Start) -> Shown:
    """Show one record in full, with its history."""
    return detail(context, *start(context, request), Shown)
