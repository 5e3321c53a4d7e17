"""The density, support and entropy of a named distribution, as terms in given parameters."""

from collections.abc import Sequence

from bvsym.terms import build
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.formulas import PI, Formula, exp, log, sqrt, to_term
from bvsym.terms.term import Term


def get_support(name: str, parameters: Sequence[Term]) -> tuple[Term, Term]:
    """Return the ends of the support of a scalar distribution, which may be infinite."""
    low, high = DISTRIBUTIONS[name].support(*map(Formula, parameters))
    return (
        build.negate(build.INFINITY) if low is None else to_term(low),
        build.INFINITY if high is None else to_term(high),
    )


def build_density(name: str, point: Term, parameters: Sequence[Term], with_support: bool = False) -> Term:
    """Return the density or mass at `point`, by the formula that holds on the support.

    With `with_support` it is multiplied by the indicator that `point` lies between the ends of the support.
    Raise ValueError if the distribution has no density, or ShapeError if the shapes do not fit.
    """
    distribution = DISTRIBUTIONS[name]
    if distribution.unnormalized is None:
        raise ValueError(f"the distribution `{name}` has no density")
    if distribution.allows_vectors and not point.scalar:
        return _build_gaussian_density(point, *parameters)
    for parameter in (point, *parameters):
        build.require_same_shape(parameter, build.number(0), "evaluate a density with")
    arguments = [Formula(parameter) for parameter in parameters]
    density = to_term(distribution.unnormalized(Formula(point), *arguments))
    if (normalizer := to_term(distribution.normalizer(*arguments))) is not build.number(1):
        density = build.divide(density, normalizer)
    low, high = distribution.support(*arguments) if with_support else (None, None)
    above = [] if low is None else [build.indicator(to_term(low), "<=", point)]
    below = [] if high is None else [build.indicator(point, "<=", to_term(high))]
    return build.multiply(*above, *below, density)


def build_entropy(name: str, parameters: Sequence[Term]) -> Term | None:
    """Return the entropy in nats, or None if the registry has no closed form."""
    distribution = DISTRIBUTIONS[name]
    if distribution.entropy is None:
        return None
    if distribution.allows_vectors and not (covariance := parameters[1]).scalar:
        order = Formula(build.size(covariance.shape.rows))
        return to_term((order * (1 + log(2 * PI)) + log(Formula(build.determinant(covariance)))) / 2)
    return to_term(distribution.entropy(*map(Formula, parameters)))


def _build_gaussian_density(point: Term, mean: Term, covariance: Term) -> Term:
    deviation = build.subtract(point, mean)
    form = build.multiply(build.transpose(deviation), build.inverse(covariance), deviation)
    build.require_same_shape(form, build.number(0), "evaluate a density with")
    volume = (2 * PI) ** Formula(build.size(point.shape.rows)) * Formula(build.determinant(covariance))
    return to_term(exp(-Formula(form) / 2) / sqrt(volume))
