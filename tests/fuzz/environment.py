"""Random declarations, and random well-typed terms over them."""

from dataclasses import dataclass, replace
from fractions import Fraction
from random import Random

from bvsym.terms import build as b
from bvsym.terms.claims import (
    MATRIX_PREDICATES,
    DistributionClaim,
    Hypothesis,
    Independence,
    Property,
    Range,
    Relation,
    Scope,
    get_free_symbols,
)
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.shapes import ONE, SCALAR, Shape, Size
from bvsym.terms.term import Kind, Symbol

N, P = Size.named("n"), Size.named("p")
COLUMN, SHORT, SQUARE, DESIGN = Shape(N, ONE), Shape(P, ONE), Shape(N, N), Shape(N, P)
num = b.number
zero, one, two = num(0), num(1), num(2)
n, p = b.size(N), b.size(P)
i, j = b.index("i"), b.index("j")
EACH = Scope((Range(i, one, n),))
PAIRS = Scope((Range(i, one, n), Range(j, one, n)), ((i, j),))


def make_symbols(names, shape=SCALAR, **options):
    return [b.symbol(Symbol(name, shape, **options)) for name in names.split()]


def make_family(name, shape=SCALAR, random=False, indices=1):
    return Symbol(name, shape, random=random, domain=((ONE, N),) * indices)


a, c, s, t = make_symbols("a c s t")
(k,) = make_symbols("k", kind=Kind.NATURAL)
u, v = make_symbols("u v", COLUMN)
(w,) = make_symbols("w", SHORT)
A, B, S = make_symbols("A B S", SQUARE)
(X,) = make_symbols("X", DESIGN)
Y, Z, W = make_symbols("Y Z W", random=True)
e, d = make_symbols(r"\epsilon \delta", COLUMN, random=True)
(R,) = make_symbols("R", SQUARE, random=True)
(D,) = make_symbols(r"\mathcal{D}", kind=Kind.OBJECT, random=True)
xs, qs, ms = make_family("x_{#1}"), make_family("q_{#1}"), make_family("m_{#1#2}", indices=2)
hs, ys, zs = (
    make_family("h_{#1}", SHORT),
    make_family("y_{#1}", random=True),
    make_family("z_{#1}", random=True),
)
f, g = Symbol("f(#1)"), Symbol("g^{(#1)}(#2)")


def mul(*factors):
    return b.multiply(*factors)


def square(term):
    return b.power(term, two)


def mean(term, *given):
    return b.expectation(term, *given)


def variance(term, *given):
    return b.covariance(term, term, *given)


def _choose_scalar_distribution(random, term, scope=Scope()):  # noqa: B008
    name, parameters = random.choice(
        [
            *[("moments", (random.choice((a, zero)), square(s)))] * 4,
            *[("normal", (random.choice((a, zero)), square(s)))] * 3,
            ("uniform", (num(-1), one)),
            ("uniform", (zero, s)),
            ("bernoulli", (random.choice((t, num(Fraction(1, 2)))),)),
            ("binomial", (k, t)),
            ("poisson", (s,)),
            ("exponential", (s,)),
            ("gamma", (two, s)),
            ("beta", (two, s)),
            ("chi-squared", (k,)),
            ("laplace", (a, s)),
            ("discrete-uniform", (one, k)),
            ("lognormal", (a, s)),
        ]
    )
    return DistributionClaim(term, name, parameters, scope)


