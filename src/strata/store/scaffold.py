"""The files that make a folder a base. Whatever is there already is kept."""

from pathlib import Path

from strata.model.errors import StrataError, suggest
from strata.model.events import FORMAT_VERSION
from strata.store import files, text
from strata.store.checkout import Checkout
from strata.store.git import DETACHED

TEMPLATES = ("minimal", "dev-team", "research-group", "support-org")

_CONFIG = f"""\
# The format of this base. `strata migrate` changes it; people do not.
version = {FORMAT_VERSION}

# The branch on which memory counts as merged. The default is origin's, else main, master or trunk.
# default_branch = "develop"

# A brief's size in tokens.
# brief_budget = 2000
"""
_GIT_RULES = {
    ".gitattributes": ("ledger/** -text",),
    # A repository that ignores *.jsonl would otherwise never commit its memory.
    ".gitignore": ("/cache/", "!/ledger/", "!/ledger/*/", "!*.jsonl", "*.tmp"),
}


def template(name: str) -> bytes:
    if name not in TEMPLATES:
        raise StrataError(
            "unknown_template", f"{name!r} is no template. {suggest(name, TEMPLATES)}"
        )
    return (Path(__file__).with_name("templates") / f"{name}.yaml").read_bytes()


def create(checkout: Checkout, fleet: bytes) -> list[str]:
    """Write what is missing, and return the files' names."""
    config, git = _CONFIG, checkout.repository
    branch = git.branch if git and not git.default_refs(None) else DETACHED
    if branch not in ("main", "master") and not branch.startswith(DETACHED):
        # Nothing else would tell us later which branch that is.
        quoted = branch.replace('"', '\\"')
        config = config.replace('# default_branch = "develop"', f'default_branch = "{quoted}"')
    written = add_git_rules(checkout)
    # config.toml goes last, since it is what marks the folder as a base.
    for name, data in (("fleet.yaml", fleet), ("config.toml", config.encode())):
        if not (path := checkout.folder / name).exists():
            files.write_atomically(path, data)
            written.append(checkout.shown(path))
    return written


def add_git_rules(checkout: Checkout) -> list[str]:
    written = []
    for name, rules in _GIT_RULES.items():
        path = checkout.folder / name
        old = (
            text.decode(path.read_bytes(), name, legacy=True).splitlines() if path.exists() else []
        )
        if missing := [rule for rule in rules if rule not in map(str.strip, old)]:
            files.write_atomically(path, "".join(f"{line}\n" for line in old + missing).encode())
            written.append(checkout.shown(path))
    return written


def ignored_by_git(checkout: Checkout) -> str | None:
    """The rule that keeps new ledger files out of git, if there is one."""
    probe, git = ".strata/ledger/2000-01-01/note-0.jsonl", checkout.repository
    if git is None or git.text("check-ignore", "-q", "--no-index", probe) is None:
        return None
    return (git.text("check-ignore", "-v", "--no-index", probe) or "").partition("\t")[0]
