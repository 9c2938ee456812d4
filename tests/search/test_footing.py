"""Weighing hits by how far today's files bear them out."""

import random

from strata.search.footing import rescored


def test_weighing_only_the_hits_within_reach_shows_the_same():
    rng = random.Random(1)
    weighed = []
    for _ in range(300):
        values = sorted((round(rng.random(), rng.choice((1, 4))) for _ in range(30)), reverse=True)
        scores = {str(n): value for n, value in enumerate(values)}
        footings = {key: rng.choices(range(4), (1, 2, 9, 3))[0] for key in scores}
        shown = rng.randint(1, 10)

        few = rescored(scores, lambda key, of=footings: weighed.append(1) or of[key], shown)
        full = rescored(scores, footings.get)
        assert list(few.items())[:shown] == list(full.items())[:shown]
    assert len(weighed) < 300 * 20
