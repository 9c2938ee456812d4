"""How text becomes words, the same way for records and for queries.

SQLite's tokenizer sees only what this module gives it: lower-case words joined by spaces.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from strata.model import limits
from strata.model.errors import StrataError

_WORD = re.compile(r"[^\W_]+(?:\+\+|#(?!\w))?")
_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_APOSTROPHE = re.compile(r"(?<=\w)['\u2019](?:(t)|s|re|ve|ll|d|m)\b")

_STOP_WORDS = """
a about after all also am an and any are as at be because been before being both but by can cant
could did do does doesnt doing dont each for from had has have having he her here him his how i
if in into is isnt it its just may me might more most must my no nor not of on once only or other
our own same shall she should so some such than that the their them then there these they this
those through to too until us very was we were what when where which while who whom why will with
wont would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# Words that any task might use. They can be searched for, but they show nothing to be relevant.
_WEAK_WORDS = """
add added adding adds always better change changed changes changing create creating delete fix
fixed fixes fixing get help implement implementing improve let lets like look make making move
need needed needs never new now please refactor remove rename something task thing things try
update updated updating use used uses using want way work working write
"""
WEAK_WORDS = frozenset(_WEAK_WORDS.split())
# Words that are common in any software project, though a small base may hold each only once.
_COMMON_WORDS = """
admin app application bug call case check class clean code component customer data default error
feature field file find flow function give go got handle issue item keep line list method module
name number old open out page part problem project put report request return run see send service
set show start support system take test text time type up user value version view wrong
"""
COMMON_WORDS = frozenset(_COMMON_WORDS.split())


def is_common(word: str) -> bool:
    return word in COMMON_WORDS or word.removesuffix("s") in COMMON_WORDS


@cache
def _unspaced() -> re.Pattern[str]:
    """Scripts that put no space between words: Thai, kana, Han and Hangul."""
    return re.compile(
        "([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
        "\U00020000-\U0003134f]+)"
    )


def words(text: str, *, letters: bool = False) -> list[str]:
    """The words of a text, each identifier followed by its parts.

    Unspaced scripts come as overlapping pairs, and with `letters` as single letters too.
    """
    if "'" in text or "\u2019" in text:
        text = _APOSTROPHE.sub(lambda match: match[1] or "", text)
    if text.isascii():
        return _spaced(text)
    all_words: list[str] = []
    # Marks would split a word, as neither `\w` nor FTS5 takes them for letters.
    text = unicodedata.normalize("NFKC", text)
    text = "".join(char for char in text if unicodedata.category(char)[0] != "M")
    for n, run in enumerate(_unspaced().split(text)):
        if n % 2 == 0:
            all_words += _spaced(run)
            continue
        run = "".join(filter(str.isalnum, run))
        all_words += [run[start : start + 2] for start in range(len(run) - 1)]
        if letters or len(run) == 1:
            all_words += run
    return all_words


def _spaced(text: str) -> list[str]:
    all_words = []
    for chunk in text.split():
        # Most are plain words, and a rebuild reads millions.
        if chunk.islower() and chunk.isalpha() and chunk.isascii():
            all_words.append(chunk)
        else:
            all_words += _chunk_words(chunk)
    return all_words


def _chunk_words(chunk: str) -> list[str]:
    all_words = []
    for word in _WORD.findall(chunk):
        if word[-1] in "+#":
            # `C++` and `F#` are names of their own; `count++` is still `count`.
            stem = word.rstrip("+#")
            word = stem.lower() + ("plusplus" if word[-1] == "+" else "sharp")
            all_words += [word] if len(stem) == 1 else [word, stem.lower()]
            continue
        all_words.append(word.casefold())
        plain = word.isalpha() and (word.islower() or word.istitle())
        if not plain and word.isascii():
            parts = _PARTS.findall(word)
            if 1 < len(parts) <= 8:
                all_words += [part.lower() for part in parts]
    return all_words


def query(text: str) -> str:
    if len(text) > limits.QUERY_CHARS:
        raise StrataError(
            "too_large",
            f"The text is over the limit of {limits.QUERY_CHARS:,} characters. Give its gist.",
        )
    return text.strip()


def terms(query: str) -> list[str]:
    """The words worth searching for. Stop words stay only if there is nothing else."""
    distinct = list(dict.fromkeys(words(query)))
    return [word for word in distinct if word not in STOP_WORDS] or distinct


def topics(text: str) -> list[str]:
    """The terms that say what a text is about."""
    meaningful = [term for term in terms(text) if term not in STOP_WORDS]
    return [term for term in meaningful if term not in WEAK_WORDS] or meaningful


def any_of(sought: Iterable[str]) -> str:
    """An FTS5 query for the texts that hold one of these terms, which have no quotes in them."""
    return " OR ".join(f'"{term}"' for term in sought)


def compounds(query: str) -> list[str]:
    """The phrases that punctuation holds together in a query, such as `a/b.py` and `20.04`."""
    joined = (chunk for chunk in query.split() if chunk.isascii() and len(_WORD.findall(chunk)) > 1)
    phrases = (words(chunk) for chunk in joined)
    distinct = dict.fromkeys(" ".join(phrase) for phrase in phrases if 1 < len(phrase) <= 16)
    return list(distinct)[:16]