def _list_claim_alternatives(random):
    """Return lists of claims. At most one claim of each list is assumed."""
    unit, noise = b.identity(N), mul(square(s), b.identity(N))
    x_i, q_i, y_i, z_i = (b.symbol(members, i) for members in (xs, qs, ys, zs))
    y_j = b.symbol(ys, j)
    signs = ("positive", "nonnegative", "nonzero")
    vector_distributions = [
        (name, m, cov) for name in ("moments", "normal") for m in (u, b.zero(COLUMN)) for cov in (noise, S)
    ]
    return [
        [Property(a, sign) for sign in signs] + [Relation(a, sign, c) for sign in ("<", "<=", "!=")],
        [Property(c, sign) for sign in signs] + [Relation(c, "<", zero), Relation(square(c), "=", one)],
        [Property(A, predicate) for predicate in MATRIX_PREDICATES],
        [Property(A, "symmetric"), Property(A, "invertible")],
        [Property(B, predicate) for predicate in MATRIX_PREDICATES]
        + [
            Relation(mul(A, B), "=", mul(B, A)),
            Relation(A, "preceq", B),
            Relation(mul(B, u), "=", mul(a, u)),
        ],
        [
            Property(X, "full column rank"),
            Property(X, "full row rank"),
            Relation(mul(b.transpose(X), X), "=", b.identity(P)),
            Relation(mul(X, b.transpose(X)), "=", unit),
            Relation(mul(b.transpose(X), X, w), "=", mul(b.transpose(X), u)),
        ],
        [Property(v, "nonzero"), Relation(b.norm(v), "=", one), Relation(mul(b.transpose(u), v), "=", zero)],
        [Relation(b.summation(x_i, i, one, n), "=", zero), Property(x_i, "nonnegative", EACH)],
        [Property(q_i, "positive", EACH)],
        [Relation(b.summation(q_i, i, one, n), "=", one)],
        [Relation(n, ">=", two), Relation(n, ">", p)],
        [_choose_scalar_distribution(random, Y), Property(Y, "positive"), Relation(mean(Y), "=", zero)],
        [
            _choose_scalar_distribution(random, Z),
            Relation(mean(Z, Y), "=", zero),
            DistributionClaim(Z, "normal", (Y, square(s)), given=(Y,)),
        ],
        [_choose_scalar_distribution(random, W), Relation(square(W), "=", one)],
        [
            Independence((Y, Z)),
            Independence((Y, Z, W)),
            Independence((b.group(Y, Z), W)),
            Relation(b.covariance(Y, Z), "=", zero),
        ],
        [Independence((Z, W)), Independence((Y, W))],
        [Independence((D, Y)), Independence((D, Y, W))],
        *(
            [DistributionClaim(x, name, (m, cov)) for name, m, cov in vector_distributions]
            for x in (e, e, d)[1:]
        ),
        [Independence((e, d)), Independence((e, R)), Independence((e, Y))],
        [_choose_scalar_distribution(random, y_i, EACH)],
        [
            *[Property(y_i, "iid", EACH)] * 3,
            Property(y_i, "independent", EACH),
            Property(b.group(y_i, z_i), "iid", EACH),
            Independence((y_i, y_j), PAIRS),
            Relation(b.covariance(y_i, y_j), "=", zero, PAIRS),
        ],
        [Property(z_i, "iid", EACH), _choose_scalar_distribution(random, z_i, EACH)],
        [
            Independence((b.symbol(ys), b.symbol(zs))),
            Independence((y_i, z_i), EACH),
            Independence((b.symbol(ys), Y)),
        ],
    ]


_ALWAYS = [Property(s, "positive"), Property(S, "positive definite")]


def choose_hypotheses(random, terms):
    """Claims about the symbols of the terms."""
    used = frozenset().union(*(term.free for term in terms)) - {n.data, p.data}
    claims = [
        random.choice(options) for options in _list_claim_alternatives(random) if random.random() < 0.65
    ]
    claims = [claim for claim in claims if _get_subject_symbols(claim) <= used]
    used = used.union(*map(get_free_symbols, claims))
    claims += [claim for claim in _ALWAYS if claim.term.data in used]
    return tuple(Hypothesis(claim, f"h{number}") for number, claim in enumerate(claims))


def _get_subject_symbols(claim):
    symbols = claim.term.free if isinstance(claim, DistributionClaim) else get_free_symbols(claim)
    return symbols - {n.data, p.data, i.data}


