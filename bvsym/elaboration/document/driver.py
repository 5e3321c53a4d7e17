"""The traversal of a document's blocks."""

import re
from collections.abc import Container

from bvsym.documents import formula_of
from bvsym.documents.model import Boundary, Directive, Display, Document, Heading, Prose
from bvsym.elaboration.document.descriptions import Describer
from bvsym.elaboration.document.displays import DisplayElaborator
from bvsym.elaboration.document.inline_formulas import InlineElaborator
from bvsym.elaboration.document.interpretations import ShapeMismatchError
from bvsym.elaboration.document.scope import DocumentState, Scope
from bvsym.elaboration.document.sections import ParsedBlock, parse_blocks, starts_section
from bvsym.elaboration.document.sites import FormulaContext
from bvsym.elaboration.document.stated_facts import is_distribution, is_independence
from bvsym.elaboration.document.step_builder import StepBuilder
from bvsym.elaboration.document.theorems import TheoremChecker
from bvsym.elaboration.expressions.context import ElaborationError
from bvsym.elaboration.prose.conventions import (
    find_dependence,
    find_log_base,
    find_parameter_convention,
    has_unparsed_parameters,
)
from bvsym.elaboration.prose.cues import Cue, has_cue
from bvsym.elaboration.prose.lexicon import Modality
from bvsym.elaboration.prose.overrides import iter_overrides
from bvsym.elaboration.prose.sentences import Sentence
from bvsym.elaboration.steps import ElaboratedDocument, Expression, Step
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name
from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.errors import InputError
from bvsym.syntax import read_declaration, read_expression
from bvsym.syntax.statements import Mark, Reset, Unreadable
from bvsym.terms.claims import Hypothesis


def elaborate_document(
    document: Document, inline: bool = False, only: Container[int] | None = None
) -> ElaboratedDocument:
    """Return the steps of `document`; with `inline`, also those in its sentences.

    If `only` is given, claims outside the blocks with those indices are skipped, and keep their step indices.
    Raise InputError for an invalid declaration.
    """
    elaborator = _DocumentElaborator(inline, only)
    elaborator.visit_document(document)
    declared = (*elaborator.declared, elaborator.state.declarations.hypothesis_index.hypotheses)
    return ElaboratedDocument(tuple(elaborator.steps), tuple(filter(None, declared)))


def elaborate_expression(latex: str, context: Document | None = None) -> Expression:
    """Elaborate `latex` under the declarations of `context`. Raise InputError if it has no interpretation."""
    elaborator = _DocumentElaborator(inline=False, selected_blocks=())
    if context is not None:
        elaborator.visit_document(context)
    node = read_expression(formula_of(latex, context))
    if isinstance(node, Unreadable):
        raise InputError(node.message)
    try:
        return elaborator.builder.interpreter.interpret_expression(node)
    except (ElaborationError, ShapeMismatchError) as error:
        raise InputError(str(error)) from error


def _list_letters(sentence: Sentence) -> list[Name]:
    """Return the letters of the expressions that the words of `sentence` describe."""
    heads = [formula.head for formula, _ in sentence.formulas if formula.head]
    return [letter for head in heads for letter in names.iter_letters(head)]


