"""What the shop of `strata demo --serve` had written down before anyone filed a record."""

from msgspec import Struct


class Past(Struct, frozen=True):
    """One commit. Undone, latest first, these lead from the shop's files to its first state."""

    days_ago: int
    file: str
    old: str
    new: str
    message: str


_IN_TURN = "    for order in orders:\n        cache.put(cache_key(order.region, order.id), order)"
_AT_ONCE = "    cache.put_all({cache_key(order.region, order.id): order for order in orders})"

CHANGES = (
    Past(
        330,
        "billing.py",
        "order.total",
        "order.cents",
        "Send the gateway whole cents\n\n"
        "It rounds a decimal amount down, so an order of 19.99 was sometimes charged as 19.98.",
    ),
    Past(
        290,
        "billing.py",
        'f"order-{order.id}-{order.updated}"',
        'f"order-{order.id}"',
        "Keep the idempotency key when an order is edited\n\n"
        "A shopper changed their address between two attempts. That made a new key, and the "
        "gateway took the money twice.",
    ),
    Past(250, "cache.py", _IN_TURN, _AT_ONCE, "Warm the cache in one call"),
    Past(
        248,
        "cache.py",
        _AT_ONCE,
        _IN_TURN,
        'Revert "Warm the cache in one call"\n\n'
        "One large write blocks Redis, and every checkout timed out for the length of a deploy.",
    ),
    Past(
        210,
        "billing.py",
        "if reply.ok:",
        "if not reply.retryable:",
        "Do not retry a declined card\n\n"
        "Banks take repeated declines for fraud, and they froze the cards of eleven shoppers.",
    ),
    Past(
        170,
        "auth.py",
        "RENEW_MINUTES = 30",
        "RENEW_MINUTES = 10",
        "Renew sessions every 10 minutes\n\n"
        "The load balancer drops a connection after 12 idle minutes, which signed shoppers out.",
    ),
    Past(
        140,
        "billing.py",
        "raise RuntimeError(order)",
        "raise TimeoutError(key)",
        "Raise TimeoutError with the key alone\n\n"
        "Errors are logged, and an order holds the shopper's address. Support finds a charge by "
        "its key.",
    ),
    Past(
        100,
        "billing.py",
        "return paid - refunded",
        "return max(0, paid - refunded)",
        "Never offer a negative refund\n\n"
        "After a goodwill credit, more can have been refunded than paid. The gateway treats a "
        "negative refund as a new charge.",
    ),
)

DOCUMENTS = {
    "AGENTS.md": """\
# Working on the shop

## Tests

Run `python -m unittest` before you commit. Never call the real gateway from a test.

## Changelog

Always add a line to CHANGELOG.md for a change that a shopper could notice.
""",
    "CONTRIBUTING.md": """\
# Contributing

## Trying a charge

To try a change to shop/billing.py, start the fake gateway with `make gateway`. It declines every
amount that ends in 13 cents.

## When the tests cannot connect

`ConnectionRefusedError: the fake gateway is not running` means just that. Run `make gateway` in
another terminal, and do not skip the test.
""",
    "docs/adr/0001-charge-during-checkout.md": """\
# 1. Charge during checkout

## Status

Accepted

## Decision

`charge` in shop/billing.py runs while the shopper waits, so that a declined card can be replaced
on the spot.
""",
    "docs/adr/0002-second-gateway.md": """\
# 2. Fall back to a second gateway

## Status

Rejected

## Decision

We will not send a failed charge in shop/billing.py to another gateway. The two share no
idempotency keys, so a slow first charge and a quick second one would both go through.
""",
}
