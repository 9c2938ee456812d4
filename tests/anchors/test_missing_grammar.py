"""Where tree-sitter or a grammar has no wheel, an anchor is unchecked, and never misjudged."""

import pytest

CODE = "def total(rows):\n    return sum(rows, 2)\n"
TABLE = "CREATE TABLE orders (id int);\n"


def anchor_of(place, record):
    return place("show", record)["anchors"][0]


@pytest.mark.parametrize("module", ["tree_sitter", "tree_sitter_python"])
def test_a_changed_file_is_unchecked_until_the_grammar_is_installed(repo, module):
    hider = repo.write("../site/sitecustomize.py", f"import sys; sys.modules['{module}'] = None")
    without = repo.using(PYTHONPATH=str(hider.parent))
    repo.write("a.py", CODE)
    repo.write("a.sql", TABLE)
    repo.commit()
    record = repo.note("Totals start at two", "--anchor", "a.py#total")
    without.note("Orders have an id", "--anchor", "a.sql:1")
    assert anchor_of(without, record)["state"] == "match"

    repo.write("a.py", CODE.replace(", 2", ",2"))
    anchor = anchor_of(without, record)
    assert anchor["state"] == "unchecked" and module.replace("_", "-") in anchor["note"]
    assert anchor_of(repo, record)["state"] == "match"

    repo.git("mv", "a.py", "b.py")
    assert anchor_of(without, record)["state"] == "unchecked"
