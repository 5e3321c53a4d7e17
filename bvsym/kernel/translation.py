"""Translation of a term to its normal form, which has the same value wherever the term is defined."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce

from bvsym.kernel.derivatives import Randomness, eliminate_derivatives, is_continuous
from bvsym.kernel.normal_form import expectations, scalars
from bvsym.kernel.normal_form.algebra import Algebra
from bvsym.kernel.normal_form.atoms import Numbering, variable_poly
from bvsym.kernel.normal_form.integrals import LAST, contains_symbol, get_infinity_sign, infinity
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, KernelLimitError, Poly
from bvsym.terms import build
from bvsym.terms.claims import Relation, get_free_symbols
from bvsym.terms.definedness import get_side_conditions, is_even_power
from bvsym.terms.formulas import Formula, Operand, to_term
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.shapes import SCALAR, Shape, Size
from bvsym.terms.substitution import expand_definitions, replace_args, substitute
from bvsym.terms.term import Kind, Op, Symbol, Term

Bindings = Mapping[Symbol, Poly]  # of the bound symbols


def bind_placeholders(arguments: Sequence[Poly]) -> tuple[list[Formula], Bindings]:
    bindings = {Symbol(f" argument {index}"): argument for index, argument in enumerate(arguments)}
    return [Formula(build.symbol(symbol)) for symbol in bindings], bindings


def bind_formula(formula: Callable[..., Operand], arguments: Sequence[Poly]) -> tuple[Term, Bindings]:
    """Apply a registry's `formula` to placeholder symbols, and bind those to `arguments`."""
    placeholders, bindings = bind_placeholders(arguments)
    return to_term(formula(*placeholders)), bindings


