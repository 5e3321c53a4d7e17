"""Expectations as integrals and sums under the declared distributions."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor

from bvsym.kernel.convergence.integrability import get_expectation_premises
from bvsym.kernel.distributions import BoundDistribution
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.expectations import (
    build_conditioning,
    expectation,
    get_conditioning_variables,
    get_events,
    is_measurable,
)
from bvsym.kernel.normal_form.integrals import divergent, integral, replace_nested_atoms
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Poly
from bvsym.kernel.normal_form.scalars import exp, reciprocal, sqrt
from bvsym.kernel.rules.probability import instantiate_distribution
from bvsym.kernel.statements import (
    Inference,
    InferenceError,
    Statement,
    nonzero,
    positive,
    require,
    restrict,
    rule,
    zero,
)
from bvsym.kernel.theory import Theory
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.term import Symbol

_ANY = Symbol(" first"), Symbol(" second")  # arbitrary bounded functions


@rule("an expectation is an integral against the density")
def expectation_by_density(
    theory: Theory, number: int, indices: Sequence[Poly], body: Poly, others: Sequence[Poly], standard: bool
) -> Inference:
    """`body` is a function of the variable, of its conditioning set, and of `others`, which are independent
    of it.
    """
    claim, bindings, inside = instantiate_distribution(theory, number, indices)
    variable, given = (
        theory.translate_scalar(claim.term, bindings),
        theory.translate_conditioning(claim.given, bindings),
    )
    parameters = [theory.translate_scalar(parameter, bindings) for parameter in claim.parameters]
    require(claim.term.scalar and variable.atom)
    x = theory.create_variable(None)
    sample, premises = variable_poly(x), []
    if claim.name == "normal" and standard:
        sample, parameters = parameters[0] + sqrt(theory, parameters[1]) * sample, [ZERO, ONE]
    elif claim.name == "normal":
        premises.append(restrict(inside, positive(parameters[1])))
    density = BoundDistribution(theory, claim.name, parameters).get_density(variable_poly(x))
    moved = replace_nested_atoms(theory, body, lambda atom: sample if atom == variable.atom else None)
    require(is_measurable(theory, moved, [*others, *get_conditioning_variables(theory, given)]))
    weighted = moved * density.unnormalized * reciprocal(theory, density.normalizer)
    mean = integral(theory, weighted, x, density.start, density.stop)
    differences = [expectation(theory, body - mean, given)]
    if others:
        left, right = theory.build_symbol(_ANY[0], variable), theory.build_symbol(_ANY[1], *others)
        apart = expectation(theory, left, given) * expectation(theory, right, given)
        premises.append(restrict(inside, zero(expectation(theory, left * right, given) - apart)))
        premises += get_expectation_premises(theory, body, given)
        if not given:
            differences.append(expectation(theory, body - mean, build_conditioning(theory, others)))
    else:
        divergence = divergent(theory, AtomKind.INTEGRAL, (x,), (weighted, density.start, density.stop))
        if sample != variable_poly(x) and get_expectation_premises(theory, body, given):
            premises.append(zero(divergence))
        differences.append(divergent(theory, AtomKind.EXPECTATION, (), (body, given)) - divergence)
    return premises, [restrict(inside, zero(difference)) for difference in differences]


@rule("a linear function of a Gaussian vector is Gaussian")
def gaussian_projection(
    theory: Theory, number: int, indices: Sequence[Poly], weights: Matrix, x: int, function: Poly
) -> Inference:
    """The mean of `function` at `x` = the inner product of `weights` and a Gaussian vector."""
    claim, bindings, inside = instantiate_distribution(theory, number, indices)
    require(claim.name == "normal" and weights.column is None and x not in weights.poly.variables)
    require(not theory.get_random_symbols(weights.poly) and not theory.get_random_symbols(function))
    z, mean, covariance = (
        weights.T @ theory.translate_matrix(t, bindings) for t in (claim.term, *claim.parameters)
    )
    require(z.scalar and all(x not in index.variables for index in indices))
    sample = mean.poly + sqrt(theory, (covariance @ weights).poly) * variable_poly(x)
    shape, total, *ends = BoundDistribution(theory, "normal", [ZERO, ONE]).get_density(variable_poly(x))
    integrand = theory.substitute(function, {x: sample}) * shape
    total_value = integral(theory, integrand, x, *ends)
    body, given = (
        theory.substitute(function, {x: z.poly}),
        theory.translate_conditioning(claim.given, bindings),
    )
    divergence = divergent(theory, AtomKind.INTEGRAL, (x,), (integrand, *ends))
    premises = [zero(divergence)] if get_expectation_premises(theory, body, given) else []
    difference = expectation(theory, body, given)
    return premises, [restrict(inside, zero(difference - total_value * reciprocal(theory, total)))]


@rule("a continuous distribution gives each value probability 0")
def atomless_distribution(theory: Theory, number: int, indices: Sequence[Poly], point: Poly) -> Inference:
    claim, bindings, inside = instantiate_distribution(theory, number, indices)
    require(
        claim.term.scalar
        and not DISTRIBUTIONS[claim.name].is_discrete
        and not theory.get_random_symbols(point)
    )
    spread = (
        [positive(theory.translate_scalar(claim.parameters[1], bindings))] if claim.name == "normal" else []
    )
    apart = nonzero(theory.translate_scalar(claim.term, bindings) - point)
    event = Poly.product(get_events(theory, theory.translate_conditioning(claim.given, bindings)))
    return [restrict(inside, each) for each in spread], [restrict(inside * event, apart)]


def _instantiate_discrete(
    theory: Theory, number: int, indices: Sequence[Poly]
) -> tuple[Poly, Poly, BoundDistribution, Poly]:
    """Return a discrete variable, its conditioning set, its distribution and the indicator of the scope."""
    claim, bindings, inside = instantiate_distribution(theory, number, indices)
    require(DISTRIBUTIONS[claim.name].is_discrete)
    x, *parameters = (theory.translate_scalar(term, bindings) for term in (claim.term, *claim.parameters))
    distribution = BoundDistribution(theory, claim.name, parameters)
    return x, theory.translate_conditioning(claim.given, bindings), distribution, inside


@rule("the moment generating function of the declared distribution")
def moment_generating_function(theory: Theory, number: int, indices: Sequence[Poly], t: Poly) -> Inference:
    x, given, distribution, inside = _instantiate_discrete(theory, number, indices)
    require(not theory.get_random_symbols(t))
    total_value = distribution.get_generating_function(t)
    return [], [restrict(inside, zero(expectation(theory, exp(theory, t * x), given) - total_value))]


@rule("the probabilities of the declared distribution")
def probability_mass(theory: Theory, number: int, indices: Sequence[Poly], k: Poly) -> Inference:
    x, given, distribution, inside = _instantiate_discrete(theory, number, indices)
    require(theory.is_integer(k) and not theory.get_random_symbols(k))
    difference = expectation(theory, theory.indicate_zero(x - k), given) - distribution.get_mass(k)
    return [], [restrict(inside, zero(difference))]


@rule("the probabilities of the declared distribution")
def distribution_function(theory: Theory, number: int, indices: Sequence[Poly], top: Fraction) -> Inference:
    x, given, distribution, inside = _instantiate_discrete(theory, number, indices)
    low = distribution.get_endpoint(0)
    if low is None or low.constant is None:
        raise InferenceError
    theory.consume_budget(max(0, floor(top - low.constant)))
    below = Poly.sum(distribution.get_mass(Poly.of(k)) for k in range(floor(low.constant), floor(top) + 1))
    return [], [
        restrict(inside, zero(expectation(theory, theory.indicate_positive(x - top), given) + below - 1))
    ]


@rule()
def holder_integrability(theory: Theory, products: Sequence[Sequence[Poly]], given: Poly) -> Inference:
    """A sum of products has a mean if each of n factors has an n-th moment."""

    def finite(body: Poly) -> Statement:
        return zero(divergent(theory, AtomKind.EXPECTATION, (), (body, given)))

    powers = (factor ** len(factors) for factors in products for factor in factors)
    premises = [finite(power) for power in powers if theory.get_random_symbols(power)]
    return premises, [finite(Poly.sum(map(Poly.product, products)))]
