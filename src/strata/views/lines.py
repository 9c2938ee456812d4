"""Writing a record as one line, the same in briefs, search results and listings.

Our labels come first. Whatever someone else wrote comes inside quotes on that one line, so it
cannot pass for a heading, a label or another record.
"""

import re

from strata.model.anchors import ELSEWHERE, FLAGGING_STATES, NAMED, Placement
from strata.model.errors import plural
from strata.model.events import Author, short
from strata.model.receipts import ROOT, Proof
from strata.model.records import Verification
from strata.model.values import Authority, Base, Origin, Standing, Trust
from strata.views.record import RULE_CHARS, View, clipped

_PLAIN = re.compile(r"[\w@.+/*#:~-]{1,200}")
_TAG = re.compile(r"<(?=/|\s*strata)", re.IGNORECASE)
_ANCHORS_SHOWN = 3
# The scripts that are spelt with joiners: Arabic, Syriac and N'Ko, those of India, and Mongolian.
_SHAPED = "\u0600-\u0dff\u1800-\u18af"
_EMOJI = "\u2190-\u2bff\U0001f000-\U0001faff"
_JOINED = f"[{_SHAPED}][\u200c\u200d](?![A-Za-z0-9\u200c\u200d])|[{_EMOJI}\ufe0f]\u200d[{_EMOJI}]"


def printable(text: str) -> str:
    """Spell out control and invisible characters, so that they cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\n\t" or _is_needed_joiner(text, n) else ascii(c)[1:-1]
        for n, c in enumerate(text)
    )


def _is_needed_joiner(text: str, n: int) -> bool:
    """Whether this character visibly joins or parts its neighbours. If not, it could hide data."""
    if text[n] not in "\u200c\u200d" or n == 0:
        return False
    return bool(re.compile(_JOINED).match(text, n - 1))


def defused(text: str) -> str:
    """Make text printable, and unable to close a tag that we or a harness put around it."""
    return _TAG.sub(r"<\\", printable(text))


def quoted(text: str, most: int = 400) -> str:
    return _in_quotes(clipped(text, most))


def short_title(title: str) -> str:
    """Quote a record's title, cut short enough to name it inside a sentence."""
    return quoted(title, 80)


def pattern(text: str, most: int = 400) -> str:
    """Quote a regular expression. Its spaces are kept, since `var ` bans less than `var`."""
    shown = text if len(text) <= most else f"{text[: most - 1]}…"
    return _in_quotes(shown).replace("\t", "\\t").replace("\n", "\\n")


