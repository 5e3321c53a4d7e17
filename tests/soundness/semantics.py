"""The intended meaning of the kernel's statements, as claims that the refuter can evaluate."""

from fractions import Fraction
from itertools import product

from bvsym.kernel.normal_form.integrals import LAST, POINT, contains_symbol, get_infinity_sign
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Poly
from bvsym.kernel.normal_form.scalars import match_argument
from bvsym.kernel.statements import Sign
from bvsym.refute import evaluate_claim
from bvsym.terms import build
from bvsym.terms.claims import Property, Range, Relation, Scope
from bvsym.terms.formulas import Formula, call, to_term
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.shapes import ONE, Size
from bvsym.terms.term import Kind, Symbol

_SAMPLES = [build.number(Fraction(value)) for value in ("0", "-1/3", "1", "30", "-30")]
_0, _1 = build.number(0), build.number(1)


class UnsupportedAtomError(Exception):
    """No term has the value of an atom."""


def evaluate_statement(theory, statement, instance):
    """Return whether `statement` holds on `instance`, at all indices and some real values, or None."""
    variables = sorted(statement.poly.variables)
    reals = [variable for variable in variables if theory.ranges[variable] is None]
    indices = {variable: build.index(f"i{variable}") for variable in variables if variable not in reals}
    results = []
    for samples in product(_SAMPLES, repeat=min(2, max(1, len(reals)))):
        converter = _Converter(theory, samples[0])
        names = indices | {variable: samples[k % 2] for k, variable in enumerate(reals)}
        try:
            scope = Scope(
                tuple(Range(i, _1, converter.convert(theory.ranges[v], {})) for v, i in indices.items())
            )
            results.append(evaluate_claim(converter.convert_statement(statement, names, scope), instance))
        except UnsupportedAtomError, ValueError:
            return None
        if not results[-1] or not (reals or converter.has_sampled):
            return results[-1]
    return True


def _indicate_zero(term):
    return Formula(build.indicator(term, "=", _0))


