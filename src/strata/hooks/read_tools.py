"""Which files and lines a tool has just shown the agent. Some harnesses read only by shell."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from strata.harnesses.hook_protocol import Json
from strata.hooks.call import first_text
from strata.hooks.edit_tools import PATHS

_READERS = frozenset(
    (
        "cat",
        "bat",
        "batcat",
        "tac",
        "nl",
        "head",
        "tail",
        "less",
        "more",
        "sed",
        "awk",
        "grep",
        "egrep",
        "rg",
        "type",
        "get-content",
        "gc",
        "select-string",
    )
)
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "pwsh", "powershell", "cmd"))
_PREFIXES = frozenset(("env", "command", "time", "sudo", "then", "else", "do", "if", "{", "!"))
_FOLDERS = ("workdir", "working_directory", "dir_path", "directory")
_OPERATORS = "();<>|&\n"
_COMMAND_CHARS = 10_000
_MOST_FILES = 20
_LAST_LINE = 10**7


Ranges = list[tuple[int, int]]  # none stands for the whole file


def files_read(arguments: Json, cwd: str) -> dict[str, Ranges]:
    """The existing files that a tool's arguments, or its shell command, name for reading."""
    folder = os.path.join(cwd, first_text(arguments, *_FOLDERS) or "")
    names: list[object] = [first_text(arguments, *PATHS)]
    for many in (arguments.get("paths"), arguments.get("include")):
        if isinstance(many, list):
            names += many
    lines = _lines_asked_for(arguments)
    reads = [(os.path.join(folder, name), lines) for name in names if isinstance(name, str)]
    command = arguments.get("command", arguments.get("cmd"))
    if not reads and isinstance(command, str):
        reads = list(_in_script(command, folder))
    elif not reads and isinstance(command, list):
        reads = list(_in_command(list(map(str, command)), folder))
    existing = ((file, lines) for path, lines in reads for file in _existing(path))
    files: dict[str, Ranges] = {}
    for file, lines in islice(existing, _MOST_FILES):
        if file not in files:
            files[file] = lines
        else:
            files[file] = files[file] + lines if files[file] and lines else []
    return files


def _lines_asked_for(arguments: Json) -> Ranges:
    def number(*names: str) -> int | None:
        values = (arguments.get(name) for name in names)
        return next((value for value in values if isinstance(value, int) and value > 0), None)

    first = number("offset", "start_line", "startLine")
    last = number("end_line", "endLine")
    match arguments.get("view_range"):
        case [int(start), int(end)] if start > 0:
            first = start
            last = end if end > 0 else None
    if count := number("limit"):
        last = (first or 1) + count - 1
    if first is None and last is None:
        return []
    return _span(first or 1, last or _LAST_LINE)


def _span(first: int, last: int) -> Ranges:
    return [(first, min(last, _LAST_LINE))] if 0 < first <= min(last, _LAST_LINE) else []


def _lines_printed(words: list[str]) -> Ranges:
    """Those that `sed -n` or `head` prints. Any other command is taken to print all."""
    options = " ".join(words[1:])
    if words[:1] == ["sed"] and "-n" in words:
        spans = re.findall(r"(?<![^ ;])(\d{1,9})(?:,(\d{1,9}))?p(?![^ ;])", options)
        return [span for first, last in spans for span in _span(int(first), int(last or first))]
    if words[:1] == ["head"] and "-c" not in options:
        count = re.search(r"(?<!\S)-(?:n ?|-lines=)?(\d{1,9})(?!\S)", options)
        return _span(1, int(count[1]) if count else 10)
    return []


def _existing(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    elif "*" in os.path.basename(path) and "*" not in os.path.dirname(path):
        import glob

        with suppress(ValueError):
            yield from filter(os.path.isfile, sorted(glob.glob(path)))


def _in_script(script: str, folder: str) -> Iterator[tuple[str, Ranges]]:
    import shlex

    lexer = shlex.shlex(script[:_COMMAND_CHARS], posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    if os.name == "nt":
        lexer.escape = ""
    commands: list[list[str]] = [[]]
    piped: set[int] = set()  # the commands whose output goes to the next
    written = False
    with suppress(ValueError):  # an open quote; what came before it still counts
        for token in lexer:
            if token and not token.strip(_OPERATORS):
                written = ">" in token
                if token == "|":
                    piped.add(len(commands) - 1)
                if not written and token != "<":
                    commands.append([])
            elif written:
                written = False
            else:
                commands[-1].append(token)
    for number, words in enumerate(commands):
        if words[:1] == ["cd"]:
            with suppress(ValueError):  # no user has such a name
                folder = os.path.join(folder, os.path.expanduser(words[-1]))
        shown = _lines_printed(commands[number + 1]) if number in piped else []
        is_whole = words[:1] in (["cat"], ["nl"])
        for path, lines in _in_command(words, folder):
            yield path, shown if is_whole else lines


def _in_command(words: list[str], folder: str) -> Iterator[tuple[str, Ranges]]:
    while words and (words[0] in _PREFIXES or "=" in words[0]):
        words = words[1:]
    program = os.path.basename(words[0]).lower().removesuffix(".exe") if words else ""
    if program in _SHELLS and len(words) > 2:
        yield from _in_script(words[-1], folder)
    elif program in _READERS:
        lines = _lines_printed([program, *words[1:]])
        for word in words[1:]:
            if not word.startswith("-"):
                yield os.path.join(folder, word), lines
