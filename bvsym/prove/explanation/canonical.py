"""Keys under which terms that differ only by a rearrangement compare equal."""

from collections.abc import Callable, Hashable, Sequence
from enum import IntEnum
from fractions import Fraction

from bvsym.prove.explanation.arithmetic import get_factors, get_summands, negate, split_product, transpose
from bvsym.terms import build
from bvsym.terms.substitution import substitute
from bvsym.terms.term import BINDERS, Op, Term

_LEAF_OPS = (Op.SYMBOL, Op.NUMBER, Op.IDENTITY, Op.ZERO, Op.ONES, Op.TUPLE)


class Equivalence(IntEnum):
    """The rearrangements that a key ignores. Each level includes the earlier ones."""

    LAYOUT = 0  # brackets, the layout of fractions, the order of scalar factors, names of bound variables
    ORDER = 1  # the order of summands
    SIGN = 2  # a - b against -(b - a) as a factor
    TRANSPOSITION = 3  # x^T y against y^T x
    ROTATION = 4  # Tr(A B) against Tr(B A)


REARRANGEMENT_REASONS = {
    Equivalence.LAYOUT: "regroup the factors",
    Equivalence.ORDER: "reorder the terms",
    Equivalence.SIGN: "reverse a difference, using $a - b = -(b - a)$",
    Equivalence.TRANSPOSITION: "a scalar equals its transpose",
    Equivalence.ROTATION: "rotate the factors of the trace",
}


def is_definition(term: Term) -> bool:
    """Return whether `term` names a compound expression, as opposed to being an alias of a symbol."""
    return term.op is Op.NAMED and term.unwrapped.op not in _LEAF_OPS


class Canonicalizer:
    """Maps terms to integer keys. Keys are comparable only within one instance."""

    def __init__(self, is_symmetric: Callable[[Term], bool]) -> None:
        self._is_symmetric = is_symmetric
        self._interned: dict[Hashable, int] = {}
        self._keys: dict[tuple[Term, Equivalence], int] = {}

    def get_key(self, term: Term, level: Equivalence = Equivalence.ORDER) -> int:
        if (key := self._keys.get((term, level))) is None:
            coefficient, monomial = self.get_monomial(term, level)
            key = self._keys[term, level] = self._intern(coefficient.as_integer_ratio(), monomial)
        return key

    def get_keys(self, terms: Sequence[Term], level: Equivalence = Equivalence.ORDER) -> tuple[int, ...]:
        return tuple(self.get_key(term, level) for term in terms)

    def are_equal(self, left: Term, right: Term, level: Equivalence = Equivalence.ORDER) -> bool:
        return self.get_key(left, level) == self.get_key(right, level)

    def find_equivalence(self, left: Term, right: Term) -> Equivalence | None:
        """Return the lowest level at which `left` and `right` are equal."""
        return next((level for level in Equivalence if self.are_equal(left, right, level)), None)

    def get_monomial(self, term: Term, level: Equivalence) -> tuple[Fraction, int]:
        """Return the numeric coefficient of `term`, and the key that it shares with like terms."""
        if term.op is Op.NAMED and not is_definition(term):
            return self.get_monomial(term.unwrapped, level)
        if term.op is Op.ADD:
            return Fraction(1), self._intern((self._get_atom_key(term, level),), (), ())
        coefficient, *groups = split_product(term)
        keys: list[list[int]] = []
        for factors in groups:
            signed = [self._get_signed_key(factor, level) for factor in factors]
            coefficient *= (-1) ** sum(is_negated for _, is_negated in signed)
            keys.append([key for key, _ in signed])
        return coefficient, self._intern(tuple(sorted(keys[0])), tuple(sorted(keys[1])), tuple(keys[2]))

    def _intern(self, *parts: Hashable) -> int:
        return self._interned.setdefault(parts, len(self._interned))

    def _get_signed_key(self, factor: Term, level: Equivalence) -> tuple[int, bool]:
        key = self._get_atom_key(factor, level)
        if factor.op is not Op.ADD or level < Equivalence.SIGN:
            return key, False
        opposite = self._get_atom_key(build.add(*map(negate, get_summands(factor))), level)
        return min(key, opposite), opposite < key

    def _get_atom_key(self, term: Term, level: Equivalence) -> int:
        match term.op:
            case Op.NAMED if not is_definition(term):
                return self._get_atom_key(term.unwrapped, level)
            case Op.NAMED:
                return self._intern(term.op, term.data, self.get_key(term.args[0], level))
            case Op.ADD:
                keys = self.get_keys(get_summands(term), level)
                return self._intern(term.op, *(sorted(keys) if level >= Equivalence.ORDER else keys))
            case Op.MULTIPLY:
                return self._intern(term.op, min(self._get_chain_keys(term.args, level)))
            case Op.TRACE if level >= Equivalence.ROTATION and term.args[0].op is Op.MULTIPLY:
                chain = self.get_keys(get_factors(term.args[0]), level)
                return self._intern(term.op, min(chain[k:] + chain[:k] for k in range(len(chain))))
            case Op.NORM if term.args[0].op is Op.ADD:
                return self._intern(term.op, term.data, self._get_signed_key(term.args[0], level)[0])
            case Op.EXPECTATION | Op.COVARIANCE:
                operands = self.get_keys(term.args[: len(term.args) - len(term.given)], level)
                is_commutative = term.scalar and level >= Equivalence.ORDER
                given = frozenset(self.get_keys(term.given, level))
                return self._intern(term.op, given, *(sorted(operands) if is_commutative else operands))
        args = term.args
        if term.op in BINDERS and args[1].scalar:
            depth = sum(node.op in BINDERS for node in args[0].walk())
            args = (substitute(args[0], {args[1]: build.index(f"bound {depth}")}), *args[2:])
        return self._intern(term.op, term.data, term.shape, self.get_keys(args, level))

    def _get_chain_keys(self, chain: Sequence[Term], level: Equivalence) -> list[tuple[int, ...]]:
        """Return the keys of the scalar-valued product `chain`, and of its transpose if `level` allows."""
        if level < Equivalence.TRANSPOSITION:
            return [self.get_keys(chain, level)]
        transposed = [factor if self._is_symmetric(factor) else transpose(factor) for factor in chain[::-1]]
        return [self.get_keys(chain, level), self.get_keys(transposed, level)]
