"""Equations with a lone name on the left: definitions, second formulas, and solutions of an equation."""

from dataclasses import replace

from bvsym.elaboration.document import implicit_definitions
from bvsym.elaboration.document.consequences import build_consequence
from bvsym.elaboration.document.interpretations import ShapeMismatchError
from bvsym.elaboration.document.rows import Row
from bvsym.elaboration.document.sites import ARROWS, Site
from bvsym.elaboration.document.step_builder import StepBuilder, StepContent
from bvsym.elaboration.expressions.context import ElaborationError
from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.fact_extraction import extract_factor_facts
from bvsym.elaboration.prose.lexicon import Modality
from bvsym.elaboration.steps import Assumption, Role
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import DENSITY_LETTERS
from bvsym.elaboration.symbols.symbol_table import Definition, Fact, Origin
from bvsym.syntax.tree import Node, Number
from bvsym.terms.term import Op


class NameEquationElaborator:
    def __init__(self, builder: StepBuilder) -> None:
        self._builder, self._state = builder, builder.state

    def build_step(self, site: Site, fact: Fact, row: Row, definition: Definition) -> StepContent:
        """Classify an equation with a name on its left as a solution, a second formula or a definition."""
        builder, state, derivation = self._builder, self._state, row.derivation
        definition = implicit_definitions.select_explicit_form(definition, site.chain)
        if definition.bracket:
            conditions = [
                *fact.conditions,
                *(item.subject for item in state.facts.local if not item.tentative),
            ]
            definition = implicit_definitions.restrict_domain(definition, fact.bindings, conditions)
        previous, name = state.symbols.entries.get(definition.name), definition.name.without_call
        is_solution = fact.sides[0] != site.fact.sides[0] if site.fact else False
        is_solution |= any(name in earlier.usage.names for earlier in derivation.follows)
        if is_solution or (not isinstance(previous, Definition) and _solves_source(site, row, definition)):
            content = build_consequence(builder, site, fact, row)
            if row.variables or not (row.is_derived and row.follows_assumption):
                self._bind_result(definition, row)
            return content
        if isinstance(previous, Definition) and _follows_own_definition(site, row, definition, previous):
            return builder.build_claim(site, derivation, Role.RESTATEMENT)
        if (
            isinstance(previous, Definition)
            and not row.is_local
            and self._is_restatement(site, row, definition, previous)
        ):
            content = builder.build_claim(site, derivation, Role.RESTATEMENT)
            if content.outcome != "unreadable":
                row.definition = previous
                if previous.value != definition.value:
                    self._bind_result(definition, row)
                return content
        if previous is None and not site.is_special_case and self._is_built_in(definition, fact):
            content = builder.build_claim(site, derivation, Role.RESTATEMENT)
            self._bind_result(definition, row)
            return content
        if self._is_estimate_of_parameter(definition):
            row.is_local = True
            return builder.build_unclaimed(fact, "defined")
        if _is_unannounced_value(site, definition):
            row.is_local = row.is_announced = True  # it may be a claim, so it is no premise
            return builder.build_unclaimed(fact, "defined")
        is_labelled_value = site.has_unparsed_qualifier and not definition.usage.names  # H_0: b = 0
        if is_labelled_value or site.setting.has_cue(Cue.STATES_HYPOTHESIS):
            row.is_local = True
            return builder.build_unclaimed(fact, "defined")
        if site.setting.has_cue(Cue.DECOMPOSITION):
            for factor_fact in extract_factor_facts(definition.value, site.setting.has_cue(Cue.FULL_SVD)):
                state.facts.add_fact(factor_fact, Modality.GIVEN)
        row.definition = definition
        if row.is_local or site.is_special_case or implicit_definitions.is_concrete_example(definition):
            state.provisional.add(definition)
        return builder.build_definition(definition, fact, row.is_conclusion)

    def _bind_result(self, definition: Definition, row: Row) -> None:
        """Bind a name to the result of the current step, on which later proofs are then conditional."""
        step = None if row.is_conclusion else len(self._builder.steps)
        line = definition.value.token.position.line
        assumption = Assumption(f"{definition.text}, as line {line} says", step=step)
        row.definition = replace(definition, assumption=assumption)
        self._state.define_name(row.definition, row.is_conclusion, is_restated=True)

    def _is_restatement(self, site: Site, row: Row, definition: Definition, previous: Definition) -> bool:
        """Return whether `definition` is a second formula for `previous`, and not a new meaning."""
        setting, state = site.setting, self._state
        if previous.origin is not Origin.TEXT or previous.noise or definition.noise:
            return False
        is_same_display = any(earlier.definition is previous for earlier in row.earlier_rows)
        says_definition = setting.has_cue(Cue.DEFINES) and not (
            setting.has_cue(Cue.CONCLUDES) and not setting.has_cue(Cue.DEFINES_STRICTLY)
        )
        if previous.value == definition.value:
            return is_same_display or not setting.has_cue(Cue.DEFINES_STRICTLY)
        if (
            site.has_case_qualifier
            or site.chain.connective in ("where", "or", "and")
            or not previous.usage.names
        ):
            return False
        if is_same_display:
            return not any(
                earlier.sites[0].has_case_qualifier for earlier in row.earlier_rows if earlier.sites
            )
        if says_definition or site.is_special_case or previous in state.provisional:
            return False
        if setting.has_cue(Cue.CONTRASTS):
            return False
        is_derived = setting.is_derived or setting.has_cue(Cue.GIVES_REASON)
        is_nearby = previous in state.topic_definitions and bool(definition.usage.names) and is_derived
        return (
            is_nearby
            or setting.has_cue(Cue.CONCLUDES)
            or bool(setting.cites)
            or site.chain.connective in ARROWS
        )

    def _is_built_in(self, definition: Definition, fact: Fact) -> bool:
        """Return whether `fact` gives a formula for a function with a standard meaning, such as B(a, b)."""
        left = fact.sides[0]
        if not definition.bracket or definition.name.letter in DENSITY_LETTERS:
            return False
        arguments = set(names.iter_letters(left))
        if any(
            name.root not in arguments
            for name in definition.usage.operands
            if name.letter not in ("e", r"\pi")
        ):
            return False
        try:
            return self._builder.interpreter.interpret_expression(left).term.unwrapped.op is not Op.SYMBOL
        except ElaborationError, ShapeMismatchError:
            return False

    def _is_estimate_of_parameter(self, definition: Definition) -> bool:
        """Return whether `definition` expresses a parameter of a distribution through its variable."""
        state = self._state
        usage = state.symbols.close_usage([definition.usage])
        usage.features.add("chance")
        return any(
            definition.name.root in fact.usage.parameters and not fact.usage.randoms.isdisjoint(usage.names)
            for fact in state.facts.find_relevant(usage, state.symbols)
            if "chance" not in definition.usage.features
        )


