"""Stein's lemma, and conditioning in a jointly Gaussian family."""

from collections.abc import Sequence

from bvsym.kernel.convergence.integrability import get_expectation_premises
from bvsym.kernel.normal_form.atoms import Head
from bvsym.kernel.normal_form.expectations import expectation
from bvsym.kernel.normal_form.integrals import get_partial_derivative_symbol, is_arbitrary_function
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ZERO, Atom, Poly
from bvsym.kernel.rules.probability import instantiate_distribution
from bvsym.kernel.statements import Inference, InferenceError, nonzero, require, restrict, rule, zero
from bvsym.kernel.theory import Theory
from bvsym.terms import build, shapes
from bvsym.terms.claims import DistributionClaim, Independence, Scope
from bvsym.terms.term import Op, Symbol


@rule("Stein's lemma")
def stein_lemma(theory: Theory, number: int, indices: Sequence[Poly], function: Atom) -> Inference:
    """E[(z - m) g(z)] = Cov(z) E[grad g(z)], for an entry `function` of an arbitrary function g of z."""
    claim, bindings, inside = instantiate_distribution(theory, number, indices)
    require(claim.name == "normal" and not claim.given and is_arbitrary_function(theory, function))
    symbol, arguments = theory.get_head(function).data, theory.get_bodies(function)
    positions = [k for k, argument in enumerate(arguments) if theory.get_random_symbols(argument)]
    require(not symbol.random and symbol.shape.columns == shapes.ONE)
    require([arguments[k] for k in positions] == theory.translate_arguments(claim.term, bindings))
    z, mean, covariance = (theory.translate_matrix(t, bindings) for t in (claim.term, *claim.parameters))
    partial = get_partial_derivative_symbol(symbol, positions[0], claim.term.shape)
    gradient = z.with_entries(
        lambda i, _: theory.build_symbol(partial, *arguments, *([] if z.scalar else [i]))
    )
    integrand = (z - mean) * Poly.of(function) - covariance @ gradient
    premises = get_expectation_premises(theory, integrand.poly, ZERO)
    return premises, [restrict(inside, zero(theory.build_mean(integrand, ZERO)))]


def _has_all_indices(head: Head) -> bool:
    """Return whether the symbol `head` is an entry, and not a vector as a whole."""
    return len(head.bodies) == sum(size != shapes.ONE for size in head.data.shape)


def _is_affine(theory: Theory, poly: Poly, symbols: set[Symbol]) -> bool:
    """Return whether `poly` is affine in the entries of `symbols`, with nonrandom coefficients."""
    for monomial in poly.terms:
        _, factors = theory.flatten_sums(monomial, lambda atom: bool(theory.get_head(atom).random_symbols))
        random = [(atom, power) for atom, power in factors if theory.get_head(atom).random_symbols]
        if sum(power for _, power in random) > 1:
            return False
        for atom, _ in random:
            head = theory.get_head(atom)
            is_entry = head.kind is AtomKind.SYMBOL and head.data in symbols and _has_all_indices(head)
            if not is_entry or any(map(theory.get_random_symbols, head.bodies)):
                return False
    return True


def _get_jointly_gaussian_symbols(theory: Theory, numbers: Sequence[int]) -> set[Symbol]:
    """Return the subjects of the normal distributions among the claims `numbers`.

    Each must be conditional on all the earlier ones, with an affine mean, or be independent of them.
    """
    claims = [theory.cite_claim(number) for number in numbers]
    require(all(claim.scope == Scope() for claim in claims))
    partitions = [
        [{part.unwrapped for part in (term.args if term.op is Op.TUPLE else [term])} for term in claim.parts]
        for claim in claims
        if isinstance(claim, Independence)
    ]
    symbols: set[Symbol] = set()
    for claim in (claim for claim in claims if isinstance(claim, DistributionClaim)):
        subject, earlier = claim.term.unwrapped, set(map(build.symbol, symbols))
        require(claim.name == "normal" and subject.op is Op.SYMBOL and not subject.args)
        mean, covariance = claim.parameters
        if claim.given:
            require({term.unwrapped for term in claim.given} == earlier)
        elif earlier:
            others = (
                set().union(*(p for p in parts if p is not own))
                for parts in partitions
                for own in parts
                if subject in own
            )
            require(any(earlier <= independent for independent in others))
        mean_symbols = symbols if claim.given else set()
        require(not covariance.random and _is_affine(theory, theory.translate_scalar(mean, {}), mean_symbols))
        symbols.add(subject.data)
    return symbols


def get_conditioning_vector(theory: Theory, given: Poly) -> Matrix:
    """Return the scalar or the column on which `given` conditions."""
    if given.atom is None or theory.get_head(given.atom).kind is not AtomKind.GIVEN:
        raise InferenceError
    (body,) = theory.get_bodies(given.atom)
    vector = Matrix(theory, body)
    if body.atom and (head := theory.get_head(body.atom)).kind is AtomKind.MATRIX:
        bound, (entry,) = theory.open_atom(body.atom)
        require(head.data == (True, False))
        vector = Matrix(theory, entry, *bound)
    elif body.atom and head.kind is AtomKind.SYMBOL and not head.bodies:
        require(not head.data.domain)
        vector = theory.translate_matrix(build.symbol(head.data), {})
    require(vector.column is None)
    return vector


@rule("conditioning in a Gaussian family is linear regression")
def gaussian_conditioning(
    theory: Theory, numbers: Sequence[int], factors: Sequence[Poly], given: Poly
) -> Inference:
    """The conditional mean of one affine function of Gaussian variables, or of the product of two."""
    symbols, y = _get_jointly_gaussian_symbols(theory, numbers), get_conditioning_vector(theory, given)
    require(len(factors) in (1, 2) and all(_is_affine(theory, poly, symbols) for poly in (*factors, y.poly)))
    covariance = theory.build_covariance(y, y, ZERO)
    deviation = covariance.inverse @ (y - theory.build_mean(y, ZERO))
    xs = [Matrix(theory, factor) for factor in factors]
    cross = [theory.build_covariance(x, y, ZERO) for x in xs]
    value = Poly.product(
        expectation(theory, x.poly) + (c @ deviation).poly for x, c in zip(xs, cross, strict=True)
    )
    if len(xs) == 2:
        value += (
            theory.build_covariance(xs[0], xs[1], ZERO) - cross[0] @ covariance.inverse @ cross[1].T
        ).poly
    return [nonzero(covariance.determinant)], [
        zero(expectation(theory, Poly.product(factors), given) - value)
    ]
