"""Recognize classifiers and least-squares fits among scikit-learn estimators."""

from typing import NamedTuple

from bvsym.simulate.learners.training import Learner, is_estimator

_AFFINE_TRANSFORMERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


class PolynomialFit(NamedTuple):
    """Unpenalized least squares on all monomials up to `degree`, with or without the constant."""

    degree: int
    has_intercept: bool


def get_estimator_type(learner: Learner) -> str | None:
    """Return "classifier", "regressor", another scikit-learn estimator type, or None if it is unknown."""
    if not is_estimator(learner):
        return None
    # A mixin listed after BaseEstimator sets no tag, and a wrapper then inherits no tag either.
    base_names = {base.__name__ for base in type(learner).__mro__}
    if "ClassifierMixin" in base_names:
        return "classifier"
    has_tags = "BaseEstimator" in base_names and hasattr(learner, "__sklearn_tags__")
    if has_tags and (estimator_type := learner.__sklearn_tags__().estimator_type):
        return str(estimator_type)
    if "RegressorMixin" in base_names:
        return "regressor"
    wrapped = learner.steps[-1][1] if hasattr(learner, "steps") else getattr(learner, "estimator", None)
    if hasattr(wrapped, "fit") and hasattr(wrapped, "predict") and not isinstance(wrapped, type):
        return get_estimator_type(wrapped)
    default = "classifier" if hasattr(learner, "predict_proba") else None
    return getattr(learner, "_estimator_type", default)


def recognize_polynomial_fit(learner: Learner) -> PolynomialFit | None:
    """Return the polynomial least-squares fit that `learner` computes, or None if it is not one."""
    is_pipeline = _get_class_name(learner) == "Pipeline"
    *transformers, regressor = [step for _, step in learner.steps] if is_pipeline else [learner]
    name = _get_class_name(regressor)
    if (
        not (name == "LinearRegression" or (name == "Ridge" and regressor.alpha in (0,)))
        or regressor.positive
    ):
        return None
    degree, has_intercept = 1, bool(regressor.fit_intercept)
    for transformer in transformers:
        name = _get_class_name(transformer)
        if name == "PolynomialFeatures" and isinstance(transformer.degree, int):
            if transformer.interaction_only or transformer.degree < 1:
                return None
            degree *= transformer.degree
            has_intercept |= bool(transformer.include_bias)
        elif (
            name not in _AFFINE_TRANSFORMERS
            or not regressor.fit_intercept
            or getattr(transformer, "clip", False)
        ):
            return None
    return PolynomialFit(degree, has_intercept)


def _get_class_name(estimator: object) -> str | None:
    """Return the name of a class of scikit-learn itself; a subclass may compute anything."""
    estimator_class = type(estimator)
    return estimator_class.__name__ if estimator_class.__module__.startswith("sklearn.") else None
