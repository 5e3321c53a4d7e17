"""The check that elaboration drops nothing: every letter and number of a formula is in its term."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from bvsym.elaboration.symbols import names
from bvsym.syntax import tree
from bvsym.syntax.tree import Node, memoize_on_node
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.term import Op, Symbol, Term

# The letters for which an operator of the term accounts.
_SPELLINGS = {
    Op.TRANSPOSE: "T t",
    Op.CONSTANT: r"e \pi \infty",
    Op.IDENTITY: "I Id",
    Op.BASIS: "e",
    Op.INDICATOR: r"I \chi",
    Op.EXPECTATION: "E P p Pr",
    Op.COVARIANCE: "V",
    Op.NORM: "F Fro fro HS",
}
# These also stand for structure: a zero matrix, an inverse, the order of a norm or of a derivative.
_STRUCTURAL_NUMBERS = ("0", "1", "2")


def find_dropped_leaf(node: Node, term: Term, absorbed: Collection[Node]) -> Node | None:
    """Return a symbol or a number of `node` that is neither in `term` nor in an `absorbed` node."""
    words = _collect_words(term)
    leaves = _list_leaves(node)
    if absorbed and any(not _is_covered(leaf, words) for leaf in leaves):
        leaves = tuple(_iter_leaves(node, absorbed))
    return next((leaf for leaf in leaves if not _is_covered(leaf, words)), None)


def _is_covered(leaf: tree.Symbol | tree.Number, words: set[str]) -> bool:
    if isinstance(leaf, tree.Number):
        return leaf.text in _STRUCTURAL_NUMBERS or not words.isdisjoint((leaf.text, str(leaf.value)))
    return any(spelling <= words for spelling in _list_spellings(leaf.name))


@memoize_on_node
def _list_leaves(node: Node) -> tuple[tree.Symbol | tree.Number, ...]:
    return tuple(dict.fromkeys(_iter_leaves(node, ())))


def _iter_leaves(node: Node, absorbed: Collection[Node]) -> Iterator[tree.Symbol | tree.Number]:
    if isinstance(node, tree.Symbol | tree.Number):
        is_structural = getattr(node, "name", "") in names.MARKS or node.font == "blackboard"
        if not is_structural and node not in absorbed:
            yield node
        return
    children = list(names.iter_children(node))
    if isinstance(node, tree.Scripted):  # digits in a script are split into indices, or halved as in s^4
        children = [child for child in children if child is node.base or not isinstance(child, tree.Number)]
    elif isinstance(node, tree.Apply):
        children = [node.operand, *list(names.iter_children(node.head))[1:]]
    # Of a list with an ellipsis, `ellipses` has verified that each item is an instance of the general one.
    if not any(map(_has_ellipsis, children)) and not (absorbed and node in absorbed):
        for child in children:
            yield from _iter_leaves(child, absorbed)


def _has_ellipsis(node: Node) -> bool:
    parts = names.iter_children(node) if isinstance(node, tree.Product | tree.Binary) else ()
    return names.is_ellipsis(node) or any(map(_has_ellipsis, parts))


def _collect_words(term: Term) -> set[str]:
    """Return the commands, words, letters and numbers in the names, templates and sizes of `term`."""
    texts: set[str] = {"I"} if term.scalar else set()
    pending, seen = [term], {term}
    while pending:
        part = pending.pop()
        data = part.data
        if isinstance(data, Symbol):
            texts.update([data.name, *(str(size) for ends in data.domain for size in ends)])
        elif part.op is Op.FUNCTION:
            texts.add(FUNCTIONS[data].latex)
        elif data is not None:
            texts.add(str(data).lstrip("-"))
        texts.add(_SPELLINGS.get(part.op, ""))
        if not part.scalar:
            texts.update(map(str, part.shape))
        pending += (unseen := [argument for argument in part.args if argument not in seen])
        seen.update(unseen)
    return {*_split_words(text) for text in texts}


@cache
def _split_words(text: str) -> frozenset[str]:
    words = re.findall(r"\\[A-Za-z]+|[A-Za-z]+|\d+(?:[./]\d+)?", text)
    return frozenset([*words, *(character for word in words if word[0] != "\\" for character in word)])


@cache
def _list_spellings(name: str) -> tuple[frozenset[str], ...]:
    """Return the sets of words of which any one accounts for the symbol `name`."""
    variants = {name, name.replace(r"\varepsilon", r"\epsilon"), name.replace(r"\epsilon", r"\varepsilon")}
    return tuple(frozenset(re.findall(r"\\[A-Za-z]+|[A-Za-z]", variant)) for variant in variants)
