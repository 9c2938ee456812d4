"""The nine decay checks."""

import json
import os
from datetime import UTC, datetime, timedelta

from support.forged_events import OPERATOR, forge

CHECKS = [
    "expired",
    "expiring",
    "unverified",
    "aging",
    "orphaned",
    "broken-supersession",
    "superseded-but-cited",
    "drifted",
    "unchecked",
]


def day(offset):
    return (datetime.now(UTC) + timedelta(offset)).date().isoformat()


def filed(place, title, *, age=0.0, body=None, refs=None, **terms):
    """A record that an operator filed `age` days ago."""
    at = f"{datetime.now(UTC) - timedelta(age):%Y-%m-%dT%H:%M:%S.%fZ}"
    terms = {"kind": "note", "authority": "context", "standing": "current", **terms}
    body = {"title": title, **(body or {})}
    envelope = {"at": at}
    return forge(
        place, "record", by=OPERATOR, body=body, terms=terms, envelope=envelope, **(refs or {})
    )


def replace(place, old, new):
    forge(place, "supersede", by=OPERATOR, envelope={"refs": {"target": [old], "by": [new]}})


def details(report, check):
    return {finding["title"]: finding["detail"] for finding in report["findings"][check]}


def test_all_nine_checks_are_printed_when_nothing_is_wrong(repo):
    done = repo.run("doctor", "--strict")
    assert done.returncode == 0
    rows = [line.split()[:2] for line in done.stdout.splitlines()[:9]]
    assert rows == [[check, "0"] for check in CHECKS]
    assert repo("doctor")["counts"] == dict.fromkeys(CHECKS, 0)


def test_outside_a_base_it_does_not_look_healthy(folder):
    assert "strata init" in folder.refused("doctor")["message"]


def test_strict_fails_only_on_what_has_expired(repo):
    for offset in (0, 30, 31):
        filed(repo, f"In {offset}", body={"stale_after": day(offset)})
    filed(repo, "Ended", body={"stale_after": day(-9)}, standing="rejected")
    assert details(repo("doctor", "--strict"), "expiring") == {
        "In 0": f"stale after {day(0)}, with 0 days left",
        "In 30": f"stale after {day(30)}, with 30 days left",
    }
    filed(repo, "Yesterday", body={"stale_after": day(-1)})
    filed(repo, "Unreadable", body={"stale_after": "2999-02-31"})
    repo.commit()
    report = repo("doctor", "--strict", "--expiring-days", 31, status=1)
    assert details(report, "expired") == {
        "Yesterday": f"stale after {day(-1)}",
        "Unreadable": "its stale_after, 2999-02-31, is not a date",
    }
    assert report["counts"]["expiring"] == 3
    assert repo("doctor")["ok"]
    assert repo.git("status", "--porcelain") == ""


def test_age_counts_from_filing_and_the_thresholds_move(repo):
    filed(repo, "Old", age=90.1)
    filed(repo, "Old question", age=90.1, kind="open-question", standing="open")
    filed(repo, "Young guess", age=89.9, kind="assumption", standing="unsettled")
    filed(repo, "Old passage", age=400, origin="ingest")
    filed(repo, "Old and rejected", age=400, standing="rejected")
    report = repo("doctor")
    assert list(details(report, "unverified")) == ["Old", "Old question"]
    assert details(report, "aging") == {"Old question": f"open, filed {day(-90.1)}"}
    report = repo("doctor", "--unverified-days", 91, "--aging-days", 45)
    assert details(report, "unverified") == {}
    assert list(details(report, "aging")) == ["Old question", "Young guess"]


def test_orphans_are_capped_in_text_and_whole_in_json(repo):
    cited = filed(repo, "Cited")
    for n in range(12):
        filed(repo, f"Alone {n}", refs={"related_to": cited})
    filed(repo, "A rule", authority="directive")
    filed(repo, "A passage", origin="ingest")
    assert list(details(repo("doctor"), "orphaned")) == [f"Alone {n}" for n in range(12)]
    text = repo.run("doctor").stdout
    assert text.count('"Alone') == 10
    assert "\n2 more not listed." in text
    assert repo.run("doctor", "-n", 12).stdout.count('"Alone') == 12


def test_each_way_that_a_supersession_breaks(repo):
    titles = ("Sound", "Next", "Forked", "Left", "Right", "Tabs", "Spaces", "Waits", "Lost", "Bad")
    ids = {title: filed(repo, title) for title in titles} | {"Absent": "f" * 64}
    filed(repo, "Bare", standing="superseded")
    for pair in (
        *("Sound Next", "Forked Left", "Forked Right", "Tabs Spaces", "Spaces Tabs"),
        *("Waits Absent", "Lost Bad"),
    ):
        replace(repo, *(ids[title] for title in pair.split()))
    repo.operator("retract", ids["Bad"], "It was wrong")
    short = {title: key[:12] for title, key in ids.items()}
    assert details(repo("doctor"), "broken-supersession") == {
        "Bare": "superseded, with no replacement",
        "Forked": f"replaced by rivals: {', '.join(sorted((short['Left'], short['Right'])))}",
        "Tabs": f"in a circle of supersessions, by {short['Spaces']}",
        "Spaces": f"in a circle of supersessions, by {short['Tabs']}",
        "Waits": "its replacement ffffffffffff is missing",
        "Lost": f"its replacement {short['Bad']} was retracted",
    }


