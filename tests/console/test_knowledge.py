"""What the console shows of the project's code, documents and history, and what it never shows."""

import html
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support.console import live, press, visiting
from support.conversations import consenting, talked
from support.histories import LIMIT, PADDING, RETRY, commit, items, with_retries
from support.hook_client import Harness
from support.server import serving, shared_repo

pytestmark = pytest.mark.xdist_group("console")

BILLING = "/code?at=shop/billing.py"
GUIDE = "# Retries\n\nAlways run `just soak` after you change the jitter in retry.py.\n"
TASK = "remove the jitter from the retry delay"
SAID = "Should the retry delay keep its jitter? Our biggest customer, Zanzibar, complains of it."
REPLY = "We decided to keep the jitter in the retry delay, because Zanzibar shares the gateway."
ERROR = "ConnectionRefusedError: the fake gateway is not running"
MARKUP = "<script>alert(1)</script>"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL6nR9"


def hooks(**fields):
    return f"/view-as?{urlencode({'show': 'hooks', **fields})}"


def own_data(place):
    folder = place.path / ".git/strata"
    logs = (*folder.glob("deliveries/**/*"), *folder.glob("activity/**/*"))
    return {path: path.stat().st_mtime_ns for path in logs}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A base with no records, where an agent has been reminded of an earlier conversation."""
    repo = shared_repo(tmp_path_factory, {".gitignore": ".env\n", "CONTRIBUTING.md": GUIDE})
    with_retries(repo)
    long = "".join(f"LIMIT_{n} = {n}\n" for n in range(1, 1001))
    commit(repo, "Start", {"limits.py": long, "odd #1.py": f'A = "{MARKUP}"\nB = "{TOKEN}"\n'})
    reason = f"Raise a limit {MARKUP}\n\nThe nightly export needs more rows than it was allowed."
    commit(repo, reason, {"limits.py": long.replace("= 700\n", "= 7000\n")})
    repo.write(".env", "PLAIN=ignored\n")
    (repo.path / "to_env.py").symlink_to(".env")
    (repo.path / "to_outside.py").symlink_to(repo.write("../outside.py", "PLAIN=outside\n"))
    repo.commit()
    repo.write("draft.py", "PLAIN=untracked\n")
    talked(consenting(repo), "earlier", "2026-03-02", (SAID, REPLY))
    assert "Zanzibar" in Harness(repo).says("prompt", prompt=TASK)
    return repo


@pytest.fixture(scope="module")
def giving(project):
    with serving(project, "--sources") as server:
        server.operator = server.browser()
        yield server


@pytest.fixture(scope="module")
def tab(browser, giving):
    with visiting(browser, giving) as page:
        yield page


def test_a_files_page_has_what_why_gives_beside_its_lines(page, demo):
    why = demo.operator("why", file="shop/billing.py")
    page.goto("/records?q=billing.py")
    page.locator("#files").get_by_role("link", name="shop/billing.py").click()
    expect(page.locator("main h1")).to_have_text("shop/billing.py")
    ids = page.locator(".margin-note, #general li").evaluate_all("a => a.map(e => e.id.slice(2))")
    assert sorted(ids) == sorted(each["id"] for each in (*why["records"], *why["excerpts"]))
    expect(page.locator("#L5")).to_contain_text("if not reply.retryable")
    expect(page.locator("#L5 [title='Do not retry a declined card']")).to_have_count(1)
    expect(page.locator(".margin-note", has_text="declined card")).to_contain_text("Line 5")
    expect(page.locator("#warnings")).to_contain_text(re.compile("Turned down: Fall back"))
    expect(page.locator("#companions")).to_contain_text("CHANGELOG.md")

    page.get_by_text("Go to a symbol").click()
    page.get_by_role("link", name="refundable", exact=True).click()
    expect(page.locator(".row > a")).to_have_text(["11", "12"])
    expect(page.locator(".margin-note .title")).to_have_text(["Never offer a negative refund"])

    page.goto("/records/decision.sessions-renew-by-compare-and-swap")
    page.locator("#code .place a").click()
    expect(
        page.locator(".margin-note:not(.unvouched)", has_text="compare-and-swap")
    ).to_contain_text("Lines 4-7")


def test_a_long_file_is_folded_around_its_notes_and_its_text_stays_text(tab):
    tab.goto("/code?q=LIM")
    tab.locator("#found .title").click()
    note = tab.locator(".margin-note")
    expect(note).to_contain_text(MARKUP)
    assert abs(note.bounding_box()["y"] - tab.locator("#L700").bounding_box()["y"]) < 12
    assert tab.locator(".row").count() < 100
    tab.locator(".fold").last.click()
    expect(tab.locator(".row").last).to_contain_text("LIMIT_1000")
    tab.goto("/code?q=odd")
    tab.locator("#found .title").click()
    expect(tab.locator("#L1")).to_contain_text(MARKUP)
    assert TOKEN not in tab.content()


def test_only_files_that_git_tracks_have_pages(giving, project):
    answers = set()
    for name in (".env", "draft.py", "to_env.py", "to_outside.py", "../outside.py", "none.py"):
        for at in (name, f"{name}:1", str(project.path / name), ".git/config"):
            answer = giving.operator.get("/code", params={"at": at})
            assert answer.status_code == 404 and "PLAIN" not in answer.text, at
            answers.add(re.sub("&#39;.*?&#39;", "", answer.text))
    assert len(answers) == 1, "it must not tell which of them exist"
    assert not re.search(r"draft\.py|>\.env", giving.operator.get("/code").text)
    assert "no symbol" in giving.operator.get("/code", params={"at": "retry.py#dely"}).text


def test_an_anchor_inside_a_secret_does_not_show_it(demo):
    body = ["aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL"[n:] + "x7Rq" * 8 for n in range(4)]
    lines = ["-----BEGIN " + "PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----"]
    demo.place.write("fixture.pem", "\n".join(lines) + "\n")
    demo.place.git("add", "fixture.pem")
    demo.place.git("commit", "-m", "Add a fixture", "fixture.pem")
    key = demo.operator.note("A fixture has a key", anchors=["fixture.pem:3-4"])
    assert "x7Rq" not in demo.operator.get(f"/records/{key}").text
    demo.place.write("fixture.pem", "\n".join(lines).replace(body[1], body[1][::-1]) + "\n")
    drifted = demo.operator.get(f"/records/{key}").text
    assert "part of a private key" in drifted and "x7Rq" not in drifted
    demo.operator("retire", id=key)


def test_a_token_reads_no_other_scope_through_a_file(demo):
    ledger = demo.place.git("ls-files", ".strata").split()
    [file, *_] = (name for name in ledger if name.endswith((".json", ".jsonl")))
    assert demo.agent.get("/code", params={"at": file}).status_code == 404
    assert file not in demo.agent.get("/code", params={"q": ".strata"}).text
    refused = demo.agent.refused("claim", 403, kind="note", title="Peek", anchors=[file])
    assert refused["code"] == "not_served"
    for path in (BILLING, hooks(files="shop/billing.py")):
        answer = demo.agent.get(path)
        assert answer.is_success and not re.search("three times|Every charge carries", answer.text)
    assert demo.agent.get(hooks(scope="engineering")).status_code == 403
    assert "Told to agents" not in demo.agent.get("/").text


def test_an_excerpt_is_no_record_until_it_is_filed_and_is_filed_once(page, demo):
    title = "Renew sessions every 10 minutes"
    live(page, "/records?q=load+balancer+drops+idle+connection")
    row = page.locator("#excerpts li", has_text=title)
    expect(row).to_contain_text("not a record")
    expect(page.locator("#found")).not_to_contain_text(title)
    row.get_by_role("link", name=title).click()
    address = page.url
    page.get_by_role("link", name="shop/auth.py").click()
    page.locator(".margin-note", has_text=title).get_by_text("File as a record").click()
    expect(page.locator("#sheet [name=why]")).to_have_value(re.compile("^The load balancer"))
    with page.expect_request("**/acts/file") as sent:
        press(page.locator("#sheet"), "File")
    expect(page.locator(".margin-note:not(.unvouched)", has_text=title)).to_contain_text("Line 1")
    expect(page.locator(".margin-note.unvouched", has_text=title)).to_have_count(0)
    form = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    again = page.request.post("/acts/file", data=sent.value.post_data, headers=form)
    assert "when it was first sent" in again.json()["message"]

    page.goto(address)
    expect(page.locator("#filed li")).to_have_count(1)
    page.locator("#filed .title").click()
    assert demo.operator("show", id=page.url.rpartition("/")[2])["commits"] == [address[-40:]]
    page.get_by_role("link", name="The excerpt").click()
    expect(page).to_have_url(address)


def test_view_as_plays_each_moment_and_leaves_nothing(page, demo):
    prompt = "fall back to a second gateway"
    file = "shop/billing.py"
    kept = own_data(demo.place)
    live(page, hooks(scope="payments", task=prompt, files=f"{file}:5", face="command"))
    expect(page.locator("#at-failure")).to_contain_text("Give an error")
    page.locator("#as-error").fill(ERROR)
    expect(page.locator("#at-failure .quoted")).to_contain_text("make gateway")
    expect(page.locator("#at-failure .quoted")).to_contain_text("File as a record")
    expect(page.locator("#at-stop")).to_contain_text("CHANGELOG.md changed in")
    assert own_data(demo.place) == kept


def test_a_rehearsed_session_is_told_what_a_real_one_is(tab, project):
    clone = project.clone("real")
    agent = Harness(clone)
    said = {"start": agent.says("start"), "prompt": agent.says("prompt", prompt=TASK)}
    lines = len((RETRY + PADDING + LIMIT).splitlines())
    part = {"file_path": "retry.py", "offset": lines, "limit": 1}
    said["read"] = agent.says("read", tool_name="Read", tool_input=part)
    said["post-edit"] = agent.edits("retry.py", "'attempts', 7", "'attempts', 9")
    assert "millisecond" in said["prompt"] and "locks the card" in said["read"] + said["post-edit"]
    tab.goto(hooks(task=TASK, files=f"retry.py:{lines}"))
    for event, text in said.items():
        assert items("".join(tab.locator(f"#at-{event} pre").all_text_contents())) == items(text)


def test_the_first_screen_of_a_new_base_agrees_with_index_and_report(tab, project):
    read = project.operator("index")
    report = project.operator("report")
    tab.goto("/")
    expect(tab.locator("#sources b")).to_have_text(
        [f"{read['passages']} passage", f"{read['commits']} commits"]
    )
    expect(tab.locator("#tokens")).to_have_text(f"{report['tokens']:,} tokens")
    given = report["benefit"]["excerpts"]["given"]
    expect(tab.locator("#earned tr", has_text="Excerpts")).to_contain_text(f"0 of {given}")
    tab.locator("#told-lately").get_by_role("link", name="At a prompt").click()
    expect(tab.locator("#excerpts")).to_contain_text("Add jitter to the retry delay")


def test_a_line_has_the_commit_of_the_file_as_it_now_is(giving, project):
    def where():
        return re.findall(r"Line (\d+)<", giving.operator.get("/code?at=limits.py").text)

    assert where() == ["700"]
    project.write("limits.py", "# Limits\n" + (project.path / "limits.py").read_text())
    try:
        assert where() == ["701"]
    finally:
        project.git("checkout", "limits.py")


def every_page(project):
    deliveries = [path.stem for path in project.path.glob(".git/strata/deliveries/*/*")]
    known = (
        *project.operator("search", TASK)["excerpts"],
        *project.operator("why", "retry.py")["excerpts"],
    )
    assert deliveries and {each["source"] for each in known} == {"commit", "document", "session"}
    excerpts = {each["id"] for each in known}
    return [
        *("/", "/freshness", "/code", "/code?at=retry.py", "/code?at=CONTRIBUTING.md"),
        *("/records?q=retry+delay", "/view-as?task=retry+delay"),
        hooks(task="retry delay", files="retry.py"),
        *(f"/records/{key}" for key in (*deliveries, *excerpts)),
        *(f"/excerpts/{key}/file" for key in excerpts),
    ]


def test_conversations_never_appear(giving, project):
    shown = html.unescape("".join(giving.operator.get(path).text for path in every_page(project)))
    assert "millisecond" in shown and "just soak" in shown
    assert "Zanzibar" not in shown and TASK not in shown


def test_documents_and_history_appear_only_if_the_server_gives_them(project):
    with serving(project) as server:
        operator = server.browser()
        shown = "".join(operator.get(path).text for path in every_page(project))
        assert not re.search("millisecond|Add jitter|just soak|Zanzibar|recent commit", shown)
        assert "random.uniform" in shown and "--sources" in operator.get("/").text
        theirs = server.client("bot").get("/code?at=retry.py")
        assert theirs.status_code == 200 and "random.uniform" not in theirs.text


def test_a_server_with_a_database_and_no_checkout_has_no_code_to_show(folder, database_url):
    with serving(folder.using(STRATA_DATABASE_URL=database_url), "--sources") as server:
        server.client("ops", "--operator").note("Never call eval", "constraint", directive=True)
        server.client("bot")("brief")
        operator = server.browser()
        for path, status, text in (
            ("/", 200, "Asked by brief"),
            ("/code", 200, "There are no files here"),
            ("/records?q=eval", 200, "Never call eval"),
            (hooks(task="parse it", error=ERROR), 200, "Never call eval"),
            ("/code?at=a.py", 422, "needs a checkout"),
        ):
            answer = operator.get(path)
            assert (answer.status_code, text in answer.text) == (status, True), path
