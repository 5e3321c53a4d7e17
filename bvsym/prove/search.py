"""The proof driver: prove the goal, discharge its side conditions, and verify the certificate."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from bvsym.kernel.convergence.obligations import get_obligations
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import KernelLimitError, Poly
from bvsym.kernel.rules.logic import assumption, restriction
from bvsym.kernel.rules.order import trivial_sign
from bvsym.kernel.statements import Fact, InferenceError, Sign, Statement, restrict
from bvsym.kernel.theory import Theory
from bvsym.kernel.verifier import Certificate, Theorem, verify
from bvsym.prove import tactics  # noqa: F401 (registers them)
from bvsym.prove.congruence import prove_by_congruence
from bvsym.prove.countermodels.free_terms import has_free_term
from bvsym.prove.countermodels.search import CountermodelSearch
from bvsym.prove.linear_combination import prove_by_linear_combination
from bvsym.prove.prover import Prover, SearchLevel
from bvsym.prove.relevance import remove_redundant, select_candidates
from bvsym.prove.term_order import TermOrder
from bvsym.terms import build
from bvsym.terms.claims import Claim, Hypothesis, Relation, get_free_symbols, is_pointwise
from bvsym.terms.definedness import get_side_conditions
from bvsym.terms.shapes import ONE
from bvsym.terms.substitution import SubstitutionError
from bvsym.terms.term import Op, Term

# In units of work, each about ten microseconds, so that a verdict is the same on every machine.
BUDGETS = {SearchLevel.QUICK: 20_000, SearchLevel.FULL: 120_000}
_SHORT_PROOF_BUDGET = 40_000
_CONGRUENCE_BUDGET = 10_000
_CONVERGENCE_BUDGET = 20_000
_CONDITION_BUDGET, _MIN_CONDITION_BUDGET = 12_000, 4_000  # each side condition gets less if there are many
SEARCH_ERRORS = (KernelLimitError, SubstitutionError, RecursionError)


def prove(
    goal: Claim,
    hypotheses: Sequence[Hypothesis],
    level: SearchLevel = SearchLevel.FULL,
    candidates: Sequence[Hypothesis] = (),
) -> Theorem | None:
    """Return a theorem that the kernel has verified, or None if the search finds none within its budget.

    `candidates` are earlier results, oldest first. If there are any, the search runs only if some are
    relevant to `goal`, and the theorem uses a minimal subset of them. Try without candidates first.
    """
    if not candidates:
        return _search_proof(goal, hypotheses, level)
    selected = select_candidates(goal, hypotheses, candidates)
    theorem = _search_proof(goal, [*hypotheses, *selected], level) if selected else None
    for candidate in selected:
        used = [each for each in selected if theorem and each in theorem.uses]
        if candidate in used and len(used) > 1:
            others = [each for each in used if each is not candidate]
            theorem = _search_proof(goal, [*hypotheses, *others], SearchLevel.QUICK) or theorem
    return theorem


def _search_proof(goal: Claim, hypotheses: Sequence[Hypothesis], level: SearchLevel) -> Theorem | None:
    hypotheses = remove_redundant(goal, hypotheses)
    for split in choose_range_splitting(goal, hypotheses):
        with suppress(*SEARCH_ERRORS):
            theory = Theory(goal, hypotheses, _choose_budget(goal, level), split)
            if _has_false_condition(theory):
                return None
            prover = None
            if (facts := prove_by_linear_combination(theory)) is None:
                if has_free_term(theory):
                    return None
                prover = _assume_claims(theory, len(theory.claims))
                facts = prove_claim(prover, goal, level)
            if facts is not None:
                existence = prove_convergence(theory, prover)
                met = discharge_conditions(theory)
                theorem = verify(goal, hypotheses, Certificate(theory, facts, met, existence))
                return theorem if _has_acceptable_conditions(theorem) else None
    return None


def _choose_budget(goal: Claim, level: SearchLevel) -> int:
    """Return the budget for `goal`. Long proofs occur only with inverses, or for pointwise inequalities."""
    ops = {node.op for term in goal.terms for node in term.walk()}
    is_equation = isinstance(goal, Relation) and goal.sign == "="
    is_short = Op.INVERSE not in ops and (is_equation or Op.EXPECTATION in ops)
    return min(BUDGETS[level], _SHORT_PROOF_BUDGET) if is_short else BUDGETS[level]


def _has_false_condition(theory: Theory) -> bool:
    """Return whether the goal is undefined whatever its symbols are, like a logarithm integrated over R."""
    closed = [claim for claim in theory.goal_conditions if not get_free_symbols(claim)]
    if not closed:
        return False
    countermodels = CountermodelSearch(theory, TermOrder(theory))
    return any(countermodels.is_falsified(each) for claim in closed for each in theory.translate_claim(claim))


def _has_acceptable_conditions(theorem: Theorem) -> bool:
    """Reject side conditions without symbols, and for an inequality those stricter than definedness."""
    goal, provided = theorem.goal, set(theorem.provided)
    if provided and getattr(goal, "sign", "") != "=":
        extra = set(get_side_conditions(goal)) - set(get_side_conditions(goal, necessary=True))
        if provided & extra:
            return False
    # A strict inequality is false, not undefined, where both of its sides are infinite.
    is_strict = isinstance(goal, Relation) and goal.sign in ("<", ">", "!=")
    if is_strict and any(build.INFINITY in claim.terms for claim in provided):
        return False
    return all(map(get_free_symbols, provided))


def prove_convergence(theory: Theory, prover: Prover | None) -> dict[Claim, list[Fact]]:
    """Prove as many convergence obligations of the goal as the budget allows, reusing `prover` if given."""
    theory.budget = _CONVERGENCE_BUDGET
    proofs = {}
    with suppress(KernelLimitError):
        for obligation, statements in get_obligations(theory).items():
            prover = prover or _assume_claims(theory, len(theory.claims))
            facts = [fact for statement in statements or () if (fact := prover.prove_statement(statement))]
            if statements is not None and len(facts) == len(statements):
                proofs[obligation] = facts
    return proofs


def choose_range_splitting(goal: Claim, hypotheses: Sequence[Hypothesis]) -> list[bool]:
    """Return the values of `split` to try, most promising first.

    Splitting expands ranges such as n + m or 2.
    """
    claims = (goal, *(hypothesis.claim for hypothesis in hypotheses))
    nodes = [node for claim in claims for term in claim.terms for node in term.walk()]
    ends = [node.args[3].unwrapped for node in nodes if node.op in (Op.SUM, Op.PRODUCT)]
    ends += [span.last.unwrapped for claim in claims for span in claim.scope.ranges]
    if any(node.op is Op.BLOCK for node in nodes):
        return [True, False]
    sizes = {size for node in nodes for size in node.shape} - {ONE}
    counts = {*ends, *map(build.size, sizes)}
    # Splitting helps only for a number, or for a sum of sizes of which one also occurs in another range.
    telling = any(
        _is_sum_of_sizes(count) and (not count.free or any(count.free & o.free for o in counts - {count}))
        for count in counts
    )
    return [False, True] if telling else [False]


def _is_sum_of_sizes(count: Term) -> bool:
    """Return whether `count` is a compound size without subtraction, which alone can be split into pieces."""
    nodes = list(count.walk())
    is_negative = any(node.op is Op.NUMBER and node.data < 0 for node in nodes)
    return count.op is not Op.SYMBOL and not is_negative and build.INFINITY not in nodes


def create_prover(goal: Claim, hypotheses: Sequence[Hypothesis], budget: int, split: bool) -> Prover:
    """Return a prover that assumes `hypotheses` and the definedness of `goal`."""
    theory = Theory(goal, hypotheses, budget, split)
    return _assume_claims(theory, len(theory.claims))


def _assume_claims(theory: Theory, count: int) -> Prover:
    prover = Prover(theory)
    assumed = []
    for claim, fact in _translate_assumptions(prover, count):
        assumed.append((fact, _find_defined_entry(prover, claim, fact)))
        _add_constraint(prover, claim, fact)
    # Signs first, then what eliminates a symbol: the other equations are read in their light.
    for fact, lead in sorted(assumed, key=lambda entry: (entry[0].sign is Sign.ZERO, entry[1] is None)):
        prover.add_facts([fact], lead, general=True)
    prover.reset_visited()
    return prover


def _add_constraint(prover: Prover, claim: Claim, fact: Fact) -> None:
    """Record that `fact`, from `claim`, constrains its symbols. The moments of a distribution do not."""
    if fact.sign is Sign.ZERO:
        prover.equation_symbols |= prover.order.collect_symbols(fact.poly)
    kinds = {prover.theory.heads[head_id].kind for head_id in prover.order.collect_heads(fact.poly)}
    if is_pointwise(claim) or AtomKind.EXPECTATION not in kinds:
        origin = prover.theory.origins.get(claim)
        is_stated = origin is not None and (origin.claim == claim or not is_pointwise(origin.claim))
        if is_stated:
            prover.hypothesis_symbols |= prover.order.collect_symbols(fact.poly)
        prover.countermodels.add_constraint(fact.statement, is_stated or AtomKind.MIN_EIGENVALUE in kinds)


def discharge_conditions(theory: Theory) -> dict[int, list[Fact]]:
    """Prove each side condition of the goal from the hypotheses and the preceding conditions."""
    proofs: dict[int, list[Fact]] = {}
    prover = None
    condition_count = len(theory.claims) - len(theory.origins)
    for claim_index in range(len(theory.origins), len(theory.claims)):
        theory.budget = BUDGETS[SearchLevel.QUICK]
        try:
            if facts := _prove_trivially(theory, claim_index):
                proofs[claim_index] = facts
                continue
            prover = prover or _assume_claims(theory, claim_index)
            theory.budget = max(_CONDITION_BUDGET // max(condition_count - 3, 1), _MIN_CONDITION_BUDGET)
            if claim_index not in theory.assumed_conditions and (
                facts := prove_claim(prover, theory.claims[claim_index], SearchLevel.QUICK)
            ):
                proofs[claim_index] = facts
            theory.budget = BUDGETS[SearchLevel.QUICK]
            assumed = prover.apply_rule(assumption(claim_index))
            for fact in assumed:
                _add_constraint(prover, theory.claims[claim_index], fact)
            if prover.add_facts(assumed, general=True):
                prover.reset_visited()
        except SEARCH_ERRORS:
            prover = None
    return proofs


def _prove_trivially(theory: Theory, claim_index: int) -> list[Fact] | None:
    bare = Prover(theory)
    facts = [
        bare.derive_fact(trivial_sign(statement))
        for statement in theory.translate_claim(theory.claims[claim_index])
    ]
    return [fact for fact in facts if fact] if all(facts) else None


def _translate_assumptions(prover: Prover, count: int) -> Iterator[tuple[Claim, Fact]]:
    theory = prover.theory
    for claim_index, claim in enumerate(theory.claims[:count]):
        try:
            facts = prover.apply_rule(assumption(claim_index))
        except KernelLimitError:
            # A hypothesis that cannot be read is left out, but a spent budget ends the search.
            theory.consume_budget(0)
            continue
        yield from ((claim, fact) for fact in facts if not _is_trivial(prover, fact.statement))


def _is_trivial(prover: Prover, statement: Statement) -> bool:
    return statement.sign is not Sign.POSITIVE and bool(prover.apply_rule(trivial_sign(statement)))


def _find_defined_entry(prover: Prover, claim: Claim, fact: Fact) -> Poly | None:
    """Return the entry that a hypothesis such as y = X w + e defines in terms of other symbols."""
    left: Term = claim.terms[0].unwrapped
    if not isinstance(claim, Relation) or claim.sign != "=" or left.op is not Op.SYMBOL:
        return None
    if left.data in claim.right.free or any(node.op is Op.EXPECTATION for node in claim.right.walk()):
        return None
    singles = (Poly({monomial: 1}) for monomial in fact.poly.terms)
    return next((p for p in singles if p.atom and prover.theory.get_head(p.atom).data == left.data), None)


def prove_claim(prover: Prover, claim: Claim, level: SearchLevel) -> list[Fact] | None:
    """Return a fact for each statement of `claim`, or None."""
    if not is_pointwise(claim):
        return None
    if isinstance(claim, Relation) and claim.sign == "=" and not claim.scope.terms:
        with prover.limit_work(_CONGRUENCE_BUDGET):
            if congruence := prove_by_congruence(prover, claim.left, claim.right):
                return [congruence]
    facts = []
    with suppress(InferenceError):
        for inside, statement in prover.theory.translate_guarded_claim(claim):
            fact = None if inside.constant == 1 else prover.derive_fact(restriction(inside, statement))
            if not (fact := fact or prover.prove_statement(restrict(inside, statement), level)):
                return None
            facts.append(fact)
        return facts
    return None
