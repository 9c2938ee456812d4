"""Finds the sentences in which a user corrects an agent for good, or states a lasting rule.

It goes by the turns of phrase of English, and only raises the question: the agent, or the
operator, decides what is filed.
"""

import re

_END_CHARS = 4000  # of a long prompt, the user's own words are at its start or its end
_SENTENCE_CHARS = 400
_MOST_WORDS_OF_CHAT = 2  # as in "No, sorry."

# What the user pasted or quoted is someone else's.
_FENCED = r"(?s)(```|~~~).*?(?:\1|\Z)"
_TAGGED = r"(?s)<(\w[\w-]*+)[^<>\n]*>.*?</\1>"
_NOT_PROSE = (
    r"\t| {4}|\s*(?:[>#$+{}|<\[@]|//|/\*|-\S|\*\S|--|\d{4}-\d\d|\d\d:\d\d|at \S+\(|npm [A-Z]"
    r"|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|TRACE)\b|[\w.]{0,80}(?i:error|warning|exception|hint)\S{0,20}:"
    r"|\S+:\d+)|.*[{};]\s*$"
)
_HANDS_OVER_TEXT = (
    r"(?i)\b(?:(?:summari[sz]e|translate|proofread|rewrite|reword|review|here(?:'s| is| are))\b"
    r"[^:\n.]{0,60}|says?|said|wrote|writes|reads|expected(?: \w+)?):(?=\s)"
)
_QUOTED = r"`[^`\n]*`|\"[^\"\n]*\"|\u201c[^\u201d]*\u201d|(?<!\w)'[^'\n]*'(?!\w)"

# The start of a clause, with any words that only lead into it.
_START = (
    r"(?:^|[,;:] | - |\u2014 ?|\b(?:and|but|so) )(?:(?:please|also|and|but|so|just|hey|oh|ok|no"
    r"|actually|fyi|btw|(?:can|could|would) you|make sure (?:to|you)|be sure to|remember(?: to)?)"
    r",? )*"
)
_HERE = (
    r"(?:(?:in|for|on|across|throughout) (?:this|our|the whole|the entire|all our) "
    r"(?:repo\w*|project|code ?base|team|company|product|monorepo|services|org\w*)|around here)"
)
# What people do by choice. A rule is about these, and a bug report is mostly about other verbs.
_PRACTICES = (
    r"(?:use|write|put|keep|run|commit|push|merge|rebase|squash|deploy|release|pin|name|store|log"
    r"|mock|test|edit|touch|modify|add|allow|import|prefix|format|wrap|do|vendor|catch|throw|ship"
    r"|install|document|follow|treat|hard-?code|expose|indent|validate|review|delete|skip|inject)"
)
# After `always` or `never`, these tell what happens and not what to do.
_HAPPENINGS = (
    r"(?:mind|the|a|an|on|in|at|been|seen|saw|got|gets?|had|have|has|was|were|heard|knew|thought"
    r"|did|done|made|ran|went|came|found|said|told|see|seem|end|hit|reach|receive|know|forget|true"
    r"|false|null|happen|really|quite|good|nice|glad|happy|\w+[^e\W]ed|\w{2,}ing|\w+[^su\W]s)\b"
)
_ORDER = rf"(?:always|never)(?: ever| always)? (?!{_HAPPENINGS})[a-z]"

# Compiling the patterns takes a tenth of a hook's time, and most prompts need none of them. So each
# group has its cues: whatever a pattern matches must hold one, or the pattern is never tried.
_LASTING_CUES = (
    "from now|from here|this point|from today|henceforth|forward|future|for later|all later"
    "|any later|next time|the record|remember|in mind|note that|note for|reminder|memory|rule"
    "|circumstances|standing|policy|convention|preference|style|standard|practice|how we|goes"
    "|applies|exceptions"
)
_RULE_CUES = (
    "ever|always|we |we'|our |remember|stop|quit|again|more|time|repo|project|codebase|code base"
    "|team|company|product|services|org|here|allowed|limits|prefer|told|said|each|any |new "
    "|in all|general|default|you keep"
)

