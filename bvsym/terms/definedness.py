"""The side conditions under which a term is defined, smallest first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress

from bvsym.terms import build
from bvsym.terms.claims import (
    Claim,
    DistributionClaim,
    Property,
    Range,
    Relation,
    Scope,
    convert_constraint,
    get_free_symbols,
    substitute_in_claim,
)
from bvsym.terms.formulas import Formula
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.operators import OPERATORS
from bvsym.terms.shapes import Size
from bvsym.terms.sign_conditions import merge_sign_conditions, split_sign_condition
from bvsym.terms.substitution import make_fresh_symbol, substitute
from bvsym.terms.term import Kind, Op, Symbol, Term

_ZERO, _ONE = build.number(0), build.number(1)


def get_side_conditions(claim: Claim, necessary: bool = False) -> list[Claim]:
    """Return the conditions under which every term of `claim` is defined, except the existence of moments.

    Three are sufficient but not necessary: a positive base for a real power, a positive argument for gamma,
    and smoothness under a derivative. `necessary=True` omits them.
    """
    collector = _ConditionCollector(get_free_symbols(claim), necessary)
    side_conditions = [
        _quantify(part, claim.scope) for term in claim.terms for part in collector.collect(term, frozenset())
    ]
    if isinstance(claim, DistributionClaim):
        events = generate_event_conditions(build.expectation(claim.term, *claim.given))
        side_conditions += [_quantify(condition, claim.scope) for condition in events]
    remaining = [each for each in dict.fromkeys(side_conditions) if not _follows_from_ranges(each)]
    # A condition may be discharged by earlier ones, so the smallest come first.
    return sorted(
        merge_sign_conditions(remaining), key=lambda each: sum(1 for term in each.terms for _ in term.walk())
    )


def is_even_power(term: Term) -> bool:
    """Return whether `term` is an even power of a norm or absolute value, which is smooth at 0."""
    if term.op is not Op.POWER:
        return False
    base, exponent = term.args[0].unwrapped, build.get_rational_value(term.args[1])
    is_norm = (base.op, base.data) in ((Op.NORM, 2), (Op.FUNCTION, "abs"))
    return is_norm and exponent is not None and exponent % 2 == 0


def expand_one_norm(norm: Term) -> Term:
    """Rewrite the 1-norm `norm` as the sum of the absolute values of the entries."""
    (matrix,) = norm.args
    indices = [build.symbol(make_fresh_symbol(Symbol(name, kind=Kind.INTEGER), norm.free)) for name in "ij"]
    is_indexed = [count != Size(1) for count in matrix.shape]
    position = (index if kept else _ONE for index, kept in zip(indices, is_indexed, strict=True))
    total = build.function("abs", build.entry(matrix, *position))
    for index, count in compress(zip(indices, matrix.shape, strict=True), is_indexed):
        total = build.summation(total, index, _ONE, build.size(count))
    return total


def _quantify(claim: Claim, outer: Scope) -> Claim:
    """Quantify `claim` over `outer`, unless `outer` is never empty and binds no symbol of `claim`."""
    if not outer.distinct and all(
        _is_vacuous_range(claim, variable_range) for variable_range in outer.ranges
    ):
        return claim
    scope = Scope(outer.ranges + claim.scope.ranges, outer.distinct + claim.scope.distinct)
    return replace(claim, scope=scope)


def _is_vacuous_range(claim: Claim, variable_range: Range) -> bool:
    last = variable_range.last.unwrapped
    inhabited = (
        last.op is Op.SYMBOL
        and last.data.kind is Kind.NATURAL
        and variable_range.first.unwrapped in (_ZERO, _ONE)
    )
    inhabited |= last is build.INFINITY
    continuous = variable_range.variable.data.kind is Kind.REAL
    return (inhabited or continuous) and variable_range.variable.data not in get_free_symbols(claim)


def _follows_from_ranges(claim: Claim) -> bool:
    """Return whether the inequality `claim` follows from its ranges, as i + 1 <= n does for i up to n - 1."""
    if isinstance(claim, Property) and (exponent := _match_power_condition(claim)):
        return _follows_from_ranges(Relation(_ZERO, "<=", exponent, claim.scope))
    if not isinstance(claim, Relation) or claim.sign not in ("<=", ">="):
        return False
    low, high = claim.terms if claim.sign == "<=" else claim.terms[::-1]
    difference = build.subtract(high, low)
    for variable, first, last in reversed(claim.scope.ranges):
        if variable.data.kind is Kind.REAL or (slopes := _get_linear_coefficients(difference)) is None:
            return False
        difference = substitute(difference, {variable: first if slopes[variable.data] > 0 else last})
    slopes = _get_linear_coefficients(difference)
    if slopes is None:
        return False
    is_increasing = all(
        k == 0 or (k > 0 and symbol.kind is Kind.NATURAL) for symbol, k in slopes.items() if symbol
    )
    return is_increasing and sum(slopes.values()) >= 0


def _match_power_condition(claim: Property) -> Term | None:
    """Return k if `claim` is |x| + 1[0 <= k] != 0, the condition that x^k is defined."""
    if claim.predicate != "nonzero" or claim.term.op is not Op.ADD or len(claim.term.args) != 2:
        return None
    base, guard = claim.term.args
    is_guard = guard.op is Op.INDICATOR and guard.data == "<=" and guard.args[0] is _ZERO
    return guard.args[1] if is_guard and (base.op, base.data) == (Op.FUNCTION, "abs") else None


def _get_linear_coefficients(term: Term) -> Counter[Symbol | None] | None:
    """Return the integer coefficient of each symbol in `term`, with the constant under None, or None if
    `term` is not linear.
    """
    term = term.unwrapped
    if term.op is Op.NUMBER and term.data.denominator == 1:
        return Counter({None: int(term.data)})
    if term.op is Op.SYMBOL and not term.args and term.scalar:
        return Counter({term.data: 1})
    scale, parts = 1, term.args
    if term.op is Op.MULTIPLY and len(parts) == 2 and parts[0].op is Op.NUMBER and build.is_integer(parts[0]):
        scale, parts = int(parts[0].data), parts[1:]
    elif term.op is not Op.ADD:
        return None
    total: Counter[Symbol | None] = Counter()
    for slopes in map(_get_linear_coefficients, parts):
        if slopes is None:
            return None
        total.update({symbol: scale * k for symbol, k in slopes.items()})
    return total


def _generate_index_bounds(position: Term, first: Size, last: Size) -> Iterator[Claim]:
    yield Relation(position, ">=", build.size(first))
    yield Relation(position, "<=", build.size(last))


class _ConditionCollector:
    def __init__(self, outside: frozenset[Symbol], necessary: bool) -> None:
        self._outer_symbols, self._necessary = outside, necessary
        self._cache: dict[tuple[Term, frozenset[Symbol]], list[Claim]] = {}

    def collect(self, term: Term, varying: frozenset[Symbol]) -> list[Claim]:
        """Return the side conditions of `term`, which must be smooth in the symbols `varying`."""
        key = (term, varying & term.free)
        if key not in self._cache:
            is_omitted = self._necessary and _has_conservative_condition(term)
            own = (
                ()
                if is_omitted
                else _generate_node_conditions(term, smooth=bool(key[1]) and not self._necessary)
            )
            side_conditions = [*self._collect_from_arguments(*key), *chain(*map(split_sign_condition, own))]
            self._cache[key] = list(dict.fromkeys(side_conditions))
        return self._cache[key]

    def _collect_from_arguments(self, term: Term, varying: frozenset[Symbol]) -> Iterator[Claim]:
        if term.op is Op.NAMED:
            yield from self.collect(term.args[0], varying)
        elif is_even_power(term):
            yield from self.collect(term.args[0].unwrapped.args[0], varying)
        elif term.op is Op.NORM and term.data == 1 and varying:
            yield from self.collect(expand_one_norm(term), varying)
        elif term.op is Op.DERIVATIVE:
            body, variable = term.args
            base_variable = variable.args[0] if variable.op is Op.ENTRY else variable
            yield from self.collect(variable, varying)
            yield from self.collect(body, varying | {base_variable.data})
        elif term.op is Op.AT:
            body, variable, value = term.args
            yield from self.collect(value, varying)
            moving = varying | {variable.data} if varying & value.free else varying
            for claim in self.collect(body, moving):
                yield substitute_in_claim(claim, {variable: value})
        elif OPERATORS[term.op].has_range:
            body, variable, first, last, *excluded = term.args
            for limit in (first, last, *excluded):
                yield from self.collect(limit, varying)
                if term.op is Op.INTEGRAL and varying & limit.free:
                    yield from (
                        substitute_in_claim(claim, {variable: limit}) for claim in self.collect(body, varying)
                    )
            if variable.data in self._outer_symbols or variable.data in term.free:
                renamed = build.symbol(
                    make_fresh_symbol(variable.data, self._outer_symbols | body.free | term.free)
                )
                body, variable = substitute(body, {variable: renamed}), renamed
            scope = Scope((Range(variable, first, last),), tuple((variable, skip) for skip in excluded))
            for claim in self.collect(body, varying):
                yield _quantify(claim, scope)
        elif term.op in (Op.OPTIMUM, Op.LIMIT):
            # These range over the points where the body is defined.
            body, variable, *points = term.args
            for point in points:
                yield from self.collect(point, varying)
            yield from (
                claim for claim in self.collect(body, varying) if variable.data not in get_free_symbols(claim)
            )
        else:
            for arg in term.args:
                yield from self.collect(arg, varying)


def _has_conservative_condition(term: Term) -> bool:
    if term.op is Op.POWER:
        return not build.is_integer(term.args[1]) and build.get_rational_value(term.args[1]) is None
    return term.op is Op.FUNCTION and not FUNCTIONS[term.data].is_domain_exact


def _generate_node_conditions(term: Term, smooth: bool) -> Iterator[Claim]:
    args = term.args
    match term.op:
        case Op.DIVIDE if not build.get_rational_value(args[1]):
            yield Property(args[1], "nonzero")
        case Op.INVERSE | Op.DETERMINANT if smooth or term.op is Op.INVERSE:
            yield Property(args[0], "invertible")
        case Op.ROOT:
            yield Property(args[0], "positive semidefinite")
        case Op.POWER:
            yield from _generate_power_conditions(args[0], args[1], smooth)
        case Op.FUNCTION:
            yield from _generate_function_conditions(term.data, args, smooth)
        case Op.NORM if smooth and term.data == 2:
            yield Property(term, "nonzero")
        case Op.INDICATOR if smooth:
            yield Relation(args[0], "!=", args[1])
        case Op.SYMBOL if args:
            for position, (first, last) in zip(args, term.data.domain, strict=False):
                yield from _generate_index_bounds(position, first, last)
        case Op.ENTRY:
            for position, length in zip(args[1:], args[0].shape, strict=True):
                yield from _generate_index_bounds(position, Size(1), length)
        case Op.EXPECTATION | Op.COVARIANCE:
            yield from generate_event_conditions(term)
        case Op.INTEGRAL | Op.LIMIT:
            yield from (Property(f, "positive") for end in args[2:] for f in build.split_infinity(end)[1])
        case Op.EXTREMUM:
            yield Relation(args[2], "<=", args[3])
        case Op.BASIS:
            yield from _generate_index_bounds(args[0], Size(1), term.shape.rows)


def generate_event_conditions(moment: Term) -> Iterator[Claim]:
    """Yield the condition that the conditioning event of `moment`, if any, has positive probability."""
    if events := [part.args[0] for part in moment.given if part.op is Op.EVENT]:
        others = (part for part in moment.given if part.op is not Op.EVENT)
        yield Property(build.expectation(build.multiply(*events), *others), "positive")


def _generate_power_conditions(base: Term, exponent: Term, smooth: bool) -> Iterator[Claim]:
    value = build.get_rational_value(exponent)
    if not build.is_integer(exponent):
        if base.unwrapped is not build.EULER:
            yield Property(
                base, "nonnegative" if value is not None and value > 0 and not smooth else "positive"
            )
    elif value is not None:
        if value < 0:
            yield Property(base, "nonzero")
    elif not base.scalar:
        yield Property(exponent, "nonnegative")
    else:
        # Zero may be raised to any power that is not negative; 0^0 is 1.
        yield Property(
            build.add(build.function("abs", base), build.indicator(_ZERO, "<=", exponent)), "nonzero"
        )


def _generate_function_conditions(name: str, args: tuple[Term, ...], smooth: bool) -> Iterator[Claim]:
    function = FUNCTIONS[name]
    if domain := (smooth and function.smooth_domain) or function.domain:
        yield convert_constraint(domain(*map(Formula, args)))