def _in_quotes(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{defused(escaped)}"'


def block(text: str) -> str:
    """Text of many lines, each marked as a quotation."""
    return "\n".join(f"> {line}".rstrip() for line in defused(text).splitlines())


def code(text: str, most: int = 400) -> str:
    """A Markdown code span, in which there are no links, images, tags or mentions."""
    text = printable(clipped(text, most)) or " "
    marks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{marks} {text} {marks}" if "`" in text else f"`{text}`"


def word(text: str) -> str:
    """A name or a path, quoted unless it is plainly one."""
    return text if _PLAIN.fullmatch(text) else quoted(text, 200)


def who(author: Author) -> str:
    if author.is_operator:
        return f"operator {word(author.user)}" if author.user else "an operator"
    return f"agent {word(author.harness)}" if author.harness else "an agent"


def pointer(place: Placement) -> str:
    text = word(place.file)
    if place.lines:
        first, last = place.lines
        text += f":{first}" if first == last else f":{first}-{last}"
    if place.symbol:
        text += f" {word(place.symbol)}"
    if place.repo:
        text += f" in {word(place.repo)}"
    return text if place.state == "match" else f"{text} ({place.state}){change(place)}"


def change(place: Placement) -> str:
    """Say whether drift is in what the claim names, if that can be told."""
    names = ", ".join(quoted(name, 60) for name in place.names)
    if place.change == NAMED:
        return f" in what the claim names: {names}"
    if place.change == ELSEWHERE:
        return f" elsewhere, not at {names}"
    return ""


def age(days: int) -> str:
    if days < 60:
        return plural(days, "day")
    if days < 730:
        return plural(days // 30, "month")
    return plural(days // 365, "year")


def proof(cited: Proof) -> str:
    """Describe a run with its command, since only the reader can judge what that proves."""
    facts = []
    if cited.passed is not None:
        facts.append(f"{cited.passed:,} passed")
    if cited.failed:
        facts.append(f"{cited.failed:,} failed")
    if cited.exit or not facts:
        facts.append(f"exit {cited.exit}")
    if cited.assurance != "dynamic":
        facts.append(word(cited.assurance))
    facts += [word(name) for name in cited.failures]
    command = quoted(cited.command.replace(f"{ROOT}/", ""), 160)
    folder = "" if cited.folder == "." else f" in {word(cited.folder)}"
    return f"{command}{folder} ({', '.join(facts)})"


def later_commit(verdict: Verification) -> str:
    if not verdict.later_commit:
        return ""
    text = f"on the later commit {word(short(verdict.later_commit))}"
    return f"{text} with changes" if verdict.dirty else text


def labels(view: View, home: str | None) -> list[str]:
    """List the labels that tell the reader something. The scope `home` goes without saying."""
    shown = ["from a document" if view.origin == Origin.INGEST else f"by {who(view.author)}"]
    if view.user_said:
        shown.append("quoting the user")
    if view.scope != home:
        shown.append(f"scope {word(view.scope)}")
    if view.published:
        shown.append("published")
    if view.base == Base.PRIVATE:
        shown.append("private")
    if view.pinned_scope:
        shown.append(f"pinned from scope {word(view.pinned_scope)}")
    if view.authority != Authority.CONTEXT:
        shown.append(f"pending {view.awaiting}" if view.awaiting else view.authority)
    if view.conflicts:
        shown.append(f"conflicts with {' and '.join(map(short, view.conflicts))}")
    if view.yields_to:
        shown.append(f"the broader {short(view.yields_to)} wins where they differ")
    if view.superseded_by:
        shown.append(f"superseded by {' and '.join(map(short, view.superseded_by))}")
    elif view.standing != Standing.CURRENT:
        shown.append(view.standing)
    if view.failed:
        shown.append("failed")
    if view.trust != Trust.ASSERTED:
        shown.append(view.trust)
    verified = view.trust in (Trust.VERIFIED, Trust.SELF_VERIFIED)
    if verified and view.verification and view.verification.later_commit:
        shown.append(later_commit(view.verification))
    if view.reported:
        shown.append(f"{word(view.reported.trust)} according to {word(view.reported.tool)}")
    if view.assurance == "static" and view.kind == "outcome":
        shown.append("static evidence only")
    shown += view.flags
    if view.unchecked_days and view.authority != Authority.DIRECTIVE:  # a rule binds at any age
        shown.append(f"{age(view.unchecked_days)} old and nothing checks it")
    if view.track:
        shown.append(view.track)
    return shown


def line(view: View, home: str | None = None) -> str:
    rule = view.authority in (Authority.DIRECTIVE, Authority.PENDING)
    parts = [
        f"- [{short(view.id)}] {word(view.kind)} ({', '.join(labels(view, home))}):",
        quoted(view.title, RULE_CHARS if rule else 400),
    ]
    if view.answer:
        parts.append(f"answer: {quoted(view.answer)}")
    elif view.excerpt:
        label = "why" if view.why and view.origin != Origin.INGEST else "says"
        parts.append(f"{label}: {quoted(view.excerpt, RULE_CHARS)}")
    if view.proofs:
        parts.append(f"ran {', '.join(map(proof, view.proofs[:_ANCHORS_SHOWN]))}")
    if view.refutation and view.refutation.reason:
        parts.append(f"refuted by {who(view.refutation.author)}: {quoted(view.refutation.reason)}")
    if view.retraction:
        parts.append(f"wrong because: {quoted(view.retraction)}")
    if view.acceptance:
        parts.append(f"accepted by {', '.join(quoted(c, 160) for c in view.acceptance[:8])}")
    if view.rejected:
        parts.append(f"turned down: {quoted(view.rejected)}")
    if view.paths:
        parts.append(f"for {', '.join(map(word, view.paths[:8]))}")
    if view.forbid:
        parts.append(f"forbids {pattern(view.forbid, 120)}")
    if view.forbid_command:
        parts.append(f"forbids the command {pattern(view.forbid_command, 120)}")
    if view.check:
        parts.append(f"checked by {quoted(view.check, 120)}")
    if view.anchors:
        more = len(view.anchors) - _ANCHORS_SHOWN
        places = view.anchors
        if more > 0:  # what flags the record must not be the part that is cut
            places = sorted(places, key=lambda place: not place.casts_doubt)
        parts.append(f"at {', '.join(map(pointer, places[:_ANCHORS_SHOWN]))}")
        if more > 0:
            parts.append(f"and {more} more")
    if changed := [place for place in view.cited if place.state in FLAGGING_STATES]:
        parts.append(f"cites {', '.join(map(pointer, changed[:_ANCHORS_SHOWN]))}")
    if view.hop:
        parts.append(f"because {' '.join(map(word, view.hop))}")
    return " ".join(parts)