# These say outright that something is to last.
_LASTING = (
    r"\bfrom (?:now|here|this point|today) (?:on(?:wards?)?|forward)\b(?! the\b)|\bhenceforth\b",
    r"\b(?:going|moving) forward\b(?! (?:in|with|to|on|through)\b)",
    r"\bfor (?:all |any )?(?:future|later) (?:reference|sessions|work|prs|changes|commits)\b",
    r"\bfor (?:the future|next time|the record)\b[,:]",
    r"\b(?:in (?:the )?future|next time),? (?:please|don'?t|do not|always|never|ask|make sure|you"
    rf"|{_PRACTICES})\b",
    rf"{_START}(?:remember(?:[,:]| (?:this|that|we|our|i|it)\b)|(?:keep|bear) in mind,? (?:that )?"
    r"(?:we|our)\b|(?:make a )?note (?:that we|for the future)|make a note that|a reminder that)",
    r"\b(?:to|in|into) (?:your )?memory:|\b(?:save|commit|add) (?:this|that) to (?:your )?memory",
    r"\bas a (?:general )?rule\b|\bmake (?:it|this|that) a rule\b|\bunder no circumstances\b",
    r"\bstanding (?:instruction|rule|order)|^(?:\w+ )?(?:rule|policy|convention):",
    r"\b(?:our|the|team|house|company|project|my) (?:\w+ )?(?:convention|policy|preference"
    r"|house style|rule here)(?: here)?(?: is\b|:)|\bour (?:rule|standard|practice|style) is\b",
    r"\b(?:it|that|this)(?:'s| is) (?:our|the|a|company|team) (?:\w+ )?(?:convention|policy|rule"
    r"|standard)\b(?: that|\W*$)|\b(?:not )?how we (?:do|run|write|work)\b(?! this)",
    r"\b(?:that|this) (?:goes|applies) (?:for|to) (?:all|every|the whole)|\bno exceptions\W*$",
)
# These give a rule, unless they come in a question or with a limit such as "for now".
_OPENINGS = (
    _ORDER,
    r"(?:don'?t|do not|only) ever\b",
    rf"(?:{_HERE},? )?we(?: should| must)? {_ORDER}",
    rf"(?:{_HERE},? )?we (?:don'?t|do not|only|no longer|generally|usually|can'?t) "
    rf"{_PRACTICES}\b(?! (?:it|that|this|them|out|into)\b)",
    r"we(?:'ve| have)? (?:prefer|avoid|standardi[sz]ed?|stopped using|don'?t allow"
    r"|(?:agreed|decided)[\w ]{0,15} (?:not to|never|to always))\b",
    rf"(?:we|our \w+) {_PRACTICES}s?\b.*(?:, (?:not|never)\b|\b(?:instead of|rather than"
    r"|for (?:all|every\w*|any\w*)|everywhere)\b|\bhere\W*$)",
    r"remember to .*\b(?:whenever|every|each|always)\b",
    r"(?:stop|quit) (?!everything|anything)\w+ing\b",
    r"(?:don'?t|do not) (?!try|ask|worry)\w+ .*\b(?:again|any ?more)(?:[,.!]|$)",
)
_RULES = (
    f"{_START}(?:{'|'.join(_OPENINGS)})",
    r"^(?:always|ever)\W*$|, ever\b|\byou to (?:always|never|ever)\b",
    rf"{_HERE},? (?:we|always|never|use|don'?t|do not|all|every)\b",
    rf"\b(?:we|always|never|don'?t|do not|not allowed|only|must|stick to)\b.*{_HERE}",
    r"\byou(?: should| must| need to| have to|'re to| are to) (?:always|never)\b",
    r"\byou(?:'re| are) not allowed\b|\b(?:is|are) (?:(?:banned|forbidden) here|off.limits)",
    r"\b(?:should|must) (?:always|never) (?!happen|have been|be (?!\w+ed\b))\w+",
    r"\bi (?:always|never) want\b|\bi (?:generally |usually |always )?prefer (?!the|this|that|to)",
    r"\b(?:whenever|(?:every|each|any) ?time) (?:you (?!are|get|have a|can|want)|i say)",
    r"\bas i (?:said|told you) (?:before|yesterday|last \w+)\b|\bin all (?:of )?our\b.*, not\b",
    r"\b(?:before|after) (?:every|each|any) (?:commit|push|merge|release|pr|change|edit)\b,",
    r"^(?:all|any|every) new \w+.*\b(?:must|should|needs?)\b|^new code (?:should|must)\b",
    rf"^(?:in general|generally|by default)(?: though)?,? (?:prefer|avoid|don'?t|{_PRACTICES})\b",
    r"\b(?:go|goes|live|lives|belongs?|comes?) (?:in|from|through|under)\b.*, never\b",
    # The agent has been told before.
    r"\byou keep (?!going)\w+ing\b|\byou(?:'ve)? (?:did|done) (?:it|that) again\b",
    r"\bi(?:'ve| have)? (?:already |just )?(?:told you|said (?:this|that|it) before|said (?:no|not"
    r"|never|don'?t))\b|\b(?:second|third|fourth|last) time (?:you|i'?m? (?:tell|say))",
)
# These give a rule only after a rebuke, since alone they just describe.
_AFTER_A_REBUKE = (
    rf"\bwe {_PRACTICES}\b|\bthis (?:repo\w*|project|code ?base) uses\b|{_HERE}|\bhere, not\b"
    r"|\b(?:is|are) (?:always|never) \w+ed\b"
)
_REBUKE = r"(?:no+|nope|nah|wrong|actually|not like that|that'?s (?:wrong|not))\b"
_EXASPERATED = r"how many times (?:do|have|must) i\b"
_REQUEST = r"(?:please )?(?:can|could|would|will) you (?:please )?(?:always|never|remember|stop)\b"
# The rule itself is then in the sentence beside this one.
_POINTS_ELSEWHERE = (
    r"^(?:that|this|you keep|you did)\b|^\w+\W*$|\b(?:(?:do|remember) (?:this|that|it)(?: again)?"
    r"|said (?:this|that|it) before|told you(?: already)?|tell you)\W*$"
)
_FOR_NOW = (
    r"\b(?:for now|for the moment|right now|this (?:time|once)|today|tonight|yet|might|maybe"
    r"|(?:for|in) this (?:one|pr|run|task|fix|change|ticket|session|test|case|function))\b"
)


