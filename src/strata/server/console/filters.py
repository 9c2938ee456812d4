"""The templates' filters. Whatever they return is escaped, unless it is `Markup`."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from markupsafe import Markup

from strata.model.errors import plural
from strata.model.events import Author, short
from strata.model.receipts import ROOT
from strata.views import excerpt_lines
from strata.views.lines import printable
from strata.views.record import clipped

_SPANS = (("year", 31_536_000), ("month", 2_592_000), ("day", 86_400), ("hour", 3600))
_WEB = re.compile(r"https?://[^\s/?#]+\S*", re.IGNORECASE)
_SENTENCE = re.compile(r'(?:`[^`]*`|"[^"]*"|.)+?(?:[.?!](?:\s+|$)|$)', re.DOTALL)
_COMMAND = re.compile(r"`strata [^`]*`")
_ADVICE = re.compile(r"^(?:Add|Ask|Drop|Give|Pass|Raise|Send|Set|Try|Use)\b.*[ `]--[a-z]")
_HEADING = re.compile(r"(?m)^#{2,6} +(.+)$")
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


def visible(value: object) -> object:
    """Spell out invisible characters as agents get them, so nobody ratifies hidden words."""
    return printable(value) if type(value) is str else value


def url(*parts: str, **query: object) -> str:
    path = "/" + "/".join(quote(part, safe="") for part in parts)
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def code_url(file: str, symbol: str | None = None, lines: tuple[int, int] | None = None) -> str:
    """The address of the page of a file, or of a symbol or some lines in it."""
    if symbol:
        return url("code", at=f"{file}#{symbol}")
    return url("code", at=f"{file}:{lines[0]}-{lines[1]}" if lines else file)


def ago(at: str) -> str:
    try:
        seconds = (datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds()
    except (ValueError, TypeError):  # an event that came through git may hold any digits
        return at[:10]
    for unit, length in (*_SPANS, ("minute", 60)):
        if seconds >= length * (2 if unit in ("year", "month") else 1):
            return f"{plural(int(seconds // length), unit)} ago"
    return "just now" if seconds > -60 else at[:10]


def who(author: Author) -> str:
    if author.is_operator:
        return f"operator {author.user}" if author.user else "an operator"
    return author.harness or author.user or "an agent"


def ticks(text: str) -> Markup:
    """Mark up one of our messages: backticks become code, and short ids become links."""
    parts = re.split(r"`([^`\n]+)`|(?<!\S)([0-9a-f]{12})\b", printable(text))
    forms = ("{}", "<code>{}</code>", '<a class="id" href="/records/{0}">{0}</a>')
    return Markup().join(Markup(forms[n % 3]).format(x) for n, x in enumerate(parts) if x)


def for_browser(message: str) -> str:
    """Leave out advice to give a command-line option, which no page can follow."""
    sentences = _SENTENCE.findall(message)
    return "".join(s for s in sentences if not _ADVICE.search(_COMMAND.sub("", s))).strip()


def diff_rows(diff: str, first: int) -> list[tuple[str, int | None, str]]:
    """Each line's sort, its number in today's file, and its text. The code starts at `first`."""
    rows: list[tuple[str, int | None, str]] = []
    number = first
    for line in diff.split("\n"):
        if hunk := _HUNK.match(line):
            number = first + int(hunk[1]) - 1
            if rows:
                rows.append(("gap", None, ""))
        elif line.startswith("-"):
            rows.append(("out", None, line[1:]))
        else:
            rows.append(("in" if line.startswith("+") else "same", number, line[1:]))
            number += 1
    return rows


def code_rows(code: str, first: int) -> list[tuple[str, int | None, str]]:
    """The same rows, for code that is no diff."""
    return [("same", number, line) for number, line in enumerate(code.split("\n"), first)]


def run_on(text: str) -> str:
    """Prepare a passage to be shown as one line: its title goes, and other headings get a colon."""
    return _HEADING.sub(r"\1:", text.partition("\n")[2] if text.startswith("# ") else text)


def share(part: float, whole: float) -> str:
    return f"{100 * part / whole if whole else 0:.2f}%"


FILTERS: dict[str, Callable[..., Any]] = {
    "ago": ago,
    "clipped": clipped,
    "code_rows": code_rows,
    "command": lambda text: text.replace(f"{ROOT}/", ""),
    "diff_rows": diff_rows,
    "for_browser": for_browser,
    "is_web": lambda text: bool(_WEB.fullmatch(text)) and text.isprintable(),
    "noun": excerpt_lines.noun,
    "n": "{:,}".format,
    "plural": plural,
    "run_on": run_on,
    "share": share,
    "short": short,
    "ticks": ticks,
    "who": who,
}
