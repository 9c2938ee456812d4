"""The docs' examples run: each page's blocks as one script, in an example project."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.doc_examples import NOT_RUN, PAGES, example
from support.postgres import free_port

from strata.cli import arguments, overview
from strata.core import aliases, registry

ROOT = Path(__file__).resolve().parents[2]
DOCS = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
}
# A block of commands, and what it prints if the page shows that.
BLOCK = re.compile(r"(?ms)^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?")
PRELUDE = """
set -ea
curl() { command curl --fail "$@"; }
trap 'kill $(jobs -p) 2>/dev/null || :; wait' EXIT
serve() {
  "$@" --port "$PORT" &
  until curl --silent --output /dev/null "localhost:$PORT/health"; do kill -0 $!; sleep 0.1; done
}
receipt() { basename "$(ls -t .git/strata/receipts/*/*.json | head -1)" | cut -c1-12; }
"""
END = "--- the end of a block ---"
GROUPS = {operation.group for operation in registry.load_all().values()}


def runnable(language, script, port):
    """What a reader would put in: an id, a free port, and a wait for a server to start."""
    if language == "python":
        return f"python -c {shlex.quote(script.replace('path/to/project', '.'))}"
    script = re.sub(r"(?m)^(strata (?:demo --)?serve\b[^&#\n]*)&?", r"serve \1", script)
    script = re.sub(r"(?m)^export (?=\w+=\$\()", "", script)  # `export` would hide a failure
    script = "".join(line for line in script.splitlines(True) if not NOT_RUN.match(line))
    return script.replace("RECEIPT", "$(receipt)").replace("7411", str(port))


@pytest.mark.parametrize("page", [name for name, text in DOCS.items() if BLOCK.search(text)])
def test_a_pages_commands_run(page, folder, request):
    place, port, blocks = example(folder), free_port(), BLOCK.findall(DOCS[page])
    script = "".join(f"{runnable(kind, code, port)}\necho '{END}'\n" for kind, code, _ in blocks)
    if prepare := PAGES.get(Path(page).with_suffix("").as_posix().removeprefix("docs/")):
        place, script = prepare(place, script, request)
    path = f"{Path(sys.executable).parent}:{place.env['PATH']}"
    done = subprocess.run(
        ["bash", "-c", PRELUDE + script],
        cwd=place.path,
        env=place.env | {"PATH": path, "PORT": str(port)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    if done.returncode:
        pytest.fail(done.stdout[-1500:])
    for (*_, shown), printed in zip(blocks, done.stdout.split(END), strict=False):
        assert_shows(printed, shown)


def assert_shows(printed, shown):
    """Ids and times differ from run to run, and `...` stands for anything."""
    for line in filter(str.strip, shown.splitlines()):
        pattern = re.sub(r"\b(?:[0-9a-f]{6}){1,2}\b", "[0-9a-f]{6,12}", re.escape(line.strip()))
        assert re.search(pattern.replace(r"\.\.\.", ".*"), printed), (line, printed)


@pytest.mark.parametrize(
    ("folders", "limit"), [({"guide"}, 12_000), ({"reference", "internals"}, 36_000)]
)
def test_the_docs_stay_short(folders, limit):
    """Words are counted as `wc -w` counts them."""
    pages = [text for name, text in DOCS.items() if Path(name).parent.name in folders]
    assert 0 < sum(len(text.split()) for text in pages) < limit


def test_no_page_escapes_the_word_limits():
    folders = {Path(name).parent.as_posix() for name in DOCS}
    assert folders == {".", "docs/guide", "docs/reference", "docs/internals"}


def test_each_guide_page_opens_with_a_command_and_its_output():
    for name, text in DOCS.items():
        if name.startswith("docs/guide/"):
            opening = text.partition("\n## ")[0]
            assert re.findall(r"(?m)^```(\w+)", opening)[:2] in (["sh", "text"], ["console"]), name


def test_the_readme_links_to_every_page():
    assert [name for name in DOCS if f"({name})" not in DOCS["README.md"]] == ["README.md"]


def test_every_example_in_the_reference_is_understood():
    """Their ids are made up, so they are only parsed."""
    for operation in registry.load_all().values():
        if operation.example and not any(field.stdin for field in operation.fields):
            words = shlex.split(re.sub(r" [<>|] .*", "", operation.example))
            name = operation.command.split()
            assert words[: len(name)] == name
            arguments.parse(operation, words[len(name) :])


def test_every_command_and_option_named_in_the_prose_exists():
    wrong = []
    for page, text in DOCS.items():
        if page == "docs/reference/predecessors.md":  # which names other programs called `strata`
            continue
        for named in re.findall(r"`strata ([a-z][^`]*)`", re.sub(r"(?s)```.*?```", "", text)):
            name, *rest = aliases.ours(named.partition(" -- ")[0].split())
            name += f"-{rest.pop(0)}" if name in GROUPS and rest else ""
            if registry.find(name):
                usage = arguments.parser_for(registry.load(name)).format_help()
                flags = (word.strip("[],") for word in rest if word.startswith("--"))
                wrong += [(page, named) for flag in flags if flag not in usage]
            elif name not in (*overview.SERVICES, *GROUPS):
                wrong.append((page, named))
    assert wrong == []