class _DocumentElaborator:
    def __init__(self, inline: bool, selected_blocks: Container[int] | None) -> None:
        self._checks_inline, self._selected_blocks = inline, selected_blocks
        self.steps: list[Step] = []
        self.declared: list[tuple[Hypothesis, ...]] = []
        self._marks: list[Mark] = []
        self._lead: ParsedBlock | None = None  # the paragraph directly before the current block
        self._reset_state()

    def _reset_state(self) -> None:
        self.state = DocumentState()
        self.builder = StepBuilder(self.state, self.steps, self._selected_blocks)
        self._describer = Describer(self.state)
        self._inline = InlineElaborator(self.builder, self._describer)
        self._theorems = TheoremChecker(self.builder)
        self._displays = DisplayElaborator(self.builder, self._inline, self._theorems)
        self._exercise: tuple[int, Scope] | None = None  # opened by a heading of that level
        self._case: Scope | None = None  # opened by a sentence such as "Case 1: ..."
        self._opening: tuple[str, int, int] | None = None  # the verb, line and block of the last "Suppose"
        self._last_display = -1  # its block index
        self._last_conditions: list[Fact] = []  # the local facts of the display directly before

    def visit_document(self, document: Document) -> None:
        blocks = parse_blocks(document)
        for parsed, following in zip(blocks, [*blocks[1:], None], strict=False):
            self.state.enclosing = parsed.section.enclosing
            match parsed.block:
                case Directive():
                    self._visit_directive(parsed.block)
                case Display():
                    self._visit_display(parsed, following)
                case Prose():
                    self._visit_paragraph(parsed)
                case Heading():
                    self._visit_heading(parsed.block, parsed.sentences)
                case Boundary():
                    self._visit_boundary(parsed.block)

    def _visit_directive(self, directive: Directive) -> None:
        declaration = read_declaration(directive)
        if isinstance(declaration, Mark):
            self._marks.append(declaration)
        elif isinstance(declaration, Reset):
            self.declared.append(self.state.declarations.hypothesis_index.hypotheses)
            self._reset_state()
        else:
            self.state.declarations.apply_declaration(declaration)

    def _visit_heading(self, heading: Heading, title: list[Sentence]) -> None:
        state, self._lead = self.state, None
        state.end_formula()
        self._end_case()
        self._displays.interrupt()
        state.facts.assignments = []
        if any(sentence.has_cue(Cue.SOLUTION) for sentence in title):
            return
        state.end_topic()
        state.symbols.recent_names.clear()
        if self._exercise and heading.level <= self._exercise[0]:
            state.end_scope(self._exercise[1])
            self._exercise = None
        if starts_section(heading):
            state.facts.start_section()
            state.unparsed_properties.clear()
        for sentence in title:
            self._apply_retractions(sentence.text)
        if self._exercise is None and any(sentence.has_cue(Cue.EXERCISE) for sentence in title):
            self._exercise = heading.level, state.begin_scope("example")

    def _visit_boundary(self, boundary: Boundary) -> None:
        state, self._lead = self.state, None
        state.end_formula()
        if boundary.kind != "frame":
            self._end_case()
            self._displays.interrupt()
        is_outer_proof = boundary.kind == "proof" and state.open_kinds.count("proof") == (not boundary.opens)
        if boundary.opens:
            state.open_environment(boundary.kind)
            if is_outer_proof:
                self._theorems.begin_proof()
        else:
            if is_outer_proof:
                self._theorems.end_proof()
            state.close_environment()

    def _visit_paragraph(self, parsed: ParsedBlock) -> None:
        self.state.end_statement()
        self._withdraw_parallel_assumptions(parsed)
        for sentence in parsed.sentences:
            self.state.end_formula()
            if sentence.has_cue(Cue.STARTS_CASE):
                self._end_case()
                self._case = self.state.begin_scope("case")
            elif sentence.has_cue(Cue.ENDS_CASES):
                self._end_case()
            setting = self._visit_sentence(parsed, sentence, self._checks_inline)
            for formula, modality in sentence.formulas:
                if (
                    modality is Modality.REASON
                    and sentence.has_cue(Cue.QUOTES_RULE)
                    and not self._checks_inline
                ):
                    for chain in formula.chains:
                        self._inline.check_quoted_rules(chain, setting)
        if any(
            not item.formulas and item.has_cue(Cue.NAMES_PARAMETRIZATION) and has_unparsed_parameters(item)
            for item in parsed.sentences
        ):
            for sentence in parsed.sentences:
                self._withdraw_distributions(sentence)
        if len(parsed.sentences) == 1 and parsed.sentences[0].is_connective:
            self.state.facts.local = self._last_conditions
        self._lead, self._last_conditions = parsed if parsed.sentences else None, []

    def _withdraw_parallel_assumptions(self, parsed: ParsedBlock) -> None:
        """Of two list items "Suppose A is ...", each with a display, let the second replace the first."""
        first = parsed.sentences[0] if parsed.sentences else None
        match = first and re.match(r"(\(? ?\w{1,3} \) )?(suppose|assume|let)\b", first.text)
        if not (first and match and isinstance(parsed.block, Prose)):
            return
        previous, self._opening = self._opening, (match[2], parsed.block.position.line, parsed.index)
        is_parallel = previous and previous[0] == match[2] and previous[2] < self._last_display
        if previous and is_parallel and "also" not in first.adverbs and (match[1] or match[2] != "let"):
            subjects = [node for item in first.descriptions if item.is_statement for node in item.subjects]
            letters = [letter for node in subjects for letter in names.iter_letters(node)]
            if self.state.facts.withdraw_facts(letters, lambda fact: fact.line >= previous[1]):
                self.state.history.discard_equations(letters)
                self.state.partly_described.update(letters)

    def _end_case(self) -> None:
        if self._case:
            self.state.end_scope(self._case)
            self._displays.interrupt()
            self._case = None

    def _visit_sentence(self, parsed: ParsedBlock, sentence: Sentence, is_checked: bool) -> FormulaContext:
        state = self.state
        has_unparsed_text, is_conditional = parsed.section.has_unparsed_text, sentence.has_condition
        setting = FormulaContext(parsed.index, sentence, has_unparsed_text, is_conditional, inline=True)
        self._apply_retractions(sentence.text)
        state.facts.parameter_roles |= sentence.parameter_roles
        if sentence.has_cue(Cue.REPEATS_WITH_CHANGE):
            state.unbind_definitions(None)
        elif (
            sentence.has_cue(Cue.ALTERS_DEFINITION)
            and sentence.formulas
            and not sentence.formulas[-1][0].signs
        ):
            state.unbind_definitions(_list_letters(sentence)[-1:])
        for formula in sentence.modified_formulas:
            if formula.head and sentence.has_cue(Cue.LETS):
                letters = list(names.iter_letters(formula.head))[:1]
                state.unbind_definitions(letters)
                state.facts.withdraw_facts(letters, is_distribution)
        self._apply_conventions(sentence)
        if dependence := find_dependence(sentence):
            state.facts.dependencies |= dict.fromkeys(names.iter_letters(dependence[0]), dependence[1])
        self._describer.apply_sentence(sentence)
        for formula, modality in sentence.formulas:
            for chain in formula.chains:
                self._inline.elaborate_chain(chain, setting, modality, is_checked)
        self._apply_retractions(sentence.text.rpartition("$")[2])
        while state.facts.replaced:
            state.history.discard_equations(state.facts.replaced.pop().usage.names)
        if isinstance(parsed.block, Prose):
            line = parsed.block.position.line
            state.facts.overrides |= dict.fromkeys(iter_overrides(sentence.source), line)
        if sentence.has_cue(Cue.ALTERS_SAMPLE):
            letters = _list_letters(sentence)
            state.facts.withdraw_facts(
                letters, lambda fact: "chance" in fact.usage.features or is_independence(fact)
            )
            state.partly_described.update(letters)
        if has_unparsed_parameters(sentence):
            self._withdraw_distributions(sentence)
        return setting

    def _withdraw_distributions(self, sentence: Sentence) -> None:
        """Withdraw the distributions that `sentence` states, because their parameters are uncertain."""
        for formula, _ in sentence.formulas:
            if (
                formula.head
                and r"\sim" in formula.signs
                and "^" not in formula.formula.latex.rpartition(",")[2]
            ):
                letters = list(names.iter_letters(formula.head))
                self.state.facts.withdraw_facts(letters, is_distribution)
                self.state.partly_described.update(letters)

    def _apply_conventions(self, sentence: Sentence) -> None:
        """Record the base of logarithms, the parametrization or the layout that `sentence` states."""
        symbols = self.state.symbols
        if sentence.modality is Modality.DENIED:
            return
        if role := find_parameter_convention(sentence):
            self.state.facts.default_roles = (role, *self.state.facts.default_roles)
        if base := find_log_base(sentence):
            symbols.log_base = None if names.is_letter(base, "e") else base
        if sentence.has_cue(Cue.DENOMINATOR_LAYOUT) != sentence.has_cue(Cue.NUMERATOR_LAYOUT):
            symbols.denominator_layout = sentence.has_cue(Cue.DENOMINATOR_LAYOUT)
            symbols.row_gradients = not symbols.denominator_layout

    def _apply_retractions(self, text: str) -> None:
        """Withdraw the assumptions that `text` gives up without naming their symbols."""
        facts, history = self.state.facts, self.state.history
        if has_cue(text, Cue.GENERALIZES):
            facts.withdraw_all(lambda _: True)
            history.in_scope = []
        elif (
            "$" not in text and has_cue(text, Cue.DENIES_INDEPENDENCE) and facts.withdraw_all(is_independence)
        ):
            history.in_scope = []

    def _visit_display(self, parsed: ParsedBlock, following: ParsedBlock | None) -> None:
        self.state.end_statement()
        lead, trail, cites = None, None, list[str]()
        if self._lead and isinstance(self._lead.block, Prose):
            lead = self._lead.sentences[-1]
            cites += self._lead.block.cites
            has_main_clause = lead.modality not in (Modality.GIVEN, Modality.CONDITION)
            if lead.is_terminated and has_main_clause and not lead.has_cue(Cue.ANNOUNCES_DISPLAY):
                self.state.facts.local = [fact for fact in self.state.facts.local if fact.tentative]
        if following and isinstance(following.block, Prose) and following.sentences:
            first = following.sentences[0]
            if (first.is_continuation and first.has_cue(Cue.QUALIFIES_PREVIOUS)) or first.has_cue(
                Cue.RESTRICTS_PREVIOUS
            ):
                trail = first
                self._visit_sentence(following, trail, is_checked=False)
        has_unparsed_text = parsed.section.has_unparsed_text
        is_conditional = any(
            not fact.tentative for fact in (*self.state.facts.local, *self.state.facts.assignments)
        ) or any(sentence and sentence.has_unparsed_condition for sentence in (lead, trail))
        setting = FormulaContext(
            parsed.index, lead, has_unparsed_text, is_conditional, cites, self._marks, trail=trail
        )
        self._last_conditions = [] if trail else [*self.state.facts.local]
        earlier_definitions = {*self.state.topic_definitions}
        self._displays.elaborate_display(parsed.chains, setting)
        if following and any(sentence.modifies_previous for sentence in following.sentences[:1]):
            added = self.state.topic_definitions - earlier_definitions
            self.state.unbind_definitions({definition.name.root for definition in added})
            self._displays.interrupt()
        self._describer.end_display()
        self._last_display = parsed.index
        self._marks, self._lead, self.state.facts.assignments = [], None, []
        self.state.end_formula()