def test_citing_what_ended_is_found_unless_it_is_a_predecessor_or_invalidated(repo):
    first = filed(repo, "First")
    second = filed(repo, "Second")
    third = filed(repo, "Third", refs={"depends_on": first})
    replace(repo, first, second)
    replace(repo, second, third)
    filed(repo, "Cites", refs={"satisfies": first})
    filed(repo, "Ended it", refs={"invalidates": first})
    assert details(repo("doctor"), "superseded-but-cited") == {
        "Cites": f"satisfies {first[:12]}, which was superseded by {second[:12]}"
    }


def test_drifted_and_unchecked_anchors(repo):
    repo.write("app.py", "def a():\n    return 1\n\n\ndef b():\n    return 2\n")
    repo.write("old.txt", "Some text\n")
    repo.write("deps.lock", "1\n")
    repo.note("Edited", "--anchor", "app.py#a")
    repo.note("Same", "--anchor", "app.py#b")
    repo.note("Deleted", "--anchor", "old.txt")
    repo.note("Locked", "--env", "deps.lock")
    anchor = {"file": "app.py", "form": "file", "fingerprints": {"from-the-future": "1"}}
    filed(repo, "Unknown scheme", body={"anchors": [anchor]})
    repo.write("app.py", "def a():\n    return 3\n\n\ndef b():\n    return 2\n")
    repo.write("deps.lock", "2\n")
    (repo.path / "old.txt").unlink()
    report = repo("doctor", "--strict")
    assert details(report, "drifted") == {
        "Edited": "app.py:1-2 a (drifted)",
        "Deleted": "old.txt (gone)",
        "Locked": "deps.lock changed",
    }
    assert list(details(report, "unchecked")) == ["Unknown scheme"]


def test_an_agent_is_told_only_of_what_it_reads(teams):
    teams.agent("api").note("Theirs", "--stale-after", day(3))
    assert teams.agent("web")("doctor")["records"] == 0
    assert list(details(teams.operator("doctor"), "expiring")) == ["Theirs"]


def wiring(place, status=0):
    return {part["name"]: part for part in place("doctor", status=status)["wiring"]}


def test_each_fault_in_the_wiring_names_its_fix(repo):
    repo = repo.using(PATH=os.defpath)
    repo.write(".gemini/settings.json", "{")
    repo("register", "--harness", "codex,claude-code,copilot")
    repo.write("opencode.json", "{}")
    repo.note("Not committed")
    (repo.path / ".mcp.json").write_text("{}")
    repo.git("config", "strata.command", "/gone/strata")
    found = wiring(repo)
    expected = {
        "command": ("failed", "strata register"),
        "claude-code": ("failed", "strata register --harness claude-code"),
        "codex": ("failed", "strata register --harness codex"),
        "gemini": ("failed", "Fix it"),
        "opencode": ("warning", "strata register --harness opencode"),
        "ledger": ("warning", "git add .strata/ledger"),
    }
    for name, (state, fix) in expected.items():
        assert found[name]["state"] == state, name
        assert fix in found[name]["fix"], name
    assert all(found[name]["state"] == "ok" for name in ("config", "index", "fleet", "binding"))
    assert "Fix: Run `strata register`." in repo.run("doctor").stdout


def test_it_tells_when_a_hook_last_brought_a_harness_its_brief(repo):
    repo("register", "--harness", "codex")
    assert "/hooks" in wiring(repo)["codex"]["fix"]
    payload = json.dumps({"session_id": "s", "cwd": str(repo.path), "source": "startup"})
    hooks = repo.using(STRATA_AGENT_SESSION_ID=None, STRATA_HOOK_SECONDS="120")
    hooks.run("hook", "codex", "start", stdin=payload)
    codex = wiring(repo)["codex"]
    assert codex["state"] == "ok" and "no record to give" in codex["detail"]
    repo.note("Something to tell", kind="constraint")
    repo("brief")
    assert wiring(repo)["codex"]["last_brief"] is None
    hooks.run("hook", "codex", "start", stdin=payload)
    codex = wiring(repo)["codex"]
    assert (codex["state"], codex["last_brief"][:10]) == ("ok", day(0))


def test_what_keeps_memory_from_being_read_is_a_finding_not_a_crash(repo):
    assert "Did you mean 'project'?" in wiring(repo.agent("projct"), status=1)["binding"]["fix"]
    settings = repo.write(f"{repo.env['STRATA_HOME']}/config.toml", "not toml [")
    found = wiring(repo, status=1)
    assert [name for name in found if found[name]["state"] == "failed"] == ["model"]
    settings.unlink()
    repo.write(".strata/fleet.yaml", "scopes: [")
    assert wiring(repo, status=1)["fleet"]["state"] == "failed"
    repo.write(".strata/config.toml", "version = 99")
    assert wiring(repo, status=1)["config"]["fix"] == "Upgrade Strata."


def test_a_cited_file_that_changed_is_named(repo):
    repo.write("report.txt", "1")
    repo.note("It is measured", "--file-hash", "report.txt", kind="outcome")
    repo.write("report.txt", "2")
    assert "report.txt changed" in repo.run("doctor").stdout
