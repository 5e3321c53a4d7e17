from bvsym import prove
from bvsym.terms.term import Op
from tests.fuzz.differential import run_differential_test
from tests.fuzz.steps import generate_step


def test_prover_refuter_and_reference_evaluator_agree():
    report = run_differential_test(range(1_000_000, 1_000_270), sample=7, thorough=4)
    assert report.faults == []
    assert report.counts["mutant, refuted"] > 20
    assert report.counts["true, sampled and proved"] > 5
    assert report.counts["evaluated in SymPy"] > 10


def test_differential_test_detects_unsound_prover(monkeypatch):
    monkeypatch.setattr(prove, "prove", lambda *_: object())
    assert any(fault.startswith("proved and refuted") for fault in run_differential_test(range(9)).faults)


def test_generate_step_covers_every_operator_and_claim_type():
    steps = [generate_step(seed) for seed in range(900)]
    claims = [claim for step in steps for claim in (step.goal, *(each.claim for each in step.hypotheses))]
    assert {node.op for claim in claims for term in claim.terms for node in term.walk()} == set(Op)
    assert {type(claim).__name__ for claim in claims} == {
        "Relation",
        "Property",
        "Independence",
        "DistributionClaim",
    }
