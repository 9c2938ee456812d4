strata:
  - {id: project, name: Company, ordinal: 0}
  - {id: team, name: Team, ordinal: 1}
scopes:
  - {id: project, name: Company, stratum_id: project}
  - {id: api, name: API, stratum_id: team, paths: [api/**]}
  - {id: web, name: Web, stratum_id: team}
edges:
  - {from: api, to: project}
  - {from: web, to: project}
