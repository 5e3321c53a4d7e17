"""The registry of operators."""

from enum import Enum, auto
from typing import NamedTuple


class Op(Enum):
    """Each comment gives `args`, then `data`."""

    __hash__ = object.__hash__  # Enum.__hash__ runs in Python, and every term hashes an operator

    NUMBER = auto()  # ; a Fraction
    CONSTANT = auto()  # ; "pi", "e" or "infinity" (only as a limit)
    SYMBOL = auto()  # arguments; a Symbol. A family without arguments is all its members, as a TUPLE is.
    NAMED = auto()  # body, *arguments; LaTeX with #1, #2, ... Means its body: the rest is for printing.
    TUPLE = auto()  # parts. Only an argument of a symbol, a `given`, or one side of an independence.
    ADD = auto()  # summands of one shape
    MULTIPLY = auto()  # factors; scalars scale, and the others multiply as matrices
    DIVIDE = auto()  # numerator, scalar denominator
    POWER = auto()  # base, scalar exponent; the exponent of a square matrix is a nonnegative integer
    FUNCTION = auto()  # scalar arguments; a name in FUNCTIONS
    OPAQUE = auto()  # arguments; LaTeX with #1, ... A fixed operator, such as rank, known only to be one.
    ZERO = auto()
    IDENTITY = auto()
    ONES = auto()
    BASIS = auto()  # index: the column with a 1 there
    ENTRY = auto()  # matrix, row, column, from 1
    TRANSPOSE = auto()  # matrix
    INVERSE = auto()  # square matrix
    ROOT = auto()  # positive semidefinite matrix: its positive semidefinite square root
    TRACE = auto()  # square matrix
    DETERMINANT = auto()  # square matrix
    NORM = auto()  # matrix; 2 (Euclidean, Frobenius) or 1 (the sum of the absolute entries)
    DIAGONAL = auto()  # column: the diagonal matrix of it; or square matrix: the column of its diagonal
    HADAMARD = auto()  # two matrices of one shape
    BLOCK = auto()  # blocks, row by row; the number of blocks in a row
    SUM = auto()  # body, index, first, last, *excluded values. Empty when last < first.
    PRODUCT = auto()  # as SUM, with a scalar body
    INTEGRAL = auto()  # body, variable, from, to
    DERIVATIVE = auto()  # body, variable (a symbol or an entry of one). Partial: other symbols stay fixed.
    AT = auto()  # body, variable, value: the body, with its derivatives evaluated, at that value
    OPTIMUM = auto()  # scalar body, variable; "argmin", "argmax", "min" or "max", over all real values
    EXTREMUM = auto()  # scalar body, index, first, last; "min" or "max", over a nonempty finite range
    LIMIT = auto()  # scalar body, variable, point (may be infinite); -1 from below, 1 from above, or 0
    INDICATOR = auto()  # two scalars; "=", "!=", "<" or "<=". Is 1 where that holds, and else 0.
    EVENT = auto()  # a term that is 0 or 1. Only a `given`: conditions on its being 1.
    EXPECTATION = auto()  # body, *given; None, or how to print it: LaTeX with #1 for the body
    COVARIANCE = auto()  # two columns, *given; as for EXPECTATION. A variance has the same column twice.


class Operator(NamedTuple):
    """The structural properties of an operator, which generic traversals use."""

    binds_variable: bool = False  # args[1], a plain symbol, is bound in args[0] and nowhere else
    has_range: bool = False  # args[2] and args[3] are the ends of the range of the bound variable
    polynomial_arguments: int | None = 0  # how many leading arguments it is polynomial in; None for all
    preserves_moments: bool = True  # its value has every moment if its arguments do
    is_continuous: bool = True  # in its arguments, wherever it is defined


_NULLARY, _POLYNOMIAL, _LINEAR = (
    Operator(),
    Operator(polynomial_arguments=None),
    Operator(polynomial_arguments=1),
)

OPERATORS = frozendict(
    {
        **dict.fromkeys((Op.NUMBER, Op.CONSTANT, Op.ZERO, Op.IDENTITY, Op.ONES), _NULLARY),
        **dict.fromkeys((Op.ADD, Op.MULTIPLY, Op.HADAMARD, Op.BLOCK), _POLYNOMIAL),
        **dict.fromkeys((Op.TRANSPOSE, Op.TRACE, Op.DIAGONAL, Op.DETERMINANT), _POLYNOMIAL),
        **dict.fromkeys((Op.DIVIDE, Op.ENTRY, Op.EXPECTATION), _LINEAR),
        **dict.fromkeys((Op.SYMBOL, Op.NAMED, Op.TUPLE, Op.BASIS, Op.EVENT, Op.DERIVATIVE), Operator()),
        **dict.fromkeys((Op.POWER, Op.FUNCTION, Op.ROOT, Op.NORM), Operator()),
        Op.COVARIANCE: Operator(polynomial_arguments=2),
        Op.INVERSE: Operator(preserves_moments=False),
        Op.INDICATOR: Operator(is_continuous=False),
        Op.OPAQUE: Operator(preserves_moments=False, is_continuous=False),
        Op.AT: Operator(binds_variable=True),
        Op.SUM: Operator(binds_variable=True, has_range=True, polynomial_arguments=1),
        Op.PRODUCT: Operator(binds_variable=True, has_range=True),
        Op.EXTREMUM: Operator(binds_variable=True, has_range=True),
        Op.INTEGRAL: Operator(
            binds_variable=True,
            has_range=True,
            polynomial_arguments=1,
            preserves_moments=False,
            is_continuous=False,
        ),
        Op.OPTIMUM: Operator(binds_variable=True, preserves_moments=False, is_continuous=False),
        Op.LIMIT: Operator(binds_variable=True, preserves_moments=False, is_continuous=False),
    }
)

BINDERS = frozenset(op for op, operator in OPERATORS.items() if operator.binds_variable)
