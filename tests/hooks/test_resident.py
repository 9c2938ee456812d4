"""Hooks ask the resident process of a real `strata mcp`, and do without it whenever they must."""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support import mcp_client
from support.hook_client import Harness, reading, rule, writing
from support.places import STRATA

import strata
from strata.local import activity

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")

CODE = "def charge(card):\n    return card.debit(1) + card.fee(2)\n"
CENTS = "Charges are in cents"
BILLING = "Customers are billed on the first day of each month"
PARAPHRASE = "When do we charge our clients for their subscription?"


@pytest.fixture
def agent(repo):
    repo.write("pay/cards.py", CODE)
    rule(repo, "Log, never print", "--paths", "*.py", "--forbid", r"print\(")
    repo.note(CENTS, "--anchor", "pay/cards.py#charge")
    repo.commit()
    return Harness(repo)


def until(condition):
    for _ in range(2400):
        if value := condition():
            return value
        time.sleep(0.05)
    pytest.fail("It never happened.")


def socket_of(place):
    return place.path / ".git/strata/resident.sock"


def processes(place):
    """The parent of the resident process of this place, and of each of its forks."""
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if f"strata.hooks.resident\0{place.path}\0" in (folder / "cmdline").read_text():
                status = (folder / "stat").read_text().rpartition(")")[2].split()
                parents[int(folder.name)] = int(status[1])
        except (OSError, ValueError):
            continue
    return parents


def start(place):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([STRATA, "mcp"], cwd=place.path, env=place.env, **pipes)


def resident_of(place, server):
    return until(lambda: [p for p, parent in processes(place).items() if parent == server.pid])[0]


@contextmanager
def serving(place):
    """A server, and its resident process's id."""
    with start(place) as server:
        until(socket_of(place).exists)
        yield server, resident_of(place, server)


def asked(agent, event, **fields):
    """A hook's output, and whether it left the work to the resident process."""
    output, modules = agent.imports(event, **fields)
    return output, "json" not in modules


def warm(agent, event, **fields):
    """Its output. On a busy machine a hook may go cold, so a new session then tries again."""
    for attempt in range(20):
        again = agent.but(session=agent.session + "+" * attempt)
        output, was_warm = asked(again, event, **fields)
        if was_warm:
            return output
    pytest.fail("No hook was answered by the resident process.")


def assert_works_cold(agent):
    output, was_warm = asked(agent, "read", **reading("pay/cards.py"))
    assert CENTS in output and not was_warm
    assert agent.reads("pay/cards.py") == ""
    assert "never print" in agent.writes("pay/cards.py", "print(1)\n")


def test_it_answers_as_the_cold_path_does_and_sees_each_write(agent):
    calls = [
        ("start", {}),
        ("prompt", {"prompt": "Are charges in cents?"}),
        ("read", reading("pay/cards.py")),
        ("pre-edit", writing("pay/cards.py", "print(1)\n")),
    ]
    cold = [agent.but(session=f"cold {e}").run(e, **fields).stdout for e, fields in calls]
    assert all(cold)
    with serving(agent.place):
        assert [warm(agent.but(session=e), e, **fields) for e, fields in calls] == cold
        assert CENTS in agent.reads("pay/cards.py")
        assert agent.reads("pay/cards.py") == ""
        agent.place.note("Fees are flat", "--anchor", "pay/cards.py#charge")
        assert "Fees are flat" in agent.reads("pay/cards.py")
        assert CENTS in agent.edits("pay/cards.py", "debit(1)", "debit(100)")
        payload = json.dumps({"session_id": "from afar"} | reading("cards.py"))
        words = ("-C", "project/pay", "hook", "plain", "read")
        assert CENTS in agent.bare.at("..").run(*words, stdin=payload).stdout


def test_it_takes_the_hooks_scope_and_worktree_and_not_its_path(teams, tmp_path):
    teams.agent("api").note("Tokens expire hourly")
    teams.agent("web").note("Tokens live in cookies")
    teams.commit()
    tree = teams.worktree("feature")
    rule(tree.agent("web"), "Log, never print", "--paths", "*.py", "--scope", "web")
    tree.write("only_here.py", CODE)
    tree.agent("web").note(CENTS, "--anchor", "only_here.py#charge")
    git = tmp_path / "bin/git"
    git.parent.mkdir()
    git.write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    git.chmod(0o755)
    with serving(teams.agent("api")):
        web = Harness(teams.agent("web")).using(PATH=f"{git.parent}:{teams.env['PATH']}")
        said = warm(web, "prompt", prompt="Do tokens expire hourly, or live in cookies?")
        assert "in cookies" in said and "hourly" not in said
        assert CENTS in warm(
            Harness(tree.agent("web"), session="s2"), "read", **reading("only_here.py")
        )
    assert not (tmp_path / "ran").exists()


