"""Two months in the life of a small fleet, played through the real operations."""

import os
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from strata.check.guards import Edit
from strata.cli.demo import shop_past
from strata.cli.demo.shop import FILES, FLEET
from strata.core import registry
from strata.core.context import Caller
from strata.hooks import dispatch
from strata.hooks.conversation import HookRequest

_STEP = timedelta(minutes=7)


class Actor(Struct, frozen=True):
    shop: "Shop"
    variables: dict[str, str]
    place: str = "shop"

    def __call__(self, operation: str, **arguments: object) -> Any:
        return registry.call(registry.load(operation), arguments, self._next_call()).result

    def _next_call(self) -> Caller:
        shop = self.shop
        shop.now += _STEP
        return Caller(shop.folder / self.place, {**shop.environment, **self.variables}, shop.now)

    def hook(self, event: str, **given: Any) -> None:
        caller = self._next_call()
        dispatch.answer(caller, HookRequest(event=event, folder=caller.cwd, **given), lambda: None)

    def claim(self, kind: str, title: str, *, on: str | None = None, **more: object) -> str:
        """File a record, and return its id. `on` is the record that it rests on."""
        links = {"links": [f"depends_on:{on}"]} if on else {}
        return str(self("claim", kind=kind, title=title, **links, **more).id)

    def rule(self, title: str, why: str, **more: Any) -> str:
        return self.claim("constraint", title, why=why, directive=True, **more)

    def test(self, name: str) -> list[str]:
        # Bytecode is keyed by the second, and the shop's months pass faster than that.
        command = [Path(sys.executable).name, "-BS", "-m", "unittest", "-v", f"test_{name}"]
        return [self("run", command=command).id]


class Shop:
    def __init__(
        self, folder: Path, environment: Mapping[str, str], git: Callable[..., None]
    ) -> None:
        self.folder = folder
        self.git = git
        path = os.pathsep.join((str(Path(sys.executable).parent), environment.get("PATH", "")))
        self.environment = {**environment, "PATH": path, "SHOP_RUNS": str(folder / "runs")}
        self._today = self.now = datetime.now(UTC)
        self._sessions = 0
        self.operator = Actor(self, {"STRATA_HARNESS": "human"})
        self.ids: dict[str, str] = {}

    def ago(self, days: float) -> None:
        self.now = self._today - timedelta(days)

    def agent(self, harness: str, scope: str, task: str | None = None, **variables: str) -> Actor:
        """A new session. With a task, it starts with a brief."""
        self._sessions += 1
        session = f"{scope}-{self._sessions:02}"
        who = {"STRATA_AGENT_SCOPE": scope, "STRATA_AGENT_SESSION_ID": session}
        actor = Actor(self, {"STRATA_HARNESS": harness, **who, **variables})
        if task:
            actor("brief", task=task)
        return actor

    def edit(self, file: str, old: str, new: str) -> None:
        path = self.folder / "shop" / "shop" / file
        path.write_text(path.read_text().replace(old, new))

    def commit(self, message: str = "Update", place: str = "shop") -> None:
        self.git(place, "add", "-A")
        self.git(place, "commit", "-m", message, at=self.now)

    def play(self) -> None:
        _write_the_shop(self)
        for act in (_start, _learn, _prove, _recheck, _go_wrong, _disagree, _drift, _propose):
            act(self)
        _use_hooks(self)


def _write_the_shop(shop: Shop) -> None:
    """Make the commits and documents of the year before the fleet."""
    root = shop.folder / "shop"
    (root / "shop").mkdir(parents=True)
    shop.git("shop", "init")
    shop.git("shop", "symbolic-ref", "HEAD", "refs/heads/main")
    (root / "docs" / "adr").mkdir(parents=True)
    for name, text in (FILES | shop_past.DOCUMENTS).items():
        (root / name).write_text(text)
    for change in reversed(shop_past.CHANGES):
        shop.edit(change.file, change.new, change.old)
    shop.ago(365)
    shop.commit("Initial commit")
    for change in shop_past.CHANGES:
        shop.ago(change.days_ago)
        shop.edit(change.file, change.old, change.new)
        with (root / "CHANGELOG.md").open("a") as changelog:
            changelog.write(f"- {change.message.splitlines()[0]}\n")
        shop.commit(change.message)


