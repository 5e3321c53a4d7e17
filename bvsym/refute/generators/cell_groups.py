"""Generation of one group of random scalars, which may share sources with the groups drawn before it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from random import Random

from flint import fmpq

from bvsym.refute.arithmetic.distributions import get_ancestors
from bvsym.refute.arithmetic.enclosures import enclose, get_sign
from bvsym.refute.arithmetic.formula import HALF, ONE, ZERO, Scalar, Variable, get_variables, sort_variables
from bvsym.refute.arithmetic.functions import apply_function, inverse, minimum, root, step
from bvsym.refute.arithmetic.matrix import Matrix, dot, get_entries
from bvsym.refute.arithmetic.standard_distributions import get_outcomes, standardize
from bvsym.refute.budget import UndefinedValueError
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Index, Outcome, Table
from bvsym.refute.generators.random_constraints import Cell, RandomConstraints
from bvsym.refute.generators.sources import (
    choose_probabilities,
    make_skewed_probabilities,
    make_standardized_variables,
    rotate_randomly,
)
from bvsym.refute.generators.values import SMOOTH_STRATEGIES, ValueGenerator, ValueStrategy
from bvsym.terms import build
from bvsym.terms.term import Kind, Op, Term

type Root = int | Variable  # a finite source or a random variable
type _Rows = Callable[[Outcome, Random], Sequence[Sequence[Scalar]]]

_INTEGER_KINDS = (Kind.NATURAL, Kind.INTEGER)
_MAX_ENUMERATED_MEMBERS = 5  # a larger independent family uses variables, whose moments are cheaper


class JointState:
    """The settings of one joint distribution, and the cells that have been drawn so far."""

    def __init__(self, generator: ValueGenerator, dependence: float, match_moments: bool) -> None:
        self.generator, self.instance = generator, generator.instance
        self.dependence, self.match_moments = dependence, match_moments
        self.is_generic = generator.strategy in SMOOTH_STRATEGIES
        self.event_values = generator.constraints.event_values if self.is_generic else {}
        if any(
            generator.constraints.entry_constraints[s] or s.kind in _INTEGER_KINDS
            for s in generator.constraints.symbols
            if s.random
        ):
            # Matching moments by construction ignores the support.
            self.match_moments = match_moments and generator.random.random() < 0.3
        self.constraints = RandomConstraints(generator.constraints, generator.instance)
        self.simple = generator.strategy in (ValueStrategy.SIMPLE, ValueStrategy.ONES)
        # Whether the first members of one family depend on the last members of another.
        self.mirrored = not self.simple and generator.random.random() < 0.25
        self.drawn: dict[Cell, Table] = {}
        self.dependents: dict[Root, set[Cell]] = defaultdict(set)
        seeds = {symbol: generator.random.random() for symbol in self.constraints.symbols}
        for group in generator.constraints.identical_groups:
            seeds |= dict.fromkeys(group, seeds[group[0]])
        self.seeds = [*seeds.values()]
        self.independent_families = {
            cell.symbol
            for cell, independent in self.constraints.independent_cells.items()
            if _shares_symbol(cell, independent)
        }

    def get_parents(self, group: list[Cell]) -> set[Cell]:
        return set().union(*(self.constraints.parents[cell] for cell in group)).difference(group)


class GroupGenerator:
    def __init__(self, joint: JointState, cells: list[Cell]) -> None:
        self.joint, self.cells = joint, cells
        self.constraints, self.instance = joint.constraints, joint.instance
        self.symbol = self.constraints.symbols[cells[0].symbol]
        identical = self.symbol in joint.generator.constraints.identical
        self.random = Random(joint.seeds[cells[0].symbol]) if identical else joint.generator.random
        self.in_independent_family = cells[0].symbol in joint.independent_families
        self.use_variables = self.in_independent_family and len(
            self.constraints.get_cells(self.symbol)
        ) > _MAX_ENUMERATED_MEMBERS * len(cells)
        self.independent_cells = set().union(*(self.constraints.independent_cells[cell] for cell in cells))
        parents = joint.get_parents(cells) & joint.drawn.keys()
        self.context = sorted({source for cell in parents for source in joint.drawn[cell].sources})
        self.inherited = get_ancestors(
            *(get_entries(v)[0] for c in parents for v in joint.drawn[c].values.values())
        )
        # The members of a family stay independent only if they ignore a context that they share.
        self.varies = not self.in_independent_family or all(
            parent.member == cells[0].member for parent in parents
        )
        self.driver: list[int] = []  # its outcomes are added, modulo their number

    def draw_group(self) -> None:
        distribution = self.constraints.distributions.get(self.cells[0])
        normal = any(cell in self.constraints.distributions for cell in self.cells)
        linked = any((a, b) in self.constraints.covariances for a in self.cells for b in self.cells)
        if len(self.cells) == 1 and self.cells[0] in self.constraints.components:
            draw_rows = self._draw_mixture()
        elif distribution is not None and distribution[0].name != "normal":
            draw_rows = self._draw_with_distribution()
        elif normal or (linked and self.joint.match_moments):
            draw_rows = self._draw_with_moments(normal)
        elif self.symbol in self.joint.event_values and len(self.cells) == 1:
            draw_rows = self._draw_event_values()
        else:
            draw_rows = self._draw_unconstrained()
        sources = tuple(sorted({*self.context, *self.driver}))
        tables: list[dict[Index, Scalar]] = [{} for _ in self.cells]
        seed = self.random.random()
        for context, _ in self.instance.iterate_outcomes(self.context):
            candidates = draw_rows(context, self.random if self.varies else Random(seed))
            for driven, _ in self.instance.iterate_outcomes(self.driver):
                key = tuple((context | driven)[source] for source in sources)
                for table, value in zip(
                    tables, candidates[sum(driven.values()) % len(candidates)], strict=True
                ):
                    table[key] = value
        roots = get_ancestors(*(value for table in tables for value in table.values()))
        used_roots: list[Root] = [*sources, *sort_variables(roots)]
        for used in used_roots:
            self.joint.dependents[used].update(self.cells)
        self.joint.drawn.update({c: Table(sources, t) for c, t in zip(self.cells, tables, strict=True)})

    def _find_shareable(self, predicate: Callable[[Root], bool]) -> list[Root]:
        """Return, in random order, the sources of earlier groups that this group may share."""
        if self.random.random() >= self.joint.dependence:
            return []
        if any(self.symbol in group for group in self.joint.generator.constraints.identical_groups):
            return []
        candidates = [
            used
            for used, dependents in self.joint.dependents.items()
            if self.independent_cells.isdisjoint(dependents)
            and used not in self.context
            and used not in self.inherited
            if predicate(used) and (not self.in_independent_family or self._is_aligned(dependents))
        ]
        self.random.shuffle(candidates)
        return candidates

    def _is_aligned(self, dependents: set[Cell]) -> bool:
        """A member of an independent family may depend on only one member of another family."""
        members = self.instance.get_indices(self.symbol)
        partner = (
            members[::-1][members.index(self.cells[0].member)]
            if self.joint.mirrored
            else self.cells[0].member
        )
        return all(
            cell.symbol in self.joint.independent_families and cell.member == partner for cell in dependents
        )

    def _find_shareable_sources(self, min_outcomes: int = 2) -> list[int]:
        candidates = self._find_shareable(
            lambda used: isinstance(used, int) and len(self.instance.probabilities[used]) >= min_outcomes
        )
        return [used for used in candidates if isinstance(used, int)]

    def _find_shareable_variables(self, distribution: str | None = None, *parameters: Scalar) -> list[Scalar]:
        candidates = self._find_shareable(
            lambda x: (
                isinstance(x, Variable)
                and (not distribution or (x.distribution, x.args) == (distribution, parameters))
            )
        )
        return [x.value for x in candidates if isinstance(x, Variable)]

    def _choose_driver(self, units: int = 0) -> list[Scalar]:
        """Choose the driver source and return the probabilities of its outcomes."""
        if (
            self.independent_cells
            and self.joint.dependence
            and units < 2
            and self.symbol not in self.joint.generator.constraints.identical
        ):
            # The sum of two fair bits is independent of each, though not of both.
            fair_sources = [s for s, p in enumerate(self.instance.probabilities) if p == [fmpq(1, 2)] * 2]
            fair_sources = [s for s in fair_sources if s not in self.context and self.joint.dependents.get(s)]
            if len(fair_sources) > 1 and self.constraints.pairwise and self.random.random() < 0.6:
                self.driver = fair_sources[:2]
        self.driver = self.driver or self._find_shareable_sources(max(units + 1, 2))[:1]
        if not self.driver and self.joint.is_generic and not units:
            self.driver = [
                self.instance.add_source(make_skewed_probabilities(2 if self.in_independent_family else 3))
            ]
        if not self.driver:
            simple = self.joint.simple or (self.constraints.pairwise and self.random.random() < 0.5)
            self.driver = [self.instance.add_source(choose_probabilities(self.random, simple, units))]
        return self.instance.probabilities[self.driver[0]]

    def _extend_context(self) -> None:
        """With probability 1/2, add one more source to the context."""
        if self.random.random() < 0.5:
            self.context += [
                source for source in self._find_shareable_sources() if source not in self.driver
            ][:1]

    def _draw_event_values(self) -> _Rows:
        """Give each value that an event mentions a positive probability, also conditionally on the rest."""
        environment = Evaluator(self.instance)
        mentioned = [
            *_list_possible_values(environment, term) for term in self.joint.event_values[self.symbol]
        ]
        values = list(dict.fromkeys(mentioned if len(set(mentioned)) > 1 else [*mentioned, ZERO, ONE]))
        self.context += self._find_shareable_sources()[:1]
        self.driver = [self.instance.add_source(make_skewed_probabilities(len(values)))]

        def draw_rows(context: Outcome, _random: Random) -> Sequence[Sequence[Scalar]]:
            shift = sum(context.values()) if self.varies else 0
            return [[values[(k + shift) % len(values)]] for k in range(len(values))]

        return draw_rows

    def _draw_unconstrained(self) -> _Rows:
        probabilities = (
            choose_probabilities(self.random, self.joint.simple)
            if self.use_variables
            else self._choose_driver()
        )
        self._extend_context()
        unbounded = not self.joint.generator.constraints.properties[self.symbol] - {"iid", "independent"}
        dependent = (
            self._find_shareable_variables()[:1] if unbounded and self.symbol.kind is Kind.REAL else []
        )
        dependent_shift = dependent[0] * self.random.choice((ONE, dependent[0])) if dependent else ZERO

        def draw_rows(context: Outcome, random: Random) -> Sequence[Sequence[Scalar]]:
            generator = replace(self.joint.generator, random=random)
            candidates = [self._draw_row(generator) for _ in probabilities]
            if all(row == candidates[0] for row in candidates) and generator.strategy not in (
                ValueStrategy.ONES,
                ValueStrategy.SPARSE,
            ):
                candidates[-1] = self._draw_row(generator)
            columns = [list(column) for column in zip(*candidates, strict=True)]
            for cell, column in zip(self.cells, columns, strict=True):
                target = self.constraints.means.get(cell)
                mean = target.evaluate(context) if target and self.joint.match_moments else None
                shift = dependent_shift if mean is None else mean - dot(probabilities, column)
                column[:] = [x + shift for x in column]
            if self.use_variables:
                return [
                    [Variable("finite", *column, *probabilities, random=True).value for column in columns]
                ]
            return list(zip(*columns, strict=True))

        return draw_rows

    def _draw_row(self, generator: ValueGenerator) -> list[Scalar]:
        members = dict.fromkeys(cell[:2] for cell in self.cells)
        values = {
            member: get_entries(generator.draw_value(self.constraints.symbols[member[0]]))
            for member in members
        }
        return [values[cell[:2]][cell.offset if len(self.cells) > 1 else 0] for cell in self.cells]

    def _draw_with_moments(self, normal: bool) -> _Rows:
        count = len(self.cells)
        shared = self._find_shareable_variables("normal")
        units: list[list[Scalar]]
        members = {cell[:2] for cell in self.cells}
        if normal and 1 < count == len(members) < 4 and self.random.random() < self.joint.dependence / 3:
            # One normal variable under uncorrelated signs.
            self.driver = [self.instance.add_source([fmpq(1, 4)] * 4)]
            common = Variable("normal", random=True).value
            signs = make_standardized_variables(self.instance.probabilities[self.driver[0]])
            units = [[common * side for side in row] for row in zip(*signs, strict=True)]
        elif normal or self.random.random() < (0.5 if shared else 0.0 if self.joint.simple else 0.1):
            fresh = [Variable("normal", random=True).value for _ in range(count)]
            units = [(shared[:count] + fresh)[: count + bool(shared)]]
            if shared and not self.in_independent_family and self.random.random() < 0.4:
                # A random sign keeps each marginal normal, but not the joint one.
                self.driver = [
                    self.instance.add_source(choose_probabilities(self.random, simple=True, units=1))
                ]
                units.append([-x for x in units[0]])
        elif self.use_variables:
            probabilities = choose_probabilities(self.random, self.joint.simple, 1)
            values = make_standardized_variables(probabilities)[0]
            units = [[Variable("finite", *values, *probabilities, random=True).value for _ in range(count)]]
        else:
            units = [
                list(row)
                for row in zip(*make_standardized_variables(self._choose_driver(count)), strict=True)
            ]
            self._extend_context()

        def draw_rows(context: Outcome, random: Random) -> Sequence[Sequence[Scalar]]:
            means, factor = self._choose_moments(context, random)
            seed = random.random()
            skip_rotation = normal and not shared
            rotated = (
                row if skip_rotation else rotate_randomly(row, Random(seed), self.joint.simple)
                for row in units
            )
            return [
                [mean + dot(factor.get_row(i), u[: factor.columns]) for i, mean in enumerate(means)]
                for u in rotated
            ]

        return draw_rows

    def _choose_moments(self, context: Outcome, random: Random) -> tuple[list[Scalar], Matrix]:
        """Return the means and a factor of the covariance matrix, choosing the unconstrained entries at
        random.
        """
        cells, generator = self.cells, replace(self.joint.generator, random=random)
        targets = [[self.constraints.covariances.get((a, b)) for b in cells] for a in cells]
        raw = any(target.raw for row in targets for target in row if target)
        means: list[Scalar] = []
        for cell in cells:
            mean = self.constraints.means[cell].evaluate(context) if cell in self.constraints.means else None
            if mean is None:
                free = generator.draw_scalars(self.constraints.symbols[cell.symbol], 1)[0]
                mean = free * random.choice((ZERO, fmpq(1, 5))) if raw else free
            means.append(mean)

        def get_required_covariance(i: int, j: int) -> Scalar | None:
            target = targets[i][j]
            value = target.evaluate(context) if target else None
            return value - means[i] * means[j] if value is not None and target and target.raw else value

        given = {
            (i, j): x
            for i in range(len(cells))
            for j in range(i + 1)
            if (x := get_required_covariance(i, j)) is not None
        }
        if get_variables(*given.values()):
            return means, Matrix.diagonal([root(given.get((i, i), ONE)) for i in range(len(cells))])
        variances = [fmpq(random.choice((1, 1, 4, 9))) for _ in cells]
        dependent = fmpq(random.choice((0, 3, -3)), 5) if self.joint.dependence else ZERO
        for scale, correlation in ((1, dependent), (1, ZERO), (25, ZERO), (10**6, ZERO)):
            chosen = {(i, i): spread * scale for i, spread in enumerate(variances)} | given
            factors = _make_symmetric_matrix(len(cells), chosen, correlation).factor_ldl()
            if factors is not None:
                return means, factors.cholesky()
        raise UndefinedValueError

    def _draw_with_distribution(self) -> _Rows:
        distribution, environment = self.constraints.distributions[self.cells[0]]
        forms = {
            tuple(context.values()): standardize(
                distribution.name, environment.with_outcome(context).flatten(distribution.parameters)
            )
            for context, _ in self.instance.iterate_outcomes(self.context)
        }
        context_sources = sorted(self.context)
        parameters = [form[1] for form in forms.values()]
        dependent = (
            self._draw_dependent_variable(distribution.name, parameters[0]) if len(forms) == 1 else None
        )
        finite = dependent is None and all(form.name == "finite" for form in forms.values())
        if finite and not self.use_variables and not get_variables(*sum(parameters, ())):
            return self._draw_by_quantiles(context_sources, dict(zip(forms, parameters, strict=True)))
        variables = {} if dependent is None else {parameters[0]: dependent}

        def draw_rows(context: Outcome, _random: Random) -> Sequence[Sequence[Scalar]]:
            name, standard, shift, scale = forms[tuple(context[source] for source in context_sources)]
            if standard not in variables:
                variables[standard] = (
                    self._find_shareable_variables(name, *standard)
                    or [Variable(name, *standard, random=True).value]
                )[0]
            return [[shift + scale * variables[standard]]]

        return draw_rows

    def _draw_mixture(self) -> _Rows:
        """Draw from the component whose event occurs, and an arbitrary constant where none does."""
        components = self.constraints.components[self.cells[0]]

        def draw_rows(context: Outcome, random: Random) -> Sequence[Sequence[Scalar]]:
            for claim, environment, events in components:
                case = environment.with_outcome(context)
                if all(case.evaluate_scalar(event) != 0 for event in events):
                    name, parameters, shift, scale = standardize(claim.name, case.flatten(claim.parameters))
                    return [[shift + scale * Variable(name, *parameters, random=True).value]]
            return [self._draw_row(replace(self.joint.generator, random=random))]

        return draw_rows

    def _draw_dependent_variable(self, name: str, parameters: tuple[Scalar, ...]) -> Scalar | None:
        """Return a standard variable that depends on an earlier normal or uniform one, or None."""
        normal, uniform = (
            self._find_shareable_variables("normal")[:1],
            self._find_shareable_variables("uniform")[:1],
        )
        if name == "uniform":
            return self.random.choice(
                [*(apply_function("Phi", z) for z in normal), *(1 - u for u in uniform), None]
            )
        centred = [*normal, *(u - HALF for u in uniform)]
        if name != "bernoulli" or not centred or get_variables(*parameters):
            return None
        probability = parameters[-1] + minimum(*parameters[2:]) * (step(centred[0]) * 2 - 1)
        return Variable("finite", ZERO, ONE, 1 - probability, probability, random=True).value

    def _draw_by_quantiles(
        self, context_sources: list[int], distributions: dict[Index, tuple[Scalar, ...]]
    ) -> _Rows:
        """Draw the value as a quantile at a uniform point, whose interval a shared source may determine."""
        coarse = self._find_shareable_sources()[:1]
        widths = self.instance.probabilities[coarse[0]] if coarse else [ONE]
        starts = list(accumulate([ZERO, *widths[:-1]]))
        direction = self.random.choice((1, -1)) if coarse else 1
        supports = {key: get_outcomes(parameters)[::direction] for key, parameters in distributions.items()}
        cumulative = {
            key: list(accumulate(probability for _, probability in support))
            for key, support in supports.items()
        }
        cuts: list[Scalar] = [ZERO, ONE]
        for top in (top for heights in cumulative.values() for top in heights[:-1]):
            for start, width in zip(starts, widths, strict=True):
                cut = (top - start) * inverse(width)
                if (
                    get_sign(cut) > 0
                    and get_sign(1 - cut) > 0
                    and all(get_sign(cut - other) for other in cuts)
                ):
                    cuts.append(cut)
        cuts.sort(key=lambda cut: enclose(cut, {}).mid())
        self.driver = [self.instance.add_source([b - a for a, b in pairwise(cuts)])]
        self.context += coarse

        def draw_rows(context: Outcome, _random: Random) -> Sequence[Sequence[Scalar]]:
            key, k = tuple(context[source] for source in context_sources), context[coarse[0]] if coarse else 0
            points = [starts[k] + widths[k] * cut for cut in cuts[:-1]]
            return [
                [supports[key][sum(get_sign(point - top) >= 0 for top in cumulative[key][:-1])][0]]
                for point in points
            ]

        return draw_rows


def _list_possible_values(environment: Evaluator, term: Term) -> list[Scalar]:
    """Return the value of `term`, or a few of its values if it depends on a bound index."""
    with suppress(UndefinedValueError):
        return [environment.evaluate_scalar(term)]
    if term.op is Op.SYMBOL and term.data.domain and len(term.args) == len(term.data.domain):
        return environment.flatten([build.symbol(term.data)])
    return [fmpq(k) for k in (1, 2, 3)] if build.is_integer(term) else []


def _shares_symbol(cell: Cell, others: Iterable[Cell]) -> bool:
    return any(other.symbol == cell.symbol for other in others)


def _make_symmetric_matrix(order: int, lower: dict[tuple[int, int], Scalar], correlation: fmpq) -> Matrix:
    def entry(i: int, j: int) -> Scalar:
        i, j = max(i, j), min(i, j)
        if (i, j) in lower:
            return lower[i, j]
        return root(lower[i, i] * lower[j, j]) * correlation if correlation and (i, j) == (1, 0) else ZERO

    return Matrix.from_function(order, order, entry)
