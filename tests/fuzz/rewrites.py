"""Rewrite rules that are independent of the prover.

Each yields the terms that a node may be rewritten to.

The sound ones hold wherever both sides are defined. The plausible ones hold only under some declarations.
"""

from fractions import Fraction

from bvsym.terms import build as b
from bvsym.terms.shapes import ONE
from bvsym.terms.substitution import replace_args, substitute
from bvsym.terms.term import Kind, Op
from tests.fuzz.environment import Y, Z, mean, mul, n, num, one, square, two, variance, zero

T, fn = b.transpose, b.function
half = num(Fraction(1, 2))
_LINEAR = (
    Op.TRANSPOSE,
    Op.TRACE,
    Op.SUM,
    Op.INTEGRAL,
    Op.DERIVATIVE,
    Op.EXPECTATION,
    Op.ENTRY,
    Op.COVARIANCE,
)


def _replace_operand(node, inner):
    """The same operator on another operand of that shape."""
    return replace_args(node, (inner, *node.args[1:]))


def _split_product(node):
    """A product as two factors, if it may be split after its first."""
    if node.op is Op.MULTIPLY and (
        node.args[0].scalar or all(map(_is_square, node.args)) or len(node.args) == 2
    ):
        return node.args[0], mul(*node.args[1:])
    return None


def _is_square(node):
    return node.shape.rows == node.shape.columns and not node.scalar


def _is_function(node, name):
    return node.op is Op.FUNCTION and node.data == name


def _make_fresh_index(node):
    taken = {part.data.name for part in node.walk() if part.op is Op.SYMBOL}
    return b.index(next(name for name in (f"k_{number}" for number in range(99)) if name not in taken))


def _is_constant_under(node, factor):
    if node.op in (Op.SUM, Op.INTEGRAL, Op.DERIVATIVE):
        variable = node.args[1]
        return factor.free.isdisjoint((variable.args[0] if variable.op is Op.ENTRY else variable).free)
    return not factor.random or node.op not in (Op.EXPECTATION, Op.COVARIANCE) or factor in node.given


def generate_sound_rewrites(node):
    for rule in (
        _rewrite_algebra,
        _rewrite_linearity,
        _rewrite_matrices,
        _rewrite_functions,
        _rewrite_sums,
        _rewrite_calculus,
        _rewrite_moments,
    ):
        yield from ((rule.__name__[1:], new) for new in rule(node))


def _rewrite_algebra(node):
    args = node.args
    if node.op is Op.ADD:
        yield b.add(*reversed(args))
    if pair := _split_product(node):
        left, right = pair
        if left.scalar or right.scalar:
            yield mul(right, left)
        if left.op is Op.ADD:
            yield b.add(*(mul(part, right) for part in left.args))
        if right.op is Op.ADD:
            yield b.add(*(mul(left, part) for part in right.args))
    if node.op is Op.DIVIDE:
        yield mul(b.power(args[1], num(-1)), args[0])
        yield b.divide(mul(args[1], args[0]), square(args[1]))
    if node.op is Op.POWER:
        base, exponent = args
        if exponent in (two, num(3)):
            yield mul(*[base] * int(exponent.data))
        if base.scalar:
            yield b.divide(b.power(base, b.add(exponent, one)), base)
            yield fn("exp", mul(exponent, fn("log", base)))
        if base.scalar and (pair := _split_product(base)) and pair[0].scalar:
            yield mul(*(b.power(part, exponent) for part in pair))
    if node.op is Op.NAMED:
        yield args[0]


def _rewrite_linearity(node):
    if node.op in _LINEAR:
        inner = node.args[0]
        if inner.op is Op.ADD:
            yield b.add(*(_replace_operand(node, part) for part in inner.args))
        if (pair := _split_product(inner)) and pair[0].scalar and _is_constant_under(node, pair[0]):
            yield mul(pair[0], _replace_operand(node, pair[1]))
        if (
            inner.op is Op.SUM
            and all(_is_constant_under(node, x) for x in inner.args[1:])
            and inner.args[1].data not in node.free
        ):
            body, index, *limits = inner.args
            yield b.summation(_replace_operand(node, body), index, limits[0], limits[1], limits[2:])