class Translator(Algebra):
    def __init__(self, budget: int, split: bool, numbering: Numbering) -> None:
        super().__init__(budget, split, numbering)
        self.randomness = Randomness(frozenset(), lambda _: False)
        self._translation_cache: dict[tuple[Term, frozenset[tuple[Symbol, Poly]]], Matrix] = {}

    def translate_matrix(self, term: Term, bindings: Bindings) -> Matrix:
        key = (term, frozenset(item for item in bindings.items() if item[0] in term.free))
        if key not in self._translation_cache:
            self.consume_budget(1)
            self._translation_cache[key] = self._translate_node(term, bindings)
        return self._translation_cache[key]

    def translate_scalar(self, term: Term, bindings: Bindings) -> Poly:
        return self.translate_matrix(term, bindings).poly

    def apply_function(self, name: str, *arguments: Poly) -> Poly:
        """Return the registered scalar function `name` at `arguments`."""
        if definition := FUNCTIONS[name].definition:
            return self.translate_scalar(*bind_formula(definition, arguments))
        if name in AtomKind:
            return self.build_atom(AtomKind(name), None, (), arguments)
        return self.build_atom(AtomKind.FUNCTION, name, (), arguments)

    def build_matrix(self, shape: Shape, entry: Callable[[Poly, Poly], Poly]) -> Matrix:
        return Matrix.from_entries(
            self, self.translate_size(shape.rows), self.translate_size(shape.columns), entry
        )

    def translate_arguments(self, term: Term, bindings: Bindings, as_symbols: bool = False) -> list[Poly]:
        """Return one polynomial for each component of `term`.

        With `as_symbols`, a matrix symbol is not expanded into entries.
        """
        term = term.unwrapped
        if term.op is Op.TUPLE:
            return [
                each for part in term.args for each in self.translate_arguments(part, bindings, as_symbols)
            ]
        if (
            term.op is Op.SYMBOL
            and term.data not in bindings
            and (as_symbols or (term.data.domain and not term.args))
        ):
            return [
                self.build_symbol(term.data, *self.translate_arguments(build.group(*term.args), bindings))
            ]
        matrix = self.translate_matrix(term, bindings)
        layout = (matrix.row is not None, matrix.column is not None)
        return [
            matrix.poly
            if matrix.scalar
            else self.build_atom(AtomKind.MATRIX, layout, matrix.indices, [matrix.poly])
        ]

    def translate_conditioning(self, terms: tuple[Term, ...], bindings: Bindings) -> Poly:
        events = [self.translate_scalar(term.args[0], bindings) for term in terms if term.op is Op.EVENT]
        others = self.translate_arguments(
            build.group(*(term for term in terms if term.op is not Op.EVENT)), bindings, True
        )
        happened = expectations.build_conditioning(
            self, [Poly.product(events)] if events else [], AtomKind.EVENT
        )
        return expectations.build_conditioning(self, others) + happened

    def build_mean(self, matrix: Matrix, given: Poly) -> Matrix:
        return matrix.map(lambda entry: expectations.expectation(self, entry, given))

    def build_covariance(self, left: Matrix, right: Matrix, given: Poly) -> Matrix:
        return (
            self.build_mean(left @ right.T, given)
            - self.build_mean(left, given) @ self.build_mean(right, given).T
        )

    def _translate_node(self, term: Term, bindings: Bindings) -> Matrix:
        args = term.args

        def operand(index: int) -> Matrix:
            return self.translate_matrix(args[index], bindings)

        match term.op:
            case Op.NAMED:
                return operand(0)
            case Op.SYMBOL if term.data not in bindings:
                return self._translate_application(
                    term, lambda *indices: self.build_symbol(term.data, *indices), bindings
                )
            case Op.OPAQUE:
                return self._translate_application(
                    term, lambda *indices: self.build_atom(AtomKind.OPAQUE, term.data, (), indices), bindings
                )
            case Op.ADD:
                parts = [self.translate_matrix(arg, bindings) for arg in args]
                return self.build_matrix(
                    term.shape, lambda i, j: Poly.sum(part.get_entry(i, j) for part in parts)
                )
            case Op.MULTIPLY:
                scale = Poly.product(self.translate_scalar(arg, bindings) for arg in args if arg.scalar)
                chain = [self.translate_matrix(arg, bindings) for arg in args if not arg.scalar]
                result = reduce(Matrix.__matmul__, chain) if chain else Matrix(self, ONE)
                return result if scale == ONE else result * scale
            case Op.DIVIDE:
                return operand(0) * self._translate_reciprocal(args[1], bindings)
            case Op.POWER if not term.scalar:
                return operand(0).power(operand(1).poly)
            case Op.ZERO | Op.ONES:
                return self.build_matrix(term.shape, lambda i, j: ONE if term.op is Op.ONES else ZERO)
            case Op.IDENTITY:
                return Matrix.identity(self, self.translate_size(term.shape.rows))
            case Op.BASIS:
                return self.build_matrix(term.shape, lambda i, _: self.indicate_zero(i - operand(0).poly))
            case Op.TRANSPOSE:
                return operand(0).T
            case Op.INVERSE:
                return self._translate_inverse(args[0], bindings)
            case Op.ROOT:
                return operand(0).root
            case Op.DIAGONAL if operand(0).column is None:
                return self.build_matrix(
                    term.shape, lambda i, j: self.indicate_zero(i - j) * operand(0).get_entry(i, ONE)
                )
            case Op.DIAGONAL:
                return operand(0).diagonal
            case Op.HADAMARD:
                return operand(0).with_entries(
                    lambda i, j: operand(0).get_entry(i, j) * operand(1).get_entry(i, j)
                )
            case Op.BLOCK:
                return self.build_matrix(
                    term.shape, lambda i, j: self._translate_block_entry(term, bindings, i, j)
                )
            case Op.SUM | Op.INTEGRAL:
                return self.build_matrix(
                    term.shape, lambda i, j: self._translate_big_operator(term, bindings, i, j)
                )
            case Op.DERIVATIVE | Op.AT:
                return self.translate_matrix(
                    eliminate_derivatives(expand_definitions(term), self.randomness), bindings
                )
            case Op.OPTIMUM:
                return self._translate_optimum(term, bindings)
            case Op.EXPECTATION:
                return self.build_mean(operand(0), self.translate_conditioning(term.given, bindings))
            case Op.COVARIANCE:
                return self.build_covariance(
                    operand(0), operand(1), self.translate_conditioning(term.given, bindings)
                )
        return Matrix(self, self._translate_scalar_node(term, bindings))

    def _translate_scalar_node(self, term: Term, bindings: Bindings) -> Poly:
        args, data = term.args, term.data
        if is_even_power(term):
            squared = self.translate_matrix(args[0].unwrapped.args[0], bindings).squared_norm
            return scalars.power(self, squared, self.translate_scalar(args[1], bindings) * Fraction(1, 2))
        match term.op:
            case Op.NUMBER:
                return Poly.of(data)
            case Op.CONSTANT if data != "infinity":
                return scalars.pi(self) if data == "pi" else scalars.exp(self, ONE)
            case Op.SYMBOL if term.scalar and not args:
                return bindings[data]
            case Op.POWER:
                base, exponent = (self.translate_scalar(arg, bindings) for arg in args)
                if (fixed := exponent.constant) is not None and fixed.denominator == 2:
                    return scalars.integer_power(self, scalars.sqrt(self, base), fixed.numerator)
                if fixed is not None and fixed.denominator == 1 and fixed < 0:
                    return self._translate_reciprocal(args[0], bindings) ** -int(fixed)
                return scalars.power(self, base, exponent)
            case Op.FUNCTION:
                return self.apply_function(data, *(self.translate_scalar(arg, bindings) for arg in args))
            case Op.ENTRY:
                return self.translate_matrix(args[0], bindings).get_entry(
                    *(self.translate_scalar(arg, bindings) for arg in args[1:])
                )
            case Op.TRACE:
                return self.translate_matrix(args[0], bindings).trace
            case Op.DETERMINANT:
                return self._translate_determinant(args[0], bindings)
            case Op.NORM if data == 2:
                return scalars.sqrt(self, self.translate_matrix(args[0], bindings).squared_norm)
            case Op.NORM:
                return (
                    self.translate_matrix(args[0], bindings)
                    .map(lambda entry: scalars.absolute(self, entry))
                    .total
                )
            case Op.LIMIT:
                return self._translate_limit(term, bindings)
            case Op.EXTREMUM:
                return self._translate_extremum(term, bindings)
            case Op.PRODUCT:
                return self._translate_big_operator(term, bindings, ONE, ONE)
            case Op.INDICATOR:
                difference = self.translate_scalar(args[1], bindings) - self.translate_scalar(
                    args[0], bindings
                )
                equal = ZERO if data == "<" else self.indicate_zero(difference)
                if data in ("=", "!="):
                    return equal if data == "=" else 1 - equal
                return self.indicate_positive(difference) + equal
        raise KernelLimitError

    def _translate_application(self, term: Term, entry: Callable[..., Poly], bindings: Bindings) -> Matrix:
        own = self.translate_arguments(build.group(*term.args), bindings)
        is_indexed = [count != Size(1) for count in term.shape]
        return self.build_matrix(
            term.shape, lambda *at: entry(*own, *(k for k, w in zip(at, is_indexed, strict=True) if w))
        )

    def _translate_reciprocal(self, term: Term, bindings: Bindings) -> Poly:
        """Invert `term` factor by factor, which avoids expanding and refactorizing it."""
        term = term.unwrapped
        if term.op is Op.MULTIPLY and all(arg.scalar for arg in term.args):
            return Poly.product(self._translate_reciprocal(arg, bindings) for arg in term.args)
        if term.op is Op.DIVIDE:
            return self._translate_reciprocal(term.args[0], bindings) * self.translate_scalar(
                term.args[1], bindings
            )
        return scalars.reciprocal(self, self.translate_scalar(term, bindings))

    def _translate_inverse(self, term: Term, bindings: Bindings) -> Matrix:
        term = term.unwrapped
        if term.scalar:
            return Matrix(self, self._translate_reciprocal(term, bindings))
        if term.op in (Op.INVERSE, Op.IDENTITY):
            return self.translate_matrix(term.args[0] if term.args else term, bindings)
        if factors := get_square_factors(term):
            return self.translate_matrix(build.multiply(*map(build.inverse, reversed(factors))), bindings)
        return self.translate_matrix(term, bindings).inverse

    def _translate_determinant(self, term: Term, bindings: Bindings) -> Poly:
        term = term.unwrapped
        if term.op is Op.INVERSE:
            return scalars.reciprocal(self, self._translate_determinant(term.args[0], bindings))
        if not term.scalar and (factors := get_square_factors(term)):
            order = self.translate_size(term.shape.rows)
            parts = ((self._translate_determinant(factor, bindings), factor.scalar) for factor in factors)
            return Poly.product(
                scalars.power(self, part, order) if scalar else part for part, scalar in parts
            )
        return self.translate_matrix(term, bindings).determinant

    def _translate_block_entry(self, term: Term, bindings: Bindings, i: Poly, j: Poly) -> Poly:
        entry, above = ZERO, ZERO
        for row in build.get_block_rows(term):
            before = ZERO
            for part in (self.translate_matrix(arg, bindings) for arg in row):
                here = self.indicate_between(ONE, i - above, part.rows) * self.indicate_between(
                    ONE, j - before, part.columns
                )
                entry += here * part.get_entry(i - above, j - before)
                before += part.columns
            above += part.rows
        return self.propagate_equalities(entry)

    def _translate_big_operator(self, term: Term, bindings: Bindings, i: Poly, j: Poly) -> Poly:
        body, variable, *limits = term.args
        if term.op is Op.INTEGRAL:
            point = self.create_variable(None)
            entry = self.translate_matrix(body, {**bindings, variable.data: variable_poly(point)}).get_entry(
                i, j
            )
            return self.build_atom(
                AtomKind.INTEGRAL,
                None,
                [point],
                [entry, *(self.translate_endpoint(end, bindings) for end in limits)],
            )
        if limits[1].unwrapped is build.INFINITY:
            partial = replace_args(term, (body, variable, limits[0], build.symbol(LAST), *limits[2:]))
            held = (index for symbol in term.free & bindings.keys() for index in bindings[symbol].variables)
            if any(contains_symbol(self, self.ranges[index] or ZERO, LAST) for index in held):
                raise KernelLimitError  # a series in the index of another
            return self.build_atom(
                AtomKind.LIMIT, None, (), [self._translate_big_operator(partial, bindings, i, j)]
            )
        first, last, *skipped = (self.translate_scalar(limit, bindings) for limit in limits)
        parts = []
        for index, inside in self.cover_integer_range(first, last):
            inside *= Poly.product(1 - self.indicate_zero(index - skip) for skip in skipped)
            entry = inside * self.translate_matrix(body, {**bindings, variable.data: index}).get_entry(i, j)
            if term.op is Op.SUM:
                parts.append(self.sum_over(entry, *index.variables))
            else:
                entry = self.propagate_equalities(entry + 1 - inside)
                parts.append(scalars.product(self, entry, *index.variables) if index.variables else entry)
        return Poly.sum(parts) if term.op is Op.SUM else Poly.product(parts)

    def _translate_extremum(self, term: Term, bindings: Bindings) -> Poly:
        body, variable, *ends = term.args
        first, last = (self.translate_scalar(end, bindings) for end in ends)
        (index, inside), *others = self.cover_integer_range(ONE, last - first + 1)
        if others or inside != ONE:
            raise KernelLimitError
        sign = 1 if term.data == "max" else -1
        value = self.translate_scalar(body, {**bindings, variable.data: index + first - 1}) * sign
        return (scalars.maximum_over(self, value, *index.variables) if index.variables else value) * sign

    def _translate_limit(self, term: Term, bindings: Bindings) -> Poly:
        """Translate the body and its domain violations along each path on which t tends to infinity."""
        body, variable, point = term.args
        name, is_integer = variable.data.name, variable.data.kind is not Kind.REAL
        is_size = any(name in dict(size.parts) for node in body.walk() for size in node.shape)
        if is_size or variable.data in self.randomness.parameters or variable.random:
            raise KernelLimitError
        t, end = self.create_variable(None), self.translate_endpoint(point, bindings)
        if sign := get_infinity_sign(self, end):
            paths = [variable_poly(t) * sign]
        elif is_integer:
            raise KernelLimitError
        else:
            step = scalars.reciprocal(self, variable_poly(t))
            paths = [end + step * side for side in ([term.data] if term.data else [1, -1])]
        parts = (body, _count_domain_violations(body, variable.data))
        bodies = [
            self.translate_scalar(part, {**bindings, variable.data: x}) for x in paths for part in parts
        ]
        return self.build_atom(AtomKind.REAL_LIMIT, is_integer, [t], bodies)

    def _translate_optimum(self, term: Term, bindings: Bindings) -> Matrix:
        variable = term.args[1]
        depth = sum(node.op is Op.OPTIMUM for node in term.walk())
        best = Symbol(f" best {depth}", variable.shape, is_bound=True)
        body = substitute(term.args[0], {variable: build.symbol(best)})
        violations = _count_domain_violations(body, best)
        # What holds almost surely at each point holds at all points at once only if it is continuous.
        if (
            variable.data in self.randomness.parameters
            or violations.random
            or (body.random and not is_continuous(body, best))
        ):
            raise KernelLimitError
        return self.build_optimum(
            term.data,
            best,
            self.translate_scalar(body, bindings),
            self.translate_scalar(violations, bindings),
        )

    def build_optimum(self, name: str, best: Symbol, objective: Poly, violations: Poly) -> Matrix:
        shape = best.shape if name.startswith("arg") else SCALAR
        return self.build_matrix(
            shape,
            lambda i, j: self.build_atom(AtomKind.OPTIMUM, (name, best), (), [objective, violations, i, j]),
        )

    def translate_endpoint(self, term: Term, bindings: Bindings) -> Poly:
        """Translate an end of an interval, the only position in which an `infinity` atom may occur."""
        sign, _ = build.split_infinity(term)
        return infinity(self) * sign if sign else self.translate_scalar(term, bindings)


