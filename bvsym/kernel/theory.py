"""A goal with its hypotheses, and the translation of each claim to statements about polynomials."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import permutations

from bvsym.kernel.convergence.moment_existence import Tails
from bvsym.kernel.derivatives import Randomness
from bvsym.kernel.distributions import BoundDistribution
from bvsym.kernel.normal_form.atoms import Numbering
from bvsym.kernel.normal_form.expectations import expectation, get_events
from bvsym.kernel.normal_form.integrals import LAST, get_infinity_sign, interior_point
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, KernelLimitError, Poly
from bvsym.kernel.statements import (
    Statement,
    nonnegative,
    nonzero,
    positive,
    require,
    restrict,
    symmetric,
    zero,
)
from bvsym.kernel.translation import Bindings, Translator
from bvsym.terms import build
from bvsym.terms.claims import (
    FAMILY_PREDICATES,
    Claim,
    DistributionClaim,
    Hypothesis,
    Property,
    Relation,
    Scope,
    get_free_symbols,
    get_parameter_constraints,
)
from bvsym.terms.definedness import get_side_conditions
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.term import Kind, Op, Symbol, Term

_SYMMETRIC = ("symmetric", "positive definite", "positive semidefinite", "diagonal")
_REVERSED = {"<": ">", "<=": ">=", "prec": "succ", "preceq": "succeq"}


@lru_cache(maxsize=4096)
def _get_implied_claims(claim: Claim) -> tuple[Claim, ...]:
    """Return `claim`, the constraints on its parameters, and the conditions that its terms are defined."""
    return (
        claim,
        *(get_parameter_constraints(claim) if isinstance(claim, DistributionClaim) else ()),
        *get_side_conditions(claim),
    )


class Theory(Translator):
    """The context of one proof.

    `claims` lists the hypotheses and their implications, then the goal's side conditions.
    """

    def __init__(
        self,
        goal: Claim,
        hypotheses: Sequence[Hypothesis],
        budget: int,
        split: bool,
        numbering: Numbering | None = None,
    ) -> None:
        super().__init__(budget, split, numbering or Numbering())
        self.goal, self.hypotheses = goal, tuple(hypotheses)
        self.origins: dict[Claim, Hypothesis] = {}
        self.goal_conditions = get_side_conditions(goal)
        # Authors condition on X = x for a continuous X too, so a hypothesis does not imply that its event
        # has positive probability. That is a side condition of any proof that cites the hypothesis.
        self.event_conditions: dict[Claim, list[Hypothesis]] = {}
        for hypothesis in hypotheses:
            for claim in _get_implied_claims(hypothesis.claim):
                if claim != hypothesis.claim and _is_event_condition(claim):
                    self.event_conditions.setdefault(claim, []).append(hypothesis)
                else:
                    self.origins.setdefault(claim, hypothesis)
        self.claims = [
            *self.origins,
            *(
                c
                for c in dict.fromkeys([*self.event_conditions, *self.goal_conditions])
                if c not in self.origins
            ),
        ]
        self.cited: set[int] = set()
        self.assumed_conditions: set[int] = set()  # conditions that the normal form takes as true
        self._statement_cache: dict[Claim, list[tuple[Poly, Statement]]] = {}
        symbols = [get_free_symbols(claim) for claim in self.origins]
        distribution_symbols = frozenset().union(*(free for free in symbols if any(s.random for s in free)))
        self.tails = Tails(self.origins)
        self.randomness = Randomness(distribution_symbols, self.tails.is_light_tailed)
        for number, claim in enumerate(self.origins):
            self._record_symmetry(number, claim)
        terms = [term for claim in (goal, *self.origins) for part in claim.terms for term in part.walk()]
        for rows in (build.get_block_rows(term) for term in terms if term.op is Op.BLOCK):
            for cut in ([row[0].shape.rows for row in rows], [part.shape.columns for part in rows[0]]):
                if len(cut) > 1:
                    self.partitions.setdefault(
                        Poly.sum(map(self.translate_size, cut)), list(map(self.translate_size, cut))
                    )
        sizes = {size for term in terms for size in term.shape if (size.minimum or 0) < 1}
        self.bounds += [(self.translate_size(size) - 1, None) for size in sorted(sizes)]
        for number, claim in enumerate(self.claims):
            for bound in self._generate_integer_bounds(claim):
                if not self.is_nonnegative(bound):
                    self.bounds.append((bound, number))
                    self.assumed_conditions |= {number} if claim not in self.origins else set()

    def _record_symmetry(self, number: int, claim: Claim) -> None:
        term = claim.terms[0].unwrapped
        if isinstance(claim, Relation) and claim.sign == "=":
            sides = {side.unwrapped for side in claim.terms}
            term = next((side for side in sides if {side, build.transpose(side)} == sides), build.PI)
        elif not (isinstance(claim, Property) and claim.predicate in _SYMMETRIC):
            return
        if term.op is Op.SYMBOL and not term.scalar:
            ends = zip(term.args, term.data.domain, strict=False)
            everywhere = tuple((index, build.size(first), build.size(last)) for index, (first, last) in ends)
            covered = claim.scope.ranges == everywhere and not claim.scope.distinct
            if covered and len(set(term.args)) == len(everywhere) == len(term.args):
                self.symmetric[term.data] = (number, len(term.args) + 2)

    def _generate_integer_bounds(self, claim: Claim) -> Iterator[Poly]:
        """Yield the integer polynomials that are nonnegative by `claim`."""
        if claim.scope != Scope():
            return
        if isinstance(claim, Property) and claim.predicate.startswith("full"):
            rows, columns = map(self.translate_size, claim.term.shape)
            yield rows - columns if "column" in claim.predicate else columns - rows
        elif all(map(_is_integer_expression, claim.terms)) and isinstance(claim, Relation | Property):
            for sign, poly in (
                statement
                for statement in self._translate_claim_body(claim, {})
                if self.is_integer(statement.poly)
            ):
                differences = {">=": [poly], ">": [poly - 1], "=": [poly, -poly]}.get(sign.value)
                yield from differences or (side - 1 for side in (poly, -poly) if self.is_nonnegative(side))

    @cached_property
    def differentiated_symbols(self) -> frozenset[Symbol]:
        """The symbols under a derivative in the goal. Those that are functions are assumed to be smooth."""
        nodes = (node for term in self.goal.terms for node in term.walk() if node.op is Op.DERIVATIVE)
        return frozenset().union(*(node.free for node in nodes))

    @cached_property
    def explicit_symbols(self) -> frozenset[Symbol]:
        """The symbols that a hypothesis equates to a term without arbitrary functions."""
        equations = (c.terms for c in self.origins if isinstance(c, Relation) and c.sign == "=")
        return frozenset(
            left.unwrapped.data
            for sides in equations
            for left, right in permutations(sides)
            if left.unwrapped.op is Op.SYMBOL and all("#" not in s.name or s.domain for s in right.free)
        )

    def cite_claim(self, number: int) -> Claim:
        require(0 <= number < len(self.claims))
        self.cited.add(number)
        return self.claims[number]

    def cover_scope(self, scope: Scope) -> list[tuple[Bindings, Poly]]:
        """Return bindings that together cover `scope`, each with the indicator that it lies in `scope`."""
        instances: list[tuple[Bindings, Poly]] = [({}, ONE)]
        for variable, *ends in scope.ranges:
            instances = [
                ({**values, variable.data: each}, inside * within)
                for values, inside in instances
                for each, within in self._cover_range(
                    variable, [self.translate_endpoint(end, values) for end in ends]
                )
            ]
        return [
            (values, inside * self._build_distinctness_indicator(scope, values))
            for values, inside in instances
        ]

    def _cover_range(self, variable: Term, ends: list[Poly]) -> list[tuple[Poly, Poly]]:
        first, last = ends
        if variable.data.kind is not Kind.REAL:
            return self.cover_integer_range(
                first, self.build_symbol(LAST) if get_infinity_sign(self, last) > 0 else last
            )
        is_unbounded = get_infinity_sign(self, first) or get_infinity_sign(self, last)
        inside = Poly.of(int(first != last)) if is_unbounded else 1 - self.indicate_zero(last - first)
        return [(interior_point(self, self.create_variable(None), first, last), inside)]

    def _build_distinctness_indicator(self, scope: Scope, values: Bindings) -> Poly:
        differences = (
            self.translate_scalar(a, values) - self.translate_scalar(b, values) for a, b in scope.distinct
        )
        return Poly.product(1 - self.indicate_zero(difference) for difference in differences)

    def instantiate_scope(self, scope: Scope, indices: Sequence[Poly]) -> tuple[Bindings, Poly]:
        """Bind the variables of `scope` to `indices`.

        Return the bindings and the indicator that they lie in `scope`.
        """
        require(
            len(indices) == len(scope.ranges)
            and all(self.is_integer(k) and not self.get_random_symbols(k) for k in indices)
        )
        values = {
            variable_range.variable.data: index
            for variable_range, index in zip(scope.ranges, indices, strict=True)
        }
        require(all(symbol.kind is not Kind.REAL for symbol in values))
        inside = self._build_distinctness_indicator(scope, values)
        for (_, first, last), index in zip(scope.ranges, indices, strict=True):
            ends = self.translate_scalar(first, values), self.translate_scalar(last, values)
            require(all(map(self.is_integer, ends)))
            inside *= self.indicate_between(ends[0], index, ends[1])
        return values, inside

    def translate_claim(self, claim: Claim) -> list[Statement]:
        """Return statements that follow from `claim`. They are equivalent to it if it is pointwise."""
        return [restrict(inside, statement) for inside, statement in self.translate_guarded_claim(claim)]

    def translate_guarded_claim(self, claim: Claim) -> list[tuple[Poly, Statement]]:
        """Return each statement of `claim` with the indicator of the region in which it is claimed."""
        if claim not in self._statement_cache:
            self._statement_cache[claim] = [
                (inside, statement)
                for values, inside in self.cover_scope(claim.scope)
                for statement in self._translate_claim_body(claim, values)
            ]
        return self._statement_cache[claim]

    def _translate_claim_body(self, claim: Claim, values: Bindings) -> list[Statement]:
        if isinstance(claim, Relation):
            difference = self.translate_matrix(claim.left, values) - self.translate_matrix(
                claim.right, values
            )
            return _translate_relation(difference * -1 if claim.sign in _REVERSED else difference, claim)
        if isinstance(claim, Property) and claim.predicate == "invertible":
            return [nonzero(self.translate_scalar(build.determinant(claim.term), values))]
        if isinstance(claim, Property) and claim.predicate not in FAMILY_PREDICATES:
            return translate_predicate(self.translate_matrix(claim.term, values), claim.predicate)
        if not isinstance(claim, DistributionClaim):
            return []
        x, given = self.translate_matrix(claim.term, values), self.translate_conditioning(claim.given, values)
        parameters = [self.translate_matrix(parameter, values) for parameter in claim.parameters]
        if DISTRIBUTIONS[claim.name].allows_vectors:
            mean, covariance = parameters
            return [
                zero(self.build_mean(x, given) - mean),
                zero(self.build_covariance(x, x, given) - covariance),
            ]
        require(x.scalar)
        distribution = BoundDistribution(self, claim.name, [parameter.poly for parameter in parameters])
        event = Poly.product(get_events(self, given))
        statements = [restrict(event, statement) for statement in distribution.get_support_statements(x.poly)]
        for order in (1, 2) if distribution.family.moment else ():
            moment, exists = distribution.get_moment(order)
            statements.append(restrict(exists, zero(expectation(self, x.poly**order, given) - moment)))
        return statements


def _is_event_condition(claim: Claim) -> bool:
    term = claim.terms[0]
    return term.op is Op.EXPECTATION and any(node.op is Op.INDICATOR for node in term.args[0].walk())


def _is_integer_expression(term: Term) -> bool:
    return build.is_integer(term) and all(node.op not in (Op.SUM, Op.INDICATOR) for node in term.walk())


def _translate_relation(difference: Matrix, relation: Relation) -> list[Statement]:
    sign = _REVERSED.get(relation.sign, relation.sign)
    if sign == "approx":
        half = Fraction(1, 2) / Fraction(10) ** relation.places
        return [nonnegative(half - difference.poly), nonnegative(difference.poly + half)]
    if sign == "=":
        return [zero(difference)]
    names = {">": "positive", ">=": "nonnegative", "!=": "nonzero"}
    return translate_predicate(
        difference, names.get(sign) or ("positive definite" if sign == "succ" else "positive semidefinite")
    )


def translate_predicate(a: Matrix, predicate: str) -> list[Statement]:
    match predicate:
        case "positive":
            return [positive(a.poly)]
        case "nonnegative":
            return [nonnegative(a.poly)]
        case "nonzero":
            return [nonzero(a.poly) if a.scalar else positive(a.squared_norm)]
        case "symmetric":
            return [symmetric(a)]
        case "positive definite":
            return [symmetric(a), positive(a.min_eigenvalue)]
        case "positive semidefinite":
            return [symmetric(a), nonnegative(a.min_eigenvalue)]
        case "orthogonal":
            return [zero(a.T @ a - a.eye), zero(a @ a.T - a.eye)]
        case "idempotent":
            return [zero(a @ a - a)]
        case "diagonal":
            return [zero(a - a.diagonal_part)]
        case "full column rank":
            return [positive((a.T @ a).min_eigenvalue)]
        case "full row rank":
            return [positive((a @ a.T).min_eigenvalue)]
    raise KernelLimitError
