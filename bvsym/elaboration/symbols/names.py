"""Symbol names, and the syntax-tree queries that split a node into a letter, scripts and arguments."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from itertools import count
from operator import is_
from re import sub as replace_pattern
from typing import Any, NamedTuple

from bvsym.documents.model import Token
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node, memoize_on_node

MERGEABLE_FONTS = ("bold", "upright", "sans", "variant")  # the last is that of \varepsilon
INDEX_LETTERS = frozenset("ijkl")
MARKS = frozenset({r"\top", "*", r"\dagger", "+", "-", r"\perp", r"\cdot", r"\dots", ":", r"\bullet"})
_SHORT_WORDS = frozenset({"in", "ls", "LS", "ML", "tr", "te", "cv", "CV"})
_FONTS = {
    "bold": r"\boldsymbol",
    "upright": r"\mathrm",
    "sans": r"\mathsf",
    "calligraphic": r"\mathcal",
    "blackboard": r"\mathbb",
    "fraktur": r"\mathfrak",
    "script": r"\mathscr",
}


class Name(NamedTuple):
    """The key of a symbol in the symbol table.

    In `sub`, `sup` and `call`, each # is an argument slot and all other text is a literal label.
    """

    letter: str
    font: str = ""
    accents: tuple[str, ...] = ()
    sub: str = ""
    sup: str = ""
    primes: int = 0
    call: str = ""

    @property
    def stem(self) -> str:
        """The letter, which indexes all names that may refer to this symbol or to one of its entries."""
        return self.letter

    @property
    def root(self) -> Name:
        return Name(self.letter, self.font, self.accents)

    @property
    def without_call(self) -> Name:
        return self._replace(call="") if self.call else self

    @property
    def is_word(self) -> bool:
        return len(self.letter) > 1 and self.letter[0] != "\\"

    @property
    def is_capital(self) -> bool:
        return not self.is_word and self.letter.lstrip("\\")[:1].isupper()

    def to_node(self, token: Token) -> tree.Symbol:
        """Return the letter, font and accents as a syntax node located at `token`."""
        if self.font == "variant":
            return tree.Symbol(token, r"\varepsilon", "", self.accents)
        return tree.Symbol(token, self.letter, self.font, self.accents)

    @property
    def template(self) -> str:
        """LaTeX with #1, #2, ... for the arguments."""
        return _format_template(self)

    def __str__(self) -> str:
        letters = iter("ijklmn"[: (self.sub + self.sup).count("#")] + "xyzuvw")
        return replace_pattern(r"#\d", lambda _: next(letters, "x"), self.template)


@lru_cache(maxsize=4096)
def _format_template(name: Name) -> str:
    font = "upright" if name.is_word and name.letter[0].isalpha() else name.font
    text = f"{_FONTS[font]}{{{name.letter}}}" if font in _FONTS else name.letter
    text = r"\varepsilon" if font == "variant" else text
    for accent in name.accents:
        text = f"\\{accent}{{{text}}}"
    text += "'" * name.primes + _format_script("_", name.sub) + _format_script("^", name.sup) + name.call
    argument_numbers = count(1)
    return replace_pattern("#", lambda _: f"#{next(argument_numbers)}", text)


def _format_script(sign: str, text: str) -> str:
    if text.isalpha() and (len(text) > 2 or text in _SHORT_WORDS):
        text = rf"\mathrm{{{text}}}"
    return "" if not text else sign + (text if len(text) == 1 and text != "#" else f"{{{text}}}")


@dataclass(frozen=True)
class Identifier:
    """An occurrence of a letter with its scripts.

    The superscript is split into `label`, which is part of the name, and `operation`, such as a power.
    """

    symbol: tree.Symbol
    sub: Node | None = None
    label: Node | None = None
    operation: Node | None = None
    primes: int = 0

    @cached_property
    def memo(self) -> dict[object, Any]:
        return {}

    @cached_property
    def without_subscript(self) -> Identifier:
        return replace(self, sub=None)

    @cached_property
    def root(self) -> Name:
        symbol = self.symbol
        is_word_symbol = len(symbol.name) > 1 and symbol.name[0] != "\\"
        if symbol.name == r"\varepsilon":
            return Name(r"\epsilon", symbol.font or "variant", symbol.accents)
        return Name(symbol.name, "" if is_word_symbol else symbol.font, symbol.accents)

    @cached_property
    def literal(self) -> Name:
        """The name with every script taken as a literal label."""
        if self.sub is None and self.label is None and not self.primes:
            return self.root
        return self.root._replace(
            sub=format_label(self.sub), sup=format_label(self.label), primes=self.primes
        )

    @cached_property
    def node(self) -> Node:
        """The syntax node of the identifier without `operation`."""
        if self.sub is None and self.label is None and not self.primes:
            return self.symbol
        return tree.Scripted(self.symbol.token, self.symbol, self.sub, self.label, self.primes)

    @cached_property
    def superscript_indices(self) -> tuple[Node, ...]:
        """The bracketed items of the superscript, such as the i of x^{(i)}."""
        return self.label.items if isinstance(self.label, tree.Bracket) else ()