def _list_preceding_sides(site: Site) -> list[Node]:
    """Return the sides of the relations in the sentence before `site`, unless that introduces the display."""
    lead = site.setting.lead
    if lead is None or not lead.is_terminated or lead.has_cue(Cue.ANNOUNCES_DISPLAY):
        return []
    chains = [chain for formula, _ in lead.formulas for chain in formula.chains if chain.links]
    return [side.tree for chain in chains for side in chain.sides if isinstance(side.tree, Node)]


def _follows_own_definition(site: Site, row: Row, definition: Definition, previous: Definition) -> bool:
    """Return whether `definition` rearranges the symbols of `previous`, from the sentence before `site`."""
    return (
        not (row.is_local or site.is_special_case or previous.noise)
        and previous.value != definition.value
        and set() < definition.usage.names <= previous.usage.names
        and any(side is previous.value for side in _list_preceding_sides(site))
    )


def _is_unannounced_value(site: Site, definition: Definition) -> bool:
    """Return whether `definition` equates a number to a symbol of a relation directly before `site`."""
    return isinstance(definition.value, Number) and any(
        definition.name.root in names.iter_letters(side) for side in _list_preceding_sides(site)
    )


def _solves_source(site: Site, row: Row, definition: Definition) -> bool:
    """Return whether `definition` solves the equation directly before it for its name."""
    setting, sources = site.setting, row.derivation.sources
    if (
        not sources
        or site.chain.connective not in ("", *ARROWS)
        or definition.parameters
        or site.is_special_case
    ):
        return False
    if setting.has_cue(Cue.DEFINES) or setting.has_cue(Cue.QUALIFIES_PREVIOUS):
        return False
    source = sources[-1].fact
    is_beside = source.line == site.link.position.line
    is_definition = names.parse_identifier(source.sides[0]) is not None
    return (
        not (is_beside or is_definition)
        and {definition.name} < definition.usage.names | {definition.name} <= source.usage.names
    )