def _rewrite_matrices(node):
    if node.op not in (
        Op.TRANSPOSE,
        Op.INVERSE,
        Op.TRACE,
        Op.DETERMINANT,
        Op.NORM,
        Op.ENTRY,
        Op.ROOT,
        Op.HADAMARD,
    ):
        return
    inner, index = node.args[0], _make_fresh_index(node)
    pair = _split_product(inner)
    both = pair is not None and not (pair[0].scalar or pair[1].scalar)
    squares = both and pair[0].shape == pair[1].shape
    rows = b.size(inner.shape.rows)
    match node.op:
        case Op.TRANSPOSE:
            yield from [mul(T(pair[1]), T(pair[0]))] if both else []
            yield from [b.inverse(T(inner.args[0]))] if inner.op is Op.INVERSE else []
        case Op.INVERSE:
            yield mul(b.inverse(mul(T(inner), inner)), T(inner))
            yield from [mul(b.inverse(pair[1]), b.inverse(pair[0]))] if squares else []
            if inner.op is Op.ADD and len(inner.args) == 2:
                first = b.inverse(inner.args[0])
                yield b.subtract(first, mul(first, inner.args[1], node))
        case Op.TRACE:
            yield b.trace(T(inner))
            yield b.summation(b.entry(inner, index, index), index, one, rows)
            yield from [b.trace(mul(pair[1], pair[0]))] if both else []
        case Op.DETERMINANT:
            yield b.determinant(T(inner))
            yield b.divide(one, b.determinant(b.inverse(inner)))
            yield from [mul(*map(b.determinant, pair))] if squares else []
            yield from (
                [mul(b.power(pair[0], rows), b.determinant(pair[1]))] if pair and pair[0].scalar else []
            )
        case Op.NORM:
            yield from [fn("sqrt", b.trace(mul(T(inner), inner)))] if node.data == 2 else []
            if pair and pair[0].scalar:
                yield mul(fn("abs", pair[0]), b.norm(pair[1], node.data))
        case Op.ENTRY:
            _, row, column = node.args
            yield b.entry(T(inner), column, row)
            yield mul(T(b.basis(row, inner.shape.rows)), inner, b.basis(column, inner.shape.columns))
            if both:
                parts = mul(b.entry(pair[0], row, index), b.entry(pair[1], index, column))
                yield b.summation(parts, index, one, b.size(pair[0].shape.columns))
        case Op.ROOT:
            yield mul(inner, b.inverse(node))
        case Op.HADAMARD:
            yield b.hadamard(node.args[1], inner)
            yield from [mul(b.diagonal(inner), node.args[1])] if inner.shape.columns == ONE else []


def _rewrite_functions(node):
    if node.op is Op.INDICATOR:
        left, right = node.args
        opposite = {"=": "!=", "!=": "=", "<": ">=", "<=": ">"}[node.data]
        yield from (b.subtract(one, b.indicator(left, opposite, right)), square(node))
    if node.op is not Op.FUNCTION:
        return
    x, y = node.args[0], node.args[-1]
    pair = _split_product(x) if x.op is Op.MULTIPLY and x.args[0].scalar else None
    minus = b.negate(x)
    if x.op is Op.ADD and node.data == "exp":
        yield mul(*(fn("exp", part) for part in x.args))
    if pair and node.data in ("sqrt", "abs", "sign"):
        yield mul(*(fn(node.data, part) for part in pair))
    if pair and node.data == "log":
        yield b.add(*(fn("log", fn("abs", part)) for part in pair))
    if x.op is Op.PRODUCT and node.data == "log":
        yield b.summation(fn("log", x.args[0]), *x.args[1:4], x.args[4:])
    yield from {
        "exp": [b.divide(one, fn("exp", minus)), b.power(b.EULER, x), square(fn("exp", mul(half, x)))],
        "log": [mul(half, fn("log", square(x))), b.negate(fn("log", b.divide(one, x)))],
        "sqrt": [b.power(x, half), b.divide(x, node)],
        "abs": [fn("sqrt", square(x)), mul(x, fn("sign", x)), fn("max", x, minus)],
        "sign": [b.divide(x, fn("abs", x))],
        "floor": [b.negate(fn("ceil", minus))],
        "sin": [b.negate(fn("sin", minus)), mul(two, fn("sin", mul(half, x)), fn("cos", mul(half, x)))],
        "cos": [
            fn("sin", b.add(x, mul(half, b.PI))),
            b.subtract(one, mul(two, square(fn("sin", mul(half, x))))),
        ],
        "tan": [b.divide(fn("sin", x), fn("cos", x))],
        "arccos": [b.subtract(mul(half, b.PI), fn("arcsin", x))],
        "tanh": [b.divide(fn("sinh", x), fn("cosh", x))],
        "cosh": [b.subtract(fn("exp", x), fn("sinh", x))],
        "gamma": [b.divide(fn("gamma", b.add(x, one)), x)],
        "Phi": [b.subtract(one, fn("Phi", minus))],
        "max": [b.subtract(b.add(x, y), fn("min", x, y))],
    }.get(node.data, [])


