"""Decide whether a claim holds on an instance.

Every hypothesis is verified here before a result is reported.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from math import prod

from flint import fmpq

from bvsym.refute.arithmetic.calculus import substitute
from bvsym.refute.arithmetic.distributions import get_ancestors
from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import (
    HALF,
    ZERO,
    Atom,
    Scalar,
    Variable,
    get_affine_coefficients,
    get_terms,
    get_variables,
    make_atom,
    multiply_scalars,
    sort_variables,
    to_integer,
)
from bvsym.refute.arithmetic.functions import absolute, root
from bvsym.refute.arithmetic.matrix import Matrix, dot, get_entries
from bvsym.refute.arithmetic.signs import Assignment, find_violation
from bvsym.refute.arithmetic.standard_distributions import DISCRETE, StandardForm, get_outcomes, standardize
from bvsym.refute.budget import UndefinedValueError, consume_budget, limit_work
from bvsym.refute.evaluation.evaluator import Evaluator, get_infinity_sign
from bvsym.refute.evaluation.instance import Instance, Point
from bvsym.terms import build
from bvsym.terms.claims import (
    Claim,
    DistributionClaim,
    Independence,
    Property,
    Relation,
    Scope,
    get_parameter_constraints,
)
from bvsym.terms.term import Kind, Op, Symbol, Term

_CLAIM_BUDGET = 300_000
_ENTRYWISE = {"positive": ">", "nonnegative": ">="}


def verify_claim(claim: Claim, environment: Evaluator) -> bool | None:
    """Return whether `claim` holds, or None if a term is undefined or the answer cannot be certified."""
    try:
        return _find_failure(claim, environment) is None
    except UndefinedValueError:
        return None


def locate_failure(claim: Claim, instance: Instance) -> Instance | None:
    """Return `instance` with a point at which `claim` certifiably fails, or None."""
    with limit_work(_CLAIM_BUDGET), suppress(UndefinedValueError):
        point = _find_failure(claim, Evaluator(instance))
        return None if point is None else replace(instance, point=point)
    return None


def _find_failure(claim: Claim, environment: Evaluator) -> Point | None:
    """Return a point at which `claim` fails, or None if it holds."""
    if isinstance(claim, Property) and claim.predicate in ("independent", "iid"):
        parts = [(inner, claim.term) for inner in iterate_scope(claim.scope, environment)]
        identical = claim.predicate == "independent" or _are_identically_distributed(parts)
        return None if identical and _are_independent(parts) else Point()
    if isinstance(claim, DistributionClaim):
        implied = [
            *get_parameter_constraints(claim),
            *(get_moment_equations(claim) if claim.name == "moments" else ()),
        ]
        failure = _find_first_failure(partial(_find_failure, part, environment) for part in implied)
        if failure is not None or claim.name == "moments":
            return failure
    return _find_first_failure(
        partial(_find_failure_over_outcomes, claim, inner)
        for inner in iterate_scope(claim.scope, environment)
    )


def has_valid_kinds(instance: Instance, symbols: Iterable[Symbol]) -> bool:
    """Return whether the integer-valued `symbols` have integer values in `instance`."""
    for symbol in (symbol for symbol in symbols if symbol.kind in (Kind.NATURAL, Kind.INTEGER)):
        values = (value for table in instance.tables[symbol].values() for value in table.values.values())
        for x in (x for value in values for x in get_entries(value)):
            if not _is_integer(x) or (
                symbol.kind is Kind.NATURAL and find_violation(x - 1, ">=") is not None
            ):
                return False
    return True


def _is_integer(value: Scalar) -> bool:
    def is_integer_atom(factor: Atom) -> bool:
        if isinstance(factor, Variable) and factor.distribution == "finite":
            return all(_is_integer(at) for at, _ in get_outcomes(factor.args))
        return factor.name == "step" or (isinstance(factor, Variable) and factor.distribution in DISCRETE)

    return all(
        c.q == 1 and all(k > 0 and is_integer_atom(a) for a, k in key) for key, c in get_terms(value).items()
    )


def _find_first_failure[Failure](tests: Iterable[Callable[[], Failure | None]]) -> Failure | None:
    """Return the first failure of `tests`.

    A certified failure takes precedence over tests that are undefined.
    """
    any_undefined = False
    for test in tests:
        try:
            if (failure := test()) is not None:
                return failure
        except UndefinedValueError:
            any_undefined = True
    if any_undefined:
        raise UndefinedValueError
    return None


def get_moment_equations(distribution: DistributionClaim) -> list[Relation]:
    mean, covariance = distribution.parameters
    return [
        Relation(build.expectation(distribution.term, *distribution.given), "=", mean, distribution.scope),
        Relation(
            build.covariance(distribution.term, distribution.term, *distribution.given),
            "=",
            covariance,
            distribution.scope,
        ),
    ]


def iterate_scope(scope: Scope, environment: Evaluator, depth: int = 0) -> Iterator[Evaluator]:
    """Yield an environment for each value of the indices of `scope`.

    A real variable is bound to an unknown.
    """
    if depth == len(scope.ranges):
        if all(
            get_sign(environment.evaluate_scalar(a) - environment.evaluate_scalar(b))
            for a, b in scope.distinct
        ):
            yield environment
        return
    variable, first, last = scope.ranges[depth]
    values: Iterable[Scalar]
    if variable.data.kind in (Kind.INTEGER, Kind.NATURAL):
        start, stop = environment.evaluate_integer(first), environment.evaluate_integer(last) + 1
        consume_budget(max(stop - start, 0))
        values = map(fmpq, range(start, stop))
    elif variable.scalar:
        values = [
            _make_bounded_variable(environment.evaluate_bound(first, -1), environment.evaluate_bound(last, 1))
        ]
    else:
        count = prod(environment.instance.get_dimensions(variable.shape))
        unknowns = environment.instance.make_value(variable.shape, [Variable().value for _ in range(count)])
        yield from iterate_scope(scope, environment.bind(variable.data, unknowns), depth + 1)
        return
    for value in values:
        yield from iterate_scope(scope, environment.bind(variable.data, value), depth + 1)


def _make_bounded_variable(low: Scalar | None, high: Scalar | None) -> Scalar:
    if low is not None and high is not None:
        return low + (high - low) * Variable("uniform").value
    if low is not None:
        return low + Variable("gamma").value
    return Variable().value if high is None else high - Variable("gamma").value


def _find_failure_over_outcomes(claim: Claim, environment: Evaluator) -> Point | None:
    if isinstance(claim, Independence):
        return (
            None
            if _are_independent([(environment, part) for part in claim.parts])
            else Point(environment.bound)
        )
    if not any(term.random for term in claim.terms):
        return _find_failure_at_outcome(claim, environment)
    return _find_first_failure(
        partial(_find_failure_at_outcome, claim, case)
        for case, _ in environment.iterate_outcomes(claim.terms)
    )


def _find_failure_at_outcome(
    claim: Relation | Property | DistributionClaim, environment: Evaluator
) -> Point | None:
    consume_budget(15)
    if isinstance(claim, Relation):
        failure = _check_relation(claim, environment)
    elif isinstance(claim, Property):
        failure = _check_property(environment.evaluate_matrix(claim.term), claim.predicate)
    else:
        failure = _check_distribution(claim, environment)
    return None if failure is None else Point(environment.bound, environment.outcome, failure)


def _check_entries(values: Iterable[Scalar], relation: str) -> Assignment | None:
    return _find_first_failure(partial(find_violation, value, relation) for value in values)


def _check_relation(claim: Relation, environment: Evaluator) -> Assignment | None:
    if infinity_sign := get_infinity_sign(claim.left) - get_infinity_sign(claim.right):
        environment.evaluate(claim.right if get_infinity_sign(claim.left) else claim.left)
        return find_violation(fmpq(infinity_sign), claim.sign) if claim.sign != "approx" else {}
    difference = environment.evaluate_matrix(claim.left) - environment.evaluate_matrix(claim.right)
    match claim.sign:
        case "approx":
            return _check_entries((absolute(x) * 2 * 10**claim.places - 1 for x in difference.entries), "<=")
        case "!=":
            return _check_property(difference, "nonzero")
        case "preceq" | "prec" | "succeq" | "succ":
            property_name = "positive semidefinite" if claim.sign.endswith("eq") else "positive definite"
            return _check_property(
                difference if claim.sign.startswith("succ") else difference.scale(fmpq(-1)), property_name
            )
    return _check_entries(difference.entries, claim.sign)


def get_residuals(matrix: Matrix, property_name: str) -> Sequence[Scalar] | None:
    """Return the scalars that must be zero for `matrix` to have the property, or None if it is not a set of
    equations.
    """
    match property_name:
        case "symmetric":
            return (matrix - matrix.transposed).entries
        case "diagonal":
            return [matrix[i, j] for i in range(matrix.rows) for j in range(matrix.columns) if i != j]
        case "idempotent":
            return (matrix @ matrix - matrix).entries
        case "orthogonal":
            return (matrix.transposed @ matrix - Matrix.identity(matrix.columns)).entries
    return None


def _check_property(matrix: Matrix, property_name: str) -> Assignment | None:
    if property_name in _ENTRYWISE:
        return _check_entries(matrix.entries, _ENTRYWISE[property_name])
    if (zeros := get_residuals(matrix, property_name)) is not None:
        return _check_entries(zeros, "=")
    match property_name:
        case "nonzero":
            is_scalar = len(matrix.entries) == 1
            return find_violation(
                matrix.entries[0] if is_scalar else dot(matrix.entries, matrix.entries), "!="
            )
        case "invertible":
            return find_violation(matrix.determinant(), "!=")
        case "full column rank":
            return find_violation((matrix.transposed @ matrix).determinant(), "!=")
        case "full row rank":
            return find_violation((matrix @ matrix.transposed).determinant(), "!=")
        case "positive definite" | "positive semidefinite":
            return _check_definiteness(matrix, strictly=property_name == "positive definite")
    raise UndefinedValueError


def _check_definiteness(matrix: Matrix, strictly: bool) -> Assignment | None:
    if get_variables(*matrix.entries):
        failure = _check_entries(matrix.main_diagonal, ">" if strictly else ">=")
        if failure is None and matrix.rows > 1:
            raise UndefinedValueError
        return failure
    factors = matrix.factor_ldl()
    return None if factors is not None and (not strictly or len(factors.pivots) == matrix.rows) else {}


def _check_distribution(claim: DistributionClaim, environment: Evaluator) -> Assignment | None:
    """Check a finite distribution value by value. Any other must be an affine image of its standard one."""
    events = [part.args[0] for part in claim.given if part.op is Op.EVENT]
    if any(environment.evaluate_scalar(event) == 0 for event in events):
        return None
    parameters = environment.flatten(claim.parameters)
    form = StandardForm("normal") if claim.name == "normal" else standardize(claim.name, parameters)
    if form.name == "finite":
        return _check_finite_distribution(claim, form, environment)
    values = get_entries(environment.evaluate(claim.term))
    conditions = environment.flatten([*events, *(part for part in claim.given if part.op is not Op.EVENT)])
    noise = sort_variables(get_variables(*values) - get_ancestors(*conditions))
    if claim.name == "uniform" and [(x.distribution, x.random) for x in noise] == [("normal", True)]:
        # The normal distribution function makes a normal variable uniform.
        uniform, normal = Variable("uniform", random=True), noise[0]
        (inner,) = make_atom("erf", normal.value * root(HALF)).atoms
        values, noise = [substitute(values[0], {inner: uniform.value * 2 - 1})], [uniform]
        if normal in get_variables(*values):
            raise UndefinedValueError
    rows = [get_affine_coefficients(value, noise) for value in values]
    if claim.name == "normal":
        actual = [*(row[-1] for row in rows), *(dot(a[:-1], b[:-1]) for a in rows for b in rows)]
        expected = parameters
    elif form.name == "uniform" and rows[0][-1] != form.shift:
        actual, expected = rows[0], [-form.scale, form.shift + form.scale]
    else:
        actual, expected = rows[0], [form.scale, form.shift]
    is_standard = all(x.random and (x.distribution, x.args) == (form.name, form.parameters) for x in noise)
    if len(actual) != len(expected) or not is_standard:
        raise UndefinedValueError
    if _check_entries((a - b for a, b in zip(actual, expected, strict=True)), "=") is not None:
        raise UndefinedValueError
    return None


def _check_finite_distribution(
    claim: DistributionClaim, form: StandardForm, environment: Evaluator
) -> Assignment | None:
    for value, expected in get_outcomes(form.parameters):
        event = build.indicator(claim.term, "=", build.number(to_integer(value)))
        actual = environment.evaluate_scalar(build.expectation(event, *claim.given))
        if (failure := find_violation(actual - expected, "=")) is not None:
            return failure
    return None


type _Part = tuple[Evaluator, Term]


def _get_joint_distribution(parts: Sequence[_Part]) -> dict[tuple[tuple[Scalar, ...], ...], Scalar]:
    """Map each joint value of `parts`, as formulas in random variables, to its probability."""
    probabilities: dict[tuple[tuple[Scalar, ...], ...], Scalar] = {}
    sources = set().union(*(environment.get_sources([term]) for environment, term in parts))
    for outcome, probability in parts[0][0].instance.iterate_outcomes(sources):
        key = tuple(tuple(environment.with_outcome(outcome).flatten([term])) for environment, term in parts)
        consume_budget(5 * sum(map(len, key)))
        probabilities[key] = probabilities.get(key, ZERO) + probability
    return probabilities


def _are_independent(parts: Sequence[_Part]) -> bool:
    sources = [environment.get_sources([term]) for environment, term in parts]
    marginals = [_get_joint_distribution([part]) for part in parts]
    ancestors = [get_ancestors(*(x for (value,) in margin for x in value)) for margin in marginals]
    if sum(map(len, ancestors)) > len(frozenset().union(*ancestors)):
        raise UndefinedValueError
    if sum(map(len, sources)) == len(set().union(*sources)):
        return True
    joint = _get_joint_distribution(parts)
    for key, probability in joint.items():
        if get_sign(
            probability
            - multiply_scalars(margin[value,] for margin, value in zip(marginals, key, strict=True))
        ):
            if not all(isinstance(x, fmpq) for row in joint for value in row for x in value):
                raise UndefinedValueError  # equal values may be written differently
            return False
    return True


@lru_cache(maxsize=1024)
def _get_placeholder(position: int, distribution: str, parameters: tuple[Scalar, ...]) -> Scalar:
    return Variable(distribution, *parameters).value


def _are_identically_distributed(parts: Sequence[_Part]) -> bool:
    distributions = []
    for part in parts:
        joint = _get_joint_distribution([part])
        names: dict[Variable, Scalar] = {}
        for position, x in enumerate(
            sort_variables(get_ancestors(*(x for (value,) in joint for x in value)))
        ):
            names[x] = _get_placeholder(
                position, x.distribution, tuple(substitute(arg, names) for arg in x.args)
            )
        distributions.append({tuple(substitute(x, names) for x in value): p for (value,), p in joint.items()})
    if any(distribution != distributions[0] for distribution in distributions):
        raise UndefinedValueError
    return True
