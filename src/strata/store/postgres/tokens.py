"""Tokens in the database, so that every server takes the same ones."""

import json

import msgspec

from strata.store.postgres.connections import connection, transaction
from strata.store.tokens import Token, Tokens


class DatabaseTokens(Tokens):
    is_remote = True

    def __init__(self, database_id: str, url: str) -> None:
        self.name = database_id
        self._url = url

    def add(self, token: Token) -> None:
        with transaction(self._url) as db:
            row = (token.hash, json.dumps(msgspec.to_builtins(token)))  # ASCII, for any encoding
            db.execute("INSERT INTO strata_tokens VALUES (%s, %s)", row)

    def get(self, hashed: str) -> Token | None:
        return next(iter(self._select("hash = %s", hashed)), None)

    def among(self, hashes: list[str]) -> dict[str, Token]:
        return {token.hash: token for token in self._select("hash = ANY(%s)", hashes)}

    def all(self) -> list[Token]:
        return sorted(self._select("true"), key=lambda token: token.created)

    def _select(self, condition: str, *parameters: object) -> list[Token]:
        with connection(self._url) as db:
            rows = db.execute(f"SELECT token FROM strata_tokens WHERE {condition}", parameters)
            return [msgspec.json.decode(row[0], type=Token) for row in rows]

    def _delete(self, hashed: str) -> None:
        with transaction(self._url) as db:
            db.execute("DELETE FROM strata_tokens WHERE hash = %s", (hashed,))
