"""The search levels and the result types of the refuter."""

from dataclasses import dataclass
from enum import Enum, auto

from bvsym.refute.evaluation.instance import Instance

type PlainValue = str | list[PlainValue] | dict[str, PlainValue]


class SearchLevel(Enum):
    CROSS_CHECK = auto()  # two instances, to cross-check a proof
    QUICK = auto()  # a dozen instances
    FULL = auto()


@dataclass(frozen=True)
class Counterexample:
    """An instance that meets every hypothesis, on which both sides are defined and the claim fails.

    `values` maps the LaTeX name of each symbol that matters to exact text:

    - a number is `"-3/2"` or `"sqrt(2)"`, a column a list of numbers, and a matrix a list of rows;
    - a function is `"f(t)": "t^2 + 1"`;
    - a finite distribution is `"X, Y": [{"probability": "1/2", "X": "1", "Y": "0"}, ...]`;
    - any other distribution is named, `"z": "normal(mean 1, variance 4)"`, or is a formula in standard
      variables, `"z": "1 + 2*Z_1"` with `"Z_1": "normal(0, 1)"`;
    - random quantities under different keys are independent, unless their formulas share a variable;
    - `"outcome": {"X": "1"}` says where a relation between random sides fails.

    `left` and `right` are the sides there. An irrational scalar reads `"sqrt(2) ≈ 1.41421"`.
    A claim that is no relation has its term on the left and nothing on the right.
    """

    values: dict[str, PlainValue]
    left: PlainValue
    right: PlainValue
    instance: Instance
