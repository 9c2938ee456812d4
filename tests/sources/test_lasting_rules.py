"""The cues that spare most prompts the patterns for lasting rules must never hide a match."""

import tomllib
from pathlib import Path

from strata.sources.sessions import lasting_rules

PROMPTS = Path(__file__).resolve().parents[2] / "bench/corrections.toml"


def test_the_cues_lose_no_rule(monkeypatch):
    sets = tomllib.loads(PROMPTS.read_text(encoding="utf-8"))
    prompts = [*sets["rules"], *sets["ordinary"]]
    with_cues = [lasting_rules.stated_in(prompt) for prompt in prompts]
    assert sum(map(bool, with_cues)) > 100
    monkeypatch.setattr(lasting_rules, "_has_cue", lambda _text, _cues: True)
    assert [lasting_rules.stated_in(prompt) for prompt in prompts] == with_cues
