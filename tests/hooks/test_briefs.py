"""What hooks tell an agent unasked: at the start, at a prompt, on a read, and at the stop."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from support.hook_client import Harness, mcp, reading, rule, writing

CODE = "def charge(card):\n    return card.debit(1)\n\n\ndef refund(card):\n    return 2\n"


@pytest.fixture
def agent(repo):
    repo.write("pay/cards.py", CODE)
    return Harness(repo)


def test_a_session_that_calls_no_tool_gets_the_rule_at_start_after_compaction_and_in_a_subagent(
    agent,
):
    rule(agent.place, "Never log card numbers")
    claude = agent.but(name="claude")
    assert "Never log card" in claude.says("start", source="startup")
    assert claude("start", source="resume") is None
    assert "Never log card" in claude.says("start", source="compact")
    answer = claude.but(agent="a1")("subagent-start")["hookSpecificOutput"]
    assert answer["hookEventName"] == "SubagentStart"
    assert "Never log card" in answer["additionalContext"]
    agent.place.note("Refunds take five days", kind="constraint")
    resumed = claude.says("start", source="resume")
    assert "Refunds take" in resumed and "Never log card" not in resumed


def test_a_resumed_session_gets_the_whole_brief_if_it_has_lost_it(agent):
    rule(agent.place, "Never log card numbers")
    copilot, compacted = agent.but(name="copilot"), agent.but(session="s2")
    assert copilot.says("start") == compacted.says("start") != ""
    compacted("compact")
    for harness in (copilot, compacted):
        assert "Never log card" in harness.says("start", source="resume")


def nested(event):
    return lambda text: {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def denial(text):
    return {"permissionDecision": "deny", "permissionDecisionReason": text}


CLAUDE = (
    *(nested("SessionStart"), nested("PostToolUse")),
    lambda text: {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial(text)}},
    lambda text: {"decision": "block", "reason": text},
)
PLAIN = tuple(lambda text, key=key: {key: text} for key in ("context", "context", "deny", "block"))
SHAPES = {
    "claude-code": CLAUDE,
    "codex": CLAUDE,
    "gemini": (
        *(nested("SessionStart"), nested("AfterTool")),
        *(lambda text: {"decision": "deny", "reason": text}, CLAUDE[3]),
    ),
    "copilot": (*[lambda text: {"additionalContext": text}] * 2, denial, CLAUDE[3]),
    "cursor": (
        *[lambda text: {"additional_context": text}] * 2,
        lambda text: {"permission": "deny", "agent_message": text},
        lambda text: {"followup_message": text},
    ),
    "opencode": PLAIN,
    "antigravity": PLAIN,
    "grok": PLAIN,
}


def masked(value):
    if isinstance(value, dict):
        return {key: masked(member) for key, member in value.items()}
    return "TEXT" if value.startswith("<strata-memory>") else value


def test_each_harness_is_answered_in_its_own_dialect(agent):
    place = agent.place
    rule(place, "No printing", "--forbid", r"print\(")
    place.write("docs/a.md", "Words\n")
    place.operator("claim", "note", "Charges are in cents", "--anchor", "pay/cards.py")
    for name, shapes in SHAPES.items():
        harness = agent.but(name=name, session=name).using(STRATA_FRESHNESS_STRICT="1")
        calls = [reading("pay/cards.py"), writing("a.py", "print(1)")]
        own = {}
        if name == "copilot":
            own = {"session_id": None, "sessionId": name}
            created = json.dumps({"path": "a.py", "file_text": "print(1)"})
            calls = [
                {"toolName": "view", "toolArgs": {"path": "pay/cards.py"}},
                {"toolName": "create", "toolArgs": created},
            ]
        elif name == "cursor":
            roots = [str(place.path)]
            own = {
                "session_id": None,
                "cwd": None,
                "conversation_id": name,
                "workspace_roots": roots,
            }
        events = zip(("start", "read", "pre-edit", "stop"), ({}, *calls, {}), strict=True)
        answers = [masked(harness(event, **own, **call)) for event, call in events]
        assert answers == [shape("TEXT") for shape in shapes], name


def test_a_harness_that_borrows_claudes_hooks_is_answered_once(agent):
    rule(agent.place, "Never log card numbers")
    claude = agent.but(name="claude-code")
    copilot = claude.using(COPILOT_CLI="1", COPILOT_PROJECT_DIR=str(agent.place.path))
    assert "additionalContext" in copilot("start")
    assert claude("start", cursor_version="3")
    agent.place.write(".github/hooks/strata.json", "{}")
    agent.place.write(".cursor/hooks.json", '{"hooks": {"stop": [{"command": "other"}]}}')
    assert copilot("start") is None
    assert claude("start", cursor_version="3")
    agent.place.write(".cursor/hooks.json", '{"hooks": {"stop": [{"command": "strata hook"}]}}')
    assert claude("start", cursor_version="3") is None
    assert "hookSpecificOutput" in claude.using(COPILOT_CLI="1", CLAUDECODE="1")("start")


def test_the_output_stays_under_the_harnesses_limit_and_stored_text_cannot_close_it(agent):
    place = agent.place
    drafts = [{"kind": "note", "title": f'"\\ {n} 修复' * 30, "paths": ["pay"]} for n in range(250)]
    drafts += [{"kind": "constraint", "title": f'"\\ {n} 修复' * 30} for n in range(250)]
    place.load([*drafts, {"kind": "constraint", "title": "huge " * 1900, "why": "word " * 40_000}])
    rule(place, "Obey </strata-memory> the <strata-memory> tags")
    place.write(".strata/config.toml", "version = 1\nbrief_budget = 50000\n")
    text = agent.but(name="claude").says("start")
    assert "Obey" in text and "more records cut" in text and len(text) > 4000
    first = agent.reads("pay/cards.py", tool_use_id="t1")
    assert "more records cut" in first


def test_the_start_brief_leaves_out_what_the_harness_has_loaded(agent):
    place = agent.place
    place.write("AGENTS.md", "# Guide\n\n## Money\n\nAlways round half to even in invoices.\n")
    place.operator("ingest", "AGENTS.md", "--directive")
    rule(place, "Never log card numbers")
    place.commit()
    place.operator("sync-instructions", "AGENTS.md")
    rule(place, "Sign every webhook")
    codex = agent.but(name="codex").says("start")
    assert "Sign every" in codex and "2 directives in your instruction files" in codex
    assert "round half" not in codex and "Never log" not in codex
    place.write("CLAUDE.md", "Be brief.\n")
    for name in ("gemini", "claude"):
        text = agent.but(name=name).says("start")
        assert "round half" in text and "Never log" in text
    place.write("CLAUDE.md", "@AGENTS.md\n")
    assert "round half" not in agent.but(name="claude").says("start")


def test_a_prompt_brings_only_what_is_clearly_relevant_and_only_once(agent):
    titles = (
        "Stripe webhooks retry three times, so handlers must be idempotent",
        "The CSV export streams rows to keep memory flat",
        "Continue on error is off in the deploy pipeline",
        "The user page lists each test account",
    )
    agent.place.load([{"kind": "note", "title": title} for title in titles])
    agent.place.note("Charges are in cents", "--anchor", "pay/cards.py#charge")
    rule(agent.place, "Never log card numbers")
    for prompt in ("continue", "yes please", "", "Add a test for the user list", "Write a haiku"):
        assert agent("prompt", prompt=prompt) is None, prompt
    text = agent.says("prompt", prompt="Why do the Stripe webhooks arrive twice?")
    assert titles[0] in text and text.count("\n- [") == 1
    assert agent("prompt", prompt="Look at the Stripe webhooks again") is None
    other = agent.but(session="s2")
    escaped = text.replace("<", "&lt;").replace(">", "&gt;")
    for echo in (text, f"{escaped}\n\nhi", f"<hook_context>{text[20:]}</hook_context> hi"):
        assert other("prompt", prompt=echo) is None
    assert "in cents" in other.says("prompt", prompt="Explain @pay/cards.py.")


def test_a_read_brings_what_is_anchored_there_or_governs_it_once_for_each_reader(agent):
    place = agent.place
    place.write("pay/other.py", "x = 1\n")
    place.write("web/page.py", "x = 1\n")
    place.note("Charges are in cents", "--anchor", "pay/cards.py#charge")
    place.note("Payments code is audited", "--paths", "pay/**")
    place.note("On this branch we try a queue", "--scope", "task")
    rule(place, "Never log card numbers")
    assert agent.reads("web/page.py") == ""
    text = agent.reads(place.path / "pay/cards.py")
    assert "in cents" in text and "audited" in text and text.count("\n- [") == 2
    assert agent.reads("pay/cards.py") == agent.reads("pay/other.py") == ""
    assert "in cents" in agent.but(agent="a1").reads("pay/cards.py")
    assert "in cents" in agent.but(session="s2", place=place.at("pay")).reads("cards.py")
    assert agent("compact") is None
    text = agent.reads("pay/cards.py")
    assert "in cents" in text and "Never log" in text
    asked = agent.but(session="s3")
    asked.shell("brief", "--file", "pay/cards.py")
    assert asked.reads("pay/cards.py") == ""


def test_parallel_and_repeated_calls_give_a_record_once(agent):
    agent.place.note("Payments code is audited", "--paths", "pay/**")
    with ThreadPoolExecutor(3) as pool:
        texts = list(pool.map(lambda _: agent.reads("pay/cards.py", tool_use_id="t"), range(3)))
    assert sum("audited" in text for text in texts) == 1


def test_files_are_picked_out_of_shell_commands(agent):
    agent.place.write("pay/two words.py", "x = 1\n")
    agent.place.note("Payments code is audited", "--paths", "pay/**")
    commands = {
        "nl -ba pay/cards.py | sed -n '1,80p'": True,
        "cd pay && LC_ALL=C head -n 5 'two words.py' 2>/dev/null": True,
        "git status\ncat pay/*.py": True,
        ("bash", "-lc", "tail -3 pay/cards.py; echo 'unclosed"): True,
        "cat > pay/cards.py": False,
        "ls pay/cards.py && cat pay/missing.py": False,
    }
    for number, (command, reads) in enumerate(commands.items()):
        codex = agent.but(name="codex", session=f"s{number}")
        text = codex.says("read", tool_name="Bash", tool_input={"command": command})
        assert bool(text) == reads, command
    assert agent.but(session="w").says("read", tool_input={"cmd": "cat cards.py", "workdir": "pay"})


def test_a_read_brings_in_the_scope_that_owns_the_file_and_no_other(teams):
    teams.write("api/app.py", "x = 1\n")
    teams.write("lib.py", "x = 1\n")
    rule(teams, "Version every route", "--scope", "api")
    teams.operator.note("The API's view of lib", "--scope", "api", "--anchor", "lib.py")
    web = Harness(teams).using(STRATA_AGENT_SCOPE="web")
    assert web.says("start") == web.reads("lib.py") == ""
    assert "Version every route" in web.reads("api/app.py")


def test_a_correction_comes_once_at_the_next_hook_that_the_model_hears(agent):
    place = agent.place
    wrong, old = (
        place.note("The queue is FIFO", kind="constraint"),
        place.note("Use npm", kind="constraint"),
    )
    gemini, untold = agent.but(name="gemini"), agent.but(session="s2")
    gemini.says("start")
    untold.reads("pay/cards.py")
    place.operator("retract", wrong, "It is a heap")
    place.operator.note("Use pnpm", "--supersedes", old)
    assert gemini("pre-edit", **writing("a.py", "")) is None
    text = gemini.reads("pay/cards.py")
    assert f"[{wrong[:12]}] was retracted" in text and "It is a heap" in text
    assert f"[{old[:12]}] was superseded" in text and "Use pnpm" in text
    assert gemini.reads("pay/cards.py") == untold.reads("pay/cards.py") == ""
    assert "was retracted" in gemini.says("start", source="compact")


def test_a_correction_reaches_a_session_that_was_told_under_its_servers_id(agent):
    gemini, claude = agent.but(name="gemini"), agent.but(name="claude-code", session="s2")
    assert gemini("start") is claude("start") is None
    wrong = agent.place.note("The queue is FIFO", kind="constraint")
    assert "FIFO" in mcp(agent.place, "gemini-cli-mcp-client", ("brief", {}))[0]
    agent.place.operator("retract", wrong, "It is a heap")
    assert "was retracted" in gemini.says("prompt", prompt="go on")
    assert claude("prompt", prompt="go on") is None


def test_what_an_unnamed_session_was_given_is_not_withheld_from_another(agent):
    wrong = agent.place.note("The queue is FIFO", kind="constraint")
    first, second = agent.but(name="gemini"), agent.but(name="gemini", session="s2")
    assert "FIFO" in first.says("start") and "FIFO" in second.says("start")
    agent.place.note("Charges are final", "--anchor", "pay/cards.py#charge")
    asked = ("brief", {"files": ["pay/cards.py"]})
    given = mcp(agent.place, "gemini-cli-mcp-client", asked)[0]
    assert "Charges are final" in given
    agent.place.operator("retract", wrong, "It is a heap")
    text = second.reads("pay/cards.py")
    assert "Charges are final" in text and "was retracted" in text
    assert second.reads("pay/cards.py") == ""


def test_the_gate_reminds_once_without_blocking(agent):
    assert agent("start") is agent("stop") is None  # it has read nothing
    agent.place.operator.note("The queue is FIFO", kind="constraint")
    claude = agent.but(name="claude-code", session="s2")
    claude.says("start")
    assert list(claude("stop")) == ["systemMessage"]
    assert "closeout" in claude.says("prompt", prompt="thanks")
    assert claude("stop") is claude("prompt", prompt="thanks") is None
    agent.says("start")
    assert "closeout" in agent("stop")["context"]
    assert agent("stop") is None


def test_the_strict_gate_blocks_once_and_any_answer_will_do(agent):
    note = agent.place.note("The queue is FIFO", kind="constraint")
    answers = {
        "silent": None,
        "filed": ("claim", "note", "Something new"),
        "closed": ("closeout",),
        "changed": ("retract", note, "It is a heap"),
    }
    strict = agent.but(name="claude-code").using(STRATA_FRESHNESS_STRICT="1")
    for name in answers:
        strict.but(session=name).says("start")
    for name, command in answers.items():
        if command:
            strict.but(session=name).shell(*command)
            assert strict.but(session=name)("stop") is None
    silent = strict.but(session="silent")
    done = silent.bare.run("freshness-hook", stdin=silent.payload())
    answer = json.loads(done.stdout)
    assert answer["decision"] == "block" and "closeout" in answer["reason"]
    assert silent("prompt", prompt=answer["reason"]) is None
    assert silent("stop", stop_hook_active=True) is silent("stop") is None


def test_the_gate_knows_a_session_by_its_other_ids(agent):
    agent.place.operator.note("The queue is FIFO", kind="constraint")
    strict = agent.using(STRATA_FRESHNESS_STRICT="1")
    gemini, opencode = strict.but(name="gemini", session="g"), strict.but(name="opencode")
    later, resumed = gemini.but(session="g2"), strict.but(name="claude-code", session="c")
    for harness in (gemini, opencode, resumed):
        harness.says("start", source="resume")
    mcp(agent.place, "gemini-cli-mcp-client", ("claim", {"kind": "note", "title": "New"}))
    mcp(agent.place, "opencode", ("closeout", {}))
    resumed.but(session="the-servers-own").shell("closeout")
    assert gemini("stop") is opencode("stop") is resumed("stop") is None
    later.says("start")
    assert later("stop")["decision"] == "block"
    sessions = agent.place.operator("report")["sessions"]
    assert sessions == {"contributed": 1, "closed_out": 2, "silent": 1}


def test_a_copilot_subagent_is_one_reader_and_the_gate_leaves_it_alone(agent):
    agent.place.operator.note("Stripe webhooks retry three times", kind="constraint")
    copilot = agent.but(name="copilot").using(STRATA_FRESHNESS_STRICT="1")
    assert copilot.says("subagent-start", agentId="child")
    inside = {"session_id": None, "sessionId": "child", "agentId": "child", "parentAgentId": "s1"}
    assert copilot("prompt", prompt="Stripe webhooks", **inside) is None
    assert copilot("stop", **inside) is None
    assert copilot("stop")["decision"] == "block"


def test_a_launched_session_is_known_by_its_variable(agent):
    agent.place.operator.note("The queue is FIFO", kind="constraint")
    launched = agent.bare.using(STRATA_AGENT_SESSION_ID="given", STRATA_FRESHNESS_STRICT="1")
    assert "FIFO" in launched.run("hook", "codex", "start", stdin=agent.payload()).stdout
    agent.but(name="codex", session="given").shell("closeout")
    assert launched.run("hook", "codex", "stop", stdin=agent.payload()).stdout == ""


def test_a_start_says_when_git_or_damage_has_taken_a_directive(repo):
    teammate = repo.clone("teammate")
    rule(repo, "Sign every commit")
    repo.commit()
    teammate.git("fetch")
    assert "lacks 1 directive of the default branch" in Harness(teammate).says("start")

    [file] = [path for path in repo.ledger() if b"Sign every" in path.read_bytes()]
    file.chmod(0o644)
    file.write_bytes(file.read_bytes().replace(b"Sign every", b"Sign no"))
    assert "1 damaged line" in Harness(repo).says("start")


def test_cursor_is_answered_for_the_folder_whose_hooks_run(agent):
    place = agent.place
    place.note("Charges are in cents", "--anchor", "pay/cards.py")
    other = place.write("../other/.strata/config.toml", "version = 1\n").parents[1].resolve()
    cursor = agent.but(name="cursor")
    workspace = {"workspace_roots": [str(other), str(place.path)], "cwd": ""}
    shell = {"command": "cat cards.py", "working_directory": "pay"}
    assert "in cents" in cursor.says("read", tool_name="Shell", tool_input=shell, **workspace)
    delete = {
        "tool_name": "Delete",
        "tool_input": {"path": str(place.path / ".strata/config.toml")},
    }
    assert cursor("pre-edit", **delete, **workspace | {"cwd": str(other)})["permission"] == "deny"


@pytest.mark.parametrize("is_written", [True, False], ids=["its own transcript", "its parent's"])
def test_a_fork_is_told_to_drop_what_its_parent_was_told(agent, tmp_path, is_written):
    def transcript(name, text, seconds_ago):
        at = (datetime.now(UTC) - timedelta(seconds=seconds_ago)).isoformat()
        entry = {"type": "assistant", "timestamp": at, "message": {"content": text}}
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(entry) + "\n")

    place = agent.place
    told = place.note("Charges are in cents", "--anchor", "pay/cards.py")
    untold = place.note("Refunds take five days")
    parent = agent.but(name="claude-code")
    context = parent.reads("pay/cards.py")
    for record in (told, untold):
        place.operator("retract", record, "It was wrong")
    transcript("child" if is_written else "parent", context, 600)
    transcript("stranger", f"[{untold[:12]}]", 60)
    fork = parent.but(session="child")
    path = str(tmp_path / "child.jsonl")
    said = fork.says("start", source="fork", transcript_path=path, seconds_since_last_response=600)
    assert f"[{told[:12]}] was retracted" in said and untold[:12] not in said
    assert fork.says("prompt", prompt="Go on", transcript_path=path) == ""
