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
