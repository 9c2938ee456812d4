"""The page of an excerpt, and the form that files it as a record."""

from strata.briefs.excerpts import required_excerpt, words_for
from strata.core.context import Context
from strata.model.kinds import KINDS
from strata.search.by_link import ADMITTED
from strata.server.console import available_actions, paging, passages
from strata.server.console.page_types import Page, PageRequest
from strata.sources.excerpts import DECISION, INSTRUCTIONS, Excerpt, citation
from strata.store.index.where import Where, labelled

_USUAL_KINDS = {DECISION: "decision", INSTRUCTIONS: "constraint"}


def _filed_from(excerpt: Excerpt) -> Where:
    return labelled(["source"], [citation(excerpt.id)]) & ADMITTED


def excerpt_page(context: Context, ask: PageRequest, excerpt: Excerpt) -> Page:
    return Page(
        "excerpt.html",
        e=excerpt,
        passage=passages.formatted(excerpt.text, excerpt.file) if excerpt.file else None,
        listed=[file for file in excerpt.files if ask.served.is_listed(file)],
        paged=paging.of_views(context, context.reading(), _filed_from(excerpt), ask),
    )


def filing_form(context: Context, ask: PageRequest) -> Page:
    """Fill in `claim --from`. The words that it would quote are in the form, to be read first."""
    excerpt = required_excerpt(context, ask.parts["id"])
    reading = context.reading()
    return Page(
        "file_excerpt.html",
        e=excerpt,
        why=words_for(excerpt.title, excerpt),
        kinds=[kind for kind in KINDS.values() if not kind.needs_command],
        usual_kind=_USUAL_KINDS.get(excerpt.kind or "", "note") if not excerpt.standing else "note",
        scopes=available_actions.writable_scopes(context),
        chosen=context.home,
        filed=reading.records(_filed_from(excerpt) & reading.live_and_available, limit=3),
    )
