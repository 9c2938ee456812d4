"""Compares a change with the branch that it is to join: memory there, and as it would be."""

from os.path import exists
from pathlib import Path

from strata.anchors.drift import merge_base
from strata.anchors.working_tree import WorkingTree
from strata.check import settings, snapshots, target
from strata.check.reach import Reach
from strata.model.errors import StrataError
from strata.project import keys
from strata.project.checkout import FOLDER, LEDGER
from strata.store.ledger import ledger_files
from strata.system import git_filters
from strata.system.git import Repository, output


class Comparison:
    """The ledger, settings and keys in three places: the working tree (`own`), the merge base
    (`base`, `start`) and the target's tip. `before` and `after` are the target's records without
    and with the change. Of the ledger, all these hold only what is within the change's `Reach`."""

    def __init__(
        self,
        git: Repository,
        cache: Path,
        tree: WorkingTree,
        ref: str | None,
        *,
        for_push: bool = False,
    ) -> None:
        tags = {row[2:]: row[0] for row in git.paths("ls-files", "-z", "-t")}
        self.tracked = tags.keys()
        # What a sparse checkout leaves out is not deleted: the index holds it.
        self.left_out = {f for f, tag in tags.items() if tag == "S" and not exists(git.root / f)}
        indexed = _from_index(git, self.left_out)
        self.git = git
        self.own_settings = settings.on_disk(git.root, indexed)
        if ref:
            full = target.named(git, ref)
        else:
            full = target.default(git, self.own_settings.config, for_push=for_push)
        self.ref = full.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        self.merging = (git.own / "MERGE_HEAD").exists()
        self.base = _base(git, full, self.merging)
        self.tip = git.commit(full) or self.base
        _require_folders(git, self.tip, self.ref)
        self.settings = settings.at(git, self.tip)
        self.base_settings = settings.at(git, self.base)
        fault = self.settings.faults.get(settings.CONFIG)
        if fault and fault.code == "unknown_version":
            raise StrataError(fault.code, f"On {self.ref}, {fault.message}")

        self.own_keys = keys.on_disk(git.root, indexed)
        self.keys = keys.at(git, self.tip)
        self.base_keys = keys.at(git, self.base)

        self.reach = Reach(git, cache, self.tracked, tree)
        self.own, self.start, self.target = self.reach.snapshots(self.base, self.tip, indexed)
        has_events = self.target.events or self.reach.alike
        if not (self.own_settings.files or self.settings.files or has_events):
            raise StrataError(
                "no_base", f"There is no Strata base here or on {self.ref}. Run `strata init`."
            )
        own, start, theirs = self.own.events, self.start.events, self.target.events
        self.removed = {k: e for k, e in theirs.items() if k in start and k not in own}
        self.added = {k: e for k, e in own.items() if k not in start and k not in theirs}
        self.merged = {k: e for k, e in theirs.items() if k not in self.removed} | self.added
        self.before = snapshots.records(theirs)
        self.after = snapshots.refolded(self.before, theirs, self.merged)

        own_fleet = self.own_settings.fleet
        # A branch with no usable fleet has nothing to hold the change to but the change's own.
        self.fleet = self.settings.fleet or own_fleet
        edits_fleet = own_fleet != self.base_settings.fleet
        self.fleet_after = own_fleet if edits_fleet and own_fleet else self.fleet


def _from_index(git: Repository, left_out: set[str]) -> dict[str, bytes]:
    """Read the base's files that a sparse checkout leaves out."""
    if not any(file.startswith(f"{FOLDER}/") for file in left_out):
        return {}
    blobs = {file: blob for file, blob in git.staged(FOLDER).items() if file in left_out}
    events = {file: blob for file, blob in blobs.items() if ledger_files.is_read(file)}
    return {
        **settings.read(git, git_filters.INDEX, blobs),
        **keys.read(git, git_filters.INDEX, blobs),
        **dict(ledger_files.committed(git, git_filters.INDEX, events)),
    }


def _require_folders(git: Repository, commit: str, name: str) -> None:
    """Refuse a base that is a link or a submodule. Git lists no file there, and so no rule."""
    for folder in (FOLDER, LEDGER):
        for entry in git.paths("ls-tree", "-z", commit, "--", folder):
            if not entry.startswith("040000"):
                raise StrataError(
                    "linked_base",
                    f"On {name}, {folder} is a link or a submodule, so its rules cannot be read. "
                    "Commit it there as a real folder.",
                )


def _base(git: Repository, ref: str, merging: bool) -> str:
    try:
        base = merge_base(git, ref)
    except StrataError as error:
        if git.tip(ref) and git.tip("HEAD"):  # so git may have found the repository corrupt
            output(git.root, "rev-list", "--count", ref, "HEAD", "--")
        if not (git.common / "shallow").exists():
            raise
        raise StrataError(
            error.code,
            f"This clone is shallow, and lacks {ref!r} or the commit at which the change left it. "
            "Set `fetch-depth: 0` in actions/checkout, or run "
            "`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`.",
        ) from None
    # While a merge is being committed, the working tree already holds the other side's work.
    if merging:
        return git.text("merge-base", ref, "HEAD", "MERGE_HEAD") or base
    return base
