"""The process in which guards' patterns run. `guards` starts it by its path, with no packages.

`re` cannot be interrupted on every platform, so the bound is faulthandler's watchdog. That needs
no interpreter lock, and ends this process even if its parent has gone.
"""

import faulthandler
import json
import re
import sys
from bisect import bisect_right
from collections import Counter
from itertools import accumulate

# A match's line number, then its lines with and without their neighbours.
Match = tuple[int, tuple[str, str]]


def _matches(pattern: re.Pattern[str], text: str) -> list[Match]:
    spans = [(m.end() - len(m[0].lstrip() or m[0]), m.end()) for m in pattern.finditer(text)]
    lines = text.removesuffix("\n").split("\n") if spans and text else []
    starts = [0, *accumulate(len(line) + 1 for line in lines)][:-1]
    bare = ["".join(line.split()) for line in lines]
    found = []
    for start, end in spans if lines else ():
        first, last = bisect_right(starts, start), bisect_right(starts, max(start, end - 1))
        framed = "\n".join(bare[max(0, first - 2) : last + 1])
        found.append((first, (framed, "".join(bare[first - 1 : last]))))
    return found


def fresh(pattern: re.Pattern[str], old: str, new: str) -> list[int]:
    """The lines of `new` with a match that `old` did not have, whatever its place or spacing."""
    found = _matches(pattern, new)
    before = _matches(pattern, old) if found else []
    allowed, framed = Counter(keys[1] for _, keys in before), Counter(keys for _, keys in before)
    # Among equal lines, those that kept their neighbours are the old ones.
    lines = set()
    for number, keys in sorted(found, key=lambda match: not framed[match[1]]):
        allowed[keys[1]] -= 1
        if allowed[keys[1]] < 0:
            lines.add(number)
    return sorted(lines)


def main() -> None:
    """Reads texts and jobs as JSON, and prints a line for each pair of texts in each job."""
    texts, jobs = json.loads(sys.stdin.buffer.read())
    for source, seconds, pairs in jobs:
        faulthandler.dump_traceback_later(seconds, exit=True)
        pattern = re.compile(source, re.MULTILINE)
        for old, new in pairs:
            print(json.dumps(fresh(pattern, texts[old], texts[new])), flush=True)


if __name__ == "__main__":
    main()
