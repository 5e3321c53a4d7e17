"""Rules that are compositions of primitive ones. Each returns its conclusions, or [] if it does not apply."""

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.polynomials import ONE, Atom, Poly
from bvsym.kernel.rules.bounds import indicator_bounds
from bvsym.kernel.rules.cases import abs_case_split
from bvsym.kernel.rules.functions import product_factor_extraction, reciprocal_cancels
from bvsym.kernel.rules.logic import sign_transfer
from bvsym.kernel.rules.order import nonzero_factor
from bvsym.kernel.statements import Fact, nonzero
from bvsym.prove.inequalities.sign_arithmetic import add_inequalities, derive_nonnegative
from bvsym.prove.prover import Prover
from bvsym.prove.rewriting import RewriteStep, combine_steps


def cancel_factor(prover: Prover, equation: Fact, factor: Poly, rest: Poly) -> list[Fact]:
    """From `equation`, which is `factor` * `rest` = 0, and `factor` != 0, derive `rest` = 0."""
    inverse = scalars.reciprocal(prover.theory, factor)
    if equation.poly != factor * rest:
        return []
    return [
        combine_steps([RewriteStep.from_fact(equation, inverse), RewriteStep.from_fact(cancellation, -rest)])
        for cancellation in prover.apply_rule(reciprocal_cancels(factor, ONE))
    ]


def derive_absolute_squared(prover: Prover, absolute: Atom) -> list[Fact]:
    """Derive |x|^2 = x^2."""
    return prover.apply_rule(abs_case_split(absolute, Poly.of(absolute) ** 2))


def derive_absolute_bounds(prover: Prover, absolute: Atom) -> list[Fact]:
    """Derive |x| + x >= 0 and |x| - x >= 0, which are twice the positive and the negative part of x."""
    (cases,) = prover.apply_rule(abs_case_split(absolute, Poly.of(absolute)))
    parts = prover.apply_rule(indicator_bounds(*prover.theory.get_bodies(absolute)))[2:]
    bounds = (add_inequalities(prover, [derive_nonnegative(prover, cases), part, part]) for part in parts)
    return [bound for bound in bounds if bound]


def derive_nonzero_factors(
    prover: Prover, factor: Poly, index: int, product: Fact | None = None
) -> list[Fact]:
    """Derive `factor` != 0 from `product`, the fact that its product over `index` is nonzero."""
    theory = prover.theory
    value = scalars.product(theory, factor, index)
    position = variable_poly(theory.create_variable(theory.get_range(index)))
    if not (product := product or prover.prove_statement(nonzero(value))):
        return []
    (extraction,) = prover.apply_rule(product_factor_extraction(factor, index, position))
    selector = theory.indicate_zero(variable_poly(index) - position)
    others = scalars.product(theory, theory.propagate_equalities((1 - selector) * factor + selector), index)
    split = prover.apply_rule(
        sign_transfer(nonzero(value), value - extraction.poly), using=[product, extraction]
    )
    return prover.apply_rule(
        nonzero_factor(theory.substitute(factor, {index: position}), others), using=split
    )
