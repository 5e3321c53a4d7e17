"""Lemmas on the scalar functions in a target: ranges, monotonicity and tangent bounds."""

from collections.abc import Iterable, Iterator
from itertools import combinations, permutations, product

from bvsym.kernel.normal_form import expectations, scalars
from bvsym.kernel.normal_form.atoms import VALUE
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Poly
from bvsym.kernel.rules.bounds import (
    abs_cases,
    function_range,
    indicator_bounds,
    log_tangent_bound,
    monotone_function,
    taylor_remainder_sign,
    union_bound,
)
from bvsym.kernel.rules.order import square_nonnegative, trivial_sign
from bvsym.kernel.statements import Fact, Sign, nonnegative, positive
from bvsym.prove.derived_rules import derive_absolute_bounds
from bvsym.prove.inequalities.inner_products import get_standard_variables
from bvsym.prove.inequalities.sign_arithmetic import (
    add_inequalities,
    average_fact,
    multiply_facts,
    prove_strongest_sign,
    sum_fact,
)
from bvsym.prove.inequalities.syntactic_squares import collect_source_terms
from bvsym.prove.prover import Prover
from bvsym.terms import build
from bvsym.terms.term import Op, Term

_MAX_POINTS = 6
_MAX_CASES = 25
_MAX_TAYLOR_TERMS = 4  # of a Taylor polynomial


def collect_outer_atoms(prover: Prover, polys: Iterable[Poly]) -> list[Atom]:
    """Return the atoms of `polys` outside function arguments, descending into sums and expectations."""
    theory = prover.theory
    atoms: dict[Atom, None] = {}

    def visit(poly: Poly) -> None:
        for atom in poly.atoms:
            names = {
                old: min(new.variables)
                for old, new in get_standard_variables(prover, atom[1:], "point").items()
            }
            if (atom := theory.rename_atom(atom, names)) not in atoms:
                atoms[atom] = None
                if theory.get_head(atom).kind in (AtomKind.SUM, AtomKind.EXPECTATION):
                    visit(theory.get_bodies(atom)[0])

    for poly in polys:
        visit(poly)
    return list(atoms)


def derive_range_bounds(prover: Prover, atom: Atom) -> Iterator[Fact | None]:
    """Yield the bounds that follow from the kind of `atom`."""
    theory, poly = prover.theory, Poly.of(atom)
    kind = theory.get_head(atom).kind
    if theory.is_natural(atom) or (atom[0] == VALUE and theory.ranges[atom[1]]):
        yield prover.derive_fact(trivial_sign(nonnegative(poly - 1)))
        if atom[0] == VALUE:
            yield prover.derive_fact(trivial_sign(nonnegative(theory.get_range(atom[1]) - poly)))
    elif kind == AtomKind.ABS:
        yield from derive_absolute_bounds(prover, atom)
    elif kind == AtomKind.ZERO:
        yield prover.derive_fact(square_nonnegative(1 - poly))
    elif kind == AtomKind.POSITIVE:
        (difference,) = theory.get_bodies(atom)
        yield from (
            fact
            for side in (difference, -difference)
            for fact in prover.apply_rule(indicator_bounds(side))[:2]
        )
    elif kind in (AtomKind.SIN, AtomKind.COS, AtomKind.ERF, AtomKind.ARCTAN, AtomKind.FLOOR, AtomKind.CEIL):
        yield from prover.apply_rule(function_range(kind, *theory.get_bodies(atom)))


def split_by_sign(poly: Poly) -> tuple[Poly, Poly]:
    """Return p and q with positive coefficients such that `poly` = p - q."""
    high = Poly({monomial: c for monomial, c in poly.terms.items() if c > 0})
    return high, high - poly


def apply_monotone_maps(prover: Prover, fact: Fact) -> Iterator[Fact | None]:
    """Square `fact`, or take its root or logarithm, where that eliminates a function."""
    high, low = split_by_sign(fact.poly)
    kinds = {prover.theory.heads[number].kind for number in prover.order.collect_heads(fact.poly)}
    if kinds & {AtomKind.ABS, AtomKind.SQRT}:
        yield multiply_facts(prover, [fact, prove_strongest_sign(prover, high + low, fact.sign)])
    if len(high.terms) == len(low.terms) == 1:
        if AtomKind.EXP in kinds:
            yield prover.derive_fact(monotone_function(AtomKind.LOG, fact.sign, high, low), using=[fact])
        if all(power % 2 == 0 for _, power in next(iter(low.terms))):
            root = prover.derive_fact(monotone_function(AtomKind.SQRT, fact.sign, high, low), using=[fact])
            yield root
            yield from (
                each
                for atom in (root.poly.atoms if root else ())
                for each in derive_range_bounds(prover, atom)
            )


