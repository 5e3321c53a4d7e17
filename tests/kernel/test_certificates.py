"""The verifier accepts the search's certificates, and rejects tampered ones."""

from dataclasses import replace

import pytest

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Poly
from bvsym.kernel.rules.logic import assumption, instantiation
from bvsym.kernel.rules.order import sum_monotonicity, trivial_sign
from bvsym.kernel.statements import Fact, InferenceError, InferenceRule, nonnegative, positive, rule, zero
from bvsym.kernel.theory import Theory
from bvsym.kernel.verifier import Certificate, verify
from bvsym.prove import prove
from bvsym.terms import build
from bvsym.terms.claims import Relation
from tests.kernel.helpers import create_theory, derive, is_rejected
from tests.refute.labelled_steps import parse_labelled_steps

STEPS = r"""
let X \in \mathbb{R}^{n \times p}: full column rank
let \sigma \in \mathbb{R}: positive
let \epsilon, \eta \in \mathbb{R}^n \sim (0, \sigma^2 I)
assume \epsilon \perp \eta
define H = X (X^T X)^{-1} X^T
true: \mathbb{E}[\|H \epsilon - \eta\|^2] = \sigma^2 (n + p)
true: \mathbb{E}[\|H \epsilon\|^2] > 0

let A \in \mathbb{R}^{n \times n}: invertible
let u, v \in \mathbb{R}^n
true: (A + u v^T)^{-1} = A^{-1} - \frac{A^{-1} u v^T A^{-1}}{1 + v^T A^{-1} u}
"""


@pytest.fixture(params=range(3), scope="module")
def certificate(request):
    _, _, goal, hypotheses = list(parse_labelled_steps(STEPS))[request.param]
    return prove(goal, hypotheses).certificate


def replace_fact(certificate, old, new):
    """Return `certificate` with `old` replaced by `new` wherever it is used."""
    copies = {}
    for fact in certificate.iter_facts():
        copies[fact] = new if fact is old else replace(fact, premises=tuple(map(copies.get, fact.premises)))
    conditions = {k: [copies[fact] for fact in facts] for k, facts in certificate.conditions.items()}
    return Certificate(certificate.theory, [copies[fact] for fact in certificate.goal], conditions)


def certify_trivially(theory):
    statements = theory.translate_claim(theory.goal)
    return Certificate(theory, [derive(theory, trivial_sign(statement)) for statement in statements], {})


def test_verify_accepts_unmodified_certificate(certificate):
    assert not is_rejected(replace_fact(certificate, None, None))


def test_verify_rejects_changed_statement(certificate):
    for fact in certificate.iter_facts():
        changed = replace(fact, statement=fact.statement._replace(poly=fact.poly - 10**6))
        assert is_rejected(replace_fact(certificate, fact, changed)), fact.rule


def test_verify_rejects_dropped_premise(certificate):
    for fact in (fact for fact in certificate.iter_facts() if fact.premises):
        changed = replace(fact, premises=fact.premises[1:])
        assert is_rejected(replace_fact(certificate, fact, changed)), fact.rule


@pytest.mark.parametrize("claimed_rule", [trivial_sign, InferenceRule(lambda _, goal: ([], [goal]), "")])
def test_verify_rejects_bare_assertion(certificate, claimed_rule):
    (fact,) = certificate.goal
    assert is_rejected(
        replace_fact(certificate, fact, Fact(fact.statement, claimed_rule(fact.statement), ()))
    )


def test_rule_outside_kernel_cannot_be_registered():
    with pytest.raises(TypeError, match="must be defined in"):
        rule()(lambda _, goal: ([], [goal]))


def test_verify_rejects_proof_of_other_statement(certificate):
    assert is_rejected(replace(certificate, goal=[derive(certificate.theory, trivial_sign(positive(ONE)))]))
    assert is_rejected(replace(certificate, goal=[]))


@pytest.mark.parametrize("certificate", range(2), indirect=True)  # the third only restates a side condition
def test_verify_rejects_certificate_without_its_hypotheses(certificate):
    with pytest.raises(InferenceError):
        verify(certificate.theory.goal, [], certificate)


def test_verify_lists_undischarged_condition_as_provided(certificate):
    theory = certificate.theory
    theorem = verify(theory.goal, theory.hypotheses, replace(certificate, conditions={}))
    assert len(theorem.provided) >= max(1, len(certificate.conditions))


def test_verify_rejects_condition_that_cites_itself():
    ((_, _, goal, hypotheses),) = parse_labelled_steps("let a \\in \\mathbb{R}\ntrue: \\frac{0}{a} = 0")
    certificate = prove(goal, hypotheses).certificate
    assert is_rejected(replace(certificate, conditions={0: [derive(certificate.theory, assumption(0))]}))


def test_verify_ignores_poisoned_statement_cache():
    theory = create_theory("1 = 2")
    theory._statement_cache[theory.goal] = [(ONE, zero(ZERO))]
    assert is_rejected(certify_trivially(theory))


def test_verify_ignores_forged_bound():
    theory = create_theory(r"n \ge 2", r"let n \in \mathbb{N}")
    theory.bounds.append((theory.translate_scalar(theory.goal.left, {}) - 2, None))
    assert is_rejected(certify_trivially(theory))


def test_verify_ignores_forged_symmetry():
    theory = create_theory("A = A^T", r"let A \in \mathbb{R}^{n \times n}")
    theory.symmetric[theory.goal.left.data] = (0, 2)
    assert is_rejected(certify_trivially(theory))


def test_verify_rejects_negative_range():
    theory = create_theory("0 > 1")
    index = theory.create_variable(-ONE)
    summand = derive(theory, trivial_sign(positive(ONE)))
    assert is_rejected(
        Certificate(theory, [derive(theory, sum_monotonicity(positive(ONE), [index]), summand)], {})
    )


def test_instantiation_rejects_index_outside_range():
    theory = Theory(Relation(build.number(1), "=", build.number(1)), (), 1000, False)
    index = theory.create_variable(Poly.of(3))
    bounded = nonnegative(3 - variable_poly(index))
    _, (inside,) = instantiation(bounded, {index: Poly.of(3)}).infer(theory)
    assert not inside.poly
    with pytest.raises(InferenceError):
        instantiation(bounded, {index: Poly.of(4)}).infer(theory)
