"""Finding records: by keyword, by meaning, and without the model."""

from support.searches import FACTS, model_folder, notes, said


def test_meaning_finds_what_shares_no_word_with_the_query(hybrid):
    hybrid.load(notes(FACTS))
    query = "how long does a user stay signed in"

    found = hybrid("search", query)
    assert (found["mode"], found["notices"]) == ("hybrid", [])
    assert found["hits"][0]["title"] == FACTS[1]
    assert FACTS[0] not in [hit["title"] for hit in found["hits"]]

    by_word = hybrid("search", query, "--keyword")
    assert (by_word["mode"], by_word["hits"], by_word["notices"]) == ("keyword", [], [])

    far = hybrid("search", "volcanoes of medieval Iceland")
    assert (far["close"], far["hits"]) == (False, [])
    assert hybrid.run("search", "volcanoes of medieval Iceland").stdout == "Nothing is close.\n"


def test_meaning_respects_scopes_roles_and_standing(teams, hybrid):
    api, query = hybrid.agent("api"), "how long does a user stay signed in"
    hybrid.agent("web").note("A login lasts one hour")
    api("retract", api.note("A login lasts one week"), "Wrong")
    api.note(FACTS[1])

    assert api.hits(query) == [FACTS[1]]
    assert api.hits(query, "--role", "verifier") == []


def test_offline_search_works_by_keyword_and_says_so(repo, tmp_path):
    repo.load(notes(FACTS))
    offline = repo.using(STRATA_EMBEDDING_MODEL=None, HF_HUB_CACHE=str(tmp_path / "empty"))

    found = offline("search", "rounding of an invoice")
    assert (found["mode"], found["hits"][0]["title"]) == ("keyword", FACTS[0])
    assert "keyword only" in said(found)
    assert "strata index" in said(found)
    assert offline.refused("index")["code"] == "no_model"


def test_a_model_folder_may_be_given_as_a_relative_path(repo, model_cache, tmp_path):
    repo.load(notes(FACTS))
    model_folder(model_cache, tmp_path / "model")
    found = repo.using(STRATA_EMBEDDING_MODEL="../model")("search", "database")
    assert (found["mode"], found["notices"]) == ("hybrid", [])


def test_identifiers_are_found_whole_and_by_their_parts(repo):
    titles = {
        "renewSession": "Call renewSession before each request",
        "max_retry_count": "max_retry_count is read once",
        "a/b.py": "The parser lives in a/b.py",
        "C++": "The engine is C++",
        "C#": "The editor is C#",
        "C": "The driver is C",
        "20.04": "Runners use Ubuntu 20.04",
        "std::vector": "Prefer std::vector",
        "don't": "Don't panic",
        "résumé": "Each résumé is a PDF",
    }
    repo.load(notes([*titles.values(), "py b comes before a", "04 of 20 hosts"]))

    for query, title in titles.items():
        assert repo.hits(query)[0] == title, query
    assert repo.hits("renew session") == repo.hits("RENEW_SESSION") == [titles["renewSession"]]
    assert repo.hits("maxRetryCount") == [titles["max_retry_count"]]
    assert repo.hits("resume") == [titles["résumé"]]


def test_text_without_spaces_is_found_by_any_phrase(repo):
    """Field fault: the tokenizer misses CJK phrases, and identifiers that touch them."""
    chinese, japanese, korean = (
        "修复itgc后用户身份验证",
        "セッションを更新する",
        "사용자인증을 수정",
    )
    hindi = "उपयोगकर्ता सत्र समाप्त"
    repo.load(notes([chinese, japanese, korean, hindi, "数据库每晚备份", "किताब मेज पर"]))

    for query in ("用户", "用户身份", "itgc", "证"):
        assert repo.hits(query) == [chinese], query
    assert repo.hits("ｾｯｼｮﾝ") == [japanese]
    assert repo.hits("인증") == [korean]
    assert repo.hits("उपयोगकर्ता") == [hindi]


def test_no_query_is_a_syntax_error(repo):
    """Field fault: raw query text reaches the full-text engine."""
    repo.load(notes(["Salt AND pepper", "Paths use :: here", "Shipped 🎉", "Wholly 100% done"]))

    for query in ('"', "'", "", "  ", "*", "NEAR(x y)", "head:x", "^x -y {z}", "_", "\\"):
        assert repo.hits(query) == [], query
    assert repo.hits("AND") == repo.hits('"salt') == ["Salt AND pepper"]
    assert repo.hits("::") == ["Paths use :: here"]
    assert repo.hits("🎉") == ["Shipped 🎉"]
    assert repo.hits("%") == ["Wholly 100% done"]
    assert repo.hits("--", "--pepper") == ["Salt AND pepper"]


def test_a_weak_match_is_listed_but_not_called_close(repo):
    repo.load(notes(FACTS))
    text = repo.run("search", "night trains between Vienna and Rome").stdout
    assert text.startswith("Nothing is close. The nearest:\n")
    assert FACTS[3] in text


