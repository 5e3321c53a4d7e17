"""Certificates that exploit null events and divergent integrals are rejected."""

import pytest

from bvsym.kernel.normal_form.expectations import build_conditioning
from bvsym.kernel.normal_form.integrals import infinity
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO
from bvsym.kernel.normal_form.scalars import exp, reciprocal
from bvsym.kernel.rules.cases import indicator_of_nonzero, substitution_under_event
from bvsym.kernel.rules.densities import atomless_distribution, expectation_by_density
from bvsym.kernel.rules.integrals import Interval, integral_monotonicity, interval_additivity
from bvsym.kernel.rules.logic import Multiple, linear_combination, sign_transfer
from bvsym.kernel.rules.order import expectation_monotonicity, trivial_sign
from bvsym.kernel.rules.probability import tower_property
from bvsym.kernel.statements import nonnegative, positive
from bvsym.kernel.theory import Theory
from bvsym.kernel.verifier import Certificate
from bvsym.terms import build
from bvsym.terms.claims import Relation
from tests.kernel.helpers import create_theory, derive, is_rejected


def combine(theory, *weighted):
    multiples = [Multiple(fact.poly, {}, weight, []) for fact, weight in weighted]
    return derive(theory, linear_combination(multiples), *(fact for fact, _ in weighted))


def test_verify_rejects_one_equals_zero_from_null_event():
    hypotheses = create_theory("X = X", r"let X \sim \mathcal{N}(0, 1)").hypotheses
    theory = Theory(Relation(build.number(1), "=", build.number(0)), hypotheses, 10**6, False)
    x = theory.translate_scalar(theory.claims[0].term, {})
    event = theory.indicate_zero(x)
    variance = derive(theory, trivial_sign(positive(ONE)))
    never = derive(
        theory, indicator_of_nonzero(x), derive(theory, atomless_distribution(0, [], ZERO), variance)
    )
    given = build_conditioning(theory, [event], AtomKind.EVENT)
    impossible = derive(theory, expectation_monotonicity(never.statement, given), never)
    certain = derive(theory, substitution_under_event(x.atom, ZERO, event, ZERO))
    goal = combine(theory, (impossible, ONE), (certain, -ONE))
    assert [goal.statement] == theory.translate_claim(theory.goal)
    assert is_rejected(Certificate(theory, [goal], {}))


def test_verify_rejects_zero_at_least_one_from_divergent_integral():
    theory = create_theory(r"0 \ge 1")
    half_line = Interval(theory.create_variable(None), ZERO, infinity(theory))
    middle = half_line.integrate(theory, ONE) + 1
    split = derive(theory, interval_additivity(half_line, ONE, middle))
    integrand = derive(theory, trivial_sign(nonnegative(ONE)))
    tail = derive(
        theory, integral_monotonicity(half_line._replace(start=middle), integrand.statement), integrand
    )
    goal = derive(theory, sign_transfer(tail.statement, -ONE), tail, combine(theory, (split, -ONE)))
    assert [goal.statement] == theory.translate_claim(theory.goal)
    assert is_rejected(Certificate(theory, [goal], {}))


@pytest.mark.parametrize(
    "apply_rule",
    [
        lambda theory, body, x: expectation_monotonicity(nonnegative(body), ZERO),
        lambda theory, body, x: expectation_by_density(0, [], body, [], True),
        lambda theory, body, x: tower_property(ONE, body, build_conditioning(theory, [x * x]), ZERO),
    ],
    ids=["monotonicity", "change of variable", "tower"],
)
def test_rule_requires_convergence_only_of_doubtful_expectation(apply_rule):
    theory = create_theory("X = X", r"let X \sim \mathcal{N}(1, 1)")
    x = theory.translate_scalar(theory.goal.left, {})

    def requires_convergence(body):
        premises, _ = apply_rule(theory, body, x).infer(theory)
        return any(theory.get_head(a).kind is AtomKind.DIVERGENT for p in premises for a in p.poly.atoms)

    assert requires_convergence(exp(theory, x * x))
    assert requires_convergence(reciprocal(theory, x * x))
    assert not requires_convergence(exp(theory, -x) * x**4)
