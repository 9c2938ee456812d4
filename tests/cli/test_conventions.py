"""The conventions that every command keeps."""

import json
import re
import subprocess

from support.places import STRATA

RECORD = {"id", "name", "kind", "title", "base", "scope", "authority", "standing", "trust", "flags"}
AUTHOR = {"type", "user", "harness", "model", "lineage", "skill", "session"}


def commands(place):
    return re.findall(r"(?m)^  (?!strata )([a-z-]+) ", place.run("--help").stdout)


def test_bare_strata_shows_ten_commands_and_help_leads_with_them(folder):
    bare = folder.run()
    first = re.findall(r"(?m)^  strata (\w+)", bare.stdout)
    assert (bare.returncode, first[:3], len(first)) == (0, ["register", "why", "claim"], 10)
    listed = re.findall(r"(?m)^  (?:strata )?([a-z-]+)", folder.run("--help").stdout)
    assert listed[:10] == first
    every = commands(folder)
    assert {*first, "demo", "mcp", "retract", "ratify", "import"} < set(every)
    for name in every:
        done = folder.run(name, "--help")
        assert (done.returncode, done.stdout.split()[:3]) == (0, ["usage:", "strata", name])
    assert folder.run("help", "claim").stdout == folder.run("claim", "-h").stdout
    assert re.fullmatch(r"strata \d+\.\d+\.\d+\S*\n", folder.run("--version").stdout)


def test_every_command_answers_json_with_one_object(repo):
    for name in sorted(set(commands(repo)) - {"mcp", "demo", "hook", "serve"}):
        done = repo.run(name, "--json")
        reply = json.loads(done.stdout)
        assert done.returncode in (0, 1, 2), (name, reply)
        assert ("error" in reply) == bool(done.returncode), (name, reply)
        assert set(reply.get("error", ("code", "message"))) == {"code", "message"}


def test_help_is_json_too_when_asked(folder):
    for words in (["--json"], ["--json", "--version"], ["claim", "--json", "--help"]):
        assert "strata" in json.loads(folder.run(*words).stdout)["text"]


def test_results_have_the_shapes_that_scripts_depend_on(repo):
    repo.write("a.py", "def f():\n    return 1\n")
    filed = repo("claim", "fact", "F gives one", "--anchor", "a.py#f", "--slug", "one")
    assert filed["similar"] == []
    listed = (repo("search", "one")["hits"][0], repo("catalog")["records"][0])
    for record in (filed, repo("show", "fact.one"), *listed):
        assert {name: record[name] for name in RECORD} == {name: filed[name] for name in RECORD}
        assert set(record["author"]) >= AUTHOR
        place = {"file": "a.py", "symbol": "f", "lines": [1, 2], "state": "match"}
        assert record["anchors"][0].items() >= place.items()


def test_exit_statuses_and_one_line_errors(repo):
    repo.git("switch", "-c", "work")
    assert repo("claim", "constraint", "No ids", "--directive")["authority"] == "pending"
    repo.note("Twice")
    assert repo("claim", "note", "Twice", status=1)["authority"] == "declined"

    for status, hint, words in (
        (1, "--why", ["claim", "decision", "Use tabs"]),
        (1, "Did you mean 'decision'", ["claim", "decison", "Use tabs"]),
        (1, "note.nope", ["show", "note.nope"]),
        (2, "Did you mean 'search'", ["serach", "x"]),
        (2, "Did you mean '--directive'", ["claim", "note", "x", "--directiv"]),
        (2, "quotes", ["claim", "note", "two", "words"]),
        (2, "TEXT", ["search"]),
        (2, "--budget", ["brief", "--budget", "lots"]),
        (2, "< record.json", ["write", "note"]),
        (2, "-C", ["-C"]),
    ):
        done = repo.run(*words)
        assert (done.returncode, done.stdout) == (status, ""), words
        assert re.fullmatch(r"strata: .+\n", done.stderr)
        assert hint in done.stderr


def test_a_number_out_of_range_is_bad_usage(repo):
    assert "100" in repo.refused("brief", "--budget", 5, status=2)["message"]
    assert "1" in repo.refused("search", "x", "-n", 0, status=2)["message"]


def test_text_may_look_like_an_option(repo):
    assert repo("claim", "note", "--", "--force is banned")["title"] == "--force is banned"
    assert repo("claim", "note", "-O2 breaks the build")["title"] == "-O2 breaks the build"
    assert repo("claim", "note", "--tag", "a", "Between", "--why=-1")["why"] == "-1"
    assert repo.run("claim", "note", "--", "--json").stdout.startswith("Filed note.json")


def test_the_predecessors_spellings_work(repo):
    filed = repo("claim", "decision", "Use tabs", "--rationale", "Habit")
    assert filed["why"] == "Habit"
    assert repo("compile")["included"] == [filed["id"]]
    assert repo("query", "tabs")["hits"][0]["id"] == filed["id"]
    assert repo("record") == repo("log")
    assert repo("fsck") == repo("bootstrap") == repo("validate")
    written = repo("write-decision", stdin='{"title": "Use make", "rationale": "It is there"}')
    assert (written["kind"], written["why"]) == ("decision", "It is there")


def test_commands_work_from_a_subfolder_with_paths_relative_to_it(repo):
    repo.write("src/deep/a.py", "A = 1\n")
    deep = repo.at("src/deep")
    filed = deep("claim", "fact", "A is one", "--anchor", "a.py")
    assert filed["anchors"][0]["file"] == "src/deep/a.py"
    assert deep("brief", "--file", "../deep/a.py")["included"] == [filed["id"]]
    assert repo.at("..").titles("-C", deep.path, "--file", "a.py") == ["A is one"]
    assert not (deep.path / ".strata").exists()
    assert "nowhere" in repo.refused("catalog", "-C", "nowhere")["message"]


def test_outside_a_base_commands_say_so_and_leave_nothing(folder):
    folder.write("README.md", "Hello\n")
    for words in ("brief", "search x", "catalog", "show x", "claim note x", "ingest", "index"):
        assert "strata init" in folder.refused(*words.split())["message"], words
    assert [path.name for path in folder.path.iterdir()] == ["README.md"]
    assert len(folder("types")["kinds"]) == 18


def test_quick_commands_import_nothing_heavy(hybrid):
    heavy = {"numpy", "onnxruntime", "tokenizers", "huggingface_hub", "pydantic", "rich", "mcp"}
    traced = hybrid.using(PYTHONPROFILEIMPORTTIME="1")
    for words in (
        "claim note Cache --slug one",
        "show note.one",
        "brief --task cache",
        "search cache --keyword",
    ):
        done = traced.run(*words.split())
        loaded = set(re.findall(r"(?m)\| +(\w+)[\w.]*$", done.stderr))
        assert (done.returncode, "strata" in loaded, loaded & heavy) == (0, True, set()), words


def test_text_survives_a_legacy_code_page(repo):
    """Field fault: cp1252 or ASCII stdio garbles what is not ASCII."""
    for n, settings in enumerate(
        (
            {"PYTHONIOENCODING": "cp1252"},
            {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        )
    ):
        place, title = repo.using(**settings), f"Đ тест 🎉 {n}"
        written = place("write", "note", stdin=json.dumps({"title": title}, ensure_ascii=False))
        assert title in place.run("show", written["id"]).stdout
        assert place("claim", "risk", title)["title"] == title


def test_a_closed_pipe_is_not_an_error(repo):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([STRATA, "types"], cwd=repo.path, env=repo.env, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
