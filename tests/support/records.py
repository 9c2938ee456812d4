"""Helpers for filing records and reading them back."""


def by_title(place, field):
    return {record["title"]: record[field] for record in place("catalog")["records"]}


def chain(repo):
    """`top` rests on `middle`, which rests on `base`. The rest only mention `base`."""
    others = ("satisfies", "constrains", "informs", "blocks", "invalidates", "related_to")
    links = {
        "base": [],
        "middle": ["depends_on:note.base"],
        "top": ["verified_by:note.middle"],
        "bystander": [f"{relation}:note.base" for relation in others],
    }
    repo.load({"kind": "note", "title": k, "slug": k, "links": v} for k, v in links.items())


def missing_from(new, old, path=""):
    """Where `new` does not say all that `old` said. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            m for key in old for m in missing_from(new.get(key, ...), old[key], f"{path}.{key}")
        ]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(new, old, strict=True))
        return [m for n, pair in pairs for m in missing_from(*pair, f"{path}[{n}]")]
    return [] if new == old else [f"{path}: {old!r} became {new!r}"]
