"""Budgeted queries on a given instance. Each returns None if a value is undefined or cannot be certified."""

from contextlib import suppress

from bvsym.refute.arithmetic.matrix import Value
from bvsym.refute.budget import EVALUATION_BUDGET, UndefinedValueError, limit_work
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Instance
from bvsym.refute.evaluation.verifier import verify_claim
from bvsym.refute.reporting.description import evaluate_at_point
from bvsym.terms.claims import Claim
from bvsym.terms.term import Term


def evaluate_term(term: Term, instance: Instance) -> Value | None:
    """Return the value of `term` at `instance.point`, the indices and outcome at which a counterexample
    fails.
    """
    with limit_work(EVALUATION_BUDGET), suppress(UndefinedValueError):
        return evaluate_at_point(term, instance)
    return None


def evaluate_claim(claim: Claim, instance: Instance) -> bool | None:
    """Return whether `claim` holds on `instance` almost surely and over its entire scope."""
    with limit_work(EVALUATION_BUDGET):
        return verify_claim(claim, Evaluator(instance))
    return None
