"""The pages that confirm an act, and the endpoint that carries it out.

Neither knows what an act does. A confirmation shows the operation's dry run, and its form names
the state that was shown. The answer is the operation's own account of what it did.
"""

from typing import Any
from urllib.parse import parse_qs

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from strata.core import registry
from strata.core.context import Context
from strata.core.effects import Effect
from strata.core.moved_on import what_changed
from strata.model.errors import StrataError, plural, suggest
from strata.model.kinds import KINDS
from strata.model.records import Record
from strata.model.seen import parse_state, state_of
from strata.model.values import Authority
from strata.ops.claim import Filed
from strata.ops.replace import parts_of
from strata.server import replies
from strata.server.console import available_actions, forms, inbox
from strata.server.console.filters import url
from strata.server.console.page_types import Page, PageRequest
from strata.server.console.pages import Endpoint, Pages
from strata.server.idempotency import Replayed
from strata.views import lines

_EFFECTS_IN_TOAST = 4


def confirm(context: Context, ask: PageRequest) -> Page:
    name = ask.parts["act"]
    record = context.reading().find(ask.parts["id"])
    offered = available_actions.offered(context, record)
    if name not in offered:
        state = record.authority if record.live and record.is_rule else record.standing
        title = lines.short_title(record.content.title)
        labels = ", ".join(forms.ACTIONS[each].label for each in offered)
        raise StrataError(
            "not_permitted",
            f"That is not open to you, as {title} stands ({state}). "
            + (f"You may: {labels}." if offered else "Ask an operator."),
        )
    options = {field: [ask.query[field]] for field in ("drop", "restamp") if field in ask.query}
    tried = forms.try_out(
        context, name, {"id": [record.id], "standing": [record.standing], **options}
    )
    values: dict[str, Any] = {
        "name": name,
        "record": record,
        "r": context.viewer.view(record),
        "tried": tried,
        # If it moved between the two readings, both are named, and the act is refused.
        "seen": ",".join(filter(None, (state_of([record]), tried.state))),
    }
    if name != "replace":
        return Page("confirm.html", **values)
    return Page("replace.html", **values, **_replace_fields(context, record))


def _replace_fields(context: Context, record: Record) -> dict[str, Any]:
    return {
        "parts": parts_of(record),
        "targets": context.reading().by_id(link.target for link in record.links),
        "as_sent": forms.as_sent,
    }


def confirm_drift(context: Context, ask: PageRequest) -> Page:
    """Ask whether to retire all the claims of one group of drift."""
    records = context.reading()
    ids = ask.query.get("ids", "").split()
    drift = inbox.drift(
        context, records, [records.find(key).id for key in ids[: inbox.DRIFTED_SHOWN]]
    )
    groups = (g for g in drift.groups if g.id == ask.parts["group"] and g.id in drift.mine)
    if not (group := next(groups, None)):
        raise StrataError("not_found", "That drift was settled, or its code changed. Look again.")
    tried = forms.try_out(context, "retire-drift", {"ids": drift.ids, "group": [group.id]})
    return Page("retire_drift.html", drift=drift, group=group, tried=tried)


def new(context: Context, ask: PageRequest) -> Page:
    kinds = [kind for kind in KINDS.values() if not kind.needs_command]
    chosen = ask.query.get("scope") or context.home
    return Page(
        "new.html", kinds=kinds, scopes=available_actions.writable_scopes(context), chosen=chosen
    )


def changes_endpoint(pages: Pages) -> Endpoint:
    """For each state in the query, say what has changed since, or give null."""

    async def answer(request: Request) -> Response:
        def changes(context: Context) -> list[str | None]:
            return [_change_since(context, state) for state in request.query_params.getlist("seen")]

        return replies.json(await pages.site.read(request, changes))

    return answer


def _change_since(context: Context, state: str) -> str | None:
    reading = context.reading()
    states = parse_state(state)
    for seen in states:
        try:
            record = reading.find(seen.id)
        except StrataError:
            return "It is no longer here."
        if news := what_changed(reading, record, seen):
            return f"{lines.short_title(record.content.title)}: {news}" if len(states) > 1 else news
    return None


class Done(Struct):
    """What the page tells its reader after an act."""

    message: str
    notices: list[str]
    location: str  # the page of the record that it is about


def endpoint(pages: Pages) -> Endpoint:
    async def perform(request: Request) -> Response:
        scripted = "application/json" in request.headers.get("accept", "")
        try:
            done = await _perform(pages, request)
        except StrataError as error:
            return replies.refusal(error) if scripted else pages.refusal(request, error)
        return replies.json(done) if scripted else RedirectResponse(done.location, 303)

    return perform


async def _perform(pages: Pages, request: Request) -> Done:
    name = request.path_params["act"]
    if not (action := forms.ACTIONS.get(name)):
        hint = suggest(name, forms.ACTIONS)
        raise StrataError("not_found", f"There is no act {name[:40]!r}. {hint}")
    body = (await request.body()).decode(errors="replace")
    form = forms.Form(parse_qs(body, keep_blank_values=True))
    operation, arguments = action.call(form)
    if registry.load(operation).is_act:
        arguments["seen"] = form.one("seen")
    request.state.retry_key = form.one("key")
    reply = await pages.site.call(request, operation, **arguments)
    done = _told(reply.result)
    done.notices = list(dict.fromkeys((*done.notices, *reply.notices)))
    return done


def _told(result: Any) -> Done:
    if isinstance(result, Replayed):
        title = lines.short_title(result["title"]) if "title" in result else "the record"
        message = f"That was done when it was first sent. See {title}."
        return Done(message, [], url("records", result["id"]))
    if isinstance(result, Filed):
        title = lines.short_title(result.title)
        message = f"{title} is filed in {result.scope}."
        if not result.ok:
            message = f"{title} is declined. {result.reason or ''}"
        elif result.authority == Authority.DIRECTIVE:
            message = f"{title} is filed in {result.scope}, and binds."
        return Done(message, list(result.pending()), url("records", result.id))
    effects: list[Effect] = result.effects
    if not effects:
        return Done("No record was changed.", [], "/inbox")
    message, *notices = (
        " ".join((f"{lines.short_title(effect.title)} {effect.summary}.", *effect.cautions))
        for effect in effects[:_EFFECTS_IN_TOAST]
    )
    if more := len(effects[_EFFECTS_IN_TOAST:]):
        notices.append(f"It reaches {plural(more, 'more record')}.")
    return Done(message, notices, url("records", effects[0].id))
