"""The reasons that the text gives why a correct step need not be an identity."""

from collections.abc import Iterator

from bvsym.elaboration.document.history import History
from bvsym.elaboration.document.sites import Site
from bvsym.elaboration.prose.cues import Cue, has_cue
from bvsym.elaboration.steps import Caveat
from bvsym.elaboration.symbols import names


def find_caveats(site: Site, history: History) -> frozenset[Caveat]:
    return frozenset(_iter_caveats(site, history))


def _iter_caveats(site: Site, history: History) -> Iterator[Caveat]:
    link, setting = site.link, site.setting
    sentences = [sentence for sentence in (setting.lead, setting.trail) if sentence]
    remark = f"{link.note} {link.remark}".strip().lower()
    texts = [remark, *(sentence.text for sentence in sentences)]
    if site.has_unparsed_qualifier or setting.has_cue(Cue.OTHER_CASE):
        yield Caveat.UNPARSED_CONDITION
    if any(sentence.has_unparsed_condition for sentence in sentences):
        yield Caveat.UNPARSED_CONDITION
    if any(has_cue(text, Cue.RESTRICTS_DOMAIN) for text in texts):
        yield from (Caveat.UNPARSED_CONDITION, Caveat.UNPARSED_REASON)
    if setting.trail and setting.trail.has_cue(Cue.RESTRICTS_PREVIOUS) and not setting.is_conditional:
        yield Caveat.UNPARSED_CONDITION
    if site.is_first and site.is_last and setting.has_cue(Cue.POSES_EQUATION):
        yield from (Caveat.EQUATION_TO_SOLVE, Caveat.UNPARSED_CONDITION)
    if any(has_cue(text, Cue.APPROXIMATES) for text in texts):
        yield Caveat.APPROXIMATION
    if any(has_cue(text, Cue.DROPS_CONSTANT) for text in texts):
        yield Caveat.UP_TO_CONSTANT
    if site.is_first and site.is_last and (setting.has_cue(Cue.SOLVES) or is_fixed_point_equation(site)):
        yield Caveat.EQUATION_TO_SOLVE
    is_routine = has_cue(remark, Cue.ROUTINE_REASON) or link.reasons or link.cites
    has_unknown_citation = not all(map(history.has_label, (*link.cites, *setting.cites)))
    if (remark and not is_routine) or has_unknown_citation:
        yield Caveat.UNPARSED_REASON
    for sentence in sentences:
        gives_reason = sentence.has_cue(Cue.GIVES_REASON) and not (
            setting.cites or sentence.has_cue(Cue.ROUTINE_REASON)
        )
        is_unexplained = site.is_first and site.is_last and sentence.has_unknown_words
        if sentence.has_unparsed_constraint or is_unexplained or (gives_reason and site.index == 0):
            yield Caveat.UNPARSED_REASON


def is_fixed_point_equation(site: Site) -> bool:
    """Return whether the step has the form x = f(x), of an update rule or an equation for x."""
    identifier = site.fact and names.parse_identifier(site.fact.sides[0])
    if not site.fact or not identifier or identifier.operation or identifier.primes or site.link.sign != "=":
        return False
    return identifier.root in names.iter_letters(site.fact.sides[1])
