"""The true steps of the labelled cases, and ways to weaken what they assume."""

from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

from bvsym.documents import read_file
from bvsym.elaboration import elaborate_document
from bvsym.terms import build
from bvsym.terms.claims import DistributionClaim, Independence, Property, Relation, get_free_symbols
from bvsym.terms.term import Op
from tests.refute.labelled_steps import load_labelled_steps

_CASES = Path(__file__).parent.parent / "data" / "cases"
_WEAKER = {
    "positive": ("nonnegative", "nonzero"),
    "positive definite": ("positive semidefinite", "symmetric", "invertible"),
    "positive semidefinite": ("symmetric",),
    "diagonal": ("symmetric",),
    "orthogonal": ("invertible",),
    "full column rank": ("full row rank",),
    "iid": ("independent",),
}


@cache
def load_true_steps():
    steps = [(goal, hypotheses) for _, true, goal, hypotheses in load_labelled_steps() if true]
    for path in sorted(
        path for directory in ("lecture", "reach", "errata") for path in _CASES.glob(f"{directory}/*")
    ):
        lines = path.read_text(encoding="utf-8").splitlines()
        for step in elaborate_document(read_file(path)).steps:
            if step.interpretations and lines[step.position.line - 1].endswith("expect: true"):
                steps.append((step.interpretations[0].goal, step.interpretations[0].hypotheses))
    return steps


def weaken_hypotheses(random, goal, hypotheses):
    about = [each for each in hypotheses if get_free_symbols(each.claim) & get_free_symbols(goal)]
    chosen = random.choice(about or hypotheses)
    claims = random.choice([[], *_generate_weaker_claims(chosen.claim)])
    others = [each for each in hypotheses if each is not chosen]
    return (*others, *(replace(chosen, claim=claim) for claim in claims))


def _generate_weaker_claims(claim):
    """Yield lists of claims that are weaker than `claim`."""
    if isinstance(claim, Property):
        yield from ([replace(claim, predicate=other)] for other in _WEAKER.get(claim.predicate, ()))
    elif isinstance(claim, Independence):
        pairs = list(combinations(claim.parts, 2))
        yield [replace(claim, parts=pair) for pair in pairs[len(pairs) > 1 :]]
        yield [replace(claim, parts=pair) for pair in pairs]
    elif isinstance(claim, DistributionClaim) and claim.name in ("normal", "moments"):
        yield [replace(claim, name="moments")]
        yield [Relation(build.expectation(claim.term, *claim.given), "=", claim.parameters[0], claim.scope)]
    elif isinstance(claim, Relation):
        if claim.left.scalar:
            yield from ([replace(claim, sign=sign)] for sign in ("<=", ">="))
        if claim.left.op is Op.EXPECTATION and claim.left.given and not claim.right.random:
            yield [replace(claim, left=build.expectation(claim.left.args[0]))]
