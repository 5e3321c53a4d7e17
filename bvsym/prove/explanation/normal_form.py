"""Evaluate a term by reifying its normal form under the hypotheses."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from bvsym.kernel.normal_form.expectations import expectation
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import Atom, KernelLimitError, Poly
from bvsym.kernel.theory import Theory
from bvsym.prove.denominators import cancel_to_lowest_terms, clear_denominators
from bvsym.prove.explanation.reification import Reifier
from bvsym.prove.prover import Prover, SearchLevel
from bvsym.prove.search import BUDGETS, SEARCH_ERRORS, choose_range_splitting, create_prover
from bvsym.terms.claims import Hypothesis, Relation
from bvsym.terms.latex import to_latex
from bvsym.terms.term import Op, Term

UNEVALUATED_OPS = (Op.EXPECTATION, Op.COVARIANCE, Op.DERIVATIVE, Op.INTEGRAL, Op.OPTIMUM)

_MAX_MONOMIALS = 24
_MAX_LATEX_LENGTH = 320
_SUM_PENALTY = 6  # characters: of two forms of similar length, a product reads better than a sum


def compute_normal_form(term: Term, hypotheses: Sequence[Hypothesis]) -> Term | None:
    """Return the simplest reified normal form of `term`, or None. The caller must prove the equality."""
    goal = Relation(term, "=", term)
    candidates: list[Term] = []
    for split in choose_range_splitting(goal, hypotheses):
        with suppress(*SEARCH_ERRORS):
            candidates += _reify_forms(
                create_prover(goal, hypotheses, BUDGETS[SearchLevel.QUICK], split), term
            )
    known_terms = [term, *(*hypothesis.claim.terms for hypothesis in hypotheses)]
    readable = [candidate for candidate in candidates if _is_readable(candidate, known_terms)]
    return min(readable, key=_get_complexity, default=None)


def is_unevaluated(node: Term) -> bool:
    """Return whether `node` is an operator that may have a closed form. A sum over a family has none."""
    if node.op is Op.SUM:
        return not any(inner.op in (Op.SYMBOL, Op.ENTRY) and inner.args for inner in node.walk())
    return node.op in UNEVALUATED_OPS


def _get_complexity(term: Term) -> tuple[int, int]:
    length = len(to_latex(term)) + _SUM_PENALTY * (term.op is Op.ADD)
    return sum(map(is_unevaluated, term.walk())), length


def _is_readable(candidate: Term, known_terms: Sequence[Term]) -> bool:
    """Reject a long term, and a symbol whose tuple argument the kernel has flattened."""
    arities = {(n.data, len(n.args)) for term in known_terms for n in term.walk() if n.op is Op.SYMBOL}
    tuple_functions = {
        node.data
        for term in known_terms
        for node in term.walk()
        if node.op is Op.SYMBOL and any(arg.unwrapped.op is Op.TUPLE for arg in node.args)
    }
    return len(to_latex(candidate)) <= _MAX_LATEX_LENGTH and not any(
        node.op is Op.SYMBOL
        and node.args
        and (node.data in tuple_functions or (node.data, len(node.args)) not in arities)
        for node in candidate.walk()
    )


def _reify_forms(prover: Prover, term: Term) -> Iterator[Term]:
    theory, reifier = prover.theory, Reifier(prover.theory)
    matrix = theory.translate_matrix(term, {})
    original = theory.propagate_equalities(matrix.poly)
    forms = [original, prover.reduce(original).normal]
    forms += [clear_denominators(prover, form, matrix.indices).reduction.normal for form in forms[1:]]
    if any(node.op is Op.COVARIANCE for node in term.walk()):
        forms += [_introduce_covariances(theory, form) for form in forms]
    short_forms = (form for form in forms if len(form.terms) <= _MAX_MONOMIALS)
    for form in dict.fromkeys(cancel_to_lowest_terms(prover, form) for form in short_forms):
        with suppress(KernelLimitError, ValueError):
            yield reifier.reify_matrix(Matrix(theory, form, matrix.row, matrix.column), {})


def _introduce_covariances(theory: Theory, poly: Poly) -> Poly:
    """Write E[XY] as Cov(X, Y) + E[X] E[Y], with an atom that only `Reifier` understands."""

    def rewrite_atom(atom: Atom) -> Poly | None:
        kind, (bound, bodies) = theory.get_head(atom).kind, theory.open_atom(atom)
        if kind is AtomKind.SUM:
            return theory.sum_over(theory.replace_atoms(bodies[0], rewrite_atom), *bound)
        if kind is not AtomKind.EXPECTATION:
            return None
        pair = [Poly.of(inner) for inner, power in next(iter(bodies[0].terms)) for _ in range(min(power, 3))]
        if len(pair) != 2:
            return None
        means = Poly.product(expectation(theory, part, bodies[1]) for part in pair)
        return means + Poly.of(theory.intern_atom(AtomKind.COVARIANCE, None, (), bodies))

    return theory.replace_atoms(poly, rewrite_atom)
