"""The console's plain words for a record's states and for events.

Those sets are open, so a word that is not here is shown bare.
"""

from msgspec import Struct

from strata.model.links import BASIS


class Label(Struct, frozen=True):
    tone: str  # good, bad, warn, rule, note or quiet
    meaning: str = ""


_WORDS = {
    "directive": Label("rule", "It binds the agents of its scope, and of every scope below."),
    "context": Label("quiet", "It informs agents where it is relevant, and binds nobody."),
    "pending": Label("warn", "Agents are shown it, and it does not bind until it is approved."),
    "declined": Label("bad", "It was turned down, and never entered memory."),
    "current": Label("good", "Nothing has replaced or ended it."),
    "unsettled": Label("note", "It is live, and nobody has settled it yet."),
    "open": Label("note", "It is live, and waits for an answer or for work."),
    "rejected": Label("bad", "It was weighed and rejected. Agents are told not to retry it."),
    "superseded": Label("quiet", "Another record has replaced it."),
    "retired": Label("quiet", "It is no longer needed, and has left briefs."),
    "retracted": Label("bad", "It was wrong, and was withdrawn."),
    "verified": Label(
        "good", "An operator or another vendor's model ran its proof, and it passed."
    ),
    "reviewed": Label("good", "An operator or another vendor's model read it, and agreed."),
    "self-verified": Label(
        "note", "Its proof passed again, but only for the lineage that filed it."
    ),
    "evidenced": Label("note", "It cites evidence, which nobody else has checked."),
    "asserted": Label("quiet", "It is its author's word. Nobody has checked it."),
    "tainted": Label("bad", "It rests on a record that was refuted or retracted."),
    "refuted": Label("bad", "It was shown to be wrong."),
    "drifted": Label("warn", "The code that it describes has changed."),
    "gone": Label("bad", "The code that it describes cannot be found."),
    "unchecked": Label("quiet", "An anchor could not be compared."),
    "stale": Label("warn", "A file that it is bound to has changed."),
    "expired": Label("warn", "The day until which it was to hold is over."),
    "flaky": Label("warn", "Its proof both passed and failed on the same code."),
    "regressed": Label("bad", "Its proof fails on later code."),
    "basis-changed": Label("warn", "Something that it leant on was replaced or has ended."),
    "disputed": Label("warn", "Two clones changed it in different ways."),
    "unmerged": Label("quiet", "It was written on another branch, which is not merged."),
    "reverted": Label("warn", "It was committed, and git has taken it back."),
    "unsigned": Label("bad", "Operators must sign here, and it has no good signature."),
    "redacted": Label("quiet", "Its text was erased."),
    "needs-upgrade": Label("warn", "A newer Strata changed it in a way that this one cannot read."),
    "published": Label("note", "The scopes that refer to its own may read it."),
    "failed": Label("bad", "It records a failure."),
    "match": Label("good", "The code is as it was when the record was stamped."),
    "moved": Label("note", "The same code is now elsewhere."),
    "renamed": Label("note", "The same code has a new name."),
}

APPROVALS = {
    "none": "Its agents' directives bind at once",
    "merge": "Its agents' directives bind once they are merged",
    "operator": "Its agents' directives wait for an operator",
}
ROLES = {
    "worker": "sees everything",
    "verifier": "sees no decisions, directions or notes",
    "researcher": "sees facts and constraints",
}
# The moments at which an agent is told something. Any other is an operation that it called.
MOMENTS = {
    "start": "At the start",
    "subagent-start": "At a subagent's start",
    "prompt": "At a prompt",
    "read": "On reading",
    "pre-edit": "Before an edit",
    "post-edit": "After an edit",
    "failure": "When a command fails",
    "stop": "At the stop",
}
# A graph's arrows run from cause to effect, which is against the direction of these links.
LINK_VERBS = {"depends_on": "supports", "verified_by": "verifies", "satisfies": "is met by"}
_AGAINST = ("blocks", "invalidates")

# By an event's type and value, or else by its type alone.
_DEEDS = {
    "record": ("filed", "note"),
    "admission": ("admitted", "quiet"),
    "admission declined": ("declined", "bad"),
    "ratify": ("ratified", "rule"),
    "decline": ("declined", "bad"),
    "supersede": ("replaced", "warn"),
    "retire": ("retired", "warn"),
    "retract": ("retracted", "bad"),
    "reinstate": ("restored", "good"),
    "status current": ("settled", "good"),
    "status open": ("opened", "note"),
    "status unsettled": ("unsettled", "note"),
    "status rejected": ("rejected", "bad"),
    "answer": ("answered", "good"),
    "publish": ("published", "note"),
    "withdraw": ("stopped publishing", "warn"),
    "anchor set": ("repointed", "note"),
    "anchor rebaseline": ("accepted today's code for", "good"),
    "verdict pass": ("ran and passed", "good"),
    "verdict fail": ("ran and failed", "bad"),
    "verdict mixed": ("got mixed results from", "warn"),
    "verdict review": ("reviewed", "good"),
    "verdict lift": ("lifted the doubts about", "good"),
    "verdict inconclusive": ("could not check", "quiet"),
    "verdict refused": ("was not let verify", "quiet"),
    "redact": ("redacted", "bad"),
    "signature": ("signed", "quiet"),
}


def of(word: str) -> Label:
    return _WORDS.get(word, Label("quiet"))


def moment(via: str) -> str:
    return MOMENTS.get(via, f"Asked by {via}")


def link_sort(relations: str) -> str:
    """How to draw a line that stands for these relations, which have spaces between them."""
    names = set(relations.split())
    if names.intersection(_AGAINST):
        return "against"
    return "basis" if names.intersection(BASIS) else "loose"


def deed(type_: str, value: str | None) -> tuple[str, str]:
    """What an event's author did to its record, and the tone."""
    return _DEEDS.get(f"{type_} {value}") or _DEEDS.get(type_, (type_, "quiet"))
