"""Claims that a row follows from the row before it, or is equivalent to it."""

from dataclasses import replace

from bvsym.elaboration.document.rows import Row
from bvsym.elaboration.document.sites import Site
from bvsym.elaboration.document.step_builder import StepBuilder, StepContent
from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.syntax.statements import STEP_SIGNS


def build_consequence(builder: StepBuilder, site: Site, fact: Fact, row: Row) -> StepContent:
    """Build the claim of `fact`, and after an equivalence sign also its converse."""
    derivation = row.derivation
    content = builder.build_claim(site, derivation, fact=fact)
    is_equivalence = site.chain.connective == "iff" and site.is_last and not site.chain.continues
    if not (is_equivalence and content.interpretations and derivation.follows):
        return content
    if row.earlier_rows and row.earlier_rows[-1].is_supposed and len(derivation.follows) > 1:
        return StepContent("skipped", "an equivalence with several statements on one side is not checked")
    premise = derivation.follows[-1]
    if premise.property_name or getattr(premise.subject, "signs", ("",))[0] not in STEP_SIGNS:
        return content
    reverse = replace(derivation, follows=[*derivation.follows[:-1], *row.facts, fact], sources=())
    converse = [
        replace(item, hypotheses=tuple(x for x in item.hypotheses if x.claim != item.goal), premises=())
        for item in builder.build_claim(site, reverse, fact=premise).interpretations
    ]
    return content._replace(converse=tuple(dict.fromkeys(converse)))
