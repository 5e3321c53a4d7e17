"""Seeding and classification of scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import VotingRegressor
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

from bvsym.simulate import simulate_data, simulate_learner


class RandomConstant(BaseEstimator):
    """Predicts `offset` plus one standard normal sample."""

    def __init__(self, offset=0, random_state=None):
        self.offset, self.random_state = offset, random_state

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"
        return tags

    def fit(self, x, y):
        self.value_ = self.offset + check_random_state(self.random_state).normal()
        return self

    def predict(self, x):
        return np.full(len(x), self.value_)


class CloneAverage(BaseEstimator):
    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, x, y):
        self.members_ = [clone(self.estimator).fit(x, y) for _ in range(4)]
        return self

    def predict(self, x):
        return np.mean([member.predict(x) for member in self.members_], axis=0)


class MixinLastClassifier(BaseEstimator, ClassifierMixin):
    def fit(self, x, y):
        self.label_ = y[0]
        return self

    def predict(self, x):
        return np.full(len(x), self.label_)


@pytest.mark.parametrize(
    "ensemble",
    [VotingRegressor([(name, RandomConstant()) for name in "abcd"]), CloneAverage(RandomConstant())],
)
def test_ensemble_members_have_independent_random_states(ensemble):
    variance = simulate_learner(ensemble, "0", n=2, datasets=256, level=0.999, jobs=1).variance
    assert abs(float(variance) - 1 / 4) <= float(variance.error) < 0.2


def test_seed_determines_splitter_and_estimators_in_grid():
    grid = {"estimator": [RandomConstant(0), RandomConstant(1)]}
    search = GridSearchCV(CloneAverage(None), grid, cv=ShuffleSplit(1), scoring="neg_mean_squared_error")
    first, second = (simulate_learner(search, "x", n=6, datasets=64, jobs=1).to_json() for _ in range(2))
    assert first == second
    assert search.cv.random_state is None


@pytest.mark.parametrize(
    "learner", [MixinLastClassifier(), make_pipeline(StandardScaler(), MixinLastClassifier())]
)
def test_classifier_with_mixin_last_gets_zero_one_loss(learner):
    x = np.arange(12.0)
    assert simulate_data(learner, x, x % 3, datasets=64, jobs=1).problem.to_json()["loss"] == "0-1"
