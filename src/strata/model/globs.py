"""Path patterns, as in `.gitignore`. They come from other people, so matching cannot blow up."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_BRACES = r"\{([^{}]*,[^{}]*)\}"
_MOST_CHOICES = 64


def matches(patterns: Iterable[str], path: str) -> bool:
    """Whether any pattern covers the repo-relative `path`, or a folder above it."""
    parts = path.split("/")
    return any(_covers(choice, parts) for pattern in patterns for choice in _choices(pattern))


def _choices(pattern: str) -> list[str]:
    done, todo = list[str](), [pattern]
    while todo and len(done) < _MOST_CHOICES:
        pattern = todo.pop()
        if "{" in pattern and (found := re.search(_BRACES, pattern)):
            head, tail = pattern[: found.start()], pattern[found.end() :]
            todo += [head + choice + tail for choice in found[1].split(",")]
        else:
            done.append(pattern)
    return done


def _covers(pattern: str, parts: list[str]) -> bool:
    pattern = pattern.replace("\\", "/").rstrip("/")
    # A pattern with no slash names a file or folder at any depth.
    segments = pattern.split("/") if "/" in pattern else ["**", pattern]
    reached = {0}
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        elif segment not in ("", "."):
            reached = {n + 1 for n in reached if n < len(parts) and _fits(parts[n], segment)}
        if not reached:
            return False
    return True


def _fits(name: str, segment: str) -> bool:
    """`fnmatch` compiles each pattern that it meets, which costs a hook with many guards dearly."""
    if "?" in segment or "[" in segment or segment.count("*") > 1:
        return fnmatchcase(name, segment)
    head, star, tail = segment.partition("*")
    return name.startswith(head) and name[len(head) :].endswith(tail) if star else name == segment
