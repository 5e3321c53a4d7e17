"""Integrals, series and optima: convergence, `derive`, and the preconditions of the kernel's rules."""

import pytest

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.integrals import infinity
from bvsym.kernel.normal_form.polynomials import ONE, ZERO
from bvsym.kernel.rules.integrals import Interval, fundamental_theorem
from bvsym.prove import derive, prove
from bvsym.prove.search import create_prover
from bvsym.terms.latex import claim_to_latex, to_latex
from tests.refute.labelled_steps import parse_labelled_steps

DECLARATIONS = r"""
let a, \mu \in \mathbb{R}
let s \in \mathbb{R}: positive
let n \in \mathbb{N}
let A \in \mathbb{R}^{n \times d}
let b \in \mathbb{R}^n
let Z \sim \mathcal{N}(0, 1)
let X \sim \mathcal{N}(\mu, s^2)
let U \sim \mathcal{U}(0, 1)
let Y \sim \mathcal{N}(0, 1 / U^4)
let T \sim \mathrm{Exp}(s)
"""


def parse_step(formula):
    ((_, _, goal, hypotheses),) = parse_labelled_steps(f"{DECLARATIONS}true: {formula}")
    return goal, hypotheses


@pytest.mark.parametrize(
    "formula",
    [
        r"\mathbb{E}[\log U] = -1",
        r"\mathbb{E}[e^{Z^2 / 4}] = \sqrt{2}",
        r"\mathbb{E}[e^{s T / 2}] = 2",
        r"\int_0^1 x^{s - 1} \, dx = \frac{1}{s}",
        r"\sum_{k=0}^\infty \frac{a^k}{k!} = e^a",
    ],
)
def test_prove_convergent_term_has_no_condition(formula):
    assert prove(*parse_step(formula)).provided == ()


@pytest.mark.parametrize(
    "term",
    [
        r"\mathbb{E}[\frac{1}{Z}]",
        r"\mathbb{E}[e^{s T}]",
        r"\mathbb{E}[Y]",
        r"\mathbb{E}[(\frac{d}{d U} \sqrt{U})^2]",
        r"\mathbb{E}[\sum_{k=0}^\infty U^k]",
        r"\int_0^s \frac{1}{x} \, dx",
        r"\int_0^\infty e^{a x} \, dx",
        r"\int_s^\infty \frac{1}{x \log(1 + x)} \, dx",
        r"\sum_{k=1}^\infty \frac{s}{k}",
    ],
)
def test_prove_possibly_divergent_term_requires_finiteness(term):
    theorem = prove(*parse_step(f"{term} - {term} = 0"))
    assert any(r"< \infty" in claim_to_latex(claim) for claim in theorem.provided)


@pytest.mark.parametrize("term", [r"\int_0^1 \frac{1}{x} \, dx", r"\sum_{k=1}^\infty (-1)^k"])
def test_prove_divergent_constant_returns_none(term):
    assert prove(*parse_step(f"{term} = {term}")) is None


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (r"\int_0^1 x \sin(\pi x) \, dx", r"\frac{1}{\pi}"),
        (r"\int_0^1 \frac{1}{1 + x} \, dx", r"\log(2)"),
        (r"\int_0^\infty x^2 e^{-s x} \, dx", r"\frac{2}{s^3}"),
        (r"\mathbb{E}[|X - \mu|]", r"\frac{s \sqrt{2}}{\sqrt{\pi}}"),
        (r"\sum_{i=1}^n i^3", r"\frac{n^2 (n + 1)^2}{4}"),
        (r"\sum_{i=1}^n 2^i", r"2 (2^n - 1)"),
        (r"\arg\min_{w \in \mathbb{R}^d} (\|b - A w\|^2 + s \|w\|^2)", r"(A^T A + s I)^{-1} A^T b"),
    ],
)
def test_derive_returns_closed_form(expression, expected):
    goal, hypotheses = parse_step(f"{expression} = {expression}")
    assert to_latex(derive(goal.left, hypotheses).result) == expected


def test_antiderivative_rule_rejects_wrong_or_singular_candidate():
    prover = create_prover(*parse_step("a = a"), 100_000, split=False)
    x = prover.theory.create_variable(None)
    inverse, far = scalars.reciprocal(prover.theory, variable_poly(x)), infinity(prover.theory)

    def is_accepted(start, stop, primitive):
        return bool(prover.apply_rule(fundamental_theorem(Interval(x, start, stop), inverse**2, primitive)))

    assert is_accepted(ONE, far, -inverse)
    assert not is_accepted(ONE, far, inverse)
    assert not is_accepted(-ONE, ONE, -inverse)
    assert not is_accepted(ZERO, ONE, -inverse)
