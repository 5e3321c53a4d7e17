"""Staged generation of the lemmas relevant to an inequality, in order of increasing cost."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, combinations_with_replacement, permutations, product

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.rules.definiteness import (
    eigenvalue_trace_bound,
    form_of_definite,
    minimizing_direction_nonzero,
    tangent_of_log_determinant,
    trace_of_product,
)
from bvsym.kernel.rules.order import trivial_sign
from bvsym.kernel.statements import Fact, Sign, Statement, nonnegative
from bvsym.prove.inequalities.cone import Cone, SearchLimits
from bvsym.prove.inequalities.function_lemmas import (
    FunctionLemmas,
    apply_monotone_maps,
    bound_summand,
    collect_outer_atoms,
    collect_source_functions,
    derive_range_bounds,
    derive_triangle_inequality,
)
from bvsym.prove.inequalities.inner_products import (
    InnerProduct,
    Vector,
    derive_norm_sign,
    get_standard_variables,
    standardize_vector,
)
from bvsym.prove.inequalities.sign_arithmetic import derive_nonnegative, prove_strongest_sign
from bvsym.prove.inequalities.square_lemmas import SquareLemmas
from bvsym.prove.inequalities.syntactic_squares import collect_source_terms, collect_source_vectors
from bvsym.prove.prover import Prover, StateKey
from bvsym.prove.rewriting import RewriteStep, combine_steps
from bvsym.prove.tactics.equations import is_hypothesis
from bvsym.terms.term import Kind, Op

_BASIC_LIMITS, _SINGLE_ROUND_LIMITS = SearchLimits(2, 2, 2_000), SearchLimits(1, 1, 6_000)
_EXTENDED_LIMITS, _PRODUCT_LIMITS = SearchLimits(1, 2, 10_000), SearchLimits(2, 3, 30_000)
_MAX_COMPLETED_TERMS = 15  # monomials in a goal whose square is completed even in a quick search
_SIZE_MARGIN = 8  # in heads: a local search ignores facts much larger than its goal
_MAX_REMAINDERS = 12
_QUADRATIC_OPS = (Op.POWER, Op.NORM, Op.COVARIANCE, Op.TRACE, Op.MULTIPLY, Op.SUM, Op.EXPECTATION)
PROBES = StateKey[dict[int, Matrix]](dict)  # the vectors at which quadratic forms are tested, by head


class LemmaSearch:
    """The lemma search for `goal`, which must be in normal form, and `start` the polynomial before rewriting.

    If `is_local`, only hypotheses can make further symbols relevant: derived facts and source terms cannot.
    """

    def __init__(self, prover: Prover, goal: Statement, start: Poly, is_local: bool = False) -> None:
        self.is_local = is_local
        self.prover, self.goal, self.theory = prover, goal, prover.theory
        self.strict = goal.sign is Sign.POSITIVE
        self.cone = Cone(prover, goal)
        symbols = prover.order.collect_symbols
        self.goal_symbols = symbols(start) | symbols(goal.poly)
        self.related_symbols = self.goal_symbols
        self.max_local_size = (
            3 * len(prover.order.collect_heads(start) | prover.order.collect_heads(goal.poly)) + _SIZE_MARGIN
        )
        self.sign_facts: list[Fact] = []
        self.equations: list[Fact] = []
        equations = (*(rule.fact for rule in prover.rewriter.rules), *prover.rewriter.unoriented)
        pending = [
            *(f for f in prover.sign_facts if f.sign is not Sign.NONZERO),
            *filter(is_hypothesis, equations),
        ]
        prover.theory.consume_budget(10 + len(pending))
        for _ in range(3):
            related = [fact for fact in pending if self._is_related(fact)]
            for fact in related:
                pending.remove(fact)
                (self.equations if fact.sign is Sign.ZERO else self.sign_facts).append(fact)
                self.related_symbols |= symbols(fact.poly)
        self.forms = [
            f for f in self.sign_facts if f.poly.atom and self._get_kind(f.poly) == AtomKind.MIN_EIGENVALUE
        ]
        self.scalars = [f for f in self.sign_facts if f not in self.forms]
        self.atoms = collect_outer_atoms(prover, [goal.poly, start, *(fact.poly for fact in self.scalars)])
        self.indices = [
            *map(variable_poly, sorted(goal.poly.variables)),
            *dict.fromkeys(prover.order.collect_fixed_indices(goal.poly)),
        ]

    def _is_related(self, fact: Fact) -> bool:
        symbols = self.prover.order.collect_symbols(fact.poly)
        if self.is_local and len(self.prover.order.collect_heads(fact.poly)) > self.max_local_size:
            return False
        if self.is_local and not symbols <= self.related_symbols | self.prover.hypothesis_symbols:
            return False
        return not self.related_symbols.isdisjoint(symbols)

    def _get_kind(self, poly: Poly) -> str:
        return self.theory.get_head(poly.atoms[0]).kind

    def search_basic(self) -> Fact | None:
        """Search with hypotheses, function ranges, source squares and completed squares."""
        cone, target = self.cone, self.goal.poly
        plain = not self.equations and all(fact.poly.atom for fact in self.scalars)
        if len(target.terms) == 1 and plain and not (self.forms and self.indices):
            return None
        cone.add_lemmas(self._instantiate_at_goal_indices(self._collect_hypotheses()))
        cone.add_lemmas(fact for atom in self.atoms for fact in derive_range_bounds(self.prover, atom))
        if len(target.terms) != 1 or self.equations:
            cone.add_lemmas(
                derive_norm_sign(self.prover, *vector, self.strict)
                for vector in self._collect_source_vectors()
            )

        if cone.may_contain_goal(_BASIC_LIMITS) and (fact := cone.search(_BASIC_LIMITS)):
            return fact
        has_new_lemmas = (
            cone.add_lemmas(self._create_function_lemmas().derive_monotonicity(self.strict))
            if self._has_monotone_function()
            else False
        )
        has_new_lemmas |= cone.add_lemmas(self._complete_squares(target))
        return cone.search(_BASIC_LIMITS._replace(factors=1, rounds=1)) if has_new_lemmas else None

    def search_extended(self) -> Fact | None:
        """Search with every lemma family, each lemma times at most one monomial."""
        cone, function_lemmas = self.cone, self._create_function_lemmas()
        with self.prover.shallow_mode():
            if fact := self.search_basic():
                return fact
        upper_bounds = [fact for form in self.forms if (fact := self._bound_by_trace(form))]
        self.prover.add_facts(upper_bounds)
        if cone.add_lemmas(function_lemmas.derive_tail_bounds()) and (fact := cone.solve()):
            return fact
        self.forms = upper_bounds + self.forms
        cone.add_lemmas(self._instantiate_at_goal_indices(self._derive_consequences()))
        families = (
            function_lemmas.derive_tangent_bounds(),
            function_lemmas.derive_sinusoid_bounds(),
            function_lemmas.derive_indicator_signs(),
            function_lemmas.derive_union_bounds(),
            function_lemmas.derive_monotonicity(self.strict),
        )
        has_new_lemmas = cone.add_lemmas(chain(*families))
        positives = (self.prover.prove_statement(nonnegative(Poly.of(atom))) for atom in self.atoms)
        has_new_lemmas |= cone.add_lemmas(
            function_lemmas.split_lemmas_by_event(chain(filter(None, positives), list(cone.lemmas.values())))
        )
        if has_new_lemmas and (fact := cone.solve() or cone.search(_SINGLE_ROUND_LIMITS)):
            return fact
        with self.prover.shallow_mode():
            self.squares = self._create_square_lemmas()
            for lemmas in self.squares.generate_lemmas(deep=True):
                if cone.add_lemmas(lemmas) and (fact := cone.solve()):
                    return fact
        if fact := cone.search(_SINGLE_ROUND_LIMITS):
            return fact
        cone.add_lemmas(function_lemmas.derive_taylor_bounds(self.strict))
        return cone.search(_EXTENDED_LIMITS)

    def search_products(self) -> Fact | None:
        """After `search_extended`, try products of lemmas and squares completed in their remainders."""
        cone, target = self.cone, self.goal.poly
        if any(k > 2 for atom in target.atoms for k in self._collect_inner_powers(atom[0])):
            cone.add_lemmas(self.squares.derive_squared_deviations())
        if fact := cone.search(_PRODUCT_LIMITS):
            return fact
        heaviest = max(target.terms, key=self.prover.order.get_rank, default=())
        parts = (fact.poly for fact in cone.generators.values())
        fits = [part for part in parts if part.terms.get(heaviest, 0) * target.terms.get(heaviest, 0) > 0]
        for part in sorted(fits, key=lambda part: len(part.terms.keys() - target.terms.keys()))[
            :_MAX_REMAINDERS
        ]:
            cone.add_lemmas(
                self._complete_squares(
                    target - part * (Fraction(target.terms[heaviest]) / part.terms[heaviest])
                )
            )
        return cone.solve()

    def _complete_squares(self, target: Poly) -> Iterator[Fact | None]:
        if 1 < len(target.terms) <= _MAX_COMPLETED_TERMS:
            squares = SquareLemmas(self.prover, target, set())
            squares.add_gram_factors(monomial for monomial, c in target.terms.items() if c > 0)
            yield from chain(*squares.generate_lemmas(deep=False), squares.derive_variance_signs())

    def _bound_by_trace(self, form: Fact) -> Fact | None:
        """Bound `form` by its trace, if the goal multiplies that trace by another sum."""
        matrix = Matrix.from_atom(self.theory, form.poly.atoms[0])
        trace = matrix.trace.atom
        products = (
            m
            for m in self.goal.poly.terms
            if sum(k for a, k in m if self.theory.get_head(a).kind == AtomKind.SUM) > 1
        )
        is_relevant = any(trace in dict(monomial) for monomial in products)
        return self.prover.derive_fact(eigenvalue_trace_bound(matrix)) if is_relevant else None

    def _collect_inner_powers(self, head_id: int) -> Iterator[int]:
        """Yield the exponents under the sum or expectation `head_id`."""
        head = self.theory.heads[head_id]
        for atom, power in (
            next(iter(head.bodies[0].terms)) if head.kind in (AtomKind.SUM, AtomKind.EXPECTATION) else ()
        ):
            yield from (power, *self._collect_inner_powers(atom[0]))

    def _has_monotone_function(self) -> bool:
        return any(
            self.theory.get_head(a).kind in (AtomKind.EXP, AtomKind.LOG, AtomKind.ERF, AtomKind.ARCTAN)
            for a in self.goal.poly.atoms
        )

    def _create_function_lemmas(self) -> FunctionLemmas:
        atoms = collect_outer_atoms(self.prover, [self.goal.poly])
        return FunctionLemmas(
            self.prover, self.goal.poly, atoms, collect_source_functions(self.prover, self.goal_symbols)
        )

    def _instantiate_at_goal_indices(self, facts: Iterator[Fact | None]) -> Iterator[Fact | None]:
        """Yield each of `facts` and its instances at the indices of the goal."""
        for fact in filter(None, facts):
            yield fact
            variables = sorted(fact.poly.variables - self.goal.poly.variables)
            for choice in product(self.indices, repeat=len(variables)) if 0 < len(variables) < 3 else ():
                yield self.prover.instantiate(fact, dict(zip(variables, choice, strict=True)))

    def _collect_hypotheses(self) -> Iterator[Fact | None]:
        prover, theory = self.prover, self.theory
        yield from self.scalars
        for bound, _ in theory.bounds:
            if not self.related_symbols.isdisjoint(prover.order.collect_symbols(bound)):
                yield prover.derive_fact(trivial_sign(nonnegative(bound)))
        for form in self.forms:
            yield derive_diagonal_sign(prover, Matrix.from_atom(theory, form.poly.atoms[0]), form.sign)
        for atom in self.atoms:
            if theory.get_head(atom).kind == AtomKind.DIRECTION:
                yield prover.derive_fact(minimizing_direction_nonzero(Matrix.from_atom(theory, atom)))
        for equation in self.equations:
            if equation in prover.rewriter.unoriented:
                yield from (
                    derive_nonnegative(prover, combine_steps([RewriteStep.from_fact(equation, side)]))
                    for side in (ONE, -ONE)
                )
        # Rewriting a square away must not lose its sign.
        for rule in prover.rewriter.rules:
            if len(rule.fact.poly.terms) > 1 and rule.fact in self.equations:
                with prover.shallow_mode():
                    yield prove_strongest_sign(prover, Poly({rule.lead: 1}), self.goal.sign)

    def _derive_consequences(self) -> Iterator[Fact | None]:
        prover, theory = self.prover, self.theory
        summed_up = [*self.atoms, *collect_outer_atoms(prover, (fact.poly for fact in self.equations))]
        yield from (bound_summand(prover, atom) for atom in dict.fromkeys(summed_up))
        yield from (derive_triangle_inequality(prover, atom) for atom in self.atoms)
        yield from (each for fact in self.scalars for each in apply_monotone_maps(prover, fact))
        for first, second in combinations_with_replacement(self.forms[:6], 2):
            a, b = (Matrix.from_atom(theory, form.poly.atoms[0]) for form in (first, second))
            if a.rows == b.rows:
                yield prover.derive_fact(trace_of_product(a, b, Sign.NONNEGATIVE))
        nested = sorted(prover.order.collect_heads(self.goal.poly))
        determinants = (head for head in nested if theory.heads[head].kind == AtomKind.DETERMINANT)
        matrices = [
            Matrix.from_atom(theory, (head,))
            for head in determinants
            if len(theory.heads[head].bodies[0].variables) == 2
        ]
        for a, b in permutations([*matrices[:3], *(matrix.eye for matrix in matrices[:1])], 2):
            if a.rows == b.rows:
                yield prover.derive_fact(tangent_of_log_determinant(a, b))
        for form, b in product(self.forms[:3], matrices[:3]):
            if (a := Matrix.from_atom(theory, form.poly.atoms[0])).rows == b.rows:
                yield prover.derive_fact(trace_of_product(a, b.inverse, Sign.NONNEGATIVE))

    def _collect_source_vectors(self) -> Iterator[Vector]:
        prover, theory = self.prover, self.theory
        probes = [
            probe for head, probe in prover.get_state(PROBES).items() if any(a[0] == head for a in self.atoms)
        ]
        roots = {term.unwrapped for claim in (theory.goal, *theory.claims) for term in claim.terms}
        known = self.related_symbols | prover.equation_symbols
        for term, values in collect_source_terms(prover):
            if self.goal_symbols.isdisjoint(term.free):
                continue
            if self.is_local and any(
                symbol.kind is Kind.REAL for symbol in term.free - known - values.keys()
            ):
                continue
            if term.scalar and term.op in _QUADRATIC_OPS:
                yield from collect_source_vectors(prover, term, values)
            elif term in roots and term.shape.rows == term.shape.columns:
                for probe in (
                    probe for probe in probes if probe.rows == theory.translate_size(term.shape.rows)
                ):
                    yield from collect_source_vectors(prover, term, values, probe)
        for probe, form in product(probes, self.forms):
            if probe.rows == Matrix.from_atom(theory, form.poly.atoms[0]).rows:
                yield standardize_vector(
                    prover, InnerProduct(tuple(probe.indices), kernel=form.poly), probe.poly
                )

    def _create_square_lemmas(self) -> SquareLemmas:
        prover, target = self.prover, self.goal.poly
        polys = [
            target,
            *(fact.poly for fact in (*self.scalars, *self.equations) if len(fact.poly.terms) > 1),
        ]
        squares = SquareLemmas(prover, target, {atom[0] for poly in polys for atom in poly.atoms})
        squares.add_gram_factors(monomial for monomial, c in target.terms.items() if c > 0)
        written = list(self._collect_source_vectors())
        for vector in written:
            squares.add_vector(*vector)
        aggregate_kinds = (AtomKind.SUM, AtomKind.EXPECTATION, AtomKind.INVERSE, AtomKind.SYMBOL)
        for poly in polys:
            if not poly.variables - target.variables or poly is target:
                atoms = [atom for atom in poly.atoms if self.theory.get_head(atom).kind in aggregate_kinds]
                squares.add_gram_factors((((atom, 1),) for atom in atoms), deep=True)
                squares.add_gram_factors(
                    m
                    for m in poly.terms
                    if poly is target
                    or not any(self.theory.heads[a[0]].kind in aggregate_kinds[:2] for a in atoms)
                )
        for monomial in target.terms:
            if len(monomial) > 1 and all(
                self.theory.get_head(atom).kind == AtomKind.SUM for atom, _ in monomial
            ):
                squares.add_gram_factors([monomial], deep=True)
        for rule in prover.rewriter.rules:
            if not rule.network.bound and rule.heads <= squares.heads:
                squares.add_gram_factors(rule.fact.poly.terms)
        for vector in (vector for vector in written if vector.space.kernel):
            squares.add_related_vectors(*vector)
        squares.add_quartic_factors()
        inverses = (
            Matrix.from_atom(self.theory, a)
            for a in self.atoms
            if self.theory.get_head(a).kind == AtomKind.INVERSE
        )
        kernels = [
            *(form.poly for form in self.forms),
            *(matrix.inverse.min_eigenvalue for matrix in inverses),
        ]
        squares.add_basis_vectors(self.indices, dict.fromkeys(kernels))
        return squares


def derive_diagonal_sign(prover: Prover, matrix: Matrix, sign: Sign) -> Fact | None:
    """Derive `sign` for the diagonal of `matrix`, from its quadratic form at a basis vector."""
    theory = prover.theory
    (index,) = get_standard_variables(prover, matrix.indices[:1], "diagonal").values()
    axis = Matrix.from_entries(theory, matrix.rows, ONE, lambda i, _: theory.indicate_zero(i - index))
    return prover.derive_fact(form_of_definite(matrix, axis, sign))
