"""The signs of constants, by ball arithmetic, and the gamma function."""

from fractions import Fraction
from typing import Any

lazy from flint import arb, fmpq

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.normal_form.scalars import gamma
from bvsym.kernel.statements import Inference, InferenceError, Sign, Statement, positive, require, rule, zero
from bvsym.kernel.theory import Theory
from bvsym.terms.functions import FUNCTIONS
lazy from bvsym.precision import working_precision

# Each gives the total function of `scalars`, or a ball that is not finite.
ENCLOSURES: dict[AtomKind, Any] = {
    AtomKind.RECIPROCAL: lambda x: 1 / x,
    AtomKind.PI: lambda: arb.pi(),
    AtomKind.ABS: abs,
    AtomKind.SQRT: lambda x: abs(x).sqrt(),
    AtomKind.LOG: lambda x: abs(x).log(),
    AtomKind.POWER: lambda x, y: (x.log() * y).exp(),
    AtomKind.CIN: lambda x: x.const_euler() + abs(x).log() - abs(x).ci(),
    AtomKind.POSITIVE: lambda x: (x.sgn() + 1) / 2 if x != 0 else x.nan(),
    AtomKind.ZERO: lambda x: x * 0 if x != 0 else x.nan(),
    **{
        kind: lambda x, name=kind: getattr(x, name)()
        for kind in (AtomKind.EXP, AtomKind.SIN, AtomKind.COS, AtomKind.ERF, AtomKind.GAMMA)
    },
    **{kind: lambda x, name=kind: getattr(x, name)() for kind in (AtomKind.FLOOR, AtomKind.CEIL)},
    AtomKind.ARCTAN: lambda x: x.atan(),
    AtomKind.ARCSIN: lambda x: x.asin(),
    AtomKind.ARCCOS: lambda x: x.acos(),
    AtomKind.SI: lambda x: x.si(),
}


@rule("working out the numbers")
def ball_enclosure(theory: Theory, statement: Statement, bits: int) -> Inference:
    def enclose_atom(atom: Atom) -> Any:
        head = theory.get_head(atom)
        function = ENCLOSURES.get(head.kind)
        if head.kind is AtomKind.FUNCTION and (method := FUNCTIONS[head.data].ball_method):
            function = getattr(arb, method)
        if function is None or len(atom) > 1:
            raise InferenceError
        ball = function(*map(enclose, head.bodies))
        require(ball.is_finite())
        return ball

    def enclose(poly: Poly) -> Any:
        theory.consume_budget(len(poly.terms) * (1 + bits // 64))
        balls, total = {atom: enclose_atom(atom) for atom in poly.atoms}, arb(0)
        for monomial, coefficient in poly.terms.items():
            part = arb(fmpq(coefficient.numerator, coefficient.denominator))
            for atom, power in monomial:
                part *= balls[atom] ** power
            total += part
        return total

    require(bits > 1)
    with working_precision(bits):
        ball = enclose(statement.poly)
    require(statement.sign is not Sign.ZERO and (ball > 0 or (statement.sign is Sign.NONZERO and ball < 0)))
    return [], [statement]


@rule(r"$\Gamma(x + 1) = x \Gamma(x)$")
def gamma_recurrence(theory: Theory, x: Poly) -> Inference:
    return [positive(x)], [zero(gamma(theory, x + 1) - x * gamma(theory, x)), positive(gamma(theory, x))]


@rule(r"$\psi(x + 1) = \psi(x) + 1/x$ for the digamma function")
def digamma_recurrence(theory: Theory, x: Poly) -> Inference:
    difference = theory.apply_function("digamma", x + 1) - theory.apply_function("digamma", x)
    return [positive(x)], [zero(difference - scalars.reciprocal(theory, x))]


@rule("the values of the inverse sine, cosine and tangent")
def inverse_angle(theory: Theory, kind: AtomKind, x: Poly, turn: Fraction) -> Inference:
    """At the angle `turn` times pi."""
    require(kind in (AtomKind.ARCSIN, AtomKind.ARCCOS, AtomKind.ARCTAN))
    angle = scalars.pi(theory) * turn
    cosine, sine = scalars.cosine_and_sine(theory, angle)
    require(
        {
            AtomKind.ARCCOS: 0 <= turn <= 1,
            AtomKind.ARCSIN: abs(turn) * 2 <= 1,
            AtomKind.ARCTAN: abs(turn) * 2 < 1,
        }[kind]
    )
    difference = {AtomKind.ARCSIN: x - sine, AtomKind.ARCCOS: x - cosine, AtomKind.ARCTAN: x * cosine - sine}[
        kind
    ]
    return [zero(difference)], [zero(theory.build_atom(kind, None, (), [x]) - angle)]
