"""The kinds of atoms."""

from enum import StrEnum, auto


class AtomKind(StrEnum):
    """Each comment gives the bodies of a head, then its data. A scalar function has its registry name."""

    VALUE = auto()  # none: the value of the atom's variable
    SYMBOL = auto()  # arguments, row and column; a Symbol
    OPAQUE = auto()  # arguments, row and column; a template
    MATRIX = auto()  # an entry: a matrix as an argument; whether it has rows, and columns
    SUM = auto()  # one monomial
    PRODUCT = auto()  # a factor
    MAXIMUM = auto()  # a term, over the range of its index
    ZERO = auto()  # x: the indicator of x = 0
    POSITIVE = auto()  # x: the indicator of x > 0
    PI = auto()
    INFINITY = auto()  # only as an end of an interval
    RECIPROCAL = auto()
    POWER = auto()  # base, exponent
    ABS = auto()
    SQRT = auto()
    EXP = auto()
    LOG = auto()
    SIN = auto()
    COS = auto()
    TANH = auto()  # only an argument of rules: it normalizes to exponentials
    ARCSIN = auto()
    ARCCOS = auto()
    ARCTAN = auto()
    ERF = auto()
    SI = "Si"
    CIN = "Cin"
    GAMMA = auto()
    FLOOR = auto()
    CEIL = auto()
    FUNCTION = auto()  # arguments; the name of a registered function that has no kind of its own
    DETERMINANT = auto()  # an entry
    MIN_EIGENVALUE = auto()  # an entry
    DIRECTION = auto()  # an entry, a row: a unit vector that attains MIN_EIGENVALUE
    INVERSE = auto()  # an entry, a row, a column
    ROOT = auto()  # an entry, a row, a column
    MATRIX_POWER = auto()  # an entry, an exponent, a row, a column
    EXPECTATION = auto()  # one monomial, a conditioning set
    COVARIANCE = auto()  # as EXPECTATION; only for explanations
    GIVEN = auto()  # a conditioning variable
    EVENT = auto()  # the indicator of a conditioning event
    INTEGRAL = auto()  # one monomial, start, stop
    KEY = auto()  # any; a label. The search uses it to compare bodies up to the names of variables.
    LIMIT = auto()  # a sequence in the symbol LAST
    REAL_LIMIT = auto()  # a function and its domain violations, for each side; whether t is an integer
    DIVERGENT = auto()  # the bodies of an expectation, an integral or a limit; its kind
    OPTIMUM = auto()  # objective, domain violations, row, column; the operator's name and its variable
