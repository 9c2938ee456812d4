"""One exchange with git's remote: commit the new ledger files, merge what is there, and push.

Reaching the default branch is how a directive is approved, and nobody reviews these commits. So a
file that holds an agent's act on a directive that is still waiting stays uncommitted.
"""

import os
from pathlib import Path

from strata.model.errors import StrataError
from strata.ops.context import Context
from strata.store import git, ledger
from strata.store.checkout import LEDGER
from strata.store.git import Repository
from strata.store.where import WAITING, equal

_SECONDS = 120
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def _failure(message: str) -> StrataError:
    return StrataError("git_failed", message)


def upstream(root: Path) -> tuple[Repository, str, str]:
    """With the remote, and the branch there, that the checkout follows."""
    if repository := Repository.at(root):
        names = (f"branch.{repository.branch}.{name}" for name in ("remote", "merge"))
        remote, branch = (repository.text("config", "--get", name) for name in names)
        if remote and branch:
            return repository, remote, branch
    raise _failure("--sync needs a branch that follows a remote's. Run `git push -u` first.")


def to_commit(context: Context) -> list[str]:
    repository = upstream(context.checkout.root)[0]
    listing = ("ls-files", "-z", "--others", "--modified", "--exclude-standard", "--", LEDGER)
    with context.store.writing():
        files = [file for file in repository.paths(*listing) if ledger.is_read(file)]
        unsettled = context.unfiltered().values("id", equal("authority", "pending") | WAITING)
    waiting, paths = {row[0] for row in unsettled}, {f: repository.root / f for f in files}
    return [
        file
        for file, path in paths.items()
        if path.is_file()  # a deletion is no act of ours
        if not any(
            event.record in waiting and not event.author.is_operator
            for _, event in ledger.sound(path.read_bytes())
        )
    ]


def exchange(root: Path, files: list[str]) -> None:
    repository, remote, branch = upstream(root)

    def ran(*arguments: str, stdin: bytes = b"") -> bool:
        silent = {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
        done = git.run(root, *arguments, stdin=stdin, variables=silent, seconds=_SECONDS)
        return done is not None

    if any((repository.own / name).exists() for name in _UNDER_WAY):
        raise _failure("A merge or a rebase is under way in the served checkout. Finish it.")
    named = ("--pathspec-from-file=-", "--pathspec-file-nul")
    paths, message = b"\0".join(map(os.fsencode, files)), "Add what was filed through the server"
    if files and not ran("add", *named, stdin=paths):
        raise _failure("git could not add the ledger's new files. See `git status`.")
    if files and not ran("commit", "--only", "-m", message, *named, stdin=paths):
        ran("reset", "--quiet", *named, stdin=paths)  # so that the next run finds them again
        raise _failure("git could not commit. Check user.name, user.email and the commit hooks.")
    if not ran("fetch", "--quiet", "--", remote):
        raise _failure(f"git could not fetch from {remote}. Try `git fetch` in the checkout.")
    if not ran("merge", "--quiet", "--no-edit", "@{upstream}"):
        ran("merge", "--abort")
        raise _failure("git could not merge, and nothing was changed. Run `git pull` by hand.")
    ours = ("log", "-z", "--name-only", "--format=", "--no-renames", "@{upstream}..HEAD")
    changed = [file.strip("\n") for file in repository.paths(*ours)]
    if any(not file.startswith(f"{LEDGER}/") for file in changed):
        raise _failure("The checkout has unpushed commits of other files. Push or drop them.")
    if changed and not ran("push", "--quiet", "--", remote, f"HEAD:{branch}"):
        raise _failure(f"git could not push to {remote}. It will try again.")
