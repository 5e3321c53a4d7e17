"""Forward rules and tactics for integrals."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain, permutations

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import VALUE, variable_poly
from bvsym.kernel.normal_form.integrals import (
    BINDING,
    POINT,
    get_infinity_sign,
    infinity,
    interior_point,
    is_arbitrary_function,
    replace_nested_atoms,
)
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Poly
from bvsym.kernel.rules.integrals import (
    Interval,
    euler_integral,
    fundamental_theorem,
    gaussian_integral,
    integral_convergence,
    integral_monotonicity,
    integrand_congruence,
    interior_point_bounds,
    interval_additivity,
    linear_sign_on_interval,
    odd_integrand,
    split_at_breakpoint,
)
from bvsym.kernel.statements import Application, Fact, Sign, Statement, nonnegative, zero
from bvsym.prove.antiderivatives import (
    Factors,
    decompose_monomial,
    expand_sinusoids,
    generate_antiderivatives,
    generate_partial_antiderivatives,
    generate_substitution_candidates,
    get_coefficients,
    split_partial_fractions,
    try_differentiate,
)
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.inequalities.sign_arithmetic import transfer_sign
from bvsym.prove.prover import Prover, SearchLevel, StateKey, register_forward_rule, register_tactic
from bvsym.prove.tactics.equations import is_hypothesis, prove_by_rewriting

_LOWER_LIMITS = StateKey[dict[Atom, list[Poly]]](dict)  # by integrand


@register_forward_rule(AtomKind.SYMBOL, order=25)
def add_interval_bounds(prover: Prover, atom: Atom) -> None:
    if prover.theory.get_head(atom).data == POINT:
        interval = Interval(prover.theory.create_variable(None), *prover.theory.get_bodies(atom)[:2])
        prover.add_facts(
            prover.apply_rule(interior_point_bounds(interval, True))
            or prover.apply_rule(interior_point_bounds(interval, False))
        )


@register_tactic(Sign.NONNEGATIVE, Sign.POSITIVE, Sign.NONZERO, order=1)
def visit_interval_points(prover: Prover, statement: Statement) -> None:
    """Add the bounds of each interval point in `statement`, for the tactics that follow."""
    for atom in statement.poly.atoms:
        if prover.theory.get_head(atom).data == POINT:
            prover.reduce(Poly.of(atom))


@register_tactic(Sign.NONNEGATIVE, Sign.POSITIVE, order=42)
def prove_by_endpoints(prover: Prover, statement: Statement) -> Fact | None:
    theory = prover.theory
    for atom in statement.poly.atoms:
        if theory.get_head(atom).data == POINT and max(parts := collect_by_power(statement.poly, atom)) == 1:
            start, stop, x = theory.get_bodies(atom)
            if x.atom and x.atom[0] == VALUE:
                line = parts[1], parts.get(0, ZERO)
                return prover.derive_fact(
                    linear_sign_on_interval(Interval(x.atom[1], start, stop), statement.sign, *line)
                )
    return None


def open_integral(prover: Prover, atom: Atom) -> tuple[Poly, Interval]:
    (x,), (body, start, stop) = prover.theory.open_atom(atom)
    return body, Interval(x, start, stop)


def simplify_on_interval(prover: Prover, body: Poly, interval: Interval) -> Poly:
    """Normalize the integrand `body` under the assumption that its variable lies in `interval`."""
    theory = prover.theory
    inside = interior_point(theory, *interval)
    prover.reduce(inside)
    normal = prover.reduce(theory.substitute(body, {interval.x: inside})).normal
    return replace_nested_atoms(
        theory, normal, lambda atom: variable_poly(interval.x) if atom == inside.atom else None
    )


def add_rule_for_atom(prover: Prover, atom: Atom, application: Application) -> bool:
    facts = [fact for fact in prover.apply_rule(application) if atom in fact.poly.atoms]
    return prover.add_facts(facts[:1], Poly.of(atom))


@register_forward_rule(AtomKind.INTEGRAL, order=25)
def orient_interval(prover: Prover, atom: Atom) -> bool:
    body, interval = open_integral(prover, atom)
    low, high = (get_infinity_sign(prover.theory, end) for end in interval[1:])
    if low or high:
        backwards = low > high
    elif prover.prove_statement(nonnegative(interval.stop - interval.start)):
        return False
    else:
        backwards = (
            bool(prover.prove_statement(nonnegative(interval.start - interval.stop)))
            or interval.start.key > interval.stop.key
        )
    return backwards and add_rule_for_atom(
        prover, atom, interval_additivity(interval._replace(stop=interval.start), body, interval.stop)
    )


@register_forward_rule(AtomKind.INTEGRAL, order=30)
def simplify_integrand(prover: Prover, atom: Atom) -> bool:
    body, interval = open_integral(prover, atom)
    return add_rule_for_atom(
        prover, atom, integrand_congruence(interval, body, simplify_on_interval(prover, body, interval))
    )


def find_breakpoints(prover: Prover, poly: Poly, x: int) -> Iterator[list[Poly]]:
    for atom in (atom for atom in poly.atoms if x in atom[1:]):
        kind = prover.theory.get_head(atom).kind
        for body in prover.theory.get_bodies(atom) if kind not in BINDING else ():
            if kind in (AtomKind.ABS, AtomKind.POSITIVE, AtomKind.ZERO) and (
                line := get_coefficients(body, x, 1)
            ):
                yield line
            yield from find_breakpoints(prover, body, x)


@register_forward_rule(AtomKind.INTEGRAL, order=35)
def split_at_breakpoints(prover: Prover, atom: Atom) -> bool:
    body, interval = open_integral(prover, atom)
    return any(
        add_rule_for_atom(prover, atom, split_at_breakpoint(interval, body, rate * side, offset * side))
        for offset, rate in find_breakpoints(prover, body, interval.x)
        for side in (1, -1)
    )


@register_forward_rule(AtomKind.INTEGRAL, order=40)
def evaluate_integral(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    body, interval = open_integral(prover, atom)
    factors = decompose_monomial(theory, body, interval.x)
    if _apply_integral_table(prover, atom, body, interval, factors):
        return True
    split = split_partial_fractions(theory, body, interval.x)
    if split and add_rule_for_atom(prover, atom, integrand_congruence(interval, body, split)):
        return True
    pairs = _generate_antiderivative_pairs(prover, body, interval, factors)
    return any(add_rule_for_atom(prover, atom, fundamental_theorem(interval, *pair)) for pair in pairs)


def _generate_antiderivative_pairs(
    prover: Prover, body: Poly, interval: Interval, factors: Factors
) -> Iterator[tuple[Poly, Poly]]:
    """Yield integrands that contain the monomial `body`, each with a candidate antiderivative."""
    theory = prover.theory
    for primitive in generate_antiderivatives(theory, body, interval.x, factors):
        yield body, primitive
    for primitive in generate_substitution_candidates(theory, body, interval.x):
        slope = simplify_on_interval(prover, try_differentiate(theory, primitive, interval.x), interval)
        scale = Poly({tuple(f for f in m if interval.x not in f[0][1:]): c for m, c in slope.terms.items()})
        if slope and slope == scale * body:
            yield body, primitive * scalars.reciprocal(theory, scale)
    by_parts = generate_partial_antiderivatives(theory, body, interval.x, factors)
    for primitive in chain(by_parts, _generate_function_primitives(prover, body, interval.x)):
        yield (
            simplify_on_interval(prover, try_differentiate(theory, primitive, interval.x), interval),
            primitive,
        )


def _generate_function_primitives(prover: Prover, body: Poly, x: int) -> Iterator[Poly]:
    """Yield `body` with the derivative of an arbitrary function replaced by that function."""
    theory = prover.theory
    for atom in (atom for atom in body.atoms if x in atom[1:] and is_arbitrary_function(theory, atom)):
        symbol, arguments = theory.get_head(atom).data, theory.get_bodies(atom)
        match = re.fullmatch(r"\\partial_\{(\d)\} (.*)", symbol.name)
        if match and (cofactor := collect_by_power(body, atom).get(1)):
            function = theory.build_symbol(replace(symbol, name=match[2]), *arguments)
            slope = try_differentiate(theory, arguments[int(match[1]) - 1], x)
            yield function * prover.reduce(cofactor * scalars.reciprocal(theory, slope)).normal


@register_forward_rule(AtomKind.INTEGRAL, order=45)
def apply_reflection_symmetry(prover: Prover, atom: Atom) -> bool:
    body, interval = open_integral(prover, atom)
    if interval.start != -interval.stop:
        return False
    mirrored = prover.theory.substitute(body, {interval.x: -variable_poly(interval.x)})
    even = simplify_on_interval(prover, body + mirrored, interval)
    plainer = all(set(monomial) < set(*body.terms) for monomial in even.terms)
    return plainer and add_rule_for_atom(prover, atom, odd_integrand(interval, body))


def _merge_integrals(prover: Prover, poly: Poly) -> tuple[Interval, Poly] | None:
    """Merge the integrals of `poly` into one, if they have the same interval."""
    theory = prover.theory
    opened = {
        atom: open_integral(prover, atom)
        for atom in poly.atoms
        if theory.get_head(atom).kind == AtomKind.INTEGRAL
    }
    if len({interval[1:] for _, interval in opened.values()}) != 1:
        return None
    _, interval = next(iter(opened.values()))
    return interval, Poly.sum(
        collect_by_power(poly, atom).get(1, ZERO)
        * theory.substitute(body, {own.x: variable_poly(interval.x)})
        for atom, (body, own) in opened.items()
    )


@register_tactic(Sign.NONNEGATIVE, Sign.POSITIVE, order=33)
def prove_by_integrand_sign(prover: Prover, statement: Statement) -> Fact | None:
    merged = _merge_integrals(prover, statement.poly)
    if not merged or merged[0].integrate(prover.theory, merged[1]) != statement.poly:
        return None
    return prover.derive_fact(
        integral_monotonicity(
            merged[0],
            Statement(statement.sign, merged[1]),
        ),
        level=prover.level,
    )


@register_tactic(Sign.NONNEGATIVE, order=32, level=SearchLevel.FULL)
def prove_with_normalized_densities(prover: Prover, statement: Statement) -> Fact | None:
    """Add to the integrand the difference of two functions with one known integral, as for Gibbs' bound."""
    theory, merged = prover.theory, _merge_integrals(prover, statement.poly)
    if not merged:
        return None
    (interval, body), densities = merged, []
    for rule in prover.rewriter.rules:
        known = _merge_integrals(prover, rule.fact.poly)
        if known and known[0][1:] == interval[1:] and len(known[1].terms) == 1 and is_hypothesis(rule.fact):
            density = theory.substitute(known[1], {known[0].x: variable_poly(interval.x)})
            densities.append(density * (1 / Fraction(*density.terms.values())))
    for first, second in permutations(densities[:3], 2):
        integrand = nonnegative(body + first - second)
        fact = prover.derive_fact(integral_monotonicity(interval, integrand), level=SearchLevel.FULL)
        if fact := transfer_sign(prover, fact, statement.poly):
            return fact
    return None


