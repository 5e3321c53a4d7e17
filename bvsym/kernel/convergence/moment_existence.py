"""A syntactic test that a term has finite moments of every order under the declared distributions."""

from collections.abc import Collection, Iterable
from itertools import permutations

from bvsym.kernel.derivatives import Randomness, eliminate_derivatives, has_infinite_limit, is_polynomial
from bvsym.kernel.normal_form.polynomials import KernelLimitError
from bvsym.terms import build
from bvsym.terms.claims import Claim, DistributionClaim, Relation
from bvsym.terms.densities import get_support
from bvsym.terms.distributions import DISTRIBUTIONS, Tail
from bvsym.terms.functions import FUNCTIONS, Growth
from bvsym.terms.operators import OPERATORS
from bvsym.terms.substitution import SubstitutionError, expand_definitions
from bvsym.terms.term import Kind, Op, Symbol, Term


class Tails:
    """`by_symbol` holds the worst-case tail of each random symbol that a distribution constrains.

    The distribution of any other symbol is unspecified, and its moments are assumed to exist.
    """

    def __init__(self, claims: Collection[Claim]) -> None:
        declared = [c for c in claims if isinstance(c, DistributionClaim) and c.name != "moments"]
        pairs = [(symbol, claim) for claim in declared for symbol in claim.term.free if symbol.random]
        equations = [c.terms for c in claims if pairs and isinstance(c, Relation) and c.sign == "="]
        definitions = [
            (left.unwrapped.data, right)
            for sides in equations
            for left, right in permutations(sides)
            if left.unwrapped.op is Op.SYMBOL and left.unwrapped.data.random
        ]
        self.by_symbol = {symbol: Tail.BOUNDED for symbol, _ in pairs}
        self._has_mixture = False
        previous = None
        while previous != self.by_symbol:
            previous = dict(self.by_symbol)
            for symbol, claim in pairs:
                self.by_symbol[symbol] = max(self.by_symbol[symbol], self._classify(claim))
            for symbol, value in definitions:
                if symbol not in self.by_symbol and not self._is_free_of_heavy_tails(value):
                    self.by_symbol[symbol] = Tail.HEAVY

    def _is_free_of_heavy_tails(self, term: Term) -> bool:
        try:
            return self.has_all_moments(term)
        except KernelLimitError, SubstitutionError:
            return False

    def _classify(self, claim: DistributionClaim) -> Tail:
        family, subject, parameters = DISTRIBUTIONS[claim.name], claim.term.unwrapped, claim.parameters
        if not _is_linear(subject, {symbol for symbol in subject.free if symbol.random}):
            return Tail.HEAVY  # the distribution of log X or 1/X does not bound X
        if subject.op is Op.SYMBOL and all(part.op is not Op.EVENT for part in claim.given):
            is_bounded = family.tail is Tail.BOUNDED
            if not any(
                term.random for term in (get_support(claim.name, parameters) if is_bounded else parameters)
            ):
                return family.tail
        self._has_mixture = True
        if all(self._is_constant(parameters[k]) for k in family.reciprocal_parameters) and all(
            map(self.has_all_moments, parameters)
        ):
            return max(family.tail, Tail.MODERATE)
        return Tail.HEAVY

    def is_light_tailed(self, term: Term) -> bool:
        """Return whether the declared distributions alone make every moment of `term` finite."""
        symbols = (node.data for node in term.walk() if node.op is Op.SYMBOL and node.random)
        return (
            not self._has_mixture and all(s in self.by_symbol for s in symbols) and self.has_all_moments(term)
        )

    def has_all_moments(self, term: Term) -> bool:
        term = term.unwrapped
        args = term.args
        if self._is_constant(term):
            return True
        match term.op:
            case Op.INDICATOR:
                return True
            case Op.SYMBOL:
                return self.by_symbol.get(term.data) is not Tail.HEAVY
            case Op.DERIVATIVE | Op.AT:
                independent = Randomness(frozenset(), lambda _: False)
                return self.has_all_moments(eliminate_derivatives(expand_definitions(term), independent))
            case Op.DIVIDE:
                return self.has_all_moments(args[0]) and self._is_constant(args[1])
            case Op.POWER if self._is_constant(args[0]):
                return self._has_exponential_moments(args[1])
            case Op.POWER:
                value, exponent = build.get_rational_value(args[1]), args[1].unwrapped
                is_natural = exponent.op is Op.SYMBOL and exponent.data.kind is Kind.NATURAL
                is_nonnegative = is_natural and not exponent.random if value is None else value >= 0
                return is_nonnegative and self.has_all_moments(args[0])
            case Op.FUNCTION if (growth := FUNCTIONS[term.data].growth) is not Growth.LINEAR:
                is_exponential = growth is Growth.EXPONENTIAL and self._has_exponential_moments(args[0])
                return is_exponential or growth is Growth.BOUNDED
        return (
            OPERATORS[term.op].preserves_moments
            and not has_infinite_limit(term)
            and all(map(self.has_all_moments, args))
        )

    def get_worst_tail(self, symbols: Iterable[Symbol]) -> Tail:
        return max((self.by_symbol.get(symbol, Tail.BOUNDED) for symbol in symbols), default=Tail.BOUNDED)

    def _is_constant(self, term: Term) -> bool:
        return not term.random or term.free.isdisjoint(self.by_symbol)

    def _has_exponential_moments(self, term: Term) -> bool:
        """Return whether `term` is polynomial in bounded variables, or linear in light-tailed ones."""
        tail = self.get_worst_tail(term.free)
        if tail is Tail.BOUNDED:
            return is_polynomial(term, frozenset(self.by_symbol))
        return tail is Tail.LIGHT and _is_linear(term, self.by_symbol)


def _is_linear(term: Term, symbols: Collection[Symbol]) -> bool:
    term = term.unwrapped
    if not term.random or term.free.isdisjoint(symbols) or term.op is Op.SYMBOL:
        return True
    varying = [arg for arg in term.args if arg.random and not arg.free.isdisjoint(symbols)]
    if term.op in (Op.DIVIDE, Op.SUM, Op.ENTRY, Op.TRANSPOSE):
        return varying == [term.args[0]] and _is_linear(varying[0], symbols)
    is_combination = term.op in (Op.ADD, Op.BLOCK) or (term.op is Op.MULTIPLY and len(varying) == 1)
    return is_combination and all(_is_linear(arg, symbols) for arg in varying)
