"""Parsing of declarations: the text after `bvsym:` in a comment."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from bvsym.documents.model import Directive, Token
from bvsym.errors import InputError
from bvsym.syntax.binders import get_members, is_dots, is_name, make_listing, parse_bindings, regroup_clauses
from bvsym.syntax.commands import COMMAND_RULES
from bvsym.syntax.items import ParseError, escape_unprintable
from bvsym.syntax.lexer import Lexer
from bvsym.syntax.primaries import create_parser
from bvsym.syntax.statements import Assume, Define, Let, Mark, Reset
from bvsym.syntax.tree import Accented, Apply, Binding, Bracket, Node, Product, Relation
from bvsym.terms.claims import FAMILY_PREDICATES, MATRIX_PREDICATES

PROPERTY_NAMES = ("random", *FAMILY_PREDICATES, "positive", "nonnegative", "nonzero", *MATRIX_PREDICATES)
_KEYWORDS = ("let", "assume", "define", "skip", "reset")
_FOR = re.compile(r"(?<= )for(?: (?:all|each|every))?(?= )")


def read_declaration(directive: Directive) -> Let | Assume | Define | Mark | Reset:
    """Parse `directive`. Raise `InputError`, with the position, if it is malformed."""
    if directive.flaw:
        raise InputError(f"{directive.flaw.position}: {directive.flaw.message}")
    if not directive.latex:
        raise InputError(
            f"{directive.position}: the declaration is empty; it starts with {_format_choices(_KEYWORDS)}"
        )
    try:
        return _parse_declaration(directive)
    except ParseError as error:
        problem = error.unreadable
        raise InputError(f"{problem.position}: malformed declaration: {problem.message}") from error


def _parse_declaration(directive: Directive) -> Let | Assume | Define | Mark | Reset:
    tokens, text, position = directive.tokens, directive.latex, directive.position
    masked = _mask_tokens(tokens)
    first = re.match(r" *([A-Za-z]*) *", masked)
    assert first
    keyword, start, token = first[1], first.end(), tokens[min(first.start(1), len(tokens) - 1)]
    rest = masked[start:].strip()
    if keyword not in _KEYWORDS:
        raise ParseError(
            f"it must start with {_format_choices(_KEYWORDS)}{_format_suggestion(keyword, _KEYWORDS)}", token
        )
    if keyword == "reset":
        if rest:
            raise ParseError("nothing follows `reset`", tokens[start])
        return Reset(text, position)
    if keyword != "let" and re.fullmatch(r"(?:[1-9]\d{0,5}(?:[, ]+|$))*", rest):
        return Mark(text, position, keyword, tuple(map(int, re.findall(r"\d+", rest))))
    if keyword == "skip":
        raise ParseError("`skip` takes only the numbers of relations, from 1", tokens[start])
    colon = re.search(r":(?!=)(?=[^:]*$)", masked) if keyword == "let" else None
    end = colon.start() if colon else len(tokens)
    bindings: tuple[Binding, ...] = ()
    conditions: tuple[Relation, ...] = ()
    if word := _FOR.search(masked, start, end):
        bindings, conditions = parse_bindings(_parse_nodes(tokens[word.end() : end], tokens[word.start()]))
        end = word.start()
    clauses = regroup_clauses(_parse_nodes(tokens[start:end], token))
    if keyword == "assume":
        return Assume(
            text,
            position,
            _require_relation(clauses, "an equation, an inequality or an independence"),
            bindings,
            conditions,
        )
    if conditions:
        raise ParseError(r"`for` takes a range here, such as `i = 1, \ldots, n`", conditions[0].token)
    if keyword == "define":
        equation = _require_relation(clauses, "a name, `=` and its value")
        if equation.signs not in (("=",), (":=",)) or not _is_declarable(equation.operands[0]):
            raise ParseError("`define` takes a name, `=` and its value", equation.token)
        return Define(text, position, equation.operands[0], equation.operands[1], bindings)
    names, space, distribution = _parse_let_parts(clauses)
    adjectives = _parse_properties(tokens[colon.start() :]) if colon else ()
    if not (space or distribution or adjectives):
        raise ParseError(
            r"`let` needs a set after `\in`, a law after `\sim`, or adjectives after a colon", token
        )
    return Let(text, position, names, space, distribution, bindings, adjectives)


def _mask_tokens(tokens: Sequence[Token]) -> str:
    """Return one character for each token, with `#` for commands and for everything inside brackets."""
    depth, characters = 0, []
    for token in tokens:
        depth += (token.text in ("{", "(", "[", r"\{")) - (token.text in ("}", ")", "]", r"\}"))
        characters.append(token.text if len(token.text) == 1 and depth <= 0 else "#")
    return "".join(characters)


def _parse_nodes(tokens: Sequence[Token], token: Token) -> list[Node]:
    items = Lexer(tokens, COMMAND_RULES).lex_items()
    while items and items[-1].kind in ("comma", "stop"):
        items.pop()
    return create_parser(items, token).parse_all_nodes()


def _require_relation(clauses: Sequence[Node], expected: str) -> Relation:
    if not isinstance(clauses[0], Relation):
        raise ParseError(f"{expected} is expected", clauses[0].token)
    if len(clauses) > 1:
        raise ParseError("a declaration holds one statement: start another line here", clauses[1].token)
    return clauses[0]


def _parse_let_parts(clauses: Sequence[Node]) -> tuple[tuple[Node, ...], Node | None, Node | None]:
    """Return the names, the space and the distribution of a `let`."""
    operands_by_sign: dict[str, Node] = {}
    subject = make_listing(clauses)
    if any(isinstance(clause, Relation) for clause in clauses):
        relation = _require_relation(clauses, "a name")
        if relation.signs not in ((r"\in",), (r"\sim",), (r"\in", r"\sim")):
            hint = "use `define` to name a value, and `assume` for a relation"
            raise ParseError(rf"`let` takes `\in` and `\sim`, in this order; {hint}", relation.token)
        subject, operands_by_sign = (
            relation.operands[0],
            dict(zip(relation.signs, relation.operands[1:], strict=True)),
        )
    for index, name in enumerate(get_members(subject)):
        if not (_is_declarable(name) or (index and is_dots(name))):
            raise ParseError("a name is expected here", name.token)
    return get_members(subject), operands_by_sign.get(r"\in"), operands_by_sign.get(r"\sim")


def _is_declarable(node: Node) -> bool:
    """Return whether `node` is a name or a call. An operator name such as `var` may be redeclared."""
    if isinstance(node, Product):
        return isinstance(node.factors[-1], Bracket) or all(map(is_name, node.factors))
    return is_name(node) or isinstance(node, Apply | Accented)


def _parse_properties(tokens: Sequence[Token]) -> tuple[str, ...]:
    """Parse the properties of a `let`. `tokens` starts with the colon."""
    known = {re.sub(r"\W", "", adjective): adjective for adjective in PROPERTY_NAMES}
    adjectives = []
    for match in re.finditer(r"[^, ][^,]*", "".join(token.text[0] for token in tokens[1:])):
        written, token = match[0].strip(), tokens[match.start() + 1]
        adjective = known.get(re.sub(r"[ .-]", "", written.lower()))
        if adjective is None:
            advice = (
                _format_suggestion(written, PROPERTY_NAMES)
                or f"; the adjectives are {', '.join(PROPERTY_NAMES)}"
            )
            raise ParseError(f"`{escape_unprintable(written)}` is no adjective{advice}", token)
        adjectives.append(adjective)
    if not adjectives:
        raise ParseError("adjectives are expected after the colon", tokens[0])
    return tuple(adjectives)


def _format_choices(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}"


def _format_suggestion(word: str, known: Sequence[str]) -> str:
    close = get_close_matches(word[:40].lower(), known, 1)
    return f"; did you mean `{close[0]}`?" if close else ""