def derive_triangle_inequality(prover: Prover, atom: Atom) -> Fact | None:
    """Bound the absolute value `atom` by the sum or mean of the absolute values of its terms."""
    theory = prover.theory
    argument = scalars.match_argument(theory, Poly.of(atom), AtomKind.ABS)
    if argument is None or len(argument.terms) > 3:
        return None
    inner_atom = argument.atom or (-argument).atom
    if inner_atom and theory.get_head(inner_atom).kind == AtomKind.EXPECTATION:
        body, given = theory.get_bodies(inner_atom)
        lengths = expectations.expectation(theory, scalars.absolute(theory, body), given)
    else:
        lengths = Poly.sum(scalars.absolute(theory, Poly(dict([term]))) for term in argument.terms.items())
    return (
        None
        if lengths.atom == atom
        else prover.derive_fact(abs_cases(Sign.NONNEGATIVE, lengths, -ONE, argument))
    )


def bound_summand(prover: Prover, atom: Atom) -> Fact | None:
    """Derive that the sum `atom` of nonnegative terms is at least each term."""
    theory = prover.theory
    if theory.get_head(atom).kind != AtomKind.SUM:
        return None
    bound, (body,) = theory.open_atom(atom)
    if len(bound) > 2 or not (summand_sign := prover.prove_statement(nonnegative(body))):
        return None
    chosen = get_standard_variables(prover, bound, "term")
    here = Poly.product(theory.indicate_zero(Poly.of((VALUE, index)) - at) for index, at in chosen.items())
    return sum_fact(
        prover,
        multiply_facts(prover, [summand_sign, prover.derive_fact(square_nonnegative(1 - here))]),
        bound,
    )