def _count_domain_violations(body: Term, variable: Symbol) -> Term:
    """Return a term that counts the side conditions of `body` on `variable` that fail."""
    counts = [build.number(0)]
    for claim in get_side_conditions(Relation(body, "=", body)):
        if variable in get_free_symbols(claim):
            sign = {"positive": "<=", "nonnegative": "<", "nonzero": "="}.get(getattr(claim, "predicate", ""))
            real = any(
                variable_range.variable.data.kind is Kind.REAL for variable_range in claim.scope.ranges
            )
            if not sign or real or claim.scope.distinct:
                raise KernelLimitError
            counts.append(build.indicator(claim.terms[0], sign, build.number(0)))
            for variable_range in reversed(claim.scope.ranges):
                counts[-1] = build.summation(counts[-1], *variable_range)
    return build.add(*counts)


def get_square_factors(term: Term) -> list[Term]:
    """Return the scalar and square factors of the square matrix `term`, or [] if it has fewer than two."""
    if term.op is Op.DIVIDE:
        return [build.inverse(term.args[1]), term.args[0]]
    if term.op is Op.POWER and (exponent := build.get_rational_value(term.args[1])) in range(2, 9):
        return [term.args[0]] * int(exponent or 0)
    if term.op is not Op.MULTIPLY:
        return []
    factors = [arg for arg in term.args if arg.scalar]
    run: list[Term] = []
    for arg in (arg for arg in term.args if not arg.scalar):
        run.append(arg)
        if arg.shape.columns == term.shape.rows:
            factors.append(build.multiply(*run))
            run = []
    return factors if len(factors) > 1 else []
