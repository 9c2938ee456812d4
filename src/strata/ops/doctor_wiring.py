"""Part of `doctor`: checks git, the base, the sources and the models."""

from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from strata.core.context import Context
from strata.llm import configured, embedding
from strata.local import evaluations, model_usage
from strata.model.errors import StrataError, plural
from strata.project import attributes, scaffold
from strata.project.checkout import LEDGER
from strata.project.config import load_config
from strata.store.index import changed_in_place, soundness
from strata.store.index.scan import UNREAD
from strata.system.git import refusal, require_recent
from strata.system.installer import how_to_add
from strata.views import lines


class Health(Struct, frozen=True):
    name: str
    state: Literal["ok", "untried", "warning", "failed"]  # `ok` is for what was seen to work
    detail: str
    fix: str | None = None
    last_brief: str | None = None

    def render(self) -> str:
        fix = f"\n{'':22}Fix: {lines.printable(self.fix)}" if self.fix else ""
        return f"{self.name:13}{self.state:9}{lines.printable(self.detail)}{fix}"


def failure(name: str, error: StrataError) -> Health:
    """Make a failure of an error, whose last sentence is its next step."""
    cause, stop, step = error.message.rpartition(". ")
    if not stop:
        return Health(name, "failed", error.message, "Correct it, and run `strata doctor` again.")
    return Health(name, "failed", f"{cause}.", step)


def of_base(context: Context) -> list[Health]:
    """Check the base. Each check needs those before it, so they end at the first that fails."""
    if not context.checkout.settings("config.toml"):
        _ = context.store  # says that there is no base
    checks: dict[str, Callable[[Context], Health | None]] = {
        "git": _git,
        "config": _config,
        "index": _index,
        "fleet": _fleet,
        "binding": _binding,
        "model": _model,
        "ledger": _ledger,
        "filters": _filters,
        "target": _target,
    }
    results = []
    for name, check in checks.items():
        try:
            if health := check(context):
                results.append(health)
        except StrataError as error:
            return [*results, failure(name, error)]
    return results


def _git(context: Context) -> Health | None:
    checkout = context.checkout
    if refused := refusal(checkout.root):
        raise refused
    if not checkout.repository:
        return None
    return Health("git", "ok", f"version {require_recent(checkout.root)}")


def _config(context: Context) -> Health:
    checkout = context.checkout
    ignored: list[str] = []
    path = checkout.settings("config.toml") or checkout.folder / "config.toml"
    config = load_config(path, checkout.shown(path), ignored)
    if ignored:
        return Health("config", "warning", " ".join(ignored), "Correct the key, or upgrade Strata.")
    return Health("config", "ok", f"{checkout.shown(path)}, format version {config.version}")


def _index(context: Context) -> Health:
    if unread := context.store.index.get(UNREAD):
        raise StrataError("git_failed", unread.decode())
    store = context.store
    soundness.check_structure(store.index.db)
    changed_in_place.read_again(
        store.index, changed_in_place.changed_anywhere(store.index, context.checkout)
    )
    if damage := store.damage():
        detail = f"It skips {plural(len(damage), 'damaged line')}. {' '.join(damage[:3])}"
        return Health("index", "warning", detail, store.ON_DAMAGE)
    return Health("index", "ok", "up to date with the ledger")


def _fleet(context: Context) -> Health:
    return Health("fleet", "ok", plural(len(context.fleet.active), "active scope"))


def _binding(context: Context) -> Health:
    context.reading()  # refuses an agent that has no scope to read from
    who = context.binding
    if who.is_operator:
        return Health("binding", "ok", "an operator")
    known = {"harness": who.harness, "scope": context.home, "skill": who.skill}
    detail = ", ".join(("an agent", *(f"{name} {it}" for name, it in known.items() if it)))
    if who.lineage == "unknown":
        fix = "Set STRATA_MODEL to the model's name."
        return Health("binding", "warning", f"{detail}; its checks are never independent.", fix)
    return Health("binding", "ok", f"{detail}, lineage {who.lineage}")


def _model(context: Context) -> Health:
    vectors = embedding.vectors(context, download=False)
    if not isinstance(vectors, str):
        if waiting := len(vectors.waiting()):
            detail = f"It loads, with {plural(waiting, 'record')} not yet embedded."
            return Health("model", "warning", detail, "Run `strata index`.")
        if vectors.remote:
            return Health("model", "untried", "Every record is embedded. No request was sent.")
        return Health("model", "ok", "it loads, and every record is embedded")
    if vectors.endswith("`none`"):
        return Health("model", "ok", "turned off, so search is by keyword")
    cause, _, step = vectors.partition("; ")
    fix = f"{step[:1].upper()}{step[1:]}." if step else "Correct `embedding_model`."
    return Health("model", "warning", f"Search is by keyword only: {cause}.", fix)


