"""Noting what a command had that no tree holds: variables, ignored settings and git's filters.

A receipt notes them, so that a failure elsewhere can be put down to a difference. It shows no
value: each is reduced to a short mark, under a key that never leaves the user's own folder.
"""

import hashlib
import hmac
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from strata.evidence import commands, git_filters, git_trees
from strata.model.receipts import ROOT, Surroundings
from strata.project.checkout import FOLDER, Checkout, user_folder
from strata.project.trial import SURROUNDINGS_KEY
from strata.system import file_modes

_NAME_DIGITS = 7
_MARK_DIGITS = 4
_MOST_VARIABLES = 80
_MOST_FILES = 10
_FILE_BYTES = 256 * 1024
# These tell of the terminal, the login, the harness or where tools are, and always differ.
_AMBIENT = re.compile(
    r"_|(?:OLD)?PWD|(?:MAN|INFO|PYTHON|NODE_)?PATH|HOME|USER(?:NAME|PROFILE)?|LOGNAME|HOSTNAME|MAIL"
    r"|SHELL|SHLVL|PS\d|TE?MP(?:DIR)?|(?:COLOR)?TERM\w*|LINES|COLUMNS|EDITOR|VISUAL|PAGER|LESS\w*"
    r"|LS_?COLORS|(?:NO|FORCE)_COLOR|VIRTUAL_ENV\w*|SYSTEMROOT|CLAUDECODE|PYTEST_CURRENT_TEST"
    r"|(?:STRATA|CLAUDE|CODEX|GEMINI_CLI|OPENCODE|CURSOR|VSCODE|GIT|SSH|XDG|DBUS|TMUX|ITERM|NVM"
    r"|CONDA|HOMEBREW|RUNNER|ACTIONS|__CF)(?:_\w*)?|GITHUB_(?!TOKEN)\w+"
)
# Runtimes and test runners read these, so the project's code need not name them.
_READ_BY_TOOLS = """
    TZ PYTHONHASHSEED PYTHONWARNINGS PYTHONOPTIMIZE PYTHONUTF8 PYTEST_ADDOPTS PYTEST_PLUGINS
    PYTEST_DISABLE_PLUGIN_AUTOLOAD DJANGO_SETTINGS_MODULE FLASK_APP FLASK_ENV NODE_ENV NODE_OPTIONS
    BABEL_ENV RAILS_ENV RACK_ENV MIX_ENV RUSTFLAGS RUSTUP_TOOLCHAIN GOFLAGS GOOS GOARCH CGO_ENABLED
    CC CXX CFLAGS CXXFLAGS LDFLAGS JAVA_TOOL_OPTIONS MAVEN_OPTS SPRING_PROFILES_ACTIVE
    ASPNETCORE_ENVIRONMENT DATABASE_URL PGHOST PGPORT PGUSER PGPASSWORD PGDATABASE AWS_PROFILE
    AWS_REGION AWS_DEFAULT_REGION AWS_ACCESS_KEY_ID
"""
# A name as code reads a variable: quoted, after `$` or `env.`, destructured, or as a setting.
_NAMED = re.compile(
    r"""(?m)(?:[$"'`{(.%]|[{,] |^[ \t]*+)([A-Z][A-Z\d_]++)|\b([A-Za-z\d]++_\w++)"""
    r"""|(?:\$\{?|env\.|(?:environ(?:\.get)?|[Gg]etenv)[\[(]["'])(\w++)"""
)
_PREFIX = re.compile(r"""["'`]([A-Za-z][A-Za-z\d_]{0,30}_)["'`{$]""")
_LOOKED_UP = re.compile(
    r"""(?:environ(?:\.get)?[\[(]|[Gg]etenv\(|env\.|KeyError: |variable )["']?([A-Z][A-Z\d_]+)"""
)
_NOT_CODE = re.compile(rf"\.(?:md|rst|lock)$|-lock\.\w+$|^(?:\.github|{re.escape(FOLDER)})/")
_ENV_FILE = re.compile(r"(?:^|/)(?:\.env(?:rc|[.-][\w.-]+)?|[\w.-]+\.env|\.flaskenv|\.dev\.vars)$")
_SETTINGS_FILE = re.compile(
    r"(?i)(?:^|[/._-])(?:local|secrets?|credentials?|config|settings)(?:[._-][\w.-]*)?$"
    r"|\.(?:ini|cfg|conf|properties|npmrc|pem|key)$"
)
_NOT_SETTINGS = re.compile(r"(?:^|/)\.(?:claude|codex|cursor|gemini|idea|vscode)/|\.(?:log|pyc)$")


def is_settings_file(path: str) -> bool:
    """Whether an ignored file is one that a library may load without being told to."""
    named = _ENV_FILE.search(path) or _SETTINGS_FILE.search(path)
    return bool(named) and not _NOT_SETTINGS.search(path)


def note(checkout: Checkout, environment: Mapping[str, str]) -> Surroundings:
    """The surroundings of a command that is about to run in this checkout."""
    key = _user_key(checkout)
    marks = _variable_marks(key, checkout.root, environment)
    names = sorted(marks)[:_MOST_VARIABLES]
    return Surroundings(
        marked_by=_mark(key, b"") if key else "",
        variables="".join(name + marks[name] for name in names),
        files=tuple(_file_marks(key, checkout).items())[:_MOST_FILES],
        unfiltered=tuple(git_filters.unapplied(checkout.repository, checkout.root).items()),
    )


