"""Construction of theories and certificates by hand."""

from bvsym.kernel.statements import Fact, InferenceError
from bvsym.kernel.theory import Theory
from bvsym.kernel.verifier import verify
from tests.refute.labelled_steps import parse_labelled_steps


def create_theory(goal, *declarations):
    ((_, _, claim, hypotheses),) = parse_labelled_steps("\n".join([*declarations, f"true: {goal}"]))
    return Theory(claim, hypotheses, 10**6, False)


def derive(theory, application, *premises):
    """Return the first conclusion of `application` as a fact, without checking `premises`."""
    return Fact(application.infer(theory)[1][0], application, premises)


def is_rejected(certificate):
    try:
        verify(certificate.theory.goal, certificate.theory.hypotheses, certificate)
    except InferenceError:
        return True
    return False
