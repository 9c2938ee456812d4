"""Making a conversation's text fit to keep: masked, bounded, and without Strata's own words."""

import re

from strata.sources.sessions import injected
from strata.system import secrets

_MOST_CHARS = 8000
_BRIEF_CHARS = 400
# Of a longer text, only the two ends are looked at.
_READ_CHARS = 100_000
# Colours and the like, which would also hide our own lines.
TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\0|\r(?=\n)")
# What a harness puts among the user's words, or a model among its own. It may be cut short.
_NOT_SPOKEN = (
    r"(?ms)^[ \t]*(?:<|&lt;)(strata-memory|hook_context|task-notification|local-command-\w+"
    r"|bash-\w+|ide_\w+|user_shell_command|turn_aborted|subagent_notification|system[-_]reminder"
    r"|skill|think(?:ing)?)(?:>|&gt;).*?(?:(?:<|&lt;)/\1(?:>|&gt;)|\Z)"
    r"|^--- Content from referenced files ---$.*"
    r"|^(?:# AGENTS\.md instructions|\[Request interrupted by user|Stop hook feedback:)[^\n]*"
)


def spoken(text: str) -> str:
    """A message without what Strata or the harness put into it. It has still to be masked."""
    theirs, _ours = injected.split(TERMINAL_CODES.sub("", _shortened(text, _READ_CHARS)))
    return re.sub(_NOT_SPOKEN, "", theirs).strip()


def masked(text: str, most: int = _MOST_CHARS) -> str:
    text = secrets.mask(text)  # first, since half a secret is not recognised
    return _shortened(text, most).encode(errors="replace").decode()  # SQLite refuses half an emoji


def brief(text: str) -> str:
    return masked(TERMINAL_CODES.sub("", _shortened(text, _READ_CHARS)).strip(), _BRIEF_CHARS)


def _shortened(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[...]\n{text[-most // 2 :]}"