def forks_of(place, resident):
    return {pid for pid, parent in processes(place).items() if parent == resident}


def test_one_worker_answers_hook_after_hook_and_carries_nothing_over(teams):
    teams.agent("api").note("Tokens expire hourly")
    secret = teams.agent("web").note("Tokens live in cookies")
    teams.commit()
    sessions = (f"s{number}" for number in range(100))

    def heard(scope):
        agent = Harness(teams.agent(scope), session=next(sessions))
        return warm(agent, "prompt", prompt="Do tokens expire hourly, or live in cookies?")

    with serving(teams.agent("api")) as (_, resident):
        assert "in cookies" in heard("web")
        first = forks_of(teams, resident)
        said = heard("api")
        assert "hourly" in said and "in cookies" not in said
        teams.operator("retract", secret, "They moved")
        assert "They moved" in heard("web")
        shutil.rmtree(teams.path / ".strata/cache")
        teams.agent("web").note("Tokens expire hourly in cookies too")
        assert "in cookies too" in heard("web")
        assert first & forks_of(teams, resident)


def test_a_worker_whose_hook_gave_up_ends_and_frees_its_locks(agent):
    place = agent.place
    agent("start")
    lock = place.path / f".git/strata/activity/{activity.key(agent.session)}.lock"
    hasty = agent.using(STRATA_HOOK_SECONDS="1")
    with serving(place) as (_, resident), lock.open("ab") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with begin_hook(hasty, "read", **reading("pay/cards.py")) as hook:
            worker = worker_of(place, resident)
            assert hook.stdout.read() == ""
        until(lambda: worker not in processes(place))
        fcntl.flock(held, fcntl.LOCK_UN)
        assert CENTS in agent.reads("pay/cards.py")


def test_a_hook_with_another_home_or_clone_does_its_own_work(agent, tmp_path):
    other = agent.place.clone("other")
    with serving(agent.place):
        assert_works_cold(agent.using(STRATA_HOME=str(tmp_path / "elsewhere")))
        output, was_warm = asked(agent, "read", cwd=str(other.path), **reading("pay/cards.py"))
        assert CENTS in output and not was_warm


def test_a_stop_that_may_start_an_evaluator_keeps_its_own_environment(agent):
    with serving(agent.place):
        warm(agent, "stop")
        _, was_warm = asked(agent.using(STRATA_EVALUATOR_MODEL="openai:local"), "stop")
        assert not was_warm