def _rewrite_sums(node):
    if node.op not in (Op.SUM, Op.PRODUCT):
        return
    body, index, first, last, *excluded = node.args
    other = _make_fresh_index(node)
    make, join = (b.summation, b.add) if node.op is Op.SUM else (b.product, mul)
    yield make(substitute(body, {index: other}), other, first, last, excluded)
    shifted = substitute(body, {index: b.add(other, one)})
    yield make(
        shifted, other, b.subtract(first, one), b.subtract(last, one), [b.subtract(x, one) for x in excluded]
    )
    if (first, last) == (one, n) and not excluded:
        yield join(make(body, index, one, b.subtract(n, one)), substitute(body, {index: n}))
        yield join(make(body, index, one, n, [one]), substitute(body, {index: one}))
        yield make(substitute(body, {index: b.subtract(b.add(n, one), other)}), other, one, n)
    if node.op is Op.SUM and excluded and index.data not in excluded[0].free:
        yield b.summation(mul(b.indicator(index, "!=", excluded[0]), body), index, first, last)


def _rewrite_calculus(node):
    if node.op is Op.INTEGRAL:
        body, x, low, high = node.args
        yield b.negate(b.integral(body, x, high, low))
        yield b.add(b.integral(body, x, low, half), b.integral(body, x, half, high))
    if node.op is not Op.DERIVATIVE or not node.args[0].scalar:
        return
    body, x = node.args
    inner = body.args[0] if body.args else body
    if (pair := _split_product(body)) and pair[0].scalar:
        yield b.add(mul(pair[1], b.derivative(pair[0], x)), mul(pair[0], b.derivative(pair[1], x)))
    outer = (
        {"exp": body, "log": b.divide(one, inner), "sqrt": b.divide(half, body)}
        if body.op is Op.FUNCTION
        else {}
    )
    if body.op is Op.FUNCTION and body.data in outer:
        yield mul(outer[body.data], b.derivative(inner, x))
    if body.op is Op.POWER and body.args[1].op is Op.NUMBER:
        yield mul(body.args[1], b.power(inner, num(body.args[1].data - 1)), b.derivative(inner, x))


def _rewrite_moments(node):
    if node.op is Op.COVARIANCE:
        left, right, *given = node.args
        yield b.subtract(mean(mul(left, T(right)), *given), mul(mean(left, *given), T(mean(right, *given))))
        yield T(b.covariance(right, left, *given))
        if not given:
            yield b.add(mean(b.covariance(left, right, Y)), b.covariance(mean(left, Y), mean(right, Y)))
    if node.op is Op.EXPECTATION:
        body, *given = node.args
        if not any(part.op is Op.EVENT for part in given):
            yield mean(mean(body, Z, *given), *given)
        if body.op is Op.POWER and body.args[1] is two and body.scalar:
            yield b.add(variance(body.args[0], *given), square(mean(body.args[0], *given)))
        if body.op is Op.TRACE:
            yield b.trace(mean(body.args[0], *given))


