"""Finding credentials in text before it reaches disk.

The patterns aim at real credentials. Talk about them, placeholders and variable names pass.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from strata.model.errors import StrataError

MASK = "[masked]"

_EDGE = r"(?<![A-Za-z0-9])"
_KEY_LINES = r"(?:\s++(?:[A-Za-z-]{1,20}: \S++|[A-Za-z0-9+/=]{4,}+(?=[\r\n]|$)))*[^\n]*"
# A name, the lower-case hints of which one must be present, and the pattern. Hints spare most
# writes the cost of compiling and running the patterns.
_TOKENS = (
    (
        "private key",
        "private key",
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----" + _KEY_LINES,
    ),
    ("AWS access key", "akia asia", _EDGE + r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _EDGE + r"gh[pousr]_[A-Za-z0-9]{20,}"),
    ("GitHub token", "github_pat_", _EDGE + r"github_pat_\w{22,}"),
    ("GitLab token", "glpat-", _EDGE + r"glpat-[\w-]{20,}"),
    ("Slack token", "xox xapp-", _EDGE + r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    ("Slack webhook", "hooks.slack.com", r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}"),
    ("Stripe key", "k_live_ k_test_", _EDGE + r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    ("Google API key", "aiza", _EDGE + r"AIza[\w-]{30,}"),
    ("API key", "sk-", _EDGE + r"sk-(?:(?:ant|proj|svcacct|or)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    ("access token", "npm_ hf_", _EDGE + r"(?:npm|hf)_[A-Za-z0-9]{30,}"),
    ("access token", "pypi-", _EDGE + r"pypi-AgE[\w-]{30,}"),
    ("Strata token", "strata_", _EDGE + r"strata_[0-9a-f]{48}"),
    ("SendGrid key", "sg.", _EDGE + r"SG\.[\w-]{22}\.[\w-]{40,}"),
    ("JSON web token", "eyj", r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{8,}"),
)
# In these the credential is the group `value`, which has to look like one.
_VALUES = (
    ("password in a URL", "://", r"://[^\s/:@]{0,100}:(?P<value>[^\s/@]{3,200})@"),
    (
        "authorization header",
        "bearer basic",
        r"(?i:bearer|authorization[\"']?: ?[\"']?basic) (?P<value>[\w.~+/=-]{20,2000})",
    ),
    (
        "password or key",
        "pass pwd secret token key",
        r"(?i:pass(?:word|wd|phrase)|[_.-]p(?:ass|wd)|secret|token"
        r"|(?:api|access|secret|private|account|auth)[_ -]?key)"
        r"[\"']?[ \t]{0,8}[:=][ \t]{0,8}[\"']?(?P<value>[^\s\"'`,;&]{6,2000})",
    ),
)
_RULES = [(name, hints.split(), pattern) for name, hints, pattern in (*_TOKENS, *_VALUES)]
_PLACEHOLDER = (
    r"(?i)^[$%<{\[(*/~]|[(<\[{]|\.\.\.|x{4}|\*{3}|example|changeme|placeholder|your[_-]|redacted"
    r"|^(?:pass(?:word|wd)?|pwd|secret|token|https?:.*)\W?$"
)
_PLAIN_WORD = r"(?:(?:[a-z]{1,15}|[A-Z][a-z]{1,14}|[A-Z]{1,8})(?:\d{1,3}[a-z]{0,3})?|\d{1,3})"
_STANDARDS = "oauth|sha|argon|base|ed|pbkdf|[ehrp]s|aes|rsa|uuid|utf|u?int"
_JARGON = rf"(?i)1password|(?:{_STANDARDS})-?v?\d{{1,5}}[a-z]{{0,3}}"
_compiled = cache(re.compile)


def _looks_real(name: str, found: re.Match[str]) -> bool:
    value = found["value"]
    if not value.isascii() or _compiled(_PLACEHOLDER).search(value):
        return False
    if name == "password in a URL":
        return True
    value = value.rstrip(".:)!?")
    if re.fullmatch(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+", value):
        return False  # the name of a setting or a variable
    if re.fullmatch(r"\d+-?[a-z-]+", value):
        return False  # a quantity, such as 15-minute
    if re.fullmatch(_JARGON, value):
        return False
    in_prose = re.search(r":\s+$", found.string[found.start() : found.start("value")])
    if in_prose and re.fullmatch(rf"{_PLAIN_WORD}(?:[-/]{_PLAIN_WORD})+", value):
        return False  # "Refresh token: RS256-signed"
    if any(map(str.isdigit, value)):
        return any(map(str.isalpha, value))
    humps = len(re.findall(r"[a-z][A-Z]", value))
    return len(value) >= 20 and humps * 5 > len(value)


def find(text: str) -> Iterator[tuple[str, int, int]]:
    """Each credential's description, start and end."""
    lowered = text.lower()
    for name, hints, pattern in _RULES:
        if not any(map(lowered.__contains__, hints)):
            continue
        for found in _compiled(pattern).finditer(text):
            if found.lastgroup is None:
                yield name, *found.span()
            elif _looks_real(name, found):
                yield name, *found.span("value")