def _start(shop: Shop) -> None:
    shop.ago(60)
    operator = shop.operator
    operator("init")
    (shop.folder / "shop" / ".strata" / "fleet.yaml").write_text(FLEET)
    shop.commit()
    for scope, title, why, subject in (
        ("company", "Customer data stays in its region", "Our contracts promise it", "residency"),
        ("company", "Never log a card number or a session id", "Logs are kept for a year", "logs"),
        ("engineering", "Every change ships behind a test", "We release daily", "testing"),
        ("engineering", "Money is counted in whole cents", "Floats lost a cent a day", "money"),
        ("product", "An experiment runs for two full weeks", "Weekends differ", "experiments"),
        ("storefront", "Checkout works without JavaScript", "Some kiosks block it", "checkout"),
    ):
        operator.rule(title, why, scope=scope, subject=subject)
    shop.ids["freeze"] = shop.agent("codex", "payments").rule(
        "No billing releases on Fridays", "Nobody watches the weekend's settlements"
    )
    shop.agent("claude-code", "payments").rule(
        "Every charge carries an idempotency key",
        "A retry without one charged a customer twice",
        paths=["shop/billing.py"],
        forbid=r"idempotency_key=None",
    )
    shop.commit()


def _learn(shop: Shop) -> None:
    ids = shop.ids
    shop.ago(52)
    platform = shop.agent("claude-code", "platform", "make session renewal safe")
    ids["cas"] = platform.claim(
        "decision",
        "Sessions renew by compare-and-swap",
        why="Row locks deadlocked when two tabs renewed at once",
        sections={"Rejected": "A lock in Redis: it adds a round trip to every request."},
        anchors=["shop/auth.py#renew_session"],
        tags=["sessions"],
    )
    key = platform.claim(
        "fact", "Cache keys start with the region", anchors=["shop/cache.py#cache_key"]
    )
    for title, symbol in (("Orders", "read_order"), ("Prices", "read_prices")):
        anchors = [f"shop/cache.py#{symbol}"]
        platform.claim("flow", f"{title} are read through the cache", on=key, anchors=anchors)
    platform.claim("note", "The cache is warmed at deploy", anchors=["shop/cache.py#warm"])
    platform("publish", id=key)
    shop.ago(48)
    payments = shop.agent("codex", "payments", "retry failed charges")
    limit = payments.claim(
        "fact",
        "The gateway keeps an idempotency key for 24 hours",
        sources=["https://example.com/gateway/idempotency"],
        tags=["gateway"],
    )
    ids["retry"] = payments.claim(
        "decision",
        "A charge is tried three times, with exponential backoff",
        why="Most gateway errors clear within four seconds, and a shopper waits about eight",
        sections={
            "Rejected": "Retrying from a queue: the shopper would leave without an answer.",
            "Impact": "Checkout can take up to seven seconds longer when the gateway is slow.",
        },
        on=limit,
        slug="charge-retries",
        anchors=["shop/billing.py#charge"],
        evidence=payments.test("billing"),
        tags=["gateway", "retries"],
    )
    api = payments.claim(
        "interface",
        "A charge answers within eight seconds, or raises TimeoutError",
        on=ids["retry"],
        standing="current",
    )
    payments("publish", id=api)
    payments.claim("risk", "Retries may pile up during a gateway outage", on=ids["retry"])
    payments.claim(
        "fact", "The gateway's fee is 1.4%", sources=["The price list"], stale_after=_day(shop, 40)
    )
    storefront = shop.agent("gemini", "storefront", "show progress while a charge is retried")
    storefront.claim(
        "decision", "Checkout shows a spinner for ten seconds", why="It outlasts a charge", on=api
    )
    ids["guests"] = storefront.claim(
        "decision", "A guest's cart is kept for 7 days", why="Most guests return within a week"
    )
    storefront.claim("open-question", "Should a cart survive a change of region?")
    storefront.claim("preference", "Error messages say what to do next")
    insights = shop.agent("claude-code", "insights", "plan the shipping experiment")
    insights.claim("assumption", "Free shipping matters more than a discount of the same size")
    insights.claim(
        "fact",
        "Two in three orders come from phones",
        sources=["The quarterly funnel"],
        stale_after=_day(shop, 60),
    )
    goal = shop.operator.claim("direction", "Make checkout one page", scope="product")
    shop.operator("publish", id=goal)
    shop.agent("claude-code", "payments")("verify", id=ids["retry"])
    shop.agent("gemini", "payments")("verify", id=limit, note="It is in the gateway's manual")
    shop.commit()


