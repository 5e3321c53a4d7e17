"""Items to a tree, by recursive descent. All of the items are consumed, or a `ParseError` is raised.

    listing   relation ("," relation)*
    relation  sum (RELATION sum)*
    sum       SIGN? term (SIGN term)*
    term      product (TIMES product)*
    product   factor+
    factor    atom (script | prime | "!")*

Each kind of item that can start an atom has a rule in `bvsym.syntax.primaries.PRIMARY_RULES`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from bvsym.documents.limits import MAX_NESTING_DEPTH
from bvsym.documents.model import Token
from bvsym.syntax.binders import make_listing
from bvsym.syntax.items import Item, ParseError, escape_unprintable
from bvsym.syntax.tree import (
    Apply,
    Binary,
    Bracket,
    Evaluated,
    Node,
    Number,
    Product,
    Quotient,
    Relation,
    Scripted,
    Sum,
    Symbol,
)

type PrimaryRule = Callable[[Parser, Item], Node]
type StopPredicate = Callable[[int], bool]  # whether the term ends before the item at an index

_POSTFIXES = frozenset({"sub", "sup", "prime", "seal", "factorial", "percent", "evaluation"})
_MARKS = frozenset({"*", "+", "-", r"\perp", r"\cdot", ":", r"\circ", r"\pm"})
_MAX_OPERATOR_COUNT = 2 * MAX_NESTING_DEPTH


class Parser:
    def __init__(
        self, items: Sequence[Item], token: Token, primary_rules: Mapping[str, PrimaryRule], depth: int = 0
    ) -> None:
        self.items = [*items, Item("end", "", items[-1].token if items else token)]
        self.index = 0
        self.primary_rules = primary_rules
        self.depth = depth
        self.open_bar = ""  # the bar that would close the innermost bracket
        self.divider = ""  # the bar that divides the innermost bracket, as in `E[X | Y]`
        self.in_integral = False

    @property
    def next(self) -> Item:
        return self.items[self.index]

    def consume_item(self) -> Item:
        self.index += 1
        return self.items[self.index - 1]

    def create_subparser(self, items: Sequence[Item], token: Token) -> Parser:
        return Parser(items, token, self.primary_rules, self.depth)

    def parse_argument(self, items: Sequence[Item], token: Token) -> Node:
        """Parse `items` as one complete tree."""
        return self.create_subparser(items, token).parse_all()

    def parse_all(self) -> Node:
        return make_listing(self.parse_all_nodes())

    def parse_conditional(self) -> Node:
        """Parse all items, allowing a top-level condition, as in `y | x`."""
        if not self._find_divider():
            return self.parse_all()
        content = self.parse_bracket_content("")
        self.expect_end()
        return content

    def parse_all_nodes(self) -> list[Node]:
        nodes = self.parse_listing()
        self.expect_end()
        return nodes

    def expect_end(self) -> None:
        if self.next.kind != "end":
            raise self.make_unexpected_error()

    def make_unexpected_error(self) -> ParseError:
        item = self.next
        if item.kind == "bad":
            return ParseError(item.text, item.token)
        text = escape_unprintable(item.text if item.kind in ("text", "remark") else item.token.text)
        if item.kind == "end":
            return ParseError(f"something is missing {'after' if self.index else 'at'} `{text}`", item.token)
        if item.kind == "close":
            return ParseError(f"this `{text}` closes nothing, or something is missing before it", item.token)
        return ParseError(f"`{text}` is not expected here", item.token)

    def parse_listing(self) -> list[Node]:
        nodes = [self.parse_relation()]
        marks = set()
        while (self.next.text == "," and self.next.kind == "comma") or _is_conjunction(self.next):
            marks.add(self.consume_item().text.strip(", ") or ",")
            nodes.append(self.parse_relation())
        if "or" not in marks:
            return nodes
        if len(marks) > 1 or len(nodes) > _MAX_OPERATOR_COUNT:
            raise ParseError("put brackets around what each `or` joins", nodes[0].token)
        events: list[Node] = [Bracket(node.token, "()", (node,)) for node in nodes]
        return [reduce(lambda left, right: Binary(left.token, r"\cup", left, right), events)]

    def parse_relation(self) -> Node:
        first = self.parse_sum()
        if self.next.kind != "relation":
            return first
        operands = [first]
        signs: list[str] = []
        while self.next.kind == "relation" or (self.next.kind == "colon" and signs == ["="]):
            signs.append(self.consume_item().text)
            operands.append(self.parse_sum())
        return Relation(first.token, tuple(operands), tuple(signs))

    def parse_sum(self, stop: StopPredicate | None = None) -> Node:
        """Parse a sum, ending at the first sign whose index satisfies `stop`."""
        first = self.next
        if first.text in _MARKS and first.kind != "text" and not self._operand_follows():
            return Symbol(self.consume_item().token, first.text)
        terms = [(self.consume_item().text if first.kind == "sign" else "+", self._parse_evaluated_term())]
        while self.next.kind == "sign" and not (stop and stop(self.index)):
            terms.append((self.consume_item().text, self._parse_evaluated_term()))
        return terms[0][1] if len(terms) == 1 and terms[0][0] == "+" else Sum(first.token, tuple(terms))

    def _operand_follows(self) -> bool:
        after = self.items[self.index + 1]
        is_sign = self.next.kind == "sign" or self.index + 2 == len(self.items)
        placeholder = after.kind in ("comma", "close", "end") or (after.kind == "bar" and not is_sign)
        return not placeholder or (len(self.items) == 2 and not self.depth)

    def _parse_evaluated_term(self) -> Node:
        node = self.parse_term()
        if self.next.kind == "bar" and self._is_evaluation():
            self.index += 1
            node = self._parse_evaluation(node)
            if self.starts_factor() or self.next.kind == "times":
                raise ParseError(r"put what is evaluated between `\left.` and `\right|`", self.next.token)
        return node

    def _is_evaluation(self) -> bool:
        return self.next.text == "|" != self.open_bar and self.items[self.index + 1].kind in ("sub", "sup")

    def _parse_evaluation(self, body: Node) -> Node:
        token = self.next.token
        lower, upper = self.consume_limits()
        if lower is None:
            raise ParseError("an evaluation needs a point below its bar", token)
        return Evaluated(
            body.token,
            body,
            self.parse_argument(lower, token),
            self.parse_argument(upper, token) if upper else None,
        )

    def consume_limits(self) -> tuple[list[Item] | None, list[Item] | None]:
        """Consume the subscript and superscript of an operator, and return their unparsed items."""
        scripts: dict[str, list[Item]] = {}
        while self.next.kind in ("sub", "sup", "seal") and self.next.kind not in scripts:
            script = self.consume_item()
            if script.arguments:
                scripts[script.kind] = script.arguments[0]
        return scripts.get("sub") or None, scripts.get("sup") or None

    def parse_term(self, stop: StopPredicate | None = None) -> Node:
        node = self._parse_product(stop)
        length = 0
        while self.next.kind == "times" and not (stop and stop(self.index + 1)):
            sign = self.consume_item()
            length += 1
            if length > _MAX_OPERATOR_COUNT:
                raise ParseError(f"a term has more signs than the limit of {_MAX_OPERATOR_COUNT}", sign.token)
            if sign.text == "/":  # in `1/n \sum`, the sum is never part of the denominator
                node = Binary(
                    node.token,
                    "/",
                    node,
                    self._parse_product(
                        lambda index: self._is_big_operator(index) or bool(stop and stop(index))
                    ),
                )
                if self._is_big_operator(self.index) and not (stop and stop(self.index)):
                    node = Binary(node.token, r"\cdot", node, self._parse_product(stop))
            else:
                node = Binary(
                    node.token, r"\cdot" if sign.text == "*" else sign.text, node, self._parse_product(stop)
                )
        return node

    def _is_big_operator(self, index: int) -> bool:
        return self.items[index].kind in ("reduction", "integral")

    def _parse_product(self, stop: StopPredicate | None) -> Node:
        if self.next.kind == "sign":
            sign = self.consume_item()
            if self.next.kind == "sign":
                raise self.make_unexpected_error()
            return Sum(sign.token, ((sign.text, self._parse_product(stop)),))
        factors = [self.parse_factor()]
        while self.starts_factor() and not (stop and stop(self.index)):
            item = self.next
            if (
                item.kind == "number"
                and isinstance(last := factors[-1], Number)
                and not (item.font or last.font)
            ):
                raise ParseError("two numbers stand side by side", item.token)
            if item.kind == "text" and (item.note or " " in item.text):
                raise self.make_unexpected_error()
            factors.append(self.parse_factor())
        return factors[0] if len(factors) == 1 else Product(factors[0].token, tuple(factors))

    def starts_factor(self) -> bool:
        """Whether the next item starts a factor, given that an operand precedes it."""
        item = self.items[self.index]
        if item.kind == "bar":
            if item.note == "open":
                return True
            ends = item.text in (self.open_bar, self.divider) or item.note == "close"
            return not ends and not self._is_evaluation()
        if _is_conjunction(item):
            return False
        return item.kind in self.primary_rules and not (self.in_integral and self.is_differential(self.index))

    def is_differential(self, index: int) -> bool:
        item = self.items[index]
        if item.kind != "symbol":
            return False
        next_kind = self.items[index + 1].kind
        if item.text == "d" and (
            next_kind in ("symbol", "accent") or (next_kind == "open" and bool(item.font or item.space))
        ):
            return True
        following = self.items[index + 1 : index + 5]  # as in `P(dx)`
        kinds = [part.kind for part in following]
        return kinds == ["open", "symbol", "symbol", "close"] and following[1].text == "d"

    def parse_factor(self) -> Node:
        item = self.items[self.index]
        rule = self.primary_rules.get(item.kind)
        if rule is None:
            raise self.make_unexpected_error()
        self.depth += 1
        if self.depth > MAX_NESTING_DEPTH:
            raise ParseError(f"the formula nests deeper than the limit of {MAX_NESTING_DEPTH}", item.token)
        self.index += 1
        node = rule(self, item)
        if self.items[self.index].kind in _POSTFIXES:
            node = self.parse_postfixes(node)
        self.depth -= 1
        return node

    def parse_postfixes(self, node: Node) -> Node:
        for _ in range(MAX_NESTING_DEPTH):
            kind = self.next.kind
            if kind not in _POSTFIXES:
                return node
            if kind in ("sub", "sup", "prime"):
                node = self.parse_scripts(node)
                continue
            item = self.consume_item()
            if kind == "factorial" and self.next.kind != "factorial":
                node = Apply(
                    node.token, "factorial", Symbol(item.token, "!"), Bracket(node.token, "", (node,))
                )
            elif kind == "factorial":
                raise self.make_unexpected_error()
            elif kind == "percent":
                node = Quotient(node.token, node, Number(item.token, "100"))
            elif kind == "evaluation":
                node = self._parse_evaluation(node)
        raise ParseError(f"a symbol has more scripts than the limit of {MAX_NESTING_DEPTH}", node.token)

    def parse_scripts(self, base: Node) -> Node:
        """Parse at most one subscript and one superscript of `base`."""
        sub = sup = None
        primes = 0
        while (item := self.next).kind in ("sub", "sup", "prime", "seal"):
            if item.kind == "seal":
                # `{x_i}^2` and `{x^{(k)}}_i` print as if they had no braces.
                following = self.items[self.index + 1].kind
                if (sub if following == "sub" else sup) is not None:
                    break
                self.index += 1
                continue
            if (sub if item.kind == "sub" else sup) is not None:
                if item.kind == "sub" or (item.kind == "sup" and isinstance(sup, Number)):
                    raise ParseError("a symbol has two scripts in one place", item.token)
                break
            self.index += 1
            items = item.arguments[0] if item.arguments else [item]
            if item.kind == "sub":
                sub = self.parse_script(items, item.token)
                continue
            count = next((index for index, part in enumerate(items) if part.kind != "prime"), len(items))
            primes += count
            sup = self.parse_script(items[count:], item.token)
        return (
            base
            if sub is None and sup is None and not primes
            else Scripted(base.token, base, sub, sup, primes)
        )

    def parse_script(self, items: Sequence[Item], token: Token) -> Node | None:
        if not items:
            return None
        if len(items) == 1 and items[0].kind == "number":
            return Number(items[0].token, items[0].text)
        if len(items) == 1 and items[0].kind == "symbol":
            return Symbol(items[0].token, items[0].text, items[0].font)
        if [item.text for item in items] in ([">", "0"], [r"\ge", "0"]):  # the sign of a set of numbers
            return Symbol(items[0].token, f"{items[0].text} 0")
        parser = self.create_subparser(
            [_reclassify_script_item(item, index, items) for index, item in enumerate(items)], token
        )
        content = parser.parse_bracket_content("")
        parser.expect_end()
        if content.divider == ":" and len(content.items) == len(content.given) == 1:
            return Relation(content.token, content.items + content.given, (":",))
        return content if content.divider else make_listing(content.items)

    def parse_bracket_content(self, kind: str, open_bar: str = "") -> Bracket:
        """Parse up to the end of the bracket that has just been opened."""
        saved = self.open_bar, self.divider, self.in_integral
        first = self.next
        self.open_bar, self.divider, self.in_integral = (
            open_bar,
            "" if open_bar else self._find_divider(),
            False,
        )
        items, given, divider, condition_start = self.parse_listing(), list[Node](), "", None
        while self.next.kind in ("comma", "colon") or (
            self.next.kind == "bar" and self.next.text == self.divider
        ):
            mark = self.consume_item().text
            if divider and mark != divider and condition_start is None:
                condition_start = len(given)
            divider = divider or mark
            self.divider = "" if mark == self.divider else self.divider
            given += self.parse_listing()
        self.open_bar, self.divider, self.in_integral = saved
        return Bracket(first.token, kind, tuple(items), tuple(given), divider, condition_start)

    def _find_divider(self) -> str:
        """Return the unpaired bar that divides the current bracket, or ""."""
        odd: set[str] = set()
        depth = 0
        for index in range(self.index, len(self.items)):
            kind = self.items[index].kind
            if kind == "open":
                depth += 1
            elif kind == "close":
                if not depth:
                    break
                depth -= 1
            elif kind == "bar" and not depth:
                odd ^= {self.items[index].text}
        return max(odd, default="")


def _is_conjunction(item: Item) -> bool:
    return item.text.strip(", ") in ("and", "or") and item.kind in ("text", "arrow")


def _reclassify_script_item(item: Item, index: int, script: Sequence[Item]) -> Item:
    r"""Reclassify `item` as a symbol where, inside a script, `*` is a mark, `\cdot` a placeholder or `max` a
    word.
    """
    at_an_end = index in (0, len(script) - 1)
    if item.kind == "reduction" and (index + 1 == len(script) or script[index + 1].kind == "comma"):
        return replace(item, kind="symbol", font="upright")
    if (item.kind == "times" and item.text in ("*", r"\cdot") and at_an_end) or (item.kind, index) == (
        "colon",
        0,
    ):
        return replace(item, kind="symbol")
    return item
