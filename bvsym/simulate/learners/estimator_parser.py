"""Construct scikit-learn estimators from text, which is parsed and never evaluated."""

import ast
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any

lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.utils.discovery import all_estimators

from bvsym.errors import InputError, MissingExtraError
from bvsym.simulate.learners.training import Learner

_MAX_LENGTH = 2000


def named_learner(text: str) -> Learner:
    """Parse an estimator such as `Ridge(alpha=0.1)`, or a pipeline such as `StandardScaler, SVR(C=10)`."""
    if len(text) > _MAX_LENGTH:
        raise InputError(f"the learner is longer than {_MAX_LENGTH} characters")
    if not find_spec("sklearn"):
        raise MissingExtraError("a named learner", "scikit-learn", "learners")
    classes = dict(all_estimators())

    def build_estimator(node: ast.expr) -> Any:
        call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
        name = ast.unparse(call.func)
        if name not in classes:
            suggestions = get_close_matches(name, classes) or ["DecisionTreeRegressor", "Ridge"]
            raise ValueError(f"scikit-learn has no estimator {name!r}; try {' or '.join(suggestions)}")
        keywords = {str(keyword.arg): build_argument(keyword.value) for keyword in call.keywords}
        return classes[name](*map(build_argument, call.args), **keywords)

    def build_argument(node: ast.expr) -> Any:
        if isinstance(node, ast.Call):
            return build_estimator(node)
        try:
            return ast.literal_eval(node)
        except ValueError:
            raise ValueError(f"{ast.unparse(node)} is not a number, a string or an estimator") from None

    try:
        tree = ast.parse(text.strip(), mode="eval").body
        learner = (
            make_pipeline(*map(build_estimator, tree.elts))
            if isinstance(tree, ast.Tuple)
            else build_estimator(tree)
        )
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(f"cannot use the learner {text!r}: {getattr(error, 'msg', error)}") from None
    if not hasattr(learner, "predict"):
        raise InputError(f"cannot use the learner {text!r}: it does not predict")
    return learner
