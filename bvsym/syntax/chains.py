"""Parsing of a formula into chains of sides and relation signs."""

from collections.abc import Iterator, Sequence

from bvsym.documents.model import Display, Formula, Token
from bvsym.syntax import symbol_tables
from bvsym.syntax.commands import COMMAND_RULES, reject_ambiguous_braces
from bvsym.syntax.display_layout import DisplayLayout, UnparsedChain
from bvsym.syntax.environments import skip_options
from bvsym.syntax.items import Item, ParseError
from bvsym.syntax.lexer import Brace, Lexer
from bvsym.syntax.primaries import create_parser
from bvsym.syntax.printer import to_latex
from bvsym.syntax.statements import Chain, Link, Side, Unreadable
from bvsym.syntax.tree import Node, Symbol
from bvsym.syntax.words import extract_citations, to_plain_text


def read_formula(formula: Formula, previous: Side | None = None) -> tuple[Chain, ...]:
    """Parse a display or an inline formula into chains.

    A leading relation sign continues the side `previous`.
    """
    return _FormulaParser(formula).parse_chains(previous)


def read_expression(formula: Formula) -> Node | Unreadable:
    """Parse `formula` as a single tree, which may be a `Relation` or a `Listing`."""
    reader = _FormulaParser(formula)
    if not reader.items:
        return Unreadable("the formula is empty", "", formula.position)
    ends_sentence = len(reader.items) > 1 and reader.items[-1].kind in ("comma", "stop")
    return reader.parse_side(reader.items[: len(reader.items) - ends_sentence], reader.items[0].token).tree


def get_last_side(chains: Sequence[Chain]) -> Side | None:
    """Return the side that the next display may continue, ignoring trailing "where ..." clauses."""
    main = [chain for chain in chains if not chain.brace]
    while len(main) > 1 and any(chain.connective == "where" for chain in main[1:]):
        main.pop()
    return main[-1].sides[-1] if main else None


class _FormulaParser:
    def __init__(self, formula: Formula) -> None:
        self.flaw = formula.flaw
        self.lexer = lexer = Lexer(formula.tokens, COMMAND_RULES)
        self.label = formula.label if isinstance(formula, Display) else None
        if isinstance(formula, Display) and formula.environment:
            lexer.environments.add(formula.environment)
            skip_options(lexer, formula.environment)
        self.items = lexer.lex_items()
        reject_ambiguous_braces(lexer)
        self.has_row_labels = len(lexer.labels) > 1 or bool(lexer.environments & symbol_tables.NUMBERED_ROWS)

    def get_latex(self, first: Item, last: Item) -> str:
        return self.lexer.get_latex((first.start, last.stop))

    def parse_chains(self, previous: Side | None) -> tuple[Chain, ...]:
        chains: list[Chain] = []
        braces = sorted(
            (brace for brace in self.lexer.braces if brace.body), key=lambda brace: -brace.body[0].start
        )
        for draft in DisplayLayout(self.items, self.lexer.environments, self.get_latex).split_chains():
            chains.append(self._build_chain(draft, previous))
            previous = chains[-1].sides[-1]
            while braces and draft.last and braces[-1].body[0].start < draft.last.stop:
                chains += self._build_brace_chains(braces.pop())
        return tuple(chains)

    def parse_side(self, items: list[Item], token: Token, has_distribution: bool = False) -> Side:
        r"""Parse one side.

        `token` locates the error if `items` is empty; `has_distribution` allows a condition, as in `y | x
        \sim`.
        """
        position = (items[0].token if items else token).position
        tree: Node | Unreadable
        if self.flaw:
            tree = Unreadable(self.flaw.message, "", self.flaw.position)
        else:
            try:
                parser = create_parser(items, token)
                tree = parser.parse_conditional() if has_distribution and items else parser.parse_all()
            except ParseError as error:
                damaged = _find_invalid_item(items)
                tree = ParseError(damaged.text, damaged.token).unreadable if damaged else error.unreadable
        if isinstance(tree, Unreadable):
            return Side(tree, self.get_latex(items[0], items[-1]) if items else "", position)
        return Side(tree, to_latex(tree), position)

    def _build_chain(self, draft: UnparsedChain, previous: Side | None) -> Chain:
        _drop_elided_sides(draft)
        signs, parts = draft.signs, draft.sides
        if len(signs) > 1 and not parts[-1]:  # the sign announces the next display
            signs, parts = signs[:-1], parts[:-1]
        anchors = [*signs[:1], *signs] or parts[0]
        has_distribution = bool(signs) and signs[0].text == r"\sim"
        sides = [
            self.parse_side(items, anchor.token, has_distribution and items is parts[0])
            for items, anchor in zip(parts, anchors, strict=False)
        ]
        continues = not parts[0] and previous is not None
        if not parts[0] and previous:
            sides[0] = previous
        elif _is_tag(parts[0]):
            name = Symbol(parts[0][0].token, "".join(item.text for item in parts[0]), "upright")
            sides[0] = Side(name, name.name, sides[0].position)
        links = tuple(self._build_link(draft, number) for number in range(len(signs)))
        return Chain(tuple(sides), links, draft.connective, continues, tuple(draft.qualifiers))

    def _build_link(self, draft: UnparsedChain, index: int) -> Link:
        sign, lexer = draft.signs[index], self.lexer
        left, right = draft.sides[index : index + 2]
        rows = range(left[0].row if left and not index else sign.row, (right[-1] if right else sign).row + 1)
        remarks = [draft.remarks.get(index, ""), *(lexer.remarks.get(row, "") for row in rows)]
        remark = " ".join(filter(None, remarks))
        labels = [
            label
            for row in (rows if self.has_row_labels else lexer.labels)
            for label in lexer.labels.get(row, ())
        ]
        annotation = f"{sign.note} {remark}".strip()
        return Link(
            sign.text,
            sign.token.position,
            to_plain_text(sign.note) if sign.note else "",
            to_plain_text(remark) if remark else "",
            extract_citations(annotation) if annotation else (),
            (*labels, self.label) if self.label else tuple(labels),
            tuple(draft.reasons.get(index, ())),
        )

    def _build_brace_chains(self, brace: Brace) -> Iterator[Chain]:
        label = brace.label
        signed = bool(label) and label[0].kind == "relation"
        formula = label[signed:]
        if not formula or _is_caption(formula, signed) or (not signed and any(map(Item.is_dots, brace.body))):
            return
        sign = label[0] if signed else Item("relation", "=", brace.token)
        drafts = DisplayLayout([sign, *formula], set(), self.get_latex).split_chains()
        if len(drafts) == 1 and drafts[0].sides[-1]:
            chain = self._build_chain(drafts[0], self.parse_side(brace.body, brace.token))
            link = chain.links[0]
            yield Chain(
                chain.sides[:2], (Link(link.sign, link.position),), qualifiers=chain.qualifiers, brace=True
            )


