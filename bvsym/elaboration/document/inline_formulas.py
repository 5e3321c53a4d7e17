"""Formulas that describe rather than derive: those in sentences, after "where", and at braces."""

import re
from contextlib import suppress
from dataclasses import replace

from bvsym.documents.model import Token
from bvsym.elaboration.document import implicit_definitions
from bvsym.elaboration.document.descriptions import Describer
from bvsym.elaboration.document.safeguards import is_general_rule
from bvsym.elaboration.document.sites import DEFINING_SIGNS, FormulaContext, Site, iter_sites
from bvsym.elaboration.document.step_builder import Derivation, StepBuilder, StepContent
from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.fact_extraction import extract_factor_facts
from bvsym.elaboration.prose.lexicon import Modality
from bvsym.elaboration.prose.sentences import Sentence, parse_sentences
from bvsym.elaboration.prose.words import split_annotation
from bvsym.elaboration.steps import Assumption, Role
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.ellipses import generalize_sequence
from bvsym.elaboration.symbols.name_resolution import resolve_name
from bvsym.elaboration.symbols.symbol_table import Definition, Fact, Origin
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import read_expression, to_latex, tree
from bvsym.syntax.statements import Chain
from bvsym.syntax.tree import Node

_ASSUMING = (Modality.GIVEN, Modality.CONDITION)