def of_sources(context: Context) -> list[Health]:
    """Say how much of the project's documents and history has been read."""
    sources = context.sources
    if sources.has_nowhere_to_write:
        detail = "There is nowhere to keep the index of documents and history."
        return [Health("sources", "warning", detail, "Make .git or .strata writable.")]
    if not sources.folder:
        return []
    documents = 0
    commits = 0
    unreadable: list[str] = []
    with sources.tolerating_faults():
        if passages := sources.passages:
            documents = passages.count_files()
            unreadable = list(passages.problems())
        if history := sources.history:
            commits = history.count_kept()
    read = f"read {plural(documents, 'document')} and {plural(commits, 'commit')}"
    if sources.is_behind:
        return [Health("sources", "warning", f"It has {read} so far.", "Run `strata index`.")]
    if unreadable:
        detail = f"It has {read}, and cannot read {plural(len(unreadable), 'document')}."
        return [Health("sources", "warning", detail, "Run `strata index` to see why.")]
    return [Health("sources", "ok", read)]


def of_models(context: Context) -> list[Health]:
    """Check the generative models that the user has turned on. None is contacted."""
    results = []
    for job in ("manager", "memorize", "evaluator"):
        try:
            client = configured.client(context, job)
        except StrataError as error:
            results.append(failure(job, error))
            continue
        if not client:
            continue
        sdk = client.endpoint.api
        if not find_spec(sdk):
            results.append(Health(job, "failed", "Its SDK is missing.", how_to_add(sdk)))
        else:
            model = client.endpoint.model
            calls = (use for use in model_usage.since(context.checkout, "") if use.model == model)
            if any(use.calls > use.failures for use in calls):
                uses = Health(job, "ok", f"uses {model}")
            else:
                uses = Health(job, "untried", f"uses {model}, which has not answered here yet")
            results.append(_evaluator(context, uses) if job == "evaluator" else uses)
    return results


def _evaluator(context: Context, uses: Health) -> Health:
    """Report the evaluator's runs. Nobody watches it, so this is where its failures show."""
    runs = [run for run in evaluations.logged(context.checkout) if run.outcome != "started"]
    if not runs:
        return uses
    last = runs[-1]
    counts = Counter(run.outcome for run in runs)
    tally = ", ".join(f"{outcome} {count:,}" for outcome, count in counts.most_common())
    detail = f"{uses.detail}; of {plural(len(runs), 'session')}: {tally}."
    if last.outcome not in ("failed", "timeout"):
        return Health(uses.name, uses.state, detail)
    fix = last.detail or "Raise `model_timeout` in your config.toml."
    return Health(uses.name, "warning", f"{detail} The last, on {last.at[:10]}, failed.", fix)


def _ledger(context: Context) -> Health:
    git = context.checkout.repository
    if not git:
        return Health("ledger", "ok", "not in git, so it stays in this folder")
    if context.checkout.trial:
        private = context.checkout.shown(context.checkout.ledgers["private"])
        return Health("ledger", "ok", f"This is a trial, so new records are private, in {private}.")
    if rule := scaffold.ignored_by_git(context.checkout):
        return Health("ledger", "warning", "git ignores it.", f"Remove the rule at {rule}.")
    uncommitted = git.paths("status", "--porcelain", "-z", "-uall", "--no-renames", "--", LEDGER)
    if uncommitted:
        detail = f"{plural(len(uncommitted), 'uncommitted file')}, which teammates do not have."
        return Health("ledger", "warning", detail, f"Run `git add {LEDGER}` and commit.")
    return Health("ledger", "ok", "every file is committed")


def _filters(context: Context) -> Health | None:
    git = context.checkout.repository
    if not git or context.checkout.database or context.checkout.trial:
        return None
    if attributes.is_converted(git) or attributes.in_lfs(git):
        detail = "git converts the base's files, or keeps them in LFS, so a clone may lack them."
        return Health("filters", "warning", detail, "Run `strata migrate`, and commit .strata.")
    if names := ", ".join(sorted(attributes.filters_on(git))):
        detail = f"The base is behind git's filter {names}, which each clone and CI must set up."
        return Health("filters", "ok", detail)
    return None


def _target(context: Context) -> Health | None:
    """Whether the branch on which memory counts as merged is the real default branch."""
    from strata.check import target

    git = context.checkout.repository
    if not (git and context.store.index.tips) or context.checkout.database:
        return None
    try:
        ref = target.default(git, context.store.config)
    except StrataError as error:
        return replace(failure("target", error), state="warning")
    if context.store.config.default_branch:
        return None
    is_read = ref.endswith(f"/{git.default_name}")
    if is_read and git.origin_head in (None, git.default_name) and not git.origin_head_dangles:
        return None
    detail = f"origin/HEAD is out of date. The default branch is {ref}."
    return Health("target", "warning", detail, "Run `git remote set-head origin --auto`.")
