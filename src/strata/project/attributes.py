"""The base's .gitattributes, which keeps git from converting its files or moving them into LFS.

Any other filter that the project puts on them is left on. It may be what encrypts them.
"""

import re

from strata.model.errors import StrataError
from strata.project.checkout import FOLDER, LEDGER, Checkout
from strata.system import files, git_filters, text
from strata.system.git import Repository, output, run

FILE = f"{FOLDER}/.gitattributes"
_ALWAYS = ("ledger/** -text", "* -ident -working-tree-encoding", ".git* -filter")
# Each rule that turns filters off, with a file that it covers.
_UNFILTERED = {
    "ledger/** -filter": f"{LEDGER}/2000-01-01/note-0.jsonl",
    "/config.toml -filter": f"{FOLDER}/config.toml",
    "/fleet.yaml -filter": f"{FOLDER}/fleet.yaml",
    "/pins.json -filter": f"{FOLDER}/pins.json",
    "signers/** -filter": f"{FOLDER}/signers/0.json",
}
_OTHER_FILTER = re.compile(r"(?m)^[^#\n]*\sfilter=(?!lfs\s|lfs$)")


def update(checkout: Checkout) -> bool:
    """Bring the rules up to date, and stage what leaves LFS. Returns whether the rules changed."""
    git = checkout.repository
    old = text.git_rules(checkout.root / FILE)
    leaving = in_lfs(git) if git else []  # first, since it heeds git's refusal of a repository
    kept = _filtered_on_purpose(git, old) if git else []
    wanted = [*_ALWAYS, *(rule for rule in _UNFILTERED if rule not in kept)]
    present = [line.strip() for line in old]
    new = [line for line in old if line.strip() not in kept]
    new += [rule for rule in wanted if rule not in present]
    for file in leaving:
        # Outside LFS, a pointer would be all that was left of the file.
        path = checkout.root / file
        if path.is_file() and (why := git_filters.withheld(path.read_bytes())):
            raise StrataError("filtered", f"{file} cannot be read: {why}. Then run this again.")
    if new != old:
        _write(checkout, new)
    if git and (leaving or set(kept).intersection(present)):
        _store_again(git)
    return new != old


def keep_encryption(checkout: Checkout) -> str | None:
    """Before a write, give way to a filter that the project took up later. Returns a notice."""
    git = checkout.repository
    if checkout.trial or not (git and _OTHER_FILTER.search("\n".join(_projects_rules(git)))):
        return None
    old = text.git_rules(checkout.root / FILE)
    if not _UNFILTERED.keys() & map(str.strip, old):
        return None
    kept = _filtered_on_purpose(git, old)
    new = [line for line in old if line.strip() not in kept]
    if new == old:
        return None
    _write(checkout, new)
    _store_again(git)
    return (
        f"The project has put a git filter on {FOLDER}/, which may encrypt it, so {FILE} "
        "leaves that on. Commit what is staged."
    )


def filters_on(git: Repository) -> set[str]:
    """The filters that git applies to the base's files."""
    how = git_filters.conversions(git.root, list(_UNFILTERED.values()))
    return {attributes["filter"] for attributes in how.values() if "filter" in attributes}


def is_converted(git: Repository) -> bool:
    """Whether git rewrites the base's files in a way that `update` would stop."""
    how = git_filters.conversions(git.root, list(_UNFILTERED.values())).values()
    return any(
        name != "filter" or value == git_filters.LFS for a in how for name, value in a.items()
    )


def in_lfs(git: Repository) -> list[str]:
    """The base's files that git's index holds as LFS pointers."""
    search = ("grep", "--cached", "--no-color", "-lzG", "-e", "^version https://git-lfs")
    listed = run(git.root, *search, "--", FOLDER) or b""
    return [file for file in listed.decode(errors="replace").split("\0") if file]


def _filtered_on_purpose(git: Repository, lines: list[str]) -> list[str]:
    """Those of our rules that would turn off a filter other than LFS."""
    with git_filters.empty_tree(git) as (tree, variables):
        theirs = {
            ".gitattributes": _projects_rules(git),
            FILE: [line for line in lines if line.strip() not in _UNFILTERED],
        }
        (tree / FOLDER).mkdir()
        for name, rules in theirs.items():
            (tree / name).write_bytes(text.git_rules_bytes(rules))
        how = git_filters.conversions(tree, list(_UNFILTERED.values()), variables)
    return [
        rule
        for rule, file in _UNFILTERED.items()
        if how.get(file, {}).get("filter", git_filters.LFS) != git_filters.LFS
    ]


def _store_again(git: Repository) -> None:
    """Git applies new attributes to a tracked file only once that is edited."""
    if git.staged(FOLDER):
        output(git.root, "add", "--renormalize", "--", FOLDER)


def _projects_rules(git: Repository) -> list[str]:
    path = git.root / ".gitattributes"
    return text.decode_code(path.read_bytes()).splitlines() if path.is_file() else []


def _write(checkout: Checkout, lines: list[str]) -> None:
    data = text.git_rules_bytes(lines)
    files.write_atomically(checkout.root / FILE, data, private=False)
