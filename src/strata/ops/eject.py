"""`strata eject`: leave Strata, with the rules and decisions in files that need no tool."""

from typing import Annotated

from msgspec import Struct

from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.exporters import collect, write_files
from strata.exporters.write_files import Written
from strata.harnesses import harness
from strata.model.errors import StrataError, plural
from strata.model.input import about
from strata.model.records import GLOBAL, TASK
from strata.model.values import Authority, Base
from strata.ops.export import DECLINED, adrs, declined_since, mention_unread
from strata.ops.sync_instructions import InstructionsEdit
from strata.ops.unregister import Unregister, Unregistered, unregister
from strata.store.index.where import DUPLICATE, LIVE, equal
from strata.system import text
from strata.views import lines

_NOTE = "These rules came from Strata, and are now kept by hand."
# The first is MADR's own, and is made if there is none.
_ADR_FOLDERS = ("docs/decisions", "docs/adr", "docs/adrs", "doc/adr", "docs/architecture/decisions")


class Eject(Request, kw_only=True):
    apply: Annotated[bool, about("Make the changes; without this they are only shown")] = False
    rules: Annotated[
        str | None, about("The file for the rules; AGENTS.md by default", metavar="FILE")
    ] = None
    decisions: Annotated[
        str | None, about("The folder for ADRs; by default the project's own", metavar="FOLDER")
    ] = None


class Rules(Struct):
    file: str
    rules: list[str]
    change: str  # created, updated, unchanged or left


class Ejected(Struct):
    ok: bool
    applied: bool
    rules: Rules
    decisions: Written
    wiring: Unregistered
    others: int  # live records that are neither rules nor decisions

    def render(self) -> str:
        file = lines.word(self.rules.file)
        count = plural(len(self.rules.rules), "rule")
        rows = [] if self.applied else ["A preview. Nothing changes until you add --apply.", ""]
        if self.rules.change == "left":
            rows.append(
                f"Left {file}, whose rules are kept by hand and differ from these. "
                "Delete its block to have it written again."
            )
        else:
            rows.append(f"{file}: {self.rules.change}, with {count}.")
        rows += [f"  {rule}" for rule in self.rules.rules]
        rows += ["", self.decisions.render(), "", self.wiring.render(), ""]
        rows.append("The ledger stays in .strata/, and `strata register` wires it in again.")
        if self.others:
            rows.append(
                f"It has {plural(self.others, 'other live record')}. "
                "`strata export --format markdown --to FOLDER` writes out everything."
            )
        return "\n".join(rows)


@operation(topic=Topic.SET_UP, order=70, files_only=True, example="eject --apply")
def eject(context: Context, request: Eject) -> Ejected:
    """Write the rules to AGENTS.md and decisions to ADRs, and take the wiring out.

    It shows what it would do, and does it with --apply. The ledger is not touched.
    """
    if context.checkout.trial:
        raise StrataError(
            "trial",
            "That would leave something to commit, and this clone is in a trial. "
            "To end it, run `strata unregister`. `strata export --private` writes out its records.",
        )
    root = context.checkout.root
    reading = context.reading()
    edit = InstructionsEdit.of(context, request.rules or str(root / "AGENTS.md"), _NOTE)
    usual = next((name for name in _ADR_FOLDERS if (root / name).is_dir()), _ADR_FOLDERS[0])
    path = write_files.destination(context, request.decisions or str(root / usual))
    if not context.checkout.holds(path):
        raise StrataError(
            "outside_project",
            f"{request.decisions or usual} leads out of the project. "
            "Name a folder inside it with --decisions.",
        )
    folder = write_files.open_folder(context, path, "madr")
    extract = collect.extract(context, reading, (~DUPLICATE & ~DECLINED) | declined_since(folder))
    pages = adrs(context, extract, folder, copy_ingested=False)
    change = _change(edit)
    # Every step is tried dry first, so that a refusal leaves the project as it was.
    for dry_run in (True, False) if request.apply else (True,):
        decisions = write_files.to_folder(context, "madr", folder, pages, dry_run=dry_run)
        if not dry_run and change in ("created", "updated"):
            edit.write()
        wiring = unregister(context, Unregister(dry_run=dry_run))

    mention_unread(context, reading, collect.SHARED)
    directives = LIVE & equal("authority", Authority.DIRECTIVE)
    if outside := reading.count(
        directives & (equal("scope", GLOBAL) | ~equal("base", Base.PROJECT))
    ):
        context.notices.append(
            f"Left out {plural(outside, 'global, pinned or private rule')}. "
            "`strata catalog --authority directive` lists them."
        )
    if edit.file == "AGENTS.md" and edit.rules:
        names = [each.own_instructions for each in harness.known() if each.own_instructions]
        context.notices += filter(None, (_unread(context, edit, name) for name in names))
    others = sum(
        record.live
        and (
            record.scope == TASK
            or (record.kind != "decision" and record.authority != Authority.DIRECTIVE)
        )
        for record in extract.records.values()
    )
    ok = change != "left" and decisions.ok and wiring.ok
    return Ejected(
        ok, request.apply, Rules(edit.file, edit.rules, change), decisions, wiring, others
    )


def _change(edit: InstructionsEdit) -> str:
    old = text.decode_code(edit.old)
    if edit.new == edit.old or not (edit.rules or "strata:begin" in old):
        return "unchanged"
    if _NOTE in old:
        return "left"
    return "updated" if edit.path.exists() else "created"


def _unread(context: Context, edit: InstructionsEdit, name: str) -> str | None:
    path = context.checkout.root / name
    if not path.is_file() or path.resolve() == edit.path or b"@AGENTS.md" in path.read_bytes():
        return None
    return f"A harness that reads {name} may not read AGENTS.md. Add the line `@AGENTS.md` to it."
