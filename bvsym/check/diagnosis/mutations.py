"""Mutations of a term that each undo one common mistake."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

from bvsym.terms import build
from bvsym.terms.latex import to_latex
from bvsym.terms.substitution import replace_args, substitute
from bvsym.terms.term import BINDERS, Kind, Op, Term

_ONE, _TWO = build.number(1), build.number(2)
_MAX_QUOTE_LENGTH = 60
_MAX_SIZE_FACTORS, _MAX_FACTORS, _MAX_MATRICES, _MAX_SYMBOLS = 3, 8, 4, 8
_SUMMAND_PARENTS = (Op.ADD, Op.POWER, Op.FUNCTION, Op.BLOCK)
_LINEAR = (Op.EXPECTATION, Op.SUM, Op.TRACE, Op.INTEGRAL)


class MutationKind(Enum):
    """How strongly a mutation that makes a step true indicates a mistake."""

    ARITHMETIC = auto()  # a sign, a number or an exponent: no natural premise makes both forms equal
    SYMMETRY = auto()  # a transpose or an order of factors: both forms are equal for special matrices
    IDEMPOTENCE = auto()  # a square: both forms are equal for a projection or an indicator
    OPERAND = auto()  # a symbol or an operand: both forms are equal if it has a special value
    REWRITE = auto()  # a new side: every false step has one


class Mutation(NamedTuple):
    """A replacement `term`; `template` has one `{}` for each term of `quoted`."""

    term: Term
    template: str
    quoted: tuple[Term, ...] = ()
    kind: MutationKind = MutationKind.ARITHMETIC

    @property
    def description(self) -> str:
        texts = map(to_latex, self.quoted)
        return self.template.format(
            *(text if len(text) <= _MAX_QUOTE_LENGTH else "one term" for text in texts)
        )


type Mutator = Callable[[Term], Iterator[Mutation]]


def list_common_mutators(sides: Sequence[Term]) -> list[Mutator]:
    """Return the mutators for the most common mistakes in a relation between `sides`.

    None of them removes a symbol or introduces one other than a size.
    """
    nodes = [*_walk_written(side) for side in sides]
    sizes = [*dict.fromkeys(node for node in nodes if node.op is Op.SYMBOL and build.is_integer(node))]
    sizes = [size for size in sizes if size.data.kind is Kind.NATURAL][:_MAX_SIZE_FACTORS]
    local = (_swap_operands, _mutate_transposes, _shift_size, _mutate_squares, _mutate_inverses, _undouble)
    return [
        _apply_to_summands(_flip_sign),
        _shift_denominators,
        *map(_apply_to_subterms, local),
        _apply_to_summands(lambda term: _rescale(term, [_TWO, *sizes])),
    ]


def list_rare_mutators(sides: Sequence[Term]) -> list[Mutator]:
    """Return the remaining mutators for a relation between `sides`, the most probable first."""
    nodes = [*_walk_written(side) for side in sides]
    denominators = [node.args[1] for side in sides for node in side.walk() if node.op is Op.DIVIDE]
    squares = [node for node in nodes if _is_square(node) and node.scalar and node.args[0].op is Op.SYMBOL]
    names = [*dict.fromkeys(node for node in nodes if node.op in (Op.SYMBOL, Op.NAMED))]
    scalars = [name for name in names if name.scalar and not name.args]
    atoms = [node for node in nodes if node in names or (node.op is Op.INVERSE and node.args[0] in names)]
    matrices = [
        *dict.fromkeys(atom for atom in atoms if not atom.scalar and atom.shape == atom.shape.transposed)
    ]
    scales = [*dict.fromkeys([*denominators, *squares, *scalars])][:_MAX_FACTORS]
    return [
        _apply_to_subterms(_insert_root),
        _apply_to_summands(lambda term: _rescale(term, scales)),
        *map(_apply_to_subterms, (_mutate_numbers, _drop_operands, _scale_arguments, _mutate_functions)),
        _apply_to_subterms(lambda term: _insert_matrices(term, matrices[:_MAX_MATRICES])),
        _apply_to_subterms(lambda term: _replace_symbol(term, names)),
    ]


def scale_term(term: Term, factor: Fraction) -> Term:
    """Multiply `term` by `factor`, which is merged into a leading numeric coefficient."""
    if term.op is Op.NUMBER:
        return build.number(term.data * factor)
    rest = term.args if term.op is Op.MULTIPLY else (term,)
    if rest[0].op is Op.NUMBER:
        factor, rest = factor * rest[0].data, rest[1:]
    return build.multiply(*([] if factor == 1 else [build.number(factor)]), *rest)


def get_summands(term: Term) -> tuple[Term, ...]:
    return term.args if term.op is Op.ADD else (term,)


def negate_term(term: Term) -> Term:
    """Negate `term`, by reversing a difference where there is one."""
    if term.op is Op.MULTIPLY and not is_negative(term):
        for index, factor in enumerate(term.args):
            if factor.op is Op.ADD and any(map(is_negative, factor.args)):
                return replace_args(term, _replace_argument(term, index, negate_term(factor)))
    parts = [scale_term(part, Fraction(-1)) for part in get_summands(term)]
    return build.add(*(sorted(parts, key=is_negative) if is_negative(parts[0]) else parts))


def is_negative(term: Term) -> bool:
    """Return whether `term` is written with a leading minus sign."""
    first = term.args[0] if term.op is Op.MULTIPLY else term
    return bool(first.op is Op.NUMBER and first.data < 0)


def _get_operand_indices(term: Term) -> list[int]:
    """Return the indices of the arguments of `term` that are written values, not variables or conditions."""
    if term.op in (Op.NAMED, Op.BASIS):
        return []
    if term.op is Op.SYMBOL:  # f(-x) = f(x) is a natural premise, but f(a - b) = f(a + b) is none
        return [
            index
            for index, argument in enumerate(term.args)
            if argument.op is Op.ADD and not term.data.domain
        ]
    if term.op in (Op.EXPECTATION, Op.DERIVATIVE, Op.ENTRY):
        return [0]
    if term.op is Op.COVARIANCE:
        return [0, 1]
    return [index for index in range(len(term.args)) if index != 1 or term.op not in BINDERS]


def _walk_written(term: Term) -> Iterator[Term]:
    yield term
    for index in _get_operand_indices(term):
        yield from _walk_written(term.args[index])


def _replace_argument(term: Term, index: int, *new: Term) -> tuple[Term, ...]:
    return (*term.args[:index], *new, *term.args[index + 1 :])


def _apply_to_subterms(mutator: Mutator) -> Mutator:
    """Lift `mutator` to each written subterm, inner ones first since their edits are smaller."""

    def visit(term: Term) -> Iterator[Mutation]:
        for index in _get_operand_indices(term):
            for mutation in visit(term.args[index]):
                yield mutation._replace(
                    term=replace_args(term, _replace_argument(term, index, mutation.term))
                )
        yield from (mutation for mutation in mutator(term) if mutation.term.shape == term.shape)

    return visit


def _apply_to_summands(mutator: Mutator) -> Mutator:
    """Lift `mutator` to the whole term, and to each operand of a sum, a power, a function or a matrix."""

    def mutate_operands(term: Term) -> Iterator[Mutation]:
        for index in _get_operand_indices(term) if term.op in _SUMMAND_PARENTS else ():
            operand = term.args[index]
            if term.op is not Op.POWER or (operand.free and (index or operand.op is Op.MULTIPLY)):
                for mutation in mutator(operand):
                    arguments = _replace_argument(term, index, mutation.term)
                    yield mutation._replace(term=replace_args(term, arguments))

    def visit(term: Term) -> Iterator[Mutation]:
        yield from mutator(term)
        yield from _apply_to_subterms(mutate_operands)(term)

    return visit


def _flip_sign(term: Term) -> Iterator[Mutation]:
    yield Mutation(scale_term(term, Fraction(-1)), "the sign of {} is reversed", (_strip_sign(term),))


def _strip_sign(term: Term) -> Term:
    return scale_term(term, Fraction(-1)) if is_negative(term) else term


def _rescale(term: Term, scales: list[Term]) -> Iterator[Mutation]:
    magnitude = _strip_sign(term)
    sign = Fraction(1 if magnitude is term else -1)
    for scale in scales:
        if scale.op is Op.NUMBER and scale.data:
            larger, smaller = scale_term(term, scale.data), scale_term(term, 1 / scale.data)
        else:
            rest = (
                magnitude.args if magnitude.op is Op.MULTIPLY else () if magnitude is _ONE else (magnitude,)
            )
            larger = scale_term(build.multiply(scale, *rest), sign)
            smaller = scale_term(build.divide(magnitude, scale), sign)
        kind = MutationKind.ARITHMETIC if build.is_integer(scale) else MutationKind.OPERAND
        yield Mutation(larger, "{} lacks a factor {}", (magnitude, scale), kind)
        yield Mutation(smaller, "{} must be divided by {}", (magnitude, scale), kind)


def _try_multiply(factors: Sequence[Term]) -> Iterator[Term]:
    try:
        yield build.multiply(*factors) if factors else _ONE
    except ValueError:
        return


def _swap_operands(term: Term) -> Iterator[Mutation]:
    if term.op is Op.MULTIPLY:
        chain = [index for index, factor in enumerate(term.args) if not factor.scalar]
        pairs = [(a, b) for a in chain for b in chain if a < b] if len(chain) <= 6 else []
        for a, b in pairs:
            factors = list(term.args)
            factors[a], factors[b] = factors[b], factors[a]
            for product in _try_multiply(factors):
                yield Mutation(
                    product, "{} and {} are swapped", (term.args[a], term.args[b]), MutationKind.SYMMETRY
                )
    elif term.op is Op.DIVIDE and term.scalar:
        yield Mutation(build.divide(*reversed(term.args)), "{} is upside down", (term,))
    elif term.op is Op.COVARIANCE:
        swapped = build.covariance(term.args[1], term.args[0], *term.given, template=term.data)
        yield Mutation(swapped, "the arguments of {} are swapped", (term,), MutationKind.SYMMETRY)


def _toggle_transpose(term: Term) -> Term:
    return term.args[0] if term.op is Op.TRANSPOSE else build.transpose(term)


def _mutate_transposes(term: Term) -> Iterator[Mutation]:
    if term.op is Op.TRANSPOSE:
        yield Mutation(term.args[0], "{} must not be transposed", term.args, MutationKind.SYMMETRY)
    elif not term.scalar and term.op is not Op.MULTIPLY:
        yield Mutation(build.transpose(term), "{} lacks a transpose", (term,), MutationKind.SYMMETRY)
    if term.op is Op.MULTIPLY:
        for product in _try_multiply(
            [part if part.scalar else _toggle_transpose(part) for part in term.args]
        ):
            yield Mutation(
                product, "the transposes in {} are on the wrong factors", (term,), MutationKind.SYMMETRY
            )


def _generate_adjacent_sizes(size: Term) -> Iterator[Term]:
    if size.op is Op.SYMBOL and size.data.kind is Kind.NATURAL:
        yield from (build.subtract(size, _ONE), build.add(size, _ONE))
    elif size.op is Op.ADD and size.args[-1].op is Op.NUMBER and build.is_integer(size):
        yield build.add(*size.args[:-1])


def _shift_size(term: Term) -> Iterator[Mutation]:
    for other in _generate_adjacent_sizes(term):
        yield Mutation(other, "{} should be {}", (term, other))


def _shift_denominators(term: Term) -> Iterator[Mutation]:
    """Shift the same size by one in every denominator of `term`."""
    for size in dict.fromkeys(node.args[1] for node in _walk_written(term) if node.op is Op.DIVIDE):
        for other in _generate_adjacent_sizes(size):
            fractions = [
                node for node in _walk_written(term) if node.op is Op.DIVIDE and node.args[1] is size
            ]
            changed = substitute(term, {node: build.divide(node.args[0], other) for node in fractions})
            yield Mutation(changed, "the denominator {} should be {}", (size, other))


def _is_square(term: Term) -> bool:
    return term.op is Op.POWER and term.args[1] is _TWO


def _mutate_squares(term: Term) -> Iterator[Mutation]:
    is_symbol = (term.args[0] if _is_square(term) else term).op is Op.SYMBOL
    kind = (
        MutationKind.IDEMPOTENCE
        if not term.scalar or (is_symbol and term.random)
        else MutationKind.ARITHMETIC
    )
    if _is_square(term):
        base = term.args[0]
        yield Mutation(base, "{} must not be squared", (base,), kind)
        if base.op in _LINEAR and base.args[0].scalar:
            inside = replace_args(base, _replace_argument(base, 0, build.power(base.args[0], _TWO)))
            yield Mutation(inside, "the square in {} belongs inside", (term,))
    elif term.op is Op.FUNCTION and term.data == "sqrt":
        yield Mutation(term.args[0], "{} must not be under a root", term.args)
    elif term.op in _LINEAR and term.scalar and _is_square(term.args[0]):
        outside = build.power(replace_args(term, _replace_argument(term, 0, term.args[0].args[0])), _TWO)
        yield Mutation(outside, "the square in {} belongs outside", (term,))
    if term.op is not Op.NUMBER and term.shape.rows == term.shape.columns:
        yield Mutation(build.power(term, _TWO), "{} lacks a square", (term,), kind)


def _insert_root(term: Term) -> Iterator[Mutation]:
    if term.scalar and term.op is not Op.NUMBER:
        yield Mutation(build.root(term), "{} lacks a square root", (term,))


def _mutate_inverses(term: Term) -> Iterator[Mutation]:
    if term.op is Op.INVERSE:
        yield Mutation(term.args[0], "{} must not be inverted", term.args)
    elif term.op is not Op.NUMBER and term.shape.rows == term.shape.columns:
        yield Mutation(build.inverse(term), "{} lacks an inverse", (term,))


def _mutate_numbers(term: Term) -> Iterator[Mutation]:
    if term.op is Op.NUMBER and term.data.denominator == 1 and term.data > 0:
        for value in dict.fromkeys((term.data + 1, term.data - 1, term.data * 2)):
            if value:
                yield Mutation(build.number(value), "{} should be {}", (term, build.number(value)))
    elif term.scalar and term.free and term.op is not Op.MULTIPLY:
        yield Mutation(
            build.function("abs", term), "{} lacks an absolute value", (term,), MutationKind.OPERAND
        )


def _scale_arguments(term: Term) -> Iterator[Mutation]:
    """Scale each argument of a defined function, in its expanded body too."""
    for argument in term.args[1:] if term.op is Op.NAMED else ():
        if argument.op is Op.SYMBOL and argument.data.kind is Kind.REAL:
            for factor in (-1, 2, Fraction(1, 2)):
                other = substitute(term, {argument: scale_term(argument, Fraction(factor))})
                yield Mutation(other, "{} should be {}", (term, other))


def _insert_matrices(term: Term, matrices: list[Term]) -> Iterator[Mutation]:
    for index, factor in enumerate(term.args[:-1] if term.op is Op.MULTIPLY else ()):
        for matrix in (item for item in matrices if item.shape.rows == factor.shape.columns):
            for product in _try_multiply(_replace_argument(term, index, factor, matrix)):
                yield Mutation(product, "{} lacks a factor {}", (term, matrix), MutationKind.OPERAND)


def _replace_symbol(term: Term, names: list[Term]) -> Iterator[Mutation]:
    for other in names[:_MAX_SYMBOLS] if term in names else ():
        yield Mutation(other, "{} should be {}", (term, other), MutationKind.OPERAND)


def _drop_operands(term: Term) -> Iterator[Mutation]:
    kind = MutationKind.OPERAND
    if term.op is Op.DIVIDE:
        yield Mutation(term.args[0], "{} must not be divided by {}", term.args, kind)
    for index, operand in enumerate(term.args):
        rest = _replace_argument(term, index)
        if term.op is Op.ADD:
            yield Mutation(build.add(*rest), "the term {} does not belong", (_strip_sign(operand),), kind)
            for product in _try_multiply([*map(_strip_sign, term.args)]) if len(rest) == index == 1 else ():
                yield Mutation(product, "{} should be a product", (term,), kind)
        elif term.op is Op.MULTIPLY:
            for product in _try_multiply(rest):
                yield Mutation(product, "the factor {} does not belong", (operand,), kind)


def _undouble(term: Term) -> Iterator[Mutation]:
    if term.op is Op.FUNCTION and (inner := term.args[0]).op is Op.FUNCTION and inner.data == term.data:
        yield Mutation(inner, "the function in {} is applied twice", (term,))


def _mutate_functions(term: Term) -> Iterator[Mutation]:
    if term.op is Op.FUNCTION and len(term.args) == 1:
        yield Mutation(term.args[0], "{} should be {}", (term, term.args[0]), MutationKind.OPERAND)
    elif term.scalar and term.free and term.op is not Op.ADD:
        yield Mutation(build.function("log", term), "{} lacks a logarithm", (term,))