class SurroundingsDifference:
    """How this checkout and these variables differ from what a receipt noted."""

    def __init__(
        self, then: Surroundings | None, checkout: Checkout, environment: Mapping[str, str]
    ) -> None:
        self._then = then
        self._checkout = checkout
        self._environment = environment
        self._key = _user_key(checkout)
        self._comparable = bool(then and self._key and then.marked_by == _mark(self._key, b""))

    def difference(self, root: Path, files: list[str], output: str, *, strict: bool) -> str | None:
        """A difference that may explain a failure with this output, in a copy with these files.

        With `strict`, a value that cannot be compared counts as different.
        """
        earlier = dict(self._then.unfiltered) if self._then else {}
        for name, count in git_filters.unapplied(self._checkout.repository, root).items():
            if count > earlier.get(name, 0):
                return git_filters.describe(name)
        if not self._then:
            return self._unset_variable(output)
        return self._file(self._then, strict) or self._variable(
            self._then, root, files, output, strict
        )

    def _unset_variable(self, output: str) -> str | None:
        """An unset variable that the output names. A receipt that noted none may have had it."""
        for name in _LOOKED_UP.findall(output):
            if name not in self._environment:
                return f"it reads {name}, which is not set here"
        return None

    def _change(self, then: str | None, now: str | None, strict: bool) -> str | None:
        if then is None:
            return "is here, and was not there for its receipt"
        if now is None:
            return "was there for its receipt, and is not here"
        if self._comparable:
            return None if then == now else "is not as it was for its receipt"
        return "may not be as it was for its receipt" if strict else None

    def _file(self, then: Surroundings, strict: bool) -> str | None:
        earlier = dict(then.files)
        now = _file_marks(self._key, self._checkout)
        added = filter(_ENV_FILE.search, now) if len(earlier) < _MOST_FILES else ()
        for path in dict.fromkeys((*earlier, *added)):
            if change := self._change(earlier.get(path), now.get(path), strict):
                return f"{path}, which git ignores, {change}"
        return None

    def _variable(
        self, then: Surroundings, root: Path, files: list[str], output: str, strict: bool
    ) -> str | None:
        earlier = dict(re.findall(f"(.{{{_NAME_DIGITS}}})(.{{{_MARK_DIGITS}}})", then.variables))
        now = _variable_marks(self._key, self._checkout.root, self._environment)
        # Of a great many variables, a receipt notes only those whose hashes come first.
        last = max(earlier) if len(earlier) >= _MOST_VARIABLES else "g"
        changes = {}
        for hashed in earlier.keys() | now.keys():
            if hashed <= last:
                change = self._change(earlier.get(hashed), now.get(hashed), strict)
            else:
                change = "may not be as it was for its receipt" if strict else None
            if change:
                changes[hashed] = change
        if not changes:
            return None
        for name in _names_read(root, files, output):
            if change := changes.get(_hash_name(name)):
                return f"the variable {name} {change}"
        return None


def _names_read(root: Path, files: list[str], output: str) -> Iterator[str]:
    """The names of variables that the command may have read, the likeliest first."""
    yield from dict.fromkeys(re.findall(r"\b[A-Z][A-Z\d_]+\b|\b[a-z\d]+_\w+", output))
    yield from (name.upper() for name in re.findall(r"\b[a-z\d]+_\w+", output))
    if re.search(r"Unicode\w+Error|(?i:locale)", output):
        yield from ("LC_ALL", "LC_CTYPE", "LANG")
    seen: set[str] = set()
    for file in files:
        path = root / file
        with suppress(OSError):
            if _NOT_CODE.search(file) or not path.is_file() or path.stat().st_size > _FILE_BYTES:
                continue
            text = path.read_bytes().decode(errors="replace")
            # Settings libraries read `app_mode` from APP_MODE, or `mode` after a prefix.
            names = {exact or (a or b).upper() for a, b, exact in _NAMED.findall(text)}
            for prefix in sorted(set(_PREFIX.findall(text)))[:5]:
                names.update(f"{prefix}{word}".upper() for word in set(re.findall(r"\w+", text)))
            yield from sorted(names - seen)
            seen |= names
    yield from _READ_BY_TOOLS.split()


def _hash_name(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:_NAME_DIGITS]


def _mark(key: bytes, value: bytes) -> str:
    """A short keyed hash. With no key all values get the same, or they could be guessed."""
    return hmac.new(key, value if key else b"", "sha256").hexdigest()[:_MARK_DIGITS]


def _variable_marks(key: bytes, root: Path, environment: Mapping[str, str]) -> dict[str, str]:
    return {
        _hash_name(name): _mark(key, os.fsencode(f"{name}={commands.moved(value, root, ROOT)}"))
        for name, value in environment.items()
        if not _AMBIENT.fullmatch(name)
    }


def _file_marks(key: bytes, checkout: Checkout) -> dict[str, str]:
    ignored = git_trees.ignored(checkout.repository) if checkout.repository else []
    settings = [path for path in ignored if is_settings_file(path) and path.isprintable()]
    marks = {}
    for path in sorted(settings, key=lambda path: (not _ENV_FILE.search(path), len(path), path)):
        with suppress(OSError):
            if (checkout.root / path).is_file():
                with (checkout.root / path).open("rb") as file:
                    marks[path] = _mark(key, os.fsencode(path) + file.read(_FILE_BYTES))
    return marks


def _user_key(checkout: Checkout) -> bytes:
    """The user's key, made on first use. Empty if it cannot be kept outside the project."""
    path = user_folder() / SURROUNDINGS_KEY
    if checkout.holds(path.resolve()):
        return b""
    if checkout.trial and not path.exists():  # so that the trial leaves nothing in the user's home
        path = checkout.trial / SURROUNDINGS_KEY
    with suppress(OSError):
        if not path.exists():
            file_modes.make_private_folder(path.parent)
            with open(path, "xb", opener=file_modes.private_opener) as file:
                file.write(os.urandom(32))
    with suppress(OSError):
        return path.read_bytes()
    return b""
