"""The files that make a folder a base. Whatever is there already is kept."""

from collections.abc import Mapping
from pathlib import Path

from strata.model.errors import StrataError, suggest
from strata.model.events import FORMAT_VERSION
from strata.project.checkout import FOLDER, Checkout
from strata.system import files, text
from strata.system.git import DETACHED

TEMPLATES = ("minimal", "dev-team", "research-group", "support-org")

_CONFIG = f"""\
# The format of this base. `strata migrate` changes it; people do not.
version = {FORMAT_VERSION}

# The branch on which memory counts as merged. The default is origin's, else main, master or trunk.
# default_branch = "develop"

# A brief's size in tokens.
# brief_budget = 2000
"""
# A repository that ignores *.jsonl would otherwise never commit its memory.
_IGNORE_RULES = ("/cache/", "!/ledger/", "!/ledger/*/", "!*.jsonl", "*.tmp")


def template(name: str) -> bytes:
    if name not in TEMPLATES:
        raise StrataError(
            "unknown_template", f"{name!r} is no template. {suggest(name, TEMPLATES)}"
        )
    return (Path(__file__).with_name("templates") / f"{name}.yaml").read_bytes()


def config(checkout: Checkout) -> bytes:
    git = checkout.repository
    branch = git.branch if git and not git.default_refs(None) else DETACHED
    if branch in ("main", "master") or branch.startswith(DETACHED):
        return _CONFIG.encode()
    # Nothing else would tell us later which branch that is.
    quoted = branch.replace('"', '\\"')
    return _CONFIG.replace('# default_branch = "develop"', f'default_branch = "{quoted}"').encode()


def taken_over(theirs: bytes) -> bytes:
    """strata-mem's config.toml with our version above it, which both programs can read."""
    ours = _CONFIG.partition("\n\n")[0]
    return f"{ours}\n\n{text.decode(theirs, 'config.toml')}".encode()


def create(checkout: Checkout, fleet: bytes) -> list[str]:
    """Write what is missing, and return the files' names."""
    wanted = {"fleet.yaml": fleet, "config.toml": config(checkout)}
    return bring(checkout, {n: d for n, d in wanted.items() if not (checkout.folder / n).exists()})


def bring(checkout: Checkout, settings: Mapping[str, bytes]) -> list[str]:
    if checkout.database:
        checkout.database.add_settings(settings)
        return [checkout.shown(checkout.folder / name) for name in settings]
    written = add_git_rules(checkout)
    # config.toml goes last, since it is what marks the folder as a base.
    for name in sorted(settings, key=lambda name: name == "config.toml"):
        files.write_atomically(checkout.folder / name, settings[name], private=False)
        written.append(checkout.shown(checkout.folder / name))
    return written


class Rehearsal(Checkout):
    """A checkout that is no base yet, with its settings and its index in a scratch folder."""

    def __init__(self, checkout: Checkout, scratch: Path) -> None:
        super().__init__(checkout.root, checkout.repository)
        self.cache = scratch
        (scratch / "config.toml").write_bytes(config(checkout))

    def settings(self, name: str) -> Path:
        return self.cache / name


def settings_of(checkout: Checkout) -> dict[str, Path]:
    """The settings and signers that a base has, by their names in .strata/."""
    from strata.project import keys

    paths = {name: checkout.settings(name) for name in ("config.toml", "fleet.yaml", "pins.json")}
    root = checkout.folder.parent  # a database's settings are a copy, outside any checkout
    for file in sorted(keys.on_disk(root).files.values()):
        paths[file.removeprefix(f"{FOLDER}/")] = root / file
    return {name: path for name, path in paths.items() if path and path.exists()}


def add_git_rules(checkout: Checkout) -> list[str]:
    from strata.project import attributes

    if checkout.trial:
        return []
    written = [attributes.FILE] if attributes.update(checkout) else []
    path = checkout.folder / ".gitignore"
    old = text.git_rules(path)
    if missing := [rule for rule in _IGNORE_RULES if rule not in map(str.strip, old)]:
        data = text.git_rules_bytes(old + missing)
        files.write_atomically(path, data, private=False)
        written.append(checkout.shown(path))
    return written


def ignored_by_git(checkout: Checkout) -> str | None:
    """The rule that keeps new ledger files out of git, if there is one."""
    probe = ".strata/ledger/2000-01-01/note-0.jsonl"
    git = checkout.repository
    if git is None or git.text("check-ignore", "-q", "--no-index", probe) is None:
        return None
    return (git.text("check-ignore", "-v", "--no-index", probe) or "").partition("\t")[0]
