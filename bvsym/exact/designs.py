"""Linear regression on several inputs."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import sympy
from flint import fmpq, fmpq_mat
from sympy import Expr

from bvsym.errors import InputError
from bvsym.exact.method import Part
from bvsym.exact.numbers import Number
from bvsym.exact.quadrature.wishart import compute_ridge_totals
from bvsym.exact.solution import ExactValues, build_quantities
from bvsym.problem import FixedDesign, GaussianDesign, Quantity

MAX_SYMBOLIC_COLUMNS = 12

_LEAST_NORM = "of all the best fits, the one of least norm is taken"


def solve_fixed_design(design: FixedDesign, digits: int) -> ExactValues:
    """With H the hat matrix, the variance per unit noise is Tr(H^2) / n."""
    matrix = _to_matrix(design.rows)
    n, d, gram = matrix.nrows(), matrix.ncols(), matrix.transpose() * matrix
    notes = ["The test point is one of the design's rows, with fresh noise."]
    if design.ridge == 0:
        trace = trace_of_square = sympy.Integer(gram.rank())
        bias = sympy.S.Zero
        if trace < d:
            notes.append(f"The design has rank {trace}, below its {d} columns: {_LEAST_NORM}.")
    else:
        if design.ridge.free_symbols and d > MAX_SYMBOLIC_COLUMNS:
            raise InputError(f"with more than {MAX_SYMBOLIC_COLUMNS} columns, the penalty must be a number")
        weights, ridge = _to_matrix([design.weights or ()]), design.ridge
        intercept_count = int(design.intercept_index is not None)
        if intercept_count:  # the other weights are fitted to centred columns
            sums = fmpq_mat(1, n, [1] * n) * matrix
            gram -= sums.transpose() * sums / n
        # With A = X^T X + ridge, q = det A and r = det(A + w w^T): Tr A^-1 = q'/q, w^T A^-1 w = r/q - 1.
        q, dq, ddq = _compute_shifted_determinant(gram, ridge)
        r, dr, _ = _compute_shifted_determinant(gram + weights.transpose() * weights, ridge)
        trace = d - ridge * dq / q
        trace_of_square = 2 * trace - d + ridge**2 * (dq**2 - q * ddq) / q**2
        trace, trace_of_square = trace + intercept_count, trace_of_square + intercept_count
        bias = ridge**2 * ((r - q) * q + ridge * (dr * q - r * dq)) / (n * q**2)
    totals = {
        Part.MEAN: bias,
        Part.COVARIANCE: sympy.S.Zero,
        Part.NOISE: trace_of_square / n,
        Part.RESIDUAL: bias,
        Part.NOISE_RESIDUAL: (n - 2 * trace + trace_of_square) / n,
    }
    numbers = {
        part: Number(sympy.factor(total) if total.free_symbols else total) for part, total in totals.items()
    }
    fields = build_quantities(design, numbers, digits)
    fields["more"]["degrees_of_freedom"] = Number(trace).to_quantity(digits)
    return ExactValues(**fields, notes=tuple(notes), methods=("rational linear algebra",))


def _to_matrix(rows: Sequence[Sequence[Fraction]]) -> fmpq_mat:
    return fmpq_mat([[fmpq(entry.numerator, entry.denominator) for entry in row] for row in rows])


def _to_rational(value: fmpq) -> Expr:
    return sympy.Rational(int(value.p), int(value.q))


def _compute_shifted_determinant(matrix: fmpq_mat, shift: Expr) -> list[Expr]:
    """Return det(matrix + shift I), and its first two derivatives in `shift`."""
    polynomials = [(-matrix).charpoly()]
    for _ in range(2):
        polynomials.append(polynomials[-1].derivative())
    if shift.is_Rational:
        return [_to_rational(polynomial(fmpq(shift.p, shift.q))) for polynomial in polynomials]
    return [
        sympy.Add(*(_to_rational(c) * shift**k for k, c in enumerate(item.coeffs()))) for item in polynomials
    ]


def solve_gaussian_design(design: GaussianDesign, digits: int) -> ExactValues:
    """The inverse of a Wishart matrix has a known mean, and few rows span a uniformly random subspace."""
    n, d, signal = design.n, design.d, design.signal
    if design.ridge != 0:
        return _solve_gaussian_ridge(design, digits)

    def build_regime(*totals: Expr | int) -> ExactValues:
        fields = build_quantities(design, dict(zip(Part, map(Number.coerce, totals), strict=True)), digits)
        return ExactValues(**fields, methods=("the inverse Wishart distribution",))

    overdetermined = build_regime(0, 0, d / (n - d - 1), 0, 1 - d / n)
    underdetermined = build_regime(
        signal * (1 - n / d) ** 2, signal * n / d * (1 - n / d), n / (d - n - 1), 0, 0
    )
    underdetermined = replace(underdetermined, notes=(f"With fewer points than dimensions: {_LEAST_NORM}.",))
    if (n - d).is_nonnegative or (n - d).is_negative:
        return overdetermined if n >= d else underdetermined
    noisy, piecewise = design.noise_variance != 0, {}
    for name, quantity in overdetermined.quantities.items():
        above, below = quantity.expression, underdetermined.quantities[name].expression
        if noisy and name in ("variance", "variance_from_noise", "expected_error"):
            form = sympy.Piecewise((above, n > d + 1), (below, n < d - 1), (sympy.oo, True))
        else:
            form = sympy.Piecewise((above, n >= d), (below, True))
        piecewise[name] = Quantity.from_expression(form, digits)
    square_notes = [
        f"At {n} = {d} the mean fit does not exist, so bias and variance are undefined there."
    ] * noisy
    return underdetermined.with_quantities(piecewise, notes=(*underdetermined.notes, *square_notes))


def _solve_gaussian_ridge(design: GaussianDesign, digits: int) -> ExactValues:
    totals = {}
    if all(setting.is_number for setting in (design.n, design.d, design.ridge)):
        totals = compute_ridge_totals(int(design.n), int(design.d), float(design.ridge))
    for part in set(totals) - {Part.NOISE, Part.NOISE_RESIDUAL}:
        totals[part] *= design.signal
    fields = build_quantities(design, totals, digits)
    fields["more"]["large_sample_error"] = Number(_compute_large_sample_error(design)).to_quantity(digits)
    note = "The large-sample error is the limit of the expected error as n grows, with d/n and ridge/n fixed."
    return ExactValues(
        **fields, notes=(note,), methods=("quadrature of the exact spectral density",) if totals else ()
    )


def _compute_large_sample_error(design: GaussianDesign) -> Expr:
    """Return the expected error under the Marchenko-Pastur distribution of the eigenvalues."""
    ratio, penalty = design.d / design.n, design.ridge / design.n
    # The effective penalty k solves k = penalty + ratio k / (1 + k).
    effective_penalty = (penalty + ratio - 1 + sympy.sqrt((penalty + ratio - 1) ** 2 + 4 * penalty)) / 2
    square = (1 + effective_penalty) ** 2
    return (design.signal * effective_penalty**2 + design.noise_variance * square) / (square - ratio)