def _drop_elided_sides(chain: UnparsedChain) -> None:
    r"""Shorten `a = \dots = b` to `a = b`, unless it runs over a family, as `d_1 > \dots > d_p` does."""
    for index in reversed(range(1, len(chain.signs))):
        side, sign = chain.sides[index], chain.signs[index].text
        starts = [[(item.text, item.kind) for item in chain.sides[index + offset][:2]] for offset in (-1, 1)]
        is_family = starts[0] == starts[1] and starts[0][1:] == [("_", "sub")]
        if (
            len(side) == 1
            and side[0].is_dots()
            and not is_family
            and sign == chain.signs[index - 1].text != r"\neq"
        ):
            del chain.sides[index], chain.signs[index - 1]
            chain.remarks = {key - (key >= index): text for key, text in chain.remarks.items()}
            chain.reasons = {key - (key >= index): text for key, text in chain.reasons.items()}


def _find_invalid_item(items: Sequence[Item]) -> Item | None:
    """Return the first lexical error in `items`, which explains a failure better than the parse error."""
    for item in items:
        invalid = (
            item if item.kind == "bad" else next(filter(None, map(_find_invalid_item, item.arguments)), None)
        )
        if invalid:
            return invalid
    return None


def _is_tag(items: Sequence[Item]) -> bool:
    """Return whether `items` spell an equation tag such as `(*)` or `(1)`."""
    marks = items[1:-1]
    if not (0 < len(marks) < 4 and items[0].text == "(" and items[-1].text == ")"):
        return False
    return all(item.text in ("*", r"\dagger") for item in marks) or (
        len(marks) == 1 and marks[0].text.isdigit()
    )


def _is_caption(label: list[Item], has_sign: bool) -> bool:
    """Return whether the brace annotation `label` is text, a tag or a shape rather than a formula."""
    if has_sign:
        return label[0].kind == "text"
    if (
        (len(label) == 3 and label[0].text == "(")
        or _is_tag(label)
        or label[0].kind in ("times", "qualifier")
    ):
        return True
    for item, following in zip(label, [*label[1:], None], strict=True):
        is_word = item.font == "upright" and len(item.text) > 1
        applied = item.text in symbol_tables.OPERATORS and following is not None
        if item.kind in ("text", "relation") or item.text == r"\times" or (is_word and not applied):
            return True
    return False
