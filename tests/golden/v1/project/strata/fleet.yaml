strata:
  - {id: company, name: Company, ordinal: 0}
  - {id: team, name: Team, ordinal: 1}
scopes:
  - {id: company, name: Company, stratum_id: company}
  - {id: api, name: API, stratum_id: team, approval: operator}
  - {id: web, name: Web, stratum_id: team}
edges:
  - {from: api, to: company}
  - {from: web, to: company}
