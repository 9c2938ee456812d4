"""What a checkout must show, from docs/reference/ledger-format.md and none of Strata's code.

It covers the acts that the simulator makes: one scope, no undoing, and no act on a dispute.
"""

import json
from collections import defaultdict

ENDINGS = {"supersede": "superseded", "retire": "retired", "retract": "retracted"}
CAUTION = ["current", *ENDINGS.values()]


def parsed(lines):
    """Events by id, a copy with a body before one without."""
    found = [json.loads(line) for line in lines if line.strip()]
    return {event["id"]: event for event in sorted(found, key=lambda event: "body" in event)}


def lines_in(*folders):
    files = (file for folder in folders for file in folder.glob("*/*.jsonl"))
    return [line for file in files for line in file.read_text().splitlines()]


def by_operator(event):
    return event["author"]["type"] == "human"


def expected(here, clone, merged, reverted):
    """Each record's title, authority, standing and whether it is unmerged.

    It is given three ledgers, and the ids of the events that git has taken back.
    """
    events = parsed([*here, *clone, *merged])
    here, clone, merged = (parsed(lines).keys() for lines in (here, clone, merged))
    records, changes, erased = {}, defaultdict(list), set()
    for key, event in events.items():
        if key in here or key in clone or event["type"] in ("retract", "redact"):
            if event["type"] == "record":
                records[key] = event
            elif key not in reverted or event["refs"]["target"][0] in reverted:
                changes[event["refs"]["target"][0]].append(event)
                erased.update(event["refs"].get("erases", ()))

    def approved(event):
        waits_for = event["terms"].get("approval")
        return by_operator(event) or (waits_for == "merge" and event["id"] in merged)

    def authority(key):
        if records[key]["terms"]["authority"] == "context":
            return "context"
        if key in reverted:
            return "pending"
        ratified = any(change["type"] == "ratify" for change in changes[key])
        return "directive" if ratified or approved(records[key]) else "pending"

    def in_effect(key, change):
        if change["type"] != "retract" and not (by_operator(change) or change["id"] in here):
            return False
        replacements = change["refs"].get("by", ())
        if any(new not in records or new in reverted for new in replacements):
            return False
        binding = all(authority(new) == "directive" for new in replacements)
        return authority(key) != "directive" or (approved(change) and binding)

    def standing(key):
        ended = (
            ENDINGS[c["type"]] for c in changes[key] if c["type"] in ENDINGS and in_effect(key, c)
        )
        return max(ended, key=CAUTION.index, default="current")

    return {
        key: (
            record["body"]["title"] if "body" in record and key not in erased else "[redacted]",
            authority(key),
            standing(key),
            key not in here and key not in merged,
        )
        for key, record in records.items()
    }


def shown(records):
    """The same of a catalog."""
    return {
        r["id"]: (r["title"], r["authority"], r["standing"], "unmerged" in r["flags"])
        for r in records
    }
