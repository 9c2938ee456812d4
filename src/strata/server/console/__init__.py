"""The console: pages that show what the fleet knows, and let its readers correct it."""

from starlette.routing import BaseRoute, Route

from strata.server.console import (
    actions,
    assets,
    browse,
    code,
    excerpt,
    fleet,
    inbox,
    record,
    reports,
    view_as,
)
from strata.server.console.pages import Pages


def routes(pages: Pages) -> list[BaseRoute]:
    views = {
        "/": fleet.fleet,
        "/scopes/{id}": fleet.scope,
        "/records": browse.record_list,
        "/records/{id}": record.record_page,
        "/records/{id}/{act}": actions.confirm,
        "/excerpts/{id}/file": excerpt.filing_form,
        "/code": code.code_page,
        "/new": actions.new,
        "/inbox": inbox.inbox,
        "/inbox/drift/{group}": actions.confirm_drift,
        "/declined": browse.declined,
        "/log": browse.log_page,
        "/freshness": reports.freshness_page,
        "/audit": reports.audit_page,
        "/reliability": reports.reliability_page,
        "/view-as": view_as.view_as,
    }
    return [
        *(Route(path, pages.endpoint(view)) for path, view in views.items()),
        Route("/acts/changes", actions.changes_endpoint(pages)),
        Route("/acts/{act}", actions.endpoint(pages), methods=["POST"]),
        Route("/static/{version}/{name}", assets.endpoint),
    ]
