"""No write is lost, no ledger file conflicts, and equal events give equal state.

STRATA_SOAK=1 runs many more seeds, and STRATA_SOAK_SEEDS=7 or 100-199 chooses them. A failure
prints its steps, and leaves its repositories in pytest's folder.
"""

import os
import shutil

import pytest

from simulator.simulation import simulate


def seeds():
    given = os.environ.get("STRATA_SOAK_SEEDS") or (
        "0-299" if os.environ.get("STRATA_SOAK") else "0-5"
    )
    first, _, last = given.partition("-")
    return range(int(first), int(last or first) + 1)


@pytest.mark.parametrize("seed", seeds())
def test_a_team_loses_nothing_and_comes_to_agree(tmp_path, seed):
    simulate(tmp_path.resolve(), seed, length=80)
    if os.environ.get("STRATA_SOAK"):
        shutil.rmtree(tmp_path, ignore_errors=True)
