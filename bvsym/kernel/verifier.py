"""Certificate verification, the only source of theorems."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations

from bvsym.kernel import rules
from bvsym.kernel.convergence.obligations import get_obligations
from bvsym.kernel.replay import Importer
from bvsym.kernel.statements import RULES, Fact, InferenceError, Statement, require
from bvsym.kernel.theory import Theory
from bvsym.terms.claims import Claim, Hypothesis, get_free_symbols, is_pointwise

__all__ = ["Certificate", "Theorem", "is_alpha_equivalent", "rules", "verify"]

_VERIFICATION_BUDGET = 600_000


@dataclass(frozen=True)
class Certificate:
    """Facts for the goal, the discharged side conditions (by claim index) and convergence obligations.

    `theory` is the search's state. `verify` reads only its `split` flag and the definitions of its atoms.
    """

    theory: Theory
    goal: Sequence[Fact]
    conditions: Mapping[int, Sequence[Fact]]
    existence: Mapping[Claim, Sequence[Fact]] = field(default_factory=dict)

    def iter_facts(self) -> Iterator[Fact]:
        """Yield each fact once, after its premises."""
        seen: set[Fact] = set()
        groups = (self.goal, *self.conditions.values(), *self.existence.values())
        stack = [(fact, False) for facts in groups for fact in facts]
        while stack:
            fact, ready = stack.pop()
            if ready:
                yield fact
            elif fact not in seen:
                seen.add(fact)
                stack += [(fact, True), *((premise, False) for premise in fact.premises)]


@dataclass(frozen=True)
class Theorem:
    """`goal` follows from `uses` wherever `provided` holds."""

    goal: Claim
    uses: tuple[Hypothesis, ...]
    provided: tuple[Claim, ...]
    certificate: Certificate = field(repr=False, compare=False)


def is_alpha_equivalent(theory: Theory, actual: Statement, expected: Statement) -> bool:
    """Return whether `actual` and `expected` differ only in the names of their variables."""
    if actual == expected or actual.sign is not expected.sign:
        return actual == expected
    left, right = theory.propagate_equalities(actual.poly), theory.propagate_equalities(expected.poly)
    variables = sorted(left.variables)
    if len(left.terms) != len(right.terms) or len(variables) != len(right.variables):
        return False
    return any(
        all(theory.ranges[a] == theory.ranges[b] for a, b in zip(variables, order, strict=True))
        and theory.propagate_equalities(
            theory.rename_variables(left, dict(zip(variables, order, strict=True)))
        )
        == right
        for order in permutations(sorted(right.variables))
    )


def _require_statements(theory: Theory, facts: Sequence[Fact], expected: Sequence[Statement]) -> None:
    require(len(facts) == len(expected))
    for fact, statement in zip(facts, expected, strict=True):
        require(is_alpha_equivalent(theory, fact.statement, statement))


def verify(goal: Claim, hypotheses: Sequence[Hypothesis], certificate: Certificate) -> Theorem:
    """Replay `certificate` in a new theory of `goal` and `hypotheses`, or raise InferenceError."""
    require(is_pointwise(goal))
    source = certificate.theory
    theory = Theory(goal, hypotheses, _VERIFICATION_BUDGET, bool(source.split), source.numbering)
    importer = Importer(theory, source)
    cited: set[int] = set()
    last_cited: dict[Fact, int] = {}  # the highest index of a claim on which each fact depends
    for fact in certificate.iter_facts():
        require(fact.rule in RULES)
        importer.import_poly(fact.poly)
        theory.cited.clear()
        premises, conclusions = importer.import_application(fact.application).infer(theory)
        _require_statements(theory, fact.premises, premises)
        require(any(is_alpha_equivalent(theory, conclusion, fact.statement) for conclusion in conclusions))
        cited |= theory.cited
        last_cited[fact] = max([-1, *theory.cited, *(last_cited[premise] for premise in fact.premises)])
    _require_statements(theory, certificate.goal, theory.translate_claim(goal))
    for index, facts in certificate.conditions.items():
        require(0 <= index < len(theory.claims) and all(last_cited[fact] < index for fact in facts))
        _require_statements(theory, facts, theory.translate_claim(theory.claims[index]))
    obligations = get_obligations(theory)
    for obligation, facts in certificate.existence.items():
        if (statements := obligations.pop(obligation, None)) is None:
            raise InferenceError
        _require_statements(theory, facts, statements)
    uses = _list_used_hypotheses(theory, cited)
    required = {
        *theory.goal_conditions,
        *(theory.claims[index] for index in cited | theory.assumed_conditions),
    }
    required |= {
        claim for claim, origins in theory.event_conditions.items() if not set(origins).isdisjoint(uses)
    }
    provided = [
        claim
        for index, claim in enumerate(theory.claims)
        if claim in required
        and claim not in theory.origins
        and (index in theory.assumed_conditions or index not in certificate.conditions)
    ]
    return Theorem(goal, uses, (*provided, *obligations), certificate)


def _list_used_hypotheses(theory: Theory, cited: set[int]) -> tuple[Hypothesis, ...]:
    """Return the hypotheses behind the `cited` claims, the normal form and the definedness of the goal."""
    symbols = get_free_symbols(theory.goal).union(*(get_free_symbols(theory.claims[k]) for k in cited))
    used = cited | theory.assumed_conditions | theory.used_bounds
    used |= {index for symbol, (index, _) in theory.symmetric.items() if symbol in symbols}
    conditions = set(theory.goal_conditions)
    origins = {theory.origins.get(c) for k, c in enumerate(theory.claims) if k in used or c in conditions}
    return tuple(hypothesis for hypothesis in theory.hypotheses if hypothesis in origins)