def _day(shop: Shop, later: int) -> str:
    return f"{shop.now + timedelta(later):%Y-%m-%d}"


_OUTCOMES = (
    ("claude-code", "platform", "auth", "cas", "Sessions renew every 10 minutes"),
    ("codex", "payments", "tax", None, "Tax rounds half up"),
    ("codex", "payments", "billing", "retry", "A refund never exceeds what was paid"),
    ("gemini", "storefront", "cart", None, "Shipping is free from 50.00"),
    ("codex", "payments", "tax", None, "Tax on 9.99 at 20% is 2.00"),
    ("claude-code", "platform", "auth", "cas", "The renewal period survived the move to Redis"),
    ("claude-code", "payments", "tax", None, "Tax is computed without floats"),
    ("claude-code", "payments", "billing", "retry", "An over-refund gives zero"),
    ("gemini", "storefront", "cart", None, "An order of exactly 50.00 ships free"),
    ("codex", "platform", "auth", "cas", "Renewal is unchanged by the new store"),
)


def _prove(shop: Shop) -> None:
    receipts: dict[str, list[str]] = {}
    for n, (harness, scope, test, basis, title) in enumerate(_OUTCOMES):
        shop.ago(46 - 2.5 * n)
        agent = shop.agent(harness, scope, title)
        receipts[test] = receipts.get(test) or agent.test(test)
        on = shop.ids[basis] if basis else None
        shop.ids[title] = agent.claim("outcome", title, on=on, evidence=receipts[test])
        if checker := {0: "codex", 2: "claude-code", 5: "claude-code", 7: "gemini"}.get(n):
            shop.agent(checker, scope)("verify", id=shop.ids[title])
    shop.commit()


def _recheck(shop: Shop) -> None:
    """One change breaks tax for a while, and another breaks shipping for good."""
    outcomes = [shop.ids[title] for *_, title in _OUTCOMES]
    for days, edits in (
        (16, [("tax.py", " + 5000", " + 0")]),
        (9, [("tax.py", " + 0", " + 5000"), ("cart.py", ">=", ">")]),
    ):
        shop.ago(days)
        for edit in edits:
            shop.edit(*edit)
        shop.commit()
        shop.operator("recheck", ids=outcomes[:5] + outcomes[6:], select="all")