def generate_plausible_rewrites(node):
    args = node.args
    inner = args[0] if args else node
    pair, split = _split_product(node), _split_product(inner)
    if pair and pair[0].shape == pair[1].shape and _is_square(node):
        yield from (mul(pair[1], pair[0]), b.identity(node.shape.rows), pair[0])
    if _is_square(node):
        yield from (T(node), square(node), b.inverse(T(node)), b.diagonal(b.diagonal(node)))
    if node.scalar and node.op is not Op.NUMBER:
        yield from (fn("abs", node), fn("sqrt", square(node)), b.power(b.power(node, two), half))
    if node.random:
        yield mean(node)
    if node.op is Op.SYMBOL and node.data.domain and args:
        yield b.symbol(node.data, *reversed(args)) if len(args) > 1 else b.symbol(node.data, one)
    if (
        node.op in (Op.FUNCTION, Op.POWER, Op.NORM, Op.INVERSE, Op.ROOT, Op.DETERMINANT)
        and inner.op is Op.ADD
    ):
        yield b.add(*(_replace_operand(node, part) for part in inner.args))
    if node.op is Op.POWER and inner.op is Op.POWER:
        yield from [b.power(inner.args[0], mul(inner.args[1], args[1]))]
    if node.op in (Op.FUNCTION, Op.POWER) and inner.op is Op.EXPECTATION:
        yield _replace_operand(inner, _replace_operand(node, inner.args[0]))
    if _is_function(node, "sqrt") and inner.op is Op.POWER:
        yield b.power(inner.args[0], mul(half, inner.args[1]))
    if node.op is Op.FUNCTION and inner.op is Op.FUNCTION:
        yield inner.args[0]
    if (
        split
        and split[0].shape == split[1].shape == inner.shape
        and node.op in (*_LINEAR, Op.INVERSE, Op.POWER, Op.ROOT)
    ):
        yield from (
            [mul(*(_replace_operand(node, part) for part in split))]
            if node.shape.rows == node.shape.columns
            else []
        )
    if split and split[0].scalar and node.op in (*_LINEAR, Op.NORM, Op.DETERMINANT):
        yield mul(split[0], _replace_operand(node, split[1]))
    if node.op in (Op.SUM, Op.PRODUCT):
        body, index, first, last, *excluded = args
        count, start = b.subtract(b.add(last, one), first), substitute(body, {index: first})
        yield mul(count, start) if node.op is Op.SUM else b.power(start, count)
        if node.op is Op.SUM:
            full_sum = b.summation(body, index, one, n)
            yield b.subtract(full_sum, substitute(body, {index: excluded[0] if excluded else one}))
            yield b.add(
                b.summation(body, index, first, b.subtract(last, one), excluded),
                substitute(body, {index: last}),
            )
            yield b.add(start, b.summation(body, index, b.add(first, one), last, excluded))
    if node.op in (Op.EXPECTATION, Op.COVARIANCE):
        bodies = args[: len(args) - len(node.given)]
        yield from (replace_args(node, (*bodies, *given)) for given in ((), (Y,), (Z,), node.given[1:]))
        yield b.zero(node.shape)
        yield from [inner] if inner.shape == node.shape else []
    if node.op is Op.COVARIANCE and args[0] is args[1]:
        if inner.op is Op.ADD:
            yield b.add(*(variance(part, *node.given) for part in inner.args))
        if inner.op is Op.SUM:
            yield b.summation(variance(inner.args[0], *node.given), *inner.args[1:4], inner.args[4:])
    if node.op is Op.INTEGRAL:
        yield mul(
            b.subtract(args[3], args[2]), substitute(inner, {args[1]: mul(half, b.add(args[2], args[3]))})
        )
    if node.op is Op.DERIVATIVE:
        yield b.zero(node.shape)


def generate_mutations(node):
    yield from (b.negate(node), mul(two, node), b.add(node, b.ones(node.shape)))
    args = node.args
    if node.op is Op.NUMBER:
        yield from (num(node.data + 1), num(node.data + Fraction(1, 10**20)))
    if node.op is Op.ADD:
        yield from args
    if node.op is Op.SYMBOL and node.data.kind is Kind.NATURAL:
        yield from [b.subtract(node, one)] * 3
    if (
        args
        and node.op is not Op.NAMED
        and args[0].shape == node.shape
        and node.op not in (Op.SUM, Op.PRODUCT)
    ):
        yield from [args[0]] * 2
    if node.op in (Op.SUM, Op.PRODUCT):
        yield from (replace_args(node, args[:4]), replace_args(node, (*args[:2], two, *args[3:])))
    if node.op is Op.INDICATOR:
        yield b.indicator(args[0], {"<": "<=", "<=": "<", "=": "<=", "!=": "<"}[node.data], args[1])


def generate_inequalities(x, y):
    """Yield true inequalities in two terms of one shape."""
    dot = b.trace(mul(T(x), y))
    yield square(dot), "<=", mul(square(b.norm(x)), square(b.norm(y)))
    yield b.norm(b.add(x, y)), "<=", b.add(b.norm(x), b.norm(y))
    yield mul(two, dot), "<=", b.add(square(b.norm(x)), square(b.norm(y)))
    if x.shape.rows != ONE:
        yield mul(x, T(x)), "succeq", b.zero(mul(x, T(x)).shape)
    if x.scalar:
        yield square(x), ">=", zero
        yield fn("exp", x), ">=", b.add(one, x)
        yield fn("log", x), "<", x
        yield fn("max", x, y), ">=", mul(half, b.add(x, y))
        yield b.add(square(x), one), ">", zero
    if x.scalar and x.random:
        yield square(mean(x)), "<=", mean(square(x))
        yield fn("exp", mean(x)), "<=", mean(fn("exp", x))
        yield fn("log", mean(x)), ">=", mean(fn("log", x))
        yield square(b.covariance(x, y)), "<=", mul(variance(x), variance(y))
        yield variance(mean(x, Y)), "<=", variance(x)
