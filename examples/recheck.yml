# A nightly job that runs memory's proofs again and commits the verdicts.
# Copy it to .github/workflows/, and put in your own set-up step and commands.
name: Recheck memory
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: write
jobs:
  recheck:
    runs-on: ubuntu-latest
    env:
      STRATA_HARNESS: ci
      STRATA_AGENT_SESSION_ID: nightly-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # receipts' trees are found in the history
          persist-credentials: false # the commands that run must not be able to push
      - name: Set up
        run: |
          pipx install "git+https://github.com/OWNER/strata@REVISION"
          pip install -r requirements.txt
      - name: Recheck
        # Only these exact commands run, whatever the ledger holds.
        run: strata recheck --allow "pytest -q" --allow "make test"
      - name: Commit the verdicts
        if: ${{ !cancelled() }}
        run: |
          git add .strata/ledger
          git diff --cached --quiet ||
            git -c user.name=Strata -c user.email=strata@example.com commit -m "File nightly verdicts"
      - name: Push
        # If the branch is protected, push to another and open a pull request.
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh auth setup-git && git push
