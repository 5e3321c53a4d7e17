"""Evaluation on generic instances, which decides where a search is worthwhile and never decides a verdict."""

from functools import lru_cache

from bvsym import refute
from bvsym.prove.relevance import remove_redundant
from bvsym.terms.claims import Claim, Hypothesis


@lru_cache(maxsize=32)  # the solver and the diagnosis of a step and its neighbors share their instances
def get_probe(goal: Claim, constraints: tuple[Hypothesis, ...]) -> refute.Probe:
    return refute.Probe(goal, remove_redundant(goal, constraints))


def is_ruled_out(goal: Claim, constraints: tuple[Hypothesis, ...]) -> bool:
    """Return whether `goal` is false on a generic instance of `constraints`, so that no proof can exist."""
    probe = get_probe(goal, constraints)
    return probe.holds(goal) is False and probe.is_exact
