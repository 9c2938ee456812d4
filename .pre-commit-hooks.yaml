- id: strata-check
  name: strata check
  description: Check the branch against the default branch's guards and ledger.
  entry: strata check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
- id: strata-check-push
  name: strata check --committed
  description: The same check before a push, where a fix counts only once it is committed.
  entry: strata check --committed
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push]
  minimum_pre_commit_version: "3.2.0"
- id: strata-sync-instructions
  name: strata sync-instructions
  description: Keep the block of binding rules in an instructions file up to date.
  entry: strata sync-instructions
  args: [AGENTS.md]
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