def stated_in(prompt: str) -> list[str]:
    """The sentences that state a rule, as the user wrote them."""
    if not _has_cue(prompt, f"{_LASTING_CUES}|{_RULE_CUES}"):
        return []
    sentences = _sentences(_own_prose(prompt))
    rules = []
    is_rebuked = False
    taken = -1
    for n, sentence in enumerate(sentences):
        plain = re.sub(_QUOTED, "it", sentence.replace("\u2019", "'")).lower()
        is_rebuked = is_rebuked or bool(re.match(_REBUKE, plain))
        if n <= taken or len(sentence) > _SENTENCE_CHARS or not _is_rule(plain, is_rebuked):
            continue
        first = last = n
        if re.search(_POINTS_ELSEWHERE, plain):
            if n + 1 < len(sentences):
                last += 1
            elif n - 1 > taken:
                first -= 1
        rules.append(" ".join(sentences[first : last + 1]))
        taken = last
    return rules


def says_it_lasts(sentence: str) -> bool:
    if not _has_cue(sentence, _LASTING_CUES):
        return False
    return bool(re.search("|".join(_LASTING), sentence.lower()))


def is_only_rules(prompt: str) -> bool:
    rules = stated_in(prompt)
    rest = len(prompt.split()) - sum(len(rule.split()) for rule in rules)
    return bool(rules) and rest <= _MOST_WORDS_OF_CHAT


def _has_cue(text: str, cues: str) -> bool:
    plain = " ".join(text.replace("\u2019", "'").lower().split())
    return any(cue in plain for cue in cues.split("|"))


def _own_prose(prompt: str) -> list[str]:
    text = re.sub(_FENCED, "\n", prompt)
    if text == prompt and ":" in text:  # with no fence, nothing shows where such a text ends
        text = re.split(_HANDS_OVER_TEXT, text, maxsplit=1)[0]
    if len(text) > 2 * _END_CHARS:
        start = text[:_END_CHARS].rpartition("\n")[0]
        end = text[-_END_CHARS:].partition("\n")[2]
        text = f"{start}\n{end}"
    lines = re.sub(_TAGGED, "\n", text).splitlines()
    return [line for line in lines if not re.match(_NOT_PROSE, line)]


def _sentences(lines: list[str]) -> list[str]:
    sentences = []
    for line in lines:
        line = re.sub(r"^(?:[-*\u2022]|\d+[.)]) ", "", " ".join(line.split()))
        # A quotation's own full stops end no sentence.
        sentences += re.findall(rf"(?:{_QUOTED}|[^.!?]|[.!?](?=\S))+[.!?]?", line)
    return [sentence.strip() for sentence in sentences]


def _is_rule(sentence: str, is_rebuked: bool) -> bool:
    if re.match(f"{_EXASPERATED}|{_REQUEST}", sentence):
        return True
    if sentence.endswith("?") or re.match(r"(?:why|what|how|where|which|is|does) ", sentence):
        return False
    if says_it_lasts(sentence):
        return True
    if not _has_cue(sentence, _RULE_CUES) or re.search(_FOR_NOW, sentence):
        return False
    if re.search("|".join(_RULES), sentence):
        return True
    return is_rebuked and bool(re.search(_AFTER_A_REBUKE, sentence))