def test_a_hook_of_another_installation_does_its_own_work(agent, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/strata").symlink_to(strata.__path__[0])
    with serving(agent.place):
        assert_works_cold(agent.using(PYTHONPATH=str(tmp_path / "code")))


def test_a_socket_that_others_could_open_or_that_is_theirs_is_not_used(agent):
    with serving(agent.place):
        path = socket_of(agent.place)
        assert path.stat().st_mode & 0o777 == 0o600
        path.chmod(0o666)
        assert_works_cold(agent)
        if os.getuid() == 0:
            path.chmod(0o600)
            os.chown(path, 12345, -1)
            assert_works_cold(agent.but(session="s2"))


def test_a_stopped_process_is_passed_over_and_records_nothing_when_it_wakes(agent):
    with serving(agent.place) as (_, resident):
        os.kill(resident, signal.SIGSTOP)
        try:
            assert_works_cold(agent)
        finally:
            os.kill(resident, signal.SIGCONT)
        assert warm(agent.but(session="s2"), "post-edit") == ""
    deliveries = (agent.place.path / ".git/strata/deliveries").rglob("*.json")
    assert sum(CENTS in path.read_text() for path in deliveries) == 1


def test_a_killed_process_is_passed_over_and_another_sessions_takes_its_place(agent):
    with serving(agent.place) as (_, resident):
        os.kill(resident, signal.SIGKILL)
        assert_works_cold(agent)
    with start(agent.place) as second:
        resident_of(agent.place, second)
        until(lambda: asked(agent, "post-edit")[1])


def test_a_killed_server_leaves_nothing(agent):
    with serving(agent.place) as (server, _):
        server.kill()
    until(lambda: not processes(agent.place))
    assert not socket_of(agent.place).exists()


def test_it_ends_when_the_clones_data_is_deleted(agent):
    with serving(agent.place) as (_, resident):
        socket_of(agent.place).unlink()
        until(lambda: resident not in processes(agent.place))
        assert_works_cold(agent)


def test_hooks_are_answered_while_the_server_is_stopped(agent):
    with serving(agent.place) as (server, _):
        server.send_signal(signal.SIGSTOP)
        try:
            assert CENTS in warm(agent, "read", **reading("pay/cards.py"))
        finally:
            server.send_signal(signal.SIGCONT)


def begin_hook(agent, event, **fields):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [STRATA, "hook", agent.name, event]
    hook = subprocess.Popen(command, cwd=agent.place.path, env=agent.bare.env, **pipes)
    hook.stdin.write(agent.payload(**fields))
    hook.stdin.close()
    return hook


def worker_of(place, resident):
    """The fork that has taken a hook's request. Only such a one has a second thread."""

    def workers():
        forks = forks_of(place, resident)
        return [pid for pid in forks if len(list(Path(f"/proc/{pid}/task").glob("*"))) > 1]

    return until(workers)[0]


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_what_a_lost_worker_recorded_is_said_once(agent, fate):
    place = agent.place
    own = place.path / ".git/strata"
    agent.but(session="first")("start")
    # A worker's last act is to log its time, and it waits there until someone reads the pipe.
    log = own / "activity/timings.log"
    log.unlink()
    os.mkfifo(log)
    with (
        serving(place) as (_, resident),
        begin_hook(agent, "read", **reading("pay/cards.py")) as hook,
    ):
        worker = worker_of(place, resident)
        until(lambda: list(own.glob(f"activity/{activity.key(agent.session)}.settled")))
        until(
            lambda: any(b"partner" in p.read_bytes() for p in Path(f"/proc/{worker}").glob("wchan"))
        )
        log.unlink()
        os.kill(worker, fate)
        assert CENTS in hook.stdout.read()
        until(lambda: worker not in processes(place))
        assert agent.reads("pay/cards.py") == ""
    assert len(list(own.glob(f"deliveries/{activity.key(agent.session)}/*.json"))) == 1


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_busy_worker_holds_up_no_other_hook_and_a_guard_outlives_it(agent, fate):
    place = agent.place
    agent("start")
    lock = place.path / f".git/strata/activity/{activity.key(agent.session)}.lock"
    with serving(place) as (_, resident), lock.open("ab") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with begin_hook(agent, "pre-edit", **writing("pay/cards.py", "print(1)\n")) as hook:
            worker = worker_of(place, resident)
            assert CENTS in warm(agent.but(session="s2"), "read", **reading("pay/cards.py"))
            os.kill(worker, fate)
            fcntl.flock(held, fcntl.LOCK_UN)
            assert "never print" in json.loads(hook.stdout.read())["deny"]


def test_a_hundred_sessions_share_one_process_and_leave_nothing(agent):
    place = agent.place
    own = place.path / ".git/strata"
    agent("start")
    before = set(own.iterdir())
    for _ in range(4):
        with ExitStack() as stack:
            servers = [stack.enter_context(start(place)) for _ in range(25)]
            for server in servers:
                server.stdin.write(json.dumps(mcp_client.request("ping")).encode() + b"\n")
                server.stdin.flush()
            assert all(server.stdout.readline() for server in servers)
            until(socket_of(place).exists)
            pids = {server.pid for server in servers}
            assert sum(parent in pids for parent in processes(place).values()) == 1
            for server in servers[::2]:
                server.kill()
        until(lambda: not processes(place))
    assert set(own.iterdir()) <= before | {own / "sources"}


def test_it_embeds_what_waits_and_a_prompt_then_finds_a_record_by_meaning(hybrid):
    subjects = ("Fonts", "Icons", "Colours", "Margins", "Menus", "Tabs", "Logos", "Maps", "Charts")
    titles = [
        BILLING,
        "数据库每晚备份",
        *(f"{subject} are chosen by the design team" for subject in subjects),
    ]
    hybrid.load({"kind": "note", "title": title} for title in titles)
    agent = Harness(hybrid)
    assert agent.says("prompt", prompt=PARAPHRASE) == ""
    with serving(hybrid):
        until(lambda: any(path.stat().st_size > 3000 for path in hybrid.path.rglob("*.i8")))
        said = warm(agent.but(session="s2"), "prompt", prompt=PARAPHRASE)
        assert BILLING in said and len(re.findall(r"- \[", said)) == 1
        for unrelated in (
            "Add a boss fight to the third level",
            "thanks, go on",
            "请修改登录页面的颜色",
        ):
            assert warm(agent.but(session=unrelated), "prompt", prompt=unrelated) == ""
