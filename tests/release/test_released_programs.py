"""Programs that follow the first release's manual keep working."""

import json
import os
import re
import subprocess
import sys

import pytest
from support.places import unavailable
from support.postgres import Missing, programs

# Prints each operation's faces, flags and schemas, for whichever version is on the path.
DESCRIBE = """
import importlib, json, sys, typing, msgspec
registry = importlib.import_module(sys.argv[1])
described = {}
for name in sys.argv[2:] or registry.MODULES:
    operation = registry.load(name)
    result = typing.get_type_hints(operation.function)["return"]
    described[name] = {
        "faces": [face for face in ("mcp", "http") if getattr(operation, face)],
        "is_open": not operation.operators_only,
        "flags": {field.name: field.flags for field in operation.fields},
        "positional": [field.name for field in operation.fields if field.positional],
        "required": [field.name for field in operation.fields if field.required],
        "results": [msgspec.json.schema(each) for each in typing.get_args(result) or [result]],
    }
print(json.dumps(described))
"""


def described(*arguments, **variables):
    command = [sys.executable, "-c", DESCRIBE, *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | variables))


def field_paths(schema, definitions, path="", within=()):
    """Every field that a value of this schema can have, as `records[].author.user`."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name in within:
            return set()
        return field_paths(definitions[name], definitions, path, (*within, name))
    paths = set()
    for choice in schema.get("anyOf", ()):
        paths |= field_paths(choice, definitions, path, within)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            paths |= field_paths(schema[key], definitions, f"{path}[]", within)
    for name, member in schema.get("properties", {}).items():
        paths |= {f"{path}.{name}"} | field_paths(member, definitions, f"{path}.{name}", within)
    return paths


def offered(operation):
    """All that a program may rely on, as a set of names."""
    names = set(operation["faces"])
    for result in operation["results"]:
        names |= field_paths(result, result.get("$defs", {}), "result")
    names |= {f"argument {name}" for name in operation["flags"]}
    names |= {f"{flag} for {name}" for name, flags in operation["flags"].items() for flag in flags}
    names |= {f"{name} in place {n}" for n, name in enumerate(operation["positional"])}
    if operation["is_open"]:
        names.add("open to agents")
    return names


def test_every_command_flag_tool_route_and_field_is_still_there(release):
    before = described("strata.ops.registry", PYTHONPATH=str(release / "src"))
    after = described("strata.core.registry", *before)
    assert len(before) > 60
    # Its server had a list of its own, which kept these back.
    for name in ("check", "ingest", "sign", "validate"):
        before[name]["faces"].remove("http")
    lost = {name: offered(before[name]) - offered(after[name]) for name in before}
    assert {name: names for name, names in lost.items() if names} == {}
    for name in before:
        assert set(after[name]["required"]) <= set(before[name]["required"]), name


def test_the_commands_in_its_manual_still_run(release):
    """That release's own test of its pages is run, with today's `strata` command."""
    try:
        postgres = programs()
    except Missing as why:
        unavailable(str(why))
    # The test dug a receipt's id out of the ledger, which a receipt now reaches only once cited.
    test = release / "tests/test_docs.py"
    newest = (
        'receipt() { basename "$(ls -t .git/strata/receipts/*/*.json | head -1)" | cut -c-12; }'
    )
    test.write_text(re.sub(r"(?m)^receipt\(\).*", newest, test.read_text()))
    # The old source is for the test's own imports. The commands that it starts do not inherit it.
    variables = {"PYTHONPATH": str(release / "src"), "COLD": "1", "POSTGRES_BIN": str(postgres)}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", f"{test}::test_a_pages_commands_run"],
        cwd=release,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode or "27 passed" not in done.stdout:
        pytest.fail(done.stdout[-4000:] + done.stderr)
