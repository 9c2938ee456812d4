"""The files of the shop that `strata demo --serve` remembers things about."""

FLEET = """\
strata:
  - {id: company, name: Company, ordinal: 0}
  - {id: function, name: Function, ordinal: 1}
  - {id: team, name: Team, ordinal: 2}
scopes:
  - {id: company, name: Company, stratum_id: company, approval: operator,
     description: What holds for everyone who works on the shop}
  - {id: engineering, name: Engineering, stratum_id: function, approval: operator,
     description: "How we build, test and release"}
  - {id: product, name: Product, stratum_id: function,
     description: What we build and for whom}
  - {id: platform, name: Platform, stratum_id: team, paths: [shop/auth.py, shop/cache.py],
     description: "Sessions, caching and the runtime"}
  - {id: payments, name: Payments, stratum_id: team, approval: merge,
     paths: [shop/billing.py, shop/tax.py], description: "Charges, refunds and tax"}
  - {id: storefront, name: Storefront, stratum_id: team, paths: [shop/cart.py],
     description: The cart and the checkout pages}
  - {id: insights, name: Insights, stratum_id: team,
     description: Experiments and what they showed}
edges:
  - {from: engineering, to: company}
  - {from: product, to: company}
  - {from: platform, to: engineering}
  - {from: payments, to: engineering}
  - {from: storefront, to: engineering}
  - {from: insights, to: product}
  - {from: storefront, to: payments, kind: reference}
  - {from: storefront, to: platform, kind: reference}
  - {from: engineering, to: product, kind: reference}
"""

_CODE = {
    "auth": """\
RENEW_MINUTES = 10


def renew_session(store, session):
    while not store.compare_and_swap(session.id, session.version, session.renewed()):
        session = store.get(session.id)
    return session
""",
    "cache": """\
def cache_key(region, order_id):
    return f"{region}:order:{order_id}"


def read_order(cache, region, order_id):
    return cache.get(cache_key(region, order_id))


def read_prices(cache, region):
    return cache.get(f"{region}:prices")


def warm(cache, orders):
    for order in orders:
        cache.put(cache_key(order.region, order.id), order)
""",
    "billing": """\
def charge(gateway, order, attempts=3):
    key = f"order-{order.id}"
    for attempt in range(attempts):
        reply = gateway.charge(order.cents, idempotency_key=key)
        if not reply.retryable:
            return reply
        gateway.wait(seconds=2**attempt)
    raise TimeoutError(key)


def refundable(paid, refunded):
    return max(0, paid - refunded)
""",
    "tax": """\
def tax_on(cents, basis_points):
    return (cents * basis_points + 5000) // 10000
""",
    "cart": """\
def shipping(cents):
    return 0 if cents >= 5000 else 495
""",
}

# Each is a module's one test. The last two ask the world outside the tree, as bad tests do.
_TESTS = {
    "auth": "self.assertEqual(auth.RENEW_MINUTES, 10)",
    "billing": "self.assertEqual(billing.refundable(1000, 1200), 0)",
    "tax": "self.assertEqual(tax.tax_on(999, 2000), 200)",
    "cart": "self.assertEqual(cart.shipping(5000), 0)",
    "webhooks": """with open(os.environ["SHOP_RUNS"] + ".webhooks", "a") as runs:
            runs.write(".")
            self.assertEqual(runs.tell(), 1, "they arrived out of order")""",
    "warmup": """with open(os.environ["SHOP_RUNS"], "a") as runs:
            runs.write(".")
            self.assertNotEqual(runs.tell(), 2, "the cache was still cold")""",
}
_TEST = """\
import os
import unittest

from shop import auth, billing, cart, tax


class Test(unittest.TestCase):
    def test_{name}(self):
        {body}
"""

FILES = {
    ".gitignore": "__pycache__/\n",
    **{f"shop/{name}.py": text for name, text in _CODE.items()},
    **{f"test_{name}.py": _TEST.format(name=name, body=body) for name, body in _TESTS.items()},
}