@dataclass(frozen=True)
class TermGenerator:
    """Makes terms on one theme. `indices` are those of the enclosing sums, and run from 1 to at most n."""

    random: Random
    theme: str
    allows_random: bool = False
    indices: tuple = ()

    def choose(self, *options):
        return self.random.choice(options)

    def bind_index(self):
        index = b.index("ijlr"[len(self.indices) % 4])
        return index, replace(self, indices=(*self.indices, index))

    def choose_index(self):
        return self.choose(*self.indices * 4, one, n)

    def choose_shape(self):
        return (
            self.choose(SCALAR, SCALAR, COLUMN, SQUARE) if self.theme in ("matrices", "vectors") else SCALAR
        )

    def generate_leaf(self, shape):
        if shape == SCALAR:
            return self._generate_scalar_leaf()
        if self.allows_random and shape in (COLUMN, SQUARE) and self.random.random() < 0.6:
            return self.choose(e, e, d) if shape == COLUMN else self.choose(R, A, mul(e, b.transpose(e)))
        if shape == COLUMN:
            return self.choose(u, u, v, v, b.ones(shape), b.basis(self.choose_index(), N), mul(X, w))
        if shape == SQUARE:
            return self.choose(A, A, A, B, B, S, b.identity(N))
        if shape == SHORT:
            return self.choose(w, w, mul(b.transpose(X), u), b.symbol(hs, self.choose_index()))
        if shape == Shape(P, P):
            return self.choose(mul(b.transpose(X), X), mul(b.transpose(X), S, X), b.identity(P))
        return X if shape == DESIGN else b.transpose(self.generate_leaf(shape.transposed))

    def _generate_scalar_leaf(self):
        if self.allows_random and self.random.random() < 0.75:
            if self.theme == "samples":
                return b.symbol(self.choose(ys, ys, ys, zs), self.choose_index())
            if self.theme == "vectors":
                return self.choose(
                    b.entry(e, self.choose_index(), one), mul(b.transpose(self.choose(u, e, d)), e), Y
                )
            return self.choose(Y, Y, Y, Z, Z, Z, W, b.symbol(f, Y), b.symbol(g, D, Y))
        if self.indices and self.random.random() < 0.75:
            at, other = self.choose_index(), self.choose_index()
            members = [b.symbol(xs, at), b.symbol(xs, at), b.symbol(qs, at), b.symbol(ms, at, other), at]
            return self.choose(
                *members, b.entry(u, at, one), b.entry(A, at, other), b.indicator(at, "=", other)
            )
        constant = self.choose(*map(num, (0, 1, 2, 2, 3, -1, Fraction(1, 2))), b.PI, n, k)
        return self.choose(a, a, a, c, c, s, constant, constant)

    def generate_term(self, shape, depth):
        if depth <= 0 or self.random.random() < 0.12:
            return self.generate_leaf(shape)
        special = self._generate_scalar if shape == SCALAR else self._generate_matrix
        return self.choose(special, special, self._generate_arithmetic)(shape, depth - 1)

    def _generate_arithmetic(self, shape, depth):
        first, scale = self.generate_term(shape, depth), self.generate_term(SCALAR, depth - 1)
        match self.random.randrange(8):
            case 0 | 1:
                return b.add(first, self.generate_term(shape, depth))
            case 2 | 3:
                return b.subtract(first, self.generate_term(shape, depth - 1))
            case 4:
                return b.divide(first, scale)
            case 5 if not self.indices:
                return b.named(r"\psi", first)
        return mul(scale, first)

    def _generate_matrix(self, shape, depth):
        rows, columns = shape
        inner = self.choose(N, N, N, P, ONE)
        makers = [
            lambda: mul(
                self.generate_term(Shape(rows, inner), depth),
                self.generate_term(Shape(inner, columns), depth),
            )
        ] * 4
        makers += [lambda: b.transpose(self.generate_term(shape.transposed, depth))] * 2
        makers += [lambda: self.choose(self.generate_sum, self._generate_hadamard)(shape, depth)]
        if rows == columns:
            makers += [lambda: b.inverse(self.generate_term(shape, depth))] * 2
            makers += [
                lambda: b.power(self.generate_term(shape, depth - 1), self.choose(two, two, num(3), k, zero))
            ]
            makers += [
                lambda: self.choose(
                    b.diagonal(self.generate_term(Shape(rows, ONE), depth)), self._generate_root(shape)
                )
            ]
        if self.theme == "calculus" and shape in (COLUMN, SQUARE):
            makers += [lambda: self.generate_derivative(shape, depth)] * 6
        if self.theme == "vectors":
            makers += [lambda: self.generate_moment(shape, depth)] * 5
        return self.choose(*makers)()

    def _generate_root(self, shape):
        return b.root(self.choose(S, A) if shape == SQUARE else self.generate_leaf(shape))

    def _generate_hadamard(self, shape, depth):
        return b.hadamard(self.generate_term(shape, depth), self.generate_term(shape, depth - 1))

    def _generate_scalar(self, shape, depth):
        makers = {
            "scalars": [self._generate_function] * 3
            + [self._generate_power] * 2
            + [self._generate_indicator],
            "matrices": [self._generate_contraction] * 6 + [self._generate_function],
            "sums": [self.generate_sum] * 5
            + [
                self._generate_product,
                self._generate_extremum,
                self._generate_power,
                self._generate_function,
            ],
            "calculus": [self.generate_derivative] * 3
            + [
                self._generate_integral,
                self._generate_optimum,
                self._generate_limit,
                self._generate_substitution,
                self._generate_contraction,
            ]
            * 1
            + [self._generate_function] * 2
            + [self._generate_power],
            "probability": [self.generate_moment] * 5
            + [self._generate_power] * 2
            + [self._generate_function, self._generate_indicator],
            "samples": [self.generate_moment] * 3 + [self.generate_sum] * 3 + [self._generate_power],
            "vectors": [self.generate_moment, self._generate_contraction],
        }
        return self.choose(*makers[self.theme])(shape, depth)

    def _generate_function(self, _shape, depth):
        name = self.choose(*["exp", "log", "sqrt", "abs"] * 7, *FUNCTIONS, "f", "f", "opaque")
        if name in ("f", "opaque"):
            inner = self.generate_term(SCALAR, depth)
            return b.symbol(f, inner) if name == "f" else b.opaque(r"\mathrm{op}(#1)", SCALAR, inner)
        return b.function(name, *(self.generate_term(SCALAR, depth) for _ in range(FUNCTIONS[name].arity)))

    def _generate_power(self, _shape, depth):
        odd = self.choose(
            *map(num, (0, -1, -2, Fraction(1, 2), Fraction(3, 2), Fraction(1, 3))), k, c, *self.indices
        )
        return b.power(self.generate_term(SCALAR, depth), self.choose(two, two, two, num(3), odd, odd))

    def _generate_indicator(self, _shape, depth):
        return b.indicator(
            self.generate_term(SCALAR, depth),
            self.choose("=", "!=", "<", "<="),
            self.generate_term(SCALAR, 0),
        )

    def _generate_contraction(self, _shape, depth):
        shape = self.choose(COLUMN, COLUMN, SHORT)
        match self.random.randrange(9):
            case 0 | 1:
                return b.trace(self.generate_term(SQUARE, depth))
            case 2:
                return b.determinant(self.generate_term(SQUARE, depth))
            case 3:
                return b.entry(self.generate_term(SQUARE, depth), self.choose_index(), self.choose_index())
            case 4:
                return b.norm(self.generate_term(self.choose(shape, SQUARE), depth), self.choose(1, 2, 2))
            case 5:
                return square(b.norm(self.generate_term(shape, depth)))
            case 6:
                corner = self.generate_term(COLUMN, 0)
                rows = [
                    [self.generate_term(SQUARE, depth - 1), corner],
                    [b.transpose(self.generate_term(COLUMN, 0)), self.generate_leaf(SCALAR)],
                ]
                return self.choose(b.trace, b.determinant)(b.block(rows))
        return mul(b.transpose(self.generate_term(shape, depth)), self.generate_term(shape, depth))

    def _choose_range(self):
        first, last = self.choose(
            *[(one, n)] * 6,
            (two, n),
            (one, b.subtract(n, one)),
            (one, self.choose_index()),
            (self.choose_index(), n),
        )
        return first, last, [self.choose_index()] * (self.random.random() < 0.2)

    def generate_sum(self, shape, depth):
        index, inner = self.bind_index()
        return b.summation(inner.generate_term(shape, depth), index, *self._choose_range())

    def _generate_product(self, _shape, depth):
        index, inner = self.bind_index()
        return b.product(inner.generate_term(SCALAR, depth), index, *self._choose_range())

    def _generate_extremum(self, _shape, depth):
        index, inner = self.bind_index()
        return b.extremum(self.choose("min", "max"), inner.generate_term(SCALAR, depth), index, one, n)

    def _generate_limit(self, _shape, depth):
        return b.limit(self.generate_term(SCALAR, depth), a, self.choose(zero, one, c), self.choose(-1, 0, 1))

    def generate_derivative(self, shape, depth):
        if shape == SCALAR:
            return b.derivative(
                self.generate_term(SCALAR, depth + 1 if depth < 2 else depth),
                self.choose(a, a, a, s, b.entry(u, one, one)),
            )
        body = replace(self, theme="matrices").generate_term(
            self.choose(SCALAR, shape if shape == SQUARE else SCALAR), depth + 1
        )
        return b.derivative(body, a if not body.scalar else u if shape == COLUMN else A)

    def _generate_integral(self, _shape, depth):
        return b.integral(
            self.generate_term(SCALAR, depth), a, self.choose(zero, num(-1), c), self.choose(one, s, c, a)
        )

    def _generate_substitution(self, _shape, depth):
        return b.at(self.generate_derivative(SCALAR, depth), a, self.generate_term(SCALAR, 1))

    def _generate_optimum(self, _shape, _depth):
        body = b.add(
            mul(self.choose(s, c, one, num(-1)), square(b.subtract(a, c))), mul(self.generate_leaf(SCALAR), a)
        )
        return b.optimum(self.choose("min", "argmin", "argmin", "max", "argmax"), body, a)

    def choose_conditioning(self):
        if self.random.random() < 0.7:
            return ()
        if self.theme == "samples":
            return (self.choose(b.symbol(ys, self.choose_index()), b.symbol(zs), b.symbol(ys)),)
        if self.theme == "vectors":
            return (self.choose(d, e, R, Y),)
        return self.choose(
            (Y,),
            (Y,),
            (Z,),
            (Y, W),
            (D,),
            (square(Y),),
            (b.add(Y, Z),),
            (b.event(b.indicator(zero, "<", Y)),),
        )

    def generate_moment(self, shape, depth):
        inner = replace(self, allows_random=True)
        if shape in (SCALAR, SQUARE) and self.random.random() < 0.4:
            sides = [inner.generate_term(Shape(shape.rows, ONE), depth) for _ in range(2)]
            return b.covariance(sides[0], self.choose(*sides), *self.choose_conditioning())
        body = inner.generate_term(shape, depth)
        if shape == SCALAR and self.random.random() < 0.4:
            body = mul(body, inner.generate_term(SCALAR, depth - 1))
        return mean(body, *self.choose_conditioning())


THEMES = ("scalars", "matrices", "sums", "calculus", "probability", "samples", "vectors")
