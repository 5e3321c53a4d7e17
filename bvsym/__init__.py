"""bvsym verifies the mathematics of bias and variance.

Each public name is imported on first use, so that commands start quickly.
"""

lazy from bvsym.check import (
    Checker,
    FileResult,
    Report,
    StepResult,
    Verdict,
    check_files,
    check_step,
    check_text,
    derive_expression,
)
lazy from bvsym.errors import InputError
lazy from bvsym.explain import (
    explain_file,
    explain_lecture,
    explain_lesson,
    lecture_figure,
    make_exercise,
    write_walkthrough,
)
lazy from bvsym.integrations.jupyter import load_ipython_extension
lazy from bvsym.lessons.lecture import run_lecture
lazy from bvsym.problem import FixedDesign, GaussianDesign, Problem, Quantity, Status
lazy from bvsym.simulate import LearnerError, Simulation, simulate_data, simulate_learner, simulate_values
lazy from bvsym.values import (
    Curve,
    ExactValues,
    exact_curve,
    exact_values,
    export_values,
    learner_curve,
    problem_curve,
    vc_bound,
    vc_curve,
    vc_sample_size,
)

__all__ = [
    "Checker",
    "Curve",
    "ExactValues",
    "FileResult",
    "FixedDesign",
    "GaussianDesign",
    "InputError",
    "LearnerError",
    "Problem",
    "Quantity",
    "Report",
    "Simulation",
    "Status",
    "StepResult",
    "Verdict",
    "check_files",
    "check_step",
    "check_text",
    "derive_expression",
    "exact_curve",
    "exact_values",
    "explain_file",
    "explain_lecture",
    "explain_lesson",
    "export_values",
    "learner_curve",
    "lecture_figure",
    "load_ipython_extension",
    "make_exercise",
    "problem_curve",
    "run_lecture",
    "simulate_data",
    "simulate_learner",
    "simulate_values",
    "vc_bound",
    "vc_curve",
    "vc_sample_size",
    "write_walkthrough",
]
