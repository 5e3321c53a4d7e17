"""The types, labels and inputs that a data file and a test file yield."""

import numpy as np
import pandas as pd
import pytest

from bvsym.errors import InputError
from bvsym.simulate.learners.datasets import FileOptions, load_split
from bvsym.tables import TableFormat

NUMERIC_CSV = "x,y\n" + "".join(f"{index}.5,{index}\n" for index in range(20))


@pytest.fixture
def load_files(tmp_path):
    def load(training_text, test_text=None, **options):
        (tmp_path / "data.csv").write_text(training_text)
        (tmp_path / "test.csv").write_text(test_text or training_text)
        return load_split(
            tmp_path / "data.csv", "y", tmp_path / "test.csv", 0, FileOptions(TableFormat(), **options)
        )

    return load


def test_labels_ignore_case_and_include_na(load_files):
    split = load_files("x,y\n1,Yes\n2,yes.\n3,NA\n4,None\n", "X,Y\n1,YES\n")
    assert (split.y.tolist(), split.test_y.tolist()) == (["Yes", "Yes", "NA", "None"], ["Yes"])


def test_test_file_has_types_of_training_file(load_files):
    split = load_files("x,y\na,1\nb,2\nc,3+\n", "x,y\nb,1\nb,2\n")
    assert (split.y.tolist(), split.test_y.tolist()) == (["1", "2", "3+"], ["1", "2"])
    assert split.test_x.tolist() == [[0, 1, 0]] * 2


def test_test_file_uses_decimal_mark_of_training_file(load_files):
    assert load_files("x;y\n1,5;1\n", "x;y\n1.061;1\n").test_x.tolist() == [[1061]]


@pytest.mark.parametrize("marker", ["?", "", "NA", "n/a", "-"])
def test_missing_marker_keeps_column_numeric(load_files, marker):
    split = load_files(f"x,y\n1,1\n{marker},2\n")
    assert np.array_equal(split.x, [[1], [np.nan]], equal_nan=True)
    assert "Inputs: x (2 missing)." in split.notes


@pytest.mark.parametrize("name", ["Id", "PassengerId", "sample_id", "Unnamed: 0"])
def test_identifier_is_input_only_on_request(load_files, name):
    text = f"{name},grid,y\n1,1,0\n2,3,1\n"
    split = load_files(text)
    assert (split.x.tolist(), split.notes[-1]) == ([[1], [3]], "Inputs: grid.")
    assert name in split.notes[0]
    assert load_files(text, features=[name]).x.tolist() == [[1], [2]]


def test_categorical_option_encodes_numbers_as_indicators(load_files):
    text = "x,y\n1,0\n2,0\n3+,1\n"
    with pytest.raises(InputError, match=r"data\.csv:4: column 'x': '3\+' .* --categorical"):
        load_files(text)
    assert load_files(text, categorical=["x"]).x.tolist() == np.eye(3).tolist()


def test_frame_and_file_can_be_combined(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": ["1", "3+"]})
    (tmp_path / "data.csv").write_text("y;x\n1;0,5\n")
    options = FileOptions(TableFormat())
    split = load_split(frame, "y", tmp_path / "data.csv", 0, options)
    assert (split.test_x["x"].tolist(), split.test_y.tolist()) == ([0.5], ["1"])
    split = load_split(tmp_path / "data.csv", "y", frame, 0, options)
    assert (split.test_x.tolist(), split.y.tolist()) == ([[1.5], [2.5]], ["1"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NUMERIC_CSV.replace("x,y", "x,z"), "no column 'y'"),
        (NUMERIC_CSV.replace("\n3.5,3", "\n3.5,"), "data.csv:5: column 'y': '' is a missing response"),
        (NUMERIC_CSV.replace("\n3.5,3", "\n3.5,o"), "data.csv:5: column 'y': 'o' is not a number"),
        (NUMERIC_CSV.replace("\n3.5", "\ninf"), "data.csv:5: column 'x': 'inf' is not a number"),
        (NUMERIC_CSV.replace("\n3.5", "\n1e999"), "too large"),
        (NUMERIC_CSV.replace(".5", " kg"), "20 different texts"),
        ("y\n1\n2\n", "no column besides the response"),
    ],
)
def test_invalid_data_file_raises_with_position(load_files, text, message):
    with pytest.raises(InputError, match=message):
        load_files(text)