class InlineElaborator:
    def __init__(self, builder: StepBuilder, describer: Describer) -> None:
        self._builder, self._describer, self._state = builder, describer, builder.state

    def elaborate_chain(
        self, chain: Chain, setting: FormulaContext, modality: Modality, is_checked: bool
    ) -> None:
        """Record what an inline `chain` defines and assumes. If `is_checked`, its relations are steps too."""
        self.record_statements(chain, setting, modality)
        if chain.brace or (modality in _ASSUMING and self._record_ordering(chain, modality)):
            return
        first_step = len(self._builder.steps)
        for site in iter_sites(chain, setting):
            if not site.link.is_step:
                continue
            content, fact = self.record_assumption(site, modality), site.fact
            if is_checked:
                derivation = Derivation(is_cautious=modality not in (Modality.CONCLUSION, Modality.NONE))
                self._builder.append_step(
                    site, content or self._builder.build_claim(site, derivation), first_step
                )
            if fact and not content and not is_general_rule(fact) and site.link.sign != r"\approx":
                self._record_assertion(fact, setting, modality)

    def check_quoted_rules(self, chain: Chain, setting: FormulaContext) -> None:
        """Append a step for each general rule that `chain` quotes as a reason."""
        for site in iter_sites(chain, setting):
            if site.fact and site.link.sign == "=" and is_general_rule(site.fact):
                self._builder.append_step(site, self._builder.build_claim(site, role=Role.RULE))

    def _record_assertion(self, fact: Fact, setting: FormulaContext, modality: Modality) -> None:
        """Record an equation that the text asserts, as a tentative fact."""
        is_lone_value = names.parse_identifier(fact.sides[0]) and not any(names.iter_letters(fact.sides[1]))
        if modality is Modality.REASON:
            self._state.facts.add_fact(fact, modality)
        elif modality is not Modality.DENIED and not is_lone_value and not setting.has_cue(Cue.EXAMPLE):
            self._state.facts.add_fact(fact, Modality.REASON if setting.is_conditional else Modality.NONE)

    def _record_ordering(self, chain: Chain, modality: Modality) -> bool:
        r"""Record the bound that `d_1 \ge \dots \ge d_p > 0` puts on each d_j; return whether it has dots."""
        sides = [side.tree for side in chain.sides if isinstance(side.tree, Node)]
        if not any(map(names.is_ellipsis, sides)):
            return False
        signs = {link.sign for link in chain.links}
        with suppress(ValueError):
            if (
                len(sides) == len(chain.sides)
                and signs <= {">", r"\ge"}
                and isinstance(sides[-1], tree.Number)
            ):
                member, binding = generalize_sequence(sides[:-1])
                self._describer.apply_range(member, binding)
                relation = tree.Relation(member.token, (member, sides[-1]), (chain.links[-1].sign,))
                fact = Fact(relation, to_latex(relation), member.token.position.line, bindings=(binding,))
                self._state.facts.add_fact(fact, modality)
        return True

    def record_statements(self, chain: Chain, setting: FormulaContext, modality: Modality) -> None:
        """Record the relations of `chain` that are not steps: memberships, distributions and so on."""
        is_introduction = setting.has_cue(Cue.DEFINES)
        for site in iter_sites(chain, setting):
            sign, fact = site.link.sign, site.fact
            if sign == r"\in" and (membership := site.build_fact(chain.sides[0])):
                self._describer.apply_membership(
                    *membership.sides, membership.bindings, modality, is_introduction
                )
            elif fact and sign == r"\sim" and site.is_first:
                self._describer.apply_distribution(fact, site.link.note, modality)
            elif fact and sign in (r"\perp", r"\neq") and modality in _ASSUMING:
                self._state.facts.add_fact(fact, modality)
            elif fact and sign == r"\not\perp":
                self._state.facts.withdraw_facts(names.iter_letters(fact.subject), lambda _: True)

    def record_assumption(self, site: Site, modality: Modality) -> StepContent | None:
        """Record a relation that the text defines or assumes. Return None if it is only asserted."""
        fact, sign, state, builder = site.fact, site.link.sign, self._state, self._builder
        if fact is None or modality is Modality.DENIED or sign == r"\approx" or (sign == "=" and site.index):
            return None
        if sign in DEFINING_SIGNS:
            return builder.build_explicit_definition(fact, sign == ":=")
        if sign != "=":
            return self._assume_inequality(fact, site, modality)
        left, right = fact.sides
        has_symbols = any(name.letter not in ("e", r"\pi") for name in names.iter_letters(right))
        # "mu = E[X_i]" says that every X_i has this mean, which no definition of mu could express.
        is_common_moment = (
            "chance" in fact.usage.features
            and fact.usage.free_indices
            and not analyze_usage([left]).free_indices
        )
        if (
            has_symbols
            and not is_common_moment
            and modality in (Modality.GIVEN, Modality.NONE, Modality.REASON)
        ):
            definition = implicit_definitions.build_implicit_definition(state.symbols, fact, inline=True)
            if definition and definition.bracket and site.setting.has_cue(Cue.POSES_EQUATION):
                definition = None
            if definition and definition.bracket and site.setting.lead:
                definition = _restrict_to_stated_domain(definition, fact, site.setting.lead)
                if definition is None:
                    return StepContent("assumed")
            if definition and site.setting.has_cue(Cue.DECOMPOSITION):
                for factor_fact in extract_factor_facts(right, site.setting.has_cue(Cue.FULL_SVD)):
                    state.facts.add_fact(factor_fact, Modality.GIVEN)
            if definition and (
                site.setting.has_cue(Cue.EXAMPLE) or implicit_definitions.is_concrete_example(definition)
            ):
                if modality is not Modality.GIVEN:
                    return None
                state.provisional.add(definition)
            if definition and modality is Modality.GIVEN:
                return builder.build_definition(definition, fact)
            conditioned = {name.root for condition in state.facts.local for name in condition.usage.names}
            is_case = site.setting.is_conditional and not conditioned.isdisjoint(names.iter_letters(left))
            if (
                definition
                and not is_case
                and not isinstance(state.symbols.entries.get(definition.name), Definition)
            ):
                return builder.build_definition(_mark_as_mentioned(definition, fact), fact)
        if modality not in _ASSUMING:
            return None
        identifier = names.parse_identifier(left)
        if identifier and not is_common_moment and not (identifier.operation and has_symbols):
            match = resolve_name(state.symbols, identifier)
            if match and isinstance(match.target, Definition) and match.target.value == right:
                return StepContent("assumed")
            is_defined = (
                match and isinstance(match.target, Definition) and match.target.origin is not Origin.TEXT
            )
            if isinstance(right, tree.Listing) or (is_defined and modality is Modality.GIVEN):
                return StepContent("assumed")
            if modality is Modality.GIVEN and site.setting.inline and site.setting.has_cue(Cue.SUPPOSES):
                state.facts.assign_value(fact)
            elif modality is Modality.CONDITION or not (match and has_symbols):
                state.facts.add_fact(fact, Modality.CONDITION)
        elif (
            modality is Modality.CONDITION
            or "chance" in fact.usage.features
            or site.setting.has_cue(Cue.SUPPOSES)
        ):
            state.facts.add_fact(fact, modality)
        else:
            return None
        return StepContent("assumed")

    def _assume_inequality(self, fact: Fact, site: Site, modality: Modality) -> StepContent | None:
        if modality not in _ASSUMING:
            return None
        self._state.facts.add_fact(fact, modality)
        # "For lambda > 0" usually goes on holding for a parameter.
        identifier = names.parse_identifier(fact.sides[0])
        is_parameter = identifier and identifier.root.letter.startswith("\\") and not identifier.root.accents
        is_positive = site.link.sign in (">", r"\ge") and names.is_number(fact.sides[1], "0")
        if (
            modality is Modality.CONDITION
            and is_parameter
            and is_positive
            and site.setting.has_cue(Cue.STARTS_WITH_FOR)
        ):
            self._state.facts.add_fact(fact, Modality.NONE)
        return StepContent("assumed")

    def record_annotation(self, text: str, token: Token, modality: Modality) -> bool:
        """Record what the `text` of a qualifier or a remark states; return whether it was fully parsed."""
        sentences = parse_sentences(split_annotation(text, token))
        descriptions = [item for sentence in sentences for item in sentence.descriptions if item.subjects]
        is_parsed = bool(descriptions) and not any(
            sentence.unparsed_text or any(formula.signs for formula, _ in sentence.formulas)
            for sentence in sentences
        )
        if not is_parsed or any(
            item.modality is Modality.DENIED or not item.properties for item in descriptions
        ):
            return False
        for description in descriptions:
            self._describer.apply_description(replace(description, modality=modality))
        return True

    def elaborate_brace(self, site: Site, derivation: Derivation) -> None:
        """Append the step at a brace, unless its annotation is a new name for what the brace spans."""
        fact, state, builder = site.fact, self._state, self._builder
        if fact and site.link.sign in DEFINING_SIGNS:
            builder.append_step(site, builder.build_explicit_definition(fact, is_name_left=False))
            return
        if fact and site.link.sign == "=":
            spanned, label = fact.sides
            naming = replace(fact, subject=tree.Relation(label.token, (label, spanned), ("=",)))
            definition = implicit_definitions.build_implicit_definition(state.symbols, naming)
            is_new = definition and definition.name.without_call._replace(sup="") not in state.displayed_names
            if definition and is_new and definition.name not in state.symbols.entries:
                state.define_name(_mark_as_mentioned(definition, fact))
                return
        # An index at a brace may be bound outside it, over a range that is not known here.
        is_cautious = bool(fact and fact.usage.free_indices)
        builder.append_step(
            site, builder.build_claim(site, replace(derivation, sources=(), is_cautious=is_cautious))
        )


def _restrict_to_stated_domain(definition: Definition, fact: Fact, sentence: Sentence) -> Definition | None:
    """Restrict the function `definition` to the domain in `sentence`; return None if that was not parsed."""
    bounds = [
        node
        for formula, _ in sentence.formulas
        if formula.signs and set(formula.signs) <= {"<", ">", r"\le", r"\ge", r"\in"}
        if isinstance(node := read_expression(formula.formula), Node)
    ]
    restricted = implicit_definitions.restrict_domain(definition, fact.bindings, [*fact.conditions, *bounds])
    has_domain = sentence.has_cue(Cue.STATES_DOMAIN) or re.search(r"\$ on \$(\\left)?[\[(]", sentence.source)
    is_unparsed = has_domain and restricted is definition and not isinstance(definition.value, tree.Cases)
    return None if is_unparsed else restricted


def _mark_as_mentioned(definition: Definition, fact: Fact) -> Definition:
    """Make proofs that use `definition` conditional, because the text only mentions the equation `fact`."""
    return replace(
        definition, assumption=Assumption(f"{fact.text}, as line {fact.line} says", f"define {fact.text}")
    )
