"""A change beside the branch that it is to join: memory as it is there, and as it would be."""

from os.path import exists

from strata.anchors.drift import merge_base
from strata.model.errors import StrataError
from strata.review import settings, snapshots
from strata.store import keys, ledger
from strata.store.checkout import FOLDER
from strata.store.git import Repository


class Comparison:
    def __init__(self, git: Repository, ref: str | None) -> None:
        tags = {row[2:]: row[0] for row in git.paths("ls-files", "-z", "-t")}
        self.tracked = tags.keys()
        # What a sparse checkout leaves out is not deleted: the index holds it.
        self.left_out = {f for f, tag in tags.items() if tag == "S" and not exists(git.root / f)}
        wanted = (f":{file}" for file in self.left_out if file.startswith(f"{FOLDER}/"))
        indexed = {name[1:]: data for name, data in git.blobs(wanted)}
        self.git, self.own_settings = git, settings.on_disk(git.root, indexed)
        full = ref or settings.default_ref(git, self.own_settings.config)
        self.ref = ref or full.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        self.merging = (git.own / "MERGE_HEAD").exists()
        self.base = _base(git, full, self.merging)
        self.tip = git.commit(full) or self.base
        self.settings, self.base_settings = settings.at(git, self.tip), settings.at(git, self.base)
        fault = self.settings.faults.get(settings.CONFIG)
        if fault and fault.code == "unknown_version":
            raise StrataError(fault.code, f"On {self.ref}, {fault.message}")

        self.own_keys = keys.on_disk(git.root, indexed)
        self.keys, self.base_keys = keys.at(git, self.tip), keys.at(git, self.base)

        reader = snapshots.Snapshots()
        self.own = reader.on_disk(git.root)
        for file in sorted(filter(ledger.is_read, indexed)):
            self.own.take(file, list(ledger.lines(indexed[file])))
        self.start, self.target = reader.at(git, self.base), reader.at(git, self.tip)
        if not (self.own_settings.files or self.settings.files or self.target.events):
            raise StrataError(
                "no_base", f"There is no Strata base here or on {self.ref}. Run `strata init`."
            )
        own, start, target = self.own.events, self.start.events, self.target.events
        self.removed = {k: e for k, e in target.items() if k in start and k not in own}
        self.added = {k: e for k, e in own.items() if k not in start and k not in target}
        self.merged = {k: e for k, e in target.items() if k not in self.removed} | self.added
        self.before = snapshots.records(target)
        self.after = snapshots.refolded(self.before, target, self.merged)

        own_fleet = self.own_settings.fleet
        # A branch with no usable fleet has nothing to hold the change to but the change's own.
        self.fleet = self.settings.fleet or own_fleet
        edits_fleet = own_fleet != self.base_settings.fleet
        self.fleet_after = (own_fleet if edits_fleet else None) or self.fleet


def _base(git: Repository, ref: str, merging: bool) -> str:
    try:
        base = merge_base(git, ref)
    except StrataError as error:
        if not (git.common / "shallow").exists():
            raise
        raise StrataError(
            error.code,
            f"This clone is shallow, and lacks {ref!r} or the commit at which the change left it. "
            "Set `fetch-depth: 0` in actions/checkout, or run "
            "`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`.",
        ) from None
    # While a merge is being committed, the working tree already holds the other side's work.
    return (merging and git.text("merge-base", ref, "HEAD", "MERGE_HEAD")) or base
