"""Unconditional and conditional expectations and covariances."""

from collections.abc import Callable, Sequence

from bvsym.refute.arithmetic.calculus import substitute
from bvsym.refute.arithmetic.distributions import compute_expectation, get_ancestors
from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import (
    ONE,
    Scalar,
    Variable,
    get_affine_coefficients,
    get_variables,
    multiply_scalars,
    sort_variables,
    sum_scalars,
)
from bvsym.refute.arithmetic.functions import inverse
from bvsym.refute.arithmetic.matrix import Matrix, Value, dot, get_entries, reduce_rows
from bvsym.refute.budget import UndefinedValueError
from bvsym.refute.evaluation.environment import Environment
from bvsym.terms.term import Op, Term


def evaluate_moment(environment: Environment, term: Term) -> Value:
    """Return the value of `term`, an expectation or a covariance."""
    bound = [(member, value) for member, value in environment.bound.items() if member[0] in term.free]
    if any(symbol.random for (symbol, _), _ in bound):
        raise UndefinedValueError  # the variable of integration is ambiguous
    observed_sources = sorted(environment.get_sources(term.random_inputs))
    if not environment.outcome.keys() >= set(observed_sources):
        raise UndefinedValueError
    key = (term, tuple(bound), tuple(environment.outcome[source] for source in observed_sources))
    if key not in environment.moment_cache:
        environment.moment_cache[key] = environment.instance.make_value(
            term.shape, _compute_entries(_ConditionalDistribution(environment, term, observed_sources), term)
        )
    return environment.moment_cache[key]


def _compute_entries(condition: _ConditionalDistribution, term: Term) -> list[Scalar]:
    left = condition.compute_mean(lambda environment: get_entries(environment.evaluate(term.args[0])))
    if term.op is Op.EXPECTATION:
        return left
    same = term.args[0] is term.args[1]
    right = (
        left
        if same
        else condition.compute_mean(lambda environment: get_entries(environment.evaluate(term.args[1])))
    )

    def compute_products(environment: Environment) -> list[Scalar]:
        first, second = (get_entries(environment.evaluate(arg)) for arg in term.args[:2])
        return [a * b for a in first for b in second]

    means = (a * b for a in left for b in right)
    return [raw - mean for raw, mean in zip(condition.compute_mean(compute_products), means, strict=True)]


class _ConditionalDistribution:
    """The distribution of the sources, given the conditions of a moment."""

    def __init__(self, environment: Environment, term: Term, observed_sources: list[int]) -> None:
        observed = environment.flatten(term.random_inputs)
        events = [part.args[0] for part in term.given if part.op is Op.EVENT]
        bodies = term.args[: len(term.args) - len(term.given)]
        hidden_outcomes = list(
            environment.instance.iterate_outcomes(
                environment.get_sources([*bodies, *events]).difference(observed_sources)
            )
        )
        self._fixed, self._replacements = _get_observed_variables(observed)
        self._cases: list[tuple[Environment, Scalar]] = []
        for outcome, probability in environment.instance.iterate_outcomes(observed_sources):
            if _have_equal_values(observed, environment.with_outcome(outcome).flatten(term.random_inputs)):
                for rest, other in hidden_outcomes:
                    case = environment.with_outcome(outcome | rest)
                    weight = multiply_scalars([probability, other, *map(case.evaluate_scalar, events)])
                    if weight != 0:
                        self._cases.append((case, weight))
        mass = (
            self._average(sum_scalars(weight for _, weight in self._cases))
            if observed_sources or events
            else ONE
        )
        self._scale = inverse(mass)

    def _average(self, value: Scalar) -> Scalar:
        if self._replacements:
            if any(not self._fixed.isdisjoint(get_ancestors(*x.args)) for x in get_ancestors(value)):
                raise UndefinedValueError
            value = substitute(value, self._replacements)
        return compute_expectation(value, self._fixed)

    def compute_mean(self, integrand: Callable[[Environment], Sequence[Scalar]]) -> list[Scalar]:
        weights = [weight for _, weight in self._cases]
        columns = zip(*(integrand(case) for case, _ in self._cases), strict=True)
        return [self._average(dot(weights, column)) * self._scale for column in columns]


def _have_equal_values(left_values: list[Scalar], right_values: list[Scalar]) -> bool:
    """Return whether the conditioning terms have equal values on two outcomes of the finite sources."""
    differing = [(a, b) for a, b in zip(left_values, right_values, strict=True) if a != b]
    constant = [a - b for a, b in differing if not get_variables(a, b)]
    if any(get_sign(difference) for difference in constant):
        return False
    if len(constant) < len(differing):
        raise UndefinedValueError
    return True


def _get_observed_variables(observed: list[Scalar]) -> tuple[frozenset[Variable], dict[Variable, Scalar]]:
    """Return the variables to hold fixed, and the substitution to apply first.

    If linear forms determine only a projection P z of normal variables, z becomes P z + (I - P) z' for a
    fresh z'. Any other partial observation is unsupported.
    """
    fixed = get_variables(*observed)
    if not fixed:
        return fixed, {}
    if get_ancestors(*observed) != fixed:
        raise UndefinedValueError
    order = sort_variables(fixed)
    forms = []
    for value in observed:
        try:
            forms.append(get_affine_coefficients(value, order)[:-1])
        except UndefinedValueError:
            continue
    rows = list(reduce_rows(forms, len(order)).values())
    if len(rows) == len(order):
        return fixed, {}
    if len(forms) < len(observed) or any(x.distribution != "normal" for x in order):
        raise UndefinedValueError
    basis = Matrix.from_function(len(rows), len(order), lambda i, j: rows[i][j])
    projection = basis.transposed @ (basis @ basis.transposed).inverse() @ basis
    fresh = [Variable("normal", random=True).value for _ in order]
    differences = [x.value - other for x, other in zip(order, fresh, strict=True)]
    return fixed, {x: fresh[i] + dot(projection.get_row(i), differences) for i, x in enumerate(order)}
