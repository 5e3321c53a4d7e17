"""The strongest value that can be had: exact where possible, simulated otherwise. Also curves and exports."""

from bvsym.exact import ExactValues, vc_bound, vc_sample_size
from bvsym.values.curves import Curve, exact_curve, problem_curve, vc_curve
from bvsym.values.dispatch import exact_values
from bvsym.values.export import export_values
from bvsym.values.learner_curves import learner_curve

__all__ = [
    "Curve",
    "ExactValues",
    "exact_curve",
    "exact_values",
    "export_values",
    "learner_curve",
    "problem_curve",
    "vc_bound",
    "vc_curve",
    "vc_sample_size",
]
