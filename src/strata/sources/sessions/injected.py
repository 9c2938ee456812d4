"""Recognising what Strata itself put into a session, so that it is never taken for news."""

import re

from strata.sources.documents.rules_block import BEGIN, END

# Ours, then those in which harnesses wrap hooks' text and instruction files.
_TAGS = (
    "strata-memory|hook_context|hook_prompt|session_context|system[-_]reminder"
    "|environment_context|user_instructions|INSTRUCTIONS"
)
# Some harnesses escape a hook's angle brackets.
_LT, _GT = r"(?:<|&lt;|\\u003c)", r"(?:>|&gt;|\\u003e)"
_MARK = rf"{_LT}(/?)({_TAGS})(?: [^<>\n]{{0,200}}?)?{_GT}|({BEGIN})|({END})"
# What may stand before a line that was quoted, numbered or put in a diff.
_MARGIN = r"[\s>+|\u23bf\u2502]*+(?:\d+[\s:|\u2192]++)?"
_OPENS = rf"{_MARGIN}(?:# Strata memory\b|{_LT}strata-memory{_GT}|{BEGIN})"
_CONTINUES = (
    rf"  +(?:>|[a-z ]{{2,30}}:)|{_MARGIN}(?:$|## |- \[|- [\d,]+ more |No record mentions:"
    r"|Nothing (?:to tell|fits)|[\d,]+ more records? cut|[A-Z]\w+ [\w ,;()-]{1,60}:$)"
)
_RECORD = (
    r"\[[0-9a-f]{12}\] (?:\S+ \(|[a-z ]{1,30} \(|was |rests on )"
    r"|\b[0-9a-f]{12} [\w-]+\.\S+ \("
    r'|"body_hash": ?"[0-9a-f]{64}"|"standing": ?"\w+", ?"trust"'
)
# What our commands print above their lines, and what `show` prints below one.
_HEADING = r"From [a-z' ]{1,40}:"
_BELOW_A_RECORD = r" *>|Nobody has vouched for this\."
_COMMAND = r"(?<![\w.-])strata(?:\.exe)?[\"']?[ \t]+[-a-z]"
_TYPED = rf"{_MARGIN}(?:\S*[$%] |\W*Bash\().{{0,200}}?{_COMMAND}"
_CALL = rf"(?m){_COMMAND}|mcp__(?:plugin_)?strata|\.strata\b|\.git[/\\]strata|^strata(?:-[\w-]+)?$"
_QUOTED = r'"((?:[^"\\\n]|\\.){8,})"'
# All that `split` takes out has one of these. Most prompts have none, and are spared its patterns.
_SIGN = r'<|&lt;|\\u003c|[Ss]trata|[0-9a-f]{12}|"(?:body_hash|standing)"'


def is_our_call(tool: str, arguments: str) -> bool:
    """One of our tools, commands, skills or sub-agents, or a look at our files."""
    return bool(re.search(r"(?i)(?<![a-z])strata(?![a-z])", tool) or re.search(_CALL, arguments))


def holds_ours(text: str) -> bool:
    return "strata-memory" in text or bool(re.search(_RECORD, text))


def split(text: str) -> tuple[str, str]:
    """The text without what was injected into it, and what was."""
    if not re.search(_SIGN, text):
        return text.strip(), ""
    text, ours = _unwrapped(text)
    kept: list[str] = []
    inside = None
    for line in text.split("\n"):
        if re.match(_OPENS, line):
            inside = "heading"
        elif re.match(_TYPED, line):
            inside = "output"
        elif inside == "heading":  # the line below it is our note to the reader
            inside = "brief"
        elif inside == "output":
            if not line.strip() or line.startswith(("$ ", "```")):
                inside = None
        elif inside == "record":
            if not re.match(_BELOW_A_RECORD, line):
                inside = None
        elif inside and not (re.match(_CONTINUES, line) or re.search(_RECORD, line)):
            inside = None
        if not inside and re.search(_RECORD, line):
            inside = "record"
            if kept and re.fullmatch(_HEADING, kept[-1]):
                ours.append(kept.pop())
        if inside:
            ours.append(line)
        else:
            kept.append(line)
    return "\n".join(kept).strip(), "\n".join(ours)


def _unwrapped(text: str) -> tuple[str, list[str]]:
    opened: dict[str, int] = {}
    spans: list[tuple[int, int]] = []
    for mark in re.finditer(_MARK, text):
        name = mark[2] or "block"
        if not (mark[1] or mark[4]):
            opened[name] = mark.start()
        elif name in opened:
            spans.append((opened.pop(name), mark.end()))
    kept = []
    ours = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            kept.append(text[done:start])
            ours.append(text[start:end])
        done = max(done, end)
    return "".join((*kept, text[done:])), ours


def claims(injected: str) -> dict[str, bool]:
    """What our lines for records said, and whether each was private, as a session is.

    The record itself may be out of reach by now: redacted, or in another person's clone.
    """
    is_private: dict[str, bool] = {}
    for line in dict.fromkeys(injected.split("\n")):
        if len(line) < 20_000 and re.search(_RECORD, line):
            labels = line.partition('): "')[0].split(", ")
            is_conversation = "] session (" in labels[0]
            private = is_conversation or "private" in labels or "scope global" in labels
            for text in re.findall(_QUOTED, line):
                is_private[text] = private or is_private.get(text, False)
    return is_private
