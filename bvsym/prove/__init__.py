"""Proof search. This package is untrusted: the kernel verifies every certificate that it produces."""

from bvsym.kernel.verifier import Theorem
from bvsym.prove.explanation.context import EarlierStep
from bvsym.prove.explanation.derivation import Derivation, derive, evaluate_term
from bvsym.prove.explanation.move_search import Line
from bvsym.prove.explanation.proof_explanation import Explanation, explain_proof
from bvsym.prove.prover import SearchLevel
from bvsym.prove.search import prove

__all__ = [
    "Derivation",
    "EarlierStep",
    "Explanation",
    "Line",
    "SearchLevel",
    "Theorem",
    "derive",
    "evaluate_term",
    "explain_proof",
    "prove",
]