def test_search_spans_the_three_tiers_and_filters_narrow_it(teams):
    api = teams.agent("api")
    api.git("switch", "-c", "work")
    api.write("api/cache.py", "SIZE = 1\n")
    api.load(
        [
            {"kind": "preference", "title": "cache mine", "scope": "global"},
            {"kind": "note", "title": "cache company", "scope": "company", "tags": ["a", "b"]},
            {"kind": "risk", "title": "cache api", "tags": ["a"], "anchors": ["api/cache.py"]},
            {"kind": "note", "title": "cache task", "scope": "task"},
            {"kind": "note", "title": "cache private", "private": True},
        ]
    )
    api("retire", api.note("cache old"), "Gone")
    teams.agent("web").note("cache web")

    def found(*filters, who=api):
        return {title.removeprefix("cache ") for title in who.hits("cache", *filters)}

    assert found() == {"mine", "company", "api", "task", "private"}
    assert found("--kind", "risk,preference") == {"api", "mine"}
    assert found("--scope", "global", "--scope", "task") == {"mine", "task"}
    assert found("--tag", "A") == {"company", "api"}
    assert found("--tag", "a", "--tag", "b") == {"company"}
    assert found("--standing", "retired") == {"old"}
    assert found("--standing", "all") == {"mine", "company", "api", "task", "private", "old"}
    assert api.hits("cache", "--file", "api/cache.py")[0].endswith("api")
    assert found("--scope", "web", who=teams.operator) == {"web"}
    assert api.refused("search", "cache", "--scope", "web")["code"] == "not_permitted"
    assert "Did you mean 'risk'" in api.refused("search", "cache", "--kind", "rsk")["message"]


def test_a_title_outranks_a_mention_and_every_field_is_searched(repo):
    repo.load(
        [
            {"kind": "note", "title": "Deploys", "why": "We also looked at the quota"},
            {"kind": "note", "title": "The quota", "why": "We also looked at deploys"},
            {
                "kind": "decision",
                "title": "Queues",
                "why": "Simple",
                "subject": "messaging",
                "tags": ["plumbing"],
                "sections": {"Rejected": "Kafka"},
            },
        ]
    )
    assert repo.hits("quota") == ["The quota", "Deploys"]
    for query in ("messaging", "plumbing", "kafka"):
        assert repo.hits(query) == ["Queues"], query


def test_scoring_only_the_holders_of_rare_words_keeps_the_best_hits(repo, monkeypatch):
    import strata
    from strata.search import keyword_lookup

    titles = [
        f"queue worker {'retry ' * (n % 4 == 0)}{'backoff ' * (n % 50 == 0)}{n}" for n in range(200)
    ]
    repo.load({"kind": "note", "title": title} for title in titles)
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)

    def found(query, **more):
        hits = strata.open(repo.path).search(query, keyword=True, **more).hits
        return [hit.title for hit in hits]

    queries = ("queue retry backoff", "queue backoff", "queue worker", "worker")
    exact = [found(query) for query in queries]

    monkeypatch.setattr(keyword_lookup, "_SCORED_FIRST", 60)
    assert [found(query) for query in queries] == exact
    assert all(len(hits) == 10 for hits in exact)


def pages(search, query, limit):
    """The ids of every page's hits."""
    found = search(query, limit, None)
    ids = [hit["id"] for hit in found["hits"]]
    while found["next"]:
        found = search(query, limit, found["next"])
        ids += [hit["id"] for hit in found["hits"]]
    assert found["total"] == len(ids)
    return ids


def test_pages_hold_what_one_long_list_does(repo):
    repo.load(notes(f"Queue {'worker ' * (n % 7)}number {n}" for n in range(130)))

    def search(query, limit, after):
        return repo("search", query, "-n", limit, *(("--after", after) if after else ()))

    whole = [hit["id"] for hit in search("queue worker", 1000, None)["hits"]]
    assert len(whole) == 130
    assert pages(search, "queue worker", 45) == whole

    cursor = search("queue worker", 5, None)["next"]
    repo("retire", whole[0])
    assert "ranking has changed" in repo.run("search", "queue worker", "--after", cursor).stderr
    assert "not a cursor" in repo.run("search", "queue", "--after", "2").stderr


def test_an_id_or_a_name_finds_its_record_and_a_session_narrows(repo):
    first = repo.using(STRATA_AGENT_SESSION_ID="one").note("Queues drain at night")
    second = repo.using(STRATA_AGENT_SESSION_ID="two").note("Queues fill by day")
    assert repo.hits("queues", "--session", "two") == ["Queues fill by day"]
    assert repo.hits("note.queues-fill-by-day")[0] == "Queues fill by day"
    repo.operator("retire", first)
    assert repo.hits(f"[{first[:12]}]") == ["Queues drain at night"]
    assert repo.hits(second, "--session", "one") == []