@memoize_on_node
def parse_identifier(node: Node) -> Identifier | None:
    """Return `node` as an identifier, or None if it is a compound expression."""
    if isinstance(node, tree.Symbol):
        return Identifier(node)
    if isinstance(node, tree.Accented) and (inner := parse_identifier(node.base)) and inner.operation is None:
        accents = (*inner.symbol.accents, node.accent)
        return replace(inner, symbol=replace(inner.symbol, accents=accents))
    if not isinstance(node, tree.Scripted) or not (inner := parse_identifier(node.base)):
        return None
    label, operation = split_superscript(node.sup)
    if inner.operation or (inner.sub and node.sub) or (inner.label and label):
        return None
    return Identifier(
        inner.symbol, inner.sub or node.sub, inner.label or label, operation, inner.primes + node.primes
    )


def split_superscript(sup: Node | None) -> tuple[Node | None, Node | None]:
    """Split a superscript such as `*`, `2` or `(i)T` into its label and its operation."""
    if sup is None or _is_label(sup):
        return sup, None
    if isinstance(sup, tree.Product) and len(sup.factors) == 2 and _is_label(sup.factors[0]):
        last = sup.factors[1]
        if isinstance(last, tree.Number) or is_letter(last, "T", r"\top"):
            return sup.factors[0], last
    return None, sup


def _is_label(node: Node) -> bool:
    if isinstance(node, tree.Bracket):
        return node.kind in ("()", "[]") and not any(isinstance(item, tree.Quotient) for item in node.items)
    return is_letter(node, "*", r"\perp") or (isinstance(node, tree.Symbol) and is_word(node))


def strip_operation(node: Node) -> Node:
    """Return the identifier `node` without its power or transpose."""
    identifier = parse_identifier(node)
    return identifier.node if identifier and identifier.operation else node


def is_letter(node: Node | None, *letters: str) -> bool:
    return isinstance(node, tree.Symbol) and node.name in letters and not node.accents


def is_number(node: Node | None, text: str) -> bool:
    return isinstance(node, tree.Number) and node.text == text


@memoize_on_node
def is_word(node: Node) -> bool:
    """Return whether a script is a word, such as `ridge`, in any font."""
    if isinstance(node, tree.Symbol):
        return len(node.name) > 1 and (node.name[0] != "\\" or node.name in (r"\min", r"\max"))
    text = format_label(node) if isinstance(node, tree.Product) else ""
    return text.isalpha() and (text in _SHORT_WORDS or (len(text) > 2 and not set(text) <= set("ijklmn")))


def format_label(node: Node | None) -> str:
    """Format a script as a label that is the same for upright and italic letters."""
    return "" if node is None else _format_label(node)


@memoize_on_node
def _format_label(node: Node) -> str:
    if isinstance(node, tree.Number):
        return node.text
    parts = node.factors if isinstance(node, tree.Product) else (node,)
    letters = [
        part.name
        for part in parts
        if isinstance(part, tree.Symbol) and part.font in ("", *MERGEABLE_FONTS) and not part.accents
    ]
    if len(letters) == len(parts) and (len(letters) == 1 or all(map(str.isalpha, letters))):
        return "".join(letters)
    return to_latex(node)


def split_indices(sub: Node, expected_count: int | None = None) -> tuple[Node, ...]:
    """Split the subscript `sub` into indices.

    Returns an empty tuple if `sub` is a word, or if `expected_count` is given and does not match.
    """
    key = (split_indices, expected_count)
    if key not in sub.memo:
        sub.memo[key] = _split_indices(sub, expected_count)
    indices: tuple[Node, ...] = sub.memo[key]
    return indices


def _split_indices(sub: Node, expected_count: int | None) -> tuple[Node, ...]:
    items: tuple[Node, ...] = (sub,)
    if isinstance(sub, tree.Listing):
        items = sub.items
    elif isinstance(sub, tree.Product) and not is_word(sub):
        has_coefficient = isinstance(sub.factors[0], tree.Number) and expected_count == 1  # x_{2i}
        items = items if has_coefficient else sub.factors
    elif isinstance(sub, tree.Number) and len(sub.text) == expected_count:
        items = tuple(tree.Number(sub.token, digit) for digit in sub.text)
    is_valid = expected_count in (None, len(items)) and not any(map(is_word, items))
    return items if is_valid else ()