class FunctionLemmas:
    """Lemma generators for the functions in `target`, at their source and normalized arguments."""

    def __init__(
        self, prover: Prover, target: Poly, atoms: list[Atom], terms: list[tuple[Term, list[Poly]]]
    ) -> None:
        theory = prover.theory
        self.prover, self.target, self.atoms = prover, target, atoms
        self.kinds = {theory.get_head(atom).kind for atom in atoms}
        self.indicators = [(term.data, *sides) for term, sides in terms if term.op is Op.INDICATOR]
        functions = [(_get_function_name(term), arguments[-1]) for term, arguments in terms]
        named = [(AtomKind(name), x) for name, x in functions if name in AtomKind]
        named += [
            (theory.get_head(a).kind, theory.get_bodies(a)[0])
            for a in atoms
            if theory.get_head(a).kind in _SMOOTH_KINDS
        ]
        named = [(kind, _choose_positive_sign(prover, x) if kind == AtomKind.LOG else x) for kind, x in named]
        for atom in atoms:
            denominator = scalars.match_argument(theory, Poly.of(atom), AtomKind.RECIPROCAL)
            if denominator and (exponent := scalars.match_argument(theory, denominator, AtomKind.EXP)):
                named.append((AtomKind.EXP, -exponent))
        for exponent in [x for kind, x in named if kind == AtomKind.EXP]:
            for atom in (atom for atom in exponent.atoms if theory.get_head(atom).kind == AtomKind.ABS):
                (argument,) = theory.get_bodies(atom)
                cases = ({atom: argument}, {atom: -argument})
                named += [(AtomKind.EXP, theory.replace_atoms(exponent, case.get)) for case in cases]
        self.points: dict[AtomKind, list[Poly]] = {}
        for kind, point in dict.fromkeys((kind, self._standardize_variables(point)) for kind, point in named):
            self.points.setdefault(kind, []).append(point)

    def _standardize_variables(self, poly: Poly) -> Poly:
        return self.prover.theory.substitute(
            poly, get_standard_variables(self.prover, sorted(poly.variables), "point")
        )

    def get_points(self, kind: AtomKind) -> list[Poly]:
        return self.points.get(kind, [])[:_MAX_POINTS]

    def derive_monotonicity(self, strict: bool) -> Iterator[Fact | None]:
        for kind, origin in (
            (AtomKind.EXP, 0),
            (AtomKind.LOG, 1),
            (AtomKind.SQRT, 1),
            (AtomKind.ERF, 0),
            (AtomKind.ARCTAN, 0),
        ):
            for high, low in permutations(dict.fromkeys([*self.get_points(kind), Poly.of(origin)]), 2):
                weak = self.prover.derive_fact(monotone_function(kind, Sign.NONNEGATIVE, high, low))
                yield (
                    weak
                    and strict
                    and self.prover.derive_fact(monotone_function(kind, Sign.POSITIVE, high, low))
                ) or weak

    def derive_sinusoid_bounds(self) -> Iterator[Fact | None]:
        for kind in (AtomKind.SIN, AtomKind.COS):
            for angle in self.get_points(kind):
                yield from self.prover.apply_rule(function_range(kind, angle))

    def derive_taylor_bounds(self, strict: bool) -> Iterator[Fact | None]:
        for kind in (AtomKind.EXP, AtomKind.LOG, AtomKind.SIN, AtomKind.COS, AtomKind.ARCTAN, AtomKind.TANH):
            points = [point - int(kind == AtomKind.LOG) for point in self.get_points(kind)[:2]]
            for x in (x for x in points if len(x.terms) <= 2):
                for terms in range(1, _MAX_TAYLOR_TERMS + 1):
                    for sign in [Sign.NONNEGATIVE] + [Sign.POSITIVE] * strict:
                        for side in (1, -1):
                            yield self.prover.derive_fact(taylor_remainder_sign(kind, x, terms, sign, side))

    def derive_tangent_bounds(self) -> Iterator[Fact | None]:
        """Yield log a - log b <= a/b - 1 for positive a and b, including exponentials."""
        prover, theory = self.prover, self.prover.theory
        if self.kinds.isdisjoint((AtomKind.EXP, AtomKind.LOG)) and not self.get_points(AtomKind.EXP):
            return
        numbers = [
            *(scalars.exp(theory, x) for x in self.get_points(AtomKind.EXP)),
            *self.get_points(AtomKind.LOG),
        ]
        numbers = [
            a
            for a in dict.fromkeys(
                [*map(self._standardize_variables, self._find_implicit_points()), *numbers]
            )
            if prover.prove_statement(positive(a))
        ][:_MAX_POINTS]
        turned = [scalars.reciprocal(theory, a) for a in numbers]
        pairs = [*permutations(dict.fromkeys([*numbers, ONE]), 2)]
        pairs += [(b, a) for a in numbers[:3] for b in turned[:3]] if AtomKind.LOG in self.kinds else []
        for a, b in pairs:
            fact = prover.derive_fact(log_tangent_bound(a * scalars.reciprocal(theory, b)))
            yield fact
            yield multiply_facts(prover, [fact, prover.prove_statement(positive(b))])

    def _find_implicit_points(self) -> Iterator[Poly]:
        """Yield real powers, their bases, and roots that multiply a logarithm."""
        theory = self.prover.theory
        logs = [
            atom
            for atom in collect_outer_atoms(self.prover, self.get_points(AtomKind.EXP))
            if theory.get_head(atom).kind == AtomKind.LOG
        ]
        for monomial in self.target.terms if logs else ():
            if any(theory.get_head(atom).kind == AtomKind.EXP for atom, _ in monomial):
                yield Poly({tuple(factor for factor in monomial if not theory.is_natural(factor[0])): 1})
        for atom, power in (factor for monomial in self.target.terms for factor in monomial):
            denominator = scalars.match_argument(theory, Poly.of(atom), AtomKind.RECIPROCAL) or Poly.of(atom)
            if power > 1 and scalars.match_argument(theory, denominator, AtomKind.EXP):
                yield scalars.reciprocal(theory, denominator) ** power
        yield from (_choose_positive_sign(self.prover, theory.get_bodies(atom)[0]) for atom in logs)
        yield from (Poly.of(atom) for atom in self.atoms if theory.get_head(atom).kind == AtomKind.SQRT)

    def derive_indicator_signs(self) -> Iterator[Fact | None]:
        """Yield the sign of each indicator times the difference that it tests."""
        theory = self.prover.theory
        for difference in (
            theory.get_bodies(atom)[0]
            for atom in self.atoms
            if theory.get_head(atom).kind == AtomKind.POSITIVE
        ):
            yield from (
                fact
                for side in (difference, -difference)
                for fact in self.prover.apply_rule(indicator_bounds(side))[2:]
            )

    def derive_union_bounds(self) -> Iterator[Fact | None]:
        """Yield bounds for two or three jointly unsatisfiable conditions."""
        prover, theory = self.prover, self.prover.theory
        differences = [theory.get_bodies(atom)[0] for atom in self.atoms if atom[0] < 0]
        differences = [
            difference
            for position, difference in enumerate(differences)
            if difference not in differences[:position] and -difference not in differences[:position]
        ][:4]
        for chosen in (*combinations(differences, 2), *combinations(differences, 3)):
            for sides in product(*((difference, -difference) for difference in chosen)):
                with prover.shallow_mode():
                    contradiction = prove_strongest_sign(prover, -Poly.sum(sides), Sign.POSITIVE)
                for strict in range(-1, len(sides)) if contradiction else ():
                    conditions = [positive(x) if k == strict else nonnegative(x) for k, x in enumerate(sides)]
                    yield prover.derive_fact(union_bound(conditions))

    def _collect_events(self) -> Iterator[tuple[Poly, Poly, Fact, Fact, Fact]]:
        """Yield low, high and the signs of I, 1 - I and I (high - low) for each source indicator I of low <
        high.
        """
        prover, theory = self.prover, self.prover.theory
        for sign, low, high in self.indicators:
            names = get_standard_variables(prover, sorted((high - low).variables), "point")
            low, high = (theory.substitute(side, names) for side in (low, high))
            difference = high - low
            happens = (
                theory.indicate_positive(difference)
                if sign == "<"
                else 1 - theory.indicate_positive(-difference)
            )
            facts = {
                f.poly: f
                for side in (difference, -difference)
                for f in prover.apply_rule(indicator_bounds(side))
            }
            yield low, high, facts[happens], facts[1 - happens], facts[happens * difference]

    def split_lemmas_by_event(self, lemmas: Iterable[Fact]) -> Iterator[Fact | None]:
        """Yield each of `lemmas` restricted to the single source event and to its complement."""
        events = list(self._collect_events())
        if len(events) == 1:
            plain = [f for f in lemmas if len(f.poly.terms) < 6 and all(a[0] >= 0 for a in f.poly.atoms)]
            for side, lemma in product(events[0][2:4], plain[:_MAX_CASES]):
                yield multiply_facts(self.prover, [side, lemma])

    def derive_tail_bounds(self) -> Iterator[Fact | None]:
        """Yield a^k <= b^k on the event 0 <= a <= b, for Markov's and Chebyshev's inequalities."""
        prover = self.prover
        for low, high, argument, elsewhere, there in self._collect_events():
            yield from (argument, elsewhere, there)
            for k in (1, 2, 4) if prover.prove_statement(nonnegative(low)) else ():
                rise = prover.prove_statement(
                    nonnegative(Poly.sum(high**j * low ** (k - 1 - j) for j in range(k)))
                )
                top = prover.prove_statement(nonnegative(high**k))
                bound = add_inequalities(
                    prover, [multiply_facts(prover, [there, rise]), multiply_facts(prover, [elsewhere, top])]
                )
                yield from (bound, average_fact(prover, bound, ZERO))


_SMOOTH_KINDS = (
    AtomKind.EXP,
    AtomKind.LOG,
    AtomKind.SQRT,
    AtomKind.ERF,
    AtomKind.ARCTAN,
    AtomKind.SIN,
    AtomKind.COS,
)


def _choose_positive_sign(prover: Prover, poly: Poly) -> Poly:
    """Return `poly` if provably positive, otherwise `-poly`; a normalized logarithm drops the sign."""
    return poly if prover.prove_statement(positive(poly)) else -poly


def _get_function_name(term: Term) -> str:
    return AtomKind.EXP if term.op is Op.POWER else str(term.data)


def collect_source_functions(prover: Prover, symbols: frozenset[object]) -> list[tuple[Term, list[Poly]]]:
    """Return the function and indicator terms that contain one of `symbols`, with their arguments."""
    return [
        (term, [prover.theory.translate_scalar(arg, values) for arg in term.args])
        for term, values in collect_source_terms(prover)
        if term.op in (Op.FUNCTION, Op.INDICATOR)
        or (term.op is Op.POWER and term.args[0].unwrapped is build.EULER)
        if not symbols.isdisjoint(term.free)
    ]
