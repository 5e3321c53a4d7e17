"""Generalisation of a list with an ellipsis, such as x_1 + ... + x_n, to one item with a running index."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from fractions import Fraction
from itertools import dropwhile
from math import factorial, prod
from typing import Any, NamedTuple
from zlib import crc32

from bvsym.elaboration.symbols import names
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node, memoize_on_node

_MAX_WRITTEN_ITEMS = 8  # on each side of the ellipsis
_MAX_ITEM_FACTORS = 4
_MAX_EXPONENT = 64
_LIMIT_LETTERS = "nNmMkKpdTr"


class SequencePattern(NamedTuple):
    """A list that is `head`, then `general_item` for each value of `binding`, then `tail`."""

    head: tuple[Node, ...]
    general_item: Node
    binding: tree.Binding
    tail: tuple[Node, ...]


def generalize_sequence(items: Sequence[Node]) -> tuple[Node, tree.Binding]:
    r"""Return the general item of `items`, such as `a_1, a_2, \dots, a_n`, and the binding of its index.

    Raises ValueError unless one pattern covers all of `items`.
    """
    pattern = find_sequence(items)
    if pattern.head or pattern.tail:
        raise ValueError("the items around the ellipsis follow no single pattern")
    return pattern.general_item, pattern.binding


def find_sequence(items: Sequence[Node], max_width: int = 1, is_commutative: bool = False) -> SequencePattern:
    """Return the longest pattern around the first ellipsis of `items`, or raise ValueError.

    Up to `max_width` adjacent items may form one product. If `is_commutative`, the index may count down.
    """
    position = next((index for index, item in enumerate(items) if names.is_ellipsis(item)), 0)
    before, after = tuple(items[:position]), tuple(dropwhile(names.is_ellipsis, items[position:]))
    end = next((index for index, item in enumerate(after) if names.is_ellipsis(item)), len(after))
    windows = [
        (width, width * leading, width * trailing)
        for width in range(1, max_width + 1)
        for leading in range(1, min(len(before) // width, _MAX_WRITTEN_ITEMS) + 1)
        for trailing in range(bool(after), min(end // width, _MAX_WRITTEN_ITEMS) + 1)
    ]
    used_letters = {letter.letter for item in items for letter in names.iter_letters(item)}
    index = tree.Symbol(items[0].token, next((x for x in "ijklm" if x not in used_letters), r"\iota"))
    for width, left, right in sorted(windows, key=lambda window: -window[1] - window[2]):
        head, tail = before[:-left], after[right:]
        leading, trailing = _group_factors(before[-left:], width), _group_factors(after[:right], width)
        # Numbers after a first term, as in `1 + 1 + 2 + \dots`, fit many patterns.
        if head and not is_commutative and not _has_letters(leading[0]) and not _has_letters(head[-1]):
            continue
        match = _match_pattern(leading, trailing, index)
        if not match and is_commutative and trailing:
            match = _match_pattern(trailing[::-1], leading[::-1], index)
        if match:
            return SequencePattern(head, *match, tail)
    raise ValueError("the items around the ellipsis follow no recognised pattern")


@memoize_on_node
def expand_ellipsis(node: Node) -> Node | None:
    """Rewrite the first ellipsis of a sum or a product as a big operator. Return None if it has none.

    Raises ValueError if no pattern fits.
    """
    if isinstance(node, tree.Sum):
        terms = list(_split_trailing_ellipses(node.terms))
        return _expand_sum(node, terms) if any(names.is_ellipsis(term) for _, term in terms) else None
    factors = list(_iter_factors(node))
    if len(factors) < 2 or not any(map(names.is_ellipsis, factors)):
        return None
    pattern = _find_repetition(factors) or find_sequence(factors, _MAX_ITEM_FACTORS, is_commutative=True)
    product = tree.Reduction(node.token, "prod", (pattern.binding,), (), pattern.general_item)
    result: Node = product
    if pattern.head:
        result = tree.Binary(node.token, r"\cdot", _make_product(pattern.head), result)
    return tree.Binary(node.token, r"\cdot", result, _make_product(pattern.tail)) if pattern.tail else result


def _expand_sum(node: tree.Sum, terms: list[tuple[str, Node]]) -> Node:
    def apply_sign(sign: str, term: Node) -> Node:
        return term if sign == "+" or names.is_ellipsis(term) else tree.Sum(term.token, ((sign, term),))

    items = [apply_sign(sign, term) for sign, term in terms]
    pattern = _find_repetition(items) or find_sequence(items)
    total = tree.Reduction(
        node.token,
        "sum",
        (pattern.binding,),
        (),
        pattern.general_item,
        is_ambiguous=_is_underdetermined(items),
    )
    head, tail = terms[: len(pattern.head)], terms[len(terms) - len(pattern.tail) :]
    return tree.Sum(node.token, (*head, ("+", total), *tail))


def _is_underdetermined(items: Sequence[Node]) -> bool:
    """Return whether `items` also fit another common pattern, as 1 + ... + n^2 and 1 + 2 + ... + 64 do."""
    last = items[-1]
    if len(items) == 3:
        return isinstance(items[0], tree.Number) and isinstance(last, tree.Scripted)
    is_power_of_two = isinstance(last, tree.Number) and last.value.numerator.bit_count() == 1
    return len(items) == 4 and is_power_of_two and names.is_number(items[1], "2")


def _split_trailing_ellipses(terms: Sequence[tuple[str, Node]]) -> Iterator[tuple[str, Node]]:
    r"""Yield `terms`, supplying the sign that `a + b \dots + z` omits before its ellipsis."""
    for sign, term in terms:
        if isinstance(term, tree.Product) and names.is_ellipsis(term.factors[-1]) and len(terms) > 1:
            yield from ((sign, _make_product(term.factors[:-1])), (sign, term.factors[-1]))
        else:
            yield sign, term


def _iter_factors(node: Node) -> Iterator[Node]:
    if isinstance(node, tree.Binary) and node.operator in (r"\cdot", r"\times"):
        yield from _iter_factors(node.left)
        yield from _iter_factors(node.right)
    else:
        yield from node.factors if isinstance(node, tree.Product) else (node,)


def _make_product(factors: tuple[Node, ...]) -> Node:
    return factors[0] if len(factors) == 1 else tree.Product(factors[0].token, factors)


def _group_factors(items: tuple[Node, ...], width: int) -> list[Node]:
    return [_make_product(items[start : start + width]) for start in range(0, len(items), width)]


def _has_letters(item: Node) -> bool:
    return next(names.iter_letters(item), None) is not None


def _find_repetition(items: Sequence[Node]) -> SequencePattern | None:
    """Match `a + ... + a`, whose number of items the formula does not show."""
    distinct = {item for item in items if not names.is_ellipsis(item)}
    if len(distinct) != 1 or names.is_ellipsis(items[0]) or names.is_ellipsis(items[-1]):
        return None
    if any(letter.letter in names.INDEX_LETTERS for letter in names.iter_letters(items[0])):
        return None
    return SequencePattern((), items[0], tree.Binding(tree.Symbol(items[0].token, "i")), ())


def _match_pattern(
    leading: list[Node], trailing: list[Node], index: Node
) -> tuple[Node, tree.Binding] | None:
    """Return the first candidate that reproduces the items before and after the ellipsis."""
    for general_item, start, stop in _iter_candidates(leading, trailing, index):
        first, last = _evaluate(start, {}), _evaluate(stop, {})
        expected = [(item, first + k) for k, item in enumerate(leading)]
        expected += [(item, last - k) for k, item in enumerate(reversed(trailing))]
        if all(_evaluate(item, {}) == _evaluate(general_item, {index: value}) for item, value in expected):
            return general_item, tree.Binding(index, start, stop)
    return None


def _iter_candidates(
    leading: list[Node], trailing: list[Node], index: Node
) -> Iterator[tuple[Node, Node, Node]]:
    """Yield general items with their first and last index, the likeliest first."""
    token = index.token
    if not trailing:
        if len(leading) > 2 and (unified := _unify_items(leading[-2], leading[-1], index)):
            general_item, start, _ = unified
            if isinstance(start, tree.Number) and start.text.isdigit() and start.value >= len(leading) - 2:
                first = tree.Number(token, str(start.value - len(leading) + 2))
                yield general_item, first, tree.Symbol(token, r"\infty")
        return
    first_item, last_item = leading[0], trailing[-1]
    unified = _unify_items(first_item, last_item, index)
    if unified and len(leading) == 1 and len(set(names.iter_letters(unified[0]))) == 1:
        # With no other letter, one item such as the 2 of `2 + ... + 2n` does not show the increment.
        unified = unified if any(names.is_number(unified[1], digit) for digit in "01") else None
    is_simple = unified and all(
        isinstance(part, tree.Number | tree.Symbol) for part in _get_terms(unified[2])
    )
    if unified and is_simple:
        yield unified
    letters = [x for x in dict.fromkeys(names.iter_letters(last_item)) if x.letter in _LIMIT_LETTERS]
    for letter in sorted(letters, key=set(names.iter_letters(first_item)).__contains__):
        limit = letter.to_node(token)
        for start_text in "102":
            yield names.replace_nodes(last_item, {limit: index}), tree.Number(token, start_text), limit
    if unified and not is_simple:
        yield unified


def _get_terms(node: Node) -> list[Node]:
    return [term for _, term in node.terms] if isinstance(node, tree.Sum) else [node]


def _unify_items(first: Node, last: Node, index: Node) -> tuple[Node, Node, Node] | None:
    """Return the common structure of two items with `index` where they differ, and its value in each."""
    differences: set[tuple[Node, Node] | None] = set()
    general_item = _anti_unify(first, last, index, differences)
    limits = differences.pop() if len(differences) == 1 else None
    if limits is None or (isinstance(limits[0], tree.Number) and not limits[0].text.isdigit()):
        return None
    is_numbered = isinstance(limits[0], tree.Number) or any(
        letter.letter in _LIMIT_LETTERS for letter in names.iter_letters(limits[0])
    )
    return (general_item, *limits) if is_numbered else None


def _anti_unify(first: Any, last: Any, index: Node, differences: set[tuple[Node, Node] | None]) -> Any:
    """Return the common structure of `first` and `last`. None in `differences` means that there is none."""
    if first == last:
        return first
    if isinstance(last, tree.Scripted):
        if not isinstance(last.sup, tree.Bracket | None) and first == (
            replace(last, sup=None) if last.sub else last.base
        ):
            first = replace(last, sup=tree.Number(last.token, "1"))  # x is x^1
        elif isinstance(first, tree.Scripted) and first.sub and isinstance(last.sub, tree.Product):
            digits = names.split_indices(first.sub, len(last.sub.factors))  # a_{11} beside a_{n1}
            first = replace(first, sub=tree.Product(first.token, digits)) if digits else first
    if isinstance(first, tuple) and isinstance(last, tuple) and len(first) == len(last):
        return tuple(_anti_unify(a, b, index, differences) for a, b in zip(first, last, strict=True))
    is_compound = isinstance(first, Node) and not isinstance(first, tree.Number | tree.Symbol)
    if is_compound and type(first) is type(last):
        parts = [field.name for field in fields(first) if field.compare]
        merged = {x: _anti_unify(getattr(first, x), getattr(last, x), index, differences) for x in parts}
        return replace(first, **merged)
    if not isinstance(first, Node) or not isinstance(last, Node):
        differences.add(None)
        return first
    differences.add((names.strip_brackets(first), names.strip_brackets(last)))
    return index


def _evaluate(node: Node, values: dict[Node, Fraction]) -> Fraction:
    """Evaluate `node`, hashing all that is not arithmetic, so that equal items have equal values."""
    node = names.strip_brackets(node)
    match node:
        case tree.Number():
            return node.value
        case tree.Symbol(name=name) if node in values or name in _LIMIT_LETTERS:
            return values.get(node, Fraction(21 + 4 * _LIMIT_LETTERS.find(name)))
        case tree.Sum(terms=terms):
            return sum((_evaluate(x, values) * (-1 if sign == "-" else 1) for sign, x in terms), Fraction(0))
        case tree.Product() | tree.Binary(operator=r"\cdot" | r"\times"):
            return prod((_evaluate(factor, values) for factor in _iter_factors(node)), start=Fraction(1))
        case (
            tree.Quotient(numerator=top, denominator=bottom)
            | tree.Binary(operator="/", left=top, right=bottom)
        ):
            return _evaluate(top, values) / (_evaluate(bottom, values) or _hash_value(0))
        case tree.Apply(operator="factorial"):
            count = _evaluate(node.operand, values)
            return Fraction(factorial(int(count))) if count in range(_MAX_EXPONENT) else _hash_value(count)
        case tree.Scripted():
            return _evaluate_scripted(node, values)
    parts = [hash(_evaluate(child, values)) for child in names.iter_children(node)]
    label = [getattr(node, name, "") for name in ("operator", "kind", "signs", "divider", "accent")]
    return _hash_value(type(node).__name__, label, parts or to_latex(node))


def _evaluate_scripted(node: tree.Scripted, values: dict[Node, Fraction]) -> Fraction:
    value = _evaluate(node.base, values)
    if node.sub or node.primes:
        is_pair = isinstance(node.sub, tree.Number) and len(node.sub.text) == 2
        indices = (names.split_indices(node.sub, 2 if is_pair else None) or (node.sub,)) if node.sub else ()
        parts = [hash(_evaluate(index, values)) for index in indices]
        value = _hash_value(value, node.primes, "".join(map(str, parts)))
    if node.sup is None:
        return value
    exponent = _evaluate(node.sup, values)
    is_small = value and max(abs(value.numerator), value.denominator).bit_length() <= _MAX_EXPONENT
    if is_small and abs(exponent) in range(_MAX_EXPONENT) and not isinstance(node.sup, tree.Bracket):
        return value ** int(exponent)
    return _hash_value(value, exponent)


def _hash_value(*parts: object) -> Fraction:
    return Fraction(crc32(repr([hash(x) if isinstance(x, Fraction) else x for x in parts]).encode()) + 2)


def list_rows(node: tree.Matrix) -> list[Node]:
    """Return each row of `node` as one node, which is an ellipsis for a row of dots."""
    return [
        row[0] if len(row) == 1 or all(map(names.is_ellipsis, row)) else tree.Matrix(node.token, (row,))
        for row in node.rows
    ]
