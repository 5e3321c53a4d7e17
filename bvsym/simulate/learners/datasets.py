"""Load real data and split it into training and test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike, fspath
from typing import Any

import numpy as np
lazy from scipy.sparse import issparse

from bvsym.errors import InputError
from bvsym.simulate.arrays import Array
from bvsym.simulate.learners.encoding import Column, encode_features, encode_response
from bvsym.tables import Cell, Table, TableFormat, parse_table, read_table


@dataclass(frozen=True)
class DataSplit:
    """Training and test rows. Data frames are not converted, as a pipeline may select columns by name."""

    x: Any
    y: Array
    test_x: Any
    test_y: Array
    notes: tuple[str, ...] = ()
    missing_cell: Cell | None = None  # the first missing input of a file


@dataclass(frozen=True)
class FileOptions:
    """How to read a CSV file: its `format`, the input columns, and those that are categories."""

    format: TableFormat
    features: Sequence[str] | None = None
    categorical: Sequence[str] = ()


def select_rows(x: Any, rows: Array) -> Any:
    return x.iloc[rows] if hasattr(x, "iloc") else x[rows]


def load_split(x: Any, y: Any, test: Any, seed: int, options: FileOptions) -> DataSplit:
    """Return the rows of `x` and `y`, and the test rows, from the arguments of `simulate_data`."""
    sources = [(x, y)]
    if isinstance(test, tuple | list) and len(test) == 2:
        sources.append((test[0], test[1]))
    elif not isinstance(test, Real):
        if not isinstance(y, str) or not (_is_path(test) or hasattr(test, "columns")):
            raise InputError("`test` must be a fraction, a pair (x, y), or a table with the response column")
        sources.append((test, y))
    if _is_path(x):
        split = _load_tables(sources, options)
    elif options.features is not None or options.categorical:
        raise InputError("`features` and `categorical` apply only if `x` is the path of a CSV file")
    else:
        split = _load_arrays(sources, options)
    return _hold_out_rows(split, float(test), seed) if isinstance(test, Real) else split


def _is_path(value: object) -> bool:
    return isinstance(value, str | PathLike)


def _hold_out_rows(split: DataSplit, fraction: float, seed: int) -> DataSplit:
    x, y = split.x, split.y
    test_count = round(fraction * len(y)) if 0 < fraction < 1 else 0
    if not 1 <= test_count <= len(y) - 2:
        raise InputError(f"a test fraction of {fraction:g} of {len(y)} rows leaves none to test or to train")
    test_rows, rows = np.split(np.random.default_rng(seed).permutation(len(y)), [test_count])
    return replace(
        split, x=select_rows(x, rows), y=y[rows], test_x=select_rows(x, test_rows), test_y=y[test_rows]
    )


def _load_table(source: Any, options: FileOptions) -> Table:
    if _is_path(source):
        return read_table(fspath(source), replace(options.format, header=options.format.header is not False))
    if not hasattr(source, "to_csv"):
        raise InputError("the test rows do not have the columns of the training rows")
    frame_format = TableFormat(separator=",", decimal=".", header=True)
    return parse_table(source.to_csv(index=False), "<test rows>", frame_format)


def _load_tables(sources: list[tuple[Any, Any]], options: FileOptions) -> DataSplit:
    """Encode the tables together, so that a column has the same type and categories in both."""
    tables = [_load_table(x, options) for x, _ in sources]
    table, response = tables[0], sources[0][1]
    response_name = table.find_column(response) if isinstance(response, str) else None
    notes = [*table.notes for table in tables]
    if options.features is None:
        names = [name for name in table.columns if name != response_name]
        identifiers = list(filter(table.is_identifier, names))
        names = [name for name in names if name not in identifiers]
        if identifiers:
            notes.append(f"Left out as identifiers: {', '.join(identifiers)}; --features selects the inputs.")
    else:
        names = list(dict.fromkeys(map(table.find_column, options.features)))
        if response_name in names:
            raise InputError(f"--features includes the response {response_name!r}")
    categorical = list(map(table.find_column, options.categorical))
    x, description, missing_cell = encode_features(tables, names, categorical)
    notes.append(description)
    row_count = len(table.columns[names[0]])
    inputs = np.split(x, [row_count])
    if response_name is not None and all(isinstance(y, str) and y == response for _, y in sources):
        y, response_notes = encode_response(tables, response_name)
        responses, notes = np.split(y, [row_count]), [*notes, *response_notes]
    else:
        responses = [
            encode_response([table], y)[0] if isinstance(y, str) else _validate_responses(rows, y)
            for table, rows, (_, y) in zip(tables, inputs, sources, strict=False)
        ]
    return DataSplit(inputs[0], responses[0], inputs[1], responses[-1], tuple(notes), missing_cell)


def _load_arrays(sources: list[tuple[Any, Any]], options: FileOptions) -> DataSplit:
    training_frame = sources[0][0]
    pairs = []
    for x, y in sources:
        if _is_path(x):
            x = _convert_to_frame(_load_table(x, options), training_frame)
        if isinstance(y, str):
            columns = list(getattr(x, "columns", ()))
            if y not in columns:
                raise InputError(f"no column {y!r} in the data; the columns are {columns[:50]}")
            if len(columns) == 1:
                raise InputError("the data has no column besides the response")
            x, y = x[[column for column in columns if column != y]], x[y]
        # Among sparse formats, CSR is the one that selects rows quickly.
        x = np.asarray(x) if not hasattr(x, "shape") else x.tocsr() if issparse(x) else x
        pairs.append((x, _validate_responses(x, y)))
    (x, y), (test_x, test_y) = pairs[0], pairs[-1]
    if hasattr(x, "columns"):
        if set(x.columns) != set(getattr(test_x, "columns", ())):
            raise InputError("the test rows do not have the columns of the training rows")
        test_x = test_x[list(x.columns)]
    return DataSplit(x, y, test_x, test_y)


def _convert_to_frame(table: Table, template: Any) -> Any:
    """Return `table` as a data frame whose columns are numeric where those of `template` are."""
    if not hasattr(template, "dtypes"):
        raise InputError("a test file requires training rows with named columns")
    values: dict[str, Any] = {}
    for name, cells in table.columns.items():
        kind = template.dtypes[name].kind if name in template.columns else "O"
        if kind in "iuf":
            column = Column.from_tables([table], name)
            if texts := column.find_texts():
                raise InputError(f"{texts[0]} is not a number, unlike the column of the training rows")
            values[name] = column.to_floats()
        else:
            values[name] = [
                cell.text.lower() == "true" if kind == "b" else cell.text or None for cell in cells
            ]
    return type(template)(values)


def _validate_responses(x: Any, y: Any) -> Array:
    responses = np.asarray(y)
    if not x.shape or responses.shape not in (x.shape[:1], (*x.shape[:1], 1)) or not responses.size:
        raise InputError(f"each row requires one response: the shapes are {x.shape} and {responses.shape}")
    responses = responses.reshape(-1)
    is_missing = np.asarray(y.isna()).reshape(-1) if hasattr(y, "isna") else np.zeros(len(responses), bool)
    if responses.dtype.kind == "f":
        is_missing = ~np.isfinite(responses)
    if is_missing.any():
        raise InputError(f"the response is missing or infinite in row {is_missing.argmax() + 1}")
    return responses
