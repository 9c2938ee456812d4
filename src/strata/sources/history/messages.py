"""What a commit's message says, once trailers and boilerplate are gone, and what it reverts."""

import re
import zlib

from msgspec import Struct

from strata.sources.history.git_log import LoggedCommit
from strata.sources.history.substance import EXPLANATION_CHARS

_TRAILER = re.compile(
    r"(?im)^[ \t]*(?:[\w-]{1,40}-(?:by|to|on|id|result|bot|rev|revid|request|sha|submit|queue"
    r"|trybot|ci|bypass|with|position|hash|link|session|url)|cc|to|link|sponsored by|reviewed by"
    r"|reviewers?|subscribers|differential revision|git-svn-id):.*\n?"
    r"|^[ \t]*(?:closes|fixes|resolves|refs?|updates|for|bug):?(?: +\S*[#/-]\d+[.,]?)+[ \t]*$\n?"
    r"|^[ \t]*(?:-{5,}|\(cherry picked from .*|\S{0,2} ?Generated with .*|[*-] \[[ x]\] .*)$\n?"
)
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
_STEP = re.compile(r"(?:\A|\n\s*\n)\* ")
_MERGE = re.compile(r"(?i)merged? ")
# What git itself adds to a merge: the commits that it brings, and the files that conflicted.
_MERGE_LISTS = re.compile(r"(?ms)^(?:\* \S.*?:|#? ?Conflicts:)$.*")
_SHORTEST_MERGE_NOTE = 120
_BOT = re.compile(
    r"(?i)\[bot\]|\bbot\b(?!\.)|(?:dependa|renovate|release|merge|copy|gopher|l10n)-?(?:ro)?bot\b"
    r"|github[- ]actions|pre-commit-ci|weblate|transifex|crowdin"
)
# Coding agents commit under a bot's name too, and say why as a person would.
_AGENT = re.compile(r"(?i)copilot|claude|codex|devin|cursor|jules|gemini|openhands|aider")
_RELEASE = re.compile(
    r"(?i)(?:[\w()-]+: ?)?(?:(?:released?|bump(?:ed)?|prepared?|start|version|to|for|of) )*"
    r"(?:[a-z][\w/-]{0,60}[-@])?v?\d+(?:\.\w+)+[\w.-]*(?: \(#\d+\))?"
)
_REFORMAT = re.compile(
    r"(?i)\b(?:re-?format\w*|format(?:ting|ted)?|\w*fmt|prettier|black|ruff|isort|pyupgrade|style"
    r"|lint\w*|white-?space|re-?indent\w*|indentation|line endings|copyright|spdx|typos|spelling"
    r"|licen[sc]e (?:header|year)s?|typing|type (?:hints|annotations)|moderni[sz]e\w*)\b"
)
_SWEEP_FILES = 15

_REVERTS = re.compile(
    r"(?i)^(?:this (?:\w+ )?)?reverts (?:commits? )?([0-9a-f]{7,64}\b(?:(?:,| and|\s)+"
    r"[0-9a-f]{7,64}\b)*)[.,]?",
    re.MULTILINE,
)
_REVERT_SUBJECT = re.compile(r"(?i)(?:[\w./,() -]{1,40}: )?revert(?:s|ed)?\b")
_NAMED_IN_SUBJECT = re.compile(r"\b(?=[0-9a-f]*\d)[0-9a-f]{7,40}\b")
_QUOTED = re.compile(r'".*"')
_PARTLY = re.compile(r"(?i)\bpart(?:ial(?:ly)?|ly|s? of)\b")
_PARTLY_IN_BODY = re.compile(
    r"(?im)^(?:this (?:commit |is a )?)?(?:(?:only )?part(?:ial(?:ly)?|ly) revert"
    r"|reverts (?:only )?(?:parts?|some) of|reverts commit \w+,? (?:in part|part(?:ial)?ly))"
)
_WRAPPER = re.compile(r"(?i)(?:[\w./,() -]{1,40}: )??(revert|re-?apply|re-?land)\b[: ]*[\"']?")
_REQUEST_NUMBER = re.compile(r"\(#\d+\)|[\"']")


class Message(Struct, frozen=True):
    subject: str
    body: str
    # The same for a change, its revert and its return, whatever is wrapped around the subject.
    topic: int
    is_revert: bool  # false for the revert of a revert, which brings the change back
    undoes: list[str]  # the ids that it names as reverted, or the start of each


def is_sweep(commit: LoggedCommit) -> bool:
    """Whether it changed the form of many files, and so explains none of their lines."""
    subject = commit.message.partition("\n")[0]
    return len(commit.changes) >= _SWEEP_FILES and bool(_REFORMAT.search(subject))


def parse(commit: LoggedCommit) -> Message | None:
    """None for a commit that tells a reader nothing."""
    text = commit.message.replace("\r\n", "\n").strip()
    subject, _, body = text.partition("\n")
    if "<!--" in body:
        body = _COMMENT.sub("", body)
    body = _TRAILER.sub("", body.partition("\n# Conflicts:\n")[0]).strip()
    if body.startswith("* ") and not _REVERT_SUBJECT.match(subject):
        body = _without_steps(subject, body)
    if len(body) <= len(subject) and _bare(body) == _bare(subject):
        body = ""
    if commit.is_merge and _MERGE.match(subject):
        body = _MERGE_LISTS.sub("", body).strip()
        if len(body) < _SHORTEST_MERGE_NOTE:
            return None
    message = _with_reverts(subject.strip(), body)
    if message.is_revert or message.undoes:
        return message
    is_bot = _BOT.search(commit.author) and not _AGENT.search(commit.author)
    if is_bot or is_sweep(commit) or _RELEASE.fullmatch(message.subject):
        return None
    return message


def _bare(text: str) -> str:
    """The text, less what differs between two copies of one subject."""
    return " ".join(_REQUEST_NUMBER.sub("", text).lower().split())


def _without_steps(subject: str, body: str) -> str:
    """A squashed message, less the steps that were taken back or that say next to nothing."""
    kept = []
    for step in _STEP.split(body):
        step = step.strip()
        if "This reverts commit" in step:
            continue
        first_line, _, rest = step.partition("\n")
        if first_line and subject.startswith(first_line):
            step = rest.strip()
        if len(step) >= EXPLANATION_CHARS:
            kept.append(step)
    return "\n\n".join(kept)


def _with_reverts(subject: str, body: str) -> Message:
    inner = subject
    wrappers = []
    while wrapper := _WRAPPER.match(inner):
        wrappers.append(wrapper[1].lower())
        inner = inner[wrapper.end() :]
    topic = zlib.crc32(_bare(inner).encode())
    stated = list(_REVERTS.finditer(body)) if "everts " in body else []
    is_undoing = bool(stated or _REVERT_SUBJECT.match(subject))
    # The quoted subject of what was reverted may itself speak of a part.
    if not is_undoing or _PARTLY.search(_QUOTED.sub("", subject)) or _PARTLY_IN_BODY.search(body):
        return Message(subject, body, topic, is_revert=False, undoes=[])
    undoes = [sha for match in stated for sha in re.findall(r"[0-9a-f]{7,}", match[1].lower())]
    undoes = undoes or _NAMED_IN_SUBJECT.findall(subject)
    # A quoted subject names one commit. "Revert to the old default" names none.
    names_a_commit = bool(undoes or re.match(r"[^\"']*[Rr]evert:? [\"']", subject))
    reverts = wrappers.count("revert")
    is_revert = reverts % 2 == 1 if wrappers else True
    return Message(subject, body, topic, is_revert and names_a_commit, undoes)
