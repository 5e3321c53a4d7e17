"""Elaboration of the chains of a display into steps."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise, takewhile

from bvsym.elaboration.document import implicit_definitions, stationarity
from bvsym.elaboration.document.consequences import build_consequence
from bvsym.elaboration.document.inline_formulas import InlineElaborator
from bvsym.elaboration.document.name_equations import NameEquationElaborator
from bvsym.elaboration.document.row_results import list_sources, record_equations
from bvsym.elaboration.document.rows import Row
from bvsym.elaboration.document.sites import ARROWS, DEFINING_SIGNS, FormulaContext, Site, iter_sites
from bvsym.elaboration.document.step_builder import Derivation, StepBuilder, StepContent
from bvsym.elaboration.document.theorems import TheoremChecker
from bvsym.elaboration.expressions.context import ElaborationError
from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.lexicon import Modality
from bvsym.elaboration.prose.sentences import Sentence
from bvsym.elaboration.steps import Caveat
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.syntax.statements import Chain
from bvsym.syntax.tree import Node
from bvsym.syntax.words import to_plain_text

_MAX_EARLIER_ROWS = 12

type _SiteKey = tuple[int, int]  # the id of a chain, and the index of a link


class DisplayElaborator:
    def __init__(self, builder: StepBuilder, inline: InlineElaborator, theorems: TheoremChecker) -> None:
        self._builder, self._inline, self._theorems, self._state = builder, inline, theorems, builder.state
        self._name_equations = NameEquationElaborator(builder)
        self._last: Row | None = None
        self._rows: list[Row] = []  # of the current display
        self._is_conclusion = False

    def interrupt(self) -> None:
        """Prevent the next display from being derived from the last one, as after a heading."""
        self._rows = []
        if self._last:
            self._last.is_assumed = self._last.is_derived = False

    def elaborate_display(self, chains: Sequence[Chain], setting: FormulaContext) -> None:
        is_task = self._state.is_inside("example") and setting.has_cue(Cue.ANNOUNCES_CLAIM)
        self._is_conclusion = is_task or (
            self._state.is_inside("theorem") and not _states_setting(setting.lead)
        )
        main_chains = [chain for chain in chains if not chain.brace]
        successors = {id(chain): following for chain, following in pairwise(main_chains)}
        side_remarks = self._record_side_remarks(chains, setting, successors)
        marks, suppositions = _assign_marks(main_chains, setting), _find_suppositions(main_chains)
        previous_rows, self._rows = self._rows, []
        for chain in chains:
            if chain.brace:
                self._inline.elaborate_brace(
                    Site(chain, 0, setting), self._last.derivation if self._last else Derivation()
                )
                continue
            row = self._start_row(chain, setting, previous_rows)
            is_unconditional = not row.derivation.follows or bool(self._last and self._last.is_supposed)
            is_condition = setting.has_cue(Cue.OPENS_CONDITION) and not self._rows and len(chain.links) == 1
            row.is_supposed = (id(chain) in suppositions and is_unconditional) or is_condition
            following = successors.get(id(chain))
            arrow = following.connective if following and following.connective in ARROWS else ""
            local_facts = [*self._state.facts.local]
            for site in iter_sites(self._record_annotations(chain, row), setting):
                key = (id(chain), site.index)
                self._add_step(site, row, marks.get(key, ""), arrow, side_remarks.get(key))
            if chain.links:  # otherwise the annotation is the antecedent of an arrow
                self._state.facts.local = local_facts
            self._rows += [] if self._rows and self._rows[-1] is row else [row]
            self._last = row
            record_equations(self._builder, row, chain, setting)
        # Only now, because each row of this display follows from the one before and from nothing else.
        for site in (site for chain in main_chains for site in iter_sites(chain, setting)):
            if marks.get((id(site.chain), site.index)) == "assume" and site.fact:
                with suppress(ElaborationError, ValueError):  # its step reports the error
                    self._state.declarations.assume_fact(site.fact)

    def _record_side_remarks(
        self, chains: Sequence[Chain], setting: FormulaContext, successors: dict[int, Chain]
    ) -> dict[_SiteKey, StepContent]:
        """Record what the display says about its own symbols, and return the steps that this settles."""
        contents = {}
        for chain in chains:
            following = successors.get(id(chain))
            is_condition = (following and following.connective in ARROWS) or setting.is_conditional
            modality = Modality.CONDITION if is_condition else Modality.GIVEN
            is_denied = setting.lead is not None and setting.lead.modality is Modality.DENIED
            is_concluded = self._is_conclusion or chain.connective in ARROWS or is_denied
            self._inline.record_statements(chain, setting, Modality.CONCLUSION if is_concluded else modality)
            site = next(iter_sites(chain, setting), None)
            if site is None or site.fact is None or not site.link.is_step:
                continue
            if chain.connective == "where" and (
                content := self._inline.record_assumption(site, Modality.GIVEN)
            ):
                contents[id(chain), 0] = content
        return contents

    def _record_annotations(self, chain: Chain, row: Row) -> Chain:
        """Record the conditions and reasons in words beside `chain`; return it without those conditions."""
        first = chain.sides[0].tree
        if not isinstance(first, Node):
            return chain
        for link in chain.links:
            if link.remark and not link.reasons:
                self._inline.record_annotation(link.remark, first.token, Modality.REASON)
        prefix = "" if chain.links else f"{to_plain_text(chain.sides[0].latex)} "
        if prefix and not chain.qualifiers:
            row.is_local = self._inline.record_annotation(prefix, first.token, Modality.CONDITION)
        qualifiers = [
            qualifier
            for qualifier in chain.qualifiers
            if qualifier.understood
            or not self._inline.record_annotation(prefix + qualifier.text, first.token, Modality.CONDITION)
        ]
        row.is_local |= len(qualifiers) < len(chain.qualifiers)
        return replace(chain, qualifiers=tuple(qualifiers))

    def _start_row(self, chain: Chain, setting: FormulaContext, previous_rows: list[Row]) -> Row:
        last, is_first = self._last, not self._rows
        if chain.continues and last:
            return last
        row = Row(len(self._builder.steps), chain.sides[0])
        row.variables = stationarity.list_derivative_variables(row.first_side.tree)
        row.earlier_rows, row.is_conclusion = [*self._rows[-_MAX_EARLIER_ROWS:]], self._is_conclusion
        row.is_announced = setting.has_cue(Cue.ANNOUNCES_CLAIM) and not self._is_conclusion
        row.is_announced |= setting.has_cue(Cue.ASKS_WHETHER)
        row.derivation.sources = list_sources(
            row.earlier_rows or (previous_rows if setting.is_derived else [])
        )
        row.derivation.is_cautious = chain.connective in ("implied", "or", *(() if last else ARROWS))
        if last:
            row.link_to(last, chain, setting, self._state.symbols, is_first)
        if (
            setting.lead
            and stationarity.sets_to_zero(setting.lead)
            and chain.connective not in (*ARROWS, "where")
        ):
            derivatives = [item.equation for item in previous_rows if item.equation and not item.is_assumed]
            derivatives = [
                item for item in derivatives if stationarity.list_derivative_variables(item.fact.sides[0])
            ]
            conditions, variables = stationarity.build_first_order_conditions(
                setting.lead, derivatives, self._state.symbols
            )
            if is_first and not row.is_derived:
                row.start_from_conditions(conditions, variables, tuple(item.step for item in derivatives))
            row.facts += conditions if len(conditions) > 1 else []
        return row

    def _add_step(self, site: Site, row: Row, mark: str, arrow: str, side_remark: StepContent | None) -> None:
        """Append the step at `site`, which has the bare declaration `mark` and is followed by `arrow`."""
        fact = site.fact
        if not site.link.is_step:
            row.has_only_equalities = False
            row.facts += filter(None, [fact])
            return
        if fact and row.derivation.is_stationary:
            is_solution = not row.sites and names.parse_identifier(fact.sides[0]) is not None
            fact = stationarity.replace_estimators(fact, row.derivation.follows, row.variables, is_solution)
        if mark == "skip":
            content = StepContent("skipped")
        else:
            content = (None if mark else side_remark) or self._build_content(site, fact, row, mark, arrow)
        if arrow and site.is_first and site.is_last and not row.derivation.follows:
            content = content._replace(caveats=content.caveats | {Caveat.EQUATION_TO_SOLVE})
        self._builder.append_step(site, content, row.first_step)
        if self._is_conclusion and not side_remark:
            self._theorems.add_conclusion(site, row.definition if not row.sites else None)
        row.extend(site, fact, len(self._builder.steps) - 1, content.outcome == "assumed")
        self._state.displayed_names.update(fact.usage.names if fact else ())

    def _build_content(self, site: Site, fact: Fact | None, row: Row, mark: str, arrow: str) -> StepContent:
        builder, sign, state, derivation = self._builder, site.link.sign, self._state, row.derivation
        if fact is None or site.fact is None:
            return builder.build_claim(site)
        if mark == "define" or sign in DEFINING_SIGNS:
            return builder.build_explicit_definition(site.fact, sign != "=:")
        if implicit_definitions.is_constancy_statement(fact):
            return StepContent("skipped", "it says in words that something is constant")
        definition = None
        if sign == "=" and site.is_first:
            definition = implicit_definitions.build_implicit_definition(state.symbols, site.fact)
        if definition and definition.parameters and definition.bracket:
            is_at_point = stationarity.is_zero(definition.value) or site.setting.has_cue(Cue.POSES_EQUATION)
            is_defined = site.setting.has_cue(Cue.DEFINES_STRICTLY) or site.setting.has_cue(Cue.LETS)
            definition = None if is_at_point and not is_defined else definition
        is_supposed = row.is_supposed and not (arrow == "iff" and definition)
        is_demanded = site.link.note == "!" and not (row.is_derived and site.chain.connective in ARROWS)
        if mark or is_demanded or is_supposed or row.sets_to_zero(site, state.symbols, bool(arrow)):
            row.assume()
            return builder.build_unclaimed(fact, "assumed")
        if definition and not implicit_definitions.is_density_identity(state.symbols, fact):
            return self._name_equations.build_step(site, fact, row, definition)
        if any(qualifier.text == "subject to" for qualifier in site.chain.qualifiers):
            row.is_local = True
            return builder.build_unclaimed(fact, "assumed")
        is_listed = not derivation.follows or (row.follows_assumption and site.chain.connective not in ARROWS)
        if site.setting.has_cue(Cue.ASSUMES) and sign != r"\approx" and is_listed:
            is_denied = site.setting.lead is not None and site.setting.lead.modality is Modality.DENIED
            is_denied |= site.setting.has_cue(Cue.STATES_HYPOTHESIS)
            state.facts.add_fact(fact, Modality.DENIED if is_denied else Modality.GIVEN)
            row.assume()
            row.is_local = is_denied
            return builder.build_unclaimed(fact, "assumed")
        if row.is_assumed and len(row.sites) == 1 and row.variables and stationarity.is_zero(fact.sides[0]):
            fact = site.build_fact(row.first_side) or fact  # f'(x) = 0 = g(x) claims that f'(x) = g(x)
        content = build_consequence(builder, site, fact, row)
        if (
            site.is_first
            and site.setting.has_cue(Cue.DEFINES_ANEW)
            and implicit_definitions.has_name_on_left(fact)
        ):
            # The text may give a name that is declared, or defined for other arguments, a new meaning.
            inexact = (replace(item, refutable=False, is_inexact=True) for item in content.interpretations)
            return content._replace(interpretations=tuple(inexact))
        return content


def _find_suppositions(chains: Sequence[Chain]) -> set[int]:
    """Return the ids of A and B in a one-line "A and B imply C". A chain of equations is a calculation."""
    suppositions = set()
    for _, group in groupby(chains, key=lambda chain: chain.sides[0].position.line):
        line = list(group)
        antecedents = list(takewhile(lambda chain: chain.connective not in ARROWS, line))
        for chain in antecedents if len(antecedents) < len(line) else ():
            if not chain.continues and sum(link.sign == "=" for link in chain.links) <= 1:
                suppositions.add(id(chain))
    return suppositions


def _assign_marks(chains: Sequence[Chain], setting: FormulaContext) -> dict[_SiteKey, str]:
    """Map each step to the bare `define`, `assume` or `skip` that applies to it."""
    keys = [
        (id(chain), site.index)
        for chain in chains
        for site in iter_sites(chain, setting)
        if site.link.is_step
    ]
    return {
        key: mark.kind
        for mark in setting.marks
        for number, key in enumerate(keys, 1)
        if not mark.steps or number in mark.steps
    }


def _states_setting(lead: Sentence | None) -> bool:
    """Return whether the display after `lead`, in a theorem, belongs to the theorem's assumptions."""
    if lead is None or lead.is_terminated or " then " in f" {lead.text} ":
        return False
    is_setting = lead.has_cue(Cue.INTRODUCES_SETTING) and lead.modality is not Modality.CONCLUSION
    return is_setting or lead.has_cue(Cue.CONTINUES_SETTING)