@register_tactic(Sign.ZERO, order=65, level=SearchLevel.FULL)
def prove_by_joint_antiderivative(prover: Prover, statement: Statement) -> Fact | None:
    """Evaluate an integral whose terms diverge individually."""
    theory = prover.theory
    if not (merged := _merge_integrals(prover, prover.reduce(statement.poly).normal)):
        return None
    (interval, integrand), total = merged, ZERO
    for monomial, coefficient in simplify_on_interval(prover, integrand, interval).terms.items():
        body = Poly({tuple(factor for factor in monomial if interval.x in factor[0][1:]): 1})
        scale = Poly({tuple(factor for factor in monomial if interval.x not in factor[0][1:]): coefficient})
        fitting = (
            guess
            for guess in generate_antiderivatives(
                theory, body, interval.x, decompose_monomial(theory, body, interval.x)
            )
            if prover.prove_statement(
                interval.quantify(theory, zero(try_differentiate(theory, guess, interval.x) - body))
            )
        )
        total += scale * next(fitting, ZERO)
    learned = prover.add_facts(prover.apply_rule(fundamental_theorem(interval, integrand, total)))
    return prove_by_rewriting(prover, statement) if learned else None


def _apply_integral_table(
    prover: Prover, atom: Atom, body: Poly, interval: Interval, factors: Factors
) -> bool:
    """Evaluate Gaussian, gamma and beta integrals."""
    theory, x = prover.theory, variable_poly(interval.x)
    degree, exponent, powers, logarithms, sinusoids, rest = factors
    if rest or not (parts := get_coefficients(exponent, interval.x, 2)):
        return False
    log_position = None
    if logarithms:
        arguments = [scalars.log(theory, base).atom for base in (x, 1 - x)]
        matches = [k for k, atom in enumerate(arguments) if atom and collect_by_power(body, atom).get(1)]
        if len(matches) != 1 or parts[2]:
            return False
        (log_position,) = matches
    if parts[2] and not (degree or powers):
        rate = -parts[2]
        if not sinusoids:
            return add_rule_for_atom(prover, atom, gaussian_integral(interval, body, rate, parts[1], False))
        tilt = max(expand_sinusoids(sinusoids, interval.x), key=lambda frequency: frequency.key, default=ZERO)
        wave = scalars.cosine_and_sine(theory, tilt * x)[0] * scalars.exp(theory, -rate * x * x)
        return add_rule_for_atom(
            prover,
            atom,
            gaussian_integral(interval, simplify_on_interval(prover, wave, interval), rate, tilt, True),
        )
    if parts[2] or sinusoids:
        return False
    shape = powers.get(x, ZERO) + degree + 1
    if interval[1:] == (ZERO, infinity(theory)) and powers.keys() == {x}:
        return add_rule_for_atom(
            prover, atom, euler_integral(interval.x, body, "gamma", [shape, -parts[1]], log_position)
        )
    if interval[1:] == (ZERO, ONE) and powers.keys() == {x, x - 1}:
        parameters = [shape, powers[x - 1] + 1]
        return any(
            add_rule_for_atom(
                prover, atom, euler_integral(interval.x, body * s, "beta", parameters, log_position)
            )
            for s in (1, -1)
        )
    return False


@register_forward_rule(AtomKind.INTEGRAL, order=60)
def join_intervals(prover: Prover, atom: Atom) -> None:
    """Rewrite the integrals of one integrand to a common lower limit."""
    body, interval = open_integral(prover, atom)
    shape = prover.theory.intern_atom(AtomKind.KEY, "integrand", [interval.x], [body])
    ends = prover.get_state(_LOWER_LIMITS).setdefault(shape, [])
    if ends and ends[0] != interval.start:
        add_rule_for_atom(
            prover, atom, interval_additivity(interval._replace(start=ends[0]), body, interval.start)
        )
    ends.append(interval.start)


@register_forward_rule(AtomKind.DIVERGENT, order=10)
def prove_integral_converges(prover: Prover, atom: Atom) -> bool:
    if prover.theory.get_head(atom).data != AtomKind.INTEGRAL:
        return False
    body, interval = open_integral(prover, atom)
    return add_rule_for_atom(prover, atom, integral_convergence(interval, body)) or add_rule_for_atom(
        prover, atom, integrand_congruence(interval, body, simplify_on_interval(prover, body, interval))
    )
