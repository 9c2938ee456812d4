"""The relations that one record may have to another. A new relation is a new row."""

from msgspec import Struct

from strata.model.errors import StrataError, suggest


class Link(Struct, frozen=True, forbid_unknown_fields=True):
    rel: str
    target: str


class Relation(Struct, frozen=True):
    name: str
    # The end whose change reaches the other: "target", "source" or None.
    cause: str | None
    # Whether the source stands or falls with the target.
    basis: bool = False


RELATIONS = {
    relation.name: relation
    for relation in (
        Relation("depends_on", "target", basis=True),
        Relation("verified_by", "target", basis=True),
        Relation("satisfies", "target"),
        Relation("constrains", "source"),
        Relation("informs", "source"),
        Relation("blocks", "source"),
        Relation("invalidates", "source"),
        Relation("related_to", None),
    )
}
BASIS = tuple(name for name, relation in RELATIONS.items() if relation.basis)


def relation_named(name: str) -> Relation:
    if relation := RELATIONS.get(name.strip().lower().replace("-", "_")):
        return relation
    raise StrataError("unknown_relation", f"{name!r} is not a relation. {suggest(name, RELATIONS)}")
