import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from bvsym.errors import InputError
from bvsym.problem import Status
from bvsym.simulate import LearnerError, named_learner, simulate_data

X = np.arange(20.0)
Y = np.sin(X)
CSV = "x,y\n" + "".join(f"{x},{y:.3f}\n" for x, y in zip(X, Y, strict=True))


def fit_constant(x, y):
    return lambda new: y.mean()


def run_simulation(*data, **options):
    return simulate_data(*data, **{"datasets": 64, "level": 0.999, "jobs": 1, **options})


def assert_interval_contains(quantity, expected):
    assert abs(float(quantity) - expected) <= float(quantity.error) <= 0.25 * expected


def test_bootstrap_of_mean_matches_closed_form():
    held_out = np.array([1.0, -2.0])
    result = run_simulation(fit_constant, X, Y, test=(held_out, held_out), datasets=2000)
    assert_interval_contains(result.variance, Y.var() / 20)
    assert_interval_contains(result.more["bias_plus_noise"], np.mean((Y.mean() - held_out) ** 2))
    assert (result.bias.status, result.noise.status, result.settled) == (Status.UNKNOWN, Status.UNKNOWN, True)


def test_zero_one_loss_matches_binomial_probability():
    labels, held_out = np.array(["yes"] * 6 + ["no"] * 3), np.array(["yes", "yes", "yes", "no"])
    result = run_simulation(DummyClassifier(), X[:9], labels, test=(X[:4], held_out), datasets=2000)
    flip_probability = stats.binom.cdf(4, 9, 2 / 3)
    assert_interval_contains(result.variance, flip_probability)
    assert_interval_contains(result.more["bias_plus_noise"], 1 / 4)
    assert_interval_contains(result.expected_error, 1 / 4 + flip_probability / 2)


def test_tied_vote_widens_bias_interval():
    result = run_simulation(lambda x, y: lambda new: y[0], X, X % 2, test=(X[:1], [1]), loss="0-1")
    assert float(result.more["bias_plus_noise"].error) > 0.3


def test_unknown_predicted_label_raises():
    with pytest.raises(LearnerError, match="not one of the labels"):
        run_simulation(fit_constant, X, X % 2, loss="0-1")


def test_text_column_has_same_categories_in_both_files(tmp_path):
    (tmp_path / "train.csv").write_text("kind,y\n" + "b,5\nc,1\na,3\n" * 30)
    (tmp_path / "test.csv").write_text("y,kind\n1,C\n")
    result = run_simulation(DecisionTreeRegressor(), tmp_path / "train.csv", "y", test=tmp_path / "test.csv")
    assert float(result.expected_error) == 0
    assert "Inputs: kind (3 categories)." in result.notes


def test_regressor_with_text_labels_raises():
    with pytest.raises(InputError, match="need a classifier"):
        run_simulation(DecisionTreeRegressor(), X, ["a", "b"] * 10)


def test_text_and_sparse_inputs_are_accepted():
    texts, labels = ["good fun", "bad dull"] * 30, [1, 0] * 30
    assert (
        float(run_simulation(make_pipeline(CountVectorizer(), MultinomialNB()), texts, labels).expected_error)
        == 0
    )
    counts = sparse.csr_array(CountVectorizer().fit_transform(texts))
    assert float(run_simulation(MultinomialNB(), counts, labels).expected_error) == 0


def test_pipeline_receives_frame_columns():
    frame = pd.DataFrame({"kind": ["a", "b"] * 30, "y": [1.0, 5.0] * 30}, index=range(60, 0, -1))
    learner = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), DecisionTreeRegressor())
    assert float(run_simulation(learner, frame, "y").expected_error) == 0


@pytest.mark.parametrize("sparse_type", [sparse.coo_matrix, sparse.dia_array, sparse.bsr_array])
def test_sparse_format_without_row_indexing_is_accepted(sparse_type):
    counts, labels = sparse_type(np.eye(2)[[0, 1] * 10]), [1, 0] * 10
    assert float(run_simulation(MultinomialNB(), counts, labels, test=(counts, labels)).expected_error) == 0


def test_semicolon_file_matches_arrays(tmp_path):
    (tmp_path / "data.csv").write_text(CSV.replace(",", ";").replace(".", ","), encoding="utf-16")
    expected = run_simulation(fit_constant, X, Y.round(3)).quantities
    assert run_simulation(fit_constant, tmp_path / "data.csv", "y").quantities == expected


def test_learner_rejecting_missing_value_names_cell(tmp_path):
    (tmp_path / "data.csv").write_text(CSV.replace("\n3.0,", "\n?,"))
    with pytest.raises(LearnerError, match=r"data\.csv:5: column 'x': '\?'.*SimpleImputer"):
        run_simulation(named_learner("Ridge"), tmp_path / "data.csv", "y")
    assert run_simulation(named_learner("SimpleImputer, Ridge"), tmp_path / "data.csv", "y").complete
