"""The advice for a missing extra fits the way that Strata was installed."""

import sys

import pytest

from strata.system.installer import how_to_add


@pytest.mark.parametrize(
    ("mark", "command"),
    [
        ("uv-receipt.toml", "--with openai"),
        ("pipx_metadata.json", "pipx inject strata-ledger openai"),
        ("pyvenv.cfg", "pip install openai"),
    ],
)
def test_each_installer_gets_its_own_command(tmp_path, monkeypatch, mark, command):
    (tmp_path / mark).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert command in how_to_add("openai")
