"""Problem definitions and result types: all that the exact methods and the simulation share."""

from bvsym.problem.designs import FixedDesign, GaussianDesign
from bvsym.problem.existence.moments import MomentAnalysis, MomentStatus, analyze_moments
from bvsym.problem.formulas.breakpoints import find_breakpoints
from bvsym.problem.formulas.distributions import Distribution, Normal, Uniform, parse_distribution
from bvsym.problem.formulas.evaluation import compile_numpy_function
from bvsym.problem.formulas.parser import X, parse_expression
from bvsym.problem.quantity import Quantity, Status
from bvsym.problem.regression import Problem
from bvsym.problem.result import TOTALS, AnyProblem, Values, format_label

__all__ = [
    "TOTALS",
    "AnyProblem",
    "Distribution",
    "FixedDesign",
    "GaussianDesign",
    "MomentAnalysis",
    "MomentStatus",
    "Normal",
    "Problem",
    "Quantity",
    "Status",
    "Uniform",
    "Values",
    "X",
    "analyze_moments",
    "compile_numpy_function",
    "find_breakpoints",
    "format_label",
    "parse_distribution",
    "parse_expression",
]
