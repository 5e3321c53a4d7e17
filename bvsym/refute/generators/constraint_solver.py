"""Satisfy a violated claim by solving for the entries or the scale of one symbol."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from flint import fmpq

from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import (
    HALF,
    ONE,
    ZERO,
    Scalar,
    Variable,
    clear_denominators,
    collect_terms,
    get_affine_coefficients,
    get_coefficients,
    get_variables,
)
from bvsym.refute.arithmetic.functions import absolute, exp, inverse, log, maximum, root
from bvsym.refute.arithmetic.matrix import (
    Matrix,
    get_entries,
    reduce_rows,
    solve_linear,
)
from bvsym.refute.budget import UndefinedValueError
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Instance
from bvsym.refute.evaluation.verifier import get_residuals, iterate_scope
from bvsym.refute.generators.claim_analysis import ClaimAnalysis
from bvsym.refute.generators.templates import (
    Assignment,
    Template,
    parametrize_entries,
    parametrize_last_entry,
    parametrize_probabilities,
    parametrize_scale,
)
from bvsym.refute.generators.values import SMOOTH_STRATEGIES, ValueGenerator, ValueStrategy
from bvsym.terms import build
from bvsym.terms.claims import Claim, Property, Relation
from bvsym.terms.term import Kind, Op, Symbol, Term

_SLACKS = [ONE, HALF, fmpq(1, 10), fmpq(2), fmpq(1, 1000)]
_LINEAR_OPERATORS = frozenset(
    {
        Op.ADD,
        Op.SUM,
        Op.INTEGRAL,
        Op.DERIVATIVE,
        Op.AT,
        Op.EXPECTATION,
        Op.ENTRY,
        Op.TRANSPOSE,
        Op.TRACE,
        Op.DIAGONAL,
        Op.BLOCK,
    }
)
_AS_RELATION = {
    "positive": ">",
    "nonnegative": ">=",
    "nonzero": "!=",
    "positive definite": "succ",
    "positive semidefinite": "succeq",
}


def iterate_solutions(
    generator: ValueGenerator, violated: ClaimAnalysis, satisfied: Sequence[ClaimAnalysis]
) -> Iterator[tuple[Instance, set[Symbol]]]:
    """Yield instances that may satisfy `violated` and `satisfied`, each with the set of changed symbols."""
    symbols = [
        symbol
        for symbol in generator.constraints.symbols
        if symbol in violated.symbols and symbol.kind is Kind.REAL
    ]
    generator.random.shuffle(symbols)
    symbols.sort(key=lambda symbol: sum(symbol in part.symbols for part in satisfied) > 1)
    sources = sorted(Evaluator(generator.instance).get_sources(map(build.symbol, violated.symbols)))
    degrees = {symbol: max(_get_degree(term, symbol) for term in violated.claim.terms) for symbol in symbols}
    cheapest = _select_single_unknowns(generator, violated, symbols, degrees)
    if generator.strategy in SMOOTH_STRATEGIES:
        affine = sorted(
            (symbol for symbol in symbols if degrees[symbol] <= 1),
            key=lambda symbol: len(_list_scalars(generator.instance, symbol)),
        )
    else:
        affine = symbols
    template_builders = [
        *(partial(parametrize_last_entry, generator, symbol) for symbol in cheapest),
        *(partial(parametrize_entries, generator, [symbol], violated) for symbol in affine),
        *(partial(parametrize_scale, generator, symbol) for symbol in symbols),
        *(partial(_parametrize_line, generator, [symbol], violated, satisfied) for symbol in symbols),
        *[partial(_parametrize_line, generator, symbols, violated, satisfied)] * (len(symbols) > 1),
        *(partial(parametrize_probabilities, generator, source) for source in sources),
    ]
    # Zero solves every homogeneous equation, and would make unrelated claims hold on a generic instance.
    avoids_zero = generator.strategy in SMOOTH_STRATEGIES and len(violated.symbols) > 1
    for build_template in template_builders:
        with suppress(UndefinedValueError):
            template = build_template()
            for values in _solve_template(generator, template, violated.claim, satisfied):
                candidate = template.instantiate(values)
                if avoids_zero and any(
                    _is_zero(candidate, symbol) for symbol in template.symbols if symbol in violated.symbols
                ):
                    continue
                if all(
                    get_sign(probability) > 0 for source in candidate.probabilities for probability in source
                ):
                    yield candidate, template.symbols


def _list_scalars(instance: Instance, symbol: Symbol) -> list[Scalar]:
    tables = instance.tables.get(symbol, {}).values()
    return [*get_entries(value) for table in tables for value in table.values.values()]


def _is_zero(instance: Instance, symbol: Symbol) -> bool:
    return all(scalar == 0 for scalar in _list_scalars(instance, symbol))


@lru_cache(maxsize=1 << 14)
def _get_degree(term: Term, symbol: Symbol) -> int:
    """Estimate the degree of `term` in `symbol`. Any dependence that is not polynomial counts as 3."""
    term = term.unwrapped
    if symbol not in term.free:
        return 0
    degrees = [_get_degree(arg, symbol) for arg in term.args]
    if term.op is Op.SYMBOL and not any(degrees):
        return 1
    if term.op in _LINEAR_OPERATORS or (term.op is Op.DIVIDE and not degrees[1]):
        return max(degrees)
    if term.op in (Op.MULTIPLY, Op.HADAMARD, Op.COVARIANCE):
        return sum(degrees)
    return 2 * degrees[0] if term.op is Op.POWER and term.args[1] is build.number(2) else 3


def _select_single_unknowns(
    generator: ValueGenerator,
    violated: ClaimAnalysis,
    symbols: Sequence[Symbol],
    degrees: Mapping[Symbol, int],
) -> list[Symbol]:
    """Return the symbols of which one entry may solve a single scalar equation, lowest degree first."""
    claim = violated.claim
    is_single = not claim.scope.ranges and all(term.scalar and not term.random for term in claim.terms)
    if not is_single or generator.strategy not in SMOOTH_STRATEGIES:
        return []
    candidates = (symbol for symbol in symbols if symbol not in generator.constraints.identical)
    return sorted(candidates, key=lambda symbol: (degrees[symbol], symbol.random))[:3]


def _parametrize_line(
    generator: ValueGenerator,
    symbols: Sequence[Symbol],
    violated: ClaimAnalysis,
    satisfied: Sequence[ClaimAnalysis],
) -> Template:
    """Return a template with one unknown that preserves the linear equations in `satisfied`."""
    template = parametrize_entries(generator, symbols, violated)
    rows = _get_preserved_rows(template, Evaluator(template.instance), satisfied)
    bound = reduce_rows(rows, len(template.defaults))
    free = [unknown for position, unknown in enumerate(template.defaults) if position not in bound]
    if not free:
        raise UndefinedValueError
    chosen = generator.random.choice(free)
    line = solve_linear(rows, list((template.defaults | {chosen: chosen.value}).values()))
    instance = template.instantiate(dict(zip(template.defaults, line, strict=True)))
    return Template(instance, {chosen: template.defaults[chosen]}, template.symbols)


def _get_preserved_rows(
    template: Template, environment: Evaluator, satisfied: Sequence[ClaimAnalysis]
) -> list[list[Scalar]]:
    rows = []
    for part in (part for part in satisfied if not template.symbols.isdisjoint(part.symbols)):
        with suppress(UndefinedValueError):
            rows += _get_linear_rows(
                list(_iterate_residuals(part.claim, environment, None)), list(template.defaults)
            )
    return rows


def _solve_template(
    generator: ValueGenerator, template: Template, violated: Claim, satisfied: Sequence[ClaimAnalysis]
) -> Iterator[Assignment]:
    environment, unknowns = Evaluator(template.instance), list(template.defaults)
    equations = list(_iterate_residuals(violated, environment, generator))
    try:
        rows = _get_linear_rows(equations, unknowns)
    except UndefinedValueError:
        if len(unknowns) == 1:
            first = next((x for x in equations if unknowns[0] in get_variables(x)), ZERO)
            yield from ({unknowns[0]: x} for x in _find_zeros(first, unknowns[0]))
        return
    solution = solve_linear(
        rows + _get_preserved_rows(template, environment, satisfied), list(template.defaults.values())
    )
    yield dict(zip(unknowns, solution, strict=True))


def _get_linear_rows(equations: Sequence[Scalar], unknowns: list[Variable]) -> list[list[Scalar]]:
    """Return the affine rows of `equations`, which must hold for all values of the real variables of their
    scope.
    """
    rows = []
    for equation in map(clear_denominators, equations):
        ranging = frozenset(x for x in get_variables(equation).difference(unknowns) if not x.random)
        rows += [
            get_affine_coefficients(part, unknowns) for part in collect_terms(equation, ranging).values()
        ]
    return rows


def _find_zeros(value: Scalar, unknown: Variable) -> Iterator[Scalar]:
    """Yield the zeros of a quadratic in `unknown`, or of an invertible function or power of it."""
    value = clear_denominators(value)
    parts = collect_terms(value, unknown.variables)
    constant = parts.pop((), ZERO)
    if len(parts) == 1:
        ((key, coefficient),) = parts.items()
        if len(key) == 1:
            ((factor, exponent),) = key
            level = -constant * inverse(coefficient)
            level = root(absolute(level), abs(exponent)) * get_sign(level) if abs(exponent) > 1 else level
            level = inverse(level) if exponent < 0 else level
            for target in (level, -level) if exponent % 2 == 0 else (level,):
                if factor is unknown:
                    yield target
                elif factor.name in _INVERSE_FUNCTIONS:
                    yield from _find_zeros(factor.args[0] - _INVERSE_FUNCTIONS[factor.name](target), unknown)
            return
    c, b, a = get_coefficients(value, unknown, 2)
    # Without real zeros this gives the vertex, which may satisfy an inequality.
    discriminant_root = root(maximum(b * b - a * c * 4, ZERO))
    yield from ((side - b) * inverse(a * 2) for side in (discriminant_root, -discriminant_root))


_INVERSE_FUNCTIONS: dict[str, Callable[[Scalar], Scalar]] = {
    "exp": log,
    "log": exp,
    "abs": absolute,
    "root": lambda x: x * x,
}


def _iterate_residuals(
    claim: Claim, environment: Evaluator, generator: ValueGenerator | None
) -> Iterator[Scalar]:
    """Yield the scalars that must be zero.

    With a `generator`, an inequality becomes an equation with random slack.
    """
    if isinstance(claim, Property) and claim.predicate in _AS_RELATION:
        claim = Relation(claim.term, _AS_RELATION[claim.predicate], build.zero(claim.term.shape), claim.scope)
    if not isinstance(claim, Relation | Property):
        return
    for inner in iterate_scope(claim.scope, environment):
        if isinstance(claim, Property) and claim.predicate in ("iid", "independent"):
            return
        for case, _ in inner.iterate_outcomes(claim.terms):
            if isinstance(claim, Property):
                yield from get_residuals(case.evaluate_matrix(claim.term), claim.predicate) or ()
                continue
            difference = case.evaluate_matrix(claim.left) - case.evaluate_matrix(claim.right)
            if claim.sign in ("=", "approx"):
                yield from difference.entries
            elif generator is not None:
                yield from (difference - _draw_slack(difference, claim.sign, generator)).entries
            elif claim.sign.startswith(("prec", "succ")):
                yield from get_residuals(difference, "symmetric") or ()


def _draw_slack(difference: Matrix, relation: str, generator: ValueGenerator) -> Matrix:
    tight = [ZERO, ZERO] if relation in ("<=", ">=", "preceq", "succeq") else []
    size = generator.random.choice(_SLACKS + tight) * (-1 if relation.startswith(("<", "prec")) else 1)
    if not relation.startswith(("prec", "succ")):
        return difference.with_entries([size] * len(difference.entries))
    pool = generator.with_strategy(ValueStrategy.SIMPLE).get_value_pool()
    lower = Matrix.from_function(
        difference.rows,
        difference.rows,
        lambda i, j: generator.random.choice(pool) if j < i else fmpq(int(i == j)),
    )
    return (lower @ lower.transposed).scale(size)
