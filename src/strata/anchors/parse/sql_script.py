"""Reading SQL: each statement as its tokens, less the parentheses that its tree shows idle."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain

from tree_sitter import Node, Parser

from strata.anchors.address import own_name
from strata.anchors.parse import sql_statements
from strata.anchors.parse.languages.sql import SQL
from strata.anchors.parse.nodes import Part, Word
from strata.anchors.parse.parsed import Symbol, UnitStream
from strata.anchors.parse.sql_statements import Token
from strata.anchors.parse.syntax import ParsedCode, load_grammar
from strata.model.anchors import Lines

# Bytes. Recovery from errors can take quadratic time, and a longer statement is mostly data.
_LONGEST_PARSED = 20_000


class SqlScript(ParsedCode):
    """A file of SQL. A symbol is the statements that create a name, with those that alter it."""

    def __init__(self, file: str, text: str, lines: list[str]) -> None:
        super().__init__(file, text, lines, language=SQL, roots=[], data=text.encode())
        self._parser = Parser(load_grammar(SQL.grammar))
        self._statements = list(sql_statements.statements(self._data))

    @cached_property
    def stream(self) -> UnitStream:
        stream = UnitStream()
        for part in chain.from_iterable(map(self._parts, self._statements)):
            if isinstance(part, Word):
                stream.add(*part)
            else:
                stream.add(str(part))
        return stream

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        created: dict[str, list[list[Token]]] = defaultdict(list)
        altered: dict[str, list[list[Token]]] = defaultdict(list)
        for statement in self._statements:
            if header := sql_statements.header(statement):
                (created if header.creates else altered)[header.name].append(statement)
        namesakes = defaultdict(list)
        for name in created:
            namesakes[own_name(name).lower()].append(name)
        changes: dict[str, list[list[Token]]] = defaultdict(list)
        for name, group in altered.items():
            owners = [own for own in namesakes[own_name(name).lower()] if _is_same(own, name)]
            for owner in owners:
                changes[owner] += group
            if not owners:
                created[name] = group  # a migration, whose table an earlier file created
        return {name: self._symbol(name, group, changes[name]) for name, group in created.items()}

    def _symbol(self, name: str, own: list[list[Token]], changes: list[list[Token]]) -> Symbol:
        lines = (own[0][0].line, own[-1][-1].last_line)
        guessed = any(map(sql_statements.may_run_over, own))
        read = partial(self._units_of, own + changes)
        return Symbol(name, lines, read, weight=len(own[0]), guessed=guessed)

    def _units_of(self, group: list[list[Token]]) -> list[str]:
        parts = chain.from_iterable(map(self._parts, group))
        return [part.text if isinstance(part, Word) else str(part) for part in parts]

    def is_comment(self, start: int) -> bool:
        return True  # a string that looks like a directive is compared in any case

    def _parts(self, statement: list[Token]) -> list[Part]:
        """The statement's tokens. They are the text's, as the tree's own leaves can skip some."""
        if statement[-1].text == ";":
            statement = statement[:-1]
        if not statement:
            return []
        redundant = self._redundant_parentheses(statement)
        words = [token.text.strip("\"'").lower() for token in statement]
        parts: list[Part] = ["(statement"]
        for token in statement:
            if token.kind == "body":
                parts += _body(token, words)
            elif token.start not in redundant:
                parts.append(_word(token))
        return [*parts, ")"]

    def _redundant_parentheses(self, statement: list[Token]) -> set[int]:
        """The offsets of those around a whole condition or a single operand, if it parses."""
        start = statement[0].start
        text = self._data[start : statement[-1].end]
        if len(text) > _LONGEST_PARSED or b"(" not in text:
            return set()
        root = self._parser.parse(text).root_node
        offsets = set()
        stack = [] if root.has_error else [root]
        while stack:
            parent = stack.pop()
            stack += parent.named_children
            for node in parent.named_children:
                if node.type == "parenthesized_expression" and _groups_nothing(node, parent):
                    offsets |= {start + node.start_byte, start + node.end_byte - 1}
        return offsets


def _groups_nothing(node: Node, parent: Node) -> bool:
    # Dialects disagree on the precedence of operators, so parentheses among those always count.
    is_operand = all(inner.type in ("field", "literal") for inner in node.named_children)
    return parent.type == "where" or (is_operand and parent.type in ("binary_expression", "term"))


def _is_same(one: str, other: str) -> bool:
    """Whether two names may mean one thing: one of them may leave out the schema."""
    short, full = sorted((f".{one}".lower(), f".{other}".lower()), key=len)
    return full.endswith(short)


def _word(token: Token) -> Word:
    return Word(token.word or token.text, (token.line, token.last_line))


def _body(token: Token, words: list[str]) -> Iterator[Word]:
    """A dollar-quoted string: as tokens if it is a routine in SQL, and otherwise as it stands."""
    language = words[words.index("language") + 1 :][:1] if "language" in words else []
    if language not in (["sql"], ["plpgsql"]) and (language or words[0] != "do"):
        yield _word(token)
        return
    tag = token.text[: token.text.index("$", 1) + 1]
    inner = re.sub(rf"^{re.escape(tag)}|{re.escape(tag)}\Z", "", token.text)
    last: Lines = (token.last_line, token.last_line)
    yield Word("$$", (token.line, token.line))
    yield from map(_word, sql_statements.lex(inner.encode(), token.line))
    yield Word("$$", last)
