import sys

from support.forged_events import OPERATOR, forge
from support.track_records import OPENAI_TOO, claim, receipt, verdict


def ids(report, section):
    return [finding["id"] for finding in report[section]]


def test_it_follows_a_real_claim_from_filed_to_verified_to_regressed(repo):
    assert len(repo.run("audit").stdout.splitlines()) == 2
    repo.write("check.py", "raise SystemExit(0)\n")
    repo.commit()
    repo.operator("allow", "--", sys.executable, "check.py")
    ran = repo("run", "--", sys.executable, "check.py")["id"]
    outcome = repo.note("The check passes", "-e", ran, kind="outcome")
    assert repo.refused("verify", outcome)["code"] == "own_record"
    report = repo("audit", "--strict")
    assert ids(report, "never_rerun") == ids(report, "self_verifications") == [outcome]
    assert report["matrix"] == []
    assert "strata recheck" in repo.run("audit").stdout

    repo.agent(session="second")("verify", outcome)
    report = repo("audit")
    assert (ids(report, "never_rerun"), ids(report, "same_lineage_only")) == ([], [outcome])

    claude = repo.agent(harness="claude-code")
    claude("verify", outcome)
    assert repo.run("audit").stdout.splitlines() == [
        "1 live record: 1 verified.",
        "None is refuted, tainted, regressed, flaky or missing its receipt.",
        "Who checked whom:",
        "- anthropic checked openai: 1 passed",
        "- openai checked openai (not independent): 1 passed",
    ]

    repo.write("check.py", "raise SystemExit(1)\n")
    repo.commit()
    claude("recheck", status=1)
    report = repo("audit", "--strict", status=1)
    assert (ids(report, "regressed"), report["refuted"]) == ([outcome], [])
    assert (report["matrix"][0]["failed"], report["matrix"][0]["regressed"]) == (0, 1)
    assert not repo("audit")["sound"]
    assert repo.git("status", "--porcelain", "--untracked-files=no") == ""


def test_it_names_each_kind_of_thin_or_broken_proof(repo):
    proof, erased = receipt(repo), receipt(repo)
    refuted, flaky, tried = (claim(repo, title, evidence=proof) for title in "abc")
    verdict(repo, refuted, "fail")
    for _ in range(3):
        verdict(repo, flaky, "mixed", by=OPENAI_TOO)
    verdict(repo, tried, "inconclusive")
    absent = claim(repo, "d", evidence="0" * 64, days=1)
    redacted = claim(repo, "e", evidence=erased)
    forge(repo, "redact", by=OPERATOR, target=erased, erases=erased)
    linted = claim(repo, "f", evidence=receipt(repo, "static"), days=1)
    verdict(repo, linted, "pass")
    committed = repo.note("It is merged", "--commit", kind="outcome")
    retired = claim(repo, "g", evidence=proof)
    forge(repo, "retire", by=OPERATOR, target=retired)
    report = repo("audit")
    assert ids(report, "refuted") == [refuted]
    assert ids(report, "flaky") == [flaky]
    assert ids(report, "never_rerun") == [tried]
    assert ids(report, "missing_receipts") == [absent, redacted]
    assert ids(report, "static_only") == [linted, committed]
    assert {trust: n for trust, n in report["trust"].items() if n} == {
        "verified": 1,
        "evidenced": 3,
        "asserted": 2,
        "refuted": 1,
    }
    assert [list(pair.values()) for pair in report["matrix"]] == [
        ["ci", "openai", True, 1, 1, 0, 0, 0],
        ["openai", "openai", False, 0, 0, 1, 0, 0],
    ]


def test_taint_chains_lead_to_their_root_and_the_text_is_bounded(repo):
    chain = [claim(repo, "Root", kind="fact")]
    for n in range(60):
        chain.append(claim(repo, f"Step {n} " + "x" * 900, kind="note", depends_on=chain[-1]))
    shortcut = claim(repo, "Both", kind="note", depends_on=[chain[0], chain[-1]])
    repo.operator("retract", chain[0], "Wrong")
    report = repo("audit")
    chains = {finding["id"]: finding["chain"] for finding in report["tainted"]}
    assert (len(chains), report["retracted"]) == (61, 1)
    assert chains[chain[-1]] == chain[::-1]
    assert chains[shortcut] == [shortcut, chain[0]]
    text = repo.run("audit").stdout
    assert len(text) < 1500
    assert f"rests on {chain[0][:12]}, which was retracted" in text
    assert "and 56 more" in text
    assert max(map(len, repo.run("audit", "-n", "99").stdout.splitlines())) < 300


def test_it_shows_only_what_the_reader_may_read(teams):
    api, web = teams.agent("api"), teams.agent("web")
    plan = api.note("Secret plan", "--why", "Speed", kind="decision")
    api.note("It is fast", "--link", f"depends_on:{plan}", kind="fact")
    api("retract", plan, "Secret reason")
    assert web("audit")["records"] == 0
    assert web.refused("audit", "--scope", "api")["code"] == "not_permitted"
    assert teams.operator("audit", "--scope", "web")["sound"]
    verifier = api.using(STRATA_AGENT_ROLE="verifier")
    assert "which you cannot read" in verifier.run("audit").stdout
    assert "Secret" not in verifier.run("audit", "--json").stdout


def test_verdicts_that_are_kept_are_counted_as_when_they_were_read(repo):
    records = [claim(repo, f"Step {n} works") for n in range(2)]
    for n in range(200):
        verdict(repo, records[0], "pass", days=n)
    read = repo("audit")
    assert repo("audit") == read
    verdict(repo, records[1], "fail", "later")
    [pair] = repo("audit")["matrix"]
    assert (pair["checker"], pair["passed"], pair["regressed"]) == ("ci", 1, 1)