def split_wrapped_index(script: Node | None) -> tuple[str, Node] | None:
    """Return the slot pattern and the index of a script such as those of x_{-i}, x_{(i)} and x^{(-i)}."""
    if isinstance(script, tree.Sum) and len(script.terms) == 1 and script.terms[0][0] == "-":
        return "-#", script.terms[0][1]
    if isinstance(script, tree.Bracket) and len(script.items) == 1 and script.kind in ("()", "[]"):
        pattern, index = split_wrapped_index(script.items[0]) or ("#", script.items[0])
        return f"({pattern})", index
    return None


def format_slots(items: tuple[Node, ...]) -> str:
    return ",".join("#" * len(items))


@memoize_on_node
def format_call_pattern(bracket: tree.Bracket) -> str:
    divider = {"|": r" \mid ", r"\|": r" \| "}.get(bracket.divider, bracket.divider + " ")
    given = divider + format_slots(bracket.given) if bracket.given else ""
    return f"({format_slots(bracket.items)}{given})".replace(",", ", ")


def get_argument_bracket(node: Node | None) -> tree.Bracket | None:
    """Return the bracket under the scripts of `node` if it could be an argument list."""
    while isinstance(node, tree.Scripted):
        node = node.base
    return node if isinstance(node, tree.Bracket) and node.kind in ("()", "[]", "{}") else None


def is_ellipsis(node: Node) -> bool:
    return is_letter(node, r"\dots")


def iter_children(node: Node) -> Iterator[Node]:
    return iter(_list_children(node))


@memoize_on_node
def _list_children(node: Node) -> tuple[Node, ...]:
    return tuple([*_iter_nodes(getattr(node, name)) for name in _CHILD_FIELDS[type(node)]])


_CHILD_FIELDS = {
    node_type: tuple(
        field.name for field in fields(node_type) if field.compare and field.type not in (str, int)
    )
    for node_type in Node.__subclasses__()
}


def _iter_nodes(value: object) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _iter_nodes(part)
    elif isinstance(value, tree.Binding):
        yield from _iter_nodes((value.variable, value.start, value.stop, value.domain))


def map_children(node: Node, transform: Callable[[Node], Node]) -> Node:
    """Return `node` with `transform` applied to its children, or `node` itself if none changes."""

    def visit(value: Any) -> Any:
        if isinstance(value, Node):
            return transform(value)
        if not isinstance(value, tuple | tree.Binding):
            return value
        old = value if isinstance(value, tuple) else (value.variable, value.start, value.stop, value.domain)
        new = tuple(map(visit, old))
        if all(map(is_, old, new, strict=True)):
            return value
        return new if isinstance(value, tuple) else tree.Binding(*new)

    old_values = {name: getattr(node, name) for name in _CHILD_FIELDS[type(node)]}
    changes = {name: new for name, old in old_values.items() if (new := visit(old)) is not old}
    return replace(node, **changes) if changes else node


def replace_nodes(node: Node, replacements: Mapping[Node, Node]) -> Node:
    return replacements.get(node) or map_children(node, lambda child: replace_nodes(child, replacements))


def iter_identifiers(node: Node) -> Iterator[Identifier]:
    """Yield the outermost identifiers of `node`, and those in their exponents."""
    if identifier := parse_identifier(node):
        yield identifier
        if identifier.operation:
            yield from iter_identifiers(identifier.operation)
    else:
        for child in iter_children(node):
            yield from iter_identifiers(child)


def iter_letters(node: Node) -> Iterator[Name]:
    """Yield the root name of every symbol in `node`, scripts included, from left to right."""
    return iter(_list_letters(node))


@memoize_on_node
def _list_letters(node: Node) -> tuple[Name, ...]:
    if isinstance(node, tree.Symbol):
        return () if node.name in MARKS else (Identifier(node).root,)
    return tuple([*_list_letters(child) for child in iter_children(node)])


def get_items(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, tree.Listing) else (node,)


def strip_brackets(node: Node) -> Node:
    while isinstance(node, tree.Bracket) and node.kind in ("", "()", "[]", "{}"):
        if len(node.items) != 1 or node.given:
            break
        node = node.items[0]
    return node


def is_counter(node: Node) -> bool:
    """Return whether `node` is k or t, possibly plus or minus a number."""
    first, *others = [term for _, term in node.terms] if isinstance(node, tree.Sum) else [node]
    is_positive = not isinstance(node, tree.Sum) or node.terms[0][0] == "+"
    return (
        is_positive and is_letter(first, "k", "t") and all(isinstance(term, tree.Number) for term in others)
    )
