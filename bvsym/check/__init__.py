"""Checks the steps of documents, and gives each a verdict."""

from bvsym.check.bundled import proofs_folder
from bvsym.check.checker import (
    Checker,
    check_document,
    check_files,
    check_step,
    check_text,
    counterexample_without,
)
from bvsym.check.derivation import Derived, derive_expression
from bvsym.check.results import (
    Cause,
    Edit,
    Evidence,
    FileResult,
    Repair,
    Report,
    StepResult,
    Suggestion,
    Verdict,
)

__all__ = [
    "Cause",
    "Checker",
    "Derived",
    "Edit",
    "Evidence",
    "FileResult",
    "Repair",
    "Report",
    "StepResult",
    "Suggestion",
    "Verdict",
    "check_document",
    "check_files",
    "check_step",
    "check_text",
    "counterexample_without",
    "derive_expression",
    "proofs_folder",
]
