"""Exact counterexamples and witnesses. The package shares only `bvsym.terms` with the prover."""

from bvsym.refute.arithmetic.matrix import Value
from bvsym.refute.evaluation.instance import Instance
from bvsym.refute.probing.probe import Discrepancy, Probe
from bvsym.refute.probing.surrogates import Surrogate
from bvsym.refute.queries import evaluate_claim, evaluate_term
from bvsym.refute.reporting.formatting import format_value
from bvsym.refute.results import Counterexample, PlainValue, SearchLevel
from bvsym.refute.search import find_counterexample, find_generic_instances, find_witness

__all__ = [
    "Counterexample",
    "Discrepancy",
    "Instance",
    "PlainValue",
    "Probe",
    "SearchLevel",
    "Surrogate",
    "Value",
    "evaluate_claim",
    "evaluate_term",
    "find_counterexample",
    "find_generic_instances",
    "find_witness",
    "format_value",
]