def mask(text: str) -> str:
    # Masking one may give its neighbour the edge that a pattern asks for.
    for _ in range(6):
        if not (spans := [found[1:] for found in find(text)]):
            return text
        text = _masked(text, spans)
    return MASK


def _masked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            # Line numbers stay as they were.
            pieces += [text[done:start], MASK, "\n" * text.count("\n", start, end)]
        done = max(done, end)
    return "".join((*pieces, text[done:]))


_NAMED = (
    r"(?:(?:pass(?:word|wd|phrase)|secret)(?:_\w{1,20})?|[_.;-]p(?:ass|wd)|token|credentials?"
    r"|(?:api|access|secret|private|account|auth|signing|encryption|master)[_ -]?key(?:_base)?)"
)
_QUOTED = r"""\\?"(?:[^"\\\n]|\\[^"\n]|\\"(?![,}\]]))*+|'[^'\n]*+"""
# What a program prints is not prose, so whatever follows a secret's name is taken for one.
_PRINTED = (
    (
        "pass pwd secret token key credential",
        rf"""(?i){_NAMED}(?:\\?["']\]?)?[ \t]{{0,40}}(?:=>|:=|=(?!=)|:(?!:))[ \t]{{0,40}}"""
        rf"""(?P<value>b?(?:{_QUOTED})|\S++)""",
    ),
    ("--", rf"""(?i)--[a-z-]{{0,30}}?{_NAMED} (?P<value>{_QUOTED}|[^\s-]\S*+)"""),
    # A log puts a prefix on each of a key's lines.
    ("private", r"(?s)(?P<value>-----BEGIN [A-Z ]{0,30}PRIVATE KEY.{0,20000}?-----END [A-Z ]+-*)"),
    ("</", rf"(?i){_NAMED}>(?P<value>[^<>\n]++|[^<\n]{{1,2000}}+)</"),
    ("://", r"://[^\s/:@]{0,100}:(?P<value>[^\s/]{1,2000})@"),
    ("authorization", r"""(?i)authorization["']?[:=] ?["']?[a-z]{3,12} (?P<value>[^\s"']++)"""),
    ("cookie", r"(?i)cookie: ?[\w.-]++=(?P<value>[^\n]++)"),
)
_NO_SECRET = r"(?i)(?:none|null|nil|true|false|undefined|str|string|\*+|\d{1,3}|)[,;:)}\]]*|[\[{(]"
_SECRET_VARIABLE = (
    r"(?i)(?:PASS(?:WORD|WD|PHRASE)|SECRET|TOKEN|CREDENTIALS?|APIKEY"
    r"|_(?:KEY|PASS|PWD|PAT|AUTH|DSN))(?:_|$)"
)
_ABOUT_A_SECRET = r"(?i)^GIT_CONFIG_KEY_|_(?:FILE|PATH|DIR|SOCK|NAME|TYPE|TTL|ENV|BACKEND)$"


class Masker:
    """Masks a command's output. It is more eager than `refuse`, which its results always pass."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._values = {
            line
            for name, value in environment.items()
            if re.search(_SECRET_VARIABLE, name) and not re.search(_ABOUT_A_SECRET, name)
            for line in map(str.strip, value.splitlines())
            if len(line) >= (6 if line.isalpha() else 4) and not re.fullmatch(_NO_SECRET, line)
        }

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        yield from (found[1:] for found in find(text))
        for value in filter(text.__contains__, self._values):
            # A password of `postgres` is no reason to mask `test_postgres`.
            short_word = len(value) < 10 and (value.isalpha() or value.isdigit())
            pattern = rf"\b{value}\b" if short_word else re.escape(value)
            yield from (found.span() for found in re.finditer(pattern, text))
        lowered = text.lower()
        for hints, pattern in _PRINTED:
            if not any(map(lowered.__contains__, hints.split())):
                continue
            for found in _compiled(pattern).finditer(text):
                value = re.sub(r"""^b?\\?["']""", "", found["value"])
                if not value.startswith(MASK) and not re.fullmatch(_NO_SECRET, value):
                    yield found.end("value") - len(value), found.end("value")

    def __call__(self, text: str) -> str:
        return mask(_masked(text, self._spans(text)))


def _texts(value: object, field: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, key)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, field)


def first_in(value: object) -> tuple[str, str] | None:
    """The field and description of the first credential in a JSON value."""
    texts = list(_texts(value, "text"))
    if not any(find("\n".join(text for _, text in texts))):
        return None
    return next(((field, name) for field, text in texts for name, _, _ in find(text)), None)


def refuse(value: object) -> None:
    if found := first_in(value):
        raise StrataError(
            "secret",
            f"`{found[0]}` holds what looks like a secret ({found[1]}), so nothing was filed. "
            "Say where the secret is kept instead.",
        )
