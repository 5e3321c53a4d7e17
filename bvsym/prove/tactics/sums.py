"""Closed forms of sums and products, index shifts and infinite series."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import VALUE, variable_poly
from bvsym.kernel.normal_form.integrals import replace_nested_atoms
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Monomial, Poly
from bvsym.kernel.rules.cases import trichotomy
from bvsym.kernel.rules.sums import (
    binomial_theorem,
    build_exponential_sum,
    finite_expansion,
    limit_of_sums,
    sum_reversal,
    telescoping_product,
    telescoping_sum,
)
from bvsym.kernel.statements import Fact, Sign, Statement, nonzero, zero
from bvsym.prove.antiderivatives import get_coefficients, split_partial_fractions
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.prover import (
    NETWORK_RULES,
    Prover,
    SearchLevel,
    StateKey,
    cache_per_search,
    register_forward_rule,
    register_tactic,
)
from bvsym.prove.rewriting import RewriteStep, combine_steps
from bvsym.prove.tactics.equations import prove_by_rewriting
from bvsym.prove.tensor_networks import TensorNetwork, to_poly

_MAX_DEGREE = 12
_MAX_EXPANDED_TERMS = 400
_MAX_SUMMANDS = 16  # shifting an index can produce new summands without end
_SUMMANDS = StateKey[set[int]](set)
_MAX_INDEX_SHIFT = 4  # the longest shift of an index that is undone


def _find_linear_arguments(prover: Prover, atom: Atom, index: int) -> Iterator[tuple[Fraction, Poly]]:
    """Yield the slope and offset of each nested argument of `atom` that is linear in `index`."""
    for body in prover.theory.get_bodies(atom):
        if (
            index in body.variables
            and (linear_coefficients := get_coefficients(body, index, 1))
            and linear_coefficients[1].constant
        ):
            yield Fraction(linear_coefficients[1].constant), linear_coefficients[0]
        else:
            for inner in (inner for inner in body.atoms if index in inner[1:]):
                yield from _find_linear_arguments(prover, inner, index)


@cache_per_search
def _uses_plain_indices(prover: Prover, head_id: int) -> bool:
    """Return whether the head `head_id` uses its variables only as unmodified subscripts."""
    head = prover.theory.heads[head_id]
    is_subscripted = head.kind in (
        AtomKind.SYMBOL,
        AtomKind.INVERSE,
        AtomKind.ROOT,
        AtomKind.MATRIX_POWER,
        AtomKind.OPAQUE,
        AtomKind.OPTIMUM,
    )
    dependent = (body for body in head.bodies if body.variables and not (is_subscripted and body.atom))
    inner = (atom[0] for body in dependent for atom in body.atoms)
    return head.kind == AtomKind.ZERO or (
        head_id != VALUE and all(_uses_plain_indices(prover, k) for k in inner)
    )


def _find_common_ratio(prover: Prover, factors: Monomial, index: int) -> Poly | None:
    """Return the ratio of consecutive terms, if `factors` form a geometric sequence in `index`."""
    theory, ratio = prover.theory, ONE
    for atom, multiplicity in factors:
        kind, bodies = theory.get_head(atom).kind, theory.get_bodies(atom)
        linear_coefficients = (
            get_coefficients(bodies[-1], index, 1) if kind in (AtomKind.EXP, AtomKind.POWER) else None
        )
        if (
            kind == AtomKind.RECIPROCAL
            and bodies[0].atom
            and (inner := _find_common_ratio(prover, ((bodies[0].atom, 1),), index))
        ):
            ratio *= scalars.reciprocal(theory, inner) ** multiplicity
        elif linear_coefficients and kind == AtomKind.EXP:
            ratio *= scalars.exp(theory, linear_coefficients[1] * multiplicity)
        elif linear_coefficients and index not in bodies[0].variables:
            ratio *= scalars.power(theory, bodies[0], linear_coefficients[1] * multiplicity)
        else:
            return None
    return prover.reduce(ratio).normal


def _find_closed_form(prover: Prover, factors: Monomial, index: int, t: int) -> tuple[Poly, Poly] | None:
    """For a power of `index` times a geometric sequence, return a multiple of it and that multiple's sum up
    to `t`.
    """
    theory, degree = prover.theory, dict(factors).get((VALUE, index), 0)
    rest = tuple(factor for factor in factors if factor[0][0] != VALUE)
    if degree > _MAX_DEGREE or (ratio := _find_common_ratio(prover, rest, index)) is None:
        return None
    is_constant_ratio = ratio == ONE
    # Without knowing that the ratio is not 1, only a multiple of the sum has a closed form.
    has_closed_form = is_constant_ratio or prover.prove_statement(nonzero(ratio - 1))
    scale = ONE if has_closed_form else (ratio - 1) ** (degree + 1)
    remainder, total = variable_poly(t) ** degree, ZERO
    for k in range(degree, -1, -1):
        top = collect_by_power(remainder, (VALUE, t)).get(k, ZERO)
        if is_constant_ratio:
            part = top * variable_poly(t) ** (k + 1) * Fraction(1, k + 1)
        else:
            part = top * variable_poly(t) ** k * scalars.reciprocal(theory, ratio - 1)
        remainder -= part * ratio - theory.substitute(part, {t: variable_poly(t) - 1})
        remainder = Poly.sum(
            c * variable_poly(t) ** j for j, c in collect_by_power(remainder, (VALUE, t)).items() if j < k
        )
        total += part
    if not has_closed_form:
        inverse = scalars.reciprocal(theory, ratio - 1)
        if len(inverse.atoms) != 1 or inverse not in (Poly.of(inverse.atoms[0]), -Poly.of(inverse.atoms[0])):
            return None
        sign = next(iter(inverse.terms.values()))
        parts = collect_by_power(total, inverse.atoms[0]).items()
        total = Poly.sum(part * (ratio - 1) ** (degree + 1 - k) * sign**k for k, part in parts)
    return to_poly(factors) * scale, total * theory.substitute(to_poly(rest), {index: variable_poly(t) + 1})


def _find_indicator_bound(prover: Prover, atom: Atom, index: int) -> Poly | None:
    """Return the last value of `index` before the inequality indicator `atom` changes value."""
    theory = prover.theory
    linear_coefficients = (
        get_coefficients(theory.get_bodies(atom)[0], index, 1)
        if theory.get_head(atom).kind == AtomKind.POSITIVE
        else None
    )
    return (
        {ONE: -linear_coefficients[0], -ONE: linear_coefficients[0] - 1}.get(linear_coefficients[1])
        if linear_coefficients
        else None
    )


def _expand_numeric_range(prover: Prover, kind: AtomKind, body: Poly, index: int) -> bool:
    """Expand a sum or product of numbers over a short constant range."""
    theory = prover.theory
    count = theory.get_range(index).constant
    if (
        not count
        or count > _MAX_EXPANDED_TERMS
        or body.variables != {index}
        or prover.order.collect_symbols(body)
    ):
        return False
    return prover.add_facts(
        prover.apply_rule(finite_expansion(kind, body, index)), theory.build_atom(kind, None, [index], [body])
    )


def _simplify_sum(prover: Prover, factors: Monomial, index: int) -> None:
    theory, term = prover.theory, to_poly(factors)
    lead, t = theory.sum_over(term, index), theory.create_variable(None)
    bounds = {
        atom: last for atom, _ in factors if (last := _find_indicator_bound(prover, atom, index)) is not None
    }
    inside = tuple(factor for factor in factors if factor[0] not in bounds)
    last = next(iter(bounds.values()), theory.get_range(index))
    if (
        _expand_numeric_range(prover, AtomKind.SUM, term, index)
        or len(bounds) > 1
        or _apply_binomial_theorem(prover, factors, index)
    ):
        return
    for atom in (atom for atom in term.atoms if theory.get_head(atom).kind == AtomKind.ABS):
        if theory.is_integer(difference := theory.get_bodies(atom)[0]):
            prover.add_facts(prover.apply_rule(trichotomy(difference))[-1:], Poly.of(atom))
            return
    lines = [
        linear_coefficients
        for atom, _ in inside
        for linear_coefficients in _find_linear_arguments(prover, atom, index)
    ]
    if lines and all(slope < 0 for slope, _ in lines) and not bounds:
        prover.add_facts(prover.apply_rule(sum_reversal(term, index)), lead)
    elif closed := _find_closed_form(prover, inside, index, t):
        prover.add_facts(prover.apply_rule(telescoping_sum(closed[0], index, closed[1], t, last)), lead)
    elif (split := split_partial_fractions(theory, term, index)) and (
        fact := prover.prove_statement(zero(term - split))
    ):
        prover.add_facts([fact], term)
    elif lines and len({slope for slope, _ in lines}) == 1:
        shift = min(offset.terms.get((), 0) // slope for slope, offset in lines)
        if 0 < abs(shift) <= _MAX_INDEX_SHIFT:
            total = theory.substitute(to_poly(inside), {index: variable_poly(t) + (shift < 0)})
            step = theory.substitute(total, {t: variable_poly(index)}) - theory.substitute(
                total, {t: variable_poly(index) - 1}
            )
            prover.add_facts(prover.apply_rule(telescoping_sum(step, index, total, t, last)), lead)


def _match_factorial_term(prover: Prover, factors: Monomial, index: int) -> tuple[int, Poly, Poly] | None:
    """Return the number of factorials in the denominator, and the bases of the powers that increase and
    decrease with `index`.
    """
    theory = prover.theory
    count, rising, falling = 0, [], ONE
    for atom, multiplicity in factors:
        kind, bodies = theory.get_head(atom).kind, theory.get_bodies(atom)
        if kind == AtomKind.RECIPROCAL and scalars.match_argument(theory, bodies[0], AtomKind.GAMMA):
            count += multiplicity
        elif kind == AtomKind.POWER and any(
            slope < 0 for slope, _ in _find_linear_arguments(prover, atom, index)
        ):
            falling *= bodies[0] ** multiplicity
        elif kind != AtomKind.RECIPROCAL or bodies[0] != variable_poly(index):
            rising.append((atom, multiplicity))
    ratio = _find_common_ratio(prover, tuple(rising), index) if count else None
    return (count, ratio, falling) if ratio else None


def _apply_binomial_theorem(prover: Prover, factors: Monomial, index: int) -> bool:
    if not (match := _match_factorial_term(prover, factors, index)):
        return False
    inverse = scalars.reciprocal(prover.theory, scalars.gamma(prover.theory, prover.theory.get_range(index)))
    for shift in (0, 1) if match[0] == 2 else ():
        facts = prover.apply_rule(binomial_theorem(index, *match[1:], shift))
        prover.add_facts(combine_steps([RewriteStep.from_fact(fact, inverse)]) for fact in facts)
    return True


def find_closed_sums(prover: Prover, network: TensorNetwork) -> None:
    if not network.bound:
        return
    unusual = {v for atom, _ in network.factors if not _uses_plain_indices(prover, atom[0]) for v in atom[1:]}
    for index in (index for index in network.bound if index in unusual):
        factors = tuple(factor for factor in network.factors if index in factor[0][1:])
        term = to_poly(factors)
        shape = prover.theory.intern_atom(AtomKind.KEY, "term", [index], [term])[0]
        summands = prover.get_state(_SUMMANDS)
        if (
            len(summands) < _MAX_SUMMANDS
            and prover.mark_visited(("term", shape))
            and not prover.reduce(term).rounds
        ):
            summands.add(shape)
            _simplify_sum(prover, factors, index)


NETWORK_RULES.append(find_closed_sums)


@register_tactic(Sign.ZERO, order=35, level=SearchLevel.FULL)
def prove_by_induction(prover: Prover, statement: Statement) -> Fact | None:
    forms = dict.fromkeys((statement.poly, prover.reduce(statement.poly).normal))
    return (
        prove_by_rewriting(prover, statement)
        if any(_apply_induction(prover, form) for form in forms)
        else None
    )


def _apply_induction(prover: Prover, rest: Poly) -> bool:
    """Solve `rest` = 0 for a sum or product up to n, and prove the step from n - 1 to n."""
    theory = prover.theory
    ranged = [atom for atom in rest.atoms if theory.get_head(atom).kind in (AtomKind.SUM, AtomKind.PRODUCT)]
    if not ranged or any(_uses_plain_indices(prover, atom[0]) for atom in ranged):
        return False
    count = theory.get_head(ranged[0]).ranges[0] or ZERO
    size = (count - count.terms.get((), 0)).atom
    if not size or any(theory.get_head(atom).ranges != (count,) for atom in ranged):
        return False
    index, t = theory.create_variable(count), theory.create_variable(None)

    def body_of(atom: Atom) -> Poly:
        (own,), (body,) = theory.open_atom(atom)
        return theory.substitute(body, {own: variable_poly(index)})

    def up_to_t(poly: Poly) -> Poly:
        return replace_nested_atoms(
            theory, poly, lambda atom: variable_poly(t) - count + Poly.of(size) if atom == size else None
        )

    free = Poly({m: c for m, c in rest.terms.items() if all(atom not in ranged for atom, _ in m)})
    if theory.get_head(ranged[0]).kind == AtomKind.PRODUCT:
        parts = collect_by_power(rest, ranged[0])
        total = up_to_t(-free * scalars.reciprocal(theory, parts.get(1, ZERO)))
        facts = prover.apply_rule(telescoping_product(body_of(ranged[0]), index, total, t))
    else:
        scales = [collect_by_power(rest, atom).get(1, ZERO) for atom in ranged]
        inverse = scalars.reciprocal(theory, scales[0])
        term = Poly.sum(
            body_of(atom) * scale * inverse for atom, scale in zip(ranged[1:], scales[1:], strict=True)
        )
        facts = prover.apply_rule(
            telescoping_sum(body_of(ranged[0]) + term, index, up_to_t(-free * inverse), t, count)
        )
    return prover.add_facts(facts, Poly.of(ranged[0]))


@register_forward_rule(AtomKind.PRODUCT)
def rewrite_product_as_gamma(prover: Prover, atom: Atom) -> None:
    theory = prover.theory
    (index,), (body,) = theory.open_atom(atom)
    linear_coefficients = get_coefficients(body, index, 1)
    if (
        not _expand_numeric_range(prover, AtomKind.PRODUCT, body, index)
        and linear_coefficients
        and linear_coefficients[1].constant
    ):
        t, start = (
            theory.create_variable(None),
            linear_coefficients[0] * (1 / Fraction(linear_coefficients[1].constant)) + 1,
        )
        rising = theory.build_atom(AtomKind.GAMMA, None, (), [start + variable_poly(t)]) * scalars.power(
            theory, linear_coefficients[1], variable_poly(t)
        )
        total = rising * scalars.reciprocal(theory, theory.build_atom(AtomKind.GAMMA, None, (), [start]))
        prover.add_facts(prover.apply_rule(telescoping_product(body, index, total, t)), Poly.of(atom))


def _divide_factored(prover: Prover, poly: Poly, divisor: Poly) -> Poly:
    """Divide `poly` by `divisor`, cancelling common factors, which may be 0, without reciprocals."""
    (number, above), (unit, below) = scalars.factorize(poly), scalars.factorize(divisor)
    powers = Counter(dict(above))
    powers.subtract(dict(below))
    return Poly.product(scalars.integer_power(prover.theory, f, k) for f, k in powers.items()) * (
        number / unit
    )


def _derive_series_limit(prover: Prover, partial: Poly) -> list[Fact]:
    theory, rest, series = prover.theory, partial, []
    for atom in (atom for atom in partial.atoms if theory.get_head(atom).kind == AtomKind.SUM):
        (index, *_), (body,) = theory.open_atom(atom)
        if not (match := _match_factorial_term(prover, next(iter(body.terms)), index)):
            continue
        for first in (0, 1):
            known = prover.reduce(build_exponential_sum(theory, match[1], first)).normal
            if own := collect_by_power(known, atom).get(1):
                scale = collect_by_power(partial, atom).get(1, ZERO)
                series.append((_divide_factored(prover, scale, own), match[1], first))
                rest -= scale * Poly.of(atom)
    return prover.apply_rule(limit_of_sums(partial, rest, series))


@register_forward_rule(AtomKind.LIMIT, AtomKind.DIVERGENT)
def evaluate_series(prover: Prover, atom: Atom) -> None:
    head = prover.theory.get_head(atom)
    if AtomKind.LIMIT in (head.kind, head.data):
        facts = _derive_series_limit(prover, *prover.theory.get_bodies(atom))
        prover.add_facts((fact for fact in facts if atom in fact.poly.atoms), Poly.of(atom))