def _go_wrong(shop: Shop) -> None:
    shop.ago(7)
    payments = shop.agent("codex", "payments", "handle webhooks")
    order = payments.claim(
        "outcome", "Webhooks arrive in the order they were sent", evidence=payments.test("webhooks")
    )
    payments.claim(
        "decision", "The last webhook sets an order's state", why="They are in order", on=order
    )
    shop.agent("gemini", "payments", "refund an order when its webhook arrives")
    shop.agent("claude-code", "payments", "check the webhooks' order")("verify", id=order)
    shop.ago(5)
    platform = shop.agent("claude-code", "platform", "speed up the first request")
    warm = platform.claim(
        "outcome", "The cache is warm before the first request", evidence=platform.test("warmup")
    )
    shop.agent("codex", "platform")("verify", id=warm)
    wrong = platform.claim("fact", "Redis evicts keys after 30 minutes", sources=["The old wiki"])
    later = shop.agent("codex", "platform", "when does Redis evict keys")
    later.claim("decision", "Sessions are touched every 15 minutes", why="Half of that", on=wrong)
    shop.operator("retract", id=wrong, reason="Eviction is by memory pressure, and not by age")
    later("brief", task="touch sessions")
    shop.commit()


def _disagree(shop: Shop) -> None:
    """Two clones replace one decision without sight of each other."""
    shop.ago(3)
    shop.git("shop", "clone", ".", "../laptop")
    for harness, place, days, why in (
        ("gemini", "shop", 30, "A third of guests' orders come after the first week"),
        ("claude-code", "laptop", 3, "Older carts hold stale prices, and guests complain"),
    ):
        agent = replace(shop.agent(harness, "storefront"), place=place)
        title = f"A guest's cart is kept for {days} days"
        agent.claim("decision", title, why=why, supersedes=[shop.ids["guests"]])
        shop.commit(place=place)
    shop.git("shop", "pull", "--no-rebase", "--no-edit", "../laptop", "main", at=shop.now)


def _drift(shop: Shop) -> None:
    shop.edit("cache.py", "cache.get(", "cache.fetch(")
    shop.commit(
        "Read the cache with fetch\n\nThe client's `get` hid a timeout as a miss, so nobody saw it."
    )
    shop.edit("billing.py", "attempts=3", "attempts=5")
    shop.edit("billing.py", "2**attempt", "min(2**attempt, 4)")
    shop.commit(
        "Try a charge for longer\n\n"
        "The gateway's new failover takes ten seconds, and orders were lost in each one."
    )


def _propose(shop: Shop) -> None:
    shop.ago(2)
    storefront = shop.agent("gemini", "storefront", "tidy up checkout's error messages")
    storefront.claim("preference", "Error messages say what to do next")  # a duplicate
    rule = storefront.rule("Every page uses one framework", "It is simpler", scope="engineering")
    shop.operator("decline", id=rule, reason="Checkout has to work without JavaScript")
    shop.ago(1)
    for harness, scope, task, done in (
        ("codex", "storefront", "why is the guest cart empty", True),
        ("claude-code", "insights", "how many orders come from phones", False),
        ("gemini", "insights", "free shipping or a discount", True),
        ("codex", "insights", "size the free shipping experiment", False),
    ):
        agent = shop.agent(harness, scope, task)
        if done:
            agent("closeout", reason="Only answered a question")
    shop.ago(0.2)
    shop.agent("claude-code", "platform", "set timeouts on calls to the gateway").rule(
        "Every outbound call has a timeout",
        "One hung call to the gateway held all of the workers for nine minutes",
        scope="engineering",
    )
    payments = shop.agent("codex", "payments", "change how a charge is tried, and the backoff")
    payments.rule("Refunds over 500.00 need a second approver", "The auditors asked for it")
    payments("retire", id=shop.ids["freeze"], reason="Settlements now page whoever is on call")


def _use_hooks(shop: Shop) -> None:
    """A session is told things unasked, opens one of them, and is stopped by a guard."""
    shop.ago(0.05)
    agent = shop.agent("claude-code", "payments")
    file = "shop/billing.py"
    agent.hook("start")
    agent.hook("prompt", prompt="fall back to a second gateway when a charge fails")
    agent.hook("read", files=[file])
    agent("show", id=shop.ids["retry"])
    agent.hook("pre-edit", files=[file], edits=[Edit(file, "", "idempotency_key=None\n", file)])