class _Converter:
    """Converts polynomials to terms. The kernel's private symbols get values that depend on `sample`."""

    def __init__(self, theory, sample):
        self.theory, self.sample = theory, sample
        self.has_sampled = False
        self._bound_symbols = set()

    def convert_statement(self, statement, names, scope):
        sign, poly = statement
        is_definiteness = poly.atom and self.theory.get_head(poly.atom).kind is AtomKind.MIN_EIGENVALUE
        if not is_definiteness or sign not in (Sign.POSITIVE, Sign.NONNEGATIVE):
            return Relation(self.convert(poly, names), sign.value, _0, scope)
        bound, (entry,) = self.theory.open_atom(poly.atom)
        matrix = self._convert_matrix(entry, bound, names)
        predicate = "positive definite" if sign is Sign.POSITIVE else "positive semidefinite"
        return Property(build.add(matrix, build.transpose(matrix)), predicate, scope)

    def convert(self, poly, names):
        atoms = {atom: self._convert_atom(atom, names) for atom in poly.atoms}
        summands = (
            build.multiply(build.number(c), *(build.power(atoms[a], build.number(k)) for a, k in monomial))
            for monomial, c in poly.terms.items()
        )
        return build.add(_0, *summands)

    def _convert_size(self, count):
        parts = [(self.theory.get_head(m[0][0]).data.name, c) for m, c in count.terms.items() if m]
        return Size(count.terms.get((), 0), tuple(sorted(parts)))

    def _bind(self, make_term, body, bound, names):
        """Apply `make_term`, a big operator, to `body` for each index in `bound`."""
        indices = {variable: build.index(f"i{variable}") for variable in bound}
        term = body(names | indices)
        for variable, index in indices.items():
            term = make_term(term, index, _1, self.convert(self.theory.ranges[variable], {}))
        return term

    def _convert_matrix(self, entry, bound, names):
        def convert_entry(inner):
            row, *column = (build.basis(inner[v], self._convert_size(self.theory.ranges[v])) for v in bound)
            return build.multiply(self.convert(entry, inner), row, *map(build.transpose, column))

        return self._bind(build.summation, convert_entry, bound, names)

    def _convert_endpoint(self, end, names):
        sign = get_infinity_sign(self.theory, end)
        return {1: build.INFINITY, -1: build.negate(build.INFINITY)}.get(sign) or self.convert(end, names)

    def _convert_argument(self, poly, names):
        return self._convert_atom(poly.atom, names) if poly.atom else self.convert(poly, names)

    def _convert_symbol(self, symbol, bodies, names):
        if symbol == POINT:
            start, stop, x = (Formula(self._convert_endpoint(body, names)) for body in bodies)
            u = (1 + x / (1 + call("abs", x))) / 2
            if get_infinity_sign(self.theory, bodies[0]):
                return to_term(stop - u / (1 - u))
            return to_term(
                start + (u / (1 - u) if get_infinity_sign(self.theory, bodies[1]) else (stop - start) * u)
            )
        arguments = [self._convert_argument(body, names) for body in bodies]
        if symbol == LAST:
            return build.number(3)
        if symbol.name.startswith(" ") and symbol not in self._bound_symbols:
            self.has_sampled = True
            return build.power(build.add(self.sample, *arguments), build.number(1 + bool(arguments)))
        if symbol.name.startswith(r"\partial"):
            return self._convert_partial_derivative(symbol, arguments)
        count = sum(f"#{k}" in symbol.name for k in range(1, 10))
        term, indices = build.symbol(symbol, *arguments[:count]), arguments[count:]
        return (
            build.entry(term, *(_1 if n == ONE else indices.pop(0) for n in term.shape)) if indices else term
        )

    def _convert_partial_derivative(self, symbol, arguments):
        if len(arguments) != 1:
            raise UnsupportedAtomError
        x = build.symbol(Symbol(symbol.name[1:].replace("#", "")))
        function = Symbol(symbol.name.split(" ", 1)[1])
        body = (
            self._convert_partial_derivative(function, [x])
            if "partial" in function.name
            else build.symbol(function, x)
        )
        return build.at(build.derivative(body, x), x, *arguments)

    def _convert_atom(self, atom, names):
        head, (bound, bodies) = self.theory.get_head(atom), self.theory.open_atom(atom)
        kind = head.kind
        match kind:
            case AtomKind.VALUE:
                return names[atom[1]]
            case AtomKind.SYMBOL:
                return self._convert_symbol(head.data, bodies, names)
            case AtomKind.SUM | AtomKind.PRODUCT:
                make_term = build.summation if kind is AtomKind.SUM else build.product
                return self._bind(make_term, lambda inner: self.convert(bodies[0], inner), bound, names)
            case AtomKind.MAXIMUM:
                make_term = lambda *arguments: build.extremum("max", *arguments)  # noqa: E731
                return self._bind(make_term, lambda inner: self.convert(bodies[0], inner), bound, names)
            case AtomKind.RECIPROCAL if exponent := match_argument(self.theory, bodies[0], AtomKind.EXP):
                return build.function("exp", self.convert(-exponent, names))
            case AtomKind.MATRIX:
                return self._convert_matrix(bodies[0], bound, names)
            case AtomKind.DETERMINANT | AtomKind.INVERSE | AtomKind.ROOT | AtomKind.MATRIX_POWER:
                return self._convert_matrix_function(kind, bound, bodies, names)
            case AtomKind.EXPECTATION | AtomKind.INTEGRAL | AtomKind.LIMIT | AtomKind.REAL_LIMIT:
                return self._convert_limiting_process(kind, bound, bodies, names)
            case AtomKind.DIVERGENT:  # has the value 0 where the refuter finds one, and otherwise none
                return build.multiply(_0, self._convert_limiting_process(head.data, bound, bodies, names))
            case AtomKind.OPTIMUM if not bodies[1]:
                name, variable = head.data
                self._bound_symbols.add(variable)
                optimum = build.optimum(name, self.convert(bodies[0], names), build.symbol(variable))
                self._bound_symbols.discard(variable)
                return build.entry(optimum, *(self.convert(index, names) for index in bodies[2:]))
        if bound:
            raise UnsupportedAtomError
        return _convert_function(kind, head.data, [self.convert(body, names) for body in bodies])

    def _convert_matrix_function(self, kind, bound, bodies, names):
        matrix = self._convert_matrix(bodies[0], bound, names)
        rest = [self.convert(body, names) for body in bodies[1:]]
        if kind is AtomKind.DETERMINANT:
            return build.determinant(matrix)
        if kind is AtomKind.INVERSE:
            singular = _indicate_zero(build.determinant(matrix))
            identity = build.multiply(singular.term, build.identity(matrix.shape.rows))
            regular = build.add(build.multiply(to_term(1 - singular), matrix), identity)
            return to_term(Formula(build.entry(build.inverse(regular), *rest)) * (1 - singular))
        return build.entry(
            build.root(matrix) if kind is AtomKind.ROOT else build.power(matrix, rest[0]), *rest[-2:]
        )

    def _convert_limiting_process(self, kind, bound, bodies, names):
        if kind is AtomKind.EXPECTATION:
            return self._convert_expectation(*bodies, names)
        if kind is AtomKind.LIMIT:
            return self._convert_series(*bodies, names)
        x = build.symbol(Symbol(f"x{bound[0]}"))
        body = self.convert(bodies[0], names | {bound[0]: x})
        if kind is AtomKind.REAL_LIMIT:
            return build.limit(body, x, build.INFINITY)
        return build.integral(body, x, *(self._convert_endpoint(end, names) for end in bodies[1:]))

    def _convert_series(self, partial_sum, names):
        summands = []
        for monomial, coefficient in partial_sum.terms.items():
            indices, factors = self.theory.flatten_sums(monomial, lambda _: True)
            if [self.theory.ranges[index] for index in indices] not in ([], [self.theory.build_symbol(LAST)]):
                raise UnsupportedAtomError
            summand = Poly({factors: coefficient})
            if contains_symbol(self.theory, summand, LAST):
                raise UnsupportedAtomError
            k = build.symbol(Symbol("k'", kind=Kind.INTEGER))
            term = self.convert(summand, names | dict.fromkeys(indices, k))
            summands.append(build.summation(term, k, _1, build.INFINITY) if indices else term)
        return build.add(_0, *summands)

    def _convert_expectation(self, body, given, names):
        """Conditioning on an event of probability 0 has no effect."""
        parts = {AtomKind.GIVEN: [], AtomKind.EVENT: []}
        for atom in given.atoms:
            (argument,) = self.theory.get_bodies(atom)
            parts.get(self.theory.get_head(atom).kind, []).append(self._convert_argument(argument, names))
        variables, events = parts.values()
        integrand = self.convert(body, names)
        if not events:
            return build.expectation(integrand, *variables)
        event = build.multiply(*events)
        probability = build.expectation(event, *variables)
        is_null = _indicate_zero(probability)
        weighted = Formula(build.expectation(build.multiply(event, integrand), *variables))
        return to_term(
            (weighted + is_null * Formula(build.expectation(integrand, *variables)))
            / (Formula(probability) + is_null)
        )


def _convert_function(kind, data, arguments):
    if kind is AtomKind.PI:
        return build.PI
    x = Formula(arguments[0]) if arguments else None
    match kind:
        case AtomKind.ZERO | AtomKind.POSITIVE:
            return build.indicator(x.term, "=" if kind is AtomKind.ZERO else ">", _0)
        case AtomKind.RECIPROCAL:
            return to_term((1 - _indicate_zero(x.term)) / (x + _indicate_zero(x.term)))
        case AtomKind.LOG:
            return to_term(call("log", call("abs", x) + _indicate_zero(x.term)))
        case AtomKind.SQRT:
            return to_term(call("sqrt", call("abs", x)))
        case AtomKind.POWER:
            return build.power(*arguments)
        case AtomKind.FUNCTION:
            return build.function(data, *arguments)
    if kind not in FUNCTIONS:
        raise UnsupportedAtomError
    return build.function(kind.value, *arguments)
